"""The default classifier."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from rarebird._compiled import serial_blas
from rarebird._types import Array, ColumnLike, Floats, Seed, TableLike
from rarebird.data.checks import check_table, row_identities
from rarebird.data.findings import Finding, warn_about
from rarebird.data.frames import take_rows
from rarebird.data.profile import Profile
from rarebird.data.training import TrainingData, order_by_size
from rarebird.learners.base import TableEstimator, check_choice, check_number, make_rng
from rarebird.learners.foreign import as_learner
from rarebird.metrics.cuts import Scored
from rarebird.metrics.decision import Decision
from rarebird.metrics.estimate import Estimate
from rarebird.metrics.goals import Goal, parse_goal
from rarebird.rare.crossfit import CrossFit, Splits, cross_fit_estimator, cross_fit_members
from rarebird.rare.members import MEMBERS, default_members
from rarebird.rare.population import Population
from rarebird.rare.spread import restore_spread
from rarebird.rare.table import CleanTable, clean_table, hand_over, split_table
from rarebird.rare.thinning import thin_easy_rows
from rarebird.rare.validation import Validation
from rarebird.scoring.predictor import Predictor
from rarebird.scoring.reasons import Probe, Reason, column_importance
from rarebird.scoring.scorer import Chain

_EXAMPLES_PER_CLASS = 150
_MAX_STORED_ROWS = 50_000


class RareClassifier(ClassifierMixin, TableEstimator):
    """Raw table in; calibrated probabilities, a decision and an honest estimate out.

    Several unlike models are trained on each fold, blended, and calibrated with an allowance for
    wrong labels. IDs, free text and copies of the target are left out, and named in `findings_`.
    At scoring, named columns are found by name.

    Parameters
    ----------
    goal : what the cut serves: "f1", "f2", "balanced_accuracy", "gmean", "mcc", "recall>=0.9",
        "precision>=0.8", "cost:fn=10,fp=1" or "budget=5%". It can be changed after fitting.
    estimator : a classifier to calibrate and cut instead of the blend.
    rare_class : the label to look for. By default, the smallest class.
    keep_columns : names of columns to use even if they look like IDs or copies of the target.
    members : names of the blend's members to train. By default, those that suit the table's size.
    n_folds : the number of folds.

    Attributes
    ----------
    threshold_ : the cut on the rare class's probability. None where more than two classes compete.
    estimate_ : the `Estimate` of how the model will do on new rows.
    findings_ : what the checks on the table found.
    member_weights_ : each member's share of the blend. On a large table, one that would have
        had little is dropped, and has 0.
    """

    def __init__(
        self,
        goal: str | Goal = "f1",
        estimator: Any = None,
        rare_class: Any = None,
        keep_columns: Sequence[str] = (),
        members: Sequence[str] | None = None,
        n_folds: int = 5,
        random_state: Seed = None,
    ) -> None:
        self.goal = goal
        self.estimator = estimator
        self.rare_class = rare_class
        self.keep_columns = keep_columns
        self.members = members
        self.n_folds = n_folds
        self.random_state = random_state

    def fit(
        self,
        X: TableLike,
        y: ColumnLike,
        sample_weight: ColumnLike = None,
        groups: ColumnLike = None,
        time: ColumnLike = None,
    ) -> Self:
        """Train. No group spans a fold, and with `time` no fold trains on its future."""
        parse_goal(self.goal)
        table = clean_table(X, y, sample_weight, self.keep_columns, compact=self.estimator is None)
        self.fit_table(table, X, groups, time)
        self._serve_goal()
        return self

    def fit_table(
        self,
        table: CleanTable,
        X: TableLike,
        groups: ColumnLike = None,
        time: ColumnLike = None,
        population: Population | None = None,
    ) -> None:
        """Do all of `fit` that does not depend on the goal. A sample gives its `population`."""
        check_number("n_folds", self.n_folds, 2, whole=True)
        rng = make_rng(self.random_state)
        if self.estimator is not None:
            table = hand_over(table, X, self.estimator)
        rare, identities = table.find_rare(self.rare_class), row_identities(table.data.X)
        findings = table.findings + check_table(table.data, table.schema, rare, identities)
        data, splits = split_table(table, self.n_folds, groups, time, rng, identities)
        data, order = order_by_size(data)
        weights, counts = data.weights, None
        if population:
            splits, data = population.restrict(splits), population.for_training(data)
            weights, counts = population.for_checking(weights, data.y), population.counts
        fitted = self._cross_fit(data, splits, rng)
        self.validation_ = Validation(
            fitted.logits, data.y, weights, order, fitted.prior, splits, counts
        )
        with serial_blas():
            blend, steps = self.validation_.calibration
        members = fitted.blended(blend, self.validation_.recheck_from)
        stretch = restore_spread(fitted, members, self.validation_, data)
        tried = self._member_names(len(data)) if self.estimator is None else fitted.names
        self.member_weights_ = dict.fromkeys(tried, 0.0)
        for name, share in zip(fitted.names, blend.shares.tolist(), strict=True):
            self.member_weights_[name] += share

        self.__dict__.pop("sample_", None)  # The rows that an earlier fit on a cluster drew.
        self._record_columns(table.schema)
        self.classes_, self.rows_, self.digest_ = table.classes, table.rows, table.digest()
        self.table_findings_ = findings
        if splits.of_copies and splits.groups is not None:
            n_copies = len(data) - len(np.unique(splits.groups))
            message = f"{n_copies:,} row(s) repeat an earlier row. Each shares that row's fold."
            self.table_findings_.append(Finding("copies", message))
        warn_about(self.table_findings_)
        self._served: dict[Goal, tuple[Predictor, Estimate, list[Finding]]] = {}
        self._uncut = Predictor(
            table.schema,
            table.classes,
            Chain((*fitted.shared, members, *stretch, *steps)),
            Decision(rare),
            {"estimator": type(self).__name__},
            Profile.of(data.X[population.typical_rows()] if population else data.X, table.schema),
            _for_storage(self.validation_.scored),
        )
        # As many rare rows as others, so that importance reflects what finds the rare ones.
        shuffled = rng.permutation(len(data))
        picks = [shuffled[data.y[shuffled] == c][:_EXAMPLES_PER_CLASS] for c in range(len(order))]
        examples = data.take(np.concatenate(picks))
        raw = examples.raw if self._uncut.scorer.takes_raw else None
        self._examples = Probe(self._uncut.scorer, table.schema, examples.X, raw)
        self._ordinary = None if raw is None else take_rows(data.raw, shuffled[:500])

    def _cross_fit(self, data: TrainingData, splits: Splits, rng: np.random.Generator) -> CrossFit:
        if self.estimator is not None:
            learn = as_learner(self.estimator, data)
            return cross_fit_estimator(data, learn, splits, rng)
        members = {name: MEMBERS[name] for name in self._member_names(len(data))}
        return cross_fit_members(data, members, splits, rng)

    def _member_names(self, n_rows: int) -> list[str]:
        names = default_members(n_rows) if self.members is None else list(self.members)
        for name in names or [""]:
            check_choice("Each of members", name, MEMBERS)
        return names

    def _serve_goal(self) -> tuple[Predictor, Estimate, list[Finding]]:
        """Cut and estimate for the current `goal`, once for each goal."""
        self._check_fitted("_uncut")
        goal, rare = parse_goal(self.goal), self._uncut.decision.rare
        if goal not in self._served:
            with serial_blas():
                decision, shortfall = self.validation_.cut(goal, rare)
                estimate = self.validation_.estimate(goal, rare)
            shortfall = shortfall or _missed_floor(goal, estimate)
            floors = [Finding("floor", shortfall)] if shortfall else []
            warn_about(floors)
            details = {**self._uncut.details, "goal": str(goal), "estimate": estimate.to_dict()}
            predictor = replace(self._uncut, decision=decision, details=details)
            self._served[goal] = predictor, estimate, self.table_findings_ + floors
        return self._served[goal]

    def set_goal(self, goal: str | Goal) -> Self:
        """Move the cut to serve another goal, and estimate again. Nothing is refitted."""
        parse_goal(goal)
        self.goal = goal
        self._serve_goal()
        return self

    @property
    def predictor_(self) -> Predictor:
        """The fitted model as flat arrays: what `save` stores."""
        return self._serve_goal()[0]

    @property
    def estimate_(self) -> Estimate:
        return self._serve_goal()[1]

    @property
    def findings_(self) -> list[Finding]:
        return self._serve_goal()[2]

    @property
    def threshold_(self) -> float | None:
        return self.predictor_.threshold_

    @property
    def rare_class_(self) -> Any:
        return self.predictor_.rare_class_

    def predict_proba(self, X: TableLike) -> Floats:
        """Return (rows, classes) calibrated probabilities, in the order of `classes_`."""
        self._check_fitted("_uncut")
        return self._uncut.predict_proba(X)

    def predict(self, X: TableLike) -> Array:
        """Return one label for each row, by the goal's cut."""
        return self.predictor_.predict(X)

    def evaluate(
        self,
        X: TableLike,
        y: ColumnLike,
        sample_weight: ColumnLike = None,
        groups: ColumnLike = None,
    ) -> Estimate:
        """Measure the model on labelled rows that it was not trained on."""
        return self.predictor_.evaluate(X, y, sample_weight, groups)

    def importance(self, X: TableLike = None) -> dict[str, float]:
        """Return how much scores rest on each column, as shares of 1, the largest first.

        By default the scores are those of a sample of the training rows.
        """
        predictor = self.predictor_
        return column_importance(self._examples) if X is None else predictor.importance(X)

    @property
    def feature_importances_(self) -> Floats:
        """`importance()` in the order of the input's columns."""
        shares = self.importance()
        return np.array([shares.get(column.name, 0.0) for column in self.schema_.columns])

    def reasons(self, X: TableLike, top: int = 3) -> list[list[Reason]]:
        """Return for each row up to `top` columns that pushed it to its side of the decision."""
        return self.predictor_.reasons(X, top, like=self._ordinary)

    def __sklearn_is_fitted__(self) -> bool:
        return "_uncut" in vars(self)


def _missed_floor(goal: Goal, estimate: Estimate) -> str | None:
    if goal.kind not in ("recall", "precision") or estimate[goal.kind].high >= goal.level:
        return None
    reached = f"{goal.kind} was {estimate[goal.kind].value:.1%}"
    return f"The data cannot support {goal}: on rows that did not choose the cut, {reached}."


def _for_storage(scored: Scored) -> Scored:
    if len(scored.y) <= _MAX_STORED_ROWS:
        return scored
    hardness = -scored.probabilities[np.arange(len(scored.y)), scored.y]
    rows, weights = thin_easy_rows(hardness, scored.y, scored.weights, _MAX_STORED_ROWS)
    return scored.take(rows)._replace(weights=weights)

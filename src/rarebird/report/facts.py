"""Everything that the report on a model says, gathered before anything is drawn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rarebird._types import ColumnLike, TableLike
from rarebird.data.findings import Finding
from rarebird.data.training import check_length
from rarebird.metrics.estimate import Estimate
from rarebird.rare.classifier import RareClassifier
from rarebird.rare.table import CleanTable, clean_table, split_table
from rarebird.report.baseline import Baseline, compare_with_logistic
from rarebird.report.curves import (
    Reliability,
    Sweep,
    Trial,
    checked,
    measure_reliability,
    sweep_cuts,
)
from rarebird.report.review import Review, review_labels

_QUOTED_COLUMNS = 3


@dataclass(frozen=True)
class Facts:
    """The results for one fitted model. Its size does not grow with the table's rows.

    estimator: the name of the user's own estimator; None for the blend.
    n_rows: the rows trained on. Under time, the estimate covers only the later ones.
    n_groups: None where rows were not grouped.
    numbered: whether rows go by numbers that the caller gave, rather than by position.
    """

    classes: list[Any]
    estimator: str | None
    n_rows: int
    n_folds: int
    n_groups: int | None
    timed: bool
    weighted: bool
    numbered: bool
    threshold: float | None
    estimate: Estimate
    sweep: Sweep
    reliability: Reliability
    baseline: Baseline
    importance: dict[str, float]
    review: Review
    findings: list[Finding]

    @property
    def rare_class(self) -> Any:
        """The label that the model looks for."""
        return self.classes[self.estimate.rare]

    @property
    def only_guesses(self) -> bool:
        """Whether the model's ranking of the rows cannot be told from a random one."""
        return self.estimate["roc_auc"].low <= 0.5

    @property
    def n_checked(self) -> int:
        """The rows that the estimate covers."""
        return int(self.estimate.confusion.sum())


def gather_facts(
    model: RareClassifier,
    X: TableLike,
    y: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    groups: ColumnLike = None,
    time: ColumnLike = None,
    row_numbers: ColumnLike = None,
    cleaned: CleanTable | None = None,
) -> Facts:
    """Measure a fitted model, given the arguments of its `fit`. The model is not refitted.

    A caller that still has their `cleaned` table saves the work of screening it again.
    """
    estimate, splits = checked(model).estimate_, model.validation_.splits
    table = cleaned or clean_table(X, y, sample_weight, model.keep_columns)
    if difference := _table_difference(model, table) or _fold_difference(
        model, table, groups, time
    ):
        raise ValueError(
            f"The model was not fitted on these arguments: {difference}. Pass the same X, y, "
            "sample_weight, groups and time as to fit. For new rows, use model.evaluate."
        )
    numbers = np.arange(table.n_input_rows) if row_numbers is None else np.asarray(row_numbers)
    check_length("row_numbers", numbers, table.n_input_rows)
    trial, importance = Trial.of(model), model.importance()
    counts = model.validation_.counts
    own_weights = trial.scored.weights / model.validation_.counts_of(trial.rows)
    slight = max(importance.values()) / 10
    quoted = [name for name, share in importance.items() if share > slight][:_QUOTED_COLUMNS]
    return Facts(
        classes=model.classes_.tolist(),
        estimator=None if model.estimator is None else type(model.estimator).__name__,
        n_rows=len(table.rows) if counts is None else round(counts.sum()),
        n_folds=len(splits.folds),
        n_groups=None if groups is None else len(np.unique(np.asarray(splits.groups))),
        timed=splits.timed,
        weighted=bool(np.ptp(own_weights) > 1e-9 * own_weights.max()),
        numbered=row_numbers is not None,
        threshold=model.threshold_,
        estimate=estimate,
        sweep=sweep_cuts(trial, model.threshold_),
        reliability=measure_reliability(trial),
        baseline=compare_with_logistic(model, table, trial),
        importance=importance,
        review=review_labels(model, table, X, quoted, numbers),
        findings=model.findings_,
    )


def _table_difference(model: RareClassifier, table: CleanTable) -> str | None:
    validation, data = model.validation_, table.data
    if len(table.rows) != len(model.rows_):
        return f"it had {len(model.rows_):,} usable rows, and these are {len(table.rows):,}"
    same_classes = table.classes.tolist() == model.classes_.tolist()
    if not same_classes or not np.array_equal(validation.order[data.y], validation.y):
        return "the labels differ, or are in another order"
    if not np.array_equal(table.rows, model.rows_) or not np.allclose(
        data.weights, validation.weights / validation.weights.mean()
    ):
        return "sample_weight differs"
    if table.schema != model.schema_:
        return "the columns of X differ"
    if table.digest() != model.digest_:
        return "the values in X differ, or are in another order"
    return None


def _fold_difference(
    model: RareClassifier, table: CleanTable, groups: ColumnLike, time: ColumnLike
) -> str | None:
    splits = model.validation_.splits
    sides = (
        ("groups", splits.groups is not None and not splits.of_copies, groups),
        ("time", splits.timed, time),
    )
    for name, was_given, values in sides:
        if was_given != (values is not None):
            return f"fit was {'' if was_given else 'not '}given {name}"
    if groups is None and time is None:
        return None
    _, again = split_table(table, model.n_folds, groups, time, np.random.default_rng(0))
    if not np.array_equal(np.array(again.groups), np.array(splits.groups)):
        return "the groups differ"
    # Only folds that follow time come out the same without the fit's random numbers.
    now, then = (np.concatenate([fold.test for fold in s.folds]) for s in (again, splits))
    return "the times differ" if splits.timed and not np.array_equal(now, then) else None

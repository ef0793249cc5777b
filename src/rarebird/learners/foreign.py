"""Any classifier as a learner on encoded rows: one of ours, or a user's own."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from rarebird._types import Array, Floats, Ints, Ints32, TableLike
from rarebird.data.frames import as_frame, library_of
from rarebird.data.training import TrainingData
from rarebird.learners.base import TableClassifier
from rarebird.learners.dense import fit_dense_encoding
from rarebird.scoring.links import to_probabilities
from rarebird.scoring.scorer import Scorer

Learner: TypeAlias = Callable[[TrainingData, np.random.Generator], Scorer]


@dataclass(frozen=True)
class ForeignScorer(Scorer):
    """A user's fitted estimator. It can be pickled but not saved.

    `columns` holds the class number of each of its outputs, as it may not have met every class.
    """

    estimator: Any
    encoding: Scorer | None
    columns: Ints
    n_classes: int
    given_raw: bool

    @property
    def takes_raw(self) -> bool:
        return self.given_raw

    def scores(self, X: TableLike) -> Floats:
        X = X if self.encoding is None else self.encoding.scores(X)
        if hasattr(self.estimator, "predict_proba"):
            known = self.estimator.predict_proba(X)
        elif hasattr(self.estimator, "decision_function"):
            margins = self.estimator.decision_function(X)
            known = to_probabilities(margins.reshape(len(margins), -1))
        else:
            known = self.estimator.predict(X)[:, None] == self.estimator.classes_
        probabilities = np.zeros((len(known), self.n_classes))
        probabilities[:, self.columns] = known
        return probabilities

    def check(self, n_values: Ints32) -> int:
        return self.n_classes


@dataclass(frozen=True)
class _FilledBlanks(Scorer):
    """For blanks at scoring, where training had none."""

    means: Floats

    def scores(self, X: Floats) -> Floats:
        return np.where(np.isnan(X), self.means, X)

    def check(self, n_values: Ints32) -> int:
        return len(self.means)


def is_ours(estimator: Any) -> bool:
    """Tell whether an estimator trains on encoded rows. A user's subclass may override `fit`."""
    return isinstance(estimator, TableClassifier) and type(estimator).__module__.startswith(
        "rarebird."
    )


def fresh_copy(estimator: Any) -> Any:
    """Clone an estimator. CatBoost alters its list options, which scikit-learn's clone refuses."""
    try:
        return clone(estimator)
    except RuntimeError:
        return deepcopy(estimator)


def seeded_copy(estimator: Any, next_seed: Callable[[], int]) -> Any:
    """Clone an estimator, and give a seed to every part that has none of its own."""
    options = estimator.get_params()
    unseeded = (name for name, v in options.items() if name.endswith("random_state") and v is None)
    return fresh_copy(estimator).set_params(**{name: next_seed() for name in unseeded})


def as_learner(estimator: Any, data: TrainingData, weighted: bool = False) -> Learner:
    """Return a function that trains a fresh copy of `estimator` on any sample of `data`.

    A user's estimator gets their own labels, and `data.raw` where there is one and it can read it,
    since it may be a pipeline that names columns. Otherwise text and blanks reach it densely
    encoded. `weighted` says that samples will carry weights even though `data` has none.
    """
    if is_ours(estimator):
        return lambda sample, rng: fresh_copy(estimator).fit_scorer(sample, rng)
    tagged = hasattr(estimator, "__sklearn_tags__")
    if (
        isinstance(estimator, type)
        or not hasattr(estimator, "predict")
        or (tagged and is_regressor(estimator))
    ):
        raise ValueError(f"estimator must be a scikit-learn classifier; got {estimator!r}.")
    uneven = weighted or data.weights.min() < data.weights.max()
    weight_argument = _weight_argument(estimator) if uneven else None
    labels = _usable_labels(data)
    refusal = None if data.raw is None else _refusal_of_raw(estimator, data, labels)
    raw = data.raw is not None and refusal is None
    encoding = None if raw else _encoding_for(estimator, data)

    def learn(sample: TrainingData, rng: np.random.Generator) -> Scorer:
        copy = seeded_copy(estimator, lambda: int(rng.integers(2**31)))
        inputs = sample.X if encoding is None else encoding.scores(sample.X)
        weights = {weight_argument: sample.weights} if weight_argument else {}
        sides = side_arguments(copy, {"groups": sample.groups, "time": sample.time})
        try:
            copy.fit(sample.raw if raw else inputs, labels[sample.y], **weights, **sides)
        except Exception as error:
            if refusal:
                error.add_note(f"The table was encoded, as the estimator refused it: {refusal}")
            raise
        present = np.unique(sample.y)
        columns = present[np.argsort(labels[present])]
        return ForeignScorer(copy, encoding, columns, sample.n_classes, raw)

    return learn


def _usable_labels(data: TrainingData) -> Array:
    """The user's labels, so that options such as `class_weight` mean what they say.

    Class numbers stand in for those that scikit-learn would refuse, such as 0.5 or mixed types.
    """
    labels = [] if data.classes is None else data.classes.tolist()
    kinds = set(map(type, labels))
    whole = kinds == {float} and all(label.is_integer() for label in labels)
    return (
        np.array(labels) if whole or kinds in ({str}, {int}, {bool}) else np.arange(data.n_classes)
    )


def side_arguments(estimator: Any, sides: dict[str, Any]) -> dict[str, Any]:
    """Return those of the rows' "groups" and "time" that `fit`, or a search's splitter, takes."""
    given = {name: side for name, side in sides.items() if side is not None}
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return {f"{step}__{name}": side for name, side in side_arguments(last, given).items()}
    splitter = getattr(estimator, "cv", None)
    return {
        name: side
        for name, side in given.items()
        if has_fit_parameter(estimator, name)
        or get_routing_for_object(splitter).consumes("split", [name])
    }


def with_raw(data: TrainingData, X: TableLike, *estimators: Any) -> TrainingData:
    """Keep the user's own table beside its encoding, if any of `estimators` is theirs."""
    theirs = any(estimator is not None and not is_ours(estimator) for estimator in estimators)
    return replace(data, raw=X) if theirs else data


def _refusal_of_raw(estimator: Any, data: TrainingData, labels: Array) -> str | None:
    """Return why an estimator cannot read the table's text or blanks, or None if it can.

    Tags are too often wrong to tell, above all for pipelines, so this tries it on a few rows.
    """
    if library_of(data.raw) == "scipy":
        return None
    if _is_plain(data) and as_frame(data.raw).numbers is not None:
        return None
    rows = [np.flatnonzero(data.y == label)[:200] for label in range(data.n_classes)]
    sample = data.take(np.unique(np.concatenate([*rows, np.isnan(data.X).argmax(axis=0)])))
    try:
        sides = side_arguments(estimator, {"groups": sample.groups, "time": sample.time})
        fresh_copy(estimator).fit(sample.raw, labels[sample.y], **sides)
    except Exception as error:
        return str(error)
    return None


def _is_plain(data: TrainingData) -> bool:
    return not data.n_values.any() and not np.isnan(data.X).any()


def _encoding_for(estimator: Any, data: TrainingData) -> Scorer | None:
    """Numbers go through as they are, unless the estimator needs help with text or blanks."""
    tagged = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, Pipeline)
    if tagged and get_tags(estimator).input_tags.allow_nan and not data.n_values.any():
        return None
    if _is_plain(data):
        return _FilledBlanks(data.X.mean(axis=0))
    return fit_dense_encoding(data.X, data.n_values)


def _weight_argument(estimator: Any) -> str:
    if get_config()["enable_metadata_routing"] and not has_fit_parameter(
        estimator, "sample_weight"
    ):
        return "sample_weight"
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if hasattr(estimator, "cv") and hasattr(estimator, "estimator"):  # A search passes them on.
        return _weight_argument(estimator.estimator)
    raise ValueError(
        f"Rows carry weights here, but {type(estimator).__name__}.fit takes no sample_weight. "
        "Choose an estimator that does."
    )

"""What all estimators share: scikit-learn's conventions, on raw tables."""

import warnings
from abc import ABCMeta, abstractmethod
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from rarebird._types import Array, ColumnLike, Floats, Seed, TableLike
from rarebird.data.frames import as_frame
from rarebird.data.labels import encode_labels
from rarebird.data.schema import Schema
from rarebird.data.training import TrainingData, check_length, check_not_empty, read_weights
from rarebird.metrics.decision import Decision, rarest_class
from rarebird.scoring.predictor import Predictor
from rarebird.scoring.scorer import Scorer


def make_rng(random_state: Seed) -> np.random.Generator:
    """Turn any of scikit-learn's forms of `random_state` into a generator."""
    if isinstance(random_state, Integral | np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def check_number(
    name: str,
    value: Any,
    low: float,
    high: float = np.inf,
    *,
    whole: bool = False,
    words: Collection[str | None] = (),
) -> None:
    """Refuse an option that is neither a number in [low, high] nor one of `words`."""
    if (value is None or isinstance(value, str)) and value in words:
        return
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if is_number and low <= value <= high:
        return
    span = f" from {low} to {high}" if high < np.inf else f" of at least {low}" * (low > -np.inf)
    others = "".join(f" or {word!r}" for word in words)
    raise ValueError(f"{name} must be a {'whole ' * whole}number{span}{others}; got {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Refuse an option that is not one of `choices`."""
    if value not in tuple(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def warn_of_column_vector(y: ColumnLike) -> None:
    """Give scikit-learn's usual warning for labels shaped (rows, 1)."""
    if len(getattr(y, "shape", ())) == 2 or (isinstance(y, list) and np.ndim(y[0])):
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=4)


class TableEstimator(BaseEstimator):
    """An estimator whose input goes through a schema.

    Fitting sets `schema_`, `classes_`, `n_features_in_` and, for named columns,
    `feature_names_in_`.
    """

    def _read_training(
        self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike = None
    ) -> TrainingData:
        """Validate and encode the arguments of `fit`."""
        frame = as_frame(X)
        check_not_empty(frame)
        labels = encode_labels(y)
        check_length("y", labels.codes, frame.n_rows)
        warn_of_column_vector(y)
        weights = read_weights(sample_weight, frame.n_rows)
        self._record_columns(Schema.infer(frame))
        self.classes_ = labels.classes
        matrix, n_values = self.schema_.encode(frame), self.schema_.n_values
        sizes = n_values, len(labels.classes), labels.n_declared
        return TrainingData(
            matrix, labels.codes, weights, *sizes, classes=labels.classes, schema=self.schema_
        )

    def _record_columns(self, schema: Schema) -> None:
        self.schema_ = schema
        self.n_features_in_ = len(schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if schema.named:
            self.feature_names_in_ = np.array([c.name for c in schema.columns], dtype=object)

    def _check_fitted(self, attribute: str) -> None:
        if attribute not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _read_rows(self, X: TableLike) -> Floats:
        """Encode rows to score, under scikit-learn's rule that the columns match in order."""
        frame = as_frame(X)
        expected = self.feature_names_in_.tolist() if self.schema_.named else None
        if frame.names != expected or frame.n_columns != self.n_features_in_:
            # Slow, so called only for its standard warnings and messages.
            validate_data(self, X, reset=False, skip_check_array=True)
        return self.schema_.encode(frame)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags


class TableClassifier(ClassifierMixin, TableEstimator, metaclass=ABCMeta):
    """A classifier that trains on encoded rows and ends as a `Predictor`, its `predictor_`."""

    @abstractmethod
    def fit_scorer(self, data: TrainingData, rng: np.random.Generator) -> Scorer:
        """Check the options, and train a scorer of (rows, data.n_classes) probabilities.

        Ensembles call this on a copy, to train on rows that are already encoded. Such rows may
        lack a class. It may set attributes that show what it learned.
        """

    def fit(self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike = None) -> Self:
        """Train on a raw table."""
        data = self._read_training(X, y, sample_weight)
        scorer = self.fit_scorer(data, make_rng(getattr(self, "random_state", 0)))
        decision = Decision(rarest_class(data.class_counts))
        details = {"estimator": type(self).__name__}
        self.predictor_ = Predictor(self.schema_, self.classes_, scorer, decision, details)
        return self

    def predict_proba(self, X: TableLike) -> Floats:
        """Return (rows, classes) probabilities, in the order of `classes_`."""
        self._check_fitted("predictor_")
        scorer = self.predictor_.scorer
        return scorer.scores(X if scorer.takes_raw else self._read_rows(X))

    def predict(self, X: TableLike) -> Array:
        """Return one label for each row."""
        probabilities = self.predict_proba(X)
        return self.classes_[self.predictor_.decision.apply(probabilities)]

    def __sklearn_is_fitted__(self) -> bool:
        return "predictor_" in vars(self)

"""What our samplers share: imbalanced-learn's conventions, on raw tables of any container."""

from abc import abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
from imblearn.base import BaseSampler

from rarebird._types import ColumnLike, Ints, TableLike
from rarebird.data.folds import first_rows_of_classes
from rarebird.data.frames import library_of, take_rows
from rarebird.data.training import TrainingData
from rarebird.learners.base import TableEstimator


class Resampling(NamedTuple):
    """The input rows to keep, and their class numbers where any of them changed."""

    rows: Ints
    labels: Ints | None = None


class TableSampler(TableEstimator, BaseSampler):
    """A sampler that drops or relabels rows, and never makes any up.

    It returns the containers that it was given, with a pandas index following its rows.
    `sample_indices_` holds each output row's position in the input, and `sampling_strategy_`
    each class's size in the output.
    """

    _sampling_type = "bypass"
    sampling_strategy = "auto"

    @abstractmethod
    def _resample(self, data: TrainingData) -> Resampling:
        """Check the options and decide each row's fate."""

    def fit(self, X: TableLike, y: ColumnLike) -> Self:
        """Decide what happens to each row, without building the output."""
        self._decide(X, y)
        return self

    def fit_resample(self, X: TableLike, y: ColumnLike) -> tuple[Any, Any]:
        """Return the resampled table and labels."""
        return self._fit_resample(X, y)

    def _fit_resample(self, X: TableLike, y: ColumnLike) -> tuple[Any, Any]:
        label_rows = self._decide(X, y)
        X_out, y_out = take_rows(X, self.sample_indices_), take_rows(y, label_rows)
        if library_of(y) == "pandas":
            y_out.index = y.index[self.sample_indices_]
        return (X_out.asformat(X.format) if library_of(X) == "scipy" else X_out), y_out

    def _decide(self, X: TableLike, y: ColumnLike) -> Ints:
        """Fit, and return for each output row an input row that has its label.

        Copying labels from rows keeps every container's own dtype.
        """
        data = self._read_training(X, _from_one_hot(y))
        rows, labels = self._resample(data)
        labels = data.y[rows] if labels is None else labels
        self.sample_indices_ = rows
        sizes = np.bincount(labels, minlength=data.n_classes)
        self.sampling_strategy_ = dict(zip(self.classes_.tolist(), sizes.tolist(), strict=True))
        first_rows = first_rows_of_classes(data.y, data.n_classes)
        return np.where(labels == data.y[rows], rows, first_rows[labels])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.sampler_tags.sample_indices = True
        return tags


def _from_one_hot(y: ColumnLike) -> ColumnLike:
    """imbalanced-learn's samplers take labels as one column or as one indicator for each class."""
    if len(getattr(y, "shape", ())) != 2 or library_of(y) == "scipy":
        return y
    cells = np.asarray(y)
    if cells.shape[1] == 1:
        return cells[:, 0]
    is_one_hot = np.isin(cells, (0, 1)).all() and (cells.sum(axis=1) == 1).all()
    return cells.argmax(axis=1) if is_one_hot else y

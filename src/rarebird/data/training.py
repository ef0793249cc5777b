"""A labelled table after encoding: what every learner trains on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarebird._types import Array, ColumnLike, Floats, Ints, Ints32
from rarebird.data.folds import Fold, first_rows_of_classes, make_folds
from rarebird.data.frames import Frame, take_rows
from rarebird.data.schema import Schema


@dataclass(frozen=True)
class TrainingData:
    """Rows as a schema encodes them, with class numbers and weights.

    X: (rows, features), C-ordered, NaN for a blank; never written to, as it may be the user's.
        Only a `compact` table of the default classifier holds float32, which `take` widens.
    n_values: each feature's number of levels, 0 for a number.
    n_declared: the classes that the labels' type declares, present or not.
    raw: the user's own container, kept only for an estimator that must be given it.
    groups, time: what any fold of these rows must respect.
    classes: the user's label for each class number.
    schema: how `raw` became `X`. Some of the rows alone would give another.
    """

    X: Floats
    y: Ints
    weights: Floats
    n_values: Ints32
    n_classes: int
    n_declared: int
    raw: Any = None
    groups: Ints | None = None
    time: Floats | None = None
    classes: Array | None = None
    schema: Schema | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def class_counts(self) -> Ints:
        """The number of rows in each class."""
        return np.bincount(self.y, minlength=self.n_classes)

    def take(self, rows: Array) -> "TrainingData":
        """Return the given rows, by position."""
        raw = None if self.raw is None else take_rows(self.raw, rows)
        groups = None if self.groups is None else self.groups[rows]
        time = None if self.time is None else self.time[rows]
        X, y, weights = self.take_matrix(rows), self.y[rows], self.weights[rows]
        sizes = self.n_values, self.n_classes, self.n_declared
        return TrainingData(X, y, weights, *sizes, raw, groups, time, self.classes, self.schema)

    def take_matrix(self, rows: Array) -> Floats:
        """Return the given rows of `X` alone."""
        return self.X.take(rows, axis=0).astype(np.float64, copy=False)

    def without_columns(self) -> "TrainingData":
        """Return the labels, weights, groups and times alone, which are cheap to take rows of."""
        return replace(self, X=np.empty((len(self), 0)), n_values=self.n_values[:0])

    def folds(self, n_folds: int, rng: np.random.Generator) -> list[Fold]:
        """Split by class, group and time. Folds with only one class to learn from are dropped."""
        folds = make_folds(self.y, n_folds, rng, self.groups, self.time)
        return [fold for fold in folds if np.ptp(self.y[fold.train]) > 0]


def order_by_size(data: TrainingData) -> tuple[TrainingData, Ints]:
    """Renumber classes from the largest to the smallest. Also returns each class's new number.

    A learner that treats class numbers unevenly then gives one result whatever the labels' names.
    """
    first_row = first_rows_of_classes(data.y, data.n_classes)
    rank = np.argsort(np.lexsort((first_row, -data.class_counts)))
    classes = None if data.classes is None else data.classes[np.argsort(rank)]
    return replace(data, y=rank[data.y], classes=classes), rank


def check_not_empty(frame: Frame) -> None:
    """Refuse a table without rows or without columns."""
    shape = (frame.n_rows, frame.n_columns)
    for size, what in zip(shape, ("sample(s)", "feature(s)"), strict=True):
        if size == 0:
            raise ValueError(
                f"The table is empty: 0 {what} (shape={shape}) while a minimum of 1 is required."
            )


def check_length(name: str, values: Any, n_rows: int) -> None:
    """Refuse a column that does not have one value for each row."""
    if len(values) != n_rows:
        raise ValueError(
            f"The lengths differ: X has {n_rows:,} rows but {name} has {len(values):,}."
        )


def read_weights(sample_weight: ColumnLike, n_rows: int) -> Floats:
    """Return one finite, non-negative weight for each row; ones where none are given."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight).astype(np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.ndim != 1:
        raise ValueError(f"sample_weight must be one column, but has shape {weights.shape}.")
    check_length("sample_weight", weights, n_rows)
    bad = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if len(bad):
        raise ValueError(
            f"Weights must be finite and not negative, but data row {bad[0] + 1} has "
            f"{weights[bad[0]]}."
        )
    if not weights.any():
        raise ValueError("Every sample weight is zero, which leaves no rows to learn from.")
    return weights

"""A number for each category: its level's position or, with many levels, its class rates."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rarebird._types import Array, Floats, Ints
from rarebird.data.folds import Fold
from rarebird.data.training import TrainingData
from rarebird.learners.dense import MAX_LEVEL_SLOTS
from rarebird.scoring.features import LevelNumbers

# Past this, a category's order says little and each of its levels has few rows.
MANY_LEVELS = 32
_RATE_PRIOR_ROWS = 20
_INNER_FOLDS = 5
_FEWEST_SLOTS, _ROWS_FOR_A_SLOT = 4, 12


def uses_labels(data: TrainingData) -> bool:
    """Tell whether `Levels` reads labels, so that each fold needs its own."""
    return bool((data.n_values > MANY_LEVELS).any())


def most_slots(data: TrainingData, large: bool) -> Ints:
    """Return how many of each feature's levels may have a slot of their own in a dense view.

    Beside class rates, a slot adds only how its level acts with other columns, which takes rows to
    learn. On a `large` table that is left to the boosted trees.
    """
    slots = np.full(len(data.n_values), MAX_LEVEL_SLOTS)
    for feature in np.flatnonzero(data.n_values > MANY_LEVELS):
        counts = np.bincount(_codes(data.X[:, feature], data.n_values[feature]))
        n_common = 0 if large else np.count_nonzero(counts >= _ROWS_FOR_A_SLOT)
        slots[feature] = np.clip(n_common, _FEWEST_SLOTS, MAX_LEVEL_SLOTS)
    return slots


class _InnerRates(NamedTuple):
    """A feature's rates for training rows: row r reads `tables[parts[r]]` into `columns`."""

    feature: int
    columns: slice
    parts: Array
    tables: Floats


class Levels:
    """The numbers that some `rows` of a table give. `steps` append them to new rows.

    Those rows themselves get rates from other inner folds, since a rate that counted the row's
    own label would be trusted far too much. With `one_split`, all features share those folds.
    """

    def __init__(
        self, data: TrainingData, rows: Ints, one_split: bool, rng: np.random.Generator
    ) -> None:
        self._data = data
        self._inner: list[_InnerRates] = []
        features: list[int] = []
        tables: list[Floats] = []
        labels = data.without_columns().take(rows) if uses_labels(data) else data
        folds: list[Fold] | None = None
        for feature in np.flatnonzero(data.n_values > 2).tolist():
            n_levels = data.n_values[feature]
            if n_levels <= MANY_LEVELS:
                table = np.append(np.arange(n_levels), (n_levels - 1) / 2)[:, None]
            else:
                if folds is None or not one_split:
                    folds = labels.folds(_INNER_FOLDS, rng)
                    parts = np.full(len(data), len(folds), dtype=np.int8)
                    for part, fold in enumerate(folds):
                        parts[rows[fold.test]] = part
                cells = _codes(data.X[rows, feature], n_levels) * data.n_classes + labels.y
                sizes = n_levels, data.n_classes
                table = _class_rates(cells, labels.weights, *sizes)
                inner = [_class_rates(cells[t], labels.weights[t], *sizes) for t, _ in folds]
                # A row that no inner fold holds out is taken to be average.
                inner.append(np.broadcast_to(table[-1], table.shape))
                start = data.X.shape[1] + len(features)
                columns = slice(start, start + table.shape[1])
                self._inner.append(_InnerRates(feature, columns, parts, np.array(inner)))
            features += [feature] * table.shape[1]
            tables += list(table.T)
        self.steps: tuple[LevelNumbers, ...] = ()
        if features:
            starts = np.cumsum([0, *map(len, tables)], dtype=np.int64)
            self.steps = (LevelNumbers(np.array(features), starts, np.concatenate(tables)),)

    def widened(self, rows: Ints) -> TrainingData:
        """Return some of the training rows, by position in the table, with their numbers added."""
        sample = self._data.take(rows)
        if not self.steps:
            return sample
        X = self.steps[0].scores(sample.X)
        for feature, columns, parts, tables in self._inner:
            X[:, columns] = tables[parts[rows], _codes(X[:, feature], sample.n_values[feature])]
        n_values = np.pad(sample.n_values, (0, X.shape[1] - len(sample.n_values)))
        return replace(sample, X=X, n_values=n_values)


def _codes(column: Floats, n_levels: int) -> Ints:
    """Number the levels, with a blank last."""
    return np.asarray(np.fmin(column, n_levels).astype(np.int64))


def _class_rates(cells: Ints, weights: Floats, n_levels: int, n_classes: int) -> Floats:
    """Return (levels + 1, classes - 1) log ratios of each level's class rate to the table's."""
    counts = np.bincount(cells, weights, (n_levels + 1) * n_classes).reshape(-1, n_classes)
    shares = (counts.sum(axis=0) + 0.5) / (counts.sum() + 1)
    rates = (counts + _RATE_PRIOR_ROWS * shares) / (counts.sum(axis=1)[:, None] + _RATE_PRIOR_ROWS)
    rates[-1] = shares  # A blank has a marker of its own, and an unseen level is average.
    return np.asarray(np.log(rates / shares)[:, 1:])

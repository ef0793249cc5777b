"""Steps that derive features for a model."""

from dataclasses import dataclass

import numpy as np

from rarebird._compiled import kernel
from rarebird._types import Floats, Ints, Ints32
from rarebird.scoring.scorer import Scorer, require, require_array, require_indices


@dataclass(frozen=True)
class LevelNumbers(Scorer):
    """Appends numbers that are looked up by category.

    New column j reads feature `features[j]`: level v gives `values[starts[j] + v]`, and a blank
    the last entry before `starts[j + 1]`.
    """

    features: Ints
    starts: Ints
    values: Floats

    def scores(self, X: Floats) -> Floats:
        # fmin turns NaN into the last entry.
        codes = np.maximum(np.fmin(X[:, self.features], np.diff(self.starts) - 1), 0)
        return np.hstack([X, self.values[codes.astype(np.int64) + self.starts[:-1]]])

    def check(self, n_values: Ints32) -> int:
        require_array(self.features, "feature indices", np.int64, (None,))
        require_indices(self.features, "feature indices", 0, len(n_values))
        require_array(self.values, "level numbers", np.float64, (None,))
        require_array(self.starts, "level offsets", np.int64, (len(self.features) + 1,))
        require_indices(self.starts, "level offsets", 0, len(self.values) + 1)
        require(np.all(np.diff(self.starts) > 0), "level offsets are out of order")
        return len(n_values) + len(self.features)


@dataclass(frozen=True)
class Projection(Scorer):
    """Multiplies by `matrix`, and with `append` keeps the inputs in front of the result."""

    matrix: Floats
    append: bool

    def scores(self, X: Floats) -> Floats:
        return np.hstack([X, X @ self.matrix]) if self.append else X @ self.matrix

    def check(self, n_values: Ints32) -> int:
        require_array(self.matrix, "projections", np.float64, (len(n_values), None))
        return int(self.matrix.shape[1]) + (len(n_values) if self.append else 0)


@dataclass(frozen=True)
class SmoothSteps(Scorer):
    """Appends a smooth step of each of `features` at each of `centres`, for an additive model."""

    features: Ints
    centres: Floats
    width: float

    def scores(self, X: Floats) -> Floats:
        wider = np.empty((len(X), X.shape[1] + len(self.features) * len(self.centres)))
        _add_steps(X, self.features, np.exp(-2 * self.centres / self.width), 2 / self.width, wider)
        return wider

    def check(self, n_values: Ints32) -> int:
        require_array(self.features, "feature indices", np.int64, (None,))
        require_indices(self.features, "feature indices", 0, len(n_values))
        require_array(self.centres, "step centres", np.float64, (None,))
        require(self.width > 0, "a step's width is not positive")
        return len(n_values) + len(self.features) * len(self.centres)


@kernel
def _add_steps(X: Floats, features: Ints, shifts: Floats, slope: float, wider: Floats) -> None:
    """Copy X, and then write each tanh((x - centre) / width) / 2, from one exponential a cell."""
    for row in range(len(X)):
        for feature in range(X.shape[1]):
            wider[row, feature] = X[row, feature]
        column = np.uint64(X.shape[1])
        for feature in features:
            odds = np.exp(slope * X[row, feature])
            for step in range(len(shifts)):
                wider[row, column] = 0.5 - 1 / (1 + odds * shifts[step])
                column += np.uint64(1)

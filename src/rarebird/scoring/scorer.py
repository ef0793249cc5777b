"""The interface of a fitted model's parts, and the checks that make a stored one safe to run."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from rarebird._compiled import parallel_map, row_blocks, serial_blas
from rarebird._types import Floats, Ints32
from rarebird.data.training import TrainingData

_BLOCK_ROWS = 512
# A long table goes in larger blocks, so that the few rows of each that are rechecked fill a sweep.
_LONG_TABLE, _LONG_BLOCK_ROWS = 50_000, 8 * _BLOCK_ROWS
_FEW_ROWS = 16


class ModelFileError(ValueError):
    """A model file cannot be used. The message gives the cause."""


class Scorer(ABC):
    """A frozen dataclass of arrays, plain values and other scorers that maps rows to scores.

    To make a new one storable, list it in `model_file.PARTS`.
    """

    @property
    def takes_raw(self) -> bool:
        """Whether this wraps a user's estimator that must be given tables unencoded."""
        return False

    def score_data(self, data: TrainingData) -> Floats:
        """Score rows that are held for training."""
        return self.scores(data.raw if self.takes_raw else data.X)

    @abstractmethod
    def scores(self, X: Floats) -> Floats:
        """Score an encoded matrix. Returns (rows, outputs); a whole model's are probabilities."""

    @abstractmethod
    def check(self, n_values: Ints32) -> int:
        """Raise ModelFileError unless scoring such features is safe. Returns the output count.

        Kernels do not check bounds, so every index that they follow must be checked here.
        """


@dataclass(frozen=True)
class Average(Scorer):
    """The weighted sum of several scorers' outputs."""

    members: tuple[Scorer, ...]
    weights: Floats

    @property
    def takes_raw(self) -> bool:
        return self.members[0].takes_raw

    def scores(self, X: Floats) -> Floats:
        total = self.weights[0] * self.members[0].scores(X)
        for weight, member in zip(self.weights[1:], self.members[1:], strict=True):
            total += weight * member.scores(X)
        return np.asarray(total)

    def check(self, n_values: Ints32) -> int:
        require_array(self.weights, "member weights", np.float64, (len(self.members),))
        widths = {member.check(n_values) for member in self.members}
        require(len(widths) == 1, "an average's members differ in their outputs")
        return widths.pop()


@dataclass(frozen=True)
class Chain(Scorer):
    """Scorers in sequence, each reading the outputs of the one before.

    Rows pass through in blocks, which bounds the memory between steps and feeds the threads.
    """

    steps: tuple[Scorer, ...]

    @property
    def takes_raw(self) -> bool:
        return self.steps[0].takes_raw

    def scores(self, X: Floats) -> Floats:
        if self.takes_raw or len(X) <= _FEW_ROWS:
            return self._score_block(X)
        with serial_blas():
            size = _BLOCK_ROWS if len(X) < _LONG_TABLE else _LONG_BLOCK_ROWS
            blocks = [X[rows] for rows in row_blocks(len(X), size)]
            return np.concatenate(parallel_map(self._score_block, blocks))

    def _score_block(self, X: Floats) -> Floats:
        for step in self.steps:
            X = step.scores(X)
        return X

    def check(self, n_values: Ints32) -> int:
        require(self.steps, "a chain has no steps")
        for step in self.steps:
            n_values = np.zeros(step.check(n_values), dtype=np.int32)
        return len(n_values)


def require(condition: Any, fault: str) -> None:
    """Refuse a stored model for the stated fault unless `condition` holds."""
    if not condition:
        raise ModelFileError(fault)


def require_array(array: Any, name: str, dtype: type, shape: tuple[int | None, ...]) -> None:
    """Require an array of this dtype and shape (None for any length), free of NaN."""
    require(isinstance(array, np.ndarray) and array.dtype == dtype, f"{name} have the wrong type")
    fits = array.ndim == len(shape) and all(
        wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
    )
    require(fits, f"{name} have the wrong shape")
    require(not np.isnan(array).any(), f"{name} are not numbers")


def require_indices(indices: Any, name: str, low: Any, high: Any) -> None:
    """Require low <= index < high throughout. The bounds may be arrays."""
    require(np.all((indices >= low) & (indices < high)), f"{name} are out of range")

"""Encoded rows as complete, scaled points, for methods that know only Euclidean distance."""

from typing import NamedTuple

import numpy as np

from rarebird._compiled import row_blocks
from rarebird._types import Floats, Ints
from rarebird.data.training import TrainingData
from rarebird.learners.dense import fit_dense_encoding


class Points(NamedTuple):
    """A table's rows as `values`: first its `numeric` features, then a slot for each level.

    Such a feature's value is (number - offset) / scale, with a blank at the column's mean.
    """

    values: Floats
    numeric: Ints
    offsets: Floats
    scales: Floats

    def numbers(self, values: Floats) -> Floats:
        """Return the numeric features of any points, in the table's own units."""
        return values[:, : len(self.numeric)] * self.scales + self.offsets


def as_points(data: TrainingData, standardise: bool = False) -> Points:
    """Scale numbers to [0, 1], or to mean 0 and deviation 1, and spread categories over slots.

    Only a category's commonest levels get slots, so memory does not grow with the levels.
    """
    numeric, nominal = np.flatnonzero(data.n_values == 0), np.flatnonzero(data.n_values)
    values = data.X.take(numeric, axis=1)
    offsets = np.nan_to_num(np.fmin.reduce(values))
    ranges = np.fmax.reduce(values) - offsets
    scales = np.where(ranges > 0, ranges, 1.0)
    values -= offsets
    values /= scales
    blank = np.isnan(values)
    values[blank] = 0
    means = values.sum(axis=0) / np.maximum(len(values) - blank.sum(axis=0), 1)
    np.copyto(values, means, where=blank)
    if standardise:
        deviations = np.where(ranges > 0, values.std(axis=0), 1.0)
        values -= means
        values /= deviations
        offsets, scales = offsets + means * scales, scales * deviations
    if len(nominal):
        levels = data.X.take(nominal, axis=1)
        encoding, numbers = fit_dense_encoding(levels, data.n_values[nominal]), values
        values = np.empty((len(data), len(numeric) + encoding.width))
        for rows in row_blocks(len(data), 1024):  # The slots can be too many to hold twice.
            np.concatenate([numbers[rows], encoding.scores(levels[rows])], 1, values[rows])
    return Points(values, numeric, offsets, scales)


def whole_columns(X: Floats) -> Ints:
    """Return the features that hold only whole numbers and blanks."""
    return np.flatnonzero(~(np.floor(X) < X).any(axis=0))

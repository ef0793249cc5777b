"""HVDM (Wilson and Martinez, 1997), as an embedding and a metric for the neighbour search.

The distance is the root of the summed squares of each feature's gap:

- a number: the difference over four standard deviations, or 0 if the column is constant;
- a category: the Euclidean distance between the two levels' class frequencies, which are all 0
  for a level that training did not see;
- 1 if either value is blank.
"""

from dataclasses import dataclass

import numpy as np

from rarebird._compiled import parallel_map, row_blocks
from rarebird._types import Floats, Ints
from rarebird.data.training import TrainingData
from rarebird.learners.neighbors.search import Metric, NeighborIndex

_CELLS_IN_CACHE = 50_000


@dataclass(frozen=True)
class HVDM:
    """HVDM as fitted to one table. Nothing in it depends on the order of the rows.

    starts: the embedding's first column for each feature, then its width.
    frequencies: for each category, a row of class frequencies for each level, then one for an
        unseen level, and one for a blank.
    fills: for each feature, the value that a blank number takes; NaN to stay blank.
    """

    starts: Ints
    frequencies: dict[int, Floats]
    fills: Floats
    metric: Metric

    @classmethod
    def fit(cls, data: TrainingData, fill_blanks: bool = False) -> "HVDM":
        """Measure every row of every class, without weights.

        A gap of 1 is large, so incomplete rows look like outliers. `fill_blanks` avoids that: a
        blank number sits at its column's median, and a blank category is a level of its own.
        """
        is_number = data.n_values == 0
        starts = np.concatenate(([0], np.where(is_number, 1, data.n_classes).cumsum()))
        scales, blank_gaps = np.ones(starts[-1]), np.zeros(starts[-1])
        blank_gaps[starts[:-1]] = 1  # Once for each feature, however many columns it fills.
        fills = np.full(len(is_number), np.nan)
        numbers = np.flatnonzero(is_number)

        def measure(block: slice) -> None:
            features = numbers[block]
            medians, scales[starts[features]] = _medians_and_scales(data.X.T[features])
            if fill_blanks:
                fills[features] = medians

        parallel_map(measure, row_blocks(len(numbers), _CELLS_IN_CACHE // len(data) + 1))
        frequencies = {
            feature: _class_frequencies(data, feature, fill_blanks)
            for feature in np.flatnonzero(~is_number).tolist()
        }
        return cls(starts, frequencies, fills, Metric(scales, blank_gaps))

    def embed(self, X: Floats) -> Floats:
        """Turn encoded rows into points whose distances under `metric` are HVDM.

        A category's code may be its number of levels, for a value that is new but not blank.
        """
        filled = np.where(np.isnan(X), self.fills, X)
        if not self.frequencies:
            return filled
        points = np.repeat(filled, np.diff(self.starts), axis=1)
        for feature, table in self.frequencies.items():
            columns = slice(self.starts[feature], self.starts[feature + 1])
            points[:, columns] = table.take(_codes(X[:, feature], len(table) - 1), axis=0)
        return points

    def index(self, X: Floats, exact: bool = False) -> NeighborIndex:
        """Arrange encoded rows for searching. Queries to it go through `embed` first."""
        return NeighborIndex(self.embed(X), self.metric, exact=exact)


def _medians_and_scales(columns: Floats) -> tuple[Floats, Floats]:
    """Return the median and 1 / (4 deviations) of each row's known values; 0 where undefined."""
    # Summing in sorted order makes the rounding the same for any order of rows.
    ordered = np.sort(np.ascontiguousarray(columns), axis=1)
    known = ordered == ordered
    counts = np.maximum(known.sum(axis=1), 1)
    ordered[~known] = 0
    each = np.arange(len(ordered))
    medians = ordered[each, (counts - 1) // 2] / 2 + ordered[each, counts // 2] / 2
    # Working in units of the range keeps squares from overflowing or vanishing.
    ranges = ordered[each, counts - 1] - ordered[:, 0]
    varies = ranges > 1e-300
    units = np.where(varies, ranges, 1.0)
    offsets = (ordered - medians[:, None]) * known / units[:, None]
    offsets -= known * (offsets.sum(axis=1) / counts)[:, None]
    deviations = np.sqrt(np.square(offsets).sum(axis=1) / counts) * units
    return medians, np.divide(0.25, deviations, out=np.zeros(len(ordered)), where=varies)


def _codes(values: Floats, blank: int) -> Ints:
    return np.where(np.isnan(values), blank, values).astype(np.int64)


def _class_frequencies(data: TrainingData, feature: int, fill_blanks: bool) -> Floats:
    n_rows = int(data.n_values[feature]) + 2
    cells = _codes(data.X[:, feature], n_rows - 1) * data.n_classes + data.y
    counts = np.bincount(cells, minlength=n_rows * data.n_classes).reshape(n_rows, -1)
    # Ordering the classes by size makes the points independent of what the classes are called.
    counts = counts[:, counts.sum(axis=0).argsort(kind="stable")]
    table: Floats = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    if not fill_blanks:
        table[-1] = np.nan
    return table

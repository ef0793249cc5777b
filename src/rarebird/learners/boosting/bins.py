"""A table as one byte for each cell."""

from typing import NamedTuple

import numpy as np

from rarebird._compiled import kernel
from rarebird._types import Array, Floats, Ints32
from rarebird.scoring.places import find_places

# Trees that split more levels than this, one at a time, learn little but their noise.
_MOST_LEVELS = 127
_SAMPLE_ROWS = 10_000
_WAVE_ROWS = 256


class Bins(NamedTuple):
    """The cells' bins, both as (rows, features) and as (features, rows). A blank's is 0.

    Level v of a category has bin v + 1. A number is in a bin of at most b if it is at most
    `tops[feature, b]`. A feature uses `n_bins` of them.
    """

    by_row: Array
    by_feature: Array
    tops: Floats
    n_bins: Ints32
    is_category: Array

    @classmethod
    def of(cls, X: Floats, n_values: Ints32, width: int) -> "Bins":
        """Cut each number into fewer than `width` bins, up to 256, of about equally many rows.

        A category of more than _MOST_LEVELS counts as blank throughout.
        """
        n_bins = np.where(n_values <= _MOST_LEVELS, n_values + 1, 1).astype(np.int32)
        tops = np.full((X.shape[1], max(width, n_bins.max())), np.inf)
        tops[:, 0] = -np.inf
        sample = np.sort(X[:: 1 + len(X) // _SAMPLE_ROWS].T, axis=1)
        for feature in np.flatnonzero(n_values == 0):
            n_bins[feature] = _find_tops(sample[feature], tops[feature, :width])
        by_feature = np.zeros(X.shape[::-1], np.uint8)
        # To reach the next float above a bin's top is to leave that bin.
        _assign(X, np.nextafter(tops, np.inf), n_bins, n_values > 0, by_feature)
        return cls(np.ascontiguousarray(by_feature.T), by_feature, tops, n_bins, n_values > 0)


@kernel
def _find_tops(ordered: Floats, tops: Floats) -> int:
    """Write the tops of all but the last bin of sorted values. Returns the number of bins."""
    n_known = len(ordered) - np.isnan(ordered).sum()
    n_distinct = 1 + (ordered[1:n_known] > ordered[: max(n_known - 1, 0)]).sum()
    last, start = 1, 0
    for row in range(1, n_known):
        below, above, n_free = ordered[row - 1], ordered[row], len(tops) - last
        if below < above:
            n_distinct -= 1
            # A value that fills a bin alone leaves more bins for the rest, and shares none.
            size = (n_known - start) / n_free
            fills = ordered[min(row + int(size), n_known - 1)] == above
            if n_free > 1 and (n_distinct < n_free or row - start >= size or fills):
                middle = below / 2 + above / 2
                tops[last], last, start = middle if middle < above else below, last + 1, row
    return last + 1


@kernel
def _assign(X: Floats, starts: Floats, n_bins: Ints32, is_category: Array, bins: Array) -> None:
    values, places = np.empty(_WAVE_ROWS), np.empty(_WAVE_ROWS, np.uint32)
    for first in range(0, len(X), _WAVE_ROWS):
        n_rows = min(_WAVE_ROWS, len(X) - first)
        for feature in range(X.shape[1]):
            for row in range(n_rows):
                values[row] = X[first + row, feature]
            if not is_category[feature]:
                find_places(values, n_rows, starts[feature], 0, n_bins[feature] - 1, places)
            for row in range(n_rows if n_bins[feature] > 1 else 0):
                if not np.isnan(values[row]):
                    place = np.uint32(values[row]) if is_category[feature] else places[row]
                    bins[feature, first + row] = place + 1

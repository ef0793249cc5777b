"""Rows packed into the leaves of a k-d tree, as float32 tiles with bounding boxes."""

from typing import NamedTuple

import numpy as np

from rarebird._compiled import kernel
from rarebird._types import Floats, Floats32, Ints
from rarebird.learners.lanes import WIDTH

# Keeps differences finite in float32. Squares this large overflow, which the scan allows for.
_LARGEST = 1e30


class Leaves(NamedTuple):
    """Rows in groups of WIDTH near neighbours.

    Leaves whose numbers differ only in their low bits share a subtree, so `leaf ^ 1`, `leaf ^ 2`,
    ... walks outwards from a leaf.

    rows: (leaves * WIDTH,) the row in each slot; the last leaf repeats a row to fill itself.
    tiles: (leaves, columns, WIDTH) coordinates, centred and scaled.
    boxes: (leaves, columns, 3) the lowest and highest known coordinate, and the gap to a blank in
        the leaf, which is infinite if it has none.
    lows, highs: (columns, leaves) the same ranges, laid out for a sweep over all leaves.
    """

    rows: Ints
    tiles: Floats32
    boxes: Floats32
    lows: Floats32
    highs: Floats32

    def coordinates(self, slots: Ints) -> Floats32:
        """Return the (slots, columns) contents of some slots."""
        return np.ascontiguousarray(self.tiles[slots // WIDTH, :, slots % WIDTH])


def aligned_floats(size: int) -> Floats32:
    """Allocate from the start of a cache line: a vector that straddles two costs two loads."""
    memory = np.empty(size + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size]


def pack_leaves(centred: Floats, blank_gaps: Floats32) -> Leaves:
    """Group at least one row into leaves. Overwrites `centred`."""
    coordinates = centred.clip(-_LARGEST, _LARGEST, out=centred).astype(np.float32, order="C")
    n_rows, n_columns = coordinates.shape
    n_leaves = -(-n_rows // WIDTH)
    rows = np.arange(n_leaves * WIDTH)
    _order_rows(coordinates, rows, np.empty(n_rows, np.float32))
    rows[n_rows:] = rows[n_rows - 1]

    tiles = aligned_floats(len(rows) * n_columns).reshape(n_leaves, n_columns, WIDTH)
    grouped = coordinates.take(rows.reshape(n_leaves, WIDTH).T, axis=0)
    tiles[:] = grouped.transpose(1, 2, 0)
    lows, highs = np.fmin.reduce(grouped), np.fmax.reduce(grouped)
    caps = np.where(np.isnan(grouped).any(axis=0), blank_gaps, np.float32(np.inf))
    return Leaves(rows, tiles, np.dstack((lows, highs, caps)), lows.T.copy(), highs.T.copy())


@kernel
def _order_rows(coordinates: Floats32, rows: Ints, keys: Floats32) -> None:
    """Permute `rows` so that each aligned run of WIDTH * 2**i is halved along one column."""
    n_rows, n_columns = coordinates.shape
    size = WIDTH
    while size < n_rows:
        size *= 2
    state = 1
    while size > WIDTH:
        for start in range(0, n_rows - size // 2, size):
            stop = min(start + size, n_rows)

            # Split the column that varies most within a sample. A blank loses every comparison.
            stride = (stop - start) // WIDTH
            widest, widest_spread = 0, 0.0
            for column in range(n_columns):
                spread = 0.0
                for slot in range(start, stop - (stop - start) // 2, stride):
                    other = rows[slot + (stop - start) // 2]
                    gap = abs(coordinates[rows[slot], column] - coordinates[other, column])
                    spread += gap if gap > 0 else 0.0
                if spread > widest_spread:
                    widest, widest_spread = column, spread
            for slot in range(start, stop):
                key = coordinates[rows[slot], widest]
                keys[slot] = key if key == key else 0.0

            # Quickselect. Pivots are pseudo-random, so that no pattern of rows is slow.
            low, high, middle = start, stop - 1, start + size // 2
            while low < high:
                state = state * 48271 % 2147483647
                pivot = keys[low + state % (high - low + 1)]
                left, right = low, high
                while left <= right:
                    while keys[left] < pivot:
                        left += 1
                    while keys[right] > pivot:
                        right -= 1
                    if left <= right:
                        keys[left], keys[right] = keys[right], keys[left]
                        rows[left], rows[right] = rows[right], rows[left]
                        left += 1
                        right -= 1
                if right < middle:
                    low = left
                if middle < left:
                    high = right
        size //= 2

"""Points grouped into cells by k-means, each cell a run of leaves."""

from typing import NamedTuple

import numpy as np

from rarebird._compiled import kernel, parallel_map, row_blocks
from rarebird._types import Floats, Floats32, Ints
from rarebird.learners.lanes import (
    WIDTH,
    load,
    lowest_bit,
    minimum,
    store,
    where_at_most,
)
from rarebird.learners.neighbors.leaves import Leaves, aligned_floats
from rarebird.learners.neighbors.sketch import Sketch, Sketcher, four_squares

_CELLS_PER_ROOT = 3  # Times the square root of the points.
_TRAINING_ROWS_PER_CELL = 32
_N_ROUNDS = 3
_ROWS_PER_TASK = 32 * WIDTH


class Cells(NamedTuple):
    """Points by cell.

    starts: each cell's first leaf of `tiles`, then the number of leaves. rows: each slot's row.
    """

    centres: Sketch
    starts: Ints
    tiles: Sketch
    rows: Ints


def count_cells(n_points: int) -> int:
    """Return about how many cells these points get."""
    return int(np.ceil(_CELLS_PER_ROOT * np.sqrt(n_points)))


def make_cells(leaves: Leaves, slots: Ints, sketcher: Sketcher) -> Cells:
    """Cluster the points in some slots of `leaves`."""
    points, n_cells = leaves.coordinates(slots), count_cells(len(slots))
    # The slots are in the k-d tree's order, so evenly spaced ones cover the space.
    sample = points[:: max(len(points) // (n_cells * _TRAINING_ROWS_PER_CELL), 1)].copy()
    centres = sketcher.points(np.nan_to_num(sample[:: max(len(sample) // n_cells, 1)]))
    for rows in (*[sample] * _N_ROUNDS, points):
        homes = _assign(rows, centres, sketcher)
        sizes = np.bincount(homes)
        homes, sizes = (np.cumsum(sizes > 0) - 1)[homes], sizes[sizes > 0]
        sums, counts = np.zeros((2, len(sizes), rows.shape[1]))
        _add_up(rows, homes, sums, counts)
        centres = sketcher.points((sums / np.maximum(counts, 1)).astype(np.float32))

    filling = -sizes % WIDTH
    starts = np.concatenate(([0], np.cumsum(sizes + filling) // WIDTH))
    places = np.arange(len(points)) + np.repeat(np.cumsum(filling) - filling, sizes)
    members = np.full(starts[-1] * WIDTH, -1)
    members[places] = homes.argsort(kind="stable")
    parts = parallel_map(
        lambda task: sketcher.points(points.take(members[task], axis=0)).tiled(),
        row_blocks(len(members), _ROWS_PER_TASK),
    )
    codes, scales, offsets = zip(*parts, strict=True)
    aligned = aligned_floats(sum(part.size for part in codes)).reshape(starts[-1], -1, WIDTH)
    tiles = Sketch(np.concatenate(codes, out=aligned), *map(np.concatenate, (scales, offsets)))
    tiles.offsets[members < 0] = np.nan
    return Cells(centres, starts, tiles, leaves.rows[slots[members]])


def _assign(rows: Floats32, centres: Sketch, sketcher: Sketcher) -> Ints:
    def assign(task: slice) -> Ints:
        return locate(sketcher.queries(rows[task]), centres, np.empty(0, np.float32))

    return np.concatenate(parallel_map(assign, row_blocks(len(rows), _ROWS_PER_TASK)))


def locate(queries: Sketch, centres: Sketch, squares: Floats32) -> Ints:
    """Return each query's nearest centre.

    Unless it is empty, `squares` gets the squared distances, flat from (cells, leaves, WIDTH).
    """
    tiles = queries.tiled()
    homes = np.zeros(len(tiles.scales), np.int64)
    _measure_centres(tiles, centres, squares, np.full(len(homes), np.inf, np.float32), homes)
    return homes[: len(queries.scales)]


@kernel
def _measure_centres(
    tiles: Sketch, centres: Sketch, squares: Floats32, least: Floats32, homes: Ints
) -> None:
    n_leaves, last = len(tiles.codes), len(centres.scales) - 1
    for first in range(0, last + 1, 4):
        cells = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        for leaf in range(n_leaves):
            sums = four_squares(centres, cells[0], cells[1], cells[2], cells[3], tiles, leaf)
            if len(squares):
                store(squares, (cells[0] * n_leaves + leaf) * WIDTH, sums[0])
                store(squares, (cells[1] * n_leaves + leaf) * WIDTH, sums[1])
                store(squares, (cells[2] * n_leaves + leaf) * WIDTH, sums[2])
                store(squares, (cells[3] * n_leaves + leaf) * WIDTH, sums[3])
            best = minimum(minimum(load(least, leaf * WIDTH), sums[0]), sums[1])
            best = minimum(minimum(best, sums[2]), sums[3])
            store(least, leaf * WIDTH, best)
            # One word of flags for the first two centres and one for the others.
            for pair in range(2):
                left, right = (sums[2], sums[3]) if pair else (sums[0], sums[1])
                nearest = where_at_most(left, best) | where_at_most(right, best) << WIDTH
                while nearest:
                    bit = lowest_bit(nearest)
                    nearest &= nearest - 1
                    homes[leaf * WIDTH + bit % WIDTH] = min(first + 2 * pair + bit // WIDTH, last)


@kernel
def _add_up(rows: Floats32, homes: Ints, sums: Floats, counts: Floats) -> None:
    """Add each row's known values to its cell's `sums`, and count them."""
    for row in range(len(rows)):
        home = np.uint64(homes[row])
        for column in range(rows.shape[1]):
            value = rows[row, column]
            sums[home, column] += value if value == value else 0.0
            counts[home, column] += value == value

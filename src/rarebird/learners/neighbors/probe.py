"""The compiled pass of an approximate search: a batch of queries against their promising cells.

A cell is scanned if its centre is within `reach` times the query's limit, the distance to the worst
candidate so far. So a query in a sparse region looks further than one in a dense region. A query's
result depends on no other query in its batch.

These kernels inline those of their sibling files: after editing one, delete `__pycache__`.
"""

from typing import NamedTuple

import numpy as np

from rarebird._compiled import kernel
from rarebird._types import Floats, Floats32, Ints
from rarebird.learners.lanes import (
    WIDTH,
    largest,
    load,
    lowest_bit,
    maximum,
    multiply,
    prefetch,
    repeat,
    replace,
    spread,
    store,
    where_at_most,
)
from rarebird.learners.neighbors.cells import Cells, locate
from rarebird.learners.neighbors.leaves import Leaves, aligned_floats
from rarebird.learners.neighbors.scan import Search
from rarebird.learners.neighbors.shortlist import offer
from rarebird.learners.neighbors.sketch import Sketch, Sketcher, four_squares

# Shares of the reach. The likeliest cells go first, so the others meet a tighter limit.
_SWEEPS = np.array([0.75, 0.9, 1.0])
_N_SPARE = 2  # Candidates beyond k: the query itself, and one that rounding may have displaced.


class _Batch(NamedTuple):
    """The state of some queries.

    homes, to_centres: from `locate`. seen: (cells, leaves), a bit for each query that scanned it.
    squares, slots: each query's candidates in no order, padded to whole vectors.
    limits: the largest of each query's `squares`.
    """

    homes: Ints
    to_centres: Floats32
    seen: Ints
    squares: Floats32
    slots: Ints
    limits: Floats32


def probe(
    slots: Ints, reach: float, skip_self: bool, asked: Leaves, cells: Cells, search: Search
) -> int:
    """Answer the queries in some slots of `asked`, and return how many distances that took.

    A query whose neighbours are too near or too far to sketch gets -1 as its last index.
    """
    queries = Sketcher(search.n_complete, search.tile_gaps).queries(asked.coordinates(slots))
    rows, size = asked.rows[slots], search.distances.shape[1] + _N_SPARE
    n_cells, n_leaves = len(cells.starts) - 1, -(-len(rows) // WIDTH)
    to_centres = aligned_floats(n_cells * n_leaves * WIDTH)
    batch = _Batch(
        locate(queries, cells.centres, to_centres),
        to_centres,
        seen=np.zeros((n_cells, n_leaves), np.int64),
        squares=aligned_floats(len(rows) * (size + -size % WIDTH)).reshape(len(rows), -1),
        slots=np.full((len(rows), size), -1),
        limits=np.full(n_leaves * WIDTH, np.inf, np.float32),
    )
    batch.squares[:, :size], batch.squares[:, size:] = np.inf, -np.inf
    scratch = np.zeros(len(rows) + 3, np.int64), aligned_floats(4 * WIDTH)
    n_scans = _sweep(queries, cells, np.square(_SWEEPS * reach), batch, *scratch)

    order = batch.squares[:, :size].argsort(axis=1)
    found = np.take_along_axis(batch.slots, order, axis=1)
    candidates = np.where(found < 0, -1, cells.rows[found])
    _rank(rows, candidates, skip_self, search)
    with np.errstate(over="ignore"):
        resolved = batch.limits[: len(rows)] > queries.least_squares()
    search.indices[rows[~resolved & (search.distances[rows, -1] > 0)], -1] = -1
    return n_scans * WIDTH + len(rows) * n_cells


@kernel
def _sweep(
    queries: Sketch, cells: Cells, factors: Floats, batch: _Batch, callers: Ints, sums: Floats32
) -> int:
    """Scan each query's home cell, then sweep the others once for each factor on its limit.

    Returns the scans of one leaf for one query.
    """
    _, starts, tiles, _ = cells
    homes, to_centres, seen, squares, slots, limits = batch
    n_cells, n_leaves = seen.shape
    room, n_scans = squares.shape[1], 0
    for query in range(len(homes)):
        seen[homes[query], query // WIDTH] |= 1 << query % WIDTH

    for sweep in range(-1, len(factors)):
        for cell in range(n_cells):
            n_callers = 0
            for block in range(n_leaves):
                wanted = seen[cell, block]
                if sweep >= 0:
                    bounds = multiply(load(limits, block * WIDTH), factors[sweep])
                    centre = load(to_centres, (cell * n_leaves + block) * WIDTH)
                    wanted = where_at_most(centre, bounds) & ~wanted
                    seen[cell, block] |= wanted
                while wanted:
                    callers[np.uint64(n_callers)] = block * WIDTH + lowest_bit(wanted)
                    n_callers += 1
                    wanted &= wanted - 1
            n_scans += n_callers * (starts[cell + 1] - starts[cell])

            # Spare places in the last four hold queries from earlier, whose bits are dropped.
            for first in range(0, n_callers, 4):
                a, b = callers[first], callers[first + 1]
                c, d = callers[first + 2], callers[first + 3]
                for leaf in range(starts[cell], starts[cell + 1]):
                    sum_a, sum_b, sum_c, sum_d = four_squares(queries, a, b, c, d, tiles, leaf)
                    reached = (
                        (where_at_most(sum_a, spread(limits, a)) > 0)
                        | (where_at_most(sum_b, spread(limits, b)) > 0) << 1
                        | (where_at_most(sum_c, spread(limits, c)) > 0) << 2
                        | (where_at_most(sum_d, spread(limits, d)) > 0) << 3
                    )
                    if not reached:
                        continue
                    store(sums, 0, sum_a)
                    store(sums, WIDTH, sum_b)
                    store(sums, 2 * WIDTH, sum_c)
                    store(sums, 3 * WIDTH, sum_d)
                    reached &= (1 << min(n_callers - first, 4)) - 1
                    while reached:
                        caller = lowest_bit(reached)
                        reached &= reached - 1
                        own = callers[np.uint64(first + caller)]
                        limit = limits[np.uint64(own)]
                        hits = where_at_most(load(sums, caller * WIDTH), limit)
                        while hits:
                            hit = lowest_bit(hits)
                            hits &= hits - 1
                            square = sums[np.uint64(caller * WIDTH + hit)]
                            if square >= limit:
                                continue
                            # It takes the place of the worst candidate.
                            pending, top = 1, repeat(-np.inf)
                            for part in range(0, room, WIDTH):
                                held = load(squares, own * room + part)
                                worst = where_at_most(limit, held) * pending
                                if worst:
                                    held, pending = replace(held, worst & -worst, square), 0
                                    store(squares, own * room + part, held)
                                    place = np.uint64(part + lowest_bit(worst))
                                    slots[np.uint64(own), place] = leaf * WIDTH + hit
                                top = maximum(top, held)
                            limit = largest(top)
                        limits[np.uint64(own)] = limit
    return n_scans


@kernel
def _rank(rows: Ints, candidates: Ints, skip_self: bool, search: Search) -> None:
    """Write each query's best candidates to the results, by exact distance. Overwrites them."""
    queries, points, scales, blank_gaps = search[:4]
    distances, indices = search[11:]
    n_columns = points.shape[1]
    for query in range(len(rows)):
        count = 0
        for place in range(candidates.shape[1]):
            row = candidates[query, count] = candidates[query, place]
            count += row >= 0 and not (skip_self and row == rows[query])
            # The rows are scattered over memory, so all are asked for before any is read.
            for column in range(0, min(n_columns + 7, 64), 8):
                prefetch(points, row * n_columns + column)
        offer(
            candidates[query], count, np.int64(0), rows[query], queries, points, scales, blank_gaps,
            distances, indices,
        )  # fmt: skip

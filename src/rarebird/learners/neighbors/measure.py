"""Squared distances in float32 between a block of queries and a leaf of points.

They are sums of squared differences, not dot products, so the error is small beside the distance
itself and no far-off point can spoil it. A set of queries is an integer with a bit for each lane.
`limits` holds, by slot, the squared distance beyond which a query has no interest.
"""

import math

import numpy as np

from rarebird._compiled import kernel
from rarebird._types import Floats32, Ints
from rarebird.learners.lanes import (
    WIDTH,
    add_square,
    fill_blanks,
    load,
    maximum,
    minimum,
    repeat,
    spread,
    store,
    subtract,
    where_at_most,
)

_EPSILON = 2.0**-23
_UNDERFLOW = 1e-16


@kernel
def safe_limit(distance: float, length: float, n_columns: int) -> float:
    """Return a float32 square that no point as near as one at `distance` can exceed.

    `distance` may itself come from float32. Rounding the coordinates moves a query, and any point
    near it, in proportion to the query's `length`; the arithmetic adds a relative error.
    """
    root = distance * (1 + 3 * (n_columns + 8) * _EPSILON) + 4 * _EPSILON * length + _UNDERFLOW
    return root * root


@kernel
def query_length(tiles: Floats32, block: int, lane: int) -> float:
    """Return a query's distance from the centre, over its known coordinates."""
    total = 0.0
    for column in range(tiles.shape[1]):
        value = np.float64(tiles[block, column, lane])
        total += value * value if value == value else 0.0
    return math.sqrt(total)


@kernel
def sweep_boxes(
    query_boxes: Floats32, block: int, lows: Floats32, highs: Floats32, start: int, stop: int,
    n_complete: int, gaps: Floats32,
) -> None:  # fmt: skip
    """Overwrite `gaps[start:stop]` with the squared gaps from a block's box to those leaves'."""
    leaves = range(np.uint64(start), np.uint64(stop))
    for leaf in leaves:
        gaps[leaf] = 0
    for column in range(n_complete):
        low, high = query_boxes[block, column, 0], query_boxes[block, column, 1]
        for leaf in leaves:
            apart = max(max(lows[column, leaf] - high, low - highs[column, leaf]), np.float32(0))
            gaps[leaf] += apart * apart


@kernel
def near_box(
    queries: Floats32, block: int, boxes: Floats32, leaf: int, n_complete: int,
    blank_gaps: Floats32, limits: Floats32,
) -> int:  # fmt: skip
    """Return the queries of a block that have the box of `leaf` within their limit."""
    n_columns = queries.shape[1]
    total = repeat(0.0)
    for column in range(n_columns):
        values = load(queries, (block * n_columns + column) * WIDTH)
        box = (leaf * n_columns + column) * 3
        gap = subtract(values, maximum(minimum(values, spread(boxes, box + 1)), spread(boxes, box)))
        if column >= n_complete:
            cap = boxes[leaf, column, 2]
            gap = fill_blanks(maximum(minimum(gap, cap), -cap), spread(blank_gaps, column))
        total = add_square(total, gap)
    return int(where_at_most(total, load(limits, block * WIDTH)))


@kernel
def measure(
    queries: Floats32, block: int, chosen: int, tiles: Floats32, leaf: int, n_complete: int,
    blank_gaps: Floats32, limits: Floats32, mutual: bool | np.bool_, active: Ints, sums: Floats32,
) -> int:  # fmt: skip
    """Return those of the `chosen` queries that have a point of `leaf` within their limit.

    If `mutual`, the point's own limit counts too. Overwrites `active`, and the chosen rows of
    `sums` with the squared distances.
    """
    n_columns = tiles.shape[1]
    own, other = block * n_columns * WIDTH, leaf * n_columns * WIDTH
    theirs = load(limits, leaf * WIDTH) if mutual else repeat(-1.0)
    n_active = 0
    for lane in range(WIDTH):
        active[np.uint64(n_active)] = lane
        n_active += (chosen >> lane) & 1

    # Four queries share each load. Spare places hold lanes from earlier, whose bits are dropped.
    reached = 0
    for group in range(0, n_active, 4):
        a, b, c, d = active[group], active[group + 1], active[group + 2], active[group + 3]
        sum_a = sum_b = sum_c = sum_d = repeat(0.0)
        for column in range(n_complete):
            values, at = load(tiles, other + column * WIDTH), own + column * WIDTH
            sum_a = add_square(sum_a, subtract(values, spread(queries, at + a)))
            sum_b = add_square(sum_b, subtract(values, spread(queries, at + b)))
            sum_c = add_square(sum_c, subtract(values, spread(queries, at + c)))
            sum_d = add_square(sum_d, subtract(values, spread(queries, at + d)))
        for column in range(n_complete, n_columns):
            values, at = load(tiles, other + column * WIDTH), own + column * WIDTH
            blank = spread(blank_gaps, column)
            sum_a = add_square(sum_a, fill_blanks(subtract(values, spread(queries, at + a)), blank))
            sum_b = add_square(sum_b, fill_blanks(subtract(values, spread(queries, at + b)), blank))
            sum_c = add_square(sum_c, fill_blanks(subtract(values, spread(queries, at + c)), blank))
            sum_d = add_square(sum_d, fill_blanks(subtract(values, spread(queries, at + d)), blank))
        slot = block * WIDTH
        hits_a = where_at_most(sum_a, maximum(theirs, spread(limits, slot + a)))
        hits_b = where_at_most(sum_b, maximum(theirs, spread(limits, slot + b)))
        hits_c = where_at_most(sum_c, maximum(theirs, spread(limits, slot + c)))
        hits_d = where_at_most(sum_d, maximum(theirs, spread(limits, slot + d)))
        store(sums, a * WIDTH, sum_a)
        store(sums, b * WIDTH, sum_b)
        store(sums, c * WIDTH, sum_c)
        store(sums, d * WIDTH, sum_d)
        reached |= (hits_a > 0) << a | (hits_b > 0) << b | (hits_c > 0) << c | (hits_d > 0) << d
    return int(reached & chosen)

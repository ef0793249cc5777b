"""A query's candidates: thinned by their float32 distances, then ranked by their exact ones.

The shortlists of a block are the rows of `squares` and `members`, one for each lane.
"""

import math

import numpy as np

from rarebird._compiled import kernel
from rarebird._types import Floats, Floats32, Ints
from rarebird.learners.lanes import WIDTH, count_bits, load, repeat, store, where_at_most
from rarebird.learners.neighbors.measure import safe_limit

_BISECTIONS = 10


@kernel
def tighten(
    squares: Floats32, members: Ints, lane: int, count: int, k: int, limit: float, length: float,
    n_columns: int,
) -> tuple[int, float]:  # fmt: skip
    """Lower the limit of a shortlist of k or more, and drop what lies beyond it.

    Returns the new count and limit.
    """
    base = lane * squares.shape[1]
    store(squares, base + count, repeat(np.nan))
    low, high = 0.0, limit
    if high == np.inf:
        high = 0.0
        for entry in range(count):
            high = max(high, squares[lane, entry])
    for _ in range(_BISECTIONS):
        middle = float(np.float32(0.5 * (low + high)))
        within = 0
        for offset in range(base, base + count, WIDTH):
            within += count_bits(where_at_most(load(squares, offset), middle))
        low, high = (low, middle) if within >= k else (middle, high)
        if k <= within <= k + 2:
            break
    rounded = np.float32(min(limit, safe_limit(math.sqrt(high), length, n_columns)))
    kept = np.uint64(0)
    for entry in range(count):
        square = squares[lane, entry]
        squares[lane, kept], members[lane, kept] = square, members[lane, entry]
        kept += np.uint64(square <= rounded)
    return np.int64(kept), rounded  # type: ignore[return-value]


@kernel
def nearly_sort(squares: Floats32, members: Ints, lane: int, count: int, order: Ints) -> None:
    """Overwrite `order` with a shortlist's members by float32 distance, without branching much."""
    base = lane * squares.shape[1]
    store(squares, base + count, repeat(np.nan))
    for entry in range(count):
        order[entry] = -1
    for entry in range(count):
        place = count
        for offset in range(base, base + count, WIDTH):
            place -= count_bits(where_at_most(squares[lane, entry], load(squares, offset)))
        while order[place] >= 0:
            place += 1
        order[place] = members[lane, entry]


@kernel
def offer(
    candidates: Ints, count: int | np.int64, n_filled: int | np.int64, query: int, queries: Floats,
    points: Floats, scales: Floats, blank_gaps: Floats, distances: Floats, indices: Ints,
) -> None:  # fmt: skip
    """Merge candidates into a query's `n_filled` results, by exact distance and then by index.

    Places left over get an infinite distance and the index -1.
    """
    k = distances.shape[1]
    for entry in range(count):
        row = np.uint64(candidates[entry])
        total = 0.0
        for column in range(len(scales)):
            gap = (queries[query, column] - points[row, column]) * scales[column]
            gap = gap if gap == gap else blank_gaps[column]
            total += gap * gap
        distance = math.sqrt(total)
        place = min(n_filled + entry, k)
        while place > 0:
            before, before_row = distances[query, place - 1], indices[query, place - 1]
            if before < distance or (before == distance and np.uint64(before_row) < row):
                break
            if place < k:
                distances[query, place], indices[query, place] = before, before_row
            place -= 1
        if place < k:
            distances[query, place], indices[query, place] = distance, row
    for place in range(n_filled + count, k):
        distances[query, place], indices[query, place] = np.inf, -1

"""The two compiled passes of a search, over leaves of queries (blocks) and leaves of points.

A query has a limit: a float32 squared distance that none of its true neighbours can exceed,
rounding included. Leaves and points beyond it are passed over, and it falls as the search goes on.
The outcome is the exact k best under a total order, whatever order the work is done in.

These kernels inline those of their sibling files: after editing one, delete `__pycache__`. They
pass constants as NumPy scalars, since numba compiles a callee afresh for each literal.
"""

from typing import NamedTuple

import numpy as np

from rarebird._compiled import kernel
from rarebird._types import Floats, Floats32, Ints
from rarebird.learners.lanes import (
    WIDTH,
    count_bits,
    load,
    lowest_bit,
    repeat,
    store,
    where_at_most,
)
from rarebird.learners.neighbors.leaves import Leaves, aligned_floats
from rarebird.learners.neighbors.measure import (
    measure,
    near_box,
    query_length,
    safe_limit,
    sweep_boxes,
)
from rarebird.learners.neighbors.shortlist import nearly_sort, offer, tighten

GROUP = 64  # The leaves that `scan_pairs` takes as one unit of work.
_MOST_LANES = 20  # With more queries than this near a leaf, one pass for both sides is quicker.


class Search(NamedTuple):
    """What the threads of one search share.

    n_complete: how many of the tiles' leading columns have no blank on either side.
    tile_gaps: `blank_gaps` in the tiles' order of columns.
    ranks, floors, ceilings: a point may answer a query only if its rank (by slot; a leaf's lowest
        is its floor) is below the query's ceiling (by slot).
    limits, lengths: by the queries' slots. distances, indices: (queries, k), the results.
    """

    queries: Floats
    points: Floats
    scales: Floats
    blank_gaps: Floats
    n_complete: int
    tile_gaps: Floats32
    ranks: Ints
    floors: Ints
    ceilings: Ints
    limits: Floats32
    lengths: Floats
    distances: Floats
    indices: Ints


class Workspace(NamedTuple):
    """One thread's scratch arrays."""

    squares: Floats32
    members: Ints
    counts: Ints
    due: Ints
    order: Ints
    active: Ints
    sums: Floats32
    leaf_gaps: Floats32

    @classmethod
    def allocate(cls, k: int, n_leaves: int) -> "Workspace":
        """Make room for shortlists at their longest, and a vector of padding after them."""
        room = 2 * k + 4 * WIDTH
        return cls(
            squares=np.empty((WIDTH, room), np.float32),
            members=np.empty((WIDTH, room), np.int64),
            counts=np.empty(WIDTH, np.int64),
            due=np.empty(WIDTH, np.int64),
            order=np.empty(room, np.int64),
            active=np.zeros(WIDTH + 4, np.int64),
            sums=aligned_floats(WIDTH * WIDTH).reshape(WIDTH, WIDTH),
            leaf_gaps=np.empty(n_leaves, np.float32),
        )


@kernel
def scan_outwards(
    first: int, last: int, reach: int, skip_self: bool, asked: Leaves, stored: Leaves,
    search: Search, workspace: Workspace,
) -> None:  # fmt: skip
    """Answer blocks first to last - 1 from the `reach` leaves around each, a power of two.

    With `skip_self`, `asked` is `stored` and no point answers itself.
    """
    queries, points, scales, blank_gaps, n_complete, tile_gaps = search[:6]
    ranks, floors, ceilings, limits, lengths, distances, indices = search[6:]
    squares, members, counts, due, order, active, sums, leaf_gaps = workspace
    query_rows, query_tiles, query_boxes, _, _ = asked
    rows, tiles, boxes, lows, highs = stored
    n_leaves, n_columns, _ = tiles.shape
    k = distances.shape[1]

    for block in range(first, last):
        base = block * WIDTH
        size = min(WIDTH, len(queries) - base)
        top_ceiling = 0
        store(limits, base, repeat(-1.0))
        for lane in range(size):
            lengths[base + lane] = query_length(query_tiles, block, lane)
            limits[base + lane], counts[lane], due[lane] = np.inf, 0, k
            top_ceiling = max(top_ceiling, ceilings[base + lane])
        start = block & -reach if skip_self else 0
        stop = min(start + reach, n_leaves)
        sweep_boxes(query_boxes, block, lows, highs, start, stop, n_complete, leaf_gaps)
        home = block if skip_self else 0
        for leaf in range(0 if skip_self else n_leaves):
            home = leaf if leaf_gaps[leaf] < leaf_gaps[home] else home

        for step in range(reach):
            leaf = home ^ step
            if leaf >= n_leaves or floors[leaf] >= top_ceiling:
                continue
            if not where_at_most(leaf_gaps[leaf], load(limits, base)):
                continue
            near = near_box(query_tiles, block, boxes, leaf, n_complete, tile_gaps, limits)
            reached = measure(
                query_tiles, block, near, tiles, leaf, n_complete, tile_gaps, limits,
                np.bool_(False), active, sums,
            )  # fmt: skip
            while reached:
                lane = lowest_bit(reached)
                reached &= reached - 1
                own, count = base + lane, counts[lane]
                hits = where_at_most(load(sums, lane * WIDTH), limits[own])
                if skip_self and leaf == block:
                    hits &= ~(1 << lane)
                ceiling = ceilings[own]
                while hits:
                    hit = lowest_bit(hits)
                    hits &= hits - 1
                    slot = np.uint64(leaf * WIDTH + hit)
                    squares[lane, np.uint64(count)] = sums[lane, hit]
                    members[lane, np.uint64(count)] = rows[slot]
                    count += ranks[slot] < ceiling
                if count >= due[lane]:
                    count, limits[own] = tighten(
                        squares, members, lane, count, k, limits[own], lengths[own], n_columns
                    )
                    if count > k + WIDTH:
                        # float32 cannot tell these apart, so float64 must choose.
                        query = query_rows[own]
                        offer(
                            members[lane], count, np.int64(0), query, queries, points, scales,
                            blank_gaps, distances, indices,
                        )  # fmt: skip
                        count = k
                        for entry in range(k):
                            squares[lane, entry] = distances[query, entry] * distances[query, entry]
                            members[lane, entry] = indices[query, entry]
                    due[lane] = count + k // 2 + 8
                counts[lane] = count

        for lane in range(size):
            own, count = base + lane, counts[lane]
            if count > k + 2:
                count, _ = tighten(
                    squares, members, lane, count, k, limits[own], lengths[own], n_columns
                )
            nearly_sort(squares, members, lane, count, order)
            query = query_rows[own]
            offer(
                order, count, np.int64(0), query, queries, points, scales, blank_gaps, distances,
                indices,
            )  # fmt: skip
            limits[own] = safe_limit(distances[query, k - 1], lengths[own], n_columns)


@kernel
def scan_pairs(
    groups: Ints, step: int, stored: Leaves, search: Search, workspace: Workspace
) -> None:
    """Improve the results of a self-search with the pairs between each group and `group ^ step`.

    Distance is symmetric, so where most of two leaves must be compared, one pass serves both.
    Only the two groups' own rows are written to.
    """
    _, points, scales, blank_gaps, n_complete, tile_gaps = search[:6]
    ranks, floors, ceilings, limits, lengths, distances, indices = search[6:]
    order, active, sums, leaf_gaps = workspace[4:]
    rows, tiles, boxes, lows, highs = stored
    n_leaves, n_columns, _ = tiles.shape
    k, ceiling = distances.shape[1], ceilings[0]

    for group in groups:
        start = (group ^ step) * GROUP
        stop = min(start + GROUP, n_leaves)
        for near_leaf in range(group * GROUP, (group + 1) * GROUP):
            sweep_boxes(boxes, near_leaf, lows, highs, start, stop, n_complete, leaf_gaps)
            for far_leaf in range(start, stop):
                for side in range(2):
                    block, leaf = (far_leaf, near_leaf) if side else (near_leaf, far_leaf)
                    if floors[leaf] >= ceiling:
                        continue
                    if not where_at_most(leaf_gaps[far_leaf], load(limits, block * WIDTH)):
                        continue
                    near = near_box(tiles, block, boxes, leaf, n_complete, tile_gaps, limits)
                    mutual = side == 0 and count_bits(near) > _MOST_LANES
                    reached = measure(
                        tiles, block, (1 << WIDTH) - 1 if mutual else near, tiles, leaf, n_complete,
                        tile_gaps, limits, mutual, active, sums,
                    )  # fmt: skip
                    while reached:
                        lane = lowest_bit(reached)
                        reached &= reached - 1
                        own, squares = block * WIDTH + lane, load(sums, lane * WIDTH)
                        # The low bits are points that the query wants; the high, that want it.
                        hits = where_at_most(squares, limits[own])
                        if mutual:
                            hits |= where_at_most(squares, load(limits, leaf * WIDTH)) << WIDTH
                        while hits:
                            hit = lowest_bit(hits)
                            hits &= hits - 1
                            other = leaf * WIDTH + (hit & (WIDTH - 1))
                            taker, taken = (own, other) if hit < WIDTH else (other, own)
                            if ranks[taken] < ceiling:
                                query, order[0] = rows[taker], rows[taken]
                                offer(
                                    order, np.int64(1), k, query, points, points, scales,
                                    blank_gaps, distances, indices,
                                )  # fmt: skip
                                worst = distances[query, k - 1]
                                limits[taker] = safe_limit(worst, lengths[taker], n_columns)
                    if mutual:
                        break

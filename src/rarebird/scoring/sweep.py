"""Scoring many rows with a forest by putting every node's test to all of them.

That is far more tests than a walk makes, but on 16-bit ranks one instruction makes dozens, and none
waits for another. A tree's leaves are numbered from the left, and each row holds the first leaf
that it may still reach. Taken in preorder, a node moves the rows that hold its own first leaf, and
that fail its test, to the first leaf of its right child.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rarebird._compiled import kernel
from rarebird._types import Floats, Floats32, Ints, Ints32, Mask
from rarebird.scoring.places import find_places

# The columns of `Forest.nodes`.
FEATURE, LEFT, RIGHT, BLANK, LEVELS_START, LEVELS_COUNT = range(6)
# As many rows as half of the vector registers, or a quarter of AVX-512's, can hold.
WAVE_ROWS = 256 if binding.get_host_cpu_features().get("avx512bw") else 128

# The columns of `Sweep.steps`.
_LANE, _RANK, _FROM, _TO = range(4)
_TOP = int(np.iinfo(np.int16).max)
# Past these sizes of the average tree, walking it is as quick.
_MOST_NODES = 1600
_MOST_LEVEL_SETS = 12


class Sweep(NamedTuple):
    """A forest as steps that read lanes, each of which has one number for each row.

    Tree t owns `steps[starts[t]:starts[t + 1]]`, and a column more than that of `leaves`. Feature
    `features[i]` has lanes 2i and 2i + 1, of its rank among its own part of `edges`, with a blank
    lowest in the first and highest in the second. Each later lane is 1 where the test of a
    category, a row of `level_tests`, sends a row right.
    """

    starts: Ints
    steps: Ints32
    leaves: Floats32
    features: Ints
    edge_starts: Ints
    edges: Floats
    level_tests: Ints32
    left_levels: Mask

    @classmethod
    def of(
        cls, roots: Ints32, nodes: Ints32, thresholds: Floats, left_levels: Mask, leaves: Floats32
    ) -> "Sweep | None":
        """Lay out a forest's arrays. Returns None for a forest that is better walked."""
        two_way = (nodes[:, BLANK] == nodes[:, LEFT]) | (nodes[:, BLANK] == nodes[:, RIGHT])
        if len(nodes) > _MOST_NODES * len(roots) or not two_way.all():
            return None
        steps = np.zeros((len(nodes), 4), dtype=np.int32)
        features, edges = _rank_thresholds(nodes, thresholds, steps)
        level_tests = _share_level_tests(nodes, left_levels, 2 * len(features), steps)
        edge_starts = np.cumsum([0, *map(len, edges)])
        starts, order = np.zeros(len(roots) + 1, dtype=np.int64), np.empty(len(nodes), np.int32)
        leaf_order = np.empty(len(nodes) + len(roots), dtype=np.int32)
        if (
            len(level_tests) > _MOST_LEVEL_SETS * len(roots)
            or np.diff(edge_starts).max(initial=0) >= _TOP
            or not _number_leaves(roots, nodes, steps, starts, order, leaf_order)
        ):
            return None
        return cls(
            starts,
            steps[order[: starts[-1]]],
            np.ascontiguousarray(leaves[leaf_order[: starts[-1] + len(roots)]].T),
            features,
            edge_starts,
            np.concatenate([np.empty(0), *edges]),
            level_tests,
            left_levels,
        )

    def scores(self, X: Floats) -> Floats:
        """Return the sums that a walk gives, to the last bit."""
        totals = np.empty((len(X), len(self.leaves)))
        _sweep(X, *self, totals)
        return totals


def _rank_thresholds(nodes: Ints32, thresholds: Floats, steps: Ints32) -> tuple[Ints, list[Floats]]:
    """Give each test of a number its lane and rank. Return the features and their edges."""
    numeric = np.flatnonzero(nodes[:, LEVELS_COUNT] == 0)
    numeric = numeric[np.argsort(nodes[numeric, FEATURE])]
    features, firsts = np.unique(nodes[numeric, FEATURE], return_index=True)
    blank_right, edges = nodes[:, BLANK] == nodes[:, RIGHT], []
    for index, own in enumerate(np.split(numeric, firsts)[1:]):
        cuts, steps[own, _RANK] = np.unique(thresholds[own], return_inverse=True)
        steps[own, _LANE] = 2 * index + blank_right[own]
        # To reach the next float above a threshold is to pass it. Nothing passes infinity.
        edges.append(np.append(-np.inf, np.nextafter(cuts[cuts < np.inf], np.inf)))
    return features.astype(np.int64), edges


def _share_level_tests(nodes: Ints32, left_levels: Mask, first_lane: int, steps: Ints32) -> Ints32:
    """Give a lane to each distinct test of a category. Return a node that makes each."""
    found: dict[tuple[int, bool, bytes], tuple[int, int]] = {}
    for node in np.flatnonzero(nodes[:, LEVELS_COUNT]).tolist():
        feature, _, right, blank, start, count = nodes[node].tolist()
        test = (feature, blank == right, left_levels[start : start + count].tobytes())
        steps[node, _LANE] = found.setdefault(test, (first_lane + len(found), node))[0]
    return nodes[[node for _, node in found.values()]]


@kernel
def _number_leaves(
    roots: Ints32, nodes: Ints32, steps: Ints32, starts: Ints, order: Ints32, leaf_order: Ints32
) -> bool:
    """List the nodes in preorder and the leaves from the left, and fill in each step's move.

    Returns False if a node has two parents, or a tree has too many leaves.
    """
    met = np.zeros(len(nodes), dtype=np.bool_)
    pending = np.empty(len(nodes), dtype=np.int32)
    n_nodes = n_leaves = 0
    for tree in range(len(roots)):
        first, node, n_pending = n_leaves, roots[tree], 0
        while True:
            while node >= 0:
                if met[node]:
                    return False
                met[node], steps[node, _FROM] = True, n_leaves - first
                order[n_nodes] = pending[n_pending] = node
                n_nodes, n_pending, node = n_nodes + 1, n_pending + 1, nodes[node, LEFT]
            leaf_order[n_leaves] = ~node
            n_leaves += 1
            if not n_pending:
                break
            n_pending -= 1
            steps[pending[n_pending], _TO] = n_leaves - first
            node = nodes[pending[n_pending], RIGHT]
        starts[tree + 1] = n_nodes
        if n_leaves - first > _TOP:
            return False
    return True


@kernel
def goes_left(value: float, start: int, n_levels: int, left_levels: Mask) -> bool:
    """Tell whether a level is among those that a node sends left."""
    return 0 <= value < n_levels and bool(left_levels[np.uint64(start + int(value))])


def _emit_steps(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    steps, lanes, reached = (
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args, arguments, strict=True)
    )
    wave = ir.VectorType(ir.IntType(16), WAVE_ROWS)
    first_only = ir.VectorType(ir.IntType(32), WAVE_ROWS)(None)
    held = cgutils.alloca_once_value(builder, wave(None))
    with cgutils.for_range(builder, builder.extract_value(steps.shape, 0)) as loop:
        step = builder.gep(steps.data, [builder.mul(loop.index, loop.index.type(4))])
        lane, *numbers = (builder.load(cgutils.gep(builder, step, i)) for i in range(4))
        singles = (
            builder.insert_element(wave(None), builder.trunc(n, wave.element), lane.type(0))
            for n in numbers
        )
        rank, here, there = (builder.shuffle_vector(one, one, first_only) for one in singles)
        ranks = builder.gep(builder.bitcast(lanes.data, wave.as_pointer()), [lane])
        # -1, which no row holds, where the test is passed. Arithmetic is quicker than two masks.
        margins = builder.sub(builder.load(ranks, align=2), builder.add(rank, wave(1)))
        wanted = builder.or_(here, builder.ashr(margins, wave(15)))
        at = builder.load(held)
        moves = builder.icmp_signed("==", at, wanted)
        builder.store(builder.select(moves, there, at), held)
    builder.store(builder.load(held), builder.bitcast(reached.data, wave.as_pointer()), align=2)


def _type_steps(typing: Any, steps: Any, lanes: Any, reached: Any) -> Any:
    """Set `reached` to the leaf of each of a wave's rows after one tree's steps.

    Spelled out as vector instructions, the wave stays in registers; as a loop it would not.
    """
    return types.void(steps, lanes, reached), _emit_steps


_take_steps: Any = intrinsic(_type_steps)


@kernel
def _sweep(
    X: Floats,
    starts: Ints,
    steps: Ints32,
    leaves: Floats32,
    features: Ints,
    edge_starts: Ints,
    edges: Floats,
    level_tests: Ints32,
    left_levels: Mask,
    totals: Floats,
) -> None:
    """Fill the (rows, outputs) `totals`. Loops over a whole wave have a length known in advance."""
    n_lanes = 2 * len(features) + len(level_tests)
    room = np.zeros((n_lanes + 1) * WAVE_ROWS, dtype=np.int16)
    skip = np.int64(-np.int64(room.ctypes.data) % 64 // 2)  # No load may straddle two cache lines.
    lanes = room[skip : skip + n_lanes * WAVE_ROWS].reshape(n_lanes, WAVE_ROWS)
    values, places = np.zeros(WAVE_ROWS), np.empty(WAVE_ROWS, dtype=np.uint32)
    at, sums = np.empty(WAVE_ROWS, dtype=np.int16), np.empty((len(leaves), WAVE_ROWS))
    for first_row in range(0, len(X), WAVE_ROWS):
        wave = X[first_row : first_row + WAVE_ROWS]
        for i in range(len(features)):
            for row in range(len(wave)):
                values[row] = wave[row, np.uint64(features[i])]
            find_places(values, WAVE_ROWS, edges, edge_starts[i], edge_starts[i + 1], places)
            for row in range(WAVE_ROWS):
                lanes[2 * i, row] = places[row]
                lanes[2 * i + 1, row] = _TOP if np.isnan(values[row]) else places[row]
        for i in range(len(level_tests)):
            feature, _, right, blank, start, n_levels = level_tests[i]
            for row in range(len(wave)):
                value = wave[row, np.uint32(feature)]
                left = goes_left(value, start, n_levels, left_levels)
                lanes[2 * len(features) + i, row] = blank == right if np.isnan(value) else not left
        sums[:] = 0
        for tree in range(len(starts) - 1):
            _take_steps(steps[starts[tree] : starts[tree + 1]], lanes, at)
            first_leaf = np.uint64(starts[tree] + tree)
            for output in range(len(leaves)):
                for row in range(WAVE_ROWS):
                    sums[output, row] += leaves[output, first_leaf + np.uint16(at[row])]
        for row in range(len(wave)):
            for output in range(len(leaves)):
                totals[first_row + row, output] = sums[output, row]

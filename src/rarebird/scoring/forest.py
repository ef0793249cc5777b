"""Forests of binary trees: boosted and extremely randomised ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rarebird._compiled import kernel
from rarebird._types import Floats, Floats32, Ints32, Mask
from rarebird.scoring.scorer import Scorer, require, require_array, require_indices
from rarebird.scoring.sweep import (
    BLANK,
    FEATURE,
    LEFT,
    LEVELS_COUNT,
    LEVELS_START,
    RIGHT,
    Sweep,
    goes_left,
)

__all__ = ["BLANK", "FEATURE", "LEFT", "LEVELS_COUNT", "LEVELS_START", "RIGHT", "Forest"]

# The fewest rows that repay laying out a sweep, over all calls, and using it for one call.
_ROWS_TO_LAY_OUT, _ROWS_TO_SWEEP = 1000, 64
_WALKS_AT_ONCE = 256


@dataclass(frozen=True)
class Forest(Scorer):
    """The sum of the leaves that a row reaches.

    A child or root of ~k is leaf k, a row of `leaves`; any other is a later row of `nodes`.
    A number goes left if it is at most the node's threshold, and a blank to the BLANK child. A
    node with a LEVELS_COUNT tests a category: level v goes left if `left_levels[LEVELS_START + v]`.
    """

    roots: Ints32
    nodes: Ints32
    thresholds: Floats
    left_levels: Mask
    leaves: Floats32

    @property
    def _arrays(self) -> tuple[Ints32, Ints32, Floats, Mask, Floats32]:
        return self.roots, self.nodes, self.thresholds, self.left_levels, self.leaves

    @cached_property
    def _sweep(self) -> Sweep | None:
        return Sweep.of(*self._arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arrays  # Without the sweep, which is as large again.

    def scores(self, X: Floats) -> Floats:
        if len(X) >= _ROWS_TO_SWEEP:
            n_scored = vars(self)["_n_scored"] = vars(self).get("_n_scored", 0) + len(X)
            if n_scored >= _ROWS_TO_LAY_OUT and self._sweep is not None:
                return self._sweep.scores(X)
        totals = np.zeros((len(X), self.leaves.shape[1]))
        _walk(X, *self._arrays, totals)
        return totals

    def check(self, n_values: Ints32) -> int:
        require_array(self.roots, "tree roots", np.int32, (None,))
        require_array(self.nodes, "tree nodes", np.int32, (None, 6))
        require_array(self.thresholds, "thresholds", np.float64, (len(self.nodes),))
        require_array(self.left_levels, "level sets", np.bool_, (None,))
        require_array(self.leaves, "leaves", np.float32, (None, None))
        nodes = self.nodes.astype(np.int64)
        children = nodes[:, LEFT : BLANK + 1]
        for links in (self.roots, children):
            require_indices(links, "node indices", -len(self.leaves), len(nodes))
        forward = (children < 0) | (children > np.arange(len(nodes))[:, None])
        require(forward.all(), "node indices form a loop")
        require_indices(nodes[:, FEATURE], "feature indices", 0, len(n_values))
        room = len(self.left_levels) + 1
        require_indices(nodes[:, LEVELS_START], "level sets", 0, room)
        require_indices(nodes[:, LEVELS_COUNT], "level sets", 0, room - nodes[:, LEVELS_START])
        return int(self.leaves.shape[1])

    @classmethod
    def mean_of(cls, parts: Sequence["Forest"]) -> "Forest":
        """Join forests into one that gives the mean of their scores."""
        moved = []
        n_nodes = n_leaves = n_levels = 0
        for part in parts:
            nodes, roots = part.nodes.copy(), part.roots.copy()
            for links in (roots, nodes[:, LEFT : BLANK + 1]):
                links += np.where(links < 0, -n_leaves, n_nodes).astype(np.int32)
            nodes[:, LEVELS_START] += n_levels
            moved.append(
                replace(part, roots=roots, nodes=nodes, leaves=part.leaves / np.float32(len(parts)))
            )
            n_nodes += len(nodes)
            n_leaves += len(part.leaves)
            n_levels += len(part.left_levels)
        return cls(*map(np.concatenate, zip(*(p._arrays for p in moved), strict=True)))


@kernel
def _walk(
    X: Floats,
    roots: Ints32,
    nodes: Ints32,
    thresholds: Floats,
    left_levels: Mask,
    leaves: Floats32,
    totals: Floats,
) -> None:
    """Add each row's leaves to `totals`.

    All rows step down a tree together, and a few rows down many trees, without branching on the
    comparison. Their steps are independent, so the processor overlaps them.
    """
    n_rows = X.shape[0]
    n_together = _WALKS_AT_ONCE // max(n_rows, 1) + 1
    at = np.empty(n_rows * n_together, dtype=np.int32)
    # A walk that is under way is one word: its place in `at` in the high half, its row in the low.
    moving = np.empty(len(at), dtype=np.int64)
    for first in range(0, len(roots), n_together):
        trees = roots[first : first + n_together]
        n_moving = n_walks = 0
        for root in trees:
            for row in range(n_rows):
                at[np.uint32(n_walks)] = root
                moving[np.uint32(n_moving)] = (n_walks << 32) + row
                n_moving, n_walks = n_moving + (root >= 0), n_walks + 1
        while n_moving:
            n_kept = 0
            for position in range(n_moving):
                mover = moving[position]
                walk = np.uint32(mover >> 32)
                node = np.uint32(at[walk])
                value = X[np.uint32(mover), np.uint32(nodes[node, FEATURE])]
                side = RIGHT - (value <= thresholds[node])
                if np.isnan(value):
                    side = BLANK
                elif nodes[node, LEVELS_COUNT]:
                    start, n_levels = nodes[node, LEVELS_START], nodes[node, LEVELS_COUNT]
                    side = RIGHT - goes_left(value, start, n_levels, left_levels)
                child = nodes[node, np.uint32(side)]
                at[walk] = child
                moving[np.uint32(n_kept)] = mover
                n_kept += child >= 0
            n_moving = n_kept
        for output in range(leaves.shape[1]):
            for tree in range(len(trees)):
                for row in range(n_rows):
                    leaf = ~at[np.uint32(tree * n_rows + row)]
                    totals[row, output] += leaves[np.uint32(leaf), output]

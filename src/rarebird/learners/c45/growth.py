"""Growing a tree until no split gains, and collapsing the parts that fix no training error."""

import numpy as np

from rarebird._compiled import kernel
from rarebird._types import Array, Floats, Ints32, Mask
from rarebird.learners.c45.routing import (
    BUILD,
    NONE,
    Draft,
    Visit,
    divide,
    gather,
    misclassified,
    tally,
)
from rarebird.learners.c45.splits import INVALID, nominal_split, numeric_split
from rarebird.scoring.c45 import LEAF, TOLERANCE

# J48's allowance, both for a gain below the average and for a subtree that barely helps.
_SLACK = 1e-3


@kernel
def _best_feature(gains: Floats, ratios: Floats, averaged: Mask) -> int:
    """Return the feature with the best ratio among those of at least average gain, or LEAF."""
    total, n_valid = 0.0, 0
    for feature in range(len(gains)):
        if gains[feature] != INVALID and averaged[feature]:
            total += gains[feature]
            n_valid += 1
    best, best_ratio = LEAF, 0.0
    for feature in range(len(gains) if n_valid else 0):
        if gains[feature] >= total / n_valid - _SLACK and ratios[feature] - best_ratio > TOLERANCE:
            best, best_ratio = feature, ratios[feature]
    return best


@kernel
def _value_below(column: Floats, limit: float) -> float:
    """Return the largest value of a sorted column that does not pass `limit`."""
    low, high = 0, len(column)
    while high - low > 1:
        middle = (low + high) >> 1
        if column[middle] - limit < TOLERANCE:
            low = middle
        else:
            high = middle
    return float(column[low])


@kernel
def _collapse(nodes: Array, n_nodes: int) -> None:
    """Make a leaf of each freshly grown subtree that errs as much as its root would alone."""
    for index in range(n_nodes - 1, -1, -1):  # Children come after their parents.
        node = nodes[index]
        if node.feature == LEAF:
            continue
        below, child = 0.0, node.child
        while child != NONE:
            below += nodes[child].error
            child = nodes[child].sibling
        if below >= node.error - _SLACK:
            node.feature = LEAF
        node.error = below


@kernel
def _averaged_features(n_values: Ints32, n_rows: int) -> Mask:
    """Leave out columns with nearly a level a row, whose chance gains would skew the average."""
    averaged, n_averaged = np.empty(len(n_values), np.bool_), 0
    for feature in range(len(n_values)):
        averaged[feature] = n_values[feature] < 0.3 * n_rows - TOLERANCE
        n_averaged += averaged[feature]
    for feature in range(0 if n_averaged else len(n_values)):
        averaged[feature] = True
    return averaged


@kernel
def grow(draft: Draft, root: Visit, columns: Floats, min_leaf: float, n_declared: int) -> None:
    """Grow the draft from its root, shuffling the visit's lanes, and collapse it.

    columns: each numeric feature's sorted values, from which thresholds are taken.
    """
    X, y, nodes = draft.X, draft.y, draft.nodes
    n_rows, n_features = X.shape
    top = nodes[0]
    top.feature, top.threshold, top.branch, top.child, top.sibling = LEAF, 0.0, 0, NONE, NONE
    averaged = _averaged_features(draft.n_values, n_rows)
    table = np.zeros((draft.n_values.max() + 1, draft.counts.shape[1] + 1))
    weight = np.empty(n_rows, np.float64)
    gains = np.empty(n_features, np.float64)
    ratios = np.empty(n_features, np.float64)
    middles = np.empty(n_features, np.float64)
    lanes = np.empty(n_features, np.int64)
    by_class = np.empty((3, draft.counts.shape[1]), np.float64)
    by_row = np.empty((3, n_rows), np.float64)
    stack = [root]
    while len(stack) and draft.n_nodes[0] <= len(nodes):
        visit = gather(stack.pop())
        node, counts = nodes[visit.node], draft.counts[visit.node]
        node.weight = total = tally(y, visit, counts)
        node.error = misclassified(counts)
        if 2 * min_leaf - total > TOLERANCE or node.error < TOLERANCE:
            continue
        start, stop = visit.start, visit.stop
        for place in range(start, stop):
            weight[visit.ids[0, place]] = visit.values[0, place]
        lane = 0
        for feature in range(n_features):
            if draft.n_values[feature]:
                gains[feature], ratios[feature] = nominal_split(
                    X, feature, y, visit.ids[0][start:stop], weight, total, min_leaf, table
                )
                continue
            lanes[feature] = lane = lane + 1
            values, rows = visit.values[lane][start:stop], visit.ids[lane][start:stop]
            gains[feature], ratios[feature], middles[feature] = numeric_split(
                values, rows, y, weight, counts, total, min_leaf, n_declared, by_class, by_row
            )
        best = _best_feature(gains, ratios, averaged)
        if best != LEAF:
            node.feature = best
            if not draft.n_values[best]:
                node.threshold = _value_below(columns[lanes[best] - 1], middles[best])
            divide(draft, visit, stack, BUILD)
    if draft.n_nodes[0] <= len(nodes):
        _collapse(nodes, draft.n_nodes[0])

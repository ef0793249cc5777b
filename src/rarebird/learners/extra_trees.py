"""Extremely randomised trees (Geurts et al., 2006) on dense rows, grown by one compiled call."""

from typing import NamedTuple

import numpy as np

from rarebird._compiled import kernel, vector_kernel
from rarebird._types import Array, Floats, Floats32, Ints, Ints32
from rarebird.learners.lanes import (
    WIDTH,
    add,
    load,
    maximum,
    minimum,
    repeat,
    replace,
    store,
    where_at_most,
)
from rarebird.learners.node_work import draw_to_front, new_state, partition, uniform
from rarebird.scoring.forest import BLANK, FEATURE, LEFT, RIGHT, Forest


class TreePlan(NamedTuple):
    """How to grow the trees.

    Each node tries one random cut on each of `n_tries` features, and a node with fewer than
    `min_split` rows is a leaf. A step down from a node of n rows moves the probabilities only
    n / (n + shrinkage) of the way, so that small leaves lean on their ancestors.
    """

    n_trees: int
    n_tries: int
    min_split: int
    shrinkage: float


def fit_extra_trees(
    X: Floats32, y: Ints, weights: Floats, n_classes: int, plan: TreePlan, rng: np.random.Generator
) -> Forest:
    """Return a forest whose scores are class probabilities."""
    order, n_features = np.argsort(y, kind="stable"), X.shape[1]
    padded = np.pad(X[order], ((0, 0), (0, -n_features % WIDTH)))
    # A node whose weights all rounded to 0 would have no shares.
    table = (padded, n_features, y[order], np.maximum(weights[order], 1e-30).astype(np.float32))
    # Pages of these arrays that the trees do not reach are never touched, so they cost nothing.
    capacity = plan.n_trees * len(y)
    roots = np.empty(plan.n_trees, dtype=np.int32)
    nodes = np.zeros((capacity, 6), dtype=np.int32)
    thresholds = np.empty(capacity)
    leaves = np.empty((capacity, n_classes), dtype=np.float32)
    settings = (plan.n_tries, plan.min_split, float(plan.shrinkage), new_state(rng))
    n_nodes, n_leaves = _grow(*table, *settings, roots, nodes, thresholds, leaves)
    nodes, thresholds = nodes[:n_nodes].copy(), thresholds[:n_nodes].copy()
    return Forest(
        roots,
        nodes,
        thresholds,
        np.zeros(0, np.bool_),
        leaves[:n_leaves] / np.float32(plan.n_trees),
    )


@kernel
def _grow(
    X: Floats32,
    n_features: int,
    y: Ints,
    weights: Floats32,
    n_tries: int,
    min_split: int,
    shrinkage: float,
    state: Array,
    roots: Ints32,
    nodes: Ints32,
    thresholds: Floats,
    leaves: Floats32,
) -> tuple[int, int]:
    """Fill the forest's arrays, and return how many nodes and leaves they hold.

    X is padded to whole lanes, and sorted by class, as every node's rows then stay. A pass over
    those rows serves a whole lane's features, for less than it costs to pick out a few.
    """
    n_rows, n_classes = len(X), leaves.shape[1]
    rows, spare = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint32)
    features = np.empty(n_features, np.uint32)
    lows, highs, cuts = np.zeros((3, X.shape[1]), np.float32)
    lefts = np.empty((n_classes, X.shape[1]), np.float32)
    totals, bounds = np.empty(n_classes), np.empty(n_classes + 1, np.int64)
    # A waiting node: its span of `rows`, its parent and side; then what its value starts from.
    spans = np.empty((n_rows + 1, 4), np.int64)
    inherited = np.empty((n_rows + 1, n_classes))
    n_nodes = n_leaves = 0
    for tree in range(len(roots)):
        for row in range(n_rows):
            rows[row] = row
        spans[0, 0], spans[0, 1], spans[0, 2], spans[0, 3] = 0, n_rows, -1, n_rows
        depth = 1
        while depth:
            depth -= 1
            start, stop, link, parent_size = spans[depth]
            own, size = rows[start:stop], stop - start
            total = _weigh_classes(own, y, weights, totals, bounds)
            step = 1.0 if link < 0 else parent_size / (parent_size + shrinkage)
            mixed = True
            for label in range(n_classes):
                before = 0.0 if link < 0 else inherited[depth, label]
                leaves[n_leaves, label] = before + step * totals[label] / total
                mixed = mixed and totals[label] < total
            feature = -1
            if mixed and size >= min_split:
                _find_ranges(X, own, lows, highs)
                tried = features[: _draw_cuts(lows, highs, n_tries, state, features, cuts)]
                _weigh_left(X, own, bounds, weights, cuts, lefts)
                feature = _purest(tried, lefts, totals)
            index = ~n_leaves if feature < 0 else n_nodes
            if link < 0:
                roots[tree] = index
            else:
                nodes[link // 2, LEFT + link % 2] = index
                nodes[link // 2, BLANK] = nodes[link // 2, RIGHT]
            if feature < 0:
                n_leaves += 1
                continue
            nodes[n_nodes, FEATURE], thresholds[n_nodes] = feature, cuts[feature]
            middle = start + partition(own, X[:, feature], -np.inf, cuts[feature], spare)
            for side in range(2):
                spans[depth, 0] = middle if side else start
                spans[depth, 1] = stop if side else middle
                spans[depth, 2], spans[depth, 3] = 2 * n_nodes + side, size
                for label in range(n_classes):
                    own_share = size / (size + shrinkage) * totals[label] / total
                    inherited[depth, label] = leaves[n_leaves, label] - own_share
                depth += 1
            n_nodes += 1
    return n_nodes, n_leaves


@vector_kernel
def _weigh_classes(rows: Array, y: Ints, weights: Floats32, totals: Floats, bounds: Ints) -> float:
    """Find the `bounds` of each class among the rows, and its weight. Returns the sum of those."""
    total, bounds[0] = 0.0, 0
    for label in range(len(totals)):
        low, high = bounds[label], len(rows)
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if y[rows[middle]] <= label else (low, middle)
        mass = np.float32(0)
        for position in range(bounds[label], low):
            mass += weights[rows[np.uint64(position)]]
        totals[label], bounds[label + 1] = mass, low
        total += float(mass)
    return total


@kernel
def _find_ranges(X: Floats32, rows: Array, lows: Floats32, highs: Floats32) -> None:
    for first in range(0, X.shape[1], WIDTH):
        low, high = repeat(np.inf), repeat(-np.inf)
        for position in range(len(rows)):
            values = load(X, rows[position] * X.shape[1] + first)
            low, high = minimum(low, values), maximum(high, values)
        store(lows, first, low)
        store(highs, first, high)


@kernel
def _draw_cuts(
    lows: Floats32, highs: Floats32, n_tries: int, state: Array, features: Array, cuts: Floats32
) -> int:
    """Put up to `n_tries` features that vary first in `features`, with a cut for each.

    Returns how many there are.
    """
    n_varying = 0
    for feature in range(len(features)):
        features[np.uint32(n_varying)] = feature
        n_varying += lows[feature] < highs[feature]
    if n_tries < n_varying:
        draw_to_front(features[:n_varying], n_tries, state)
    for chosen in features[: min(n_tries, n_varying)]:
        low, high = lows[chosen], highs[chosen]
        cut = np.float32(low + uniform(state) * (high - low))
        cuts[chosen] = cut if cut < high else low
    return min(n_tries, n_varying)


@kernel
def _weigh_left(
    X: Floats32, rows: Array, bounds: Ints, weights: Floats32, cuts: Floats32, lefts: Floats32
) -> None:
    """Write each class's weight at or below each feature's cut."""
    for first in range(0, X.shape[1], WIDTH):
        cut = load(cuts, first)
        for label in range(len(lefts)):
            mass = repeat(0)
            for position in range(bounds[label], bounds[label + 1]):
                row = rows[np.uint64(position)]
                goes_left = where_at_most(load(X, row * X.shape[1] + first), cut)
                mass = add(mass, replace(repeat(0), goes_left, weights[row]))
            store(lefts, label * X.shape[1] + first, mass)


@kernel
def _purest(features: Array, lefts: Floats32, totals: Floats) -> int:
    """Return the feature whose cut leaves the lowest Gini impurity, or -1 if there is none."""
    best_score, best_feature = -1.0, -1
    for feature in features:
        left = right = left_squares = right_squares = 0.0
        for label in range(len(totals)):
            mass = np.float64(lefts[label, feature])
            left += mass
            right += totals[label] - mass
            left_squares += mass * mass
            right_squares += (totals[label] - mass) ** 2
        score = left_squares / max(left, 1e-30) + right_squares / max(right, 1e-6 * left)
        if score > best_score:
            best_score, best_feature = score, int(feature)
    return best_feature

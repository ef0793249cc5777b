"""Training one tree: sort the columns, run the kernels, and flatten the result."""

from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from rarebird._compiled import kernel, parallel_map, row_blocks
from rarebird._types import Array, Floats, Ints, Ints32
from rarebird.data.training import TrainingData
from rarebird.learners.c45.growth import grow
from rarebird.learners.c45.pruning import prune
from rarebird.learners.c45.routing import NODE, NONE, Draft, Visit
from rarebird.scoring.c45 import LEAF, TOLERANCE, C45Trees

_CELLS_PER_SORT = 100_000


class Options(NamedTuple):
    """J48's options and defaults. `C45Classifier` describes and checks them."""

    confidence: float = 0.25
    min_leaf_weight: float = 2.0
    prune: bool = True
    subtree_raising: bool = True
    laplace: bool = False


class Tree(NamedTuple):
    """A fitted tree, and the (nodes, classes) training weights behind its probabilities."""

    scorer: C45Trees
    counts: Floats


def fit_tree(data: TrainingData, options: Options) -> Tree:
    """Train on rows whose weights count as they are. Rows of weight 0 are left out."""
    if not data.weights.all():
        data = data.take(np.flatnonzero(data.weights))
    # Enough for any tree, unless blanks send rows down several branches.
    capacity = 4 * len(data)
    while (draft := _build(data, options, capacity)) is None:
        capacity *= 4
    return _flatten(draft, options.laplace)


def _build(data: TrainingData, options: Options, capacity: int) -> Draft | None:
    """Grow, collapse and prune. Returns None if that takes more than `capacity` nodes."""
    n_rows = len(data)
    draft = Draft(
        data.X,
        data.y.astype(np.uint32),
        data.n_values,
        nodes=np.empty(capacity, NODE),
        counts=np.empty((capacity, data.n_classes)),
        n_nodes=np.array([1]),
        row_branch=np.empty(n_rows, np.uint32),
        spare_ids=np.empty(n_rows, np.uint32),
        spare_values=np.empty(n_rows),
    )
    root, columns = _sorted_lanes(data)
    grow(draft, root, columns, float(options.min_leaf_weight), data.n_declared)
    if draft.n_nodes[0] > capacity:
        return None
    if options.prune:
        ids, confidence = root.ids[:1], float(options.confidence)
        root = Visit(0, ids, data.weights.take(ids), *root[3:])
        prune(draft, root, confidence, _deviate(confidence), bool(options.subtree_raising))
    return draft if draft.n_nodes[0] <= capacity else None


@cache
def _deviate(confidence: float) -> float:
    return NormalDist().inv_cdf(1 - confidence)


def _sorted_lanes(data: TrainingData) -> tuple[Visit, Floats]:
    """Return the root's visit, and a copy of its sorted columns that growing will not shuffle."""
    n_rows = len(data)
    numeric = (data.n_values == 0).nonzero()[0]
    columns = np.empty((len(numeric), n_rows))
    ids = np.empty((len(numeric) + 1, n_rows), np.uint32)
    values = np.empty(ids.shape)
    ids[0], values[0] = np.arange(n_rows), data.weights

    def sort(lanes: slice) -> None:
        block = columns[lanes]
        _copy_columns(data.X, numeric[lanes], block)
        _fill_lanes(block, block.argsort(), lanes.start + 1, ids, values)

    if columns.size > _CELLS_PER_SORT:
        parallel_map(sort, row_blocks(len(numeric), 1 + _CELLS_PER_SORT // n_rows))
    else:
        sort(slice(0, len(numeric)))
    return Visit(0, ids, values, 0, n_rows, n_rows, n_rows, 1.0), columns


@kernel
def _copy_columns(X: Floats, features: Ints, columns: Floats) -> None:
    for row in range(len(X)):
        for lane in range(len(features)):
            value = X[row, np.uint64(features[lane])]
            columns[lane, row] = np.inf if np.isnan(value) else value


@kernel
def _fill_lanes(columns: Floats, orders: Ints, first: int, ids: Array, values: Floats) -> None:
    """Sort `columns` in place by `orders`, and copy both into the lanes from `first` on."""
    for i in range(len(columns)):
        lane = np.uint64(first + i)
        for place in range(columns.shape[1]):
            ids[lane, place] = orders[i, place]
            values[lane, place] = columns[i, np.uint64(orders[i, place])]
        for place in range(columns.shape[1]):
            columns[i, place] = values[lane, place]


def _flatten(draft: Draft, laplace: bool) -> Tree:
    links, numbers, counts = _flat_nodes(draft.nodes, draft.counts, draft.n_nodes[0])
    smoothed = counts + 1 if laplace else counts
    scorer = C45Trees(
        nominal=draft.n_values > 0,
        roots=np.zeros(1, np.int32),
        votes=np.array([1.0]),
        feature=links[0],
        threshold=numbers[0],
        first_child=links[1],
        n_children=links[2],
        branch=links[3],
        share=numbers[1],
        probabilities=smoothed / np.add.reduce(smoothed, axis=1, keepdims=True),
    )
    return Tree(scorer, counts)


@kernel
def _flat_nodes(nodes: Array, counts: Floats, n_nodes: int) -> tuple[Ints32, Floats, Floats]:
    """Return rows of feature, first child, children and branch; of threshold and share; counts."""
    order, share = np.empty((3, n_nodes), np.int32), np.empty(n_nodes, np.float64)
    size = _breadth_first(nodes, counts, order, share)
    links, numbers = np.empty((4, size), np.int32), np.empty((2, size), np.float64)
    kept = np.empty((size, counts.shape[1]), np.float64)
    for place in range(size):
        node = nodes[order[0, place]]
        links[0, place], links[3, place] = node.feature, node.branch
        links[1, place], links[2, place] = order[1, place], order[2, place]
        numbers[0, place], numbers[1, place] = node.threshold, share[place]
        for label in range(counts.shape[1]):
            kept[place, label] = counts[order[0, place], label]
    return links, numbers, kept


@kernel
def _breadth_first(nodes: Array, counts: Floats, links: Ints32, share: Floats) -> int:
    """List the nodes that are still in the tree, siblings together, and return their number.

    Fills `share` and the rows of `links`: draft number, first child, number of children.
    A child left without weight takes its parent's `counts`.
    """
    links[0, 0], share[0], size, place = 0, 1.0, 1, 0
    while place < size:
        parent, first = links[0, place], size
        child = nodes[parent].child if nodes[parent].feature != LEAF else NONE
        total = 0.0
        while child != NONE:
            links[0, size], share[size] = child, nodes[child].weight
            total += nodes[child].weight
            if nodes[child].weight < TOLERANCE:
                for label in range(counts.shape[1]):
                    counts[child, label] = counts[parent, label]
            size += 1
            child = nodes[child].sibling
        for sibling in range(first, size):
            share[sibling] /= total
        links[1, place], links[2, place] = first, size - first
        place += 1
    return size

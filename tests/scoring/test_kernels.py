"""The fast ways through forests, curves and networks, against plain ones."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from rarebird.scoring.dense import DenseEncoding
from rarebird.scoring.forest import Forest
from rarebird.scoring.network import LEAK, Networks
from rarebird.scoring.sweep import Sweep

VALUES = [-np.inf, -2.0, -0.0, 0.0, 1.0, np.nextafter(1.0, 2), 2.0, 3.0, 5.0, 1e300, np.inf]


def random_forest(rng, sizes):
    """Features 0 to 2 are numbers, and 3 is a category of five levels."""
    nodes, leaves = [], []

    def grow(n_nodes):
        if n_nodes == 0:
            leaves.append(rng.normal(size=2))
            return -len(leaves)
        index, feature, n_left = len(nodes), rng.integers(4), rng.integers(n_nodes)
        nodes.append(None)
        children = [grow(n_left), grow(n_nodes - 1 - n_left)]
        levels = (5 * rng.integers(4), 5) if feature == 3 else (0, 0)
        nodes[index] = [feature, *children, rng.choice(children), *levels]
        return index

    roots = np.array([grow(size) for size in sizes], dtype=np.int32)
    table = np.array(nodes, dtype=np.int32).reshape(-1, 6)
    thresholds, levels = rng.choice(VALUES, len(nodes)), rng.random(20) < 0.5
    return Forest(roots, table, thresholds, levels, np.array(leaves, dtype=np.float32))


def walked(forest, row):
    total = np.zeros(2)
    for node in forest.roots:
        while node >= 0:
            feature, left, right, blank, start, count = forest.nodes[node]
            value = row[feature]
            if np.isnan(value):
                node = blank
            elif count:
                listed = 0 <= value < count
                node = left if listed and forest.left_levels[start + int(value)] else right
            else:
                node = left if value <= forest.thresholds[node] else right
        total += forest.leaves[~node]
    return total


def rows_for(rng, n_rows):
    return rng.choice([*VALUES[1:-1], np.nan], (n_rows, 4))


def sweep_of(forest):
    return Sweep.of(
        forest.roots, forest.nodes, forest.thresholds, forest.left_levels, forest.leaves
    )


@pytest.mark.parametrize("sizes", [[0], [0, 1, 40, 0, 300], [3] * 70])
def test_a_forest_gives_the_same_sums_for_any_number_of_rows(sizes):
    rng = np.random.default_rng(len(sizes))
    forest, X = random_forest(rng, sizes), rows_for(rng, 1030)
    expected = np.array([walked(forest, row) for row in X])
    assert sweep_of(forest) is not None
    for n_rows in (0, 1, 7, 300, 1030, 256, 300):
        assert np.array_equal(forest.scores(X[:n_rows]), expected[:n_rows])
    assert np.array_equal(pickle.loads(pickle.dumps(forest)).scores(X), expected)


@pytest.mark.parametrize("oddity", ["a shared tree", "a third way for blanks"])
def test_a_forest_that_cannot_be_swept_is_walked(oddity):
    rng = np.random.default_rng(0)
    forest, X = random_forest(rng, [9, 9]), rows_for(rng, 1000)
    if oddity == "a shared tree":
        forest = replace(forest, roots=forest.roots[[0, 1, 0]])
    else:
        forest.nodes[0, 3] = -len(forest.leaves)
    assert forest.check(np.array([0, 0, 0, 5])) == 2 and sweep_of(forest) is None
    assert np.array_equal(forest.scores(X), [walked(forest, row) for row in X])


@pytest.mark.parametrize("n_knots", [1, 2, 3, 19])
def test_a_curve_is_numpys_interpolation(n_knots):
    rng = np.random.default_rng(n_knots)
    knots, heights = np.sort(rng.normal(size=n_knots)), rng.normal(size=n_knots)
    values = np.concatenate([knots, 2 * rng.normal(size=300)])
    found = DenseEncoding.curve(knots, heights).scores(values[:, None])
    np.testing.assert_allclose(found[:, 0], np.interp(values, knots, heights), atol=1e-12)


@pytest.mark.parametrize("n_rows", [1, 300])
def test_networks_follow_their_formula(n_rows):
    rng = np.random.default_rng(0)
    weights = tuple(rng.normal(size=(3, *shape)) for shape in [(5, 8), (8, 6), (6, 2)])
    biases = tuple(rng.normal(size=(3, 1, layer.shape[2])) for layer in weights)
    values = X = rng.normal(size=(n_rows, 5))
    for layer, bias in zip(weights, biases, strict=True):
        logits = values @ layer + bias
        values = np.where(logits > 0, logits, LEAK * logits)
    np.testing.assert_allclose(Networks(weights, biases).scores(X), logits.mean(axis=0))

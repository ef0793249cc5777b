import tracemalloc

import numpy as np
import pytest
from naive_dbu import distance_matrix
from numpy.testing import assert_array_equal
from sklearn.neighbors import NearestNeighbors

from rarebird.learners.neighbors.search import (
    Metric,
    NeighborIndex,
    find_duplicates,
    nearest_neighbors,
)


def with_cells(X, rng, share, value):
    return np.where(rng.random(X.shape) < share, value, X)


SHAPES = {
    "plain": lambda X, rng: X,
    "offset": lambda X, rng: X + 1e12,
    "far clusters": lambda X, rng: X + 1e7 * rng.integers(3, size=(len(X), 1)),
    "clusters at the edge of float32": lambda X, rng: X + 1e5 * rng.integers(3, size=(len(X), 1)),
    "outliers": lambda X, rng: with_cells(X, rng, 0.01, X * 10.0 ** rng.integers(5, 60, X.shape)),
    "tiny": lambda X, rng: X * 1e-25,
    "huge": lambda X, rng: X * 1e25,
    "ties": lambda X, rng: np.round(X),
    "near ties": lambda X, rng: np.round(X) + 1e-9 * rng.normal(size=X.shape),
    "duplicates": lambda X, rng: X[rng.geometric(0.3, len(X)) % len(X)],
    "all equal": lambda X, rng: np.ones_like(X),
    "blanks": lambda X, rng: with_cells(X / 4, rng, rng.choice([0, 0.2], X.shape[1]), np.nan),
    "wide blanks": lambda X, rng: with_cells(np.round(3 * X), rng, 0.3, np.nan),
    "blank rows": lambda X, rng: np.where(rng.random((len(X), 1)) < 0.5, np.nan, X),
}


def assert_brute_force(found, distances):
    k = found.indices.shape[1]
    order = distances.argsort(axis=1, kind="stable")[:, :k]
    assert_array_equal(found.indices, order)
    assert_array_equal(found.distances, np.take_along_axis(distances, order, axis=1))


@pytest.mark.parametrize("shape", SHAPES)
def test_equals_brute_force_bit_for_bit(shape):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        n_rows, n_columns = rng.choice([2, 31, 32, 33, 65, 200, 450]), rng.choice([1, 2, 5, 21])
        table = SHAPES[shape](rng.normal(size=(n_rows + 40, n_columns)), rng)
        points, queries = table[:n_rows], table[n_rows:]
        metric = Metric(rng.choice([0, 0.3, 1, 1], n_columns), rng.choice([0, 1, 1.0], n_columns))
        k = min(rng.choice([1, 2, 15, 40, 500]), n_rows - 1)
        own = distance_matrix(points, points, *metric)
        np.fill_diagonal(own, np.inf)
        assert_brute_force(nearest_neighbors(points, k, metric=metric), own)
        others = distance_matrix(queries, points, *metric)
        assert_brute_force(nearest_neighbors(points, k + 1, queries, metric), others)


@pytest.mark.parametrize("shape", sorted(set(SHAPES) - {"tiny", "huge", "far clusters"}))
@pytest.mark.parametrize(("n_rows", "n_columns"), [(8195, 3), (11_000, 12)])
def test_tables_large_enough_to_share_work_between_rows(shape, n_rows, n_columns):
    rng = np.random.default_rng(n_rows)
    points = SHAPES[shape](rng.normal(size=(n_rows, n_columns)), rng)
    index = NeighborIndex(points)
    found = index.nearest(7)
    # The last leaf's rows are the ones left with too few neighbours by the first pass.
    rows = np.append(rng.choice(n_rows, 60), index._leaves.rows[n_rows - 3 : n_rows])
    distances = distance_matrix(points[rows], points)
    distances[np.arange(len(rows)), rows] = np.inf
    assert_brute_force(type(found)(*(part[rows] for part in found)), distances)


def test_every_row_agrees_with_scikit_learn_at_any_thread_count(monkeypatch):
    points = np.random.default_rng(0).normal(size=(17_000, 6))
    distances, indices = NearestNeighbors(n_neighbors=5).fit(points).kneighbors()
    for threads in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found = nearest_neighbors(points, 5)
        assert_array_equal(found.indices, indices)
        np.testing.assert_allclose(found.distances, distances, rtol=1e-12)


def test_blanks_in_the_queries_only():
    rng = np.random.default_rng(0)
    points, queries = rng.normal(size=(2, 300, 4))
    points[::9, 0] = queries[::3, 2] = np.nan
    assert_brute_force(nearest_neighbors(points, 6, queries), distance_matrix(queries, points))


@pytest.mark.parametrize("shape", ["ties", "duplicates", "wide blanks"])
def test_some_rows_alone_get_the_same_neighbours(shape):
    rng = np.random.default_rng(0)
    index = NeighborIndex(SHAPES[shape](rng.normal(size=(400, 3)), rng))
    rows = rng.permutation(400)[:150]
    for some, every in zip(index.nearest_others(4, rows), index.nearest(4), strict=True):
        assert_array_equal(some, every[rows])


def test_nearest_below_a_rank():
    rng = np.random.default_rng(0)
    points, ranks = np.round(rng.normal(size=(700, 3)) * 2), rng.permutation(700)
    found = NeighborIndex(points).nearest_below(points, ranks, ranks)
    distances = np.where(ranks < ranks[:, None], distance_matrix(points, points), np.inf)
    assert_array_equal(found.distances[:, 0], distances.min(axis=1))
    assert_array_equal(found.indices[:, 0], np.where(ranks, distances.argmin(axis=1), -1))


def test_duplicates_are_numbered_by_value():
    rows = np.random.default_rng(0).choice([-2.5, -1.0, -0.0, 0.0, 1e-300, 2.0], (400, 3))
    _, first_rows, points = np.unique(rows + 0.0, axis=0, return_index=True, return_inverse=True)
    found, points = find_duplicates(rows), points.ravel()
    assert_array_equal(found.first_rows, first_rows)
    assert_array_equal(found.points, points)
    assert_array_equal(found.copies, [(points[:i] == points[i]).sum() for i in range(400)])


def test_memory_is_linear():
    points = np.random.default_rng(0).normal(size=(20_000, 4))
    nearest_neighbors(points[:9000], 5)
    tracemalloc.start()
    nearest_neighbors(points, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * points.nbytes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.eye(3), 3), "3 neighbours among 2"),
        ((np.eye(3), 0), "at least one"),
        ((np.eye(3), 1, np.eye(2)), "2 columns"),
        ((np.ones(3), 1), "Expected a matrix"),
        ((np.full((3, 1), np.inf), 1), "infinity"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        nearest_neighbors(*arguments)

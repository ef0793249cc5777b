import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import balanced_accuracy_score

from rarebird import DBUBoostClassifier, DBUSampler, HVDMNeighbors
from rarebird.data.synthetic import make_gaussians
from rarebird.learners.neighbors import approximate, search
from rarebird.learners.neighbors.search import Metric, NeighborIndex
from rarebird.learners.neighbors.sketch import Sketcher

N_ROWS = 6000


@pytest.fixture
def outcomes(monkeypatch):
    """Let small tables be searched approximately, and record whether each one was."""
    for name in ("MOST_EXACT_POINTS", "MOST_EXACT_QUERIES"):
        monkeypatch.setattr(approximate, name, 1000)
    monkeypatch.setattr(approximate, "_SETUP_COST", 1)
    found = []

    def recorded(*arguments):
        found.append(approximate.search_approximately(*arguments))
        return found[-1]

    monkeypatch.setattr(search, "search_approximately", recorded)
    return found


def replace_rows(X, share, values):
    return np.where(np.arange(len(X))[:, None] < share * len(X), values, X)


SHAPES = {
    "plain": lambda X, rng: X,
    "offset": lambda X, rng: X + 1e12,
    "long tails": lambda X, rng: np.exp(X),
    "clusters": lambda X, rng: X + 3 * rng.normal(size=(4, 13))[rng.integers(4, size=len(X))],
    "wide": lambda X, rng: X @ rng.normal(size=(13, 131)),
    "ties": lambda X, rng: np.round(X),
    "blanks": lambda X, rng: np.where(
        rng.random(X.shape) < [0, 0.15, 0] * 4 + [0.5], np.nan, X / 4
    ),
    "duplicates": lambda X, rng: replace_rows(X, 0.4, X[rng.integers(20, size=len(X))]),
    "bursts": lambda X, rng: replace_rows(X, 0.1, X[rng.integers(20, size=len(X))] + 1e-6 * X),
    "beyond float32": lambda X, rng: replace_rows(X, 0.01, X * 1e40),
}


def make_points(shape, n_rows=N_ROWS):
    rng = np.random.default_rng(0)
    return SHAPES[shape](rng.normal(size=(n_rows, 13)), rng)


def recall(found, exact):
    return (found.distances <= exact.distances[:, -1:]).mean()


@pytest.mark.parametrize("shape", SHAPES)
def test_recall_holds_and_what_is_found_is_true(shape, outcomes):
    points = make_points(shape)
    index = NeighborIndex(points)
    found, exact = index.nearest(10), NeighborIndex(points, exact=True).nearest(10)
    assert outcomes == [True]
    assert 0.95 <= recall(found, exact) < 1
    assert_allclose(found.distances, index.metric.distances(points[:, None], points[found.indices]))
    assert (np.diff(found.distances) >= 0).all()
    with_own = np.sort(np.column_stack([found.indices, np.arange(len(points))]))
    assert with_own.min() >= 0 and (np.diff(with_own) > 0).all()


@pytest.mark.parametrize("k", [1, 45])
def test_new_queries_with_blanks_of_their_own(k, outcomes):
    points, queries = np.split(make_points("plain", 14_000), [12_000])
    queries[::3, 4] = np.nan
    metric = Metric(np.linspace(0.1, 1, 13), np.ones(13))
    found, exact = (
        NeighborIndex(points, metric, exact=e).nearest(k, queries) for e in (False, True)
    )
    assert outcomes == [True]
    assert 0.95 <= recall(found, exact) < 1


def test_rows_too_close_to_sketch_get_exact_neighbours(outcomes):
    points = make_points("bursts")
    found, exact = (NeighborIndex(points, exact=e).nearest(5).indices for e in (False, True))
    assert outcomes == [True]
    assert_array_equal(found[: N_ROWS // 10], exact[: N_ROWS // 10])


@pytest.mark.parametrize(
    "points",
    [
        make_points("plain")[:, :1],  # The k-d tree is quicker.
        np.random.default_rng(0).normal(size=(3000, 200)),  # Nearly every cell is needed.
        make_points("plain") * 1e-25,
        make_points("plain") * 1e25,
    ],
)
def test_stays_exact_where_nothing_would_be_gained(points, outcomes):
    found, exact = (NeighborIndex(points, exact=e).nearest(5) for e in (False, True))
    assert outcomes == [False]
    assert_array_equal(found.indices, exact.indices)


def test_one_result_at_any_thread_count(outcomes, monkeypatch):
    found = []
    for threads in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found.append(NeighborIndex(make_points("ties")).nearest(10).indices)
    assert outcomes == [True, True]
    assert_array_equal(*found)


def test_sketches_give_squared_distances_less_the_querys_own_blanks():
    rng = np.random.default_rng(0)
    queries, points = rng.normal(size=(2, 50, 7)).astype(np.float32)
    queries[::2, 5] = queries[::3, 6] = points[::4, 4] = points[::5, 6] = np.nan
    gaps = np.linspace(0.5, 2, 7, dtype=np.float32)
    asked, stored = Sketcher(4, gaps).queries(queries), Sketcher(4, gaps).points(points)
    left, right = (s.codes.view(np.int16) * s.scales[:, None] for s in (asked, stored))
    squares = Metric(np.ones(7), gaps).distances(queries[:, None], points) ** 2
    squares -= (np.isnan(queries) @ gaps**2)[:, None]
    assert_allclose(asked.offsets[:, None] + stored.offsets + left @ right.T, squares, atol=0.01)


@pytest.mark.parametrize("estimator", [HVDMNeighbors, DBUSampler, DBUBoostClassifier])
def test_exact_can_be_forced(estimator, outcomes):
    X, y = make_gaussians(N_ROWS, 13, random_state=0)

    def run(**options):
        fitted = estimator(**options).fit(X, y)
        return fitted.kneighbors()[0] if estimator is HVDMNeighbors else fitted.density_

    exact = run(exact=True)
    assert not outcomes
    assert 0.3 < (run() == exact).mean() < 1 and any(outcomes)
    with pytest.raises(ValueError, match="exact must be"):
        run(exact="yes")


def test_dbu_keeps_its_accuracy_and_ignores_row_order(outcomes):
    (X, y), (X_test, y_test) = (make_gaussians(n, 13, 3.0, random_state=n) for n in (8000, 30_000))
    models = [DBUBoostClassifier(random_state=0, exact=e).fit(X, y) for e in (False, True)]
    scores = [balanced_accuracy_score(y_test, model.predict(X_test)) for model in models]
    assert any(outcomes) and scores[0] > scores[1] - 0.01
    assert_array_equal(DBUSampler().fit(X[::-1], y[::-1]).density_[::-1], models[0].density_)

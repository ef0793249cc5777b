"""The default's members, each against an independent implementation or a naive twin."""

import lightgbm
import numpy as np
import pytest
from sample_tables import gaussians
from scipy.stats import multivariate_t, norm, rankdata, zscore
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel

from rarebird.learners import network
from rarebird.learners.dense import _QUANTILES, fit_dense_encoding
from rarebird.learners.densities import fit_class_densities
from rarebird.learners.extra_trees import TreePlan, fit_extra_trees
from rarebird.learners.lightgbm_classifier import read_forest
from rarebird.learners.logistic import fit_kernel_machine, fit_logistic
from rarebird.learners.mlp import MLPClassifier
from rarebird.learners.naive_bayes import fit_naive_bayes
from rarebird.scoring.curves import REACH
from rarebird.scoring.features import SmoothSteps
from rarebird.scoring.forest import FEATURE, LEFT, RIGHT, Forest
from rarebird.scoring.links import to_probabilities
from rarebird.scoring.network import LEAK


def awkward(seed, n_classes, blanks=False):
    """Rows with duplicates, ties, a constant column and, in the last column, category codes."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(300) % n_classes)
    X = np.c_[
        rng.normal(size=300) + y, rng.integers(3, size=300), np.ones(300), rng.normal(size=300)
    ]
    X = np.c_[X, (y * 17 + rng.integers(25, size=300)) % 40]
    X[-20:] = X[:20]
    if blanks:
        X[:, [0, 4]] = np.where(rng.random((300, 2)) < 0.1, np.nan, X[:, [0, 4]])
    return X, y, rng.uniform(0.5, 2, 300), rng


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("min_rows", [3, 200])
def test_a_converted_forest_gives_lightgbms_scores(n_classes, min_rows):
    X, y, _, rng = awkward(0, n_classes, blanks=True)
    peer = lightgbm.LGBMClassifier(
        n_estimators=15, min_child_samples=min_rows, min_data_per_group=3, cat_smooth=1, verbose=-1
    ).fit(X, y, categorical_feature=[4])
    forest = read_forest(peer.booster_.model_to_string(), 1 if n_classes == 2 else n_classes)
    forest.check(np.zeros(5, np.int32))
    new = np.where(
        rng.random(X.shape) < 0.1, np.nan, X + np.array([0.1, 0, 1, -0.2, 30]) * (X[:, [1]] > 1)
    )
    for model in (forest, Forest.mean_of([forest, forest])):
        np.testing.assert_allclose(
            to_probabilities(model.scores(new)), peer.predict_proba(new), atol=1e-6
        )


@pytest.mark.parametrize("seed", range(4))
def test_extra_trees_leaves_hold_their_rows_shrunk_shares(seed):
    X, y, weights, rng = awkward(seed, n_classes=2 + seed % 2)
    X = X.astype(np.float32)
    forest = fit_extra_trees(X, y, weights, y.max() + 1, TreePlan(3, 2, 6, 4.0), rng)
    expected = np.zeros((len(X), y.max() + 1))

    def shares(rows):
        return np.bincount(y[rows], weights[rows], y.max() + 1) / weights[rows].sum()

    def descend(node, rows, value):
        if node < 0:
            expected[rows] += value / 3
            return
        assert len(rows) >= 6 and len(set(y[rows])) > 1
        left = X[rows, forest.nodes[node, FEATURE]] <= forest.thresholds[node]
        for side, part in ((LEFT, rows[left]), (RIGHT, rows[~left])):
            step = (shares(part) - shares(rows)) * len(rows) / (len(rows) + 4)
            descend(forest.nodes[node, side], part, value + step)

    for root in forest.roots:
        descend(root, np.arange(len(X)), shares(np.arange(len(X))))
    np.testing.assert_allclose(forest.scores(X.astype(float)), expected, atol=1e-5)


def test_extra_trees_rank_as_well_as_scikit_learns():
    X, y = gaussians(3000, 0.2, gap=2)
    X = np.c_[X, np.random.default_rng(1).normal(size=(3000, 12))]
    plan, rng = TreePlan(60, 8, 2, 0.0), np.random.default_rng(0)
    forest = fit_extra_trees(X[:600].astype(np.float32), y[:600], np.ones(600), 2, plan, rng)
    peer = ExtraTreesClassifier(60, max_features=8, random_state=0).fit(X[:600], y[:600])
    ours, theirs = (
        roc_auc_score(y[600:], f(X[600:])[:, 1]) for f in (forest.scores, peer.predict_proba)
    )
    assert ours == pytest.approx(theirs, abs=0.015)
    n_peer_nodes = sum(tree.get_n_leaves() for tree in peer.estimators_)
    assert len(forest.leaves) == pytest.approx(n_peer_nodes, rel=0.1)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_logistic_regression_matches_scikit_learn(n_classes):
    X, y, weights, _ = awkward(1, n_classes)
    X[:, 4] /= 20
    X -= X.mean(axis=0)
    ours = to_probabilities(fit_logistic(X, y, weights, n_classes, ridge=2.0).scores(X))
    peer = LogisticRegression(C=0.5, tol=1e-8, max_iter=2000).fit(X, y, weights)
    np.testing.assert_allclose(ours, peer.predict_proba(X), atol=0.02)


def test_the_kernel_machine_on_all_rows_is_kernel_logistic_regression():
    X, y = gaussians(120, 0.3, gap=2, n_columns=2)
    values, vectors = np.linalg.eigh(rbf_kernel(X, gamma=1))
    features = vectors * np.sqrt(values.clip(0))
    peer = LogisticRegression(C=2, tol=1e-8).fit(features, y).predict_proba(features)
    ours = fit_kernel_machine(X, y, np.ones(120), 2, ridge=0.5, n_points=120)
    for model in (ours, type(ours).mean_of([ours, ours])):
        np.testing.assert_allclose(to_probabilities(model.scores(X)), peer, atol=0.01)


def test_class_densities_follow_student_t_log_densities():
    X, y = gaussians(20_000, 0.4, gap=2, n_columns=2)
    X[y == 1] *= [2, 0.7]
    logs = [
        multivariate_t(X[y == c].mean(0), np.cov(X[y == c].T), df=5).logpdf(X[:50]) for c in (0, 1)
    ]
    ours = fit_class_densities(X, y, np.ones(len(y)), 2).scores(X[:50])[:, 0]
    assert np.ptp(ours * (5 + 2) / 2 - (logs[1] - logs[0])) < 0.05


def test_smooth_steps_are_hyperbolic_tangents():
    X, centres = (
        np.c_[np.linspace(-4, 4, 9), np.geomspace(-1e4, -1, 9), 10.0 ** np.arange(9)],
        np.arange(3.0),
    )
    steps = np.tanh((X[:, [2, 1, 0], None] - centres) / 0.7).reshape(9, 9) / 2
    ours = SmoothSteps(np.array([2, 1, 0]), centres, 0.7).scores(X)
    np.testing.assert_allclose(ours, np.c_[X, steps], atol=1e-15)


def test_naive_bayes_interpolates_its_curves_and_finds_a_shift():
    X, y = gaussians(5000, 0.2, gap=2)
    model = fit_naive_bayes(X, y, np.ones(5000), 2)
    steps = np.linspace(-REACH, REACH, model.heights.shape[1])
    expected = sum(np.interp(X[:, j] * 2, steps, model.heights[j, :, 0]) for j in range(4))
    np.testing.assert_allclose(model.scores(X * 2)[:, 0], expected, atol=1e-9)
    assert np.corrcoef(model.scores(X)[:, 0], X.sum(axis=1))[0, 1] > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_the_dense_encoding_standardises_lights_levels_and_marks_blanks(seed):
    X, *_ = awkward(seed, 2, blanks=True)
    dense = fit_dense_encoding(X, np.array([0, 0, 0, 0, 40], np.int32)).scores(X)
    with np.errstate(invalid="ignore"):
        standard = np.nan_to_num((X[:, :4] - np.nanmean(X[:, :4], 0)) / np.nanstd(X[:, :4], 0))
    np.testing.assert_allclose(dense[:, [0, 2, 3, 4]], standard, atol=1e-9)
    np.testing.assert_array_equal(dense[:, [1, -1]], np.isnan(X[:, [0, 4]]))
    np.testing.assert_array_equal(dense[:, 5:-1] @ dense[:, 5:-1].T, X[:, [4]] == X[:, 4])


@pytest.mark.parametrize("n_rows", [2, 7, 300])
def test_the_tamed_encoding_mixes_numbers_with_their_normal_scores(n_rows):
    rng = np.random.default_rng(n_rows)
    X = np.c_[rng.lognormal(size=n_rows), np.arange(n_rows) % 5 // 2 + (np.arange(n_rows) == 1)]
    dense = fit_dense_encoding(X, np.zeros(2, np.int32), rank_share=0.5).scores(X)
    for column, ours in zip(X.T, dense.T, strict=True):
        at_knot = np.isin(column, np.quantile(column, _QUANTILES, method="nearest"))
        mixed = zscore(column) + norm.ppf((rankdata(column) - 0.5) / n_rows)
        knots, firsts = np.unique(column[at_knot], return_index=True)
        np.testing.assert_allclose(
            ours, zscore(np.interp(column, knots, mixed[at_knot][firsts])), atol=1e-9
        )


@pytest.mark.parametrize("sizes", [(5, 3), (5, 7, 2), (5, 4, 6, 3)])
@pytest.mark.parametrize("batch", [20, 64])
def test_network_training_matches_adamw_on_numerical_gradients(sizes, batch):
    X, y, _, rng = awkward(2, sizes[-1])
    X = (X / X.max(axis=0)).astype(np.float32)
    shapes = [(a + 1, b) for a, b in zip(sizes, sizes[1:], strict=False)]  # noqa: RUF007
    starts = np.cumsum([0, *map(np.prod, shapes)])
    batches, rates = rng.integers(300, size=(4, batch)), np.array([0.02, 0.02, 0.01, 0.01])
    trained = rng.normal(size=starts[-1]).astype(np.float32) / 2

    def loss(parameters, rows):
        values = X[rows].astype(float)
        for index, shape in enumerate(shapes):
            block = parameters[starts[index] : starts[index + 1]].reshape(shape)
            values = (np.maximum(values, LEAK * values) if index else values) @ block[:-1] + block[
                -1
            ]
        return np.mean(np.log(np.exp(values).sum(axis=1)) - values[np.arange(batch), y[rows]])

    twin, mean, square = trained.astype(float), 0, 0
    for step, (rows, rate) in enumerate(zip(batches, rates, strict=True), start=1):
        nudges = 1e-6 * np.eye(len(twin))
        slope = np.array([loss(twin + h, rows) - loss(twin - h, rows) for h in nudges]) / 2e-6
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        twin[: -sizes[-1]] *= 1 - rate * 0.3
        twin -= rate * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-6)
    silence = np.zeros(8200, np.float32)
    network._train(X, y, batches, silence, np.array(sizes), starts, rates, 0.3, trained)
    np.testing.assert_allclose(trained, twin, atol=5e-4)


@pytest.mark.parametrize("hidden", [(32,), (5, 10, 5)])
def test_the_mlp_survives_one_rare_row_in_a_thousand(hidden):
    X, y = gaussians(10_000, 0.001, gap=4)
    for seed in range(10):
        scores = MLPClassifier(hidden, random_state=seed).fit(X, y).predict_proba(X)[:, 1]
        assert roc_auc_score(y, scores) > 0.97
        assert 0.0003 < scores.mean() < 0.003

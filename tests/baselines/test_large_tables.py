"""The paths that only large tables take, run on small ones."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances_argmin_min

from rarebird.baselines import cbuboost, large_logistic, samplers, smote
from rarebird.baselines.cost import SlowMethodWarning
from rarebird.baselines.dbscan_knn import pair_distances
from rarebird.data.training import TrainingData
from rarebird.evaluation.methods import make_classifier
from rarebird.learners.dense import fit_dense_encoding
from rarebird.scoring.links import Softmax


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_large_logistic_solver_agrees_with_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(5, 9, (3000, 3)), rng.integers([4, 90], size=(3000, 2))])
    y = np.digitize(X[:, 0] / 9 + X[:, 3] / 2 + rng.normal(size=3000), [2, 3, 4][: n_classes - 1])
    X[rng.random(X.shape) < [0.1, 0, 0, 0.1, 0]] = np.nan
    X[:, 2] = 7
    n_values, weights = np.array([0, 0, 0, 4, 90], np.int32), rng.uniform(0.5, 2, 3000)
    encoding = fit_dense_encoding(X, n_values)
    data, dense = TrainingData(X, y, weights, n_values, n_classes, n_classes), encoding.scores(X)
    logits = large_logistic.fit_large_logistic(data, encoding, 2.0).scores(dense)
    peer = LogisticRegression(C=0.5, tol=1e-8, max_iter=1000).fit(dense, y, weights)
    gaps = abs(Softmax(np.arange(n_classes)).scores(logits) - peer.predict_proba(dense))
    assert gaps.max() < 0.03 and gaps.mean() < 0.002


def test_regions_cluster_nearly_as_well_as_one_k_means():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(6000, 4))
    parts = list(cbuboost.regions(points, np.arange(6000), 600, rng))
    assert len(parts) > 1 and sum(k for _, k in parts) == 600
    assert sorted(np.concatenate([rows for rows, _ in parts])) == list(range(6000))
    centres = np.vstack([cbuboost._cluster(points[r], k, rng, False)[0] for r, k in parts])
    inertia = np.square(pairwise_distances_argmin_min(points, centres)[1]).sum()
    assert inertia < 1.1 * KMeans(600, init="random", random_state=0).fit(points).inertia_


@pytest.mark.parametrize("n_distinct", [1, 40, 6600])
def test_cbuboost_takes_no_row_twice_from_regions(n_distinct):
    X = np.random.default_rng(0).normal(size=(n_distinct, 3))[np.arange(6600) % n_distinct]
    kept = make_classifier("cbuboost", 0).fit(X, np.arange(6600) < 600).sample_indices_
    assert len(set(kept)) == len(kept) == 600 + min(n_distinct, 600)


@pytest.mark.parametrize("shape", [(1, 2), (2, 1), (129, 3), (300, 40)])
def test_pair_distances_are_scipys(shape):
    points = np.random.default_rng(0).normal(size=shape)
    np.testing.assert_allclose(pair_distances(points), pdist(points), rtol=1e-14)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["smoteboost", "smote_ipf", "cc", "oss"])
def test_a_costly_method_says_so_before_it_starts(name, monkeypatch):
    model, n_rows = make_classifier(name), 2_000_000 if name == "smote_ipf" else 400_000
    monkeypatch.delattr(smote, "Smote")
    monkeypatch.delattr(samplers, "as_points")
    X, y = np.resize(np.eye(3), (n_rows, 15)), np.arange(n_rows) % 20 == 0
    with pytest.raises(SlowMethodWarning, match=r"will take roughly [\d.,]+ minute"):
        model.fit(X, y)

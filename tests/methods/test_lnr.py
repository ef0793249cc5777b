import numpy as np
import pandas as pd
import pytest
from sample_tables import gaussians, mixed_table
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from rarebird import LNRClassifier, LNRSampler, flip_rates, save
from rarebird.learners.mlp import MLPClassifier
from rarebird.methods.flips import draw_labels, flip_evidence, rates_at, threshold_for_flips


def algorithm_2(probabilities, y, threshold):
    sizes = np.bincount(y, minlength=probabilities.shape[1])
    rates = np.zeros_like(probabilities)
    if sizes.min() == sizes.max():
        return rates
    theta = 1 - (sizes - sizes.min()) / (sizes.max() - sizes.min())
    for row, label in np.ndindex(rates.shape):
        others = probabilities[y != label, label]
        if len(set(others)) > 1:
            z = (probabilities[row, label] - others.mean()) / others.std()
            rates[row, label] = max(np.tanh(z - threshold), 0) * max(
                theta[label] - theta[y[row]], 0
            )
    return rates


@pytest.mark.parametrize("seed", range(16))
def test_flip_rates_follow_the_paper(seed):
    rng = np.random.default_rng(seed)
    n_classes = 2 + seed % 3
    y = rng.choice(n_classes, 60, p=rng.dirichlet(np.full(n_classes, 3)))
    y = np.arange(60) % n_classes if seed == 0 else y
    probabilities = rng.dirichlet(np.ones(n_classes), 60).round(1 + seed % 2)
    probabilities[:, -1] = 0.1 if seed % 5 == 1 else probabilities[:, -1]
    np.testing.assert_allclose(
        flip_rates(probabilities, y, seed / 8), algorithm_2(probabilities, y, seed / 8), atol=1e-12
    )


def test_a_row_takes_the_highest_rate_that_comes_up_and_ties_are_fair():
    rates = np.tile([0, 0.5, 0.5, 0.8], (40_000, 1))
    labels = draw_labels(rates, np.zeros(40_000, int), np.random.default_rng(0).random(rates.shape))
    np.testing.assert_allclose(np.bincount(labels) / 40_000, [0.05, 0.075, 0.075, 0.8], atol=0.006)


@pytest.mark.parametrize("n_flips", [0, 0.5, 12, 300])
def test_a_threshold_can_be_found_for_any_number_of_flips(n_flips):
    scores = np.random.default_rng(0).beta(0.3, 4, 1000)
    evidence = flip_evidence(np.c_[1 - scores, scores], np.arange(1000) < 50)
    threshold = threshold_for_flips(*evidence, n_flips)
    assert rates_at(*evidence, threshold).sum() == pytest.approx(n_flips, abs=0.01)


def test_a_threshold_is_found_for_a_confident_model_of_several_classes():
    y = np.repeat([0, 1, 2], [800, 150, 50])
    scores = np.eye(3)[y] + np.random.default_rng(0).exponential(1e-12, (1000, 3))
    evidence = flip_evidence(scores, y)
    rates = rates_at(*evidence, threshold_for_flips(*evidence, 25))
    assert (1 - (1 - rates).prod(axis=1)).sum() == pytest.approx(25, abs=0.01)


def test_only_majority_rows_with_a_flip_rate_flip():
    X, y = gaussians(1000, 0.08, gap=2)
    sampler = LNRSampler(threshold=1.5, random_state=0)
    X_out, y_out = sampler.fit_resample(X, y)
    flipped = sampler.flipped_indices_
    np.testing.assert_array_equal(X_out, X)
    np.testing.assert_array_equal(np.flatnonzero(y_out != y), flipped)
    assert not y[flipped].any() and sampler.flip_rates_[flipped, 1].min() > 0
    assert len(flipped) == pytest.approx(sampler.flip_rates_.sum(), abs=10) and len(flipped) > 15
    assert X[flipped].sum(axis=1).mean() > 2


def test_auto_lifts_knn_and_stays_modest_at_extreme_imbalance():
    X, y = gaussians(9000, 0.04, gap=2)
    models = KNeighborsClassifier(), LNRClassifier(KNeighborsClassifier(), random_state=0)
    plain, lifted = (
        f1_score(y[1500:], m.fit(X[:1500], y[:1500]).predict(X[1500:])) for m in models
    )
    assert lifted > plain + 0.05
    X, y = gaussians(10_000, 0.001, gap=3)
    assert len(LNRSampler(random_state=0).fit(X, y).flipped_indices_) <= 45


@pytest.fixture
def search_samples(monkeypatch):
    """The tables that the MLP is trained on when it is the estimator to tune for."""
    samples, fit = [], MLPClassifier.fit_scorer

    def recorded(model, data, rng):
        if model.weight_decay == 0.11:
            samples.append(data)
        return fit(model, data, rng)

    monkeypatch.setattr(MLPClassifier, "fit_scorer", recorded)
    return samples


def test_a_large_table_is_searched_on_weighted_samples(search_samples):
    X, y = gaussians(90_000, 0.01, gap=2)
    model = LNRClassifier(MLPClassifier(weight_decay=0.11), random_state=0)
    model.fit(X[:30_000], y[:30_000])
    *trials, final = search_samples
    assert len(final) == 30_000 and len(trials) <= 24
    for trial in trials:
        assert len(trial) < 7000 and trial.weights.sum() == pytest.approx(22_500, rel=0.05)
        assert (trial.weights[trial.y == 1] == 1).all()
    plain = MLPClassifier(random_state=0).fit(X[:30_000], y[:30_000])
    before, after = (f1_score(y[30_000:], m.predict(X[30_000:])) for m in (plain, model))
    assert after > before + 0.05


def test_a_share_of_a_table_rich_in_rare_rows_is_enough(search_samples):
    X, y = gaussians(100_000, 0.2, gap=1)
    sampler = LNRSampler(estimator=MLPClassifier(weight_decay=0.11), random_state=0).fit(X, y)
    assert all(s.weights.sum() == pytest.approx(30_000, rel=0.05) for s in search_samples)
    budgets = np.array(list(sampler.cv_scores_))
    assert np.abs(budgets[1:] * y.sum() - len(sampler.flipped_indices_)).min() < 300


def test_a_users_estimator_is_never_given_a_thinned_table():
    sizes = []

    class Recorded(LogisticRegression):
        def fit(self, X, y):
            sizes.append(len(y))
            return super().fit(X, y)

    LNRSampler(estimator=Recorded(), random_state=0).fit(*gaussians(12_000, 0.05, gap=2))
    assert set(sizes) == {9000}


def test_auto_leaves_nearly_equal_classes_alone():
    X, y = gaussians(1001, 0.4995, gap=1)
    assert len(LNRSampler(random_state=0).fit(X, y).flipped_indices_) == 0


def test_a_flip_estimator_that_memorises_is_scored_out_of_fold():
    X, y = gaussians(600, 0.1, gap=2)
    options = {"threshold": 1, "flip_estimator": DecisionTreeClassifier(), "random_state": 0}
    assert len(LNRSampler(**options).fit(X, y).flipped_indices_) > 10
    assert len(LNRSampler(flip_scores="training", **options).fit(X, y).flipped_indices_) == 0


@pytest.mark.parametrize(
    "estimator",
    [
        KNeighborsClassifier(),
        LinearSVC(),
        LogisticRegression(class_weight={"fraud": 2, "ok": 1}),
        make_pipeline(make_column_transformer((SimpleImputer(), ["amount"])), LogisticRegression()),
    ],
)
def test_any_classifier_works_on_a_raw_table(estimator, tmp_path):
    X, y = mixed_table()
    X = X.to_pandas().set_index(pd.RangeIndex(1000, 1400))
    model = LNRClassifier(estimator, threshold=1.0, random_state=0).fit(X, y)
    assert f1_score(y, model.predict(X), pos_label="fraud") > 0.4
    with pytest.raises(ValueError, match=type(estimator).__name__):
        save(model, tmp_path / "m.rarebird")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("estimator", [LogisticRegression(C=10), None])
def test_a_wide_sparse_matrix_is_never_filled_in(estimator):
    dense, y = gaussians(600, 0.1, gap=4)
    X = sparse.hstack([dense, sparse.random(600, 3000, 0.001, "coo", None, 0)], format="csr")
    model = LNRClassifier(estimator, threshold=3.0, random_state=0).fit(X, y)
    assert model.n_features_in_ == 3004 and f1_score(y, model.predict(X)) > 0.8


def test_a_refit_without_the_users_estimator_forgets_it():
    X, y = gaussians(400, 0.1, 2)
    model = LNRClassifier(KNeighborsClassifier(), threshold=2.0, random_state=0).fit(X, y)
    assert isinstance(model.estimator_, KNeighborsClassifier)
    assert not hasattr(model.set_params(estimator=None).fit(X, y), "estimator_")


def test_only_the_search_trains_rough_trees():
    X, y = gaussians(400, 0.1, 2)
    model = LNRClassifier(random_state=0).fit(X, y)
    assert len(model.cv_scores_) > 1
    assert len(model.predictor_.scorer.steps[0].roots) == 100

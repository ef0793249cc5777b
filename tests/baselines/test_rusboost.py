import numpy as np
import polars as pl
import pytest
from sample_tables import skip_unless_sklearn_reads
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from rarebird import C45Classifier
from rarebird.baselines import RUSBoostClassifier
from rarebird.papers.tables import load_keel


def test_finds_the_rare_class_that_one_tree_misses():
    X, y = load_keel("abalone19")
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    tree, boosted = (
        cross_val_score(model, X, y.to_numpy(), cv=folds, scoring="balanced_accuracy").mean()
        for model in (C45Classifier(), RUSBoostClassifier(random_state=0))
    )
    assert tree < 0.52
    assert boosted > 0.62


def test_each_round_is_balanced_fresh_and_skips_rows_of_no_weight():
    samples = []

    class Spy(DecisionTreeClassifier):
        def fit(self, X, y, sample_weight):
            samples.append((X[:, 0].astype(int), y, sample_weight))
            return super().fit(X, y, sample_weight)

    rows, y = np.arange(100), np.repeat([0, 1, 2], [60, 30, 10])
    RUSBoostClassifier(Spy(), random_state=0).fit(rows[:, None], y, rows % 5 > 0)
    assert len({tuple(sorted(drawn)) for drawn, _, _ in samples}) == 10
    for drawn, labels, weights in samples:
        assert np.bincount(labels).tolist() == [8, 8, 8]
        assert len(set(drawn)) == 24
        assert (drawn % 5).all()
        assert weights.mean() == pytest.approx(1)


@pytest.mark.parametrize("n_rare", [1, 2, 3, 12])
def test_very_few_rare_rows_never_stop_the_rounds(n_rare):
    for seed in range(30):
        X, y = np.random.default_rng(seed).normal(size=(100, 4)), np.arange(100) < n_rare
        model = RUSBoostClassifier(random_state=seed).fit(X, y)
        probabilities = model.predict_proba(X)
        assert len(model.estimator_errors_) == 10
        assert 0 <= probabilities.min() <= probabilities.max() <= 1
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_one_seed_gives_one_model_at_any_thread_count(monkeypatch):
    X, y = make_classification(20_000, 12, weights=[0.7], random_state=0)

    def scores(seed, threads):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        return RUSBoostClassifier(n_estimators=2, random_state=seed).fit(X, y).predict_proba(X)

    np.testing.assert_array_equal(scores(0, "1"), scores(0, "3"))
    assert (scores(0, "1") != scores(1, "1")).any()


def test_a_users_pipeline_gets_the_named_columns():
    size = np.random.default_rng(0).normal(size=300)
    X, y = pl.DataFrame({"note": ["a", "b", "c"] * 100, "size": size}), size > 1
    skip_unless_sklearn_reads(X)
    scaler = make_column_transformer((StandardScaler(), ["size"]))
    model = RUSBoostClassifier(make_pipeline(scaler, LogisticRegression()), random_state=0)
    assert model.fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [({"n_estimators": 0}, "n_estimators"), ({"estimator": KNeighborsClassifier()}, "weight")],
)
def test_refuses_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        RUSBoostClassifier(**options).fit(*make_classification(random_state=0))

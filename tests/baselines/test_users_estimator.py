"""The made-up rows that a user's own estimator is given."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from rarebird import RareClassifier
from rarebird.baselines import ResampledClassifier, RHSBoostClassifier, SMOTEBoostClassifier

Y = np.arange(120) >= 100


def recorder():
    """Return a classifier, and the list of every table and labels that its copies are fitted on."""
    seen = []

    class Recorder(ClassifierMixin, BaseEstimator):
        def fit(self, X, y, sample_weight=None):
            seen.append((X, y))
            self.classes_ = np.unique(y)
            return self

        def predict(self, X):
            return self.classes_[np.arange(len(X)) % 2]

    return Recorder(), seen


@pytest.mark.parametrize("kind", [ResampledClassifier, SMOTEBoostClassifier])
@pytest.mark.parametrize(("rare", "common"), ["bc", "cb"])
def test_levels_stay_right_when_the_sampled_rows_lack_one(kind, rare, common):
    X = pd.DataFrame({"size": np.linspace(0, 1, 120), "kind": np.where(Y, rare, common)})
    X.loc[0, "kind"] = "a"
    estimator, seen = recorder()
    kind(estimator=estimator, random_state=0).fit(X, Y, sample_weight=np.arange(120) > 0)
    table, labels = seen[-1]
    assert table["kind"][labels].tolist() == [rare] * 99


def test_cells_reach_their_own_columns_inside_the_default_classifier():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "constant": 7.0,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=120), "D"),
            "size": 100 + Y + rng.normal(size=120),
            "kind": rng.choice(["a", "b", "c"], 120),
        }
    )
    estimator, seen = recorder()
    RareClassifier(estimator=ResampledClassifier(estimator=estimator), random_state=0).fit(X, Y)
    table, labels = max(seen, key=lambda fit: len(fit[1]))
    assert len(table) > len(X)
    assert (table.dtypes == X.dtypes).all()
    assert (table["constant"] == 7).all()
    for name in ("day", "size"):
        cells, real = table[name][labels], X[name][Y]
        assert cells.between(real.min(), real.max()).all()
        assert cells.nunique() > 2 * len(real)


def test_rhsboost_smooths_rows_inside_the_default_classifier():
    X = pd.DataFrame({"size": Y + np.random.default_rng(0).normal(size=120)})
    estimator, seen = recorder()
    RareClassifier(estimator=RHSBoostClassifier(estimator, n_estimators=1)).fit(X, Y)
    assert np.isin(np.asarray(seen[-1][0]), X).mean() == 0.5

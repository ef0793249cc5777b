"""Where a method had to be guessed at, its default beside the other reading.

Usage: python benchmarks/accuracy/readings.py [REPEATS]
Prints mean balanced accuracy under stratified 5-fold cross-validation. The defaults were chosen on
the first set of tables, which shares none with the DBUBoost paper's nine.
"""

import sys

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin

from rarebird import C45Classifier, baselines, compare
from rarebird.papers.tables import DBUBOOST_TABLES, LNR_TABLES, load_binary

TABLES = {
    "29 tables": sorted({*LNR_TABLES} - {*DBUBOOST_TABLES, "page-blocks0"}),
    "nine tables": list(DBUBOOST_TABLES),
}
N_BAGS = 4


class CascadeWithThresholds(ClassifierMixin, BaseEstimator):
    """BalanceCascade in which each bag votes by its margin over the lowest score that it kept."""

    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        rng, self.classes_, self.bags_ = np.random.default_rng(self.random_state), np.arange(2), []
        pool, rare = np.flatnonzero(y == 0), np.flatnonzero(y == 1)
        share = (len(rare) / len(pool)) ** (1 / (N_BAGS - 1))
        for _ in range(N_BAGS):
            pool = rng.permutation(pool)
            rows = np.concatenate([pool[: len(rare)], rare])
            bag = baselines.EasyEnsembleClassifier(n_estimators=1, random_state=rng)
            scores = bag.fit(X[rows], y[rows]).predict_proba(X[pool])[:, 1]
            kept = np.argsort(-scores, kind="stable")[: max(round(share * len(pool)), 1)]
            self.bags_.append((bag, scores[kept[-1]]))
            pool = pool[kept]
        return self

    def decision_function(self, X):
        return sum(
            bag.estimator_weights_.sum() * (bag.predict_proba(X)[:, 1] - threshold)
            for bag, threshold in self.bags_
        )

    def predict(self, X):
        return (self.decision_function(X) > 0) * 1


ALTERNATIVES = {
    "rhsboost": baselines.RHSBoostClassifier(smoothed_rows="alone"),
    "smote_ipf": baselines.SMOTEIPFClassifier(voting="majority"),
    "cbuboost": baselines.CBUBoostClassifier(representative="centre"),
    "dbscan_knn": baselines.DBSCANKNNClassifier(C45Classifier()),
    "balancecascade": CascadeWithThresholds(),
}


def main(n_repeats):
    methods = {name: name for name in ALTERNATIVES}
    methods |= {f"other {name}": estimator for name, estimator in ALTERNATIVES.items()}
    for title, names in TABLES.items():
        tables = {name: load_binary(name) for name in names}
        results = compare(tables, methods=methods, own_cut=True, n_repeats=n_repeats, n_jobs=-1)
        if failed := results["error"].drop_nulls().to_list():
            raise RuntimeError(failed[0])
        means = results.group_by("method", "table").agg(100 * pl.col("balanced_accuracy").mean())
        scores = dict(means.drop("table").group_by("method").mean().rows())
        for name in ALTERNATIVES:
            default, other = scores[name], scores[f"other {name}"]
            print(f"{title}, {name}: default {default:.1f}, alternative {other:.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3)

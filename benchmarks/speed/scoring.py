"""Scoring many rows and one row, against the library that is nearest to each model.

Usage: python benchmarks/speed/scoring.py [ROWS]
"""

import sys
from functools import partial

import numpy as np
from imblearn.ensemble import RUSBoostClassifier as PeerRUSBoost
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier
from timing import report, seconds

from rarebird.baselines import RUSBoostClassifier
from rarebird.learners.lightgbm_classifier import LightGBMClassifier

TRAINING_ROWS = 10_000


def main(n_rows):
    X, y = make_classification(
        TRAINING_ROWS + n_rows, 20, n_informative=10, weights=[0.96], random_state=7
    )
    rows = np.ascontiguousarray(X[TRAINING_ROWS:])
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
    pairs = {
        "LightGBM": (LightGBMClassifier(random_state=0), LGBMClassifier(verbose=-1)),
        "RUSBoost": (
            RUSBoostClassifier(n_estimators=10, random_state=0),
            PeerRUSBoost(tree, n_estimators=10, random_state=0),
        ),
    }
    met = []
    for name, models in pairs.items():
        for model in models:
            model.fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS]).predict_proba(rows[:2000])
        for size, repeats in ((1, 200), (n_rows, 1)):
            ours, theirs = (
                seconds(partial(model.predict_proba, rows[:size]), repeats, warm_up=False)
                for model in models
            )
            met.append(report(f"{name}, {size:,} row(s)", ours, "peer", theirs, 2))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000))

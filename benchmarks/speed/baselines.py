"""Each ensemble's fit and accuracy, against imbalanced-learn's and imbalanced-ensemble's.

Both sides get equally many members. The peers' trees are the nearest that scikit-learn has to
C4.5: entropy, with two rows a leaf. A peer that can use several cores is timed both ways, and
keeps its better time. Accuracy counts as no worse unless it trails by two standard errors.
A peer's fit is stopped after `--limit` seconds, and its time is then a lower bound.

imbalanced-ensemble's boosters need the scikit-learn that it pins, 1.6.0.
"""

import argparse
import gc
import signal
import sys
import time
import warnings

import numpy as np
import polars as pl
from imbens import ensemble as imbens
from imblearn import ensemble as imblearn
from scipy.stats import sem
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import RepeatedStratifiedKFold, train_test_split
from sklearn.tree import DecisionTreeClassifier
from timing import report

from rarebird.evaluation.methods import make_classifier
from rarebird.papers.tables import DBUBOOST_TABLES, LNR_TABLES, load_keel

TREE = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
BOOSTED = AdaBoostClassifier(TREE, n_estimators=10)
# Each method's member and size, then the peers' classes for it.
PEERS = {
    "rusboost": (TREE, 10, imblearn.RUSBoostClassifier, imbens.RUSBoostClassifier),
    "underbagging": (TREE, 10, imblearn.BalancedBaggingClassifier, imbens.UnderBaggingClassifier),
    "easyensemble": (BOOSTED, 4, imblearn.EasyEnsembleClassifier, imbens.EasyEnsembleClassifier),
    "balancecascade": (BOOSTED, 4, imbens.BalanceCascadeClassifier),
    "self_paced": (TREE, 10, imbens.SelfPacedEnsembleClassifier),
    "smoteboost": (TREE, 10, imbens.SMOTEBoostClassifier),
}
# The peers' other ensembles accept n_jobs, but fit their members in sequence.
PARALLEL = ("underbagging", "easyensemble")


def keel_splits(tables, repeats):
    """Yield the tables' folds, as the plain numbers that the peers need."""
    for name in sorted(tables):
        features, labels = load_keel(name)
        X, y = (
            features.to_dummies(pl.selectors.enum()).to_numpy(),
            (labels == "positive").to_numpy() * 1,
        )
        folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0)
        for train, test in folds.split(X, y):
            yield X[train], X[test], y[train], y[test]


def large_splits(n_rows, n_splits):
    """Yield `n_rows` to train on and as many to test on, about 6% of them rare."""
    X, y = make_classification(
        2 * n_rows, 20, n_informative=10, weights=[0.95], flip_y=0.02, random_state=0
    )
    for seed in range(n_splits):
        yield train_test_split(X, y, test_size=0.5, stratify=y, random_state=seed)


class TooSlow(BaseException):
    """A fit passed its time limit. No library's `except Exception` may swallow this."""


def give_up(*signal_arguments):
    raise TooSlow


def measure(model, splits, limit=0):
    """Return each split's seconds and balanced accuracy, or NaN where the fit failed.

    A fit that passes `limit` has a time but no accuracy, and is the last.
    """
    results = np.full((len(splits), 2), np.nan)
    X, _, y, _ = splits[0]
    # Loads our kernels and starts the peers' workers. The first rows may all be of one class.
    few = np.concatenate([np.flatnonzero(y == label)[:300] for label in (0, 1)])
    clone(model).set_params(random_state=0).fit(X[few], y[few])
    gc.freeze()  # One sweep over the imported libraries would outweigh dozens of small fits.
    signal.signal(signal.SIGALRM, give_up)
    for seed, (X, X_test, y, y_test) in enumerate(splits):
        copy = clone(model).set_params(random_state=seed)
        signal.alarm(limit)
        start = time.perf_counter()
        try:
            copy.fit(X, y)
        except ValueError:  # imbalanced-learn's boosters quit at a first tree worse than chance.
            continue
        except TooSlow:
            results[seed, 0] = time.perf_counter() - start
            break
        finally:
            elapsed = time.perf_counter() - start
            signal.alarm(0)
        results[seed] = elapsed, 100 * balanced_accuracy_score(y_test, copy.predict(X_test))
    return results


def compare(name, title, splits, limit, our_tree):
    ours, met = measure(make_classifier(name).set_params(estimator=our_tree), splits), True
    if np.isnan(ours).any():
        raise RuntimeError(f"Our {name} failed to fit.")
    member, size, *kinds = PEERS[name]
    for kind in kinds:
        peer, library = kind(estimator=member, n_estimators=size), kind.__module__.split(".")[0]
        rivals = [peer, clone(peer).set_params(n_jobs=-1)] if name in PARALLEL else [peer]
        theirs = min((measure(r, splits, limit) for r in rivals), key=lambda r: np.nanmean(r[:, 0]))
        timed, fitted = ~np.isnan(theirs.T)
        stopped = (timed & ~fitted).any()
        label = f"{library}, stopped at" if stopped else library
        met &= report(f"{name}, {title}", ours[timed, 0].mean(), label, theirs[timed, 0].mean(), 3)
        if stopped:
            print("    a lower bound; lower --rows or raise --limit to compare accuracy")
            continue
        our_score, score = ours[fitted, 1].mean(), theirs[fitted, 1].mean()
        error = sem(ours[fitted, 1] - theirs[fitted, 1])
        holds = our_score >= score - 2 * error
        print(
            f"    balanced accuracy {our_score:.2f} against {score:.2f} (error {error:.2f}, "
            f"{'met' if holds else 'MISSED'}); the peer failed {(~fitted).sum()} times"
        )
        met &= holds
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(PEERS))
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=2, help="of 5 folds on each KEEL table")
    parser.add_argument("--splits", type=int, default=3, help="of the large table; at least 2")
    parser.add_argument("--limit", type=int, default=60, help="seconds for one fit of a peer")
    parser.add_argument(
        "--on", nargs="+", choices=("keel", "nine", "large"), default=("keel", "large"),
        help="both papers' 39 tables, the DBUBoost paper's nine, or the large one",
    )  # fmt: skip
    parser.add_argument(
        "--same-tree", action="store_const", const=TREE, help="ours get the peers' tree, not C4.5"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore", FutureWarning)
    tasks = {
        "keel": ("KEEL", keel_splits({*DBUBOOST_TABLES, *LNR_TABLES}, options.repeats)),
        "nine": ("the nine tables", keel_splits(DBUBOOST_TABLES, options.repeats)),
        "large": (f"{options.rows:,} rows", large_splits(options.rows, options.splits)),
    }
    verdicts = []
    for title, made in map(tasks.get, options.on):
        splits = list(made)
        verdicts += [
            compare(name, title, splits, options.limit, options.same_tree)
            for name in options.methods
        ]
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(not main())

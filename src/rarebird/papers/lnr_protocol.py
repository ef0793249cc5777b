"""The LNR paper's protocol: eight methods and three classifiers, tuned inside one split.

Every method has eight settings, and each setting's rows serve all three classifiers.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from imblearn.over_sampling import ADASYN, SMOTE, BorderlineSMOTE
from imblearn.under_sampling import ClusterCentroids, OneSidedSelection, RandomUnderSampler
from sklearn.cluster import KMeans

from rarebird._types import Floats, Ints
from rarebird.data.folds import Fold, make_folds
from rarebird.evaluation.methods import make_classifier
from rarebird.metrics.scores import Counts, f_beta
from rarebird.papers.lnr_learners import (
    CLASSIFIERS,
    count_hits,
    find_neighbors,
    flip_labels,
    measure,
    predict_all,
    predict_mlp,
)

N_SETTINGS = 8
THRESHOLDS = np.linspace(0, 4, N_SETTINGS)
SAMPLERS = ("smote", "adasyn", "borderline", "oss", "cc", "rus")
METHODS = ("plain", "lnr", *SAMPLERS)
# Each method's rows among a split's results.
SETTINGS = {"plain": slice(0, 1)} | {
    name: slice(1 + index * N_SETTINGS, 1 + (index + 1) * N_SETTINGS)
    for index, name in enumerate(METHODS[1:])
}
_N_FOLDS = 4


def run_split(
    X: Floats,
    y: Ints,
    split: Fold,
    rng: np.random.Generator,
    *,
    scale: bool = True,
    flip_neighbors: int | None = None,
) -> dict[str, Any]:
    """Return the results of every setting, from which `choose` picks.

    "inner": (settings, 4) F1 of the four learners, pooled over folds of the training rows.
    "test": (settings, 4, metrics) on the test rows. "rare": RareClassifier's metrics there.
    LNR's flip rates come from the MLP or, given `flip_neighbors`, from KNN with that k.
    """
    known, labels = X[split.train], y[split.train]

    def predict(X: Floats, y: Ints, fold: Fold) -> Floats:
        rows, queries = X[fold.train], X[fold.test]
        if scale:
            rows, queries = standardise(rows, queries)
        seed = int(rng.integers(2**31))
        return np.array([*_predict_settings(rows, y[fold.train], queries, seed, flip_neighbors)])

    folds = make_folds(labels, _N_FOLDS, rng)
    hits = np.sum([count_hits(labels[f.test], predict(known, labels, f)) for f in folds], axis=0)
    rare = measure_rare(X, y, split, rng)
    results = {
        "inner": 100 * f_beta(Counts.of_confusion(hits), 1),
        "test": measure(y[split.test], predict(X, y, split)),
        "rare": rare,
    }
    return {name: values.round(4).tolist() for name, values in results.items()}


def measure_rare(X: Floats, y: Ints, split: Fold, rng: np.random.Generator) -> Floats:
    """Return RareClassifier's metrics on the test rows."""
    model = make_classifier("rare", int(rng.integers(2**31))).fit(X[split.train], y[split.train])
    queries = X[split.test]
    return measure(y[split.test], model.predict_proba(queries)[:, 1], model.predict(queries))


def choose(result: dict[str, Any], method: str, classifier: str, how: str = "tuned") -> Floats:
    """Return a method's test metrics at the setting, and KNN's k, of the best F1.

    "tuned" judges F1 inside the training rows. "balanced" does too, but holds a sampler to its last
    setting, which makes the classes equal. "optimistic" judges it on the test rows themselves.
    """
    place = SETTINGS[method], CLASSIFIERS[classifier]
    test = np.asarray(result["test"])[place]
    judged = test[..., 0] if how == "optimistic" else np.asarray(result["inner"])[place]
    if how == "balanced" and method in SAMPLERS and method != "oss":
        test, judged = test[-1:], judged[-1:]
    return np.asarray(test[np.unravel_index(judged.argmax(), judged.shape)])


def standardise(X: Floats, queries: Floats) -> tuple[Floats, Floats]:
    """Scale both by the mean and deviation of `X`."""
    mean, deviation = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
    return (X - mean) / deviation, (queries - mean) / deviation


def _predict_settings(
    X: Floats, y: Ints, queries: Floats, seed: int, flip_neighbors: int | None
) -> Iterator[Floats]:
    """Yield `predict_all` for each of the rows that SETTINGS lays out."""
    if flip_neighbors is None:
        chances = predict_mlp(X, y, X, seed)
    else:
        chances = y[find_neighbors(X, X, flip_neighbors)].mean(axis=1)
    neighbors = find_neighbors(X, queries)
    for labels in (y, *flip_labels(chances, y, THRESHOLDS, seed)):
        yield predict_all(X, labels, queries, seed, neighbors)
    for sampler in _samplers(len(y) - int(y.sum()), int(y.sum()), seed):
        sample = X, y
        # ADASYN refuses where it would add no row, which is to leave the rows as they are.
        with suppress(*(RuntimeError, ValueError) if isinstance(sampler, ADASYN) else ()):
            sample = sampler.fit_resample(X, y)
        yield predict_all(*sample, queries, seed)


def _samplers(n_common: int, n_rare: int, seed: int) -> list[Any]:
    """Return the settings of SAMPLERS in order, each from the mildest to the strongest.

    The classes' ratio climbs to 1 in equal factors: the best is often just above the table's own.
    """

    def sizes(start: int, end: int, n_steps: int) -> list[int]:
        return [round(size) for size in np.geomspace(start, end, n_steps + 1)[1:]]

    grown = [
        ({1: size}, min(k, n_rare - 1))
        for size in sizes(n_rare, max(n_rare, n_common), N_SETTINGS // 2)
        for k in (15, 5)
    ]
    thinned = [{0: size} for size in sizes(n_common, min(n_rare, n_common), N_SETTINGS)]
    # With nearly as many centres as rows, k-means++ would cost far more than all the classifiers.
    k_means = KMeans(init="random", n_init=1, max_iter=20, random_state=seed)
    samplers = [
        *(SMOTE(sampling_strategy=size, k_neighbors=k) for size, k in grown),
        *(ADASYN(sampling_strategy=size, n_neighbors=k) for size, k in grown),
        *(BorderlineSMOTE(sampling_strategy=size, k_neighbors=k) for size, k in grown),
        *(OneSidedSelection(n_seeds_S=round(n)) for n in np.linspace(30, 2, N_SETTINGS)),
        *(ClusterCentroids(sampling_strategy=size, estimator=k_means) for size in thinned),
        *(RandomUnderSampler(sampling_strategy=size) for size in thinned),
    ]
    for sampler in samplers:
        sampler.random_state = seed
    return samplers

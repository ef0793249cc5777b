"""The DBUBoost paper's protocol: one five-fold cross-validation of a table under one noise."""

from itertools import product
from typing import Any

import numpy as np
import polars as pl

from rarebird._types import Ints
from rarebird.baselines import RUSBoostClassifier
from rarebird.data.folds import make_folds
from rarebird.data.frames import as_frame
from rarebird.data.noise import add_attribute_noise, add_class_noise
from rarebird.data.schema import Schema
from rarebird.data.training import TrainingData
from rarebird.evaluation.methods import make_classifier
from rarebird.methods.boosting import boost_m2
from rarebird.methods.dbu import Neighborhoods
from rarebird.methods.dbu_search import MAJORITY_GRID, MINORITY_GRID
from rarebird.metrics.scores import Counts, balanced_accuracy, confusion_matrix
from rarebird.papers.tables import DBUBOOST_TABLES, load_binary
from rarebird.scoring.scorer import Scorer

PEERS = ("rusboost", "eusboost", "cbuboost", "rhsboost", "dbscan_knn", "ee_kf", "smote_ipf")
# Each setting's share of class noise and of attribute noise.
NOISES = {
    "none": (0.0, 0.0),
    "class20": (0.2, 0.0),
    "class40": (0.4, 0.0),
    "attribute20": (0.0, 0.2),
    "attribute40": (0.0, 0.4),
}
K_PAIRS = tuple(product(MAJORITY_GRID, MINORITY_GRID))
N_FOLDS, _N_BOOSTS = 5, 10


def cross_validate(
    table: str, noise: str, noisy_tests: bool, rng: np.random.Generator
) -> dict[str, Any]:
    """Return each method's balanced accuracy, in percent, as the mean of five folds.

    "every_k" lists DBUBoost's at each of K_PAIRS, and "every_seed" RUSBoost's under as many seeds.
    Noise goes into the training folds alone or, with `noisy_tests`, into the whole table.
    """
    X, y = load_binary(table)
    if noisy_tests:
        X, y = corrupt(X, y, noise, rng)
    folds = []
    for train, test in make_folds(y, N_FOLDS, rng):
        known = corrupt(X[train], y[train], "none" if noisy_tests else noise, rng)
        predictions = _predict_by_name(*known, X[test], DBUBOOST_TABLES[table], rng)
        predictions |= _predict_by_chance(*known, X[test], rng)
        folds.append({name: _score(y[test], labels) for name, labels in predictions.items()})
    return {name: np.mean([fold[name] for fold in folds], axis=0).tolist() for name in folds[0]}


def corrupt(
    X: pl.DataFrame, y: Ints, noise: str, rng: np.random.Generator
) -> tuple[pl.DataFrame, Ints]:
    """Return a table with one of NOISES."""
    class_share, attribute_share = NOISES[noise]
    noisy = add_attribute_noise(X, attribute_share, rng) if attribute_share else X
    return noisy, add_class_noise(y, class_share, rng)


def _predict_by_name(
    X: pl.DataFrame, y: Ints, queries: pl.DataFrame, k: tuple[int, int], rng: np.random.Generator
) -> dict[str, Ints]:
    seed = int(rng.integers(2**31))
    models = {name: make_classifier(name, seed) for name in (*PEERS, "dbuboost", "rare")}
    models["ee_kf"].set_params(k_neighbors=k[1])
    models["dbuboost"].set_params(k_majority=k[0], k_minority=k[1])
    models["rare"].set_params(goal="balanced_accuracy")
    models["dbuboost_cv"] = make_classifier("dbuboost", seed)
    models["dbuboost_cv"].set_params(k_majority="auto", k_minority="auto")
    return {name: model.fit(X, y).predict(queries) for name, model in models.items()}


def _predict_by_chance(
    X: pl.DataFrame, y: Ints, queries: pl.DataFrame, rng: np.random.Generator
) -> dict[str, Ints]:
    """Predict at every pair of K, sharing one search, and with as many RUSBoosts as a control."""
    schema = Schema.infer(as_frame(X))
    data = TrainingData(schema.encode(as_frame(X)), y, np.ones(len(y)), schema.n_values, 2, 2)
    rows = schema.encode(as_frame(queries))
    neighborhoods = Neighborhoods(data, max(MAJORITY_GRID), max(MINORITY_GRID))

    def boost(pair: tuple[int, int]) -> Scorer:
        analysis = neighborhoods.analyse(*pair)
        return boost_m2(data, lambda weights: analysis.draw_rows(rng), None, _N_BOOSTS, rng)

    families = {
        "every_k": [boost(pair) for pair in K_PAIRS],
        "every_seed": [RUSBoostClassifier().fit_scorer(data, rng) for _ in K_PAIRS],
    }
    return {
        name: np.array([scorer.scores(rows).argmax(axis=1) for scorer in scorers])
        for name, scorers in families.items()
    }


def _score(y: Ints, predicted: Ints) -> Any:
    confusions = np.apply_along_axis(lambda row: confusion_matrix(y, row, 2), -1, predicted)
    return 100 * balanced_accuracy(Counts.of_confusion(confusions))

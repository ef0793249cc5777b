"""Everything public, each beside its nearest peer.

A side maps a table to the call that is timed, or to a command line. A peer's time includes
filling blanks and coding text, which ours do for themselves. Where no library has a method, its
peer is the nearest chain of library parts.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
import polars as pl
from imbens import ensemble as imbens
from imblearn import combine, ensemble, over_sampling, under_sampling
from scripts import compared, encoded, label_quality, lightgbm, with_cut
from sklearn.cluster import DBSCAN, MiniBatchKMeans
from sklearn.datasets import make_blobs
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestNeighbors
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

import rarebird
from rarebird import baselines
from rarebird.evaluation.methods import make_classifier, make_sampler
from rarebird.report import make_report

MODEL_ROWS = 100_000  # The models that score a table are trained on at most this many of its rows.


class Task(NamedTuple):
    ours: Callable
    peer: str = ""
    theirs: Callable | None = None
    any_kind: bool = False  # It reads no columns, so one kind of table will do.


def fits(model):
    return lambda table: partial(model.fit, table.X, table.y)


def resamples(sampler):
    return lambda table: partial(sampler.fit_resample, table.X, table.y)


def calls(function, **options):
    return lambda table: partial(function, table.X, table.y, **options)


def method(name, peer, *steps, distances=False):
    return Task(fits(make_classifier(name, 0)), peer, fits(encoded(*steps, distances=distances)))


def sampler(ours, peer, theirs):
    return Task(resamples(ours), peer, resamples(encoded(theirs, distances=True)))


def our_model(table):
    X, y = table.X[:MODEL_ROWS], table.y[:MODEL_ROWS]
    named = pd.DataFrame(X).rename(columns=lambda name: f"c{name}")
    model = rarebird.RareClassifier(random_state=0)
    return table.made("ours.rarebird", lambda path: rarebird.save(model.fit(named, y), path))


def their_model(table):
    X, y = table.X[:MODEL_ROWS], table.y[:MODEL_ROWS]
    return table.made("theirs.joblib", lambda path: joblib.dump((lightgbm().fit(X, y), 0.5), path))


def our_scoring(table):
    X = table.X.add_prefix("c") if isinstance(table.X, pd.DataFrame) else table.X
    return partial(rarebird.load(our_model(table)).predict_proba, X)


def round_trip(find, write, read):
    def side(table):
        model, path = read(find(table)), table.folder / "copy"
        return lambda: (write(model, path), read(path))

    return side


def command(name, *words, scores=False):
    def ours(table):
        output = table.folder / ("out.rarebird" if name == "fit" else "out.csv")
        line = [word.format(output=output) for word in words]
        model = [our_model(table)] if scores else []
        return [sys.executable, "-m", "rarebird", name, *model, table.csv, *line]

    def theirs(table):
        script, model = Path(__file__).with_name("scripts.py"), scores and their_model(table)
        return [sys.executable, script, name, table.csv, str(model), table.folder / "out.csv"]

    return Task(ours, "A polars and scikit-learn script", theirs)


def neighbours(X, y, only_rare=False):
    points = encoded(distances=True).fit_transform(X)
    search = NearestNeighbors(n_neighbors=5 if only_rare else 15, n_jobs=-1).fit(points)
    return search.kneighbors(points[y == 1] if only_rare else None)


def thinned_by_density(X, y):
    return DBSCAN(min_samples=12, n_jobs=-1).fit(encoded(distances=True).fit_transform(X)[y == 0])


def searched(X, y, trees):
    """An MLP for the flips, and a search like LNR's, of ten settings on four folds."""
    mlp = MLPClassifier((5, 10, 5), early_stopping=True)
    points = encoded(distances=True).fit_transform(X)
    mlp.fit(points, y)
    search, grid = partial(GridSearchCV, scoring="f1", cv=4), np.geomspace(1, 30, 10)
    if trees:
        return search(lightgbm(), {"scale_pos_weight": grid}).fit(X, y)
    return search(mlp, {"alpha": grid / 1000}).fit(points, y)


def flip_rates(table):
    probabilities = np.random.default_rng(0).dirichlet([9, 1], len(table.y))
    return partial(rarebird.flip_rates, probabilities, table.y, 2.0)


def rank_methods(table):
    results = rarebird.compare(table.X[:500], table.y[:500], ["c45", "logistic", "rusboost"])
    return partial(rarebird.rank_methods, results)


def report(table):
    model = rarebird.RareClassifier(random_state=0).fit(table.X, table.y)
    return partial(make_report, model, table.X, table.y)


TREE = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
BOOST = AdaBoostClassifier(TREE, n_estimators=10)
RUSBOOST = ensemble.RUSBoostClassifier(TREE, n_estimators=10, random_state=0)
ENN = under_sampling.EditedNearestNeighbours(n_neighbors=15, n_jobs=-1)
SMOTE, SMOTE_ENN = over_sampling.SMOTE(random_state=0), combine.SMOTEENN(random_state=0, n_jobs=-1)
CENTRES = under_sampling.ClusterCentroids(estimator=MiniBatchKMeans(), voting="hard")
ROSE = over_sampling.RandomOverSampler(shrinkage=1, random_state=0)
TARGET, OUTPUT = ("--target", "target"), ("--output", "{output}")

TASKS = {
    "RareClassifier": Task(
        fits(make_classifier("rare", 0)), "LightGBM with a cut", calls(with_cut)
    ),
    "predict_proba": Task(
        our_scoring,
        "One LightGBM model",
        lambda table: partial(joblib.load(their_model(table))[0].predict_proba, table.X),
    ),
    "audit_labels": Task(
        calls(rarebird.audit_labels, random_state=0), "cleanlab on LightGBM", calls(label_quality)
    ),
    "C45Classifier": method("c45", "scikit-learn's tree", TREE),
    "HVDMNeighbors": Task(
        calls(lambda X, y: rarebird.HVDMNeighbors().fit(X, y).kneighbors()),
        "NearestNeighbors",
        calls(neighbours),
    ),
    "DBUSampler": sampler(make_sampler("dbu", 0), "ENN", ENN),
    "DBUBoostClassifier": method("dbuboost", "ENN, RUSBoost", ENN, RUSBOOST, distances=True),
    "LNRSampler": Task(
        resamples(make_sampler("lnr", 0)), "MLP, grid search", calls(searched, trees=False)
    ),
    "LNRClassifier": Task(
        fits(make_classifier("lnr", 0)), "MLP, grid search", calls(searched, trees=True)
    ),
    "LogisticClassifier": method(
        "logistic", "LogisticRegression", LogisticRegression(max_iter=1000), distances=True
    ),
    "RUSBoostClassifier": method("rusboost", "imbalanced-learn", RUSBOOST),
    "UnderBaggingClassifier": method(
        "underbagging", "imbalanced-learn", ensemble.BalancedBaggingClassifier(TREE, n_jobs=-1)
    ),
    "EasyEnsembleClassifier": method(
        "easyensemble", "imbalanced-learn", ensemble.EasyEnsembleClassifier(4, BOOST, n_jobs=-1)
    ),
    "EEKFClassifier": method(
        "ee_kf", "EasyEnsemble", ensemble.EasyEnsembleClassifier(10, BOOST, n_jobs=-1)
    ),
    "BalanceCascadeClassifier": method(
        "balancecascade", "imbalanced-ensemble", imbens.BalanceCascadeClassifier(BOOST, 4)
    ),
    "SelfPacedEnsembleClassifier": method(
        "self_paced", "imbalanced-ensemble", imbens.SelfPacedEnsembleClassifier(TREE, 10)
    ),
    "SMOTEBoostClassifier": method("smoteboost", "SMOTE, AdaBoost", SMOTE, BOOST, distances=True),
    "RHSBoostClassifier": method("rhsboost", "ROSE, AdaBoost", ROSE, BOOST),
    "CBUBoostClassifier": method("cbuboost", "Centroids, AdaBoost", CENTRES, BOOST, distances=True),
    "EUSBoostClassifier": Task(fits(make_classifier("eusboost", 0))),
    "DBSCANKNNClassifier": Task(
        fits(make_classifier("dbscan_knn", 0)), "DBSCAN", calls(thinned_by_density)
    ),
    "SMOTEIPFSampler": sampler(make_sampler("smote_ipf", 0), "SMOTEENN", SMOTE_ENN),
    "SMOTEIPFClassifier": method("smote_ipf", "SMOTEENN, a tree", SMOTE_ENN, TREE, distances=True),
    "AdaptedSampler": sampler(baselines.AdaptedSampler(SMOTE), "The SMOTE that it wraps", SMOTE),
    "ResampledClassifier": method(
        "rus", "The parts that it wraps", under_sampling.RandomUnderSampler(), lightgbm()
    ),
    "minority_profile": Task(
        calls(rarebird.minority_profile), "NearestNeighbors", calls(neighbours, only_rare=True)
    ),
    "compare": Task(calls(rarebird.compare, methods=["lightgbm"]), "A loop", calls(compared)),
    "make_report": Task(report),
    "read_table": Task(
        lambda table: partial(rarebird.read_table, table.csv),
        "polars",
        lambda table: partial(pl.read_csv, table.csv),
    ),
    "save and load": Task(
        round_trip(our_model, rarebird.save, rarebird.load),
        "joblib on one LightGBM model",
        round_trip(their_model, joblib.dump, joblib.load),
    ),
    "add_attribute_noise": Task(lambda table: partial(rarebird.add_attribute_noise, table.X, 0.1)),
    "add_class_noise": Task(lambda t: partial(rarebird.add_class_noise, t.y, 0.1), any_kind=True),
    "flip_rates": Task(flip_rates, any_kind=True),
    "rank_methods": Task(rank_methods, any_kind=True),
    "make_gaussians": Task(
        lambda table: partial(rarebird.make_gaussians, len(table.y)),
        "make_blobs",
        lambda table: partial(make_blobs, len(table.y), 5, centers=2),
        any_kind=True,
    ),
    "rarebird fit": command("fit", *TARGET, "--model", "{output}"),
    "rarebird predict": command("predict", *OUTPUT, scores=True),
    "rarebird evaluate": command("evaluate", *TARGET, scores=True),
    "rarebird audit": command("audit", *TARGET, *OUTPUT),
    "rarebird resample": command("resample", *TARGET, "--method", "dbu", *OUTPUT),
    "rarebird compare": command("compare", *TARGET, "--method", "lightgbm"),
}

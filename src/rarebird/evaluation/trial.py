"""One method on one fold: train it, time it and score it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import numpy as np
from numba.core.event import install_timer

from rarebird._types import Floats, Ints
from rarebird.baselines.cost import SlowMethodWarning
from rarebird.data.findings import DataWarning
from rarebird.evaluation.entrants import Entrant
from rarebird.evaluation.fitting import fit_entrant
from rarebird.evaluation.splits import Rows, Split
from rarebird.metrics import scores
from rarebird.metrics.goals import parse_goal

TIMES = ("fit_seconds", "predict_seconds")
_BY_GOAL = ("f1", "balanced_accuracy", "gmean", "mcc")


def metric_names(goal: str) -> list[str]:
    """Name what a trial measures: the usual metrics, and the goal's own."""
    names = (*_BY_GOAL, "precision", "recall", "alert_rate", "average_precision", "roc_auc")
    return list(dict.fromkeys((*names, parse_goal(goal).metric)))


def run_trial(entrant: Entrant, split: Split, goal: str) -> dict[str, Any]:
    """Return the metrics and times on the held-out rows, or the `error` that stopped the method."""
    train = split.noise.corrupt(split.rows.take(split.fold.train), split.seed)
    test = split.rows.take(split.fold.test)
    times: dict[str, float] = {}
    try:
        with warnings.catch_warnings():
            # The whole table has had its warnings, and a fold's drift is no news.
            warnings.simplefilter("ignore", DataWarning)
            warnings.simplefilter("ignore", SlowMethodWarning)
            with _timing(times, "fit_seconds"):
                model = fit_entrant(entrant, train, goal, split.seed)
            probabilities = model.probabilities(test.X)
            with _timing(times, "predict_seconds"):
                predicted = model.predict(test.X)
        return {**_measure(probabilities, predicted, test, goal), **times, "error": None}
    except Exception as error:
        return {"error": " ".join(f"{type(error).__name__}: {error}".split())}


@contextmanager
def _timing(times: dict[str, float], name: str) -> Iterator[None]:
    """Record the wall time of a block, less what numba spent compiling or loading kernels."""
    compiling: list[float] = []
    start = perf_counter()
    with install_timer("numba:compiler_lock", compiling.append):
        yield
    times[name] = perf_counter() - start - sum(compiling)


def _measure(probabilities: Floats, predicted: Ints, test: Rows, goal: str) -> dict[str, float]:
    if not np.isfinite(probabilities).all():
        raise ValueError("The estimator's scores contain NaN or infinity.")
    confusion = scores.confusion_matrix(test.y, predicted, len(test.classes))
    counts = scores.Counts.of_confusion(confusion)
    goals = map(parse_goal, (*_BY_GOAL, goal))
    ranking = probabilities[:, test.rare], test.y == test.rare
    return {
        **{each.metric: float(each.measure(counts, test.rare)) for each in goals},
        "precision": float(scores.precision(counts, test.rare)),
        "recall": float(scores.recall(counts, test.rare)),
        "alert_rate": float(scores.alert_rate(counts, test.rare)),
        "average_precision": scores.average_precision(*ranking),
        "roc_auc": scores.roc_auc(*ranking),
    }

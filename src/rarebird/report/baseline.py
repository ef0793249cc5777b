"""The plain logistic model on a fitted model's own folds, and which of the two is ahead."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from rarebird._compiled import serial_blas
from rarebird._types import Floats, Ints
from rarebird.data.training import order_by_size
from rarebird.evaluation.methods import make_classifier
from rarebird.learners.foreign import as_learner
from rarebird.metrics.estimate import CONFIDENCE, Bootstrap, Estimate, Interval, estimate
from rarebird.metrics.goals import Goal
from rarebird.metrics.scores import Counts
from rarebird.rare.classifier import RareClassifier
from rarebird.rare.crossfit import cross_fit_estimator
from rarebird.rare.table import CleanTable
from rarebird.report.curves import Sweep, Trial, sweep_cuts


class Baseline(NamedTuple):
    """The logistic model's results. `gain` is the model's lead in the goal's metric.

    A side that clearly misses the goal's floor, while the other keeps it, loses `by_floor`.
    """

    estimate: Estimate
    sweep: Sweep
    gain: Interval
    winner: Literal["model", "logistic"] | None
    by_floor: bool


def compare_with_logistic(model: RareClassifier, table: CleanTable, trial: Trial) -> Baseline:
    """Train, calibrate, cut and check a logistic model exactly as `model` was."""
    goal, rare, splits = model.estimate_.goal, trial.rare, model.validation_.splits
    data, _ = order_by_size(table.data)
    learn = as_learner(make_classifier("logistic"), data)
    fitted = cross_fit_estimator(data, learn, splits, np.random.default_rng(0))
    validation = replace(model.validation_, logits=fitted.logits, prior=fitted.prior)
    rival = Trial.run(validation, goal, rare)
    groups = None if splits.groups is None else splits.groups[trial.rows]
    with serial_blas():
        result = estimate(goal, rival.scored, rival.predicted, rare, groups, rival.counts)
        threshold = validation.cut(goal, rare).decision.threshold
        gain = paired_gain(goal, trial, rival, groups)
    ours_fails, theirs_fails = _misses_floor(model.estimate_), _misses_floor(result)
    by_floor = ours_fails != theirs_fails
    ahead, behind = (theirs_fails, ours_fails) if by_floor else (gain.low > 0, gain.high < 0)
    sweep = sweep_cuts(rival, threshold)
    return Baseline(
        result, sweep, gain, "model" if ahead else "logistic" if behind else None, by_floor
    )


def paired_gain(goal: Goal, ours: Trial, theirs: Trial, groups: Ints | None) -> Interval:
    """Measure by how much `ours` serves the goal better, on the same rows.

    Both are judged on the same resamples of rows or groups. Two separate ranges would overlap even
    where one side is steadily ahead.
    """
    probabilities, y, weights = ours.scored
    n_classes, bootstrap = probabilities.shape[1], Bootstrap(len(y), groups)

    def resampled(classes: Ints, amounts: Floats) -> Floats:
        """The totals of the rows as they are, then of each resample."""
        as_they_are = np.bincount(classes, amounts, n_classes)
        return np.vstack([as_they_are, bootstrap.totals(classes, amounts, n_classes)])

    def measure(predicted: Ints) -> Floats:
        right = resampled(y, weights * (predicted == y))
        counts = Counts(right, resampled(predicted, weights), resampled(y, weights))
        return goal.measure(counts, ours.rare)

    gains = measure(ours.predicted) - measure(theirs.predicted)
    gains = -gains if goal.kind == "cost" else gains
    # Resampling cannot conjure a row that goes the other way, so a lead on one or two rows would
    # pass for certain. The spread, taken evenly about the gain, does not have that fault.
    reach = float(ndtri((1 + CONFIDENCE) / 2) * gains[1:].std())
    return Interval(float(gains[0]), float(gains[0] - reach), float(gains[0] + reach))


def _misses_floor(result: Estimate) -> bool:
    goal = result.goal
    return goal.kind in ("recall", "precision") and result[goal.kind].high < goal.level

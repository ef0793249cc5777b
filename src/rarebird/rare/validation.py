"""From held-out logits to calibrated probabilities, a cut, and an honest estimate of both."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rarebird._types import Floats, Ints
from rarebird.data.folds import Fold
from rarebird.metrics.cuts import Cut, Scored, choose_cut
from rarebird.metrics.estimate import Estimate, estimate
from rarebird.metrics.goals import Goal
from rarebird.rare.blend import Blend, fit_blend
from rarebird.rare.crossfit import Splits
from rarebird.rare.label_noise import fit_noise_model
from rarebird.rare.thinning import LARGE_TABLE, hardness_of, thin_easy_rows
from rarebird.rare.views import Steps
from rarebird.scoring.dense import DenseEncoding
from rarebird.scoring.links import Softmax
from rarebird.scoring.network import Networks
from rarebird.scoring.recheck import lead_over_first_class
from rarebird.scoring.scorer import Chain

# Logits at which a calibration curve is tabulated: dense near 0, and reaching past any real one.
KNOTS = 2 * np.sinh(np.linspace(-5, 5, 161))
_ENOUGH_ROWS = 8000
_STAND_INS_PER_FOLD = 20_000
# The share of rows that every fold's models see: a multiple of those outside the largest class,
# but no less than the least. Past the most, little time would be saved.
_RECHECKED_PER_RARE, _LEAST_RECHECKED, _MOST_RECHECKED = 5, 0.1, 0.5


class Calibration(NamedTuple):
    """The blend, and the steps from its weighted sum to the user's classes' probabilities."""

    blend: Blend
    steps: Steps

    def probabilities(self, logits: Floats, blend: Blend | None = None) -> Floats:
        """Calibrate (rows, members, outputs) logits, after another `blend` if one is given."""
        return Chain(self.steps).scores((blend or self.blend).apply(logits) - self.blend.biases)


def stretch_and_shift(factor: float, shifts: Floats) -> Networks:
    """Return the step that multiplies logits by `factor`, and adds one of `shifts` to each."""
    return Networks((factor * np.eye(len(shifts))[None],), (shifts[None, None],))


def calibrate(logits: Floats, y: Ints, weights: Floats, order: Ints, prior: Floats) -> Calibration:
    """Fit the blend and, for two classes, a curve that allows for wrong labels.

    `y` numbers the classes by size; the user's class c is number `order[c]`.
    """
    if len(y) > _ENOUGH_ROWS:
        hardness = hardness_of(logits.mean(axis=1), y)
        rows, weights = thin_easy_rows(hardness, y, weights, _ENOUGH_ROWS)
        logits, y = logits[rows], y[rows]
    blend = fit_blend(logits, y, weights, len(order), prior)
    if len(order) > 2:
        return Calibration(blend, (stretch_and_shift(1.0, blend.biases), Softmax(order)))
    noise = fit_noise_model(blend.apply(logits)[:, 0], y == 1, weights)
    # The slight slope keeps rows in order where the curve has flattened against its floor.
    heights = noise.label_logits(KNOTS) + 0.002 * KNOTS
    return Calibration(blend, (DenseEncoding.curve(KNOTS - blend.biases, heights), Softmax(order)))


@dataclass(frozen=True)
class Validation:
    """Every member's logits on the rows that it held out. See `calibrate` for the other fields.

    In a sample of a larger table, `counts` says how many of its rows each row stands for.
    """

    logits: Floats
    y: Ints
    weights: Floats
    order: Ints
    prior: Floats
    splits: Splits
    counts: Floats | None = None

    @cached_property
    def rows(self) -> Ints:
        """The rows that were held out: all of them, except the earliest under time."""
        return np.sort(np.concatenate([fold.test for fold in self.splits.folds]))

    @property
    def by_size(self) -> Ints:
        """The user's class for each number in `y`: from the largest to the smallest."""
        return np.argsort(self.order)

    @cached_property
    def calibration(self) -> Calibration:
        """The calibration for new rows."""
        return self._calibrate(self._stand_ins(self.rows))

    @property
    def scored(self) -> Scored:
        """`rows` under that calibration."""
        return self._score(self.calibration, self.rows, self.weights)

    @property
    def recheck_from(self) -> float | None:
        """The blend's lead below which one fold's models are enough for a new row, if any.

        Each row here was scored by one fold's models, so the estimate holds for those alone.
        """
        if len(self.y) < LARGE_TABLE:
            return None
        rows = self._stand_ins(self.rows)
        weights, blend = self._stand_in_weights[rows], self.calibration.blend
        rare_share = np.average(self.y[rows] > 0, weights=weights)
        share = max(_RECHECKED_PER_RARE * rare_share, _LEAST_RECHECKED)
        if share > _MOST_RECHECKED:
            return None
        leads = lead_over_first_class(blend.apply(self.logits[rows]) - blend.biases)
        return float(np.quantile(leads, 1 - share, weights=weights, method="inverted_cdf"))

    def cut(self, goal: Goal, rare: int) -> Cut:
        """Choose the decision for new rows."""
        return self._cut(goal, rare, self.calibration, self._stand_ins(self.rows))

    def honest(self, goal: Goal, rare: int) -> tuple[Ints, Scored, Ints]:
        """Return rows, their probabilities, and their predicted classes, all out of sample.

        Each fold is scored with a blend and a cut that only the other folds chose. The reported
        probabilities all pass through the final curve, which keeps their order. Each fold's own
        would level off at its own height, and rank the surest rows by their fold.
        """
        probabilities, predicted = [], []
        usual_logit = self.calibration.blend.apply(self.logits[self.rows]).mean(axis=0)
        for (train, test), calibration in self._trials:
            decision = self._cut(goal, rare, calibration, train).decision
            predicted.append(decision.apply(calibration.probabilities(self.logits[test])))
            blend = calibration.blend
            if self.splits.is_even:
                # A fold that holds out more rare rows trained on fewer, and would score low.
                drift = blend.apply(self.logits[test]).mean(axis=0) - usual_logit
                blend = blend._replace(biases=blend.biases - drift)
            probabilities.append(self.calibration.probabilities(self.logits[test], blend))
        rows = np.concatenate([fold.test for fold, _ in self._trials])
        scored = Scored(np.concatenate(probabilities), self._labels[rows], self.weights[rows])
        return rows, scored, np.concatenate(predicted)

    def estimate(self, goal: Goal, rare: int) -> Estimate:
        """Estimate how the whole recipe, cut included, will do on new rows."""
        rows, scored, predicted = self.honest(goal, rare)
        groups = None if self.splits.groups is None else self.splits.groups[rows]
        return estimate(goal, scored, predicted, rare, groups, self.counts_of(rows))

    def counts_of(self, rows: Ints) -> Floats:
        """Return how many of the table's rows each of these stands for."""
        return np.ones(len(rows)) if self.counts is None else self.counts[rows]

    @cached_property
    def _trials(self) -> list[tuple[Fold, Calibration]]:
        # Under time this leaves each fold its past alone, and the first fold nothing.
        folds = [Fold(self._stand_ins(train), test) for train, test in self.splits.folds]
        return [(fold, self._calibrate(fold.train)) for fold in folds if len(fold.train)]

    @cached_property
    def _stand_in_weights(self) -> Floats:
        """Each row's weight in choosing blends and cuts, which is 0 unless it was held out.

        In a large fold, the hard rows and a sample of the easy ones stand in for all.
        """
        weights = np.zeros(len(self.y))
        for _, test in self.splits.folds:
            if len(self.y) < LARGE_TABLE:
                weights[test] = self.weights[test]
                continue
            y = self.y[test]
            hardness = hardness_of(self.logits[test].mean(axis=1), y)
            picks, new_weights = thin_easy_rows(
                hardness, y, self.weights[test], _STAND_INS_PER_FOLD
            )
            weights[test[picks]] = new_weights
        return weights

    def _stand_ins(self, rows: Ints) -> Ints:
        return np.asarray(rows[self._stand_in_weights[rows] > 0])

    def _calibrate(self, rows: Ints) -> Calibration:
        weights = self._stand_in_weights[rows]
        return calibrate(self.logits[rows], self.y[rows], weights, self.order, self.prior)

    def _cut(self, goal: Goal, rare: int, calibration: Calibration, rows: Ints) -> Cut:
        return choose_cut(goal, self._score(calibration, rows, self._stand_in_weights), rare)

    @cached_property
    def _labels(self) -> Ints:
        return self.by_size[self.y]

    def _score(self, calibration: Calibration, rows: Ints, weights: Floats) -> Scored:
        probabilities = calibration.probabilities(self.logits[rows])
        return Scored(probabilities, self._labels[rows], weights[rows])

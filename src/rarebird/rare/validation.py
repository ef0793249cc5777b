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
from rarebird.rare.views import Steps
from rarebird.scoring.dense import DenseEncoding
from rarebird.scoring.links import Softmax, to_probabilities
from rarebird.scoring.network import Networks
from rarebird.scoring.scorer import Chain

# Logits at which a calibration curve is tabulated: dense near 0, and reaching past any real one.
KNOTS = 2 * np.sinh(np.linspace(-5, 5, 161))
_ENOUGH_ROWS = 8000


class Calibration(NamedTuple):
    """The blend, and the steps from its weighted sum to the user's classes' probabilities."""

    blend: Blend
    steps: Steps

    def probabilities(self, logits: Floats, blend: Blend | None = None) -> Floats:
        """Calibrate (rows, members, outputs) logits, after another `blend` if one is given."""
        return Chain(self.steps).scores((blend or self.blend).apply(logits) - self.blend.biases)


def thin_easy_rows(hardness: Floats, y: Ints, weights: Floats, n_rows: int) -> tuple[Ints, Floats]:
    """Pick rows that stand for a large table, and their new weights.

    The hardest of each class are all kept, and the rest evenly sampled along their order.
    """
    limit = n_rows // max(y.max(), 1) + 500
    rows, new_weights = [], []
    for label in np.unique(y):
        members = np.flatnonzero(y == label)
        members = members[np.argsort(-hardness[members])] if len(members) > limit else members
        hard, easy = members[: limit // 2], members[limit // 2 :]
        stride = 1 + 2 * len(easy) // limit
        sampled = easy[stride // 2 :: stride]
        rows += [hard, sampled]
        scale = weights[easy].sum() / weights[sampled].sum() if len(sampled) else 1
        new_weights += [weights[hard], weights[sampled] * scale]
    return np.concatenate(rows), np.concatenate(new_weights)


def calibrate(logits: Floats, y: Ints, weights: Floats, order: Ints, prior: Floats) -> Calibration:
    """Fit the blend and, for two classes, a curve that allows for wrong labels.

    `y` numbers the classes by size; the user's class c is number `order[c]`.
    """
    if len(y) > _ENOUGH_ROWS:
        rough = to_probabilities(logits.mean(axis=1))
        rows, weights = thin_easy_rows(-rough[np.arange(len(y)), y], y, weights, _ENOUGH_ROWS)
        logits, y = logits[rows], y[rows]
    blend = fit_blend(logits, y, weights, len(order), prior)
    if len(order) > 2:
        shift = Networks((np.eye(len(order))[None],), (blend.biases[None, None],))
        return Calibration(blend, (shift, Softmax(order)))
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

    @cached_property
    def calibration(self) -> Calibration:
        """The calibration for new rows."""
        return self._calibrate(self.rows)

    @cached_property
    def scored(self) -> Scored:
        """`rows` under that calibration. They choose the cut for new rows."""
        return self._score(self.calibration, self.rows)

    def cut(self, goal: Goal, rare: int) -> Cut:
        """Choose the decision for new rows."""
        return choose_cut(goal, self.scored, rare)

    def honest(self, goal: Goal, rare: int) -> tuple[Ints, Scored, Ints]:
        """Return rows, their probabilities, and their predicted classes, all out of sample.

        Each fold is scored with a blend and a cut that only the other folds chose. The reported
        probabilities all pass through the final curve, which keeps their order. Each fold's own
        would level off at its own height, and rank the surest rows by their fold.
        """
        probabilities, predicted = [], []
        usual_logit = self.calibration.blend.apply(self.logits[self.rows]).mean(axis=0)
        for (train, test), calibration in self._trials:
            decision = choose_cut(goal, self._score(calibration, train), rare).decision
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
        held = np.zeros(len(self.y), dtype=np.bool_)
        held[self.rows] = True
        # Under time this leaves each fold its past alone, and the first fold nothing.
        folds = [Fold(train[held[train]], test) for train, test in self.splits.folds]
        return [(fold, self._calibrate(fold.train)) for fold in folds if len(fold.train)]

    def _calibrate(self, rows: Ints) -> Calibration:
        return calibrate(
            self.logits[rows], self.y[rows], self.weights[rows], self.order, self.prior
        )

    @cached_property
    def _labels(self) -> Ints:
        return np.argsort(self.order)[self.y]

    def _score(self, calibration: Calibration, rows: Ints) -> Scored:
        probabilities = calibration.probabilities(self.logits[rows])
        return Scored(probabilities, self._labels[rows], self.weights[rows])

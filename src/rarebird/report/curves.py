"""A model's out-of-sample results, summarised to a size that does not grow with the rows."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from rarebird._compiled import serial_blas
from rarebird._types import Array, Floats, Ints, Mask
from rarebird.metrics.cuts import Scored
from rarebird.metrics.estimate import CONFIDENCE
from rarebird.metrics.goals import Goal
from rarebird.metrics.scores import ratio
from rarebird.rare.classifier import RareClassifier
from rarebird.rare.validation import Validation

_CASE_STOPS, _ROW_STOPS = 120, 60
_MAX_DIGITS = 8
# Narrow at the bottom, where nearly all the rows of a table with a rare class lie.
_BAND_EDGES = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9)
# A band that is off by less than this misleads nobody, however sure its many rows make us.
_TOLERANCE = 0.05


class Trial(NamedTuple):
    """The rows behind an estimate, each scored and decided without the help of its own fold."""

    rows: Ints
    scored: Scored
    predicted: Ints
    rare: int
    counts: Floats | None = None

    @classmethod
    def run(cls, validation: Validation, goal: Goal, rare: int) -> "Trial":
        """Score and decide every row that can be checked."""
        with serial_blas():
            rows, scored, predicted = validation.honest(goal, rare)
        return cls(rows, scored, predicted, rare, validation.counts_of(rows))

    @classmethod
    def of(cls, model: RareClassifier) -> "Trial":
        """Return the trial behind `model.estimate_`."""
        estimate = checked(model).estimate_
        return cls.run(model.validation_, estimate.goal, estimate.rare)

    @property
    def scores(self) -> Floats:
        """Each row's probability of the rare class."""
        return self.scored.probabilities[:, self.rare]

    @property
    def is_case(self) -> Mask:
        """Whether each row is labelled as the rare class."""
        return np.asarray(self.scored.y == self.rare)


def checked(model: object) -> RareClassifier:
    """Refuse anything but a RareClassifier, since only that keeps its held-out rows."""
    if not isinstance(model, RareClassifier):
        raise ValueError(
            f"This needs a fitted RareClassifier, but got a {type(model).__name__}. A loaded model "
            "no longer has its folds. For another classifier, fit RareClassifier(estimator=...)."
        )
    return model


class Sweep(NamedTuple):
    """The results at a few hundred cuts, from the highest down. The estimate's are at `start`.

    `found` and `false_alarms` count rows; the shares use weights. With no alerts, `precision` is
    NaN. `base_rate` is the precision of flagging every row.
    """

    cuts: Floats
    found: Ints
    false_alarms: Ints
    recall: Floats
    precision: Floats
    start: int
    base_rate: float


def sweep_cuts(trial: Trial, threshold: float | None) -> Sweep:
    """Move the cut away from `threshold`, starting from the alerts that the trial raised.

    Each fold chose a cut of its own, so no single cut gives those alerts. A higher cut drops the
    ones that fall short of it, and a lower one adds every row that reaches it. The counts thus
    start at the estimate's and move one way only. Beyond the folds' cuts they are simply those of
    the rows that reach the cut. Without a threshold, the pivot is the cut with as many alerts.
    """
    order = np.argsort(-trial.scores)
    scores, is_case, weights = (
        trial.scores[order],
        trial.is_case[order],
        trial.scored.weights[order],
    )
    alerted = trial.predicted[order] == trial.rare
    pivot = threshold if threshold is not None else float(np.append(1.0, scores)[alerted.sum()])
    cuts = _round_cuts(scores, is_case)
    cuts = np.concatenate([cuts[cuts > pivot], [pivot], cuts[cuts < pivot]])
    start = int(np.count_nonzero(cuts > pivot))
    n_reaching = np.searchsorted(-scores, -cuts, side="right")

    def flagged(amounts: Array) -> Floats:
        kept, added = (np.append(0, np.cumsum(amounts * side)) for side in (alerted, ~alerted))
        higher, lower = kept[n_reaching[:start]], kept[-1] + added[n_reaching[start + 1 :]]
        return np.concatenate([higher, kept[-1:], lower])

    counts = 1.0 if trial.counts is None else trial.counts[order]
    found, false_alarms = (
        flagged(counts * c).round().astype(np.int64) for c in (is_case, ~is_case)
    )
    hits, alerts = flagged(weights * is_case), flagged(weights)
    # Every step of the slider must change something.
    n_alerts = found + false_alarms
    keep = (np.diff(n_alerts, prepend=-1) > 0) & (n_alerts != n_alerts[start])
    keep[start] = True
    return Sweep(
        cuts[keep],
        found[keep],
        false_alarms[keep],
        ratio(hits, hits[-1])[keep],
        np.where(alerts > 0, ratio(hits, alerts), np.nan)[keep],
        int(keep[:start].sum()),
        float(hits[-1] / alerts[-1]),
    )


def _round_cuts(scores: Floats, is_case: Mask) -> Floats:
    """Pick cuts among descending scores, down to 0, most of them where the curve turns.

    Each is a short decimal, so that the cut which is shown is the very one that was counted.
    """
    cases = np.flatnonzero(is_case)
    cases = cases[:: 1 + len(cases) // _CASE_STOPS]
    spread = np.geomspace(1, len(scores), _ROW_STOPS).astype(np.int64) - 1
    marks = np.unique(scores[np.concatenate([cases, np.maximum(cases - 1, 0), spread])])
    cuts = np.zeros(len(marks) - 1)
    for digits in range(_MAX_DIGITS, 1, -1):
        rounded = np.floor(marks[1:] * 10**digits) / 10**digits
        cuts = np.where(rounded > marks[:-1], rounded, cuts)
    return np.unique(np.append(cuts, 0.0))[::-1]


class Reliability(NamedTuple):
    """For each band of probabilities that has rows: what the model said, and what was so.

    `low` and `high` bound the `observed` share of cases. A band is `off` where the gap is both
    large and beyond chance.
    """

    n_rows: Ints
    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats
    off: Mask


def measure_reliability(trial: Trial) -> Reliability:
    """Compare the rare class's probabilities with its labels."""
    weights = trial.scored.weights
    _, bands = np.unique(np.digitize(trial.scores, _BAND_EDGES), return_inverse=True)
    n_rows = np.bincount(bands, trial.counts).round().astype(np.int64)
    totals = np.bincount(bands, weights)
    predicted = np.asarray(np.bincount(bands, weights * trial.scores) / totals)
    observed = np.asarray(np.bincount(bands, weights * trial.is_case) / totals)
    worth = totals**2 / np.bincount(bands, weights**2)  # Uneven weights count as fewer rows.

    def jeffreys_range(risk: float) -> tuple[Floats, Floats]:
        shape = worth * observed + 0.5, worth * (1 - observed) + 0.5
        low, high = betaincinv(*shape, risk / 2), betaincinv(*shape, 1 - risk / 2)
        return np.minimum(low, observed), np.maximum(high, observed)

    lowest, highest = jeffreys_range((1 - CONFIDENCE) / len(totals))
    off = ((predicted < lowest) | (predicted > highest)) & (abs(predicted - observed) > _TOLERANCE)
    return Reliability(n_rows, predicted, observed, *jeffreys_range(1 - CONFIDENCE), off)

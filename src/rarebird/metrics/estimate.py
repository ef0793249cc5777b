"""How well decisions do on labelled rows, with intervals."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rarebird._types import Floats, Ints, Mask
from rarebird._wording import counted
from rarebird.metrics import scores
from rarebird.metrics.cuts import Scored
from rarebird.metrics.goals import Goal
from rarebird.metrics.scores import Counts

CONFIDENCE = 0.95
_N_DRAWS = 400
_MAX_UNITS = 500
_MAX_LEVELS = 300
_MANY_ROWS = 50_000


class Interval(NamedTuple):
    """A measured value, and the range that the true one is likely to lie in."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """Results on rows that the model had not seen. `estimate["recall"]` is an Interval.

    `metrics` has the goal's metric first, then precision, recall, average_precision, roc_auc and
    alert_rate, all for the rare class. `confusion` counts rows as (actual, predicted); the
    metrics use the rows' weights.
    """

    goal: Goal
    rare: int
    metrics: dict[str, Interval]
    confusion: Ints

    def __getitem__(self, metric: str) -> Interval:
        return self.metrics[metric]

    @property
    def n_cases(self) -> int:
        """The rare rows."""
        return int(self.confusion[self.rare].sum())

    @property
    def n_found(self) -> int:
        """The rare rows that were flagged."""
        return int(self.confusion[self.rare, self.rare])

    @property
    def n_false_alarms(self) -> int:
        """The other rows that were flagged."""
        return int(self.confusion[:, self.rare].sum()) - self.n_found

    def __str__(self) -> str:
        found, right = self["recall"], self["precision"]
        alarms = counted(self.n_false_alarms, "false alarm")
        return (
            f"Finds {self.n_found:,} of {self.n_cases:,} cases, with {alarms}. Likely range: "
            f"{found.low:.0%} to {found.high:.0%} of cases found, and {right.low:.0%} to "
            f"{right.high:.0%} of alerts right."
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the estimate as plain JSON values."""
        return {
            "verdict": str(self),
            "goal": str(self.goal),
            "rows": int(self.confusion.sum()),
            "cases": self.n_cases,
            "found": self.n_found,
            "false_alarms": self.n_false_alarms,
            "metrics": {name: interval._asdict() for name, interval in self.metrics.items()},
            "confusion": self.confusion.tolist(),
        }


class Bootstrap:
    """The Bayesian bootstrap: random weights on rows, or on whole groups.

    Past _MAX_UNITS of them, they are weighted in random bundles, which keeps the variance.
    """

    def __init__(self, n_rows: int, groups: Ints | None) -> None:
        self.rng = np.random.default_rng(0)
        members = np.arange(n_rows) if groups is None else np.unique(groups, return_inverse=True)[1]
        self._units = (self.rng.permutation(members.max() + 1) % _MAX_UNITS)[members]
        self._draws = self.rng.exponential(size=(_N_DRAWS, self._units.max() + 1))

    def totals(self, cells: Ints, amounts: Floats, n_cells: int) -> Floats:
        """Sum the rows' amounts by cell, once for each resample: (resamples, cells)."""
        table = np.bincount(self._units * n_cells + cells, amounts, self._draws.shape[1] * n_cells)
        return np.asarray(self._draws @ table.reshape(-1, n_cells))


def estimate(
    goal: Goal,
    scored: Scored,
    predicted: Ints,
    rare: int,
    groups: Ints | None = None,
    counts: Floats | None = None,
) -> Estimate:
    """Measure `predicted`, with intervals from a Bayesian bootstrap over rows or whole groups.

    In the confusion matrix, a row of a sample counts as the `counts` rows that it stands for.
    """
    probabilities, y, weights = scored
    n_classes, rare_scores, is_rare = probabilities.shape[1], probabilities[:, rare], y == rare
    values = _count_metrics(goal, scores.confusion_matrix(y, predicted, n_classes, weights), rare)
    ranked = rare_scores, is_rare, weights
    ranked = _pool_between_rare_scores(*ranked) if len(y) > _MANY_ROWS else ranked
    values["average_precision"] = np.array(scores.average_precision(*ranked))
    values["roc_auc"] = np.array(scores.roc_auc(*ranked))

    bootstrap = Bootstrap(len(y), groups)

    def resample(cells: Ints, n_cells: int) -> Floats:
        return bootstrap.totals(cells, weights, n_cells)

    # Half a hit, miss and false alarm (Jeffreys' prior) keep a perfect score's interval honest.
    one_row = weights[is_rare].mean() if is_rare.any() else weights.mean()
    hit, miss, false_alarm = one_row * bootstrap.rng.gamma(0.5, size=(3, _N_DRAWS))
    seen = np.flatnonzero(np.bincount(y * n_classes + predicted))
    confusions = np.zeros((_N_DRAWS, n_classes, n_classes))
    confusions[:, seen // n_classes, seen % n_classes] = resample(
        np.searchsorted(seen, y * n_classes + predicted), len(seen)
    )
    other = int(np.argmax(np.bincount(y, minlength=n_classes) - len(y) * np.eye(n_classes)[rare]))
    confusions[:, rare, rare] += hit
    confusions[:, rare, other] += miss
    confusions[:, other, rare] += false_alarm
    spreads = _count_metrics(goal, confusions, rare)

    levels = np.unique(-rare_scores[is_rare])
    levels = np.append(-np.inf, levels[:: 1 + len(levels) // _MAX_LEVELS])
    level = np.searchsorted(levels, -rare_scores)
    others, rares = np.split(
        resample(level + is_rare * (len(levels) + 1), 2 * len(levels) + 2), 2, 1
    )
    rares[:, 0] += hit
    rares[:, -1] += miss
    found, false_alarms = rares.cumsum(axis=1), others.cumsum(axis=1)
    spreads["average_precision"] = scores.area_under_precision(found, found + false_alarms)
    pairs = found[:, -1] * false_alarms[:, -1]
    spreads["roc_auc"] = 1 - scores.ratio((rares * false_alarms).sum(axis=1), pairs)

    metrics = {}
    for name, value in values.items():
        low, high = np.quantile(spreads[name], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
        metrics[name] = Interval(float(value), float(min(low, value)), float(max(high, value)))
    metrics["alert_rate"] = metrics.pop("alert_rate")  # It is listed last.
    rows = scores.confusion_matrix(y, predicted, n_classes, counts).round().astype(np.int64)
    return Estimate(goal, rare, metrics, rows)


def _pool_between_rare_scores(
    rare_scores: Floats, is_rare: Mask, weights: Floats
) -> tuple[Floats, Mask, Floats]:
    """Merge the rows that no rare score separates. That changes no AP or AUC, and saves a sort."""
    levels = np.append(np.unique(rare_scores[is_rare]), np.inf)
    above = np.searchsorted(levels, rare_scores)
    places = 2 * above + (levels[above] == rare_scores)
    totals = np.bincount(2 * places + is_rare, weights)
    cells = np.flatnonzero(totals)
    return (cells // 2).astype(np.float64), cells % 2 == 1, np.asarray(totals[cells])


def _count_metrics(goal: Goal, confusion: Floats, rare: int) -> dict[str, Floats]:
    counts = Counts.of_confusion(confusion)
    return {
        goal.metric: goal.measure(counts, rare),
        "precision": scores.precision(counts, rare),
        "recall": scores.recall(counts, rare),
        "alert_rate": scores.alert_rate(counts, rare),
    }

"""The label audit: which labels are probably wrong, as opposed to merely hard."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rarebird._types import Array, ColumnLike, Floats, Ints, Mask, Seed, TableLike
from rarebird.data.findings import Finding
from rarebird.data.training import TrainingData
from rarebird.learners.neighbors.hvdm import HVDM
from rarebird.learners.neighbors.search import NeighborIndex
from rarebird.methods.dbu import Role, analyse
from rarebird.rare.classifier import RareClassifier
from rarebird.rare.label_noise import NoiseModel, fit_noise_model
from rarebird.rare.table import CleanTable, clean_table
from rarebird.rare.thinning import LARGE_TABLE
from rarebird.rare.validation import KNOTS
from rarebird.scoring.links import to_probabilities

# The smallest table has two classes of two rows, so each row has this many others.
_N_NEIGHBORS = 3
# Up to this size, twice the folds are cheap, and judge each row by better-informed models.
_SMALL_TABLE = 5000
# No one reviews more rows of a large table than these, beyond those that are flagged.
_MOST_REVIEWED = 10_000


class NoiseRate(NamedTuple):
    """The share of a class's labels that are wrong, with its plausible range.

    `knowable` is false where the classes overlap so much that hard rows and wrong labels look
    alike. The rate is then mostly assumption.
    """

    rate: float
    low: float
    high: float
    knowable: bool


@dataclass(frozen=True, eq=False)
class Audit:
    """Arrays with one entry for each input row, in input order. No row is changed or removed.

    suspicion: the chance that the label is wrong. A row that was not judged, as one with no label
        is not, has 0.
    flagged: whether the label is more likely wrong than right, in a class that the rows show to
        have wrong labels at all.
    suggested: the likeliest other label for a flagged row; the row's own label otherwise.
    likeliest_other: that other label, for every row.
    probabilities: (rows, classes), from models that never saw the row; NaN where not judged.
    """

    classes: Array
    labels: Array
    suspicion: Floats
    flagged: Mask
    likeliest_other: Array
    probabilities: Floats
    label_probability: Floats
    noise_rates: dict[Any, NoiseRate]
    findings: list[Finding]
    _data: TrainingData = field(repr=False)
    _rows: Ints = field(repr=False)

    @property
    def suggested(self) -> Array:
        return np.where(self.flagged, self.likeliest_other, self.labels)

    @cached_property
    def _points(self) -> TrainingData:
        """The rows in float64, which a compact table becomes only if distances are asked for."""
        return replace(self._data, X=self._data.X.astype(np.float64, copy=False))

    @cached_property
    def density_verdict(self) -> Array:
        """DBU's view of each row within its labelled class: "central", "useful" or "noise"."""
        names = np.array([role.name.lower() for role in Role], dtype=object)
        return _spread(
            names[analyse(self._points, 15, 10).roles], self._rows, len(self.labels), None
        )

    @cached_property
    def neighbors(self) -> Ints:
        """The positions of each row's nearest rows of any class, by HVDM; -1 where it has none."""
        found = self._rows[self._index().nearest(_N_NEIGHBORS).indices]
        return _spread(found, self._rows, len(self.labels), -1)

    def neighbors_of(self, rows: Sequence[int] | Array) -> Ints:
        """`neighbors[rows]`, found for those rows alone, which is far quicker on a large table."""
        places = _spread(np.arange(len(self._rows)), self._rows, len(self.labels), -1)[rows]
        found, usable = np.full((len(places), _N_NEIGHBORS), -1), places >= 0
        if usable.any():
            nearest = self._index().nearest_others(_N_NEIGHBORS, places[usable])
            found[usable] = self._rows[nearest.indices]
        return found

    def _index(self) -> NeighborIndex:
        return HVDM.fit(self._points, fill_blanks=True).index(self._points.X)

    def _neighbors_for_review(self) -> Ints:
        """`neighbors`, but in a large table only for the rows that are flagged or most suspect."""
        if len(self._rows) < LARGE_TABLE:
            return self.neighbors
        worst = self._rows[np.argsort(-self.suspicion[self._rows], kind="stable")[:_MOST_REVIEWED]]
        rows = np.union1d(worst, np.flatnonzero(self.flagged))
        return _spread(self.neighbors_of(rows), rows, len(self.labels), -1)

    def to_frame(self, row_numbers: Sequence[int] | Array | None = None) -> pl.DataFrame:
        """Return the verdict and evidence for each row. Rows are named by position by default."""
        numbers = np.arange(len(self.labels)) if row_numbers is None else np.asarray(row_numbers)
        names = {label: str(label) for label in self.classes.tolist()}
        labels = self.labels.tolist()
        neighbors, nearest = self._neighbors_for_review(), [""] * len(labels)
        for row in np.flatnonzero(neighbors[:, 0] >= 0):
            nearest[row] = "; ".join(f"{numbers[i]} ({names[labels[i]]})" for i in neighbors[row])
        return pl.DataFrame(
            {
                "suspicion": self.suspicion,
                "flagged": self.flagged,
                "suggested": pl.Series(self.suggested.tolist(), strict=False),
                "label_probability": pl.Series(self.label_probability, nan_to_null=True),
                "density_verdict": self.density_verdict.tolist(),
                "nearest_rows": nearest,
            }
        )

    def __str__(self) -> str:
        lines = [f"{self.flagged.sum():,} of {len(self._rows):,} labels are probably wrong."]
        for label, (rate, low, high, knowable) in self.noise_rates.items():
            span = f"{low:.1%} to {high:.1%}"
            lines.append(
                f"Labelled {label!r}: about {rate:.1%} are wrong (likely {span})."
                if knowable
                else f"Labelled {label!r}: unknowable, anywhere from {span}. The classes overlap "
                "too much, or have too few rows, to tell hard rows from wrong labels."
            )
        return "\n".join(lines)


def audit_labels(
    X: TableLike,
    y: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    groups: ColumnLike = None,
    estimator: Any = None,
    keep_columns: Sequence[str] = (),
    random_state: Seed = None,
) -> Audit:
    """Judge every label by models that never saw its row, or its group.

    The options are `RareClassifier`'s.
    """
    table = clean_table(X, y, sample_weight, keep_columns, compact=estimator is None)
    model = RareClassifier(
        estimator=estimator,
        n_folds=10 if len(table.rows) <= _SMALL_TABLE else 5,
        random_state=random_state,
    )
    model.fit_table(table, X, groups)
    return audit_fitted(model, table)


def audit_fitted(model: RareClassifier, table: CleanTable) -> Audit:
    """Audit the table that `model` was fitted on, with the held-out scores that it already has."""
    validation = model.validation_
    held, n_rows = validation.rows, table.n_input_rows
    y, weights = validation.y[held], validation.weights[held]
    chances = to_probabilities(validation.calibration.blend.apply(validation.logits[held]))
    labels_by_size = table.classes[validation.by_size].tolist()

    # Each smaller class is judged against the rest. The largest class's wrong labels are the rows
    # that those classes lost.
    right = np.ones(len(y))
    rates, lost = {}, []
    for code in range(1, len(labels_by_size)):
        rest = np.delete(chances, code, axis=1).sum(axis=1)
        logits = np.log(chances[:, code] + 1e-300) - np.log(rest + 1e-300)
        noise = fit_noise_model(logits, y == code, weights)
        if_outside, if_inside = (np.interp(logits, KNOTS, c) for c in noise.wrong_chances(KNOTS))
        right *= 1 - np.select([y == code, y == 0], [if_inside, if_outside])
        low, high = _range(noise, noise.impostors)
        rates[code] = (low, high, _is_known(low, high))
        fewest, most = _range(noise, noise.missed)
        size = weights[y == code].sum() / max(weights[y == 0].sum(), 1e-300)
        fewest_lost = size * (1 - high) * fewest / (1 - fewest)
        lost.append((fewest_lost, size * (1 - low) * most / (1 - most), _is_known(fewest, most)))
    lows, highs, known = np.transpose(lost)
    rates[0] = (lows.sum(), min(highs.sum(), 1), known.all())
    proven = np.array([rates[code][0] > 0 for code in range(len(rates))])
    noise_rates = {}
    for code, (low, high, knowable) in sorted(rates.items(), reverse=True):
        rate = float((1 - right) @ (weights * (y == code)) / max(weights[y == code].sum(), 1e-300))
        span = float(min(low, rate)), float(max(high, rate))
        noise_rates[labels_by_size[code]] = NoiseRate(rate, *span, bool(knowable))

    probabilities, codes, _ = validation.scored
    own = codes[:, None] == np.arange(len(table.classes))
    judged = table.rows[held]
    return Audit(
        classes=table.classes,
        labels=_spread(table.classes[table.data.y], table.rows, n_rows, None),
        suspicion=_spread(1 - right, judged, n_rows, 0.0),
        flagged=_spread((right < 0.5) & proven[y], judged, n_rows, False),
        likeliest_other=_spread(
            table.classes[np.where(own, -1, probabilities).argmax(axis=1)], judged, n_rows, None
        ),
        probabilities=_spread(probabilities, judged, n_rows, np.nan),
        label_probability=_spread(probabilities[own], judged, n_rows, np.nan),
        noise_rates=noise_rates,
        findings=model.table_findings_,
        _data=table.data,
        _rows=table.rows,
    )


def _range(noise: NoiseModel, rates: Floats) -> tuple[float, float]:
    """Span the plausible rates, widened by about half a step of their grid."""
    low, high = rates[noise.plausible].min(), rates[noise.plausible].max()
    return float(max(low - 0.025, low / 4)), float(high + min(0.025, 0.01 + high / 2))


def _is_known(low: float, high: float) -> bool:
    """A rate is not known if "none" and "a good deal" both fit, or if nearly anything does."""
    return high - low <= (0.35 if low > 0 else 0.15)


def _spread(values: Array, rows: Ints, n_rows: int, filler: Any) -> Array:
    """Put values at their input rows, and `filler` at the others."""
    if len(rows) == n_rows:
        return values
    spread = np.full(
        (n_rows, *values.shape[1:]), filler, object if filler is None else values.dtype
    )
    spread[rows] = values
    return spread

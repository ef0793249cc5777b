"""What the training rows looked like, and whether new rows still do."""

from typing import NamedTuple

import numpy as np

from rarebird._types import Floats
from rarebird.data.findings import Finding
from rarebird.data.schema import Schema

# A few rows may be odd by chance; a missing feed or a change of unit affects them all.
MIN_DRIFT_ROWS = 10
_SAMPLE_ROWS = 2000


def sample_step(n_rows: int) -> int:
    """Return the step between the rows that stand for a table. Such a sample's own step is 1."""
    return max(-(-n_rows // _SAMPLE_ROWS), 1)


class Profile(NamedTuple):
    """One value for each feature, 0 where it had none.

    typical: the median or the commonest level. low, high: the range of the middle 99%.
    size: the median magnitude of the values other than 0. top_share: the commonest value's share.
    """

    typical: Floats
    low: Floats
    high: Floats
    size: Floats
    blank_share: Floats
    top_share: Floats

    @classmethod
    def of(cls, X: Floats, schema: Schema) -> "Profile":
        """Summarise an encoded table from an even sample of its rows."""
        sample = X[:: sample_step(len(X))].astype(np.float64, copy=False)
        low, typical, high = _quantiles(sample, [0.005, 0.5, 0.995])
        for feature in np.flatnonzero(schema.n_values):
            levels = sample[~np.isnan(sample[:, feature]), feature].astype(np.int64)
            typical[feature] = np.bincount(levels, minlength=1).argmax()
        (size,) = _quantiles(np.where(sample == 0, np.nan, np.abs(sample)), [0.5])
        return cls(typical, low, high, size, np.isnan(sample).mean(axis=0), _top_shares(sample))

    def drift(self, X: Floats, schema: Schema) -> list[Finding]:
        """Name the columns of an encoded table that no longer look as they did in training."""
        if len(X) < MIN_DRIFT_ROWS:
            return []
        X = X[:: sample_step(len(X))]
        now = Profile.of(X, schema)
        # Chance alone moves shares and medians further in a small table.
        chance = 1 / np.sqrt(len(X))
        blanker = now.blank_share > np.minimum(self.blank_share + 0.25 + chance, 0.999)
        blanker &= self.blank_share ** len(X) < 0.001
        outside = ((self.low > X) | (self.high < X)).mean(axis=0)
        sized = (self.size > 0) & ((np.abs(X) > 0).sum(axis=0) >= MIN_DRIFT_ROWS)
        factor = np.where(sized, now.size / np.where(sized, self.size, 1), 1)
        rescaled = np.abs(np.log(factor)) > np.log(4 + 6 * chance)
        stuck = (now.top_share > 0.95) & (now.top_share > self.top_share + 0.25 + chance)
        stuck &= self.top_share ** len(X) < 0.001
        findings: dict[str, Finding] = {}
        for feature in np.flatnonzero(blanker | stuck | rescaled | (outside > 0.3 + chance)):
            column = schema.columns[schema.sources[feature]]
            if blanker[feature]:
                what = "is blank or has an unseen category" if column.levels else "is blank"
                shares = f"{now.blank_share[feature]:.0%} of rows, against"
                change = f"{what} in {shares} {self.blank_share[feature]:.0%} in training"
            elif column.kind != "number":
                continue
            elif stuck[feature]:
                change = f"is {now.typical[feature]:g} throughout, but varied in training"
            elif rescaled[feature]:
                change = f"is about {float(f'{factor[feature]:.2g}'):g} times its size in training"
            else:
                span = f"{self.low[feature]:g} to {self.high[feature]:g}"
                change = f"is outside its training range, {span}, in {outside[feature]:.0%} of rows"
            message = f"Column {column.name!r} {change}. Scores may be unreliable."
            findings.setdefault(column.name, Finding("drift", message, column.name))
        return list(findings.values())


def _top_shares(X: Floats) -> Floats:
    ordered, positions = np.sort(X, axis=0), np.arange(len(X))[:, None]
    starts_run = np.vstack([np.ones(X.shape[1], dtype=bool), ordered[1:] != ordered[:-1]])
    run_starts = np.maximum.accumulate(positions * starts_run, axis=0)
    return np.asarray((positions - run_starts + 1).max(axis=0) / len(X))


def _quantiles(X: Floats, shares: list[float]) -> Floats:
    """NumPy's nanquantile loops over columns, and warns about the empty ones."""
    last = np.maximum((~np.isnan(X)).sum(axis=0) - 1, 0)
    positions = np.round(np.outer(shares, last)).astype(np.int64)
    return np.nan_to_num(np.take_along_axis(np.sort(X, axis=0), positions, axis=0))

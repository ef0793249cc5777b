"""What the training rows looked like, and whether new rows still do."""

from typing import NamedTuple

import numpy as np

from rarebird._compiled import kernel
from rarebird._types import Floats, Ints32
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
        columns = np.array(X[:: sample_step(len(X))].T, np.float64, order="C")
        columns.sort(axis=1)
        fields = np.zeros((len(cls._fields), len(columns)))
        _summarise(columns, schema.n_values, fields)
        return cls(*fields)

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


@kernel
def _summarise(columns: Floats, n_values: Ints32, fields: Floats) -> None:
    """Fill in a row of `fields` for each of Profile's, from sorted columns with blanks last."""
    for feature, column in enumerate(columns):
        n_known = n_negative = n_positive = run = 0
        longest, commonest = 0, 0.0
        for row, value in enumerate(column):
            if np.isnan(value):
                break
            n_known, n_negative = n_known + 1, n_negative + (value < 0)
            n_positive += value > 0
            run = run + 1 if row and value == column[row - 1] else 1
            if run > longest:
                longest, commonest = run, value
        fields[4, feature] = (len(column) - n_known) / len(column)
        fields[5, feature] = max(longest, 1) / len(column)
        if not n_known:
            continue
        for field, share in enumerate((0.5, 0.005, 0.995)):
            fields[field, feature] = column[int(np.rint(share * (n_known - 1)))]
        if n_values[feature]:
            fields[0, feature] = commonest
        # Magnitudes rise in both directions from 0, so their median is half way through a merge.
        below, above = n_negative - 1, n_known - n_positive
        n_sized = n_negative + n_positive
        for _ in range(int(np.rint((n_sized - 1) / 2)) + 1 if n_sized else 0):
            down = above == n_known or (below >= 0 and -column[below] < column[above])
            fields[3, feature] = abs(column[below if down else above])
            below, above = below - down, above + (not down)

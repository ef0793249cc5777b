"""Why a model scores as it does, in the user's own columns. Works for any scorer."""

from typing import Any, NamedTuple

import numpy as np

from rarebird._progress import track
from rarebird._types import Floats, Ints
from rarebird.data.frames import library_of, take_rows
from rarebird.data.schema import Column, Schema
from rarebird.scoring.scorer import Scorer

_BATCH_CELLS = 4_000_000
# A smaller change in the log odds, about 5% in the odds, is no reason.
_FAINT = 0.05


class Reason(NamedTuple):
    """One column's part in one row's score.

    `effect` is the log odds of the rare class, less what they would be with the `typical` value.
    """

    column: str
    value: str
    typical: str
    effect: float

    def __str__(self) -> str:
        return f"{self.column} = {self.value} (usually {self.typical})"


class Probe(NamedTuple):
    """A scorer, and rows whose columns can be swapped to see what changes.

    `raw` is the user's own table, for a scorer that needs it, with the schema's columns in order.
    """

    scorer: Scorer
    schema: Schema
    X: Floats
    raw: Any = None

    @property
    def columns(self) -> list[int]:
        """The columns that the scorer reads."""
        used = np.unique(self.schema.sources).tolist()
        return used if self.raw is None else list(range(len(self.schema.columns)))

    def scores(self) -> Floats:
        """Score the rows as they are."""
        return self.scorer.scores(self.X if self.raw is None else self.raw)

    def swapped(self, donor: "Probe", donor_rows: list[Ints]) -> list[Floats]:
        """For each column, score the rows with that column's values taken from the donor's rows."""
        pairs = list(zip(self.columns, donor_rows, strict=True))
        if self.raw is not None:
            tables = (_with_column(self.raw, c, take_rows(donor.raw, rows)) for c, rows in pairs)
            return [self.scorer.scores(table) for table in tables]
        results: list[Floats] = []
        per_batch = max(_BATCH_CELLS // max(self.X.size, 1), 1)
        with track("Explaining", -(-len(pairs) // per_batch)) as advance:
            for start in range(0, len(pairs), per_batch):
                batch = pairs[start : start + per_batch]
                copies = np.tile(self.X, (len(batch), 1, 1))
                for copy, (column, rows) in zip(copies, batch, strict=True):
                    features = self.schema.sources == column
                    copy[:, features] = donor.X[:, features][rows]
                scores = self.scorer.scores(copies.reshape(-1, self.X.shape[1]))
                results += np.split(scores, len(batch))
                advance()
        return results


def column_importance(probe: Probe) -> dict[str, float]:
    """Each column's share of how far probabilities move when columns are shuffled, one by one."""
    # Small tables are shuffled several times over, to steady the result.
    rng = np.random.default_rng(0)
    n_rows, before = len(probe.X), probe.scores()
    moved = np.zeros(len(probe.schema.columns))
    for _ in range(min(1 + 300 // n_rows, 4)):
        shuffles = [rng.permutation(n_rows)] * len(probe.columns)
        moved[probe.columns] += [np.abs(s - before).sum() for s in probe.swapped(probe, shuffles)]
    shares = moved / max(moved.sum(), 1e-300)
    order = sorted(probe.columns, key=lambda column: -shares[column])
    return {probe.schema.columns[column].name: float(shares[column]) for column in order}


def top_reasons(
    probe: Probe, donor: Probe, typical: Floats, rare: int, flagged: Ints, top: int
) -> list[list[Reason]]:
    """For each row, the columns that pushed it hardest to its side of the decision.

    `donor` holds rows from which the `typical` value of each feature can be taken.
    """
    schema = probe.schema
    features = np.searchsorted(schema.sources, probe.columns).clip(max=len(schema.sources) - 1)
    gaps = np.abs(np.nan_to_num(donor.X[:, features], nan=np.inf) - typical[features])
    donor_rows = [np.full(len(probe.X), row) for row in gaps.argmin(axis=0)]
    without = [_log_odds(scores, rare) for scores in probe.swapped(donor, donor_rows)]
    effects = _log_odds(probe.scores(), rare)[:, None] - np.transpose(without)
    pushes = np.where(flagged[:, None], effects, -effects)
    columns = [schema.columns[column] for column in probe.columns]
    usual = [_show(c, typical[feature]) for c, feature in zip(columns, features, strict=True)]
    return [
        [
            Reason(columns[i].name, _show(columns[i], row[features[i]]), usual[i], float(effect[i]))
            for i in best
            if push[i] > _FAINT
        ]
        for row, effect, push, best in zip(
            probe.X, effects, pushes, np.argsort(-pushes, axis=1)[:, :top].tolist(), strict=True
        )
    ]


def _log_odds(probabilities: Floats, rare: int) -> Floats:
    rest = np.delete(probabilities, rare, axis=1).sum(axis=1)
    return np.asarray(np.log(probabilities[:, rare] + 1e-15) - np.log(rest + 1e-15))


def _show(column: Column, value: float) -> str:
    if column.kind == "unused":
        return "its text"
    if np.isnan(value):
        return "blank or unseen" if column.kind == "category" else "blank"
    if column.kind == "date":
        return str(np.datetime64(int(np.floor(value)), "D"))
    return column.levels[int(value)] if column.levels else f"{value + 0:.8g}"  # No -0.


def _with_column(table: Any, position: int, source: Any) -> Any:
    """Copy a user's table, with one column taken from another table like it."""
    library = library_of(table)
    if library == "polars":
        return table.with_columns(source.to_series(position))
    if library == "pandas":
        table = table.copy()
        table.isetitem(position, source.iloc[:, position].array)
        return table
    table = table.tolil(copy=True) if library == "scipy" else np.array(table)
    table[:, position] = (
        source[:, position] if library == "scipy" else np.array(source)[:, position]
    )
    return table.tocsr() if library == "scipy" else table

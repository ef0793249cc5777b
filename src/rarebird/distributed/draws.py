"""What a worker does to sample its part.

A row's luck follows from the seed, its part and its place there. So a task that is run again, on
any worker, draws the same rows.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rarebird._types import Floats, Ints, Mask, TableLike
from rarebird.data.frames import take_rows
from rarebird.distributed.census import Census
from rarebird.scoring.predictor import Predictor


class Chances(NamedTuple):
    """A row is drawn with chance `base + slope * hardness`, up to `ceiling`. Each is by class."""

    base: Floats
    slope: Floats
    ceiling: Floats

    @classmethod
    def even(cls, shares: Floats) -> "Chances":
        """Give every row of a class the same chance."""
        return cls(shares, np.zeros(len(shares)), shares)

    def of(self, y: Ints, hardness: Floats | float) -> Floats:
        """Return each row's chance, which is 0 for a row with no label."""
        return np.asarray(
            np.minimum(self.base[y] + self.slope[y] * hardness, self.ceiling[y]) * (y >= 0)
        )


class Plan(NamedTuple):
    """One pass over the table. `pilot_shares` of each class are the rows that teach the `pilot`."""

    census: Census
    target: Any
    features: list[Any]
    seed: int
    chances: Chances
    pilot_shares: Floats
    pilot: Predictor | None = None


class Drawn(NamedTuple):
    """The rows drawn from `n_rows`, with their positions, classes and chances of being drawn."""

    rows: TableLike
    positions: Ints
    y: Ints
    chances: Floats
    taught_pilot: Mask
    n_rows: int


def scout(part: TableLike, position: int, plan: Plan) -> Drawn:
    """Draw the rows that teach the pilot, and others up to `plan.chances` to try it on."""
    y, (luck, _) = plan.census.encode(part[plan.target]), _luck(part, position, plan)
    return _take(part, y, luck, plan.chances.of(y, 0), luck < plan.pilot_shares[y])


def draw(part: TableLike, position: int, plan: Plan) -> Drawn:
    """Draw the sample, with luck that is independent of the scouting's."""
    y, (first_luck, luck) = plan.census.encode(part[plan.target]), _luck(part, position, plan)
    scored = plan.pilot is not None and len(y) > 0
    chances = plan.chances.of(y, hardness(plan.pilot, part[plan.features]) if scored else 0)
    return _take(part, y, luck, chances, first_luck < plan.pilot_shares[y])


def hardness(pilot: Any, X: TableLike) -> Floats:
    """Return how much each row looks like a rare one."""
    return np.asarray(pilot.predict_proba(for_pilot(X))[:, 1] + 1e-9)


def for_pilot(X: TableLike) -> TableLike:
    """Make a file's text plain categories. How to read it is settled later, on the sample."""
    return X.cast({pl.String: pl.Categorical}) if isinstance(X, pl.DataFrame) else X


def _luck(part: TableLike, position: int, plan: Plan) -> Floats:
    return np.random.default_rng([plan.seed, position]).random((2, len(part)))


def _take(part: TableLike, y: Ints, luck: Floats, chances: Floats, taught: Mask) -> Drawn:
    rows = np.flatnonzero(luck < chances)
    return Drawn(take_rows(part, rows), rows, y[rows], chances[rows], taught[rows], len(y))

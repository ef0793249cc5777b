"""The tables of a comparison: screened once, then split and corrupted alike for every method."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rarebird._types import Array, ColumnLike, Ints, TableLike
from rarebird.data.checks import check_table
from rarebird.data.findings import MISLEADING, Finding, warn_about
from rarebird.data.folds import Fold
from rarebird.data.frames import as_frame, library_of, take_rows
from rarebird.data.noise import add_attribute_noise, add_class_noise
from rarebird.data.schema import column_names
from rarebird.data.training import check_length
from rarebird.rare.classifier import RareClassifier
from rarebird.rare.table import CleanTable, clean_table, read_time, split_table


class Table(NamedTuple):
    """A labelled table, with the arguments of `compare` that may differ between tables."""

    X: TableLike
    y: ColumnLike
    groups: ColumnLike = None
    time: ColumnLike = None
    keep_columns: Sequence[str] = ()
    rare_class: Any = None


class Rows(NamedTuple):
    """Usable rows, in the user's container. `y` and `rare` are positions in `classes`.

    `sides` holds the rows' "groups" and "time", if they have them.
    """

    X: TableLike
    y: Ints
    sides: dict[str, Any]
    classes: Array
    rare: int
    keep_columns: Sequence[str]

    def take(self, rows: Ints) -> "Rows":
        """Return the given rows, by position."""
        sides = {name: take_rows(values, rows) for name, values in self.sides.items()}
        return self._replace(X=take_rows(self.X, rows), y=self.y[rows], sides=sides)


class Noise(NamedTuple):
    """The shares of rare labels that are swapped, and of rows whose cells are made random."""

    class_noise: float = 0.0
    attribute_noise: float = 0.0

    def corrupt(self, rows: Rows, seed: int) -> Rows:
        """Return the rows with this noise."""
        if self.class_noise:
            rows = rows._replace(y=add_class_noise(rows.y, self.class_noise, seed))
        if self.attribute_noise:
            rows = rows._replace(X=add_attribute_noise(rows.X, self.attribute_noise, seed))
        return rows


class Split(NamedTuple):
    """One fold of a table, the noise that its training rows are yet to get, and its seed."""

    rows: Rows
    fold: Fold
    noise: Noise
    seed: int


class ScreenedTable:
    """A table without the columns that would mislead. Making one warns of what was found.

    Screening comes before noise, which would disguise a copy of the target.
    """

    def __init__(self, name: str, table: Table) -> None:
        self._given = table
        keep = [table.keep_columns] if isinstance(table.keep_columns, str) else table.keep_columns
        self._clean = clean = clean_table(table.X, table.y, None, keep)
        rare = clean.find_rare(table.rare_class)
        checks = check_table(clean.data, clean.schema, rare)
        warn_about(f._replace(message=f"{name}: {f.message}") for f in clean.findings + checks)
        X = take_rows(_without_misleading(table.X, clean.findings), clean.rows)
        sides = {}
        if table.groups is not None:
            check_length("groups", table.groups, clean.n_input_rows)
            sides["groups"] = take_rows(table.groups, clean.rows)
        if table.time is not None:
            sides["time"] = read_time(table.time, clean)
        self.data = clean.data
        self.rows = Rows(X, clean.data.y, sides, clean.classes, rare, tuple(keep))

    def splits(
        self, noise: Noise, noisy_test: bool, n_folds: int, entropy: Sequence[int]
    ) -> Iterator[Split]:
        """Yield one repeat's folds. With `noisy_test` the table is corrupted before it is split."""
        dealing, corrupting, *seeds = np.random.SeedSequence(entropy).generate_state(n_folds + 2)
        rows = noise.corrupt(self.rows, int(corrupting)) if noisy_test else self.rows
        for fold, seed in zip(self._folds(rows, n_folds, int(dealing)), seeds, strict=False):
            if "time" in rows.sides:  # For an estimator that takes row order for time.
                order = np.argsort(rows.sides["time"][fold.train], kind="stable")
                fold = fold._replace(train=fold.train[order])
            yield Split(rows, fold, Noise() if noisy_test else noise, int(seed) // 2)

    def _folds(self, rows: Rows, n_folds: int, seed: int) -> list[Fold]:
        """Make as many of the folds asked for as can each hold out rare and other rows."""
        table = self._clean._replace(data=replace(self._clean.data, y=rows.y))
        is_rare = rows.y == rows.rare
        for count in range(min(n_folds, int(is_rare.sum())), 1, -1):
            folds = self._split(table, count, seed)
            if all(0 < is_rare[fold.test].mean() < 1 for fold in folds):
                return self._with_enough_past(table, folds) if "time" in rows.sides else folds
        raise ValueError(
            f"No split puts both class {rows.classes.tolist()[rows.rare]!r} and other rows in "
            "every fold. The classes must each occur in more groups, or at more times."
        )

    def _with_enough_past(self, table: CleanTable, folds: list[Fold]) -> list[Fold]:
        """Skip the earliest folds if their training rows are too few in time to tune a cut on."""
        for first, (train, _) in enumerate(folds[:-1]):
            past = table._replace(data=table.data.take(train), rows=table.rows[train])
            with suppress(ValueError):
                self._split(past, RareClassifier().n_folds, 0)
                return folds[first:]
        return folds

    def _split(self, table: CleanTable, n_folds: int, seed: int) -> list[Fold]:
        rng = np.random.default_rng(seed)
        _, splits = split_table(table, n_folds, self._given.groups, self._given.time, rng)
        return splits.folds


def _without_misleading(X: TableLike, findings: list[Finding]) -> TableLike:
    """Drop such columns where they have names. Otherwise zero them, so that none shifts."""
    frame = as_frame(X)
    unwanted = {finding.column for finding in findings if finding.kind in MISLEADING}
    wanted = np.array([name not in unwanted for name in column_names(frame)])
    if wanted.all():
        return X
    library = library_of(X)
    if library == "scipy":
        return X.multiply(wanted).tocsr()
    if library == "pandas" and frame.names is not None:
        return X.loc[:, wanted]
    if frame.names is not None:
        return X[:, wanted] if library == "polars" else X.select(np.flatnonzero(wanted))
    if library == "pandas":
        zeroed = X.copy()
        zeroed[X.columns[~wanted]] = 0
        return zeroed
    zeroed = np.array(X, dtype=None if frame.numbers is not None else object)
    zeroed[:, ~wanted] = 0
    return zeroed

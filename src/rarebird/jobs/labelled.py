"""A labelled file, split into its features, its target and its side columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from rarebird._types import Array
from rarebird.data.atomic import PathLike
from rarebird.data.labels import label_array
from rarebird.data.notation import Notation
from rarebird.data.schema import Column
from rarebird.data.sheet import Sheet
from rarebird.jobs.files import (
    LEAVE_OUT,
    find_columns,
    naming_lines,
    open_sheet,
    read_as,
    read_needed,
)
from rarebird.jobs.request import FileOptions, Roles, Summary

_NAMES_SHOWN = 12


@dataclass(frozen=True, eq=False)
class LabelledFile:
    """Every row of a file, those with no label included. `roles` has the sheet's own names."""

    sheet: Sheet
    roles: Roles
    X: pl.DataFrame
    labels: pl.Series
    groups: pl.Series | None
    time: pl.Series | None
    weights: pl.Series | None
    notations: dict[str, Notation]

    @cached_property
    def y(self) -> Array:
        """The labels for an estimator. Text is not padded to its longest, as NumPy's would be."""
        return (
            self.labels.to_numpy() if self.labels.dtype == pl.String else label_array(self.labels)
        )

    @cached_property
    def spellings(self) -> dict[str, str]:
        """The usual text of each numeric label, where that is not the number's own."""
        cells = self.sheet.cells[self.labels.name]
        if not self.labels.dtype.is_numeric() or cells.dtype != pl.String:
            return {}
        pairs = pl.DataFrame({"label": self.labels.cast(pl.String), "text": cells}).drop_nulls()
        usual = pairs.group_by("label").agg(pl.col("text").str.strip_chars().mode().min())
        return {label: text for label, text in usual.sort("label").iter_rows() if label != text}

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        """Make the errors of the enclosed work name this file's lines."""
        numbers, unit = self.sheet.row_numbers, self.sheet.unit
        try:
            with naming_lines(numbers, unit):
                yield
        except ValueError as error:
            alone = self.labels.is_unique()
            for label, number in zip(self.labels.filter(alone), numbers.filter(alone), strict=True):
                if (count := f"{label!r} has only 1 row") in str(error):
                    message = str(error).replace(count, f"{count} ({unit} {number})")
                    raise ValueError(message) from None
            raise


def read_labelled(path: PathLike, roles: Roles, options: FileOptions) -> LabelledFile:
    """Read a file to learn from. Ignored columns are never typed, so they cannot be refused."""
    return split_labelled(open_sheet(path, options), roles)


def choose_columns(sheet: Sheet, roles: Roles) -> tuple[Roles, list[str]]:
    """Return the roles under the sheet's own names, and the columns that are left as features."""
    roles = _resolve(sheet, roles)
    target = str(roles.target)
    aside = {target, roles.group, roles.time, roles.weight, *roles.ignore}
    if clash := [name for name in roles.keep if name in aside]:
        raise ValueError(f"--keep makes {clash[0]!r} a feature, but another option sets it aside.")
    features = {*sheet.columns, *roles.keep} - aside
    names = [name for name in sheet.cells.columns if name in features]
    if not names:
        raise ValueError(
            f"No column is left to learn {target!r} from. If the file has more columns than were "
            "found, set --delimiter."
        )
    return roles, names


def split_labelled(sheet: Sheet, roles: Roles) -> LabelledFile:
    """Type a sheet's features, its target and its side columns."""
    roles, names = choose_columns(sheet, roles)
    target = str(roles.target)
    labels = read_target(sheet, Column(target, "unused"))
    if labels.has_nulls() and labels.drop_nulls().n_unique() == 1:
        raise ValueError(
            f"Column {target!r} has only one class, {labels.drop_nulls()[0]!r}, since its "
            f"{labels.null_count():,} blank row(s) are set aside as having no label. If a blank "
            "means the other class, fill those cells with a word such as 'no'."
        )
    try:
        X, notations = sheet.typed(names)
    except ValueError as error:
        raise ValueError(str(error).replace(LEAVE_OUT, f"{LEAVE_OUT} with --ignore")) from None
    weights = None
    if roles.weight:
        typed, used = read_needed(sheet, {roles.weight: Column(roles.weight, "number")})
        weights, notations = typed.to_series(), notations | used
    return LabelledFile(
        sheet,
        roles,
        # The sheet has settled what each column is. As plain text it would be typed again.
        X.cast({pl.String: pl.Categorical}),
        labels,
        read_as(sheet, Column(roles.group, "category")) if roles.group else None,
        read_as(sheet, Column(roles.time, "unused")) if roles.time else None,
        weights,
        notations,
    )


def read_target(sheet: Sheet, column: Column) -> pl.Series:
    """Read labels as numbers, booleans or text, with null for a row that has none."""
    name = column.name
    labels = sheet.typed([name], {name: column}, labels=[name])[0].to_series()
    if labels.count() == 0:
        raise ValueError(f"No row has a label: column {name!r} is blank.")
    plain = labels.dtype.is_numeric() or labels.dtype == pl.Boolean
    return labels if plain else labels.cast(pl.String)


def find_target(sheet: Sheet, target: str | None, asker: str = "--target") -> str:
    """Return the sheet's name for the target, or else the one that the file declares."""
    names = sheet.cells.columns
    if target is not None:
        if target not in names and len(parts := target.split(",")) > 1 and {*parts} <= {*names}:
            raise ValueError(
                f"--target names {len(parts)} columns, but a model learns one. Choose one, and "
                "leave the others out with --ignore."
            )
        return find_columns(sheet, [target], asker)[0]
    if sheet.target is None:
        listed = ", ".join(map(repr, names[-_NAMES_SHOWN:]))
        raise ValueError(
            "Say which column holds the labels, with --target. The columns are "
            f"{'..., ' * (len(names) > _NAMES_SHOWN)}{listed}."
        )
    return sheet.target


def count_classes(labels: pl.Series) -> list[Summary]:
    """Return each label with its number of rows, the largest class first."""
    return rank_classes(labels.drop_nulls().alias("label").value_counts(name="rows"))


def rank_classes(counts: pl.DataFrame) -> list[Summary]:
    """Return the `label` and `rows` of each class that has any, the largest first."""
    return (
        counts.filter(pl.col("rows") > 0).sort("rows", "label", descending=[True, False]).to_dicts()
    )


def _resolve(sheet: Sheet, roles: Roles) -> Roles:
    target = find_target(sheet, roles.target)

    def one(option: str, name: str | None) -> str | None:
        found = None if name is None else find_columns(sheet, [name], option)[0]
        if found == target:
            raise ValueError(f"{option} names {target!r}, which is the target.")
        return found

    def several(option: str, entries: Sequence[str]) -> list[str]:
        lists = ([entry] if entry in sheet.cells else entry.split(",") for entry in entries)
        return [str(one(option, name)) for names in lists for name in names if name.strip()]

    return Roles(
        target,
        one("--group", roles.group),
        one("--time", roles.time),
        one("--weight", roles.weight),
        several("--ignore", roles.ignore),
        several("--keep", roles.keep),
    )

"""A job's files: checking the outputs, finding columns, and naming places in the input."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from rarebird.data.atomic import STANDARD_STREAM, PathLike, check_distinct
from rarebird.data.folder import check_outside
from rarebird.data.notation import Notation
from rarebird.data.read import read_sheet
from rarebird.data.schema import Column, match_names
from rarebird.data.sheet import Sheet
from rarebird.data.write import check_output_name
from rarebird.jobs.request import FileOptions

# The reader's advice for a bad column. Only a job knows whether, and how, it can be followed.
LEAVE_OUT = "leave the column out"


def check_outputs(
    inputs: Sequence[PathLike],
    tables: Sequence[PathLike | None] = (),
    others: Sequence[PathLike | None] = (),
) -> None:
    """Refuse, before any long work, outputs that cannot be written or would replace an input.

    `tables` must be named for a format. `others`, such as a model, must be real files.
    """
    if STANDARD_STREAM in map(str, others):
        raise ValueError("Only a table can go to standard output. Give a file name instead of -.")
    # Standard input may be redirected from the very file that is to be written.
    read = ["/dev/stdin" if str(p) == STANDARD_STREAM else Path(p).expanduser() for p in inputs]
    check_distinct([*tables, *others], read)
    for source in inputs:
        check_outside(source, [*tables, *others])
    for table in tables:
        if table is not None:
            check_output_name(table)


def open_sheet(path: PathLike, options: FileOptions) -> Sheet:
    """Read a file's rows."""
    return read_sheet(path, **options._asdict())


def find_columns(sheet: Sheet, wanted: Sequence[str], asker: str) -> list[str]:
    """Return the sheet's own names for some columns, or say who asked for an absent one."""
    names = sheet.cells.columns
    try:
        return [names[position] for position in match_names(list(wanted), names)]
    except ValueError as error:
        raise ValueError(f"{asker}: {error}") from None


def read_as(sheet: Sheet, column: Column) -> pl.Series:
    """Read one column as the kind that its role demands."""
    return read_needed(sheet, {column.name: column})[0].to_series()


def read_needed(
    sheet: Sheet, columns: dict[str, Column]
) -> tuple[pl.DataFrame, dict[str, Notation]]:
    """Read columns that a job cannot do without, each as the given kind."""
    try:
        return sheet.typed(columns, columns)
    except ValueError as error:
        raise ValueError(str(error).replace(f", or {LEAVE_OUT}", "")) from None


@contextmanager
def naming_lines(row_numbers: pl.Series, unit: str) -> Iterator[None]:
    """Where an error counts rows of data, name the file's line instead."""
    try:
        yield
    except ValueError as error:
        message, n_places = re.subn(
            r"(?<=\s)data row (\d+)(?=\. | has )",
            lambda place: f"{unit} {row_numbers[int(place[1]) - 1]}",
            str(error),
        )
        if n_places:
            raise ValueError(message) from None
        raise


def spell_labels(labels: pl.Series, spellings: dict[str, str], output: PathLike) -> pl.Series:
    """In a text file, write a label such as 1 as the user did, perhaps as +1 or 1.0."""
    if spellings and check_output_name(output) in ("csv", "tsv"):
        return labels.cast(pl.String).replace(spellings)
    return labels

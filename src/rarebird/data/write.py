"""Writing the user's rows back out, with our columns after them."""

import codecs
import gzip
import io
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast, get_args

import polars as pl

from rarebird._types import Array
from rarebird.data.arff_writer import write_arff
from rarebird.data.atomic import STANDARD_STREAM, PathLike, atomic_path
from rarebird.data.bare_numbers import NumberColumn, as_number, read_bare_numbers
from rarebird.data.layout import unique_names
from rarebird.data.number_text import has_codes
from rarebird.data.sheet import Format, Sheet
from rarebird.data.values import as_flat, as_text
from rarebird.data.workbook_writer import check_rows, write_workbook

_CHUNK_CELLS = 2_000_000
_FORMULA = r"^(?:[\t\r]|\s*[-=+@＝＋－＠]\s*\S)"
_SIGNED_NUMBER = r"^[-+](?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?$"


def check_output_name(path: PathLike) -> Format:
    """Return the format that a file name asks for, and refuse a name that asks for none."""
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix[1:]
    if str(path) == STANDARD_STREAM:
        return "csv"
    if suffix in (("csv", "tsv") if name.endswith(".gz") else get_args(Format)):
        return cast(Format, suffix)
    raise ValueError(
        f"Cannot tell which format {path} should have. End its name with .csv, .tsv, .csv.gz, "
        ".tsv.gz, .xlsx, .parquet, .arff or .dat, or give - for standard output."
    )


def check_output_size(path: PathLike, n_rows: int) -> None:
    """Refuse, before they are made, more rows than the output's format can hold."""
    if check_output_name(path) == "xlsx":
        check_rows(n_rows)


def write_frame(path: PathLike, frame: pl.DataFrame) -> None:
    """Write a table that is wholly ours."""
    nothing = Sheet(pl.DataFrame(), pl.Series(dtype=pl.Int64), [], "csv")
    _write(path, nothing, [frame], frame.columns, None, ())


def write_table(
    path: PathLike,
    sheet: Sheet,
    added: pl.DataFrame | None = None,
    rows: Sequence[int] | Array | pl.Series | None = None,
    target: str | None = None,
    measured: Collection[str] = (),
) -> None:
    """Write the sheet's rows and then the `added` columns, in the format that `path` asks for.

    `rows` selects rows by position, in any order, and `added` has one value for each row written.
    An added "prediction" becomes "prediction_2", with a warning, if the sheet has that name
    already. `target` names the class for ARFF and KEEL, which declare it. In it and the
    `measured` columns only a number's value matters, and not how it is written.
    """
    own = _own_cells(sheet, path)
    if rows is not None:
        own = own[pl.Series(rows, dtype=pl.Int64)]
    ours = [] if added is None else added.get_columns()
    names = _name_ours([column.name for column in ours], own.columns)
    for name, column in zip(names, ours, strict=True):
        if len(column) != len(own):
            raise ValueError(f"{name!r} has {len(column):,} values for {len(own):,} rows.")
    table = own.hstack(list(map(pl.Series.alias, ours, names)))
    _write(path, sheet, [table], names, target or sheet.target, measured)


def write_batches(
    path: PathLike, digest: Sheet, batches: Iterable[tuple[Sheet, pl.DataFrame]]
) -> None:
    """Write each batch's rows and then the columns added to it, as `write_table` does.

    `digest` stands for the whole input. Only xlsx, ARFF and KEEL hold all the rows at once.
    """
    names: list[str] = []

    def joined(batch: Sheet, added: pl.DataFrame) -> pl.DataFrame:
        own = _own_cells(batch, path)
        names[:] = names or _name_ours(added.columns, own.columns)
        return own.hstack([column.alias(name) for column, name in zip(added, names, strict=True)])

    tables = (joined(*batch) for batch in batches)
    # The first batch gives the names, and a failure in it leaves even a pipe untouched.
    tables_again = chain(iter([next(tables)]), tables)
    _write(path, digest, tables_again, names, digest.target, ())


def _own_cells(sheet: Sheet, path: PathLike) -> pl.DataFrame:
    as_written = check_output_name(path) in ("csv", "tsv")
    return sheet.cells if as_written or sheet.declared is None else sheet.declared


def _name_ours(wanted: list[str], taken: list[str]) -> list[str]:
    names = unique_names(wanted, taken)
    for first_choice, name in zip(wanted, names, strict=True):
        if first_choice in taken:
            warnings.warn(
                f"The input has {first_choice!r} already, so ours is {name!r}.", stacklevel=3
            )
    return names


def _write(
    path: PathLike,
    sheet: Sheet,
    tables: Iterable[pl.DataFrame],
    ours: list[str],
    target: str | None,
    measured: Collection[str],
) -> None:
    """Write `tables`, which have the sheet's columns and then those named in `ours`."""
    output, header = check_output_name(path), [*sheet.header, *ours]
    if output != "parquet":
        tables = (_flatten(table, keep_times=output == "xlsx") for table in tables)
    if output in ("csv", "tsv"):
        with _open(path) as file:
            if sheet.dialect.marked and str(path) != STANDARD_STREAM:
                file.write(codecs.BOM_UTF8)
            _write_delimited(file, sheet, tables, ours, tabs=output == "tsv")
        return
    marks = _decimal_marks(sheet)
    with atomic_path(path) as temporary, TemporaryDirectory() as scratch:
        if output == "xlsx":
            table = pl.concat(tables)
            amounts = {name: mark for name, mark in marks.items() if not has_codes(table[name])}
            numbers = {name: read_bare_numbers(table[name], m) for name, m in amounts.items()}
            write_workbook(temporary, table, header, numbers)
            return
        columns = {n: NumberColumn(mark, n in (target, *measured)) for n, mark in marks.items()}
        rows = _with_numbers(tables, columns, Path(scratch))
        if output == "parquet":
            rows.sink_parquet(temporary, row_group_size=_CHUNK_CELLS // len(header) + 1)
        else:
            write_arff(temporary, rows.collect(), Path(path).stem, target, keel=output == "dat")


def _flatten(table: pl.DataFrame, keep_times: bool) -> pl.DataFrame:
    def flat(values: pl.Series) -> pl.Series:
        if values.dtype in (pl.Duration, pl.Time) and not keep_times:
            return as_text(values)
        has_fraction = isinstance(values.dtype, pl.Decimal) and values.dtype.scale
        return values if has_fraction else as_flat(values)  # A float would drop late digits.

    return pl.DataFrame([flat(values) for values in table])


@contextmanager
def _open(path: PathLike) -> Iterator[io.BufferedIOBase]:
    if str(path) == STANDARD_STREAM:
        sys.stdout.flush()
        yield cast(io.BufferedIOBase, sys.stdout.buffer)
        sys.stdout.flush()
        return
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        if str(path).lower().endswith(".gz"):
            # With no name and no time in its header, the same rows give the same bytes.
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                yield packed
        else:
            yield file


def _write_delimited(
    file: io.BufferedIOBase,
    sheet: Sheet,
    tables: Iterable[pl.DataFrame],
    ours: list[str],
    tabs: bool,
) -> None:
    comma = sheet.usual_mark == ","
    delimiter = sheet.dialect.delimiter if sheet.format == "csv" else ";" if comma else ","
    names = [*sheet.header, *_defuse(pl.Series(ours, dtype=pl.String))]
    heading = pl.DataFrame([[name or None for name in names]], orient="row")
    chunks = (
        chunk.with_columns(_defuse(chunk[name]) for name in ours)
        for table in tables
        for chunk in table.iter_slices(_CHUNK_CELLS // len(names) + 1)
    )
    for part in chain([heading], chunks):
        text = io.BytesIO()
        part.write_csv(
            text,
            include_header=False,
            separator="\t" if tabs else delimiter,
            line_terminator=sheet.dialect.line_end,
            decimal_comma=comma,
            datetime_format="%Y-%m-%d %H:%M:%S%.f",
        )
        file.write(text.getbuffer())  # Python's own write lets Ctrl-C and a closed pipe through.


def _defuse(column: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run."""
    if column.dtype not in (pl.String, pl.Enum, pl.Categorical):
        return column
    text = column.cast(pl.String)
    risky = (text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)).fill_null(False)
    return ("'" + text).zip_with(risky, text).alias(column.name)


def _decimal_marks(sheet: Sheet) -> dict[str, str]:
    """Find the user's text columns that hold numbers, and the mark that each is read with."""
    if sheet.format not in ("csv", "tsv", "xlsx"):
        return {}
    names = [c.name for c in sheet.cells if c.dtype == pl.String]
    return {name: mark for name in names if (mark := sheet.decimal_mark(name))}


def _with_numbers(
    tables: Iterable[pl.DataFrame], columns: Mapping[str, NumberColumn], scratch: Path
) -> pl.LazyFrame:
    """Convert those of the `columns` that can be numbers without loss.

    That is known only at the end, so all but the last table wait in the `scratch` folder.
    """
    waiting: list[Path] = []
    last = None
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        for table in tables:
            if last is not None:
                waiting.append(scratch / str(len(waiting)))
                last.write_parquet(waiting[-1], compression="lz4", statistics=False)
            last = table
            list(pool.map(NumberColumn.add, columns.values(), map(table.get_column, columns)))
    rows = [pl.scan_parquet(waiting, glob=False, hive_partitioning=False)] if waiting else []
    return pl.concat([*rows, cast(pl.DataFrame, last).lazy()]).with_columns(
        as_number(pl.col(name), column.mark).cast(dtype)
        for name, column in columns.items()
        if (dtype := column.dtype())
    )

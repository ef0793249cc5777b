"""Reading a table from CSV, TSV, xlsx, Parquet, ARFF or KEEL. The content decides which."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple, cast

import polars as pl

from rarebird.data import limits, source
from rarebird.data.arff import parse_arff
from rarebird.data.atomic import STANDARD_STREAM, PathLike
from rarebird.data.delimited import read_delimited
from rarebird.data.dialect import Dialect, find_dialect
from rarebird.data.folder import Folder
from rarebird.data.layout import unique_names
from rarebird.data.notation import Notation
from rarebird.data.sheet import Format, Sheet
from rarebird.data.source import ENCODING_OPTION, FORMATS, Text, Workspace
from rarebird.data.workbook import ZIP_SIGNATURE, read_workbook

_PARQUET_PART_CELLS = 4_000_000
_HEAD_BYTES = 1 << 16
_OLD_EXCEL_SIGNATURE = b"\xd0\xcf\x11\xe0"
_REMARK = re.compile(r"\s*(?:[%#$]|$)")
_ARFF_START = re.compile(r"(?i)\s*@(?:relation|attribute)\b")
_OTHER_FORMAT = re.compile(r'(?i)\s*(?:%PDF|<\?xml|<!doctype|<html|<table|\[?\s*\{\s*")')


class OpenTable(NamedTuple):
    """A file whose layout is known. Each call of `parts` goes through all of its rows."""

    parts: Callable[[], Iterator[Sheet]]
    n_rows: int


def read_table(
    path: PathLike,
    *,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    day_first: bool | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    missing: Sequence[str] = (),
) -> pl.DataFrame:
    """Read a file as numbers, dates, booleans and categories, with null for a blank.

    The format and the table's layout are found from the content, and "-" is standard input. Where
    a file can be read in two ways, a ValueError names the option that settles it.

    Parameters
    ----------
    encoding : needed only for text that is not UTF-8, UTF-16 or Windows-1252.
    delimiter : one character, or "tab".
    decimal : the decimal mark, for cells such as 1.234.
    day_first : the order in dates such as 01/02/2024.
    sheet : a sheet's name, or its number from 1.
    header_row : the line or row that names the columns, from 1; 0 if none does.
    missing : further spellings of "missing", such as ["pending", "-999"].
    """
    rows = read_sheet(
        path,
        encoding=encoding,
        delimiter=delimiter,
        decimal=decimal,
        day_first=day_first,
        sheet=sheet,
        header_row=header_row,
        missing=missing,
    )
    return rows.typed()[0]


def read_sheet(path: PathLike, **options: Any) -> Sheet:
    """Read all of a file's rows without typing them. The options are those of `open_table`."""
    with open_table(path, hold=True, **options) as table:
        (sheet,) = table.parts()
    return sheet


@contextmanager
def open_table(
    path: PathLike,
    *,
    hold: bool = False,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    day_first: bool | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    missing: Sequence[str] = (),
    usual_encoding: str | None = None,
) -> Iterator[OpenTable]:
    """Open a file to be read in parts, or with `hold` in one. Spreadsheets and ARFF are always one.

    The options are those of `read_table`. `usual_encoding` takes the place of Windows-1252 for
    text that is not Unicode.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    missing = [missing] if isinstance(missing, str) else list(map(str, missing))

    def parts() -> Iterator[Sheet]:
        with _naming(path):
            for part in table.parts():
                _check_cells(part)
                yield replace(part, given=Notation(decimal, day_first), missing=missing)

    if str(path) not in ("", STANDARD_STREAM) and Path(path).expanduser().is_dir():
        with _naming(path):
            folder = Folder.open(path)
        table = OpenTable(lambda: folder.parts(hold), folder.n_rows)
        yield OpenTable(parts, table.n_rows)
        return
    with Workspace(hold) as space:
        with _naming(path):
            file = source.open_bytes(path, space)
            beginning = source.first_bytes(file, _HEAD_BYTES)
            if beginning.startswith((ZIP_SIGNATURE, _OLD_EXCEL_SIGNATURE)):
                table = _in_one_part(Sheet(*read_workbook(file.read(), sheet, header_row), "xlsx"))
            elif beginning.startswith(b"PAR1") and b"\0" in beginning:
                table = _open_parquet(file, hold)
            else:
                text, marked = source.open_text(file, encoding, usual_encoding, space)
                name = Path(path).name.lower()
                table = _open_text(text, marked, name, delimiter, header_row, hold)
            if not table.n_rows:
                raise ValueError("The table is empty: it has column names but no rows.")
        yield OpenTable(parts, table.n_rows)


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        name = "Standard input" if str(path) == STANDARD_STREAM else path
        raise ValueError(f"{name}: {error}") from None


def _in_one_part(sheet: Sheet) -> OpenTable:
    return OpenTable(lambda: iter([sheet]), len(sheet.cells) if sheet.cells.width else 0)


@contextmanager
def _reading_parquet() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise ValueError("The Parquet file is damaged or cut short. Fetch it again.") from None


def _open_parquet(file: BinaryIO, hold: bool) -> OpenTable:
    with _reading_parquet():
        rows = pl.scan_parquet(file)
        header = rows.collect_schema().names()
        limits.check_columns(len(header))
        n_rows = rows.select(pl.len()).collect().item() if header else 0

    def parts() -> Iterator[Sheet]:
        size = n_rows if hold else _PARQUET_PART_CELLS // len(header) + 1
        for start in range(0, n_rows, size):
            with _reading_parquet():
                cells = rows.slice(start, size).collect()
            cells.columns = unique_names(header)
            yield Sheet(cells, pl.int_range(len(cells), eager=True) + start + 1, header, "parquet")

    return OpenTable(parts, n_rows)


def _open_text(
    text: Text, marked: bool, name: str, delimiter: str | None, header_row: int | None, hold: bool
) -> OpenTable:
    head = text.head(_HEAD_BYTES)
    if head.count("\0", 0, 1000) * 4 > min(len(head), 1000) or re.search("[\1-\10]", head[:1000]):
        raise ValueError(f"This is not text. {FORMATS}, or name its {ENCODING_OPTION}.")
    if _ARFF_START.match(next((line for line in text.lines() if not _REMARK.match(line)), "")):
        cells, declared, lines, inputs, outputs = parse_arff(text.head())
        target = outputs[0] if len(outputs) == 1 else None
        left_out = set(cells.columns) - {*inputs, *outputs}
        return _in_one_part(
            Sheet(cells, lines, cells.columns, "arff", Dialect(), target, declared, left_out)
        )
    if _OTHER_FORMAT.match(head):
        raise ValueError(f"This is JSON, markup or PDF. {FORMATS}.")
    dialect, text = find_dialect(text, delimiter)
    dialect = dialect._replace(marked=marked)
    # A file of one piece is parsed once, however many passes are made.
    hold = hold or text.file.seek(0, io.SEEK_END) <= source.PIECE_BYTES
    grids, n_rows = read_delimited(text, dialect.delimiter, header_row, hold)
    tabs = dialect.delimiter == "\t" and not name.endswith((".csv", ".csv.gz"))
    kind: Format = "tsv" if tabs else "csv"
    return OpenTable(lambda: (Sheet(*grid, kind, dialect) for grid in grids()), n_rows)


def _check_cells(sheet: Sheet) -> None:
    for column in sheet.cells:
        if column.dtype != pl.String or column.estimated_size() <= limits.MAX_CELL_BYTES:
            continue
        sizes = column.str.len_bytes()
        if cast(int, sizes.max() or 0) > limits.MAX_CELL_BYTES:
            row = sizes.arg_max() or 0
            place = f"{sheet.unit} {sheet.row_numbers[row]} of column {column.name!r}"
            limits.check_cell(sizes[row], place)

"""Writing xlsx in which no cell is a formula or a link."""

import datetime as dt
import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from rarebird.data.limits import check_limit

_MOST_ROWS = 1_048_575
_MOST_COLUMNS = 16_384
_LONGEST_CELL = 32_767
_LARGEST_EXACT = 10**15
# In place of the time of writing, so that equal tables give equal files.
_CREATED = dt.datetime(1980, 1, 1)
_REMEDY = "Write CSV or Parquet instead."
_MOMENT_FORMATS = {dt.datetime: "yyyy-mm-dd hh:mm:ss", dt.date: "yyyy-mm-dd", dt.time: "hh:mm:ss"}


def write_workbook(
    path: Path, table: pl.DataFrame, header: Sequence[str], numbers: Mapping[str, pl.DataFrame]
) -> None:
    """Write a table of flat columns.

    `numbers` gives, for a column of text, the value and number format of each cell that should be
    stored as a number.
    """
    import xlsxwriter

    _check_fits(table)
    # The library's scratch files hold the user's rows, so they must go on failure too.
    with TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        book = xlsxwriter.Workbook(path, options)
        book.set_properties({"created": _CREATED})
        page = book.add_worksheet()
        page.freeze_panes(1, 0)
        style = cache(lambda pattern: book.add_format({"num_format": pattern}) if pattern else None)
        for index, (name, column) in enumerate(zip(header, table, strict=True)):
            page.set_column(index, index, _width(name, column))
            _write_text(page, 0, index, name)
        read = {table.get_column_index(name): found.iter_rows() for name, found in numbers.items()}
        for row, cells in enumerate(table.iter_rows(), 1):
            for index, cell in enumerate(cells):
                number, pattern = next(read[index]) if index in read else (None, None)
                if number is not None:
                    page.write_number(row, index, number, style(pattern))
                elif cell is not None:
                    _write_cell(page, row, index, cell, style)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def check_rows(n_rows: int) -> None:
    """Refuse more rows than a sheet has."""
    check_limit(n_rows, _MOST_ROWS, "The xlsx sheet would have {} rows", _REMEDY)


def _check_fits(table: pl.DataFrame) -> None:
    check_rows(len(table))
    check_limit(table.width, _MOST_COLUMNS, "The xlsx sheet would have {} columns", _REMEDY)
    for column in table:
        if column.dtype in (pl.String, pl.Enum, pl.Categorical) and len(column):
            longest = column.cast(pl.String).str.len_chars().fill_null(0).top_k(1)[0]
            what = f"An xlsx cell in {column.name!r} would have {{}} characters"
            check_limit(longest, _LONGEST_CELL, what, _REMEDY)


def _width(name: str, column: pl.Series) -> int:
    """Return a width at which dates and numbers do not show as ####."""
    return min(40, max(len(name), 8, *(len(str(cell)) for cell in column.head(200))) + 2)


def _write_cell(page: Any, row: int, column: int, cell: Any, style: Any) -> None:
    if isinstance(cell, bool):
        page.write_boolean(row, column, cell)
    elif isinstance(cell, float) and math.isfinite(cell):
        page.write_number(row, column, cell)
    elif isinstance(cell, int) and abs(cell) < _LARGEST_EXACT:
        page.write_number(row, column, cell, style("0"))
    elif isinstance(cell, Decimal) and Decimal(f"{float(cell):.15g}") == cell:
        page.write_number(row, column, float(cell))
    elif isinstance(cell, dt.timedelta):
        page.write_number(row, column, cell / dt.timedelta(days=1), style("[h]:mm:ss"))
    elif type(cell) in _MOMENT_FORMATS and getattr(cell, "year", 1901) > 1900:
        local = cell if type(cell) is dt.date else cell.replace(tzinfo=None)
        page.write_datetime(row, column, local, style(_MOMENT_FORMATS[type(cell)]))
    else:
        _write_text(page, row, column, str(cell))


def _write_text(page: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would pass this on as XML. In pieces, it is escaped.
        page.write_rich_string(row, column, text[0], text[1], text[2:])
    elif text:
        page.write_string(row, column, text)

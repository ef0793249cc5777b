"""Reading CSV and TSV into a grid of text, a piece of the file at a time."""

import csv
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from rarebird.data import limits
from rarebird.data.dialect import DELIMITER_OPTION, Quoting, quoting_rules
from rarebird.data.grid import Grid, Parts, Row
from rarebird.data.layout import HEAD_ROWS, Layout, find_header, find_layout
from rarebird.data.source import Text

_QUOTE_REMEDY = 'Write a quote inside a cell twice, as in "a 5"" nail".'
# Prose has a record's number of delimiters in every line only if that number is small.
_DELIMITERS_BY_CHANCE = 4
_CHUNK_CELLS = 500_000
# A quote that stays open for longer than this is a stray one.
_LONGEST_RECORD = 1 << 24


class _BadQuotesError(ValueError):
    """The quoting rules that were tried do not fit the file."""


class _IrregularError(Exception):
    """The file departs from the standard, so polars cannot read it."""


class _Piece(NamedTuple):
    """Some rows, the number of cells that each was written with, and whether any spans lines."""

    grid: Grid
    lengths: Callable[[], pl.Series]
    spans_lines: bool


class _Swallowed(NamedTuple):
    """A cell that seems to hold whole rows."""

    column: int
    line: int
    n_lines: int
    certain: bool


def read_delimited(
    text: Text, delimiter: str, header_row: int | None, hold: bool
) -> tuple[Parts, int]:
    """Check the whole text, and return the table's cells as written and its number of rows.

    With `hold` they are one part in memory. Otherwise each pass reads the file again.
    """
    failures = []
    for quoting in quoting_rules(text, delimiter):
        try:
            last, header = _read_header(text, delimiter, quoting, header_row)
            check = partial(_check, delimiter=delimiter, hold=hold, closed=text.is_closed())
            with suppress(_IrregularError):
                if not quoting:
                    return check(partial(_read_regular, text, delimiter, last, header))
            return check(partial(_read_irregular, text, delimiter, quoting, last, header))
        except _BadQuotesError as failure:
            failures.append(str(failure))
    raise ValueError(failures[0])


def _check(
    read: Callable[[], Iterable[_Piece]], delimiter: str, hold: bool, closed: bool
) -> tuple[Parts, int]:
    if hold:
        read = list(read()).copy
    shortest = limits.MAX_COLUMNS

    def checked() -> Iterator[Grid]:
        nonlocal shortest
        swallowed = None
        for grid, lengths, spans_lines in read():
            shortest = min([shortest, *lengths().bottom_k(1)])
            if spans_lines and (found := _find_swallowed_rows(grid, delimiter)):
                swallowed = min(found, swallowed or found)
            yield grid
        if swallowed:
            _report_swallowed_rows(swallowed)

    held = [Grid.join(checked())] if hold else []

    def parts() -> Iterable[Grid]:
        return held or (piece.grid for piece in read())

    layout = find_layout(held or checked(), parts, "line")
    if shortest <= max(layout.used, default=0):
        _warn_of_short_rows(read(), layout, closed)
    return (lambda: map(layout.trim, parts())), layout.n_rows


def _read_header(
    text: Text, delimiter: str, quoting: Quoting, header_row: int | None
) -> tuple[int, list[str]]:
    """Return the header's last line and its cells."""
    head = list(islice(_records(text, delimiter, quoting), max(header_row or 0, 0) + HEAD_ROWS))
    limits.check_columns(max((len(cells) for _, _, cells in head), default=0))
    start = find_header([Row.of(first, cells) for first, _, cells in head], header_row, "line")
    unnamed = (0, [""] * max(len(cells) for _, _, cells in head))
    return next(((last, cells) for first, last, cells in head if first == start), unnamed)


def _records(text: Text, delimiter: str, quoting: Quoting) -> Iterator[tuple[int, int, list[str]]]:
    """Yield each record's first line, last line and cells."""
    # The module's own limit is global, and lower than ours.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_BYTES + 1))
    reader = csv.reader(text.lines(), delimiter=delimiter, strict=True, **quoting)
    first = 1
    try:
        for cells in reader:
            if reader.line_num > first and "quotechar" in quoting:
                raise csv.Error  # Single quotes never span lines, so this is an apostrophe.
            yield first, reader.line_num, cells
            first = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            limits.check_cell(csv.field_size_limit(), f"line {first}")
        raise _BadQuotesError(
            f"A quoted cell in line {first} is never closed, or has text after its closing quote. "
            + _QUOTE_REMEDY
        ) from None


def _read_regular(text: Text, delimiter: str, n_above: int, header: list[str]) -> Iterator[_Piece]:
    """Read a file that follows the standard with polars."""
    schema = pl.Schema({str(index): pl.String for index in range(len(header))})
    # polars takes the width from its first line, which a piece's own may not have.
    names = delimiter.join(schema).encode() + b"\n"
    body = text.after("".join(islice(text.lines(), n_above)))
    for data in _whole_records(body):
        if b"\r" in data and data.count(b"\r") != data.count(b"\r\n"):
            raise _IrregularError
        try:
            cells = pl.read_csv(names + data, separator=delimiter, schema=schema)
        except pl.exceptions.PolarsError:
            raise _IrregularError from None
        n_lines = _count(data, "\n") + (data[-1:] != b"\n") if b'"' in data else len(cells)
        starts = pl.Series(np.arange(len(cells)))
        if n_lines != len(cells):
            breaks = cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n"))).to_series()
            starts += breaks.cum_sum() - breaks
        grid = Grid(cells, starts + (n_above + 1), header)
        yield _Piece(grid, _cell_counter(data, delimiter, cells, starts), n_lines != len(cells))
        n_above += n_lines


def _whole_records(text: Text) -> Iterator[bytes]:
    """Yield one piece or more, none of which ends inside quotes unless the text does."""
    rest, started = b"", False
    for piece in text.pieces():
        data = rest + piece
        end, inside = len(data), b'"' in data and _count(data, '"') % 2
        while inside:
            start = data.rfind(b"\n", 0, data.rfind(b'"', 0, end)) + 1
            end, inside = start, 1 - data.count(b'"', start, end) % 2
        rest, started = data[end:], True
        if len(rest) > _LONGEST_RECORD:
            raise _IrregularError
        yield data[:end]
    if rest or not started:
        yield rest


def _count(data: bytes, character: str) -> int:
    """Count a character several times as fast as `bytes.count` does."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def _cell_counter(
    data: bytes, delimiter: str, cells: pl.DataFrame, starts: pl.Series
) -> Callable[[], pl.Series]:
    """Return a way to count each row's cells, which polars has filled up with blanks."""
    quotes = b'"' in data
    if not cells.to_series(-1).has_nulls() or (
        not quotes and _count(data, delimiter) == len(cells) * (cells.width - 1)
    ):
        return pl.repeat(cells.width, len(cells), eager=True).clone

    @cache
    def count() -> pl.Series:
        lines = pl.Series([b"\n" + data]).cast(pl.String).str.split("\n")[0]
        passed = lines.str.count_matches(delimiter, literal=True).cast(pl.Int64).cum_sum()
        before = passed.gather(starts)
        counts = before.shift(-1, fill_value=passed[-1]) - before + 1
        if quotes:
            quoted = pl.sum_horizontal(pl.all().str.count_matches(delimiter, literal=True))
            counts -= cells.select(quoted).to_series()
        return pl.Series(counts)

    return count


def _read_irregular(
    text: Text, delimiter: str, quoting: Quoting, n_above: int, header: list[str]
) -> Iterator[_Piece]:
    width, records = len(header), _records(text, delimiter, quoting)
    schema = {str(index): pl.String for index in range(width)}
    while chunk := list(islice(records, _CHUNK_CELLS // width + 1)):
        rows, numbers, lengths = [], [], []
        for number, _, cells in chunk:
            if number <= n_above or not cells:
                continue
            if any(cell.strip() for cell in cells[width:]):
                raise _BadQuotesError(
                    f"Line {number} has {len(cells)} cells, but the header in line {n_above} names "
                    f"{width}. Put quotes round a cell that contains the delimiter, or set "
                    f"{DELIMITER_OPTION} or --header-row (header_row=)."
                )
            rows.append([cell or None for cell in cells[:width]] + [None] * (width - len(cells)))
            numbers.append(number)
            lengths.append(len(cells))
        table = pl.DataFrame(rows, schema=schema, orient="row")
        grid = Grid(table, pl.Series(numbers, dtype=pl.Int64), header)
        spans_lines = any(last > first for first, last, _ in chunk)
        yield _Piece(grid, pl.Series(lengths, dtype=pl.Int64).clone, spans_lines)


def _warn_of_short_rows(pieces: Iterable[_Piece], layout: Layout, closed: bool) -> None:
    n_short = first = last = 0
    for grid, lengths, _ in pieces:
        if len(short := layout.trim(grid.take(lengths() <= max(layout.used))).numbers):
            n_short, first, last = n_short + len(short), first or short[0], short[-1]
    if n_short:
        advice = " The file may have been cut off." * (not closed and last == layout.last_number)
        warnings.warn(
            f"{n_short:,} row(s) have fewer cells than the header, the first in line "
            f"{first}. The cells at their end are taken as blank.{advice}",
            stacklevel=2,
        )


def _find_swallowed_rows(grid: Grid, delimiter: str) -> _Swallowed | None:
    """Find the cell between two stray quotes, whose lines are each as wide as a record."""
    full = grid.cells.width - 1
    for position, column in enumerate(grid.cells if full else ()):
        rows = column.str.contains(r"[\r\n]").arg_true()
        rows = rows.filter(column.gather(rows).str.count_matches(delimiter, literal=True) >= full)
        for number, cell in zip(grid.numbers.gather(rows), column.gather(rows), strict=True):
            record = delimiter * position + cell + delimiter * (full - position)
            whole = [line.count(delimiter) == full for line in re.findall("[^\r\n]+", record)]
            if sum(whole) * 2 > max(len(whole), 2):
                certain = all(whole) and cell.count(delimiter) > _DELIMITERS_BY_CHANCE
                return _Swallowed(position, number, len(whole), certain)
    return None


def _report_swallowed_rows(cell: _Swallowed) -> None:
    message = (
        f"A quote in line {cell.line} opens a cell that runs over {cell.n_lines} lines, and "
        f"they look like rows of their own. {_QUOTE_REMEDY}"
    )
    if cell.certain:
        raise _BadQuotesError(message)
    warnings.warn(message, stacklevel=2)

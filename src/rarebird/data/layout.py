"""Where the table lies in a grid of text: its header, its rows, and the notes around them."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from rarebird.data import limits
from rarebird.data.footer import TAIL_ROWS, Body, find_footer, may_be_a_total
from rarebird.data.grid import FIGURE, Grid, Parts, Row
from rarebird.data.spelling import is_gap

HEAD_ROWS = 100
# polars takes these names for patterns that select other columns.
SELECTOR = re.compile(r"\*|\^.*\$", re.DOTALL)

_LINES_SHOWN = 20
_HEADER_OPTION = "--header-row (in Python, header_row=)"


def find_header(head: Sequence[Row], header_row: int | None, unit: str) -> int:
    """Return the number of the row that names the columns, or 0 for none."""
    rows = [row for row in head if row.cells]
    if not rows:
        raise ValueError("The table is empty.")
    if header_row is not None:
        if header_row and header_row not in (row.number for row in rows):
            raise ValueError(f"No column names are in {unit} {header_row}. Check {_HEADER_OPTION}.")
        return header_row
    most = max(len(row.cells) for row in rows)
    figures = _figure_columns(rows[len(rows) // 2 :])
    # A title fills half the columns at most. pandas leaves its index, the first, unnamed.
    start = next(i for i, row in enumerate(rows) if len(row.cells.keys() | {0}) * 2 > most)
    for index in range(start + 1, len(rows) - 1):
        row = rows[index]
        apart = row.number > rows[index - 1].number + 1
        if figures and len(row.cells) + apart > len(rows[start].cells) and _names(row, figures):
            start = index  # The rows above were export details or the names of column groups.
        elif len(row.cells) > 2 and any(row.is_figure(column) for column in figures):
            break
    if _is_data(rows[start], rows[start + 1 :], figures):
        raise ValueError(
            f"The cells in {unit} {rows[start].number} look like data, not column names. Give the "
            f"{unit} that holds the names with {_HEADER_OPTION}, or 0 if the file has none."
        )
    return rows[start].number


def _figure_columns(rows: Sequence[Row]) -> list[int]:
    """Find the columns that hold numbers or dates in most of these rows."""
    rows = rows[:: len(rows) // 10 + 1]
    counts = Counter(c for row in rows for c, text in row.cells.items() if FIGURE.fullmatch(text))
    return sorted(column for column, count in counts.items() if count * 2 > len(rows))


def _names(row: Row, figures: list[int]) -> bool:
    """Tell whether a row has a word, and not one for "missing", above each column of figures."""
    columns = [column for column in figures if column or 0 in row.cells]
    if not columns or any(row.is_figure(column) for column in columns):
        return False
    return not is_gap(pl.Series([row.cells.get(column, "") for column in columns])).any()


def _is_data(row: Row, below: Sequence[Row], figures: list[int]) -> bool:
    cells = pl.Series([row.cells.get(column, "") for column in figures], dtype=pl.String)
    found = pl.Series([row.is_figure(column) for column in figures], dtype=pl.Boolean)
    if not below or not found.any() or not (found | is_gap(cells)).all():
        return False
    words = row.cells.keys() - set(figures)
    if row.recurs(below, words):
        return True
    # Years, wavelengths and 0, 1, 2 are names, and they come in order.
    steps = cells.cast(pl.Float64, strict=False).drop_nulls().diff().drop_nulls()
    if len(steps) < 2:
        return not words and not (len(steps) and steps[0] == 1)
    return not ((steps > 0).all() or (steps == -1).all())


class Layout(NamedTuple):
    """Which of a grid's columns and rows are data.

    `used` holds the positions of those columns. `aside` holds the numbers of the rows that are
    units, totals or notes, and `padded` tells whether any row is blank or repeats the header.
    """

    used: list[int]
    padded: bool
    aside: Sequence[int] = ()
    n_rows: int = 0
    last_number: int = 0

    def trim(self, grid: Grid) -> Grid:
        """Drop from any part of the grid what is not data, and name the columns."""
        grid = _without_padding(grid) if self.padded else grid
        if self.aside:
            grid = grid.take(~grid.numbers.is_in(self.aside))
        header = [grid.header[i] for i in self.used]
        cells = grid.cells.clone() if len(header) == len(grid.header) else grid.cells[:, self.used]
        cells.columns = unique_names(header)
        return Grid(cells, grid.numbers, header)


def trim(grid: Grid, unit: str) -> tuple[Grid, list[int]]:
    """Drop what is not data from a whole grid. Also return the positions of the columns kept."""
    layout = find_layout([grid], lambda: [grid], unit)
    return layout.trim(grid), layout.used


def find_layout(parts: Iterable[Grid], again: Parts, unit: str) -> Layout:
    """Go through a grid's `parts`, and `again` only if a closing row may be a total."""
    layout, first, tail = _scan(parts)

    def records() -> Iterator[Grid]:
        return map(layout.trim, again())

    head = first.rows(slice(None))
    figures = _figure_columns(head)
    aside = [head[0].number] if _is_units_row(head) else []
    aside += find_footer(Body(records, layout.n_rows, tail), figures)
    if aside:
        listed = ", ".join(map(str, aside[:_LINES_SHOWN])) + ", ..." * (len(aside) > _LINES_SHOWN)
        warnings.warn(f"Left out {unit} {listed}: units, totals or notes, not data.", stacklevel=2)
        tail = tail.take(~tail.numbers.is_in(aside))
    last_number = tail.numbers[-1] if len(tail.numbers) else 0
    if may_be_a_total(tail):
        warnings.warn(
            f"Kept {unit} {last_number}, which holds only figures that are not the columns' "
            "sums. If it is a total all the same, delete it.",
            stacklevel=2,
        )
    n_rows = layout.n_rows - len(set(aside))
    return layout._replace(aside=aside, n_rows=n_rows, last_number=last_number)


def _scan(parts: Iterable[Grid]) -> tuple[Layout, Grid, Grid]:
    """Return the layout but for units and totals, and the first and the last rows under it."""
    heads: list[Grid] = []
    tails: list[Grid] = []
    used: set[int] = set()
    n_rows, padded = 0, False
    for part in parts:
        limits.check_columns(part.cells.width)
        grid = _without_padding(part)
        for i, name in enumerate(grid.header):
            if i not in used and (name.strip() or not _blank(grid.cells.to_series(i)).all()):
                used.add(i)
        if n_rows < HEAD_ROWS:
            heads = [Grid.join([*heads, grid.take(slice(HEAD_ROWS - n_rows))])]
        # Enough rows to leave a full tail once a footer is gone.
        tails = [Grid.join([*tails, grid]).take(slice(-3 * TAIL_ROWS, None))]
        n_rows, padded = n_rows + len(grid.cells), padded or grid is not part
    layout = Layout(sorted(used), False)
    first, last = layout.trim(heads[0]), layout.trim(tails[0])
    return layout._replace(padded=padded, n_rows=n_rows), first, last


def _blank(column: pl.Series) -> pl.Series:
    return ~column.str.contains(r"\S").fill_null(False)


def _without_padding(grid: Grid) -> Grid:
    """Drop blank rows, and the repeated headers of files that were joined end to end."""
    padding = _rows_of(grid.cells, [""] * len(grid.header))
    if not all(FIGURE.fullmatch(name) for name in grid.header if name.strip()):
        padding.append(_rows_of(grid.cells, grid.header))
    if padding.is_empty():
        return grid
    return grid.take(pl.repeat(True, len(grid.cells), eager=True).scatter(padding, False))


def _rows_of(cells: pl.DataFrame, texts: Sequence[str]) -> pl.Series:
    """Find the rows that hold these texts. The first column rules out nearly all others."""
    rows = None
    for position, text in enumerate(texts):
        column = cells.to_series(position)
        if rows is None and not text.strip():
            # Comparing is far quicker than searching, and no space starts with these characters.
            rows = ((column < "!") | (column >= "\x7f")).fill_null(True).arg_true()
        column = column if rows is None else column.gather(rows)
        same = column == text if text.strip() else _blank(column)
        rows = same.arg_true() if rows is None else rows.filter(same)
        if rows.is_empty():
            break
    return pl.Series(dtype=pl.UInt32) if rows is None else rows


def _is_units_row(head: Sequence[Row]) -> bool:
    if len(head) < 4:
        return False
    first, below = head[0], head[1:]
    figures = _figure_columns(below)
    if any(first.is_figure(column) for column in figures):
        return False
    units = pl.Series([first.cells.get(column, "") for column in figures], dtype=pl.String)
    others = first.cells.keys() - set(figures)
    return len(figures) > 1 and not is_gap(units).all() and not first.recurs(below, others)


def unique_names(header: Sequence[str], taken: Iterable[str] = ()) -> list[str]:
    """Tidy names, call an unnamed third column "column_3", and a second "age" "age_2"."""
    names = [" ".join(name.split()) or f"column_{i}" for i, name in enumerate(header, 1)]
    names = [f"[{name}]" if SELECTOR.fullmatch(name) else name for name in names]
    seen = set(taken)
    reserved = seen | set(names)
    copies: dict[str, int] = {}
    for index, name in enumerate(names):
        if name in seen:
            while names[index] in reserved:
                copies[name] = copies.get(name, 1) + 1
                names[index] = f"{name}_{copies[name]}"
        seen.add(names[index])
        reserved.add(names[index])
    return names

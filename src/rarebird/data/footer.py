"""The rows that follow or interrupt a table's records: totals, subtotals and notes."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from rarebird._types import Array, Floats
from rarebird.data.cells import TextColumn
from rarebird.data.grid import Grid, Parts, Row
from rarebird.data.number_text import read_numbers
from rarebird.data.spelling import GAPS, tidy

# The most rows that a footer can have.
TAIL_ROWS = 20

_FEWEST_TERMS = 3
_TOTAL_WORD = (
    r"(?:grand |sub-? ?|sous-)?tota(?:ls?|al|le|les|ux)|sum|somme"
    r"|(?:zwischen|end)?summe|gesamt\w*|(?:teil)?ergebnis|average|mean|mittelwert|moyenne"
)
_TOTAL = re.compile(
    rf"(?i)(?:{_TOTAL_WORD})(?: (?:général|generale?|geral|generaal))?(?: ?\(.*\))? ?:?"
)
# This may as well be a name: "Total Energies".
_HAS_TOTAL = rf"(?i)^(?:{_TOTAL_WORD})\b|\b(?:{_TOTAL_WORD})$"
_SIGN_OFF = re.compile(r"(?i)(?:printed|prepared|created|generated|exported) (?:by|on|at)\b")
_NOTE = re.compile(
    r"(?i)(?:sources?|notes?|quelle) ?(?:[-–:]|$)|(?:generated|exported|end of)\b"
    r"|[*#©`\x1a]|\(?\d+ rows?\b"
)


class Body(NamedTuple):
    """The rows below a header: a way to go through them, their number, and the last of them."""

    parts: Parts
    n_rows: int
    tail: Grid


def find_footer(body: Body, figures: list[int]) -> list[int]:
    """Return the numbers of the closing rows that are not records, and of any subtotals.

    `figures` are the columns that hold numbers or dates.
    """
    last = tail = body.tail.rows(slice(-TAIL_ROWS, None))
    stop = position = body.n_rows
    sums, total = _Sums(body, range(stop - len(tail), stop)), None
    while len(tail) > 1:
        row, position = tail[-1], position - 1
        if _is_total(row, tail[:-1], figures, sums, position):
            stop, total = position, (min(row.cells), position)
        elif body.tail.cells.width > 1 and _is_note(tail, figures):
            stop = position if stop == position + 1 else stop
        elif not _may_follow_a_total(row, tail[:-1]):
            break
        tail = tail[:-1]
    closing = [row.number for row in last[len(last) - (body.n_rows - stop) :]]
    return _find_subtotals(body, *total) + closing if total else closing


def may_be_a_total(grid: Grid) -> bool:
    """Tell whether the last row has only a few figures, as the sums of a filtered table do."""
    if len(grid.cells) <= _FEWEST_TERMS:
        return False
    *above, last = grid.rows(slice(-TAIL_ROWS, None))
    words, numbers = _split(last)
    if words or not numbers or 0 in numbers:
        return False
    return _count_holes(last, above) > max(len(numbers), 2)


class _Sums:
    """Tells how a figure follows from those above it, under either decimal mark.

    It can be asked only about the rows at the given rising `positions`.
    """

    def __init__(self, body: Body, positions: Sequence[int]) -> None:
        self._body, self._positions = body, np.array(positions, dtype=np.int64)
        self._ledgers: dict[int, Floats] = {}

    def explain(
        self, column: int, position: int, after: int | None = None, fewest: int = _FEWEST_TERMS
    ) -> str | None:
        """Return "sum", "summary" (a mean, a count or a sum that could be chance) or None.

        The terms are the figures above `position`, and below `after` if that is given.
        """
        if column not in self._ledgers:
            # Each pass may read the file, so it takes twice the columns of the one before.
            stop = min(column + len(self._ledgers) + 1, self._body.tail.cells.width)
            self._add_up([c for c in range(column, stop) if c not in self._ledgers])
        found = None
        for ledger in self._ledgers[column]:
            entry = ledger[self._positions.searchsorted(position)]
            value, terms = entry[0], entry[1:]
            if after is not None:
                entry = ledger[self._positions.searchsorted(after)]
                terms = terms - entry[1:] - np.concatenate(_as_terms(entry[:1]))
            total, n_terms, n_nonzero = terms.tolist()
            if math.isnan(value) or not n_terms:
                continue
            adds_up = math.isclose(value, total, rel_tol=1e-4)
            if adds_up and value and n_nonzero >= fewest:
                return "sum"
            averages = any(math.isclose(value, round(total / n_terms, n)) for n in range(12))
            if adds_up or (averages and value) or value == position:
                found = "summary"
        return found

    def _add_up(self, columns: list[int]) -> None:
        """Note for each reading and position its value, then the sums of the terms above it."""
        ledgers = np.zeros((len(columns), 2, len(self._positions), 4))
        passed, start = np.zeros((len(columns), 2, 3)), 0
        for cells, _, _ in self._body.parts():
            here = (self._positions >= start) & (self._positions < start + len(cells))
            rows = self._positions[here] - start
            for index, column in enumerate(columns):
                readings = TextColumn(cells.to_series(column), "number").readings()
                for way, reading in enumerate(readings):
                    values = reading.to_numpy()
                    ledgers[index, way, here, 0] = values[rows]
                    ledgers[index, way, here, 1:] = passed[index, way]
                    for kind, terms in enumerate(_as_terms(values) if reading.count() else ()):
                        sums = np.concatenate([passed[index, way, kind, None], terms])
                        np.cumsum(sums, out=sums)
                        ledgers[index, way, here, kind + 1] = sums[rows]
                        passed[index, way, kind] = sums[-1]
            start += len(cells)
        for column, ledger, n_read in zip(columns, ledgers, passed[:, :, 1], strict=True):
            self._ledgers[column] = ledger[n_read == n_read.max()]


def _as_terms(values: Floats) -> tuple[Array, Array, Array]:
    """Return what each value adds to a sum, to a count, and to a count of those other than 0."""
    read = np.isfinite(values)
    return np.where(read, values, 0), read, read & (values != 0)


def _split(row: Row) -> tuple[list[int], list[int]]:
    """Return the columns in which a row has words, and those in which it has figures."""
    filled = [column for column, text in row.cells.items() if text.casefold() not in GAPS]
    return [c for c in filled if not row.is_figure(c)], [c for c in filled if row.is_figure(c)]


def _count_holes(row: Row, above: Sequence[Row]) -> int:
    """Count the columns that a row leaves blank although most of those above it do not."""
    words, numbers = _split(row)
    blank = {column for other in above for column in other.cells} - {*words, *numbers}
    return sum(sum(column in other.cells for other in above) * 2 > len(above) for column in blank)


def _is_total(
    row: Row, above: Sequence[Row], figures: list[int], sums: _Sums, position: int
) -> bool:
    words, numbers = _split(row)
    if len(words) > 1:
        return False
    label = row.cells[words[0]] if words else ""
    twins = [other for other in above if words and other.cells.get(words[0]) == label]
    if any(other.cells.keys() != row.cells.keys() for other in twins):
        return False  # The word is one of the column's categories.
    n_holes = _count_holes(row, above)
    # Each of these reads a whole column, so they are drawn only as far as they are needed.
    explained = (sums.explain(c, position) if _is_amount(row, c) else None for c in numbers)
    if _TOTAL.fullmatch(label):
        if n_holes or words[0] in figures:
            return bool(figures)
        distinct = len({other.cells.get(words[0]) for other in above}) == len(above)
        return any(explained) if distinct else "sum" in explained
    if re.search(_HAS_TOTAL, label):
        return "sum" in explained
    needed = 1 if n_holes and not words else 2
    if twins or len(numbers) < needed:
        return False
    for kind in explained:
        if kind is None:
            return False
        needed -= kind == "sum"
    return needed <= 0


def _is_amount(row: Row, column: int) -> bool:
    """Tell a number from the other figures, which are dates and times."""
    text = row.cells[column]
    if re.fullmatch(r"-?[0-9]+(?:[.,][0-9]+)?", text):
        return True
    return any(way.count() for way in read_numbers(tidy(pl.Series([text]))))


def _find_subtotals(body: Body, column: int, stop: int) -> list[int]:
    """Find the rows such as "North Total" that add up the records since the last of them."""
    candidates = dict(_labelled_as_totals(body, column, stop))
    sums, after, found = _Sums(body, list(candidates)), None, []
    for position, (number, figures) in candidates.items():
        if not any(sums.explain(c, position, after, fewest=1) == "sum" for c in figures):
            break
        after = position
        found.append(number)
    return found


def _labelled_as_totals(
    body: Body, column: int, stop: int
) -> Iterator[tuple[int, tuple[int, list[int]]]]:
    """Yield each one's position, number and columns of figures, until one looks like a record."""
    start = 0
    for grid in body.parts():
        for index in grid.cells.to_series(column).str.contains(_HAS_TOTAL).arg_true():
            (row,) = grid.rows(slice(index, index + 1))
            words, numbers = _split(row)
            if start + index >= stop or len(words) > 1 or len(numbers) + 1 == len(grid.header) == 2:
                return
            yield start + index, (row.number, numbers)
        start += len(grid.cells)


def _may_follow_a_total(row: Row, above: Sequence[Row]) -> bool:
    """Tell a row such as "Count, 100", which is left out only if a total stands above it."""
    column, text = next(iter(row.cells.items()))
    if re.search("[0-9]", text) or row.recurs(above, [column]):
        return False
    return _count_holes(row, above) > 0


def _is_remark(row: Row) -> bool:
    """Tell a row that has only its first cell, which is neither a figure nor a code."""
    if list(row.cells) != [0] or row.is_figure(0):
        return False
    text = row.cells[0]
    return not re.search("[0-9]", text) or (" " in text and text != text.upper())


def _is_note(tail: Sequence[Row], figures: list[int]) -> bool:
    """Tell a closing remark from a record that has only its first cell filled."""
    text = next(iter(tail[-1].cells.values()))
    if _SIGN_OFF.match(text) and not tail[-1].recurs(tail[:-1], [min(tail[-1].cells)]):
        return len(tail[-1].cells) == 1 or _count_holes(tail[-1], tail[:-1]) > 0
    if not _is_remark(tail[-1]):
        return False
    if _NOTE.match(text) or (0 in figures and text.casefold() not in GAPS):
        return True
    for above, row in reversed(list(pairwise(tail))):
        if not _is_remark(row):
            break
        if row.number > above.number + 1 and " " in text:
            return True
    return False

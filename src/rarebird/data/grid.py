"""A file's text as rows and columns, before anything is typed."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from typing import Any, NamedTuple, TypeAlias, TypeVar

import polars as pl

FIGURE = re.compile(
    r"[-+−(]?[$€£]?\s?-?[.,]?\d[-+\d.,:/'’ \xa0\u202feET]*(?:[%$€£)Z]|[€£]\)|EUR|USD|GBP|CHF)?"
)


Rows = TypeVar("Rows", pl.DataFrame, pl.Series)


def take(source: Rows, rows: slice | pl.Series) -> Rows:
    """Select rows by a slice or a mask."""
    return source[rows] if isinstance(rows, slice) else source.filter(rows)


class Row(NamedTuple):
    """A row's number in its file, and its filled cells by position."""

    number: int
    cells: dict[int, str]

    @classmethod
    def of(cls, number: int, cells: Sequence[Any]) -> "Row":
        """Keep the cells that hold more than spaces. A blank one may be None."""
        texts = list(map(str.strip, cells if all(cells) else [cell or "" for cell in cells]))
        return cls(number, dict(compress(enumerate(texts), texts)))

    def is_figure(self, column: int) -> bool:
        """Tell whether a cell looks like a number or a date."""
        return FIGURE.fullmatch(self.cells.get(column, "")) is not None

    def recurs(self, others: Sequence["Row"], columns: Iterable[int]) -> bool:
        """Tell whether another row has the same text in one of these columns."""
        return any(other.cells.get(c) == self.cells[c] for c in columns for other in others)


class Grid(NamedTuple):
    """The text below a header, each row's number, and the header's cells as written."""

    cells: pl.DataFrame
    numbers: pl.Series
    header: list[str]

    def rows(self, part: slice) -> list[Row]:
        """Return some of the rows."""
        return list(map(Row.of, self.numbers[part], self.cells[part].iter_rows()))

    def take(self, rows: slice | pl.Series) -> "Grid":
        """Select rows by a slice or a mask."""
        return Grid(take(self.cells, rows), take(self.numbers, rows), self.header)

    @classmethod
    def join(cls, parts: Iterable["Grid"]) -> "Grid":
        """Stack parts of one grid."""
        cells, numbers, headers = zip(*parts, strict=True)
        return cls(pl.concat(cells, rechunk=False), pl.concat(numbers), headers[0])


# A grid that need not fit in memory. Each call goes through it again, in one part or more.
Parts: TypeAlias = Callable[[], Iterable[Grid]]

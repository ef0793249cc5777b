"""What a column of text means: numbers, dates or categories.

Numbers and dates are read both ways (decimal point and comma; day and month first). A cell that
fits only one way is evidence for it, and a cell that fits both with different values is in doubt.
"""

import re
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from rarebird.data.date_text import DATE_START, read_dates, read_hours
from rarebird.data.frames import Kind, NumberText, RawColumn, series_column
from rarebird.data.notation import Notation
from rarebird.data.number_text import CODE, CURRENCY, NUMBER_START, has_codes, read_numbers
from rarebird.data.spelling import GAPS, is_gap, merge_categories, merge_truths, respell, tidy
from rarebird.data.values import without_nan

_WAYS = {
    "number": (Notation(decimal="."), Notation(decimal=",")),
    "date": (Notation(day_first=True), Notation(day_first=False)),
}
_OPTIONS = {
    "number": "--decimal . or --decimal , (in Python, decimal='.' or ',')",
    "date": "--day-first or --month-first (in Python, day_first=True or False)",
}
_LIMIT = r"^(?:[<>]=?|[≤≥]) ?"
_DOTTED = r"^[^0-9]*[0-9]{1,2}\."
_SAMPLE = 200
_MOST_STRAYS = 3
_TOP_OF_A_SCALE = 12


class TextColumn:
    """One column of text cells. Creating it finds its `kind`; only `values` refuses anything.

    `lines` holds each cell's line in its file, and `unit` is the word for one.
    """

    def __init__(
        self,
        text: pl.Series,
        expect: Kind | None = None,
        lines: pl.Series | None = None,
        unit: str = "line",
    ) -> None:
        self.text, self._expect, self._lines, self._unit = text, expect, lines, unit
        self.kind: Kind = "category"
        self._plain: tuple[pl.Series, Notation] | None = None
        self._ways = pl.DataFrame()
        self._mixed = False
        self._limits = text.clear()
        if expect in (None, "number"):
            self._plain = _plain_numbers(text, allow_codes=expect is not None)
        if self._plain is not None:
            self.kind = "number"
        elif expect in (None, "number", "date"):
            self._read_both_ways()

    def _read_both_ways(self) -> None:
        levels = self.text.drop_nulls().unique(maintain_order=True)
        levels = levels.filter(~is_gap(levels))
        words = tidy(levels)
        kinds: tuple[Kind, ...] = (self._expect,) if self._expect else ("number", "date")
        for kind in kinds:
            if not self._expect and not _looks_like(kind, words):
                continue
            first, second = _read(kind, words, expected=self._expect is not None)
            limits = words.str.contains(_LIMIT)
            if kind == "number" and limits.any() and (self._expect or _measures(first, second)):
                first, second = read_numbers(words.str.replace(_LIMIT, ""))
                self._limits = levels.filter(limits)
            ways = pl.DataFrame({"level": levels, "first": first, "second": second})
            values = first.fill_null(second)
            if self._expect or _has_only_strays(values, words):
                self.kind, self._ways = kind, ways
                return
            if values.null_count() * 2 < len(values):
                self._mixed, self._ways = True, ways

    @cached_property
    def _proofs(self) -> list[pl.Series]:
        """For each way of reading, the texts that fit it alone."""
        first, second = pl.col("first").is_not_null(), pl.col("second").is_not_null()
        return [self._ways.filter(only)["level"] for only in (first & ~second, second & ~first)]

    @cached_property
    def evidence(self) -> Notation:
        """The notation that the column's own cells prove."""
        if self._plain is not None:
            return self._plain[1]
        if self.kind == "category":
            return Notation()
        pairs = zip(_WAYS[self.kind], self._proofs, strict=True)
        proven = [way for way, texts in pairs if len(texts)]
        if len(proven) != 1 or (self._dots_alone(proven[0]) and not _dotted(self.doubts)):
            return Notation()
        return proven[0]

    @property
    def lesson(self) -> Notation:
        """What the column's cells prove about other columns."""
        return Notation() if self._dots_alone(self.evidence) else self.evidence

    @property
    def custom(self) -> bool | None:
        """True if the doubts are dates with dots, which have the day first."""
        return (self.kind == "date" and _dotted(self.doubts)) or None

    def _dots_alone(self, notation: Notation) -> bool:
        """Tell a day order that rests on dots alone, and so says nothing about slashes."""
        return bool(notation.day_first) and _dotted(self._proofs[0])

    def readings(self) -> list[pl.Series]:
        """Return the cells as read in each way, with null for those that do not fit it."""
        if self._plain is not None:
            values, notation = self._plain[0].cast(pl.Float64), self._plain[1]
            fits = (notation in (way, Notation()) for way in _WAYS["number"])
            return [values if fit else values.clear(len(values)) for fit in fits]
        return [respell(self.text, self._ways["level"], self._ways[w]) for w in ("first", "second")]

    @cached_property
    def doubts(self) -> pl.Series:
        """The texts that can be read in two ways."""
        if self._plain is not None or self.kind == "category":
            return self.text.clear()
        return self._ways.filter(pl.col("first") != pl.col("second"))["level"]

    @property
    def n_limits(self) -> int:
        """The number of cells that give only a limit, such as "<0.5"."""
        return int(self.text.is_in(self._limits.implode()).sum()) if len(self._limits) else 0

    def witnesses(self) -> dict[object, int]:
        """Return the first row of each sort of cell that bears on how the column is read.

        Any of the column's cells, put with these, are read as they are in the whole column.
        """
        if self._plain is not None:
            values, notation = self._plain
            if notation.decimal:
                return {notation: _first_proof(self.text, notation.decimal) or 0}
            # Bare numbers tell against units, and those but 0 and 1 against yes and no.
            numbers = values.to_numpy()
            sorts = {"whole": np.abs(numbers) > 0, "no flag": (numbers > 1) | (numbers < 0)}
            return {sort: int(rows.argmax()) for sort, rows in sorts.items() if rows.any()}
        if self.kind == "category":
            row = self.text.is_not_null().arg_max()
            return {"word": row or 0}
        level, first, second = pl.col("level"), pl.col("first"), pl.col("second")
        # A currency may stand among bare amounts, so it needs a witness of its own.
        marks = (_DOTTED, _LIMIT, CURRENCY, ",", "^ *0 *$", "^ *1 *$")
        facts = (
            first.is_null(),
            second.is_null(),
            first != second,
            *map(level.str.contains, marks),
        )
        firsts = self._ways.group_by(*(f.alias(str(i)) for i, f in enumerate(facts))).agg(
            level.first()
        )
        return {row[:-1]: self.text.index_of(row[-1]) or 0 for row in firsts.iter_rows()}

    def values(self, fallback: Notation, n_limits: int | None = None) -> tuple[pl.Series, Notation]:
        """Return the typed cells and their notation. `fallback` settles what evidence cannot.

        `n_limits` is the count to warn of, where these cells are only part of a column.
        """
        if self._plain is not None:
            return self._plain
        if self.kind == "category":
            if self._mixed:
                warnings.warn(
                    f"{self._stray()}, so the column is read as categories.", stacklevel=2
                )
            return merge_truths(merge_categories(self.text)), Notation()
        first, second = self._ways["first"], self._ways["second"]
        if first.fill_null(second).has_nulls():
            remedy = "Correct or blank the cell, or leave the column out"
            if self._lines is not None:
                remedy += (
                    ". If it means 'missing', pass it with --missing (in Python, missing=[...])"
                )
            raise ValueError(f"{self._stray()}. {remedy}.")
        used = self._settle(fallback)
        if used == _WAYS[self.kind][1]:
            first, second = second, first
        n_cells = self.n_limits if n_limits is None else n_limits
        if n_cells and len(self._limits):
            warnings.warn(
                f"Column {self.text.name!r} has {n_cells:,} cell(s) that give only a limit, such "
                f"as {self._cell(self._limits[0])}. Each is read as that limit.",
                stacklevel=2,
            )
        values = respell(self.text, self._ways["level"], first.fill_null(second))
        return values, Notation() if self.custom and self._dots_alone(used) else used

    def _settle(self, fallback: Notation) -> Notation:
        if self.evidence != Notation() or self.doubts.is_empty():
            return self.evidence
        doubt = self.doubts[0]
        _, *readings = self._ways.row(by_predicate=pl.col("level") == doubt)
        first, second = (
            f"{v:.15g}" if self.kind == "number" else f"{v:%d %B %Y}" for v in readings
        )
        problem = f"Column {self.text.name!r} has {self._cell(doubt)}, which is {first} or {second}"
        if all(map(len, self._proofs)):
            one, other = (self._cell(texts[0]) for texts in self._proofs)
            raise ValueError(
                f"{problem}, and it has {self.kind}s written both ways: {one} and {other}. "
                "Write them all in one way."
            )
        for way in _WAYS[self.kind]:
            if way in (Notation(decimal=fallback.decimal), Notation(day_first=fallback.day_first)):
                return way
        if self._lines is None:
            raise ValueError(f"{problem}. Convert the column to {self.kind}s first.")
        raise ValueError(f"{problem}. Say which with {_OPTIONS[self.kind]}.")

    def _stray(self) -> str:
        stray = self._ways.filter(pl.col("first").is_null(), pl.col("second").is_null())["level"][0]
        kind = "number" if self._ways["first"].dtype.is_numeric() else "date"
        holds = "should hold" if self._expect else "holds mostly"
        return f"Column {self.text.name!r} {holds} {kind}s, but {self._cell(stray)} is not a {kind}"

    def _cell(self, level: str) -> str:
        shown = repr(level if len(level) <= 60 else level[:57] + "...")
        if self._lines is None:
            return shown
        return f"{shown} in {self._unit} {self._lines.filter(self.text == level)[0]}"


def _plain_numbers(text: pl.Series, allow_codes: bool) -> tuple[pl.Series, Notation] | None:
    """Read a column that needs no more than a cast, as most do. Return None for any other.

    A search in polars costs as much to start as thousands of cells do, so few are made.
    """
    head = text.head(_SAMPLE)
    cells = "\n".join(head.drop_nulls().to_list())
    mark: Literal[".", ","] = "," if "," in cells else "."
    if not _all_cast(head, _cast(head, mark)):
        return None
    if mark == "," and text.str.contains(".", literal=True).any():
        return None
    if mark not in cells:
        values = text.cast(pl.Int64, strict=False)
        if _all_cast(text, values):
            is_code = not allow_codes and (has_codes(text) or _only_answers(text, values))
            return None if is_code else (values, Notation())
    values = _cast(text, mark)
    if _all_cast(text, values) and _first_proof(text, mark) is not None:
        return without_nan(values), Notation(mark)
    return None


def _cast(text: pl.Series, mark: str) -> pl.Series:
    text = text if mark == "." else text.str.replace(mark, ".", literal=True)
    return text.cast(pl.Float64, strict=False)


def _first_proof(text: pl.Series, mark: str) -> int | None:
    """Find a cell with a fraction that cannot be a group of thousands, as that of 1.234 can."""
    fraction = rf"[0-9][{mark}]|[{mark}][0-9]"
    doubtful = rf"^[-+]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}$"
    for row, cell in enumerate(text.head(_SAMPLE // 4).to_list()):
        if cell and re.search(fraction, cell) and not re.match(doubtful, cell):
            return row
    proofs = text.str.contains(fraction) & ~text.str.contains(doubtful)
    return proofs.arg_max() if proofs.any() else None


def _all_cast(text: pl.Series, values: pl.Series) -> bool:
    if values.null_count() == text.null_count():
        return True
    others = text.filter(values.is_null()).drop_nulls()
    if others[0].isascii() and others[0].isalnum() and others[0].lower() not in GAPS:
        return False
    return is_gap(others.unique()).all()


def _only_answers(text: pl.Series, values: pl.Series) -> bool:
    """Tell whether a column with no number in it has a word such as "none"."""
    return values.count() == 0 and merge_categories(text).count() > 0


def _looks_like(kind: Kind, words: pl.Series) -> bool:
    """Rule out cheaply, on a sample, the columns that are plainly something else."""
    sample = words.gather_every(len(words) // _SAMPLE + 1)
    cells, start = sample.to_list(), NUMBER_START if kind == "number" else DATE_START
    if sum(map(bool, map(start.match, cells))) * 3 <= len(cells):
        return False
    if sample.str.contains("[0-9]").sum() * 2 <= len(sample):
        return False
    if kind == "number" and words.str.contains(CODE).any():
        whole = words.str.contains(CODE).sum() >= words.str.contains("[0-9][.,][0-9]").sum()
        if whole:
            return False
    if len(sample) == len(words):
        return True
    first, second = _read(kind, sample, expected=False)
    return first.fill_null(second).count() * 3 > len(sample)


def _read(kind: Kind, words: pl.Series, expected: bool) -> tuple[pl.Series, pl.Series]:
    if kind == "date":
        return read_dates(words, from_numbers=expected)
    # Among dilutions such as 1:80 and 1:160, 1:20 is no time.
    if words.str.contains(":", literal=True).any():
        hours = read_hours(words)
        if hours.count() > 0.9 * len(hours):
            return hours, hours
    return read_numbers(words)


def _dotted(dates: pl.Series) -> bool:
    return dates.str.contains(_DOTTED).all()


def _measures(first: pl.Series, second: pl.Series) -> bool:
    """Tell measurements, some beyond an instrument's range, from bands such as "<18"."""
    values = first.fill_null(second)
    return values.count() * 2 > len(values) and not _is_scale(values)


def _is_scale(values: pl.Series) -> bool:
    return ((values % 1 == 0) & (values.abs() <= _TOP_OF_A_SCALE)).all()


def _are_named_codes(values: pl.Series, words: pl.Series) -> bool:
    """Tell a short run of whole numbers with a few letters, as chromosomes are: 1 to 22, X, Y."""
    numbers = values.drop_nulls()
    short_run = (numbers % 1 == 0).all() and (numbers.abs() <= 2 * _TOP_OF_A_SCALE).all()
    return short_run and (words.filter(values.is_null()).str.contains("^[A-Z]{1,2}$")).all()


def _has_only_strays(values: pl.Series, words: pl.Series) -> bool:
    """Tell a column of values, with slips at most, from codes such as 0, 1, 2, "3+" or "V57"."""
    n_strays, n_read = values.null_count(), values.count()
    if n_strays == 0:
        return True
    if values.dtype.is_numeric() and (_is_scale(values) or _are_named_codes(values, words)):
        return False
    return n_strays < n_read and n_strays <= max(_MOST_STRAYS, n_read // 20)


def _beyond_doubt(level: str) -> str:
    """Spell the number 2.925 as 2925e-3, which no decimal mark can turn into thousands."""
    is_open = isinstance(level, NumberText) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", level)
    return level.replace(".", "") + "e-3" if is_open else level


def parse_levels(
    name: str, levels: Sequence[str], expect: Kind | None, notation: Notation
) -> tuple[RawColumn, Notation]:
    """Type the distinct texts of a column in memory, by the rules for a file's column.

    The result has one value for each level. `notation` settles only what the texts leave open,
    and the notation used is returned. Where it names no decimal mark, "1.234" is read as Python
    reads it.
    """
    column = TextColumn(pl.Series(name, list(levels), dtype=pl.String), expect)
    has_floats = any(isinstance(level, NumberText) for level in levels)
    if has_floats and column.kind == "number" and len(column.doubts):
        column = TextColumn(pl.Series(name, map(_beyond_doubt, levels), pl.String), expect)
    if notation.decimal is None and not column.doubts.str.contains(",").any():
        notation = notation._replace(decimal=".")
    values, used = column.values(notation._replace(day_first=column.custom or notation.day_first))
    if column.kind != "category":
        return series_column(values), used
    names = values.drop_nulls().unique().sort()
    codes = values.cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(-1)
    return RawColumn("category", np.array(codes), names.to_list()), used

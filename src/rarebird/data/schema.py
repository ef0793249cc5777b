"""The schema: what each column means, and how a table becomes one matrix of floats.

In the matrix a blank is NaN and a category is its position among the column's levels.
"""

from collections import Counter
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Literal

import numpy as np

from rarebird._types import Array, Floats, Ints, Ints32
from rarebird.data.frames import Frame, Kind, RawColumn, level_text
from rarebird.data.notation import Notation, category_key
from rarebird.data.truth import TRUTH, truth_synonyms

BOOLEAN_LEVELS = ("False", "True")
DATE_PARTS = ("days", "month", "day", "weekday", "hour")


@dataclass(frozen=True)
class Column:
    """One input column. A date gives one feature for each of its `parts`; "unused" gives none."""

    name: str
    kind: Kind | Literal["unused"]
    levels: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()
    notation: Notation = field(default_factory=Notation)

    @property
    def feature_names(self) -> list[str]:
        """Name the matrix columns that this column fills."""
        if self.kind == "date":
            return [self.name if part == "days" else f"{self.name} ({part})" for part in self.parts]
        return [] if self.kind == "unused" else [self.name]


@dataclass(frozen=True)
class Schema:
    """The columns that a model was trained on.

    `named` columns are found by name. A `tidy` schema ignores case and spacing in categories, and
    reads numbers and dates from text as files spell them.
    """

    columns: tuple[Column, ...]
    named: bool
    tidy: bool = False

    @classmethod
    def infer(cls, frame: Frame) -> "Schema":
        """Take each column literally, as its container types it."""
        names = column_names(frame)
        if frame.numbers is not None:
            columns = [Column(name, "number") for name in names]
        else:
            columns = [literal_column(name, frame.column(i)) for i, name in enumerate(names)]
        return cls(tuple(columns), named=frame.names is not None)

    @cached_property
    def sources(self) -> Ints32:
        """For each feature, the position of the column that it comes from."""
        widths = [len(column.feature_names) for column in self.columns]
        return np.repeat(np.arange(len(widths), dtype=np.int32), widths)

    @cached_property
    def n_values(self) -> Ints32:
        """For each feature, its number of levels; 0 for a number."""
        return np.array([len(self.columns[i].levels) for i in self.sources], dtype=np.int32)

    @cached_property
    def feature_names(self) -> list[str]:
        """The name of each matrix column."""
        return [name for column in self.columns for name in column.feature_names]

    @cached_property
    def _names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def _only_numbers(self) -> bool:
        return all(column.kind == "number" for column in self.columns)

    @cached_property
    def _level_codes(self) -> list[dict[str, int]]:
        key = category_key if self.tidy else str
        return [
            (truth_synonyms(column.levels) if self.tidy else {})
            | {key(text): code for code, text in enumerate(column.levels)}
            for column in self.columns
        ]

    def encode(self, frame: Frame, owner: str = "the model", dtype: type = np.float64) -> Floats:
        """Return the table as a C-ordered matrix, which may be the caller's own array."""
        in_order = frame.names is None or not self.named or frame.names == self._names
        if in_order and frame.n_columns != len(self.columns):
            raise ValueError(
                f"X has {frame.n_columns} features, but {owner} is expecting "
                f"{len(self.columns)} features as input."
            )
        if in_order and frame.numbers is not None and self._only_numbers:
            matrix: Array = np.ascontiguousarray(frame.numbers, dtype=dtype)
            # A read-only array would make numba compile every kernel a second time.
            matrix = matrix if matrix.flags.writeable else matrix.copy()
        else:
            matrix = np.empty((frame.n_rows, len(self.sources)), dtype)
            feature = 0
            for index, position in self.locate(frame).items():
                for values in self._features(index, frame.column(position)):
                    matrix[:, feature] = values
                    feature += 1
        if np.isinf(matrix).any():
            row, feature = np.argwhere(np.isinf(matrix))[0]
            raise ValueError(
                f"Column {self.feature_names[feature]!r} contains infinity, first in data row "
                f"{row + 1}. Replace it with a blank or a finite number."
            )
        return matrix

    def locate(self, frame: Frame) -> dict[int, int]:
        """Map each column that the model uses to its position in `frame`."""
        used = [i for i, column in enumerate(self.columns) if column.kind != "unused"]
        if frame.names is None or not self.named:
            return {index: index for index in used}
        names = column_names(frame)
        positions = match_names([self._names[index] for index in used], names)
        return dict(zip(used, positions, strict=True))

    def _features(self, index: int, raw: RawColumn) -> list[Floats]:
        column = self.columns[index]
        if column.kind == "category":
            return [self._category_codes(index, raw)]
        if raw.kind == "category":
            values = self._read_text(column, raw)
        elif (raw.kind == "date") != (column.kind == "date") and not np.isnan(raw.values).all():
            raise ValueError(
                f"Column {column.name!r} held {column.kind}s in training, but now {raw.kind}s."
            )
        else:
            values = raw.values
        if column.kind == "boolean":
            return [np.where((values == 0) | (values == 1), values, np.nan)]
        return [date_part(values, p) for p in column.parts] if column.kind == "date" else [values]

    def _category_codes(self, index: int, raw: RawColumn) -> Floats:
        """Code a column's levels. One that training never saw becomes a blank."""
        raw = as_category(raw)
        codes = self._level_codes[index]
        # A declared type may list far more levels than these rows use.
        used = np.flatnonzero(count_levels(raw)).tolist()
        texts = map(raw.levels.__getitem__, used)
        table = np.full(len(raw.levels) + 1, np.nan)
        table[used] = [codes.get(category_key(t) if self.tidy else t, np.nan) for t in texts]
        return np.asarray(table[raw.values])

    def _read_text(self, column: Column, raw: RawColumn) -> Floats:
        """Read text in a column that held numbers, booleans or dates in training."""
        if column.kind == "boolean":
            values = [TRUTH.get(category_key(text), np.nan) for text in raw.levels]
            return np.array([*values, np.nan])[raw.values]
        from rarebird.data.cells import parse_levels

        kind: Kind = "date" if column.kind == "date" else "number"
        parsed, _ = parse_levels(column.name, raw.levels, kind, column.notation)
        return np.append(parsed.values, np.nan)[raw.values]


def column_names(frame: Frame) -> list[str]:
    """Return the table's column names, or x0, x1, ... where it has none."""
    if frame.names is None:
        return [f"x{index}" for index in range(frame.n_columns)]
    if len(set(frame.names)) < len(frame.names):
        name = Counter(frame.names).most_common(1)[0][0]
        raise ValueError(f"More than one column is called {name!r}. Give each its own name.")
    return frame.names


def match_names(wanted: list[str], names: list[str]) -> list[int]:
    """Find columns by name, ignoring case and spacing where that leaves no doubt."""
    exact = {name: position for position, name in enumerate(names)}
    keys = [category_key(name) for name in names]
    counts, taken = Counter(keys), set(wanted)
    loose = {k: i for i, k in enumerate(keys) if counts[k] == 1 and names[i] not in taken}
    positions = [exact.get(name, loose.get(category_key(name), -1)) for name in wanted]
    absent = [name for name, position in zip(wanted, positions, strict=True) if position < 0]
    if absent:
        close = get_close_matches(absent[0], [name for name in names if name not in taken], n=1)
        listed = ", ".join(map(repr, absent[:8])) + (", ..." if len(absent) > 8 else "")
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise ValueError(f"The table has no column called {listed}.{hint}")
    return positions


def literal_column(name: str, raw: RawColumn) -> Column:
    """Describe a column without cleaning it. Undeclared levels are sorted."""
    if raw.kind == "category":
        levels = dict.fromkeys(raw.levels) if raw.declared else sorted(set(raw.levels) - {""})
        # A column with nothing in it still needs a level, to count as a category.
        return Column(name, "category", tuple(levels) or ("",))
    if raw.kind == "boolean":
        return Column(name, "boolean", BOOLEAN_LEVELS)
    return Column(name, raw.kind, parts=("days",) if raw.kind == "date" else ())


def count_levels(raw: RawColumn) -> Ints:
    """Return how many cells of a category hold each of its levels."""
    return np.bincount(raw.values + 1, minlength=len(raw.levels) + 1)[1:]


def as_category(raw: RawColumn) -> RawColumn:
    """Treat each distinct value of any column as a level."""
    if raw.kind == "category":
        return raw
    known = ~np.isnan(raw.values)
    distinct = np.unique(raw.values[known])
    codes = np.where(known, np.searchsorted(distinct, raw.values), -1)
    if raw.kind == "boolean":
        return RawColumn("category", codes, [BOOLEAN_LEVELS[int(value)] for value in distinct])
    return RawColumn("category", codes, [level_text(value) for value in distinct.tolist()])


def date_part(days: Floats, part: str) -> Floats:
    """Return one of DATE_PARTS for dates given as days since 1970."""
    if part == "days":
        return days
    whole = np.floor(days)
    if part == "weekday":
        return np.asarray((whole + 3) % 7)  # 1 January 1970 was a Thursday.
    if part == "hour":
        return np.asarray(np.round((days - whole) * 24, 3))
    dates = np.nan_to_num(whole).astype(np.int64).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    number = months.astype(np.int64) % 12 if part == "month" else (dates - months).astype(np.int64)
    return np.where(np.isnan(days), np.nan, number + 1.0)

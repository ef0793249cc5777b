"""A table as its file holds it, and the step from there to typed columns."""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import polars as pl

from rarebird.data.cells import TextColumn
from rarebird.data.dialect import Dialect
from rarebird.data.frames import Kind
from rarebird.data.grid import take
from rarebird.data.notation import Notation
from rarebird.data.schema import Column, match_names
from rarebird.data.spelling import as_booleans, keys_of, merge_categories, merge_truths, read_labels
from rarebird.data.values import as_text, first_unrounded, narrowest

Format = Literal["csv", "tsv", "xlsx", "parquet", "arff", "dat"]

# Dask saves an unnamed index under this name, and may count from 0 again in each partition.
_DASK_INDEX = "__null_dask_index__"


class Totals(NamedTuple):
    """What some rows are told about the table that they come from.

    `n_limits` gives the counts to warn of, for cells such as "<0.5". A `digest` of the table
    supplies the evidence of the other columns.
    """

    n_limits: Mapping[str, int]
    digest: "Sheet | None" = None


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows of one file.

    `cells` holds text as written, or the values that a spreadsheet or Parquet file stores. Its
    names are unique; `header` has them as written. `row_numbers` gives each row's line (or row) in
    the file. `declared` is the table as an ARFF or KEEL header types it, and `left_out` names the
    columns that such a header gives no role. `given` and `missing` are the user's options.
    """

    cells: pl.DataFrame
    row_numbers: pl.Series
    header: Sequence[str]
    format: Format
    dialect: Dialect = field(default_factory=Dialect)
    target: str | None = None
    declared: pl.DataFrame | None = None
    left_out: Collection[str] = ()
    given: Notation = field(default_factory=Notation)
    missing: Sequence[str] = ()
    totals: Totals | None = None

    @cached_property
    def _texts(self) -> dict[tuple[str, Kind | None], TextColumn]:
        return {}

    def take(self, rows: slice | pl.Series) -> "Sheet":
        """Select rows by a slice or a mask."""
        declared = None if self.declared is None else take(self.declared, rows)
        cells, numbers = take(self.cells, rows), take(self.row_numbers, rows)
        return replace(self, cells=cells, row_numbers=numbers, declared=declared)

    @classmethod
    def join(cls, parts: Sequence["Sheet"]) -> "Sheet":
        """Stack rows of one file."""
        declared = [part.declared for part in parts if part.declared is not None]
        return replace(
            parts[0],
            cells=pl.concat(part.cells for part in parts),
            row_numbers=pl.concat(part.row_numbers for part in parts),
            declared=pl.concat(declared) if declared else None,
        )

    @property
    def unit(self) -> str:
        """The word for what `row_numbers` counts."""
        return "row" if self.format in ("xlsx", "parquet") else "line"

    @cached_property
    def columns(self) -> list[str]:
        """The columns that hold data: all but `left_out` and a saved pandas or Dask index."""
        aside = {*self.left_out, _DASK_INDEX}
        names = [name for name in self.cells.columns if name not in aside]
        index, first = re.compile(r"|Unnamed: 0|__index_level_0__"), self.cells.columns[0]
        for name, written in zip(self.cells.columns, self.header, strict=True):
            if index.fullmatch(written) and (written or (name == first and any(self.header))):
                numbers = as_text(self.cells[name]).cast(pl.Int64, strict=False)
                if numbers.drop_nulls().n_unique() == len(numbers) and len(names) > 1:
                    names.remove(name)
        return names

    @cached_property
    def evidence(self) -> Notation:
        """The notation on which all the columns that prove one agree."""
        if self.totals and self.totals.digest:
            return self.totals.digest.evidence
        proofs = [column.lesson for column in self._read(dict.fromkeys(self.cells.columns))]
        decimals = {proof.decimal for proof in proofs} - {None}
        orders = {proof.day_first for proof in proofs} - {None}
        return Notation(
            decimals.pop() if len(decimals) == 1 else None,
            orders.pop() if len(orders) == 1 else None,
        )

    @property
    def usual_mark(self) -> str:
        """The file's decimal mark. Where nothing shows it, semicolons imply a comma."""
        if self.format not in ("csv", "tsv"):
            return "."
        usual = "," if self.dialect.delimiter == ";" else "."
        return self.given.decimal or self.evidence.decimal or usual

    def typed(
        self,
        columns: Iterable[str] | None = None,
        expect: Mapping[str, Column] | None = None,
        labels: Collection[str] = (),
    ) -> tuple[pl.DataFrame, dict[str, Notation]]:
        """Type the cells, and return them with the notation that each column was read in.

        Only `columns` are typed, so only they can be refused. A column in `expect` is read as the
        kind it had in training; a number with the levels 0 and 1 may be written as no and yes.
        `labels` names targets, whose words stay as the user wrote them.
        """
        wanted = self.columns if columns is None else list(dict.fromkeys(columns))
        present = self.cells.columns
        names = [present[position] for position in match_names(wanted, present)]
        targets = {present[position] for position in match_names(list(labels), present)}
        trained = {name: c for name, c in (expect or {}).items() if c.kind != "unused"}
        self._read({name: _kind(trained.get(name)) for name in names if name not in targets})
        typed, notations = [], {}
        for name in names:
            if name in targets:
                values, notations[name] = self._label(name, trained.get(name)), Notation()
            else:
                values, notations[name] = self._feature(name, trained.get(name))
            typed.append(narrowest(self._without_placeholders(values)).alias(name))
        return pl.DataFrame(typed), notations

    def testimony(
        self, expect: Mapping[str, Column]
    ) -> Iterator[tuple[str, Mapping[object, int], int]]:
        """Yield each column's name, its `TextColumn.witnesses`, and its number of limits."""
        kinds = {name: _kind(expect.get(name)) for name in self.cells.columns}
        kinds = {name: k if k in ("number", "date") else None for name, k in kinds.items()}
        texts = {column.text.name for column in self._read(kinds)}
        for name, kind in kinds.items():
            # Where numbers or dates are wanted, an enum's levels are read as text.
            if name in texts or (kind and self.stored(name).dtype == pl.Enum):
                column = self.text_column(name, kind)
                yield name, column.witnesses(), column.n_limits
            elif name in expect and (self.missing or expect[name].kind != "number"):
                # Stored values are spelled as 1, or as 1.0 if any other has a fraction.
                row = first_unrounded(self.stored(name))
                yield name, {} if row is None else {"unrounded": row}, 0

    def stored(self, name: str) -> pl.Series:
        """Return a column with the type that the file gives it, if it gives one."""
        return (self.cells if self.declared is None else self.declared)[name]

    def text_column(self, name: str, kind: Kind | None = None) -> TextColumn:
        """Return a column read as text, as `kind` if one is given."""
        if (name, kind) not in self._texts:
            self._texts[name, kind] = TextColumn(
                self._text(name), kind, self.row_numbers, self.unit
            )
        return self._texts[name, kind]

    def decimal_mark(self, name: str) -> str | None:
        """Return the mark that a column of text is read with, or None if that is in doubt."""
        column = self.text_column(name)
        if column.kind != "number":
            return None
        if column.evidence.decimal or column.doubts.is_empty():
            return column.evidence.decimal or "."
        return self._fallback(column, None).decimal

    def _read(self, kinds: Mapping[str, Kind | None]) -> list[TextColumn]:
        """Read the columns of text among these side by side, as polars releases the GIL."""
        names = [name for name in kinds if _is_text(self.stored(name))]
        with ThreadPoolExecutor(pl.thread_pool_size() if len(self.cells) > 10_000 else 1) as pool:
            return list(pool.map(lambda name: self.text_column(name, kinds[name]), names))

    def _text(self, name: str) -> pl.Series:
        text = self.cells[name]
        text = text if text.dtype == pl.String else as_text(text)
        if self.missing:
            blanked = keys_of(text).is_in(keys_of(pl.Series(self.missing)).implode())
            return text.set(blanked.fill_null(False), None)
        return text

    def _without_placeholders(self, values: pl.Series) -> pl.Series:
        """Blank a number that means "missing" however it is written, -999 also as -999.00."""
        if not self.missing or not values.dtype.is_numeric():
            return values
        placeholders = pl.Series(self.missing).cast(pl.Float64, strict=False).drop_nulls()
        found = values.cast(pl.Float64).is_in(placeholders.implode())
        return values.clear(len(values)).zip_with(found.fill_null(False), values)

    def _native(self, name: str) -> pl.Series:
        values = self.stored(name)
        if self.missing and not values.dtype.is_nested():
            return values.zip_with(self._text(name).is_not_null(), values.clear(len(values)))
        return values

    def _label(self, name: str, trained: Column | None) -> pl.Series:
        if trained and trained.kind == "category":
            return read_labels(self._text(name), trained.levels)
        if _is_text(self.stored(name)):
            return self._merge_labels(read_labels(self._text(name)))
        if self.stored(name).dtype == pl.Enum:
            labels = read_labels(self._text(name))
            return labels if labels.dtype.is_numeric() else self._native(name)
        return self._native(name)

    def _merge_labels(self, labels: pl.Series) -> pl.Series:
        merged = merge_truths(labels)
        if merged is labels:
            return labels
        rows = (merged != labels).arg_true()
        warnings.warn(
            f"Column {labels.name!r} has {len(rows):,} label(s) in another word for yes or no: "
            f"{labels[rows[0]]!r} in {self.unit} {self.row_numbers[rows[0]]} is read as "
            f"{merged[rows[0]]!r}.",
            stacklevel=2,
        )
        return read_labels(merged)

    def _feature(self, name: str, trained: Column | None) -> tuple[pl.Series, Notation]:
        stored, kind = self.stored(name), _kind(trained)
        if stored.dtype.is_nested() or stored.dtype == pl.Binary:
            raise ValueError(f"Column {name!r} holds {stored.dtype}. Leave it out, or flatten it.")
        if trained and kind == "category":
            return merge_categories(self._text(name), trained.levels), Notation()
        if not _is_text(stored) and _fits(stored, kind):
            return self._native(name), Notation()
        column = self.text_column(name, kind)
        if trained and trained.levels and kind == "number":
            flags = merge_categories(column.text, trained.levels)
            if flags.is_in(trained.levels).all():
                return flags.cast(pl.Int64), Notation()
        n_limits = self.totals.n_limits.get(name, 0) if self.totals else None
        values, used = column.values(self._fallback(column, trained), n_limits)
        return (as_booleans(values) if column.kind == "category" else values), used

    def _fallback(self, column: TextColumn, trained: Column | None) -> Notation:
        """Settle doubts by the options, the other columns, custom, and then by training."""
        if column.doubts.is_empty() or column.evidence != Notation():
            return Notation()
        before = trained.notation if trained else Notation()
        if column.kind == "date":
            orders = (
                self.given.day_first,
                column.custom,
                self.evidence.day_first,
                before.day_first,
            )
            return Notation(day_first=next((order for order in orders if order is not None), None))
        if proven := self.given.decimal or self.evidence.decimal:
            return Notation(proven)
        commas = column.doubts.str.contains(",").any()
        delimiter = self.dialect.delimiter if self.format in ("csv", "tsv") else None
        if not commas and delimiter in (",", None):
            return Notation(".")
        if commas and delimiter == ";" and before.decimal == ".":
            return Notation()  # Such a file probably comes from another locale than training's.
        return Notation(before.decimal or ("." if delimiter == "," else None))


def _kind(trained: Column | None) -> Kind | None:
    return None if trained is None or trained.kind == "unused" else trained.kind


def _is_text(values: pl.Series) -> bool:
    return values.dtype in (pl.String, pl.Categorical, pl.Time, pl.Duration, pl.Null)


def _fits(values: pl.Series, kind: Kind | None) -> bool:
    """Tell whether stored values can serve as `kind` without being read again as text."""
    if kind == "date":
        return values.dtype in (pl.Date, pl.Datetime)
    return kind != "number" or values.dtype.is_numeric() or values.dtype == pl.Boolean

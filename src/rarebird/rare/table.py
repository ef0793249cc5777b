"""A user's table and its side columns, cleaned for the default classifier and the audit."""

import zlib
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder

from rarebird._compiled import row_blocks
from rarebird._types import Array, ColumnLike, Floats, Ints, TableLike
from rarebird.data.checks import find_copies
from rarebird.data.findings import MISLEADING, Finding
from rarebird.data.frames import Frame, RawColumn, as_frame, library_of, series_column, take_rows
from rarebird.data.groups import read_groups
from rarebird.data.labels import label_array, match_labels, tidy_labels
from rarebird.data.respell import respell
from rarebird.data.schema import Schema
from rarebird.data.screening import Objection, screen, tidy_column
from rarebird.data.training import TrainingData, check_length, check_not_empty, read_weights
from rarebird.learners.base import warn_of_column_vector
from rarebird.learners.foreign import is_ours
from rarebird.metrics.decision import rarest_class
from rarebird.rare.crossfit import Splits
from rarebird.rare.thinning import LARGE_TABLE

_MIN_CLASS_ROWS = 2
_DIGESTED_ROWS = 4096
_COLUMN_READERS = (
    ColumnTransformer,
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    TargetEncoder,
)
_LIBRARIES = ("rarebird", "sklearn", "imblearn", "lightgbm", "xgboost", "catboost")


class CleanTable(NamedTuple):
    """The usable rows. `rows` are their positions among the `n_input_rows` given."""

    data: TrainingData
    schema: Schema
    rows: Ints
    n_input_rows: int
    objections: list[Objection]
    n_unlabelled: int

    @property
    def classes(self) -> Array:
        """The user's label for each class number."""
        return np.asarray(self.data.classes)

    @property
    def findings(self) -> list[Finding]:
        """What became of the columns and rows that cannot be used."""
        if self.data.raw is None:
            findings = [objection.finding() for objection in self.objections]
        else:
            fate = "reaches your estimator if it asks for it, but"
            leaks = (o for o in self.objections if o.kind not in ("constant", "free_text"))
            findings = [objection.finding(fate) for objection in leaks]
        message = f"{self.n_unlabelled:,} row(s) with no label are set aside."
        return findings + [Finding("unlabelled", message)] * bool(self.n_unlabelled)

    def find_rare(self, rare_class: Any) -> int:
        """Return the number of the class with this label, or for None of the smallest."""
        if rare_class is None:
            return rarest_class(self.data.class_counts)
        return int(match_labels([rare_class], self.classes)[0])

    def digest(self) -> int:
        """A checksum of the encoded rows, to tell later whether a table is this one."""
        checksum = 0
        for rows in row_blocks(len(self.data), _DIGESTED_ROWS):
            checksum = zlib.crc32(self.data.X[rows].astype(np.float64, copy=False).data, checksum)
        return checksum


def clean_table(
    X: TableLike,
    y: ColumnLike,
    sample_weight: ColumnLike = None,
    keep_columns: Any = (),
    compact: bool = False,
) -> CleanTable:
    """Screen the columns, and set aside the rows that have no label or no weight.

    With `compact`, a large table of float32 stays so, since a float64 copy would triple its memory.
    """
    frame = _reading_text_once(as_frame(X))
    check_not_empty(frame)
    check_length("y", label_array(y), frame.n_rows)
    warn_of_column_vector(y)
    weights = read_weights(sample_weight, frame.n_rows)
    (classes, codes, _), rows, n_unlabelled = tidy_labels(y, weights > 0)
    counts = np.bincount(codes)
    if counts.min() < _MIN_CLASS_ROWS:
        raise ValueError(
            f"Class {classes.tolist()[counts.argmin()]!r} has only {counts.min()} row, and the "
            f"minimum is {_MIN_CLASS_ROWS}: one to learn from and one to check on. Add rows, or "
            "correct or remove that label."
        )
    whole = len(rows) == frame.n_rows

    def usable_column(position: int) -> Any:
        raw = frame.column(position)
        return raw._replace(values=raw.values[rows])

    usable = frame._replace(n_rows=len(rows), column=usable_column, numbers=None)
    keep = [keep_columns] if isinstance(keep_columns, str) else keep_columns
    schema, objections = screen(frame if whole else usable, codes, keep)
    single = frame.numbers is not None and frame.numbers.dtype == np.float32
    dtype = np.float32 if compact and single and len(rows) >= LARGE_TABLE else np.float64
    matrix = schema.encode(frame, dtype=dtype)
    matrix = matrix if whole else matrix.take(rows, axis=0)
    weights = weights[rows] / weights[rows].mean()
    data = TrainingData(
        matrix, codes, weights, schema.n_values, len(classes), len(classes), classes=classes
    )
    return CleanTable(data, schema, rows, frame.n_rows, objections, n_unlabelled)


def _reading_text_once(frame: Frame) -> Frame:
    """Screening and encoding both read every column, and text is slow to number."""
    categories: dict[int, RawColumn] = {}

    def column(position: int) -> RawColumn:
        raw = categories.get(position) or frame.column(position)
        if raw.kind == "category":
            categories[position] = raw
        return raw

    return frame._replace(column=column)


def split_table(
    table: CleanTable,
    n_folds: int,
    groups: ColumnLike,
    time: ColumnLike,
    rng: np.random.Generator,
    identities: Ints | None = None,
) -> tuple[TrainingData, Splits]:
    """Make the folds. Without `groups`, copies of a row stay together, lest they vouch for it.

    Also returns the rows, now with their groups and times. Pass their `row_identities` if at hand.
    """
    timed = time is not None
    data = replace(table.data, time=read_time(time, table) if timed else None)

    def split(group_codes: Ints | None) -> Splits | None:
        folds = replace(data, groups=group_codes).folds(n_folds, rng)
        whole = timed or sum(len(fold.test) for fold in folds) == len(table.rows)
        return Splits(folds, group_codes, timed) if whole and len(folds) > 1 else None

    if groups is not None:
        splits = split(read_groups(groups, table.n_input_rows)[table.rows])
    elif (copies := find_copies(table.data.X, identities)) is not None and (
        splits := split(copies)
    ):
        splits = splits._replace(of_copies=True)
    else:
        splits = split(None)
    if splits is None:
        label = table.classes.tolist()[table.data.class_counts.argmin()]
        where = "in two groups" if time is None else "at three different times"
        where += ", in separate groups" * (time is not None and groups is not None)
        raise ValueError(f"To be checked on unseen rows, class {label!r} must occur {where}.")
    return replace(data, groups=splits.groups), splits


def read_time(time: ColumnLike, table: CleanTable) -> Floats:
    """Return the usable rows' times as numbers."""
    check_length("time", time, table.n_input_rows)
    raw, _ = tidy_column("time", series_column(time)._replace(declared=False))
    if raw.kind not in ("number", "date"):
        example = f", such as {raw.levels[0]!r}" if raw.levels else ""
        raise ValueError(
            f"The time column must hold dates or numbers, but has other values{example}."
        )
    moments = raw.values[table.rows]
    if np.isnan(moments).any():
        row = table.rows[np.isnan(moments).argmax()] + 1
        raise ValueError(f"The time column is blank in data row {row}. Every row needs a time.")
    return np.asarray(moments)


def hand_over(table: CleanTable, X: TableLike, estimator: Any) -> CleanTable:
    """Attach the user's own table, with its categories tidied, for an estimator that needs it.

    One that picks or encodes its own columns always gets it, and then the findings only advise.
    One of the user's own making gets it unless that would bring a leak back in.
    """
    options = estimator.get_params() if hasattr(estimator, "get_params") else {}
    parts = [estimator, *(value for value in options.values() if hasattr(value, "fit"))]
    picks = any(isinstance(part, _COLUMN_READERS) for part in parts) or any(
        name.endswith(("cat_features", "text_features")) and value is not None
        for name, value in options.items()
    )
    familiar = all(type(part).__module__.partition(".")[0] in _LIBRARIES for part in parts)
    risky = any(objection.kind in MISLEADING for objection in table.objections)
    if not picks and (risky or (familiar and (is_ours(estimator) or library_of(X) != "scipy"))):
        return table
    raw = X if len(table.rows) == table.n_input_rows else take_rows(X, table.rows)
    raw = respell(raw, table.schema, table.data.X)
    return table._replace(data=replace(table.data, raw=raw, schema=table.schema))

"""A tidy schema: text is typed, and columns that would mislead a model are left out and named."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np

from rarebird._types import Floats, Ints
from rarebird.data.cells import parse_levels
from rarebird.data.findings import Finding
from rarebird.data.frames import Frame, RawColumn
from rarebird.data.limits import MAX_CATEGORIES, check_limit
from rarebird.data.notation import Notation, category_key
from rarebird.data.schema import (
    DATE_PARTS,
    Column,
    Schema,
    column_names,
    count_levels,
    date_part,
    literal_column,
    match_names,
)

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|rowid)$|^(id[\W_]|unnamed: 0$))|[a-z](Id|ID)$"
    r"|(?i:(patient|customer|client|user|account|member|subject|record|order)id$)"
)
# These name an ID only if no value repeats: "item_no" may be a kind, and "number" a count.
_SERIAL_NAME = re.compile(
    r"(?i)(^|[\W_])(row|no|nr|num|ref|key|index|idx|serial|code)\.?$|number$|nummer$|numéro|#|^$|(?<!pa)id$"
)
# Fewer rows than this cannot show that a column is an identifier or a copy.
_MIN_ROWS = 20
_GLANCE = 2000


class Objection(NamedTuple):
    """Why a model should not learn from a column. `reason` follows the word "it"."""

    kind: Literal["constant", "identifier", "free_text", "copy"]
    column: str
    reason: str

    def finding(self, fate: str = "is left out:") -> Finding:
        """Put this into words, with what becomes of the column."""
        return Finding(self.kind, f"Column {self.column!r} {fate} it {self.reason}.", self.column)


def screen(frame: Frame, y: Ints, keep: Collection[str] = ()) -> tuple[Schema, list[Objection]]:
    """Type every column, and leave out those that only number the rows or repeat the target."""
    names = column_names(frame)
    kept = set(match_names(list(keep), names))
    columns, objections = [], []
    for position, name in enumerate(names):
        raw, notation = tidy_column(name, frame.column(position))
        if position not in kept and (objection := _objection(name, raw, y)):
            objections.append(objection)
            columns.append(Column(name, "unused"))
            continue
        what = f"Column {name!r} has {{}} categories"
        check_limit(len(raw.levels), MAX_CATEGORIES, what, "Group them, or leave the column out.")
        column = literal_column(name, raw)
        parts = _date_parts(raw.values) if raw.kind == "date" else ()
        columns.append(Column(name, column.kind, column.levels, parts, notation))
    if len(objections) == len(names):
        reasons = " ".join(objection.finding().message for objection in objections[:5])
        raise ValueError(
            f"No column is left to learn from. {reasons} To use one anyway, keep it by name."
        )
    return Schema(tuple(columns), named=frame.names is not None, tidy=True), objections


def tidy_column(name: str, raw: RawColumn) -> tuple[RawColumn, Notation]:
    """Read numbers and dates from text, and merge levels that differ by case or spacing.

    Levels end up in natural order with the unused dropped, however the container had them.
    """
    if raw.kind != "category":
        return raw, Notation()
    if not raw.declared:
        parsed, notation = parse_levels(name, raw.levels, None, Notation())
        values = np.append(parsed.values, -1 if parsed.kind == "category" else np.nan)[raw.values]
        raw = parsed._replace(values=values)
        if raw.kind != "category":
            return raw, notation
    counts = count_levels(raw)
    rising = np.argsort(counts)
    keys = {i: category_key(raw.levels[i]) for i in rising[counts[rising] > 0].tolist()}
    commonest = {key: raw.levels[i] for i, key in keys.items() if key}
    codes = {key: code for code, key in enumerate(sorted(commonest, key=_natural_order))}
    table = np.full(len(raw.levels) + 1, -1)
    table[list(keys)] = [codes.get(key, -1) for key in keys.values()]
    values = table[raw.values]
    return RawColumn("category", values, [commonest[key] for key in codes], True), Notation()


def _natural_order(key: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), key), key


def _date_parts(days: Floats) -> tuple[str, ...]:
    known = days[~np.isnan(days)]

    def varies(part: str) -> bool:
        return any(len(np.unique(date_part(some, part))) > 1 for some in (known[:_GLANCE], known))

    return ("days", *filter(varies, DATE_PARTS[1:]))


def _objection(name: str, raw: RawColumn, y: Ints) -> Objection | None:
    blank = raw.values < 0 if raw.kind == "category" else np.isnan(raw.values)
    has_blanks = blank.any()
    known, known_y = (raw.values[~blank], y[~blank]) if has_blanks else (raw.values, y)
    if len(known) == 0 or (not has_blanks and known.min() == known.max()):
        return Objection("constant", name, "never varies" if len(known) else "is empty")
    if len(y) < _MIN_ROWS:
        return None
    if has_blanks and np.ptp(y[blank]) == 0 and _one_to_one(blank.astype(np.int64), y):
        return Objection("copy", name, "is blank for exactly one class, so it leaks the target")
    if _repeats_target(raw, known, known_y):
        return Objection("copy", name, "repeats the target")
    if len(known) < _MIN_ROWS:
        return None
    if raw.kind == "category" and _is_free_text(raw, len(known)):
        return Objection("free_text", name, "is free text")
    if _is_identifier(name, raw, known, known_y):
        return Objection("identifier", name, "looks like an ID or a row number")
    return None


def _n_pairs(codes: Ints, y: Ints) -> int:
    return int(np.count_nonzero(np.bincount(codes * (y.max() + 1) + y)))


def _one_to_one(codes: Ints, y: Ints) -> bool:
    n_classes = np.count_nonzero(np.bincount(y))
    return bool(1 < n_classes == np.count_nonzero(np.bincount(codes)) == _n_pairs(codes, y))


def _repeats_target(raw: RawColumn, known: Floats, y: Ints) -> bool:
    """A number must match the classes one to one, since a real measurement may separate them."""
    if len(y) < _MIN_ROWS or y.min() == y.max():
        return False
    if raw.kind == "category":
        codes = known.astype(np.int64)
        smallest = np.bincount(y)[np.bincount(y) > 0].min()
        n_levels = len(raw.levels)
        return bool(n_levels * 10 <= len(y) and smallest > 2 and _n_pairs(codes, y) == n_levels)
    if len(np.unique(known[:_GLANCE])) > y.max() + 1:
        return False
    return _one_to_one(np.unique(known, return_inverse=True)[1], y)


def _is_free_text(raw: RawColumn, n_known: int) -> bool:
    n_words = np.mean([len(level.split()) for level in raw.levels[:_GLANCE]])
    return bool(n_words >= 4 and len(raw.levels) > 0.5 * n_known)


def _is_identifier(name: str, raw: RawColumn, known: Floats, y: Ints) -> bool:
    if raw.kind == "category":
        return len(raw.levels) > (0.5 if _ID_NAME.search(name) else 0.9) * len(known)
    if raw.kind != "number" or any((v != np.floor(v)).any() for v in (known[:_GLANCE], known)):
        return False
    n_distinct = len(np.unique(known))
    if _ID_NAME.search(name):
        return n_distinct > max(_MIN_ROWS, 0.1 * len(known))
    steps = np.diff(known)
    if n_distinct > 0.95 * len(known) and _SERIAL_NAME.search(name):
        return True
    if n_distinct >= _MIN_ROWS and np.mean(np.abs(steps) == 1) > 0.9 and not _cycles(steps):
        return True
    if n_distinct < len(known):
        # A counter that restarts for each class repeats only between the classes.
        largest = known[y == np.bincount(y).argmax()]
        restarts = n_distinct >= len(largest) >= _MIN_ROWS and _too_dense(largest)
        return restarts and all(_all_distinct(known[y == label]) for label in np.unique(y))
    # A file may be sorted by a measurement too, but that does not rise at an even pace.
    progress = np.abs(known - known[0]) / np.ptp(known)
    steady = np.abs(progress - np.linspace(0, 1, len(known))).max() < 0.1
    long_code = known.min() >= 1e7 and len(f"{known.min():.0f}") == len(f"{known.max():.0f}")
    return bool(_too_dense(known) or steady or long_code)


def _too_dense(values: Floats) -> bool:
    """Measurements this many and this close together would have met on a value ten times over."""
    return bool(len(values) ** 2 > 20 * (np.ptp(values) + 1))


def _all_distinct(values: Floats) -> bool:
    return len(np.unique(values)) == len(values)


def _cycles(steps: Floats) -> bool:
    """Tell an hour or a day of the year, which restarts again and again."""
    return int(min((steps < 0).sum(), (steps > 0).sum())) > 2

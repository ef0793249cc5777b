"""Writing ARFF and KEEL."""

from pathlib import Path

import polars as pl

from rarebird.data.arff import ESCAPES
from rarebird.data.cells import TextColumn
from rarebird.data.spelling import merge_categories
from rarebird.data.values import narrowest

_MOST_NOMINAL_VALUES = 1000
_BARE = r"""^[^\s,'"{}%\\]+$"""
_ESCAPED = {"\\": "\\\\", "'": "\\'"} | {mark: f"\\{letter}" for letter, mark in ESCAPES.items()}


def write_arff(
    path: Path, table: pl.DataFrame, relation: str, target: str | None, keel: bool
) -> None:
    """Write a table of flat columns. The target is declared as a list of its classes."""
    relation, *names = _quote(pl.Series([relation, *table.columns]))
    lines, columns = [f"@relation {relation}"], []
    for name, column in zip(names, table, strict=True):
        kind, text = _declare(column, column.name == target, keel)
        lines.append(f"@attribute {name} {kind}")
        columns.append(text.fill_null("?").alias(column.name))
    if keel:
        output = names.pop(table.get_column_index(target) if target else -1)
        lines += [f"@inputs {', '.join(names)}", f"@outputs {output}"]
    with path.open("wb") as file:
        file.write("\n".join([*lines, "@data", ""]).encode())
        pl.DataFrame(columns).write_csv(file, include_header=False, quote_style="never")


def _declare(column: pl.Series, is_target: bool, keel: bool) -> tuple[str, pl.Series]:
    """Return a column's declared type and its cells."""
    if column.dtype in (pl.Date, pl.Datetime):
        return "date", column.cast(pl.Datetime("us")).dt.strftime("%Y-%m-%dT%H:%M:%S")
    values = column if column.dtype == pl.Decimal else narrowest(column)
    text = values.cast(pl.String)
    classes = is_target and values.dtype.is_integer() and text.n_unique() <= _MOST_NOMINAL_VALUES
    if values.dtype.is_numeric() and not classes:
        kind = "integer" if values.dtype.is_integer() else "real"
        if not keel:
            return "numeric", text
        return (f"{kind} [{values.min()!s}, {values.max()!s}]" if values.count() else kind), text
    if isinstance(column.dtype, pl.Enum):
        levels = column.dtype.categories
    else:
        # A declared value is taken literally, so "NA" and "yes " must be settled here.
        text = merge_categories(text, label=is_target)
        levels = text.drop_nulls().unique().sort()
        if column.dtype == pl.String and not is_target and not _is_nominal(levels):
            return "string", _quote(column)
    return f"{{{', '.join(_quote(levels))}}}", _quote(text)


def _is_nominal(levels: pl.Series) -> bool:
    return 0 < len(levels) <= _MOST_NOMINAL_VALUES and TextColumn(levels).kind == "category"


def _quote(text: pl.Series) -> pl.Series:
    bare = text.str.contains(_BARE) & ~text.is_in(["?", "<null>"])
    return text.zip_with(bare.fill_null(True), "'" + text.str.replace_many(_ESCAPED) + "'")

"""Reading text alike in all partitions: a 01/13/2024 in one settles a 01/02/2024 in another."""

from typing import Any, TypeAlias

import pandas as pd
import polars as pl
from dask.delayed import Delayed, delayed

from rarebird.data.cells import TextColumn
from rarebird.data.frames import Kind, as_frame, series_column
from rarebird.data.schema import Column, Schema, column_names
from rarebird.distributed.parts import share

# By a column's position: one text of each sort that bears on how the column is read.
Witnesses: TypeAlias = dict[int, dict[object, str]]
# The sort of a text such as 1.200 or €2.925, which is not how Python spells any float.
_NO_FLOAT = "no float"


def find_witnesses(schema: Schema, frame: Any) -> Delayed:
    """Return the frame's `Witnesses`, lazily. Only text that must be numbers or dates is read."""
    text = {position for position, dtype in enumerate(frame.dtypes) if dtype.kind in "OU"}
    header = as_frame(pd.DataFrame(columns=frame.columns))
    columns = {position: schema.columns[index] for index, position in schema.locate(header).items()}
    kinds: dict[int, Kind] = {}
    for position, column in columns.items():
        if (kind := column.kind) in ("number", "date") and position in text:
            kinds[position] = kind
    if not kinds:
        return share({})
    column_names(header)  # Refuses repeated names, among which Dask cannot pick by position.
    parts = frame.iloc[:, list(kinds)].to_delayed()
    found = [delayed(_in_part)(part, kinds) for part in parts]
    pooled: Delayed = delayed(_pool)(found, share(columns))
    return pooled


def with_witnesses(part: pd.DataFrame, witnesses: Witnesses) -> pd.DataFrame:
    """Add rows that hold the witnesses, so that the part's text is read as in the whole frame."""
    n_added = max(map(len, witnesses.values()), default=0)
    if not n_added:
        return part
    longer = pd.concat([part, part.iloc[[0] * n_added]], ignore_index=True)
    for position, texts in witnesses.items():
        cells = part.iloc[:, position]
        # Strings stay strings, which are read much faster than objects.
        dtype = cells.dtype if isinstance(cells.dtype, pd.StringDtype) else object
        added = pd.Series([*texts.values()] + [None] * (n_added - len(texts)), dtype=dtype)
        longer.isetitem(position, pd.concat([cells.astype(dtype), added], ignore_index=True))
    return longer


def _in_part(part: pd.DataFrame, kinds: dict[int, Kind]) -> Witnesses:
    found = {}
    for (_, cells), (position, kind) in zip(part.items(), kinds.items(), strict=True):
        text = pl.Series(list(series_column(cells).levels), dtype=pl.String)
        rows = TextColumn(text, kind).witnesses() if len(text) else {}
        found[position] = {sort: text[row] for sort, row in rows.items()}
        grouped = text.str.contains(r"\.\d{3}") & ~text.str.contains(r"^-?\d+\.\d*[1-9]$")
        if kind == "number" and grouped.any():
            found[position][_NO_FLOAT] = text.filter(grouped)[0]
    return found


def _pool(found: list[Witnesses], columns: dict[int, Column]) -> Witnesses:
    pooled = {
        position: {sort: text for part in found for sort, text in part[position].items()}
        for position in found[0]
    }
    for position, texts in pooled.items():
        if columns[position].notation.decimal == "," and _NO_FLOAT not in texts:
            _refuse_possible_floats(pl.Series(columns[position].name, texts.values(), pl.String))
    return pooled


def _refuse_possible_floats(texts: pl.Series) -> None:
    """Dask spells objects as text, and beside decimal commas the float 2.925 would be 2925."""
    column = TextColumn(texts, "number")
    doubts = column.doubts
    if len(doubts) and not column.evidence.decimal and not doubts.str.contains(",").any():
        raise ValueError(
            f"Column {texts.name!r} has {doubts[0]!r}. In training a dot marked thousands, but "
            "Dask also writes fractions that way when it turns objects into text. Give the column "
            "a numeric type, after removing any dots that do mark thousands."
        )

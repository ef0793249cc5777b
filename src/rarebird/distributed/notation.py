"""Reading text alike in all partitions: a 01/13/2024 in one settles a 01/02/2024 in another."""

from dataclasses import replace
from typing import Any

import pandas as pd
import polars as pl
from dask.delayed import Delayed, delayed

from rarebird.data.cells import TextColumn, parse_levels
from rarebird.data.frames import Kind, as_frame, series_column
from rarebird.data.notation import Notation
from rarebird.data.schema import Schema
from rarebird.distributed.parts import share

_KINDS: dict[str, Kind] = {"number": "number", "date": "date"}


def settled_schema(schema: Schema, frame: Any) -> Delayed:
    """Return, lazily, the schema with the notation that the whole frame's text proves.

    Only text that must become numbers or dates is read, so most frames need no pass.
    """
    dtypes = dict(enumerate(frame.dtypes))
    text = {
        index: position
        for index, position in schema.locate(as_frame(pd.DataFrame(columns=frame.columns))).items()
        if schema.columns[index].kind in _KINDS
        and position in dtypes
        and dtypes[position].kind in "OU"
    }
    if not text:
        return share(schema)
    kinds = [_KINDS[schema.columns[index].kind] for index in text]
    parts = frame.iloc[:, list(text.values())].to_delayed()
    found = [delayed(_witnesses)(part, kinds) for part in parts]
    settled: Delayed = delayed(_settle)(share(schema), list(text), found)
    return settled


def _witnesses(part: pd.DataFrame, kinds: list[Kind]) -> list[list[str]]:
    """Return, for each column, the few texts that bear on how it is read."""
    found = []
    for (_, cells), kind in zip(part.items(), kinds, strict=True):
        text = pl.Series(list(series_column(cells).levels), dtype=pl.String)
        rows = TextColumn(text, kind).witnesses().values() if len(text) else ()
        found.append([text[row] for row in rows])
    return found


def _settle(schema: Schema, indices: list[int], found: list[list[list[str]]]) -> Schema:
    columns = list(schema.columns)
    for index, by_part in zip(indices, zip(*found, strict=True), strict=True):
        column, texts = columns[index], [text for part in by_part for text in part]
        _, used = parse_levels(column.name, texts, _KINDS[column.kind], column.notation, n_limits=0)
        if used != Notation():
            columns[index] = replace(column, notation=used)
    return replace(schema, columns=tuple(columns))

"""Resampling in a form that tells real rows from made-up ones."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rarebird._types import Array, ColumnLike, Ints, TableLike
from rarebird.baselines.containers import as_moments
from rarebird.data.frames import RawColumn, as_frame, take_rows
from rarebird.data.labels import label_array
from rarebird.data.schema import column_names
from rarebird.data.values import narrowest


class Resampled(NamedTuple):
    """The output's rows, in order.

    rows: each one's position in the input, or -1 for one that was made up.
    labels: each one's label, which LNR may have changed.
    synthetic: the made-up rows, in order, under the input's column names; None if there are none.
    """

    rows: Ints
    labels: Array
    synthetic: pl.DataFrame | None


def resample(sampler: Any, X: TableLike, y: ColumnLike) -> Resampled:
    """Run one of `make_sampler`'s on a raw table. Made-up rows of a polars frame keep its types."""
    output, labels = sampler.fit_resample(X, label_array(y))
    made_up = np.flatnonzero(getattr(sampler, "synthetic_mask_", ()))
    rows = sampler.sample_indices_.copy()
    rows[made_up] = -1
    return Resampled(rows, labels, _as_polars(take_rows(output, made_up)) if len(made_up) else None)


def _as_polars(table: TableLike) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame):
        return table
    frame = as_frame(table)
    return pl.DataFrame({n: _series(frame.column(i)) for i, n in enumerate(column_names(frame))})


def _series(column: RawColumn) -> pl.Series:
    if column.kind == "category":
        return pl.Series([*column.levels, None], dtype=pl.String).gather(column.values)
    if column.kind == "boolean":
        return pl.Series(column.values, nan_to_null=True).cast(pl.Boolean)
    values = as_moments(column.values) if column.kind == "date" else column.values
    return narrowest(pl.Series(values))

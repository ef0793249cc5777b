"""Reading and writing cells of NumPy, pandas and polars tables, with each column's type kept."""

from typing import Any

import numpy as np

from rarebird._types import Array, Floats, Ints, TableLike
from rarebird.data.frames import library_of


def as_moments(days: Floats) -> Array:
    """Turn days since 1970 into dates and times, to the second. NaN becomes NaT."""
    return np.round(days * 86_400).astype("datetime64[s]").astype("datetime64[us]")


def get_cells(table: TableLike, rows: Ints, index: int) -> Any:
    """Return some cells of a column, in the container's own type."""
    library = library_of(table)
    if library == "polars":
        return table.to_series(index).gather(rows)
    if library == "pandas":
        return table.iloc[rows, index].to_numpy()
    return np.asarray(table, dtype=object if isinstance(table, list) else None)[rows, index]


def set_cells(table: TableLike, rows: Ints, index: int, cells: Any) -> Any:
    """Return the table with some cells of a column replaced. An array is overwritten."""
    library = library_of(table)
    if library == "polars":
        import polars as pl

        column, values = table.to_series(index), pl.Series(cells)
        if values.dtype == pl.Datetime and getattr(column.dtype, "time_zone", None):
            zone = column.dtype.time_zone
            values = values.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        merged = pl.concat([column, values.cast(column.dtype)])
        return table.with_columns(merged.gather(_pointing_past(len(column), rows)))
    if library == "pandas":
        import pandas as pd

        column, series = table.iloc[:, index], pd.Series(cells)
        if zone := getattr(column.dtype, "tz", None):
            series = series.dt.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
        merged = pd.concat([column, series.astype(column.dtype)])
        table = table.copy(deep=False)
        table.isetitem(index, merged.array.take(_pointing_past(len(column), rows)))
        return table
    table[rows, index] = cells
    return table


def _pointing_past(n_rows: int, rows: Ints) -> Ints:
    """Return every position, with `rows` redirected to the cells that follow the column."""
    positions = np.arange(n_rows)
    positions[rows] = n_rows + np.arange(len(rows))
    return positions

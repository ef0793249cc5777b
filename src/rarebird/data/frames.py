"""One view of every container that users pass: NumPy, lists, pandas, polars and sparse."""

import datetime as dt
from collections.abc import Callable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from rarebird._types import Array, Floats, TableLike

Kind = Literal["number", "boolean", "date", "category"]

MAX_DENSE_CELLS = 250_000_000
_EPOCH = np.datetime64(0, "us")
_DAY = np.timedelta64(1, "D")


class RawColumn(NamedTuple):
    """A column's cells.

    A category holds positions in `levels`, with -1 for a blank. The other kinds hold floats, with
    NaN for a blank; a date is days since 1970. `declared` levels came with the column's type, and
    keep their order and their unused members.
    """

    kind: Kind
    values: Array
    levels: Sequence[str] = ()
    declared: bool = False


class Frame(NamedTuple):
    """A table's names and shape, with its columns read on demand.

    `numbers` is the whole table where that is one block of numbers already.
    """

    names: list[str] | None
    n_rows: int
    n_columns: int
    column: Callable[[int], RawColumn]
    numbers: Array | None = None


def library_of(container: Any) -> str:
    """Name the package that a container comes from, without importing any."""
    packages = (kind.__module__.partition(".")[0] for kind in type(container).__mro__)
    return next((name for name in packages if name in ("pandas", "polars", "scipy")), "")


def is_blank(value: Any) -> bool:
    """Tell whether a Python object stands for a missing cell."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, float | np.floating | Decimal | np.datetime64) and value != value


class NumberText(str):
    """The spelling of a cell that was a number, so that its dot is known to be a decimal point."""


def level_text(value: Any) -> str:
    """Spell a category so that 1, 1.0 and "1" are the same one."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, float | np.floating | Decimal):
        return NumberText(value)
    return value.decode() if isinstance(value, bytes) else str(value)


def as_frame(X: TableLike) -> Frame:
    """Wrap a user's table. Raises ValueError for anything that is not rows by columns."""
    library = "" if isinstance(X, np.ndarray) else library_of(X)
    if library == "scipy":
        X = _densify(X)
    elif library == "pandas" and X.ndim == 2:
        return _pandas_frame(X)
    elif hasattr(X, "collect_schema") and hasattr(X, "collect"):
        raise TypeError("X is a lazy frame. Call .collect() on it first.")
    elif hasattr(X, "__arrow_c_stream__") and len(X.shape) == 2:
        return _polars_frame(X)
    array = np.asarray(X)
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        array = np.array(X, dtype=object)  # Keeps the numbers in a list of mixed rows.
    if array.ndim != 2:
        raise ValueError(
            f"X must be a table of rows and columns, but it has {array.ndim} dimension(s). Reshape "
            "your data with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )
    numbers = array if array.dtype.kind in "fiu" else None
    n_rows, n_columns = array.shape
    return Frame(None, n_rows, n_columns, lambda index: array_column(array[:, index]), numbers)


def take_rows(container: Any, rows: Array) -> Any:
    """Select rows by position, keeping the container's type (and a pandas index)."""
    library = library_of(container)
    if library == "pandas":
        return container.iloc[rows]
    if library == "scipy":
        return container.tocsr()[rows]
    if library == "polars":
        return container[rows]
    if isinstance(container, list | tuple):
        return [container[row] for row in rows]
    if hasattr(container, "__arrow_c_stream__"):
        return container.take(rows)
    return np.asarray(container)[rows]


def _densify(X: Any) -> Array:
    if np.prod(X.shape, dtype=float) > MAX_DENSE_CELLS:
        raise ValueError(
            f"This method needs dense columns, and the sparse matrix of shape {X.shape} has more "
            f"than {MAX_DENSE_CELLS:,} cells. Reduce its columns first, with TruncatedSVD say."
        )
    return np.asarray(X.toarray())


def array_column(cells: Array) -> RawColumn:
    """Read a one-dimensional array of any dtype."""
    kind = cells.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported. Pass real and imaginary parts as columns.")
    if kind in "fiub":
        return RawColumn("boolean" if kind == "b" else "number", cells.astype(np.float64))
    if kind == "M":
        return RawColumn("date", _days(cells))
    if kind == "m":
        return RawColumn("number", cells / np.timedelta64(1, "h"))
    if kind in "US":
        # NumPy turns every cell of a mixed table into text, its numbers and NaN included.
        text = cells.astype(str)
        text = np.where(np.isin(text, ("", "None")), "nan", text)
        try:
            return RawColumn("number", text.astype(np.float64))
        except ValueError:
            return _object_column([None if cell == "nan" else cell for cell in text.tolist()])
    return _object_column(cells.tolist())


def _days(moments: Array) -> Floats:
    return np.asarray((moments.astype("datetime64[us]") - _EPOCH) / _DAY, dtype=np.float64)


def _object_column(cells: list[Any]) -> RawColumn:
    kinds = {kind.__name__ for kind in set(map(type, cells))}
    if "str" in kinds and kinds <= {"str", "NoneType", "float", "NAType"}:
        # Text repeats, so each distinct cell is read once.
        places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
        raw = _read_objects(list(places))
        return raw._replace(values=raw.values[np.fromiter(map(places.get, cells), np.int64)])
    return _read_objects(cells)


def _read_objects(cells: list[Any]) -> RawColumn:
    cells = [None if type(cell) is not str and is_blank(cell) else cell for cell in cells]
    types = set(map(type, cells)) - {type(None)}
    if types and all(issubclass(kind, bool | np.bool_) for kind in types):
        return RawColumn("boolean", np.array(cells, dtype=np.float64))
    if all(issubclass(kind, Real | Decimal) for kind in types):
        return RawColumn("number", np.array(cells, dtype=np.float64))
    if all(issubclass(kind, dt.date | np.datetime64) for kind in types):
        local = [c.replace(tzinfo=None) if isinstance(c, dt.datetime) else c for c in cells]
        return RawColumn("date", _days(np.array(local, dtype="datetime64[us]")))
    seen: dict[str, int] = {}
    codes = [-1 if cell is None else seen.setdefault(level_text(cell), len(seen)) for cell in cells]
    return RawColumn("category", np.array(codes, dtype=np.int64), list(seen))


def _pandas_frame(X: Any) -> Frame:
    labels = X.columns.tolist()
    names = None if labels == list(range(len(labels))) else [str(label) for label in labels]
    kinds = X.dtypes.tolist()
    plain = all(isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in kinds)
    numbers = X.to_numpy(kinds[0] if len(set(kinds)) == 1 else np.float64) if plain else None
    return Frame(names, len(X), len(labels), lambda index: series_column(X.iloc[:, index]), numbers)


def _polars_frame(X: Any) -> Frame:
    import polars as pl

    table = X if isinstance(X, pl.DataFrame) else pl.DataFrame(X)
    plain = all(kind.is_float() or kind.is_integer() for kind in table.dtypes)
    numbers = table.to_numpy(order="c") if plain and table.width else None
    return Frame(table.columns, *table.shape, lambda i: series_column(table.to_series(i)), numbers)


def series_column(series: Any) -> RawColumn:
    """Read one column of any container."""
    library = library_of(series)
    if library == "pandas":
        return _pandas_column(series)
    if library == "polars":
        return _polars_column(series)
    return array_column(np.asarray(series, dtype=object if isinstance(series, list) else None))


def _pandas_column(series: Any) -> RawColumn:
    dtype = series.dtype
    if dtype.name == "category":
        levels = dtype.categories.tolist()
        if dtype.categories.inferred_type != "string":
            levels = list(map(level_text, levels))
        return RawColumn("category", series.array.codes.astype(np.int64), levels, declared=True)
    if isinstance(dtype, np.dtype):
        return array_column(series.to_numpy())
    if dtype.kind in "fiub":
        values = series.to_numpy(np.float64, na_value=np.nan)
        return RawColumn("boolean" if dtype.kind == "b" else "number", values)
    if dtype.name in ("str", "string"):
        codes, uniques = series.factorize()
        return RawColumn("category", codes.astype(np.int64), uniques.tolist())
    return _object_column(series.tolist())


def _polars_column(series: Any) -> RawColumn:
    import polars as pl

    dtype = series.dtype
    if dtype.is_nested():
        raise ValueError(f"Column {series.name!r} holds {dtype}. Give each value its own column.")
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
        kind: Kind = "boolean" if dtype == pl.Boolean else "number"
        return RawColumn(kind, series.cast(pl.Float64).to_numpy())
    if dtype == pl.Datetime:
        return array_column(series.dt.replace_time_zone(None).to_numpy())
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        declared = dtype != pl.String
        if dtype != pl.Enum:
            series = series.cast(pl.String)
            series = series.cast(pl.Enum(series.drop_nulls().unique().sort()))
        codes = series.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        return RawColumn("category", codes, series.dtype.categories.to_list(), declared)
    return array_column(series.to_numpy())

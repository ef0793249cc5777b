"""One type for each kind of value, whichever format stored it."""

import math

import numpy as np
import polars as pl

from rarebird.data.date_text import MOMENT

_HOUR = 3_600_000_000


def narrowest(values: pl.Series) -> pl.Series:
    """Return whole numbers as Int64, others as Float64, and moments all at midnight as dates."""
    if values.dtype.is_integer():
        whole = values.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == values.null_count() else values
    if values.dtype.is_numeric():
        # By way of text, a 32-bit 0.1 stays 0.1.
        values = values.cast(pl.String) if values.dtype in (pl.Float16, pl.Float32) else values
        values = without_nan(values.cast(pl.Float64))
        return values.cast(pl.Int64) if first_unrounded(values) is None else values
    if values.dtype == pl.Datetime:
        values = values.dt.replace_time_zone(None).cast(MOMENT)
        return values.dt.date() if first_unrounded(values) is None else values
    return values


def first_unrounded(values: pl.Series) -> int | None:
    """Return the first row whose number is not whole, or whose moment is not at midnight."""
    if values.dtype == pl.Datetime:
        local = values.dt.replace_time_zone(None)
        return (local.dt.truncate("1d") != local).arg_true().first()  # type: ignore[return-value]
    if values.dtype.is_numeric() and not values.dtype.is_integer():
        for part in (values.head(100), values):
            numbers = part.cast(pl.Float64).to_numpy()
            unrounded = (np.floor(numbers) < numbers) | (np.abs(numbers) > 2**53)
            if unrounded.any():
                return int(unrounded.argmax())
    return None


def without_nan(values: pl.Series) -> pl.Series:
    """Turn NaN into null, the one blank."""
    # A sum is far quicker than a search, and is NaN if any value is.
    return values.fill_nan(None) if values.dtype.is_float() and math.isnan(values.sum()) else values


def as_flat(values: pl.Series) -> pl.Series:
    """Replace the lists, bytes and decimals that only Parquet can hold."""
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
        spelled = [None if cell is None else str(cell) for cell in values.to_list()]
        return pl.Series(values.name, spelled, pl.String)
    if isinstance(values.dtype, pl.Decimal):
        # Databases store long IDs as decimals, and as floats they would lose their last digits.
        return values.cast(pl.Float64 if values.dtype.scale else pl.Int128)
    return without_nan(values)


def as_text(values: pl.Series) -> pl.Series:
    """Spell values of any type. A span of time is written as a clock time is, as 44:30:00."""
    if values.dtype == pl.Time:
        return values.dt.strftime("%H:%M:%S%.f")
    if values.dtype != pl.Duration:
        return narrowest(as_flat(values)).cast(pl.String)
    span = pl.lit(values).dt.total_microseconds()
    rest = (span.abs() % _HOUR * 1000).cast(pl.Time).dt.strftime(":%M:%S%.f")
    sign = pl.when(span < 0).then(pl.lit("-")).otherwise(pl.lit(""))
    text = sign + (span.abs() // _HOUR).cast(pl.String) + rest
    return pl.select(text.alias(values.name)).to_series()

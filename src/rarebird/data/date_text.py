"""Dates and times as people write them. A time keeps its local clock and drops its zone."""

import re

import polars as pl

MOMENT = pl.Datetime("us")

# English, German, French, Spanish, Italian, Dutch and Portuguese.
_MONTHS = (
    "jan january januar jän jänner janv janvier ene enero gen gennaio januari janeiro",
    "feb february februar févr fév fevr fev février fevrier febrero febbraio februari fevereiro",
    "mar march mär märz mrz mars marzo mrt maart março marco",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag maggio mei maio",
    "jun june juni juin junio giu giugno junho",
    "jul july juli juil juill juillet julio lug luglio julho",
    "aug august août aout aoû ago agosto augustus",
    "sep sept september septembre septiembre set setiembre settembre setembro",
    "oct october okt oktober octobre octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember déc décembre decembre dic diciembre dicembre dezembro",
)
_MONTH_NUMBERS = {name: str(i) for i, names in enumerate(_MONTHS, 1) for name in names.split()}
_MONTH_NAME = rf"(?<month>{'|'.join(_MONTH_NUMBERS)})\.?"
_DAY = r"(?<day>[0-9]{1,2})(?:st|nd|rd|th|er|o|\.)?"
_YEAR = r"(?<year>[0-9]{4}|[0-9]{2})"
_FULL_YEAR = r"(?<year>[0-9]{4})"
_ORDERED = (
    _FULL_YEAR + r"[-/.年] ?(?<month>[0-9]{1,2})[-/.月] ?(?<day>[0-9]{1,2})日?",
    rf"{_DAY}(?:[-/ ]| de )?{_MONTH_NAME},?(?:[-/ ]| de )?{_YEAR}",
    rf"{_MONTH_NAME}[-/ ]{_DAY},?[-/ ]{_YEAR}",
    rf"{_FULL_YEAR}[-/ ]{_MONTH_NAME}[-/ ]{_DAY}",
    rf"{_MONTH_NAME}(?:[-/ ]| de ){_FULL_YEAR}(?<day>)",
    r"(?<year>19[0-9]{2}|20[0-9]{2})-(?<month>[0-9]{2})(?<day>)",
)
_EITHER_ORDER = (
    r"(?<day>[0-9]{1,2})[-/](?<month>[0-9]{1,2})[-/]" + _YEAR,
    r"(?<day>[0-9]{1,2})\. ?(?<month>[0-9]{1,2})\. ?" + _FULL_YEAR,
    r"(?<day>[0-9]{2})\.(?<month>[0-9]{2})\.(?<year>[0-9]{2})",  # 1.2.10 is a version.
)
_PAST_THE_HOUR = (
    r":(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9](?:[.,][0-9]+)?))? ?(?<half>[ap]m)?"
)
_CLOCK = rf"^(?<sign>-?)(?<hour>[0-9]{{1,8}}){_PAST_THE_HOUR}$"
_WEEKDAY = "mon|tue|wed|thu|fri|sat|sun"
# How every date begins. It is far quicker to test than the rest.
DATE_START = re.compile(rf"(?i)[0-9]|{_WEEKDAY}|{'|'.join(_MONTH_NUMBERS)}")
_PARTS = (
    rf"^(?:(?:{_WEEKDAY})[a-z]*,? )?"
    r"(?<date>.{6,25}?)"
    rf"(?:(?:t|,? |:)(?<hour>[01]?[0-9]|2[0-3]){_PAST_THE_HOUR}"
    r" ?(?:z|utc|gmt|[a-z]{1,3}t)?(?:[-+][0-9]{2}(?::?[0-9]{2})?)?)?$"
)
_ISO = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}
# Spreadsheets count days from 30 December 1899. These bounds are the years 1927 and 2119.
_SERIAL_RANGE = (10_000, 80_000)
_SERIAL_OF_1970 = 25_569


def read_dates(levels: pl.Series, from_numbers: bool = False) -> tuple[pl.Series, pl.Series]:
    """Read tidied texts with the day first, and again with the month first.

    A text is null under an order that does not fit it. With `from_numbers`, 20240131 and a
    spreadsheet's day count 45322 are dates too.
    """
    if len(levels) and levels.str.contains("^[0-9]{4}-").all() and len(levels[0]) in _ISO:
        iso = levels.str.replace("T", " ", literal=True)
        moments = iso.str.strptime(MOMENT, _ISO[len(levels[0])], strict=False, cache=False)
        if not moments.has_nulls():
            return moments, moments
    parts = levels.str.to_lowercase().str.extract_groups(_PARTS).struct.unnest()
    # Many moments share a day, so each day is read once.
    days = parts.select(pl.col("date").unique()).with_columns(
        ordered=pl.coalesce(_date(pattern, "month", "day") for pattern in _ORDERED),
        day_first=pl.coalesce(_date(pattern, "month", "day") for pattern in _EITHER_ORDER),
        month_first=pl.coalesce(_date(pattern, "day", "month") for pattern in _EITHER_ORDER),
    )
    parts = parts.join(days, on="date", how="left", maintain_order="left")
    counted = _from_numbers(levels) if from_numbers else pl.lit(None, MOMENT)
    both = parts.select(
        (pl.coalesce(order, "ordered").cast(MOMENT) + _time_of_day()).fill_null(counted)
        for order in ("day_first", "month_first")
    )
    return both.to_series(0), both.to_series(1)


def _date(pattern: str, month_group: str, day_group: str) -> pl.Expr:
    parts = pl.col("date").str.extract_groups(f"^{pattern}$").struct
    year = parts.field("year")
    century = pl.when(year.str.len_bytes() == 4).then(pl.lit(""))
    century = century.when(year < "50").then(pl.lit("20")).otherwise(pl.lit("19"))  # type: ignore[assignment]
    month = parts.field(month_group).replace(_MONTH_NUMBERS)
    day = parts.field(day_group).replace("", "1")
    return (century + year + "-" + month + "-" + day).str.to_date("%Y-%m-%d", strict=False)


def read_hours(levels: pl.Series) -> pl.Series:
    """Read tidied texts such as 14:35, 2:35 PM or the span 44:30:00 as hours."""
    parts = levels.str.to_lowercase().str.extract_groups(_CLOCK).struct.unnest()
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    hours = sign * _time_of_day().dt.total_microseconds() / 3.6e9
    return parts.select(pl.when(pl.col("hour").is_not_null()).then(hours)).to_series()


def _time_of_day() -> pl.Expr:
    hour, minute, second = (
        pl.col(part).str.replace(",", ".").cast(pl.Float64).fill_null(0)
        for part in ("hour", "minute", "second")
    )
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    microseconds = ((hour * 60 + minute) * 60 + second) * 1e6
    return microseconds.round().cast(pl.Int64).cast(pl.Duration("us"))


def _from_numbers(levels: pl.Series) -> pl.Expr:
    text = pl.lit(levels)
    serial = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    seconds = ((serial - _SERIAL_OF_1970) * 86_400).round()
    counted = pl.when(serial.is_between(*_SERIAL_RANGE)).then(seconds * 1e6).cast(pl.Int64)
    compact = text.str.extract("^([12][0-9]{7})$").str.to_date("%Y%m%d", strict=False)
    return pl.coalesce(counted.cast(MOMENT), compact.cast(MOMENT))

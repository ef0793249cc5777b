"""Numbers as people write them: grouped digits, either decimal mark, currencies and units."""

import re
from collections import Counter

import polars as pl

# A leading zero, or more digits than a 64-bit integer holds, marks a code rather than an amount.
_CODE_DIGITS = 19
CODE = rf"^(?:0[0-9]+|[0-9]{{{_CODE_DIGITS},}})$"

_PARTS = (
    r"^(?<before>[^0-9.,]{0,8})(?<digits>[0-9.,](?:[0-9.,'’ ]*[0-9.])?)"
    r"(?<exponent>[eE][-+]?[0-9]+)?(?<after>[^0-9]{0,16})$"
)
_SIGNS = "$€£¥₹₽₩₺₪₫฿₴₦₱"
CURRENCY = rf"[A-Z]{{0,2}}\$|[{_SIGNS}]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|kr\.?|zł|Kč"
# Any word may follow a space. Without one, "5more" and "2M" must not pass for 5 and 2.
_UNIT = r" ?(?:%|°[CF]?|[kmµμ]?g|[kcm]?m|ml|lbs?|ms|min|h)| [^\W\d][\w/^.]*"
_SHAPE = re.compile(rf"([-+(]?) ?({CURRENCY})? ?([-+(]?) ?#(-?)( ?(?:{CURRENCY})|{_UNIT})?( ?\))?")
# How every number begins, a limit such as "<5" included. It is far quicker to test than the rest.
NUMBER_START = re.compile(rf"[-+(−–<>=≤≥ ]*(?:{CURRENCY})?[-+(−– ]*(?:[0-9.,]|$|(?i:inf))")


def has_codes(text: pl.Series) -> bool:
    """Tell whether any cell is a code made of digits."""
    # Most columns of whole numbers are cleared without the slower pattern.
    suspects = text.filter((text < "1") | (text.str.len_bytes() >= _CODE_DIGITS))
    return (suspects >= "00").any() and suspects.str.contains(CODE).any()


def read_numbers(levels: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Read tidied texts with a decimal point, and again with a decimal comma.

    A text is null under a mark that does not fit it, or if its unit is not that of the others.
    """
    text = levels.str.replace("[−–]", "-").str.replace(rf"^([{_SIGNS}]) ?-$", "${1}0")
    parts = text.str.extract_groups(_PARTS).struct.unnest()
    parts = parts.with_columns(shape=pl.col("before") + "#" + pl.col("after"))
    # A bare 0 goes with any unit, so it has no say in which.
    shapes = parts["shape"].filter(text != "0").drop_nulls()
    signs, percent = _signs(dict(shapes.value_counts().iter_rows()))
    digits = pl.col("digits")
    sign = pl.col("shape").replace_strict(signs, default=None, return_dtype=pl.Float64)
    sign = pl.when((digits == "0") & (pl.col("shape") == "#")).then(1.0).otherwise(sign)
    # Shifting the exponent gives the very float that a spreadsheet stores; dividing may not.
    power = pl.col("exponent").str.slice(1).fill_null("0").cast(pl.Int32, strict=False)
    exponent = "e" + (power - 2 * percent).cast(pl.String)

    def read(mark: str, group: str) -> pl.Series:
        groups = rf"(?:[{group}'’ ][0-9]{{3}})+" + ("|(?:,[0-9]{2})+,[0-9]{3}" * (group == ","))
        fits = digits.str.contains(
            rf"^(?:[0-9]*|[1-9][0-9]{{0,2}}(?:{groups}))(?:[{mark}][0-9]*)?$"
        )
        bare = digits.str.replace_all(f"[{group}'’ ]", "").str.replace(",", ".", literal=True)
        value = pl.when(fits).then(sign * (bare + exponent).cast(pl.Float64, strict=False))
        return parts.select(value).to_series().fill_null(infinite)

    plain = text.cast(pl.Float64, strict=False)
    infinite = pl.select(pl.when(plain.is_infinite()).then(plain)).to_series()
    return read(".", ","), read(",", ".")


def _signs(shapes: dict[str, int]) -> tuple[dict[str, float], bool]:
    """Give a sign to each shape, such as "($#)", that has the column's unit; say if that is %."""
    meanings = {shape: meaning for shape in sorted(shapes) if (meaning := _meaning(shape))}
    units: Counter[str] = Counter()
    for shape, (_, unit) in meanings.items():
        units[unit] += shapes[shape]
    ranked = [unit for unit, _ in units.most_common()]
    allowed = ranked[:1]
    # People leave the currency off some amounts, which changes nothing.
    currency = next((unit for unit in ranked if re.fullmatch(CURRENCY, unit)), None)
    if currency and ranked[0] in ("", currency):
        allowed = ["", currency]
    signs = {shape: sign for shape, (sign, unit) in meanings.items() if unit in allowed}
    return signs, allowed == ["%"]


def _meaning(shape: str) -> tuple[float, str] | None:
    match = _SHAPE.fullmatch(shape)
    if match is None:
        return None
    first, currency, second, last, unit, bracket = match.groups("")
    marks = first + second + last + bracket.strip()
    if marks not in ("", "+", "-", "()") or (currency and unit):
        return None
    unit = (currency or unit).strip()
    singular = unit.removesuffix("s") if len(unit) > 2 else unit
    return (1.0 if marks in ("", "+") else -1.0), singular

"""The cells of a text file that a typed format should store as numbers."""

import polars as pl

from rarebird.data.spelling import is_gap
from rarebird.data.values import narrowest

# Codes have few values, so two spellings of one number show among the first of them.
_SPELLINGS_KEPT = 10_000


def as_number(text: pl.Expr, mark: str) -> pl.Expr:
    """Convert a column that holds nothing but bare numbers and gaps."""
    digits = text.str.strip_chars().str.replace_all(_group(mark), "", literal=True)
    digits = digits if mark == "." else digits.str.replace(mark, ".", literal=True)
    return digits.cast(pl.Float64, strict=False).fill_nan(None)


def read_bare_numbers(text: pl.Series, mark: str) -> pl.DataFrame:
    """Return the value of each cell that holds only a number, and its spreadsheet format.

    The format shows the number as it is written.
    """
    cell = pl.first()
    grouped = cell.str.contains(_group(mark), literal=True)
    fraction = cell.str.extract(rf"[{mark}]([0-9]+)").str.replace_all("[0-9]", "0")
    pattern = pl.concat_str(
        pl.when(grouped).then(pl.lit("#,##0")).otherwise(pl.lit("0")),
        ("." + fraction).fill_null(""),
        pl.when(cell.str.contains("[eE]")).then(pl.lit("E+00")).otherwise(pl.lit("")),
    )
    value = pl.when(cell.str.contains(_bare(mark))).then(as_number(cell, mark))
    return text.to_frame().select(value=value, pattern=pattern)


class NumberColumn:
    """Follows a column of text through its batches, to tell whether numbers can replace it."""

    def __init__(self, mark: str, only_value_matters: bool) -> None:
        self.mark, self._only_value_matters = mark, only_value_matters
        self._possible = self._whole = True
        self._filled = self._padded = False
        self._decimals: set[int] = set()
        self._spellings = pl.Series(dtype=pl.String)

    def add(self, text: pl.Series) -> None:
        """Take in the next cells."""
        if not self._possible:
            return
        text = text.drop_nulls()
        bare = text.str.contains(_bare(self.mark))
        if not bare.all():
            self._possible = is_gap(text.filter(~bare).unique()).all()
            text = text.filter(bare)
        self._filled |= len(text) > 0
        if self._whole:
            values = text.to_frame().select(as_number(pl.first(), self.mark)).to_series()
            self._whole = narrowest(values).dtype == pl.Int64
        if not self._only_value_matters:
            self._note_spellings(text.str.strip_chars())

    def _note_spellings(self, text: pl.Series) -> None:
        if len(self._spellings) < _SPELLINGS_KEPT:
            spellings = pl.concat([self._spellings, text.alias("")]).unique(maintain_order=True)
            self._spellings = spellings.head(_SPELLINGS_KEPT)
        text = text.filter(text.str.contains(rf"[{self.mark}][0-9]+$"))
        decimals = text.str.len_bytes() - text.str.find(self.mark, literal=True) - 1
        self._decimals.update(decimals.unique())
        padded = text.str.ends_with("0") & decimals.is_between(2, 9) & (text.str.len_bytes() <= 16)
        self._padded |= padded.any()

    def dtype(self) -> type[pl.DataType] | None:
        """Return the type to store, or None if the text must stay, as 250.10 beside 250.1 must."""
        # Where the number of decimals varies, a 0 at the end was written on purpose.
        if not (self._possible and self._filled) or (self._padded and len(self._decimals) > 1):
            return None
        values = self._spellings.to_frame().select(as_number(pl.first(), self.mark)).to_series()
        if values.n_unique() < len(values):
            spelled = read_bare_numbers(self._spellings.filter(values.is_duplicated()), self.mark)
            if len(spelled.unique()) > spelled["value"].n_unique():
                return None
        return pl.Int64 if self._whole else pl.Float64


def _group(mark: str) -> str:
    return "," if mark == "." else "."


def _bare(mark: str) -> str:
    """Match a number that a float keeps in full. 1E5, with no sign or fraction, is a code."""
    whole = rf"0|[1-9][0-9]{{0,14}}|[1-9][0-9]{{0,2}}(?:[{_group(mark)}][0-9]{{3}}){{1,4}}"
    ending = rf"[{mark}][0-9]{{1,30}}(?:[eE][-+]?[0-9]{{1,2}})?|[eE][-+][0-9]{{1,2}}"
    return rf"^\s*-?(?:{whole})(?:{ending})?\s*$"

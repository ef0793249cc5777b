"""Words in cells: which mean "missing", and which are the same category."""

from collections.abc import Collection, Sequence

import polars as pl

from rarebird.data.number_text import CODE
from rarebird.data.truth import TRUTH, are_mixed_truths, truth_synonyms

_MISSING = (
    *("", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "<na>", "?", "missing"),
    *("null", "(null)", "<null>", "\\n", "(blank)", ".", "..", "...", "-", "--", "---", "–", "—"),
    *("#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
    *("#wert!", "#zahl!", "#bezug!", "#spill!", "#calc!"),
)
# Among words these are answers ("side effects: none"); among numbers or dates they are gaps.
_NO_VALUE = ("none", "nil", "unknown", "undefined", "not available", "not applicable", "n/d", "nd")
GAPS = frozenset([*_MISSING, *_NO_VALUE, "k.a.", "tbd"])
_REGIONS = ("EU", "EMEA", "APAC", "LATAM")


def tidy(text: pl.Series, form: str = "NFKC") -> pl.Series:
    """Even out spacing and Unicode forms. NFKC also turns full-width letters into plain ones."""
    if not text.str.contains(r"[^!-~ ]|^ | $|  ").any():
        return text
    if form == "NFKC":
        text = text.str.replace_all("[²³¹⁰-⁹]", "^$0")  # Or 10³ would become 103.
    text = text.str.replace_all("[\x00\u200b\ufeff]", "").str.normalize(form)  # type: ignore[arg-type]
    return text.str.replace_all(r"\s+", " ").str.strip_chars()


def keys_of(text: pl.Series) -> pl.Series:
    """Return what is left of each text once case, spacing and Unicode form are ignored."""
    return tidy(text).str.to_uppercase().str.to_lowercase()  # Upper case first joins ß and SS.


def is_gap(text: pl.Series) -> pl.Series:
    """Mark the cells that stand for "missing" in a column of numbers or dates."""
    return keys_of(text).is_in(list(GAPS)).fill_null(True)


def respell(text: pl.Series, old: pl.Series, new: pl.Series) -> pl.Series:
    """Swap each distinct cell in `old` for its partner in `new`, and any other for null."""
    if old.is_empty():
        return new.clear(len(text)).alias(text.name)
    return text.replace_strict(old, new, default=None, return_dtype=new.dtype)


def merge_categories(text: pl.Series, known: Sequence[str] = (), label: bool = False) -> pl.Series:
    """Give each category one spelling, and blank those that mean "missing".

    The spelling is that of the `known` category that matches or, if none is known, the commonest.
    """
    levels = text.alias("level").drop_nulls().value_counts()
    levels = levels.with_columns(word=tidy(levels["level"], "NFC"), key=keys_of(levels["level"]))
    if not known and levels["key"].n_unique() < len(levels):
        levels = levels.with_columns(pl.col("count").sum().over("word"))
        levels = levels.sort("count", "word", descending=[True, False])
        levels = levels.with_columns(pl.col("word").first().over("key"))
    missing = levels["key"].is_in(_MISSING)
    if missing.any():
        real = _real_answers(levels.filter(~missing)["word"].unique(), label)
        missing &= ~levels["key"].is_in(real)
    words = pl.select(pl.when(~missing).then(levels["word"])).to_series()
    if known:
        words = _as_known(levels["level"], pl.Series(known, dtype=pl.String)).fill_null(words)
    return text if words.equals(levels["level"]) else respell(text, levels["level"], words)


def _real_answers(others: pl.Series, label: bool) -> Collection[str]:
    """Name the spellings of "missing" that are categories, given the column's other words."""
    real = ["-"] if "+" in others else []
    countries = len(others) > 1 and others.str.contains("^[A-Z]{2}$").all()
    if countries or others.is_in(_REGIONS).any():
        real.append("na")  # Namibia, or North America.
    if label and len(others) == 1 and others.cast(pl.Float64, strict=False).has_nulls():
        real += ["na", "n/a", "-"]  # A defect, or "not applicable": the only other class.
    return real


def _as_known(levels: pl.Series, known: pl.Series) -> pl.Series:
    """Match exactly, then loosely, then by value, since spreadsheets turn the code 01 into 1.

    A pair such as yes and no also matches any other words for the two.
    """
    known = known.filter(known != "")
    matched = levels.clear(len(levels))
    for key in (lambda text: text, keys_of, _value):
        pairs = pl.DataFrame({"key": key(known), "word": known}).drop_nulls()
        pairs = pairs.unique("key", keep="none")
        matched = matched.fill_null(respell(key(levels), pairs["key"], pairs["word"]))
    if synonyms := truth_synonyms(known):
        words = known.gather(list(synonyms.values()))
        matched = matched.fill_null(respell(keys_of(levels), pl.Series(list(synonyms)), words))
    return matched


def _value(text: pl.Series) -> pl.Series:
    value = tidy(text).cast(pl.Float64, strict=False)
    return pl.select(pl.when(value.abs() < 1e15).then(value)).to_series()


def read_labels(text: pl.Series, known: Sequence[str] = ()) -> pl.Series:
    """Clean a target column. It becomes numbers only if every label is a bare number."""
    whole = text.str.replace(r"^\s*([-+]?[0-9]+)[.,]0{1,2}\s*$", "$1")
    labels = merge_categories(whole, known, label=True)
    levels = labels.drop_nulls().unique()
    bare = tidy(levels).str.replace("−", "-").str.replace(r",([0-9]{1,2})$", ".$1")
    numbers = bare.cast(pl.Float64, strict=False)
    if known or not numbers.is_finite().fill_null(False).all() or bare.str.contains(CODE).any():
        return labels
    return respell(labels, levels, numbers)


def merge_truths(words: pl.Series) -> pl.Series:
    """In a column of nothing but words for yes and no, give each its commonest spelling."""
    if words.dtype != pl.String or not keys_of(words.head(100)).is_in(list(TRUTH)).all():
        return words
    counts = words.alias("word").drop_nulls().value_counts()
    levels = counts.sort("count", "word", descending=True)["word"]
    keys = keys_of(levels).to_list()
    if not are_mixed_truths(keys):
        return words
    truths = [TRUTH[key] for key in keys]
    return respell(words, levels, levels.gather([truths.index(truth) for truth in truths]))


def as_booleans(words: pl.Series) -> pl.Series:
    """Return merged categories as booleans if they are only true and false, as typed files do."""
    for part in (words.head(100), words):
        if not part.str.contains("(?i)^(?:true|false)$").all():
            return words
    return words.str.to_lowercase() == "true"

"""Labels of any type, as class numbers."""

from typing import NamedTuple

import numpy as np

from rarebird._types import Array, ColumnLike, Ints, Mask
from rarebird.data.frames import is_blank, level_text, library_of
from rarebird.data.notation import category_key
from rarebird.data.truth import TRUTH, are_mixed_truths, truth_synonyms


class Labels(NamedTuple):
    """Sorted `classes`, each row's position in them, and how many classes the type declares."""

    classes: Array
    codes: Ints
    n_declared: int


def label_array(y: ColumnLike) -> Array:
    """Return `y` as a one-dimensional array, refusing several target columns."""
    if y is None:
        raise ValueError("This method requires y to be passed, but the target y is None.")
    if library_of(y) == "scipy":
        raise ValueError("y is a sparse matrix. Pass one dense column of labels.")
    labels = np.asarray(y)
    if labels.dtype.kind == "U" and isinstance(y, list) and not all(isinstance(v, str) for v in y):
        labels = np.array(y, dtype=object)  # NumPy would spell a NaN among strings as "nan".
    if labels.dtype.kind == "f" and hasattr(y, "to_list") and np.isnan(labels).any():
        # NumPy turns a column of whole numbers into floats to hold its blanks.
        cells, blank = np.array(y.to_list(), dtype=object), np.isnan(labels)
        if isinstance(cells[blank.argmin()], int):
            labels = np.where(blank, np.array(None), cells)
    if labels.ndim == 2 and labels.shape[1] == 1:
        return labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(
            f"y has shape {labels.shape}, but must be one column of labels. Multilabel and "
            "multioutput targets are not supported."
        )
    return labels


def encode_labels(y: ColumnLike) -> Labels:
    """Number the classes of `y`. Refuses blanks, a continuous target and a single class."""
    labels = label_array(y)
    if len(labels) == 0:
        raise ValueError("The table is empty: y has 0 sample(s).")
    classes, codes = _factorise(labels)
    blank = [code for code, label in enumerate(classes) if is_blank(label)]
    if blank:
        rows = np.flatnonzero(np.isin(codes, blank))
        raise ValueError(
            f"{len(rows)} row(s) have no label (y contains NaN or None), the first at position "
            f"{rows[0]}. Leave those rows out."
        )
    if classes.dtype.kind == "f" and np.isinf(classes).any():
        raise ValueError("y contains infinity, which is not a class.")
    if _is_continuous(classes, codes):
        raise ValueError(
            f"Unknown label type: continuous. The target has {len(classes):,} distinct numbers in "
            f"{len(codes):,} rows. Turn it into classes first, such as above or below a limit."
        )
    if len(classes) == 1:
        raise ValueError(
            f"The target has only one class, {classes.tolist()[0]!r}. At least two are needed."
        )
    declared = getattr(getattr(y, "dtype", None), "categories", None)
    return Labels(classes, codes, len(declared) if hasattr(declared, "__len__") else len(classes))  # type: ignore[arg-type]


def tidy_labels(y: ColumnLike, wanted: Mask) -> tuple[Labels, Ints, int]:
    """Encode the `wanted` rows' labels, merging those that differ only in their spelling.

    That is their case, their spacing, or their word for yes or no. Also returns the positions of
    the rows encoded, and how many wanted rows had no label.
    """
    classes, codes = _factorise(label_array(y))
    keys = [_label_key(label) for label in classes.tolist()]
    labelled = np.array([key != "" for key in keys])[codes]
    if classes.dtype.kind in "OU":
        if are_mixed_truths({*keys} - {""}):
            keys = [key and str(TRUTH[key]) for key in keys]
        commonest = {keys[code]: code for code in np.argsort(np.bincount(codes), kind="stable")}
        codes = np.array([commonest[key] for key in keys])[codes]
    rows = np.flatnonzero(wanted & labelled)
    if len(rows) == 0:
        raise ValueError("No row has a label: every value of y is NaN or blank.")
    return encode_labels(classes[codes[rows]]), rows, int((wanted & ~labelled).sum())


def match_labels(y: ColumnLike, classes: Array) -> Ints:
    """Return each label's position in `classes`, whatever its type, case or word for yes."""
    distinct, codes = _factorise(label_array(y))
    known = {_label_key(label): code for code, label in enumerate(classes.tolist())}
    known = truth_synonyms(map(_label_key, classes.tolist())) | known
    known |= {label: code for code, label in enumerate(classes.tolist()) if isinstance(label, str)}
    positions = []
    for label in distinct.tolist():
        position = known.get(label, known.get(_label_key(label)))
        if position is None:
            listed = ", ".join(map(repr, classes.tolist()[:10])) + ", ..." * (len(classes) > 10)
            raise ValueError(f"There is no class {label!r}. The classes are {listed}.")
        positions.append(position)
    return np.array(positions, dtype=np.int64)[codes]


def _label_key(label: object) -> str:
    return "" if is_blank(label) else category_key(level_text(label))


def _factorise(labels: Array) -> tuple[Array, Ints]:
    if labels.dtype != object:
        classes = np.unique(labels)
        return classes, np.searchsorted(classes, labels).astype(np.int64, copy=False)
    # Hashing is far quicker than sorting Python objects, and copes with mixed types.
    cells = labels.tolist()
    distinct = list(dict.fromkeys(cells))
    try:
        distinct.sort()
    except TypeError:
        distinct.sort(key=str)
    position = {label: code for code, label in enumerate(distinct)}
    classes = np.fromiter(distinct, dtype=object)
    if all(isinstance(label, int | float | np.number | np.bool_) for label in distinct):
        classes = np.array(distinct)
    return classes, np.fromiter(map(position.__getitem__, cells), np.int64, len(cells))


def _is_continuous(classes: Array, codes: Ints) -> bool:
    if classes.dtype.kind not in "fiu" or len(classes) <= 2:
        return False
    mostly_unique = np.median(np.bincount(codes)) < 3
    if (classes != np.round(classes)).any():
        return bool(mostly_unique) or len(classes) > 20
    return bool(mostly_unique) and len(classes) > 50

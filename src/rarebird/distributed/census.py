"""Counting the classes of a table in parts, which may each type the labels their own way."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rarebird._types import Array, ColumnLike, Ints
from rarebird.data.frames import level_text, series_column, take_rows
from rarebird.data.labels import tidy_labels
from rarebird.data.notation import category_key
from rarebird.data.schema import as_category
from rarebird.distributed.parts import Parts

# From labels as they are stored to the labels that they mean, with None for a blank.
LabelReader: TypeAlias = Callable[[list[Any]], list[Any]]

_MAX_LABELS = 1000
_MINIATURE_ROWS = 50_000


class Census(NamedTuple):
    """The sorted `classes` with their `sizes`, and the class number of each label's text."""

    classes: Array
    sizes: Ints
    n_unlabelled: int
    numbers: dict[str, int]

    def encode(self, labels: ColumnLike) -> Ints:
        """Return each label's class number, or -1 for a blank."""
        distinct, positions = _distinct(labels)
        texts = (None if label is None else level_text(label) for label in distinct)
        return np.array([self.numbers.get(text or "", -1) for text in texts], np.int64)[positions]


def take_census(parts: Parts, target: Any, read: LabelReader = list) -> Census:
    """Count the classes. Only the target column is read."""
    counted: Counter[tuple[Any, type]] = Counter()
    for tally in parts.map(_tally, [target], target, "Counting"):
        counted.update(tally)
        _check_few(len(counted))
    if not counted:
        raise ValueError("The table is empty: no partition has a row.")
    # Whole numbers first, so that they name a class that a partition with blanks holds as floats.
    ordered = sorted(counted, key=lambda entry: entry[1] is float)
    stored = [label for label, _ in ordered]
    counts = np.array([counted[entry] for entry in ordered])

    # The labels are tidied as one machine would, on a miniature in which each has its share.
    repeats = np.ceil(counts * min(1, _MINIATURE_ROWS / counts.sum())).astype(np.int64)
    sources = np.repeat(np.arange(len(stored)), repeats)
    alike = _of_one_type(stored, target)
    miniature = np.array(read([alike[source] for source in sources]), dtype=object)
    (classes, codes, _), labelled, _ = tidy_labels(miniature, np.ones(len(sources), np.bool_))
    numbers = np.full(len(stored), -1)
    numbers[sources[labelled]] = codes
    known = numbers >= 0
    return Census(
        classes,
        np.bincount(numbers[known], counts[known]).astype(np.int64),
        int(counts[~known].sum()),
        {level_text(stored[index]): int(numbers[index]) for index in np.flatnonzero(known)},
    )


def _tally(part: Any, position: int, target: Any) -> dict[tuple[Any, type], int]:
    distinct, positions = _distinct(part[target])
    sizes = np.bincount(positions).tolist()
    return {(label, type(label)): size for label, size in zip(distinct, sizes, strict=True)}


def _distinct(labels: ColumnLike) -> tuple[list[Any], Ints]:
    """Return the distinct labels, with None for a blank, and each row's position among them."""
    raw = as_category(series_column(labels))
    codes, first_rows, positions = np.unique(raw.values, return_index=True, return_inverse=True)
    _check_few(len(codes))
    found = take_rows(labels, first_rows).to_list()
    return [
        label if code >= 0 else None for code, label in zip(codes, found, strict=True)
    ], positions


def _check_few(n_labels: int) -> None:
    if n_labels > _MAX_LABELS:
        raise ValueError(
            f"The target has more than {_MAX_LABELS:,} distinct values. Turn it into classes "
            "first, such as above or below a limit."
        )


def _of_one_type(labels: list[Any], target: Any) -> list[Any]:
    """Where some labels are text and others are not, make all text, if they are the same words."""
    words = {category_key(label) for label in labels if isinstance(label, str)} - {""}
    others = {level_text(label) for label in labels if not isinstance(label, str | None)}
    if not words or not others:
        return labels
    keys = set(map(category_key, others))
    if not (keys <= words or words <= keys):
        raise ValueError(
            f"Column {target!r} holds text such as {min(words - keys)!r} in some partitions, and "
            f"values such as {min(keys - words)} in others. Label the classes one way throughout."
        )
    return [None if label is None else level_text(label) for label in labels]

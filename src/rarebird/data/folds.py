"""Cross-validation folds that respect classes, groups and time."""

from typing import NamedTuple

import numpy as np

from rarebird._types import Array, Ints

_MANY_GROUPS = 2000


class Fold(NamedTuple):
    """The positions of the rows to train on and of those held out."""

    train: Ints
    test: Ints


def make_folds(
    y: Ints,
    n_folds: int,
    rng: np.random.Generator,
    groups: Ints | None = None,
    time: Array | None = None,
) -> list[Fold]:
    """Split rows so that each fold has its share of every class, as far as the rows allow.

    No group is on both sides of a fold. With `time`, each fold trains only on rows earlier than
    all that it holds out, so the earliest rows are never held out. Folds that would have an empty
    side are dropped.
    """
    if time is not None:
        folds = _forward_folds(y, n_folds, rng, time, groups)
    else:
        part = (
            _deal_rows(y, n_folds, rng) if groups is None else _deal_groups(y, n_folds, rng, groups)
        )
        folds = [Fold(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in range(n_folds)]
    return [fold for fold in folds if len(fold.train) and len(fold.test)]


def first_rows_of_classes(y: Ints, n_classes: int) -> Ints:
    """Return where each class first occurs; the number of rows for one that never does."""
    first_rows = np.full(n_classes, len(y))
    np.minimum.at(first_rows, y, np.arange(len(y)))
    return first_rows


def _deal_rows(y: Ints, n_folds: int, rng: np.random.Generator) -> Ints:
    # Ordering classes by first appearance makes the folds independent of what they are called.
    place = np.argsort(np.argsort(first_rows_of_classes(y, y.max(initial=0) + 1)))
    shuffled = rng.permutation(len(y))
    # NumPy sorts the smallest integer types in linear time.
    keys = place.astype(np.min_scalar_type(len(place)))[y][shuffled]
    part = np.empty(len(y), dtype=np.int64)
    part[shuffled[np.argsort(keys, kind="stable")]] = np.arange(len(y))
    return part % n_folds


def _deal_groups(y: Ints, n_folds: int, rng: np.random.Generator, groups: Ints) -> Ints:
    """Give each group, the heaviest first, to the fold that most lacks its classes."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) > _MANY_GROUPS or np.median(sizes) == 1:
        # Chance evens out so many groups: deal them like rows, each by its rarest class.
        by_rarity = np.argsort(np.bincount(y)[y], kind="stable")
        first_rows = by_rarity[np.unique(groups[by_rarity], return_index=True)[1]]
        if sizes.max() * 4 * n_folds < len(y):
            return _deal_rows(y[first_rows], n_folds, rng)[groups]
    shares = np.zeros((groups.max() + 1, y.max() + 1))
    np.add.at(shares, (groups, y), 1 / np.bincount(y)[y])
    shuffled = rng.permutation(len(shares))
    filled = np.zeros((n_folds, shares.shape[1]))
    part = np.empty(len(shares), dtype=np.int64)
    for group in shuffled[np.argsort(-shares[shuffled].max(axis=1), kind="stable")]:
        part[group] = np.argmin(filled @ shares[group] + 1e-9 * filled.sum(axis=1))
        filled[part[group]] += shares[group]
    return part[groups]


def _forward_folds(
    y: Ints, n_folds: int, rng: np.random.Generator, time: Array, groups: Ints | None
) -> list[Fold]:
    """Cut time into n_folds + 1 spans with equal shares of the rows outside the largest class."""
    rare_times = np.sort(time[y != np.bincount(y).argmax()])
    if len(rare_times) == 0:
        return []
    starts = np.unique(rare_times[np.arange(1, n_folds + 1) * len(rare_times) // (n_folds + 1)])
    span = np.searchsorted(starts, time, side="right")
    folds, thirds = [], None
    for held in range(1, len(starts) + 1):
        earlier, test = span < held, span == held
        if groups is not None:
            if (earlier & np.isin(groups, groups[test])).sum() > earlier.sum() / 2:
                # The same groups recur in every span, so only some of them can be held out.
                thirds = _deal_groups(y, 3, rng, groups) if thirds is None else thirds
                test &= thirds == held % 3
            earlier &= ~np.isin(groups, groups[test])
        folds.append(Fold(np.flatnonzero(earlier), np.flatnonzero(test)))
    return folds

"""Checks on an encoded training table, for what would make its results mislead."""

import numpy as np

from rarebird._compiled import parallel_map, row_blocks
from rarebird._types import Array, Floats, Ints
from rarebird.data.findings import Finding
from rarebird.data.schema import Schema
from rarebird.data.training import TrainingData

ENOUGH_RARE_ROWS = 30
_LEAK_ROWS = 1000
# Few enough that a block's columns stay in the cache.
_HASHED_ROWS = 16_384
# The share of rows that would have a twin if the columns were independent.
_RARE_BY_CHANCE = 0.02
# The share of pairs, or of each side's rows, that one column must get right to look like a leak.
_LEAK_PAIRS, _LEAK_ROWS_RIGHT = 0.995, 0.97


def check_table(
    data: TrainingData, schema: Schema, rare: int, identities: Ints | None = None
) -> list[Finding]:
    """Look for likely leaks, conflicting duplicates and a shortage of rare rows.

    Pass the table's `row_identities` if they are at hand.
    """
    findings = _leaks(data, schema, rare)
    identities = row_identities(data.X) if identities is None else identities
    if n_conflicts := _count_conflicts(identities, data.y):
        message = f"{n_conflicts:,} rows are identical to a row with another label."
        findings.append(Finding("conflicts", f"{message} No model can get all of them right."))
    if (n_rare := data.class_counts[rare]) < ENOUGH_RARE_ROWS:
        label = rare if data.classes is None else data.classes.tolist()[rare]
        message = (
            f"Only {n_rare} rows are {label!r}, too few to trust the estimate: go by its range. "
            f"{ENOUGH_RARE_ROWS} or more would steady it."
        )
        findings.append(Finding("few_rare", message))
    return findings


def _leaks(data: TrainingData, schema: Schema, rare: int) -> list[Finding]:
    sides = [np.flatnonzero(data.y == rare), np.flatnonzero(data.y != rare)]
    if min(map(len, sides)) < 10:
        return []
    rares, others = (data.X[rows[:: 1 + len(rows) // _LEAK_ROWS]].T for rows in sides)
    leaky = [
        schema.columns[schema.sources[feature]].name
        for feature, n_levels in enumerate(data.n_values)
        if _separates(rares[feature], others[feature], n_levels)
        or _only_set_for_rare(rares[feature], others[feature])
    ]
    advice = "If it is only known after the outcome, it is a leak: leave it out."
    return [
        Finding("leak", f"Column {name!r} alone gives most of the rare class away. {advice}", name)
        for name in dict.fromkeys(leaky)
    ]


def _only_set_for_rare(rares: Floats, others: Floats) -> bool:
    """Tell a refund date or a loss, which most rare rows have and the others next to never."""
    rares, others = (np.nan_to_num(side, nan=np.inf) for side in (rares, others))
    usual = np.sort(others)[len(others) // 2]
    return bool(np.mean(others != usual) < 0.005 and np.mean(rares != usual) > 0.5)


def _separates(rares: Floats, others: Floats, n_levels: int) -> bool:
    if abs(np.isnan(rares).mean() - np.isnan(others).mean()) > 2 * _LEAK_ROWS_RIGHT - 1:
        return True
    rares, others = rares[~np.isnan(rares)], np.sort(others[~np.isnan(others)])
    if min(len(rares), len(others)) < 10 or n_levels * 5 > len(rares) + len(others):
        return False
    if n_levels:
        counts = [
            np.bincount(side.astype(np.int64), minlength=n_levels) for side in (rares, others)
        ]
        # A level seen once says nothing: it would separate any labels.
        gaps = np.abs(counts[0] / len(rares) - counts[1] / len(others))[counts[0] + counts[1] > 1]
        return bool(gaps.sum() / 2 > 2 * _LEAK_ROWS_RIGHT - 1)
    below = np.searchsorted(others, rares) + np.searchsorted(others, rares, side="right")
    area = below.mean() / (2 * len(others))
    two_valued = len(np.unique(np.append(others, rares))) == 2
    return bool(max(area, 1 - area) > (_LEAK_ROWS_RIGHT if two_valued else _LEAK_PAIRS))


def row_identities(X: Floats) -> Ints:
    """Return for each row the position of the first row that equals it, going by a 64-bit hash."""
    blocks = parallel_map(lambda rows: _hash_rows(X[rows]), row_blocks(len(X), _HASHED_ROWS))
    hashes = np.concatenate(blocks)
    if np.diff(np.sort(hashes)).all():
        return np.arange(len(X))
    _, first_rows, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    return first_rows[inverse]


def _hash_rows(X: Floats) -> Array:
    hashes = np.zeros(len(X), dtype=np.uint64)
    for column in X.T:
        values = np.add(column, 0.0, dtype=np.float64)  # Adding 0 turns -0 into 0.
        values[np.isnan(values)] = np.nan
        hashes ^= values.view(np.uint64)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def find_copies(X: Floats, identities: Ints | None = None) -> Ints | None:
    """Return `row_identities` if rows repeat far more often than chance allows, and else None.

    A table of a few coarse columns repeats by nature, and so will its new rows.
    """
    identities = row_identities(X) if identities is None else identities
    originals = np.flatnonzero(identities == np.arange(len(X)))
    if len(originals) == len(X):
        return None
    distinct = X[originals[:: 1 + len(originals) // _LEAK_ROWS]]
    chance = 1.0
    for column in distinct.T:
        chance *= np.square(np.unique(column, return_counts=True)[1] / len(column)).sum()
    return identities if chance * len(originals) < _RARE_BY_CHANCE else None


def _count_conflicts(identities: Ints, y: Ints) -> int:
    one_label = np.empty(identities.max() + 1, dtype=np.int64)
    one_label[identities] = y
    mixed = np.zeros(len(one_label), dtype=np.bool_)
    mixed[identities[one_label[identities] != y]] = True
    return int(mixed[identities].sum())

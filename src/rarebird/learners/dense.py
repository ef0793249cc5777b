"""Fitting the dense encoding. It never looks at labels."""

import numpy as np
from scipy.special import ndtri

from rarebird._compiled import kernel
from rarebird._types import Floats, Ints, Ints32
from rarebird.scoring.dense import DenseEncoding

MAX_LEVEL_SLOTS = 64
_MAX_ROWS = 20_000
_QUANTILES = np.concatenate([[0, 0.005, 0.02], np.linspace(0.05, 0.95, 13), [0.98, 0.995, 1]])


def fit_dense_encoding(
    X: Floats, n_values: Ints32, rank_share: float = 0.0, max_slots: Ints | int = MAX_LEVEL_SLOTS
) -> DenseEncoding:
    """Standardise numbers, give the commonest levels a slot each, and mark blanks.

    `rank_share` mixes each number with its normal score, which tames long tails: 0 keeps the
    numbers' own spacing and 1 only their order. `max_slots` may have an entry for each feature.
    """
    sample = np.sort(X[:: 1 + len(X) // _MAX_ROWS].T, axis=1)
    n_known = sample.shape[1] - np.isnan(sample).sum(axis=1)
    knots, heights, slots = [], [], []
    number_slots, blank_slots = np.full((2, len(n_values)), -1, dtype=np.int64)
    width, most_slots = 0, np.broadcast_to(max_slots, n_values.shape)
    for feature, n_levels in enumerate(n_values.tolist()):
        known = sample[feature, : n_known[feature]]
        if n_levels:
            counts = np.bincount(known.astype(np.int64), minlength=n_levels)
            common = np.argsort(-counts, kind="stable")[: most_slots[feature]]
            common = common[counts[common] > 0]
            points, curve = np.arange(n_levels, dtype=np.float64), np.ones(n_levels)
            level_slots = np.full(n_levels, -1, dtype=np.int64)
            level_slots[common] = width + np.arange(len(common))
            width += len(common)
        else:
            points, curve = _number_curve(known, rank_share)
            level_slots = np.full(len(points), -1, dtype=np.int64)
            number_slots[feature] = width
            width += 1
        if 0 < len(known) < sample.shape[1]:
            blank_slots[feature] = width
            width += 1
        knots.append(points)
        heights.append(curve)
        slots.append(level_slots)
    starts = np.cumsum([0, *map(len, knots)], dtype=np.int64)
    entries = np.concatenate(knots), np.concatenate(heights), np.concatenate(slots)
    return DenseEncoding(starts, *entries, number_slots, blank_slots, max(width, 1))


def _number_curve(ordered: Floats, rank_share: float) -> tuple[Floats, Floats]:
    """Return knots and heights that give the sorted values mean 0 and deviation 1."""
    if len(ordered) == 0 or ordered[0] == ordered[-1]:
        return np.zeros(1), np.zeros(1)
    knots, mid_ranks = np.empty((2, len(_QUANTILES)))
    n_knots = _find_knots(ordered, _QUANTILES, knots, mid_ranks)
    knots, heights = knots[:n_knots], np.empty(n_knots)
    _find_heights(ordered, knots, ndtri(mid_ranks[:n_knots]), float(rank_share), heights)
    return knots, heights


@kernel
def _find_knots(ordered: Floats, quantiles: Floats, knots: Floats, mid_ranks: Floats) -> int:
    """Write the distinct quantiles, and the middle of each one's share of the ranks."""
    n_knots = stop = 0
    for quantile in quantiles:
        start = int(np.rint(quantile * (len(ordered) - 1)))
        if start >= stop:
            knots[n_knots], stop = ordered[start], start + 1
            while start and ordered[start - 1] == knots[n_knots]:
                start -= 1
            while stop < len(ordered) and ordered[stop] == knots[n_knots]:
                stop += 1
            mid_ranks[n_knots] = (start + stop) / (2 * len(ordered))
            n_knots += 1
    return n_knots


@kernel
def _find_heights(
    ordered: Floats, knots: Floats, normal_scores: Floats, rank_share: float, heights: Floats
) -> None:
    # Dividing by the largest size first keeps the squares of huge or tiny values finite.
    size, mapped = max(-ordered[0], ordered[-1]), np.empty(len(ordered))
    for row in range(len(ordered)):
        mapped[row] = ordered[row] / size
    for knot in range(len(knots)):
        heights[knot] = knots[knot] / size
    _standardise(heights, mapped)
    if rank_share:
        for knot in range(len(knots)):
            heights[knot] += rank_share * (normal_scores[knot] - heights[knot])
        left = 0
        for row in range(len(ordered)):
            left += ordered[row] > knots[left + 1]
            low, high = knots[left] / size, knots[left + 1] / size
            share = (mapped[row] - low) / (high - low) if low < high else 0.0
            mapped[row] = heights[left] + share * (heights[left + 1] - heights[left])
        _standardise(heights, mapped)


@kernel
def _standardise(heights: Floats, values: Floats) -> None:
    """Shift and scale `heights` as would give `values` a mean of 0 and a deviation of 1."""
    mean = squares = 0.0
    for value in values:
        mean += value - values[0]  # Gaps add up more exactly than large, close values.
    mean = values[0] + mean / len(values)
    for value in values:
        squares += (value - mean) ** 2
    for knot in range(len(heights)):
        heights[knot] = (heights[knot] - mean) / np.sqrt(squares / len(values))

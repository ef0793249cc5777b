"""Growing one tree from histograms of gradients, the best leaf first.

A row's gradient and curvature are rounded to integers and packed in one word, the gradient in the
high half. One addition then serves both, and a histogram less its sibling's is exact.
"""

import numpy as np

from rarebird._compiled import inline_kernel, kernel
from rarebird._types import Array, Floats, Floats32, Ints, Ints32
from rarebird.learners.node_work import draw_to_front, partition, uniform

# The columns of a split. The LEAF keeps the bins from LOW to HIGH, and a new leaf gets the rest.
LEAF, FEATURE, LOW, HIGH = range(4)
_RANGE = 2.0**30


@kernel
def draw_rows(
    slopes: Floats32,
    curvatures: Floats32,
    chances: Floats32,
    state: Array,
    rows: Array,
    words: Ints,
) -> tuple[int, float]:
    """Draw each row by its chance, and pack it into `words` with a weight of one over that.

    Returns the number of `rows` drawn, and the amount that a packed integer counts.
    """
    n_drawn, passed, total = 0, uniform(state), 1e-30
    for row in range(len(chances)):
        rows[np.uint32(n_drawn)] = row
        before, passed = passed, passed + chances[row]
        n_drawn += int(passed) > int(before)
    for row in rows[:n_drawn]:
        total += max(abs(slopes[row]), curvatures[row]) / chances[row]
    for row in rows[:n_drawn]:
        scale = _RANGE / (total * chances[row])
        words[row] = (int(np.rint(slopes[row] * scale)) << 32) + int(curvatures[row] * scale + 0.5)
    return n_drawn, total / _RANGE


@kernel
def grow(
    by_row: Array,
    n_bins: Ints32,
    is_category: Array,
    rows: Array,
    words: Ints,
    n_tries: int,
    min_rows: int,
    ridge: float,
    state: Array,
    histograms: Ints,
    splits: Ints32,
    gains: Floats,
    values: Floats,
) -> int:
    """Write `splits`, their `gains` and the leaves' Newton steps. Returns the number of splits.

    Split k makes leaf k + 1. `ridge` and the gains are in packed units. `rows` and the
    (leaves, features, bins) `histograms` are overwritten.
    """
    spans, best = np.zeros((len(values), 2), np.int64), np.zeros((len(values), 4), np.int32)
    promised, spare = np.zeros(len(values)), np.empty_like(rows)
    features = np.flatnonzero(n_bins > 1)
    spans[0, 1], leaf, new = len(rows), 0, 0
    _count(by_row, rows, words, histograms[0])
    while new < len(splits):
        # The two leaves of the last split, or at first the root alone.
        for fresh in range(leaf, new + 1, max(new - leaf, 1)):
            share = min_rows / max(spans[fresh, 1] - spans[fresh, 0], 1)
            tried = features[: min(n_tries, len(features)) * (share <= 0.5)]
            draw_to_front(features, len(tried), state)
            promised[fresh] = _find_split(
                histograms[fresh], tried, n_bins, is_category, share, ridge, best[fresh]
            )
        leaf = int(promised.argmax())
        if promised[leaf] <= 0:
            break
        best[leaf, LEAF] = leaf
        splits[new], gains[new], new = best[leaf], promised[leaf], new + 1
        (start, stop), (_, feature, low, high) = spans[leaf], best[leaf]
        middle = start + partition(rows[start:stop], by_row[:, feature], low, high, spare)
        spans[leaf, 1], spans[new, 0], spans[new, 1] = middle, middle, stop
        left_is_smaller = middle - start < stop - middle
        smaller = rows[start:middle] if left_is_smaller else rows[middle:stop]
        _count(by_row, smaller, words, histograms[new])
        _share_out(histograms[leaf].ravel(), histograms[new].ravel(), left_is_smaller)
    for leaf in range(new + 1):
        slope, curvature = _unpack(histograms[leaf, 0].sum())
        values[leaf] = -slope / (curvature + ridge)
    return new


@kernel
def _count(by_row: Array, rows: Array, words: Ints, histogram: Ints) -> None:
    histogram[:] = 0
    for row in rows:
        word = words[row]
        for feature in range(by_row.shape[1]):
            histogram[feature, by_row[row, feature]] += word


@kernel
def _share_out(left: Ints, right: Ints, counted_left: bool) -> None:
    """From the parent's histogram in `left` and one child's in `right`, make both children's."""
    for index in range(len(left)):
        counted, other = right[index], left[index] - right[index]
        left[index], right[index] = (counted, other) if counted_left else (other, counted)


@inline_kernel
def _unpack(word: int) -> tuple[float, float]:
    return float(word >> 32), float(word & 0xFFFFFFFF)


@kernel
def _find_split(
    histogram: Ints,
    features: Ints,
    n_bins: Ints32,
    is_category: Array,
    least_share: float,
    ridge: float,
    split: Ints32,
) -> float:
    """Write the best split that leaves each side its share of the curvature. Returns its gain."""
    whole = histogram[0].sum()
    slope, curvature = _unpack(whole)
    best = before = slope * slope / (curvature + ridge)
    least = max(least_share * curvature, 1.0)
    for feature in features:
        one_level, has_blanks = is_category[feature], histogram[feature, 0] != 0
        # A number's blanks go left with the range that starts at 0, and right with that from 1.
        for low in range(2 if has_blanks and not one_level else 1):
            word = 0
            for high in range(low, n_bins[feature]):
                word = histogram[feature, np.uint32(high)] + (0 if one_level else word)
                left_slope, left = _unpack(word)
                right_slope, right = slope - left_slope, curvature - left
                # The sum of the two sides' slope² / (curvature + ridge), before its division.
                above = left_slope**2 * (right + ridge) + right_slope**2 * (left + ridge)
                below = (left + ridge) * (right + ridge)
                if above > best * below and min(left, right) >= least:
                    best, split[FEATURE], split[HIGH] = above / below, feature, high
                    # Where no blank was met, a later one follows most of the rows.
                    split[LOW] = high if one_level else low if has_blanks else int(left < right)
    return best - before


@kernel
def add_tree(by_feature: Array, splits: Ints32, values: Floats32, logits: Floats32) -> None:
    """Add every row's leaf to `logits`. Each split goes over all rows, many to an instruction."""
    reached = np.zeros(len(logits), np.uint8)
    for index in range(len(splits)):
        bins, leaf = by_feature[splits[index, FEATURE]], np.uint8(splits[index, LEAF])
        low, high = np.uint8(splits[index, LOW]), np.uint8(splits[index, HIGH])
        new = np.uint8(index + 1)
        for row in range(len(reached)):
            at = reached[row]
            reached[row] = new if (at == leaf) & ((bins[row] < low) | (bins[row] > high)) else at
    for row in range(len(reached)):
        logits[row] += values[reached[row]]

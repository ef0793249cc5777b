"""The boosting loop. Each tree learns from a sample that favours the rows with large gradients.

With a rare class most rows are soon easy, so a small sample holds nearly all that there is to
learn.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rarebird._types import Floats, Floats32, Ints32
from rarebird.data.training import TrainingData
from rarebird.learners.boosting import growth
from rarebird.learners.boosting.bins import Bins
from rarebird.learners.node_work import new_state
from rarebird.scoring.forest import BLANK, FEATURE, LEFT, LEVELS_COUNT, LEVELS_START, RIGHT, Forest
from rarebird.scoring.links import centre_logits


class BoostingPlan(NamedTuple):
    """A tree has at most `n_leaves`, up to 256, and learns from about `n_sampled` rows.

    A node tries `feature_share` of the features, and leaves each side about `min_rows` of those.
    """

    n_rounds: int
    learning_rate: float
    n_leaves: int
    min_rows: int
    n_sampled: int
    n_bins: int = 128
    feature_share: float = 0.4
    ridge: float = 5.0


def fit_boosting(
    data: TrainingData, plan: BoostingPlan, rng: np.random.Generator
) -> tuple[Forest, Floats]:
    """Return a forest of logits, and the loss that each feature's splits took off."""
    bins, state = Bins.of(data.X, data.n_values, plan.n_bins), new_state(rng)
    start = centre_logits(np.log(np.bincount(data.y, data.weights, data.n_classes) + 0.5))
    n_outputs, n_features = len(start), data.X.shape[1]
    logits = np.repeat(start[:, None].astype(np.float32), len(data), axis=1)
    targets = (data.y == np.arange(data.n_classes)[-n_outputs:, None]).astype(np.float32)
    weights = data.weights.astype(np.float32)
    # Several classes' trees step at once, and would overshoot together.
    rate = plan.learning_rate * (1 if n_outputs == 1 else 1 - 1 / n_outputs)
    n_tries = max(round(plan.feature_share * np.count_nonzero(bins.n_bins > 1)), 2)

    n_trees = plan.n_rounds * n_outputs
    splits = np.zeros((n_trees, plan.n_leaves - 1, 4), np.int32)
    n_splits = np.zeros(n_trees, np.int32)
    gains, values = np.zeros(splits.shape[:2]), np.zeros((n_trees, plan.n_leaves))
    histograms = np.empty((plan.n_leaves, *bins.tops.shape), np.int64)
    rows, words = np.empty(len(data), np.uint32), np.empty(len(data), np.int64)
    for tree in range(n_trees):
        if (output := tree % n_outputs) == 0:
            probabilities = _probabilities(logits)
        own = probabilities[output]
        slopes, curvatures = weights * (own - targets[output]), weights * own * (1 - own)
        chances = _chances(np.abs(slopes), plan.n_sampled)
        n_drawn, unit = growth.draw_rows(slopes, curvatures, chances, state, rows, words)
        table = (bins.by_row, bins.n_bins, bins.is_category, rows[:n_drawn], words)
        settings = (n_tries, plan.min_rows, plan.ridge / unit, state, histograms)
        n_splits[tree] = growth.grow(*table, *settings, splits[tree], gains[tree], values[tree])
        gains[tree] *= unit
        values[tree] *= rate
        made, steps = splits[tree, : n_splits[tree]], values[tree].astype(np.float32)
        growth.add_tree(bins.by_feature, made, steps, logits[output])
    values[:n_outputs] += start[:, None]
    uses = np.bincount(splits[..., growth.FEATURE].ravel(), gains.ravel(), n_features)
    return _as_forest(splits, n_splits, values, n_outputs, bins), uses.astype(np.float64)


def fit_on_shortlist(
    data: TrainingData, plan: BoostingPlan, n_features: int, rng: np.random.Generator
) -> Forest:
    """Boost on the `n_features` that gain most in a rough model."""
    _, uses = fit_boosting(data, plan._replace(n_rounds=30, learning_rate=0.15, n_bins=16), rng)
    features = np.sort(np.argsort(-uses, kind="stable")[:n_features])
    data = replace(data, X=data.X.take(features, axis=1), n_values=data.n_values[features])
    forest, _ = fit_boosting(data, plan, rng)
    forest.nodes[:, FEATURE] = features[forest.nodes[:, FEATURE]]
    return forest


def _probabilities(logits: Floats32) -> Floats32:
    if len(logits) == 1:
        return np.asarray(1 / (1 + np.exp(-logits.clip(-30, 30))))
    odds = np.exp(np.maximum(logits - logits.max(axis=0), -30))
    return np.asarray(odds / odds.sum(axis=0))


def _chances(sizes: Floats32, n_rows: int) -> Floats32:
    """Return chances in proportion to `sizes`, but at most 1, that add up to about `n_rows`."""
    cap = np.float32(np.inf)
    for _ in range(3):
        cap = np.minimum(sizes, cap).sum() / np.float32(n_rows) + np.float32(1e-30)
    return np.asarray(np.minimum(sizes / cap, 1))


def _as_forest(
    splits: Ints32, n_splits: Ints32, values: Floats, n_outputs: int, bins: Bins
) -> Forest:
    """Join the (trees, splits) that were made, and the (trees, leaves) that they gave."""
    places = np.arange(values.shape[1])
    made, grown = places[:-1] < n_splits[:, None], places <= n_splits[:, None]
    node_of, leaf_of = (np.cumsum(used).reshape(used.shape) - 1 for used in (made, grown))
    nodes = np.zeros((made.sum(), 6), np.int32)
    # Going backwards, each split takes the place of the two leaves or nodes that it made.
    tops = (~leaf_of).astype(np.int32)
    for index in reversed(places[:-1]):
        trees = np.flatnonzero(made[:, index])
        node, leaf = node_of[trees, index], splits[trees, index, growth.LEAF]
        nodes[node, LEFT], nodes[node, RIGHT] = tops[trees, leaf], tops[trees, index + 1]
        tops[trees, leaf] = node
    _, features, lows, highs = splits[made].T
    nodes[:, FEATURE] = features
    nodes[:, BLANK] = np.where(lows == 0, nodes[:, LEFT], nodes[:, RIGHT])
    # A test of one level reads as far back from a lone True as that level's number.
    width, of_level = bins.tops.shape[1], bins.is_category[features]
    nodes[of_level, LEVELS_START] = (width + 1 - highs)[of_level]
    nodes[of_level, LEVELS_COUNT] = np.maximum(highs, 1)[of_level]
    leaves = np.zeros((grown.sum(), n_outputs), np.float32)
    leaves[leaf_of[grown], np.nonzero(grown)[0] % n_outputs] = values[grown]
    thresholds = np.where(of_level, 0, bins.tops[features, highs])
    return Forest(tops[:, 0].copy(), nodes, thresholds, np.arange(width + 2) == width, leaves)

"""Rows that stand for a large table: a sample to train on, and the hard ones to judge by."""

import numpy as np

from rarebird._types import Floats, Ints
from rarebird.data.training import TrainingData
from rarebird.scoring.links import to_probabilities

# From this many rows, the default saves time in ways that a small table could not afford.
LARGE_TABLE = 50_000


def thin_classes(data: TrainingData, train: Ints, luck: Floats, limit: int) -> Ints:
    """Return a fold's training rows shuffled, with the larger classes thinned to fit `limit`.

    Every fold keeps the same share of a class, so their logits shift alike and the blend's biases
    undo the shift.
    """
    counts = data.class_counts
    ordered = np.sort(counts)
    room = (limit - np.cumsum(ordered) + ordered) / np.arange(len(counts), 0, -1)
    shares = room.max() / np.maximum(counts, 1) if len(data) > limit else np.ones(len(counts))
    rows = train[(luck < shares[data.y])[train]]
    rows = rows if len(np.unique(data.y[rows])) > 1 else train
    return rows[np.argsort(luck[rows])]


def hardness_of(logits: Floats, y: Ints) -> Floats:
    """Rank rows by how little chance (rows, outputs) logits give their own class."""
    return -to_probabilities(logits)[np.arange(len(y)), y]


def thin_easy_rows(hardness: Floats, y: Ints, weights: Floats, n_rows: int) -> tuple[Ints, Floats]:
    """Pick rows that stand for a large table, and their new weights.

    The hardest of each class are all kept, and the rest evenly sampled along their order.
    """
    limit = n_rows // max(y.max(), 1) + 500
    rows, new_weights = [], []
    for label in np.flatnonzero(np.bincount(y)):
        members = np.flatnonzero(y == label)
        members = members[np.argsort(-hardness[members])] if len(members) > limit else members
        hard, easy = members[: limit // 2], members[limit // 2 :]
        picks, picks_weights = _sample_evenly(weights[easy], 1 + 2 * len(easy) // limit)
        rows += [hard, easy[picks]]
        new_weights += [weights[hard], picks_weights]
    return np.concatenate(rows), np.concatenate(new_weights)


def _sample_evenly(weights: Floats, stride: int) -> tuple[Ints, Floats]:
    """Pick one in `stride` at even steps of weight, so that no heavy row is left to chance."""
    picks = np.arange(stride // 2, len(weights), stride)
    if stride == 1:
        return picks, weights
    if np.ptp(weights) == 0:
        return picks, weights[picks] * (weights.sum() / weights[picks].sum())
    totals = np.cumsum(weights)
    step = totals[-1] / len(picks)
    hits = np.searchsorted(totals, (np.arange(len(picks)) + 0.5) * step)
    picks, n_hits = np.unique(hits, return_counts=True)
    return picks, n_hits * step

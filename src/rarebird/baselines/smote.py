"""SMOTE under HVDM, and the two methods built on it: SMOTEBoost and SMOTE-IPF."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from rarebird._compiled import parallel_map
from rarebird._types import Floats, Ints, Mask, Seed
from rarebird.baselines.base import Baseline, Ensemble, class_rows
from rarebird.baselines.cost import warn_if_slow
from rarebird.baselines.points import whole_columns
from rarebird.baselines.synthetic import Sample, SyntheticSampler
from rarebird.data.folds import Fold, make_folds
from rarebird.data.training import TrainingData
from rarebird.learners.base import check_choice, check_number
from rarebird.learners.neighbors.hvdm import HVDM
from rarebird.methods.boosting import weak_learner
from rarebird.scoring.scorer import Scorer

# The filter ends after this many passes in a row that each drop less than this share of the rows.
_QUIET_PASSES, _QUIET_SHARE = 3, 0.01
# Rough rates, for the warning alone: the cells that C4.5 learns, and the filter's cost in trees.
_CELLS_PER_SECOND, _TREES_PER_FILTER = 3e6, 3


class Smote:
    """Fills every class up to the size of class 0, the largest. Neighbours are found only once.

    As in KEEL, each number moves its own random part of the way to the neighbour, a level comes
    from either row, and a blank is filled from the other. Neighbours are of the row's own class,
    and a lone row is copied.
    """

    def __init__(self, data: TrainingData, k_neighbors: int) -> None:
        check_number("k_neighbors", k_neighbors, 1, whole=True)
        self.data, self.whole = data, whole_columns(data.X)
        hvdm = HVDM.fit(data, fill_blanks=True)
        largest, *self.groups = class_rows(data)
        self.size = len(largest)
        self.neighbors = [
            rows[hvdm.index(data.X[rows]).nearest(min(int(k_neighbors), len(rows) - 1)).indices]
            if len(rows) > 1
            else rows[:, None]
            for rows in self.groups
        ]

    def draw(self, rng: np.random.Generator) -> Sample:
        """Return every real row, then fresh made-up ones."""
        parts = [Sample.real(np.arange(len(self.data)), self.data)]
        for rows, neighbors in zip(self.groups, self.neighbors, strict=True):
            turns = np.resize(rng.permutation(len(rows)), self.size - len(rows))
            others = neighbors[turns, rng.integers(neighbors.shape[1], size=len(turns))]
            parts.append(Sample.made_up(rows[turns], self._between(rows[turns], others, rng)))
        return Sample.joined(parts)

    def _between(self, rows: Ints, others: Ints, rng: np.random.Generator) -> Floats:
        own, other = self.data.X.take(rows, axis=0), self.data.X.take(others, axis=0)
        steps = rng.random(own.shape)
        nominal = np.flatnonzero(self.data.n_values)
        steps[:, nominal] = steps[:, nominal].round()
        made = own + steps * (other - own)
        made[:, self.whole] = made[:, self.whole].round()
        blank = np.isnan(made)
        made[blank] = np.fmax(own[blank], other[blank])
        return made


def _warn_of_trees(method: str, n_trees: int, data: TrainingData) -> None:
    n_cells = data.class_counts.max() * data.n_classes * data.X.shape[1]
    remedy = "It learns every row and as many made-up ones. RUSBoost and DBUBoost learn a sample."
    warn_if_slow(method, n_trees * n_cells / _CELLS_PER_SECOND, data, remedy)


class SMOTEBoostClassifier(Ensemble):
    """AdaBoost.M2 in which each round adds fresh SMOTE rows, up to balance (Chawla, 2003).

    Made-up rows have the mean weight and last one round. Losses use only the real rows.

    Parameters
    ----------
    estimator, n_estimators, random_state
        As in `RUSBoostClassifier`.
    k_neighbors : int, default=5
        SMOTE's neighbours under HVDM, or as many as the class has.

    Attributes
    ----------
    estimator_weights_, estimator_errors_ : ndarray of shape (n_estimators,)
        Each round's vote and pseudo-loss.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 10,
        k_neighbors: int = 5,
        random_state: Seed = None,
    ) -> None:
        super().__init__(estimator, n_estimators=n_estimators, random_state=random_state)
        self.k_neighbors = k_neighbors

    def announce_cost(self, data: TrainingData) -> None:
        """Warn if a fit on these rows would be slow."""
        _warn_of_trees("SMOTEBoost", self.n_estimators, data)

    def _train(self, data: TrainingData, rng: np.random.Generator) -> Scorer:
        self.announce_cost(data)
        smote = Smote(data, self.k_neighbors)

        def draw_sample(weights: Floats) -> TrainingData:
            sample = smote.draw(rng).of(replace(data, weights=weights))
            sample.weights[len(data) :] = weights.mean()
            return sample

        return self._boost(data, draw_sample, rng)


class _SmoteThenFilter:
    """The options and the work that SMOTE-IPF's sampler and classifier share."""

    def __init__(
        self,
        *,
        k_neighbors: int = 5,
        n_parts: int = 9,
        voting: Literal["majority", "consensus"] = "consensus",
        train_on: Literal["part", "rest"] = "part",
        random_state: Seed = None,
    ) -> None:
        self.k_neighbors = k_neighbors
        self.n_parts = n_parts
        self.voting = voting
        self.train_on = train_on
        self.random_state = random_state

    def announce_cost(self, data: TrainingData) -> None:
        """Warn if a fit on these rows would be slow."""
        n_copies = self.n_parts - 1 if self.train_on == "rest" else 1
        _warn_of_trees("SMOTE-IPF", _TREES_PER_FILTER * n_copies, data)

    def _draw(self, data: TrainingData, rng: np.random.Generator) -> Sample:
        check_number("n_parts", self.n_parts, 2, whole=True)
        check_choice("voting", self.voting, ("majority", "consensus"))
        check_choice("train_on", self.train_on, ("part", "rest"))
        self.announce_cost(data)
        data = replace(data, raw=None)
        sample = Smote(data, self.k_neighbors).draw(rng)
        filled = sample.of(data)
        kept, n_quiet = np.ones(len(filled), bool), 0
        while n_quiet < _QUIET_PASSES:
            rows = np.flatnonzero(kept)
            noisy = self._find_noise(filled.take(rows), rng)
            if len(np.unique(filled.y[rows[~noisy]])) < np.count_nonzero(data.class_counts):
                break
            kept[rows[noisy]] = False
            n_quiet = n_quiet + 1 if noisy.sum() < _QUIET_SHARE * len(filled) else 0
        self.noise_mask_ = ~kept[: len(data)]
        return sample.where(kept)

    def _find_noise(self, data: TrainingData, rng: np.random.Generator) -> Mask:
        learn, folds = weak_learner(None, data, False), make_folds(data.y, self.n_parts, rng)

        def grow(fold: Fold) -> Scorer:
            # C4.5 draws no random numbers, so the threads may share a generator.
            return learn(data.take(fold.test if self.train_on == "part" else fold.train), rng)

        # A row that this many trees get right is safe, and the later trees need not see it.
        enough = len(folds) - len(folds) // 2 if self.voting == "majority" else 1
        n_right, doubtful = np.zeros(len(data), np.int64), np.arange(len(data))
        for tree in parallel_map(grow, folds):
            labels = tree.scores(data.X.take(doubtful, axis=0)).argmax(axis=1)
            n_right[doubtful] += labels == data.y[doubtful]
            doubtful = doubtful[n_right[doubtful] < enough]
        return n_right < enough


class SMOTEIPFSampler(_SmoteThenFilter, SyntheticSampler):
    """SMOTE, then a filter that drops the real and made-up rows that trees reject (Sáez, 2015).

    A pass splits the rows into parts, grows a C4.5 tree for each, and lets every tree label every
    row. Passes end after three in a row that each drop under 1% of the rows, or before one that
    would empty a class. Published versions disagree on what a tree trains on; "part" is our choice.

    Parameters
    ----------
    k_neighbors : int, default=5
        SMOTE's neighbours under HVDM, or as many as the class has.
    n_parts : int, default=9
    voting : "majority" or "consensus", default="consensus"
        How many trees must get a row wrong to drop it. The usual published setting is "majority",
        but on a small table its passes can snowball and drop most of a class.
    train_on : "part" or "rest", default="part"
        Whether a tree learns its own part or all the others.
    random_state : int, generator or None, default=None

    Attributes
    ----------
    noise_mask_ : ndarray
        The real rows that were dropped.
    sample_indices_, synthetic_mask_ : ndarray
        For each output row: the input row that it is or stems from, and whether it is made up.
    """


class SMOTEIPFClassifier(_SmoteThenFilter, Baseline):
    """One C4.5 tree on the output of `SMOTEIPFSampler`, whose options it has.

    For another learner, use `ResampledClassifier(SMOTEIPFSampler(), estimator)`.

    Attributes
    ----------
    noise_mask_ : ndarray
        Among the rows with any weight, those that were dropped.
    """

    def _train(self, data: TrainingData, rng: np.random.Generator) -> Scorer:
        return weak_learner(None, data, False)(self._draw(data, rng).of(data), rng)

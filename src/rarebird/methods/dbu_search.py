"""Choosing DBU's two K by cross-validation, and what its two estimators share."""

from collections.abc import Callable
from itertools import product
from typing import Literal, TypeAlias

import numpy as np

from rarebird._fits import map_fits
from rarebird._types import Floats
from rarebird.data.folds import Fold
from rarebird.data.training import TrainingData
from rarebird.learners.base import check_choice, check_number
from rarebird.methods.dbu import Analysis, Neighborhoods, analyse
from rarebird.scoring.scorer import Scorer

NeighborCount: TypeAlias = int | Literal["auto"]
Train: TypeAlias = Callable[[TrainingData, Analysis, np.random.Generator], Scorer]

# The span of the paper's Table 1.
MAJORITY_GRID = (5, 10, 15, 20, 30, 40)
MINORITY_GRID = (5, 10, 15, 20)
N_FOLDS = 5


def score_pairs(
    data: TrainingData,
    pairs: list[tuple[int, int]],
    train: Train,
    rng: np.random.Generator,
    threads: bool,
    exact: bool,
) -> dict[tuple[int, int], float]:
    """Return the cross-validated balanced accuracy of each (majority K, minority K).

    A fold fits its metric and searches for neighbours once, on its training rows alone. Recalls
    are pooled over the folds, since one fold may hold no rare row. Too few rows give no scores.
    """
    data = data.take(np.flatnonzero(data.weights > 0))
    counts = data.class_counts[data.class_counts > 0]
    folds = data.folds(N_FOLDS, rng) if len(counts) > 1 and counts.min() > 1 else []
    if not folds:
        return {}
    max_k_majority, max_k_minority = np.max(pairs, axis=0)

    def weigh_hits(fold: Fold, rng: np.random.Generator) -> Floats:
        known, held = data.take(fold.train), data.take(fold.test)
        neighborhoods = Neighborhoods(known, max_k_majority, max_k_minority, exact)
        # Every pair shares its random numbers, so that pairs differ only in themselves.
        seed = rng.integers(2**31)
        outcomes: dict[tuple[int, bytes], Floats] = {}
        hits = []
        for k_majority, k_minority in pairs:
            analysis = neighborhoods.analyse(k_majority, k_minority)
            # The minority's K acts only through the rows that it removes.
            key = k_majority, analysis.clean_minority.tobytes()
            if key not in outcomes:
                scores = train(known, analysis, np.random.default_rng(seed)).score_data(held)
                right = held.weights * (scores.argmax(axis=1) == held.y)
                outcomes[key] = np.bincount(held.y, right, data.n_classes).astype(np.float64)
            hits.append(outcomes[key])
        return np.array(hits)

    hits = np.sum(map_fits(weigh_hits, folds, rng, threads), axis=0)
    held = np.concatenate([fold.test for fold in folds])
    totals = np.bincount(data.y[held], data.weights[held], data.n_classes)
    recalls = hits[:, totals > 0] / totals[totals > 0]
    return dict(zip(pairs, recalls.mean(axis=1).tolist(), strict=True))


class DBUMixin:
    """Settles an estimator's `k_majority` and `k_minority`, and records what DBU finds."""

    k_majority: NeighborCount
    k_minority: NeighborCount
    exact: bool

    def _analyse(
        self, data: TrainingData, train: Train, rng: np.random.Generator, threads: bool = True
    ) -> Analysis:
        """Run DBU. `train` makes the model by which "auto" judges a pair of K."""
        check_choice("exact", self.exact, [True, False])
        pairs = list(
            product(
                _candidates("k_majority", self.k_majority, MAJORITY_GRID),
                _candidates("k_minority", self.k_minority, MINORITY_GRID),
            )
        )
        scores = score_pairs(data, pairs, train, rng, threads, self.exact) if len(pairs) > 1 else {}
        # Among equals take the larger K, which calls fewer rows noise.
        best = max(pairs, key=lambda pair: (scores.get(pair, 0.0), pair))
        analysis = analyse(data, *best, self.exact)
        self.k_majority_, self.k_minority_ = best
        self.cv_scores_ = scores
        self.density_, self.similarity_ = analysis.density, analysis.similarity
        self.roles_, self.noise_mask_ = analysis.roles, analysis.noise_mask
        return analysis


def _candidates(name: str, k: NeighborCount, grid: tuple[int, ...]) -> tuple[int, ...]:
    check_number(name, k, 1, whole=True, words=("auto",))
    return grid if k == "auto" else (int(k),)

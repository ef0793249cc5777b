"""DBUBoost: AdaBoost.M2 on samples drawn by density-based undersampling."""

from typing import Any

import numpy as np

from rarebird._types import Seed
from rarebird.data.training import TrainingData
from rarebird.learners.base import check_number
from rarebird.learners.foreign import is_ours
from rarebird.methods.boosting import BoostedClassifier, boost_m2
from rarebird.methods.dbu import Analysis
from rarebird.methods.dbu_search import DBUMixin, NeighborCount
from rarebird.scoring.scorer import Scorer


class DBUBoostClassifier(DBUMixin, BoostedClassifier):
    """Boosting in which each round learns from a balanced sample that holds no noisy row.

    DBU runs once. Each round takes the smallest class less its noise, and draws as many rows from
    every other class, without replacement and in proportion to their similarity coefficient δ.
    Sample weights start the boosting; DBU ignores them, except that it skips rows of weight 0.

    Parameters
    ----------
    k_majority, k_minority : int or "auto", default=15 and 20
        The neighbours that set a row's density, in the larger classes and in the smallest. A
        larger K calls fewer rows noise. "auto" picks by cross-validated balanced accuracy.
    n_estimators : int, default=10
        The number of rounds.
    estimator : classifier or None, default=None
        The weak learner, which must take `sample_weight`. None is C4.5 with J48's defaults.
    random_state : int, generator or None, default=None
        Seeds the draws, the folds of "auto", and a weak learner that has no seed of its own.
    exact : bool, default=False
        Always find the exact neighbours, as in `DBUSampler`.

    Attributes
    ----------
    density_, similarity_, roles_, noise_mask_, k_majority_, k_minority_, cv_scores_
        What DBU found in the training rows, as in `DBUSampler`.
    estimator_weights_, estimator_errors_ : ndarray of shape (n_estimators,)
        Each round's vote and pseudo-loss.
    """

    def __init__(
        self,
        k_majority: NeighborCount = 15,
        k_minority: NeighborCount = 20,
        n_estimators: int = 10,
        estimator: Any = None,
        random_state: Seed = None,
        *,
        exact: bool = False,
    ) -> None:
        self.k_majority = k_majority
        self.k_minority = k_minority
        self.n_estimators = n_estimators
        self.estimator = estimator
        self.random_state = random_state
        self.exact = exact

    def fit_scorer(self, data: TrainingData, rng: np.random.Generator) -> Scorer:
        check_number("n_estimators", self.n_estimators, 1, whole=True)
        threads = self.estimator is None or is_ours(self.estimator)
        analysis = self._analyse(data, self._train_candidate, rng, threads)
        return self._boost(data, lambda weights: analysis.draw_rows(rng), rng)

    def _train_candidate(
        self, data: TrainingData, analysis: Analysis, rng: np.random.Generator
    ) -> Scorer:
        return boost_m2(
            data, lambda weights: analysis.draw_rows(rng), self.estimator, self.n_estimators, rng
        )

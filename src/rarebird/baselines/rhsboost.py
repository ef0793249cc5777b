"""RHSBoost (Gong and Kim, 2017), and the ROSE sampler (Menardi and Torelli, 2014) inside it."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from rarebird._types import Floats, Ints, Seed
from rarebird.baselines.base import Ensemble, balanced_rows, class_rows
from rarebird.data.training import TrainingData
from rarebird.learners.base import check_choice
from rarebird.methods.boosting import run_discrete_rounds, weak_learner
from rarebird.scoring.scorer import Scorer


class RHSBoostClassifier(Ensemble):
    """Boosting in which each round undersamples at random, then smooths that sample with ROSE.

    ROSE is as its authors' R package has it. The loop around it is a guess, so there are two.

    Parameters
    ----------
    estimator, n_estimators, random_state
        As in `RUSBoostClassifier`, but a user's estimator is given encoded rows.
    smoothed_rows : "added" or "alone", default="added"
        "added" is RUSBoost with as many ROSE rows again in each sample, each as heavy as its seed.
        "alone" is AdaBoost.M1 on unweighted ROSE rows only, as many as the table has, from seeds
        drawn by weight. It does worse: ROSE blurs each class differently, and trees learn that.

    Attributes
    ----------
    estimator_weights_, estimator_errors_ : ndarray of shape (n_estimators,)
        Each round's vote and loss. A loss of 0.5 or more earns no vote.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 10,
        smoothed_rows: Literal["added", "alone"] = "added",
        random_state: Seed = None,
    ) -> None:
        super().__init__(estimator, n_estimators=n_estimators, random_state=random_state)
        self.smoothed_rows = smoothed_rows

    def _train(self, data: TrainingData, rng: np.random.Generator) -> Scorer:
        check_choice("smoothed_rows", self.smoothed_rows, ("added", "alone"))
        # ROSE's noise would not fit into the user's columns of whole numbers.
        data = replace(data, raw=None)
        groups, unweighted = class_rows(data), replace(data, weights=np.ones(len(data)))

        def added(weights: Floats) -> TrainingData:
            real = balanced_rows(groups, rng)
            rows, noise = rose(data, real.reshape(len(groups), -1), len(real), rng)
            sample = replace(data, weights=weights).take(np.concatenate([real, rows]))
            sample.X[len(real) :] += noise
            return sample

        def alone(weights: Floats) -> TrainingData:
            weights = np.maximum(weights, np.finfo(float).tiny)
            seeds = [
                rng.choice(g, len(groups[-1]), p=weights[g] / weights[g].sum()) for g in groups
            ]
            rows, noise = rose(data, np.array(seeds), len(data), rng)
            return replace(unweighted.take(rows), X=data.X[rows] + noise)

        if self.smoothed_rows == "added":
            return self._boost(data, added, rng)
        learn = weak_learner(self.estimator, unweighted, weighted=False)
        return self._record(run_discrete_rounds(data, learn, self.n_estimators, rng, alone))


def rose(
    data: TrainingData, seeds: Ints, n_rows: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Draw from a Gaussian kernel density on each class's row of `seeds`, every class alike.

    Returns each draw's seed, and the noise to add to it, which is 0 for a category.
    """
    picks = rng.integers(seeds.size, size=n_rows)
    cells, size = data.X[seeds], seeds.shape[1]
    n_known = np.maximum(size - np.isnan(cells).sum(axis=1), 1)
    gaps = cells - (np.nansum(cells, axis=1) / n_known)[:, None]
    # hypot cannot overflow where a sum of squares would.
    spreads = np.hypot.reduce(np.nan_to_num(gaps), axis=1) / np.sqrt(np.maximum(n_known - 1, 1))
    is_number = data.n_values == 0
    n_numbers = is_number.sum()
    widths = is_number * spreads * (4 / ((n_numbers + 2) * size)) ** (1 / (n_numbers + 4))
    noise = rng.standard_normal((n_rows, len(is_number))) * widths[picks // size]
    return seeds.ravel()[picks], noise

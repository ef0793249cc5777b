"""EUSBoost (Galar and others, 2013)."""

from dataclasses import replace
from typing import Any

import numpy as np

from rarebird._types import Floats, Ints, Seed
from rarebird.baselines.base import Ensemble, class_rows
from rarebird.baselines.chc import Problem, find_reaches, n_words, search, unpack
from rarebird.baselines.cost import warn_if_slow
from rarebird.baselines.points import as_points
from rarebird.data.training import TrainingData
from rarebird.learners.base import check_number
from rarebird.scoring.scorer import Scorer

_MAX_BYTES = 4e9
# Rough rates, for the warning alone: words of reaches ORed, and distance terms summed.
_WORDS_PER_SECOND, _TERMS_PER_SECOND = 4e9, 1e10
# Beyond the minority's size, an average candidate holds about this share of the majority.
_SURPLUS = 0.05


class EUSBoostClassifier(Ensemble):
    """AdaBoost.M2 in which an evolutionary search picks each round's majority rows.

    The search is KEEL's CHC. It rewards the geometric mean of 1-NN's recalls, a balanced sample,
    and from the second round a sample unlike the earlier ones. It ignores the rows' weights.
    Distances are Euclidean on columns scaled to [0, 1], with a level as its position and a blank
    at its column's mean. With more than two classes, each is searched against the smallest.

    Time and memory grow with the square of the rows. `fit` warns with an estimate where it expects
    more than half a minute, and refuses a table that would need over 4 GB.

    Parameters
    ----------
    estimator, n_estimators, random_state
        As in `RUSBoostClassifier`.
    population_size : int, default=50
    n_evaluations : int, default=10_000
        The candidates that each round's search may try.

    Attributes
    ----------
    estimators_samples_ : list of ndarray
        Each round's rows, as positions among those with any weight.
    estimator_weights_, estimator_errors_ : ndarray of shape (n_estimators,)
        Each round's vote and pseudo-loss.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 10,
        population_size: int = 50,
        n_evaluations: int = 10_000,
        random_state: Seed = None,
    ) -> None:
        super().__init__(estimator, n_estimators=n_estimators, random_state=random_state)
        self.population_size = population_size
        self.n_evaluations = n_evaluations

    def _train(self, data: TrainingData, rng: np.random.Generator) -> Scorer:
        check_number("population_size", self.population_size, 2, whole=True)
        check_number("n_evaluations", self.n_evaluations, 0, whole=True)
        self.announce_cost(data)
        *larger, smallest = class_rows(data)
        points = as_points(replace(data, n_values=np.zeros_like(data.n_values))).values
        chosen = [self._search_rounds(points, rows, smallest, rng) for rows in larger]
        self.estimators_samples_ = [
            np.concatenate([*(rounds[index] for rounds in chosen), smallest])
            for index in range(self.n_estimators)
        ]
        samples = iter(self.estimators_samples_)
        return self._boost(data, lambda weights: next(samples), rng)

    def _search_rounds(
        self, points: Floats, majority: Ints, minority: Ints, rng: np.random.Generator
    ) -> list[Ints]:
        reaches = find_reaches(points, majority, minority)
        winners = np.empty((self.n_estimators, n_words(len(majority))), np.uint64)
        for index in range(len(winners)):
            problem = Problem(reaches, len(minority), winners[:index], 1 - index / len(winners))
            winners[index] = search(
                problem, int(self.population_size), int(self.n_evaluations), rng
            )
        return [majority[unpack(winner, len(majority))] for winner in winners]

    def announce_cost(self, data: TrainingData) -> None:
        """Warn if a fit on these rows would be slow, and refuse if it would be too large."""
        counts = np.sort(data.class_counts[data.class_counts > 0])
        n_minority, sizes = counts[0], counts[1:]
        n_rows = sizes + float(n_minority)
        n_bytes = (sizes * n_rows).max(initial=0) / 8
        if n_bytes > _MAX_BYTES:
            raise ValueError(
                f"EUSBoost would need {n_bytes / 1e9:,.0f} GB for {len(data):,} rows, since it "
                "compares every pair. Train on a sample of them, or use RUSBoost or DBUBoost."
            )
        n_candidates = self.n_estimators * (self.n_evaluations + self.population_size)
        words = n_candidates * (n_minority + _SURPLUS * sizes) @ n_rows / 64
        seconds = words / _WORDS_PER_SECOND + n_rows @ n_rows * data.X.shape[1] / _TERMS_PER_SECOND
        warn_if_slow("EUSBoost", seconds, data, "Lower n_evaluations, or use RUSBoost or DBUBoost.")

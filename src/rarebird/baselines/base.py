"""What the comparison methods share."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from rarebird._fits import map_fits
from rarebird._types import Ints, Seed
from rarebird.data.training import TrainingData, order_by_size
from rarebird.learners.base import TableClassifier, check_number
from rarebird.learners.foreign import is_ours
from rarebird.methods.boosting import BoostedClassifier
from rarebird.scoring.scorer import Chain, Scorer
from rarebird.scoring.votes import RareWinsTies

Result = TypeVar("Result")

# Below this many cells in a member's sample, threads cost more than they save.
_CELLS_FOR_THREADS = 3000


class Baseline(TableClassifier):
    """A method that knows its classes by their sizes alone, and never sees a row of weight 0."""

    @abstractmethod
    def _train(self, data: TrainingData, rng: np.random.Generator) -> Scorer:
        """Train on classes numbered from the largest down. As few as one may have rows."""

    def fit_scorer(self, data: TrainingData, rng: np.random.Generator) -> Scorer:
        usable = np.flatnonzero(data.weights)
        data, order = order_by_size(data if len(usable) == len(data) else data.take(usable))
        self.__dict__.pop("sample_indices_", None)
        scorer = self._train(data, rng)
        if "sample_indices_" in vars(self):
            self.sample_indices_: Ints = usable[self.sample_indices_]
        return Chain((scorer, RareWinsTies(order)))


class Ensemble(Baseline, BoostedClassifier):
    """A baseline of `n_estimators` members, each made of `estimator`, or of C4.5 for None."""

    def __init__(
        self, estimator: Any = None, *, n_estimators: int = 10, random_state: Seed = None
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.random_state = random_state

    def fit_scorer(self, data: TrainingData, rng: np.random.Generator) -> Scorer:
        check_number("n_estimators", self.n_estimators, 1, whole=True)
        return super().fit_scorer(data, rng)

    def _fit_bags(
        self,
        fit: Callable[[TrainingData, np.random.Generator], Result],
        data: TrainingData,
        rng: np.random.Generator,
        replace: bool = False,
    ) -> list[Result]:
        """Fit each member on a balanced random sample of its own, in parallel."""
        groups = class_rows(data)
        is_large = len(groups) * len(groups[-1]) * data.X.shape[1] > _CELLS_FOR_THREADS
        threads = is_large and (self.estimator is None or is_ours(self.estimator))
        bags = [balanced_rows(groups, rng, replace) for _ in range(self.n_estimators)]
        return map_fits(lambda rows, rng: fit(data.take(rows), rng), bags, rng, threads)


def class_rows(data: TrainingData) -> list[Ints]:
    """Return the rows of each class that has any, in the order of the class numbers."""
    groups = (np.flatnonzero(data.y == label) for label in range(data.n_classes))
    return [rows for rows in groups if len(rows)]


def balanced_rows(groups: list[Ints], rng: np.random.Generator, replace: bool = False) -> Ints:
    """Return the last group whole, and as many random rows from each other group as it has."""
    *larger, smallest = groups
    drawn = [rng.choice(rows, min(len(smallest), len(rows)), replace) for rows in larger]
    return np.concatenate([*drawn, smallest])

"""AdaBoost on each of several balanced bags: EasyEnsemble, EE-KF and BalanceCascade."""

from typing import Any

import numpy as np

from rarebird._types import Ints, Mask, Seed
from rarebird.baselines.base import Ensemble, balanced_rows, class_rows
from rarebird.data.training import TrainingData
from rarebird.learners.base import check_number
from rarebird.learners.foreign import Learner
from rarebird.learners.neighbors.hvdm import HVDM
from rarebird.methods.boosting import Rounds, run_discrete_rounds, weak_learner
from rarebird.scoring.scorer import Scorer


class EasyEnsembleClassifier(Ensemble):
    """AdaBoost.M1 on each of several balanced random bags (Liu, Wu and Zhou, 2009).

    Every tree of every bag joins one weighted vote. A bag's boosting ends at an error of 0, or of
    0.5 and up.

    Parameters
    ----------
    estimator, random_state
        As in `RUSBoostClassifier`.
    n_estimators : int, default=4
        The number of bags.
    n_rounds : int, default=10
        The most rounds in each.

    Attributes
    ----------
    estimator_weights_, estimator_errors_ : ndarray
        The vote of each round that ran, bag after bag, and its error within its bag.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 4,
        n_rounds: int = 10,
        random_state: Seed = None,
    ) -> None:
        super().__init__(estimator, n_estimators=n_estimators, random_state=random_state)
        self.n_rounds = n_rounds

    def _train(self, data: TrainingData, rng: np.random.Generator) -> Scorer:
        check_number("n_rounds", self.n_rounds, 1, whole=True)
        bags = self._boost_bags(data, weak_learner(self.estimator, data, weighted=True), rng)
        members = [member for bag in bags for member in bag.members]
        votes = np.concatenate([bag.votes for bag in bags])
        return self._record(Rounds(members, votes, np.concatenate([bag.losses for bag in bags])))

    def _boost_bags(
        self, data: TrainingData, learn: Learner, rng: np.random.Generator
    ) -> list[Rounds]:
        def boost(bag: TrainingData, rng: np.random.Generator) -> Rounds:
            return run_discrete_rounds(bag, learn, self.n_rounds, rng)

        return self._fit_bags(boost, data, rng)


class EEKFClassifier(EasyEnsembleClassifier):
    """EasyEnsemble after a filter drops the smallest class's isolated rows (Kang and others, 2017).

    The filter's rule is our reading: a row goes if none of its nearest neighbours under HVDM is of
    its class, unless that would leave fewer than two. So is the size, ten bags of ten rounds.

    Parameters
    ----------
    estimator, n_estimators, n_rounds, random_state
        As in `EasyEnsembleClassifier`.
    k_neighbors : int, default=10
        The filter's K. The larger it is, the fewer rows go.

    Attributes
    ----------
    sample_indices_ : ndarray
        The rows that passed the filter.
    estimator_weights_, estimator_errors_ : ndarray
        As in `EasyEnsembleClassifier`.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 10,
        n_rounds: int = 10,
        k_neighbors: int = 10,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            estimator, n_estimators=n_estimators, n_rounds=n_rounds, random_state=random_state
        )
        self.k_neighbors = k_neighbors

    def _train(self, data: TrainingData, rng: np.random.Generator) -> Scorer:
        check_number("k_neighbors", self.k_neighbors, 1, whole=True)
        smallest, kept = class_rows(data)[-1], np.ones(len(data), bool)
        if len(smallest) > 2:
            isolated = _isolated(data, smallest, min(int(self.k_neighbors), len(data) - 1))
            kept[smallest[isolated]] = np.count_nonzero(~isolated) < 2
        self.sample_indices_ = np.flatnonzero(kept)
        return super()._train(data.take(self.sample_indices_), rng)


def _isolated(data: TrainingData, rows: Ints, k: int) -> Mask:
    """Tell which of `rows` have no row of their own class among their k nearest others."""
    nearest = HVDM.fit(data, fill_blanks=True).index(data.X).nearest_others(k, rows).indices
    return np.asarray((data.y[nearest] != data.y[rows, None]).all(axis=1))


class BalanceCascadeClassifier(EasyEnsembleClassifier):
    """EasyEnsemble whose bags come from a pool that sheds its easy rows (Liu, Wu and Zhou, 2009).

    After each bag, a larger class keeps the share of its pool that the bag got most wrong, so that
    the last pool is as small as the smallest class. The options and attributes are EasyEnsemble's.

    The final vote is EasyEnsemble's too, which is our choice. The original also subtracts each
    bag's lowest kept score, which with trees as deep as C4.5's flags far too many rows.
    """

    def _boost_bags(
        self, data: TrainingData, learn: Learner, rng: np.random.Generator
    ) -> list[Rounds]:
        *pools, smallest = class_rows(data)
        shares = [(len(smallest) / len(p)) ** (1 / max(self.n_estimators - 1, 1)) for p in pools]
        bags: list[Rounds] = []
        while True:
            bag = data.take(balanced_rows([*pools, smallest], rng))
            bags.append(run_discrete_rounds(bag, learn, self.n_rounds, rng))
            if len(bags) == self.n_estimators:
                return bags
            scorer = bags[-1].combine()
            for label, share in enumerate(shares):
                pool = rng.permutation(pools[label])  # Many rows tie, and luck picks among them.
                ease = scorer.score_data(data.take(pool))[:, label]
                pools[label] = pool[ease.argsort(kind="stable")[: round(share * len(pool))]]

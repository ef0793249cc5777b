"""Density-based undersampling, as a sampler."""

import numpy as np

from rarebird._types import Seed
from rarebird.data.training import TrainingData
from rarebird.learners.base import make_rng
from rarebird.learners.c45.tree import Options, fit_tree
from rarebird.methods.dbu import Analysis
from rarebird.methods.dbu_search import DBUMixin, NeighborCount
from rarebird.methods.sampler_base import Resampling, TableSampler
from rarebird.scoring.scorer import Scorer


class DBUSampler(DBUMixin, TableSampler):
    """Balance a table by dropping its noisy and redundant rows.

    The smallest class loses only its noise. Every other class is cut to the size that is left,
    keeping the rows of the largest similarity coefficient δ, and one of each set of duplicates
    before any second. At fixed K nothing is random, and the order of the rows does not matter.

    Parameters
    ----------
    k_majority, k_minority : int or "auto", default=15 and 20
        The neighbours that set a row's density, in the larger classes and in the smallest. A
        larger K calls fewer rows noise. "auto" picks the K whose sample gives a C4.5 tree the best
        cross-validated balanced accuracy.
    random_state : int, generator or None, default=None
        Seeds the folds of "auto".
    exact : bool, default=False
        Always find the exact neighbours. Otherwise a class of more than 50,000 distinct rows is
        searched approximately where that is quicker, finding at least 95% of them.

    Attributes
    ----------
    sample_indices_ : ndarray
        The positions of the rows that were kept, in input order.
    density_, similarity_, roles_, noise_mask_ : ndarray of shape (n_samples,)
        For each input row: its density, its δ, its `rarebird.methods.dbu.Role`, and whether that
        is noise.
    k_majority_, k_minority_ : int
        The K given or chosen. A class with fewer distinct rows uses all that it has.
    cv_scores_ : dict
        The balanced accuracy of each (majority K, minority K) that "auto" tried.
    """

    def __init__(
        self,
        k_majority: NeighborCount = 15,
        k_minority: NeighborCount = 20,
        *,
        random_state: Seed = None,
        exact: bool = False,
    ) -> None:
        self.k_majority = k_majority
        self.k_minority = k_minority
        self.random_state = random_state
        self.exact = exact

    def _resample(self, data: TrainingData) -> Resampling:
        return Resampling(self._analyse(data, _grow_tree, make_rng(self.random_state)).top_rows())


def _grow_tree(data: TrainingData, analysis: Analysis, rng: np.random.Generator) -> Scorer:
    return fit_tree(data.take(analysis.top_rows()), Options()).scorer

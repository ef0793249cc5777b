"""CBUBoost (Lin and others, 2017)."""

from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any, Literal

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin
from threadpoolctl import ThreadpoolController

from rarebird._compiled import row_blocks, serial_blas
from rarebird._types import Floats, Ints, Seed
from rarebird.baselines.base import Ensemble, class_rows
from rarebird.baselines.points import as_points
from rarebird.baselines.synthetic import Sample
from rarebird.data.training import TrainingData
from rarebird.learners.base import check_choice
from rarebird.learners.neighbors.search import find_duplicates, nearest_neighbors
from rarebird.methods.boosting import run_discrete_rounds, weak_learner
from rarebird.scoring.scorer import Scorer

# With more clusters than this, k-means++ costs more than k-means itself.
_MOST_CAREFUL_SEEDS = 500
# Past this many pairs of a row and a cluster, a class is cut into regions with fewer than that.
_MOST_PAIRS, _PAIRS_PER_REGION = 3_000_000, 200_000
_MOST_REGIONS, _ROWS_PER_REGION = 24, 100


class CBUBoostClassifier(Ensemble):
    """AdaBoost.M1 on the smallest class and one row for each k-means cluster of every other.

    Each class gets as many clusters as the smallest has rows, on numbers scaled to [0, 1] and a
    slot for each level. These points are our reading: clustering once, the discrete loop, and
    "nearest" as the default.

    k-means costs rows times clusters. Past three million, a class is first cut into regions by
    coarser k-means, and each is clustered alone, with clusters in proportion to its rows.

    Parameters
    ----------
    estimator, n_estimators, random_state
        As in `RUSBoostClassifier`.
    representative : "nearest" or "centre", default="nearest"
        The real row nearest to each centre, or the centre itself with its commonest levels.

    Attributes
    ----------
    sample_indices_ : ndarray
        The rows that were kept, or that are nearest to the centres.
    estimator_weights_, estimator_errors_ : ndarray
        The vote and the error of each round that ran. An error of 0, or 0.5 and up, is the last.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 10,
        representative: Literal["nearest", "centre"] = "nearest",
        random_state: Seed = None,
    ) -> None:
        super().__init__(estimator, n_estimators=n_estimators, random_state=random_state)
        self.representative = representative

    def _train(self, data: TrainingData, rng: np.random.Generator) -> Scorer:
        check_choice("representative", self.representative, ("nearest", "centre"))
        learn = weak_learner(self.estimator, data, weighted=True)
        *larger, smallest = class_rows(data)
        points, parts = as_points(data), []
        cut = (regions(points.values, rows, len(smallest), rng) for rows in larger)
        for rows, k in chain.from_iterable(cut):
            centres, clusters = _cluster(points.values[rows], k, rng, k == len(smallest))
            nearest = rows[_nearest_unused(points.values[rows], centres)]
            if self.representative == "nearest":
                parts.append(Sample.real(nearest, data))
                continue
            made = data.X[nearest]
            made[:, points.numeric] = points.numbers(centres)
            for feature in np.flatnonzero(data.n_values):
                _set_modes(made[:, feature], data.X[rows, feature], clusters)
            parts.append(Sample.made_up(nearest, made))
        sample = Sample.joined([*parts, Sample.real(smallest, data)])
        self.sample_indices_ = sample.rows
        return self._record(run_discrete_rounds(sample.of(data), learn, self.n_estimators, rng))


def regions(
    points: Floats, rows: Ints, k: int, rng: np.random.Generator, most_pairs: int = _MOST_PAIRS
) -> Iterator[tuple[Ints, int]]:
    """Yield sets of nearby rows that are cheap to cluster, each with its share of k clusters."""
    if len(rows) * k <= most_pairs or k < _MOST_REGIONS:
        yield rows, k
        return
    n_regions = min(2 + int(np.sqrt(len(rows) * k / _PAIRS_PER_REGION)), _MOST_REGIONS)
    drawn = rng.choice(rows, min(n_regions * _ROWS_PER_REGION, len(rows)), replace=False)
    centres = _cluster(points[drawn], n_regions, rng, whole=False)[0]
    with serial_blas():
        blocks = (points[rows[block]] for block in row_blocks(len(rows), 4096))
        owners = np.concatenate([pairwise_distances_argmin(block, centres) for block in blocks])
    sizes = np.bincount(owners)
    if sizes.max() > 0.9 * len(rows):  # Mostly copies of one row, which no cut will part.
        yield rows, k
        return
    for owner, share in enumerate(np.diff(sizes.cumsum() * k // len(rows), prepend=0).tolist()):
        if share:
            yield from regions(points, rows[owners == owner], share, rng, _PAIRS_PER_REGION)


@cache
def _openmp() -> Any:
    # Finding the loaded libraries takes longer than a small k-means.
    return ThreadpoolController().select(user_api="openmp")


def _cluster(points: Floats, k: int, rng: np.random.Generator, whole: bool) -> tuple[Floats, Ints]:
    """Return up to k centres, and each point's cluster. `whole` tells a class from a region."""
    first_rows, clusters, _ = find_duplicates(points)
    if len(first_rows) <= k:
        return points[first_rows], clusters
    start = "k-means++" if whole and k <= _MOST_CAREFUL_SEEDS else "random"
    model = KMeans(k, init=start, n_init=1, random_state=int(rng.integers(2**31)))
    # Threads would add up the centres in an order that varies.
    with serial_blas(), _openmp().limit(limits=1):
        model.fit(points)
    return model.cluster_centers_, model.labels_


def _nearest_unused(points: Floats, centres: Floats) -> Ints:
    """Give each centre in turn its nearest point that no earlier centre took."""
    nearest = nearest_neighbors(points, 1, centres).indices[:, 0]
    taken = np.zeros(len(points), bool)
    for index, centre in enumerate(centres):
        if taken[nearest[index]]:
            nearest[index] = np.where(taken, np.inf, np.square(points - centre).sum(1)).argmin()
        taken[nearest[index]] = True
    return nearest


def _set_modes(modes: Floats, levels: Floats, clusters: Ints) -> None:
    """Overwrite the entry of each cluster that has any known level with its commonest."""
    known = np.column_stack([clusters, levels])[~np.isnan(levels)]
    pairs, counts = np.unique(known, axis=0, return_counts=True)
    pairs = pairs[np.argsort(-counts, kind="stable")]
    owners, first = np.unique(pairs[:, 0], return_index=True)
    modes[owners.astype(np.int64)] = pairs[first, 1]

"""A stand-in for DBSCAN-KNN (Jing, Gou and Zhu, 2013)."""

import math
import warnings
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from rarebird._compiled import kernel, parallel_map
from rarebird._types import ColumnLike, Floats, Ints, Seed, TableLike
from rarebird.baselines.base import Baseline, class_rows
from rarebird.data.training import TrainingData
from rarebird.learners.base import check_number
from rarebird.learners.foreign import with_raw
from rarebird.learners.neighbors.hvdm import HVDM
from rarebird.learners.neighbors.search import nearest_neighbors
from rarebird.methods.boosting import weak_learner
from rarebird.scoring.scorer import Scorer
from rarebird.scoring.stored_rows import NeighborVote, squared_distances

NOISE = -1
# Points that stay in the cache while every earlier point is measured against them.
_TILE = 128


class DBSCANKNNClassifier(Baseline):
    """Nearest neighbours under HVDM, after the larger classes are cleaned and thinned by density.

    This is largely a guess: we found no definition of the method's `similarity`, its radius or its
    merging. DBSCAN clusters each larger class and drops its noise. Average linkage then merges rows
    within clusters until the class has as many groups as the smallest has rows, and each group's
    medoid is kept.

    Parameters
    ----------
    estimator : classifier or None, default=None
        Learns the thinned table in place of the neighbours' vote; `C45Classifier()`, say.
    similarity : float, default=0.8
        DBSCAN's radius is 1 - similarity times the class's largest distance.
    min_samples : int, default=12
        The rows within that radius, itself included, that make a row a core of a cluster.
    k_neighbors : int, default=9
        The rows that vote; at most about half of those kept.
    max_rows : int, default=5000
        Clustering stores every pair's distance, so a larger class is first sampled, with a warning.
    random_state : int, generator or None, default=None
        Seeds that sample, and an estimator that has no seed of its own.

    Attributes
    ----------
    sample_indices_ : ndarray
        The rows that were kept.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        similarity: float = 0.8,
        min_samples: int = 12,
        k_neighbors: int = 9,
        max_rows: int = 5000,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.similarity = similarity
        self.min_samples = min_samples
        self.k_neighbors = k_neighbors
        self.max_rows = max_rows
        self.random_state = random_state

    def _read_training(
        self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike = None
    ) -> TrainingData:
        return with_raw(super()._read_training(X, y, sample_weight), X, self.estimator)

    def _train(self, data: TrainingData, rng: np.random.Generator) -> Scorer:
        check_number("similarity", self.similarity, 0, 1)
        for name in ("min_samples", "k_neighbors", "max_rows"):
            check_number(name, getattr(self, name), 1, whole=True)
        hvdm = HVDM.fit(data, fill_blanks=True)
        points = hvdm.embed(data.X)
        points = (points - points[0]) * hvdm.metric.scales
        *larger, smallest = class_rows(data)
        kept = [self._thin(points, rows, len(smallest), rng) for rows in larger]
        self.sample_indices_ = np.sort(np.concatenate([*kept, smallest]))
        sample = data.take(self.sample_indices_)
        if self.estimator is not None:
            return weak_learner(self.estimator, data, weighted=False)(sample, rng)
        return neighbor_vote(hvdm, sample, min(int(self.k_neighbors), len(sample) // 2 | 1))

    def _thin(self, points: Floats, rows: Ints, size: int, rng: np.random.Generator) -> Ints:
        if len(rows) > self.max_rows:
            n_drawn = max(self.max_rows, size)
            warnings.warn(
                f"DBSCAN-KNN works on a random {n_drawn:,} of a class's {len(rows):,} rows. Raise "
                "max_rows to cluster more; memory grows with its square.",
                stacklevel=6,
            )
            rows = np.sort(rng.choice(rows, n_drawn, replace=False))
            if n_drawn > self.max_rows:
                return rows
        clusters = dbscan(points[rows], 1 - self.similarity, self.min_samples)
        if (clusters == NOISE).all():
            clusters[:] = 0
        members = [rows[clusters == cluster] for cluster in range(clusters.max() + 1)]
        return np.array([_medoid(points, group) for group in merge(points, members, size)])


def dbscan(points: Floats, share: float, min_samples: int) -> Ints:
    """Number the clusters, at a radius of `share` of the largest distance.

    A border row joins its nearest core. One bit for each pair is far smaller than the lists of
    neighbours that scikit-learn would keep at so wide a radius.
    """
    distances = pair_distances(points)
    near = squareform(distances <= share * distances.max(initial=0))
    is_core = near.sum(axis=1) + 1 >= min_samples
    clusters = np.full(len(points), NOISE)
    while (waiting := is_core & (clusters == NOISE)).any():
        frontier, number = np.flatnonzero(waiting)[:1], clusters.max() + 1
        while len(frontier):
            clusters[frontier] = number
            frontier = np.flatnonzero(near[frontier].any(axis=0) & is_core & (clusters == NOISE))
    borders = np.flatnonzero(~is_core)
    borders = borders[near[borders][:, is_core].any(axis=1)]
    if len(borders):
        nearest = nearest_neighbors(points[is_core], 1, points[borders]).indices[:, 0]
        clusters[borders] = clusters[is_core][nearest]
    return clusters


def merge(points: Floats, clusters: list[Ints], n_groups: int) -> list[Ints]:
    """Join the closest groups of rows by average linkage, never across clusters."""
    trees = [
        linkage(pair_distances(points[c]), "average") if len(c) > 1 else np.empty((0, 4))
        for c in clusters
    ]
    owners = np.arange(len(trees)).repeat([len(tree) for tree in trees])
    by_height = np.concatenate(trees)[:, 2].argsort(kind="stable")
    n_merges = max(sum(map(len, clusters)) - n_groups, 0)
    counts = np.bincount(owners[by_height[:n_merges]], minlength=len(trees))
    groups = []
    for rows, tree, count in zip(clusters, trees, counts, strict=True):
        tree[:, 2] = np.arange(len(tree))  # Cutting by rank is exact even among equal heights.
        numbers = fcluster(tree, count - 0.5, "distance") if count else np.arange(len(rows))
        sizes = np.unique(numbers, return_counts=True)[1]
        groups += np.split(rows[numbers.argsort(kind="stable")], sizes.cumsum()[:-1])
    return groups


def _medoid(points: Floats, rows: Ints) -> int:
    if len(rows) <= 2:
        return int(rows[0])
    return int(rows[squareform(pair_distances(points[rows])).sum(axis=1).argmin()])


def pair_distances(points: Floats) -> Floats:
    """Return what SciPy's `pdist` does, with many points measured at once."""
    points, distances = np.ascontiguousarray(points), np.empty(math.comb(len(points), 2))

    def fill(start: int) -> None:
        _measure_tile(points, points[start : start + _TILE].T.copy(), start, distances)

    parallel_map(fill, range(0, len(points), _TILE))
    return distances


@kernel
def _measure_tile(points: Floats, tile: Floats, start: int, distances: Floats) -> None:
    """Fill in each pair whose later point is in the (axes, points) `tile`, from `start` on."""
    squares, scales = np.empty(tile.shape[1], np.float64), np.ones(len(tile))
    for row in range(start + len(squares) - 1):
        squared_distances(points[row], tile, scales, squares)
        offset = row * (2 * len(points) - row - 3) // 2 + start - 1
        for i in range(max(row + 1 - start, 0), len(squares)):
            distances[np.uint64(offset + i)] = math.sqrt(squares[np.uint64(i)])


def neighbor_vote(hvdm: HVDM, sample: TrainingData, k: int) -> NeighborVote:
    """Store rows for a weighted vote under an `hvdm` that fills its blanks."""
    sources = np.arange(len(sample.n_values)).repeat(np.diff(hvdm.starts))
    n_levels = sample.n_values[sources].astype(np.int64)
    # The last two rows of a table of frequencies are for an unseen level and for a blank.
    levels = [table[:-2].T.ravel() for table in hvdm.frequencies.values()]
    return NeighborVote(
        sources,
        starts=np.where(n_levels > 0, n_levels.cumsum() - n_levels, -1),
        levels=np.concatenate([np.empty(0), *levels]),
        blanks=hvdm.embed(np.full((1, len(sample.n_values)), np.nan))[0],
        scales=hvdm.metric.scales,
        coordinates=np.ascontiguousarray(hvdm.embed(sample.X).T),
        ballots=np.eye(sample.n_classes)[sample.y] * sample.weights[:, None],
        k=k,
    )

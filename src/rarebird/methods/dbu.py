"""Density-based undersampling (DBU): which rows of each class are central, useful or noise.

Within a class, under an HVDM fitted to all classes, a point's density (the paper's ρ) is the
inverse of the mean distance to its K nearest neighbours. Its role and similarity (δ) follow:

- central, if denser than all K. δ is the distance to the nearest denser point or, with none, to
  the farthest point.
- noise, if less dense than all K, and farther from its nearest neighbour than that neighbour is
  from its own. δ is 0. The paper's prose turns this last test round, which no point could meet;
  its pseudo-code has it as here.
- useful otherwise. δ is the distance to the densest of the K, the nearest among equals.

The paper assumes no duplicates. Here equal rows are one point, which is never noise and whose δ
they share evenly. Ties go by the points' values, so the order of the rows never matters.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rarebird._compiled import kernel
from rarebird._types import Array, Floats, Ints, Mask
from rarebird.data.training import TrainingData
from rarebird.learners.neighbors.hvdm import HVDM
from rarebird.learners.neighbors.search import Metric, NeighborIndex, find_duplicates
from rarebird.metrics.decision import rarest_class


class Role(IntEnum):
    """DBU's verdict on a row."""

    CENTRAL = 0
    USEFUL = 1
    NOISE = 2


class ClassAnalysis(NamedTuple):
    """One class at one K. Every array has an entry for each of its `rows`.

    points, copies: as in `Duplicates`. reach: the whole δ of the row's point.
    """

    rows: Ints
    points: Ints
    copies: Ints
    density: Floats
    reach: Floats
    similarity: Floats
    roles: Ints

    def top_rows(self, size: int) -> Ints:
        """Return up to `size` rows by falling δ: one from each point, then a second, and so on."""
        order = np.lexsort((self.points, -self.reach, self.copies))
        return np.asarray(self.rows[order[self.roles[order] != Role.NOISE][:size]])


@dataclass(frozen=True)
class Analysis:
    """DBU's findings for a table. The arrays have one entry for each input row.

    Rows of weight 0 take no part: they count as useful, with a density and similarity of 0.
    """

    n_rows: int
    minority: ClassAnalysis
    majorities: tuple[ClassAnalysis, ...]

    @property
    def density(self) -> Floats:
        """Each row's density within its class."""
        return self._by_row("density", np.zeros(self.n_rows))

    @property
    def similarity(self) -> Floats:
        """Each row's δ: large for rows that stand for a region, small for redundant ones."""
        return self._by_row("similarity", np.zeros(self.n_rows))

    @property
    def roles(self) -> Ints:
        """Each row's `Role`."""
        return self._by_row("roles", np.full(self.n_rows, Role.USEFUL, dtype=np.int64))

    @property
    def noise_mask(self) -> Mask:
        """Whether each row is noise."""
        return np.asarray(self.roles == Role.NOISE)

    @cached_property
    def clean_minority(self) -> Ints:
        """The smallest class's rows, less its noise. Samples take as many from each other class."""
        return np.asarray(self.minority.rows[self.minority.roles != Role.NOISE])

    def top_rows(self) -> Ints:
        """Return the sampler's rows, in input order: the others' are those of the largest δ."""
        kept = [part.top_rows(len(self.clean_minority)) for part in self.majorities]
        return np.sort(np.concatenate([self.clean_minority, *kept]))

    def draw_rows(self, rng: np.random.Generator) -> Ints:
        """Return a round's rows: the others' are drawn in proportion to δ, without replacement."""
        size, drawn = len(self.clean_minority), [self.clean_minority]
        for rows, similarity in self._drawable:
            if len(rows) > size:
                # The first finishers among exponential clocks are exactly such a draw.
                clocks = rng.standard_exponential(len(rows)) / similarity
                rows = rows[np.sort(clocks.argpartition(size)[:size])]
            drawn.append(rows)
        return np.concatenate(drawn)

    @cached_property
    def _drawable(self) -> list[tuple[Ints, Floats]]:
        return [(c.rows[c.similarity > 0], c.similarity[c.similarity > 0]) for c in self.majorities]

    def _by_row(self, field: str, values: Array) -> Array:
        for part in (self.minority, *self.majorities):
            values[part.rows] = getattr(part, field)
        return values


class Neighborhoods:
    """One neighbour search for each class, which then serves every K up to the given ones."""

    def __init__(
        self, data: TrainingData, max_k_majority: int, max_k_minority: int, exact: bool = False
    ) -> None:
        self._n_rows = len(data)
        rows = np.flatnonzero(data.weights > 0)
        data = data if len(rows) == len(data) else data.take(rows)
        hvdm = HVDM.fit(data, fill_blanks=True)
        embedded, sizes = hvdm.embed(data.X), data.class_counts
        minority = rarest_class(sizes)

        def search(label: int, max_k: int) -> _ClassSearch:
            members = np.flatnonzero(data.y == label)
            points = embedded.take(members, axis=0)
            return _ClassSearch(rows[members], points, hvdm.metric, max_k, exact)

        self._minority = search(minority, max_k_minority)
        others = [label for label in np.flatnonzero(sizes).tolist() if label != minority]
        # By size, so that a seed's draws do not depend on what the classes are called.
        others.sort(key=lambda label: sizes[label])
        self._majorities = [search(label, max_k_majority) for label in others]

    def analyse(self, k_majority: int, k_minority: int) -> Analysis:
        """Judge the smallest class with `k_minority`, and each other class with `k_majority`."""
        majorities = tuple(search.analyse(k_majority) for search in self._majorities)
        return Analysis(self._n_rows, self._minority.analyse(k_minority), majorities)


def analyse(data: TrainingData, k_majority: int, k_minority: int, exact: bool = False) -> Analysis:
    """Run DBU at one pair of K. Each is capped at its class's distinct points minus one."""
    return Neighborhoods(data, k_majority, k_minority, exact).analyse(k_majority, k_minority)


class _ClassSearch:
    """The distinct points of one class, and their neighbours."""

    def __init__(
        self, rows: Ints, embedded: Floats, metric: Metric, max_k: int, exact: bool
    ) -> None:
        first_rows, self.points, self.copies = find_duplicates(embedded)
        self.rows, self.max_k, self.sizes = rows, max_k, np.bincount(self.points)
        self.done: dict[int, ClassAnalysis] = {}
        if len(first_rows) > 1:
            points = embedded.take(first_rows, axis=0)
            self.index = NeighborIndex(points, metric, distinct=True, exact=exact)
            self.neighbors = self.index.nearest(min(int(max_k), len(first_rows) - 1))

    def analyse(self, k: int) -> ClassAnalysis:
        if not 1 <= k <= self.max_k:
            raise ValueError(f"K must be from 1 to {self.max_k}, as far as was searched; got {k}.")
        k = min(int(k), len(self.sizes) - 1)
        if k not in self.done:
            density, reach, roles = (values[self.points] for values in self._judge_points(k))
            similarity = reach / self.sizes[self.points]
            self.done[k] = ClassAnalysis(
                self.rows, self.points, self.copies, density, reach, similarity, roles
            )
        return self.done[k]

    def _judge_points(self, k: int) -> tuple[Array, Array, Array]:
        n_points = len(self.sizes)
        # A class of one point has no distances, and keeps these neutral values.
        density, reach = np.ones(n_points), np.ones(n_points)
        roles = np.full(n_points, Role.CENTRAL, dtype=np.int64)
        if n_points == 1:
            return density, reach, roles
        # Where all points are each other's neighbours, the least dense would nearly always go.
        may_be_noise = (self.sizes == 1) & (n_points > k + 1)
        _judge(*self.neighbors, k, may_be_noise, density, reach, roles)

        central = np.flatnonzero(roles == Role.CENTRAL)
        if len(central):
            points = self.index.points
            n_denser = np.searchsorted(np.sort(-density), -density[central])
            ranks = np.argsort(np.argsort(-density))
            found = self.index.nearest_below(points[central], ranks, n_denser)
            reach[central] = found.distances[:, 0]
            for peak in central[n_denser == 0]:
                reach[peak] = self.index.metric.distances(points, points[peak]).max()
        return density, reach, roles


@kernel
def _judge(
    distances: Floats, indices: Ints, k: int, may_be_noise: Mask, density: Floats, reach: Floats,
    roles: Ints,
) -> None:  # fmt: skip
    """Overwrite each point's density, role and, unless it is central, its δ in `reach`."""
    for point in range(len(density)):
        total = 0.0
        for place in range(k):
            total += distances[point, place]
        density[point] = k / total
    for point in range(len(density)):
        highest, lowest, densest = -np.inf, np.inf, 0
        for place in range(k):
            other = density[np.uint64(indices[point, place])]
            densest = place if other > highest else densest
            highest, lowest = max(highest, other), min(lowest, other)
        is_apart = distances[point, 0] > distances[indices[point, 0], 0]
        if density[point] > highest:
            roles[point] = Role.CENTRAL.value
        elif density[point] < lowest and is_apart and may_be_noise[point]:
            roles[point], reach[point] = Role.NOISE.value, 0.0
        else:
            roles[point], reach[point] = Role.USEFUL.value, distances[point, densest]

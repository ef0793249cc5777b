"""The k nearest neighbours, on arrays: exactly or, for a large search, approximately.

Exact results equal a float64 brute force that sums columns in order, with equal distances ranked by
row number. Approximate results have true distances too, but may miss a few rows.
Memory grows with rows times (columns + k), never with the square of the rows.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from rarebird._compiled import parallel_map, row_blocks, thread_count
from rarebird._types import Array, Floats, Ints, Mask
from rarebird.learners.lanes import WIDTH
from rarebird.learners.neighbors.approximate import search_approximately
from rarebird.learners.neighbors.leaves import Leaves, aligned_floats, pack_leaves
from rarebird.learners.neighbors.scan import GROUP, Search, Workspace, scan_outwards, scan_pairs

_LEAVES_PER_TASK = 16
# A self-search starts among this many nearby groups, which gives every query a tight limit.
_NEARBY_GROUPS = 2
_NEVER = np.iinfo(np.int64).max


class Metric(NamedTuple):
    """Euclidean distance over each column's gap: |x - y| * scale, or its blank gap with a NaN.

    Scaling the difference, not the values, keeps equal gaps equal and large offsets harmless.
    """

    scales: Floats
    blank_gaps: Floats

    def distances(self, points: Floats, others: Floats) -> Floats:
        """Return the distances between rows that are paired by broadcasting."""
        gaps = (points - others) * self.scales
        gaps = np.where(np.isnan(gaps), self.blank_gaps, gaps)
        return np.asarray(np.sqrt(np.einsum("...j,...j->...", gaps, gaps)))


class Neighbors(NamedTuple):
    """Two (queries, k) arrays, nearest first."""

    distances: Floats
    indices: Ints


class Duplicates(NamedTuple):
    """Equal rows grouped as points, which are numbered in the order of their values.

    first_rows: each point's first row. points: each row's point. copies: the number of earlier
    rows at the same point.
    """

    first_rows: Ints
    points: Ints
    copies: Ints


def find_duplicates(rows: Floats) -> Duplicates:
    """Group the equal rows of a matrix."""
    # Recoded so that bytes sort as the numbers do, a row sorts as one string. Adding 0 clears -0.
    bits = np.add(rows, 0.0, order="C").view(np.int64)
    bits ^= (bits >> 63) | np.iinfo(np.int64).min
    keys = bits.astype(">i8").view(f"S{8 * rows.shape[1]}")[:, 0]
    order = keys.argsort(kind="stable")
    ordered = keys[order].view(f"V{keys.itemsize}")
    is_first = np.ones(len(rows), dtype=bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    starts = np.flatnonzero(is_first)
    points, copies = np.empty((2, len(rows)), dtype=np.int64)
    points[order] = is_first.cumsum() - 1
    copies[order] = np.arange(len(rows))
    return Duplicates(order[starts], points, copies - starts[points])


def _surely_distinct(rows: Floats) -> bool:
    """Tell from sums of the first columns' bits, far sooner than sorting the rows would."""
    bits = (rows[:, :4] + 0.0).view(np.uint64)
    return bool(np.diff(np.sort(bits @ np.arange(1, 2 * bits.shape[1], 2, dtype=np.uint64))).all())


class NeighborIndex:
    """Points arranged for searching. NaN is a blank; infinities are not allowed.

    Without a `metric`, every scale and blank gap is 1. `distinct=True` skips the look for
    duplicates, which only serves speed. `exact=True` rules out the approximate search.
    """

    def __init__(
        self,
        points: Floats,
        metric: Metric | None = None,
        *,
        distinct: bool = False,
        exact: bool = False,
    ) -> None:
        self.points, self.exact = _as_matrix(points), exact
        n_rows, n_columns = self.points.shape
        metric = metric or Metric(np.ones(n_columns), np.ones(n_columns))
        self.metric = Metric(*(np.full(n_columns, part, np.float64) for part in metric))
        # float32 is finest near 0, so the bulk of the points is moved there.
        sample = np.sort(self.points[:: n_rows // 64 + 1], axis=0)
        middle = sample[(sample == sample).sum(axis=0) // 2, np.arange(n_columns)]
        self._centre = np.where(middle == middle, middle, 0.0)
        # Columns without blanks take a quicker loop, so the tiles have them first.
        self._has_blanks = _blanks(self.points)
        self._columns = self._has_blanks.argsort(kind="stable")
        self._tile_gaps = self.metric.blank_gaps[self._columns].astype(np.float32)
        self._leaves = self._pack(self.points)
        if distinct or _surely_distinct(self.points):
            self._copies = np.zeros(n_rows, np.int64)
        else:
            self._copies = find_duplicates(self.points).copies

    def nearest(self, k: int, queries: Floats | None = None) -> Neighbors:
        """Find each query's k nearest points; without queries, each point's k nearest others."""
        self._check_count(k, len(self.points) - (queries is None))
        # No query can need more than k + 1 copies of a point, however many there are.
        ceilings = np.full(len(self.points if queries is None else queries), k + 1, np.int64)
        return self._search(k, queries, self._copies, ceilings, self.exact)

    def nearest_others(self, k: int, rows: Ints) -> Neighbors:
        """Return the given rows of `nearest(k)`, without searching for the rest."""
        self._check_count(k, len(self.points) - 1)
        return _without_selves(self.nearest(k + 1, self.points[rows]), rows)

    def nearest_below(self, queries: Floats, ranks: Ints, ceilings: Ints) -> Neighbors:
        """Find each query's one nearest point among those whose rank is below its ceiling.

        Where there is none, the distance is infinite and the index is -1. This is always exact.
        """
        return self._search(1, queries, ranks, ceilings, exact=True)

    @staticmethod
    def _check_count(k: int, available: int) -> None:
        if not 1 <= k <= available:
            raise ValueError(
                f"Cannot find {k} neighbours among {available} candidate row(s). Ask for at "
                "least one, and no more than there are."
            )

    def _pack(self, rows: Floats) -> Leaves:
        with np.errstate(over="ignore"):
            centred = rows.take(self._columns, axis=1)
            centred -= self._centre[self._columns]
            centred *= self.metric.scales[self._columns]
        return pack_leaves(centred, self._tile_gaps)

    def _search(
        self, k: int, queries: Floats | None, ranks: Ints, ceilings: Ints, exact: bool
    ) -> Neighbors:
        # Unpickled arrays may be read-only, for which numba would compile everything again.
        points, scales = _writable(self.points), _writable(self.metric.scales)
        stored = Leaves(*(_writable(np.asarray(part)) for part in self._leaves))
        rows = points if queries is None else _as_matrix(queries)
        if rows.shape[1] != points.shape[1]:
            raise ValueError(
                f"The queries have {rows.shape[1]} columns, but the points {points.shape[1]}."
            )
        asked = stored if queries is None else self._pack(rows)
        has_blanks = self._has_blanks if queries is None else self._has_blanks | _blanks(rows)
        slot_ranks = ranks[stored.rows].astype(np.int64, copy=False)
        slot_ranks[len(points) :] = _NEVER
        search = Search(
            rows,
            points,
            scales,
            _writable(self.metric.blank_gaps),
            n_complete=[*has_blanks[self._columns].tolist(), True].index(True),
            tile_gaps=_writable(self._tile_gaps),
            ranks=slot_ranks,
            floors=slot_ranks.reshape(-1, WIDTH).min(axis=1),
            ceilings=ceilings[asked.rows].astype(np.int64, copy=False),
            limits=aligned_floats(len(asked.rows)),
            lengths=np.empty(len(asked.rows)),
            distances=np.empty((len(rows), k)),
            indices=np.empty((len(rows), k), np.int64),
        )

        def answer_exactly(some: Ints) -> Neighbors:
            found = self._search(k + (queries is None), rows[some], ranks, ceilings[some], True)
            return found if queries is not None else _without_selves(found, some)

        if exact or not search_approximately(
            search, asked, stored, lambda some: answer_exactly(some).distances[:, -1]
        ):
            _run(search, asked, stored)
        elif len(left_over := np.flatnonzero(search.indices[:, -1] < 0)):
            search.distances[left_over], search.indices[left_over] = answer_exactly(left_over)
        return Neighbors(search.distances, search.indices)


def _run(search: Search, asked: Leaves, stored: Leaves) -> None:
    """Fill in the results of a search, on the thread pool."""
    k, n_leaves, is_self = search.distances.shape[1], len(stored.tiles), asked is stored
    span = 1 << (n_leaves - 1).bit_length()
    reach = min(span, _NEARBY_GROUPS * GROUP) if is_self else span

    def answer(task: slice) -> None:
        workspace = Workspace.allocate(k, n_leaves)
        scan_outwards(task.start, task.stop, reach, is_self, asked, stored, search, workspace)

    def improve(step: int, groups: Ints) -> None:
        scan_pairs(groups, step, stored, search, Workspace.allocate(k, n_leaves))

    parallel_map(answer, row_blocks(len(asked.tiles), _LEAVES_PER_TASK))
    if reach == span:
        return
    # Each step pairs the groups off, so no two threads touch the same query.
    groups = np.arange(-(-n_leaves // GROUP))
    for step in range(_NEARBY_GROUPS, span // GROUP):
        leading = groups[(groups < groups ^ step) & (groups ^ step < len(groups))]
        n_tasks = min(len(leading), 4 * thread_count())
        parallel_map(partial(improve, step), [leading[i::n_tasks].copy() for i in range(n_tasks)])


def nearest_neighbors(
    points: Floats, k: int, queries: Floats | None = None, metric: Metric | None = None
) -> Neighbors:
    """Find each query's k nearest points; without queries, each point's k nearest others."""
    return NeighborIndex(points, metric).nearest(k, queries)


def _without_selves(found: Neighbors, rows: Ints) -> Neighbors:
    """Drop each row from its own list or, where equally near rows crowded it out, the last."""
    is_other = found.indices != rows[:, None]
    is_other[is_other.all(axis=1), -1] = False
    return Neighbors(*(part[is_other].reshape(len(rows), -1) for part in found))


def _as_matrix(rows: Floats) -> Floats:
    matrix = np.require(rows, np.float64, ["C", "W", "E"])
    if matrix.ndim != 2 or matrix.size == 0:
        raise ValueError(f"Expected a matrix with rows and columns, but got shape {matrix.shape}.")
    if np.isinf(matrix).any():
        raise ValueError("Distances to infinity are undefined. Use NaN or a finite number.")
    return matrix


def _blanks(rows: Floats) -> Mask:
    return np.asarray(np.isnan(rows).any(axis=0))


def _writable(array: Array) -> Array:
    return array if array.flags.writeable else array.copy()

"""Searching approximately, as widely as a sample of the queries shows to be needed.

Costs are counts of distances for each query, never times, so one table always gets one result.
"""

from collections.abc import Callable

import numpy as np

from rarebird._compiled import kernel, parallel_map, row_blocks
from rarebird._types import Floats, Floats32, Ints
from rarebird.learners.lanes import WIDTH, count_bits
from rarebird.learners.neighbors.cells import count_cells, make_cells
from rarebird.learners.neighbors.leaves import Leaves, pack_leaves
from rarebird.learners.neighbors.measure import near_box
from rarebird.learners.neighbors.probe import probe
from rarebird.learners.neighbors.scan import Search
from rarebird.learners.neighbors.sketch import Sketcher

RECALL = 0.95
# A search with no more than this of either is exact. Fewer would not repay the clustering.
MOST_EXACT_POINTS = 50_000
MOST_EXACT_QUERIES = 20_000

_SAMPLE_SIZE = 1024
_STANDARD_ERRORS = 4  # The sample's recall must clear RECALL by this many.
_QUERIES_PER_TASK = 1024
_REACHES = 0.5, 8.0
_N_BISECTIONS = 9
# Measured costs, as multiples of one distance in the exact search.
_SKETCH_COST = 0.6  # A distance between sketches.
_SETUP_COST = 5  # Clustering, for each query and cell.
_TREE_COST = 3  # A distance that the k-d tree cannot rule out, with the boxes tested on the way.
_SWEEP_COST = 6  # Ruling out a whole leaf for a whole leaf of queries.


def search_approximately(
    search: Search, asked: Leaves, stored: Leaves, exact_radii: Callable[[Ints], Floats]
) -> bool:
    """Fill in the results as `probe` does, or return False where an exact search would cost less.

    `exact_radii` gives the true distance to the k-th neighbour for some rows of the queries.
    """
    n_queries, is_self = len(search.queries), asked is stored
    usable = np.flatnonzero(search.ranks < search.ceilings[0])
    if len(usable) <= MOST_EXACT_POINTS or n_queries <= MOST_EXACT_QUERIES:
        return False
    sample = np.sort(np.random.default_rng(0).permutation(n_queries)[:_SAMPLE_SIZE])
    rows = asked.rows[sample]
    radii = exact_radii(rows)
    exact_cost = _exact_cost(asked.coordinates(sample), radii, stored, search)
    if is_self:
        exact_cost = min(exact_cost, len(search.points) / 2)  # One distance serves both rows.
    budget = exact_cost - _SETUP_COST * count_cells(len(usable))
    if budget <= 0:
        return False
    cells = make_cells(stored, usable, Sketcher(search.n_complete, search.tile_gaps))

    def answer(slots: Ints, reach: float, per_task: int) -> float:
        counts = parallel_map(
            lambda task: probe(slots[task], reach, is_self, asked, cells, search),
            row_blocks(len(slots), per_task),
        )
        return _SKETCH_COST * sum(counts) / len(slots)

    (low, high), cost = _REACHES, np.inf
    for _ in range(_N_BISECTIONS):
        middle = (low * high) ** 0.5
        spent = answer(sample, middle, _SAMPLE_SIZE // 2)
        left_over = search.indices[rows, -1] < 0  # These will be answered exactly.
        spent += left_over.mean() * exact_cost
        # By distance, since among equally near rows any one is as good.
        recalls = np.maximum((search.distances[rows] <= radii[:, None]).mean(axis=1), left_over)
        if recalls.mean() - _STANDARD_ERRORS * recalls.std() / np.sqrt(len(rows)) >= RECALL:
            high, cost = middle, spent
        elif spent < budget:
            low = middle
        else:
            break
    if cost >= budget:
        return False
    answer(np.arange(n_queries), high, _QUERIES_PER_TASK)
    return True


def _exact_cost(queries: Floats32, radii: Floats, stored: Leaves, search: Search) -> float:
    """Estimate the distances that an exact search takes for each query, from a few of them."""
    few = pack_leaves(queries.astype(np.float64), search.tile_gaps)
    with np.errstate(over="ignore"):
        limits = np.square(radii[few.rows]).astype(np.float32)
    n_near = _count_near(few.tiles, stored.boxes, search.n_complete, search.tile_gaps, limits)
    return _TREE_COST * n_near * WIDTH / len(few.rows) + _SWEEP_COST * len(stored.boxes) / WIDTH


@kernel
def _count_near(
    queries: Floats32, boxes: Floats32, n_complete: int, blank_gaps: Floats32, limits: Floats32
) -> int:
    """Count the pairs of a query and a leaf whose box is within the query's limit."""
    total = 0
    for leaf in range(len(boxes)):
        for block in range(len(queries)):
            near = near_box(queries, block, boxes, leaf, n_complete, blank_gaps, limits)
            total += count_bits(near)
    return total

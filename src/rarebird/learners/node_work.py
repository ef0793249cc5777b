"""What the randomised tree growers do at every node: draw features, and part the rows."""

import numpy as np

from rarebird._compiled import inline_kernel, kernel
from rarebird._types import Array


def new_state(rng: np.random.Generator) -> Array:
    """Seed the generator that `uniform` steps."""
    return rng.integers(2**63, size=1, dtype=np.uint64)


@inline_kernel
def uniform(state: Array) -> float:
    """Step a 64-bit linear congruential generator, and return its top bits in [0, 1)."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(np.int64(state[0] >> np.uint64(11)) * 2.0**-53)


@kernel
def draw_to_front(items: Array, count: int, state: Array) -> None:
    """Move `count` of the items, drawn at random, to the front."""
    for drawn in range(count):
        pick = np.uint32(drawn + int(uniform(state) * (len(items) - drawn)))
        items[pick], items[drawn] = items[drawn], items[pick]


@kernel
def partition(rows: Array, column: Array, low: float, high: float, spare: Array) -> int:
    """Move the rows from `low` to `high` to the front, in order. Returns their count."""
    n_left = n_right = 0
    for position in range(len(rows)):
        row = rows[position]
        rows[np.uint32(n_left)] = spare[np.uint32(n_right)] = row
        goes_left = (low <= column[row]) & (column[row] <= high)
        n_left += goes_left
        n_right += not goes_left
    for position in range(n_right):
        rows[np.uint32(n_left + position)] = spare[position]
    return n_left

"""The place of values among sorted edges."""

import numpy as np

from rarebird._compiled import kernel
from rarebird._types import Array, Floats


@kernel
def find_places(
    values: Floats, n_values: int, edges: Floats, start: int, stop: int, places: Array
) -> None:
    """Find the last of `edges[start:stop]` that each value reaches, counted from `start`.

    The uint32 place is 0 if it reaches none. All the binary searches take each step together, so
    none waits for a load or guesses a turn.
    """
    for row in range(n_values):
        places[row] = 0
    span = stop - start
    while span > 1:
        half = span >> 1
        for row in range(n_values):
            place = places[row]
            places[row] = place + half * (edges[np.uint64(start + half + place)] <= values[row])
        span -= half

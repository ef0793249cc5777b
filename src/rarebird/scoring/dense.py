"""Encoded rows to the complete, scaled numbers that networks and kernel machines need."""

from dataclasses import dataclass

import numpy as np

from rarebird._compiled import kernel
from rarebird._types import Floats, Ints, Ints32
from rarebird.scoring.places import find_places
from rarebird.scoring.scorer import Scorer, require, require_array, require_indices

_WAVE_ROWS = 128


@dataclass(frozen=True)
class DenseEncoding(Scorer):
    """A number follows a piecewise-linear curve, flat past its ends; a level lights one slot.

    Feature f owns entries `starts[f]` to `starts[f + 1]`: for a number, its `knots` and the
    curve's `heights`; for a category, its levels' `slots` and the `heights` put in them.
    A number goes to `number_slots[f]` (-1 for a category). A blank leaves 0 there and puts 1 in
    `blank_slots[f]`. A slot of -1 drops the value.
    """

    starts: Ints
    knots: Floats
    heights: Floats
    slots: Ints
    number_slots: Ints
    blank_slots: Ints
    width: int

    @classmethod
    def curve(cls, knots: Floats, heights: Floats) -> "DenseEncoding":
        """The encoding of a single number."""
        starts, slots = np.array([0, len(knots)]), np.full(len(knots), -1)
        return cls(starts, knots, heights, slots, np.array([0]), np.array([-1]), width=1)

    def scores(self, X: Floats) -> Floats:
        dense = np.zeros((len(X), self.width))
        entries = (self.starts, self.knots, self.heights, self.slots)
        _encode(X, *entries, self.number_slots, self.blank_slots, dense)
        return dense

    def check(self, n_values: Ints32) -> int:
        require_array(self.starts, "entry offsets", np.int64, (len(n_values) + 1,))
        require_array(self.knots, "knots", np.float64, (self.starts[-1],))
        require_array(self.heights, "heights", np.float64, self.knots.shape)
        require_array(self.slots, "slots", np.int64, self.knots.shape)
        require_indices(self.starts, "entry offsets", 0, len(self.knots) + 1)
        require(np.all(np.diff(self.starts) > 0), "entry offsets are out of order")
        most = len(self.knots) + 2 * len(n_values)
        require(isinstance(self.width, int) and 0 < self.width <= most, "a width is out of range")
        for slots in (self.number_slots, self.blank_slots):
            require_array(slots, "slots", np.int64, (len(n_values),))
        for slots in (self.slots, self.number_slots, self.blank_slots):
            require_indices(slots, "slots", -1, self.width)
        return self.width


@kernel
def _encode(
    X: Floats,
    starts: Ints,
    knots: Floats,
    heights: Floats,
    slots: Ints,
    number_slots: Ints,
    blank_slots: Ints,
    dense: Floats,
) -> None:
    """Fill the zeroed (rows, width) `dense`."""
    n_rows = min(len(X), _WAVE_ROWS)
    column, places = np.empty(n_rows), np.empty(n_rows, dtype=np.uint32)
    for first in range(0, len(X), _WAVE_ROWS):
        wave, filled = X[first : first + _WAVE_ROWS], dense[first : first + _WAVE_ROWS]
        for feature in range(X.shape[1]):
            low, high = np.uint32(starts[feature]), np.uint32(starts[feature + 1] - 1)
            slot, blank_slot = number_slots[feature], blank_slots[feature]
            for row in range(len(wave)):
                column[row] = wave[row, feature]
            if slot >= 0:
                start, last = starts[feature], starts[feature + 1] - 1
                find_places(column, len(wave), knots, start, last, places)
            for row in range(len(wave)):
                value = column[row]
                if np.isnan(value):
                    if blank_slot >= 0:
                        filled[row, blank_slot] = 1.0
                elif slot < 0:
                    if 0 <= value <= high - low and slots[low + int(value)] >= 0:
                        filled[row, slots[low + int(value)]] = heights[low + int(value)]
                elif value <= knots[low]:
                    filled[row, np.uint32(slot)] = heights[low]
                elif value >= knots[high]:
                    filled[row, np.uint32(slot)] = heights[high]
                else:
                    left = np.uint32(low + places[row])
                    right = np.uint32(left + 1)
                    share = (value - knots[left]) / (knots[right] - knots[left])
                    rise = heights[right] - heights[left]
                    filled[row, np.uint32(slot)] = heights[left] + share * rise

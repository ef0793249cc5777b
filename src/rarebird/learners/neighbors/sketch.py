"""Rows as 16-bit integers, whose dot products give rough squared distances at twice the speed.

|q - p|² is |q|² + |p|² - 2 q·p. A blank counts as 0 there, and a column that may be blank has two
more terms that put this right. The gaps at a query's own blanks are left out, since they add the
same to all its distances.
"""

from typing import Any, NamedTuple

import numpy as np

from rarebird._compiled import inline_kernel
from rarebird._types import Array, Floats32, Mask
from rarebird.learners.lanes import (
    WIDTH,
    add,
    add_pair_products,
    add_product,
    load,
    repeat,
    scaled,
    spread,
)
from rarebird.learners.neighbors.leaves import aligned_floats

# Every row is scaled to this length, so no dot product can overflow 32 bits.
_LENGTH = 32_000
# Rounding errs by about 2.5e-5 of a query's squared length, which blurs squares below this share.
_RESOLUTION = 1e-3


class Sketch(NamedTuple):
    """The squared distance of two rows is their offsets, plus their codes' product at their scales.

    codes: (rows, words) or, as tiles, (leaves, words, WIDTH). A word is two integers in a float32.
    """

    codes: Floats32
    scales: Floats32
    offsets: Floats32

    def tiled(self) -> "Sketch":
        """Lay the rows out in leaves. The last is filled up with rows that are near nothing."""
        filling = np.full(-len(self.codes) % WIDTH, np.nan, np.float32)
        shape = -(-len(self.codes) // WIDTH), WIDTH, self.codes.shape[1]
        tiles = aligned_floats(shape[0] * shape[2] * WIDTH).reshape(shape[0], -1, WIDTH)
        tiles[:] = np.resize(self.codes, shape).transpose(0, 2, 1)
        return Sketch(tiles, np.append(self.scales, filling), np.append(self.offsets, filling))

    def least_squares(self) -> Floats32:
        """Return the smallest squared distance that each query can measure."""
        return np.asarray(np.square(self.scales * _LENGTH) * _RESOLUTION, np.float32)


class Sketcher(NamedTuple):
    """Sketches float32 coordinates, of which the first `n_complete` columns have no blank."""

    n_complete: int
    blank_gaps: Floats32

    def queries(self, rows: Floats32) -> Sketch:
        """Sketch rows that look for neighbours."""
        known, blank, squares = self._split(rows)
        gaps = np.square(self.blank_gaps[self.n_complete :])
        return _quantise(known, [known, ~blank * (gaps - squares), blank])

    def points(self, rows: Floats32) -> Sketch:
        """Sketch rows that can be neighbours."""
        known, blank, squares = self._split(rows)
        return _quantise(known, [-2 * known, blank, -squares])

    def _split(self, rows: Floats32) -> tuple[Floats32, Mask, Floats32]:
        blank = np.isnan(rows[:, self.n_complete :])
        known = np.nan_to_num(rows) if blank.size else rows
        with np.errstate(over="ignore"):
            return known, blank, np.square(known[:, self.n_complete :])


def _quantise(known: Floats32, parts: list[Array]) -> Sketch:
    """A row too large for float32 gets squares of NaN or infinity, which are near nothing."""
    terms = np.concatenate(parts, axis=1, dtype=np.float32)
    codes = np.zeros((len(terms), terms.shape[1] + terms.shape[1] % 2), np.int16)
    with np.errstate(all="ignore"):
        scales = np.sqrt(np.einsum("ij,ij->i", terms, terms)) / np.float32(_LENGTH)
        terms /= np.where(scales > 0, scales, np.float32(1))[:, None]
        codes[:, : terms.shape[1]] = np.rint(terms, out=terms)
        return Sketch(codes.view(np.float32), scales, np.einsum("ij,ij->i", known, known))


@inline_kernel
def four_squares(
    rows: Sketch, a: int, b: int, c: int, d: int, tiles: Sketch, leaf: int
) -> tuple[Any, Any, Any, Any]:
    """Return, as lanes, the squared distances from four rows to a leaf. They share each load."""
    codes, scales, offsets = rows
    leaf_codes, leaf_scales, leaf_offsets = tiles
    n_words = codes.shape[1]
    sum_a = sum_b = sum_c = sum_d = repeat(0.0)
    for word in range(n_words):
        values = load(leaf_codes, (leaf * n_words + word) * WIDTH)
        sum_a = add_pair_products(sum_a, values, spread(codes, a * n_words + word))
        sum_b = add_pair_products(sum_b, values, spread(codes, b * n_words + word))
        sum_c = add_pair_products(sum_c, values, spread(codes, c * n_words + word))
        sum_d = add_pair_products(sum_d, values, spread(codes, d * n_words + word))
    scale, offset = load(leaf_scales, leaf * WIDTH), load(leaf_offsets, leaf * WIDTH)
    return (
        add_product(add(offset, spread(offsets, a)), scaled(sum_a, scale), spread(scales, a)),
        add_product(add(offset, spread(offsets, b)), scaled(sum_b, scale), spread(scales, b)),
        add_product(add(offset, spread(offsets, c)), scaled(sum_c, scale), spread(scales, c)),
        add_product(add(offset, spread(offsets, d)), scaled(sum_d, scale), spread(scales, d)),
    )

"""The forms in which members see a table."""

from functools import cached_property
from typing import TypeAlias

import numpy as np
from sklearn.utils.extmath import randomized_svd

from rarebird._types import Floats, Ints
from rarebird.data.training import TrainingData
from rarebird.learners.dense import fit_dense_encoding
from rarebird.scoring.dense import DenseEncoding
from rarebird.scoring.features import Projection, SmoothSteps
from rarebird.scoring.scorer import Scorer

Steps: TypeAlias = tuple[Scorer, ...]

_SAMPLE_CELLS = 1_000_000
_MAX_AXES = 64


class Views:
    """Steps from a table to dense numbers, fitted on demand. None of them reads a label."""

    def __init__(self, data: TrainingData, max_slots: Ints | int) -> None:
        self._data, self._max_slots = data, max_slots

    # The table as it is, for a member that reads categories and blanks itself.
    native: Steps = ()

    @cached_property
    def plain(self) -> tuple[DenseEncoding]:
        """Standardised numbers, and a slot for each level."""
        return (fit_dense_encoding(self._data.X, self._data.n_values, 0.0, self._max_slots),)

    @cached_property
    def tamed(self) -> tuple[DenseEncoding]:
        """The same with long tails drawn in."""
        return (fit_dense_encoding(self._data.X, self._data.n_values, 0.5, self._max_slots),)

    @cached_property
    def rotated(self) -> Steps:
        """`tamed` and its leading principal components, which let trees cut at a slant."""
        return (*self.tamed, Projection(self._tamed_axes[1][:, :8].copy(), append=True))

    @cached_property
    def rounded(self) -> Steps:
        """`tamed`, half way to white, and scaled to a Gaussian kernel's width."""
        variances, axes = self._tamed_axes
        scales = (variances + 0.01) ** -0.25
        scales *= np.sqrt(0.5 / max(float(variances @ scales**2), 1e-12))
        return (*self.tamed, Projection(axes * scales, append=False))

    @cached_property
    def compact(self) -> Steps:
        """`plain`, cut down to its leading principal components."""
        axes = _principal_axes(self._sample(self.plain[0]))[1]
        return (*self.plain, Projection(axes[:, :40].copy(), append=False))

    @cached_property
    def stepped(self) -> Steps:
        """`tamed`, with smooth steps along each number so that a linear model can bend."""
        (encoding,) = self.tamed
        if encoding.width > 400:
            return (encoding, Projection(self._tamed_axes[1], append=False))
        curved = (encoding.number_slots >= 0) & (np.diff(encoding.starts) > 2)
        slots = encoding.number_slots[curved]
        n_steps = min(5, 200 // max(len(slots), 1))
        centres = np.linspace(-1, 1, n_steps) * (n_steps - 1) / 2
        return (encoding, SmoothSteps(slots, centres, 0.7))

    @cached_property
    def _tamed_axes(self) -> tuple[Floats, Floats]:
        return _principal_axes(self._sample(self.tamed[0]))

    def _sample(self, encoding: DenseEncoding) -> Floats:
        n_rows = max(_SAMPLE_CELLS // encoding.width, 1000)
        return encoding.scores(self._data.X[:: 1 + len(self._data) // n_rows].copy())


def _principal_axes(dense: Floats) -> tuple[Floats, Floats]:
    """Return the largest variances, falling, and their (features, axes) directions."""
    centred = (dense - dense.mean(axis=0)) / np.sqrt(len(dense))
    if dense.shape[1] > 400:
        _, deviations, axes = randomized_svd(centred, _MAX_AXES, n_iter=2, random_state=0)
        return deviations**2, np.ascontiguousarray(axes.T)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    return np.maximum(variances[::-1][:_MAX_AXES], 0), axes[:, ::-1][:, :_MAX_AXES].copy()

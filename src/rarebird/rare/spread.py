"""Giving the folds' mean logit the spread of one fold's, which the calibration was fitted to.

Averaging cancels the folds' noise, so fewer rows reach a high logit. Left alone, the probabilities
would add up to too few rare rows, and a cut would flag fewer rows than it was chosen to. No label
is needed to measure this: only the folds' logits and their mean's, on the same rows.
"""

import numpy as np
from scipy.optimize import least_squares
from scipy.special import entr

from rarebird._compiled import parallel_map, serial_blas
from rarebird._types import Floats, Ints
from rarebird.data.folds import Fold
from rarebird.data.training import TrainingData
from rarebird.rare.crossfit import CrossFit
from rarebird.rare.thinning import hardness_of, thin_easy_rows
from rarebird.rare.validation import Validation, stretch_and_shift
from rarebird.rare.views import Steps
from rarebird.scoring.scorer import Chain, Scorer

# On a smaller table the folds know its rows too well to disagree as they would on new ones.
_FEWEST_ROWS = 12_000
_PROBED_ROWS = 2000
_LEAST_COMMON_CHANCE = 0.1
# The deviations of the stretch around 1, and of a sum's mismatch for each root of its size.
_STRETCH_SPREAD, _MISMATCH_SPREAD = 0.1, 0.1
# Classes that barely overlap leave sums far below this, which then count for little.
_SMALL_SUM = 50


def restore_spread(
    fitted: CrossFit, merged: Scorer, validation: Validation, data: TrainingData
) -> Steps:
    """Return a stretch and shift to follow `merged`, if it needs one.

    They give its probabilities the same class totals and the same entropy as a single fold's.
    """
    if len(data) < _FEWEST_ROWS or fitted.n_folds == 1:
        return ()
    blend, steps = validation.calibration
    rows, weights = _probed_rows(validation)
    X, curve = data.take_matrix(rows), Chain(steps)
    singles = [fitted.of_folds(blend, slice(k, k + 1)) for k in range(fitted.n_folds)]
    with serial_blas():
        logits, *single_logits = parallel_map(lambda model: model.scores(X), [merged, *singles])
        by_size = validation.by_size
        # Each of these rows also stands for the rows of other classes that score like it.
        weights /= np.maximum(curve.scores(logits)[:, by_size[0]], _LEAST_COMMON_CHANCE)
        n_outputs = logits.shape[1]

        def totals(logits: Floats, weights: Floats) -> Floats:
            chances = curve.scores(logits)
            return np.append(weights @ chances[:, by_size[1:]], weights @ entr(chances).sum(axis=1))

        def shift_of(values: Floats) -> Floats:
            return np.asarray(values[0] * blend.biases + values[1:])

        afresh, shares = _as_if_new(np.array(single_logits), rows, validation.splits.folds)
        wanted = np.sum(list(map(totals, afresh, weights * shares)), axis=0)

        def mismatch(values: Floats) -> Floats:
            gaps = totals((1 + values[0]) * logits + shift_of(values), weights) - wanted
            gaps /= _MISMATCH_SPREAD * np.sqrt(wanted + _SMALL_SUM)
            return np.concatenate([gaps, values[:1] / _STRETCH_SPREAD, values[1:]])

        # The stretch must stay positive to keep the rows in order.
        lowest = np.append(-0.5, np.full(n_outputs, -np.inf))
        best = least_squares(mismatch, np.zeros(1 + n_outputs), bounds=(lowest, np.inf)).x
    return (stretch_and_shift(1 + best[0], shift_of(best)),)


def _as_if_new(logits: Floats, rows: Ints, folds: list[Fold]) -> tuple[Floats, Floats]:
    """Scatter (folds, rows, outputs) logits as on new rows, and give each fold its share of a row.

    The fold that held a row out differs from the rest by not knowing it, which says nothing of new
    rows. So the others' scatter stands for all, if there are others enough to have one.
    """
    n_folds = len(folds)
    alike = np.array([~np.isin(rows, fold.test) | (n_folds == 2) for fold in folds])
    shares = alike / alike.sum(axis=0)
    gaps = logits - np.einsum("fi,fik->ik", shares, logits)
    widening = np.sqrt((1 - 1 / n_folds) / (1 - 1 / alike.sum(axis=0)))
    return logits.mean(axis=0) + widening[:, None] * gaps, shares


def _probed_rows(validation: Validation) -> tuple[Ints, Floats]:
    """Return rows that stand for the largest class, weighted so that a rare row counts about 1.

    A model bends far more to each rare row that it trains on, so only these pass for new rows.
    """
    held = validation.rows
    rows, others = held[validation.y[held] == 0], held[validation.y[held] > 0]
    y, logits = validation.y[rows], validation.calibration.blend.apply(validation.logits[rows])
    picks, weights = thin_easy_rows(
        hardness_of(logits, y), y, validation.weights[rows], _PROBED_ROWS
    )
    return rows[picks], weights / validation.weights[others].mean()

"""Ridge logistic regression for tables too long or wide for Newton's method.

The model is the same, but it is fitted by L-BFGS and the dense encoding is never built: numbers are
held in float32, and the slots of levels and blanks in a sparse matrix.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from rarebird._compiled import kernel
from rarebird._types import Array, Floats, Ints
from rarebird.data.training import TrainingData
from rarebird.learners.logistic import BIAS_PENALTY
from rarebird.scoring.dense import DenseEncoding
from rarebird.scoring.links import centre_logits
from rarebird.scoring.network import Networks

# The search ends at a step that takes less than this share off the loss.
_LEAST_GAIN = 1e-5


def fit_large_logistic(data: TrainingData, encoding: DenseEncoding, ridge: float) -> Networks:
    """Fit on what `encoding` would give. Its curves must be straight."""
    numbers, places, marks = _compact(data.X, encoding)
    fixed = int(data.n_classes == 2)  # With two classes, the first one's logit stays at 0.
    weights = data.weights.astype(np.float32)
    truth = (data.y == np.arange(fixed, data.n_classes)[:, None]).astype(np.float32)
    totals = np.bincount(data.y, data.weights, data.n_classes) + 0.5
    start = np.zeros((len(truth), encoding.width + 1))
    start[:, -1] = np.log(totals / totals[0])[fixed:]
    penalties = np.append(np.full(encoding.width, ridge), BIAS_PENALTY)
    # In units of each coefficient's curvature at the start, rare levels converge with the rest.
    loads = np.append(weights @ marks, weights.sum()).astype(np.float64)
    loads[places] = loads[-1]
    shares = totals[fixed:, None] / totals.sum()
    units = 1 / np.sqrt(shares * (1 - shares) * loads + penalties)

    def loss_and_slope(steps: Floats) -> tuple[float, Floats]:
        coefficients = start + steps.reshape(start.shape) * units
        single = coefficients.astype(np.float32)
        logits = single[:, places] @ numbers.T + (marks @ single[:, :-1].T).T + single[:, -1:]
        top = np.maximum(logits.max(axis=0), 0) if fixed else logits.max(axis=0)
        powers = np.exp(logits - top)
        sums = powers.sum(axis=0) + (np.exp(-top) if fixed else 0)
        losses = weights * (np.log(sums) + top - (truth * logits).sum(axis=0))
        errors = weights * (powers / sums - truth)
        slope = penalties * coefficients
        slope[:, :-1] += errors @ marks
        slope[:, places] += errors @ numbers
        slope[:, -1] += errors.sum(axis=1, dtype=np.float64)
        loss = losses.sum(dtype=np.float64) + (penalties * coefficients**2).sum() / 2
        return float(loss), (slope * units).ravel()

    options = {"ftol": _LEAST_GAIN, "maxiter": 1000}
    best = minimize(
        loss_and_slope, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options
    )
    found = np.zeros((encoding.width + 1, data.n_classes))
    found[:, fixed:] = (start + best.x.reshape(start.shape) * units).T
    found = centre_logits(found)
    return Networks((found[None, :-1],), (found[None, -1:],))


def _compact(X: Floats, encoding: DenseEncoding) -> tuple[Array, Ints, csr_array]:
    """Return the encoded numbers, their slots, and a (rows, width) matrix of the other slots."""
    numeric = np.flatnonzero(encoding.number_slots >= 0)
    first, last = encoding.starts[:-1][numeric], encoding.starts[1:][numeric] - 1
    low, high, base = encoding.knots[first], encoding.knots[last], encoding.heights[first]
    slopes = (encoding.heights[last] - base) / np.where(high > low, high - low, 1)
    numbers = np.empty((len(X), len(numeric)), np.float32)
    _scale(X, numeric, np.array([low, high, base, slopes]), numbers)
    marked = np.flatnonzero((encoding.number_slots < 0) | (encoding.blank_slots >= 0))
    ends, lit = np.zeros(len(X) + 1, np.int64), np.empty(len(X) * len(marked), np.int64)
    tables = encoding.starts, encoding.slots, encoding.number_slots, encoding.blank_slots
    _find_slots(X, marked, *tables, lit, ends)
    entries = np.ones(ends[-1], np.float32), lit[: ends[-1]], ends
    return numbers, encoding.number_slots[numeric], csr_array(entries, (len(X), encoding.width))


@kernel
def _scale(X: Floats, features: Ints, lines: Floats, numbers: Array) -> None:
    """Fill `numbers`. `lines` holds each feature's least and most, its base, and its slope."""
    for row in range(len(X)):
        for i in range(len(features)):
            value = X[row, np.uint64(features[i])]
            held = min(max(value, lines[0, i]), lines[1, i])
            scaled = lines[2, i] + (held - lines[0, i]) * lines[3, i]
            numbers[row, i] = 0.0 if np.isnan(value) else scaled


@kernel
def _find_slots(
    X: Floats,
    features: Ints,
    starts: Ints,
    slots: Ints,
    number_slots: Ints,
    blank_slots: Ints,
    lit: Ints,
    ends: Ints,
) -> None:
    """List in `lit` the slots of each row's levels and blanks, and in `ends` where they stop."""
    n_lit = 0
    for row in range(len(X)):
        for feature in features:
            value, slot = X[row, feature], -1
            if np.isnan(value):
                slot = blank_slots[feature]
            elif number_slots[feature] < 0 and value < starts[feature + 1] - starts[feature]:
                slot = slots[starts[feature] + int(value)]
            lit[n_lit] = slot
            n_lit += slot >= 0
        ends[row + 1] = n_lit

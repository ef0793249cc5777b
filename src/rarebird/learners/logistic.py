"""Ridge logistic regression by Newton's method, and the kernel machine built on it."""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from rarebird._types import Floats, Ints
from rarebird.scoring.geometric import KernelMachine, gaussian_kernel
from rarebird.scoring.links import centre_logits
from rarebird.scoring.network import Networks

# The bias is all but free: this only keeps it finite for a class without rows.
BIAS_PENALTY = 1e-2
_MAX_SWEEPS = 12
# A sweep that gains less log-likelihood than this changes no ranking that matters.
_ENOUGH = 0.1


def fit_logistic(X: Floats, y: Ints, weights: Floats, n_classes: int, ridge: float) -> Networks:
    """Return the multinomial model as a network of one layer.

    Each Newton step moves one class with the others held, so its cost does not grow with the
    square of the classes.
    """
    design = np.hstack([X, np.ones((len(X), 1))])
    design32 = design.astype(np.float32)  # Only the Hessian, which need not be exact, uses this.
    penalties = np.append(np.full(X.shape[1], ridge), BIAS_PENALTY)
    priors = np.log(np.bincount(y, weights, n_classes) + 0.5)
    coefficients = np.zeros((design.shape[1], n_classes))
    coefficients[-1] = priors - priors[0]
    logits = np.tile(coefficients[-1][:, None], len(X))
    for _ in range(_MAX_SWEEPS):
        gain = 0.0
        for label in range(n_classes == 2, n_classes):
            rest = np.logaddexp.reduce(np.delete(logits, label, axis=0), axis=0)
            own, margins, is_own = coefficients[:, label], logits[label] - rest, y == label
            chances = (1 + np.tanh(margins / 2)) / 2
            rooted = (
                design32 * np.sqrt(weights * chances * (1 - chances), dtype=np.float32)[:, None]
            )
            hessian = (rooted.T @ rooted).astype(np.float64)
            hessian.flat[:: len(own) + 1] += penalties + 1e-5 * hessian.diagonal()
            slope = (weights * (chances - is_own)) @ design + penalties * own
            step = lapack.dposv(hessian, slope, overwrite_a=True)[1]
            shift = design @ step
            before = _loss(margins, is_own, weights) + penalties @ own**2 / 2
            for size in 0.5 ** np.arange(10):
                after = _loss(margins - size * shift, is_own, weights)
                after += penalties @ (own - size * step) ** 2 / 2
                if after < before:
                    own -= size * step
                    logits[label] -= size * shift
                    gain += before - after
                    break
        if gain < max(_ENOUGH, 1e-4 * len(X)):
            break
    coefficients = centre_logits(coefficients)
    return Networks((coefficients[None, :-1],), (coefficients[None, -1:],))


def _loss(margins: Floats, is_own: Ints, weights: Floats) -> float:
    softplus = np.maximum(margins, 0) + np.log1p(np.exp(-np.abs(margins)))
    return float(weights @ (softplus - is_own * margins))


def fit_kernel_machine(
    X: Floats, y: Ints, weights: Floats, n_classes: int, ridge: float, n_points: int
) -> KernelMachine:
    """Kernel logistic regression, approximated on `n_points` rows (Nyström's method).

    The points are the first rows of each class, so shuffle the rows beforehand.
    """
    place_in_class = np.empty(len(y), dtype=np.int64)
    for label in range(n_classes):
        place_in_class[y == label] = np.arange(np.count_nonzero(y == label))
    points = X[np.argsort(place_in_class, kind="stable")[:n_points]]
    identity = np.eye(len(points))
    root = np.linalg.cholesky(gaussian_kernel(points, points) + 1e-5 * identity)
    basis = solve_triangular(root, identity, lower=True, check_finite=False).T
    linear = fit_logistic(gaussian_kernel(X, points) @ basis, y, weights, n_classes, ridge)
    return KernelMachine(points, basis @ linear.weights[0][0], linear.biases[0][0, 0])

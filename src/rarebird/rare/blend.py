"""Weighing the members by their held-out logits."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from rarebird._types import Floats, Ints
from rarebird.scoring.links import centre_logits, to_probabilities

# How hard the members' shares are pulled towards their prior, and their total towards 0.
_PULL_TO_PRIOR = 4.0
_PULL_TO_ZERO = 0.02
# The q of the generalised cross-entropy (1 - p**q) / q, which caps what a wrong label can cost.
_ROBUSTNESS = 0.3
# On a large table, a member with less of the blend than this is not worth its time.
_WORTHWHILE_SHARE = 0.08


class Blend(NamedTuple):
    """A non-negative weight for each member, and a bias for each output.

    `shares` are the weights of the standardised members, summing to 1.
    """

    weights: Floats
    biases: Floats
    shares: Floats

    def apply(self, logits: Floats) -> Floats:
        """Reduce (rows, members, outputs) logits to (rows, outputs)."""
        return np.asarray(np.einsum("imk,m->ik", logits, self.weights) + self.biases)


def fit_blend(logits: Floats, y: Ints, weights: Floats, n_classes: int, prior: Floats) -> Blend:
    """Find the members' shares under a robust loss, then their scale under the log loss.

    With few rare rows the shares stay close to `prior`, a positive number for each member.
    """
    row_shares = weights / weights.sum()
    centres = np.einsum("i,imk->mk", row_shares, logits)
    gaps = logits - centres
    scales = np.sqrt(np.einsum("i,imk,imk->m", row_shares, gaps, gaps) / logits.shape[2])
    scales = np.where(scales > 1e-12, scales, np.inf)
    design = (gaps / scales[:, None]).transpose(0, 2, 1).reshape(-1, len(scales))
    prior = prior / prior.sum()
    mix, _ = _minimise(design, y, weights, n_classes, 1.5 * prior, _ROBUSTNESS)
    # A member with next to no share would only slow scoring down.
    mix = np.where(mix < 0.01 * mix.max(), 0, mix)
    shares = mix / mix.sum()
    summed = (design @ shares)[:, None]
    (total,), biases = _minimise(summed, y, weights, n_classes, mix.sum(keepdims=True), 0)
    member_weights = total * shares / scales
    return Blend(member_weights, biases - member_weights @ centres, shares)


def worthwhile_members(
    logits: Floats, y: Ints, weights: Floats, n_classes: int, prior: Floats
) -> Ints:
    """Drop the member with the least share, and blend again, until each has a share that counts."""
    kept = np.arange(len(prior))
    while len(kept) > 1:
        shares = fit_blend(logits[:, kept], y, weights, n_classes, prior[kept]).shares
        if shares.min() >= _WORTHWHILE_SHARE:
            break
        kept = kept[shares > shares.min()]
    return kept


def _minimise(
    design: Floats, y: Ints, weights: Floats, n_classes: int, start: Floats, robustness: float
) -> tuple[Floats, Floats]:
    """Return the columns' weights, pulled towards the proportions of `start`, and the biases."""
    n_members, prior = len(start), start / start.sum()
    # Half a row of each class keeps the biases finite, and dividing by the rare rows' weight
    # keeps the optimiser's tolerances meaningful at any size.
    sizes = np.bincount(y, weights, n_classes) + 0.5
    base, unit = centre_logits(np.log(sizes)), sizes.sum() - sizes.max()
    targets = (y[:, None] == np.arange(n_classes))[:, -len(base) :]
    own_cells = np.arange(len(y)) * n_classes + y

    def loss(values: Floats) -> tuple[float, Floats]:
        mix, biases = values[:n_members], values[n_members:]
        probabilities = to_probabilities((design @ mix).reshape(len(y), -1) + biases)
        own = probabilities.take(own_cells) + 1e-300
        heeded = own**robustness
        errors = (probabilities[:, -len(base) :] - targets) * (weights * heeded)[:, None]
        total = mix.sum()
        uneven = mix / total - prior
        value = weights @ ((1 - heeded) / robustness if robustness else -np.log(own))
        value += _PULL_TO_PRIOR * uneven @ uneven + _PULL_TO_ZERO * total**2
        value += 0.005 * np.square(biases - base).sum()
        pull = 2 * _PULL_TO_PRIOR * (uneven - uneven @ mix / total) / total
        mix_slope = errors.ravel() @ design + pull + 2 * _PULL_TO_ZERO * total
        slope = np.append(mix_slope, errors.sum(axis=0) + 0.01 * (biases - base))
        return float(value / unit), slope / unit

    bounds = [(1e-4, None)] * n_members + [(None, None)] * len(base)
    options = {"ftol": 1e-7, "maxiter": 100}
    best = minimize(loss, np.append(start, base), jac=True, bounds=bounds, options=options).x
    return best[:n_members], best[n_members:]

"""Training a small dense network with AdamW, in one compiled call."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rarebird._compiled import inline_kernel, vector_kernel
from rarebird._types import Floats, Floats32, Ints
from rarebird.learners.lanes import WIDTH, add_product, load, repeat, store
from rarebird.scoring.links import centre_logits
from rarebird.scoring.network import LEAK, Networks

# With no more outputs than this, a layer costs less than BLAS takes to lay it out.
_FEW_UNITS = 4


class NetworkPlan(NamedTuple):
    """A network's shape and schedule. The learning rate falls to 0 along a cosine.

    `jitter` is the deviation of the Gaussian noise added to the inputs.
    """

    hidden: tuple[int, ...]
    n_steps: int
    learning_rate: float
    weight_decay: float
    batch_size: int = 64
    jitter: float = 0.0


def fit_network(
    X: Floats32,
    y: Ints,
    weights: Floats,
    n_classes: int,
    plan: NetworkPlan,
    rng: np.random.Generator,
) -> Networks:
    """Train on dense rows, and return a network of logits.

    Classes are drawn in proportion to the root of their weight, so that batches hold rare rows
    however few there are. The output biases then undo that tilt.
    """
    class_weights = np.bincount(y, weights, n_classes)
    class_weights = np.maximum(class_weights, 1e-6 * class_weights.sum()) / class_weights.sum()
    tilt = class_weights**-0.5
    batches = _draw_rows(weights * tilt[y], plan.n_steps * plan.batch_size, rng)

    sizes = np.array([X.shape[1], *plan.hidden, n_classes], dtype=np.int64)
    # Each layer is an (inputs + 1, outputs) block whose last row is its biases.
    blocks = [rng.uniform(-1, 1, (a + 1, b)) / np.sqrt(a) for a, b in pairwise(sizes)]
    blocks[-1][-1] = np.log(class_weights * tilt)
    parameters = np.concatenate([block.ravel() for block in blocks], dtype=np.float32)
    starts = np.cumsum([0, *(block.size for block in blocks)], dtype=np.int64)
    noise = rng.standard_normal(8192 + X.shape[1], dtype=np.float32) * np.float32(plan.jitter)
    rates = plan.learning_rate * (1 + np.cos(np.linspace(0, np.pi, plan.n_steps))) / 2
    batches = batches.reshape(plan.n_steps, plan.batch_size)
    _train(X, y, batches, noise, sizes, starts, rates, float(plan.weight_decay), parameters)

    trained = np.split(parameters.astype(np.float64), starts[1:-1])
    blocks = [flat.reshape(block.shape) for flat, block in zip(trained, blocks, strict=True)]
    blocks[-1][-1] -= np.log(tilt)
    blocks[-1] = centre_logits(blocks[-1])
    return Networks(tuple(b[None, :-1] for b in blocks), tuple(b[None, -1:] for b in blocks))


def _draw_rows(chances: Floats, n_draws: int, rng: np.random.Generator) -> Ints:
    """Draw rows so that each comes up within one of its expected count, then shuffle."""
    ends = np.floor(np.cumsum(chances) * (n_draws / chances.sum()) + rng.uniform(0.01, 0.99))
    rows = np.repeat(np.arange(len(chances)), np.diff(ends, prepend=0).astype(np.int64))
    rng.shuffle(rows)
    return rows


@vector_kernel
def _train(
    X: Floats32,
    y: Ints,
    batches: Ints,
    noise: Floats32,
    sizes: Ints,
    starts: Ints,
    rates: Floats,
    weight_decay: float,
    parameters: Floats32,
) -> None:
    """Take one step for each row of `batches`, overwriting `parameters`.

    A layer's activations are (units + 1, batch) with a last row of ones, so that biases need no
    code of their own and every loop runs along the batch. The inputs lie the other way round, as
    they do in X, since BLAS turns them far more quickly than a loop.
    """
    n_layers, batch_size = len(sizes) - 1, batches.shape[1]
    inputs = np.ones((batch_size, sizes[0] + 1), np.float32)
    shape = (n_layers, sizes[1:].max() + 1, batch_size)
    activations, errors = np.ones(shape, np.float32), np.ones(shape, np.float32)
    gradient = np.zeros_like(parameters)
    moments = np.zeros((2, len(parameters)), np.float32)
    offset = 0
    for step in range(len(batches)):
        for position in range(batch_size):
            row = np.uint64(batches[step, position])
            offset = (offset * 1_103_515_245 + 12_345) % 2**31
            first = np.uint64(offset >> 18)
            for feature in range(np.uint64(sizes[0])):
                inputs[position, feature] = X[row, feature] + noise[first + feature]
        np.dot(_block(parameters, sizes, starts, 0).T, inputs.T, activations[0][: sizes[1]])
        for layer in range(1, n_layers):
            below = activations[layer - 1][: sizes[layer] + 1]
            _rectify(below.ravel(), below.ravel())
            block = _block(parameters, sizes, starts, layer)
            _multiply(block.T, below, activations[layer][: sizes[layer + 1]])
        _softmax_errors(activations[-1], sizes[-1], y, batches[step], errors[-1])
        for layer in range(n_layers - 1, 0, -1):
            n_in, block = sizes[layer] + 1, _block(parameters, sizes, starts, layer)
            below, passed = activations[layer - 1][:n_in], errors[layer - 1][:n_in]
            own_errors = errors[layer][: sizes[layer + 1]]
            _find_slopes(below, own_errors, _block(gradient, sizes, starts, layer))
            _multiply(block, own_errors, passed)
            _rectify(passed.ravel(), below.ravel())
        np.dot(inputs.T, errors[0][: sizes[1]].T, _block(gradient, sizes, starts, 0))
        _adam_step(parameters, gradient, moments, step + 1, rates[step], weight_decay, sizes[-1])


@inline_kernel
def _block(flat: Floats32, sizes: Ints, starts: Ints, layer: int) -> Floats32:
    return flat[starts[layer] : starts[layer + 1]].reshape(sizes[layer] + 1, sizes[layer + 1])


@vector_kernel
def _multiply(weights: Floats32, rows: Floats32, product: Floats32) -> None:
    """Write `weights @ rows`, where each of the rows runs along the batch."""
    batch_size = rows.shape[1]
    if min(weights.shape) > _FEW_UNITS or batch_size % WIDTH:
        np.dot(weights, rows, product)
        return
    for unit in range(len(product)):
        for start in range(0, batch_size, WIDTH):
            total = repeat(0)
            for source in range(len(rows)):
                values = load(rows, source * batch_size + start)
                total = add_product(total, values, weights[unit, source])
            store(product, unit * batch_size + start, total)


@vector_kernel
def _find_slopes(inputs: Floats32, errors: Floats32, slopes: Floats32) -> None:
    if len(errors) > _FEW_UNITS:
        np.dot(inputs, errors.T, slopes)
        return
    for source in range(len(inputs)):
        for unit in range(len(errors)):
            slope = np.float32(0)
            for position in range(inputs.shape[1]):
                slope += inputs[source, position] * errors[unit, position]
            slopes[source, unit] = slope


@vector_kernel
def _rectify(values: Floats32, signs: Floats32) -> None:
    for index in range(len(values)):
        values[index] *= np.float32(1.0) if signs[index] > 0 else np.float32(LEAK)


@vector_kernel
def _softmax_errors(
    logits: Floats32, n_classes: int, y: Ints, rows: Ints, errors: Floats32
) -> None:
    """Write the gradient of the batch's mean cross-entropy."""
    for position in range(len(rows)):
        top = logits[0, position]
        for label in range(1, n_classes):
            top = max(top, logits[label, position])
        total = np.float32(0.0)
        for label in range(n_classes):
            # The floor keeps later products clear of denormal numbers, which are very slow.
            errors[label, position] = np.exp(max(logits[label, position] - top, np.float32(-20)))
            total += errors[label, position]
        for label in range(n_classes):
            share = errors[label, position] / total
            errors[label, position] = (share - (label == y[rows[position]])) / len(rows)


@vector_kernel
def _adam_step(
    parameters: Floats32,
    gradient: Floats32,
    moments: Floats32,
    step: int,
    rate: float,
    weight_decay: float,
    n_undecayed: int,
) -> None:
    """Update in place. The last `n_undecayed` parameters, the output biases, do not decay."""
    size = np.float32(rate * np.sqrt(1 - 0.99**step) / (1 - 0.9**step))
    kept, tiny = np.float32(1 - rate * weight_decay), np.float32(1e-12)
    means, squares = moments[0], moments[1]
    for index in range(len(parameters)):
        slope = gradient[index] + tiny
        means[index] += np.float32(0.1) * (slope - means[index])
        squares[index] += np.float32(0.01) * (slope * slope - squares[index])
        decay = kept if index < len(parameters) - n_undecayed else np.float32(1.0)
        move = size * means[index] / (np.sqrt(squares[index]) + np.float32(1e-7))
        parameters[index] = parameters[index] * decay - move

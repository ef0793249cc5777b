"""Dense networks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rarebird._compiled import kernel
from rarebird._types import Floats, Ints32
from rarebird.scoring.scorer import Scorer, require, require_array

# A unit that is off still passes this much, so that no layer can die.
LEAK = 0.05
# More rows than this stay in the cache only if the networks take turns.
_FEW_ROWS = 128


@dataclass(frozen=True)
class Networks(Scorer):
    """The mean logits of networks of one shape, with leaky rectifiers between their layers.

    Layer l has `weights[l]` of shape (networks, inputs, outputs) and `biases[l]` of shape
    (networks, 1, outputs). A single layer is a linear model.
    """

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def scores(self, X: Floats) -> Floats:
        if len(X) <= _FEW_ROWS:
            logits = self._pass(X, slice(None))
        else:
            logits = np.concatenate(
                [self._pass(X, slice(i, i + 1)) for i in range(len(self.weights[0]))]
            )
        return np.asarray(logits.sum(axis=0) / len(logits))

    def _pass(self, X: Floats, networks: slice) -> Floats:
        values = X @ self.weights[0][networks]
        for weights, biases in zip(self.weights[1:], self.biases, strict=False):
            _activate(values, biases[networks])
            values = values @ weights[networks]
        values += self.biases[-1][networks]
        return values

    def check(self, n_values: Ints32) -> int:
        require(0 < len(self.weights) == len(self.biases), "a network's layers are incomplete")
        n_networks, width = len(self.weights[0]), len(n_values)
        for weights, biases in zip(self.weights, self.biases, strict=True):
            require_array(weights, "network weights", np.float64, (n_networks, width, None))
            width = weights.shape[2]
            require_array(biases, "network biases", np.float64, (n_networks, 1, width))
        require(n_networks and width, "a network is empty")
        return width

    @classmethod
    def mean_of(cls, parts: Sequence["Networks"]) -> "Networks":
        """Stack parts that hold equally many networks, so that one product scores them all."""
        weights = zip(*(part.weights for part in parts), strict=True)
        biases = zip(*(part.biases for part in parts), strict=True)
        return cls(tuple(map(np.concatenate, weights)), tuple(map(np.concatenate, biases)))


@kernel
def _activate(values: Floats, biases: Floats) -> None:
    """Add the biases to (networks, rows, units) `values`, and rectify them in place."""
    for network in range(values.shape[0]):
        for row in range(values.shape[1]):
            for unit in range(values.shape[2]):
                value = values[network, row, unit] + biases[network, 0, unit]
                values[network, row, unit] = value if value > 0 else LEAK * value

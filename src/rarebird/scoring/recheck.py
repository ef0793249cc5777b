"""Spending most of a model on the few rows that might be rare."""

from dataclasses import dataclass

import numpy as np

from rarebird._types import Floats, Ints32
from rarebird.scoring.scorer import Scorer, require


@dataclass(frozen=True)
class Recheck(Scorer):
    """The logits of `first`, mixed with a `share` of `second`'s where their lead passes `limit`."""

    first: Scorer
    second: Scorer
    share: float
    limit: float

    def scores(self, X: Floats) -> Floats:
        logits = self.first.scores(X)
        rows = np.flatnonzero(lead_over_first_class(logits) > self.limit)
        if len(rows):
            logits[rows] += self.share * (self.second.scores(X[rows]) - logits[rows])
        return logits

    def check(self, n_values: Ints32) -> int:
        n_outputs = self.first.check(n_values)
        require(self.second.check(n_values) == n_outputs, "a recheck's parts differ in outputs")
        require(0 <= self.share <= 1, "a recheck's share is out of range")
        require(-np.inf < self.limit < np.inf, "a recheck's limit is not a number")
        return n_outputs


def lead_over_first_class(logits: Floats) -> Floats:
    """Return how far the likeliest other class is ahead of class 0."""
    return logits[:, 0] if logits.shape[1] == 1 else logits[:, 1:].max(axis=1) - logits[:, 0]

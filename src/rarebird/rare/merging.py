"""Joining the members' models from every fold into one scorer that does no work twice."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rarebird.rare.views import Steps
from rarebird.scoring.scorer import Average, Chain, Scorer


def weighted_sum(members: Sequence[tuple[float, Sequence[Steps]]]) -> Scorer:
    """Add up members, each a weight and the folds' chains whose mean it weighs."""
    terms = []
    for weight, chains in members:
        merged = _merge_folds(chains)
        terms += [(weight / len(merged), steps) for steps in merged]
    return _share_beginnings(terms)


def _merge_folds(chains: Sequence[Steps]) -> Sequence[Steps]:
    """Make one chain of those in which only the model differs, if such models can be joined."""
    steps: list[Any] = list(zip(*chains, strict=True))
    differing = [i for i, rivals in enumerate(steps) if any(s is not rivals[0] for s in rivals)]
    if len(differing) != 1 or not hasattr(steps[differing[0]][0], "mean_of"):
        return chains
    (at,) = differing
    return [(*chains[0][:at], type(steps[at][0]).mean_of(steps[at]), *chains[0][at + 1 :])]


def _share_beginnings(terms: Sequence[tuple[float, Steps]]) -> Scorer:
    """Sum weighted chains. Those that begin with the same step take it once between them."""
    groups: dict[int, list[tuple[float, Steps]]] = {}
    for term in terms:
        groups.setdefault(id(term[1][0]), []).append(term)
    parts, weights = [], []
    for group in groups.values():
        weight, steps = group[0]
        if len(group) > 1:
            rest = _share_beginnings([(own, chain[1:]) for own, chain in group])
            weight, steps = 1.0, (steps[0], rest)
        parts.append(steps[0] if len(steps) == 1 else Chain(steps))
        weights.append(weight)
    return parts[0] if weights == [1] else Average(tuple(parts), np.array(weights))

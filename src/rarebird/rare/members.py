"""The default's members: models that err differently, each sized to the table."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from rarebird.data.training import TrainingData
from rarebird.learners.boosting.fit import BoostingPlan, fit_boosting, fit_on_shortlist
from rarebird.learners.densities import fit_class_densities
from rarebird.learners.extra_trees import TreePlan, fit_extra_trees
from rarebird.learners.logistic import fit_kernel_machine, fit_logistic
from rarebird.learners.naive_bayes import fit_naive_bayes
from rarebird.learners.network import NetworkPlan, fit_network
from rarebird.scoring.links import Logit
from rarebird.scoring.scorer import Scorer

Rng: TypeAlias = np.random.Generator

MAX_CELLS = 16_000_000
_SHORTLISTED = 64


class Member(NamedTuple):
    """`fit` gets shuffled rows in the named view, `max_rows` at most, and scores logits.

    `finish`, if any, follows the fitted model to make its scores logits. `prior` is the
    member's weight in the blend until the rows show otherwise. On a large table its sample is held
    to `max_cells`, and is float32 if it is `single`.
    """

    view: str
    fit: Callable[[TrainingData, Rng], Scorer]
    max_rows: int
    finish: tuple[Scorer, ...] = ()
    prior: float = 1.0
    single: bool = False
    max_cells: int = MAX_CELLS


def _slanted_trees(data: TrainingData, rng: Rng) -> Scorer:
    sizes = np.bincount(data.y, data.weights, data.n_classes)
    lifted = replace(data, weights=data.weights * np.sqrt(sizes.max() / sizes[data.y]))
    return _trees(lifted, 60, 0.25, rng)


def _choosy_trees(data: TrainingData, rng: Rng) -> Scorer:
    return _trees(data, 40, 1.0, rng)


def _trees(data: TrainingData, n_trees: int, feature_share: float, rng: Rng) -> Scorer:
    n_tries = round(feature_share * min(data.X.shape[1], 8 * np.sqrt(data.X.shape[1])))
    growth = max(len(data) / 2000, 1)
    plan = TreePlan(round(n_trees / growth**0.4), max(n_tries, 2), round(2 * growth**0.7), 10.0)
    return fit_extra_trees(
        data.X.astype(np.float32), data.y, data.weights, data.n_classes, plan, rng
    )


def _boosted_trees(data: TrainingData, rng: Rng) -> Scorer:
    growth = max(len(data) / 1000, 1)
    # Many rows bear longer steps, and fewer trees are quicker to train and to score.
    n_rounds, rate = (100, 0.08) if len(data) < 12_000 else (73, 0.11)
    n_uncommon = len(data) - data.class_counts.max()
    plan = BoostingPlan(
        n_rounds=round(n_rounds * growth**0.15),
        learning_rate=rate,
        n_leaves=min(round(5 * growth**0.55), 48),
        min_rows=round(5 * growth**0.4),
        n_sampled=round(min(max(0.2 * len(data), 2 * n_uncommon, 2000), 0.8 * len(data))),
        n_bins=64 if len(data) < 5000 else 128,
    )
    # On a wide table, most of the time would go on columns that no tree uses.
    if data.X.shape[1] > 2 * _SHORTLISTED and data.X.size > 1_500_000:
        return fit_on_shortlist(data, plan, _SHORTLISTED, rng)
    return fit_boosting(data, plan, rng)[0]


def _network(data: TrainingData, rng: Rng) -> Scorer:
    growth = max(len(data) / 700, 1)
    plan = NetworkPlan(
        hidden=(64,) if len(data) < 3000 else (64, 32),
        n_steps=round(600 * growth**0.5),
        learning_rate=0.02 / growth**0.2,
        weight_decay=0.5 / growth**0.4,
        jitter=0.2 / growth**0.3,
    )
    X = data.X.astype(np.float32, copy=False)
    return fit_network(X, data.y, data.weights, data.n_classes, plan, rng)


def _kernel_machine(data: TrainingData, rng: Rng) -> Scorer:
    return fit_kernel_machine(data.X, data.y, data.weights, data.n_classes, 0.1, n_points=160)


def _additive(data: TrainingData, rng: Rng) -> Scorer:
    return fit_logistic(data.X, data.y, data.weights, data.n_classes, ridge=3.0)


def _densities(data: TrainingData, rng: Rng) -> Scorer:
    return fit_class_densities(data.X, data.y, data.weights, data.n_classes)


def _naive_bayes(data: TrainingData, rng: Rng) -> Scorer:
    return fit_naive_bayes(data.X, data.y, data.weights, data.n_classes)


# The slowest come first, so that the threads finish together.
MEMBERS = {
    "boosted_trees": Member("native", _boosted_trees, 60_000),
    "network": Member("plain", _network, 150_000, single=True),
    "slanted_trees": Member(
        "rotated", _slanted_trees, 20_000, (Logit(0.02),), prior=2, max_cells=1_500_000
    ),
    "choosy_trees": Member("tamed", _choosy_trees, 10_000, (Logit(0.02),), max_cells=750_000),
    "kernel_machine": Member("rounded", _kernel_machine, 4_000),
    "additive": Member("stepped", _additive, 15_000, max_cells=3_000_000),
    "densities": Member("compact", _densities, 20_000),
    "naive_bayes": Member("tamed", _naive_bayes, 20_000, prior=2),
}


def default_members(n_rows: int) -> list[str]:
    """Return the members that earn their time on a table of this size."""
    if n_rows < 2000:
        return [name for name in MEMBERS if name != "boosted_trees"]
    if n_rows < 12_000:
        return list(MEMBERS)
    return ["boosted_trees", "network", "slanted_trees", "choosy_trees", "additive"]

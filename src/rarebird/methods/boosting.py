"""AdaBoost.M2 and M1 (Freund and Schapire, 1996), with each round's sample left to the caller."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rarebird._compiled import kernel
from rarebird._types import ColumnLike, Floats, Ints, TableLike
from rarebird.data.training import TrainingData
from rarebird.learners.base import TableClassifier
from rarebird.learners.c45.classifier import warn_of_fine_columns, with_mean_weight_one
from rarebird.learners.c45.tree import Options, fit_tree
from rarebird.learners.foreign import Learner, as_learner, with_raw
from rarebird.scoring.c45 import C45Trees
from rarebird.scoring.scorer import Average, Chain, Scorer
from rarebird.scoring.votes import HardVote

# From the rows' current weights to the round's row positions, or to a whole weighted sample.
DrawSample: TypeAlias = Callable[[Floats], Ints | TrainingData]

# Keeps the vote of a flawless round finite.
_LEAST_LOSS = 1e-10
_SHARE_STEP = 2.0**-48
_J48 = Options()


class Rounds(NamedTuple):
    """Each round's model, its vote ln((1 - loss) / loss), and its loss."""

    members: list[Scorer]
    votes: Floats
    losses: Floats

    def combine(self) -> Scorer:
        """Return the members' mean, weighted by their votes; a plain mean if none has any."""
        votes = self.votes if self.votes.any() else np.ones(len(self.votes))
        members = [member for member, vote in zip(self.members, votes, strict=True) if vote]
        # On this grid the shares add up to exactly 1, so rounding cannot lift a score above it.
        shares = np.floor(votes[votes > 0] / votes.sum() / _SHARE_STEP) * _SHARE_STEP
        shares[shares.argmax()] += 1 - shares.sum()
        trees = [member for member in members if isinstance(member, C45Trees)]
        if len(trees) == len(members) and len({tree.hard for tree in trees}) == 1:
            return C45Trees.merge(trees, shares)
        return Average(tuple(members), shares)


def boost_m2(
    data: TrainingData,
    draw_sample: DrawSample,
    estimator: Any,
    n_rounds: int,
    rng: np.random.Generator,
) -> Scorer:
    """Boost `estimator`, or C4.5 if it is None, and return a scorer of probabilities."""
    return run_rounds(data, draw_sample, estimator, n_rounds, rng).combine()


def run_rounds(
    data: TrainingData,
    draw_sample: DrawSample,
    estimator: Any,
    n_rounds: int,
    rng: np.random.Generator,
) -> Rounds:
    """Run every round of AdaBoost.M2, starting from `data.weights`.

    Each pair of a row and a wrong label has a weight, and a row's weight is the sum of its pairs'.
    `draw_sample` gets row weights that sum to 1; the learner gets them at a mean of 1, since C4.5
    counts weights as rows. Losses and updates use all of `data`, drawn or not. A round that is no
    better than chance gets no vote and leaves the weights alone.
    """
    learn = weak_learner(estimator, data, weighted=True)
    weights = with_mean_weight_one(data).weights
    weights /= weights.sum()
    pairs = np.repeat(weights[None] / (data.n_classes - 1), data.n_classes - 1, axis=0)
    margins = np.empty_like(pairs)
    rounds = Rounds([], np.zeros(n_rounds), np.empty(n_rounds))
    for index in range(n_rounds):
        member = learn(_as_sample(draw_sample(weights), data, weights), rng)
        loss = _pseudo_loss(member.score_data(data), data.y, pairs, margins)
        rounds.members.append(member)
        rounds.losses[index] = loss
        if loss < 0.5 - _LEAST_LOSS:
            loss = max(loss, _LEAST_LOSS)
            rounds.votes[index] = vote = np.log((1 - loss) / loss)
            pairs *= np.exp(-vote * margins)
            pairs /= pairs.sum()
            weights = pairs.sum(axis=0)
    return rounds


def run_discrete_rounds(
    data: TrainingData,
    learn: Learner,
    n_rounds: int,
    rng: np.random.Generator,
    draw_sample: DrawSample | None = None,
) -> Rounds:
    """Run AdaBoost.M1, whose members cast hard votes and whose loss is the weight misclassified.

    Without `draw_sample` every round learns all of `data`. A member that is flawless or no better
    than chance would then only repeat itself, so it ends the loop, and as in Weka it votes only if
    it is the first. With fresh samples every round runs, and a loss of 0.5 or more earns no vote.
    """
    weights = with_mean_weight_one(data).weights
    weights /= weights.sum()
    members: list[Scorer] = []
    votes, losses = np.zeros(n_rounds), np.empty(n_rounds)
    for index in range(n_rounds):
        drawn = draw_sample(weights) if draw_sample else replace(data, weights=weights)
        members.append(_hardened(learn(_as_sample(drawn, data, weights), rng)))
        wrong = members[-1].score_data(data)[np.arange(len(data)), data.y] == 0
        losses[index] = loss = weights[wrong].sum()
        useful = loss < 0.5 - _LEAST_LOSS
        if draw_sample is None and not (useful and loss > 0):
            # A lone member counts as wrong on half a row, so it cannot drown out other ensembles.
            votes[index] = np.log(2 * len(data) - 1) if useful and index == 0 else 0
            break
        if useful:
            odds = (1 - loss) / max(loss, _LEAST_LOSS)
            votes[index] = np.log(odds)
            weights = np.where(wrong, weights * odds, weights)
            weights /= weights.sum()
    return Rounds(members, votes[: len(members)], losses[: len(members)])


def weak_learner(estimator: Any, data: TrainingData, weighted: bool) -> Learner:
    """Like `as_learner`, but None is C4.5, and weights are rescaled to a mean of 1."""
    learn = _learn_c45 if estimator is None else as_learner(estimator, data, weighted)
    return lambda sample, rng: learn(with_mean_weight_one(sample), rng)


def _learn_c45(sample: TrainingData, rng: np.random.Generator) -> Scorer:
    return fit_tree(sample, _J48).scorer


def _as_sample(drawn: Ints | TrainingData, data: TrainingData, weights: Floats) -> TrainingData:
    return drawn if isinstance(drawn, TrainingData) else replace(data, weights=weights).take(drawn)


def _hardened(member: Scorer) -> Scorer:
    if isinstance(member, C45Trees) and len(member.roots) == 1:
        return replace(member, hard=True)
    return Chain((member, HardVote()))


@kernel
def _pseudo_loss(scores: Floats, y: Ints, pairs: Floats, margins: Floats) -> float:
    """Return the weighted mean of 1 - margin, and fill `margins`.

    A pair's margin is (1 + the true class's score - the wrong label's) / 2. `pairs` and `margins`
    are (classes - 1, rows), and skip each row's own class.
    """
    loss = 0.0
    for other in range(len(pairs)):
        for row in range(len(y)):
            wrong = other + (other >= y[row])
            margins[other, row] = (1 + scores[row, y[row]] - scores[row, wrong]) / 2
            loss += pairs[other, row] * (1 - margins[other, row])
    return loss


class BoostedClassifier(TableClassifier):
    """A classifier on either loop. Subclasses take and check `estimator` and `n_estimators`.

    Fitting sets `estimator_weights_` and `estimator_errors_`: each round's vote and loss.
    """

    estimator: Any
    n_estimators: int

    def _read_training(
        self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike = None
    ) -> TrainingData:
        data = super()._read_training(X, y, sample_weight)
        if self.estimator is None:
            warn_of_fine_columns(data, self.schema_.feature_names)
        return with_raw(data, X, self.estimator)

    def _boost(
        self, data: TrainingData, draw_sample: DrawSample, rng: np.random.Generator
    ) -> Scorer:
        return self._record(run_rounds(data, draw_sample, self.estimator, self.n_estimators, rng))

    def _record(self, rounds: Rounds) -> Scorer:
        self.estimator_weights_, self.estimator_errors_ = rounds.votes, rounds.losses
        return rounds.combine()

"""Training on every fold, to score each row with models that never saw it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rarebird._compiled import serial_blas
from rarebird._fits import map_fits
from rarebird._types import Floats, Ints
from rarebird.data.folds import Fold
from rarebird.data.training import TrainingData
from rarebird.learners.foreign import Learner
from rarebird.rare.members import Member
from rarebird.rare.views import Steps, Views, add_level_numbers, uses_labels
from rarebird.scoring.links import Logit
from rarebird.scoring.scorer import Average, Chain, Scorer

# No one smoothing suits every estimator: some separate at 0.0005, and some give exact zeros.
_SMOOTHINGS = (1e-12, 1e-4, 1e-2, 0.5)
_MAX_CELLS = 16_000_000


class CrossFit(NamedTuple):
    """Members for new rows, and their (rows, members, outputs) logits on held-out rows.

    New rows pass through `shared` before the members. A row that no fold held out has logits of 0.
    """

    names: list[str]
    shared: Steps
    members: list[Scorer]
    logits: Floats
    prior: Floats


class Splits(NamedTuple):
    """The folds, and the rows' groups and times that they respect.

    With `of_copies`, the user gave no groups, and these are the sets of identical rows.
    Under time, early folds know little, so the model for new rows is trained afresh on all rows.
    Otherwise it is the folds' models together.
    """

    folds: list[Fold]
    groups: Ints | None
    time: Floats | None
    of_copies: bool = False

    @property
    def timed(self) -> bool:
        """Whether the folds follow time."""
        return self.time is not None

    @property
    def is_even(self) -> bool:
        """Whether the folds are like samples of one population."""
        return not self.timed and (self.groups is None or self.of_copies)

    def with_final(self, n_rows: int) -> list[Fold]:
        """The folds, then under time one that trains on every row."""
        return self.folds + [Fold(np.arange(n_rows), np.arange(0))] * self.timed


def cross_fit_members(
    data: TrainingData, members: Mapping[str, Member], splits: Splits, rng: np.random.Generator
) -> CrossFit:
    """Train every member on every fold."""
    folds = splits.with_final(len(data))
    luck = rng.random(len(data))
    shared = None if splits.timed or uses_labels(data) else _Prepared(data, None, members, rng)
    prepared = [shared or _Prepared(data, f.train, members, rng) for f in folds]
    logits = np.zeros((len(data), len(members), 1 if data.n_classes == 2 else data.n_classes))

    def fit(task: tuple[int, Member, int], rng: np.random.Generator) -> Steps:
        position, member, index = task
        train, test = folds[index]
        table, view = prepared[index], prepared[index].views[member.view]
        width = table.width if view else data.X.shape[1]
        rows = _sample(data, train, luck, min(member.max_rows, max(_MAX_CELLS // width, 2000)))
        sample = table.data.take(rows if shared else np.searchsorted(train, rows))
        if view:
            dense = Chain(view).scores(sample.X)
            sample = replace(sample, X=dense, n_values=np.zeros(dense.shape[1], np.int32))
        model = member.fit(sample, rng)
        steps = (*table.steps, *view, model, *member.finish)
        if len(test):
            logits[test, position] = Chain(steps).scores(data.X.take(test, axis=0))
        return steps

    tasks = [(i, m, index) for i, m in enumerate(members.values()) for index in range(len(folds))]
    fitted = map_fits(fit, tasks, rng, threads=True)
    by_member = [fitted[start : start + len(folds)] for start in range(0, len(tasks), len(folds))]
    finals = [_join(chains[-1:] if splits.timed else chains) for chains in by_member]
    return CrossFit(
        list(members), (), finals, logits, np.array([m.prior for m in members.values()])
    )


def cross_fit_estimator(
    data: TrainingData, learn: Learner, splits: Splits, rng: np.random.Generator
) -> CrossFit:
    """Train one estimator on every fold. The members are rival readings of its probabilities."""
    probabilities = np.full((len(data), data.n_classes), 1 / data.n_classes)

    def fit(fold: Fold, rng: np.random.Generator) -> Scorer:
        # In order, for an estimator that takes row order for time.
        order = (
            slice(None) if data.time is None else np.argsort(data.time[fold.train], kind="stable")
        )
        scorer = learn(data.take(fold.train[order]), rng)
        if len(fold.test):
            probabilities[fold.test] = scorer.score_data(data.take(fold.test))
        return scorer

    scorers = map_fits(fit, splits.with_final(len(data)), rng, threads=data.raw is None)
    if not np.isfinite(probabilities).all():
        raise ValueError("The estimator's scores contain NaN or infinity.")
    readings: list[Scorer] = [Logit(smoothing) for smoothing in _SMOOTHINGS]
    logits = np.stack([reading.scores(probabilities) for reading in readings], axis=1)
    final = _mean(scorers[-1:] if splits.timed else scorers)
    return CrossFit(
        ["estimator"] * len(readings), (final,), readings, logits, np.ones(len(readings))
    )


class _Prepared:
    """Some rows, or all, with their level numbers added and their views fitted."""

    def __init__(
        self,
        data: TrainingData,
        rows: Ints | None,
        members: Mapping[str, Member],
        rng: np.random.Generator,
    ) -> None:
        self.steps, self.data = add_level_numbers(data if rows is None else data.take(rows), rng)
        views = Views(self.data)
        with serial_blas():
            self.views: dict[str, Steps] = {
                m.view: getattr(views, m.view) for m in members.values()
            }
        self.width = views.plain[0].width


def _sample(data: TrainingData, train: Ints, luck: Floats, limit: int) -> Ints:
    """Return a fold's training rows shuffled, with the larger classes thinned to fit `limit`.

    Every fold keeps the same share of a class, so their logits shift alike and the blend's biases
    undo the shift.
    """
    counts = data.class_counts
    ordered = np.sort(counts)
    room = (limit - np.cumsum(ordered) + ordered) / np.arange(len(counts), 0, -1)
    shares = room.max() / np.maximum(counts, 1) if len(data) > limit else np.ones(len(counts))
    rows = train[luck[train] < shares[data.y[train]]]
    rows = rows if len(np.unique(data.y[rows])) > 1 else train
    return rows[np.argsort(luck[rows])]


def _join(chains: Sequence[Steps]) -> Scorer:
    """Average the folds' models, as one model where only they differ between the chains."""
    steps: list[Any] = list(zip(*chains, strict=True))
    differing = [i for i, rivals in enumerate(steps) if any(s is not rivals[0] for s in rivals)]
    if len(differing) != 1 or not hasattr(steps[differing[0]][0], "mean_of"):
        return _mean([Chain(chain) for chain in chains])
    (at,) = differing
    return Chain((*chains[0][:at], type(steps[at][0]).mean_of(steps[at]), *chains[0][at + 1 :]))


def _mean(scorers: Sequence[Scorer]) -> Scorer:
    if len(scorers) == 1:
        return scorers[0]
    return Average(tuple(scorers), np.full(len(scorers), 1 / len(scorers)))

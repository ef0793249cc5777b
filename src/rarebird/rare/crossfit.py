"""Training on every fold, to score each row with models that never saw it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rarebird._compiled import parallel_map, row_blocks, serial_blas
from rarebird._fits import map_fits
from rarebird._types import Floats, Ints
from rarebird.data.folds import Fold
from rarebird.data.training import TrainingData
from rarebird.learners.foreign import Learner
from rarebird.rare.blend import Blend, worthwhile_members
from rarebird.rare.levels import Levels, most_slots, uses_labels
from rarebird.rare.members import MAX_CELLS, Member
from rarebird.rare.merging import weighted_sum
from rarebird.rare.thinning import LARGE_TABLE, hardness_of, thin_classes, thin_easy_rows
from rarebird.rare.views import Steps, Views
from rarebird.scoring.links import Logit
from rarebird.scoring.recheck import Recheck
from rarebird.scoring.scorer import Average, Chain, Scorer

# No one smoothing suits every estimator: some separate at 0.0005, and some give exact zeros.
_SMOOTHINGS = (1e-12, 1e-4, 1e-2, 0.5)
_BLOCK_ROWS = 8192
_VIEW_ROWS = 10_000
_AUDITION_ROWS = 30_000


class CrossFit(NamedTuple):
    """Members for new rows, and their (rows, members, outputs) logits on held-out rows.

    New rows pass through `shared` before the members. A row that no fold held out has logits of 0.
    `chains` has each member's models, one for each fold that serves new rows.
    """

    names: list[str]
    shared: Steps
    chains: list[list[Steps]]
    logits: Floats
    prior: Floats

    @property
    def n_folds(self) -> int:
        """How many folds' models each member has for new rows."""
        return len(self.chains[0])

    def of_folds(self, blend: Blend, folds: slice) -> Scorer:
        """Return the members' weighted sum, each averaged over these folds."""
        used = np.flatnonzero(blend.shares)
        return weighted_sum([(blend.weights[i], self.chains[i][folds]) for i in used])

    def blended(self, blend: Blend, recheck_from: float | None) -> Scorer:
        """Return the members' weighted sum.

        With `recheck_from`, a row that the first fold's models put below it meets no other fold's.
        """
        if recheck_from is None or self.n_folds == 1:
            return self.of_folds(blend, np.s_[:])
        first, rest = self.of_folds(blend, np.s_[:1]), self.of_folds(blend, np.s_[1:])
        return Recheck(first, rest, 1 - 1 / self.n_folds, recheck_from)


class Splits(NamedTuple):
    """The folds and the groups that they respect, which outlive the training rows for estimates.

    With `of_copies`, the user gave no groups, and these are the sets of identical rows.
    Under time, early folds know little, so the model for new rows is trained afresh on all rows.
    Otherwise it is the folds' models together.
    """

    folds: list[Fold]
    groups: Ints | None
    timed: bool
    of_copies: bool = False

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
    """Train every member on every fold. On a large table, only the worthwhile ones are returned."""
    folds, large = splits.with_final(len(data)), len(data) >= LARGE_TABLE
    luck, names = rng.random(len(data)), list(members)
    training = _with_even_classes(data) if large else data

    def prepare(rows: Ints) -> _Prepared:
        return _Prepared(training, rows, members, rng)

    shared = None if splits.timed or uses_labels(data) else prepare(np.arange(len(data)))
    prepared = [shared or prepare(fold.train) for fold in folds]

    def fit(task: tuple[Member, int], rng: np.random.Generator) -> Steps:
        member, index = task
        table, view = prepared[index], prepared[index].views[member.view]
        n_cells = member.max_cells if large else MAX_CELLS
        limit = max(n_cells // (table.width if view else data.X.shape[1]), 2000)
        # Each fold of a large table draws other rows, so that together they learn from more.
        own_luck = np.roll(luck, index * (len(luck) // len(folds))) if large else luck
        rows = thin_classes(data, folds[index].train, own_luck, min(member.max_rows, limit))
        del own_luck
        model = member.fit(table.sample(rows, view, large and member.single), rng)
        return (*table.levels.steps, *view, model, *member.finish)

    tasks = [(member, index) for member in members.values() for index in range(len(folds))]
    fitted = map_fits(fit, tasks, rng, threads=True)
    chains = [fitted[start : start + len(folds)] for start in range(0, len(tasks), len(folds))]
    prior, tests = np.array([m.prior for m in members.values()]), [fold.test for fold in folds]
    if large and len(members) > 1:
        kept, logits = _audition(data, chains, tests, prior)
    else:
        kept, logits = np.arange(len(members)), _held_out_logits(data, chains, tests)
    finals = [chains[i][-1:] if splits.timed else chains[i] for i in kept]
    return CrossFit([names[i] for i in kept], (), finals, logits, prior[kept])


def _with_even_classes(data: TrainingData) -> TrainingData:
    """Give each class a mean weight of 1, which the members' penalties are sized for.

    Like thinning, this shifts every fold's logits alike.
    """
    if np.ptp(data.weights) == 0:
        return data
    means = np.bincount(data.y, data.weights) / np.maximum(np.bincount(data.y), 1)
    return replace(data, weights=data.weights / means[data.y])


def _held_out_logits(data: TrainingData, chains: list[list[Steps]], tests: list[Ints]) -> Floats:
    """Score each fold's rows in `tests` with each member's model for that fold."""
    logits = np.zeros((len(data), len(chains), 1 if data.n_classes == 2 else data.n_classes))

    def score(task: tuple[int, Steps, Ints]) -> None:
        position, steps, rows = task
        logits[rows, position] = Chain(steps).scores(data.take_matrix(rows))

    tasks = [
        (position, steps, test[block])
        for position, member in enumerate(chains)
        for steps, test in zip(member, tests, strict=True)
        for block in row_blocks(len(test), _BLOCK_ROWS)
    ]
    with serial_blas():
        parallel_map(score, tasks)
    return logits


def _audition(
    data: TrainingData, chains: list[list[Steps]], tests: list[Ints], prior: Floats
) -> tuple[Ints, Floats]:
    """Return the members that earn their time, and their logits on every held-out row.

    The first member scores every row, to find the hard ones. All are then judged on those and a
    sample of the rest, and only those that pass score the other rows.
    """
    first, held = _held_out_logits(data, chains[:1], tests), np.concatenate(tests)
    y = data.y[held]
    hardness = hardness_of(first[held, 0], y)
    picks, weights = thin_easy_rows(hardness, y, data.weights[held], _AUDITION_ROWS)
    rows, picked = held[picks], np.zeros(len(data), dtype=np.bool_)
    picked[rows] = True
    others = _held_out_logits(data, chains[1:], [test[picked[test]] for test in tests])[rows]
    with serial_blas():
        sampled = np.hstack([first[rows], others])
        kept = worthwhile_members(sampled, data.y[rows], weights, data.n_classes, prior)
    rest = _held_out_logits(data, [chains[i] for i in kept if i], tests)
    return kept, np.hstack([first, rest]) if kept[0] == 0 else rest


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
    final = scorers[-1]
    if not splits.timed:
        final = Average(tuple(scorers), np.full(len(scorers), 1 / len(scorers)))
    chains: list[list[Steps]] = [[(reading,)] for reading in readings]
    return CrossFit(["estimator"] * len(readings), (final,), chains, logits, np.ones(len(readings)))


class _Prepared:
    """The level numbers and the views that some rows give."""

    def __init__(
        self,
        data: TrainingData,
        rows: Ints,
        members: Mapping[str, Member],
        rng: np.random.Generator,
    ) -> None:
        large = len(data) >= LARGE_TABLE
        self._labels = data.without_columns()
        self.levels = Levels(data, rows, large, rng)
        sample = self.levels.widened(rows[:: 1 + len(rows) // _VIEW_ROWS] if large else rows)
        views = Views(sample, most_slots(sample, large))
        with serial_blas():
            self.views: dict[str, Steps] = {
                m.view: getattr(views, m.view) for m in members.values()
            }
        self.width = views.plain[0].width

    def sample(self, rows: Ints, view: Steps, single: bool) -> TrainingData:
        """Return training rows in a view, built in blocks so that no other copy is held whole."""
        if not view:
            return self.levels.widened(rows)
        for block in row_blocks(len(rows), _BLOCK_ROWS):
            part = Chain(view).scores(self.levels.widened(rows[block]).X)
            if block.start == 0:
                dense = np.empty((len(rows), part.shape[1]), np.float32 if single else np.float64)
            dense[block] = part
        return replace(
            self._labels.take(rows), X=dense, n_values=np.zeros(dense.shape[1], np.int32)
        )

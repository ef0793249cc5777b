"""Scoring rows for LNR, and choosing how many labels to flip."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rarebird._fits import map_fits
from rarebird._types import Floats, Ints
from rarebird.data.folds import Fold, first_rows_of_classes
from rarebird.data.training import TrainingData
from rarebird.learners.foreign import Learner
from rarebird.methods.flips import draw_labels, flip_evidence, rates_at, threshold_for_flips
from rarebird.metrics.decision import rarest_class
from rarebird.metrics.scores import Counts, confusion_matrix, f_beta

# Expected flips, as multiples of the rows outside the largest class.
BUDGETS = np.array([0, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3])
N_FOLDS = 4
# Validating on more rare rows than this would cost time and change little.
_ENOUGH_RARE_ROWS = 500
# Two budgets running that fall this far below the best F1 end the search.
_CLEAR_DROP = 0.05

# Above this size the search tries every other budget, and validates on half as many rare rows.
LARGE_TABLE = 10_000
_COARSE_BUDGETS = np.array([0, *BUDGETS[1::2]])
# It reads only a random share of the table, if a share holds this many rows and rare rows.
_SEARCH_ROWS, _SEARCH_RARE_ROWS = 40_000, 2000
# `_thin` keeps at least about this many of the largest class's easy rows.
_EASY_ROWS = 3000


class FlipModel(NamedTuple):
    """The estimator of flip rates, and whether it must score rows that it did not train on."""

    learn: Learner
    out_of_fold: bool

    def evidence(self, data: TrainingData, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return every row's z-scores and flipping strengths."""
        if not self.out_of_fold:
            return flip_evidence(self.learn(data, rng).score_data(data), data.y)
        # A row that no fold can hold out looks average, and so does not flip.
        probabilities = np.tile(data.class_counts / len(data), (len(data), 1))
        for train, test in data.folds(5, rng):
            scorer = self.learn(data.take(train), rng)
            probabilities[test] = scorer.score_data(data.take(test))
        return flip_evidence(probabilities, data.y)


def expected_flips(budget: float, data: TrainingData) -> float:
    """Turn one of BUDGETS into a number of rows."""
    return float(budget * (len(data) - data.class_counts.max()))


def draw_like(rates: Floats, y: Ints, rng: np.random.Generator) -> Floats:
    """Draw a uniform number for each rate, in a way that ignores what the classes are called."""
    first_rows = first_rows_of_classes(y, rates.shape[1])
    return rng.random(rates.shape)[:, np.argsort(np.argsort(first_rows))]


def search_budget(
    data: TrainingData,
    flip_model: FlipModel,
    learn: Learner,
    may_thin: bool,
    rng: np.random.Generator,
) -> tuple[float, dict[float, float]]:
    """Return the best of BUDGETS, and the cross-validated F1 of each one tried.

    Flips and the flip-rate model see only a fold's training rows, and F1 (macro, for more than
    two classes) is measured on original labels. Too few rows to validate on mean no flips.
    `may_thin` says that to `learn`, a row of weight w is as good as w rows.
    """
    counts = data.class_counts[data.class_counts > 0]
    if counts.min() < 2 or counts.min() == counts.max():
        return 0.0, {}
    is_large = len(data) > LARGE_TABLE
    share = max(_SEARCH_ROWS / len(data), _SEARCH_RARE_ROWS / counts.min())
    if share < 1:
        data = data.take(np.flatnonzero(rng.random(len(data)) < share))
        counts = data.class_counts[data.class_counts > 0]
    grid, enough = (
        (_COARSE_BUDGETS, _ENOUGH_RARE_ROWS / 2) if is_large else (BUDGETS, _ENOUGH_RARE_ROWS)
    )
    # Past this, flips would leave the largest class much smaller than the smallest.
    budgets = [float(b) for b in grid if expected_flips(b, data) <= 0.75 * np.ptp(counts)]
    n_repeats = 1 if is_large else int(np.clip(np.ceil(150 / counts.min()), 1, 3))
    folds = [fold for _ in range(n_repeats) for fold in data.folds(N_FOLDS, rng)]
    # The last folds, because under time they are the best informed.
    folds = folds[-int(np.ceil(N_FOLDS * enough / counts.min())) :]
    if not folds:
        return 0.0, {}
    threads = data.raw is None

    def prepare(fold: Fold, rng: np.random.Generator) -> _Trial:
        train = data.take(fold.train)
        evidence = flip_model.evidence(train, rng)
        flips = _Flips(train.without_columns(), evidence, draw_like(evidence[0], train.y, rng))
        seed, kept = int(rng.integers(2**31)), np.arange(len(train))
        if is_large and may_thin:
            kept, chances = _thin(flips, budgets[-1], rng)
            train = replace(train, weights=train.weights / chances).take(kept)
        return _Trial(flips, kept, train, data.take(fold.test), seed)

    trials = map_fits(prepare, folds, rng, threads)
    scores: list[float] = []
    for budget in budgets:
        confusions = map_fits(partial(_validate, learn, budget), trials, rng, threads)
        counted = Counts.of_confusion(np.sum(confusions, axis=0))
        scores.append(float(f_beta(counted, rarest_class(data.class_counts))))
        if max(scores[-2:]) < max(scores) - _CLEAR_DROP:
            break
    # F1 on a few rare rows is jagged, while the true curve is smooth.
    smooth = np.convolve(np.pad(scores, 1, mode="edge"), [0.25, 0.5, 0.25], mode="valid")
    return budgets[int(smooth.argmax())], dict(zip(budgets, scores, strict=False))


class _Flips(NamedTuple):
    """A fold's training labels, and what flips them. A larger budget only adds flips."""

    rows: TrainingData
    evidence: tuple[Floats, Floats]
    draws: Floats

    def labels(self, budget: float) -> Ints:
        threshold = threshold_for_flips(*self.evidence, expected_flips(budget, self.rows))
        return draw_labels(rates_at(*self.evidence, threshold), self.rows.y, self.draws)


def _thin(flips: _Flips, most: float, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Return the rows of a sample that stands for them all, and every row's chance of being in it.

    Only the largest class is thinned. It keeps any row that can flip, and others with a chance
    that falls with their rank by z-score, so that those near the boundary are nearly all there.
    """
    y, (z_scores, strengths) = flips.rows.y, flips.evidence
    common = np.flatnonzero(y == flips.rows.class_counts.argmax())
    hardness = np.where(strengths > 0, z_scores, -np.inf).max(axis=1)
    chances, n_sure = np.ones(len(y)), 2 * (len(y) - len(common))
    # Shuffled first, so that equal scores do not favour the early rows.
    common = rng.permutation(common)
    chances[common[np.argsort(-hardness[common], kind="stable")]] = np.minimum(
        np.maximum(n_sure / np.arange(1, len(common) + 1), _EASY_ROWS / len(common)), 1
    )
    chances[flips.labels(most) != y] = 1
    return np.flatnonzero(rng.random(len(y)) < chances), chances


class _Trial(NamedTuple):
    """One fold. Every budget shares its random numbers, so budgets differ only in themselves.

    `train` holds the `kept` ones of the rows that `flips` labels.
    """

    flips: _Flips
    kept: Ints
    train: TrainingData
    test: TrainingData
    seed: int


def _validate(learn: Learner, budget: float, trial: _Trial, _: np.random.Generator) -> Floats:
    flips, kept, train, test, seed = trial
    labels = flips.labels(budget)[kept]
    predicted = np.full(len(test), labels[0])
    if labels.min() < labels.max():
        scorer = learn(replace(train, y=labels), np.random.default_rng(seed))
        predicted = scorer.score_data(test).argmax(axis=1)
    return confusion_matrix(test.y, predicted, test.n_classes, test.weights)

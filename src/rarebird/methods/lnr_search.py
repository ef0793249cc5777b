"""Scoring rows for LNR, and choosing how many labels to flip."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rarebird._fits import map_fits
from rarebird._types import Floats, Ints
from rarebird.data.folds import Fold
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
    first_rows = np.full(rates.shape[1], len(y))
    np.minimum.at(first_rows, y, np.arange(len(y)))
    return rng.random(rates.shape)[:, np.argsort(np.argsort(first_rows))]


def search_budget(
    data: TrainingData, flip_model: FlipModel, learn: Learner, rng: np.random.Generator
) -> tuple[float, dict[float, float]]:
    """Return the best of BUDGETS, and the cross-validated F1 of each one tried.

    Flips and the flip-rate model see only a fold's training rows, and F1 (macro, for more than
    two classes) is measured on original labels. Too few rows to validate on mean no flips.
    """
    counts = data.class_counts[data.class_counts > 0]
    if counts.min() < 2 or counts.min() == counts.max():
        return 0.0, {}
    # Past this, flips would leave the largest class much smaller than the smallest.
    budgets = [float(b) for b in BUDGETS if expected_flips(b, data) <= 0.75 * np.ptp(counts)]
    n_repeats = int(np.clip(np.ceil(150 / counts.min()), 1, 3))
    folds = [fold for _ in range(n_repeats) for fold in data.folds(N_FOLDS, rng)]
    # The last folds, because under time they are the best informed.
    folds = folds[-int(np.ceil(N_FOLDS * _ENOUGH_RARE_ROWS / counts.min())) :]
    if not folds:
        return 0.0, {}
    threads = data.raw is None

    def prepare(fold: Fold, rng: np.random.Generator) -> _Trial:
        train = data.take(fold.train)
        evidence = flip_model.evidence(train, rng)
        draws = draw_like(evidence[0], train.y, rng)
        return _Trial(train, data.take(fold.test), evidence, draws, int(rng.integers(2**31)))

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


class _Trial(NamedTuple):
    """One fold. Every budget shares its random numbers, so budgets differ only in themselves."""

    train: TrainingData
    test: TrainingData
    evidence: tuple[Floats, Floats]
    draws: Floats
    seed: int


def _validate(learn: Learner, budget: float, trial: _Trial, _: np.random.Generator) -> Floats:
    train, test, evidence, draws, seed = trial
    threshold = threshold_for_flips(*evidence, expected_flips(budget, train))
    labels = draw_labels(rates_at(*evidence, threshold), train.y, draws)
    predicted = np.full(len(test), labels[0])
    if labels.min() < labels.max():
        scorer = learn(replace(train, y=labels), np.random.default_rng(seed))
        predicted = scorer.score_data(test).argmax(axis=1)
    return confusion_matrix(test.y, predicted, test.n_classes, test.weights)

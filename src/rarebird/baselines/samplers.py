"""imbalanced-learn's samplers on raw tables, and a classifier that trains after any sampler."""

from dataclasses import replace
from typing import Any

import numpy as np
from imblearn.over_sampling import ADASYN, SMOTE, SMOTEN, SMOTENC
from imblearn.over_sampling.base import BaseOverSampler
from imblearn.under_sampling import ClusterCentroids, OneSidedSelection
from sklearn.base import clone

from rarebird._types import ColumnLike, Floats, Ints, Seed, TableLike
from rarebird.baselines.cost import warn_if_slow
from rarebird.baselines.points import Points, as_points, whole_columns
from rarebird.baselines.synthetic import Sample, SyntheticSampler
from rarebird.data.training import TrainingData
from rarebird.learners.base import TableClassifier, make_rng
from rarebird.learners.foreign import ForeignScorer, as_learner, with_raw
from rarebird.learners.lightgbm_classifier import LightGBMClassifier
from rarebird.learners.neighbors.search import nearest_neighbors
from rarebird.methods.sampler_base import TableSampler
from rarebird.scoring.scorer import Scorer

_CENTROID_TERMS_PER_SECOND, _NEIGHBOR_TERMS_PER_SECOND = 2e8, 1e10


class AdaptedSampler(SyntheticSampler):
    """Any of imbalanced-learn's samplers, on a table with categories, blanks and mixed units.

    The sampler sees standardised numbers, blanks at their column's mean, and a slot for each
    common level. A made-up row takes its categories and its blanks from the nearest real row of
    its class, and stays whole in columns of whole numbers.

    Neighbour counts shrink to what the smallest class allows. Where ADASYN finds no hard rows to
    favour, it becomes SMOTE. A `sampling_strategy` dictionary is not supported.

    Parameters
    ----------
    sampler : sampler or None, default=None
        None is SMOTE.
    random_state : int, generator or None, default=None
        Seeds a sampler that has no seed of its own.

    Attributes
    ----------
    sample_indices_, synthetic_mask_ : ndarray
        For each output row: the input row that it is or is nearest to, and whether it is made up.
    """

    def __init__(self, sampler: Any = None, *, random_state: Seed = None) -> None:
        self.sampler = sampler
        self.random_state = random_state

    def _draw(self, data: TrainingData, rng: np.random.Generator) -> Sample:
        sampler = _seeded(SMOTE() if self.sampler is None else self.sampler, rng)
        if isinstance(getattr(sampler, "sampling_strategy", None), dict | list):
            raise ValueError(
                "The sampler sees class numbers, not labels. Give its sampling_strategy as a word "
                "or a ratio."
            )
        if isinstance(sampler, SMOTEN | SMOTENC):
            raise ValueError(
                f"{type(sampler).__name__} would see encoded numbers here, not your columns. Use "
                "SMOTE(), whose rows get valid categories here, or put it in an imbalanced-learn "
                "pipeline with a classifier."
            )
        _warn_of_sampler(sampler, data)
        rows, counts = np.arange(len(data)), data.class_counts
        if np.count_nonzero(counts) < 2:
            return Sample.real(rows, data)
        if isinstance(sampler, BaseOverSampler):
            # A lone row needs a neighbour, and its own copy serves.
            rows = np.append(rows, np.flatnonzero((counts[data.y] == 1) & (counts[0] > 1)))
            data = replace(data, raw=None).take(rows)
        points = as_points(data, standardise=True)
        output, labels = _run(sampler, points.values, data.y)
        kept = getattr(sampler, "sample_indices_", None)
        if kept is not None and np.array_equal(points.values[kept], output):
            return Sample.real(rows[kept], data)
        sample = _trace(data, points, output, labels)
        return sample._replace(rows=rows[sample.rows])


def _seeded(sampler: Any, rng: np.random.Generator) -> Any:
    if isinstance(sampler, type) or not hasattr(sampler, "fit_resample"):
        raise ValueError(f"sampler must be an object with fit_resample; got {sampler!r}.")
    copy, seed = clone(sampler), int(rng.integers(2**31))
    unseeded = copy.get_params().get("random_state", 0) is None
    return copy.set_params(random_state=seed) if unseeded else copy


def _warn_of_sampler(sampler: Any, data: TrainingData) -> None:
    sampler = sampler.sampler if isinstance(sampler, AdaptedSampler) else sampler
    # Each row is measured against a centre for each rare row, many times, or against every row.
    if isinstance(sampler, ClusterCentroids):
        seconds = data.X.size * data.class_counts.min() / _CENTROID_TERMS_PER_SECOND
    elif isinstance(sampler, OneSidedSelection):
        seconds = data.X.size * len(data) / _NEIGHBOR_TERMS_PER_SECOND
    else:
        return
    warn_if_slow(type(sampler).__name__, seconds, data, "Random undersampling (rus) is quick.")


def _run(sampler: Any, points: Floats, y: Ints) -> tuple[Floats, Ints]:
    counts = np.unique(y, return_counts=True)[1]
    own = counts.min() - 1 if isinstance(sampler, BaseOverSampler) else len(y) - 1
    for name, most in (("k_neighbors", own), ("n_neighbors", own), ("m_neighbors", len(y) - 1)):
        if isinstance(wanted := getattr(sampler, name, None), int):
            sampler.set_params(**{name: int(min(wanted, max(most, 1)))})
    try:
        output, labels = sampler.fit_resample(points, y)
    except (RuntimeError, ValueError):
        if type(sampler) is not ADASYN:
            raise
        even = SMOTE(
            sampling_strategy=sampler.sampling_strategy,
            k_neighbors=sampler.n_neighbors,
            random_state=sampler.random_state,
        )
        output, labels = even.fit_resample(points, y)
    return output, labels


def _trace(data: TrainingData, points: Points, output: Floats, labels: Ints) -> Sample:
    """Find which output rows are the input's own, and complete the others."""
    rows, synthetic = np.empty(len(labels), np.int64), np.zeros(len(labels), bool)
    for label in np.unique(labels):
        own, places = np.flatnonzero(data.y == label), np.flatnonzero(labels == label)
        # Samplers put a class's untouched rows first, and in order.
        intact = np.array_equal(output[places[: len(own)]], points.values[own])
        if intact:
            rows[places[: len(own)]], places = own, places[len(own) :]
        if len(places):
            distances, nearest = nearest_neighbors(points.values[own], 1, output[places])
            rows[places], synthetic[places] = own[nearest[:, 0]], intact | (distances[:, 0] > 0)
    made = data.X[rows[synthetic]]
    numbers = points.numbers(output[synthetic])
    made[:, points.numeric] = np.where(np.isnan(made[:, points.numeric]), np.nan, numbers)
    whole = whole_columns(data.X)
    made[:, whole] = made[:, whole].round()
    return Sample(rows, synthetic, made)


class ResampledClassifier(TableClassifier):
    """Resample the training rows, then train any classifier on them.

    Parameters
    ----------
    sampler : sampler or None, default=None
        One of rarebird's, or one of imbalanced-learn's, which runs in an `AdaptedSampler`. None is
        SMOTE. It never sees rows of weight 0; other weights follow their rows.
    estimator : classifier or None, default=None
        None is LightGBM, with smaller leaves below 200 rows. `save` can store the result for any of
        rarebird's classifiers.
    random_state : int, generator or None, default=None
        Seeds whichever of the two has no seed of its own.

    Attributes
    ----------
    estimator_ : the fitted classifier, where that is the user's own.
    """

    def __init__(
        self, sampler: Any = None, estimator: Any = None, *, random_state: Seed = None
    ) -> None:
        self.sampler = sampler
        self.estimator = estimator
        self.random_state = random_state

    def _read_training(
        self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike = None
    ) -> TrainingData:
        return with_raw(super()._read_training(X, y, sample_weight), X, self.estimator)

    def announce_cost(self, data: TrainingData) -> None:
        """Warn if the sampler is one of imbalanced-learn's that would be slow on these rows."""
        _warn_of_sampler(self.sampler, data)

    def fit_scorer(self, data: TrainingData, rng: np.random.Generator) -> Scorer:
        data = data.take(np.flatnonzero(data.weights))
        is_ours = isinstance(self.sampler, TableSampler)
        sampler = _seeded(self.sampler if is_ours else AdaptedSampler(self.sampler), rng)
        if isinstance(sampler, SyntheticSampler):
            sample = sampler.draw(data, make_rng(sampler.random_state)).of(data)
        else:
            rows, labels = sampler._resample(data)
            sample = data.take(rows) if labels is None else replace(data.take(rows), y=labels)
        estimator = self.estimator
        if estimator is None:
            # With its usual 20 rows a leaf, LightGBM could not split a small balanced sample.
            estimator = LightGBMClassifier(min_child_samples=min(20, 1 + len(sample) // 10))
        scorer = as_learner(estimator, data)(sample, rng)
        self.__dict__.pop("estimator_", None)
        if isinstance(scorer, ForeignScorer):
            self.estimator_ = scorer.estimator
        return scorer

"""LNR: relabel majority rows that resemble a smaller class, to move the decision boundary."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import TruncatedSVD

from rarebird._types import ColumnLike, Floats, Ints, Ints32, Seed, TableLike
from rarebird.data.frames import library_of
from rarebird.data.training import TrainingData
from rarebird.learners.base import (
    TableClassifier,
    TableEstimator,
    check_choice,
    check_number,
    make_rng,
)
from rarebird.learners.foreign import ForeignScorer, Learner, as_learner, with_raw
from rarebird.learners.lightgbm_classifier import LightGBMClassifier
from rarebird.learners.mlp import MLPClassifier
from rarebird.methods.flips import draw_labels, rates_at, threshold_for_flips
from rarebird.methods.lnr_search import FlipModel, draw_like, expected_flips, search_budget
from rarebird.methods.sampler_base import Resampling, TableSampler
from rarebird.scoring.scorer import Scorer

_MAX_SPARSE_COLUMNS = 1000


@dataclass(frozen=True)
class _Summarised(Scorer):
    """One of our models behind the SVD of a wide sparse matrix."""

    estimator: TruncatedSVD
    model: Scorer

    @property
    def takes_raw(self) -> bool:
        return True

    def scores(self, X: TableLike) -> Floats:
        return self.model.scores(np.ascontiguousarray(self.estimator.transform(X), np.float64))

    def check(self, n_values: Ints32) -> int:
        return self.model.check(n_values)


class _LabelFlipper(TableEstimator):
    """The flipping that the sampler and the classifier share."""

    estimator: Any
    threshold: float | str
    flip_estimator: Any
    flip_scores: str

    def _read_training(
        self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike = None
    ) -> TrainingData:
        table = X
        if library_of(X) == "scipy" and X.ndim == 2 and X.shape[1] > _MAX_SPARSE_COLUMNS:
            # Our own models read this summary; users' estimators get the sparse matrix itself.
            self._summary = TruncatedSVD(min(64, X.shape[0]), random_state=0)
            table = self._summary.fit_transform(X)
        else:
            self._summary = None
        data = super()._read_training(table, y, sample_weight)
        if self._summary is not None:
            self.n_features_in_ = X.shape[1]
        return with_raw(data, X, self.estimator, self.flip_estimator)

    def _flip(
        self, data: TrainingData, estimator: Any, learn: Learner, rng: np.random.Generator
    ) -> Ints:
        """Return the labels after flipping, and record how they came about.

        "auto" tunes for `estimator`, which `learn` trains.
        """
        check_number("threshold", self.threshold, -np.inf, words=["auto"])
        check_choice("flip_scores", self.flip_scores, ["auto", "training", "out_of_fold"])
        flipper = MLPClassifier() if self.flip_estimator is None else self.flip_estimator
        may_memorise = self.flip_scores == "auto" and not isinstance(flipper, MLPClassifier)
        out_of_fold = may_memorise or self.flip_scores == "out_of_fold"
        flip_model = FlipModel(as_learner(flipper, data), out_of_fold)
        counted = np.flatnonzero(data.weights > 0)
        everyone, data = data, data if len(counted) == len(data) else data.take(counted)
        evidence = flip_model.evidence(data, rng)
        self.cv_scores_: dict[float, float] = {}
        if self.threshold == "auto":
            may_thin = type(estimator) in (MLPClassifier, LightGBMClassifier)
            if type(estimator) is LightGBMClassifier:
                learn = partial(estimator.fit_scorer, rough=True)
            budget, self.cv_scores_ = search_budget(data, flip_model, learn, may_thin, rng)
            self.threshold_ = threshold_for_flips(*evidence, expected_flips(budget, data))
        else:
            self.threshold_ = float(self.threshold)
        rates, labels = rates_at(*evidence, self.threshold_), everyone.y.copy()
        labels[counted] = draw_labels(rates, data.y, draw_like(rates, data.y, rng))
        self.flip_rates_ = np.zeros((len(everyone), data.n_classes))
        self.flip_rates_[counted] = rates
        self.flipped_indices_ = np.flatnonzero(labels != everyone.y)
        return labels


class LNRSampler(_LabelFlipper, TableSampler):
    """Flip the labels of majority rows that look rare (Hu et al., 2025). No row is dropped.

    Parameters
    ----------
    threshold : number or "auto"
        The paper's t: how many deviations above the usual score a row must be before it can
        flip. "auto" picks the expected number of flips, none included, by cross-validated F1.
    estimator : classifier, optional
        What "auto" tunes for: pass the classifier that will train on the output.
    flip_estimator : classifier, optional
        Gives the probabilities behind the flip rates. By default, rarebird's MLP.
    flip_scores : "auto", "training" or "out_of_fold"
        The rows that it scores. "auto" is out of fold for all but rarebird's MLP, since an
        estimator that memorises its training rows would flip none of them.

    Attributes
    ----------
    flip_rates_ : (rows, classes) chances of flipping to each of `classes_`.
    flipped_indices_ : positions of the rows whose label changed.
    threshold_ : the t used; infinity for no flips.
    cv_scores_ : for "auto", the F1 of each number of flips tried, as a multiple of the rare rows.
    """

    def __init__(
        self,
        threshold: float | str = "auto",
        estimator: Any = None,
        flip_estimator: Any = None,
        flip_scores: str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.threshold = threshold
        self.estimator = estimator
        self.flip_estimator = flip_estimator
        self.flip_scores = flip_scores
        self.random_state = random_state

    def _resample(self, data: TrainingData) -> Resampling:
        estimator = MLPClassifier() if self.estimator is None else self.estimator
        labels = self._flip(
            data, estimator, as_learner(estimator, data), make_rng(self.random_state)
        )
        return Resampling(np.arange(len(data)), labels)


class LNRClassifier(_LabelFlipper, TableClassifier):
    """Train any classifier on labels that LNR has flipped. By default, LightGBM.

    The other options and the attributes are `LNRSampler`'s. `estimator_` is the fitted classifier
    where that is the user's own.
    """

    def __init__(
        self,
        estimator: Any = None,
        threshold: float | str = "auto",
        flip_estimator: Any = None,
        flip_scores: str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.flip_estimator = flip_estimator
        self.flip_scores = flip_scores
        self.random_state = random_state

    def fit_scorer(self, data: TrainingData, rng: np.random.Generator) -> Scorer:
        estimator = LightGBMClassifier() if self.estimator is None else self.estimator
        learn = as_learner(estimator, data)
        scorer = learn(replace(data, y=self._flip(data, estimator, learn, rng)), rng)
        self.__dict__.pop("estimator_", None)
        if isinstance(scorer, ForeignScorer):
            self.estimator_ = scorer.estimator
        summary = getattr(self, "_summary", None)
        return scorer if summary is None or scorer.takes_raw else _Summarised(summary, scorer)

"""Training any classifier on a fold's rows, with its own cut or a tuned one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rarebird._types import Floats, Ints, TableLike
from rarebird.data.frames import as_frame
from rarebird.data.labels import match_labels
from rarebird.data.schema import Schema
from rarebird.data.training import TrainingData
from rarebird.evaluation.entrants import Entrant
from rarebird.evaluation.splits import Rows
from rarebird.learners.foreign import (
    ForeignScorer,
    as_learner,
    is_ours,
    seeded_copy,
    side_arguments,
)
from rarebird.rare.classifier import RareClassifier


class Model(NamedTuple):
    """From raw rows to their (rows, classes) probabilities, and to their class numbers."""

    probabilities: Callable[[TableLike], Floats]
    predict: Callable[[TableLike], Ints]


def fit_entrant(entrant: Entrant, train: Rows, goal: str, seed: int) -> Model:
    """Train a fresh copy. `seed` goes to every part that has none of its own."""
    estimator = seeded_copy(entrant.estimator, lambda: seed)
    rare_class = train.classes[train.rare]
    if entrant.tuned and not isinstance(estimator, RareClassifier):
        estimator = RareClassifier(goal, estimator, random_state=seed)
    if isinstance(estimator, RareClassifier):
        keep_columns = estimator.keep_columns or train.keep_columns
        estimator.set_params(rare_class=rare_class, keep_columns=keep_columns)
    return _fit(estimator, train)


def _fit(estimator: Any, train: Rows) -> Model:
    sides, present = side_arguments(estimator, train.sides), np.unique(train.y)
    schema = None
    if sides or is_ours(estimator) or isinstance(estimator, RareClassifier):
        estimator.fit(train.X, train.classes[train.y], **sides)
        scorer = ForeignScorer(estimator, None, present, len(train.classes), given_raw=True)
    else:
        schema, scorer = _fit_on_what_it_reads(estimator, train)

    def read(X: TableLike) -> TableLike:
        return X if schema is None or scorer.takes_raw else schema.encode(as_frame(X))

    def predict(X: TableLike) -> Ints:
        rows = read(X) if scorer.encoding is None else scorer.encoding.scores(read(X))
        labels = np.asarray(getattr(scorer.estimator, "classes_", train.classes[present]))
        return present[match_labels(scorer.estimator.predict(rows), labels)]

    return Model(lambda X: scorer.scores(read(X)), predict)


def _fit_on_what_it_reads(estimator: Any, train: Rows) -> tuple[Schema, ForeignScorer]:
    """Fit a user's estimator on the raw table if it can read that, and else on an encoding."""
    frame, n_classes = as_frame(train.X), len(train.classes)
    schema, weights = Schema.infer(frame), np.ones(frame.n_rows)
    matrix = schema.encode(frame)
    sizes = schema.n_values, n_classes, n_classes
    data = TrainingData(matrix, train.y, weights, *sizes, raw=train.X, classes=train.classes)
    scorer = as_learner(estimator, data)(data, np.random.default_rng(0))
    assert isinstance(scorer, ForeignScorer)
    return schema, scorer

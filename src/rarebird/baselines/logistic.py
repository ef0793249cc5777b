"""Plain logistic regression on raw tables."""

import numpy as np

from rarebird._compiled import serial_blas
from rarebird.baselines.large_logistic import fit_large_logistic
from rarebird.data.training import TrainingData, order_by_size
from rarebird.learners.base import TableClassifier, check_number
from rarebird.learners.dense import fit_dense_encoding
from rarebird.learners.logistic import fit_logistic
from rarebird.scoring.links import Softmax
from rarebird.scoring.scorer import Chain, Scorer

# A Newton step costs the rows times the square of the width.
_MOST_NEWTON_TERMS = 2e7


class LogisticClassifier(TableClassifier):
    """Ridge logistic regression with no rebalancing: the model that any other has to beat.

    Numbers are standardised, and held to their training range. A category's 64 commonest levels
    get a coefficient each, and so does each column's blank.

    Parameters
    ----------
    ridge : float, default=1.0
        The penalty on half the squared coefficients; scikit-learn's 1 / C.
    """

    def __init__(self, ridge: float = 1.0) -> None:
        self.ridge = ridge

    def fit_scorer(self, data: TrainingData, rng: np.random.Generator) -> Scorer:
        check_number("ridge", self.ridge, 1e-9)
        data, order = order_by_size(data)
        encoding = fit_dense_encoding(data.X, data.n_values)
        ridge = float(self.ridge)
        with serial_blas():
            if len(data) * encoding.width**2 > _MOST_NEWTON_TERMS:
                linear = fit_large_logistic(data, encoding, ridge)
            else:
                dense = encoding.scores(data.X)
                linear = fit_logistic(dense, data.y, data.weights, data.n_classes, ridge)
        return Chain((encoding, linear, Softmax(order)))

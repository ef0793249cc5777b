"""Training on a sample, while calibrating, cutting and estimating for the table that it is from."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rarebird._types import Floats, Ints
from rarebird.data.folds import Fold
from rarebird.data.training import TrainingData
from rarebird.rare.crossfit import Splits

_TYPICAL_ROWS = 2000


class Population(NamedTuple):
    """What each row of a sample stands for.

    counts: how many of the table's rows. A row that helped to choose the sample stands for none:
        it is trained on, but never held out.
    training_weights: its weight for the members. These may misstate the classes' sizes, since the
        calibration undoes that.
    """

    counts: Floats
    training_weights: Floats

    def take(self, rows: Ints) -> "Population":
        """Return the given rows."""
        return Population(self.counts[rows], self.training_weights[rows])

    def restrict(self, splits: Splits) -> Splits:
        """Hold out only the rows that stand for some of the table."""
        folds = (Fold(train, test[self.counts[test] > 0]) for train, test in splits.folds)
        return splits._replace(folds=[fold for fold in folds if len(fold.test)])

    def for_training(self, data: TrainingData) -> TrainingData:
        """Return the rows as the members should see them."""
        return replace(data, weights=self.training_weights)

    def for_checking(self, weights: Floats, y: Ints) -> Floats:
        """Scale weights so that a row of the most fully kept class is one row of evidence."""
        return np.asarray(weights / (np.bincount(y, weights) / np.bincount(y)).min())

    def typical_rows(self) -> Ints:
        """Return rows, some more than once, that look like an even sample of the table."""
        totals = np.cumsum(self.counts)
        return np.searchsorted(totals, np.linspace(0, totals[-1], _TYPICAL_ROWS, endpoint=False))

"""Nearest neighbours of a raw table under HVDM."""

from typing import Self

import numpy as np

from rarebird._types import ColumnLike, Floats, Ints, TableLike
from rarebird.data.frames import as_frame
from rarebird.data.schema import as_category
from rarebird.learners.base import TableEstimator, check_choice, check_number
from rarebird.learners.neighbors.hvdm import HVDM


class HVDMNeighbors(TableEstimator):
    """Nearest neighbours under the heterogeneous value difference metric.

    Numbers differ by their gap over four standard deviations, and categories by how differently
    they are spread over the classes. A blank on either side counts as 1. An exact search ranks
    equal distances by row position.

    Parameters
    ----------
    n_neighbors : int, default=15
        How many neighbours `kneighbors` finds, unless it is told otherwise.
    exact : bool, default=False
        Always search exactly. Otherwise more than 20,000 queries among more than 50,000 rows are
        searched approximately where that is quicker, finding at least 95% of the neighbours.

    Attributes
    ----------
    hvdm_ : HVDM
        The fitted deviations and class frequencies.
    n_samples_fit_ : int
        The number of rows that can be neighbours.

    Examples
    --------
    >>> search = HVDMNeighbors(n_neighbors=1).fit([[0.0], [1.0], [5.0]], ["a", "a", "b"])
    >>> search.kneighbors(return_distance=False).ravel().tolist()
    [1, 0, 1]
    """

    def __init__(self, n_neighbors: int = 15, *, exact: bool = False) -> None:
        self.n_neighbors = n_neighbors
        self.exact = exact

    def fit(self, X: TableLike, y: ColumnLike) -> Self:
        """Fit the metric, which needs the labels for its categories, and store the rows."""
        check_number("n_neighbors", self.n_neighbors, 1, whole=True)
        check_choice("exact", self.exact, [True, False])
        data = self._read_training(X, y)
        self.hvdm_ = HVDM.fit(data)
        self._index = self.hvdm_.index(data.X, self.exact)
        self.n_samples_fit_ = len(data)
        return self

    def kneighbors(
        self, X: TableLike = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Floats, Ints] | Ints:
        """Return (distances, indices) of each row's nearest training rows, nearest first.

        Without `X`, the rows are the training rows, and none is its own neighbour.
        """
        self._check_fitted("hvdm_")
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_number("n_neighbors", k, 1, whole=True)
        queries = None if X is None else self.hvdm_.embed(self._read_queries(X))
        distances, indices = self._index.nearest(int(k), queries)
        return (distances, indices) if return_distance else indices

    def _read_queries(self, X: TableLike) -> Floats:
        """Encode rows, keeping new levels apart from the blanks that the schema makes of them."""
        rows, frame = self._read_rows(X), as_frame(X)
        for feature in self.hvdm_.frequencies:
            source = int(self.schema_.sources[feature])
            blank = np.isnan(rows[:, feature])
            if self.schema_.columns[source].kind == "category" and blank.any():
                raw = as_category(frame.column(source))
                has_text = np.array([*map(bool, raw.levels), False])[raw.values]
                rows[blank & has_text, feature] = self.schema_.n_values[feature]
        return rows

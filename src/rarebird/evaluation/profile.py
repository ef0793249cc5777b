"""How hard a table's rare class is, judged by its rows' neighbours."""

from typing import NamedTuple

import numpy as np

from rarebird._types import ColumnLike, TableLike
from rarebird.data.frames import as_frame
from rarebird.data.labels import encode_labels
from rarebird.data.schema import Schema
from rarebird.data.training import TrainingData, check_length, check_not_empty
from rarebird.learners.neighbors.hvdm import HVDM
from rarebird.metrics.decision import rarest_class

_N_NEIGHBORS = 5


class MinorityProfile(NamedTuple):
    """The shares of rare rows with 4 or 5, 2 or 3, 1, and 0 rare rows among their 5 nearest."""

    safe: float
    border: float
    rare: float
    outlier: float


def minority_profile(X: TableLike, y: ColumnLike) -> MinorityProfile:
    """Sort the smallest class's rows into the four kinds of the LNR paper's Table 7.

    Distance is HVDM, which on numbers is Euclidean distance after standardising. Blanks are filled
    as DBU fills them, so that an incomplete row is not taken for an outlier.
    """
    frame = as_frame(X)
    check_not_empty(frame)
    classes, codes, n_declared = encode_labels(y)
    check_length("y", codes, frame.n_rows)
    schema, weights = Schema.infer(frame), np.ones(frame.n_rows)
    # Ties go to the lower row, which in a file sorted by class would favour one class.
    order = np.random.default_rng(0).permutation(frame.n_rows)
    matrix, codes = schema.encode(frame)[order], codes[order]
    data = TrainingData(matrix, codes, weights, schema.n_values, len(classes), n_declared)
    is_rare = codes == rarest_class(data.class_counts)
    index = HVDM.fit(data, fill_blanks=True).index(matrix)
    neighbors = index.nearest_others(_N_NEIGHBORS, np.flatnonzero(is_rare)).indices
    n_rare = is_rare[neighbors].sum(axis=1)
    shares = (np.bincount(n_rare, minlength=_N_NEIGHBORS + 1) / len(n_rare)).tolist()
    return MinorityProfile(sum(shares[4:]), sum(shares[2:4]), shares[1], shares[0])

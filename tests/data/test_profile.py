import numpy as np
import pytest

from rarebird.data.profile import Profile
from rarebird.data.schema import Column, Schema


def naive_summary(column, is_category):
    known = column[~np.isnan(column)]
    if not len(known):
        return [0, 0, 0, 0, 1, 1 / len(column)]
    values, counts = np.unique(known, return_counts=True)
    middle, low, high = np.quantile(known, [0.5, 0.005, 0.995], method="nearest")
    sizes = np.abs(known[known != 0])
    return [
        values[counts.argmax()] if is_category else middle,
        low,
        high,
        np.quantile(sizes, 0.5, method="nearest") if len(sizes) else 0,
        np.isnan(column).mean(),
        counts.max() / len(column),
    ]


@pytest.mark.parametrize("n_rows", [1, 2, 7, 50, 1200])
def test_a_profile_equals_numpys_summaries(n_rows):
    rng = np.random.default_rng(n_rows)
    X = rng.normal([0, -9, 9, 0, 0, 0, 0], 2, (n_rows, 7))
    X[:, 3], X[:, 4], X[:, 5], X[:, 6] = X[:, 3].round(), 0, np.nan, rng.integers(3, size=n_rows)
    X[rng.random(X.shape) < 0.2] = np.nan
    columns = [Column(str(i), "number") for i in range(6)] + [Column("c", "category", tuple("abc"))]
    expected = [naive_summary(column, i == 6) for i, column in enumerate(X.T)]
    assert np.transpose(Profile.of(X, Schema(tuple(columns), named=True))).tolist() == expected

"""Small seeded tables that several test modules share."""

import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer


def gaussians(n_rows, rare_share, gap, n_columns=4, seed=0):
    """Two unit Gaussians whose centres are `gap` apart. Label 1 is rare."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) < round(rare_share * n_rows)).astype(int)
    return rng.normal(size=(n_rows, n_columns)) + y[:, None] * gap / np.sqrt(n_columns), y


def mixed_table(n_rows=400, blank_share=0.2, seed=0):
    """Numbers, categories, booleans, blanks and an empty column. A tenth of the rows are fraud."""
    rng = np.random.default_rng(seed)
    rare = rng.permutation(np.arange(n_rows) < n_rows // 10)
    shops = np.where(rare & (rng.random(n_rows) < 0.7), 0, rng.integers(0, 4, n_rows))
    columns = {
        "amount": np.round(np.exp(rng.normal(size=n_rows) + 2 * rare), 2),
        "age": rng.integers(18, 80, n_rows).astype(float),
        "shop": np.array(["Web", "North", "South", "Old Town"])[shops],
        "member": rng.random(n_rows) < np.where(rare, 0.2, 0.6),
    }
    table = pl.DataFrame(
        [
            pl.Series(name, values).set(pl.Series(rng.random(n_rows) < blank_share), None)
            for name, values in columns.items()
        ]
    )
    empty = pl.lit(None, pl.Float64).alias("unused")
    return table.with_columns(empty), np.where(rare, "fraud", "ok")


def skip_unless_sklearn_reads(X):
    """Old releases of scikit-learn cannot pick a polars frame's columns by name."""
    try:
        make_column_transformer(("passthrough", [X.columns[0]])).fit(X)
    except AttributeError:
        pytest.skip("This scikit-learn cannot read this frame.")

"""A table whose rows' true chances of being rare are known, and ways to cut it into parts."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
from scipy.special import expit


def make_payments(n_rows, seed=0, base=-7.5):
    """Return the table, with about 1% fraud, and each row's true chance of it."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((4, n_rows))
    channel = rng.choice(["shop", "web", "phone"], n_rows, p=[0.6, 0.3, 0.1])
    blank = rng.random(n_rows) < 0.1
    chance = expit(base + 2 * x[0] + np.abs(x[1]) + (channel == "web") + blank)
    table = pd.DataFrame(
        {
            "amount": x[0],
            "speed": x[1],
            "age": np.where(blank, np.nan, x[2]),
            "noise": x[3],
            "channel": channel,
            "fraud": np.where(rng.random(n_rows) < chance, "yes", "no"),
        }
    )
    return table, chance


def in_parts(table, n_parts=6):
    return dd.from_pandas(table, npartitions=n_parts)


def of_parts(parts):
    """Keep each part exactly as it is typed."""
    return dd.from_map(
        _pick, range(len(parts)), args=[tuple(parts)], meta=parts[0][:0], enforce_metadata=False
    )


def _pick(position, parts):
    return parts[position]

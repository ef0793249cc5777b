"""Reading and writing a large CSV, against polars and pandas, which check nothing."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from timing import report, seconds

from rarebird.data.read import read_sheet, read_table
from rarebird.data.write import write_table

N_ROWS = 500_000


def make_table(rng):
    numbers = {f"x{i}": rng.normal(size=N_ROWS).round(5) for i in range(12)}
    counts = {f"n{i}": rng.integers(0, 5000, N_ROWS) for i in range(4)}
    words = {f"c{i}": rng.choice([f"kind {k}" for k in range(30)], N_ROWS) for i in range(3)}
    day = np.datetime64("2020-01-01") + rng.integers(0, 2000, N_ROWS)
    return pl.DataFrame({**numbers, **counts, **words, "day": day})


def make_shape(shape, n_rows, rng):
    if shape in ("numeric", "500 columns"):
        return pl.DataFrame(rng.normal(size=(n_rows, 20 if shape == "numeric" else 500)).round(5))
    words = pl.Series([f"kind {k}" for k in range(30 if shape == "mixed" else 5000)])
    table = pl.DataFrame(rng.normal(size=(n_rows, 10)).round(5)).with_columns(
        **{f"n{i}": rng.integers(0, 5000, n_rows) for i in range(5)},
        **{f"c{i}": words.gather(rng.integers(0, len(words), n_rows)) for i in range(5)},
    )
    share = 0.1 * (shape == "mixed")
    return table.with_columns(c.set(pl.Series(rng.random(n_rows) < share), None) for c in table)


def against_pandas(path, rng):
    for shape in ("numeric", "mixed", "many categories", "500 columns"):
        for n_rows in (1000, 40_000 if shape == "500 columns" else 1_000_000):
            make_shape(shape, n_rows, rng).write_csv(path)
            ours, theirs = (seconds(partial(read, path)) for read in (read_table, pd.read_csv))
            yield report(f"Read {shape}, {n_rows:,} rows", ours, "pandas", theirs, 2)


def main():
    rng = np.random.default_rng(0)
    table = make_table(rng)
    scores = pl.DataFrame({"probability": rng.random(N_ROWS)})
    with tempfile.TemporaryDirectory() as folder:
        clean, german, output = (Path(folder, f"{name}.csv") for name in ("a", "b", "c"))
        table.write_csv(clean)
        table.write_csv(german, separator=";", decimal_comma=True, date_format="%d.%m.%Y")
        assert read_table(clean).equals(table) and read_table(german).equals(table)
        sheet = read_sheet(clean)
        german_options = {"separator": ";", "decimal_comma": True, "try_parse_dates": True}
        tasks = {
            "Read a clean CSV": (
                lambda: read_table(clean),
                lambda: pl.read_csv(clean, try_parse_dates=True),
            ),
            "Read semicolons and decimal commas": (
                lambda: read_table(german),
                lambda: pl.read_csv(german, **german_options),
            ),
            "Write the rows with a score": (
                lambda: write_table(output, sheet, scores),
                lambda: table.hstack(scores).write_csv(output),
            ),
        }
        met = [
            report(f"{task}, {N_ROWS:,} x 20", seconds(ours), "polars", seconds(theirs), 0.3)
            for task, (ours, theirs) in tasks.items()
        ]
        met += against_pandas(clean, rng)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

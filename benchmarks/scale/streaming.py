"""Peak memory and time of `rarebird predict` at two lengths of file. Needs Linux or macOS.

Usage: python benchmarks/scale/streaming.py [ROWS ROWS]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LENGTHS = (500_000, 5_000_000)
TRAINING_ROWS = 20_000
PART_ROWS = 250_000
MOST_GROWTH = 1.5
COMMAND = [sys.executable, "-m", "rarebird"]


def make_rows(n_rows, seed):
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(seed)
    rare = rng.random(n_rows) < 0.03
    numbers = {f"x{i}": (rng.normal(size=n_rows) + rare * (i < 5)).round(4) for i in range(12)}
    counts = {f"n{i}": rng.integers(0, 5000, n_rows) for i in range(3)}
    kinds = pl.Series([f"kind {k}" for k in range(30)])
    words = {f"c{i}": kinds.gather(rng.integers(0, 30, n_rows)) for i in range(2)}
    day = np.datetime64("2020-01-01") + rng.integers(0, 2000, n_rows)
    table = pl.DataFrame({**numbers, **counts, **words, "day": day, "fraud": rare})
    return table.with_columns(id=pl.format("T{}-{}", seed, pl.int_range(n_rows)))


def write_inputs(folder, lengths):
    import polars as pl

    make_rows(TRAINING_ROWS, 0).write_csv(folder / "train.csv")
    for n_rows in lengths:
        starts = range(0, n_rows, PART_ROWS)
        rows = pl.concat(make_rows(min(PART_ROWS, n_rows - at), 1 + at) for at in starts)
        rows.write_csv(folder / f"{n_rows}.csv")
        rows.write_parquet(folder / f"{n_rows}.parquet")


def measure(*arguments):
    """Return a command's summary, its wall time, and its peak resident memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen([*COMMAND, *map(str, arguments), "--json"], stdout=subprocess.PIPE)
    summary = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"rarebird {arguments[0]} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return json.loads(summary), time.perf_counter() - start, peak / 1e6


def main(lengths):
    met = []
    with tempfile.TemporaryDirectory() as name:
        folder, model = Path(name), Path(name, "model.rarebird")
        # A child's peak starts from its parent's, so this process never holds a table.
        subprocess.run([sys.executable, __file__, "--write", name, *map(str, lengths)], check=True)
        measure("fit", folder / "train.csv", "--target", "fraud", "--model", model)
        measure("predict", model, folder / "train.csv", "--output", folder / "out.csv")
        for kind in ("csv", "parquet"):
            peaks = []
            for n_rows in lengths:
                data, output = folder / f"{n_rows}.{kind}", folder / f"out.{kind}"
                summary, seconds, peak = measure("predict", model, data, "--output", output)
                assert summary["rows"] == n_rows
                peaks.append(peak)
                print(
                    f"{kind}, {n_rows:,} x 20, {data.stat().st_size / 1e6:,.0f} MB: "
                    f"{seconds:.1f} s, peak memory {peak:,.0f} MB",
                    flush=True,
                )
            met.append(peaks[-1] <= MOST_GROWTH * peaks[0])
            verdict = "met" if met[-1] else "MISSED"
            print(f"  memory grew {peaks[-1] / peaks[0]:.2f}x (at most {MOST_GROWTH}x, {verdict})")
    return 0 if all(met) else 1


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        write_inputs(Path(sys.argv[2]), list(map(int, sys.argv[3:])))
    else:
        sys.exit(main(list(map(int, sys.argv[1:])) or LENGTHS))

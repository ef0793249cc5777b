"""Fit on a table that no worker could hold, on a local Dask cluster. Linux only.

python benchmarks/scale/cluster.py [--rows 20000000]

The table is written once, under .cache/, and reused.
"""

import argparse
import os
import re
import signal
import threading
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.metrics import average_precision_score

from rarebird import RareClassifier, distributed

FILE_ROWS = 200_000
N_NUMBERS = 28
CACHE = Path(__file__).parents[2] / ".cache" / "cluster"
CHANNELS = np.array(["shop", "web", "phone", "post", "kiosk"])


def make_rows(seed):
    """One file's rows: 28 numbers, one with blanks, a category, and about 0.3% rare labels."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((N_NUMBERS, FILE_ROWS), dtype=np.float32)
    channel = rng.integers(len(CHANNELS), size=FILE_ROWS)
    blank = rng.random(FILE_ROWS) < 0.1
    logit = (
        2 * x[0] + 1.2 * x[1] * x[2] + 1.5 * np.sin(2 * x[3]) + np.abs(x[4]) + 0.4 * x[5:9].sum(0)
    )
    logit += (channel == 1) + 0.7 * blank - 10.4
    x[9, blank] = np.nan
    return pl.DataFrame({f"x{index}": column for index, column in enumerate(x)}).with_columns(
        channel=CHANNELS[channel], fraud=(rng.random(FILE_ROWS) < expit(logit)).astype(np.int8)
    )


def files(n_rows, seed):
    paths = [
        CACHE / f"seed-{seed}" / f"{index:04}.parquet" for index in range(-(-n_rows // FILE_ROWS))
    ]
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    for index, path in enumerate(paths):
        if not path.exists():
            make_rows([seed, index]).write_parquet(path.with_suffix(".tmp"), compression="lz4")
            path.with_suffix(".tmp").replace(path)
    return [str(path) for path in paths]


def peak_bytes():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def kill_midway(client, n_files, killed, finished):
    """Kill a worker outright once half of the last pass is done, and lose what it holds."""
    workers = client.run(os.getpid)
    while not finished.wait(0.1):
        held = {key: on for key, on in client.who_has().items() if on and "drawing-" in str(key)}
        if len(held) >= n_files / 2:
            victim = next(iter(held.values()))[0]
            os.kill(workers[victim], signal.SIGKILL)
            killed.append(sum(victim in on for on in held.values()))
            return


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--both", type=int, default=2_000_000, help="rows for one machine too")
    parser.add_argument("--fresh", type=int, default=2_000_000, help="rows to measure AP on")
    parser.add_argument("--cap", type=int, default=1000, help="each worker's memory, in MB")
    options = parser.parse_args()
    paths, fresh = files(options.rows, 0), pl.read_parquet(files(options.fresh, 1))
    few = paths[: -(-options.both // FILE_ROWS)]
    in_memory = len(paths) * pl.read_parquet(paths[0]).estimated_size()
    on_disk = sum(Path(path).stat().st_size for path in paths)
    sizes = f"{in_memory / 1e6:,.0f} MB in memory, {on_disk / 1e6:,.0f} MB on disk"
    print(f"{len(paths) * FILE_ROWS:,} rows: {sizes}")

    def fit(paths):
        return distributed.fit(RareClassifier(random_state=0), dd.read_parquet(paths), "fraud")

    def measure(model):
        scores = model.predict_proba(fresh)[:, 1]
        return scores, 100 * average_precision_score(fresh["fraud"], scores)

    # Compiling is no part of the time: this fills the cache, for the workers too.
    distributed.fit(RareClassifier(), dd.read_parquet(paths[0]), "fraud", max_rows=100_000)
    with distributed.connect("local", 2, options.cap * 1_000_000) as client:
        before = set(client.run(os.getpid).values())
        start = time.perf_counter()
        model = fit(paths)
        seconds = time.perf_counter() - start
        peak = max(client.run(peak_bytes).values())
        n_restarted = len(set(client.run(os.getpid).values()) - before)
        print(
            f"Two workers capped at {options.cap:,} MB each: "
            f"peak {peak / 1e6:,.0f} MB, {n_restarted} restarted"
        )
        print(f"Fit in {seconds:.1f} s. {model.findings_[0].message}")
        scores, ap = measure(model)
        estimate = "{:.2f} ({:.2f} to {:.2f})".format(
            *np.multiply(100, model.estimate_["average_precision"])
        )
        print(f"AP on {len(fresh):,} fresh rows: {ap:.2f}; the model's own estimate: {estimate}")
        print(
            f"Mean probability {scores.mean():.4%}, share of rare rows {fresh['fraud'].mean():.4%}",
            flush=True,
        )

        killed, finished = [], threading.Event()
        killer = threading.Thread(target=kill_midway, args=(client, len(paths), killed, finished))
        killer.start()
        try:
            survivor = fit(paths)
        finally:
            finished.set()
            killer.join()
        some = fresh[:FILE_ROWS]
        same = np.array_equal(survivor.predict_proba(some), model.predict_proba(some))
        same &= survivor.estimate_.to_dict() == model.estimate_.to_dict()
        same &= survivor.threshold_ == model.threshold_
        fate = f"A worker killed with {killed[0]} parts' samples" if killed else "NO WORKER KILLED"
        print(f"{fate}: {'the same model' if same else 'ANOTHER MODEL'}", flush=True)
        ours = ap if few == paths else measure(fit(few))[1]

    table = pl.read_parquet(few)
    _, theirs = measure(RareClassifier(random_state=0).fit(table.drop("fraud"), table["fraud"]))
    verdict = "met" if ours >= theirs - 1 else "MISSED"
    print(
        f"AP at {len(table):,} rows: cluster {ours:.2f}, one machine {theirs:.2f} "
        f"(target: within 1 point, {verdict})"
    )


if __name__ == "__main__":
    main()

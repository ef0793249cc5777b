"""RareClassifier on large tables with 1% rare rows, beside LightGBM with a five-fold cut.

Usage: python benchmarks/scale/million.py [numeric | growth | mixed | categories | wide ...]

Each fit has a fresh process. Its memory is the growth of the peak resident size from just before
the table is loaded, so the table itself counts. That is read from /proc, which needs Linux.
"""

import argparse
import pickle
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from lightgbm import LGBMClassifier
from sklearn.metrics import average_precision_score, precision_recall_curve
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from rarebird import RareClassifier, audit_labels
from rarebird._compiled import thread_count

sys.path.append(str(Path(__file__).parents[1] / "speed"))
from timing import report, seconds

# Each shape's rows, numeric columns, the levels of its text columns, and its share of blanks.
SHAPES = {
    "numeric": (1_000_000, 30, (), 0),
    "mixed": (1_000_000, 22, (2, 4, 6, 10, 15, 25, 40, 80), 0.1),
    "categories": (1_000_000, 24, (12, 1500, 2500, 4000, 6000, 10_000), 0),
    "wide": (100_000, 500, (), 0),
}
FRESH_ROWS = 100_000
BATCH_ROWS = 20_000


def make_table(shape, n_rows, seed):
    """The rare rows are the top of a noisy risk with slopes, bends, products and thresholds."""
    _, n_numbers, levels, blank_share = SHAPES[shape]
    rules, rng = np.random.default_rng(70), np.random.default_rng([71, seed])
    X = rng.standard_normal((n_rows, n_numbers))
    X[:, 1::2] += 0.5 * X[:, ::2]
    risk = X[:, :12] @ rules.normal(scale=0.3, size=12) + rng.logistic(scale=0.4, size=n_rows)
    risk += 0.6 * X[:, 12] * X[:, 14] + np.cos(2 * X[:, 15]) + 0.4 * np.abs(X[:, 16] - X[:, 2])
    risk += 2 * ((X[:, 17] > 1) & (X[:, 18] < -0.5)) + 1.5 * (np.abs(X[:, 19] - 1) < 0.2)
    X[:, ::4] = np.exp(X[:, ::4])
    if levels:
        X = pd.DataFrame(X).add_prefix("n")
        for n_levels in levels:
            codes = (n_levels * rng.random(n_rows) ** 2).astype(int)
            risk += rules.normal(scale=0.4, size=n_levels)[codes]
            X[f"t{n_levels}"] = pd.array([f"level {n}" for n in range(n_levels)], "str")[codes]
        X = X.mask(rng.random(X.shape) < blank_share)
    return X, (risk > np.quantile(risk, 0.99)).astype(np.int64)


def fit_ours(X, y):
    return RareClassifier(random_state=0).fit(X, y)


def fit_lightgbm(X, y):
    """Choose a cut from five folds' held-out scores, and then refit on every row."""
    X, model = for_lightgbm(X), LGBMClassifier(n_jobs=thread_count(), random_state=0, verbose=-1)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_val_predict(model, X, y, cv=folds, method="predict_proba")[:, 1]
    precision, recall, cuts = precision_recall_curve(y, scores)
    model.cut_ = cuts[np.argmax((precision * recall / (precision + recall + 1e-12))[:-1])]
    return model.fit(X, y)


def for_lightgbm(X):
    if isinstance(X, np.ndarray):
        return X
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))


def resident_bytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(field))


def measure_here(fit, path):
    warnings.simplefilter("ignore")
    fit(
        make_table("mixed", 2000, 0)[0].iloc[:, 20:25], np.arange(2000) % 10 == 0
    )  # Loads the compiled code.
    Path("/proc/self/clear_refs").write_text("5")  # Resets this process's own peak.
    before = resident_bytes("VmRSS")
    with path.open("rb") as file:
        X, y = pickle.load(file)
    start = time.perf_counter()
    model = fit(X, y)
    return time.perf_counter() - start, resident_bytes("VmHWM") - before, model


def measure(fit, X, y):
    """Return the fit's seconds, its peak memory in bytes, and the model."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.pickle")
        with path.open("wb") as file:
            pickle.dump((X, y), file, protocol=5)
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(measure_here, fit, path).result()


def containers(shape):
    """The forms in which our fit is given the table. LightGBM gets the first."""
    if shape == "numeric":
        return {"float64": np.asarray, "float32": partial(np.asarray, dtype=np.float32)}
    if shape == "wide":
        return {"float64": np.asarray}
    return {"pandas": pd.DataFrame, "polars": pl.from_pandas}


def size_of(X):
    if isinstance(X, pd.DataFrame):
        return X.memory_usage(deep=True).sum()
    return X.nbytes if isinstance(X, np.ndarray) else X.estimated_size()


def compare(shape, scale):
    X, y = make_table(shape, round(SHAPES[shape][0] * scale), 1)
    X_new, y_new = make_table(shape, FRESH_ROWS, 2)
    theirs, their_memory, peer = measure(fit_lightgbm, X, y)
    their_ap = average_precision_score(y_new, peer.predict_proba(for_lightgbm(X_new))[:, 1])
    for form, convert in containers(shape).items():
        table = convert(X)
        ours, memory, model = measure(fit_ours, table, y)
        yield report(f"Fit, {shape} {len(y):,} x {X.shape[1]}, {form}", ours, "LightGBM", theirs, 2)
        ap = average_precision_score(y_new, model.predict_proba(convert(X_new))[:, 1])
        print(f"  AP on fresh rows: ours {ap:.3f}, LightGBM {their_ap:.3f}")
        print(
            f"  peak memory: ours {memory / 1e6:,.0f} MB, {memory / size_of(table):.1f}x the "
            f"table's, LightGBM {their_memory / 1e6:,.0f} MB"
        )
        print("  members:", ", ".join(n for n, share in model.member_weights_.items() if share))
        yield ap >= their_ap
        if shape == "numeric":
            yield memory < 4 * size_of(table)
        if (shape, form) == ("numeric", "float64"):
            yield compare_scoring(model, peer, X_new)


def compare_scoring(model, peer, X):
    def one_by_one(fitted):
        return seconds(lambda: [fitted.predict_proba(row[None]) for row in X[:500]]) / 500

    ours, theirs = (seconds(partial(m.predict_proba, X[:BATCH_ROWS]), 5) for m in (model, peer))
    print(f"Score {BATCH_ROWS:,} rows: ours {ours * 1e3:.1f} ms, LightGBM {theirs * 1e3:.1f} ms")
    return report("Score one NumPy row", one_by_one(model), "LightGBM", one_by_one(peer), 2)


def growth(scale):
    sizes = round(40_000 * scale), round(400_000 * scale)
    tables = [make_table("numeric", n_rows, 3) for n_rows in sizes]
    fit_ours(*make_table("numeric", 2500, 0))
    for name, run in ("RareClassifier", fit_ours), ("audit_labels", audit_labels):
        few, many = (seconds(partial(run, *table), 1, warm_up=False) for table in tables)
        print(
            f"{name}: {few:.1f} s at {sizes[0]:,} rows, {many:.1f} s at {sizes[1]:,}, "
            f"{many / few:.1f}x (target 12x at most)"
        )
        yield many <= 12 * few


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["numeric", "growth"])
    parser.add_argument("--scale", type=float, default=1.0, help="a multiple of the usual rows")
    arguments = parser.parse_args()
    if unknown := {*arguments.parts} - {*SHAPES, "growth"}:
        parser.error(f"{unknown.pop()!r} is not one of growth, {', '.join(SHAPES)}")
    warnings.simplefilter("ignore")
    met = [
        verdict
        for part in arguments.parts
        for verdict in (
            growth(arguments.scale) if part == "growth" else compare(part, arguments.scale)
        )
    ]
    sys.exit(int(not all(met)))

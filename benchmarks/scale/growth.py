"""How time grows with the rows, and what the approximate neighbour search gives up for that.

python benchmarks/scale/growth.py [growth] [recall] [accuracy] [million] [--rows 400000]

Without a part it runs the first three. `--only` picks methods or tables by name.
"""

import argparse
import sys
import time
from functools import partial
from pathlib import Path

import faiss
import numpy as np
from sklearn.metrics import balanced_accuracy_score

from rarebird import (
    DBUBoostClassifier,
    DBUSampler,
    HVDMNeighbors,
    LNRClassifier,
    LNRSampler,
    RareClassifier,
    audit_labels,
)
from rarebird.data.frames import as_frame, take_rows
from rarebird.data.schema import Schema
from rarebird.data.synthetic import make_gaussians
from rarebird.data.training import TrainingData
from rarebird.learners.neighbors.approximate import MOST_EXACT_POINTS, RECALL
from rarebird.methods.boosting import boost_m2
from rarebird.methods.dbu import analyse

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("speed", "sweep")]
from tables import make_table
from timing import seconds

K = 15
N_CHECKED = 4000
N_SEEDS = 16


def gaussians(n_rows, n_columns=30):
    """Independent columns are the hard case for any neighbour search."""
    return make_gaussians(n_rows, n_columns, distance=2.5, rare_share=0.01, random_state=n_rows + 7)


def clusters(n_rows):
    """Sixty clusters of very different sizes and spreads."""
    (X, y), rng = gaussians(n_rows, 24), np.random.default_rng(8)
    cluster = rng.choice(60, n_rows, p=rng.dirichlet(np.full(60, 0.5)))
    return X * rng.lognormal(0, 0.7, (60, 24))[cluster] + rng.normal(0, 3, (60, 24))[cluster], y


def duplicates(n_rows):
    """Half the rows are copies, and a few rows have thousands."""
    (X, y), rng = gaussians(n_rows, 20), np.random.default_rng(9)
    rows = np.where(rng.random(n_rows) < 0.5, rng.zipf(1.2, n_rows) % n_rows, np.arange(n_rows))
    return X[rows], y[rows]


def swept(kind, n_rows):
    table = make_table(kind, n_rows, Path())
    return table.X, table.y


TABLES = {
    "gaussians": gaussians,
    "gaussians-20": partial(gaussians, n_columns=20),
    "clusters": clusters,
    "duplicates": duplicates,
    **{kind: partial(swept, kind) for kind in ("numeric", "mixed", "categories")},
    "wide": lambda n_rows: swept("wide", n_rows // 4),
}
METHODS = {
    "RareClassifier": RareClassifier(random_state=0).fit,
    "audit_labels": partial(audit_labels, random_state=0),
    "LNRSampler": LNRSampler(random_state=0).fit_resample,
    "LNRClassifier": LNRClassifier(random_state=0).fit,
    "DBUSampler": DBUSampler().fit_resample,
    "DBUBoostClassifier": DBUBoostClassifier(random_state=0).fit,
}
GROWTH_LIMITS = dict.fromkeys(list(METHODS)[:4], 12) | {"DBUBoostClassifier": 25}


def timed(run, *arguments):
    start = time.perf_counter()
    result = run(*arguments)
    return result, time.perf_counter() - start


def verdict(text, met):
    print(f"{text}: {'met' if met else 'MISSED'}", flush=True)
    return met


def growth(n_rows, chosen):
    small, large = gaussians(n_rows // 10), gaussians(n_rows)
    for name in chosen(GROWTH_LIMITS):
        before = seconds(partial(METHODS[name], *small), repeats=2)
        after, limit = timed(METHODS[name], *large)[1], GROWTH_LIMITS[name]
        yield verdict(
            f"{name}, {n_rows // 10:,} to {n_rows:,} x 30: {before:.2f} s to {after:.2f} s, "
            f"{after / before:.1f}x (at most {limit}x)",
            after / before <= limit,
        )


def million(n_rows, chosen):
    table = gaussians(1_000_000)
    for name in chosen(list(METHODS)[2:]):
        spent = timed(METHODS[name], *table)[1]
        yield verdict(f"{name}, 1,000,000 x 30: {spent:.1f} s (at most 60 s)", spent <= 60)


def recall(n_rows, chosen):
    """A neighbour counts as found if it is no farther than the true K-th."""
    for name in chosen(TABLES):
        X, y = TABLES[name](n_rows)
        search = HVDMNeighbors(K)
        (distances, _), spent = timed(lambda: search.fit(X, y).kneighbors())  # noqa: B023
        rows = np.random.default_rng(1).choice(len(y), N_CHECKED, replace=False)
        # Each of these rows finds itself too.
        exact = HVDMNeighbors(K + 1, exact=True).fit(X, y)
        radii = exact.kneighbors(take_rows(X, rows))[0][:, -1:]
        found = (distances[rows] <= radii).mean()
        points = search.hvdm_.embed(search.schema_.encode(as_frame(X))) * search.hvdm_.metric.scales
        peer = "FAISS takes no blanks"
        if not np.isnan(points).any():
            theirs, n_lists, n_probes = min(
                faiss_ivf(points, rows, radii, found, int(lists * len(y) ** 0.5))
                for lists in (1, 4)
            )
            peer = (
                f"FAISS IVF about {theirs:.1f} s ({n_probes} of {n_lists} lists), "
                f"{theirs / spent:.1f}x"
            )
        yield verdict(
            f"Neighbours, {name}, {len(y):,} x {X.shape[1]}: {spent:.1f} s; {peer}; "
            f"recall {found:.3f} (at least {RECALL})",
            found >= RECALL,
        )


def faiss_ivf(points, rows, radii, target, n_lists):
    """Return the seconds for every row at the fewest probes that reach `target`, and the settings.

    Querying is timed on `rows` and scaled up. Finding the number of probes is not counted.
    """
    single = points.astype(np.float32)
    index = faiss.index_factory(single.shape[1], f"IVF{n_lists},Flat")
    index.cp.max_points_per_centroid, index.cp.min_points_per_centroid = 40, 1
    building = timed(lambda: (index.train(single), index.add(single)))[1]

    def attempt(n_probes):
        index.nprobe = n_probes
        (_, found), spent = timed(index.search, single[rows], K + 1)
        gaps = np.linalg.norm(points[found[:, 1:]] - points[rows, None], axis=2)
        return (gaps <= radii * (1 + 1e-9)).mean() >= min(target, 0.999), spent

    low, high = 0, 1
    while not (outcome := attempt(high))[0] and high < n_lists:
        low, high = high, 2 * high
    while high - low > max(1, high // 16):
        middle = (low + high) // 2
        if (narrower := attempt(middle))[0]:
            high, outcome = middle, narrower
        else:
            low = middle
    return building + outcome[1] * len(points) / len(rows), n_lists, high


def accuracy(n_rows, chosen):
    """DBUBoost with its defaults. One search serves every seed, since DBU draws nothing."""
    for name in chosen(["gaussians", "mixed"]):
        X, y = TABLES[name](n_rows + 200_000)
        schema = Schema.infer(frame := as_frame(X))
        table = TrainingData(schema.encode(frame), y, np.ones(len(y)), schema.n_values, 2, 2)
        train, test = (table.take(rows) for rows in np.split(np.arange(len(y)), [n_rows]))
        rough, exact = (boosted_scores(train, test, exact) for exact in (False, True))
        gap, error = (rough - exact).mean(), (rough - exact).std(ddof=1) / N_SEEDS**0.5
        yield verdict(
            f"DBUBoost's balanced accuracy, {name}, {n_rows:,} rows, {N_SEEDS} seeds: "
            f"{rough.mean():.2f} approximate, {exact.mean():.2f} exact, "
            f"{gap:+.2f} ± {error:.2f} (within 0.5)",
            abs(gap) <= 0.5,
        )


def boosted_scores(train, test, exact):
    defaults = DBUBoostClassifier()
    analysis = analyse(train, defaults.k_majority, defaults.k_minority, exact)

    def score(rng):
        model = boost_m2(train, lambda _: analysis.draw_rows(rng), None, defaults.n_estimators, rng)
        return 100 * balanced_accuracy_score(test.y, model.score_data(test).argmax(axis=1))

    return np.array([score(np.random.default_rng(seed)) for seed in range(N_SEEDS)])


def main():
    parts = {part.__name__: part for part in (growth, recall, accuracy, million)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--rows", type=int, default=400_000)
    parser.add_argument("--only", nargs="+", choices=[*METHODS, *TABLES], metavar="NAME")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown part {unknown.pop()!r}; the parts are {', '.join(parts)}")

    def chosen(names):
        return [name for name in names if not options.only or name in options.only]

    DBUBoostClassifier().fit(*gaussians(MOST_EXACT_POINTS + 2000, 12))  # Compiles both searches.
    names = options.parts or list(parts)[:3]
    outcomes = [met for name in names for met in parts[name](options.rows, chosen)]
    return bool(outcomes) and all(outcomes)


if __name__ == "__main__":
    sys.exit(not main())

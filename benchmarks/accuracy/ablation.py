"""What each part of RareClassifier earns, on the tables that it was designed on.

Usage: python benchmarks/accuracy/ablation.py [small | large] [--splits N]
Prints each variant's mean change in AP and F1 against the default, with its standard error over
tables, and its members' training time as a share of the default's.
"""

import argparse
import time
import warnings
from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
import polars as pl
from rare import measure
from splits import DESIGN_LARGE, DESIGN_SMALL, NOISE_LEVELS, make_split

from rarebird import DBUBoostClassifier, LNRSampler, audit_labels
from rarebird.data.frames import as_frame
from rarebird.methods.dbu import analyse
from rarebird.metrics.cuts import Scored, choose_cut
from rarebird.metrics.goals import parse_goal
from rarebird.rare import blend
from rarebird.rare.crossfit import cross_fit_members
from rarebird.rare.members import MEMBERS, Member, default_members
from rarebird.rare.merging import weighted_sum
from rarebird.rare.table import clean_table, split_table
from rarebird.rare.validation import calibrate
from rarebird.scoring.links import Logit, to_probabilities

# Splits below this were looked at while designing.
FIRST_SEED = 100
DBUBOOST = Member(
    "plain", lambda data, rng: DBUBoostClassifier().fit_scorer(data, rng), 20_000, (Logit(0.02),)
)


def dbu_cleaned(data, rng):
    return data.take(np.flatnonzero(~analyse(data, 15, 10).noise_mask))


def lnr_flipped(data, rng):
    sampler = LNRSampler(threshold=3.0, random_state=int(rng.integers(2**31)))
    return replace(data, y=sampler.fit_resample(data.X, data.y)[1])


def run(table, seed, noise):
    split = make_split(table, seed, noise)
    clean = clean_table(split.X_train, split.y_train)
    data, X_test = clean.data, clean.schema.encode(as_frame(split.X_test))
    _, splits = split_table(clean, 5, None, None, np.random.default_rng(seed))
    members, default = {**MEMBERS, "dbuboost": DBUBOOST}, default_members(len(data))

    @cache
    def trained(name, treatment):
        member, rows = members[name], data
        if treatment == "second pass":
            rows = replace(data, weights=1 - 0.95 * suspicion())
        elif treatment:
            member = member._replace(fit=lambda d, rng: members[name].fit(treatment(d, rng), rng))
        start = time.process_time()
        fitted = cross_fit_members(rows, {name: member}, splits, np.random.default_rng(seed))
        model = weighted_sum([(1.0, fitted.chains[0])])
        return fitted.logits[:, 0], model.scores(X_test), time.process_time() - start

    @cache
    def suspicion():
        return audit_labels(split.X_train, split.y_train, random_state=seed).suspicion

    def score(names=default, treatment=None, noise_curve=True, calibrated=True):
        held, test, seconds = zip(*(trained(name, treatment) for name in names), strict=True)
        prior = np.array([members[name].prior for name in names], dtype=float)
        fitted = calibrate(
            np.stack(held, 1), data.y, data.weights, np.arange(data.n_classes), prior
        )
        read = (
            fitted.probabilities
            if noise_curve
            else lambda z: to_probabilities(fitted.blend.apply(z))
        )
        scored, chances = (
            Scored(read(np.stack(held, 1)), data.y, data.weights),
            read(np.stack(test, 1)),
        )
        decision, _ = choose_cut(parse_goal("f1"), scored, data.n_classes - 1, calibrated)
        return {**measure(split, chances, decision.apply(chances)), "seconds": sum(seconds)}

    results = {"default": score()}
    for name in members:
        toggled = [other for other in members if (other in default) != (other == name)]
        results[f"{'without' if name in default else 'with'} {name}"] = score(toggled)
    results["trees only"] = score([name for name in default if name.endswith("trees")])
    results["no trees"] = score([name for name in default if not name.endswith("trees")])
    results["DBU cleaning first"] = score(treatment=dbu_cleaned)
    results["LNR flips first"] = score(treatment=lnr_flipped)
    results["second pass, weighted by the audit"] = score(treatment="second pass")
    results["second pass, weighted by the audit"]["seconds"] += results["default"]["seconds"]
    with patch.object(blend, "_ROBUSTNESS", 0):
        results["blend under plain log loss"] = score()
    with patch.object(blend, "_PULL_TO_PRIOR", 1e5):
        results["fixed blend weights"] = score()
    results["no allowance for wrong labels"] = score(noise_curve=False)
    results["cut from labels alone"] = score(calibrated=False)
    return [
        {"table": table, "noise": noise, "variant": name, **row} for name, row in results.items()
    ]


def summarise(results):
    is_default = pl.col("variant") == "default"
    means = results.group_by("variant", "table", "noise", maintain_order=True).mean()
    changes = means.with_columns(
        pl.col(name) - pl.col(name).filter(is_default).first().over("table", "noise")
        for name in ("ap", "f1")
    )
    by_table = changes.group_by("variant", "table", maintain_order=True).mean()
    by_table = by_table.with_columns(
        usual=pl.col("seconds").filter(is_default).first().over("table")
    )
    print("| Variant | AP | F1 | Time |\n|---|---|---|---|")
    for (variant,), rows in by_table.filter(~is_default).group_by("variant", maintain_order=True):
        if len(rows) < len(results["table"].unique()) / 2:
            continue  # A variant that only a table or two of the other size has.
        cells = [
            f"{rows[m].mean():+.2f} ± {rows[m].std() / len(rows) ** 0.5:.2f}" for m in ("ap", "f1")
        ]
        share = rows["seconds"].sum() / rows["usual"].sum()
        print(f"| {variant} | {' | '.join(cells)} | {share:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=["small", "large"])
    parser.add_argument("--splits", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    tables = DESIGN_SMALL if arguments.size == "small" else DESIGN_LARGE
    seeds = range(FIRST_SEED, FIRST_SEED + arguments.splits)
    rows = [
        row for t in tables for s in seeds for noise in NOISE_LEVELS for row in run(t, s, noise)
    ]
    summarise(pl.DataFrame(rows, infer_schema_length=None).drop("audit_ap"))

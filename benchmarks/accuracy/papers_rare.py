"""Rerun only RareClassifier in finished experiments, after a change that touched no other method.

Usage: python benchmarks/accuracy/papers_rare.py OLD_FOLDER NEW_FOLDER
The folders are laid out as for papers_page.py. It gets the stored runs' own splits and draws. In
dbuboost the noise is drawn afresh, at the same levels. The copies mix two versions of the code, so
they can be reported but never resumed.
"""

import ast
import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from rarebird import RareClassifier
from rarebird.data.folds import make_folds
from rarebird.evaluation.checkpoint import read_checkpoint
from rarebird.evaluation.runner import run_tasks
from rarebird.papers.dbuboost_protocol import N_FOLDS, corrupt
from rarebird.papers.experiments import EXPERIMENTS
from rarebird.papers.lnr_keel import split_rows
from rarebird.papers.lnr_protocol import measure_rare
from rarebird.papers.lnr_synthetic import Setting
from rarebird.papers.rounds import run_seeded
from rarebird.papers.tables import load_binary, numeric_columns


def on_folds(table, noise, noisy_tests, rng):
    X, y = corrupt(*load_binary(table), noise, rng) if noisy_tests else load_binary(table)
    scores = []
    for train, test in make_folds(y, N_FOLDS, rng):
        known = corrupt(X[train], y[train], "none" if noisy_tests else noise, rng)
        model = RareClassifier("balanced_accuracy", random_state=rng).fit(*known)
        scores.append(balanced_accuracy_score(y[test], model.predict(X[test])))
    return 100 * np.mean(scores)


def on_keel(table, rng):
    features, y = load_binary(table)
    return measure_rare(numeric_columns(features), y, split_rows(y, rng), rng).tolist()


def on_gaussians(prior, gap, d, n, rng):
    return measure_rare(*Setting(prior, gap, d, n).draw(rng), rng).tolist()


TASKS = {"dbuboost": on_folds, "lnr-keel": on_keel, "lnr-synthetic": on_gaussians}


def refresh(checkpoint, task):
    stored = read_checkpoint(checkpoint)
    cases = {key: ast.literal_eval(key[key.index("(") : key.rindex(")") + 1]) for key in stored}
    with closing(sqlite3.connect(checkpoint)) as store:
        with store:
            store.execute("DELETE FROM rarebird_code")
        fresh = run_tasks(run_seeded, {key: (task, cases[key], key) for key in cases}, n_jobs=-1)
        rows = [(key, json.dumps({**stored[key], "rare": fresh[key]})) for key in stored]
        with store:
            store.executemany("REPLACE INTO rarebird_results VALUES (?, ?)", rows)
    before = np.mean([result["rare"] for result in stored.values()], axis=0)
    print(checkpoint, before.round(1), "is now", np.mean([*fresh.values()], axis=0).round(1))


if __name__ == "__main__":
    old, new = map(Path, sys.argv[1:])
    for name in EXPERIMENTS:
        (new / name).mkdir(parents=True)
        copy = shutil.copy(old / name / "checkpoint.sqlite", new / name)
        if name in TASKS:
            refresh(Path(copy), TASKS[name])

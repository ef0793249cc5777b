"""Any methods on any tables, on shared folds."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias
from warnings import warn

import numpy as np
import polars as pl

from rarebird._types import ColumnLike, Seed, TableLike
from rarebird.baselines.cost import announce_costs
from rarebird.data.atomic import PathLike
from rarebird.data.noise import check_level
from rarebird.evaluation.entrants import Entrant, Methods, read_methods
from rarebird.evaluation.fingerprint import trial_keys
from rarebird.evaluation.ranking import describe_failures
from rarebird.evaluation.runner import run_tasks
from rarebird.evaluation.splits import Noise, ScreenedTable, Split, Table
from rarebird.evaluation.trial import TIMES, metric_names, run_trial
from rarebird.learners.base import check_number, make_rng
from rarebird.metrics.goals import Goal, parse_goal

DEFAULT_METHODS = ("rare", "dbuboost", "lnr", "smote", "logistic", "lightgbm")

Levels: TypeAlias = float | Sequence[float]


class MethodFailedWarning(UserWarning):
    """A method failed on some folds of a comparison."""


class TableError(ValueError):
    """One `table` of a comparison cannot be used."""

    def __init__(self, table: str, reason: str) -> None:
        super().__init__(table, reason)
        self.table, self.reason = table, reason

    def __str__(self) -> str:
        return f"{self.table}: {self.reason}"


def compare(
    X: TableLike | Mapping[str, Table | tuple[Any, ...]],
    y: ColumnLike = None,
    methods: Methods = None,
    *,
    n_folds: int = 5,
    n_repeats: int = 1,
    groups: ColumnLike = None,
    time: ColumnLike = None,
    goal: str | Goal = "f1",
    own_cut: bool | Collection[str] = False,
    class_noise: Levels = (),
    attribute_noise: Levels = (),
    noisy_test: bool = False,
    keep_columns: Sequence[str] = (),
    rare_class: Any = None,
    n_jobs: int | None = None,
    checkpoint: PathLike | None = None,
    random_state: Seed = 0,
) -> pl.DataFrame:
    """Cross-validate methods on the same folds, and return one row for each method and fold.

    Everything that learns, resamples or tunes sees only a fold's training rows. IDs, free text and
    copies of the target are left out. A method that fails has an `error` and null metrics for that
    fold, and the rest go on. Pass the result to `rank_methods` for ranks and tests.

    Parameters
    ----------
    X, y : one table and its labels; or, in place of X, a dictionary of names to `(X, y)` or
        `(X, y, groups, time)`.
    methods : a list of method names, scikit-learn classifiers, imbalanced-learn pipelines and
        samplers, or a dictionary that names them. By default, DEFAULT_METHODS.
    n_folds, n_repeats : stratified folds, fewer if some would hold no rare row, and how many times
        they are dealt afresh.
    groups, time : no group spans a fold, and no fold trains on its future.
    goal : what the cuts serve; see `RareClassifier`.
    own_cut : by default every method gets RareClassifier's calibration and cut, from inner folds.
        Name the methods that should use their own `predict` instead, or pass True for all.
    class_noise, attribute_noise : shares, such as [0, 0.2, 0.4]. Each is run on its own.
    noisy_test : corrupt the held-out rows too.
    keep_columns, rare_class : as for `RareClassifier`.
    n_jobs : how many folds joblib runs at once; -1 for every core.
    checkpoint : a file that stores each result as it arrives. The same call then resumes.

    Examples
    --------
    >>> from rarebird import make_gaussians
    >>> X, y = make_gaussians(300, random_state=0)
    >>> compare(X, y, methods=["logistic", "c45"], n_folds=3)["method"].to_list()
    ['logistic', 'c45', 'logistic', 'c45', 'logistic', 'c45']
    """
    if isinstance(X, Mapping) and methods is None:
        y, methods = None, y
    check_number("n_folds", n_folds, 2, whole=True)
    check_number("n_repeats", n_repeats, 1, whole=True)
    goal = str(parse_goal(goal))
    entrants = read_methods(DEFAULT_METHODS if methods is None else methods, own_cut, goal)
    noises = _read_noise(class_noise, attribute_noise)
    seed = int(make_rng(random_state).integers(2**31))
    tables = _read_tables(Table(X, y, groups, time, keep_columns, rare_class))
    splits: list[tuple[dict[str, Any], Split]] = []
    for name, table in tables.items():
        with _blaming(name):
            for role in ("y", "groups", "time"):
                if isinstance(column := getattr(table, role), str):
                    raise ValueError(f"Pass {role} as a column's values, not its name {column!r}.")
            if table.time is not None and n_repeats > 1:
                raise ValueError("Folds by time never vary, so they cannot be repeated.")
            screened = ScreenedTable(name, table)
            for noise, repeat in product(noises, range(n_repeats)):
                dealt = screened.splits(noise, noisy_test, n_folds, (seed, repeat))
                place = {"table": name, **noise._asdict(), "repeat": repeat}
                splits += [({**place, "fold": k}, split) for k, split in enumerate(dealt)]
        # A worker's warnings would not reach the caller, nor come before the other methods' work.
        last_fold = screened.data.take(splits[-1][1].fold.train)
        for entrant in entrants.values():
            announce_costs(entrant.estimator, last_fold)
    results = _run(splits, entrants, goal, n_jobs, None if checkpoint is None else Path(checkpoint))
    for message in describe_failures(results):
        warn(message, MethodFailedWarning, stacklevel=2)
    return results


def _read_tables(shared: Table) -> dict[str, Table]:
    if not isinstance(shared.X, Mapping):
        return {"table": shared}
    sizes = [len(entry) if isinstance(entry, tuple) else 0 for entry in shared.X.values()]
    if not sizes or min(sizes) < 2 or max(sizes) > len(Table._fields):
        raise ValueError("Give X and y, or a dictionary of tables such as {'claims': (X, y)}.")
    if any(column is not None for column in (shared.y, shared.groups, shared.time)):
        raise ValueError("In a dictionary, each table has its own columns: (X, y, groups, time).")
    tables = {str(name): Table(*entry) for name, entry in shared.X.items()}
    return {
        name: table._replace(
            keep_columns=table.keep_columns or shared.keep_columns,
            rare_class=shared.rare_class if table.rare_class is None else table.rare_class,
        )
        for name, table in tables.items()
    }


def _read_noise(class_noise: Levels, attribute_noise: Levels) -> list[Noise]:
    noises = [Noise(class_noise=float(level)) for level in np.ravel(class_noise)]
    noises += [Noise(attribute_noise=float(level)) for level in np.ravel(attribute_noise)]
    for noise in noises:
        check_level(sum(noise))
    return list(dict.fromkeys(noises)) or [Noise()]


@contextmanager
def _blaming(table: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise TableError(table, str(error)) from None


def _run(
    splits: list[tuple[dict[str, Any], Split]],
    entrants: dict[str, Entrant],
    goal: str,
    n_jobs: int | None,
    checkpoint: Path | None,
) -> pl.DataFrame:
    pairs = list(product(splits, entrants))
    tasks = [(entrants[method], split, goal) for (_, split), method in pairs]
    keys = trial_keys(tasks) if checkpoint else [str(index) for index in range(len(tasks))]
    outcomes = run_tasks(
        run_trial,
        dict(zip(keys, tasks, strict=True)),
        n_jobs=n_jobs,
        checkpoint=checkpoint,
        description="Comparing",
        # The cause of a failure, such as a lack of memory, may be gone by the next run.
        keep=lambda outcome: outcome["error"] is None,
    )
    schema = {
        **dict.fromkeys(("table", "method"), pl.String),
        **dict.fromkeys(Noise._fields, pl.Float64),
        **dict.fromkeys(("repeat", "fold"), pl.Int64),
        **dict.fromkeys((*metric_names(goal), *TIMES), pl.Float64),
        **dict.fromkeys(("train_rows", "test_rows"), pl.Int64),
        **dict.fromkeys(("goal", "cut", "error"), pl.String),
    }
    rows = [
        {
            **place,
            **outcomes[key],
            "method": method,
            "train_rows": len(split.fold.train),
            "test_rows": len(split.fold.test),
            "goal": goal,
            "cut": "tuned" if entrants[method].tuned else "own",
        }
        for ((place, split), method), key in zip(pairs, keys, strict=True)
    ]
    return pl.DataFrame(rows, schema=schema)

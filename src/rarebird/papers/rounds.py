"""Running an experiment a whole round at a time, so that a partial run is a smaller experiment."""

import warnings
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import sklearn
from threadpoolctl import threadpool_limits

from rarebird.evaluation.checkpoint import read_checkpoint
from rarebird.evaluation.runner import run_tasks

# Part of every task's key, from which its random numbers follow.
_SEED = 1
# The smallest two-sided p of five tables is 2 / 2**5.
TOO_FEW_TO_TEST = " On so few tables, no signed-rank test can reach p < 0.05."


class Plan(NamedTuple):
    """How much of an experiment to run, and where.

    n_rounds: its repeats or splits. quick: use only a few small tables. finished_only: run
    nothing, and report the complete rounds that `checkpoint` already holds.
    """

    n_rounds: int
    quick: bool = False
    checkpoint: Path | None = None
    n_jobs: int | None = None
    finished_only: bool = False


def run_rounds(
    task: Callable[..., Any], cases: Sequence[tuple[Any, ...]], plan: Plan
) -> list[list[Any]]:
    """Return `task(*case, rng)` for each round and case.

    A task's random numbers follow from its case and round alone, whatever else is run with it.
    """
    keys = [
        [f"{task.__name__} {_SEED} {case!r} {index}" for case in cases]
        for index in range(plan.n_rounds)
    ]
    tasks = {key: (task, case, key) for row in keys for key, case in zip(row, cases, strict=True)}
    if plan.finished_only:
        results = read_checkpoint(plan.checkpoint)
    else:
        results = run_tasks(
            run_seeded,
            tasks,
            n_jobs=plan.n_jobs,
            checkpoint=plan.checkpoint,
            description="Reproducing",
        )
    rounds = [[results[key] for key in row] for row in keys if results.keys() >= set(row)]
    if not rounds:
        raise ValueError("No round has finished in this output folder. Run without --finished.")
    return rounds


def run_seeded(task: Callable[..., Any], case: tuple[Any, ...], key: str) -> Any:
    """Run one task, on the random numbers of its key."""
    # The fits are tiny and many: checking their input would take longer than they do, and their
    # warnings about small classes would repeat thousands of times.
    with (
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        return task(*case, np.random.default_rng(zlib.crc32(key.encode())))

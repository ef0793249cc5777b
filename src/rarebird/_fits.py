"""Many fits at once, with their progress announced and one result at any thread count."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from rarebird._compiled import parallel_map, serial_blas
from rarebird._progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_fits(
    fit: Callable[[Item, np.random.Generator], Result],
    items: Sequence[Item],
    rng: np.random.Generator,
    threads: bool,
) -> list[Result]:
    """Fit once for each item, each with a generator of its own.

    Leave `threads` off around a user's estimator, which may start its own or not be thread-safe.
    """
    tasks = list(zip(items, rng.spawn(len(items)), strict=True))
    with track("Training", len(tasks)) as advance:

        def run(task: tuple[Item, np.random.Generator]) -> Result:
            result = fit(*task)
            advance()
            return result

        if not threads:
            return [run(task) for task in tasks]
        with serial_blas():
            return parallel_map(run, tasks)

"""Many independent tasks, run in parallel so that a killed run can resume."""

import json
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from rarebird._progress import track
from rarebird.evaluation.checkpoint import Checkpoint, code_version


def run_tasks(
    function: Callable[..., Any],
    tasks: Mapping[str, tuple[Any, ...]],
    *,
    n_jobs: int | None = None,
    checkpoint: Path | None = None,
    description: str = "Running",
    keep: Callable[[Any], bool] = lambda result: True,
) -> dict[str, Any]:
    """Return `function(*arguments)` for each task, by key and in the tasks' order.

    A key must identify its work wholly, since a result stored under it in `checkpoint`, a SQLite
    file, is used in place of running it. Each result is stored as it arrives, unless `keep`
    refuses it. Results must be JSON values, and come back as JSON would return them whether or not
    they were stored. Tasks run on the backend of `joblib.parallel_config`, as does `n_jobs=None`.
    """
    with closing(Checkpoint(checkpoint)) as store:
        store.claim()
        results = store.read()
        calls = [delayed(_run)(function, key, tasks[key]) for key in tasks if key not in results]
        # A batch would hold back its first results until its last was done.
        parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        with track(description, len(calls)) as advance:
            for key, text, made_by in parallel(calls) if calls else ():
                results[key] = json.loads(text)
                if keep(results[key]):
                    store.add(key, text, made_by)
                advance()
    return {key: results[key] for key in tasks}


def _run(function: Callable[..., Any], key: str, arguments: tuple[Any, ...]) -> tuple[str, ...]:
    return key, json.dumps(function(*arguments)), code_version()

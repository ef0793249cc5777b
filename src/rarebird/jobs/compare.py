"""Comparing methods on files."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rarebird.data.atomic import STANDARD_STREAM, PathLike, atomic_path
from rarebird.evaluation.comparison import DEFAULT_METHODS, TableError, compare
from rarebird.evaluation.entrants import read_methods
from rarebird.evaluation.ranking import check_metric, rank_each_setting
from rarebird.evaluation.splits import Table
from rarebird.evaluation.trial import TIMES, metric_names
from rarebird.jobs.cluster import fits_on
from rarebird.jobs.files import check_outputs
from rarebird.jobs.fit import table_label
from rarebird.jobs.labelled import LabelledFile, read_labelled
from rarebird.jobs.request import DEFAULT_SEED, NO_OPTIONS, FileOptions, Roles, Summary
from rarebird.report.comparison import is_document, save_comparison

# Less work than this is done before worker processes could have imported their libraries.
_CELLS_WORTH_WORKERS = 100_000


def compare_files(
    data: Sequence[PathLike],
    roles: Roles,
    options: FileOptions = NO_OPTIONS,
    *,
    methods: Sequence[str] = DEFAULT_METHODS,
    goal: str = "f1",
    own_cut: bool | Sequence[str] = False,
    metric: str | None = None,
    rare_class: str | None = None,
    seed: int = DEFAULT_SEED,
    checkpoint: PathLike | None = None,
    outputs: Sequence[PathLike] = (),
    scheduler: str | None = None,
    n_jobs: int | None = None,
    **settings: Any,
) -> Summary:
    """Compare, and write all of the `outputs` or none. `settings` are further ones of `compare`."""
    read_methods(methods, own_cut, goal)
    if metric is not None:
        check_metric(metric, [*metric_names(goal), *TIMES])
    documents = [path for path in outputs if is_document(path)]
    check_outputs(data, [p for p in outputs if p not in documents], [*documents, checkpoint])
    files = {
        name: _read(path, roles, options, len(data) > 1) for name, path in _names(data).items()
    }
    n_cells = sum(file.X.height * file.X.width for file in files.values())
    n_settings = sum(len(settings.get(f"{kind}_noise", ())) for kind in ("class", "attribute"))
    n_rounds = len(methods) * settings.get("n_repeats", 1) * max(n_settings, 1)
    if n_jobs is None and scheduler is None and n_cells * n_rounds < _CELLS_WORTH_WORKERS:
        n_jobs = 1
    try:
        with fits_on(scheduler, n_jobs) as n_at_once:
            results = compare(
                {name: _as_table(file, rare_class) for name, file in files.items()},
                methods=methods,
                goal=goal,
                own_cut=own_cut,
                checkpoint=checkpoint,
                random_state=seed,
                n_jobs=n_at_once,
                **settings,
            )
    except TableError as error:
        with files[error.table].naming_lines():
            raise
    rankings = rank_each_setting(results, metric)
    with ExitStack() as pending:
        for path in outputs:
            streamed = str(path) == STANDARD_STREAM
            unfinished = path if streamed else pending.enter_context(atomic_path(path))
            save_comparison(results, unfinished, metric=metric)
    return {
        "data": dict(zip(files, map(str, data), strict=True)),
        "goal": results["goal"][0],
        "seed": seed,
        "rankings": [ranking.to_dict() for ranking in rankings],
        "folds": results.to_dicts(),
        "outputs": list(map(str, outputs)),
    }


def _names(data: Sequence[PathLike]) -> dict[str, PathLike]:
    """Name each table for its file, or by its whole path where two would share a name."""
    if len({Path(path).expanduser().resolve() for path in data}) < len(data):
        raise ValueError("A file is listed twice, so it would count twice in the ranks.")
    stems = [Path(str(path).removesuffix(".gz")).stem for path in data]
    stems = ["input" if stem == STANDARD_STREAM else stem for stem in stems]
    names = (s if stems.count(s) == 1 else str(path) for s, path in zip(stems, data, strict=True))
    # A name that is not valid text could not be stored in a frame.
    return {n.encode(errors="replace").decode(): p for n, p in zip(names, data, strict=True)}


def _read(path: PathLike, roles: Roles, options: FileOptions, among_others: bool) -> LabelledFile:
    try:
        return read_labelled(path, roles, options)
    except ValueError as error:
        if among_others and str(path) not in str(error):
            raise ValueError(f"{path}: {error}") from None
        raise


def _as_table(file: LabelledFile, rare_class: str | None) -> Table:
    label = table_label(file, rare_class)
    return Table(file.X, file.y, file.groups, file.time, file.roles.keep, label)

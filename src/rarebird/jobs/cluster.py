"""A job's cluster, and the folder of Parquet files that it reads. Dask loads only on use."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl

from rarebird.data.atomic import STANDARD_STREAM, PathLike
from rarebird.data.folder import Folder
from rarebird.data.notation import Notation
from rarebird.data.schema import Column
from rarebird.data.sheet import Sheet
from rarebird.jobs.labelled import LabelledFile, choose_columns, read_target, split_labelled
from rarebird.jobs.request import FileOptions, Roles

if TYPE_CHECKING:
    from rarebird.distributed.sampling import Sample

_TEXT_OPTIONS = ("encoding", "delimiter", "sheet", "header_row")
_HEAD_ROWS = 1000


@contextmanager
def fits_on(scheduler: str | None, n_jobs: int | None) -> Iterator[int]:
    """Yield joblib's `n_jobs`, with its tasks sent to the cluster if there is one."""
    if scheduler is None:
        yield n_jobs or -1
        return
    from rarebird.distributed.cluster import LOCAL, connect, spread

    if n_jobs not in (None, -1) and scheduler != LOCAL:
        raise ValueError("--jobs cannot resize a running cluster. Leave it out, or add workers.")
    with connect(scheduler, None if n_jobs == -1 else n_jobs), spread():
        yield -1


def open_folder(data: PathLike, options: FileOptions) -> Folder:
    """List the files for a cluster to read, and refuse what only one machine could read."""
    if str(data) == STANDARD_STREAM:
        raise ValueError("Workers cannot read standard input. Give a folder of Parquet files.")
    for name in _TEXT_OPTIONS:
        if getattr(options, name) is not None:
            option = f"--{name.replace('_', '-')}"
            raise ValueError(f"With --scheduler the data is Parquet, so leave {option} out.")
    if options.decimal not in (None, ".", ","):
        raise ValueError(f"--decimal must be . or , but is {options.decimal!r}.")
    return Folder.open(data)


def as_sheet(cells: pl.DataFrame, options: FileOptions, numbers: pl.Series | None = None) -> Sheet:
    """Treat some of a folder's rows as a Parquet file of their own."""
    numbers = pl.int_range(len(cells), eager=True) + 1 if numbers is None else numbers
    sheet = Sheet(cells, numbers, cells.columns, "parquet")
    return replace(
        sheet, given=Notation(options.decimal, options.day_first), missing=options.missing
    )


def sample_folder(
    model: Any,
    data: PathLike,
    roles: Roles,
    options: FileOptions,
    scheduler: str,
    max_rows: int | None,
) -> tuple[LabelledFile, "Sample"]:
    """Have a cluster draw the sample for `model`, and type it as any file is typed.

    Its rows are numbered from 1 through the folder's files, in the order of their names.
    """
    from rarebird.distributed.cluster import connect
    from rarebird.distributed.parts import Parts
    from rarebird.distributed.sampling import draw_sample

    folder = open_folder(data, options)
    first = folder.pieces[0]
    head = first._replace(n_rows=min(first.n_rows, _HEAD_ROWS)).read(folder.types)
    roles, features = choose_columns(as_sheet(head, options), roles)
    target, sides = str(roles.target), [roles.group, roles.time, roles.weight]

    def read_labels(stored: list[Any]) -> list[Any]:
        cells = pl.Series(target, stored, strict=False).to_frame()
        # These are not the files' rows, so a warning that named one would mislead.
        with warnings.catch_warnings(action="ignore"):
            return read_target(as_sheet(cells, options), Column(target, "unused")).to_list()

    model.set_params(keep_columns=roles.keep)
    with connect(scheduler):
        parts = Parts.of_folder(folder)
        sample = draw_sample(model, parts, target, features, sides, max_rows, read_labels)
    cells = sample.drawn.rows.with_columns(pl.Series(target, sample.labels.tolist()))
    sheet = as_sheet(cells, options, pl.Series(sample.drawn.positions + 1))
    return split_labelled(sheet, roles._replace(ignore=())), sample

"""Scoring a folder of Parquet files on a cluster, whose workers write the result."""

import secrets
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from rarebird._types import Floats, Ints
from rarebird.data.atomic import STANDARD_STREAM, PathLike, check_distinct
from rarebird.data.folder import check_outside
from rarebird.data.profile import sample_step
from rarebird.data.read import OpenTable
from rarebird.distributed.cluster import connect
from rarebird.distributed.parts import Parts
from rarebird.jobs.cluster import as_sheet, open_folder
from rarebird.jobs.predict import score_table, summarise
from rarebird.jobs.request import FileOptions, Summary
from rarebird.jobs.saved_model import find_features, open_model, with_trained_blanks
from rarebird.scoring.predictor import Predictor

_FILE_SUFFIXES = (".csv", ".tsv", ".gz", ".xlsx", ".arff", ".dat")


class _Order(NamedTuple):
    """What every worker is told. `n_rows` is the whole table's."""

    predictor: Predictor
    options: FileOptions
    n_reasons: int
    folder: Path
    n_rows: int
    n_digits: int


def predict_folder(
    model: PathLike,
    data: PathLike,
    output: PathLike,
    options: FileOptions,
    scheduler: str,
    *,
    goal: str | None = None,
    n_reasons: int = 0,
) -> Summary:
    """Do as `predict_file` does, into a new folder that appears only once it is complete."""
    _check_output(data, output)
    predictor, folder = open_model(model, goal), open_folder(data, options)
    options = with_trained_blanks(options, predictor)
    find_features(as_sheet(pl.DataFrame(schema=folder.types), options), predictor)
    n_digits = max(len(str(len(folder.pieces))), 5)
    with _atomic_folder(Path(output)) as unfinished, connect(scheduler):
        order = _Order(predictor, options, n_reasons, unfinished, folder.n_rows, n_digits)
        results = Parts.of_folder(folder).map(_score_part, list(folder.types), order, "Scoring")
        if len(list(unfinished.glob("part-*"))) < len(results):
            raise ValueError(f"The workers' files did not reach {unfinished.parent}. Share it.")
    counts, samples, notices = zip(*results, strict=True)
    for message in dict.fromkeys(message for own in notices for message in own):
        warnings.warn(message, stacklevel=2)
    return summarise(predictor, np.sum(counts, axis=0), np.vstack(samples), model, data, output)


def _score_part(
    cells: pl.DataFrame, position: int, order: _Order
) -> tuple[Ints, Floats, list[str]]:
    """Write one file. Return its classes' counts, its share of the drift sample, and warnings."""
    if not order.folder.is_dir():
        raise ValueError(f"A worker cannot see {order.folder.parent}. Choose a shared place.")
    path = order.folder / f"part-{position:0{order.n_digits}}.parquet"
    table = OpenTable(lambda: iter([as_sheet(cells, order.options)]), len(cells))
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        counts, sample = score_table(order.predictor, table, path, order.n_reasons)
    step = max(sample_step(order.n_rows) // sample_step(len(cells)), 1)
    messages = [
        str(warning.message) for warning in caught if issubclass(warning.category, UserWarning)
    ]
    return counts, sample[::step].copy(), messages


def _check_output(data: PathLike, output: PathLike) -> None:
    path = Path(output)
    if str(output) == STANDARD_STREAM or path.suffix.lower() in _FILE_SUFFIXES:
        raise ValueError("A cluster writes a folder of Parquet files. Name one, such as scored/.")
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise ValueError(f"{output} exists already. Name a new or empty folder for the output.")
    check_outside(data, [output])
    if not path.exists():
        check_distinct([path], [])


@contextmanager
def _atomic_folder(path: Path) -> Iterator[Path]:
    destination = path.resolve()
    unfinished = destination.with_name(f".{secrets.token_hex(6)}.{destination.name[-48:]}")
    unfinished.mkdir()
    try:
        if destination.exists():
            shutil.copymode(destination, unfinished)
        yield unfinished
        for leftover in unfinished.glob(".*"):  # From a worker that was killed as it wrote.
            leftover.unlink()
        unfinished.replace(destination)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)

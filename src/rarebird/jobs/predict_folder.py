"""Scoring a folder of Parquet files on a cluster, whose workers write the result."""

import re
import secrets
import shutil
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from rarebird._types import Ints
from rarebird.data.atomic import STANDARD_STREAM, PathLike, check_distinct
from rarebird.data.batches import Excerpt, Survey
from rarebird.data.folder import Folder, check_outside
from rarebird.data.schema import Column
from rarebird.distributed.cluster import connect
from rarebird.distributed.parts import Parts
from rarebird.jobs.cluster import as_sheet, open_folder
from rarebird.jobs.predict import Reading, summarise, write_scored
from rarebird.jobs.request import FileOptions, Summary
from rarebird.jobs.saved_model import find_features, open_model, with_trained_blanks
from rarebird.scoring.predictor import Predictor

_FILE_SUFFIXES = (".csv", ".tsv", ".gz", ".xlsx", ".arff", ".dat")


class _Layout(NamedTuple):
    """What every worker is told of the table. `starts` counts the rows before each piece."""

    options: FileOptions
    features: dict[str, Column]
    starts: list[int]
    n_rows: int


class _Order(NamedTuple):
    """What every worker is told for scoring."""

    layout: _Layout
    reading: Reading
    predictor: Predictor
    n_reasons: int
    folder: Path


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
    features = find_features(as_sheet(pl.DataFrame(schema=folder.types), options), predictor)
    starts = [0, *accumulate(piece.n_rows for piece in folder.pieces[:-1])]
    layout = _Layout(options, features, starts, folder.n_rows)
    parts, columns = Parts.of_folder(folder), list(folder.types)
    with _atomic_folder(Path(output)) as unfinished, connect(scheduler):
        # One cell in any file can decide how a column is read in all of them.
        found = Survey.of(parts.map(_survey_part, columns, layout, "Surveying"))
        with _naming_files(folder, starts):
            reading = Reading.settle(features, found)
        order = _Order(layout, reading, predictor, n_reasons, unfinished)
        results = parts.map(_score_part, columns, order, "Scoring")
        if len(list(unfinished.glob("part-*"))) < len(results):
            raise ValueError(f"The workers' files did not reach {unfinished.parent}. Share it.")
    counts, notices = zip(*results, strict=True)
    for message in dict.fromkeys(message for own in notices for message in own):
        warnings.warn(message, stacklevel=2)
    return summarise(predictor, np.sum(counts, axis=0), reading.sample, model, data, output)


def _survey_part(cells: pl.DataFrame, position: int, layout: _Layout) -> Excerpt:
    start = layout.starts[position]
    sheet = as_sheet(cells, layout.options, pl.int_range(len(cells), eager=True) + start + 1)
    return Excerpt.of(sheet, start, layout.n_rows, layout.features)


def _score_part(cells: pl.DataFrame, position: int, order: _Order) -> tuple[Ints, list[str]]:
    """Write one file. Return its classes' counts, and its warnings."""
    layout, reading, predictor, n_reasons, folder = order
    if not folder.is_dir():
        raise ValueError(f"A worker cannot see {folder.parent}. Choose a shared place.")
    n_digits = max(len(str(len(layout.starts))), 5)
    path = folder / f"part-{position:0{n_digits}}.parquet"
    # An error names the piece, so its rows are counted from 1.
    sheet = as_sheet(cells, layout.options)
    reading = reading._replace(survey=reading.survey.counting_after(layout.starts[position]))
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        counts = write_scored(predictor, reading, [sheet], 1, path, n_reasons)
    return counts, [str(w.message) for w in caught if issubclass(w.category, UserWarning)]


@contextmanager
def _naming_files(folder: Folder, starts: list[int]) -> Iterator[None]:
    """Where an error places a cell among the folder's rows, give its file and its row there."""

    def place(found: re.Match[str]) -> str:
        position = bisect_left(starts, int(found[1])) - 1
        piece = folder.pieces[position]
        return f" in row {int(found[1]) - starts[position] + piece.start} of {piece.path}"

    try:
        yield
    except ValueError as error:
        raise ValueError(re.sub(r"(?<=['\"]) in row (\d+)", place, str(error))) from None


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
        # After a failure some workers are still writing, so the folder first leaves their reach.
        with suppress(OSError):
            unfinished = unfinished.replace(f"{unfinished}~")
        shutil.rmtree(unfinished, ignore_errors=True)

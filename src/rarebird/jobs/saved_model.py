"""A saved model, and a file read for it. Nothing here imports a training library."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import replace

import polars as pl

from rarebird.data.atomic import PathLike
from rarebird.data.read import OpenTable, open_table
from rarebird.data.schema import Column
from rarebird.data.sheet import Sheet
from rarebird.jobs.files import find_columns, read_needed
from rarebird.jobs.request import FileOptions, Summary
from rarebird.scoring.model_file import load
from rarebird.scoring.predictor import Predictor


def open_model(path: PathLike, goal: str | None) -> Predictor:
    """Load a model, with its cut moved if a `goal` is given."""
    predictor = load(path)
    return predictor if goal is None else predictor.with_goal(goal)


def open_for_model(
    path: PathLike, options: FileOptions, predictor: Predictor, hold: bool = False
) -> AbstractContextManager[OpenTable]:
    """Open a file, with the blanks and the encoding that were named in training."""
    options, usual = with_trained_blanks(options, predictor), predictor.details.get("encoding")
    return open_table(path, hold=hold, usual_encoding=usual, **options._asdict())


def with_trained_blanks(options: FileOptions, predictor: Predictor) -> FileOptions:
    """Add the spellings of a blank that were named in training."""
    missing = [options.missing] if isinstance(options.missing, str) else options.missing
    return options._replace(missing=[*missing, *predictor.details.get("missing", ())])


def describe_cut(predictor: Predictor) -> Summary:
    """Return what the model looks for, and where it draws the line."""
    return {
        "rare_class": predictor.rare_class_,
        "goal": predictor.details.get("goal"),
        "threshold": predictor.threshold_,
    }


def find_features(
    sheet: Sheet, predictor: Predictor, aside: Collection[str | None] = ()
) -> dict[str, Column]:
    """Pair the sheet's names with the columns that the model uses.

    A model that was trained on an array has no names, and takes all but the columns set `aside`.
    """
    columns = _with_flags(predictor)
    if predictor.schema.named:
        columns = [column for column in columns if column.kind != "unused"]
        names = find_columns(sheet, [column.name for column in columns], "The model cannot score")
    else:
        names = [name for name in sheet.columns if name not in aside]
        if len(names) != len(columns):
            raise ValueError(
                f"The model was trained without column names, so it needs exactly its "
                f"{len(columns)} columns, in their order. The table has {len(names)}."
            )
    return dict(zip(names, columns, strict=True))


def read_features(sheet: Sheet, features: dict[str, Column]) -> pl.DataFrame:
    """Type the model's columns as they were typed in training, under training's names."""
    X, _ = read_needed(sheet, features)
    X.columns = [column.name for column in features.values()]
    return X


def _with_flags(predictor: Predictor) -> list[Column]:
    """Give levels to the numbers that ran from 0 to 1, which a file may spell as no and yes."""
    columns, profile = list(predictor.schema.columns), predictor.profile
    if profile is not None:
        flags = (profile.low == 0) & (profile.high <= 1) & (profile.size % 1 == 0)
        for index in predictor.schema.sources[flags]:
            if columns[index].kind == "number":
                columns[index] = replace(columns[index], levels=("0", "1"))
    return columns

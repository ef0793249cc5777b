"""Measuring a saved model on a labelled file."""

import warnings

import polars as pl

from rarebird.data.atomic import PathLike
from rarebird.data.findings import DataWarning
from rarebird.data.frames import level_text
from rarebird.data.labels import match_labels
from rarebird.data.schema import Column
from rarebird.data.sheet import Sheet
from rarebird.jobs.files import find_columns, naming_lines, read_as
from rarebird.jobs.labelled import count_classes, find_target, read_target
from rarebird.jobs.request import NO_OPTIONS, FileOptions, Summary
from rarebird.jobs.saved_model import (
    describe_cut,
    find_features,
    open_for_model,
    open_model,
    read_features,
)
from rarebird.scoring.predictor import Predictor

_WITHOUT = {
    "weight": "Every row counts the same",
    "group": "The ranges take every row as independent and may be too narrow",
}


def evaluate_file(
    model: PathLike,
    data: PathLike,
    options: FileOptions = NO_OPTIONS,
    *,
    target: str | None = None,
    weight: str | None = None,
    group: str | None = None,
    goal: str | None = None,
) -> Summary:
    """Measure the model on the rows that have a label, by default in training's columns."""
    predictor = open_model(model, goal)
    with open_for_model(data, options, predictor, hold=True) as table:
        (sheet,) = table.parts()
    if target is None and "target" in predictor.details:
        asker = "The labels were not found; name their column with --target"
        target = find_target(sheet, predictor.details["target"], asker)
    target = find_target(sheet, target)
    labels = _read_known_labels(sheet, target, predictor)
    weight = _find_side(sheet, "weight", weight, predictor)
    group = _find_side(sheet, "group", group, predictor)
    X = read_features(sheet, find_features(sheet, predictor, aside=[target, weight, group]))
    known = labels.is_not_null()
    weights = read_as(sheet, Column(weight, "number")).filter(known) if weight else None
    groups = read_as(sheet, Column(group, "category")).filter(known) if group else None
    with naming_lines(sheet.row_numbers.filter(known), sheet.unit):
        estimate = predictor.evaluate(X.filter(known), labels.filter(known), weights, groups)
    if estimate.n_cases == 0:
        message = f"No row is {predictor.rare_class_!r}, so only false alarms can be measured."
        warnings.warn(message, DataWarning, stacklevel=2)
    return {
        "model": str(model),
        "data": str(data),
        "target": target,
        "weight": weight,
        "group": group,
        "rows": labels.count(),
        "unlabelled": labels.null_count(),
        "classes": count_classes(labels),
        **describe_cut(predictor),
        "estimate": estimate.to_dict(),
        "expected": predictor.details.get("estimate"),
    }


def _read_known_labels(sheet: Sheet, target: str, predictor: Predictor) -> pl.Series:
    """Read the labels as the model's classes, and refuse any other by its line."""
    classes = predictor.classes_.tolist()
    text = read_target(sheet, Column(target, "category", tuple(map(level_text, classes))))
    labels = {}
    for word in text.drop_nulls().unique(maintain_order=True):
        try:
            labels[word] = classes[match_labels([word], predictor.classes_)[0]]
        except ValueError as error:
            place = f"{sheet.unit} {sheet.row_numbers.filter(text == word)[0]}"
            raise ValueError(
                f"Column {target!r}, {place}: {error} Correct the cell or, if it means "
                "'no label', pass it with --missing."
            ) from None
    return text.replace_strict(labels, default=None)


def _find_side(sheet: Sheet, role: str, given: str | None, predictor: Predictor) -> str | None:
    """Find the column of weights or of groups: the one that is given, or else training's."""
    if given is not None:
        return find_columns(sheet, [given], f"--{role}")[0]
    trained = predictor.details.get(role)
    try:
        return trained and find_columns(sheet, [trained], f"Training's {role}s are not here")[0]
    except ValueError as error:
        advice = f"{_WITHOUT[role]}, unless you give --{role}."
        warnings.warn(f"{error} {advice}", DataWarning, stacklevel=2)
        return None

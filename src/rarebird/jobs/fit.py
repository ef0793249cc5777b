"""Training on a file."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from rarebird.data.atomic import STANDARD_STREAM, PathLike, atomic_path
from rarebird.data.notation import Notation
from rarebird.data.schema import Column
from rarebird.evaluation.methods import find_method, force_exact, make_model
from rarebird.jobs.cluster import sample_folder
from rarebird.jobs.files import check_outputs
from rarebird.jobs.labelled import LabelledFile, count_classes, read_labelled
from rarebird.jobs.request import DEFAULT_SEED, NO_OPTIONS, FileOptions, Roles, Summary
from rarebird.metrics.goals import parse_goal
from rarebird.rare.table import clean_table
from rarebird.scoring.model_file import save
from rarebird.scoring.predictor import Predictor


def fit_file(
    data: PathLike,
    roles: Roles,
    options: FileOptions = NO_OPTIONS,
    *,
    method: str = "rare",
    goal: str = "f1",
    rare_class: str | None = None,
    seed: int = DEFAULT_SEED,
    exact: bool = False,
    model: PathLike | None = None,
    report: PathLike | None = None,
    scheduler: str | None = None,
    sample_rows: int | None = None,
) -> Summary:
    """Train and estimate. Of the `model` and the `report` asked for, write both or neither.

    With a `scheduler`, its workers draw a sample of about `sample_rows` rows to train on.
    """
    find_method(method)
    parse_goal(goal)
    check_outputs([data], others=[model, report])
    fitted = make_model(method, seed, goal=goal, rare_class=rare_class)
    if exact:
        force_exact(fitted, method)
    if scheduler is not None:
        table, given, classes = _fit_on_cluster(
            fitted, data, roles, options, scheduler, sample_rows
        )
    elif sample_rows is None:
        table = read_labelled(data, roles, options)
        table, given, classes = _fit_here(fitted, table, for_report=report is not None)
    else:
        raise ValueError("Only a cluster draws a sample. Add --scheduler, or drop --sample-rows.")
    facts = {
        "method": method,
        "seed": seed,
        **{role: getattr(table.roles, role) for role in ("target", "group", "time", "weight")},
        "findings": [finding._asdict() for finding in fitted.findings_],
    }
    summary = {
        "data": str(data),
        "rows": sum(entry["rows"] for entry in classes),
        "classes": classes,
        "rare_class": fitted.rare_class_,
        "goal": str(parse_goal(goal)),
        "threshold": fitted.threshold_,
        "estimate": fitted.estimate_.to_dict(),
        "importance": fitted.importance(),
        **facts,
        "model": model and str(model),
        "report": report and str(report),
    }
    page = None if report is None else _draw_report(fitted, table, given, data)
    with ExitStack() as pending:
        if model is not None:
            # The model moves into place only once the report has been written.
            unfinished = pending.enter_context(atomic_path(model))
            save(_remember_file(fitted.predictor_, table, options, facts), unfinished)
        if page is not None:
            page.save(report)
    return summary


class _Fit(NamedTuple):
    """The rows in memory, the arguments that the model was given, and the classes' sizes."""

    table: LabelledFile
    given: dict[str, Any]
    classes: list[Summary]


def _fit_here(fitted: Any, table: LabelledFile, for_report: bool) -> _Fit:
    fitted.set_params(
        rare_class=table_label(table, fitted.rare_class), keep_columns=table.roles.keep
    )
    given = {"X": table.X, "y": table.y, **_sides(table)}
    with table.naming_lines():
        if for_report:
            given["cleaned"] = clean_table(table.X, table.y, table.weights, table.roles.keep)
            fitted.fit_table(given["cleaned"], table.X, table.groups, table.time)
        else:
            fitted.fit(**given)
    return _Fit(table, given, count_classes(table.labels.gather(fitted.rows_)))


def _fit_on_cluster(
    fitted: Any,
    data: PathLike,
    roles: Roles,
    options: FileOptions,
    scheduler: str,
    n_rows: int | None,
) -> _Fit:
    from rarebird.distributed.training import fit_sample

    table, sample = sample_folder(fitted, data, roles, options, scheduler, n_rows)
    with table.naming_lines():
        fit_sample(fitted, sample, table.X, **_sides(table))
    sizes = zip(sample.census.classes.tolist(), sample.census.sizes.tolist(), strict=True)
    classes = [{"label": label, "rows": rows} for label, rows in sizes]
    return _Fit(table, fitted.sample_, sorted(classes, key=lambda entry: -entry["rows"]))


def table_label(table: LabelledFile, text: str | None) -> str | None:
    """Return the label that a file spells as `text`, such as 1 for +1."""
    return next((label for label, own in table.spellings.items() if own == text), text)


def _sides(table: LabelledFile) -> dict[str, Any]:
    return {"sample_weight": table.weights, "groups": table.groups, "time": table.time}


def _draw_report(fitted: Any, table: LabelledFile, given: dict[str, Any], data: PathLike) -> Any:
    from rarebird.report.facts import gather_facts
    from rarebird.report.page import draw_report

    title = None if str(data) == STANDARD_STREAM else Path(data).name
    numbers = table.sheet.row_numbers.to_numpy()
    return draw_report(gather_facts(fitted, **{**given, "row_numbers": numbers}), title)


def _remember_file(
    predictor: Predictor, table: LabelledFile, options: FileOptions, facts: Summary
) -> Predictor:
    """Add what is needed to read next month's file, and to write its labels, as this one was."""

    def with_notation(column: Column) -> Column:
        given = {"number": Notation(options.decimal), "date": Notation(None, options.day_first)}
        known = (table.notations.get(column.name), column.notation, given.get(column.kind))
        used = (notation for notation in known if notation not in (None, Notation()))
        return replace(column, notation=next(used, None) or Notation())

    columns = tuple(map(with_notation, predictor.schema.columns))
    reading = {"missing": list(table.sheet.missing), "encoding": options.encoding}
    return replace(
        predictor,
        schema=replace(predictor.schema, columns=columns),
        details={**predictor.details, **facts, **reading, "spellings": table.spellings},
    )

"""Resampling a file, and accounting for every row."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl

from rarebird._types import Ints
from rarebird.data.atomic import STANDARD_STREAM, PathLike, atomic_path
from rarebird.data.findings import warn_about
from rarebird.data.imitation import imitate
from rarebird.data.sheet import Sheet
from rarebird.data.write import write_table
from rarebird.evaluation.methods import force_exact, make_sampler
from rarebird.evaluation.resampling import resample
from rarebird.jobs.files import check_outputs, spell_labels
from rarebird.jobs.labelled import LabelledFile, count_classes, read_labelled
from rarebird.jobs.request import DEFAULT_SEED, NO_OPTIONS, FileOptions, Roles, Summary
from rarebird.rare.table import clean_table


def resample_file(
    data: PathLike,
    roles: Roles,
    options: FileOptions = NO_OPTIONS,
    *,
    method: str,
    output: PathLike,
    changes: PathLike | None = None,
    seed: int = DEFAULT_SEED,
    exact: bool = False,
) -> Summary:
    """Write the kept rows in their order, and then any made-up rows, under the input's columns.

    A column that marked the changed rows would give the rare class away to a model trained on the
    output. So they are listed in the summary, and in the file `changes`.
    """
    sampler = make_sampler(method, seed)
    if exact:
        force_exact(sampler, method)
    if changes == STANDARD_STREAM:
        raise ValueError("--changes needs the name of a file.")
    check_outputs([data], [output, changes])
    table = read_labelled(data, roles, options)
    with table.naming_lines():
        usable = clean_table(table.X, table.y, table.weights, table.roles.keep)
    warn_about(usable.findings)
    misleading = [f.column for f in usable.findings if f.column and f.kind != "constant"]
    X = table.X.select(column for column in table.X if column.name not in misleading)
    sample = resample(sampler, X[usable.rows], table.labels.gather(usable.rows))

    real = sample.rows >= 0
    order = np.argsort(np.where(real, sample.rows, len(X)), kind="stable")
    labels = pl.Series(sample.labels[order].tolist(), dtype=table.labels.dtype)
    kept = usable.rows[sample.rows[order][: real.sum()]]
    result = _assemble(table, kept, labels, sample.synthetic)
    fates = _fates(table, usable.rows, kept, labels)
    with ExitStack() as pending:
        if changes is not None:
            # It moves into place only once the output has been written.
            unfinished = pending.enter_context(atomic_path(changes))
            _write_changes(unfinished, table, fates)
        measured = [*X.columns, *filter(None, [table.roles.weight])]
        write_table(output, result, target=table.labels.name, measured=measured)
    lines = table.sheet.row_numbers
    return {
        "data": str(data),
        "output": str(output),
        "changes": changes and str(changes),
        "target": table.labels.name,
        "method": method,
        "unit": table.sheet.unit,
        "rows_before": len(X),
        "rows_after": len(labels),
        "classes_before": count_classes(table.labels),
        "classes_after": count_classes(labels),
        **{
            fate.replace(" ", "_"): lines.filter(fates["change"] == fate).to_list()
            for fate in ("dropped", "relabelled", "set aside")
        },
        "made_up": len(labels) - len(kept),
        "findings": [finding._asdict() for finding in usable.findings],
    }


def _fates(table: LabelledFile, usable: Ints, kept: Ints, labels: pl.Series) -> pl.DataFrame:
    """For each input row, what became of it (null if nothing), and any new label."""
    n_rows = len(table.labels)
    flipped = labels.head(len(kept)) != table.labels.gather(kept)
    relabelled = kept[flipped.to_numpy()]
    change = pl.repeat("set aside", n_rows, eager=True)
    for rows, fate in ((usable, "dropped"), (kept, None), (relabelled, "relabelled")):
        change = change.scatter(rows, fate)
    new_label = labels.clear(n_rows).scatter(relabelled, labels.head(len(kept)).filter(flipped))
    return pl.DataFrame({"change": change, "new_label": new_label})


def _write_changes(path: Path, table: LabelledFile, fates: pl.DataFrame) -> None:
    rows = fates["change"].is_not_null().arg_true()
    added = [
        table.sheet.row_numbers.alias(table.sheet.unit),
        fates["change"],
        spell_labels(fates["new_label"], table.spellings, path),
    ]
    write_table(path, table.sheet, pl.DataFrame(added)[rows], rows, target=table.labels.name)


def _assemble(
    table: LabelledFile, kept: Ints, labels: pl.Series, synthetic: pl.DataFrame | None
) -> Sheet:
    """Build the output as a sheet, so that every cell is written as the input's are."""
    sheet, target = table.sheet, table.labels.name
    # A new label is copied from the first row that has it, which keeps the user's spelling.
    firsts = table.labels.arg_unique()
    label_rows = labels.replace_strict(table.labels.gather(firsts), firsts).to_numpy(writable=True)
    same = (labels.head(len(kept)) == table.labels.gather(kept)).arg_true().to_numpy()
    label_rows[same] = kept[same]
    if synthetic is not None and table.weights is not None:
        pairs = pl.DataFrame({"label": table.labels, "weight": table.weights}).drop_nulls()
        means = dict(pairs.group_by("label").mean().iter_rows())
        weights = labels.tail(len(synthetic)).replace_strict(means, return_dtype=pl.Float64)
        synthetic = synthetic.with_columns(weights.alias(table.weights.name))

    def rebuild(cells: pl.DataFrame) -> pl.DataFrame:
        rows = cells[kept]
        if synthetic is not None:
            made_up = [_as_cells(column, cells[column.name], table) for column in synthetic]
            rows = pl.concat([rows, pl.DataFrame(made_up)], how="diagonal_relaxed")
        return rows.with_columns(cells[target].gather(label_rows))

    return Sheet(
        rebuild(sheet.cells),
        pl.int_range(len(labels), eager=True) + 1,
        sheet.header,
        sheet.format,
        sheet.dialect,
        sheet.target,
        None if sheet.declared is None else rebuild(sheet.declared),
        given=sheet.given,
    )


def _as_cells(values: pl.Series, like: pl.Series, table: LabelledFile) -> pl.Series:
    """Put made-up values in the form of the input's column."""
    name, weights = values.name, table.weights
    is_weight = weights is not None and name == weights.name
    real = weights if weights is not None and is_weight else table.X[name]
    mark = table.notations[name].decimal or table.sheet.usual_mark
    return imitate(values, real, like, mark, exact=is_weight)

"""Scoring a file of any length with a saved model."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from rarebird._progress import track
from rarebird._types import Ints
from rarebird.data.atomic import PathLike
from rarebird.data.batches import Survey, batches_of, survey
from rarebird.data.findings import warn_about
from rarebird.data.frames import as_frame
from rarebird.data.schema import Column
from rarebird.data.sheet import Sheet
from rarebird.data.write import check_output_size, write_batches
from rarebird.jobs.files import check_outputs, naming_lines, spell_labels
from rarebird.jobs.labelled import rank_classes
from rarebird.jobs.request import NO_OPTIONS, FileOptions, Summary
from rarebird.jobs.saved_model import (
    describe_cut,
    find_features,
    open_for_model,
    open_model,
    read_features,
)
from rarebird.scoring.columns import prediction_columns
from rarebird.scoring.predictor import Predictor


class Reading(NamedTuple):
    """How a whole table is read for a model, and an even `sample` of its rows, read so."""

    features: dict[str, Column]
    survey: Survey
    sample: pl.DataFrame

    @classmethod
    def settle(cls, features: dict[str, Column], found: Survey) -> "Reading":
        """Give the table's refusals and warnings, before any row is scored."""
        return cls(features, found, read_features(found.digest, features).filter(found.sampled))


def predict_file(
    model: PathLike,
    data: PathLike,
    output: PathLike,
    options: FileOptions = NO_OPTIONS,
    *,
    goal: str | None = None,
    n_reasons: int = 0,
) -> Summary:
    """Write the input's rows, then `prediction`, `probability` and any reasons."""
    check_outputs([model, data], [output])
    predictor = open_model(model, goal)
    with open_for_model(data, options, predictor) as table:
        check_output_size(output, table.n_rows)
        first = next(batches_of(table))
        features, n_batches = find_features(first, predictor), -(-table.n_rows // len(first.cells))
        del first
        reading = Reading.settle(features, survey(table, features))
        counts = write_scored(predictor, reading, batches_of(table), n_batches, output, n_reasons)
    return summarise(predictor, counts, reading.sample, model, data, output)


def write_scored(
    predictor: Predictor,
    reading: Reading,
    batches: Iterable[Sheet],
    n_batches: int,
    output: PathLike,
    n_reasons: int,
) -> Ints:
    """Write the scored rows, and return how many each class got."""
    features, found, sample = reading
    classes = pl.Series(predictor.classes_.tolist(), strict=False)
    spelled = spell_labels(classes, predictor.details.get("spellings", {}), output)
    # Drift is judged once, from a sample of all the rows.
    scoring = replace(predictor, profile=None)
    counts = np.zeros(len(classes), dtype=np.int64)

    def scored() -> Iterator[tuple[Sheet, pl.DataFrame]]:
        with track("Scoring", n_batches) as advance:
            for batch in batches:
                company, rows = found.in_company(batch)
                X = read_features(company, features)[rows]
                with naming_lines(batch.row_numbers, batch.unit):
                    probabilities = scoring.predict_proba(X)
                codes = predictor.decision.apply(probabilities)
                counts[:] += np.bincount(codes, minlength=len(classes))
                names = spelled.cast(pl.String).to_list()
                added = prediction_columns(predictor, probabilities, names)
                columns = {**added, "prediction": spelled.gather(codes)}
                yield batch, pl.DataFrame(columns | _reasons(predictor, X, sample, n_reasons))
                advance()

    write_batches(output, found.digest, scored())
    return counts


def summarise(
    predictor: Predictor,
    counts: Ints,
    sample: pl.DataFrame,
    model: PathLike,
    data: PathLike,
    output: PathLike,
) -> Summary:
    """Warn if the `sample` has drifted, and say what was predicted."""
    if predictor.profile is not None:
        encoded = predictor.schema.encode(as_frame(sample))
        warn_about(predictor.profile.drift(encoded, predictor.schema))
    classes = pl.Series(predictor.classes_.tolist(), strict=False)
    return {
        "model": str(model),
        "data": str(data),
        "output": str(output),
        "rows": int(counts.sum()),
        "flagged": int(counts[predictor.decision.rare]),
        "predictions": rank_classes(pl.DataFrame({"label": classes, "rows": counts})),
        **describe_cut(predictor),
    }


def _reasons(
    predictor: Predictor, X: pl.DataFrame, sample: pl.DataFrame, n_reasons: int
) -> dict[str, pl.Series]:
    """A model that does not know its training rows compares with the file's `sample`."""
    if not n_reasons:
        return {}
    like = None
    if predictor.profile is None:
        # Infinity is refused by its own batch, which knows its line.
        infinite = pl.selectors.float().is_infinite().fill_null(False)
        like = sample.filter(~pl.any_horizontal(infinite, False))
    reasons = predictor.reasons(X, n_reasons, like)
    return {
        f"reason_{rank + 1}": pl.Series(
            [str(row[rank]) if rank < len(row) else None for row in reasons], dtype=pl.String
        )
        for rank in range(n_reasons)
    }

"""Fitting a model to a table in parts, by way of a weighted sample."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rarebird._types import ColumnLike, Floats, Ints, TableLike
from rarebird.data.findings import Finding
from rarebird.data.schema import match_names
from rarebird.data.training import read_weights
from rarebird.distributed.parts import Parts
from rarebird.distributed.sampling import Sample, draw_sample
from rarebird.learners.foreign import fresh_copy
from rarebird.metrics.goals import parse_goal
from rarebird.rare.classifier import RareClassifier
from rarebird.rare.population import Population
from rarebird.rare.table import clean_table


def fit(
    estimator: Any,
    frame: Any,
    target: str,
    *,
    weight: str | None = None,
    group: str | None = None,
    time: str | None = None,
    ignore: Sequence[str] = (),
    max_rows: int | None = None,
) -> RareClassifier:
    """Return a fitted copy of `estimator`, whose probabilities, cut and estimate hold for `frame`.

    The workers draw a sample of the Dask DataFrame, and this process trains on it. The result's
    `sample_` holds the arguments that `make_report` needs.

    Parameters
    ----------
    estimator : a RareClassifier. Any other classifier becomes `RareClassifier(estimator=...)`,
        since only a calibration can undo the sampling.
    target, weight, group, time : the columns of labels, weights, groups and times.
    ignore : columns to leave out. They are never read.
    max_rows : about how many rows to draw. By default 300,000, or fewer for a wide table.
    """
    model = _as_model(estimator)
    parse_goal(model.goal)
    parts = Parts.of_frame(frame)

    def find(name: str) -> Any:
        return parts.columns[match_names([str(name)], list(map(str, parts.columns)))[0]]

    named = {"sample_weight": weight, "groups": group, "time": time}
    sides = {role: find(name) for role, name in named.items() if name is not None}
    target, ignored = find(target), map(find, [ignore] if isinstance(ignore, str) else ignore)
    aside = {target, *sides.values(), *ignored}
    features = [name for name in parts.columns if name not in aside]
    if not features:
        raise ValueError(f"No column is left to learn {target!r} from.")
    sample = draw_sample(model, parts, target, features, list(sides.values()), max_rows)
    rows = sample.drawn.rows
    try:
        return fit_sample(model, sample, rows[features], **{k: rows[v] for k, v in sides.items()})
    except ValueError as error:
        if "data row" in str(error):
            error.add_note("Rows are counted within the sample, not the whole table.")
        raise


def fit_sample(
    model: RareClassifier,
    sample: Sample,
    X: TableLike,
    sample_weight: ColumnLike = None,
    groups: ColumnLike = None,
    time: ColumnLike = None,
) -> RareClassifier:
    """Train `model` on the sample's features and side columns, for the table that it is from."""
    census, drawn, y = sample.census, sample.drawn, sample.labels
    own = read_weights(sample_weight, len(y))
    if sample.is_whole:
        weights, population, notes = own, None, []
    else:
        weights = own * sample.weights
        # In the sample the rare class is not rare, and the members learn it best that way.
        training = own * _within_class(1 / drawn.chances, drawn.y)
        training = training if sample_weight is None else training / training.mean()
        population = Population(sample.weights * ~drawn.taught_pilot, training)
        notes = [Finding("sample", _describe(sample))]
        model.set_params(rare_class=census.classes.tolist()[sample.rare])
    table = clean_table(X, y, weights, model.keep_columns)
    table = table._replace(n_unlabelled=census.n_unlabelled)
    model.fit_table(table, X, groups, time, population and population.take(table.rows))
    model.table_findings_[:0] = notes
    sides = {"sample_weight": weights, "groups": groups, "time": time}
    model.sample_ = {"X": X, "y": y, **sides, "row_numbers": drawn.positions}
    return model.set_goal(model.goal)


def _as_model(estimator: Any) -> RareClassifier:
    if isinstance(estimator, RareClassifier):
        return fresh_copy(estimator)  # type: ignore[no-any-return]
    if isinstance(estimator, type) or not hasattr(estimator, "predict"):
        raise ValueError(
            f"estimator must be a classifier, such as RareClassifier(); got {estimator!r}."
        )
    return RareClassifier(
        estimator=estimator, random_state=getattr(estimator, "random_state", None)
    )


def _within_class(weights: Floats, y: Ints) -> Floats:
    """Scale each class's weights to a mean of 1: exactly 1, where they are all the same."""
    scaled = np.ones(len(y))
    for code in np.unique(y):
        own = weights[y == code]
        if own.min() < own.max():
            scaled[y == code] = own / own.mean()
    return scaled


def _describe(sample: Sample) -> str:
    sizes, rare = sample.census.sizes, sample.rare
    return (
        f"Trained on a sample of {len(sample.drawn.y):,} of the {sizes.sum():,} rows, with "
        f"{(sample.drawn.y == rare).sum():,} of the {sizes[rare]:,} rare ones. The probabilities, "
        "the cut and the estimate are for the whole table; any count of doubtful or repeated rows "
        "is the sample's."
    )

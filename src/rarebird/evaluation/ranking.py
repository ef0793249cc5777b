"""From a comparison's folds to ranks, wins and significance tests."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from rarebird._types import Floats
from rarebird.evaluation import statistics
from rarebird.metrics.goals import parse_goal

ALPHA = 0.05
NOISE_KINDS = ("class_noise", "attribute_noise")
_FOLD = ("table", "repeat", "fold")
_NEEDED = (*_FOLD, *NOISE_KINDS, "method", "train_rows", "test_rows", "goal", "cut", "error")
_LOWER_IS_BETTER = ("cost", "alert_rate", "fit_seconds", "predict_seconds")
_PAIR = {"first": pl.String, "second": pl.String, "difference": pl.Float64}
_P_VALUES = {"p": pl.Float64, "p_holm": pl.Float64}


class NothingFinishedError(ValueError):
    """Every method failed on every table, so nothing can be ranked."""


@dataclass(frozen=True)
class Ranking:
    """How the methods stand on one `metric`, under one `noise` setting.

    methods: from the best mean rank down: `cut`, `mean`, `mean_rank`, `wins`, `failed_tables` and
        `fit_seconds` a fold. `mean` is null for a method that failed on any table.
    scores: each table and method's `mean` and `sd` over the folds; null if any fold failed.
    t_tests: the corrected resampled t-test on each table. `difference` is `first` minus `second`.
    wilcoxon: the signed-rank test across the tables that both finished; empty for one table.
    friedman, critical_difference: None for one table or one method.
    notes: what a reader must know, such as failures.
    """

    metric: str
    noise: str
    methods: pl.DataFrame
    scores: pl.DataFrame
    t_tests: pl.DataFrame
    wilcoxon: pl.DataFrame
    friedman: statistics.Test | None
    critical_difference: float | None
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return the ranking as plain JSON values. An infinite t becomes None."""
        finite = pl.when(pl.col("t").is_finite()).then("t")
        parts = {**vars(self), "t_tests": self.t_tests.with_columns(finite)}
        parts = {k: v.to_dicts() if isinstance(v, pl.DataFrame) else v for k, v in parts.items()}
        return {**parts, "friedman": self.friedman and self.friedman._asdict()}


def rank_methods(
    results: pl.DataFrame,
    metric: str | None = None,
    *,
    against: str | None = None,
    all_pairs: bool = False,
) -> Ranking:
    """Rank and test the methods in a frame from `compare`, by default on its goal's metric.

    One method, `against` or else the first, is tested against each of the others, unless
    `all_pairs` is set. Holm's correction covers the tests of one table, or the Wilcoxon tests.
    A method ranks last on a table where any of its folds failed, and is left out if that is all.
    """
    (noise, results), *others = split_by_noise(results).items()
    if others:
        raise ValueError(
            "The results hold several noise levels. Filter them to one, as in "
            "results.filter(class_noise=0.2), or call rank_each_setting."
        )
    metric = choose_metric(results, metric)
    scores = table_scores(results, metric)
    finished = scores.drop_nulls("mean")
    if finished.is_empty():
        causes = " ".join(describe_failures(results)[:1])
        raise NothingFinishedError(f"No method finished every fold of a table. {causes}")
    names, tables = (
        [name for name in scores[part].unique(maintain_order=True) if name in finished[part]]
        for part in ("method", "table")
    )
    scores = scores.filter(pl.col("method").is_in(names), pl.col("table").is_in(tables))
    means = scores["mean"].to_numpy().reshape(len(tables), len(names))
    merits = -means if lower_is_better(metric) else means
    pairs = _choose_pairs(names, against, all_pairs)
    several = len(tables) > 1 and len(names) > 1
    return Ranking(
        metric,
        noise,
        _standings(results, names, means, merits),
        scores,
        _t_tests(results, finished, metric, pairs),
        _wilcoxon_tests(dict(zip(names, means.T, strict=True)), pairs if several else []),
        statistics.friedman(merits) if several else None,
        statistics.critical_difference(len(names), len(tables), ALPHA) if several else None,
        _missed_limits(results, metric) + _notes(results, names, tables, means, len(pairs)),
    )


def rank_each_setting(
    results: pl.DataFrame, metric: str | None = None, **options: Any
) -> list[Ranking]:
    """Call `rank_methods` for each noise setting. One that no method finished is only noted."""
    rankings, refusals = [], []
    for noise, part in split_by_noise(results).items():
        try:
            rankings.append(rank_methods(part, metric, **options))
        except NothingFinishedError as error:
            refusals.append(f"With {noise}: {error}")
    if not rankings:
        raise NothingFinishedError(refusals[0])
    rankings[0].notes.extend(refusals)
    return rankings


def split_by_noise(results: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Return the rows of each noise setting, under a name such as "20% class noise"."""
    results = pl.DataFrame(results)
    absent = [name for name in _NEEDED if name not in results]
    if absent or results.is_empty():
        lack = f"column {absent[0]!r}" if absent else "rows"
        raise ValueError(f"These results have no {lack}. Pass a frame that compare returned.")
    results = results.cast(dict.fromkeys(("table", "method", "error"), pl.String))
    if results.select(*_FOLD, *NOISE_KINDS, "method").is_duplicated().any():
        raise ValueError("A method has two results for one fold. Give each run its own names.")
    parts = results.partition_by(NOISE_KINDS, as_dict=True)
    return {_name_noise(levels): part for levels, part in parts.items()}


def choose_metric(results: pl.DataFrame, metric: str | None) -> str:
    """Return `metric`, or that of the results' goal. Refuses one that was not measured."""
    metric = metric or parse_goal(results["goal"][0]).metric
    check_metric(
        metric, [c.name for c in results if c.dtype.is_numeric() and c.name not in _NEEDED]
    )
    return metric


def check_metric(metric: str, measured: list[str]) -> None:
    """Refuse a metric that is not among those `measured`."""
    if metric not in measured:
        raise ValueError(f"There is no metric {metric!r}. Choose from: {', '.join(measured)}.")


def lower_is_better(metric: str) -> bool:
    """Tell a cost or a time from a score."""
    return metric in _LOWER_IS_BETTER


def table_scores(results: pl.DataFrame, metric: str) -> pl.DataFrame:
    """Return the mean and deviation of every table and method, null unless all folds are there."""
    tables = results.group_by("table", maintain_order=True).agg(folds=pl.struct(_FOLD).n_unique())
    value = pl.col(metric)
    found = results.group_by("table", "method").agg(
        mean=value.mean(), sd=value.std(), done=value.count().cast(pl.Int64)
    )
    methods = results.select("method").unique(maintain_order=True)
    grid = tables.join(methods, how="cross", maintain_order="left_right")
    failed = pl.col("folds") - pl.col("done").fill_null(0)
    return (
        grid.join(found, ["table", "method"], "left", maintain_order="left")
        .with_columns(pl.when(failed == 0).then(pl.col("mean", "sd")), failed_folds=failed)
        .select("table", "method", "mean", "sd", "folds", "failed_folds")
    )


def describe_failures(results: pl.DataFrame) -> list[str]:
    """Say for each method that failed how often, and quote its first error."""
    notes = []
    for (method,), rows in results.group_by("method", maintain_order=True):
        if failed := rows.drop_nulls("error").to_dicts():
            notes.append(
                f"{method} failed on {len(failed):,} of {len(rows):,} folds, first on "
                f"{failed[0]['table']}: {failed[0]['error']}"
            )
    return notes


def _name_noise(levels: tuple[Any, ...]) -> str:
    kinds = (kind.replace("_", " ") for kind in NOISE_KINDS)
    parts = [f"{100 * level:g}% {kind}" for level, kind in zip(levels, kinds, strict=True) if level]
    return " and ".join(parts) or "no noise"


def _choose_pairs(names: list[str], against: str | None, all_pairs: bool) -> list[tuple[str, str]]:
    if against is not None and against not in names:
        raise ValueError(f"Cannot test against {against!r}. These finished: {', '.join(names)}.")
    first = against or names[0]
    ordered = [first, *(name for name in names if name != first)]
    return [pair for pair in combinations(ordered, 2) if all_pairs or pair[0] == first]


def _standings(
    results: pl.DataFrame, names: list[str], means: Floats, merits: Floats
) -> pl.DataFrame:
    standings = pl.DataFrame(
        {
            "method": names,
            "mean": pl.Series(means.mean(axis=0), nan_to_null=True),
            "mean_rank": statistics.mean_ranks(merits),
            "wins": statistics.wins(merits),
            "failed_tables": np.isnan(means).sum(axis=0),
        }
    )
    runs = results.group_by("method").agg(pl.col("fit_seconds").mean(), pl.col("cut").first())
    joined = standings.join(runs, "method", maintain_order="left")
    return joined.sort("mean_rank", maintain_order=True)


def _t_tests(
    results: pl.DataFrame, finished: pl.DataFrame, metric: str, pairs: list[tuple[str, str]]
) -> pl.DataFrame:
    rows = []
    for (table,), complete in finished.group_by("table", maintain_order=True):
        folds = results.filter(pl.col("table") == table).sort(_FOLD)
        ratio = float(folds["test_rows"].sum()) / float(folds["train_rows"].sum())
        values = {m: folds.filter(pl.col("method") == m)[metric] for m in complete["method"]}
        tests = []
        for first, second in (pair for pair in pairs if set(pair) <= values.keys()):
            test = statistics.corrected_t_test(values[first], values[second], ratio)
            tests.append((table, first, second, (values[first] - values[second]).mean(), *test))
        rows += _with_holm(tests)
    schema = {"table": pl.String, **_PAIR, "t": pl.Float64, **_P_VALUES}
    return pl.DataFrame(rows, schema, orient="row")


def _wilcoxon_tests(means: dict[str, Floats], pairs: list[tuple[str, str]]) -> pl.DataFrame:
    tests = []
    for first, second in pairs:
        gaps = means[first] - means[second]
        if len(gaps := gaps[~np.isnan(gaps)]):
            test = statistics.wilcoxon(means[first], means[second])
            tests.append((first, second, float(gaps.mean()), len(gaps), *test))
    sums = dict.fromkeys(("r_plus", "r_minus"), pl.Float64)
    schema = {**_PAIR, "tables": pl.Int64, **sums, **_P_VALUES}
    return pl.DataFrame(_with_holm(tests), schema, orient="row")


def _with_holm(tests: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """Append the adjusted p-value to rows that end with the plain one."""
    adjusted = statistics.holm([test[-1] for test in tests]).tolist()
    return [(*test, p) for test, p in zip(tests, adjusted, strict=True)]


def _missed_limits(results: pl.DataFrame, metric: str) -> list[str]:
    """Name the methods that clearly break the goal's floor or budget, which flatters `metric`."""
    goal = parse_goal(results["goal"][0])
    limited = "alert_rate" if goal.kind == "budget" else goal.kind
    has_limit = goal.kind in ("recall", "precision", "budget")
    if not has_limit or metric != goal.metric or limited not in results:
        return []
    value = pl.col(limited)
    excess = (value.mean() - goal.level) * (1 if goal.kind == "budget" else -1)
    methods = results.group_by("method", maintain_order=True).agg(
        value.mean(), missed=excess > 2 * value.std().fill_null(0) / value.count().sqrt() + 1e-9
    )
    return [
        f"{method} does not keep to {goal}: its mean {limited.replace('_', ' ')} is {mean:.3f}. "
        f"That flatters its {metric}, and so its rank."
        for method, mean, _ in methods.filter("missed").rows()
    ]


def _notes(
    results: pl.DataFrame, names: list[str], tables: list[str], means: Floats, n_pairs: int
) -> list[str]:
    notes = describe_failures(results)
    for part, kept in (("method", names), ("table", tables)):
        if left_out := [n for n in results[part].unique(maintain_order=True) if n not in kept]:
            notes.append(f"Left out of the ranks, with no complete result: {', '.join(left_out)}.")
    if partial := [name for name, row in zip(names, means.T, strict=True) if np.isnan(row).any()]:
        notes.append(
            f"Ranked last on each table with a failed or missing fold: {', '.join(partial)}. "
            "Pairwise tests leave those tables out."
        )
    # The smallest two-sided p that n tables can give is 2 / 2**n.
    if len(tables) > 1 and n_pairs * 2.0 ** (1 - len(tables)) > ALPHA:
        notes.append(
            f"With only {len(tables)} tables, no Wilcoxon test here can reach p = {ALPHA} after "
            "Holm's correction. Go by each table's t-test."
        )
    return notes

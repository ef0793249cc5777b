"""The DBUBoost paper on nine KEEL tables: its Tables 2 to 6."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from rarebird.evaluation.statistics import SignedRanks, wilcoxon
from rarebird.papers.dbuboost_protocol import K_PAIRS, NOISES, PEERS, cross_validate
from rarebird.papers.published import DBUBOOST_PAPER, read_published
from rarebird.papers.results import Chart, Reproduction, Table, beside, curves, wide, with_mean
from rarebird.papers.rounds import TOO_FEW_TO_TEST, Plan, run_rounds
from rarebird.papers.tables import DBUBOOST_TABLES

QUICK_TABLES = ("glass-0-1-6_vs_2", "glass2", "ecoli4")
_FAIR = (*PEERS, "dbuboost", "dbuboost_cv", "rare")
# The paper chose each table's K by its result. These do the same, once for each repeat.
_OPTIMISTIC = {"dbuboost_optimistic": "every_k", "rusboost_optimistic": "every_seed"}
_WAYS_TO_K = ("dbuboost", "dbuboost_cv", "dbuboost_optimistic")
_TEST_TABLES = {3: ("none",), 5: ("class20", "class40"), 6: ("attribute20", "attribute40")}


def reproduce(plan: Plan, noisy_tests: bool = False) -> Reproduction:
    """Run `plan.n_rounds` five-fold cross-validations. `noisy_tests` corrupts test folds too."""
    tables = QUICK_TABLES if plan.quick else tuple(DBUBOOST_TABLES)
    cases = [(table, noise, noisy_tests) for noise in NOISES for table in tables]
    rounds = run_rounds(cross_validate, cases, plan)
    names, noises, _ = zip(*cases, strict=True)
    values = np.mean([[_methods_scores(result) for result in row] for row in rounds], axis=0)
    scores = wide(values, [*_FAIR, *_OPTIMISTIC], table=names, noise=noises)
    paper = read_published("dbuboost-scores").filter(pl.col("table").is_in(tables))
    means = [s.drop("table").group_by("noise", maintain_order=True).mean() for s in (scores, paper)]
    by_method = [
        m.transpose(include_header=True, header_name="method", column_names="noise") for m in means
    ]
    results = [Table("means", "Mean balanced accuracy under each noise", beside(*by_method))]
    for noise in NOISES:
        name, title = ("2", "no noise") if noise == "none" else (f"4-{noise}", f"noise {noise}")
        cells = beside(*(with_mean(frame.filter(noise=noise)) for frame in (scores, paper)))
        results.append(
            Table(f"table-{name}", f"Table {name[0]}: balanced accuracy, {title}", cells)
        )
    results += [*(_test_table(number, scores) for number in _TEST_TABLES), _beaten_table(scores)]
    extent = (
        f"{len(rounds)} five-fold cross-validation(s) of {len(tables)} of the paper's 9 tables, "
        f"with noise in {'all' if noisy_tests else 'the training'} folds. DBUBoost has the paper's "
        f"K unless marked. An optimistic figure is the best of {len(K_PAIRS)} on the test folds."
    )
    headline = ("means", "table-2", *["significance"] * (not plan.quick))
    extent += TOO_FEW_TO_TEST * plan.quick
    return Reproduction(DBUBOOST_PAPER, extent, len(rounds), results, [_chart(*means)], headline)


def signed_ranks(scores: pl.DataFrame, noises: Sequence[str], rival: str) -> pl.DataFrame:
    """Test the column `rival` against each of PEERS, over the tables of each noise."""
    frames = []
    for noise in noises:
        part = scores.filter(noise=noise)
        tests = [wilcoxon(part[rival], part[peer]) for peer in PEERS]
        frames.append(wide(tests, SignedRanks._fields, noise=noise, method=PEERS))
    return pl.concat(frames)


def _methods_scores(result: dict[str, Any]) -> list[float]:
    return [result[name] for name in _FAIR] + [max(result[key]) for key in _OPTIMISTIC.values()]


def _test_table(number: int, scores: pl.DataFrame) -> Table:
    tests = pl.concat(
        signed_ranks(scores, _TEST_TABLES[number], way).insert_column(0, pl.lit(way).alias("first"))
        for way in _WAYS_TO_K
    )
    paper = read_published("dbuboost-wilcoxon").with_columns(first=pl.lit("dbuboost"))
    title = f"Table {number}: Wilcoxon's signed-rank test of the first method against the other"
    return Table(f"table-{number}", title, beside(tests, paper), "g", (("p", ".4f"),))


def _beaten_table(scores: pl.DataFrame) -> Table:
    def count(tests: pl.DataFrame, name: str) -> pl.DataFrame:
        won = (pl.col("p") < 0.05) & (pl.col("r_plus") > pl.col("r_minus"))
        return wide(
            [tests.filter(won, noise=noise).height for noise in NOISES], [*NOISES], method=name
        )

    ours = pl.concat(count(signed_ranks(scores, [*NOISES], m), m) for m in (*_WAYS_TO_K, "rare"))
    title = "Tables 3, 5 and 6 in sum: how many of the seven are beaten at p < 0.05"
    cells = beside(ours, count(read_published("dbuboost-wilcoxon"), "dbuboost"))
    return Table("significance", title, cells, ".0f")


def _chart(ours: pl.DataFrame, paper: pl.DataFrame) -> Chart:
    panels = []
    for kind in ("class", "attribute"):
        steps = pl.col("noise").is_in(["none", f"{kind}20", f"{kind}40"])
        series = ours.filter(steps).select(*_WAYS_TO_K, "rusboost", "rare").to_dict()
        series["DBUBoost, in the paper"] = paper.filter(steps)["dbuboost"]
        panels.append(curves([0, 20, 40], f"{kind.capitalize()} noise", **series))
    return Chart("noise", "Mean balanced accuracy", pl.concat(panels), "Noise, %", n_columns=2)

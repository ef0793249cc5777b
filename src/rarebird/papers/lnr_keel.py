"""The LNR paper on 32 KEEL tables: its Tables 7, 9 to 11 and 13 to 21, and Figure 4."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from rarebird._types import Floats, Ints
from rarebird.data.folds import Fold
from rarebird.evaluation.profile import MinorityProfile, minority_profile
from rarebird.papers import lnr_summaries as summaries
from rarebird.papers.lnr_learners import CLASSIFIERS
from rarebird.papers.lnr_protocol import METHODS, run_split
from rarebird.papers.published import LNR_PAPER, read_published
from rarebird.papers.results import Reproduction, Table, beside, wide, with_mean
from rarebird.papers.rounds import TOO_FEW_TO_TEST, Plan, run_rounds
from rarebird.papers.tables import LNR_TABLES, load_binary, numeric_columns

QUICK_TABLES = ("abalone9-18", "ecoli3", "glass0", "haberman", "yeast-2_vs_4")
TRAITS = ("columns", "imbalance", *MinorityProfile._fields)
_TEST_SHARE, _LEAST_RARE_TESTS = 0.3, 10


def reproduce(plan: Plan) -> Reproduction:
    """Run `plan.n_rounds` splits of each table."""
    tables = QUICK_TABLES if plan.quick else LNR_TABLES
    rounds = run_rounds(run_keel_split, [(table,) for table in tables], plan)
    scores, paper = summaries.mean_scores(rounds, tables), read_published("lnr-keel-scores")
    profiles = describe_tables(tables)
    results, chart = summaries.summary_tables(rounds, tables, "keel", figure=4)
    whole = tuple((name, ".0f") for name in ("columns", "rows", "rare_rows"))
    results += [
        Table(
            "table-7",
            "Table 7: the tables, and the shares of their rare rows of each kind",
            beside(profiles, read_published("lnr-keel-profiles")),
            ".2f",
            whole,
        ),
        Table(
            "table-11",
            "Table 11: correlation of a table's traits with LNR's lead over each method",
            beside(correlate_traits(scores, profiles), read_published("lnr-correlations")),
            ".2f",
        ),
    ]
    paper = paper.filter(pl.col("table").is_in(tables))
    for number, (name, metric) in enumerate(product(CLASSIFIERS, summaries.PRINTED_METRICS), 13):
        parts = (with_mean(s.filter(classifier=name, metric=metric)) for s in (scores, paper))
        title = f"Table {number}: {summaries.METRIC_LABELS[metric]} of {name.upper()}"
        results.append(Table(f"table-{number}", title, beside(*parts)))
    extent = f"{len(rounds)} of the paper's 100 splits, on {len(tables)} of its 32 tables."
    extent += TOO_FEW_TO_TEST * plan.quick
    headline = ("means", "tuning", *["significance"] * (not plan.quick), "table-9", "table-10")
    return Reproduction(LNR_PAPER, extent, len(rounds), results, [chart], headline)


def run_keel_split(table: str, rng: np.random.Generator) -> dict[str, Any]:
    """Run the protocol on one random split of a table's numeric columns."""
    features, y = load_binary(table)
    return run_split(numeric_columns(features), y, split_rows(y, rng), rng)


def split_rows(y: Ints, rng: np.random.Generator) -> Fold:
    """Hold out three tenths of each class, and no fewer than ten rows of either."""
    held = np.zeros(len(y), dtype=bool)
    for rows in (np.flatnonzero(y == 0), np.flatnonzero(y == 1)):
        size = max(round(_TEST_SHARE * len(rows)), _LEAST_RARE_TESTS)
        held[rng.choice(rows, size, replace=False)] = True
    return Fold(np.flatnonzero(~held), np.flatnonzero(held))


def describe_tables(tables: Sequence[str]) -> pl.DataFrame:
    """Return Table 7."""
    rows = []
    for table in tables:
        features, y = load_binary(table)
        X, n_rare = numeric_columns(features), int(y.sum())
        rows.append([X.shape[1], len(y), n_rare, len(y) / n_rare - 1, *minority_profile(X, y)])
    return wide(rows, ["columns", "rows", "rare_rows", *TRAITS[1:]], table=tables)


def correlate_traits(scores: pl.DataFrame, profiles: pl.DataFrame) -> pl.DataFrame:
    """Return Table 11. Both frames list the tables in one order."""
    lnr, traits = METHODS.index("lnr"), profiles.select(TRAITS).to_numpy()

    def correlate(values: Floats) -> Floats:
        relative = summaries.relative(values)
        leads = relative[:, [lnr]] - np.delete(relative, lnr, axis=1)
        with np.errstate(invalid="ignore"):  # A trait or a lead that never varies gives NaN.
            return np.asarray(np.corrcoef(traits.T, leads.T))[: len(TRAITS), len(TRAITS) :]

    others = [name for name in METHODS if name != "lnr"]
    return summaries.summarise(scores, correlate, others, trait=TRAITS)

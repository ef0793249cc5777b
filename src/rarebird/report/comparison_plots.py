"""Plots of a comparison between methods."""

from itertools import cycle

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from rarebird._types import Floats
from rarebird.evaluation.ranking import (
    NOISE_KINDS,
    Ranking,
    choose_metric,
    rank_methods,
    split_by_noise,
    table_scores,
)
from rarebird.report.canvas import (
    BLUE,
    GREEN,
    INK,
    ORANGE,
    PINK,
    PURPLE,
    TEAL,
    axis_or_new,
    plain_text,
)
from rarebird.report.comparison_tables import metric_label

_COLORS = (BLUE, ORANGE, GREEN, PURPLE, INK, TEAL, PINK)
_MARKERS = "os^Dv"


def plot_critical_difference(results: pl.DataFrame | Ranking, ax: Axes | None = None) -> Axes:
    """Draw each method's mean rank, with a bar beside those that Nemenyi's test cannot tell apart.

    `results` is a frame from `compare` on several tables, or its `rank_methods`.
    """
    ranking = results if isinstance(results, Ranking) else rank_methods(results)
    gap = ranking.critical_difference
    if gap is None:
        raise ValueError("A critical difference needs two or more methods on two or more tables.")
    ranks = ranking.methods["mean_rank"].to_numpy()
    rows, n_methods = np.arange(len(ranks)), len(ranks)
    ax = axis_or_new(ax)
    ax.plot(ranks, rows, "o", color=BLUE, markersize=8, zorder=3)
    for rank, row in zip(ranks, rows, strict=True):
        ax.annotate(f"{rank:.2f}", (rank, row), (8, 0), textcoords="offset points", va="center")
    groups, step = _alike(ranks, gap), 0.04 * n_methods
    right = n_methods + 2.5 * step
    for index, (first, last) in enumerate(groups):
        x = right + step * (index + 1)
        ax.plot([x, x], [first - 0.15, last + 0.15], color=ORANGE, linewidth=3.5, gid="alike")
    if 1 + gap <= n_methods:
        ax.plot([1, 1 + gap], [-0.8, -0.8], "|-", color=INK)
    ax.text(1, -1.05, f"Critical difference: {gap:.2f}", va="bottom")
    ax.set_yticks(rows, [plain_text(name) for name in ranking.methods["method"]])
    ax.set_xticks(range(1, n_methods + 1, 1 + n_methods // 13))
    ax.set_xlim(1 - step, right + step * (len(groups) + 1))
    ax.set_ylim(n_methods - 0.4, -1.9)
    ax.set_xlabel(f"Mean rank by {metric_label(ranking.metric)} (1 is best)")
    return ax


def _alike(ranks: Floats, gap: float) -> list[tuple[int, int]]:
    """Return the first and last of each longest run of sorted ranks that spans less than `gap`."""
    lasts = np.searchsorted(ranks, ranks + gap) - 1
    ends, firsts = np.unique(lasts, return_index=True)
    return [(int(first), int(end)) for first, end in zip(firsts, ends, strict=True) if end > first]


def noise_levels(results: pl.DataFrame, kind: str) -> dict[float, pl.DataFrame]:
    """Return the rows at each level of one kind of noise, with none of the other kind."""
    if kind not in NOISE_KINDS:
        raise ValueError(f"kind must be {' or '.join(map(repr, NOISE_KINDS))}; got {kind!r}.")
    (other,) = set(NOISE_KINDS) - {kind}
    parts = {part[kind][0]: part for part in split_by_noise(results).values() if not part[other][0]}
    return dict(sorted(parts.items()))


def plot_noise_curve(
    results: pl.DataFrame,
    ax: Axes | None = None,
    *,
    metric: str | None = None,
    kind: str | None = None,
) -> Axes:
    """Draw each method's mean over the tables against the level of noise.

    `kind` is "class_noise" or "attribute_noise"; by default, the first that varies. A line has a
    gap at any level where its method failed.
    """
    varied = [k for k in ([kind] if kind else NOISE_KINDS) if len(noise_levels(results, k)) > 1]
    if not varied:
        raise ValueError("A noise curve needs two or more levels, such as class_noise=[0, 0.2].")
    levels, metric = noise_levels(results, varied[0]), choose_metric(results, metric)
    scores = [table_scores(part, metric) for part in levels.values()]
    ax, lines, labels = axis_or_new(ax), [], []
    names = results["method"].cast(pl.String).unique(maintain_order=True)
    for name, color, marker in zip(names, cycle(_COLORS), cycle(_MARKERS)):
        columns = [part.filter(method=name)["mean"].to_numpy() for part in scores]
        means = [column.mean() if len(column) else np.nan for column in columns]
        if not np.isnan(means).all():
            lines += ax.plot(list(levels), means, color=color, marker=marker)
            labels.append(plain_text(name, 24))
    # Passing the labels keeps those that begin with an underscore.
    ax.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.set_xticks(list(levels))
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.set_xlabel(varied[0].replace("_", " ").capitalize())
    ax.set_ylabel(f"Mean {metric_label(metric)}")
    return ax

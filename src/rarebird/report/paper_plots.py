"""Drawing a reproduction's charts."""

from itertools import cycle
from math import ceil

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rarebird.papers.results import METHOD_LABELS, Chart
from rarebird.report.canvas import BLUE, GOLD, GREEN, GREY, INK, ORANGE, PURPLE

_COLORS = (BLUE, ORANGE, GREEN, PURPLE, GREY, GOLD, INK)
_MOST_MARKED_POINTS = 20


def draw_chart(chart: Chart) -> Figure:
    """Return a figure with an axis for each of the chart's panels, and one legend."""
    panels = chart.points.partition_by("panel")
    n_rows = ceil(len(panels) / chart.n_columns)
    size = max(3.8 * chart.n_columns, 7), 1.2 + 2.7 * n_rows
    figure = Figure(size, layout="constrained")
    for place, points in enumerate(panels, 1):
        ax = figure.add_subplot(n_rows, chart.n_columns, place)
        (_draw_bars if points["x"].dtype == pl.String else _draw_lines)(ax, points)
        ax.set(title=points["panel"][0], xlabel=chart.x_label)
        ax.spines[["top", "right"]].set_visible(False)
    handles, labels = ax.get_legend_handles_labels()
    figure.legend(
        handles, labels, loc="outside lower center", ncols=int(size[0] / 2.2), frameon=False
    )
    figure.suptitle(chart.title)
    return figure


def _draw_bars(ax: Axes, points: pl.DataFrame) -> None:
    ours, paper = points.filter(series="ours"), points.filter(series="paper")
    names = ours["x"].replace(METHOD_LABELS).to_list()
    ax.barh(names, ours["y"], color=BLUE, label="Ours")
    ax.plot(paper["y"], names, "D", color=ORANGE, label="The paper's")
    ax.invert_yaxis()


def _draw_lines(ax: Axes, points: pl.DataFrame) -> None:
    for series, color in zip(points.partition_by("series"), cycle(_COLORS)):
        name, line = series["series"][0], series.drop_nulls("y")
        label = METHOD_LABELS.get(name, name)
        if len(line):
            marker = "o" if len(line) <= _MOST_MARKED_POINTS else None
            ax.plot(line["x"], line["y"], color=color, marker=marker, markersize=4, label=label)
        for x in series.filter(pl.col("y").is_null())["x"]:
            ax.axvline(x, color=color, linestyle="--", lw=1, label=None if len(line) else label)

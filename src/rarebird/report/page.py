"""The report on a fitted model: one page to hand to a colleague."""

from typing import Any

import numpy as np
from markupsafe import Markup

from rarebird._types import ColumnLike, Floats, TableLike
from rarebird._wording import counted
from rarebird.rare.classifier import RareClassifier
from rarebird.report.canvas import BLUE, GREY, ORANGE, page_axis, to_svg
from rarebird.report.document import Report, render
from rarebird.report.facts import Facts, gather_facts
from rarebird.report.plots import plot_calibration, plot_importance, plot_precision_recall
from rarebird.report.review import MIN_SUSPICION
from rarebird.report.wording import percent, shorten

_N_BARS = 10


def make_report(
    model: RareClassifier,
    X: TableLike,
    y: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    groups: ColumnLike = None,
    time: ColumnLike = None,
    title: str | None = None,
    row_numbers: ColumnLike = None,
) -> Report:
    """Return the report on a fitted RareClassifier, given the arguments that `fit` was given.

    `row_numbers` says what to call each row of X, such as its line in a file or its ID. By
    default rows go by position, from 0.
    """
    facts = gather_facts(
        model, X, y, sample_weight=sample_weight, groups=groups, time=time, row_numbers=row_numbers
    )
    return draw_report(facts, title)


def draw_report(facts: Facts, title: str | None = None) -> Report:
    """Lay the facts out as a page."""
    curve, positions = _draw_curve(facts)
    with page_axis(fit_labels=False) as ax:
        plot_calibration(facts.reliability, ax)
        calibration = to_svg(ax, "The share of cases at each probability that the model gave")
    with page_axis(height=0.5 + 0.27 * min(len(facts.importance), _N_BARS)) as ax:
        plot_importance(facts.importance, ax, top=_N_BARS)
        importance = to_svg(ax, "The columns with the largest shares of influence")
    with page_axis(fit_labels=False) as ax:
        plot_precision_recall(facts.sweep, ax, color=BLUE)
        plot_precision_recall(facts.baseline.sweep, ax, label="Logistic", color=GREY)
        comparison = to_svg(ax, "Precision against recall, for this model and the logistic one")
    return render(
        "model.html",
        title or f"Finding the rows labelled “{shorten(facts.rare_class)}”",
        script="slider.js",
        facts=facts,
        stops=_stops(facts, positions),
        min_suspicion=MIN_SUSPICION,
        figures={
            "curve": curve,
            "calibration": calibration,
            "importance": importance,
            "comparison": comparison,
        },
    )


def _draw_curve(facts: Facts) -> tuple[Markup, Floats]:
    """Return the curve with the slider's dot, and how far the dot must move for each cut."""
    sweep = facts.sweep
    points = np.column_stack([sweep.recall, np.nan_to_num(sweep.precision)])
    with page_axis(fit_labels=False) as ax:
        plot_precision_recall(sweep, ax, color=BLUE)
        ax.plot(*points[sweep.start], "o", color=ORANGE, zorder=9, clip_on=False, gid="dot")
        svg = to_svg(ax, "Precision against recall at every cut, with a ring at the chosen one")
        positions = ax.transData.transform(points)
    return svg, (positions - positions[sweep.start]) * [1, -1]


def _stops(facts: Facts, positions: Floats) -> list[dict[str, Any]]:
    """Write out all that the page shows at each stop of the slider, which then computes nothing."""
    sweep, n_cases = facts.sweep, facts.estimate.n_cases
    stops: list[dict[str, Any]] = [
        {
            "cut": f"{np.format_float_positional(100 * cut, 6, trim='-')}%",
            "found": counted(found),
            "missed": counted(n_cases - found),
            "alarms": counted(false_alarms),
            "cleared": counted(facts.n_checked - n_cases - false_alarms),
            "recall": percent(recall),
            "precision": percent(precision),
            "dot": None if np.isnan(precision) else position.round(2).tolist(),
        }
        for cut, found, false_alarms, recall, precision, position in zip(
            sweep.cuts, sweep.found, sweep.false_alarms, sweep.recall, sweep.precision, positions,
            strict=True,
        )
    ]  # fmt: skip
    stops[sweep.start]["cut"] = _name_own_cut(facts.threshold)
    return stops


def _name_own_cut(threshold: float | None) -> str:
    if threshold is None:
        return "the model’s rule"
    if threshold > 1:
        return "over 100%"
    return percent(threshold) if not 1e-4 < threshold < 0.999 else f"{100 * threshold:.3g}%"

"""Numbers, goals and users' text, as a reader should meet them."""

import re

import numpy as np
from rich.cells import cell_len, chop_cells

from rarebird.metrics.goals import Goal

_SHARES = ("recall", "precision", "alert_rate")
# Control codes, lone surrogates, and the marks that reverse the text around them.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069\ufffe\uffff]"
)


def shorten(value: object, width: int = 60) -> str:
    """Return a value as one line of at most `width` cells, where a CJK character takes two.

    The middle is what goes, since related columns often differ only at their ends.
    """
    text = _UNPRINTABLE.sub(" ", str(value))
    if cell_len(text) <= width:
        return text
    tail = chop_cells(text[::-1], width // 3)[0][::-1]
    return f"{chop_cells(text, width - width // 3 - 1)[0]}…{tail}"


def percent(share: float) -> str:
    """Write a share as a percentage that never rounds to none or to all."""
    if np.isnan(share):
        return "–"
    # Sums of weights can miss 1 by rounding alone.
    share = round(float(share), 12)
    gap = min(share, 1 - share)
    decimals = 0 if gap <= 0 or gap >= 0.01 else int(-np.floor(np.log10(100 * gap)))
    return f"{share:.{decimals}%}"


def metric_value(value: float, metric: str) -> str:
    """Write a value of one of an estimate's metrics."""
    if metric in _SHARES:
        return percent(value)
    if metric == "cost":
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:.2f}"


def gap(difference: float, metric: str) -> str:
    """Write a difference between two values of a metric, which must not round to nothing."""
    scale, unit = (100, " points") if metric in _SHARES else (1, "")
    return np.format_float_positional(scale * difference, 2, fractional=False, trim="-") + unit


def goal_in_words(goal: Goal) -> str:
    """Finish the sentence "The cut was chosen to ..."."""
    level = f"{goal.level * 100:g}%"
    match goal.kind:
        case "f" if goal.level == 1:
            return "balance missed cases against false alarms"
        case "f" if goal.level > 1:
            return "avoid missed cases more than false alarms"
        case "f":
            return "avoid false alarms more than missed cases"
        case "balanced_accuracy" | "gmean":
            return "serve every class equally, however small"
        case "mcc":
            return "agree with the labels as closely as possible"
        case "recall":
            return f"find at least {level} of the cases, with as few false alarms as possible"
        case "precision":
            return f"find as many cases as possible while at least {level} of alerts are right"
        case "budget":
            return f"find as many cases as possible while flagging at most {level} of the rows"
        case "cost":
            return (
                f"keep the cost down, at {goal.level:g} for a missed case and "
                f"{goal.false_alarm_cost:g} for a false alarm"
            )

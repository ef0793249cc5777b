"""Saying, before it starts, that a method will be slow."""

import warnings
from contextlib import suppress
from typing import Any

from rarebird.data.training import TrainingData

_PATIENCE_SECONDS = 30


class SlowMethodWarning(UserWarning):
    """A method is about to take minutes on a table of this size."""


def announce_costs(estimator: Any, data: TrainingData) -> None:
    """Give now the warnings that an estimator and its parts would give on fitting these rows."""
    for part in (estimator, *estimator.get_params().values()):
        if hasattr(part, "announce_cost"):
            with suppress(TypeError, ValueError):  # The fit itself will refuse, with the cause.
                part.announce_cost(data)


def warn_if_slow(method: str, seconds: float, data: TrainingData, remedy: str) -> None:
    """Warn if a fit is expected to be long. `seconds` need only be right to a few times."""
    if seconds > _PATIENCE_SECONDS:
        # One figure, so that the folds of a table give one warning and not one each.
        minutes, n_rows = (float(f"{value:.1g}") for value in (seconds / 60, len(data)))
        warnings.warn(
            f"{method} will take roughly {minutes:,g} minute(s) for each fit on about "
            f"{n_rows:,.0f} rows. {remedy}",
            SlowMethodWarning,
            stacklevel=2,
        )

"""Saying, before it starts, that a method will be slow."""

import warnings

from rarebird.data.training import TrainingData

_PATIENCE_SECONDS = 30


class SlowMethodWarning(UserWarning):
    """A method is about to take minutes on a table of this size."""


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

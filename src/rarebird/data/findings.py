"""What the checks on a table have to say."""

import warnings
from collections.abc import Iterable
from typing import Literal, NamedTuple

# The kinds of column that are left out because they would mislead a model.
MISLEADING = ("identifier", "copy", "free_text")


class DataWarning(UserWarning):
    """Something about the data that may make results mislead."""


class Finding(NamedTuple):
    """One observation, as a sentence for the user, and the column that it concerns."""

    kind: Literal[
        "constant", "identifier", "free_text", "copy", "leak", "unlabelled", "conflicts",
        "copies", "few_rare", "floor", "drift", "sample",
    ]  # fmt: skip
    message: str
    column: str | None = None


def warn_about(findings: Iterable[Finding]) -> None:
    """Raise a DataWarning for each finding that is more than routine."""
    for finding in findings:
        if finding.kind not in ("constant", "conflicts", "copies", "few_rare"):
            warnings.warn(finding.message, DataWarning, stacklevel=3)

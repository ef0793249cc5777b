"""The keys under which a comparison's results are stored: the same in every process."""

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import joblib
import numpy as np

from rarebird.data.frames import as_frame
from rarebird.evaluation.entrants import Entrant
from rarebird.evaluation.splits import Rows, Split


def trial_keys(trials: Sequence[tuple[Entrant, Split, str]]) -> list[str]:
    """Digest all that each trial's result depends on. The names of tables and methods do not count.

    An estimator stands for its attributes, and its library's version or else its own code.
    """
    shared = {id(part): part for entrant, split, _ in trials for part in (entrant, split.rows)}
    digests = {
        key: joblib.hash(_describe_rows(part) if isinstance(part, Rows) else _describe(part))
        for key, part in shared.items()
    }
    return [
        joblib.hash((digests[id(entrant)], digests[id(rows)], fold_noise_seed, goal))
        for entrant, (rows, *fold_noise_seed), goal in trials
    ]


def _describe_rows(rows: Rows) -> Rows:
    """Reduce a table to its cells, since equal frames do not pickle alike."""
    frame = as_frame(rows.X)
    columns = [joblib.hash(frame.column(index)) for index in range(frame.n_columns)]
    types = str(list(getattr(rows.X, "dtypes", [getattr(rows.X, "dtype", None)])))
    sides = {name: repr(np.asarray(side).tolist()) for name, side in rows.sides.items()}
    return rows._replace(X=(type(rows.X).__name__, types, frame.names, columns), sides=sides)


def _describe(value: Any) -> Any:
    """Reduce a value to what can be pickled; pickle refuses lambdas and local classes."""
    if isinstance(value, type):
        return [_describe_class(base) for base in value.__mro__]
    if isinstance(value, FunctionType):
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        captured = [content for content in captured if content is not value]
        return _describe([value.__code__, value.__defaults__, value.__kwdefaults__, captured])
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _describe(value.co_consts)
    if isinstance(value, partial):
        return _describe([value.func, value.args, value.keywords])
    if isinstance(value, Mapping):
        return _describe(list(value.items()))
    if isinstance(value, list | tuple):
        return type(value).__name__, [_describe(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if hasattr(value, "__dict__") and not hasattr(value, "shape") and _version(type(value)) != "":
        return _describe(type(value)), _describe(vars(value))
    return value


def _describe_class(kind: type) -> Any:
    members = vars(kind).values()
    code = [member.__code__ for member in members if isinstance(member, FunctionType)]
    return kind.__module__, kind.__qualname__, _version(kind) or _describe(code)


def _version(kind: type) -> str | None:
    """Return the version of a class's package: "" for Python's own, None if it has none."""
    package = kind.__module__.partition(".")[0]
    if package in sys.stdlib_module_names:
        return ""
    return getattr(sys.modules.get(package), "__version__", None)

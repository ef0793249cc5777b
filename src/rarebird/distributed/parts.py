"""A table in parts that only the workers read: a Dask frame's partitions, or a folder's pieces."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from uuid import uuid4

import polars as pl
from dask.base import compute, get_scheduler
from dask.delayed import Delayed, delayed
from distributed import Client, as_completed

from rarebird._progress import track
from rarebird._types import TableLike
from rarebird.data.folder import Folder, Piece
from rarebird.data.frames import library_of
from rarebird.distributed.cluster import warn_if_no_workers


class Parts(NamedTuple):
    """`select` gives the parts with just some columns, each with a name for its errors."""

    columns: list[Any]
    select: Callable[[list[Any]], list[tuple[Delayed, str]]]

    @classmethod
    def of_frame(cls, frame: Any) -> "Parts":
        """Take a Dask DataFrame's partitions, which are pandas frames."""
        check_frame(frame)

        def select(columns: list[Any]) -> list[tuple[Delayed, str]]:
            parts = frame[columns].to_delayed()
            return [(part, f"Partition {index}") for index, part in enumerate(parts)]

        return cls(list(frame.columns), select)

    @classmethod
    def of_folder(cls, folder: Folder) -> "Parts":
        """Take a folder's pieces, which are read as polars frames."""

        def select(columns: list[Any]) -> list[tuple[Delayed, str]]:
            types = share({name: folder.types[name] for name in columns})
            return [(delayed(p.read, pure=False)(types), _name(p)) for p in folder.pieces]

        return cls(list(folder.types), select)

    def map(
        self, function: Callable[..., Any], columns: list[Any], plan: Any, doing: str
    ) -> list[Any]:
        """Return `function(part, its position, plan)` for each part, in order.

        `doing` names the step, in the progress bar and on Dask's dashboard.
        """
        shared, step = share(plan), f"{doing.lower()}-{uuid4().hex}"
        calls = [
            delayed(_on_part)(
                function, part, position, shared, name, dask_key_name=(step, position)
            )
            for position, (part, name) in enumerate(self.select(columns))
        ]
        client = getattr(get_scheduler(), "__self__", None)
        if not isinstance(client, Client):
            return list(compute(*calls))
        warn_if_no_workers(client)
        futures, results = client.compute(calls), {}
        with track(doing, len(calls)) as advance:
            for future in as_completed(futures):
                results[future.key] = future.result()
                advance()
        return [results[future.key] for future in futures]


def share(value: Any) -> Delayed:
    """Make a value one node of the graph, which each worker then fetches once.

    The scheduler keeps it, so unlike a scattered value it outlives the workers that hold it.
    """
    key = f"shared-{uuid4().hex}"
    return Delayed(key, {key: (_Sealed(value),)})


class _Sealed:
    """Hides a value from Dask, which would search a tuple or a dataclass for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self) -> Any:
        return self.value


def check_frame(frame: Any) -> None:
    """Refuse anything but a Dask DataFrame."""
    if not (hasattr(frame, "map_partitions") and getattr(frame, "ndim", 0) == 2):
        raise ValueError(
            f"This needs a Dask DataFrame, but got a {type(frame).__name__}. Make one with "
            "dask.dataframe.read_parquet, or use the model's own methods on a table in memory."
        )


def join(tables: Sequence[TableLike]) -> TableLike:
    """Join rows taken from the parts, in the parts' own kind of frame."""
    tables = [table for table in tables if len(table)] or tables[:1]
    if library_of(tables[0]) == "polars":
        return pl.concat(tables)
    import pandas as pd

    joined = pd.concat(tables)
    # Categories that differ between partitions come out as objects, and "01" would be read as 1.
    declared = [name for name, kind in tables[0].dtypes.items() if kind.name == "category"]
    return joined.astype(dict.fromkeys(declared, "category"))


def _name(piece: Piece) -> str:
    return f"{piece.path}, counting from row {piece.start + 1}" if piece.start else str(piece.path)


def _on_part(function: Callable[..., Any], part: Any, position: int, plan: Any, name: str) -> Any:
    try:
        return function(part, position, plan)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None

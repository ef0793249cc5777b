"""A folder of Parquet files as one table, in pieces that can be read one at a time."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote

import polars as pl

from rarebird.data.atomic import STANDARD_STREAM, PathLike
from rarebird.data.limits import check_columns
from rarebird.data.sheet import Sheet

Types: TypeAlias = dict[str, pl.DataType]

PIECE_CELLS = 4_000_000
_SUFFIXES = (".parquet", ".parq", ".pq")
_BLANK_KEY = "__HIVE_DEFAULT_PARTITION__"


class Piece(NamedTuple):
    """Some rows of one file. `keys` has one row: the values in folder names such as year=2024."""

    path: Path
    start: int
    n_rows: int
    keys: pl.DataFrame

    def read(self, types: Types) -> pl.DataFrame:
        """Return these columns, in this order and with these types."""
        columns = [key.new_from_index(0, self.n_rows) for key in self.keys]
        with _reading(self.path) as file:
            if stored := [name for name in types if name not in self.keys]:
                rows = file.slice(self.start, self.n_rows).select(pl.selectors.by_name(stored))
                columns += rows.collect().get_columns()
            found = {column.name: column for column in columns}
            return pl.DataFrame([found[name].cast(kind) for name, kind in types.items()])


class Folder(NamedTuple):
    """The files' columns, each with a type that suits every file, and their rows in order."""

    types: Types
    pieces: list[Piece]

    @classmethod
    def open(cls, path: PathLike) -> "Folder":
        """List a folder, at any depth, or one Parquet file. No row is read."""
        root = Path(path).expanduser().resolve()
        files = _parquet_files(root) if root.is_dir() else [root]
        seen: dict[str, list[pl.DataType]] = {}
        pieces: list[Piece] = []
        for file, keys in zip(files, _keys(root, files), strict=True):
            with _reading(file) as table:
                stored, n_rows = table.collect_schema(), table.select(pl.len()).collect().item()
            if n_rows == 0:
                continue
            keys = pl.DataFrame([key for key in keys if key.name not in stored])
            types = {**stored, **keys.schema}
            check_columns(len(types))
            if seen and (odd := types.keys() ^ seen.keys()):
                raise ValueError(
                    f"Only one of {pieces[0].path} and {file} has the column {min(odd)!r}. Give "
                    "every file the same columns."
                )
            for name, kind in types.items():
                if kind not in seen.setdefault(name, []):
                    seen[name].append(kind)
            step = max(PIECE_CELLS // len(types), 1)
            starts = range(0, n_rows, step)
            pieces += [Piece(file, start, min(step, n_rows - start), keys) for start in starts]
        if not pieces:
            raise ValueError("The table is empty: no file has a row.")
        return cls({name: _common_type(name, kinds) for name, kinds in seen.items()}, pieces)

    @property
    def n_rows(self) -> int:
        """The rows of all the files."""
        return sum(piece.n_rows for piece in self.pieces)

    def parts(self, whole: bool = False) -> Iterator[Sheet]:
        """Yield the rows piece by piece, or `whole`, numbered from 1 through the files."""
        tables = (piece.read(self.types) for piece in self.pieces)
        first = 1
        for cells in [pl.concat(tables)] if whole else tables:
            numbers = pl.int_range(len(cells), eager=True) + first
            yield Sheet(cells, numbers, cells.columns, "parquet")
            first += len(cells)


def check_outside(data: PathLike, outputs: Sequence[PathLike | None]) -> None:
    """Refuse an output inside a folder of data, where it could replace a file or be read as one."""
    root = Path(data).expanduser().resolve()
    if str(data) == STANDARD_STREAM:
        return
    for output in outputs:
        if output is None or str(output) == STANDARD_STREAM:
            continue
        if root.is_dir() and root in Path(output).resolve().parents:
            raise ValueError(f"{output} is inside the input folder. Choose a place outside it.")


def _common_type(name: str, kinds: list[pl.DataType]) -> pl.DataType:
    """Return a type that holds them all: text, unless they are all numbers or all dates."""
    kinds = [kind for kind in kinds if kind != pl.Null] or kinds
    if len(kinds) == 1:
        return kinds[0]
    nested = any(kind.is_nested() for kind in kinds)
    numbers = all(kind.is_numeric() or kind == pl.Boolean for kind in kinds)
    if not (nested or numbers or all(kind in (pl.Date, pl.Datetime) for kind in kinds)):
        return pl.String()
    try:
        empties = (pl.DataFrame(schema={name: kind}) for kind in kinds)
        return pl.concat(empties, how="vertical_relaxed").schema[name]
    except pl.exceptions.PolarsError:
        raise ValueError(
            f"Column {name!r} holds {kinds[0]} in some files and {kinds[-1]} in others. Give it "
            "one type."
        ) from None


@contextmanager
def _reading(path: Path) -> Iterator[pl.LazyFrame]:
    if not path.is_file():
        raise ValueError(f"There is no file or folder {path} on the machine that is to read it.")
    try:
        yield pl.scan_parquet(path, glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise ValueError(
            f"{path} cannot be read as Parquet: it is damaged, locked or in another format."
        ) from None


def _parquet_files(root: Path) -> list[Path]:
    """Find the files, less those that writers hide behind a dot or an underscore."""
    if (root / "_delta_log").is_dir():
        raise ValueError("This is a Delta table, whose files include deleted rows. Export it.")
    found = []
    for folder, folders, names in os.walk(root, followlinks=True, onerror=_refuse):
        folders[:] = [
            name for name in folders if name[0] != "." and (name[0] != "_" or "=" in name)
        ]
        found += [Path(folder, name) for name in names if name[0] not in "._"]
    found.sort(key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))
    # Hive gives its files no suffix.
    files = [path for path in found if path.suffix.lower() in _SUFFIXES or _is_parquet(path)]
    if not files:
        raise ValueError("This is a folder with no Parquet file in it. Name a file instead.")
    if others := sorted(set(found) - set(files)):
        message = f"{len(others):,} file(s) are not Parquet and are skipped, such as {others[0]}."
        warnings.warn(message, stacklevel=2)
    return files


def _refuse(error: OSError) -> None:
    raise error


def _is_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _keys(root: Path, files: list[Path]) -> Iterator[pl.DataFrame]:
    """Yield each file's keys, typed alike for all: whole numbers where that loses nothing."""
    own: list[dict[str, Any]] = []
    for file in files:
        pairs = (unquote(part).partition("=") for part in file.relative_to(root).parts[:-1])
        own.append({key: None if text == _BLANK_KEY else text for key, sign, text in pairs if sign})
    table = pl.DataFrame(own, schema={key: pl.String for keys in own for key in keys})
    for text in table.get_columns():
        numbers = text.cast(pl.Int64, strict=False)
        if numbers.cast(pl.String).equals(text):
            table = table.with_columns(numbers)
    for index, keys in enumerate(own):
        yield pl.DataFrame([table[key][index : index + 1] for key in keys])

"""A folder of Parquet files as one table, in pieces that can be read one at a time."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from rarebird.data.atomic import PathLike

PIECE_CELLS = 4_000_000
_SUFFIXES = (".parquet", ".parq", ".pq")
_BLANK_KEY = "__HIVE_DEFAULT_PARTITION__"


class Piece(NamedTuple):
    """Some rows of one file. `keys` has one row: the values in folder names such as year=2024."""

    path: Path
    start: int
    n_rows: int
    keys: pl.DataFrame

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        """Return these columns, in this order."""
        rows = pl.DataFrame()
        if stored := [name for name in columns if name not in self.keys]:
            with _reading(self.path) as file:
                rows = (
                    file.slice(self.start, self.n_rows)
                    .select(pl.selectors.by_name(stored))
                    .collect()
                )
        both = [*rows, *(key.new_from_index(0, self.n_rows) for key in self.keys)]
        return pl.DataFrame(both)[list(columns)]


class Folder(NamedTuple):
    """The columns that all of a folder's files have, and their rows in order."""

    columns: list[str]
    pieces: list[Piece]

    @classmethod
    def open(cls, path: PathLike) -> "Folder":
        """List a folder, at any depth, or one Parquet file. No row is read."""
        root = Path(path).expanduser().resolve()
        files = _parquet_files(root) if root.is_dir() else [root]
        columns: list[str] = []
        pieces = []
        for file, keys in zip(files, _keys(root, files), strict=True):
            with _reading(file) as table:
                stored, n_rows = (
                    table.collect_schema().names(),
                    table.select(pl.len()).collect().item(),
                )
            if n_rows == 0:
                continue
            keys = pl.DataFrame([key for key in keys if key.name not in stored])
            names = [*stored, *keys.columns]
            columns = columns or names
            if odd := set(names) ^ set(columns):
                raise ValueError(
                    f"Only one of {pieces[0].path} and {file} has the column {min(odd)!r}. Give "
                    "every file the same columns."
                )
            step = max(PIECE_CELLS // len(names), 1)
            pieces += [
                Piece(file, at, min(step, n_rows - at), keys) for at in range(0, n_rows, step)
            ]
        if not pieces:
            raise ValueError(f"The table is empty: no file of {path} has a row.")
        return cls(columns, pieces)

    def read(self) -> pl.DataFrame:
        """Return every row."""
        return stack([piece.read(self.columns) for piece in self.pieces])


def check_outside(data: PathLike, outputs: Sequence[PathLike | None]) -> None:
    """Refuse an output inside a folder of data, where it could replace a file or be read as one."""
    root = Path(data).expanduser().resolve()
    for output in outputs:
        if output not in (None, "-") and root.is_dir() and root in Path(output).resolve().parents:
            raise ValueError(f"{output} is inside the input folder. Choose a place outside it.")


def stack(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Join tables end to end. A column that they type differently gets a type that holds both."""
    columns = []
    for name in tables[0].columns:
        parts = [table[name] for table in tables]
        if len({part.dtype for part in parts}) > 1:
            filled = [part for part in parts if part.count()] or parts
            kinds = {part.dtype for part in filled}
            if kinds & {pl.String(), pl.Categorical()} or any(k == pl.Enum for k in kinds):
                parts = [part.cast(pl.String) for part in parts]
            elif len({(kind.is_temporal(), kind.is_nested()) for kind in kinds}) > 1:
                raise ValueError(
                    f"Column {name!r} holds {' and '.join(sorted(map(str, kinds)))} in different "
                    "files. Give it one type."
                )
            else:
                parts = [p if p.count() else filled[0].clear(len(p)) for p in parts]
        try:
            columns.append(pl.concat(map(pl.DataFrame, parts), how="vertical_relaxed").to_series())
        except pl.exceptions.PolarsError as error:
            raise ValueError(f"The files type column {name!r} differently: {error}") from None
    return pl.DataFrame(columns)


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
        raise ValueError(f"{root} is a Delta table, whose files include deleted rows. Export it.")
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
        raise ValueError(f"{root} is a folder with no Parquet file in it. Name a file instead.")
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

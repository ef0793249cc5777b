"""The file in which a run keeps its results. It belongs to one version of the code."""

import hashlib
import json
import sqlite3
from contextlib import closing
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rarebird.data.atomic import check_distinct

_SECONDS_TO_WAIT_FOR_LOCK = 60
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "imbalanced-learn", "lightgbm")
_PACKAGE = Path(__file__).parents[1]
_FOLDERS_THAT_CHANGE_NO_RESULT = ("cli", "distributed", "jobs", "longtail", "report")


@cache
def code_version() -> str:
    """Digest rarebird's source, which changes between releases too, and its libraries' versions."""
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES)).encode())
    for parts in sorted(path.relative_to(_PACKAGE).parts for path in _PACKAGE.rglob("*.py")):
        if parts[0] not in _FOLDERS_THAT_CHANGE_NO_RESULT:
            digest.update(_PACKAGE.joinpath(*parts).read_text("utf-8").encode())
    return digest.hexdigest()


class Checkpoint:
    """Results by key, in a SQLite file or, for None, in memory.

    Each statement is a transaction: whole or absent after a kill.
    """

    def __init__(self, path: Path | None) -> None:
        check_distinct([path], [])
        self._path = path
        place = ":memory:" if path is None else Path(path).resolve()
        self._store = sqlite3.connect(place, _SECONDS_TO_WAIT_FOR_LOCK, isolation_level=None)
        try:
            for table in ("rarebird_results (key TEXT PRIMARY KEY, result)", "rarebird_code (sum)"):
                self._store.execute(f"CREATE TABLE IF NOT EXISTS {table}")
        except sqlite3.DatabaseError as error:
            self.close()
            raise ValueError(
                f"Cannot use {path} as a checkpoint: {error}. Name a new file, or an earlier "
                "run's checkpoint."
            ) from None

    def claim(self) -> None:
        """Mark the file as this code's. Refuses one that holds the results of any other."""
        if self._path is None or self._versions() == {code_version()}:
            return
        if self._store.execute("SELECT 1 FROM rarebird_results").fetchone():
            raise ValueError(
                f"{self._path} was written by another version of rarebird or of its libraries, "
                "so its results cannot be mixed with new ones. Delete it, or start afresh in "
                "another place."
            )
        self._store.execute(
            "REPLACE INTO rarebird_code (rowid, sum) VALUES (1, ?)", [code_version()]
        )

    def read(self) -> dict[str, Any]:
        """Return every result."""
        stored = self._store.execute("SELECT key, result FROM rarebird_results")
        return {key: json.loads(text) for key, text in stored}

    def add(self, key: str, text: str, made_by: str) -> None:
        """Store a result, as JSON. `made_by` is the `code_version` where it was worked out."""
        if self._path is not None and self._versions() != {made_by}:
            raise ValueError(
                "A worker runs another version of rarebird or of its libraries, so its results "
                f"cannot go into {self._path}. Install the same versions everywhere."
            )
        self._store.execute("REPLACE INTO rarebird_results VALUES (?, ?)", (key, text))

    def close(self) -> None:
        """Release the file."""
        self._store.close()

    def _versions(self) -> set[str]:
        return {digest for (digest,) in self._store.execute("SELECT sum FROM rarebird_code")}


def read_checkpoint(path: Path | None) -> dict[str, Any]:
    """Return a file's results, whichever version of the code wrote them."""
    with closing(Checkpoint(path)) as store:
        return store.read()

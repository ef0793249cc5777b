"""Checkpoints named by all that went into them, so that runs resume and share what they can."""

import hashlib
import math
import pickle
import time
import warnings
from pathlib import Path
from typing import Any

import torch

from rarebird.data.atomic import PathLike, atomic_path


class Checkpoints:
    """A folder of checkpoints. With no folder, nothing is kept.

    An epoch ends with one if `interval` seconds have passed, since on a GPU a write can take
    longer than an epoch.
    """

    def __init__(self, folder: PathLike | None, interval: float = 5.0) -> None:
        self.interval, self._written = interval, -math.inf
        self.folder = None if folder is None else Path(folder)
        self._used: set[Path] = set()

    def _path(self, folder: Path, recipe: object) -> Path:
        path = folder / f"{hashlib.sha256(repr(recipe).encode()).hexdigest()[:24]}.pt"
        self._used.add(path)
        return path

    def read(self, recipe: object) -> Any:
        """Return what was written for a description with the same `repr`, or None."""
        if self.folder is None or not (path := self._path(self.folder, recipe)).exists():
            return None
        try:
            return torch.load(path, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, LookupError, ValueError, pickle.UnpicklingError):
            warnings.warn(f"{path} is damaged, so its stage starts again.", stacklevel=2)
            return None

    @property
    def due(self) -> bool:
        """Whether the last write was long enough ago."""
        return time.monotonic() - self._written >= self.interval

    def write(self, recipe: object, state: Any) -> None:
        """Store tensors and plain values, atomically."""
        if self.folder is not None:
            self.folder.mkdir(parents=True, exist_ok=True)
            with (
                atomic_path(self._path(self.folder, recipe)) as partial,
                partial.open("wb") as file,
            ):
                torch.save(state, file)
            self._written = time.monotonic()

    def discard(self) -> None:
        """Delete this run's files, and the folder if nothing else is in it."""
        for path in self._used:
            # A kill in the middle of a write leaves a temporary file that ends with the same name.
            for file in path.parent.glob(f"*{path.name}"):
                file.unlink()
        if self.folder is not None and self.folder.is_dir() and not any(self.folder.iterdir()):
            self.folder.rmdir()

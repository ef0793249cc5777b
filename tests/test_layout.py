"""The direction of imports, as docs/architecture.md lays it out."""

import ast
from pathlib import Path

import pytest

import rarebird

ROOT = Path(rarebird.__file__).parent
ROWS = [
    ["cli"], ["jobs"], ["report"], ["papers", "distributed"], ["evaluation"], ["rare"],
    ["baselines", "longtail"], ["methods"], ["learners"], ["scoring"], ["data", "metrics"],
]  # fmt: skip
HEIGHT = {folder: -index for index, row in enumerate(ROWS) for folder in row}


def imports_of(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{name.name}" for name in node.names)
            elif isinstance(node, ast.Import):
                yield from (name.name for name in node.names)


def test_every_folder_has_its_row():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == set(HEIGHT)


@pytest.mark.parametrize("folder", HEIGHT)
def test_a_folder_imports_only_from_below(folder):
    used = {name.split(".")[1] for name in imports_of(folder) if name.startswith("rarebird.")}
    others = {name for name in used - {folder} if not name.startswith("_")}
    assert {name for name in others if HEIGHT.get(name, 1) >= HEIGHT[folder]} == set()


@pytest.mark.parametrize("folder", ["scoring", "data", "metrics"])
def test_scoring_needs_no_training_library(folder):
    packages = {name.split(".")[0] for name in imports_of(folder)}
    assert not packages & {"sklearn", "lightgbm", "imblearn"}


@pytest.mark.parametrize("folder", [folder for folder in HEIGHT if folder != "longtail"])
def test_only_longtail_imports_pytorch(folder):
    assert not {name.split(".")[0] for name in imports_of(folder)} & {"torch", "timm"}


@pytest.mark.parametrize("folder", [folder for folder in HEIGHT if folder != "distributed"])
def test_only_distributed_imports_dask(folder):
    assert not {name.split(".")[0] for name in imports_of(folder)} & {"dask", "distributed"}

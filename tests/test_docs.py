"""The manual's Python examples run, each page's in order, and its links lead somewhere."""

import re
import runpy
from pathlib import Path

import matplotlib
import pytest
from typer.testing import CliRunner

from rarebird.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), flags=re.DOTALL)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    assert CliRunner().invoke(app, ["demo", "--output", str(folder / "thyroid.csv")]).exit_code == 0
    return folder


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, folder, monkeypatch):
    if page.name == "longtail.md":
        pytest.importorskip("torch")
    matplotlib.use("agg")
    monkeypatch.chdir(folder)
    exec("\n".join(examples(page)), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_api_reference_is_current():
    pytest.importorskip("torch")
    maker = runpy.run_path(str(ROOT / "docs/make_reference.py"))
    assert maker["PAGE"].read_text(encoding="utf-8") == maker["page"]()

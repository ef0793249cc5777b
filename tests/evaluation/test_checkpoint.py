import sqlite3
from contextlib import closing

import pytest

from rarebird.evaluation import checkpoint
from rarebird.evaluation.runner import run_tasks
from rarebird.papers.rounds import Plan, run_rounds


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Rewrite a file of a stand-in for the package, as if between two runs."""
    monkeypatch.setattr(checkpoint, "_PACKAGE", tmp_path / "package")

    def write(name, text):
        (path := tmp_path / "package" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        checkpoint.code_version.cache_clear()

    write("rare/blend.py", "ridge = 1")
    yield write
    checkpoint.code_version.cache_clear()


def draw(rng):
    return rng.random()


@pytest.mark.parametrize("change", ["source", "library", "unmarked"])
def test_another_versions_results_are_reported_but_never_resumed(
    change, edit, tmp_path, monkeypatch
):
    plan = Plan(2, checkpoint=tmp_path / "run.db")
    first = run_rounds(draw, [()], plan)
    if change == "library":
        monkeypatch.setattr(checkpoint, "version", lambda library: "99")
    elif change == "unmarked":
        with closing(sqlite3.connect(plan.checkpoint)) as store:
            store.execute("DROP TABLE rarebird_code")
    edit("rare/blend.py", "ridge = 2" if change == "source" else "ridge = 1")
    with pytest.raises(ValueError, match="another version of rarebird"):
        run_rounds(draw, [()], plan._replace(n_rounds=3))
    assert run_rounds(draw, [()], plan._replace(n_rounds=3, finished_only=True)) == first


def test_a_change_to_a_page_does_not_end_a_run(edit, tmp_path):
    run_tasks(abs, {"a": (-1,)}, checkpoint=tmp_path / "run.db")
    edit("report/page.py", "width = 2")
    assert run_tasks(str, {"a": (-1,)}, checkpoint=tmp_path / "run.db") == {"a": 1}


def test_a_worker_with_other_code_stores_nothing(edit, tmp_path):
    with pytest.raises(ValueError, match="A worker runs another version"):
        run_tasks(edit, {"a": ("rare/blend.py", "ridge = 2")}, checkpoint=tmp_path / "run.db")
    assert run_tasks(abs, {"a": (-1,)}, checkpoint=tmp_path / "run.db") == {"a": 1}

"""A job with two outputs writes both or neither, and checks them before it starts."""

from unittest.mock import patch

import pytest
from claims import make_claims, saved

from rarebird.data.screening import screen
from rarebird.jobs.fit import fit_file
from rarebird.jobs.request import Roles
from rarebird.jobs.resample import resample_file

ROLES = Roles("fraud", ignore=["claim_id"])


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failed_report_leaves_the_old_model(failure, tmp_path, monkeypatch):
    def fail(*arguments):
        raise failure

    monkeypatch.setattr("rarebird.report.page.Report.save", fail)
    data, model = saved(make_claims(), tmp_path / "t.csv"), tmp_path / "m"
    model.write_text("old")
    with pytest.raises(failure):
        fit_file(data, ROLES, method="c45", model=model, report=tmp_path / "r.html")
    assert model.read_text() == "old" and set(tmp_path.iterdir()) == {data, model}


def test_a_report_screens_the_table_once_and_changes_no_result(tmp_path):
    data, report = saved(make_claims(), tmp_path / "t.csv"), tmp_path / "r.html"
    with patch("rarebird.rare.table.screen", wraps=screen) as screened:
        summary = fit_file(data, ROLES, method="c45", report=report)
    assert screened.call_count == 1 and report.exists()
    assert {**summary, "report": None} == fit_file(data, ROLES, method="c45")


def test_a_refused_output_leaves_no_list_of_changes(tmp_path):
    table = make_claims().with_columns(claim_id=make_claims()["claim_id"].str.pad_end(40_000, "x"))
    data, outputs = saved(table, tmp_path / "t.csv"), {"changes": tmp_path / "changes.csv"}
    with pytest.raises(ValueError, match="xlsx cell"):
        resample_file(data, ROLES, method="rus", output=tmp_path / "o.xlsx", **outputs)
    assert list(tmp_path.iterdir()) == [data]


def test_outputs_are_checked_before_the_input_is_read(tmp_path):
    absent, both = tmp_path / "absent.csv", tmp_path / "same"
    with pytest.raises(ValueError, match="Two outputs"):
        fit_file(absent, ROLES, model=both, report=both)
    with pytest.raises(ValueError, match="which format"):
        resample_file(absent, ROLES, method="rus", output=tmp_path / "o.doc")

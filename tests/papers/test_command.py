"""`rarebird reproduce`, from end to end on the smallest tables."""

import json

import polars as pl
import pytest
from typer.testing import CliRunner

from rarebird.cli.app import app
from rarebird.papers import dbuboost, lnr_keel, lnr_synthetic
from rarebird.papers.experiments import reproduce
from rarebird.papers.lnr_geometry import boundary_charts
from rarebird.report.paper_plots import draw_chart


def invoke(*arguments):
    return CliRunner().invoke(app, ["reproduce", *map(str, arguments), "--jobs", "1"])


def cell(cells, **keys):
    return (
        pl.DataFrame(cells, infer_schema_length=None).filter(**keys).select("ours", "paper").row(0)
    )


def test_dbuboost_writes_tables_2_to_6_and_reports_them_again(monkeypatch, tmp_path):
    monkeypatch.setattr(dbuboost, "QUICK_TABLES", ("ecoli4",))
    summary = json.loads(invoke("dbuboost", "--quick", "--json", "-o", tmp_path).stdout)
    tables = summary["tables"]
    assert "significance" not in summary["headline"] and "so few tables" in summary["extent"]
    assert {name[6] for name in tables if name.startswith("table-")} == set("23456")
    ours, paper = cell(tables["table-2"]["cells"], table="ecoli4", column="dbuboost")
    assert paper == 93.1
    assert 80 < ours <= 100
    assert (
        cell(
            tables["table-5"]["cells"],
            first="dbuboost",
            noise="class40",
            method="ee_kf",
            column="p",
        )[1]
        == 0.0273
    )
    written = pl.read_csv(tmp_path / "table-2.csv")
    assert cell(written, table="mean", column="dbuboost") == pytest.approx((ours, paper), abs=1e-4)
    assert (tmp_path / "noise.png").read_bytes().startswith(b"\x89PNG")
    again = invoke("dbuboost", "--quick", "--repeats", 9, "--finished", "-o", tmp_path).stdout
    assert f"{ours:.1f} (93.1)" in again
    assert f"| {ours:.1f} (93.1) |" in (tmp_path / "results.md").read_text(encoding="utf-8")


def test_lnr_keel_gives_every_table(monkeypatch):
    monkeypatch.setattr(lnr_keel, "QUICK_TABLES", ("glass0", "haberman"))
    result = reproduce("lnr-keel", quick=True)
    tables = {table.name: table.cells for table in result.tables}
    assert {f"table-{number}" for number in (7, 9, 10, 11, *range(13, 22))} <= set(tables)
    ours, paper = cell(tables["table-13"], table="glass0", column="lnr")
    assert (ours, paper) == (pytest.approx(72, abs=15), 72.17)
    assert cell(tables["table-13"], table="mean", column="lnr")[1] == pytest.approx(
        (72.17 + 47.75) / 2
    )
    assert len(draw_chart(result.charts[0]).axes) == 9


def test_lnr_synthetic_gives_every_table_and_figure(monkeypatch):
    monkeypatch.setattr(lnr_synthetic, "_EIGHT", (lnr_synthetic.Setting(d=25),))
    monkeypatch.setattr(lnr_synthetic, "_QUICK_SWEEPS", {"n": (200,)})
    result = reproduce("lnr-synthetic", quick=True)
    tables = {table.name: table.cells for table in result.tables}
    assert {chart.name.split("-")[1] for chart in result.charts} == set("235689")
    ours, paper = cell(tables["table-8"], classifier="cart", metric="auc", column="plain")
    assert (ours, paper) == (pytest.approx(69, abs=8), 69.04)
    misprinted = {"classifier": "knn", "metric": "f1", "column": "cc"}
    assert [cell(tables[name], **misprinted)[1] for name in ("table-8", "table-12")] == [
        27.1,
        24.94,
    ]


def test_lnr_helps_knn_and_fades_as_its_threshold_grows():
    cells = reproduce("lnr-sensitivity", quick=True).tables[0].cells
    plain, low, high = (
        cell(cells, classifier="knn", metric="f1", column=c)[0] for c in ("plain", "1", "8")
    )
    assert low > plain + 5
    assert high == pytest.approx(plain, abs=2)


def test_a_figure_marks_its_boundaries():
    (ax,) = draw_chart(boundary_charts()[2]).axes
    marks = [line.get_xdata()[0] for line in ax.lines if line.get_linestyle() == "--"]
    assert sorted(marks) == pytest.approx([0.4961, 0.6955], abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lnr"], "'lnr-keel'"),
        (["lnr-keel", "--noisy-tests"], "Only dbuboost"),
        (["dbuboost", "--finished"], "output folder of an earlier run"),
    ],
)
def test_bad_requests_are_refused(arguments, message):
    result = invoke(*arguments)
    assert result.exit_code == 1
    assert message in result.stderr

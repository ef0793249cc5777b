import csv
import datetime as dt
import io
import time

import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.io.arff import loadarff

from rarebird.data.read import read_sheet, read_table
from rarebird.data.write import check_output_name, write_frame, write_table

GERMAN = (
    "code;amount;count;day;note;label\r\n"
    '007;1.234,50;1.200;31.01.2024;"it\'s; {50%}";ja\r\n'
    "123;2,5;7;01.02.2024;Zürich;nein\r\n"
    "124;NA;8;02.02.2024;=1+1;nein\r\n"
)
SCORES = pl.DataFrame({"prediction": ["ja", "nein", "ja"], "probability": [0.875, 0.25, 1e-9]})
FORMATS = ["csv", "tsv", "csv.gz", "tsv.gz", "xlsx", "parquet", "arff", "dat"]


@pytest.fixture
def sheet_of(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "in.csv").write_bytes(text.encode(encoding))
        return read_sheet(tmp_path / "in.csv")

    return read


def plain(table):
    return table.with_columns(pl.selectors.enum().cast(pl.String))


@pytest.mark.parametrize("first", FORMATS)
def test_values_survive_any_two_formats(sheet_of, tmp_path, first):
    sheet = sheet_of(GERMAN)
    expected = sheet.typed()[0].hstack(SCORES)
    write_table(tmp_path / f"first.{first}", sheet, SCORES)
    written = read_sheet(tmp_path / f"first.{first}")
    for second in ("csv", "xlsx", "parquet", "arff"):
        write_table(tmp_path / f"second.{second}", written)
        assert_frame_equal(plain(read_table(tmp_path / f"second.{second}")), expected)


def test_a_table_gives_the_same_bytes_whenever_it_is_written(sheet_of, tmp_path):
    def written():
        for suffix in FORMATS:
            write_table(tmp_path / f"out.{suffix}", sheet_of(GERMAN), SCORES)
        return {suffix: (tmp_path / f"out.{suffix}").read_bytes() for suffix in FORMATS}

    first = written()
    time.sleep(2)  # A zip archive's clock ticks every two seconds.
    assert written() == first


def test_csv_keeps_the_users_text_and_conventions(sheet_of, tmp_path):
    write_table(tmp_path / "out.csv", sheet_of(GERMAN, "cp1252"), SCORES)
    tails = [";prediction;probability", ";ja;0,875", ";nein;0,25", ";ja;1e-9"]
    expected = "".join(f"{a}{b}\r\n" for a, b in zip(GERMAN.splitlines(), tails, strict=True))
    assert (tmp_path / "out.csv").read_bytes() == expected.encode("utf-8-sig")


def test_chosen_rows_go_under_the_header_as_written(sheet_of, tmp_path):
    sheet = sheet_of(",a,a,prediction\n0,1.50, x ,u\n1,2,y,v\n")
    added = pl.DataFrame({"prediction": [1, 0, 0]})
    with pytest.warns(UserWarning, match="ours is 'prediction_2'"):
        write_table(tmp_path / "out.csv", sheet, added, [1, 0, 0])
    expected = ",a,a,prediction,prediction_2\n1,2,y,v,1\n0,1.50, x ,u,0\n0,1.50, x ,u,0\n"
    assert (tmp_path / "out.csv").read_text() == expected
    with pytest.raises(ValueError, match="3 values for 2 rows"):
        write_table(tmp_path / "out.csv", sheet, SCORES.select("probability"))


def test_no_cell_that_we_compose_starts_a_formula(sheet_of, tmp_path):
    risky, safe = ["=A1", "+A1", "-2+3", "@SUM(1)", " =1", "\tx"], ["-1", "+1", "-0.5", "-", "a=b"]
    write_frame(tmp_path / "ours.csv", pl.DataFrame({"=name": risky + safe}))
    cells = [row[0] for row in csv.reader(io.StringIO((tmp_path / "ours.csv").read_text()))]
    assert cells == ["'=name", *(f"'{cell}" for cell in risky), *safe]
    sheet = sheet_of("=a,b\n=own,x\n=own,y\n")
    write_table(tmp_path / "out.csv", sheet, pl.DataFrame({"=c": ["=own", "z"]}))
    assert (tmp_path / "out.csv").read_text() == "=a,b,'=c\n=own,x,'=own\n=own,y,z\n"


def test_xlsx_holds_text_as_text_and_numbers_as_they_were_shown(sheet_of, tmp_path):
    texts = ["=1+1", "{=A1}", "mailto:someone", "<r>a & b</r>"]
    numbers = ["1.50", '"1,200"', "1234567890123456789.5", "NA"]
    lines = [f"{text},00{i},{n}" for i, (text, n) in enumerate(zip(texts, numbers, strict=True))]
    write_table(tmp_path / "out.xlsx", sheet_of("\n".join(["=h,code,n", *lines])))
    text, code, number = openpyxl.load_workbook(tmp_path / "out.xlsx").active.columns
    assert [cell.value for cell in text] == ["=h", *texts]
    assert {(cell.data_type, cell.hyperlink) for cell in text} == {("s", None)}
    assert [cell.value for cell in code[1:]] == ["000", "001", "002", "003"]
    assert [cell.value for cell in number[1:]] == [1.5, 1200, *numbers[2:]]
    assert [cell.number_format for cell in number[1:3]] == ["0.00", "#,##0"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_our_own_frames_of_any_type(tmp_path, suffix):
    moments = [dt.datetime(2024, 1, 2, 3, 4, 5), None]
    frame = pl.DataFrame(
        {"x": [0.5, float("nan")], "at": moments, "list": [[1], []], "y": ["a", "b"]}
    )
    write_frame(tmp_path / f"out.{suffix}", frame)
    table, _ = read_sheet(tmp_path / f"out.{suffix}").typed(["x", "at", "y"])
    assert table.rows() == [(0.5, moments[0], "a"), (None, None, "b")]
    write_frame(tmp_path / f"none.{suffix}", frame.clear())
    with pytest.raises(ValueError, match="no rows"):
        read_sheet(tmp_path / f"none.{suffix}")


def test_arff_declares_the_target_and_scipy_reads_it(sheet_of, tmp_path):
    write_table(tmp_path / "out.arff", sheet_of("y,x\n0,1.5\n1,\n"), target="y")
    rows, header = loadarff(tmp_path / "out.arff")
    assert header.types() == ["nominal", "numeric"] and rows[0].tolist() == (b"0", 1.5)
    write_table(tmp_path / "out.dat", read_sheet(tmp_path / "out.arff"), target="y")
    assert read_sheet(tmp_path / "out.dat").target == "y"


def test_a_refused_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.xlsx"
    path.write_text("old")
    with pytest.raises(ValueError, match="40,000 characters"):
        write_frame(path, pl.DataFrame({"a": ["x" * 40_000]}))
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["out", "out.json", "out.xlsx.gz", "out.xls"])
def test_unknown_formats_are_refused(name):
    with pytest.raises(ValueError, match="End its name with"):
        check_output_name(name)


@pytest.mark.parametrize("suffix", ["parquet", "arff", "dat"])
def test_a_column_whose_spelling_matters_stays_text(sheet_of, tmp_path, suffix):
    text = "icd,zero,lot,price,size\n250.10,250.10,1E5,2.50,3.0\n250.1,401.9,2E3,3.00,2.25\n"
    sheet, path = sheet_of(text), tmp_path / f"out.{suffix}"
    write_table(path, sheet)
    written = read_sheet(path)
    for name in ("icd", "zero", "lot"):
        assert written.stored(name).to_list() == sheet.cells[name].to_list()
    assert [written.stored(name).to_list() for name in ("price", "size")] == [[2.5, 3], [3, 2.25]]
    write_table(path, sheet, measured=["icd"])
    assert read_sheet(path).stored("icd").to_list() == [250.1, 250.1]

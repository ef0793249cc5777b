import datetime as dt

import polars as pl
import pytest

from rarebird import read_table
from rarebird.data.folder import Folder


def write(root, files):
    for name, columns in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame(columns).write_parquet(root / name)
    return root


def rows_of(root):
    (sheet,) = Folder.open(root).parts(whole=True)
    return sheet.cells.to_dict(as_series=False)


def test_files_come_in_natural_order_without_the_hidden_or_foreign_ones(tmp_path):
    names = ["part.10.parquet", "part.2.PARQUET", "more/[0]", "_tmp/a.parquet", ".b.parquet"]
    write(tmp_path, {name: {"x": [index]} for index, name in enumerate(names)})
    (tmp_path / "README.txt").write_text("Payments")
    with pytest.warns(UserWarning, match="1 file.s. are not Parquet.*README"):
        assert read_table(tmp_path)["x"].to_list() == [2, 1, 0]


def test_folder_names_below_the_root_become_columns(tmp_path):
    files = {
        "year=2024/zip=01/city=S%C3%A3o%20Paulo/0.parquet": {"x": [1, 2]},
        "year=2025/zip=2/city=__HIVE_DEFAULT_PARTITION__/0.parquet": {"x": [3]},
    }
    assert rows_of(write(tmp_path / "run=7", files)) == {
        "x": [1, 2, 3],
        "year": [2024, 2024, 2025],
        "zip": ["01", "01", "2"],
        "city": ["São Paulo", "São Paulo", None],
    }


def test_columns_are_matched_by_name_and_get_one_type(tmp_path):
    day, noon = dt.date(2024, 1, 2), dt.datetime(2024, 1, 2, 12)
    first = {
        "a": [1],
        "b": [1],
        "c": [None],
        "d": [day],
        "e": [True],
        "f": pl.Series(["x"], dtype=pl.Categorical),
    }
    second = {"f": ["y"], "e": [0], "d": [noon], "c": [day], "b": ["two"], "a": [0.5]}
    assert rows_of(write(tmp_path, {"0.parquet": first, "1.parquet": second})) == {
        "a": [1.0, 0.5],
        "b": ["1", "two"],
        "c": [None, day],
        "d": [dt.datetime(2024, 1, 2), noon],
        "e": [1, 0],
        "f": ["x", "y"],
    }


def test_a_large_file_is_cut_into_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr("rarebird.data.folder.PIECE_CELLS", 8)
    folder = Folder.open(write(tmp_path, {"k=1/0.parquet": {"x": range(10)}}))
    parts = list(folder.parts())
    assert [part.cells["x"].to_list() for part in parts] == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]
    assert parts[-1].row_numbers.to_list() == [9, 10]
    assert folder.pieces[-1].read({"k": pl.Int64})["k"].to_list() == [1, 1]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no Parquet file"),
        ({"0.parquet": {"x": []}}, "empty"),
        ({"0.parquet": {"x": [1]}, "1.parquet": {"x": [1], "y": [2]}}, "has the column 'y'"),
        ({"0.parquet": {"x": [{"a": 1}]}, "1.parquet": {"x": [[dt.date.min]]}}, "Give it one type"),
        ({"0.parquet": {"x": [1]}, "_delta_log/0.parquet": {"x": [1]}}, "Delta"),
    ],
)
def test_a_folder_that_is_not_one_table_is_refused(files, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read_table(write(tmp_path, files))


def test_a_damaged_file_is_named(tmp_path):
    write(tmp_path, {"0.parquet": {"x": [1]}})
    (tmp_path / "1.parquet").write_bytes((tmp_path / "0.parquet").read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"1\.parquet cannot be read as Parquet"):
        read_table(tmp_path)


def test_the_index_that_dask_saves_is_not_data(tmp_path):
    rows = {"x": [1.5, 2.5], "__null_dask_index__": [0, 1]}
    write(tmp_path, {"part.0.parquet": rows, "part.1.parquet": rows})
    assert read_table(tmp_path).columns == ["x"]

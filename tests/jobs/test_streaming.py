"""predict gives the same bytes, warnings and refusals wherever its batches end."""

import gzip
import io
import warnings

import polars as pl
import pytest
from claims import make_claims, trained, with_cell

from rarebird import C45Classifier, load, read_table, save
from rarebird.data import batches, delimited, limits, profile, read, source
from rarebird.data.write import write_frame
from rarebird.jobs.predict import predict_file
from rarebird.jobs.request import FileOptions

N_ROWS = 40


def dated(table):
    row = pl.int_range(len(table))
    return table.with_columns(day=pl.date(2024, row % 12 + 1, row % 7 + 1), car=pl.col("age") % 2)


NEW = dated(make_claims(N_ROWS, seed=1).drop("fraud"))
DOUBTFUL = NEW.with_columns(
    pl.col("day").dt.strftime("%m/%d/%Y"), amount=pl.format("1.{}", 100 + pl.col("age"))
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return trained(dated(make_claims()), tmp_path_factory.mktemp("model"), method="lightgbm")


def shrink(patch, n_rows):
    """Cut everything into small parts whose ends do not line up."""
    patch.setattr(source, "PIECE_BYTES", 23 * n_rows)
    patch.setattr(source, "_LINES_BYTES", 50)
    patch.setattr(delimited, "_CHUNK_CELLS", 4 * n_rows)
    patch.setattr(read, "_PARQUET_PART_CELLS", 4 * n_rows)
    patch.setattr(batches, "_BATCH_CELLS", 0)
    patch.setattr(batches, "_BLOCK_ROWS", n_rows)


def outcome(model, data, output, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            summary = predict_file(model, data, output, **options)
        except ValueError as error:
            return str(error)
    return output.read_bytes(), summary, [str(warning.message) for warning in caught]


@pytest.fixture
def streamed(model, tmp_path, monkeypatch):
    """Return the outcome for some content, having checked it against small batches."""

    def run(content, name="out.csv", model=model, **options):
        data, output = tmp_path / "new", tmp_path / name
        data.write_bytes(content if isinstance(content, bytes) else content.encode())
        whole = outcome(model, data, output, **options)
        for n_rows in (6, 16):
            with monkeypatch.context() as patch:
                shrink(patch, n_rows)
                # Too few rows are sampled to show drift, so that only the witnesses can tell.
                patch.setattr(batches, "sample_step", lambda _, n=n_rows: 1 if n > 6 else N_ROWS)
                parts = outcome(model, data, output, **options)
            if isinstance(whole, str) or n_rows > 6:
                assert parts == whole
            else:
                assert parts[:2] == whole[:2]
                assert parts[2] == [text for text in whole[2] if "unreliable" not in text]
        return whole

    return run


def scores_of(outcome, **options):
    return pl.read_csv(outcome[0], **options)["probability"].to_list()


def expected(model, table):
    return load(model).predict_proba(table)[:, 1].tolist()


def parquet(table):
    file = io.BytesIO()
    table.write_parquet(file, row_group_size=7)
    return file.getvalue()


NOTED = NEW.with_columns(note=pl.lit('café\n"two", ¼\n\nlines'))
TEXT = NEW.write_csv()
FILES = {
    "plain": TEXT,
    "no last line end": TEXT.rstrip(),
    "quoted line ends": NOTED.write_csv(line_terminator="\r\n"),
    "utf-16": NOTED.write_csv(separator="\t").encode("utf-16"),
    "cp1252, late": with_cell(NEW, 38, "claim_id", "Zoë").write_csv().encode("cp1252"),
    "gzip": gzip.compress(TEXT.encode()),
    "carriage returns": TEXT.replace("\n", "\r"),
    "a late stray quote": TEXT.replace("C1-0037", 'a 5" nail'),
    "late backslashes": TEXT.replace("C1-0037", r'"a 5\" nail, bent"'),
    "single quotes": NEW.write_csv(quote_char="'", quote_style="non_numeric"),
    "titles and blank rows": "sep=,\nClaims\n\n" + TEXT.replace("\nC1-002", "\n\n,,\nC1-002"),
    "joined files": NEW.head(25).write_csv() + NEW.tail(15).write_csv(),
    "an unnamed column, filled late": TEXT.replace("\n", ",\n")[:-1] + "x\n",
    "parquet": parquet(NEW),
}


@pytest.mark.parametrize("form", FILES)
def test_each_form_of_file_gets_the_models_own_scores(form, streamed, model):
    result = streamed(FILES[form])
    assert scores_of(result) == expected(model, NEW)
    assert result[1]["rows"] == N_ROWS and result[2] == []


@pytest.mark.parametrize("name", ["out.parquet", "out.tsv.gz", "out.arff"])
@pytest.mark.parametrize("form", ["quoted line ends", "parquet"])
def test_each_output_is_the_same(form, name, streamed, model, tmp_path):
    streamed(FILES[form], name)
    assert read_table(tmp_path / name)["probability"].to_list() == expected(model, NEW)


@pytest.mark.parametrize("name", ["in.arff", "in.xlsx"])
def test_a_format_that_is_read_whole_is_scored_in_batches_too(name, streamed, model, tmp_path):
    write_frame(tmp_path / name, NEW)
    streamed((tmp_path / name).read_bytes(), "out.parquet")
    assert read_table(tmp_path / "out.parquet")["probability"].to_list() == expected(model, NEW)


def test_stored_numbers_that_were_categories_in_training(streamed, tmp_path):
    (tmp_path / "coded").mkdir()
    codes = pl.when(fraud="yes").then(pl.lit("01")).otherwise(pl.lit("1"))
    coded = trained(make_claims().with_columns(region=codes), tmp_path / "coded")
    stored = pl.Series([1.0] * (N_ROWS - 1) + [1.5])
    assert streamed(parquet(NEW.with_columns(region=stored)), model=coded)[1]["rows"] == N_ROWS


def test_a_late_cell_decides_how_parquet_stores_its_column(streamed, tmp_path):
    late = {"whole": "7", "fraction": "7.5", "code": "007", "spelled": "1.0", "word": "none of it"}
    table = NEW.with_columns(pl.Series(name, ["1"] * 38 + [c, "1"]) for name, c in late.items())
    streamed(table.write_csv(), "out.parquet")
    stored = pl.read_parquet(tmp_path / "out.parquet", columns=list(late))
    assert stored.dtypes == [pl.Int64, pl.Float64, pl.String, pl.String, pl.String]


def test_one_late_cell_settles_the_cells_above_it(streamed, model):
    table = with_cell(with_cell(DOUBTFUL, 37, "day", "02/13/2024"), 31, "amount", "99,5")
    meant = table.with_columns(
        pl.col("day").str.to_date("%m/%d/%Y"),
        pl.col("amount").str.replace(r"\.", "").str.replace(",", ".").cast(pl.Float64),
    )
    result = streamed(table.write_csv(separator=";"))
    assert scores_of(result, separator=";", decimal_comma=True) == expected(model, meant)


def test_a_late_cell_of_another_column_settles_them_too(streamed):
    table = DOUBTFUL.with_columns(paid=None, fee=pl.lit("2"))
    assert "--day-first or --month-first" in streamed(table.write_csv())
    table = with_cell(with_cell(table, 35, "paid", "02/13/2024"), 22, "fee", "2,5")
    first_row = streamed(table.write_csv(separator="|"))[0].splitlines()[1]
    assert b"," in first_row.rpartition(b"|")[2]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (with_cell(NEW, 33, "age", "old"), "'old' in line 35 is not a number"),
        (with_cell(NEW, 33, "amount", "inf"), "first in line 35"),
        (with_cell(with_cell(NEW, 4, "car", "yes"), 33, "car", "5"), "'yes' in line 6"),
        (
            with_cell(with_cell(DOUBTFUL, 20, "day", "13/01/2024"), 33, "day", "01/13/2024"),
            "'13/01/2024' in line 22 and '01/13/2024' in line 35",
        ),
    ],
)
def test_a_late_refusal_names_the_files_line(table, cause, streamed, tmp_path):
    (tmp_path / "out.csv").write_text("old")
    assert cause in streamed(table.write_csv())
    assert (tmp_path / "out.csv").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new", "out.csv"]


def test_a_unit_cannot_change_between_batches(model, tmp_path, monkeypatch):
    units = pl.when(pl.int_range(N_ROWS) < 24).then(pl.lit("kg")).otherwise(pl.lit("lb"))
    NEW.with_columns(amount=pl.format("{} {}", "amount", units)).write_csv(tmp_path / "new")
    shrink(monkeypatch, 8)
    monkeypatch.setattr(batches, "sample_step", lambda _: N_ROWS)
    assert "is not a number" in outcome(model, tmp_path / "new", tmp_path / "out.csv")


def test_lines_are_counted_through_quoted_cells(streamed):
    assert "in line 134" in streamed(with_cell(NOTED, 33, "age", "old").write_csv())
    assert "Line 39 has 7 cells" in streamed(TEXT.replace("C1-0037", "C1,0037"))


def test_warnings_give_totals(streamed):
    table = with_cell(NEW, [5, 20, 39], "amount", ">120").with_columns(prediction=1, last=1)
    text = table.write_csv().replace(",1\nC1-001", "\nC1-001")
    short, limited, renamed = streamed(text)[2]
    assert short.startswith("10 row(s) have fewer cells than the header, the first in line 11")
    assert "3 cell(s) that give only a limit, such as '>120' in line 7" in limited
    assert "'prediction_2'" in renamed


def test_drift_is_judged_on_all_the_rows(streamed):
    blank_at_first = with_cell(NEW, range(12), "age", None)
    assert streamed(blank_at_first.write_csv())[2] == []
    (warning,) = streamed(with_cell(NEW, range(10, 40), "age", None).write_csv())[2]
    assert "blank in 75% of rows" in warning


def test_totals_and_subtotals_are_left_out(streamed, model):
    def total(label, rows):
        return f"{label},{rows['amount'].sum():.2f},{rows['age'].sum()},,,\n"

    north, south = NEW.head(17), NEW.tail(23)
    text = north.write_csv() + total("North Total", north)
    text += south.write_csv(include_header=False) + total("South Total", south)
    result = streamed(text + total("Total", NEW) + "Source: the ledger\n")
    assert result[2] == ["Left out line 19, 43, 44, 45: units, totals or notes, not data."]
    assert scores_of(result) == expected(model, NEW)


def test_reasons_and_a_budget(streamed):
    result = streamed(TEXT, n_reasons=3, goal="budget=30%")
    assert b"amount = " in result[0] and result[1]["goal"] == "budget=30%"


def test_a_model_without_a_profile_compares_with_the_whole_file(tmp_path, monkeypatch):
    table, model, data = make_claims(), tmp_path / "m", tmp_path / "new"
    save(C45Classifier().fit(table["amount", "age"], table["fraud"]), model)
    NEW.write_csv(data)
    shrink(monkeypatch, 3)
    monkeypatch.setattr(profile, "_SAMPLE_ROWS", 15)
    written = pl.read_csv(outcome(model, data, tmp_path / "out.csv", n_reasons=1)[0])
    reasons = [str(row[0]) if row else None for row in load(model).reasons(NEW, 1)]
    assert written["reason_1"].to_list() == reasons and any(reasons)


def test_options_reach_every_batch(streamed, model):
    table = with_cell(NEW, [1, 30], "age", "-999.0").write_csv()
    result = streamed(table, options=FileOptions(missing=["-999"]))
    assert scores_of(result) == expected(model, with_cell(NEW, [1, 30], "age", None))


def test_only_a_file_that_is_held_has_a_limit_on_its_unpacked_size(streamed, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100)
    assert streamed(FILES["gzip"])[1]["rows"] == N_ROWS
    with pytest.raises(ValueError, match="unpacks to"):
        read_table(tmp_path / "new")


def test_no_batch_is_larger_than_its_size(tmp_path, monkeypatch):
    NOTED.write_csv(tmp_path / "new")
    shrink(monkeypatch, 16)
    with read.open_table(tmp_path / "new") as table:
        assert max(len(part.cells) for part in table.parts()) < 16
        assert [len(batch.cells) for batch in batches.batches_of(table)] == [16, 16, 8]


def test_a_late_level_of_an_enum_settles_the_dates_above_it(streamed, model):
    days = with_cell(DOUBTFUL, 37, "day", "02/13/2024")["day"]
    result = streamed(parquet(NEW.with_columns(days.cast(pl.Enum(days.unique().sort())))))
    assert scores_of(result) == expected(model, NEW.with_columns(days.str.to_date("%m/%d/%Y")))


def test_a_currency_cannot_change_among_bare_amounts(streamed):
    table = NEW.with_columns(amount=pl.col("age").cast(pl.String))
    table = with_cell(with_cell(table, [2, 3], "amount", "$12"), 33, "amount", "€12")
    assert "'€12' in line 35 is not a number" in streamed(table.write_csv())


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.arff"])
def test_a_long_stored_id_keeps_every_digit(name, streamed, tmp_path):
    ids = pl.Series("account", [str(10**20 + row) for row in range(N_ROWS)])
    written = streamed(parquet(NEW.with_columns(ids.cast(pl.Decimal(38, 0)))), name)[0]
    if name == "out.parquet":
        written = pl.read_parquet(written).write_csv().encode()
    assert all(text.encode() in written for text in ids)


@pytest.mark.parametrize("name", ["out.csv", "out.arff", "out.xlsx"])
def test_decimal_fractions_keep_every_digit(streamed, name):
    exact = "1.234567890123456789"
    table = NEW.with_columns(coins=pl.lit(exact).cast(pl.Decimal(38, 18)))
    written = streamed(parquet(table), name)[0]
    if name == "out.xlsx":
        written = pl.read_excel(written).write_csv().encode()
    assert exact.encode() in written


def test_other_stored_types_pass_through(streamed):
    table = NEW.with_columns(
        kind=pl.col("claim_id").cast(pl.Categorical),
        nothing=None,
        ages=pl.concat_list("age", "car"),
        price=pl.col("amount").cast(pl.Decimal(12, 2)),
        moment=pl.col("day").cast(pl.Datetime("ms", "Europe/Paris")),
        span=pl.duration(minutes="age"),
    )
    written = pl.read_parquet(streamed(parquet(table), "out.parquet")[0])
    assert written.select(table.columns).equals(table)

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from claims import answer
from payments import in_parts, make_payments, of_parts

from rarebird import RareClassifier, distributed, save
from rarebird.baselines import LogisticClassifier

pytestmark = pytest.mark.usefixtures("in_process")

TABLE, _ = make_payments(1500, base=-4)
X = TABLE.drop(columns="fraud")


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_columns_are_the_commands(n_classes, tmp_path):
    y = TABLE["fraud"].where((X["speed"] < 1) | (n_classes == 2), "review")
    model = RareClassifier(members=["additive"], random_state=0).fit(X, y)
    save(model, tmp_path / "m")
    X.to_parquet(tmp_path / "new.parquet")
    answer("predict", tmp_path / "m", tmp_path / "new.parquet", "-o", tmp_path / "out.parquet")
    expected = pd.read_parquet(tmp_path / "out.parquet").drop(columns=X.columns)
    lazy = distributed.predict(model, in_parts(TABLE[TABLE.columns[::-1]]))
    assert list(lazy.columns) == list(expected.columns)
    pd.testing.assert_frame_equal(lazy.compute(), expected, check_dtype=False)


def test_it_is_lazy_and_keeps_the_index_through_empty_parts():
    model, read = LogisticClassifier().fit(X, TABLE["fraud"]), []
    frame = of_parts([X[:0], X[700:], X[:0], X[:700]])
    frame = frame.map_partitions(lambda part: read.append(1) or part, meta=X[:0])
    lazy = distributed.predict(model, frame)
    assert not read
    scored = lazy.compute()
    assert scored.dtypes.tolist() == lazy.dtypes.tolist()
    np.testing.assert_allclose(scored["probability"].sort_index(), model.predict_proba(X)[:, 1])


def spelled_model(training_cells):
    """Fit a model in which later days, or larger amounts, are the rare class."""
    table = pd.DataFrame({"other": np.arange(120) % 7, "cell": training_cells})
    rare = np.random.default_rng(0).random(120) < np.where(np.arange(120) >= 80, 0.7, 0.1)
    return RareClassifier(members=["additive"], random_state=0).fit(table, rare)


DAYS = pd.date_range("2024-01-01", periods=120, freq="3D").strftime("%d/%m/%Y")
AMOUNTS = [f"{25.25 * step:.2f}" for step in range(120)]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize(
    ("training_cells", "doubt", "proof"),
    [
        (DAYS, "12/01/2024", "01/13/2024"),
        (DAYS, "12.01.2024", "01.13.2024"),
        (DAYS, "12.01.2024", "01/13/2024"),
        (AMOUNTS, "2.900", "1.200,50"),
    ],
)
def test_one_cell_settles_the_text_of_every_partition(training_cells, doubt, proof, dtype):
    model = spelled_model(training_cells)
    new = pd.DataFrame({"cell": pd.Series([doubt, None, proof], dtype=dtype), "other": 1})
    expected = model.predict_proba(new)[:, 1]
    assert expected[0] > model.predict_proba(new[:1].astype({"cell": object}))[0, 1] + 0.1
    scored = distributed.predict(model, of_parts([new[:1], new[:0], new[1:2], new[2:]])).compute()
    np.testing.assert_allclose(scored["probability"], expected)


def test_floats_that_dask_spells_are_not_read_as_thousands():
    model = spelled_model([amount.replace(".", ",") for amount in AMOUNTS])

    def scored(*cells):
        new = pd.DataFrame({"cell": pd.Series(cells, dtype=object), "other": 1})
        with dask.config.set({"dataframe.convert-string": True}):
            lazy = distributed.predict(model, dd.from_pandas(new, npartitions=2))
            return lazy.compute()["probability"].tolist()

    with pytest.raises(ValueError, match=r"'2\.925'.*numeric type"):
        scored(2.925, 7)
    fractions = dict.fromkeys([(2.925, 7.5), ("2,925", 7)], 2.925)
    thousands = dict.fromkeys([("2.925", "1.200"), ("2.925 €", 7), ("2.925", "1.201 ")], 2925)
    for cells, number in (fractions | thousands).items():
        expected = model.predict_proba(pd.DataFrame({"cell": [number], "other": 1}))[0, 1]
        assert scored(*cells)[0] == pytest.approx(expected)


def test_partitions_that_write_dates_in_two_ways_are_refused():
    new = pd.DataFrame({"other": 1, "cell": ["13/01/2024", "02/01/2024", "01/13/2024"]})
    lazy = distributed.predict(spelled_model(DAYS), of_parts([new[:2], new[2:]]))
    with pytest.raises(ValueError, match="written both ways"):
        lazy.compute()


def test_mistakes_are_named_before_any_work():
    model = LogisticClassifier().fit(X, TABLE["fraud"])
    with pytest.raises(ValueError, match="no column called 'speed'"):
        distributed.predict(model, in_parts(X.drop(columns="speed")))
    with pytest.raises(ValueError, match="fitted"):
        distributed.predict(RareClassifier(), in_parts(X))

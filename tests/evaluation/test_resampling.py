import datetime as dt
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.combine import SMOTEENN
from imblearn.over_sampling import SMOTE, SMOTENC
from imblearn.under_sampling import OneSidedSelection
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.preprocessing import StandardScaler, scale

from rarebird.baselines import AdaptedSampler
from rarebird.evaluation.methods import METHODS, find_method, make_sampler
from rarebird.evaluation.resampling import resample

SAMPLERS = [name for name, method in METHODS.items() if method.kind == "sampler"]
MAKE_ROWS = ["smote", "adasyn", "borderline", "cc", "smote_ipf"]


def typed_table(n_rows=160):
    rng = np.random.default_rng(0)
    y = np.where(np.arange(n_rows) % 8 == 0, "rare", "usual")
    days = rng.integers(900, size=n_rows).tolist()
    X = pl.DataFrame(
        {
            "size": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(y == "rare")),
            "count": rng.integers(1000, size=n_rows),
            "kind": np.where(y == "rare", rng.choice(["a", "c"], n_rows), "b"),
            "flag": rng.random(n_rows) < 0.5,
            "day": [dt.date(2020, 1, 1) + dt.timedelta(day) for day in days],
            "wait": [dt.timedelta(day) for day in days],
        },
        nan_to_null=True,
    )
    return X.with_columns(pl.col("kind").cast(pl.Enum(["c", "b", "a", "unused"]))), y


def test_the_table_of_names_loads_no_method():
    code = "import sys, rarebird.evaluation.methods; print({'numpy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_baseline_loads_only_what_it_needs():
    code = "import sys; from rarebird.baselines import RUSBoostClassifier, LogisticClassifier; "
    code += "assert not {'imblearn', 'lightgbm'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_wrong_names_are_refused_with_the_right_ones():
    with pytest.raises(ValueError, match="Did you mean 'smote'"):
        find_method("SMOTE")
    with pytest.raises(ValueError, match=r"returns no rows.*smote"):
        make_sampler("rusboost")


@pytest.mark.parametrize("name", SAMPLERS)
def test_real_rows_are_traced_and_made_up_ones_are_valid(name):
    X, y = typed_table()
    rows, labels, synthetic = resample(make_sampler(name, 0), X, y)
    real = rows >= 0
    output, _ = make_sampler(name, 0).fit_resample(X, y)
    assert output.filter(real).equals(X[rows[real]])
    assert name == "lnr" or (labels[real] == y[rows[real]]).all()
    assert (synthetic is not None) == (name in MAKE_ROWS) == (not real.all())
    if synthetic is not None:
        assert (synthetic.schema, len(synthetic)) == (X.schema, (~real).sum())
        for label in set(labels[~real]):
            made, own = synthetic.filter(labels[~real] == label), X.filter(y == label)
            assert set(made["kind"]) <= set(own["kind"])
            for column in ("size", "count", "day", "wait"):
                assert own[column].min() <= made[column].min() <= made[column].max()
                assert made[column].max() <= own[column].max()
            assert set(made["day"]) - set(own["day"])


@pytest.mark.parametrize("name", ["smote", "cc", "smote_ipf"])
def test_pandas_and_polars_give_the_same_rows(name):
    X, y = typed_table()
    X = X.drop("wait")
    frame = pd.DataFrame(X.to_dict(as_series=False), index=np.arange(160) + 500).astype(
        {"kind": pd.CategoricalDtype(X["kind"].dtype.categories.to_list()), "count": "Int32"}
    )
    frame["day"] = pd.to_datetime(frame["day"]).dt.tz_localize("Europe/Paris")
    ours, theirs = resample(make_sampler(name, 0), X, y), resample(make_sampler(name, 0), frame, y)
    assert (ours.rows == theirs.rows).all()
    assert ours.synthetic.rows() == theirs.synthetic.rows()
    sampler = make_sampler(name, 0)
    output, _ = sampler.fit_resample(frame, y)
    assert (output.dtypes == frame.dtypes).all()
    assert (output.index == sampler.sample_indices_ + 500).all()


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, np.ndarray.tolist])
@pytest.mark.parametrize(
    "sampler", [SMOTE(random_state=0), OneSidedSelection(random_state=0), SMOTEENN(random_state=0)]
)
def test_the_adapter_is_the_sampler_on_standardised_numbers(sampler, container):
    X, y = make_classification(200, 4, weights=[0.85], random_state=0)
    X = X * [1, 1e3, 1e-3, 1] + 50
    expected, labels = sampler.fit_resample(scale(X), y)
    output, found = AdaptedSampler(sampler).fit_resample(container(X), y)
    assert type(output) is type(container(X))
    output = output.toarray() if sparse.issparse(output) else output
    np.testing.assert_allclose(output, StandardScaler().fit(X).inverse_transform(expected))
    assert (found == labels).all()


@pytest.mark.parametrize("name", ["smote", "adasyn"])
@pytest.mark.parametrize("n_rare", [1, 3, 20])
def test_balances_a_few_rare_rows_far_from_the_others(name, n_rare):
    y = np.arange(100) < n_rare
    X = np.random.default_rng(0).normal(size=(100, 2)) + 50 * y[:, None]
    _, labels, synthetic = resample(make_sampler(name, 0), X, y)
    assert labels.mean() == pytest.approx(0.5, abs=0.01)
    assert synthetic.to_numpy().min() > 45


@pytest.mark.parametrize("name", ["smote", "borderline", "oss", "cc", "smote_ipf"])
def test_a_column_of_many_levels_takes_little_memory(name):
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"x": rng.random(10_000), "shop": rng.integers(2000, size=10_000).astype(str)})
    y = rng.random(10_000) < 0.005
    resample(make_sampler(name, 0), X[:500], np.arange(500) < 20)
    tracemalloc.start()
    resample(make_sampler(name, 0), X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


def test_a_strategy_by_label_is_refused():
    with pytest.raises(ValueError, match="sampling_strategy"):
        AdaptedSampler(SMOTE(sampling_strategy={"rare": 50})).fit(*typed_table())


def test_a_sampler_that_points_at_columns_is_refused():
    with pytest.raises(ValueError, match="SMOTENC would see encoded numbers"):
        AdaptedSampler(SMOTENC([1])).fit_resample(*typed_table())

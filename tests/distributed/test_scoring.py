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


def test_mistakes_are_named_before_any_work():
    model = LogisticClassifier().fit(X, TABLE["fraud"])
    with pytest.raises(ValueError, match="no column called 'speed'"):
        distributed.predict(model, in_parts(X.drop(columns="speed")))
    with pytest.raises(ValueError, match="fitted"):
        distributed.predict(RareClassifier(), in_parts(X))

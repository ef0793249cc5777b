"""Tables on which a shortcut in the default would cost accuracy, or fail."""

import numpy as np
import pandas as pd
import pytest
from sample_tables import gaussians
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score

from rarebird import RareClassifier, load, save
from rarebird.data.frames import as_frame


@pytest.mark.parametrize(("n_rows", "n_levels"), [(1500, 33), (4000, 70), (50_000, 70)])
def test_many_levels_can_each_turn_a_numbers_effect_round(n_rows, n_levels):
    rng = np.random.default_rng(0)
    levels, numbers = rng.integers(n_levels, size=n_rows + 5000), rng.normal(size=n_rows + 5000)
    truth = expit(2.5 * numbers * np.where(levels % 2, 1, -1) - 4)
    y = rng.random(len(truth)) < truth
    X = pd.DataFrame({"number": numbers, "shop": [f"shop {level}" for level in levels]})
    scores = RareClassifier(random_state=0).fit(X[5000:], y[5000:]).predict_proba(X[:5000])[:, 1]
    ours, best = (average_precision_score(y[:5000], s) for s in (scores, truth[:5000]))
    assert ours > 0.75 * best


def test_weights_may_decay_past_single_precision():
    X, y = gaussians(400, 0.3, gap=3)
    order = np.random.default_rng(0).permutation(400)
    model = RareClassifier(random_state=0).fit(X[order], y[order], 0.7 ** np.arange(400.0))
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.9


def test_subnormal_numbers_train_and_save(tmp_path):
    X, y = gaussians(400, 0.3, gap=3)
    save(RareClassifier(random_state=0).fit(X * 1e-320, y), tmp_path / "m")
    assert roc_auc_score(y, load(tmp_path / "m").predict_proba(X * 1e-320)[:, 1]) > 0.95


def test_a_float_among_decimal_commas_keeps_its_value():
    numbers = (np.arange(200) * 7 % 200 + 1) / 8
    cells = [n if row % 2 else f"{n:.4f}".replace(".", ",") for row, n in enumerate(numbers)]
    X = pd.DataFrame({"amount": pd.Series(cells, dtype=object)})
    y = np.random.default_rng(0).random(200) < numbers / 50
    model = RareClassifier(members=["additive"], random_state=0).fit(X, y)
    assert model.predictor_.profile.high[0] < 26
    new = pd.DataFrame({"amount": pd.Series([2.925, "1,5", "1.200"], dtype=object)})
    assert model.schema_.encode(as_frame(new))[:, 0].tolist() == [2.925, 1.5, 1200]

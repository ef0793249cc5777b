"""The default's boosted trees, against a naive twin and against LightGBM."""

import lightgbm
import numpy as np
import pytest
from sklearn.metrics import log_loss

from rarebird.data.training import TrainingData
from rarebird.learners.boosting import growth
from rarebird.learners.boosting.bins import Bins
from rarebird.learners.boosting.fit import BoostingPlan, fit_boosting, fit_on_shortlist
from rarebird.learners.node_work import new_state
from rarebird.scoring.links import to_probabilities

N_VALUES = np.array([0, 0, 0, 6], np.int32)


def table(seed, n_rows, n_classes=2):
    """Two numbers, one of them with telling blanks, a constant and a category."""
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=(n_rows, 2)).round(1), np.ones(n_rows), rng.integers(6, size=n_rows)]
    risk = X[:, 0] * X[:, 1] + X[:, 0] + 2 * (X[:, 3] == 2) + rng.normal(size=n_rows)
    y = np.searchsorted(np.quantile(risk, [0.8, 0.92][: n_classes - 1]), risk)
    X[rng.random(n_rows) < 0.1 + 0.2 * (y > 0), 1] = np.nan
    X[rng.random(n_rows) < 0.05 + 0.2 * (y > 0), 3] = np.nan
    return TrainingData(X, y, rng.uniform(0.5, 2, n_rows), N_VALUES, n_classes, n_classes)


def every_test(X):
    for column, n_levels in zip(X.T, N_VALUES, strict=True):
        yield np.isnan(column)
        for value in np.unique(column[~np.isnan(column)]):
            if n_levels:
                yield column == value
            else:
                yield from (column <= value, ~(column > value))


def naive_tree(X, slopes, curvatures, plan):
    def worth(rows):
        return slopes[rows].sum() ** 2 / (curvatures[rows].sum() + plan.ridge)

    leaves = [np.ones(len(X), bool)]
    while len(leaves) < plan.n_leaves:
        splits = [
            (worth(rows & left) + worth(rows & ~left) - worth(rows), index, left)
            for index, rows in enumerate(leaves)
            for left in every_test(X)
            if min(curvatures[rows & left].sum(), curvatures[rows & ~left].sum())
            >= plan.min_rows * curvatures[rows].mean()
        ]
        _, index, left = max(splits, key=lambda split: split[0])
        leaves[index : index + 1] = leaves[index] & left, leaves[index] & ~left
    return sum(
        rows * -slopes[rows].sum() / (curvatures[rows].sum() + plan.ridge) for rows in leaves
    )


@pytest.mark.parametrize(("seed", "n_classes"), [(0, 2), (1, 2), (2, 3)])
def test_on_all_rows_and_features_it_is_newton_boosting(seed, n_classes):
    data = table(seed, 300, n_classes)
    plan = BoostingPlan(3, 0.5, 5, 10, n_sampled=10**6, feature_share=1.0)
    forest, _ = fit_boosting(data, plan, np.random.default_rng(0))
    forest.check(N_VALUES)

    logits = np.tile(np.log(np.bincount(data.y, data.weights) + 0.5), (300, 1))
    for _ in range(plan.n_rounds):
        chances = to_probabilities(logits)
        for label in range(n_classes == 2, n_classes):
            own = chances[:, label]
            slopes, curvatures = own - (data.y == label), own * (1 - own)
            step = naive_tree(data.X, data.weights * slopes, data.weights * curvatures, plan)
            logits[:, label] += 0.5 * step * (1 if n_classes == 2 else 2 / 3)
    ours = to_probabilities(forest.scores(data.X))
    np.testing.assert_allclose(ours, to_probabilities(logits), atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_fifth_of_the_rows_a_tree_does_as_well_as_lightgbm_on_all(n_classes):
    data, new = table(0, 8000, n_classes), table(1, 8000, n_classes)
    plan = BoostingPlan(80, 0.1, 12, 10, n_sampled=1600)
    forest, _ = fit_boosting(data, plan, np.random.default_rng(0))
    peer = lightgbm.LGBMClassifier(
        n_estimators=80, num_leaves=12, reg_lambda=5, verbose=-1, n_jobs=1
    ).fit(data.X, data.y, data.weights, categorical_feature=[3])
    ours = log_loss(new.y, to_probabilities(forest.scores(new.X)))
    assert ours < 1.03 * log_loss(new.y, peer.predict_proba(new.X))


def test_a_sample_of_rows_keeps_the_sums_on_average():
    rng = np.random.default_rng(0)
    slopes, curvatures, chances = rng.uniform([-1, 0, 0.1], 1, (50, 3)).T.astype(np.float32, "C")
    state, sums = new_state(rng), np.zeros((2, 50))
    rows, words = np.empty(50, np.uint32), np.empty(50, np.int64)
    for _ in range(4000):
        n_drawn, unit = growth.draw_rows(slopes, curvatures, chances, state, rows, words)
        drawn = rows[:n_drawn]
        sums[:, drawn] += np.array(divmod(words[drawn], 2**32)) * unit / 4000
    np.testing.assert_allclose(sums, [slopes, curvatures], rtol=0.15)


@pytest.mark.parametrize("seed", range(4))
def test_bins_agree_with_their_tops_and_are_all_used(seed):
    rng = np.random.default_rng(seed)
    smooth = rng.normal(size=2000)
    columns = [smooth, smooth.clip(1), smooth.clip(None, -1), smooth * 1e307, smooth.round()]
    X = np.c_[np.transpose(columns), 1 + (smooth > 0) * 2.0**-52, np.full(2000, np.nan)]
    X[rng.random(X.shape) < 0.1] = np.nan
    bins = Bins.of(X, np.zeros(7, np.int32), 32)
    for column, tops, found in zip(X.T, bins.tops, bins.by_row.T, strict=True):
        known = ~np.isnan(column)
        np.testing.assert_array_equal(found, np.searchsorted(tops, column) * known)
        assert len(set(found[known])) >= min(len(set(column[known])), 29)
    assert np.bincount(bins.by_row[:, 0])[1:].max() < 1.2 * 1800 / 31


def test_a_table_that_allows_no_split_gives_the_classes_shares():
    X, y = np.c_[np.ones(100), np.arange(100)], (np.arange(100) < 20) * 1
    data = TrainingData(X, y, np.ones(100), np.array([0, 500], np.int32), 2, 2)
    forest, uses = fit_boosting(data, BoostingPlan(30, 0.3, 4, 1, 10**6), np.random.default_rng(0))
    np.testing.assert_allclose(to_probabilities(forest.scores(X))[:, 1], 0.2, atol=1e-3)
    assert not uses.any()


def test_a_shortlist_finds_the_columns_that_matter_and_reads_them_in_place():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 150))
    X[:, 77], n_values = rng.integers(30, size=3000), np.zeros(150, np.int32)
    y, n_values[77] = (X[:, 140] + 2 * (X[:, 77] % 10 == 3) > 1.5) * 1, 30
    data = TrainingData(X, y, np.ones(3000), n_values, 2, 2)
    forest = fit_on_shortlist(data, BoostingPlan(60, 0.2, 8, 5, 2000), 2, rng)
    assert set(forest.nodes[:, 0]) == {77, 140}
    assert np.mean((forest.scores(X)[:, 0] > 0) == y) > 0.98

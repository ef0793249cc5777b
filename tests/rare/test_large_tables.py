"""The shortcuts that the default takes on a large table must not show in its results."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sample_tables import gaussians
from scipy.special import expit
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from rarebird import RareClassifier, load, save
from rarebird.data.training import TrainingData
from rarebird.metrics.cuts import choose_cut
from rarebird.metrics.goals import parse_goal
from rarebird.rare import audit as audit_module
from rarebird.rare.audit import audit_fitted
from rarebird.rare.blend import worthwhile_members
from rarebird.rare.levels import Levels
from rarebird.rare.members import MEMBERS
from rarebird.rare.table import clean_table
from rarebird.rare.thinning import LARGE_TABLE, thin_easy_rows
from rarebird.scoring.network import Networks
from rarebird.scoring.recheck import Recheck

pytestmark = pytest.mark.filterwarnings("ignore::rarebird.data.findings.DataWarning")
N = 150_000


def fit(X, y, members=("additive",), n_folds=3, **sides):
    return RareClassifier(members=members, n_folds=n_folds, random_state=0).fit(X, y, **sides)


@pytest.fixture(scope="module")
def large():
    X, y = gaussians(2 * N, 0.02, gap=2.5)
    X = X.astype(np.float32)
    return fit(X[:N], y[:N], ["naive_bayes", "additive"]), X[:N], y[:N], X[N:], y[N:]


def test_a_large_model_is_calibrated_and_foretells_new_rows(large):
    model, _, _, X, y = large
    chances, bayes = model.predict_proba(X)[:, 1], X.sum(axis=1)
    assert chances.mean() == pytest.approx(y.mean(), rel=0.05)
    assert average_precision_score(y, chances) > average_precision_score(y, bayes) - 0.005
    assert model.estimate_["f1"].value == pytest.approx(f1_score(y, model.predict(X)), abs=0.025)
    assert model.estimate_.confusion.sum() == N


@pytest.mark.parametrize("n_rows, n_classes", [(12_000, 2), (12_000, 3), (LARGE_TABLE, 2)])
def test_averaging_noisy_folds_loses_no_rare_rows_and_fills_the_budget(n_rows, n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows + 60_000, 30))
    signals = X[:, :8].reshape(-1, 2, 4).sum(axis=2)[:, : n_classes - 1]
    odds = np.exp(np.column_stack([np.zeros(len(X)), signals - 5]))
    truth = odds / odds.sum(axis=1, keepdims=True)
    y = (rng.random((n_rows, 1)) > truth[:n_rows].cumsum(axis=1)).sum(axis=1)
    model = fit(X[:n_rows], y, ["boosted_trees"], 5).set_goal("budget=3%")
    chances = model.predict_proba(X[n_rows:])
    # The rate in the training rows, corrected for their luck in the columns.
    rates = np.bincount(y) / n_rows * truth[n_rows:].mean(axis=0) / truth[:n_rows].mean(axis=0)
    assert chances.mean(axis=0) == pytest.approx(rates, rel=0.03)
    flagged = model.predictor_.decide(chances) == model.rare_class_
    assert flagged.mean() == pytest.approx(0.03, rel=0.1)


@pytest.mark.parametrize("goal", ["f1", "balanced_accuracy", "recall>=0.99", "budget=30%"])
def test_the_stand_ins_choose_as_good_a_cut_as_every_row(large, goal):
    validation, goal = large[0].validation_, parse_goal(goal)
    scored = validation.scored
    ours, exact = (
        cut.decision.apply(scored.probabilities)
        for cut in (validation.cut(goal, 1), choose_cut(goal, scored, 1))
    )
    assert np.mean(ours != exact) < 0.002


def test_pooled_rows_give_the_exact_areas(large):
    model, _, _, X, y = large
    X, weights = X.round(), 1.0 + np.arange(N) % 3  # Rounding makes ties between the classes.
    chances, estimate = model.predict_proba(X)[:, 1], model.evaluate(X, y, weights)
    for name, area in ("average_precision", average_precision_score), ("roc_auc", roc_auc_score):
        assert estimate[name].value == pytest.approx(area(y, chances, sample_weight=weights))


def test_rechecking_only_the_likely_rows_changes_no_decision(large, tmp_path):
    model, _, _, X, _ = large
    scorer, X = model.predictor_.scorer, X[:30_000].astype(np.float64)
    recheck, *rest = scorer.steps
    everywhere = replace(scorer, steps=(replace(recheck, limit=-1e9), *rest)).scores(X)
    chances = model.predict_proba(X)
    assert 0.05 < np.isclose(chances[:, 1], everywhere[:, 1], 1e-12, 0).mean() < 0.15
    np.testing.assert_array_equal(everywhere[:, 1] >= model.threshold_, model.predict(X))
    save(model, tmp_path / "m.rarebird")
    np.testing.assert_array_equal(load(tmp_path / "m.rarebird").predict_proba(X), chances)


def test_a_recheck_of_several_classes_goes_by_the_lead_over_the_first():
    first, second = (Networks((size * np.eye(3)[None],), (np.zeros((1, 1, 3)),)) for size in (1, 3))
    logits = Recheck(first, second, 0.5, -1.0).scores(np.array([[4.0, 1, 2], [4, 1, 3.5]]))
    np.testing.assert_array_equal(logits, [[4, 1, 2], [8, 2, 7]])


def test_float32_is_not_copied_and_gives_the_model_of_its_float64(large):
    _, X, y, _, _ = large
    X, y = X[:LARGE_TABLE], y[:LARGE_TABLE]
    assert np.shares_memory(clean_table(X, y, compact=True).data.X, X)
    single, double = fit(X, y), fit(X.astype(np.float64), y)
    np.testing.assert_array_equal(single.predict_proba(X), double.predict_proba(X))
    assert single.digest_ == double.digest_


def test_a_weighted_sample_gives_the_whole_tables_probabilities_cut_and_estimate():
    X, y = gaussians(1_200_000, 0.004, gap=3)
    chances = np.where(y, 1, np.clip(expit(2 * X.sum(axis=1) - 9), 0.04, 1))
    kept = np.random.default_rng(0).random(len(y)) < chances
    assert kept.sum() > LARGE_TABLE
    model = fit(X[kept], y[kept], ["naive_bayes", "additive"], sample_weight=1 / chances[kept])
    X, y = gaussians(400_000, 0.004, gap=3, seed=1)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.004, rel=0.08)
    reached = f1_score(y, model.predict(X))
    assert reached > max(f1_score(y, X.sum(axis=1) > cut) for cut in (5, 5.5, 6, 6.5)) - 0.015
    assert model.estimate_["f1"].value == pytest.approx(reached, abs=0.03)


def test_thinning_keeps_a_few_heavy_rows_in_proportion():
    rng = np.random.default_rng(0)
    hardness, weights = rng.random(100_000), np.where(rng.random(100_000) < 0.001, 1000.0, 1.0)
    rows, new_weights = thin_easy_rows(hardness, np.zeros(100_000, int), weights, 2000)
    assert len(rows) <= 2500
    for cut in (0.2, 0.5, 0.9):
        above = new_weights @ (hardness[rows] > cut)
        assert above == pytest.approx(weights @ (hardness > cut), abs=0.001 * weights.sum())


def test_only_members_that_add_something_are_worthwhile():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(20_000, 4, 1))
    y = (rng.random(20_000) < expit(2 * logits[:, 1, 0] + logits[:, 3, 0] - 3)).astype(int)
    assert worthwhile_members(logits, y, np.ones(20_000), 2, np.ones(4)).tolist() == [1, 3]


@pytest.mark.parametrize("timed", [False, True])
def test_a_useless_member_is_dropped_but_still_listed(timed):
    X, _ = gaussians(LARGE_TABLE, 0.1, gap=0, n_columns=2)
    y, time = X[:, 0] * X[:, 1] > 0, np.arange(len(X)) if timed else None
    model = fit(X, y, ["additive", "choosy_trees"], time=time)
    assert model.member_weights_ == {"additive": 0, "choosy_trees": 1}
    assert model.validation_.logits.shape[1] == 1 and f1_score(y, model.predict(X)) > 0.85


def test_rates_of_many_levels_find_a_risk_and_invent_none():
    rng = np.random.default_rng(0)
    towns, y = rng.integers(4000, size=LARGE_TABLE), rng.random(LARGE_TABLE) < 0.05
    table = pl.DataFrame({"town": [f"t{town}" for town in towns], "x": rng.random(len(y))})
    members = ["boosted_trees", "additive"]
    assert fit(table, y, members, 2).estimate_["roc_auc"].value == pytest.approx(0.5, abs=0.02)
    y = np.where(rng.random(len(y)) < 0.9, towns % 20 == 0, y)
    chances = fit(table, y, members, 2).predict_proba(table)[:, 1]
    assert average_precision_score(y, chances) > 0.8


def test_a_training_rows_rate_does_not_count_its_own_label():
    y = np.arange(400) % 2
    data = TrainingData(np.arange(400.0)[:, None], y, np.ones(400), np.array([400]), 2, 2)
    levels = Levels(data, np.arange(400), True, np.random.default_rng(0))
    assert np.ptp(levels.widened(np.arange(400)).X[:, 1]) < 1e-9
    np.testing.assert_array_equal(levels.steps[0].scores(data.X)[:, 1] > 0, y)


def test_boosting_finds_the_few_columns_that_matter_among_many():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(14_000, 140))
    y = ((X[:, 139] > 1) & (X[:, 70] < 0)).astype(int)
    data = TrainingData(X, y, np.ones(len(y)), np.zeros(140, np.int32), 2, 2)
    forest = MEMBERS["boosted_trees"].fit(data.take(np.arange(12_000)), rng)
    assert average_precision_score(y[12_000:], forest.scores(X[12_000:])[:, 0]) > 0.97


def test_a_large_audit_judges_every_row_and_finds_neighbours_for_the_suspects(monkeypatch):
    X, y = gaussians(LARGE_TABLE, 0.03, gap=6, n_columns=2)
    X, wrong = X.astype(np.float32), np.arange(len(y)) % 200 == 0
    y = np.where(wrong, 1 - y, y)
    audit = audit_fitted(fit(X, y), clean_table(X, y, compact=True))
    assert np.isfinite(audit.probabilities).all() and f1_score(wrong, audit.flagged) > 0.85
    monkeypatch.setattr(audit_module, "_MOST_REVIEWED", 10)
    nearest = audit.to_frame()["nearest_rows"].to_numpy()
    np.testing.assert_array_equal(nearest != "", audit.flagged)
    row = audit.flagged.argmax()
    scaled = X / X.std(axis=0)
    closest = np.argsort(np.linalg.norm(scaled - scaled[row], axis=1))[1]
    assert nearest[row].startswith(f"{closest} ({y[closest]})")

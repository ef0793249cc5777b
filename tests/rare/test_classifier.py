import datetime as dt
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sample_tables import gaussians, mixed_table, skip_unless_sklearn_reads
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, log_loss, recall_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import OneHotEncoder

from rarebird import DBUBoostClassifier, LNRClassifier, RareClassifier, load, save
from rarebird.data.findings import DataWarning

pytestmark = pytest.mark.filterwarnings("ignore::rarebird.data.findings.DataWarning")


def fit(X, y, estimator=None, goal="f1", **side_columns):
    return RareClassifier(goal, estimator, random_state=0).fit(X, y, **side_columns)


@pytest.fixture(scope="module")
def fraud():
    X, y = mixed_table(600)
    return fit(X, y), X, y


@pytest.mark.parametrize("estimator", [None, DBUBoostClassifier(), KNeighborsClassifier(15)])
def test_probabilities_are_calibrated_whatever_the_method(estimator):
    X, y = gaussians(25_000, 0.03, gap=2)
    chances = fit(X[:5000], y[:5000], estimator).predict_proba(X[5000:])[:, 1]
    assert 0.02 < chances.mean() < 0.04
    if estimator is None:
        bayes = 1 / (1 + 97 / 3 * np.exp(2 - X[5000:].sum(axis=1)))
        assert log_loss(y[5000:], chances) < 1.04 * log_loss(y[5000:], bayes)


def test_the_estimate_foretells_new_rows():
    X, y = gaussians(42_000, 0.06, gap=2.5)
    model = fit(X[:2000], y[:2000])
    later = model.evaluate(X[2000:], y[2000:])
    assert later["f1"].value == pytest.approx(f1_score(y[2000:], model.predict(X[2000:])))
    for name in ("f1", "precision", "recall", "average_precision"):
        assert model.estimate_[name].low < later[name].value < model.estimate_[name].high


@pytest.mark.parametrize(
    "estimator",
    [
        None,
        DBUBoostClassifier(),
        LNRClassifier(threshold=1.0),
        make_pipeline(SMOTE(), KNeighborsClassifier()),
    ],
)
def test_random_labels_are_estimated_at_chance(estimator):
    X, y = gaussians(1500, 0.1, gap=0)
    estimate = fit(X, y, estimator).estimate_
    assert estimate["roc_auc"].value == pytest.approx(0.5, abs=0.07)
    assert estimate["f1"].value < 0.21 and estimate.confusion.sum() == 1500


def test_many_levels_neither_leak_nor_fill_memory():
    X, y = gaussians(10_000, 0.1, gap=0, n_columns=2)
    levels = np.random.default_rng(1).integers(2000, size=10_000)
    table = pl.DataFrame(X).with_columns(town=pl.Series([f"t{level}" for level in levels]))
    tracemalloc.start()
    assert fit(table, y).estimate_["roc_auc"].value == pytest.approx(0.5, abs=0.03)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    risky = levels % 10 == 0
    y = np.where(np.random.default_rng(2).random(10_000) < 0.9, risky, y)
    assert fit(table, y).estimate_["average_precision"].value > 0.7


class Spy(ClassifierMixin, BaseEstimator):
    """Scores by column 0, and records the rows (column 1) and weights that it meets."""

    seen = []  # noqa: RUF012

    def fit(self, X, y, sample_weight=None):
        self.classes_, self.rows_, self.weights_ = np.unique(y), X[:, 1].astype(int), sample_weight
        return self

    def predict_proba(self, X):
        self.seen.append((self.rows_, X[:, 1].astype(int), self.weights_))
        return np.c_[1 - X[:, 0], X[:, 0]]

    def predict(self, X):
        return X[:, 0] > 0.5


def test_groups_time_and_weights_reach_every_fold():
    rng = np.random.default_rng(0)
    X, y = np.c_[rng.random(200), np.arange(200) + 0.5], (rng.random(200) < 0.2).astype(int)
    patients, weights = np.arange(200) // 5, rng.uniform(1, 3, 200)
    months = np.array([dt.date(2026, 1 + row * 12 // 200, 1) for row in range(200)])
    for side in ({"groups": patients}, {"time": months}, {"groups": patients, "time": months}):
        Spy.seen.clear()
        fit(X, y, Spy(), sample_weight=weights, **side)
        assert len(Spy.seen) >= 4
        for train, test, given in Spy.seen:
            np.testing.assert_allclose(given, weights[train] / weights.mean())
            assert "groups" not in side or not set(patients[train]) & set(patients[test])
            assert "time" not in side or months[train].max() < months[test].min()


@pytest.mark.parametrize(
    "estimator",
    [
        LNRClassifier(Spy()),
        LNRClassifier(LogisticRegression(), threshold=1.0, flip_estimator=Spy()),
        GridSearchCV(Spy(), {}, cv=GroupKFold(2), scoring="roc_auc"),
    ],
)
def test_groups_and_time_reach_the_folds_inside_a_method(estimator):
    rng = np.random.default_rng(0)
    X, y = np.c_[rng.random(400), np.arange(400) + 0.5], (rng.random(400) < 0.25).astype(int)
    timed = not isinstance(estimator, GridSearchCV)
    Spy.seen.clear()
    fit(X, y, estimator, groups=np.arange(400) // 5, time=np.arange(400) // 30 if timed else None)
    assert len(Spy.seen) > 10
    for train, test, _ in Spy.seen:
        assert not set(train // 5) & set(test // 5)
        assert not timed or train.max() < test.min()


def test_groups_stop_the_estimate_from_rewarding_memory():
    X, y = gaussians(120, 0.25, gap=0)
    X, y, patients = np.repeat(X, 5, axis=0), np.repeat(y, 5), np.arange(600) // 5
    assert fit(X, y).estimate_["roc_auc"].value < 0.65  # Exact copies need no telling.
    X += np.random.default_rng(0).normal(scale=0.01, size=X.shape)
    assert fit(X, y).estimate_["roc_auc"].value > 0.95
    assert fit(X, y, groups=[f"p{p}" for p in patients]).estimate_["roc_auc"].value < 0.65


def test_under_time_the_model_for_new_rows_knows_the_latest_ones():
    X, y = gaussians(1200, 0.1, gap=3)
    late = (np.arange(1200) >= 1060) & (y == 1)
    X[late] = X[late] * [1, 1, 1, -1] - [0, 0, 0, 5]
    assert fit(X, y, time=np.arange(1200)).predict(X[late]).mean() > 0.8


def test_weights_move_the_probabilities_and_zero_weights_remove_rows():
    X, y = gaussians(1500, 0.1, gap=1.5)
    weights = np.where(y, 9.0, 1.0)
    chances = fit(X, y, sample_weight=weights).predict_proba(X)[:, 1]
    assert np.average(chances, weights=weights) == pytest.approx(0.5, abs=0.05)
    without = fit(X, y, sample_weight=np.arange(1500) < 400).predict_proba(X)
    np.testing.assert_allclose(without, fit(X[:400], y[:400]).predict_proba(X), atol=1e-9)


def test_classes_that_separate_at_a_tiny_score_get_the_exact_cut():
    scores = np.random.default_rng(0).uniform(0, 0.00055, 1000)
    X, y = np.c_[scores, np.arange(1000) + 0.5], (scores > 0.0005).astype(int)
    np.testing.assert_array_equal(fit(X, y, Spy()).predict(X), y)


def test_the_goal_changes_without_a_refit_in_memory_and_on_file(tmp_path):
    X, y = gaussians(22_000, 0.08, gap=2)
    model, new = fit(X[:2000], y[:2000]), (X[2000:], y[2000:])
    scorer = model.predictor_.scorer
    save(model, tmp_path / "m.rarebird")
    assert recall_score(new[1], model.set_goal("recall>=0.9").predict(new[0])) > 0.87
    assert model.estimate_.goal.level == 0.9 and model.predictor_.scorer is scorer
    assert load(tmp_path / "m.rarebird").with_goal("recall>=0.9").threshold_ == model.threshold_
    flagged = model.set_params(goal="budget=3%").predict(new[0])
    assert flagged.mean() == pytest.approx(0.03, abs=0.008)
    with pytest.warns(DataWarning, match="cannot support precision>=0.99"):
        model.set_goal("precision>=0.99")
    assert model.findings_[-1].kind == "floor"


def three_classes(seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(["big", "mid", "tiny"], 6000, p=[0.85, 0.11, 0.04])
    X = rng.normal(size=(6000, 3)) + 2.5 * np.c_[y == "mid", y == "tiny", 0 * (y == "big")]
    return X, y


def test_several_classes_compete_directly():
    X, y = three_classes(0)
    model = fit(X[:1500], y[:1500])
    assert model.rare_class_ == "tiny" and model.threshold_ is None
    assert f1_score(y[1500:], model.predict(X[1500:]), average="macro") > 0.72


def test_a_floor_on_a_chosen_class_of_several_holds_on_average():
    model, recalls = RareClassifier("recall>=0.9", rare_class="MID", random_state=0), []
    for X, y in map(three_classes, range(8)):  # One table's recall varies by 0.03.
        found = model.fit(X[:1500], y[:1500]).predict(X[1500:])
        recalls.append(recall_score(y[1500:] == "mid", found == "mid"))
    assert np.mean(recalls) == pytest.approx(0.9, abs=0.025)


def test_one_rare_row_is_refused_with_the_class_its_count_and_the_minimum():
    X, y = gaussians(100, 0.01, gap=3)
    with pytest.raises(ValueError, match=r"'sick' has only 1 row.*minimum is 2"):
        fit(X, np.where(y, "sick", "well"))


@pytest.mark.parametrize("estimator", [None, LogisticRegression(), RandomForestClassifier(10)])
def test_ids_and_copies_of_the_target_are_left_out_and_named(estimator):
    X, y = gaussians(400, 0.15, gap=0)
    y = np.sort(y)
    table = pl.DataFrame(X).with_row_index("row").with_columns(outcome=pl.Series(y) * 2)
    with pytest.warns(DataWarning, match="'row'|'outcome'"):
        model = fit(table, y, estimator)
    assert {"row", "outcome"} <= {finding.column for finding in model.findings_}
    assert model.estimate_["roc_auc"].value < 0.65
    np.testing.assert_array_equal(model.predict(table.drop("row", "outcome")), model.predict(table))


def test_leaks_conflicts_and_few_rare_rows_are_found():
    X, y = gaussians(300, 0.06, gap=1)
    X[:, 2] += 30 * y
    rare = np.flatnonzero(y)[0]
    findings = fit(np.r_[X, X[[rare]]], np.r_[y, 0]).findings_
    assert [(f.kind, f.column) for f in findings] == [
        ("leak", "x2"),
        ("conflicts", None),
        ("few_rare", None),
        ("copies", None),
    ]
    assert findings[1].message.startswith("2 rows")


@pytest.mark.parametrize("otherwise", [np.nan, 0])
def test_a_column_that_is_set_only_for_most_rare_rows_is_called_a_leak(otherwise):
    X, y = gaussians(400, 0.1, gap=1)
    X[:, 1] = np.where((y == 1) & (X[:, 0] > -0.3), np.exp(X[:, 1]), otherwise)
    assert ("leak", "x1") in [(f.kind, f.column) for f in fit(X, y).findings_]


def test_rows_that_repeat_by_nature_are_not_held_together():
    X, y = gaussians(400, 0.1, gap=2)
    assert fit(X.round(), y).validation_.splits.groups is None


def test_untidy_cells_and_labels_give_the_clean_tables_model(fraud):
    model, X, y = fraud
    odd = pl.int_range(pl.len()) % 7 == 0
    untidy = X.with_columns(
        shop=pl.when(odd).then(pl.col("shop").str.to_uppercase() + " ").otherwise("shop"),
        age=pl.col("age").cast(pl.Int64).cast(pl.String).fill_null("N/A"),
    )
    labels = [f" {label.title()}" if row % 9 == 0 else label for row, label in enumerate(y)]
    again = fit(pl.concat([untidy, untidy[:3]]), [*labels, None, "", np.nan])
    np.testing.assert_allclose(again.predict_proba(X), model.predict_proba(X), atol=1e-9)
    assert again.classes_.tolist() == ["fraud", "ok"]
    assert "3 row(s) with no label" in " ".join(finding.message for finding in again.findings_)


def test_scoring_finds_columns_by_name_and_levels_in_any_case(fraud):
    model, X, _ = fraud
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        expected = model.predict_proba(X)
        changed = X[:, ::-1].with_columns(
            " " + pl.col("shop").str.to_lowercase(), extra=pl.lit("x")
        )
        changed = changed.with_columns(shop=pl.col("literal")).drop("literal")
        np.testing.assert_array_equal(model.predict_proba(changed.to_pandas()), expected)
        for row in np.flatnonzero(X["amount"].is_null() & X["shop"].is_null())[:3]:
            one = pl.DataFrame([X.row(row, named=True)])
            np.testing.assert_allclose(model.predict_proba(one)[0], expected[row])
    with pytest.raises(ValueError, match=r"no column called 'amount'.*'amuont'"):
        model.predict(X.rename({"amount": "amuont"}))


@pytest.mark.parametrize(
    "change, words",
    [
        (pl.lit(None).alias("amount"), "'amount' is blank in 100%"),
        (pl.lit(30).alias("age"), "'age' is 30 throughout"),
        (pl.col("amount") * 10, "'amount' is about 10 times"),
        (pl.col("age") + 60, "'age' is outside its training range"),
        (pl.col("shop") + " 2", "'shop' is blank or has an unseen category"),
    ],
)
def test_drift_is_named(fraud, change, words):
    with pytest.warns(DataWarning, match=words):
        fraud[0].predict(fraud[1].with_columns(change))


def test_new_rows_from_the_same_source_raise_no_drift_warning(fraud):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for seed in range(1, 40):
            fraud[0].predict(mixed_table(10 + 3 * seed, seed=seed)[0])


def test_columns_whose_names_are_not_text_are_still_found_by_name():
    X, y = gaussians(200, 0.15, gap=3, n_columns=3)
    frame = pd.DataFrame(X * [1, 5, 9], columns=["a", 2020, 2021])
    model = fit(frame, y, LogisticRegression())
    np.testing.assert_array_equal(
        model.predict_proba(frame.iloc[:, ::-1]), model.predict_proba(frame)
    )


@pytest.mark.parametrize("rare, common", [("fraud", "ok"), (0, 1), (1, 0)])
def test_a_users_estimator_meets_the_users_labels(rare, common):
    X, y = gaussians(300, 0.12, gap=3)
    weighted = LogisticRegression(class_weight={rare: 5, common: 1})
    search = GridSearchCV(LogisticRegression(), {"class_weight": [{rare: 5, common: 1}]}, cv=2)
    for estimator in (weighted, search, LNRClassifier(weighted, threshold=3.0)):
        model = fit(X, np.where(y, rare, common), estimator, sample_weight=1 + np.arange(300) % 2)
        assert model.estimate_["roc_auc"].value > 0.9
        assert model.predict([[np.nan, 3, 3, 3]]).tolist() == [rare]


@pytest.mark.parametrize("as_pandas", [False, True])
def test_an_estimator_that_encodes_its_own_columns_gets_tidy_categories(as_pandas):
    X, y = mixed_table(blank_share=0)
    shouted = X.with_columns(pl.col("shop").str.to_uppercase())[:, ::-1]
    X, shouted = (X.to_pandas(), shouted.to_pandas()) if as_pandas else (X, shouted)
    skip_unless_sklearn_reads(X)
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    pipeline = make_pipeline(make_column_transformer((encoder, ["shop"])), LogisticRegression())
    for estimator in (pipeline, LNRClassifier(pipeline, threshold=3.0)):
        model = fit(X, y, estimator)
        np.testing.assert_array_equal(model.predict_proba(shouted), model.predict_proba(X))


def test_panel_data_takes_both_groups_and_time():
    X, y = gaussians(480, 0.15, gap=3)
    patients, months = np.arange(480) % 40, np.arange(480) // 40
    model = fit(X, y, groups=patients, time=months)
    assert model.estimate_["roc_auc"].value > 0.9
    for train, test in model.validation_.splits.folds:
        assert not set(patients[train]) & set(patients[test])
        assert months[train].max() < months[test].min()


def test_a_tiny_late_class_does_not_starve_the_folds_in_time():
    X, y = gaussians(300, 0.12, gap=3)
    assert fit(X, np.r_[y[:-4], [2] * 4], time=np.arange(300)).estimate_.confusion.sum() > 150


def test_three_rare_rows_give_an_unbiased_and_humble_estimate():
    areas = [
        fit(*gaussians(100, 0.03, 0, seed=s), LogisticRegression()).estimate_["roc_auc"]
        for s in range(30)
    ]
    assert np.mean([area.value for area in areas]) == pytest.approx(0.5, abs=0.1)
    assert np.mean([area.low < 0.5 < area.high for area in areas]) > 0.8


def test_dates_become_features():
    days = [
        dt.date(2024, 1, 1) + dt.timedelta(int(i))
        for i in np.random.default_rng(0).integers(700, size=900)
    ]
    y = np.array([day.weekday() == 6 for day in days])
    table = pl.DataFrame({"day": [day.isoformat() for day in days]})
    scores = fit(table[:600], y[:600]).predict_proba(pl.DataFrame({"day": days[600:]}))[:, 1]
    assert average_precision_score(y[600:], scores) > 0.99


@pytest.mark.parametrize("estimator", [None, RandomForestClassifier(20, max_features=None)])
def test_importance_and_reasons_name_the_columns_that_matter(estimator):
    rng = np.random.default_rng(0)
    X = pl.DataFrame({name: rng.normal(size=1200) for name in ("heat", "noise", "load")})
    y = ((X["heat"] > 1.6) | (X["load"] < -2)).to_numpy()
    model = fit(X, y, estimator)
    assert list(model.importance()) == ["heat", "load", "noise"]
    assert (
        model.feature_importances_.sum() == pytest.approx(1) and model.importance()["noise"] < 0.1
    )
    rows = pl.DataFrame({"load": [0.1, -2.8], "heat": [2.5, 0.1], "noise": [2.0, 2.0]})
    hot, loaded = (reasons[0] for reasons in model.reasons(rows))
    assert (hot.column, hot.value, loaded.column) == ("heat", "2.5", "load")
    assert hot.effect > 1 and abs(float(hot.typical)) < 0.2


def test_other_words_for_yes_and_no_make_no_third_class():
    X, y = gaussians(200, 0.2, gap=3)
    labels = np.where(y, "yes", "no").astype(object)
    labels[np.flatnonzero(y)[:3]], labels[np.flatnonzero(y == 0)[0]] = "Y", "FALSE"
    model = fit(X, labels, LogisticRegression())
    assert model.classes_.tolist() == ["no", "yes"] and model.estimate_.n_cases == y.sum()
    initials = np.array(["N", "T", "F"])[np.arange(200) % 3]
    assert fit(X, initials, LogisticRegression()).classes_.tolist() == ["F", "N", "T"]


@pytest.mark.parametrize(
    "column",
    [
        pl.Series,
        lambda cells: pd.Series(cells, dtype="Int64"),
        lambda cells: pd.Series(pd.Categorical(cells)),
    ],
)
def test_whole_labels_with_blanks_stay_whole(column):
    X, y = gaussians(200, 0.2, gap=3)
    model = fit(X, column([None, *y[1:].tolist()]), LogisticRegression())
    assert model.predict(X).dtype.kind == "i" and len(model.rows_) == 199

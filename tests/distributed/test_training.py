import numpy as np
import pandas as pd
import pytest
from payments import in_parts, make_payments, of_parts
from sklearn.metrics import average_precision_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from rarebird import RareClassifier, distributed, load, save
from rarebird.baselines import LogisticClassifier, RUSBoostClassifier
from rarebird.report import make_report

pytestmark = pytest.mark.usefixtures("in_process")

TABLE, _ = make_payments(120_000)
FRESH, TRUTH = make_payments(120_000, seed=1)
NEW = FRESH.drop(columns="fraud")
SMALL = TABLE[:24_000]
N_FRAUDS = int((TABLE["fraud"] == "yes").sum())


def quick(**options):
    return RareClassifier(members=["additive"], random_state=0, **options)


def fit(table, estimator=None, max_rows=3000, **options):
    frame = of_parts(table) if isinstance(table, list) else in_parts(table)
    estimator = quick() if estimator is None else estimator
    return distributed.fit(estimator, frame, "fraud", max_rows=max_rows, **options)


def true_ap(scores):
    """Average precision with every fresh row counted as rare by its true chance."""
    both = np.repeat([1, 0], len(TRUTH))
    return average_precision_score(both, np.tile(scores, 2), sample_weight=np.r_[TRUTH, 1 - TRUTH])


@pytest.fixture
def model(in_process, cache={}):  # noqa: B006
    if not cache:
        cache["model"] = fit(TABLE, max_rows=9000)
    return cache["model"].set_goal("f1")


def test_every_rare_row_is_kept_and_look_alikes_are_favoured(model):
    sample = model.sample_
    assert abs(len(sample["y"]) - 9000) < 500 and (sample["y"] == "yes").sum() == N_FRAUDS
    pd.testing.assert_frame_equal(sample["X"], TABLE.iloc[sample["row_numbers"], :-1])
    honest = TABLE["fraud"] == "no"
    drawn = TABLE.index.isin(sample["row_numbers"])
    assert drawn[honest & (TABLE["amount"] > 2)].mean() > 5 * drawn[honest].mean()
    # The weights undo the favour.
    checks = model.validation_.counts
    assert checks.sum() == pytest.approx(len(TABLE))
    mean = np.average(sample["X"]["amount"], weights=checks)
    assert abs(mean - TABLE["amount"].mean()) < 0.04 < 0.5 < sample["X"]["amount"].mean()


def test_probabilities_match_the_true_chances(model):
    given = model.predict_proba(NEW)[:, 1]
    bands = np.digitize(given, [0.003, 0.03, 0.1, 0.3])
    np.testing.assert_allclose(np.bincount(bands, given), np.bincount(bands, TRUTH), rtol=0.2)
    assert given.mean() == pytest.approx(TRUTH.mean(), rel=0.06)


def test_the_estimate_counts_the_whole_table(model):
    model.set_goal("budget=3%")  # F1 is flat about its best cut, so its counts vary widely.
    estimate, flagged = model.estimate_, model.predict(NEW) == "yes"
    assert estimate.n_cases == N_FRAUDS and abs(estimate.confusion.sum() - len(TABLE)) <= 2
    assert estimate.n_false_alarms == pytest.approx((1 - TRUTH[flagged]).sum(), rel=0.15)
    truths = {
        "precision": TRUTH[flagged].mean(),
        "recall": TRUTH[flagged].sum() / TRUTH.sum(),
        "average_precision": true_ap(model.predict_proba(NEW)[:, 1]),
    }
    for name, truth in truths.items():
        assert estimate[name].low - 0.01 < truth < estimate[name].high + 0.01


def test_it_ranks_and_cuts_as_one_machine_does(model):
    twin = quick().fit(TABLE.drop(columns="fraud"), TABLE["fraud"])
    ours, theirs = (true_ap(m.predict_proba(NEW)[:, 1]) for m in (model, twin))
    assert ours > theirs - 0.01
    assert model.threshold_ == pytest.approx(twin.threshold_, abs=0.05)


@pytest.mark.parametrize("share", [0.01, 0.2])
def test_a_budget_is_a_share_of_the_table_even_after_saving(model, share, tmp_path):
    goal = f"budget={share:.0%}"
    save(model, tmp_path / "m")
    for served in (load(tmp_path / "m").with_goal(goal), model.set_goal(goal)):
        assert (served.predict(NEW) == "yes").mean() == pytest.approx(share, rel=0.1)


def test_the_report_speaks_of_the_whole_table(model, tmp_path):
    make_report(model, **model.sample_).save(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "120,000 rows" in page and "Trained on a sample of" in page
    assert f"{model.estimate_.n_false_alarms:,} false alarms" in page


def test_rows_that_taught_the_pilot_never_check_the_model(model):
    taught = np.flatnonzero(model.validation_.counts == 0)
    assert 0.05 < (model.sample_["y"][taught] == "yes").sum() / N_FRAUDS < 0.15
    assert not np.isin(taught, model.validation_.rows).any()


def test_labels_that_are_pure_chance_get_the_estimate_of_a_guess():
    shuffled = TABLE.assign(fraud=np.random.default_rng(0).permutation(TABLE["fraud"]))
    estimate = fit(shuffled, DecisionTreeClassifier(min_samples_leaf=5, random_state=0)).estimate_
    assert estimate["roc_auc"].value == pytest.approx(0.5, abs=0.035)
    assert estimate["average_precision"].value < 1.5 * N_FRAUDS / len(TABLE)


def test_too_many_rare_rows_are_capped_and_weighted():
    table, _ = make_payments(40_000, base=-4)
    fresh, truth = make_payments(20_000, seed=1, base=-4)
    model = fit(table)
    n_frauds = (table["fraud"] == "yes").sum()
    assert (model.sample_["y"] == "yes").sum() < n_frauds / 4
    assert model.estimate_.n_cases == n_frauds and model.rare_class_ == "yes"
    assert model.predict_proba(fresh)[:, 1].mean() == pytest.approx(truth.mean(), rel=0.07)


def test_a_table_that_fits_gives_exactly_the_one_machine_model():
    table = TABLE[:2500]
    twin = quick().fit(table.drop(columns="fraud"), table["fraud"])
    model = fit(table)
    np.testing.assert_array_equal(model.predict_proba(NEW[:500]), twin.predict_proba(NEW[:500]))
    assert model.estimate_.to_dict() == twin.estimate_.to_dict()


@pytest.mark.parametrize(
    "estimator", [KNeighborsClassifier(25), RUSBoostClassifier(n_estimators=5, random_state=0)]
)
def test_an_estimator_that_cannot_use_weights_gets_an_even_draw(estimator):
    model = fit(TABLE, RareClassifier(estimator=estimator, random_state=0))
    assert len(np.unique(model.sample_["sample_weight"])) == 2
    assert model.predict_proba(NEW[:20_000])[:, 1].mean() == pytest.approx(TRUTH.mean(), rel=0.2)


def test_several_classes_keep_their_shares():
    kinds = np.where(TABLE["fraud"] == "yes", "fraud", np.where(TABLE["speed"] > 0.5, "b", "a"))
    model = fit(TABLE.assign(fraud=kinds), LogisticClassifier(), max_rows=6000)
    shares = np.unique(kinds, return_counts=True)[1] / len(kinds)
    np.testing.assert_allclose(model.predict_proba(NEW).mean(axis=0), shares, rtol=0.1)
    np.testing.assert_allclose(model.estimate_.confusion.sum(axis=1), shares * len(kinds), atol=2)


def test_weights_groups_and_time_come_from_columns():
    rows = np.arange(len(SMALL))
    table = SMALL.assign(
        w=np.where(SMALL["fraud"] == "yes", 5.0, 1), card=rows // 4, day=rows // 99
    )
    weighted = fit(table, weight="w", group="card", ignore=["day"])
    assert list(weighted.feature_names_in_) == list(NEW.columns)
    odds = 5 * TRUTH / (1 - TRUTH)
    assert weighted.predict_proba(NEW)[:, 1].mean() == pytest.approx(
        (odds / (1 + odds)).mean(), rel=0.2
    )
    cards = weighted.sample_["groups"].to_numpy()
    assert not any(np.isin(cards[b], cards[a]).any() for a, b in weighted.validation_.splits.folds)
    timed = fit(table, time="day", ignore=["w", "card"])
    days = timed.sample_["time"].to_numpy()
    assert all(days[a].max() < days[b].min() for a, b in timed.validation_.splits.folds)


def test_empty_parts_blanks_and_labels_typed_differently():
    table = SMALL.assign(fraud=(SMALL["fraud"] == "yes") * 1)
    first, second, third = (table[start : start + 8000] for start in (0, 8000, 16_000))
    second = second.assign(fraud=second["fraud"].where(second.index % 100 > 0))
    parts = [first, first[:0], second, third.astype({"fraud": bool})]
    with pytest.warns(UserWarning, match="80 row.s. with no label"):
        model = fit(parts)
    assert model.classes_.tolist() == [0, 1] and model.classes_.dtype.kind == "i"
    assert model.estimate_.n_cases == sum(part["fraud"].sum() for part in parts)
    assert fit([first, third.astype({"fraud": str})]).classes_.tolist() == ["0", "1"]


def test_categories_that_differ_between_parts_stay_categories():
    codes = SMALL["channel"].map({"shop": "01", "web": "1", "phone": "2"})
    table = SMALL.assign(channel=codes).sort_values("channel")
    model = fit([part.astype({"channel": "category"}) for part in (table[:9000], table[9000:])])
    assert {*model.schema_.columns[-1].levels} == {"01", "1", "2"}


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([SMALL[:999], SMALL[:999].assign(fraud=np.arange(999) % 2)], "such as 'no' in some"),
        ([SMALL.assign(fraud=SMALL["noise"])], "more than 1,000 distinct values"),
        ([SMALL.assign(fraud="no")], "only one class"),
        ([SMALL[:0]], "empty"),
        ([SMALL.drop(columns="fraud")], "no column called 'fraud'"),
        ([SMALL[["fraud"]]], "No column is left"),
    ],
)
def test_a_bad_table_is_refused(parts, message):
    with pytest.raises(ValueError, match=message):
        fit(parts)


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="needs a Dask DataFrame, but got a DataFrame"):
        distributed.fit(quick(), SMALL, "fraud")
    with pytest.raises(ValueError, match="must be a classifier"):
        fit(SMALL, "rare")
    with pytest.raises(ValueError, match="max_rows"):
        fit(SMALL, max_rows=10)
    with pytest.raises(ValueError, match="no class 'maybe'"):
        fit(SMALL, quick(rare_class="maybe"))


def test_an_ordinary_refit_forgets_the_sample():
    model = fit(SMALL)
    assert not hasattr(model.fit(NEW[:5000], FRESH["fraud"][:5000]), "sample_")

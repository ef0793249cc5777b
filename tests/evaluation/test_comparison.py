import time
import warnings
from typing import ClassVar

import numba
import numpy as np
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import ClusterCentroids
from joblib import parallel_config
from sample_tables import gaussians, mixed_table
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from rarebird import RareClassifier, compare, rank_methods
from rarebird.baselines.cost import SlowMethodWarning
from rarebird.data.findings import DataWarning
from rarebird.evaluation import trial
from rarebird.evaluation.comparison import MethodFailedWarning

X, Y = gaussians(200, 0.15, 2.0, 3)
ROW_OF = {value: row for row, value in enumerate(X[:, 0])}


class Spy(ClassifierMixin, BaseEstimator):
    """Logistic regression that logs what it is given, and can be made to stop a run."""

    fits: ClassVar[list] = []
    scored: ClassVar[list] = []
    stop: ClassVar[dict] = {}

    def __init__(self, C=1.0):
        self.C = C

    def fit(self, X, y, groups=None, time=None):
        if len(self.fits) in self.stop:
            raise self.stop.pop(len(self.fits))
        self.seen_ = {"X": X, "y": y, "groups": groups, "time": time}
        self.fits.append(self.seen_)
        self.model_ = LogisticRegression(C=self.C).fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X):
        self.scored.append((self.seen_, X))
        return self.model_.predict_proba(X)

    def predict(self, X):
        return self.model_.predict(X)


@pytest.fixture(autouse=True)
def forget():
    for log in (Spy.fits, Spy.scored, Spy.stop):
        log.clear()


def rows_of(table):
    return np.array([ROW_OF[value] for value in table[:, 0]])


def untimed(results):
    return results.drop(trial.TIMES).to_dicts()


def test_metrics_are_scikit_learns_on_shared_stratified_folds():
    labels = np.where(Y, "fraud", "ok")
    results = compare(X, labels, [Spy(), Spy()], own_cut=True, n_folds=3, n_repeats=2)
    assert results["method"].to_list() == ["Spy", "Spy 2"] * 6
    held = [rows_of(test) for _, test in Spy.scored]
    assert np.array_equal(np.concatenate(held[::2]), np.concatenate(held[1::2]))
    assert sorted(np.concatenate(held[:6:2])) == list(range(200)) and set(held[0]) != set(held[6])
    for row, test in zip(results.to_dicts(), held, strict=True):
        model = LogisticRegression().fit(np.delete(X, test, 0), np.delete(Y, test))
        truth, predicted, score = Y[test], model.predict(X[test]), model.decision_function(X[test])
        expected = {
            "f1": metrics.f1_score(truth, predicted),
            "precision": metrics.precision_score(truth, predicted),
            "recall": metrics.recall_score(truth, predicted),
            "mcc": metrics.matthews_corrcoef(truth, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
            "roc_auc": metrics.roc_auc_score(truth, score),
            "average_precision": metrics.average_precision_score(truth, score),
        }
        assert truth.sum() == 10 and {name: row[name] for name in expected} == pytest.approx(
            expected
        )


def test_random_labels_score_at_chance_under_smote():
    noise, labels = gaussians(600, 0.1, 0.0)
    methods = {"pipeline": make_pipeline(SMOTE(), KNeighborsClassifier(1)), "named": "smote"}
    results = compare(noise, labels, methods, own_cut=["named"], n_folds=3)
    means = results.group_by("method").agg(pl.mean("roc_auc", "f1"), pl.sum("test_rows"))
    assert means["roc_auc"].is_between(0.38, 0.62).all() and means["f1"].max() < 0.25
    assert means["test_rows"].to_list() == [600, 600]


def test_the_tuned_cut_serves_the_goal_and_the_own_cut_does_not():
    methods = {
        "tuned": "logistic",
        "own": "logistic",
        "blend": RareClassifier(members=["additive"]),
    }
    results = compare(X, Y, methods, goal="cost:fn=20,fp=1", own_cut=["own", "blend"], n_folds=3)
    assert results["cut"].to_list()[:3] == ["tuned", "own", "tuned"]
    tuned, own = (results.filter(method=name)["cost"].mean() for name in ("tuned", "own"))
    assert tuned < 0.7 * own


@pytest.mark.parametrize("own_cut", [False, True])
@pytest.mark.parametrize("container", ["polars", "pandas", "numpy"])
def test_row_numbers_and_copies_of_the_target_do_not_leak_even_under_noise(container, own_cut):
    noise, labels = gaussians(200, 0.2, 0.0, 2)[0], np.repeat([0, 1], [160, 40])
    table = pl.DataFrame({"row": np.arange(200), "a": noise[:, 0], "outcome": labels})
    given = {"polars": table, "pandas": table.to_pandas(), "numpy": table.to_numpy()}[container]
    options = {"own_cut": own_cut, "class_noise": [0, 0.1], "n_folds": 2}
    with pytest.warns(DataWarning, match="table: Column .* is left out"):
        results = compare(given, labels, ["c45", DecisionTreeClassifier()], **options)
    assert results["error"].is_null().all() and results["roc_auc"].max() < 0.7


@pytest.mark.filterwarnings("ignore::rarebird.data.findings.DataWarning")
def test_a_kept_column_reaches_the_tuned_method():
    table = pl.DataFrame({"a": X[:, 0], "outcome": Y})
    assert compare(table, Y, "c45", keep_columns=["outcome"], n_folds=2)["f1"].min() == 1


@pytest.mark.parametrize("own_cut", [False, True])
def test_a_raw_table_suits_every_kind_of_method(own_cut):
    table, labels = mixed_table(240)
    methods = ["c45", LogisticRegression(), make_pipeline(SMOTE(), LogisticRegression())]
    options = {"own_cut": own_cut, "n_folds": 2, "attribute_noise": 0.1}
    results = compare({"a": (table, labels), "b": (table.to_pandas(), labels)}, methods, **options)
    assert results["error"].is_null().all() and results["roc_auc"].mean() > 0.7
    assert results["method"][2] == "SMOTE + LogisticRegression"
    assert results.filter(table="a")["f1"].equals(results.filter(table="b")["f1"])


@pytest.mark.parametrize("own_cut", [False, True])
def test_no_group_spans_a_fold_inner_folds_included(own_cut):
    patients = np.arange(200) // 5
    search = GridSearchCV(Spy(), {"C": [1.0]}, cv=GroupKFold(2), scoring="neg_log_loss")
    results = compare(X, 1 - Y, [Spy(), search], groups=patients, own_cut=own_cut, n_folds=2)
    assert results["error"].is_null().all() and results["roc_auc"].min() > 0.8
    given, true = Spy.fits[0]["groups"], patients[rows_of(Spy.fits[0]["X"])]
    assert np.array_equal(given[:, None] == given, true[:, None] == true)
    for seen, test in Spy.scored:
        assert not set(patients[rows_of(seen["X"])]) & set(patients[rows_of(test)])


def test_no_fold_trains_on_its_future_inner_folds_included():
    months = np.random.default_rng(0).integers(0, 12, 200)
    results = compare(X, Y, [Spy()], time=months)
    assert results["error"].is_null().all() and 2 < len(results) < 5 < len(Spy.fits)
    for seen, test in Spy.scored:
        assert np.array_equal(seen["time"], np.sort(months[rows_of(seen["X"])]))
        assert seen["time"].max() < months[rows_of(test)].min()


def test_noise_is_shared_and_reaches_the_held_out_rows_only_on_request():
    options = {"own_cut": True, "n_folds": 2}
    results = compare(X, Y, [Spy(), Spy()], class_noise=0.4, attribute_noise=0.3, **options)
    assert results["attribute_noise"].to_list() == [0] * 4 + [0.3] * 4
    first, second = Spy.fits[:2]
    assert np.array_equal(first["y"], second["y"])
    assert (first["y"] != Y[rows_of(first["X"])]).sum() == 2 * 0.4 * 15
    assert np.isin(Spy.fits[-1]["X"][:, 0], X[:, 0]).sum() == 70
    assert all(np.isin(test[:, 0], X[:, 0]).all() for _, test in Spy.scored)
    compare(X, Y, [Spy()], attribute_noise=0.3, noisy_test=True, **options)
    assert sum(np.isin(test[:, 0], X[:, 0]).sum() for _, test in Spy.scored[-2:]) == 140


@pytest.mark.filterwarnings("ignore:.*gives the rare class away")
def test_three_rare_rows_get_three_folds_and_three_classes_work():
    assert compare(X, np.arange(200) < 3, "logistic")["error"].to_list() == [None] * 3
    labels = np.digitize(X[:, 0], [0.5, 1.5])
    assert compare(X, labels, ["c45", Spy()], groups=np.arange(200), n_folds=2)["f1"].min() > 0.75


def test_an_estimator_need_not_list_its_classes():
    class Unlisted(Spy):
        def fit(self, X, y):
            del super().fit(X, y).classes_
            return self

    results = compare(X, np.where(Y, "bad", "ok"), [Spy(), Unlisted()], own_cut=True, n_folds=2)
    assert results["f1"][0] == results["f1"][1] > 0.5


@pytest.mark.parametrize(("goal", "limited"), [("recall>=0.9", "recall"), ("budget=3%", "alert")])
def test_a_lead_won_by_breaking_the_goals_limit_is_pointed_out(goal, limited):
    methods = {"tuned": "logistic", "plain": "logistic"}
    results = compare(*gaussians(1000, 0.15, 2.0, 3), methods, own_cut=["plain"], goal=goal)
    ranking = rank_methods(results)
    (note,) = ranking.notes
    assert ranking.methods["method"][0] == "plain"
    assert note.startswith(f"plain does not keep to {goal}: its mean {limited}")
    assert not rank_methods(results, "roc_auc").notes


@pytest.mark.parametrize("method", ["eusboost", "smote_ipf", "cc", ClusterCentroids()])
def test_a_slow_method_is_announced_before_any_fit(method, monkeypatch):
    monkeypatch.setattr("rarebird.baselines.cost._PATIENCE_SECONDS", 0)
    with warnings.catch_warnings(action="error"), pytest.raises(SlowMethodWarning):
        compare(X, Y, [Spy(), method])
    assert not Spy.fits


def test_a_failure_is_recorded_and_tried_again_on_resuming(tmp_path):
    Spy.stop[1] = MemoryError("no room")
    options = {"own_cut": True, "n_folds": 3, "checkpoint": tmp_path / "run.db"}
    with pytest.warns(MethodFailedWarning, match="Spy failed on 1 of 3 folds"):
        results = compare(X, Y, [Spy(), "c45"], **options)
    assert results["error"].to_list() == [None, None, "MemoryError: no room", None, None, None]
    assert results["f1"].is_null().equals(results["error"].is_not_null())
    assert compare(X, Y, [Spy(), "c45"], **options)["f1"].count() == 6 and len(Spy.fits) == 3


def test_an_interrupted_run_resumes_to_the_same_results(tmp_path):
    options = {"own_cut": True, "n_folds": 3, "class_noise": [0, 0.2]}
    Spy.stop[4] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        compare(X, Y, [Spy()], checkpoint=tmp_path / "run.db", **options)
    resumed = compare(X.copy(), Y, [Spy()], checkpoint=tmp_path / "run.db", **options)
    assert len(Spy.fits) == 6 and untimed(resumed) == untimed(compare(X, Y, [Spy()], **options))


def test_whatever_changes_a_result_changes_its_key(tmp_path):
    def fits(table=X, labels=Y, method=None, **options):
        Spy.fits.clear()
        options = {"own_cut": True, "n_folds": 2, "checkpoint": tmp_path / "run.db", **options}
        compare(table, labels, [method or Spy()], **options)
        return len(Spy.fits)

    def scaled(factor):
        return make_pipeline(FunctionTransformer(lambda rows: rows * factor), Spy())

    changes = [
        {},
        {"table": X + np.eye(200, 3)},
        {"labels": np.roll(Y, 1)},
        {"method": Spy(C=2)},
        {"method": scaled(2)},
        {"method": scaled(3)},
        {"method": make_pipeline(FunctionTransformer(lambda rows: rows + 3), Spy())},
        {"random_state": 1},
        {"n_folds": 3},
        {"groups": np.arange(200) // 2},
        {"class_noise": 0.2},
        {"class_noise": 0.2, "noisy_test": True},
        {"attribute_noise": 0.2},
        {"goal": "f2"},
        {"own_cut": False},
        {"rare_class": 0},
    ]
    assert all(fits(**change) for change in changes)
    assert not any(fits(**change) for change in changes) and not fits(method=scaled(2))


def test_parallel_results_equal_serial_ones():
    methods, options = ["rusboost", DecisionTreeClassifier(max_features=1)], {"own_cut": True}
    with parallel_config("threading", n_jobs=2):
        parallel = compare(X, Y, methods, **options)
    assert untimed(parallel) == untimed(compare(X, Y, methods, **options))


def test_compilation_is_not_timed():
    class Compiling(Spy):
        def fit(self, X, y):
            with numba.core.compiler_lock.global_compiler_lock:
                clock.append(clock[-1] + 100)
            clock.append(clock[-1] + 1)
            return super().fit(X, y)

    clock = [time.perf_counter()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trial, "perf_counter", lambda: clock[-1])
        patch.setattr(numba.core.event, "timer", lambda: clock[-1])
        results = compare(X, Y, [Compiling()], own_cut=True, n_folds=2)
    assert results["fit_seconds"].to_list() == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["smot"]}, "Did you mean 'smote'"),
        ({"methods": ["c45", "c45"]}, "listed twice"),
        ({"methods": [LogisticRegression]}, "Pass an instance"),
        ({"methods": [3]}, "must be a name"),
        ({"methods": []}, "is empty"),
        ({"own_cut": ["rus"]}, "keep its own cut"),
        ({"class_noise": 20}, "share between 0 and 1"),
        ({"n_folds": 1}, "n_folds"),
        ({"time": np.arange(200), "n_repeats": 2}, "cannot be repeated"),
        ({"groups": Y}, "table: .* in two groups"),
        ({"groups": [1, 2]}, "groups has 2"),
        ({"groups": "site"}, "not its name 'site'"),
        ({"X": {"a": X}}, "dictionary of tables"),
        ({"X": {"a": (X, Y), "b": (X, Y * 0)}, "y": None}, "b: The target has only one class"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(options, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"X": X, "y": Y, "methods": [Spy()], **options})
    assert not Spy.fits

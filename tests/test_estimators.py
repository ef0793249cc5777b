"""Every public estimator, found automatically, against the shared conventions."""

import pickle
import warnings
from unittest import SkipTest

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.pipeline import make_pipeline
from imblearn.utils.estimator_checks import estimator_checks_generator as sampler_checks
from sample_tables import gaussians, mixed_table
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import estimator_checks_generator

import rarebird
from rarebird import baselines
from rarebird.learners.lightgbm_classifier import LightGBMClassifier
from rarebird.learners.mlp import MLPClassifier

pytestmark = pytest.mark.filterwarnings("ignore::rarebird.data.findings.DataWarning")

# Smaller than the defaults, to keep some two thousand fits quick.
QUICK = {"n_estimators": 5, "n_evaluations": 200, "threshold": 1.0}


def discover():
    public = [getattr(module, name) for module in (rarebird, baselines) for name in module.__all__]
    kinds = [kind for kind in public if isinstance(kind, type) and issubclass(kind, BaseEstimator)]
    for kind in [*kinds, LightGBMClassifier, MLPClassifier]:
        estimator = kind()
        options = {**QUICK, "random_state": 0}
        if kind is LightGBMClassifier:
            del options["n_estimators"]
        yield estimator.set_params(
            **{k: v for k, v in options.items() if k in estimator.get_params()}
        )


ESTIMATORS = list(discover())
CLASSIFIERS = [estimator for estimator in ESTIMATORS if is_classifier(estimator)]
SAMPLERS = [estimator for estimator in ESTIMATORS if hasattr(estimator, "fit_resample")]


def each(estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=lambda e: type(e).__name__)


def expected_failures(estimator):
    name, failures = type(estimator).__name__, {}
    if name != "C45Classifier":
        reason = "Rows are drawn, folded or scaled one by one, so a weight is not a repeated row."
        failures["check_sample_weight_equivalence_on_dense_data"] = reason
        failures["check_sample_weight_equivalence_on_sparse_data"] = reason
    if name == "RareClassifier":
        failures["check_classifiers_train"] = (
            "predict uses the goal's cut, not the likeliest class."
        )
    return failures


@each(ESTIMATORS)
def test_passes_the_libraries_checks(estimator):
    checks = list(estimator_checks_generator(estimator))
    if estimator in SAMPLERS:
        checks += sampler_checks(estimator)
    excused, failed = expected_failures(estimator), {}
    for instance, check in checks:
        if check.func.__name__ in excused:
            continue
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                check(instance)
        except SkipTest:
            continue
        except Exception as error:
            failed[check.func.__name__] = repr(error)[:300]
    assert len(checks) > 30
    assert failed == {}


@each(CLASSIFIERS)
def test_a_messy_table_scores_alike_in_pandas_polars_pickles_and_files(estimator, tmp_path):
    X, y = mixed_table()
    model = clone(estimator).fit(X, y)
    scores = model.predict_proba(X)
    assert scores[y == "fraud", 0].mean() > scores[y == "ok", 0].mean() + 0.1
    np.testing.assert_allclose(scores.sum(axis=1), 1)

    frame = X.to_pandas()
    np.testing.assert_array_equal(
        clone(estimator).fit(frame, pd.Series(y)).predict_proba(frame), scores
    )
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), scores)
    rarebird.save(model, tmp_path / "m.rarebird")
    loaded = rarebird.load(tmp_path / "m.rarebird")
    np.testing.assert_array_equal(loaded.predict_proba(X), scores)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


@each(CLASSIFIERS)
@pytest.mark.parametrize("common, rare", [(0, 3), (2, 1), (1, -1), (False, True), ("ok", "bad")])
def test_the_labels_names_do_not_change_the_scores(estimator, common, rare):
    X, y = gaussians(150, 0.15, gap=2)
    expected = clone(estimator).fit(X, y).predict_proba(X)[:, 1]
    model = clone(estimator).fit(X, np.where(y, rare, common))
    column = model.classes_.tolist().index(rare)
    np.testing.assert_allclose(model.predict_proba(X)[:, column], expected, atol=1e-9)
    assert set(model.predict(X).tolist()) == {common, rare}


@each([model for model in CLASSIFIERS if not isinstance(model, rarebird.RareClassifier)])
def test_any_method_can_be_calibrated_under_groups_and_time(estimator):
    X, y = gaussians(240, 0.2, gap=4)
    model = rarebird.RareClassifier(estimator=estimator, n_folds=2, random_state=0)
    model.fit(X, y, groups=np.arange(240) // 3, time=np.arange(240) // 20)
    assert model.estimate_["roc_auc"].value > 0.75


@each(CLASSIFIERS)
def test_three_rare_rows_in_a_hundred_are_enough(estimator):
    X, y = gaussians(100, 0.03, gap=6)
    scores = clone(estimator).fit(X, y).predict_proba(X)
    assert ((scores >= 0) & (scores <= 1)).all()


@each(ESTIMATORS)
@pytest.mark.parametrize(
    "spoil, cause",
    [
        (lambda X, y: (X, y * 0), "only one class"),
        (lambda X, y: (X, X[:, 0]), "continuous"),
        (lambda X, y: (X, np.c_[y, y]), "one column"),
        (lambda X, y: (X, y[:-1]), "lengths differ"),
        (lambda X, y: (X[:0], y[:0]), "empty"),
        (lambda X, y: (np.where(X[4, 2] == X, np.inf, X), y), "'x2' contains infinity.* row 5"),
    ],
)
def test_bad_input_is_refused_with_its_cause(estimator, spoil, cause):
    with pytest.raises(ValueError, match=cause):
        clone(estimator).fit(*spoil(*gaussians(60, 0.2, gap=2)))


@each(SAMPLERS)
@pytest.mark.parametrize("container", [pl.DataFrame, pd.DataFrame])
def test_samplers_return_the_container_given_and_ids_follow_their_rows(estimator, container):
    X, y = mixed_table()
    X = X.with_row_index("id")
    X, y = (X, pl.Series(y)) if container is pl.DataFrame else (X.to_pandas(), pd.Series(y))
    sampler = clone(estimator)
    X_out, y_out = sampler.fit_resample(X, y)
    assert type(X_out) is container and type(y_out) is type(y)
    real = ~getattr(sampler, "synthetic_mask_", np.zeros(len(y_out), bool))
    np.testing.assert_array_equal(np.asarray(X_out["id"])[real], sampler.sample_indices_[real])
    changed = np.flatnonzero(np.asarray(y_out) != np.asarray(y)[sampler.sample_indices_])
    np.testing.assert_array_equal(changed, getattr(sampler, "flipped_indices_", []))
    if container is pd.DataFrame:
        assert X_out.index.equals(y_out.index)


@each(SAMPLERS)
def test_samplers_work_in_a_searched_pipeline(estimator):
    X, y = gaussians(200, 0.15, gap=3)
    pipeline = make_pipeline(clone(estimator), KNeighborsClassifier())
    grid = {"kneighborsclassifier__n_neighbors": [3, 5]}
    assert GridSearchCV(pipeline, grid, scoring="roc_auc", cv=3).fit(X, y).best_score_ > 0.9


@each(CLASSIFIERS)
def test_one_seed_gives_one_result_at_any_thread_count(estimator, monkeypatch):
    X, y = gaussians(2500, 0.04, gap=2)
    results = []
    for n_threads in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", n_threads)
        results.append(clone(estimator).fit(X, y).predict_proba(X))
    np.testing.assert_array_equal(*results)


def test_a_sparse_matrix_too_large_to_fill_is_refused():
    X = sparse.eye(30_000, format="csr")
    with pytest.raises(ValueError, match="needs dense columns"):
        rarebird.C45Classifier().fit(X, np.arange(30_000) % 2)

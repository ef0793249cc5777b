"""Model files from earlier releases must open and predict as they did.

Run this file to add the kinds that `stored/` lacks. Never rewrite one that is there.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from safetensors import safe_open

from rarebird import load, save
from rarebird.evaluation.methods import METHODS, make_classifier, make_model
from rarebird.rare.members import MEMBERS
from rarebird.rare.thinning import LARGE_TABLE
from rarebird.scoring.model_file import FORMAT_VERSION, PARTS

pytestmark = pytest.mark.filterwarnings("ignore::rarebird.data.findings.DataWarning")
FOLDER = Path(__file__).parent / "stored"
FILES = sorted(FOLDER.glob("v*/*.rarebird"))


def read_rows():
    return pl.read_csv(FOLDER / "rows.csv", try_parse_dates=True)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_model_predicts_as_it_did(path):
    expected = json.loads((path.parent / "expected.json").read_text())[path.stem]
    model, rows = load(path), read_rows()[: len(expected["labels"])]
    np.testing.assert_allclose(model.predict_proba(rows), expected["probabilities"], atol=1e-8)
    assert model.predict(rows).tolist() == expected["labels"]
    if "f2_threshold" in expected:
        assert model.with_goal("f2").threshold_ == pytest.approx(expected["f2_threshold"])


def test_every_method_and_part_has_a_stored_file():
    current = [path for path in FILES if path.parent.name == f"v{FORMAT_VERSION}"]
    assert set(METHODS) <= {path.stem for path in current}
    descriptions = "".join(safe_open(path, "numpy").metadata()["model"] for path in current)
    assert [name for name in PARTS if f'"part": "{name}"' not in descriptions] == []


def enlarged(table):
    """Enough rows, with few enough of them rare, that the model rechecks only the likely ones."""
    common = table.filter(pl.col("label") == pl.col("label").mode().first())
    return pl.concat([table] * 20 + [common] * (1 + LARGE_TABLE // len(common)))


def add_missing_files():
    table, folder = read_rows(), FOLDER / f"v{FORMAT_VERSION}"
    X, index = table.drop("label", "grade"), folder / "expected.json"
    models = {name: make_classifier(name, 0) for name in METHODS}
    models["rare"].set_params(n_folds=2, members=list(MEMBERS))
    models["rare_three_classes"] = make_model("rare", 0, n_folds=2, members=["network", "additive"])
    models["rare_densities"] = make_model("rare", 0, n_folds=2, members=["densities"])
    models["calibrated_dbuboost"] = make_model("dbuboost", 0, n_folds=2)
    logistic = make_classifier("logistic")
    models["boosted_logistic"] = make_classifier("cbuboost", 0).set_params(estimator=logistic)
    models["rare_large"] = make_model("rare", 0, n_folds=2, members=["additive"])
    folder.mkdir(exist_ok=True)
    expected = json.loads(index.read_text()) if index.exists() else {}
    for name, model in models.items():
        if name not in expected:
            rows = enlarged(table) if "large" in name else table
            model.fit(rows.select(X.columns), rows["grade" if "three" in name else "label"])
            if "large" in name:  # Its held-out rows alone would take a megabyte.
                model = replace(model.predictor_, held_out=None)
            save(model, folder / f"{name}.rarebird")
            scores, labels = model.predict_proba(X[:10]).round(10), model.predict(X[:10])
            expected[name] = {"probabilities": scores.tolist(), "labels": labels.tolist()}
            if getattr(model, "threshold_", None) and hasattr(model, "set_goal"):
                expected[name]["f2_threshold"] = model.set_goal("f2").threshold_
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in expected.items())
    index.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    add_missing_files()

import numpy as np
import polars as pl
import pytest
from sample_tables import gaussians, mixed_table

from rarebird import audit_labels
from rarebird.data.noise import add_class_noise
from rarebird.rare.label_noise import fit_noise_model

pytestmark = pytest.mark.filterwarnings("ignore::rarebird.data.findings.DataWarning")


@pytest.mark.parametrize("gap", [1, 2, 3])
def test_hard_rows_are_not_called_wrong(gap):
    X, y = gaussians(2500, 0.04, gap, seed=gap)
    audit = audit_labels(X, y, random_state=0)
    assert audit.flagged[y == 1].mean() < 0.05 and audit.flagged[y == 0].mean() < 0.002
    assert audit.noise_rates[1].low == 0
    assert gap > 1 or (not audit.noise_rates[1].knowable and "unknowable" in str(audit))


@pytest.mark.parametrize("direction", ["both", "hidden", "impostors"])
def test_wrong_labels_between_separate_classes_are_found_and_counted(direction):
    X, y = gaussians(2000, 0.1, gap=6)
    swapped = add_class_noise(y, 0.15, random_state=0)
    labels = {"both": swapped, "hidden": swapped & y, "impostors": swapped | y}[direction]
    audit, wrong = audit_labels(X, labels, random_state=0), labels != y
    assert audit.flagged[wrong].mean() > 0.9 and wrong[audit.flagged].mean() > 0.9
    assert (audit.suggested == y).mean() > 0.997
    for label, (rate, low, high, knowable) in audit.noise_rates.items():
        true_rate = wrong[labels == label].mean()
        assert knowable and rate == pytest.approx(true_rate, abs=0.02)
        assert low - 0.005 <= true_rate <= high + 0.005


def test_several_classes():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 1500, p=[0.75, 0.15, 0.1])
    labels = add_class_noise(y, 0.15, random_state=0)
    labels[np.flatnonzero(y == 1)[:12]] = 2
    audit = audit_labels(rng.normal(size=(1500, 3)) + 5 * np.eye(3)[y], labels, random_state=0)
    assert audit.flagged[labels != y].mean() > 0.85 and (audit.suggested == y).mean() > 0.99


def test_every_input_row_gets_its_evidence_in_order():
    X, y = mixed_table(300)
    labels = [None if row == 5 else label for row, label in enumerate(y)]
    audit = audit_labels(pl.concat([X, X[[7]]]), [*labels, y[7]], random_state=0)
    frame = audit.to_frame(row_numbers=np.arange(301) + 2)
    assert len(frame) == len(audit.suspicion) == 301
    assert frame.row(5) == (0.0, False, None, None, None, "")
    assert 300 in audit.neighbors[7] and f"302 ({y[7]})" in frame["nearest_rows"][7]
    assert set(frame["density_verdict"].drop_nulls()) <= {"central", "useful", "noise"}
    has_blank = X.drop("unused").select(pl.any_horizontal(pl.all().is_null())).to_series()
    assert audit.flagged[:300][has_blank].mean() < 0.02


def test_the_neighbours_of_some_rows_are_those_rows_of_all_the_neighbours():
    X, y = gaussians(120, 0.2, gap=3)
    labels = [None if row in (5, 119) else label for row, label in enumerate(y.tolist())]
    audit = audit_labels(X, labels, random_state=0)
    assert (audit.neighbors[5] == -1).all()
    for rows in ([6, 5, 4, 119], [-2], [5], [], np.arange(120) % 50 == 7):
        np.testing.assert_array_equal(audit.neighbors_of(rows), audit.neighbors[rows])


def test_the_noise_model_recovers_known_rates():
    rng = np.random.default_rng(0)
    logits = rng.normal(-5, 5, 40_000)
    truly = rng.random(40_000) < 1 / (1 + np.exp(-logits))
    labelled = rng.random(40_000) < np.where(truly, 0.8, 0.025)
    model = fit_noise_model(logits / 2, labelled, np.ones(40_000))
    assert model.posterior @ model.missed == pytest.approx(0.2, abs=0.03)
    assert model.posterior @ model.impostors == pytest.approx((~truly[labelled]).mean(), abs=0.03)
    chances = model.wrong_chances(logits / 2)[labelled.astype(int), np.arange(40_000)]
    assert chances.sum() == pytest.approx((labelled != truly).sum(), rel=0.1)

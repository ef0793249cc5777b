import numpy as np

from rarebird.rare.merging import weighted_sum
from rarebird.scoring.features import Projection
from rarebird.scoring.network import Networks
from rarebird.scoring.scorer import Chain


def test_the_merged_members_give_the_plain_sum_and_take_each_step_once(monkeypatch):
    rng = np.random.default_rng(0)
    shared, *own = (Projection(rng.normal(size=(3, 3)), append=False) for _ in range(4))

    def model():
        return Networks((rng.normal(size=(1, 3, 1)),), (rng.normal(size=(1, 1, 1)),))

    members = [
        (0.5, [(shared, model()) for _ in own]),
        (2.0, [(shared, step, model()) for step in own]),
        (1.0, [(shared, step, model()) for step in own]),
        (0.3, [(model(),) for _ in own]),
    ]
    X, calls, scores = rng.normal(size=(5, 3)), [], Projection.scores
    plain = sum(w * np.mean([Chain(c).scores(X) for c in chains], axis=0) for w, chains in members)
    monkeypatch.setattr(Projection, "scores", lambda step, X: calls.append(step) or scores(step, X))
    merged = weighted_sum(members)
    np.testing.assert_allclose(merged.scores(X), plain)
    assert len(calls) == 4 and merged.check(np.zeros(3, np.int32)) == 1

import pytest
from claims import answer, make_claims, refusal, saved

from rarebird.methods import dbu


@pytest.mark.parametrize(
    ("command", "method"), [("fit", "dbu"), ("fit", "dbuboost"), ("resample", "dbu")]
)
def test_exact_reaches_every_search(command, method, tmp_path, monkeypatch):
    asked, index = set(), dbu.NeighborIndex

    def spy(*arguments, **options):
        asked.add(options.get("exact"))
        return index(*arguments, **options)

    monkeypatch.setattr(dbu, "NeighborIndex", spy)
    words = [command, saved(make_claims(), tmp_path / "t.csv"), "--target", "fraud"]
    words += ["--output", tmp_path / "out.csv"] * (command == "resample")
    answer(*words, "--method", method, "--exact")
    assert asked == {True}
    answer(*words, "--method", method)
    assert asked == {True, False}
    assert "not 'smote'" in refusal(*words, "--method", "smote", "--exact")

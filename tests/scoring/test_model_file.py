import json
import subprocess
import sys

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from sample_tables import mixed_table

from rarebird import RareClassifier, load, save
from rarebird.rare.members import MEMBERS
from rarebird.scoring.model_file import checksum
from rarebird.scoring.scorer import ModelFileError

pytestmark = pytest.mark.filterwarnings("ignore::rarebird.data.findings.DataWarning")
X, Y = mixed_table(200)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.rarebird"
    save(RareClassifier(members=list(MEMBERS), n_folds=2, random_state=0).fit(X, Y), path)
    return path


def rewrite(source, target, change):
    """Alter a file as a tool that knows the format would, checksum and all."""
    with safe_open(source, "numpy") as file:
        metadata, arrays = file.metadata(), load_file(source)
    description = json.loads(metadata["model"])
    change(metadata, description, arrays)
    metadata["model"] = json.dumps(description)
    save_file(arrays, target, {**metadata, "sha256": checksum(metadata["model"], arrays)})
    return target


def test_damage_is_refused_with_its_cause(stored, tmp_path):
    content, path = stored.read_bytes(), tmp_path / "bad.rarebird"
    for damaged, cause in [
        (b"", "not a rarebird model"),
        (b"a,b\n1,2\n", "not a rarebird model"),
        (content[:-100], "truncated"),
        (content[:-1] + bytes([content[-1] ^ 1]), "checksum"),
        (content.replace(b"fraud", b"Fraud"), "checksum"),
    ]:
        path.write_bytes(damaged)
        with pytest.raises(ModelFileError, match=cause):
            load(path)
    with pytest.raises(ModelFileError, match="version 2, newer"):
        load(rewrite(stored, path, lambda metadata, *_: metadata.update(version="2")))


@pytest.mark.parametrize(
    "child, cause", [(10**6, "out of range"), (-(10**6), "out of range"), (0, "loop")]
)
def test_bad_node_indices_are_refused(stored, tmp_path, child, cause):
    def change(metadata, description, arrays):
        next(a for a in arrays.values() if a.dtype == np.int32 and a.ndim == 2)[0, 1] = child

    with pytest.raises(ModelFileError, match=f"node indices.*{cause}"):
        load(rewrite(stored, tmp_path / "bad.rarebird", change))


def test_flipped_or_cut_bytes_never_load_as_another_model(stored, tmp_path):
    rng, content, path = np.random.default_rng(0), stored.read_bytes(), tmp_path / "bad.rarebird"
    header_size = 8 + int.from_bytes(content[:8], "little")
    for trial in range(200):
        damaged = bytearray(content)
        damaged[rng.integers(header_size if trial % 2 else len(content))] ^= 1 << rng.integers(8)
        path.write_bytes(damaged[: rng.integers(len(content))] if trial % 10 == 0 else damaged)
        with pytest.raises(ModelFileError):
            load(path)


def test_a_forged_file_is_refused_or_scores_safely(stored, tmp_path):
    rng, n_refused = np.random.default_rng(0), 0
    junk = [None, -1, 0, 10**9, 0.5, "x", [], [1], {}, {"array": "0"}, {"array": "7"}, True]

    def change(metadata, description, arrays):
        if rng.random() < 0.5:
            name = rng.choice(list(arrays))
            cells = arrays[name].reshape(-1)
            if rng.random() < 0.3 or not cells.size:
                arrays[name] = arrays[name][:-1]
            else:
                cells[rng.integers(cells.size)] = rng.choice([-7, 3, 10**6, -(10**6)])
            return
        holder = description
        while True:
            key = (
                rng.choice(list(holder)) if isinstance(holder, dict) else rng.integers(len(holder))
            )
            key = "scorer" if holder is description and rng.random() < 0.5 else key
            if not isinstance(holder[key], dict | list) or not holder[key] or rng.random() < 0.1:
                holder[key] = junk[rng.integers(len(junk))]
                return
            holder = holder[key]

    for _ in range(400):
        try:
            model = load(rewrite(stored, tmp_path / "forged.rarebird", change))
        except ModelFileError:
            n_refused += 1
            continue
        try:
            with np.errstate(all="ignore"):
                assert model.predict(X).shape == (200,)
        except ValueError as error:
            assert "column" in str(error).lower()
    assert n_refused > 150


def test_scoring_imports_neither_scikit_learn_nor_lightgbm(stored):
    script = (
        "import sys, rarebird\n"
        "print(rarebird.load(sys.argv[1]).predict([[9.5, 30, 'Web', False, None]])[0])\n"
        "print({'sklearn', 'lightgbm', 'pandas'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", script, stored], capture_output=True, text=True)
    assert result.stdout.split() == ["fraud", "set()"], result.stderr


def test_only_a_fitted_rarebird_classifier_is_saved(tmp_path):
    with pytest.raises(ValueError, match="not fitted"):
        save(RareClassifier(), tmp_path / "m")
    with pytest.raises(ValueError, match="dict is not a rarebird classifier"):
        save({}, tmp_path / "m")

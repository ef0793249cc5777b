import sys
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from tiny_images import CPU, make_images, tiny
from torch import nn

from rarebird import longtail as lt
from rarebird._progress import listening
from rarebird.longtail.stage import StageRun
from rarebird.longtail.training import prepare
from rarebird.scoring.scorer import ModelFileError

IMAGES, TEST = make_images(), make_images((10, 10, 10), seed=1)
FROM_SCRATCH = [name for name in lt.RECIPES if name != "pretrained"]


def train(recipe, **options):
    return lt.train(IMAGES, recipe, **{"runtime": CPU} | options)


def alike(first, second):
    theirs = second.state_dict()
    return all(torch.equal(value, theirs[name]) for name, value in first.state_dict().items())


@pytest.mark.parametrize("name", ["default", "ldam-drw", "gcl", "mislas-lnr", "mislas-selmix"])
def test_recipes_learn(name):
    model = train(tiny(name, 12)).model
    assert lt.measure(model.predict_proba(TEST.pixels), TEST.y, model.counts)["accuracy"] > 0.8


@pytest.mark.parametrize("name", FROM_SCRATCH)
def test_lnr_changes_the_last_stage_of_every_recipe_and_nothing_before(name):
    flipped, twin = train(tiny(name).with_lnr(25)), train(tiny(name).without_lnr())
    assert len(flipped.lnr.flipped) and twin.lnr is None
    assert flipped.losses[0][0] == twin.losses[0][0] and flipped.losses[-1] != twin.losses[-1]


def test_a_twin_differs_by_the_flips_alone():
    recipe = tiny("gcl")
    assert alike(train(recipe.with_lnr(0)).model.network, train(recipe).model.network)


def test_a_plain_loop_takes_no_scoring_pass(monkeypatch):
    monkeypatch.delattr(lt.Runtime, "features")
    assert len(train(tiny("plain").with_lnr(9)).lnr.flipped)


@pytest.mark.parametrize(("shift_norm", "n_passes"), [(False, 1), (True, 3)])
def test_features_are_scored_again_only_if_the_backbone_changes(shift_norm, n_passes, monkeypatch):
    features = Mock(wraps=CPU.features)
    monkeypatch.setattr(lt.Runtime, "features", features)
    stage = lt.Stage(3, sampler="balanced", frozen=True, shift_norm=shift_norm, flips=lt.Flips())
    train(replace(tiny("plain"), stages=(stage,)))
    assert features.call_count == n_passes


def test_the_batch_loss_under_remix_and_reweighting():
    stage = lt.Stage(1, mixing=lt.ReMix(), reweight=True)
    run = StageRun(prepare(IMAGES, tiny("plain"), None, 0, CPU), stage)
    rows, n = torch.arange(0, 54, 3), IMAGES.counts
    torch.manual_seed(0)
    found = run._mixup_loss(stage.mixing, rows, torch.tensor(0.3))
    torch.manual_seed(0)
    x, partners = stage.augment(run.setting.pixels[rows]), torch.rand(18).argsort()
    logs = run.network(0.3 * x + 0.7 * x[partners]).log_softmax(1).detach().numpy()
    y, other = IMAGES.y[rows], IMAGES.y[rows[partners]]
    share = np.where(n[y] / n[other] >= 3, 0, 0.3)[:, None]
    weights = (share * np.eye(3)[y] + (1 - share) * np.eye(3)[other]) / (1 - 0.9999**n)
    assert found.item() == pytest.approx(-(weights * logs).sum() / weights.sum(), rel=1e-4)


@pytest.mark.parametrize("name, shifted", [("mislas", False), ("mislas-100", True)])
def test_a_second_stage_moves_only_the_head_and_perhaps_the_statistics(name, shifted):
    before, after = (train(tiny(n)).model.network.state_dict() for n in ("mixup", name))
    moved = {key.rpartition(".")[2] for key in before if "backbone" in key
             and not torch.equal(before[key], after[key])}  # fmt: skip
    assert moved == ({"running_mean", "running_var", "num_batches_tracked"} if shifted else set())
    assert (before["head.gain"] == 1).all() and (after["head.gain"] != 1).all()


@pytest.mark.parametrize("name, n_steps", [("ldam-drw", 40), ("mislas-lnr", 55), ("gcl", 8)])
def test_a_stopped_run_resumes_to_the_same_weights(name, n_steps, tmp_path):
    recipe, left = tiny(name, 15 if n_steps > 10 else 4).with_lnr(9), iter(range(n_steps))

    @contextmanager
    def stopping(description, total):
        yield lambda: next(left, None) is None and sys.exit()

    with listening(stopping), pytest.raises(SystemExit):
        train(recipe, checkpoints=lt.Checkpoints(tmp_path, interval=0))
    resumed, whole = train(recipe, checkpoints=lt.Checkpoints(tmp_path)), train(recipe)
    assert 0 < resumed.n_resumed < sum(map(len, whole.losses))
    assert resumed.losses == whole.losses and alike(resumed.model.network, whole.model.network)


def test_discarding_removes_a_runs_own_files_and_half_written_ones(tmp_path):
    checkpoints = lt.Checkpoints(tmp_path)
    checkpoints.write("a stage", {})
    (tmp_path / f".0a1b.{next(tmp_path.iterdir()).name}").touch()
    (tmp_path / "other.pt").touch()
    checkpoints.discard()
    assert [path.name for path in tmp_path.iterdir()] == ["other.pt"]


def test_runs_share_what_they_have_in_common_and_no_more(tmp_path):
    def resumed(name, **options):
        return train(tiny(name), checkpoints=lt.Checkpoints(tmp_path), **options).n_resumed

    assert [resumed(name) for name in ("mislas", "mislas-remix", "mislas-selmix")] == [0, 2, 0]
    assert resumed("mislas", seed=1) == 0 and resumed("mislas-selmix", validation=TEST) == 2
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:5000])
    with pytest.warns(UserWarning, match="damaged"):
        assert resumed("mislas") == 0


@pytest.mark.parametrize("name", ["default", "ldam-rsg", "gcl", "mislas-remix", "mislas-selmix"])
def test_no_step_reads_from_the_device(name):
    """Tensors on the meta device have no values, so a read fails, as does mixing in a CPU one."""
    recipe, meta = tiny(name).with_lnr(), lt.Runtime(torch.device("meta"))
    setting = prepare(IMAGES, recipe, None, 0, CPU)
    meta.place(nn.ModuleList([setting.network, setting.rsg]))
    setting = setting._replace(runtime=meta, pixels=setting.pixels.to("meta"))
    run, rng = StageRun(setting, recipe.stages[-1]), np.random.default_rng(0)
    run.optimiser.step = lambda: None  # PyTorch has no fused SGD for this device.
    assert run.run_steps(np.arange(0, 48, 6)[None], rng, lambda: None).is_meta


@pytest.mark.parametrize("name", ["default", "ldam-rsg"])
def test_bfloat16_is_close_to_float32(name):
    half = train(tiny(name), runtime=lt.pick_runtime("cpu", "bfloat16")).losses[0][0]
    full = train(tiny(name)).losses[0][0]
    assert half != full and half == pytest.approx(full, rel=0.2)


def test_training_leaves_the_callers_random_state():
    before = torch.get_rng_state()
    train(tiny("gcl"))
    assert torch.equal(before, torch.get_rng_state())


def test_bad_recipes_are_named():
    with pytest.raises(ValueError, match="correct twice"):
        lt.Stage(1, lt.CrossEntropy(1), sampler="balanced")
    with pytest.raises(ValueError, match="diverged"):
        train(tiny("plain").with_last(lt.Stage(3, rate=1e30)))


def test_the_model_file(tmp_path):
    model, path = train(tiny("gcl")).model, tmp_path / "m.rarebird"
    model.save(path)
    plain, content = model.predict_proba(TEST.pixels), path.read_bytes()
    assert np.array_equal(lt.load_model(path).predict_proba(TEST.pixels), plain)
    adjusted = plain / IMAGES.counts
    assert model.predict_proba(TEST.pixels, 1) == pytest.approx(adjusted / adjusted.sum(1)[:, None])
    for damaged, cause in (
        (content[:-9], "truncated"),
        (content[:-1] + bytes([content[-1] ^ 1]), "checksum"),
        (content.replace(b'"version":"1"', b'"version":"9"'), "Upgrade"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(ModelFileError, match=cause):
            lt.load_model(path)


def test_a_stand_in_for_timm_is_asked_for_weights_in_training_only(monkeypatch, tmp_path):
    asked, settings = [], {"mean": [0.5] * 3, "std": [0.25] * 3}

    def create_model(name, pretrained, num_classes, in_chans):
        asked.append((name, pretrained, num_classes))
        backbone = nn.Sequential(nn.Conv2d(in_chans, 7, 8), nn.Flatten())
        backbone.num_features, backbone.pretrained_cfg = 7, settings
        return backbone

    timm = SimpleNamespace(create_model=create_model, is_model=lambda name: name == "resnet18")
    monkeypatch.setitem(sys.modules, "timm", timm)
    model = train(tiny("pretrained")).model
    model.save(tmp_path / "m")
    assert alike(lt.load_model(tmp_path / "m").network, model.network)
    assert asked == [("resnet18", True, 0), ("resnet18", False, 0)]
    assert (model.network.deviation == 0.25).all()
    for name, cause in (("absent", "no model"), ("local-dir:x", "plain timm name")):
        with pytest.raises(ValueError, match=cause):
            train(replace(tiny("pretrained"), architecture=lt.Architecture(backbone=name)))
    settings.update(fixed_input_size=True, input_size=(3, 384, 384))
    with pytest.raises(ValueError, match="only images of 384 by 384"):
        train(tiny("pretrained"))
    timm.create_model = Mock(side_effect=RuntimeError("No pretrained weights exist"))
    with pytest.raises(ValueError, match="could not fetch or build resnet18: No pretrained"):
        train(tiny("pretrained"))
    monkeypatch.setitem(sys.modules, "timm", None)
    with pytest.raises(ImportError, match=r"install.*\[timm\]"):
        train(tiny("pretrained"))

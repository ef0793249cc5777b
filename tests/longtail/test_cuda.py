import pytest
import torch
from tiny_images import make_images, tiny

from rarebird import longtail as lt
from rarebird.longtail.stage import StageRun

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
IMAGES = make_images((72, 24, 12))


def train(recipe, **options):
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        return lt.train(IMAGES, recipe, runtime=lt.pick_runtime("cuda", "float32"), **options)


@pytest.mark.parametrize("name", [name for name in lt.RECIPES if name != "pretrained"])
def test_replayed_steps_train_as_written_ones_do(name, monkeypatch):
    recipe = tiny(name, 5).with_lnr(9)
    replayed = train(recipe)
    monkeypatch.setattr(StageRun, "_is_replayable", lambda self: False)
    written = train(recipe)
    assert sum(replayed.losses, []) == pytest.approx(sum(written.losses, []), rel=1e-2)  # noqa: RUF017
    assert replayed.lnr.flipped.tolist() == written.lnr.flipped.tolist()


def test_a_run_goes_on_from_the_cpus_checkpoints(tmp_path):
    recipe, checkpoints = tiny("ldam-drw", 10).with_lnr(9), lt.Checkpoints(tmp_path)
    first = lt.Recipe(recipe.stages[:1], recipe.architecture)
    lt.train(IMAGES, first, runtime=lt.pick_runtime("cpu"), checkpoints=checkpoints)
    result = train(recipe, checkpoints=checkpoints)
    assert result.n_resumed == 8
    assert (result.model.predict_proba(IMAGES.pixels).argmax(axis=1) == IMAGES.y).mean() > 0.8

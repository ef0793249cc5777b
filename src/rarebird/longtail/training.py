"""Training a recipe, stage by stage."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from rarebird._progress import track
from rarebird.longtail.checkpoints import Checkpoints
from rarebird.longtail.images import Images, hold_out
from rarebird.longtail.lnr import LNR
from rarebird.longtail.mixing import SelMix
from rarebird.longtail.model import ImageModel
from rarebird.longtail.networks import MIDDLE_WIDTH, RESNET, Network
from rarebird.longtail.recipes import RECIPES, Recipe, Stage
from rarebird.longtail.rsg import RSG
from rarebird.longtail.runtime import Runtime, pick_runtime
from rarebird.longtail.sampling import count_steps
from rarebird.longtail.stage import Setting, StageRun, count_views

HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Training:
    """A finished run. `images` are those trained on, and `lnr` is the latest that flipped them."""

    model: ImageModel
    images: Images
    losses: list[list[float]]  # For each stage, each epoch's mean.
    lnr: LNR | None
    n_resumed: int  # Epochs that came from checkpoints.


def train(
    images: Images,
    recipe: Recipe = RECIPES["default"],
    *,
    validation: Images | None = None,
    seed: int = 0,
    runtime: Runtime | None = None,
    checkpoints: Checkpoints | None = None,
) -> Training:
    """Train a model, and return it as it is after the last epoch.

    Only SelMix reads `validation`. Without one, it keeps a tenth of each class out of every stage.
    """
    checkpoints = checkpoints or Checkpoints(None)
    setting = prepare(images, recipe, validation, seed, runtime or pick_runtime())
    images, losses, lnr, n_resumed = setting.images, [], None, 0
    history: list[object] = [images.fingerprint(), recipe.architecture, seed, bool(setting.rsg)]
    for number, stage in enumerate(recipe.stages):
        stored = _stored_features(setting, stage, checkpoints, history) if stage.views else None
        history.append(stage)
        if isinstance(stage.mixing, SelMix) and setting.validation:
            history.append(setting.validation.fingerprint())
        run = StageRun(setting, stage, number, stored)
        if state := checkpoints.read(history):
            run.load_state_dict(state)
        n_resumed += len(run.losses)
        n_left = stage.epochs - len(run.losses)
        n_steps = n_left * count_steps(stage.sampler, len(images), stage.batch_size)
        with track(f"Stage {number + 1} of {len(recipe.stages)}", n_steps) as advance:
            for _ in range(n_left):
                run.run_epoch(advance)
                if checkpoints.due or len(run.losses) == stage.epochs:
                    checkpoints.write(history, run.state_dict())
        losses.append(run.losses)
        lnr = run.lnr or lnr
    setting.network.requires_grad_(True).eval().zero_grad()
    model = ImageModel(setting.network, images.classes, images.counts, images.pixels.shape[1:])
    return Training(model, images, losses, lnr, n_resumed)


def prepare(
    images: Images, recipe: Recipe, validation: Images | None, seed: int, runtime: Runtime
) -> Setting:
    """Check the images, and put them and a new network on the device."""
    if len(images.classes) < 2:
        raise ValueError(f"Training needs two classes or more; got {len(images.classes)}.")
    _require_every_class(images, "training")
    if not any(isinstance(stage.mixing, SelMix) for stage in recipe.stages):
        if validation is not None:
            raise ValueError("Only SelMix uses validation images. To measure, give a test set.")
    elif validation is None:
        images, validation = hold_out(images, HELD_OUT_SHARE, seed)
    else:
        validation = validation.coded_as(images.classes)
        _require_every_class(validation, "validation")
    n_classes, n_channels = len(images.classes), images.pixels.shape[3]
    with runtime.seeded(seed):
        network = Network(recipe.architecture, n_channels, n_classes, pretrained=True)
        rsg = RSG(n_classes, MIDDLE_WIDTH) if any(s.rsg for s in recipe.stages) else None
    if recipe.architecture.backbone == RESNET:
        sample = images.pixels[:: max(images.pixels.size // 2**22, 1)].reshape(-1, n_channels) / 255
        network.mean.copy_(torch.from_numpy(sample.mean(axis=0)))
        network.deviation.copy_(torch.from_numpy(sample.std(axis=0).clip(min=0.01)))
    else:
        _require_size(network, images.pixels.shape[1:3])
    runtime.place(nn.ModuleList([network, rsg] if rsg else [network]))
    return Setting(network, rsg, images, runtime.send(images.pixels), validation, runtime, seed)


def _require_every_class(images: Images, role: str) -> None:
    if not images.counts.all():
        name = images.classes[images.counts.argmin()]
        raise ValueError(f"The class {name!r} has no {role} images. Add some.")


def _require_size(network: Network, size: tuple[int, ...]) -> None:
    """Most transformers take only the size that they were trained at."""
    settings = network.backbone.pretrained_cfg
    if settings.get("fixed_input_size") and size != tuple(settings["input_size"][1:]):
        _, height, width = settings["input_size"]
        raise ValueError(
            f"{network.architecture.backbone} takes only images of {height} by {width}. Give that "
            "size, or choose another backbone."
        )


def _stored_features(
    setting: Setting, stage: Stage, checkpoints: Checkpoints, history: list[object]
) -> Tensor:
    """Return augmented views' features, which every stage on the same backbone can share."""
    description, runtime = (history, stage.views, stage.augment), setting.runtime
    features: Tensor | None = checkpoints.read(description)
    if features is None:
        rows = np.arange(len(setting.images)).repeat(count_views(setting.images, stage.views))
        with runtime.seeded(setting.seed):
            features = runtime.features(
                setting.network, setting.pixels, runtime.send(rows), stage.augment
            )
        checkpoints.write(description, features)
    return features.to(runtime.device)

"""A recipe is an architecture and a list of stages. The named ones are the paper's methods."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias, get_args

from rarebird.longtail.augment import Augment
from rarebird.longtail.losses import GCL, LDAM, CrossEntropy, LabelAwareSmoothing, Loss
from rarebird.longtail.mixing import Mixup, ReMix, SelMix
from rarebird.longtail.networks import RESNET, Architecture
from rarebird.longtail.sampling import Sampler

Optimiser: TypeAlias = Literal["sgd", "nesterov", "muon", "adamw"]

PRETRAINED_SIDE = 224


@dataclass(frozen=True)
class Flips:
    """LNR's options, with the `start` as a share of the stage."""

    start: float = 0.0
    budget: float | None = None
    threshold: float | None = None
    once: bool = False


@dataclass(frozen=True)
class Stage:
    """Some epochs with one loss, sampler and optimiser."""

    epochs: int
    loss: Loss = field(default_factory=CrossEntropy)
    mixing: Mixup | SelMix | None = None
    sampler: Sampler = "uniform"
    augment: Augment = field(default_factory=Augment)
    reweight: bool = False  # By effective numbers: in a late stage, this is DRW.
    rsg: Literal["cluster", "generate"] | None = None
    flips: Flips | None = None

    batch_size: int = 128
    optimiser: Optimiser = "sgd"
    rate: float = 0.1
    weight_decay: float = 2e-4
    warm_up: int = 0  # Epochs, and at most a quarter of the stage.
    drops: tuple[tuple[float, float], ...] | None = None  # (share done, factor); None is cosine.
    head_factor: float = 1.0  # On the rate of the head's weights.

    frozen: bool = False  # Only the head trains.
    learn_gains: bool = False  # MiSLAS's learnable weight scaling.
    shift_norm: bool = False  # A frozen backbone's running statistics still follow the batches.
    views: int = 0  # Train on stored features: this many views of an image of the largest class.
    repeat: int = 0  # Another seed for this stage, after the same earlier ones.

    def __post_init__(self) -> None:
        mixes_images = isinstance(self.mixing, Mixup)
        for fault, message in (
            (self.epochs < 1, "epochs must be 1 or more"),
            (self.batch_size < 2, "batch_size must be 2 or more"),
            (self.sampler not in get_args(Sampler), f"there is no sampler {self.sampler!r}"),
            (self.optimiser not in get_args(Optimiser), "the optimiser is unknown"),
            (self.rsg not in (None, "cluster", "generate"), "rsg is 'cluster' or 'generate'"),
            (self.rsg and (self.frozen or self.mixing), "RSG needs frozen=False and no mixing"),
            (isinstance(self.mixing, SelMix) and not self.frozen, "SelMix needs frozen=True"),
            (
                self.views and (not self.frozen or self.shift_norm or mixes_images),
                "views needs frozen=True, with no shift_norm, mixup or ReMix",
            ),
            (
                getattr(self.loss, "adjustment", 0)
                and (self.sampler != "uniform" or self.reweight),
                "logit adjustment on top of balancing would correct twice, so drop one",
            ),
        ):
            if fault:
                raise ValueError(f"This stage cannot run: {message}.")

    def rate_factor(self, epoch: int) -> float:
        """Return the factor on `rate` in an epoch, counted from 0."""
        # A short stage starts just as low: a new network cannot take the full rate.
        if epoch < min(self.warm_up, self.epochs / 4):
            return (epoch + 1) / self.warm_up
        if self.drops is None:
            return (1 + math.cos(math.pi * epoch / self.epochs)) / 2
        return min([1.0] + [factor for share, factor in self.drops if epoch >= share * self.epochs])


@dataclass(frozen=True)
class Recipe:
    """How to train. Each `with_` method returns a changed copy."""

    stages: tuple[Stage, ...]
    architecture: Architecture = field(default_factory=Architecture)

    def __post_init__(self) -> None:
        if not self.stages:
            raise ValueError("A recipe needs a stage.")
        if self.architecture.backbone != RESNET and any(stage.rsg for stage in self.stages):
            raise ValueError("RSG works inside ResNet-32. Choose another recipe or backbone.")

    def with_epochs(self, n_epochs: int) -> "Recipe":
        """Share `n_epochs` among the stages that train the backbone, and cap the others at it."""
        scale = n_epochs / max(sum(s.epochs for s in self.stages if not s.frozen), 1)
        lengths = [
            min(s.epochs, n_epochs) if s.frozen else max(round(s.epochs * scale), min(n_epochs, 1))
            for s in self.stages
        ]
        stages = (replace(s, epochs=n) for s, n in zip(self.stages, lengths, strict=True))
        return replace(self, stages=tuple(stages))

    def with_last(self, stage: Stage) -> "Recipe":
        """Replace the last stage."""
        return replace(self, stages=(*self.stages[:-1], stage))

    def with_lnr(self, budget: float | None = None) -> "Recipe":
        """Flip labels in the last stage, or in the last fifth of the only one."""
        last = self.stages[-1]
        flips = last.flips or Flips(start=0.0 if len(self.stages) > 1 else 0.8)
        if budget is not None:
            flips = replace(flips, budget=budget, threshold=None)
        return self.with_last(replace(last, flips=flips))

    def without_lnr(self) -> "Recipe":
        """Return the twin with the same images and schedule, and no flips."""
        return replace(self, stages=tuple(replace(s, flips=None) for s in self.stages))

    def without_mirroring(self) -> "Recipe":
        """Never mirror, as for digits and letters."""
        stages = (replace(s, augment=replace(s.augment, mirror=False)) for s in self.stages)
        return replace(self, stages=tuple(stages))


_COSINE = Architecture(head="cosine")
_PLAIN = Stage(200, warm_up=5, drops=((0.8, 0.1), (0.9, 0.01)))
_MIXUP = replace(_PLAIN, mixing=Mixup())
_LDAM = Stage(160, LDAM(), warm_up=5, drops=())
_DRW = Stage(40, LDAM(), reweight=True, rate=1e-3, drops=((0.5, 0.01),))
_GCL = replace(_MIXUP, loss=GCL(), batch_size=64)
_GCL_HEAD = Stage(
    30, GCL(20, 0.1, focal=True), Mixup(), "balanced", batch_size=64, rate=2e-3, frozen=True
)
_LAS = Stage(
    10, LabelAwareSmoothing(), None, "class-aware", head_factor=0.5, frozen=True, learn_gains=True
)
_LAS_100 = replace(_LAS, loss=LabelAwareSmoothing(0.4, 0.1), head_factor=0.2, shift_norm=True)
_STRONG = Stage(
    200,
    CrossEntropy(adjustment=1),
    augment=Augment(strong=True),
    optimiser="muon",
    weight_decay=1e-3,
    warm_up=5,
)
_FINE_TUNE = Stage(
    20,
    CrossEntropy(adjustment=1),
    batch_size=32,
    optimiser="adamw",
    rate=3e-4,
    weight_decay=0.05,
    warm_up=2,
    head_factor=10,
)


def _as_lnr_authors(stage: Stage, rate: float) -> Stage:
    return replace(stage, epochs=100, rate=rate, weight_decay=5e-4, flips=Flips(once=True))


RECIPES = {
    "default": Recipe((_STRONG,)),
    "pretrained": Recipe((_FINE_TUNE,), Architecture(backbone="resnet18")),
    "plain": Recipe((_PLAIN,)),
    "mixup": Recipe((_MIXUP,)),
    "logit-adjustment": Recipe((replace(_PLAIN, loss=CrossEntropy(adjustment=1)),)),
    "ldam-drw": Recipe((_LDAM, _DRW), _COSINE),
    "ldam-rsg": Recipe((replace(_LDAM, rsg="cluster"), replace(_DRW, rsg="generate")), _COSINE),
    "gcl": Recipe((_GCL, _GCL_HEAD), _COSINE),
    "mislas": Recipe((_MIXUP, _LAS)),
    "mislas-100": Recipe((_MIXUP, _LAS_100)),
    "mislas-lnr": Recipe((_MIXUP, replace(_as_lnr_authors(_LAS, 0.01), views=2))),
    "mislas-100-lnr": Recipe((_MIXUP, _as_lnr_authors(_LAS_100, 0.003))),
    "mislas-remix": Recipe((_MIXUP, replace(_LAS, mixing=ReMix()))),
    "mislas-selmix": Recipe((_MIXUP, Stage(20, mixing=SelMix(), rate=5e-3, frozen=True, views=2))),
}


def named_recipe(name: str) -> Recipe:
    """Look a recipe up, or say which there are."""
    if name not in RECIPES:
        raise ValueError(f"There is no recipe {name!r}. Choose from: {', '.join(RECIPES)}.")
    return RECIPES[name]

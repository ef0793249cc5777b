"""The networks: a backbone that gives features, and a head that gives logits."""

import re
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

RESNET = "resnet32"
MIDDLE_WIDTH = 32


class Block(nn.Module):
    """Two convolutions, and a shortcut without parameters (He et al.'s option A)."""

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        self.n_added = n_out - n_in
        self.path = nn.Sequential(
            *_convolution(n_in, n_out, 2 if self.n_added else 1),
            nn.ReLU(inplace=True),
            *_convolution(n_out, n_out),
        )

    def forward(self, maps: Tensor) -> Tensor:
        result: Tensor = self.path(maps)
        if self.n_added:
            half = self.n_added // 2
            maps = F.pad(maps[:, :, ::2, ::2], (0, 0, 0, 0, half, half))
        return result.add_(maps).relu_()


def _convolution(n_in: int, n_out: int, stride: int = 1) -> list[nn.Module]:
    layer = nn.Conv2d(n_in, n_out, 3, stride, padding=1, bias=False)
    nn.init.kaiming_normal_(layer.weight)
    return [layer, nn.BatchNorm2d(n_out)]


class ResNet32(nn.Module):
    """The CIFAR ResNet of widths 16, 32 and 64, in two parts so that RSG can work between them."""

    num_features = 64

    def __init__(self, n_channels: int = 3, n_blocks: int = 5) -> None:
        super().__init__()

        def group(n_in: int, n_out: int) -> list[Block]:
            return [Block(n_out if index else n_in, n_out) for index in range(n_blocks)]

        stem = [*_convolution(n_channels, 16), nn.ReLU(inplace=True)]
        self.early = nn.Sequential(*stem, *group(16, 16), *group(16, MIDDLE_WIDTH))
        pooling = [nn.AdaptiveAvgPool2d(1), nn.Flatten()]
        self.late = nn.Sequential(*group(MIDDLE_WIDTH, self.num_features), *pooling)

    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.late(self.early(images))
        return features


class Head(nn.Module):
    """A linear or cosine classifier. `gain` is MiSLAS's learnable scale for each class."""

    scale: Tensor

    def __init__(self, n_features: int, n_classes: int, cosine: bool) -> None:
        super().__init__()
        self.cosine = cosine
        self.linear = nn.Linear(n_features, n_classes, bias=not cosine)
        self.gain = nn.Parameter(torch.ones(n_classes))
        self.register_buffer("scale", torch.tensor(30.0))
        if cosine:
            self.linear.weight.data = F.normalize(torch.rand(n_classes, n_features) * 2 - 1)
        else:
            nn.init.kaiming_normal_(self.linear.weight)

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor
        if self.cosine:
            logits = self.scale * F.linear(F.normalize(features), F.normalize(self.linear.weight))
        else:
            logits = self.linear(features)
        return self.gain * logits


@dataclass(frozen=True)
class Architecture:
    """`backbone` is "resnet32", with `n_blocks` at each width, or the name of a timm model."""

    head: Literal["linear", "cosine"] = "linear"
    backbone: str = RESNET
    n_blocks: int = 5

    def __post_init__(self) -> None:
        if self.head not in ("linear", "cosine"):
            raise ValueError(f"head must be 'linear' or 'cosine'; got {self.head!r}.")
        if self.n_blocks not in range(1, 201):
            raise ValueError(f"n_blocks must be from 1 to 200; got {self.n_blocks!r}.")
        # timm reads a prefix such as "hf-hub:" as a place to fetch from, and model files hold this.
        if not re.fullmatch(r"\w[\w.-]*", self.backbone):
            raise ValueError(f"{self.backbone!r} is not a plain timm name, such as resnet18.")


class Network(nn.Module):
    """Logits from (images, channels, height, width) values in [0, 1]."""

    mean: Tensor
    deviation: Tensor

    def __init__(
        self, architecture: Architecture, n_channels: int, n_classes: int, pretrained: bool = False
    ) -> None:
        super().__init__()
        self.architecture = architecture
        self.register_buffer("mean", torch.zeros(n_channels))
        self.register_buffer("deviation", torch.ones(n_channels))
        self.backbone: Any
        if architecture.backbone == RESNET:
            self.backbone = ResNet32(n_channels, architecture.n_blocks)
        else:
            self.backbone = _timm_backbone(architecture.backbone, n_channels, pretrained)
            for buffer, key in ((self.mean, "mean"), (self.deviation, "std")):
                values = torch.tensor(self.backbone.pretrained_cfg[key])
                buffer.copy_(values if len(values) == n_channels else values.mean())
        # Some timm models end with a layer that is wider than their last feature map.
        width = getattr(self.backbone, "head_hidden_size", self.backbone.num_features)
        self.head = Head(width, n_classes, architecture.head == "cosine")

    def standardise(self, images: Tensor) -> Tensor:
        """Return the backbone's input."""
        return (images - self.mean[:, None, None]) / self.deviation[:, None, None]

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.head(self.backbone(self.standardise(images)))
        return logits


def _timm_backbone(name: str, n_channels: int, pretrained: bool) -> Any:
    try:
        timm = import_module("timm")
    except ModuleNotFoundError:
        raise ImportError(
            f"The backbone {name} needs timm. In rarebird's folder, run: pip install '.[timm]'"
        ) from None
    if not timm.is_model(name):
        raise ValueError(f"timm has no model called {name!r}. Try resnet18 or convnext_tiny.")
    try:
        return timm.create_model(name, pretrained=pretrained, num_classes=0, in_chans=n_channels)
    except (OSError, RuntimeError) as error:  # No network, or no weights by that name.
        raise ValueError(f"timm could not fetch or build {name}: {error}") from error

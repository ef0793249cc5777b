"""Augmenting a whole batch at once, on its own device, with other draws for each image."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

_CHANCE = 0.2  # Of each of the ten strong changes, so an image gets two on average.


def as_floats(pixels: Tensor) -> Tensor:
    """Turn (images, height, width, channels) bytes into channels-last images in [0, 1]."""
    return pixels.permute(0, 3, 1, 2) / 255


@dataclass(frozen=True)
class Augment:
    """Shift by up to an eighth, and mirror. `strong` adds warps, colour changes and cutout."""

    mirror: bool = True
    strong: bool = False

    def __call__(self, pixels: Tensor) -> Tensor:
        images = as_floats(_crop(pixels, self.mirror))
        return _cut_out(_recolour(_warp(images))) if self.strong else images


def _crop(pixels: Tensor, mirror: bool) -> Tensor:
    n_images, height, width, n_channels = pixels.shape
    margin, device = max(min(height, width) // 8, 1), pixels.device
    top, left = torch.randint(2 * margin + 1, (2, n_images, 1), device=device)
    rows = top + torch.arange(height, device=device)
    columns = left + torch.arange(width, device=device)
    if mirror:
        columns = torch.where(
            torch.rand(n_images, 1, device=device) < 0.5, columns.flip(1), columns
        )
    padded = F.pad(pixels, (0, 0, margin, margin, margin, margin))
    rows = rows + padded.shape[1] * torch.arange(n_images, device=device)[:, None]
    places = rows[:, :, None] * padded.shape[2] + columns[:, None, :]
    return padded.reshape(-1, n_channels).index_select(0, places.flatten()).view(pixels.shape)


def _amounts(images: Tensor, n_changes: int) -> Tensor:
    """Return (changes, images, 1, 1, 1) amounts in (-1, 1), most of them 0."""
    size, chosen = torch.rand(2, n_changes, len(images), 1, 1, 1, device=images.device)
    return torch.where(chosen < _CHANCE, 2 * size - 1, 0)


def _warp(images: Tensor) -> Tensor:
    turn, shear_x, shear_y = _amounts(images, 3).flatten(1)
    cos, sin = (turn * math.pi / 6).cos(), (turn * math.pi / 6).sin()
    zero = torch.zeros_like(turn)
    matrices = torch.stack([cos, 0.3 * shear_x - sin, zero, sin + 0.3 * shear_y, cos, zero], dim=1)
    grid = F.affine_grid(matrices.view(-1, 2, 3), list(images.shape), align_corners=False)
    return F.grid_sample(images, grid, mode="nearest", align_corners=False)


def _recolour(images: Tensor) -> Tensor:
    stretch, light, contrast, colour, sharpen, posterise, solarise = _amounts(images, 7)
    low, high = images.amin(dim=(2, 3), keepdim=True), images.amax(dim=(2, 3), keepdim=True)
    images = torch.where((stretch != 0) & (high > low), (images - low) / (high - low), images)
    images = images * (1 + 0.7 * light)
    images = images.lerp(images.mean(dim=(1, 2, 3), keepdim=True), 0.7 * contrast)
    images = images.lerp(images.mean(dim=1, keepdim=True), 0.9 * colour)
    blurred = F.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
    images = images.lerp(blurred, 0.6 * sharpen).clamp(0, 1)
    levels = 255 / (4 * posterise.abs()).exp2()
    images = torch.where(posterise != 0, (images * levels).floor() / levels, images)
    return torch.where(images > 1 - solarise.abs(), 1 - images, images)


def _cut_out(images: Tensor) -> Tensor:
    def band(length: int) -> Tensor:
        centres = torch.rand(len(images), 1, device=images.device) * length
        return (torch.arange(length, device=images.device) - centres).abs() < length / 4

    hole = band(images.shape[2])[:, None, :, None] & band(images.shape[3])[:, None, None, :]
    return images.masked_fill(hole, 0.5)

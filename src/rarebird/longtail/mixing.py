"""Mixing pairs of examples: mixup, ReMix and SelMix."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F


@dataclass(frozen=True)
class Mixup:
    """Blend each image with another of its batch, at one Beta(alpha, alpha) share a batch."""

    alpha: float = 1.0

    def label_shares(self, share: Tensor, own_counts: Tensor, other_counts: Tensor) -> Tensor:
        """Return the weight of each image's own label, given the sizes of both classes."""
        return share.expand_as(own_counts)


@dataclass(frozen=True)
class ReMix(Mixup):
    """Mixup whose label goes wholly to a class `kappa` times smaller that has over 1 - `tau`."""

    kappa: float = 3.0
    tau: float = 0.5

    def label_shares(self, share: Tensor, own_counts: Tensor, other_counts: Tensor) -> Tensor:
        to_other = (share < self.tau) & (own_counts >= self.kappa * other_counts)
        to_own = (1 - share < self.tau) & (self.kappa * own_counts < other_counts)
        return torch.where(to_own, 1, torch.where(to_other, 0, share))


@dataclass(frozen=True)
class SelMix:
    """Mix the features of the class pairs that promise most for the lowest validation recalls."""

    sharpness: float = 50.0
    refresh_steps: int = 50

    def gains(self, head: nn.Module, features: Tensor, y: Tensor, n_classes: int) -> Tensor:
        """Return each (first, second) pair's gain, from validation features and labels."""
        members = F.one_hot(y, n_classes).T.float()
        members = members / members.sum(dim=1, keepdim=True)
        means = members @ features
        # Each class weighs the same, so a hold-out with the training set's imbalance will do.
        rates = members @ F.one_hot(head(features).argmax(dim=1), n_classes).float()
        recalls = rates.diagonal()
        focus = (-self.sharpness * recalls).softmax(dim=0)
        slopes = (focus * recalls)[:, None] * (torch.eye(n_classes, device=y.device) - rates)
        mixed = 0.8 * means[:, None] + 0.2 * means
        predicted = head(mixed.flatten(0, 1)).softmax(dim=1).view(n_classes, n_classes, -1)
        pull = (slopes * (means @ means.T)).sum(dim=0)
        gains: Tensor = pull[:, None] - ((mixed @ means.T @ slopes) * predicted).sum(dim=2)
        return gains

    def pair_chances(self, gains: Tensor) -> Tensor:
        """Return the chance of drawing each pair."""
        chances = (gains.flatten() / 0.1).softmax(dim=0).view_as(gains) * (gains > 0) + 1e-8
        return chances / chances.sum()


def draw_pairs(chances: Tensor, by_class: Tensor, counts: Tensor, n_pairs: int) -> Tensor:
    """Return (2, pairs) rows. `by_class` lists the rows in order of class."""
    n_classes, device = len(counts), chances.device
    pairs = torch.searchsorted(chances.flatten().cumsum(0), torch.rand(n_pairs, device=device))
    pairs = pairs.clamp(max=n_classes**2 - 1)
    classes = torch.stack([pairs // n_classes, pairs % n_classes])
    sizes = counts.long()
    return by_class[draw_within((sizes.cumsum(0) - sizes)[classes], sizes[classes])]


def draw_within(starts: Tensor, sizes: Tensor) -> Tensor:
    """Return a random position in each of some runs."""
    return starts + torch.randint(2**31 - 1, sizes.shape, device=sizes.device) % sizes

"""RSG (Wang et al.): new rare-class feature maps, made from the variation in frequent classes."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rarebird._types import Ints, Mask

CLUSTER_WEIGHT, TRANSFER_WEIGHT = 0.1, 0.01


def frequent_classes(counts: Ints) -> Mask:
    """Mark the largest fifth of the classes, and at least one."""
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.asarray(ranks < max(len(counts) // 5, 1))


def pair_up(is_frequent: Mask) -> Ints:
    """Return (frequent, rare) positions in a batch. The smaller group repeats a whole number."""
    groups = np.flatnonzero(is_frequent), np.flatnonzero(~is_frequent)
    fewer, more = sorted(map(len, groups))
    n_pairs = more // fewer * fewer if fewer else 0
    return np.stack([np.resize(group, n_pairs) for group in groups])


class PooledConvolution(nn.Conv2d):
    """A padded 3 by 3 convolution, averaged over positions, for the cost of one position.

    Both are linear, so the mean can come first: over the window that each weight slides across.
    """

    def forward(self, maps: Tensor) -> Tensor:
        def windows(length: int) -> Tensor:
            shifts = torch.arange(-1, 2, device=maps.device)[:, None]
            outputs = torch.arange(length, device=maps.device) - shifts
            return ((outputs >= 0) & (outputs < length)).to(maps.dtype)

        inside = torch.kron(windows(maps.shape[2]), windows(maps.shape[3]))
        means = inside @ maps.flatten(2).mT / inside.shape[1]
        return F.linear(means.mT.flatten(1), self.weight.flatten(1), self.bias)


class RSG(nn.Module):
    """Used in training only. Unlike the authors' code, it takes norms across channels."""

    def __init__(self, n_classes: int, width: int, n_centres: int = 15, hidden: int = 256) -> None:
        super().__init__()
        self.centres = nn.Parameter(torch.zeros(n_classes, n_centres, width))
        self.assign_weight = nn.Parameter(torch.randn(n_classes, n_centres, width))
        self.assign_bias = nn.Parameter(torch.ones(n_classes, n_centres))
        self.transfer = nn.Conv2d(width, width, 3, padding=1)
        verdict = nn.Linear(hidden, 2)
        nn.init.normal_(verdict.weight)
        self.pair_head = nn.Sequential(
            nn.Conv2d(2 * width, hidden, 1),
            nn.ReLU(inplace=True),
            PooledConvolution(hidden, hidden, 3),
            verdict,
        )
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer.bias is not None:
                nn.init.kaiming_normal_(layer.weight, mode="fan_out")
                nn.init.zeros_(layer.bias)

    def assignments(self, maps: Tensor, y: Tensor) -> Tensor:
        """Return each map's (images, centres) membership of its class's centres."""
        affinity = (self.assign_weight[y] * maps.mean(dim=(2, 3))[:, None]).sum(dim=2)
        return (affinity + self.assign_bias[y]).softmax(dim=1)

    def cluster_loss(self, maps: Tensor, y: Tensor, with_pairs: bool) -> Tensor:
        """Return the paper's L_CESC."""
        maps = maps.detach().float()
        means = maps.mean(dim=(2, 3))
        # The sum over positions splits into the map's own spread and its mean's distance, which
        # saves an (images, centres, channels, positions) array.
        spread = (maps - means[:, :, None, None]).square().sum(dim=(1, 2, 3))
        apart = (means[:, None] - self.centres[y]).square().sum(dim=2) * maps[0, 0].numel()
        loss = (spread + (self.assignments(maps, y) * apart).sum(dim=1)).mean()
        half = len(y) // 2
        if with_pairs and half:
            first, second = slice(half), slice(half, 2 * half)
            loss = loss + self._pair_loss(maps[first], maps[second], y[first] == y[second])
        return loss

    def generate(self, maps: Tensor, y: Tensor, pairs: Tensor) -> tuple[Tensor, Tensor]:
        """Return a new map for each (frequent, rare) pair, and the paper's L_MV."""
        frequent, rare = pairs
        fixed = maps.detach().float()
        with torch.no_grad():
            nearest = self.centres[y, self.assignments(fixed, y).argmax(dim=1)]
            offsets = fixed - nearest[:, :, None, None]
        moves = self.transfer(offsets[frequent]).float()
        length = (moves.norm(dim=1) - offsets[frequent].norm(dim=1)).abs()
        turn = 1 - F.cosine_similarity(moves, offsets[rare], dim=1)
        loss = (length + turn).sum(dim=(1, 2)).mean()
        loss = loss + self._pair_loss(fixed[frequent], moves, torch.zeros_like(rare))
        return (fixed[rare] + moves).to(maps.dtype), loss

    def _pair_loss(self, first: Tensor, second: Tensor, same: Tensor) -> Tensor:
        logits = self.pair_head(torch.cat([first, second], dim=1))
        return F.cross_entropy(logits.float(), same.long())

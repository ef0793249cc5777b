"""Running one stage, an epoch at a time. No step reads a value back from the device."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rarebird._progress import Advance
from rarebird._types import Ints
from rarebird.longtail.graphs import Graphs
from rarebird.longtail.images import Images
from rarebird.longtail.lnr import LNR
from rarebird.longtail.losses import (
    GCL,
    LDAM,
    CrossEntropy,
    LabelAwareSmoothing,
    effective_number_weights,
)
from rarebird.longtail.mixing import Mixup, SelMix, draw_pairs, draw_within
from rarebird.longtail.networks import RESNET, Network
from rarebird.longtail.optimisers import make_optimiser
from rarebird.longtail.recipes import Stage
from rarebird.longtail.rsg import CLUSTER_WEIGHT, RSG, TRANSFER_WEIGHT, frequent_classes, pair_up
from rarebird.longtail.runtime import Runtime
from rarebird.longtail.sampling import draw_batches

_MOST_VIEWS = 100  # Times those of the largest class.


def count_views(images: Images, views: int) -> Ints:
    """Return how many views to store of each image, so that each class has about as many."""
    counts = images.counts
    each = np.round(views * np.minimum(counts.max() / counts, _MOST_VIEWS))
    return np.asarray(each[images.y], np.int64)


class Setting(NamedTuple):
    """What all of a run's stages share. `pixels` are the training images', on the device."""

    network: Network
    rsg: RSG | None
    images: Images
    pixels: Tensor
    validation: Images | None
    runtime: Runtime
    seed: int


class StageRun:
    """A stage in progress. `stored` holds the frozen features, if the stage has `views`."""

    def __init__(
        self, setting: Setting, stage: Stage, number: int = 0, stored: Tensor | None = None
    ) -> None:
        self.setting, self.stage, self.stored = setting, stage, stored
        self.network, self.runtime, images = setting.network, setting.runtime, setting.images
        self.seed = (setting.seed, number, stage.repeat)
        self.losses: list[float] = []
        send = self.runtime.send
        self.host_labels, self.labels = images.y, send(images.y).clone()
        self.counts = send(images.counts.astype(np.float32))
        self.weights = torch.ones_like(self.counts)
        if stage.reweight:
            self.weights = effective_number_weights(self.counts)
        self.frequent = frequent_classes(images.counts)
        self.by_class = send(np.argsort(images.y, kind="stable"))
        self.n_views = send(count_views(images, stage.views))
        self.first_view = self.n_views.cumsum(0) - self.n_views
        self.backbone: Callable[[Tensor], Tensor] = self.network.backbone
        if self.runtime.compiled and not stage.frozen:
            self.backbone = torch.compile(self.backbone, dynamic=False)
        self.network.head.scale.fill_(getattr(stage.loss, "scale", 30.0))
        self.optimiser = self._make_optimiser()
        self.lnr = None
        if flips := stage.flips:
            self.lnr = LNR(
                images.y,
                min(round(flips.start * stage.epochs), stage.epochs - 1),
                budget=flips.budget,
                threshold=flips.threshold,
                once=flips.once,
                seed=int(np.random.default_rng(self.seed).integers(2**63)),
            )
        # Otherwise training logits are of mixed images, or miss most of the large classes.
        self.plain = stage.sampler == "uniform" and stage.mixing is None
        self._backbone_changes = not stage.frozen or stage.shift_norm
        self._clean: Tensor | None = None
        self._total = torch.zeros((), device=self.runtime.device)
        self._graphs = Graphs(self.runtime.device) if self._is_replayable() else None

    def _make_optimiser(self) -> torch.optim.Optimizer:
        stage, head, rsg = self.stage, self.network.head, self.setting.rsg
        self.network.backbone.requires_grad_(not stage.frozen)
        head.gain.requires_grad_(stage.learn_gains)
        others = [*self.network.backbone.parameters(), head.gain]
        if rsg and stage.rsg:
            rsg.pair_head.requires_grad_(stage.rsg == "cluster")
            others += rsg.parameters()
        groups: list[list[Tensor]] = [
            list(head.linear.parameters()),
            [p for p in others if p.requires_grad],
        ]
        return make_optimiser(stage, groups, self.runtime.bfloat16)

    def state_dict(self) -> dict[str, Any]:
        """Return all that is needed to go on after the latest epoch."""
        return {"losses": self.losses} | {n: p.state_dict() for n, p in self._parts().items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go on from `state_dict`'s result."""
        self.losses = state["losses"]
        for name, part in self._parts().items():
            part.load_state_dict(state[name])

    def _parts(self) -> dict[str, Any]:
        parts = {"network": self.network, "rsg": self.setting.rsg, "lnr": self.lnr}
        return {n: p for n, p in parts.items() if p} | {"optimiser": self.optimiser}

    def run_epoch(self, advance: Advance = lambda: None) -> None:
        """Train for the next epoch. Its draws depend on its number alone, so resuming is exact."""
        epoch, stage = len(self.losses), self.stage
        rng = np.random.default_rng([*self.seed, epoch])
        if self.lnr:
            self._flip(self.lnr, epoch)
        for group, factor in zip(self.optimiser.param_groups, (stage.head_factor, 1), strict=True):
            # A checkpoint brings its rates back on the CPU.
            group["lr"] = group["lr"].to(self.runtime.device)
            group["lr"].fill_(factor * stage.rate * stage.rate_factor(epoch))
        batches = draw_batches(stage.sampler, self.setting.images.y, stage.batch_size, rng)
        seed, fixed_shapes = int(rng.integers(2**63)), stage.rsg != "generate"
        with self.runtime.seeded(seed), self.runtime.tuned(fixed_shapes):
            loss = float(self.run_steps(batches, rng, advance))
        if not np.isfinite(loss):
            raise ValueError(
                f"Training diverged in epoch {epoch + 1}. Use a lower rate or another recipe."
            )
        self.losses.append(loss)

    def _flip(self, lnr: LNR, epoch: int) -> None:
        """Draw the flips for the epoch that is about to start."""
        if epoch == 0 and lnr.start_epoch == 0:
            self._score(lnr)
            lnr.redraw()
        elif epoch > 0:
            if lnr.watching and not self.plain:
                self._score(lnr)
            lnr.end_epoch()
        self.host_labels = lnr.labels
        self.labels.copy_(self.runtime.send(self.host_labels))

    @torch.no_grad()
    def _score(self, lnr: LNR) -> None:
        rows = torch.arange(len(self.labels), device=self.runtime.device)
        if self.stored is None:
            features = self._clean_features()
        else:
            features, rows = self.stored, rows.repeat_interleave(self.n_views)
        lnr.observe(self.network.head(features), rows)

    def _clean_features(self) -> Tensor:
        """Return the unaugmented images' features, which a fixed backbone need give only once."""
        if self._clean is None or self._backbone_changes:
            self._clean = self.runtime.features(self.network, self.setting.pixels)
        return self._clean

    def run_steps(self, batches: Ints, rng: np.random.Generator, advance: Advance) -> Tensor:
        """Take a step for each batch of rows, and return the mean loss."""
        watching = bool(self.lnr and self.plain and self.lnr.watching)
        extras = self._extras(batches, rng)
        self.network.train(self._backbone_changes)
        self._total.zero_()
        for rows, *extra in zip(self.runtime.send(batches), *extras, strict=True):
            if self._graphs:
                self._graphs.run(self._step, watching, rows, *extra)  # Feeding LNR is a variant.
            else:
                self._step(rows, *extra)
            advance()
        return self._total / len(batches)

    def _is_replayable(self) -> bool:
        """A graph skips the step's Python, which a user's loss or a timm model may depend on."""
        return (
            self.runtime.device.type == "cuda"
            and self.network.architecture.backbone == RESNET
            and type(self.stage.loss) in (CrossEntropy, LDAM, GCL, LabelAwareSmoothing)
            and self.stage.optimiser != "adamw"
        )

    def _extras(self, batches: Ints, rng: np.random.Generator) -> list[Any]:
        """Return what else the steps take: SelMix's chances, mixup's shares or RSG's pairs."""
        mixing, send = self.stage.mixing, self.runtime.send
        if isinstance(mixing, SelMix):
            held = self.setting.validation
            assert held is not None
            features = self.runtime.features(self.network, send(held.pixels))
            return [self._pair_chances(mixing, features, send(held.y), len(batches))]
        if mixing:
            return [send(rng.beta(mixing.alpha, mixing.alpha, len(batches)).astype(np.float32))]
        if self.stage.rsg == "generate":
            # The number of pairs sets a shape, so it comes from the host's copy of the labels.
            pairs = [pair_up(self.frequent[self.host_labels[rows]]) for rows in batches]
            return [torch.split(send(np.hstack(pairs)), [p.shape[1] for p in pairs], dim=1)]
        return []

    def _pair_chances(
        self, selmix: SelMix, features: Tensor, y: Tensor, n_steps: int
    ) -> Iterator[Tensor]:
        for step in range(n_steps):
            if step % selmix.refresh_steps == 0:
                with torch.no_grad():
                    gains = selmix.gains(self.network.head, features, y, len(self.counts))
                chances = selmix.pair_chances(gains)
            yield chances

    def _step(self, rows: Tensor, *extra: Tensor) -> None:
        mixing = self.stage.mixing
        self.optimiser.zero_grad()
        if isinstance(mixing, SelMix):
            loss = self._selmix_loss(len(rows), *extra)
        elif mixing:
            loss = self._mixup_loss(mixing, rows, *extra)
        elif self.stage.rsg and self.setting.rsg:
            loss = self._rsg_loss(self.setting.rsg, rows, *extra)
        else:
            loss = self._unmixed_loss(self._features(rows), rows)
        torch.autograd.backward(loss)
        self.optimiser.step()
        self._total += loss.detach()

    def _inputs(self, rows: Tensor) -> Tensor:
        images = self.network.standardise(self.stage.augment(self.setting.pixels[rows]))
        return images.contiguous(memory_format=torch.channels_last)

    def _embed(self, inputs: Tensor) -> Tensor:
        with self.runtime.autocast():
            return self.backbone(inputs).float()

    def _features(self, rows: Tensor) -> Tensor:
        if self.stored is None:
            return self._embed(self._inputs(rows))
        return self.stored[draw_within(self.first_view[rows], self.n_views[rows])]

    def _mean_loss(self, logits: Tensor, *targets: tuple[Tensor, Tensor | float]) -> Tensor:
        """Average the loss over (labels, shares), under the class weights."""
        weights = torch.stack([self.weights[y] * shares for y, shares in targets])
        losses = torch.stack([self.stage.loss(logits, y, self.counts) for y, _ in targets])
        return (weights * losses).sum() / weights.sum()

    def _unmixed_loss(self, features: Tensor, rows: Tensor, n_real: int | None = None) -> Tensor:
        logits = self.network.head(features)
        if self.lnr and self.plain:
            self.lnr.observe(logits[:n_real], rows[:n_real])
        return self._mean_loss(logits, (self.labels[rows], 1.0))

    def _mixup_loss(self, mixup: Mixup, rows: Tensor, share: Tensor) -> Tensor:
        inputs, y = self._inputs(rows), self.labels[rows]
        partners = torch.rand(len(rows), device=rows.device).argsort()
        logits = self.network.head(self._embed(inputs.lerp(inputs[partners], 1 - share)))
        shares = mixup.label_shares(share, self.counts[y], self.counts[y[partners]])
        return self._mean_loss(logits, (y, shares), (y[partners], 1 - shares))

    def _selmix_loss(self, n_pairs: int, chances: Tensor) -> Tensor:
        rows = draw_pairs(chances, self.by_class, self.counts, n_pairs)
        first, second = self._features(rows.flatten()).chunk(2)
        mixed = first.lerp(second, 0.4 * torch.rand(n_pairs, 1, device=rows.device))
        return self._unmixed_loss(mixed, rows[0])

    def _rsg_loss(self, rsg: RSG, rows: Tensor, pairs: Tensor | None = None) -> Tensor:
        inputs, y, backbone = self._inputs(rows), self.labels[rows], self.network.backbone
        with self.runtime.autocast():
            maps = backbone.early(inputs)
            extra = CLUSTER_WEIGHT * rsg.cluster_loss(maps, y, with_pairs=pairs is None)
            if pairs is not None and pairs.numel():
                made, transfer_loss = rsg.generate(maps, y, pairs)
                maps, rows = torch.cat([maps, made]), torch.cat([rows, rows[pairs[1]]])
                extra = extra + TRANSFER_WEIGHT * transfer_loss
            features = backbone.late(maps).float()
        return self._unmixed_loss(features, rows, len(y)) + extra

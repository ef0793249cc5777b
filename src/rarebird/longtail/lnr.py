"""LNR (Hu et al., Algorithm 2) for any PyTorch training loop."""

from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import ArrayLike
from torch import Tensor
from torch.utils.data import Dataset

from rarebird._types import Floats, Ints
from rarebird.methods.flips import draw_labels, flip_evidence, rates_at, threshold_for_flips
from rarebird.metrics.scores import confusion_matrix


def default_budget(counts: Ints) -> float:
    """Return how many labels to flip, from the class sizes alone.

    It is one image in 200, which is about what the paper's best runs flipped. Two caps keep flips
    from swamping tiny classes, and from disturbing classes that are nearly balanced.
    """
    counts = counts[counts > 0]
    in_small_classes = counts[counts < counts.mean()].sum()
    shortfall = (counts.max() - counts).sum()
    return float(min(counts.sum() / 200, in_small_classes / 3, shortfall / 10))


class Indexed(Dataset[tuple[Any, ...]]):
    """A dataset whose items end with their row index: (image, label) becomes (image, label, i)."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        item = self.dataset[index]
        return (*item, index) if isinstance(item, tuple | list) else (item, index)


class LNR:
    """Relabel a few images of large classes as the small classes that they resemble.

    Call it with each batch's logits and row indices, and train on the labels that it returns.
    Call `end_epoch` after each epoch: on every rank, if there are several.

    `labels` are the whole training set's class indices, and are copied. Flips apply once
    `start_epoch` epochs have ended, and are drawn anew for each epoch unless `once`. On average
    `budget` labels flip; give `threshold` instead to fix the paper's t.
    """

    def __init__(
        self,
        labels: ArrayLike | Tensor,
        start_epoch: int,
        *,
        budget: float | None = None,
        threshold: float | None = None,
        once: bool = False,
        seed: int = 0,
        process_group: Any = None,
    ) -> None:
        given = np.asarray(labels.cpu() if isinstance(labels, Tensor) else labels)
        if given.ndim != 1 or given.dtype.kind not in "iu" or (given < 0).any():
            raise ValueError("labels must hold one class index for each image: 0, 1, 2 and so on.")
        if len(np.unique(given)) < 2:
            raise ValueError("labels must hold two classes or more.")
        if budget is not None and threshold is not None:
            raise ValueError("Give budget or threshold, not both: a budget sets the threshold.")
        if budget is not None and not budget >= 0:
            raise ValueError(f"budget must be a number of flips, 0 or more; got {budget!r}.")
        if threshold is not None and np.isnan(threshold):
            raise ValueError("threshold must be a number; got NaN.")
        if start_epoch < 0:
            raise ValueError(f"start_epoch must be 0 or more; got {start_epoch!r}.")
        self.original: Ints = given.astype(np.int64)
        self._counts = np.bincount(self.original)
        self.start_epoch, self.once, self.seed = start_epoch, once, seed
        self.budget = default_budget(self._counts) if budget is None else budget
        self.threshold, self.process_group = threshold, process_group
        self.epoch = 0
        self.threshold_: float | None = None  # The t of the latest draw.
        self._labels = torch.tensor(self.original)
        # Each row's summed probabilities. They sum to 1 a visit, so no count of visits is needed.
        self._totals = torch.zeros(len(given), len(self._counts))

    def __call__(self, logits: Tensor, rows: Tensor) -> Tensor:
        """Record a batch's logits, and return its labels on the same device."""
        rows = torch.as_tensor(rows).to(logits.device, non_blocking=logits.is_cuda)
        self.observe(logits, rows)
        return self.labels_for(rows)

    @property
    def watching(self) -> bool:
        """Whether this epoch ends with a draw, so that its logits are needed."""
        return self.epoch + 1 >= self.start_epoch and not (
            self.once and self.threshold_ is not None
        )

    def observe(self, logits: Tensor, rows: Tensor) -> None:
        """Record the logits of unmixed images. A row seen several times gets its mean."""
        n_classes = len(self._counts)
        if logits.ndim != 2 or len(logits) != len(rows) or logits.shape[1] < n_classes:
            raise ValueError(
                f"logits must be ({len(rows)} rows, {n_classes} classes); "
                f"got {tuple(logits.shape)}."
            )
        self._totals = self._totals.to(logits.device)
        if self.watching:
            # A step that overflows in half precision then counts as no visit.
            scores = logits.detach()[:, :n_classes].float().softmax(dim=1).nan_to_num(0)
            self._totals.index_add_(0, rows.to(logits.device, non_blocking=logits.is_cuda), scores)

    def labels_for(self, rows: Tensor) -> Tensor:
        """Return these rows' current labels, on the device of `rows`."""
        self._labels = self._labels.to(rows.device)
        return self._labels[rows]

    def end_epoch(self) -> None:
        """Count an epoch, and draw the next one's flips if they are due."""
        if self.watching:
            self.redraw()
        self.epoch += 1

    def redraw(self) -> None:
        """Draw flips now, from the logits seen since the last draw. Unseen rows do not flip."""
        shared = dist.is_available() and dist.is_initialized()
        if shared:
            dist.all_reduce(self._totals, group=self.process_group)
        z_scores, strengths = self._evidence(self._totals.cpu().numpy().astype(np.float64))
        self.threshold_ = self.threshold
        if self.threshold_ is None:
            self.threshold_ = threshold_for_flips(z_scores, strengths, self.budget)
        rates = rates_at(z_scores, strengths, self.threshold_)
        draws = np.random.default_rng([self.seed, self.epoch]).random(rates.shape)
        present, codes = np.unique(self.original, return_inverse=True)
        drawn = torch.from_numpy(present[draw_labels(rates, codes, draws)])
        self._labels = drawn.to(self._totals.device)
        if shared:  # Ranks often have different seeds.
            dist.broadcast(self._labels, group=self.process_group, group_src=0)
        self._totals.zero_()

    def _evidence(self, totals: Floats) -> tuple[Floats, Floats]:
        """Return the z-scores and strengths for the classes that have images."""
        present, codes = np.unique(self.original, return_inverse=True)
        visits = totals.sum(axis=1, keepdims=True)
        seen = visits > 0
        if not seen.any():
            raise ValueError(
                "LNR saw no logits since its last draw. Call lnr(logits, rows) on each batch, or "
                "lnr.observe(logits, rows) in a scoring pass."
            )
        scores = totals[:, present] / np.where(seen, visits, 1)
        # Unseen rows stay, since class sizes set the strengths. They take the mean score.
        counted = seen & (codes[:, None] != np.arange(len(present)))
        means = scores.sum(axis=0, where=counted) / np.maximum(counted.sum(axis=0), 1)
        z_scores, strengths = flip_evidence(np.where(seen, scores, means), codes)
        strengths = strengths * seen
        return z_scores, strengths

    @property
    def labels(self) -> Ints:
        """Every row's current label."""
        return np.array(self._labels.cpu().numpy())

    @property
    def flipped(self) -> Ints:
        """The rows whose labels are flipped now."""
        return np.flatnonzero(self.labels != self.original)

    def flips_by_class(self) -> Ints:
        """Count the current flips, as (original class, new class)."""
        rows = self.flipped
        counts = confusion_matrix(self.original[rows], self.labels[rows], len(self._counts))
        return counts.astype(np.int64)

    def state_dict(self) -> dict[str, Any]:
        """Return what a checkpoint needs. `torch.load` reads it with `weights_only`."""
        return {
            "epoch": self.epoch,
            "threshold": None if self.threshold_ is None else float(self.threshold_),
            "original": torch.tensor(self.original),
            "labels": torch.tensor(self.labels),
            "totals": self._totals.to("cpu", copy=True),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Continue from `state_dict`'s result."""
        if not np.array_equal(state["original"].cpu().numpy(), self.original):
            raise ValueError("This state is for other labels. Use the same images, in order.")
        self.epoch, self.threshold_ = state["epoch"], state["threshold"]
        self._labels, self._totals = state["labels"].clone(), state["totals"].clone()

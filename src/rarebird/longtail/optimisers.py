"""A stage's optimiser. Rates are tensors on the device, so a replayed step sees them change."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from rarebird.longtail.recipes import Stage

_MOMENTUM = 0.9
_KERNEL_STEP = 0.2  # The length of each filter's step, at a rate of 1.
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # Jordan et al.'s quintic.


def make_optimiser(
    stage: Stage, groups: list[list[Tensor]], bfloat16: bool
) -> torch.optim.Optimizer:
    """Return the optimiser, with each group's rate at 0."""
    rate = torch.zeros((), device=groups[0][0].device)
    rated = [{"params": group, "lr": rate.clone()} for group in groups]
    if stage.optimiser == "adamw":
        return torch.optim.AdamW(rated, weight_decay=stage.weight_decay, fused=True)
    optimiser: torch.optim.Optimizer
    if stage.optimiser == "muon":
        optimiser = Muon(rated, stage.weight_decay, torch.bfloat16 if bfloat16 else torch.float32)
    else:
        optimiser = torch.optim.SGD(
            rated,
            momentum=_MOMENTUM,
            nesterov=stage.optimiser == "nesterov",
            weight_decay=stage.weight_decay,
            fused=True,
        )
    # Made now, since RSG's transfer gets no gradient from a batch that has no pairs.
    for group in groups:
        for parameter in group:
            optimiser.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    return optimiser


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, with each convolution's step made orthogonal.

    Directions that few images ask for then move as fast as those that many do. PyTorch's own Muon
    takes only matrices, and one at a time.
    """

    def __init__(self, groups: Any, weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(groups, {"weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            weights = [weight for weight in group["params"] if weight.grad is not None]
            if not weights:
                continue
            gradients = [weight.grad for weight in weights]
            momenta = [self.state[weight]["momentum_buffer"] for weight in weights]
            torch._foreach_mul_(momenta, _MOMENTUM)
            torch._foreach_add_(momenta, gradients)
            steps = torch._foreach_add(gradients, momenta, alpha=_MOMENTUM)
            orthogonalise([step for step in steps if step.ndim == 4], _KERNEL_STEP, self.dtype)
            # Scaled so that a weight decay shrinks as fast as it does under SGD's momentum.
            torch._foreach_add_(steps, weights, alpha=group["weight_decay"] / (1 - _MOMENTUM))
            torch._foreach_mul_(steps, group["lr"])
            torch._foreach_sub_(weights, steps)


def orthogonalise(kernels: list[Tensor], length: float, dtype: torch.dtype) -> None:
    """In place, set each (filters, rest) matrix's singular values to about `length`."""
    by_height = defaultdict(list)
    for kernel in kernels:
        by_height[len(kernel)].append(kernel.permute(0, 2, 3, 1))
    for batch in by_height.values():
        widths = [kernel[0].numel() for kernel in batch]
        # Columns of zeros stay zero, so matrices of one height can go together.
        matrices = torch.stack([_widened(kernel.flatten(1), max(widths)) for kernel in batch])
        matrices = F.normalize(matrices, dim=(1, 2)).to(dtype)  # type: ignore[arg-type]
        linear, cubic, quintic = _NEWTON_SCHULZ
        for _ in range(5):
            gram = matrices @ matrices.mT
            factor = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
            matrices = torch.baddbmm(matrices, factor, matrices, beta=linear)
        results = zip(matrices.float() * length, widths, batch, strict=True)
        torch._foreach_copy_(batch, [m[:, :n].reshape(kernel.shape) for m, n, kernel in results])


def _widened(matrix: Tensor, width: int) -> Tensor:
    return matrix if matrix.shape[1] == width else F.pad(matrix, (0, width - matrix.shape[1]))

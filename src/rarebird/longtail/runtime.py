"""Where a network runs, and in what precision."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from rarebird._types import Array
from rarebird.longtail.augment import as_floats
from rarebird.longtail.networks import Network

_PIXELS_A_PASS = 256 * 32 * 32


@dataclass(frozen=True)
class Runtime:
    """A device, whether the backbone computes in bfloat16, and whether training compiles it."""

    device: torch.device
    bfloat16: bool = False
    compiled: bool = False

    def __str__(self) -> str:
        on_gpu = self.device.type == "cuda"
        name = torch.cuda.get_device_name(self.device) if on_gpu else self.device.type
        return f"{name}, {self.precision}{', compiled' * self.compiled}"

    @property
    def precision(self) -> str:
        """The name of the backbone's number type."""
        return "bfloat16" if self.bfloat16 else "float32"

    def send(self, values: Array) -> Tensor:
        """Put an array on the device. Only CUDA can skip the wait: it has read the array first."""
        return torch.from_numpy(values).to(self.device, non_blocking=self.device.type == "cuda")

    def place(self, module: Any) -> None:
        """Move a module to the device, with channels last."""
        module.to(self.device, memory_format=torch.channels_last)

    def autocast(self) -> AbstractContextManager[Any]:
        """Compute in the chosen precision. bfloat16 has float32's range, so needs no scaler."""
        return torch.autocast(self.device.type, torch.bfloat16) if self.bfloat16 else nullcontext()

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Seed PyTorch for a block, and then give the caller's random state back."""
        kind = self.device.type
        others = [] if kind == "cpu" else range(torch.accelerator.device_count())
        with torch.random.fork_rng(others, device_type=kind):
            (torch.default_generator if kind == "cpu" else torch).manual_seed(seed)
            yield

    @contextmanager
    def tuned(self, fixed_shapes: bool) -> Iterator[None]:
        """Let cuDNN time its kernels for each shape, which pays if the shapes stay the same."""
        before = torch.backends.cudnn.benchmark
        torch.backends.cudnn.benchmark = fixed_shapes and not torch.backends.cudnn.deterministic
        try:
            yield
        finally:
            torch.backends.cudnn.benchmark = before

    def features(
        self,
        network: Network,
        pixels: Tensor,
        rows: Tensor | None = None,
        view: Callable[[Tensor], Tensor] = as_floats,
    ) -> Tensor:
        """Return the features of some rows, or all, leaving the network in evaluation mode."""
        network.eval()
        if rows is None:
            rows = torch.arange(len(pixels), device=pixels.device)
        parts = []
        with torch.no_grad():
            for part in torch.split(rows, max(_PIXELS_A_PASS // pixels[0, ..., 0].numel(), 32)):
                images = network.standardise(view(pixels[part].to(self.device)))
                with self.autocast():
                    parts.append(network.backbone(images).float())
        return torch.cat(parts)


def pick_runtime(device: str = "auto", precision: str = "auto", compiled: bool = False) -> Runtime:
    """Choose a GPU if there is one, and bfloat16 where the hardware computes it natively."""
    if precision not in ("auto", "float32", "bfloat16"):
        raise ValueError(f"The precision must be auto, float32 or bfloat16; got {precision!r}.")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    known = ["cuda", *gpus] * bool(gpus) + ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if device not in ("auto", *known):
        raise ValueError(f"There is no device {device!r} here. Choose from: {', '.join(known)}.")
    chosen = torch.device(known[0] if device == "auto" else device)
    bfloat16 = _has_bfloat16(chosen) if precision == "auto" else precision == "bfloat16"
    return Runtime(chosen, bfloat16, compiled)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    abilities = torch.cpu.get_capabilities()
    return device.type == "cpu" and any(map(abilities.get, ("avx512_bf16", "amx_bf16")))

"""Replaying a training step as a CUDA graph: a small network mostly waits for kernel launches."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


class Replayed:
    """A step that runs as written when its inputs' shapes are new, and after that as a graph.

    The step must read nothing back from the device, and change its state only in place.
    """

    def __init__(self, step: Callable[..., None], device: torch.device) -> None:
        self._step = step
        self._stream = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
        # No graph's result outlives its replay, so all can use the same memory.
        self._pool = torch.cuda.graph_pool_handle()
        self._seen: set[Any] = set()
        self._graphs: dict[Any, tuple[torch.cuda.CUDAGraph, list[Tensor]]] = {}

    def __call__(self, *inputs: Tensor) -> None:
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes not in self._seen:  # Whatever is built on first use must exist before a capture.
            self._seen.add(shapes)
            self._step(*inputs)
            return
        if shapes not in self._graphs:
            graph, slots = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in inputs]
            with torch.cuda.graph(graph, self._pool, self._stream):
                self._step(*slots)
            self._graphs[shapes] = graph, slots
        graph, slots = self._graphs[shapes]
        for slot, tensor in zip(slots, inputs, strict=True):
            slot.copy_(tensor)
        graph.replay()

"""Replaying a training step as a CUDA graph: a small network mostly waits for kernel launches."""

import gc
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor


class Graphs:
    """Runs a step as written when its variant or its inputs' shapes are new, and then as a graph.

    The step must read nothing back from the device, and change its state only in place. It is not
    kept: its owner keeps this, and a cycle would leave the graphs to the garbage collector.
    """

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
        # No graph's result outlives its replay, so all can use the same memory.
        self._pool = torch.cuda.graph_pool_handle()
        self._seen: set[Hashable] = set()
        self._graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, list[Tensor]]] = {}

    def run(self, step: Callable[..., None], variant: Hashable, *inputs: Tensor) -> None:
        """Take a step. `variant` stands for whatever else decides which operations it runs."""
        key = variant, *(tensor.shape for tensor in inputs)
        if key not in self._seen:
            self._seen.add(key)
            self._warm_up(step, *inputs)
            return
        if key not in self._graphs:
            graph, slots = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in inputs]
            with _no_collection(), torch.cuda.graph(graph, self._pool, self._stream):
                step(*slots)
            self._graphs[key] = graph, slots
        graph, slots = self._graphs[key]
        for slot, tensor in zip(slots, inputs, strict=True):
            slot.copy_(tensor)
        graph.replay()

    def _warm_up(self, step: Callable[..., None], *inputs: Tensor) -> None:
        """Build what is made on first use, on the capture's stream, since autograd remembers it."""
        usual = torch.cuda.current_stream(self._device)
        self._stream.wait_stream(usual)
        with torch.cuda.stream(self._stream):
            step(*inputs)
        usual.wait_stream(self._stream)


@contextmanager
def _no_collection() -> Iterator[None]:
    """Pause the garbage collector: freeing any old graph would spoil a capture."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()

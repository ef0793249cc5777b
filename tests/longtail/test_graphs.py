"""Replay on the CPU, with a stand-in graph that repeats the same operations on the same tensors."""

import gc
import weakref
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch
from tiny_images import CPU, make_images, tiny
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from rarebird import longtail as lt
from rarebird.longtail.stage import StageRun
from rarebird.longtail.training import prepare

IMAGES = make_images()
ON_THE_HOST = torch.ops.aten._local_scalar_dense.default, torch.ops.aten.lift_fresh.default


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.n_replays = [], 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation not in ON_THE_HOST and not gc.isenabled()
        result = operation(*args, **(kwargs or {}))
        if not operation.is_view and torch.Tag.inplace_view not in operation.tags:
            self.calls.append((operation, args, kwargs or {}, result))
        return result

    @torch.no_grad()
    def replay(self):
        self.n_replays += 1
        if self.n_replays == 1:  # Unlike a real capture, the recording has taken its step.
            return
        for operation, args, kwargs, result in self.calls:
            if operation.namespace == "aten":
                again = operation(*args, **kwargs)
                for old, new in zip(tree_leaves(result), tree_leaves(again), strict=True):
                    if old is not None and old is not new:
                        old.data.copy_(new)


@pytest.fixture
def graphs(monkeypatch):
    """Make every stage replay, and return weak references to its graphs."""
    made = []

    def capture(graph, pool, stream):
        made.append(weakref.ref(graph))
        return graph

    for name in ("Stream", "current_stream", "graph_pool_handle"):
        monkeypatch.setattr(torch.cuda, name, Mock())
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Recording)
    monkeypatch.setattr(torch.cuda, "graph", capture)
    monkeypatch.setattr(StageRun, "_is_replayable", lambda self: True)
    return made


@pytest.mark.parametrize(
    "name, optimiser",
    [
        ("default", "nesterov"),
        ("default", "muon"),
        *((name, "sgd") for name in ("ldam-rsg", "gcl", "mislas-remix", "mislas-selmix")),
    ],
)
def test_a_replayed_step_follows_the_rates_the_flips_and_the_batches(
    name, optimiser, graphs, monkeypatch
):
    recipe = tiny(name, 4)
    last = replace(recipe.stages[-1], epochs=4, optimiser=optimiser, flips=lt.Flips(0.5, 9))
    recipe = replace(recipe, stages=(last,))
    replayed = lt.train(IMAGES, recipe, runtime=CPU)
    assert graphs and gc.isenabled()
    monkeypatch.setattr(StageRun, "_is_replayable", lambda self: False)
    written = lt.train(IMAGES, recipe, runtime=CPU)
    assert replayed.losses[0] == pytest.approx(written.losses[0], rel=1e-3)
    assert replayed.lnr.flipped.tolist() == written.lnr.flipped.tolist()


def test_a_stages_graphs_end_with_it_and_not_in_a_later_capture(graphs):
    recipe = tiny("plain")
    run = StageRun(prepare(IMAGES, recipe, None, 0, CPU), recipe.stages[0])
    run.run_epoch()
    assert graphs[0]() is not None
    del run
    assert graphs[0]() is None

import numpy as np
import pytest
import torch

from rarebird import longtail as lt
from rarebird.longtail.optimisers import make_optimiser, orthogonalise


def test_orthogonalising_keeps_singular_vectors_and_levels_the_values():
    torch.manual_seed(0)
    kernels = [torch.randn(shape) for shape in [(4, 2, 3, 3), (4, 4, 3, 3), (6, 9, 1, 1)]]
    kernels[1] = kernels[1].contiguous(memory_format=torch.channels_last)
    before = [kernel.flatten(1).clone() for kernel in kernels]
    orthogonalise(kernels, 2.0, torch.float32)
    for old, kernel in zip(before, kernels, strict=True):
        left, _, right = torch.linalg.svd(old, full_matrices=False)
        core = left.T @ kernel.flatten(1) @ right.T / 2
        assert torch.allclose(core, core.diag().diag(), atol=1e-4)
        assert core.diag().min() > 0.6 and core.diag().max() < 1.3


def test_muon_is_nesterov_momentum_for_all_but_convolutions():
    stage = lt.Stage(1, optimiser="muon", weight_decay=0.01)
    weight = torch.nn.Parameter(torch.ones(3))
    optimiser = make_optimiser(stage, [[weight]], bfloat16=False)
    optimiser.param_groups[0]["lr"].fill_(0.1)
    expected, momentum = np.ones(3), np.zeros(3)
    for gradient in np.random.default_rng(0).normal(size=(4, 3)):
        weight.grad = torch.tensor(gradient, dtype=torch.float32)
        optimiser.step()
        momentum = 0.9 * momentum + gradient
        expected -= 0.1 * (gradient + 0.9 * momentum + 0.1 * expected)
    assert weight.detach().numpy() == pytest.approx(expected, abs=1e-6)

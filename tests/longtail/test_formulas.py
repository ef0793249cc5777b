"""Each part against its formula, written out with NumPy and loops."""

import itertools

import numpy as np
import pytest
import torch
from scipy.special import log_softmax, softmax
from tiny_images import make_images

from rarebird import longtail as lt
from rarebird.longtail.losses import effective_number_weights
from rarebird.longtail.metrics import calibration_error, shot_groups
from rarebird.longtail.mixing import draw_pairs
from rarebird.longtail.networks import Head
from rarebird.longtail.rsg import PooledConvolution, frequent_classes, pair_up
from rarebird.longtail.sampling import draw_batches

N = np.array([500.0, 80, 20, 5])
Y = np.array([0, 1, 2, 3, 3, 0])
COS = np.random.default_rng(0).uniform(-1, 1, (6, 4))
HOT = np.eye(4)[Y]


def entropy(logits):
    return -(log_softmax(logits, axis=1) * HOT).sum(axis=1)


def ours(loss, logits, counts=N):
    return pytest.approx(loss(*map(torch.tensor, (logits, Y, counts))).numpy(), rel=1e-5)


def test_logit_adjustment_ldam_smoothing_and_reweighting():
    assert entropy(COS) == ours(lt.CrossEntropy(), COS)
    assert entropy(COS + 2 * np.log(N / N.sum())) == ours(lt.CrossEntropy(2), COS)
    assert entropy(30 * (COS - HOT * 0.5 * (5 / N) ** 0.25)) == ours(lt.LDAM(), 30 * COS)
    e = (0.1 + 0.3 * np.sin(np.pi * (N - 5) / (2 * 495)))[Y]
    smoothed = (1 - e) * entropy(COS) - e / 4 * log_softmax(COS, axis=1).sum(axis=1)
    assert smoothed == ours(lt.LabelAwareSmoothing(0.4, 0.1), COS)
    weights = (1 - 0.9999) / (1 - 0.9999**N)
    found = effective_number_weights(torch.tensor(N).float()).numpy()
    assert found == pytest.approx(weights / weights.mean(), rel=1e-5)


def test_gcl():
    torch.manual_seed(0)
    noise = np.abs(np.clip(torch.randn(6, 4, dtype=torch.float64).numpy() / 3, -1, 1))
    losses = entropy(20 * (COS - 0.5 * np.log(500 / N) / np.log(100) * noise - 0.1 * HOT))
    for focal, expected in ((False, losses), (True, (1 - np.exp(-losses)) * losses)):
        torch.manual_seed(0)
        assert expected == ours(lt.GCL(20, 0.1, focal), 20 * COS)


def test_equal_classes_get_no_cloud_and_the_tails_smoothing():
    for loss in (lt.GCL(), lt.LabelAwareSmoothing()):
        assert entropy(COS) == ours(loss, COS, np.full(4, 9.0))


def test_remix_gives_the_label_to_the_smaller_class():
    own, other = torch.tensor([30.0, 10, 10, 20]), torch.tensor([10.0, 31, 30, 10])
    assert lt.ReMix().label_shares(torch.tensor(0.25), own, other).tolist() == [0, 0.25, 0.25, 0.25]
    assert lt.ReMix().label_shares(torch.tensor(0.75), own, other).tolist() == [0.75, 1, 0.75, 0.75]


@torch.no_grad()
def test_selmix_gains_and_pairs():
    torch.manual_seed(0)
    head, y = Head(5, 3, cosine=False), torch.arange(60) % 3
    features = torch.randn(60, 5) + 0.3 * head.linear.weight[y]
    z = torch.stack([features[y == k].mean(0) for k in range(3)])
    M = np.zeros((3, 3))
    np.add.at(M, (y, head(features).argmax(1)), 1 / 60)
    focus, expected = 3 * softmax(-5 * 3 * M.diagonal()), np.zeros((3, 3))
    for i, j, k, m in itertools.product(range(3), repeat=4):
        mixed = 0.8 * z[i] + 0.2 * z[j]
        step = (m == i) * z[i] @ z[k] - head(mixed[None]).softmax(1)[0, m] * (mixed @ z[k])
        expected[i, j] += focus[k] * M[k, k] * ((k == m) - 3 * M[k, m]) * float(step)
    gains = lt.SelMix(5).gains(head, features, y, 3)
    assert gains.numpy() == pytest.approx(expected, abs=1e-5)
    chances = softmax(expected / 0.1) * (expected > 0) + 1e-8
    found = lt.SelMix().pair_chances(gains)
    assert found.numpy() == pytest.approx(chances / chances.sum(), abs=1e-4)
    first, second = y[draw_pairs(found, y.argsort(), y.bincount(), 9000)]
    shares = (3 * first + second).bincount(minlength=9) / 9000
    assert shares.numpy() == pytest.approx(found.flatten().numpy(), abs=0.02)


@pytest.mark.parametrize("size", [(1, 1), (2, 5), (16, 16)])
def test_pooling_first_gives_the_mean_of_the_convolution(size):
    torch.manual_seed(0)
    layer, maps = PooledConvolution(4, 6, 3), torch.randn(2, 4, *size)
    expected = torch.conv2d(maps, layer.weight, layer.bias, padding=1).mean(dim=(2, 3))
    assert torch.allclose(layer(maps), expected, atol=1e-6)


@torch.no_grad()
def test_rsg_losses_and_new_maps():
    torch.manual_seed(0)
    rsg, maps, y = lt.RSG(4, 5, 3, hidden=6), torch.randn(6, 5, 2, 2), torch.tensor(Y)
    rsg.centres.normal_()

    def verdict(first, second, same):
        return -rsg.pair_head(torch.cat([first, second])[None]).log_softmax(1)[0, int(same)]

    cluster, offsets = 0, []
    for x, c in zip(maps, Y, strict=True):
        gamma = (rsg.assign_weight[c] @ x.mean((1, 2)) + rsg.assign_bias[c]).softmax(0)
        gaps = [x - centre[:, None, None] for centre in rsg.centres[c]]
        cluster += sum(g * gap.square().sum() for g, gap in zip(gamma, gaps, strict=True)) / 6
        offsets.append(gaps[gamma.argmax()])
    paired = sum(verdict(maps[i], maps[i + 3], Y[i] == Y[i + 3]) for i in range(3)) / 3
    assert torch.isclose(rsg.cluster_loss(maps, y, False), cluster)
    assert torch.isclose(rsg.cluster_loss(maps, y, True), cluster + paired)
    pairs = pair_up(frequent_classes(N)[Y])
    assert pairs.tolist() == [[0, 5, 0, 5], [1, 2, 3, 4]] and not pair_up(Y < 9).size
    made, loss = rsg.generate(maps, y, torch.tensor(pairs))
    for new, (frequent, rare) in zip(made, pairs.T, strict=True):
        d, u = offsets[frequent], offsets[rare]
        v = rsg.transfer(d)
        assert torch.allclose(new, maps[rare] + v, atol=1e-5)
        cosine = (v * u).sum(0) / v.norm(dim=0) / u.norm(dim=0)
        each = ((v.norm(dim=0) - d.norm(dim=0)).abs() + 1 - cosine).sum()
        loss -= (each + verdict(maps[frequent], v, False)) / 4
    assert abs(loss) < 1e-4
    with torch.enable_grad():
        made, loss = rsg.generate(maps.requires_grad_(), y, torch.tensor(pairs))
        (made.sum() + loss).backward()
    assert maps.grad is None


@torch.no_grad()
def test_resnet32_has_the_published_size_and_the_cosine_head_gives_cosines():
    network = lt.Network(lt.Architecture(), 3, 10)
    layers = [*network.backbone.parameters(), *network.head.linear.parameters()]
    assert sum(p.numel() for p in layers) == 464_154
    assert network.backbone.early(torch.rand(2, 3, 32, 32)).shape == (2, 32, 16, 16)
    head, features = Head(5, 3, cosine=True), torch.randn(4, 5)
    cosines = torch.cosine_similarity(features[:, None], head.linear.weight, dim=2)
    assert torch.allclose(head(features), 30 * cosines, atol=1e-4)


def test_schedules():
    def rates(name, epochs):
        stages = lt.RECIPES[name].stages
        every = [s.rate * s.rate_factor(e) for s in stages for e in range(s.epochs)]
        return pytest.approx([every[epoch - 1] for epoch in epochs])

    assert rates("ldam-drw", [1, 5, 160, 161, 180, 181]) == [0.02, 0.1, 0.1, 1e-3, 1e-3, 1e-5]
    assert rates("gcl", [160, 161, 181, 201, 216]) == [0.1, 0.01, 1e-3, 2e-3, 1e-3]
    assert lt.RECIPES["plain"].with_epochs(3).stages[0].rate_factor(0) == 0.2
    assert [s.epochs for s in lt.RECIPES["ldam-drw"].with_epochs(100).stages] == [80, 20]
    assert [s.epochs for s in lt.RECIPES["mislas"].with_epochs(100).stages] == [100, 10]


def test_samplers():
    y, rng = np.repeat([0, 1, 2], [900, 90, 10]), np.random.default_rng(0)
    assert len(np.unique(draw_batches("uniform", y, 128, rng))) == 7 * 128
    assert np.ptp(np.bincount(y[draw_batches("balanced", y, 100, rng).ravel()])) < 80
    rows = draw_batches("class-aware", y, 128, rng)
    assert rows.shape == (9, 128) and (np.bincount(y[rows.ravel()]) == 384).all()
    assert not np.ptp(y[rows].reshape(-1, 4), axis=1).any()
    assert np.ptp(np.bincount(rows.ravel(), minlength=1000)[990:]) <= 1


def test_augmentation_draws_every_shift_and_mirror_and_nothing_else():
    torch.manual_seed(0)
    pixels = make_images().pixels[:1]
    padded = np.pad(pixels[0], ((1, 1), (1, 1), (0, 0)))
    crops = [padded[i : i + 8, j : j + 8] for i in range(3) for j in range(3)]
    batch = torch.tensor(pixels).repeat(400, 1, 1, 1)
    for mirror, allowed in ((False, crops), (True, crops + [crop[:, ::-1] for crop in crops])):
        views = (lt.Augment(mirror)(batch) * 255).round().byte().permute(0, 2, 3, 1).numpy()
        assert {view.tobytes() for view in views} == {crop.tobytes() for crop in allowed}
    strong = lt.Augment(strong=True)(torch.cat([batch, torch.zeros_like(batch)]))
    assert strong.min() >= 0 and strong.max() <= 1 and len(strong[:400].unique(dim=0)) > 380


def test_measures():
    probabilities = np.array([[0.9, 0.1, 0], [0.9, 0.1, 0], [0.2, 0.7, 0.1], [0.5, 0.1, 0.4]])
    y, counts = np.array([0, 1, 1, 2]), np.array([90, 9, 3])
    found = lt.measure(probabilities, y, counts)
    expected = {"accuracy": 0.5, "many": 1, "medium": 0.5, "few": 0, "minority_accuracy": 0.25}
    expected |= {"majority_precision": 1 / 3, "calibration_error": (0.8 + 0.3 + 0.5) / 4}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    change = lt.confusion_change(found, lt.measure(np.eye(3)[y], y, counts))
    assert change.tolist() == [[0, 0, 0], [-1, 1, 0], [-1, 0, 1]]
    on_an_edge = np.array([[0.5, 0.5], [0.4, 0.6]])
    assert calibration_error(on_an_edge, np.array([0, 0]), 2) == pytest.approx(0.55)
    for counts, sizes in (
        (np.geomspace(5000, 50, 10), [3, 4, 3]),
        (np.geomspace(500, 5, 100), [36, 35, 29]),
        (np.repeat([500, 5], 50), [50, 0, 50]),
        (np.repeat([200, 8], [1, 9]), [1, 0, 9]),
        (np.full(4, 9), [0, 4, 0]),
    ):
        assert [group.sum() for group in shot_groups(counts.astype(int)).values()] == sizes

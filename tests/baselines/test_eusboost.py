from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import ttest_ind

from rarebird.baselines import EUSBoostClassifier, eusboost
from rarebird.baselines.chc import Problem, find_reaches, fitness, mutate, pack, search, unpack


class Table:
    """Points on a coarse grid, so that ties and duplicates abound, and the plain fitness."""

    def __init__(self, seed, n_majority, n_minority, n_winners=0):
        rng = np.random.default_rng(seed)
        self.rare = rng.permutation(np.arange(n_majority + n_minority) < n_minority)
        points = (rng.integers(6, size=(len(self.rare), 3)) + self.rare[:, None]).astype(float)
        self.distances = cdist(points, points, "sqeuclidean")
        self.distances[self.distances == 0] = np.inf
        self.winners = rng.random((n_winners, n_majority)) < 0.2
        reaches = find_reaches(points, np.flatnonzero(~self.rare), np.flatnonzero(self.rare))
        self.problem = Problem(reaches, n_minority, pack(self.winners), 1 - n_winners / 10)

    def fitness(self, bits):
        kept, n_minority = self.rare.copy(), self.rare.sum()
        kept[~self.rare] = bits
        called_rare = self.rare[np.where(kept, self.distances, np.inf).argmin(axis=1)]
        score = np.sqrt(called_rare[self.rare].mean() * (1 - called_rare[~self.rare].mean()))
        score -= 0.2 * abs(1 - bits.sum() / n_minority)
        if len(self.winners) == 0:
            return score
        gamma = self.problem.diversity
        q = max(yules_q(bits, winner) for winner in self.winners) if bits.any() else 2
        return score * 10 / (gamma * len(bits) / n_minority) - gamma * q

    def search(self, seed, n_parents=50, budget=10_000):
        found = search(self.problem, n_parents, budget, np.random.default_rng(seed))
        return unpack(found, len(self.problem.reaches))


def yules_q(a, b):
    agree, differ = (a & b).sum() * (~a & ~b).sum(), (a & ~b).sum() * (~a & b).sum()
    return (agree - differ) / (agree + differ) if agree + differ else 0


def naive_search(table, n_parents, budget, rng):
    """Return the best fitness of CHC run one generation at a time."""
    n = len(table.problem.reaches)
    won, chosen = np.empty(table.problem.reaches.shape[1], np.uint64), np.empty(n + 3, np.uint64)

    def scored(chromosomes):
        return [(fitness(pack(bits), table.problem, won, chosen)[0], bits) for bits in chromosomes]

    def best(candidates):
        return sorted(candidates, key=lambda candidate: -candidate[0])[:n_parents]

    parents, threshold = best(scored(rng.random((n_parents, n)) < 0.5)), n // 4
    while budget > 0:
        children = []
        for i, j in rng.permutation(n_parents).reshape(-1, 2):
            a, b = parents[i][1], parents[j][1]
            if (a != b).sum() // 2 > threshold:
                picked, passed = (a != b) & (rng.random(n) < 0.5), rng.random(n) < 0.25
                children += scored(np.where(picked, ~own & passed, own) for own in (a, b))
        budget -= len(children)
        if all(score < parents[-1][0] for score, _ in children):
            threshold -= 1
        parents = best(children + parents)
        if threshold <= 0 and budget > 0:
            redrawn, fresh = rng.random((2, n_parents - 1, n))
            parents = best(
                scored(np.where(redrawn < 0.35, fresh < 0.25, parents[0][1])) + parents[:1]
            )
            budget, threshold = budget - n_parents + 1, int(0.35 * 0.65 * n)
    return parents[0][0]


@pytest.mark.parametrize("shape", [(5, 4, 0), (64, 64, 1), (65, 9, 0), (700, 70, 4), (130, 20, 9)])
def test_fitness_is_that_of_a_plain_nearest_neighbour(shape):
    table, rng = Table(0, *shape), np.random.default_rng(1)
    won = np.empty(table.problem.reaches.shape[1], np.uint64)
    for density in (0, 0.02, 0.1, 0.3, 0.5, 1):
        bits = rng.random(shape[0]) < density
        score, size = fitness(pack(bits), table.problem, won, np.empty(len(bits) + 3, np.uint64))
        assert (score, size) == (pytest.approx(table.fitness(bits), abs=1e-12), bits.sum())


@pytest.mark.parametrize("n_winners", [0, 3])
def test_finds_the_optimum_of_a_problem_small_enough_to_enumerate(n_winners):
    table = Table(2, 11, 4, n_winners)
    optimum = max(table.fitness(np.array(bits)) for bits in product([False, True], repeat=11))
    assert table.fitness(table.search(0)) == pytest.approx(optimum)


@pytest.mark.parametrize("budget", [40, 500])
def test_searches_as_well_as_the_naive_twin_and_no_better(budget):
    table, rng = Table(3, 120, 15), np.random.default_rng(0)
    theirs = [naive_search(table, 10, budget, rng) for _ in range(50)]
    ours = [table.fitness(table.search(seed, 10, budget)) for seed in range(200)]
    assert ttest_ind(ours, theirs, equal_var=False).pvalue > 0.01


@pytest.mark.parametrize(("before", "after"), [(False, 0.35 * 0.25), (True, 1 - 0.35 * 0.75)])
def test_a_restart_redraws_its_share_of_the_bits(before, after):
    usable = pack(np.ones(200_001, bool))
    copy = np.empty_like(usable)
    mutate(pack(np.full(200_001, before)), copy, usable, np.array([7], np.uint64))
    assert unpack(copy, 200_001).mean() == pytest.approx(after, abs=0.003)
    assert not (copy & ~usable).any()


def test_never_returns_an_empty_choice():
    table = Table(0, 1, 1)
    assert all(table.search(seed, 2, 0).any() for seed in range(20))


def test_rounds_are_about_balanced_and_differ():
    X, y = np.random.default_rng(0).normal(size=(400, 3)), np.arange(400) < 30
    samples = EUSBoostClassifier(random_state=0).fit(X, y).estimators_samples_
    assert len({tuple(rows) for rows in samples}) == 10
    for rows in samples:
        assert y[rows].sum() == 30
        assert 15 <= (~y[rows]).sum() <= 45


@pytest.mark.filterwarnings("error")
def test_warns_or_refuses_before_any_long_work(monkeypatch):
    monkeypatch.delattr(eusboost, "find_reaches")
    rows = np.arange(250_000)
    with pytest.raises(UserWarning, match=r"roughly [\d.,]+ minute"):
        EUSBoostClassifier().fit(rows[:60_000, None], rows[:60_000] % 20 == 0)
    with pytest.raises(ValueError, match="7 GB"):
        EUSBoostClassifier().fit(rows[:, None], rows % 20 == 0)

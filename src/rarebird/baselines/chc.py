"""EUSBoost's CHC search (Eshelman, 1991) for the majority rows that serve 1-NN best.

A chromosome has a bit for each majority row. The minority is always kept, so 1-NN calls a row
"majority" exactly when some chosen row is nearer to it than the nearest minority row. Which rows
a majority row would win in that way never changes, and is stored once as a bit set, its reach.
Classifying the whole table is then an OR of the chosen rows' reaches, and two bit counts.
"""

import math
from typing import NamedTuple

import numpy as np

from rarebird._compiled import kernel, parallel_map, row_blocks
from rarebird._types import Array, Floats, Ints, Mask
from rarebird.learners.lanes import count_bits, lowest_bit
from rarebird.scoring.stored_rows import squared_distances

_IMBALANCE_PENALTY = 0.2
# A restart redraws this share of the bits: 0.35, as the numerator of a binary fraction.
_REDRAWN, _REDRAWN_DIGITS = 22_938, 16
_RESTART_THRESHOLD = 0.35 * 0.65
_ONE = np.uint64(1)


class Problem(NamedTuple):
    """What a chromosome's fitness depends on.

    reaches: (majority rows, words). The majority's own bits come first, then from a fresh word
        the minority's.
    winners: (earlier rounds, words) chromosomes to differ from. diversity: how much that counts.
    """

    reaches: Array
    n_minority: int
    winners: Array
    diversity: float


def n_words(n_bits: int) -> int:
    """Return how many 64-bit words hold this many bits."""
    return -(-n_bits // 64)


def pack(bits: Mask) -> Array:
    """Turn the last axis into 64-bit words, with bit i of the whole at bit i % 64 of its word."""
    padded = np.zeros((*bits.shape[:-1], 64 * n_words(bits.shape[-1])), bool)
    padded[..., : bits.shape[-1]] = bits
    return np.packbits(padded, axis=-1, bitorder="little").view("<u8")


def unpack(words: Array, n_bits: int) -> Mask:
    """Undo `pack` for one chromosome."""
    return np.unpackbits(words.view(np.uint8), count=n_bits, bitorder="little").astype(bool)


def find_reaches(points: Floats, majority: Ints, minority: Ints) -> Array:
    """Return `Problem.reaches`. A row at distance 0 is no neighbour; the earlier row wins a tie."""
    parts = (majority, minority)
    rows = np.concatenate([np.resize(part, 64 * n_words(len(part))) for part in parts])
    coordinates = np.ascontiguousarray(points[rows].T)
    radii, rivals = np.full(len(rows), np.inf), np.zeros(len(rows), np.int64)
    _nearest_minority(points, coordinates, minority, radii, rivals)
    reaches = np.empty((len(majority), len(rows) // 64), np.uint64)

    def fill(block: slice) -> None:
        _mark_reaches(points, coordinates, majority[block], radii, rivals, reaches[block])

    parallel_map(fill, row_blocks(len(majority), 512))
    reaches &= np.concatenate([pack(np.ones(len(part), bool)) for part in parts])
    return reaches


@kernel
def _nearest_minority(
    points: Floats, coordinates: Floats, minority: Ints, radii: Floats, rivals: Ints
) -> None:
    squares, scales = np.empty(len(radii), np.float64), np.ones(len(coordinates))
    for row in minority:
        squared_distances(points[row], coordinates, scales, squares)
        for i in range(len(radii)):
            if 0 < squares[i] < radii[i]:
                radii[i], rivals[i] = squares[i], row


@kernel
def _mark_reaches(
    points: Floats, coordinates: Floats, rows: Ints, radii: Floats, rivals: Ints, reaches: Array
) -> None:
    squares, scales = np.empty(len(radii), np.float64), np.ones(len(coordinates))
    for place, row in enumerate(rows):
        squared_distances(points[row], coordinates, scales, squares)
        for word in range(reaches.shape[1]):
            bits = np.uint64(0)
            for bit in range(64):
                i = np.uint64(64 * word + bit)
                nearer = (squares[i] < radii[i]) | ((squares[i] == radii[i]) & (row < rivals[i]))
                bits |= np.uint64(nearer & (squares[i] > 0)) << np.uint64(bit)
            reaches[place, word] = bits


@kernel
def _random_word(state: Array) -> np.uint64:
    """SplitMix64. The search spends random bits by the word, which a Generator is slow to give."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    word = state[0]
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.uint64(word ^ (word >> np.uint64(31)))


@kernel
def fitness(chromosome: Array, problem: Problem, won: Array, chosen: Array) -> tuple[float, int]:
    """Return a chromosome's fitness and its number of rows.

    `won`, as long as a reach, and `chosen`, three longer than the majority, are scratch.
    """
    reaches, n_minority, winners, diversity = problem
    n_majority, size = len(reaches), 0
    for word in range(len(chromosome)):
        bits = chromosome[word]
        while bits:
            chosen[size] = 64 * word + lowest_bit(bits)
            bits &= bits - _ONE
            size += 1
    for word in range(len(won)):
        won[word] = 0
    # Taking four reaches at a time saves most stores; repeating one changes no OR.
    chosen[size] = chosen[size + 1] = chosen[size + 2] = chosen[0]
    for i in range(0, size, 4):
        a, b, c, d = chosen[i], chosen[i + 1], chosen[i + 2], chosen[i + 3]
        for word in range(len(won)):
            won[word] |= reaches[a, word] | reaches[b, word] | reaches[c, word] | reaches[d, word]
    true_negatives = false_negatives = 0
    for word in range(len(chromosome)):
        true_negatives += count_bits(won[word])
    for word in range(len(chromosome), len(won)):
        false_negatives += count_bits(won[word])
    score = math.sqrt(true_negatives / n_majority * (1 - false_negatives / n_minority))
    score -= _IMBALANCE_PENALTY * abs(1 - size / n_minority)
    if len(winners) == 0:
        return score, size

    likeness = -1.0 if size else 2.0  # Yule's Q with the most similar earlier winner.
    for earlier in range(len(winners)):
        both = theirs = 0
        for word in range(len(chromosome)):
            both += count_bits(winners[earlier, word] & chromosome[word])
            theirs += count_bits(winners[earlier, word])
        agree = both * (n_majority - size - theirs + both)
        differ = (size - both) * (theirs - both)
        q = (agree - differ) / (agree + differ) if agree + differ else 0.0
        likeness = q if q > likeness else likeness
    return score * 10 * n_minority / (diversity * n_majority) - diversity * likeness, size


@kernel
def _breed(pool: Array, order: Ints, threshold: int, couples: Ints, state: Array) -> int:
    """Pair the parents at random. Returns how many children that put into the spare slots."""
    n_parents, n_children = len(couples), 0
    for i in range(n_parents):
        j = np.int64(((_random_word(state) >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32))
        couples[i] = couples[j]
        couples[j] = order[i]
    for i in range(0, n_parents - 1, 2):
        mother, father = np.uint64(couples[i]), np.uint64(couples[i + 1])
        distance = 0
        for word in range(pool.shape[1]):
            distance += count_bits(pool[mother, word] ^ pool[father, word])
        if distance // 2 <= threshold:
            continue
        daughter = np.uint64(order[n_parents + n_children])
        son = np.uint64(order[n_parents + n_children + 1])
        n_children += 2
        for word in range(pool.shape[1]):
            hers, his = pool[mother, word], pool[father, word]
            # Half of the differing bits leave their holder; a quarter of those reach the other.
            moved = (hers ^ his) & _random_word(state)
            arrived = moved & _random_word(state) & _random_word(state)
            pool[daughter, word] = (hers & ~moved) | (arrived & his)
            pool[son, word] = (his & ~moved) | (arrived & hers)
    return n_children


@kernel
def mutate(best: Array, copy: Array, usable: Array, state: Array) -> None:
    """Fill `copy` with `best`, but redraw 35% of its bits, each as 1 with a chance of a quarter."""
    for word in range(len(best)):
        redrawn = np.uint64(0)
        for digit in range(_REDRAWN_DIGITS):
            coins = _random_word(state)
            redrawn = redrawn | coins if (_REDRAWN >> digit) & 1 else redrawn & coins
        fresh = redrawn & _random_word(state) & _random_word(state)
        copy[word] = (best[word] & ~redrawn) | (fresh & usable[word])


@kernel
def _evolve(problem: Problem, pool: Array, usable: Array, budget: int, state: Array) -> int:
    """Evolve the first half of `pool`. Returns the slot of the fittest that has rows, or -1."""
    n_parents, n_majority = len(pool) // 2, len(problem.reaches)
    won, chosen = np.empty(problem.reaches.shape[1], np.uint64), np.empty(n_majority + 3, np.uint64)
    scores, sizes = np.empty(len(pool), np.float64), np.empty(len(pool), np.int64)
    couples = np.empty(n_parents, np.int64)
    # Slots of the pool: the parents from the fittest down, then the spare ones.
    order = np.arange(len(pool))
    first_new, stop = 0, n_parents
    threshold, spent = n_majority // 4, -n_parents
    while True:
        for place in range(first_new, stop):
            slot = order[place]
            scores[slot], sizes[slot] = fitness(pool[slot], problem, won, chosen)
        spent += stop - first_new
        improved = False
        for place in range(first_new, stop):
            slot = order[place]
            while place and scores[order[place - 1]] <= scores[slot]:
                order[place] = order[place - 1]
                place -= 1
            order[place] = slot
            improved |= place < n_parents
        if spent >= budget:
            break
        threshold -= not improved
        # Two parents differ in at most twice the larger one's rows. Skip the barren generations.
        largest = 0
        for place in range(n_parents):
            largest = sizes[order[place]] if sizes[order[place]] > largest else largest
        threshold = largest if largest < threshold else threshold
        if threshold <= 0 and first_new == n_parents:
            for place in range(1, n_parents):
                mutate(pool[order[0]], pool[order[place]], usable, state)
            first_new, stop, threshold = 1, n_parents, int(_RESTART_THRESHOLD * n_majority)
        else:
            first_new, stop = n_parents, n_parents + _breed(pool, order, threshold, couples, state)
    for place in range(n_parents):
        if sizes[order[place]]:
            return int(order[place])
    return -1


def search(problem: Problem, n_parents: int, budget: int, rng: np.random.Generator) -> Array:
    """Return the fittest chromosome found in about `budget` evaluations. It is never empty."""
    usable = pack(np.ones(len(problem.reaches), bool))
    pool = rng.integers(2**64, size=(2 * n_parents, len(usable)), dtype=np.uint64) & usable
    state = rng.integers(2**64, size=1, dtype=np.uint64)
    slot = _evolve(problem, pool, usable, budget, state)
    return usable if slot < 0 else pool[slot]

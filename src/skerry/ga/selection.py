"""Selection. Each kernel draws `wanted` parents from the first `pool` individuals into `shop.parents`."""

import numpy as np

from skerry.ga.state import Breeder, Workshop
from skerry.jit.compiler import inline
from skerry.jit.lanes import LANES, lane_numbers, splat, store, to_reals, where
from skerry.jit.machine import as_indices, as_reals, as_words, pick
from skerry.jit.streams import below, counters, fill_below, next_words, two_below
from skerry.jit.structs import Indices, Reals, Word


@inline
def shuffle(key: Word, start: int, draws: Indices, order: Indices, count: int) -> None:
    """A uniform permutation of 0..count-1, by the inside-out form of Fisher and Yates, from word `start` on."""
    state, bounds, words = counters(key, start), lane_numbers() * 2 + 1, as_words(draws)
    for i in range(0, (count + 1) >> 1, LANES):
        random, state = next_words(state)
        store(words, i, two_below(random, bounds, bounds + 1))
        bounds += 2 * LANES
    for i in range(count):
        j = draws[i]
        order[i] = order[j]
        order[j] = i


@inline
def _compete(score: Reals, entrants: Indices, size: int, winners: Indices, count: int) -> None:
    """Hold tournaments among neighbours. The first of equals wins, which is fair since the order is random."""
    if size == 2:
        for i in range(count):
            first, second = entrants[2 * i], entrants[2 * i + 1]
            winners[i] = pick(score[second] > score[first], second, first)
        return
    for i in range(count):
        winners[i] = entrants[size * i]
    for j in range(1, size):
        for i in range(count):
            first, second = winners[i], entrants[size * i + j]
            winners[i] = pick(score[second] > score[first], second, first)


def tournament(shop: Workshop, breeder: Breeder, key: Word, score: Reals, pool: int, wanted: int) -> None:
    """Without replacement: shuffle, compare neighbours, drop the leftovers, and repeat until there are enough."""
    size, done, start = breeder.tournament_size, 0, 0
    each = pool >> 1 if size == 2 else pool // size
    while done < wanted:
        shuffle(key, start, shop.draws, shop.tied, pool)
        _compete(score, shop.tied, size, shop.parents + done, min(each, wanted - done))
        done += each
        start += (pool + 1) >> 1


def tournament_with_replacement(
    shop: Workshop, breeder: Breeder, key: Word, score: Reals, pool: int, wanted: int
) -> None:
    size, done = breeder.tournament_size, 0
    # Large tournaments are drawn an even number at a time, so that each lot starts on a whole word.
    each = wanted if wanted * size <= shop.draw_room else (shop.draw_room // size) & -2
    while done < wanted:
        count = min(each, wanted - done)
        fill_below(key, (done * size) >> 1, pool, shop.draws, count * size)
        _compete(score, shop.draws, size, shop.parents + done, count)
        done += count


def rank(shop: Workshop, breeder: Breeder, key: Word, score: Reals, pool: int, wanted: int) -> None:
    """Linear ranking with no sort: rank r is the better half of r of the n(n+1)/2 pairs, a pair of itself included."""
    state, words = counters(key, 0), as_words(shop.draws)
    for i in range(0, wanted, LANES):
        random, state = next_words(state)
        first, second = below(random, np.uint64(pool)), below(random >> 32, np.uint64(pool + 1))
        store(words, i, first | (where(second == pool, first, second) << 32))
    _compete(score, shop.draws, 2, shop.parents, wanted)


@inline
def _sector(angle: float, sectors_per_unit: float, sectors: int) -> int:
    sector = angle * sectors_per_unit
    return int(sector if sector < sectors else sectors)


def proportional(shop: Workshop, breeder: Breeder, key: Word, score: Reals, pool: int, wanted: int) -> None:
    """The roulette wheel. If all fitness is zero it is uniform.

    The wheel is cut into equal sectors, and a guide tells how many individuals end before each (Chen and Asau 1974).
    """
    wheel, guide, spins = as_reals(shop.scratch), as_indices(shop.scratch + shop.stride), as_reals(shop.draws)
    parents, total = shop.parents, 0.0
    for i in range(pool):
        total += score[i]
        wheel[i] = total
    if total == 0:
        fill_below(key, 0, pool, parents, wanted)
        return
    state, per_unit = counters(key, 0), pool / total
    for i in range(0, wanted, LANES):
        random, state = next_words(state)
        # With 52 bits a spin stays under the total, so a last individual of no fitness is never drawn.
        store(spins, i, (to_reals((random >> 12) - 2**51) + 2.0**51) * 2.0**-52 * total)
    for i in range(0, pool + 2, LANES):
        store(guide, i, splat(0))
    for i in range(pool - 1):
        guide[_sector(wheel[i], per_unit, pool) + 1] = i + 1
    before = guide[0]
    for i in range(pool + 1):
        before = guide[i] = max(before, guide[i])
    wheel[pool - 1] = np.nan  # No spin passes this.
    for i in range(wanted):
        spin = spins[i]
        parent = np.int64(guide[_sector(spin, per_unit, pool)])
        parent += wheel[parent] <= spin
        parent += wheel[parent] <= spin  # Two steps are nearly always enough, and need no branch.
        while wheel[parent] <= spin:
            parent += 1
        parents[i] = parent


SELECTIONS = {
    "tournament": tournament,
    "tournament-with-replacement": tournament_with_replacement,
    "proportional": proportional,
    "rank": rank,
}

"""Choosing the best or the worst few of a population, without sorting it."""

import numpy as np

from skerry.ga.state import Workshop, scores
from skerry.jit.compiler import inline, routine
from skerry.jit.lanes import (
    LANES,
    bit_patterns,
    gather,
    inside,
    lane_numbers,
    larger,
    largest,
    load,
    smaller,
    smallest,
    splat,
    store,
    top_bits,
    total,
    where,
)
from skerry.jit.machine import as_counts, lowest_bit
from skerry.jit.structs import Counts, Reals, Words

BEST, WORST = 0, -1
_MOST, _LEAST = 2**63 - 1, -(2**63)


@inline
def top_score(score: Reals, count: int) -> float:
    top = splat(-np.inf)
    for i in range(0, count, LANES):
        top = larger(top, where(inside(i, count), load(score, i), -np.inf))
    return float(largest(top))


@inline
def first_with(score: Reals, value: float) -> int:
    """The first individual that has this score. One must."""
    i = 0
    while top_bits(load(score, i) == value) == 0:
        i += LANES
    return int(i + lowest_bit(top_bits(load(score, i) == value)))


@inline
def _cutoff(keys: Counts, count: int, wanted: int) -> int:
    """The `wanted`-th highest key, by bisection. Each pass also moves the new bound on to a key that is present."""
    highs, lows = splat(_LEAST), splat(_MOST)
    for i in range(0, count, LANES):
        lanes = where(inside(i, count), load(keys, i), keys[0])
        highs, lows = larger(highs, lanes), smaller(lows, lanes)
    high, low = largest(highs), smallest(lows)
    while wanted > 1 and low < high:
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        above, highs, lows = splat(0), splat(low), splat(high)
        for i in range(0, count, LANES):
            lanes = where(inside(i, count), load(keys, i), low)
            higher = lanes > middle
            above -= higher
            highs, lows = larger(highs, where(higher, low, lanes)), smaller(lows, where(higher, lanes, high))
        if total(above) >= wanted:
            low = smallest(lows)
        else:
            high = largest(highs)
    return int(high)


@routine
def choose(shop: Workshop, table: Words, count: int, wanted: int, end: int, by_genotype: bool) -> None:
    """Put the `wanted` BEST or WORST individuals in `shop.chosen`.

    Those that tie at the cutoff go by the lowest genotype, if asked, and then by their place in the table.
    """
    keys, chosen, tied, score = as_counts(shop.scratch), shop.chosen, shop.tied, scores(shop, table)
    for i in range(0, count, LANES):
        # Whole numbers in the order of the reals; adding zero makes both zeros the same.
        pattern = bit_patterns(load(score, i) + 0.0)
        store(keys, i, pattern ^ ((pattern < 0) & _MOST) ^ end)
        store(tied, i, lane_numbers() + i)
    found, w = 0, shop.words if by_genotype else 0
    while True:
        cutoff, still = _cutoff(keys, count, wanted - found), 0
        for i in range(count):
            individual, key = tied[i], keys[i]
            chosen[found] = tied[still] = individual
            found += key > cutoff
            still += key == cutoff
        count = still
        if w == 0 or found + count == wanted:
            break
        w -= 1
        for i in range(0, count, LANES):
            store(keys, i, gather(table + w * shop.stride, tied + i, 1) ^ _MOST)
    for i in range(wanted - found):
        chosen[found + i] = tied[i]

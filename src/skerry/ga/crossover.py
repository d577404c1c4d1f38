"""Crossover. Each kernel makes the children of `pairs` pairs of neighbours in `shop.parents`."""

from typing import Any

import numpy as np

from skerry.ga.state import CROSSING, CROSSOVER, Breeder, DemeState, Workshop, stream
from skerry.jit.compiler import inline
from skerry.jit.lanes import LANES, gather, interleave, larger, load, splat, store, where
from skerry.jit.streams import CERTAIN, below, counters, next_words
from skerry.jit.structs import Indices, Words


@inline
def _swap(row: Words, parents: Indices, mask: Any, children: Words, pair: int, both: bool) -> None:
    """One word of four pairs: exchange the masked bits. The parents' order is random, so one child may be the first."""
    first, second = gather(row, parents + 2 * pair, 2), gather(row, parents + (2 * pair + 1), 2)
    swapped = (first ^ second) & mask
    if both:
        low, high = interleave(first ^ swapped, second ^ swapped)
        store(children, 2 * pair, low)
        store(children, 2 * pair + LANES, high)
    else:
        store(children, pair, first ^ swapped)


@inline
def _crossed(breeder: Breeder, state: Any) -> tuple[Any, Any]:
    """The mask of those of four pairs that are crossed."""
    if breeder.crossover_chance == CERTAIN:
        return splat(-1), state
    random, state = next_words(state)
    return (random >> 2) < breeder.crossover_chance, state


@inline
def _from_bit(place: Any) -> Any:
    """The bits of a word from `place` on, which may lie before or beyond it."""
    return where(place > 63, 0, splat(-1) << larger(place, 0))


def at_cuts(shop: Workshop, breeder: Breeder, deme: DemeState, source: Words, target: Words, pairs: int) -> None:
    """Swap the bits between two cuts in 0..L-1, or from one cut in 1..L-1 to the end, or with no cut none."""
    bits, stride, parents, cuts, both = shop.bits, shop.stride, shop.parents, breeder.cuts, breeder.both_children
    starts, ends = shop.scratch, shop.scratch + stride
    state, coins = counters(stream(deme, CROSSOVER), 0), counters(stream(deme, CROSSING), 0)
    for i in range(0, pairs, LANES):
        random, state = next_words(state)
        if cuts == 2:
            start, end = below(random, np.uint64(bits)), below(random >> 32, np.uint64(bits))
        else:
            start, end = below(random, np.uint64(bits - 1)) + 1, splat(bits)
        crossed, coins = _crossed(breeder, coins)
        store(starts, i, start & crossed)
        store(ends, i, end & crossed)
    for w in range(shop.words):
        row, children = source + w * stride, target + w * stride
        for i in range(0, pairs, LANES):
            mask = _from_bit(load(starts, i) - 64 * w) ^ _from_bit(load(ends, i) - 64 * w)
            _swap(row, parents, mask, children, i, both)


def uniform(shop: Workshop, breeder: Breeder, deme: DemeState, source: Words, target: Words, pairs: int) -> None:
    """Swap each bit with chance one half."""
    stride, parents, masks, both = shop.stride, shop.parents, shop.scratch, breeder.both_children
    key, coins = stream(deme, CROSSOVER), counters(stream(deme, CROSSING), 0)
    for i in range(0, pairs, LANES):
        crossed, coins = _crossed(breeder, coins)
        store(masks, i, crossed)
    for w in range(shop.words):
        row, children, state = source + w * stride, target + w * stride, counters(key, w * pairs)
        for i in range(0, pairs, LANES):
            random, state = next_words(state)
            _swap(row, parents, random & load(masks, i), children, i, both)


# Each with its number of cuts. No crossover is any crossover that never happens.
CROSSOVERS = {"two-point": (at_cuts, 2), "one-point": (at_cuts, 1), "uniform": (uniform, 0), "none": (at_cuts, 0)}

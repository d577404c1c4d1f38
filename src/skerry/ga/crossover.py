"""Crossover. Each kernel makes the children of `pairs` pairs of neighbours in `shop.parents`."""

from typing import Any

import numpy as np

from skerry.ga.state import CROSSING, CROSSOVER, Breeder, DemeState, Workshop, stream
from skerry.jit.compiler import inline
from skerry.jit.lanes import LANES, evens_and_odds, gather, halves_less, load, ones_from, splat, store, swap_middle
from skerry.jit.streams import CERTAIN, LOW_HALF, counters, next_words, two_below
from skerry.jit.structs import Indices, Words


@inline
def _swap(row: Words, parents: Indices, mask: Any, children: Words, pair: int, both: bool) -> None:
    """One word of four pairs: exchange the masked bits. The parents' order is random, so one child may be the first."""
    first, second = gather(row, parents + 2 * pair, 2), gather(row, parents + (2 * pair + 1), 2)
    if both:
        first, second = swap_middle(first), swap_middle(second)
        swapped = (first ^ second) & swap_middle(mask)
        low, high = evens_and_odds(first ^ swapped, second ^ swapped)
        store(children, 2 * pair, low)
        store(children, 2 * pair + LANES, high)
    else:
        store(children, pair, first ^ ((first ^ second) & mask))


@inline
def _spare_some(breeder: Breeder, deme: DemeState, choices: Words, pairs: int) -> None:
    """Clear the word of each pair that is not to be crossed."""
    if breeder.crossover_chance < CERTAIN:
        chance, state = breeder.crossover_chance, counters(stream(deme, CROSSING), 0)
        for i in range(0, pairs, LANES):
            random, state = next_words(state)
            store(choices, i, load(choices, i) & ((random >> 2) < chance))


@inline
def _swap_segments(shop: Workshop, source: Words, target: Words, pairs: int, both: bool) -> None:
    stride, parents, cuts = shop.stride, shop.parents, shop.scratch
    for w in range(shop.words):
        row, children = source + w * stride, target + w * stride
        for i in range(0, pairs, LANES):
            ends = halves_less(load(cuts, i), 64 * w)
            _swap(row, parents, ones_from(ends & LOW_HALF) ^ ones_from(ends >> 32), children, i, both)


def at_cuts(shop: Workshop, breeder: Breeder, deme: DemeState, source: Words, target: Words, pairs: int) -> None:
    """Swap the bits between two cuts in 0..L-1, or from one cut in 1..L-1 to the end. A pair's cuts share a word."""
    bits, cuts, state = np.uint64(shop.bits), shop.scratch, counters(stream(deme, CROSSOVER), 0)
    first, second, offsets = bits, bits, np.uint64(0)
    if breeder.cuts == 1:
        first, second, offsets = bits - np.uint64(1), np.uint64(0), bits << np.uint64(32) | np.uint64(1)
    for i in range(0, pairs, LANES):
        random, state = next_words(state)
        store(cuts, i, two_below(random, first, second) + offsets)
    _spare_some(breeder, deme, cuts, pairs)
    # Two copies of the hot loop, so that neither has to ask.
    if breeder.both_children:
        _swap_segments(shop, source, target, pairs, True)
    else:
        _swap_segments(shop, source, target, pairs, False)


def uniform(shop: Workshop, breeder: Breeder, deme: DemeState, source: Words, target: Words, pairs: int) -> None:
    """Swap each bit with chance one half."""
    stride, parents, masks, both = shop.stride, shop.parents, shop.scratch, breeder.both_children
    key = stream(deme, CROSSOVER)
    for i in range(0, pairs, LANES):
        store(masks, i, splat(-1))
    _spare_some(breeder, deme, masks, pairs)
    for w in range(shop.words):
        row, children, state = source + w * stride, target + w * stride, counters(key, w * pairs)
        for i in range(0, pairs, LANES):
            random, state = next_words(state)
            _swap(row, parents, random & load(masks, i), children, i, both)


# Each with its number of cuts. No crossover is any crossover that never happens.
CROSSOVERS = {"two-point": (at_cuts, 2), "one-point": (at_cuts, 1), "uniform": (uniform, 0), "none": (at_cuts, 0)}

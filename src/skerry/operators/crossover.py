"""Crossover of bit strings. Each kernel makes the children of `pairs` pairs of neighbours in `ctx.parents`."""

from typing import Any

import numpy as np

from skerry.demes.state import Context
from skerry.jit.compiler import bind, inline
from skerry.jit.lanes import evens_and_odds, halves_less, interleave, ones_from, store, swap_middle
from skerry.jit.loops import short_range
from skerry.jit.machine import as_words
from skerry.jit.memory import PADDING
from skerry.jit.native_lanes import HAS_AVX512, LANES, load, splat
from skerry.jit.pairs import hold, look_up_parents, parent_lanes
from skerry.jit.streams import CERTAIN, counters, next_words, threshold, two_below
from skerry.jit.structs import Kernel, Struct, Word, Words

Crossover = Kernel[[Context, Word, Word, Words, Words, int]]
"""It takes the keys of the streams that decide whether and where to cross, the `source`, the `target` and `pairs`."""


class CrossoverParams(Struct):
    cuts: int
    threshold: int
    """The probability that a pair is crossed."""
    both_children: bool


@inline
def _swap(parents: tuple[Any, Any], mask: Any, children: Words, pair: int, pairs: int, both: bool) -> None:
    """Exchange the masked bits in one word of some pairs. The parents' order is random, so one child is the first.

    The pairs are in the order of `parent_lanes`, as is all that this file keeps in `ctx.scratch`.
    """
    first, second = parents
    swapped = (first ^ second) & mask
    first, second = first ^ swapped, second ^ swapped
    if not both:
        store(children, pair, first if HAS_AVX512 else swap_middle(first))
        return
    low, high = interleave(first, second) if HAS_AVX512 else evens_and_odds(first, second)
    store(children, 2 * pair, low)
    if 2 * LANES <= PADDING or 2 * pair + LANES < 2 * pairs:  # The padding may have room for only one vector.
        store(children, 2 * pair + LANES, high)


@inline
def copy_parents(ctx: Context, source: Words, target: Words, pairs: int, both: bool) -> None:
    """Make each child a copy of its own parent, whatever the encoding.

    Args:
        ctx: It has the parents.
        source: Their table.
        target: The children's table.
        pairs: The number of pairs.
        both: Whether a pair has two children, or only that of its first parent.
    """
    stride = ctx.stride
    for w in short_range(ctx.genome_words):
        row, children = hold(source + w * stride, stride), target + w * stride
        for i in short_range(pairs, LANES):
            _swap(look_up_parents(row, as_words(ctx.parents) + i), splat(0), children, i, pairs, both)


@inline
def _clear_uncrossed(params: CrossoverParams, key: Word, choices: Words, pairs: int) -> None:
    """Clear the word of each pair that is not to be crossed."""
    limit = params.threshold
    if limit < CERTAIN:
        state = counters(key, 0, parent_lanes())
        for i in short_range(pairs, LANES):
            random, state = next_words(state)
            store(choices, i, load(choices, i) & ((random >> 2) < limit))


@inline
def _swap_segments(ctx: Context, source: Words, target: Words, pairs: int, both: bool) -> None:
    stride = ctx.stride
    parents = as_words(ctx.parents)
    cuts = ctx.scratch
    for w in short_range(ctx.genome_words):
        row, children = hold(source + w * stride, stride), target + w * stride
        for i in short_range(pairs, LANES):
            one, other = halves_less(load(cuts, i), 64 * w)
            _swap(look_up_parents(row, parents + i), ones_from(one) ^ ones_from(other), children, i, pairs, both)


def _at_cuts(
    params: CrossoverParams, ctx: Context, whether: Word, where: Word, source: Words, target: Words, pairs: int
) -> None:
    """Swap the bits between two cuts in 0..L-1, or from one cut in 1..L-1 to the end. A pair's cuts share a word."""
    bits = np.uint64(ctx.bits)
    first_bound = second_bound = bits
    offsets = np.uint64(0)
    if params.cuts == 1:
        first_bound, second_bound = bits - np.uint64(1), np.uint64(0)
        offsets = bits << np.uint64(32) | np.uint64(1)
    cuts = ctx.scratch
    state = counters(where, 0, parent_lanes())
    for i in short_range(pairs, LANES):
        random, state = next_words(state)
        store(cuts, i, two_below(random, first_bound, second_bound) + offsets)
    _clear_uncrossed(params, whether, cuts, pairs)
    _swap_segments(ctx, source, target, pairs, params.both_children)


def _uniform(
    params: CrossoverParams, ctx: Context, whether: Word, where: Word, source: Words, target: Words, pairs: int
) -> None:
    """Swap each bit with probability one half."""
    stride = ctx.stride
    parents = as_words(ctx.parents)
    masks = ctx.scratch
    both = params.both_children
    for i in short_range(pairs, LANES):
        store(masks, i, splat(-1))
    _clear_uncrossed(params, whether, masks, pairs)
    for w in short_range(ctx.genome_words):
        row, children = hold(source + w * stride, stride), target + w * stride
        state = counters(where, w * pairs, parent_lanes())
        for i in short_range(pairs, LANES):
            random, state = next_words(state)
            _swap(look_up_parents(row, parents + i), random & load(masks, i), children, i, pairs, both)


# Each with its number of cuts. "none" still copies the parents, as a crossover of rate 0.
_CROSSOVERS = {"two-point": (_at_cuts, 2), "one-point": (_at_cuts, 1), "uniform": (_uniform, 0), "none": (_at_cuts, 0)}


def crossover(name: str, rate: float, both_children: bool) -> Crossover:
    """The kernel of the crossover with this `name` and `rate`, which keeps `both_children` of a pair or one."""
    function, cuts = _CROSSOVERS[name]
    limit = 0 if name == "none" else threshold(rate)
    return bind(function, CrossoverParams(cuts=cuts, threshold=limit, both_children=both_children))

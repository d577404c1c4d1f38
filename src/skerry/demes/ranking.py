"""Choosing the best or the worst few of a population, without sorting it.

`call(ctx.choose, table, count, wanted, BEST or WORST, BY_PLACE or BY_GENOTYPE)` leaves their places in `ctx.chosen`.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.demes.ordering import above_and_at, top_score
from skerry.demes.state import Context
from skerry.jit.compiler import bind, inline
from skerry.jit.lanes import larger, largest, popcount, smaller, smallest, store, top_bits, total, where
from skerry.jit.loops import short_range
from skerry.jit.machine import as_reals, as_words, bit_pattern, from_bit_pattern, lowest_bit, pick
from skerry.jit.memory import PADDING
from skerry.jit.native_lanes import LANES, inside, load, splat
from skerry.jit.structs import Indices, Kernel, Reals, Struct, Word, Words

BEST = 1
WORST = -1
BY_PLACE = 0
BY_GENOTYPE = 1
_WORDS_UNBRANCHED = 2
"""Comparing so many words of genotypes costs less than a branch that is mispredicted."""
_NOBODY = np.uint64(0)
_PASSES_BY_VALUE = 12
"""The passes that bisect by value, which suits evenly spread keys. Later passes bisect by bit pattern."""


class Ranking(Struct):
    genome_words: int
    stride: int
    lane_lists: Indices
    keys: Reals
    chosen: Indices
    tied: Indices


@cache
def _lane_lists() -> NDArray[np.uint32]:
    """For each value of `top_bits`, the lanes whose bit is set, so that a list can be filtered without a branch."""
    patterns = np.arange(1 << LANES)[:, None] >> np.arange(LANES) & 1
    return np.argsort(1 - patterns, axis=1, kind="stable").astype(np.uint32)


@inline
def _append(ranking: Ranking, listed: Indices, length: int, first: int, mask: Any) -> int:
    """Add to a list the numbers of the individuals in a vector that the mask picks, and give its new length."""
    pattern = top_bits(mask)
    store(listed, length, load(ranking.lane_lists, np.int64(pattern) * LANES) + first)
    return int(length + popcount(pattern))


@inline
def _ordinal(pattern: int) -> int:
    """From a real's bits to an integer that sorts as the real does, and back."""
    return pattern ^ ((pattern >> 63) & (2**63 - 1))


@inline
def _halfway_in_order(low: float, high: float) -> float:
    """The real halfway between two others in the order of all floats. Such a bisection ends within 64 steps."""
    return float(from_bit_pattern(_ordinal((_ordinal(bit_pattern(low)) >> 1) + (_ordinal(bit_pattern(high)) >> 1))))


@inline
def _cutoff(keys: Reals, count: int, wanted: int, low: float, high: float) -> float:
    """The `wanted`-th highest key, by bisection. Each pass also moves the new bound on to a key that is present."""
    share = 0.25 if 4 * wanted <= count else 0.5  # The cutoff for a few is nearer the top.
    passes = 0
    while low < high:
        passes += 1
        middle = share * low + (1 - share) * high
        if passes > _PASSES_BY_VALUE or not low <= middle < high:  # Keys of very different sizes, or an infinite one.
            middle = _halfway_in_order(low, high)
            middle = middle if low <= middle < high else low
        above = splat(0)
        highs, lows = splat(low), splat(high)
        for i in short_range(count, LANES):
            lanes = load(keys, i)
            higher = lanes > middle
            above -= higher
            highs, lows = larger(where(higher, low, lanes), highs), smaller(where(higher, lanes, high), lows)
        found = total(above)
        least_above = smallest(lows)
        low = pick(found >= wanted, least_above, low)
        high = pick(found > wanted, high, pick(found == wanted, least_above, largest(highs)))
    return high


@inline
def _precedes(ranking: Ranking, table: Words, first: int, second: int) -> bool:
    """Whether the first has the lower genotype, or the same one in an earlier place."""
    row = table + (ranking.genome_words - 1) * ranking.stride
    for _ in range(ranking.genome_words):
        if row[first] != row[second]:
            return bool(row[first] < row[second])
        row += -ranking.stride
    return first < second


@inline
def _sink(ranking: Ranking, table: Words, heap: Indices, size: int, place: int, individual: int) -> None:
    """Put an individual at or below a place of a heap whose top has the highest genotype."""
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += child + 1 < size and _precedes(ranking, table, heap[child], heap[child + 1])
        if _precedes(ranking, table, heap[child], individual):
            break
        heap[place] = heap[child]
        place = child
    heap[place] = individual


@inline
def _sort_lowest(ranking: Ranking, table: Words, tied: Indices, count: int, wanted: int) -> None:
    """Bring the `wanted` lowest genotypes to the front, in order."""
    for place in range((wanted >> 1) - 1, -1, -1):
        _sink(ranking, table, tied, wanted, place, tied[place])
    for i in range(wanted, count):
        if _precedes(ranking, table, tied[i], tied[0]):
            _sink(ranking, table, tied, wanted, 0, tied[i])
    for size in range(wanted - 1, 0, -1):
        individual = tied[size]
        tied[size] = tied[0]
        _sink(ranking, table, tied, size, 0, individual)


def _choose(ranking: Ranking, table: Words, count: int, wanted: int, end: int, ties: int) -> None:
    """Put the `wanted` BEST or WORST individuals in `ctx.chosen`: all beyond the cutoff, then those tied at it.

    If not all at the cutoff are wanted, `ties` says which go first.
    """
    keys = ranking.keys
    chosen = ranking.chosen
    tied = ranking.tied
    score = as_reals(table + ranking.genome_words * ranking.stride)
    sign = float(end)
    highs, lows = splat(-np.inf), splat(np.inf)
    for i in short_range(count, LANES):
        lanes = load(score, i) * sign
        if i + LANES > count:
            lanes = where(inside(i, count), lanes, np.nan)  # No comparison will pick the padding.
        store(keys, i, lanes)
        highs, lows = larger(lanes, highs), smaller(lanes, lows)
    cutoff = largest(highs) if wanted == 1 else _cutoff(keys, count, wanted, smallest(lows), largest(highs))
    ahead = level = 0
    for i in short_range(count, LANES):
        ahead = _append(ranking, chosen, ahead, i, load(keys, i) > cutoff)
        level = _append(ranking, tied, level, i, load(keys, i) == cutoff)
    if ties == BY_GENOTYPE and ahead + level > wanted:
        _sort_lowest(ranking, table, tied, level, wanted - ahead)
    for i in short_range(wanted - ahead, LANES):
        store(chosen, ahead + i, load(tied, i))


@inline
def _without_first(members: Word) -> Word:
    return members & (members - np.uint64(1))


@inline
def _split_at_cutoff(score: Reals, count: int, wanted: int, end: int) -> tuple[Word, Word]:
    """The sets of those who are beyond the `wanted`-th score from this end, and of those who have it."""
    everyone = ~_NOBODY >> np.uint64(64 - count)
    if wanted == 1 and end == BEST:
        return _NOBODY, above_and_at(score, count, top_score(score, count))[1] & everyone
    # Usually few are wanted, so the most extreme of the first few is a better pivot than any one of them.
    sign = float(end)
    pivot = sign * largest(where(inside(0, count), load(score, 0) * sign, -np.inf))
    candidates = everyone
    while True:
        above, level = above_and_at(score, count, pivot)
        ahead = pick(end == BEST, above, ~(above | level)) & everyone
        level &= everyone
        behind = pick(popcount(ahead | level) < wanted, ~(ahead | level), _NOBODY)
        candidates &= pick(popcount(ahead) >= wanted, ahead, behind)
        if not candidates:
            return ahead, level
        pivot = score[lowest_bit(candidates)]
        candidates = _without_first(candidates)


@inline
def _split_by_genotype(ranking: Ranking, table: Words, count: int, among: Word, pivot: int) -> tuple[Word, Word]:
    """Of a set, those whose genotype is lower than the pivot's, and those who have that."""
    higher = _NOBODY
    alike = among
    for w in short_range(ranking.genome_words):
        row = table + (ranking.genome_words - 1 - w) * ranking.stride
        above, equal = above_and_at(row, count, row[pivot])
        higher |= alike & above
        alike &= equal
        if w >= _WORDS_UNBRANCHED and not _without_first(alike):
            break
    return among & ~(higher | alike), alike


def _choose_among_few(ranking: Ranking, table: Words, count: int, wanted: int, end: int, ties: int) -> None:
    """As `_choose`, for at most 64 individuals, so that a set of them is a word.

    It is Hoare's quickselect, by score and then by genotype, with no branch but those that end its loops.
    """
    ahead, level = _split_at_cutoff(as_reals(table + ranking.genome_words * ranking.stride), count, wanted, end)
    # Each set of equals is noted at the place where it begins in the result.
    sets = as_words(ranking.keys)
    sets[popcount(ahead)] = level
    candidates = pick((ties == BY_GENOTYPE) & (popcount(ahead | level) > wanted), level, _NOBODY)
    while candidates:
        lower, alike = _split_by_genotype(ranking, table, count, level, lowest_bit(candidates))
        sets[popcount(ahead | lower)] = alike
        candidates &= pick(popcount(ahead | lower | alike) < wanted, ~alike, lower)
    chosen = ranking.chosen
    left = ahead
    for i in short_range(wanted):
        left = pick(left == _NOBODY, sets[i], left)
        chosen[i] = lowest_bit(left)
        left = _without_first(left)


def chooser(ctx: Context) -> Kernel[[Words, int, int, int, int]]:
    """The kernel for `ctx.choose`, which works in the scratch space of `ctx`."""
    ranking = Ranking(
        genome_words=ctx.genome_words,
        stride=ctx.stride,
        lane_lists=_lane_lists(),
        keys=ctx.scratch.view(np.float64),
        chosen=ctx.chosen,
        tied=ctx.order,
    )
    return bind(_choose_among_few if ctx.stride <= 64 + PADDING else _choose, ranking)

"""Mutation: every bit of the first `count` individuals flips independently. A rate has the cheaper of two kernels."""

import math
from decimal import Decimal
from typing import Any

import numpy as np

from skerry.ga.state import Breeder, Workshop
from skerry.jit.compiler import address, inline, routine
from skerry.jit.lanes import LANES, load, splat, store, top_bits
from skerry.jit.machine import scale
from skerry.jit.streams import CERTAIN, counters, cumulative_thresholds, next_words, position, threshold, word
from skerry.jit.structs import Word, Words

SPARSE_UP_TO = 1 / 16


@inline
def _coin_flips(key: Word, index: int, plane: int, chance: int) -> Any:
    """Four words whose bits are each 1 with the chance.

    Each bit compares a uniform number with the chance, digit by digit from the top, until they differ. Digit d of
    the numbers is word `index + d * plane` of the stream.
    """
    if chance == CERTAIN:
        return splat(-1)
    ones, tied = splat(0), splat(-1)
    while chance != 0 and top_bits(tied == 0) != (1 << LANES) - 1:
        digits, _ = next_words(counters(key, index))
        chance, index = chance * 2, index + plane
        if chance >= CERTAIN:
            chance -= CERTAIN
            ones |= tied & (digits ^ -1)
            tied &= digits
        else:
            tied &= digits ^ -1
    return ones


@routine
def flip_bits(shop: Workshop, key: Word, chance: int, table: Words, count: int) -> None:
    for w in range(shop.words):
        row, genome = table + w * shop.stride, np.uint64(2**64 - 1) >> np.uint64(max(0, 64 * (w + 1) - shop.bits))
        for i in range(0, count, LANES):
            store(row, i, load(row, i) ^ (_coin_flips(key, w * count + i, shop.words * count, chance) & genome))


def dense(shop: Workshop, breeder: Breeder, key: Word, table: Words, count: int) -> None:
    flip_bits(shop, key, breeder.mutation_chance, table, count)


def sparse(shop: Workshop, breeder: Breeder, key: Word, table: Words, count: int) -> None:
    """Toggle a Poisson number of bits, drawn with replacement.

    Each bit is then toggled a Poisson number of times, independently, and ends flipped with chance (1 - e^(-2m)) / 2
    for a mean of m. The mean is chosen so that this is the rate.
    """
    bits, stride, draw = shop.bits, shop.stride, np.int64(word(key, 0) >> np.uint64(2))
    for i in range(breeder.fewest_toggles + position(breeder.toggle_chances, breeder.toggle_choices, draw)):
        individual, rest = scale(word(key, i + 1), count)
        bit, _ = scale(rest, bits)
        table[(bit >> 6) * stride + individual] ^= np.uint64(1) << np.uint64(bit & 63)


def toggle_table(rate: float, bits: int) -> tuple[int, np.ndarray]:
    """The Poisson law of the toggles among so many bits: the least count worth listing, and cumulative thresholds.

    It takes no function from libm, whose last digit may differ from machine to machine.
    """
    mean = float(-(1 - 2 * Decimal(rate)).ln() / 2 * bits)
    mode, reach = int(mean), 10 * math.isqrt(int(mean) + 1) + 30
    fewest = max(0, mode - reach)
    upward = np.cumprod(mean / np.arange(mode + 1, mode + reach))
    downward = np.cumprod(np.arange(mode, fewest, -1) / mean)
    return fewest, cumulative_thresholds(np.concatenate([downward[::-1], [1.0], upward]))


def mutation_fields(rate: float, bits: int) -> dict[str, Any]:
    """A Breeder's fields for mutating so many bits a generation."""
    if rate == 0:
        return {}
    if rate > SPARSE_UP_TO:
        return {"mutate": address(dense), "mutation_chance": threshold(rate)}
    fewest, chances = toggle_table(rate, bits)
    return {
        "mutate": address(sparse),
        "fewest_toggles": fewest,
        "toggle_chances": chances,
        "toggle_choices": len(chances),
    }

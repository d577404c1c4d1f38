"""The kernel of the knapsack, which adds up a genome a byte at a time and repairs it if it is overfull.

The items are ranked from the least valuable per unit of weight, and the ranks are cut into 128 tiers. The tables also
tell which tiers a genome has items in, so a repair goes straight to its worst items.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.jit.compiler import inline
from skerry.jit.lanes import LANES, lane_numbers, load, splat, store, where
from skerry.jit.machine import lowest_bit, pick
from skerry.jit.memory import words_for, zeros
from skerry.jit.structs import Counts, Reals, Struct, Word, Words
from skerry.problems.arrays import blocks

_ONE, _TWO, _BYTE, _TOP = map(np.uint64, (1, 2, 255, 2**63))
_TIERS = 128
_AT_ONCE = 256
"""The genomes that are added up together."""


class Items(Struct):
    count: int
    capacity: Word
    scale: float
    tables: Words
    """For each byte of the genome and each of its values: weight, value, and two words with a bit for each tier."""
    tier_size: int
    ranked: Words
    """Lanes of weight, value, word and bit, for each item in order of rank."""
    totals: Words
    """Scratch, as is `overfull`."""
    overfull: Counts


def table_bytes(count: int) -> int:
    """The memory of `tables` and `ranked`, for a `count` of items."""
    return 8 * LANES * (words_for(count) * 8 * 256 + count)


def shared_fields(
    values: NDArray[np.uint64], weights: NDArray[np.uint64], capacity: int, scale: float
) -> dict[str, Any]:
    """The fields of Items that the kernel only reads.

    `values`, `weights` and `capacity` are integers, and a fitness is a sum of values over `scale`.
    """
    count = len(values)
    tier_size = -(-count // _TIERS)
    density = np.divide(values, weights, out=np.full(count, np.inf), where=weights > 0)
    order = np.argsort(np.where(weights > capacity, -1, density), kind="stable").astype(np.uint64)
    single = np.zeros((words_for(count) * 64, LANES), np.uint64)
    single[:count, 0], single[:count, 1] = weights, values
    word, bit = np.divmod(np.arange(count, dtype=np.uint64) // tier_size, 64)
    single[order, 2 + word] = _ONE << bit
    tables = np.zeros((len(single) // 8, 256, LANES), np.uint64)
    by_byte = single.reshape(-1, 8, LANES)
    for block in blocks(len(tables), 256):
        for j in range(8):
            without = tables[block, : 1 << j]
            item = by_byte[block, j, None]
            tables[block, 1 << j : 2 << j, :2] = without[..., :2] + item[..., :2]
            tables[block, 1 << j : 2 << j, 2:] = without[..., 2:] | item[..., 2:]
    ranked = np.stack([weights[order], values[order], order // 64, _ONE << order % 64], axis=1)
    return {
        "count": count,
        "capacity": capacity,
        "scale": scale,
        "tables": tables,
        "tier_size": tier_size,
        "ranked": ranked,
    }


def new_items(shared: Mapping[str, Any]) -> Items:
    """Items with these `shared` fields, and scratch space of their own."""
    return Items(**shared, totals=zeros((_AT_ONCE, LANES), np.uint64), overfull=zeros(_AT_ONCE, np.int64))


@inline
def _add_up(items: Items, genomes: Words, stride: int, count: int) -> None:
    """Each genome's lanes of weight, value and tiers, a word at a time so that its tables stay in the cache."""
    tables = items.tables
    totals = items.totals
    for i in range(count):
        store(totals, LANES * i, splat(0))
    for w in range((items.count + 63) >> 6):
        for i in range(count):
            word = genomes[w * stride + i]
            sums = tiers = load(totals, LANES * i)
            for byte in range(8):
                entry = load(tables + 256 * LANES * (8 * w + byte), ((word >> np.uint64(8 * byte)) & _BYTE) << _TWO)
                sums = sums + entry
                tiers = tiers | entry
            store(totals, LANES * i, where(lane_numbers() < 2, sums, tiers))


@inline
def _repair(items: Items, genome: Words, stride: int, totals: Words) -> None:
    capacity = items.capacity
    tier_size = items.tier_size
    ranked = items.ranked
    weight = totals[0]
    value = totals[1]
    low, high = totals[2], totals[3]  # A bit for each tier that has yet to be emptied.
    while weight > capacity:
        tier = pick(low != 0, lowest_bit(low | _TOP), 64 + lowest_bit(high | _TOP))
        low, high = low & (low - _ONE), pick(low != 0, high, high & (high - _ONE))
        for rank in range(tier * tier_size, min((tier + 1) * tier_size, items.count)):
            item = ranked + LANES * rank
            place = np.int64(item[2]) * stride
            if genome[place] & item[3]:
                genome[place] ^= item[3]
                weight -= item[0]
                value -= item[1]
                if weight <= capacity:
                    break
    totals[1] = value


def knapsack(items: Items, genomes: Words, stride: int, count: int, fitness: Reals) -> None:
    """A `FitnessKernel` that repairs overfull genomes in place, and gives the value of the items that remain.

    Args:
        items: The instance's tables, and scratch space.
        genomes: A table of genomes.
        stride: The length of its rows.
        count: How many of its columns to evaluate.
        fitness: Where to put their fitness.
    """
    totals = items.totals
    overfull = items.overfull
    for first in range(0, count, _AT_ONCE):
        in_block = min(_AT_ONCE, count - first)
        listed = 0
        _add_up(items, genomes + first, stride, in_block)
        for i in range(in_block):  # List the overfull ones first, to avoid an unpredictable branch.
            overfull[listed] = i
            listed += totals[LANES * i] > items.capacity
        for j in range(listed):
            _repair(items, genomes + (first + overfull[j]), stride, totals + LANES * overfull[j])
        for i in range(in_block):
            fitness[first + i] = np.int64(totals[LANES * i + 1]) / items.scale

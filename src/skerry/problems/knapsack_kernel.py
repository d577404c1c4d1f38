"""The kernel of the knapsack, which adds up a genome a byte at a time and repairs it if it is overfull.

The items are ranked from the least valuable per unit of weight, and the ranks are cut into 64 tiers. The tables also
tell which tiers a genome has items in, so a repair goes straight to its worst items.
"""

import numpy as np
from numpy.typing import NDArray

from skerry.jit.compiler import inline
from skerry.jit.lanes import LANES, load, splat, unpack
from skerry.jit.machine import lowest_bit
from skerry.jit.structs import Reals, Struct, Word, Words

_ONE, _BYTE = np.uint64(1), np.uint64(255)


class Items(Struct):
    count: int
    capacity: Word
    scale: float
    tables: Words
    """For each byte of the genome and each of its values, lanes of weight, value and the bits of the tiers."""
    tier_size: int
    ranked: Words
    """Lanes of weight, value, word and bit, for each item in order of rank."""


def items_of(values: NDArray[np.uint64], weights: NDArray[np.uint64], capacity: int, scale: float) -> Items:
    count, tier_size = len(values), -(-len(values) // 64)
    density = np.divide(values, weights, out=np.full(count, np.inf), where=weights > 0)
    order = np.argsort(np.where(weights > capacity, -1, density), kind="stable").astype(np.uint64)
    single = np.zeros((-(-count // 8) * 8, LANES), np.uint64)
    single[:count, 0], single[:count, 1] = weights, values
    single[order, 2] = _ONE << (np.arange(count) // tier_size).astype(np.uint64)
    tables = np.zeros((len(single) // 8, 256, LANES), np.uint64)
    for bit in range(8):
        without, item = tables[:, : 1 << bit], single[bit::8, None]
        tables[:, 1 << bit : 2 << bit, :2] = without[..., :2] + item[..., :2]
        tables[:, 1 << bit : 2 << bit, 2] = without[..., 2] | item[..., 2]
    ranked = np.stack([weights[order], values[order], order // 64, _ONE << order % 64], axis=1)
    return Items(count=count, capacity=capacity, scale=scale, tables=tables, tier_size=tier_size, ranked=ranked)


@inline
def _totals(items: Items, genome: Words, stride: int) -> tuple[Word, Word, Word]:
    sums, tiers, tables, size = splat(0), splat(0), items.tables, (items.count + 7) >> 3
    for w in range(size >> 3):
        word = genome[w * stride]
        for byte in range(8):
            entry = load(tables + 256 * LANES * (8 * w + byte), ((word >> np.uint64(8 * byte)) & _BYTE) << np.uint64(2))
            sums, tiers = sums + entry, tiers | entry
    for byte in range(size & ~7, size):
        word = genome[(byte >> 3) * stride] >> np.uint64(8 * (byte & 7))
        entry = load(tables + 256 * LANES * byte, (word & _BYTE) << np.uint64(2))
        sums, tiers = sums + entry, tiers | entry
    return unpack(sums)[0], unpack(sums)[1], unpack(tiers)[2]


def knapsack(items: Items, genomes: Words, stride: int, count: int, fitness: Reals) -> None:
    capacity, tier_size = items.capacity, items.tier_size
    for i in range(count):
        genome = genomes + i
        weight, value, tiers = _totals(items, genome, stride)
        while weight > capacity:
            first = lowest_bit(tiers) * tier_size
            tiers &= tiers - _ONE
            for rank in range(first, min(first + tier_size, items.count)):
                item = items.ranked + LANES * rank
                place = np.int64(item[2]) * stride
                if genome[place] & item[3]:
                    genome[place] ^= item[3]
                    weight, value = weight - item[0], value - item[1]
                    if weight <= capacity:
                        break
        fitness[i] = np.int64(value) / items.scale

"""The gambler's-ruin walk in place of breeding: each block gains or loses a copy a step, until it has all or none."""

import numpy as np

from skerry.ga.state import UNSCORED, WALKING, Breeder, DemeState, Workshop, out_of_time, population, stream
from skerry.jit.blocks import full_blocks
from skerry.jit.compiler import inline
from skerry.jit.lanes import LANES, inside, load, splat, store, total
from skerry.jit.streams import happens, word
from skerry.jit.structs import Words

_STEPS_AT_ONCE = 1 << 16


@inline
def _mark_correct(shop: Workshop, table: Words, size: int) -> None:
    """In the spare table, set the last bit of each block that is all ones."""
    for i in range(0, size, LANES):
        carry = splat(0)
        for w in range(shop.words):
            place = w * shop.stride + i
            marks, carry = full_blocks(load(table, place), shop.block_masks[2 * w], shop.block_masks[2 * w + 1], carry)
            store(shop.spare, place, marks)


@inline
def _copies(shop: Workshop, block: int, size: int) -> int:
    last, copies = (block + 1) * shop.order - 1, splat(0)
    for i in range(0, size, LANES):
        copies += (load(shop.spare, (last >> 6) * shop.stride + i) >> (last & 63)) & inside(i, size) & 1
    return int(total(copies))


@inline
def _settle(shop: Workshop, table: Words, block: int, size: int, won: bool) -> None:
    start, end = block * shop.order, (block + 1) * shop.order
    for w in range(start >> 6, (end + 63) >> 6):
        low, high = max(start - 64 * w, 0), min(end - 64 * w, 64)
        mask = (np.uint64(2**64 - 1) >> np.uint64(64 - high + low)) << np.uint64(low)
        for i in range(w * shop.stride, w * shop.stride + size, LANES):
            store(table, i, (load(table, i) | mask) ^ (np.uint64(0) if won else mask))


def walk(shop: Workshop, breeder: Breeder, deme: DemeState) -> None:
    """Walk on from where the deme stopped, until all blocks are settled or the time is up."""
    table, size, chance = population(shop, deme), breeder.size, shop.walk_chance
    _mark_correct(shop, table, size)
    while deme.walk_block < shop.blocks:
        key, first = word(stream(deme, WALKING), deme.walk_block), deme.walk_steps
        copies, step = deme.walk_copies if first else _copies(shop, deme.walk_block, size), first
        while 0 < copies < size and step < first + _STEPS_AT_ONCE:
            copies += 2 * happens(word(key, step), chance) - 1
            step += 1
        deme.walk_copies, deme.walk_steps = copies, step
        if copies == 0 or copies == size:
            _settle(shop, table, deme.walk_block, size, copies == size)
            deme.walk_block, deme.walk_steps = deme.walk_block + 1, 0
        if deme.walk_block < shop.blocks and out_of_time(shop, size + step - first):
            return
    deme.stage = UNSCORED

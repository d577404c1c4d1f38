"""The kernel of the concatenated trap."""

import numpy as np
from numpy.typing import NDArray

from skerry.jit.blocks import block_masks, full_blocks
from skerry.jit.lanes import LANES, load, popcount, splat, store, to_reals
from skerry.jit.streams import LOW_HALF
from skerry.jit.structs import Reals, Words


def trap_data(blocks: int, order: int) -> NDArray[np.uint64]:
    masks = block_masks(blocks, order)
    return np.concatenate([np.array([len(masks), order + 1, blocks * (order - 1)], np.uint64), masks.ravel()])


def trap(data: Words, genomes: Words, stride: int, count: int, fitness: Reals) -> None:
    """Each block scores order - 1 - ones, and order + 1 more if it is all ones."""
    words, bonus, base, masks = np.int64(data[0]), data[1] & LOW_HALF, data[2], data + 3
    for i in range(0, count, LANES):
        full, ones, carry = splat(0), splat(0), splat(0)
        for w in range(words):
            bits = load(genomes, w * stride + i)
            lasts, carry = full_blocks(bits, masks[2 * w], masks[2 * w + 1], carry)
            full += popcount(lasts)
            ones += popcount(bits)
        store(fitness, i, to_reals((full & LOW_HALF) * bonus + base - ones))

"""The kernel of the concatenated trap."""

import numpy as np

from skerry.encodings.blocks import block_masks, full_blocks
from skerry.jit.compiler import inline
from skerry.jit.lanes import popcount, store, to_reals
from skerry.jit.loops import short_range
from skerry.jit.machine import lowest_bit
from skerry.jit.native_lanes import HAS_ONLY_AVX2, LANES, load, splat, sum_by_nibbles
from skerry.jit.streams import LOW_HALF
from skerry.jit.structs import Reals, Struct, Words


class TrapParams(Struct):
    blocks: int
    order: int
    masks: Words
    nibble_scores: Words
    """If the order divides 4: the score of the blocks in each nibble, as `sum_by_nibbles` takes it."""


def trap_params(blocks: int, order: int) -> TrapParams:
    """The data of the kernel for so many `blocks` of this `order`."""
    nibble_scores = np.zeros(32, np.uint8)
    if 4 % order == 0:
        full = (1 << order) - 1
        for shift in range(0, 4, order):
            block = np.arange(32, dtype=np.uint8) >> shift & full
            nibble_scores += np.where(block == full, order, order - 1 - np.bitwise_count(block))
    masks = block_masks(blocks, order)
    return TrapParams(blocks=blocks, order=order, masks=masks, nibble_scores=nibble_scores.view(np.uint64))


@inline
def _score_by_nibbles(params: TrapParams, genomes: Words, stride: int, count: int, fitness: Reals) -> None:
    """As `_score`, and twice as fast where lanes have no popcount."""
    words = (params.blocks * params.order + 63) >> 6
    table = load(params.nibble_scores, 0)
    # The zeros that fill the last word would count as blocks.
    excess = ((64 * words >> lowest_bit(params.order)) - params.blocks) * (params.order - 1)
    for i in short_range(count, LANES):
        score = sum_by_nibbles(load(genomes, i), table) - excess
        for row in short_range((words - 1) * stride, stride):
            score += sum_by_nibbles(load(genomes + stride + i, row), table)
        store(fitness, i, to_reals(score))


@inline
def _score(params: TrapParams, genomes: Words, stride: int, count: int, fitness: Reals, span: int) -> None:
    words = (params.blocks * params.order + 63) >> 6
    # Cutting both factors to 32 bits lets any CPU multiply the lanes in one instruction.
    bonus = np.uint64(params.order + 1) & LOW_HALF
    base = params.blocks * (params.order - 1)
    masks = params.masks
    for i in short_range(count, LANES):
        full = ones = carry = splat(0)
        for w in short_range(words):
            bits = load(genomes, w * stride + i)
            lasts, carry = full_blocks(bits, masks, w, carry, span)
            full += popcount(lasts)
            ones += popcount(bits)
        store(fitness, i, to_reals((full & LOW_HALF) * bonus + base - ones))


def trap(params: TrapParams, genomes: Words, stride: int, count: int, fitness: Reals) -> None:
    """A `FitnessKernel`. Each block scores order - 1 - ones, and order + 1 more if it is all ones.

    Args:
        params: The blocks.
        genomes: A table of genomes.
        stride: The length of its rows.
        count: How many of its columns to evaluate.
        fitness: Where to put their fitness.
    """
    # The loop is compiled once for each number of words that a block may touch, so that it has no branch.
    order = params.order
    if order > 64:
        _score(params, genomes, stride, count, fitness, 3)
    elif order & (order - 1):
        _score(params, genomes, stride, count, fitness, 2)
    elif HAS_ONLY_AVX2 and order <= 4:
        _score_by_nibbles(params, genomes, stride, count, fitness)
    else:
        _score(params, genomes, stride, count, fitness, 1)

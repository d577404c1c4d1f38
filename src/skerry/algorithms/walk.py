"""The gambler's-ruin walk in place of breeding: each block gains or loses a copy a step, until it has all or none."""

import numpy as np

from skerry.algorithms.base import Algorithm, Steps
from skerry.demes.ordering import reached_target
from skerry.demes.state import DONE, UNSCORED, Context, DemeState, algorithm_state, out_of_time, population, stream
from skerry.encodings.blocks import block_masks, full_blocks
from skerry.evaluation.scoring import evaluate
from skerry.jit.compiler import bind, inline
from skerry.jit.lanes import store, total
from skerry.jit.loops import short_range
from skerry.jit.machine import viewed_as
from skerry.jit.native_lanes import LANES, inside, load, splat
from skerry.jit.streams import happens, threshold, word
from skerry.jit.structs import Struct, Words, field_names

_WALKING = 6
"""The purpose of its stream."""
_STEPS_AT_ONCE = 1 << 16
"""The most steps between two checks of the deadline."""


class WalkParams(Struct):
    blocks: int
    order: int
    masks: Words
    threshold: int
    """The probability of gaining a copy."""


class WalkState(Struct):
    """How far the epoch has got."""

    block: int
    steps: int
    copies: int


_as_state = viewed_as(WalkState)


@inline
def _mark_correct(params: WalkParams, ctx: Context, table: Words, size: int) -> None:
    """In the spare table, set the last bit of each block that is all ones."""
    for i in short_range(size, LANES):
        carry = splat(0)
        for w in range(ctx.genome_words):
            place = w * ctx.stride + i
            marks, carry = full_blocks(load(table, place), params.masks, w, carry)
            store(ctx.spare, place, marks)


@inline
def _copies(params: WalkParams, ctx: Context, block: int, size: int) -> int:
    last = (block + 1) * params.order - 1
    copies = splat(0)
    for i in short_range(size, LANES):
        copies += (load(ctx.spare, (last >> 6) * ctx.stride + i) >> (last & 63)) & inside(i, size) & 1
    return int(total(copies))


@inline
def _fix_block(params: WalkParams, ctx: Context, table: Words, block: int, size: int, won: bool) -> None:
    """Make a block all ones in every individual if it was won, and otherwise all zeros."""
    start, end = block * params.order, (block + 1) * params.order
    for w in range(start >> 6, (end + 63) >> 6):
        low, high = max(start - 64 * w, 0), min(end - 64 * w, 64)
        mask = (np.uint64(2**64 - 1) >> np.uint64(64 - high + low)) << np.uint64(low)
        for i in range(w * ctx.stride, w * ctx.stride + size, LANES):
            store(table, i, (load(table, i) | mask) ^ (np.uint64(0) if won else mask))


@inline
def _walk(params: WalkParams, ctx: Context, deme: DemeState, table: Words) -> bool:
    """Walk on from where the deme stopped. Gives whether all blocks were decided before the time was up."""
    state = _as_state(algorithm_state(ctx, deme))
    size = deme.pool
    limit = params.threshold
    _mark_correct(params, ctx, table, size)
    while True:
        key = word(stream(deme, _WALKING), state.block)
        step = first = state.steps
        copies = state.copies if first else _copies(params, ctx, state.block, size)
        while 0 < copies < size and step < first + _STEPS_AT_ONCE:
            copies += 2 * happens(word(key, step), limit) - 1
            step += 1
        state.copies = copies
        state.steps = step
        if copies == 0 or copies == size:
            _fix_block(params, ctx, table, state.block, size, copies == size)
            state.block += 1
            state.steps = 0
        if state.block == params.blocks:
            state.block = 0
            return True
        if out_of_time(ctx, size + step - first):
            return False


def _advance(params: WalkParams, ctx: Context, deme: DemeState) -> None:
    """Scores only serve migration and the records, so none counts as an evaluation."""
    table = population(ctx, deme)
    if deme.stage == UNSCORED:
        evaluate(ctx, deme, table, deme.pool, 0)
    if deme.quota != 0 and not reached_target(ctx, deme):
        if out_of_time(ctx, deme.pool * ctx.genome_words) or not _walk(params, ctx, deme, table):
            return
        evaluate(ctx, deme, table, deme.pool, 0)
    deme.stage = DONE


class Walk(Algorithm):
    """The walk, with the settings of one `deme` of a `point`, on its `problem`."""

    state_words = len(field_names(WalkState))

    def steps(self, ctx: Context) -> Steps:
        blocks = self.point.problem.blocks
        assert blocks is not None
        params = WalkParams(
            blocks=blocks.count,
            order=blocks.order,
            masks=block_masks(blocks.count, blocks.order),
            threshold=threshold(self.point.p or 0),
        )
        return Steps(advance=bind(_advance, params))

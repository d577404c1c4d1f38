"""The annealing chains of a deme, one for each member, of which 32 share a vector."""

import numpy as np

from skerry.algorithms.anneal.schedule import QUENCH
from skerry.algorithms.anneal.state import MOVES, SCATTERING, AnnealParams, chains_of, elite_of, state_of
from skerry.algorithms.anneal.walking import show_walker, walk
from skerry.demes.state import Context, DemeState, out_of_time, population, stream
from skerry.encodings.bit_columns import bit_of
from skerry.evaluation.built_in import evaluate_built_in
from skerry.jit.compiler import inline
from skerry.jit.machine import present, signed
from skerry.jit.streams import word
from skerry.jit.wide_lanes import WIDTH
from skerry.operators.metropolis import cooled, sweep
from skerry.problems.flips_kernel import set_bit


@inline
def sweep_chains(params: AnnealParams, ctx: Context, deme: DemeState) -> bool:
    """Go on with the sweep of a `deme` with these `params`. Gives whether it ended before the deadline in `ctx`."""
    state = state_of(ctx, deme)
    temperature = cooled(state.hot, state.cold, state.swept, state.sweeps - QUENCH)
    for first in range(state.next_member, params.size, WIDTH):
        truths = chains_of(params, ctx, deme, first)
        if state.swept == 0:
            key = word(stream(deme, SCATTERING), first)
            for bit in range(ctx.bits):
                ones = -bit_of(elite_of(ctx, deme), 1, bit) if state.is_reheating else signed(word(key, bit))
                set_bit(truths, bit, ones)
        sweep(params.moves, truths, word(stream(deme, MOVES), first), temperature, state.penalty)
        state.next_member = first + WIDTH
        if state.next_member < params.size and out_of_time(ctx, ctx.bits):
            return False
    if present(params.take_turn):
        walk(params, ctx, deme)
    state.next_member = 0
    state.swept += 1
    deme.evaluations += params.size
    return True


@inline
def score_chains(params: AnnealParams, ctx: Context, deme: DemeState) -> None:
    """Make the chains the population of a `deme` with these `params` and `ctx`.

    Its scores come from the problem's own kernel, never from summed differences.
    """
    table = population(ctx, deme)
    for member in range(params.size):
        truths = chains_of(params, ctx, deme, member)
        for w in range(ctx.genome_words):
            packed = 0
            for j in range(min(64, ctx.bits - 64 * w)):
                packed |= (int(np.int64(truths[128 * w + 2 * j])) >> (member % WIDTH) & 1) << j
            table[w * ctx.stride + member] = packed
    if present(params.take_turn):
        show_walker(params, ctx, deme)
    evaluate_built_in(ctx, deme, table, params.size, params.size)
    state_of(ctx, deme).has_newcomers = True

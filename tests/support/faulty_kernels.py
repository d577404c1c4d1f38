"""Faults planted in the engine's kernels. While one is patched in, a run and its replay both have it."""

from unittest.mock import patch

import numpy as np

from skerry.demes.state import Context
from skerry.islands import archipelago, steps
from skerry.jit.compiler import bind, inline, kernel
from skerry.jit.machine import call
from skerry.jit.streams import below, happens, shuffle, threshold, word
from skerry.jit.structs import Reals, Struct, Word, Words
from skerry.operators import crossover, selection
from skerry.problems.calling import FitnessKernel
from skerry.problems.trap import Trap

ONE_IN_A_HUNDRED = threshold(0.01)


@inline
def tournaments(ctx, key, score, pool, wanted, upsets, by_index):
    each = pool >> 1
    for i in range(wanted):
        if i % each == 0:
            shuffle(key, i, ctx.draws, ctx.order, pool)
        first, second = ctx.order[2 * (i % each)], ctx.order[2 * (i % each) + 1]
        if score[second] > score[first] or (by_index and score[second] == score[first] and second < first):
            first, second = second, first
        ctx.parents[i] = second if happens(word(~key, i), upsets) else first


def fair(params: selection.SelectionParams, ctx: Context, key: Word, score: Reals, pool: int, wanted: int) -> None:
    tournaments(ctx, key, score, pool, wanted, 0, False)


def upset(params: selection.SelectionParams, ctx: Context, key: Word, score: Reals, pool: int, wanted: int) -> None:
    tournaments(ctx, key, score, pool, wanted, ONE_IN_A_HUNDRED, False)


def biased(params: selection.SelectionParams, ctx: Context, key: Word, score: Reals, pool: int, wanted: int) -> None:
    tournaments(ctx, key, score, pool, wanted, 0, True)


def short_cuts(
    params: crossover.CrossoverParams,
    ctx: Context,
    whether: Word,
    where: Word,
    source: Words,
    target: Words,
    pairs: int,
) -> None:
    bound = np.uint64(ctx.bits - 4)
    for i in range(pairs):
        ctx.scratch[i] = below(word(where, 2 * i), bound) | below(word(where, 2 * i + 1), bound) << np.uint64(32)
    crossover._swap_segments(ctx, source, target, pairs, True)


class Scoring(Struct):
    right: FitnessKernel


def misscored(scoring: Scoring, genomes: Words, stride: int, count: int, fitness: Reals) -> None:
    call(scoring.right, genomes, stride, count, fitness)
    for i in range(count):
        fitness[i] -= (genomes[i] >> np.uint64(28)) & np.uint64(15) == 7


def misscored_trap(trap, right=Trap.kernel):
    return bind(misscored, Scoring(right=right(trap)))


def with_stale_packets(function):
    compiled = kernel(function)
    if function is not steps.select_emigrants:
        return compiled
    last = {}

    def select_emigrants(batch):
        most = compiled(batch)
        fresh = batch.buffers.packets.copy()
        if batch.epoch > 2:
            batch.buffers.packets[:] = last["packets"]
        last["packets"] = fresh
        return most

    return select_emigrants


def with_tournament(function):
    return patch.dict(selection._SELECTIONS, tournament=function)


KERNEL_FAULTS = {
    "the worse wins 1% of tournaments": ("selection", with_tournament(upset)),
    "ties go to the lower index": ("selection", with_tournament(biased)),
    "no cut in the last four bits": ("crossover", patch.dict(crossover._CROSSOVERS, {"two-point": (short_cuts, 2)})),
    "one block is scored wrongly": ("evaluation", patch.object(Trap, "kernel", misscored_trap)),
    "migrants are an epoch stale": ("migrants", patch.object(archipelago, "kernel", with_stale_packets)),
}
"""Each with the operator that the audit should name."""

"""Choosing emigrants, and the residents that immigrants replace."""

from typing import get_args

import numpy as np

from skerry.demes.ranking import BEST, BY_GENOTYPE, WORST
from skerry.demes.state import EMIGRATION, IMMIGRATION, Context, DemeState, copy_strided, population, scores, stream
from skerry.experiment.point import Emigrants, Immigration
from skerry.islands.batch import Batch, packet_at
from skerry.jit.compiler import inline
from skerry.jit.machine import call, present, signed
from skerry.jit.streams import below, shuffle, word

_CHAMPION, _RANDOM = map(get_args(Emigrants).index, ("champion", "random"))
_REPLACE_RANDOM, _COMMON = map(get_args(Immigration).index, ("replace-random", "common-selection"))


@inline
def all_alike(ctx: Context, deme: DemeState) -> bool:
    """Whether the residents of a `deme` are interchangeable: they are identical, and `ctx` says there is no noise."""
    return deme.converged != 0 and ctx.noisy == 0


@inline
def emigrate(batch: Batch, replicate: int, place: int, deme: DemeState) -> int:
    """Choose a deme's emigrants and write them into its packet. Gives the number of individuals in that.

    Args:
        batch: The batch that hosts the deme.
        replicate: Counted within the batch.
        place: Counted among the hosted demes.
        deme: The state of that deme.
    """
    ctx = batch.ctx
    params = batch.params[place]
    table = population(ctx, deme)
    packet = packet_at(batch, 0, place, replicate)
    length = ctx.individual_words
    alike = all_alike(ctx, deme)
    count = 1 if alike or params.emigrants == _CHAMPION else batch.migrants
    chosen = ctx.chosen
    if not alike and present(params.draw_emigrants):
        call(params.draw_emigrants, ctx, stream(deme, EMIGRATION), scores(ctx, table), params.size, count)
        chosen = ctx.parents
    elif not alike and params.emigrants != _RANDOM:
        call(ctx.choose, table, params.size, count, BEST, BY_GENOTYPE)
    for i in range(count):
        if alike:
            emigrant = 0
        elif params.emigrants == _RANDOM:
            emigrant = signed(below(word(stream(deme, EMIGRATION), i), np.uint64(params.size)))
        else:
            emigrant = chosen[i]
        copy_strided(table + emigrant, ctx.stride, packet + (1 + i * length), 1, length)
    packet[0] = count
    return count


@inline
def _is_live(batch: Batch, replicate: int, edge: int) -> bool:
    if not present(batch.live_edges):
        return True
    return bool(batch.live_edges[replicate * batch.edges + batch.buffers.edge_numbers[edge]] != 0)


@inline
def _choose_slots(batch: Batch, deme: DemeState, size: int, arrivals: int) -> None:
    """Put the places that the immigrants will take in `ctx.chosen`."""
    ctx = batch.ctx
    slots = ctx.chosen
    if batch.immigration == _REPLACE_RANDOM:
        shuffle(stream(deme, IMMIGRATION), 0, ctx.draws, slots, size)
    elif batch.immigration == _COMMON or all_alike(ctx, deme):
        first = size if batch.immigration == _COMMON else 0
        deme.pool = max(size, first + arrivals)
        for i in range(arrivals):
            slots[i] = first + i
    else:
        call(ctx.choose, population(ctx, deme), size, arrivals, WORST, BY_GENOTYPE)


@inline
def immigrate(batch: Batch, replicate: int, place: int, deme: DemeState) -> bool:
    """Put a deme's immigrants into its population, in the order of their senders. Gives whether any came.

    Args:
        batch: The batch that hosts the deme.
        replicate: Counted within the batch.
        place: Counted among the hosted demes.
        deme: The state of that deme.
    """
    ctx = batch.ctx
    buffers = batch.buffers
    migrants = batch.migrants
    first_edge, last_edge = buffers.first_edge[place], buffers.first_edge[place + 1]
    arrivals = 0
    for edge in range(first_edge, last_edge):
        arrivals += migrants * _is_live(batch, replicate, edge)
    if arrivals == 0:
        return False
    _choose_slots(batch, deme, batch.params[place].size, arrivals)
    slots = ctx.chosen
    table = population(ctx, deme)
    length = ctx.individual_words
    for edge in range(first_edge, last_edge):
        if _is_live(batch, replicate, edge):
            packet = packet_at(batch, buffers.sender_sources[edge], buffers.sender_places[edge], replicate)
            step = 0 if packet[0] == 1 else length
            for w in range(length):
                row = table + w * ctx.stride
                for i in range(migrants):
                    row[slots[i]] = packet[1 + w + i * step]
            slots += migrants
    return True

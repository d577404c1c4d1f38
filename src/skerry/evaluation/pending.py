"""Scoring a table with a user's function, a few genomes at a time.

The unscored genomes are copied into `Pending`. A jitted function is called at once. For any other the kernel returns,
and finds their fitness there when it is called again. A deme can be saved whenever nothing is pending.
"""

import numpy as np

from skerry.demes.ordering import constrained_score
from skerry.demes.state import CUT_OFF, NOISE, SCORED, STARVED, DemeState, calls_left, copy_strided, stream
from skerry.evaluation.cache import Cache, cached_score, evict_if_full, slot_for, store_score
from skerry.evaluation.history import (
    TABLE_ORDER,
    History,
    add_call,
    find_call,
    is_repeat,
    lacks_room,
    turn_to,
    values_in,
)
from skerry.jit.compiler import inline, routine
from skerry.jit.lanes import LANES, gather, load, splat, store
from skerry.jit.loops import short_range
from skerry.jit.machine import as_bytes, as_reals, as_words, call, clock, present
from skerry.jit.streams import word
from skerry.jit.structs import Bytes, Indices, Reals, Struct, Words
from skerry.problems.calling import FitnessKernel

_CALL_SECONDS = 0.01
"""A jitted function cannot be interrupted, so it is given about so much work at a time."""


class Pending(Struct):
    genome_words: int
    value_words: int
    stride: int
    sign: float
    least_score: float
    function: FitnessKernel
    """Absent if only Python can call it."""
    cache: Cache
    history: History
    no_values: Reals
    """The worst that there are, for an individual that is cut off."""
    called_offset: int
    """As in `Context`."""
    limit: int
    """The most genomes to take at once."""

    count: int
    genomes: Words
    places: Indices
    """Where each came from in the table."""
    keys: Words
    """The key of a random stream for each genome, for a function that takes `rng`."""
    fitness: Reals
    """For each its fitness, or its `value_words` if there are any."""
    slots: Indices
    """Where the cache will keep each."""
    is_slot_pending: Bytes
    fault: int
    """The index of the first genome whose fitness cannot be used, or -1."""


@inline
def _put_score(pending: Pending, found: Reals, score: Reals) -> float:
    """Put the values that were `found` for a genome below its score, and give what that score is to be."""
    words = pending.value_words
    if not words:
        return float(pending.sign * found[0])
    if np.isnan(found[words - 1]):
        return np.nan
    copy_strided(as_words(found), 1, as_words(score + pending.stride), pending.stride, words)
    return constrained_score(pending.sign * found[0], found[words - 1])


@inline
def _count_call(pending: Pending, deme: DemeState, place: int) -> None:
    as_bytes(as_words(deme) + pending.called_offset)[place] = 1
    deme.evaluations += 1


@routine
def _is_known(pending: Pending, deme: DemeState, table: Words, place: int, may_count: bool, is_kept: bool) -> bool:
    """Look a genome up in the cache and the history. If an equal one is pending, it waits for that one's score."""
    genome = table + place
    score = as_reals(genome + pending.genome_words * pending.stride)
    slot = 0
    if present(pending.cache):
        slot = slot_for(pending.cache, deme, genome)
        words = 1 + pending.value_words
        copy_strided(cached_score(pending.cache, deme, slot), 1, as_words(score), pending.stride, words)
        if pending.is_slot_pending[slot] or not np.isnan(score[0]):
            return True
    row = find_call(pending.history, TABLE_ORDER + place, genome, pending.stride) if is_kept else -1
    counts = row >= 0 and is_repeat(pending.history, row)
    if row >= 0 and (may_count or not counts):
        value = _put_score(pending, values_in(pending.history, row), score)
        if value >= pending.least_score:
            score[0] = value
            if counts:
                _count_call(pending, deme, place)
            if present(pending.cache):
                store_score(pending.cache, deme, slot, genome)
            return True
    if present(pending.cache) and may_count:
        pending.is_slot_pending[slot] = 1
        pending.slots[pending.count] = slot
    return False


@inline
def _collect(pending: Pending, deme: DemeState, table: Words, score: Reals, size: int, is_kept: bool) -> None:
    places = pending.places
    may_know = present(pending.cache) or (is_kept and present(pending.history.slots))
    if present(pending.cache):
        # Usually `remember` has evicted already, but it is not called for a deme that restarts without breeding.
        evict_if_full(pending.cache, deme, size, 3 * pending.cache.slots // 4)
    limit = pending.limit
    left = calls_left(deme)
    count = 0
    for i in short_range(size):
        if not np.isnan(score[i]):
            continue
        if may_know:
            pending.count = count
            if _is_known(pending, deme, table, i, count < left, is_kept):
                left = calls_left(deme)
                continue
        if count == left:
            if count == 0:
                deme.allowance = STARVED
            break
        places[count] = i
        count += 1
        if count == limit:
            break
    pending.count = count
    are_first = count > 0 and places[count - 1] == count - 1  # As a whole generation is, which needs no gathering.
    for w in short_range(pending.genome_words if count else 0):
        source, target = table + w * pending.stride, pending.genomes + w * pending.stride
        for j in range(0, count, LANES):
            store(target, j, load(source, j) if are_first else gather(source, places + j))
    for j in range(0, count * max(1, pending.value_words), LANES):
        store(pending.fitness, j, splat(np.nan))
    # A function that takes `rng` is always called from Python.
    for j in short_range(0 if present(pending.function) else count):
        pending.keys[j] = word(stream(deme, NOISE), places[j])


@inline
def _write_back(pending: Pending, deme: DemeState, table: Words, score: Reals, is_kept: bool) -> None:
    places = pending.places
    least = pending.least_score
    for j in short_range(pending.count):
        found = pending.fitness + j * max(1, pending.value_words)
        value = _put_score(pending, found, score + places[j])
        if least <= value < np.inf:
            score[places[j]] = value
            _count_call(pending, deme, places[j])
            if is_kept:
                add_call(pending.history, TABLE_ORDER + places[j], table + places[j], pending.stride, found)
        # From Python, NaN only means that there was no time for it.
        elif pending.fault < 0 and (present(pending.function) or not np.isnan(value)):
            pending.fault = j
    for j in short_range(pending.count if present(pending.cache) else 0):
        pending.is_slot_pending[pending.slots[j]] = 0
        store_score(pending.cache, deme, pending.slots[j], table + places[j])
    pending.count = 0


def score_pending(pending: Pending, deme: DemeState, table: Words, size: int, deadline: float) -> None:
    """Score those of the first `size` individuals in a `table` whose score is NaN.

    It returns once the `deme` is SCORED or STARVED, genomes are `pending` for Python, the history is full, the
    `deadline` has passed, or on a fault.
    """
    score = as_reals(table + pending.genome_words * pending.stride)
    for i in short_range(size if deme.allowance == CUT_OFF else 0):
        if np.isnan(score[i]):
            score[i] = _put_score(pending, pending.no_values, score + i)
    is_kept = turn_to(pending.history, deme, deme.generation * size)
    while True:
        if pending.count:
            _write_back(pending, deme, table, score, is_kept)
            if pending.fault >= 0 or clock() > deadline:
                return
        if is_kept and lacks_room(pending.history, size):
            return
        _collect(pending, deme, table, score, size, is_kept)
        if pending.count == 0 and deme.allowance != STARVED:
            deme.stage = SCORED
        if pending.count == 0 or not present(pending.function):
            return
        start = clock()
        call(pending.function, pending.genomes, pending.stride, pending.count, pending.fitness)
        pace = max(clock() - start, 1e-9) / pending.count
        pending.limit = max(1, int(min(2.0 * pending.limit, _CALL_SECONDS / pace, float(pending.stride))))

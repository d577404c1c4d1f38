"""Iterated tabu search, a step at a time. No step takes more than a few passes over an n by n matrix.

A search is some runs of robust tabu search (Taillard 1991). Each but the first starts from the best assignment so far,
after some random swaps. The search gets to a start by swaps too, so the gradient is built only once.
"""

from typing import Any

import numpy as np

from skerry.algorithms.tabu.model import SwapModel, row_words
from skerry.algorithms.tabu.swaps import (
    MATRICES,
    NO_SWAP,
    ban,
    best_swap,
    delta_of,
    lift_bans,
    place_facility,
    refresh_swaps,
    swap,
)
from skerry.jit.compiler import bind, inline
from skerry.jit.integer_lanes import Shorts
from skerry.jit.machine import as_counts, as_indices, as_words, scale, viewed_as
from skerry.jit.memory import LINE_WORDS
from skerry.jit.streams import word
from skerry.jit.structs import Indices, Ints, Kernel, Struct, Word, Words, field_names

# These are per facility, and were tuned on the instances that scripts/benchmarks/assignments.py generates.
# A run's moves and the longest tenure must together fit in 16 bits.
_RUN_MOVES = 2
_TENURE = (0.05, 0.5)
_KICK = (0.1, 0.4)

_as_shorts, _as_ints = map(viewed_as, (Shorts, Ints))


class SearchParams(Struct):
    model: SwapModel
    tables_offset: int
    run_moves: int
    least_tenure: int
    tenures: int
    """A ban lasts for one of so many numbers of moves, from the least up."""
    least_kick: int
    kicks: int
    """Likewise for the random swaps between runs."""


class TabuSearch(Struct):
    """It is followed by three assignments, the current one, the next start and the best, and then by its matrices."""

    placed: int
    """The facilities that the gradient has so far."""
    settled: int
    """The first so many facilities are where the next start has them."""
    runs_left: int
    """With the one under way. It is 0 when the search has ended."""
    move: int
    """The moves made in this run, or -1 on the way to its start."""
    excess: int
    """The current cost less the best."""
    has_best: bool


_HEADER_WORDS = len(field_names(TabuSearch))
as_search = viewed_as(TabuSearch)
SearchStep = Kernel[[TabuSearch, Word]]
"""It takes a search and a random word."""


def _tables_offset(facilities: int) -> int:
    return LINE_WORDS * -(-(2 * _HEADER_WORDS + 3 * facilities) // (2 * LINE_WORDS))


def search_words(facilities: int, dtype: np.dtype[Any]) -> int:
    """The memory of a search among so many `facilities`, whose matrices have this `dtype`."""
    return _tables_offset(facilities) + MATRICES * facilities * row_words(facilities, dtype)


@inline
def _current(search: TabuSearch) -> Indices:
    return as_indices(as_words(search) + _HEADER_WORDS)


@inline
def next_start(search: TabuSearch, n: int) -> Indices:
    """The assignment of `n` facilities from which the next run of a `search` starts."""
    return _current(search) + n


@inline
def best_found(search: TabuSearch, n: int) -> Indices:
    """The best assignment of `n` facilities in a `search`, if it `has_best`."""
    return _current(search) + 2 * n


@inline
def begin_search(search: TabuSearch, runs: int) -> None:
    """Begin a `search` of so many `runs` from its `next_start`."""
    search.runs_left = runs
    search.has_best = False
    search.settled = 0
    search.move = -1


@inline
def _note_if_best(search: TabuSearch, n: int) -> None:
    if search.excess < 0 or not search.has_best:
        search.excess = 0
        search.has_best = True
        for i in range(n):
            best_found(search, n)[i] = _current(search)[i]


@inline
def _approach_start(model: SwapModel, search: TabuSearch, tables: Any) -> None:
    """Put one more facility where the start has it. If all are there, begin the run."""
    n = model.facilities
    locations = _current(search)
    start = next_start(search, n)
    r = search.settled
    while r < n and locations[r] == start[r]:
        r += 1
    search.settled = r
    if r < n:
        s = r + 1
        while locations[s] != start[r]:
            s += 1
        if search.has_best:
            refresh_swaps(model, tables, locations, s, r + 1)
            search.excess += delta_of(model, tables, r, s)
        swap(model, tables, locations, r, s, with_deltas=False)
        return
    lift_bans(model, tables)
    for i in range(n):
        refresh_swaps(model, tables, locations, i, i)
    search.move = 0
    _note_if_best(search, n)


@inline
def _end_run(params: SearchParams, search: TabuSearch, random: Word) -> None:
    n = params.model.facilities
    start = next_start(search, n)
    for i in range(n):
        start[i] = best_found(search, n)[i]
    for kick in range(params.least_kick + scale(random, params.kicks)[0]):
        r, rest = scale(word(random, kick), n)
        s = scale(rest, n)[0]
        start[r], start[s] = start[s], start[r]
    search.runs_left -= 1
    search.settled = 0
    search.move = -1


@inline
def _make_move(params: SearchParams, search: TabuSearch, tables: Any, random: Word) -> None:
    model = params.model
    locations = _current(search)
    r, s = best_swap(model, tables, search.move, -search.excess)
    if r == NO_SWAP or search.move == params.run_moves:
        _end_run(params, search, random)
        return
    search.move += 1
    search.excess += delta_of(model, tables, r, s)
    for facility in (r, s):
        tenure, random = scale(random, params.tenures)
        ban(model, tables, facility, locations[facility], search.move + params.least_tenure + tenure)
    swap(model, tables, locations, r, s, with_deltas=True)
    for facility in (r, s):
        refresh_swaps(model, tables, locations, facility, model.facilities)
    _note_if_best(search, model.facilities)


@inline
def _step(params: SearchParams, search: TabuSearch, tables: Any, random: Word) -> None:
    if search.placed < params.model.facilities:
        _current(search)[search.placed] = search.placed
        place_facility(params.model, tables, search.placed)
        search.placed += 1
    elif search.move < 0:
        _approach_start(params.model, search, tables)
    else:
        _make_move(params, search, tables, random)


@inline
def _tables(params: SearchParams, search: TabuSearch) -> Words:
    return as_words(search) + params.tables_offset


def _step_16(params: SearchParams, search: TabuSearch, random: Word) -> None:
    _step(params, search, _as_shorts(_tables(params, search)), random)


def _step_32(params: SearchParams, search: TabuSearch, random: Word) -> None:
    _step(params, search, _as_ints(_tables(params, search)), random)


def _step_64(params: SearchParams, search: TabuSearch, random: Word) -> None:
    _step(params, search, as_counts(_tables(params, search)), random)


def search_step(model: SwapModel, dtype: np.dtype[Any]) -> SearchStep:
    """The kernel that takes a search one step on, for a `model` whose entries have this `dtype`."""
    n = model.facilities
    params = SearchParams(
        model=model,
        tables_offset=_tables_offset(n),
        run_moves=_RUN_MOVES * n,
        least_tenure=1 + int(_TENURE[0] * n),
        tenures=2 + int((_TENURE[1] - _TENURE[0]) * n),
        least_kick=2 + int(_KICK[0] * n),
        kicks=1 + int((_KICK[1] - _KICK[0]) * n),
    )
    return bind({2: _step_16, 4: _step_32, 8: _step_64}[dtype.itemsize], params)

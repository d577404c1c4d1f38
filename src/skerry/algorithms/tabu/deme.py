"""A memetic search for the QAP, after Misevicius (2004) and Benlic and Hao (2015).

Iterated tabu search improves each member, and then one child after another. The niche, within which members compete
for one place, shrinks whenever children keep failing. Once it is gone, a new round starts from a random population.
A generation is `size` steps of the search under way, each of which counts as an evaluation. Searches span epochs.
"""

from weakref import WeakKeyDictionary

import numpy as np

from skerry.algorithms.base import Algorithm, Steps
from skerry.algorithms.tabu.members import Members, admit, breed, members
from skerry.algorithms.tabu.model import entry_type, model_bytes, swap_model
from skerry.algorithms.tabu.search import (
    SearchStep,
    TabuSearch,
    as_search,
    begin_search,
    best_found,
    next_start,
    search_step,
    search_words,
)
from skerry.demes.ordering import note_best, reached_target, top_score
from skerry.demes.state import (
    DONE,
    Context,
    DemeState,
    algorithm_state,
    copy_individual,
    out_of_time,
    population,
    scores,
    stream,
)
from skerry.encodings.kinds import encoding_of
from skerry.encodings.permutation_columns import read_permutation, write_permutation
from skerry.encodings.sampling import Sampler
from skerry.evaluation.built_in import evaluate_built_in
from skerry.evaluation.scoring import mark_unscored
from skerry.experiment.point import Deme, Point
from skerry.jit.compiler import inline, routine
from skerry.jit.machine import call, viewed_as
from skerry.jit.memory import LINE_WORDS
from skerry.jit.streams import word
from skerry.jit.structs import Struct, field_names
from skerry.problems.problem import Problem
from skerry.problems.qap import Qap

# The purposes of its streams.
_MOVES, _MATING, _REDRAWING = 1, 2, 3
# These were tuned on the instances that scripts/benchmarks/assignments.py generates.
_FIRST_NICHE = 0.6
_NICHE_STEP = 0.1
"""Both are shares of the facilities."""
_PATIENCE = 0.5
"""The children per member that must fail in a row before the niche shrinks."""
_MOST_DOUBLINGS = 8
"""Of `_effort`."""


class TabuParams(Struct):
    size: int
    facilities: int
    first_niche: int
    niche_step: int
    patience: int
    members: Members
    step: SearchStep
    sample: Sampler


class TabuState(Struct):
    """It is followed, on the next cache line, by the search."""

    rounds: int
    """How many have begun."""
    scored: int
    improved: int
    """How many of the round's first members have been scored, and how many searched from."""
    niche: int
    failures: int
    """The children in a row that have won no place."""
    step: int
    """Counted within the generation."""
    abandoned_score: float
    """The best in the population that the deme last gave up."""


_STATE_WORDS = LINE_WORDS * -(-len(field_names(TabuState)) // LINE_WORDS)
_as_tabu_state = viewed_as(TabuState)


@inline
def _state(ctx: Context, deme: DemeState) -> TabuState:
    state: TabuState = _as_tabu_state(algorithm_state(ctx, deme))
    return state


@inline
def _search(ctx: Context, deme: DemeState) -> TabuSearch:
    search: TabuSearch = as_search(algorithm_state(ctx, deme) + _STATE_WORDS)
    return search


@inline
def _effort(state: TabuState) -> int:
    """The runs in a search, and the factor of the patience. It doubles every other round."""
    return 1 << min((state.rounds - 1) // 2, _MOST_DOUBLINGS)


@inline
def _begin_round(params: TabuParams, state: TabuState, abandoned_score: float) -> None:
    state.rounds += 1
    state.scored = state.improved = state.failures = 0
    state.niche = params.first_niche
    state.abandoned_score = abandoned_score


def _start(params: TabuParams, ctx: Context, deme: DemeState) -> None:
    _begin_round(params, _state(ctx, deme), np.nan)
    _search(ctx, deme).runs_left = 0


def _after_immigration(params: TabuParams, ctx: Context, deme: DemeState) -> None:
    """Under common selection immigrants compete as children do, but none may bring back what the deme has given up."""
    state = _state(ctx, deme)
    table = population(ctx, deme)
    note_best(ctx, deme, table, deme.pool)
    for column in range(params.size, deme.pool):
        if scores(ctx, table)[column] != state.abandoned_score:
            admit(params.members, ctx, table, table + column, state.niche)
    deme.pool = params.size


@inline
def _begin_next_search(params: TabuParams, ctx: Context, deme: DemeState) -> None:
    state = _state(ctx, deme)
    table = population(ctx, deme)
    n = params.facilities
    start = next_start(_search(ctx, deme), n)
    if state.improved < params.size:
        read_permutation(table + state.improved, ctx.stride, n, start)
    else:
        breed(params.members, table, ctx.stride, word(stream(deme, _MATING), state.step), start)
    begin_search(_search(ctx, deme), _effort(state))


@routine
def _score_best_found(params: TabuParams, ctx: Context, deme: DemeState) -> None:
    """The problem's own kernel scores it, as the first individual of `ctx.spare`. Its move was counted already."""
    write_permutation(best_found(_search(ctx, deme), params.facilities), params.facilities, ctx.spare, ctx.stride)
    evaluate_built_in(ctx, deme, ctx.spare, 1, 0)


@inline
def _start_afresh(params: TabuParams, ctx: Context, deme: DemeState) -> None:
    state = _state(ctx, deme)
    table = population(ctx, deme)
    _begin_round(params, state, top_score(scores(ctx, table), params.size))
    call(params.sample, word(stream(deme, _REDRAWING), state.step), table, ctx.stride, params.size)
    mark_unscored(ctx, deme, table, params.size)


@inline
def _finish_search(params: TabuParams, ctx: Context, deme: DemeState) -> None:
    state = _state(ctx, deme)
    table = population(ctx, deme)
    _score_best_found(params, ctx, deme)
    if state.improved < params.size:
        # An immigrant may have taken the member's place since.
        if scores(ctx, ctx.spare)[0] > scores(ctx, table)[state.improved]:
            copy_individual(ctx, ctx.spare, table + state.improved)
        state.improved += 1
    elif admit(params.members, ctx, table, ctx.spare, state.niche):
        state.failures = 0
    else:
        state.failures += 1
        if state.failures == params.patience * _effort(state):
            state.failures = 0
            state.niche -= params.niche_step
        if state.niche < 0:
            _start_afresh(params, ctx, deme)


@inline
def _take_step(params: TabuParams, ctx: Context, deme: DemeState) -> None:
    state = _state(ctx, deme)
    search = _search(ctx, deme)
    if search.runs_left == 0:
        _begin_next_search(params, ctx, deme)
    call(params.step, search, word(stream(deme, _MOVES), state.step))
    deme.evaluations += 1
    if search.runs_left == 0:
        _finish_search(params, ctx, deme)
    state.step += 1
    if state.step == params.size:
        state.step = 0
        deme.generation += 1


def _advance(params: TabuParams, ctx: Context, deme: DemeState) -> None:
    state = _state(ctx, deme)
    search = _search(ctx, deme)
    while True:
        if state.scored < params.size:
            evaluate_built_in(ctx, deme, population(ctx, deme) + state.scored, 1, 1)
            state.scored += 1
        elif deme.generation < deme.quota and not reached_target(ctx, deme):
            _take_step(params, ctx, deme)
        else:
            break
        if out_of_time(ctx, params.facilities * ctx.genome_words):
            return
    # The run may end with this epoch, and must not lose what an unfinished search has found.
    if search.runs_left and search.has_best:
        _score_best_found(params, ctx, deme)
    deme.stage = DONE


_SEARCH_STEPS: WeakKeyDictionary[Context, SearchStep] = WeakKeyDictionary()
"""Demes with different settings share one model, for as long as they share a context."""


class Tabu(Algorithm):
    """Memetic tabu search, with the settings of one `deme` of a `point`, on its `problem`."""

    def __init__(self, point: Point, deme: Deme, problem: Problem) -> None:
        super().__init__(point, deme, problem)
        assert isinstance(problem, Qap)
        self._qap = problem
        self._dtype = entry_type(problem)
        self.state_words = _STATE_WORDS + search_words(problem.facilities, self._dtype)

    def scratch_bytes(self) -> int:
        return model_bytes(self._qap)

    def steps(self, ctx: Context) -> Steps:
        n = self._qap.facilities
        if ctx not in _SEARCH_STEPS:
            _SEARCH_STEPS[ctx] = search_step(swap_model(self._qap, self._dtype), self._dtype)
        params = TabuParams(
            size=self.deme.size,
            facilities=n,
            first_niche=int(_FIRST_NICHE * n),
            niche_step=1 + int(_NICHE_STEP * n),
            patience=max(1, int(_PATIENCE * self.deme.size)),
            members=members(self.deme.size, n),
            step=_SEARCH_STEPS[ctx],
            sample=encoding_of(self.point.problem).sampler(self.deme.initial),
        )
        return self.bind_steps(params, _start, _advance, _after_immigration)

"""A deme that evolves one population of tours after another, each larger than the last, up to the deme's size.

A step is the local search of one new tour, or one mating. It counts as an evaluation, and a generation is `size` steps.
The tours lie in the deme's private state. Between epochs the population table shows them, repeated to fill it.
"""

from weakref import WeakKeyDictionary

import numpy as np

from skerry.algorithms.base import Algorithm, Steps
from skerry.algorithms.edge_assembly.graph import TourGraph, as_ints, entry, read_tour, write_tour
from skerry.algorithms.edge_assembly.local_search import (
    Descent,
    begin_descent,
    descend,
    descent_words,
    draw_tour,
    order_of,
)
from skerry.algorithms.edge_assembly.mating import TourMating, mate, new_mating
from skerry.algorithms.edge_assembly.neighbours import node_count, tour_graph
from skerry.algorithms.edge_assembly.tours import Tours, lengths, links_of, place_for, set_tour, tours_words
from skerry.demes.ordering import note_best, reached_target
from skerry.demes.state import (
    DONE,
    UNSCORED,
    Context,
    DemeState,
    algorithm_state,
    best_individual,
    out_of_time,
    population,
    scores,
    stream,
    table_to_show,
)
from skerry.evaluation.built_in import evaluate_built_in
from skerry.experiment.point import Deme, Point
from skerry.jit.compiler import inline, routine
from skerry.jit.machine import as_indices, present, viewed_as
from skerry.jit.memory import zeros
from skerry.jit.streams import shuffle, word
from skerry.jit.structs import Ints, Struct, Word, Words, field_names
from skerry.problems.problem import Problem
from skerry.problems.tsp import Tsp

# The purposes of its streams.
_STEPS, _PAIRING = 1, 2
# The phases of a population: local search, E-sets of one AB-cycle, E-sets of a block of them, and its end.
_BUILDING, _SINGLE, _BLOCKS, _COLLAPSED = range(4)
# These were tried on seven generated instances of 200 to 1,000 cities. A first population of 50, doubling it, or more
# patience with idle rounds each changed the time to the best known tour by less than 15%.
_FIRST_POPULATION = 30
_GROWTH = 1.5
_IDLE_SHARE = 0.1
"""A round is idle if it replaces less than this share of the tours."""
_IDLE_ROUNDS = 2
"""So many in a row end a phase."""
_SCRATCH_BYTES_PER_NODE = 400
"""The lists of neighbours take 192, and a mating 156."""


class AssemblyParams(Struct):
    size: int
    given: int
    """The starting genomes."""
    graph: TourGraph
    mating: TourMating
    order: Ints


class AssemblyState(Struct):
    """It is followed by the order in which the members mate, by a `Descent`, and by the `Tours`."""

    step: int
    """Counted within the generation."""
    populations: int
    """How many have been begun."""
    wanted: int
    """The size of this one."""
    phase: int
    turn: int
    """The next mating of the round. In a round each member is A once and B once."""
    replacements: int
    """In this round."""
    idle_rounds: int


_STATE_WORDS = len(field_names(AssemblyState))
_as_state, _as_descent, _as_tours = map(viewed_as, (AssemblyState, Descent, Tours))
_descent_words = inline(descent_words)


@inline
def _state(ctx: Context, deme: DemeState) -> AssemblyState:
    state: AssemblyState = _as_state(algorithm_state(ctx, deme))
    return state


@inline
def _pairing(ctx: Context, deme: DemeState) -> Ints:
    return as_ints(algorithm_state(ctx, deme) + _STATE_WORDS)


@inline
def _descent(params: AssemblyParams, ctx: Context, deme: DemeState) -> Descent:
    descent: Descent = _as_descent(algorithm_state(ctx, deme) + (_STATE_WORDS + params.size))
    return descent


@inline
def _tours(params: AssemblyParams, ctx: Context, deme: DemeState) -> Tours:
    offset = _STATE_WORDS + params.size + _descent_words(params.graph.nodes)
    tours: Tours = _as_tours(algorithm_state(ctx, deme) + offset)
    return tours


def _start(params: AssemblyParams, ctx: Context, deme: DemeState) -> None:
    """A restart of all demes is treated as a collapse of this deme's population."""
    _state(ctx, deme).phase = _COLLAPSED
    tours = _tours(params, ctx, deme)
    tours.nodes = params.graph.nodes
    tours.capacity = params.size
    tours.count = 0


@inline
def _score(params: AssemblyParams, tours: Tours, member: int) -> float:
    return float(lengths(tours)[member] / params.graph.distances.scale * -1.0)


@routine
def _note_member(params: AssemblyParams, ctx: Context, deme: DemeState, member: int) -> None:
    """A tour that sets a record is scored by the problem's own kernel."""
    tours = _tours(params, ctx, deme)
    if _score(params, tours, member) > deme.best_since_restart:
        write_tour(params.graph, links_of(tours, member), params.order, ctx.spare, ctx.stride)
        evaluate_built_in(ctx, deme, ctx.spare, 1, 0)


@routine
def _admit(params: AssemblyParams, tours: Tours, genome: Words, stride: int, score: float) -> None:
    member = place_for(tours, round(-score * params.graph.distances.scale))
    if member >= 0:
        read_tour(params.graph, genome, stride, params.order)
        set_tour(tours, member, params.graph, params.order)


def _after_immigration(params: AssemblyParams, ctx: Context, deme: DemeState) -> None:
    table = population(ctx, deme)
    tours = _tours(params, ctx, deme)
    note_best(ctx, deme, table, deme.pool)
    # Under the random schedule, immigrants can come before the first tour is built.
    for column in range(deme.pool if tours.count else 0):
        is_resident = scores(ctx, table)[column] == _score(params, tours, column % tours.count)
        if not is_resident:
            _admit(params, tours, table + column, ctx.stride, scores(ctx, table)[column])
    deme.pool = params.size


@inline
def _begin_population(params: AssemblyParams, state: AssemblyState, tours: Tours) -> None:
    state.wanted = min(max(int(state.wanted * _GROWTH), _FIRST_POPULATION, params.given), params.size)
    state.populations += 1
    state.phase = _BUILDING
    state.turn = state.replacements = state.idle_rounds = 0
    tours.count = 0


@inline
def _add_tour(params: AssemblyParams, ctx: Context, deme: DemeState, key: Word) -> bool:
    """Go on with the local search of a new member. Gives whether that was finished before the time was up."""
    state = _state(ctx, deme)
    tours = _tours(params, ctx, deme)
    descent = _descent(params, ctx, deme)
    member = tours.count
    if descent.waiting == 0:
        if state.populations == 1 and member < params.given:
            read_tour(params.graph, population(ctx, deme) + member, ctx.stride, order_of(descent))
        else:
            draw_tour(params.graph, descent, key)
        begin_descent(params.graph, descent)
    if not descend(params.graph, descent, ctx):
        return False
    set_tour(tours, member, params.graph, order_of(descent))
    _note_member(params, ctx, deme, member)
    tours.count += 1
    if tours.count == state.wanted:
        state.phase = _SINGLE
    return True


@inline
def _end_round(params: AssemblyParams, ctx: Context, deme: DemeState) -> None:
    state = _state(ctx, deme)
    is_idle = state.replacements < _IDLE_SHARE * state.wanted
    state.idle_rounds = state.idle_rounds + 1 if is_idle else 0
    state.turn = state.replacements = 0
    if state.idle_rounds == _IDLE_ROUNDS:
        state.idle_rounds = 0
        state.phase += 1
        if state.phase == _BLOCKS:
            # The best tour of earlier populations comes in only now, so that this one could go its own way.
            _admit(params, _tours(params, ctx, deme), best_individual(deme), 1, deme.best_ever)


@inline
def _mate_next(params: AssemblyParams, ctx: Context, deme: DemeState, key: Word) -> None:
    state = _state(ctx, deme)
    tours = _tours(params, ctx, deme)
    pairing = _pairing(ctx, deme)
    if state.turn == 0:
        shuffle(word(stream(deme, _PAIRING), state.step), 0, ctx.draws, as_indices(pairing), tours.count)
    a = entry(pairing, state.turn)
    b = entry(pairing, (state.turn + 1) % tours.count)
    if mate(params.mating, tours, a, b, state.phase == _BLOCKS, key):
        state.replacements += 1
        _note_member(params, ctx, deme, a)
    state.turn += 1
    if state.turn == tours.count:
        _end_round(params, ctx, deme)


@inline
def _show_tours(params: AssemblyParams, ctx: Context, deme: DemeState, table: Words) -> None:
    tours = _tours(params, ctx, deme)
    for member in range(tours.count):
        write_tour(params.graph, links_of(tours, member), params.order, table + member, ctx.stride)
        scores(ctx, table)[member] = _score(params, tours, member)
    for w in range(ctx.individual_words):
        row = table + w * ctx.stride
        for column in range(tours.count, params.size):
            row[column] = row[column - tours.count]


def _advance(params: AssemblyParams, ctx: Context, deme: DemeState) -> None:
    state = _state(ctx, deme)
    tours = _tours(params, ctx, deme)
    if deme.stage == UNSCORED:
        evaluate_built_in(ctx, deme, population(ctx, deme), params.size, params.size)
    while deme.generation < deme.quota and not reached_target(ctx, deme):
        key = word(stream(deme, _STEPS), state.step)
        if state.phase == _COLLAPSED:
            _begin_population(params, state, tours)
        if state.phase != _BUILDING:
            _mate_next(params, ctx, deme, key)
        elif not _add_tour(params, ctx, deme, key):
            return
        deme.evaluations += 1
        state.step += 1
        if state.step == params.size or reached_target(ctx, deme):
            state.step = 0
            deme.generation += 1
        if out_of_time(ctx, params.graph.nodes):
            if present(ctx.observed) and tours.count:
                _show_tours(params, ctx, deme, table_to_show(ctx))
            return
    # Until a tour has been built, the table keeps the first population.
    if tours.count:
        _show_tours(params, ctx, deme, population(ctx, deme))
    deme.stage = DONE


_GRAPHS: WeakKeyDictionary[Problem, TourGraph] = WeakKeyDictionary()
"""All demes and points of a problem share its lists of neighbours."""


class EdgeAssembly(Algorithm):
    """The edge assembly GA, with the settings of one `deme` of a `point`, on its `problem`."""

    def __init__(self, point: Point, deme: Deme, problem: Problem) -> None:
        super().__init__(point, deme, problem)
        assert isinstance(problem, Tsp)
        self._nodes = node_count(problem)
        self.state_words = _STATE_WORDS + deme.size + descent_words(self._nodes) + tours_words(self._nodes, deme.size)

    def scratch_bytes(self) -> int:
        return _SCRATCH_BYTES_PER_NODE * self._nodes

    def steps(self, ctx: Context) -> Steps:
        assert isinstance(self.problem, Tsp)
        if self.problem not in _GRAPHS:
            _GRAPHS[self.problem] = tour_graph(self.problem)
        graph = _GRAPHS[self.problem]
        params = AssemblyParams(
            size=self.deme.size,
            given=len(self.deme.initial.genomes),
            graph=graph,
            mating=new_mating(graph, self.deme.size),
            order=zeros(graph.nodes, np.int32),
        )
        return self.bind_steps(params, _start, _advance, _after_immigration)

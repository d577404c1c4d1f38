"""A deme that makes one local search after another. A generation tries `size` moves, and takes the best if no worse.

Within an epoch the population table holds those trials. Between epochs it holds the best of the elites and of the
search under way.
"""

import numpy as np

from skerry.algorithms.base import Algorithm, Steps
from skerry.algorithms.incumbent import kept_score
from skerry.algorithms.memetic.elites import MOST_ELITES, Elites, admit, elite
from skerry.algorithms.memetic.strategies import (
    BANDIT_WORDS,
    BY_SURROGATE,
    FROM_AN_ELITE,
    Bandit,
    as_bandit,
    draw_strategy,
    note_trial,
    update_probabilities,
)
from skerry.algorithms.memetic.surrogate import MoveSurrogate, learn_gain, make_surrogate, predicted_gain, weight_words
from skerry.algorithms.memetic.trials import (
    KINDS,
    MOVE_WORDS,
    Move,
    as_move,
    copy_trait,
    draw_move,
    make_move,
)
from skerry.algorithms.trial_loop import needs_trials, submit_trials
from skerry.demes.layout import individual_words
from skerry.demes.ordering import first_with, note_best, top_score
from skerry.demes.state import (
    Context,
    DemeState,
    algorithm_state,
    copy_strided,
    genome_hash,
    population,
    scores,
    stream,
)
from skerry.encodings.permutation_columns import read_permutation, write_permutation
from skerry.experiment.point import Deme, Point
from skerry.jit.compiler import inline, routine
from skerry.jit.machine import as_counts, as_reals, scale, viewed_as
from skerry.jit.memory import zeros
from skerry.jit.streams import happens, hash_words, log_uniform, threshold, word
from skerry.jit.structs import Indices, Struct, Word, Words, field_names
from skerry.operators.moves import locate
from skerry.problems.problem import Problem

_MOVES = 1
"""The purpose of its stream."""
# What the table holds while it is scored: a new population, starts for the next search, or trials.
_DRAWN, _STARTS, _TRIALS = range(3)
# These were chosen on the instances that `strategies` names.
_SCREENED = 12
"""The random moves of which the surrogate picks one."""
_TRAIT_DRAWS = 16
"""The attempts to find a trait that a permutation lacks."""
_FIRST_SEARCHES = 12
"""These all start from the best elite, since the others are then still random."""
_FROM_THE_BEST = threshold(0.5)
_CROSSOVER_RATE = threshold(0.5)
_KICK_SHARE = 0.3
"""A search starts at most so many moves per item away from its elite."""
_MOST_KICK_MOVES = 32


class MemeticState(Struct):
    """It is followed by the count of the elites and what `_attach` lists."""

    phase: int
    searches: int
    """Those that have ended since the last restart."""
    failures: int
    """The trials since the search under way last gained."""


class MemeticParams(Struct):
    size: int
    length: int
    patience: int
    """The failures that end a local search."""
    longest_kick: int
    order: Indices
    """The current permutation, unpacked."""
    positions: Indices
    trial: Indices
    candidate: Move
    model: MoveSurrogate
    elites: Elites

    # These point into the state of the deme that is being advanced.
    state: MemeticState
    bandit: Bandit
    moves: Words
    current: Words
    """The individual at which the search under way stands."""


_STATE_WORDS = len(field_names(MemeticState)) + 1
_as_memetic_state = viewed_as(MemeticState)


@inline
def _attach(params: MemeticParams, ctx: Context, deme: DemeState) -> None:
    words = algorithm_state(ctx, deme)
    params.state = _as_memetic_state(words)
    params.elites.count = as_counts(words + (_STATE_WORDS - 1))
    params.bandit = as_bandit(words + _STATE_WORDS)
    params.moves = words + (_STATE_WORDS + BANDIT_WORDS)
    params.current = params.moves + params.size * MOVE_WORDS
    params.elites.individuals = params.current + ctx.individual_words
    params.model.weights = as_reals(elite(params.elites, ctx, MOST_ELITES))


@routine
def _unpack(params: MemeticParams, genome: Words) -> None:
    read_permutation(genome, 1, params.length, params.order)
    locate(params.order, params.length, params.positions)


@inline
def _any_elite(params: MemeticParams, ctx: Context, random: Word) -> Words:
    return elite(params.elites, ctx, scale(random, params.elites.count[0])[0])


@inline
def _screen(params: MemeticParams, move: Move, key: Word) -> None:
    """Make the move the one of several random ones from which the surrogate expects most."""
    best = -np.inf
    chosen = 0
    for i in range(_SCREENED):
        draw_move(move, word(key, i), params.length)
        gain = predicted_gain(params.model, params.order, move)
        if gain > best:
            best = gain
            chosen = i
    draw_move(move, word(key, chosen), params.length)


@inline
def _propose(params: MemeticParams, ctx: Context, move: Move, key: Word) -> None:
    move.strategy = draw_strategy(params.bandit, word(key, 0))
    way, move.kind = divmod(move.strategy, KINDS)
    if way == BY_SURROGATE:
        _screen(params, move, word(key, 1))
        return
    for i in range(_TRAIT_DRAWS if way == FROM_AN_ELITE else 0):
        donor = _any_elite(params, ctx, word(key, 2 * i + 2))
        if copy_trait(move, word(key, 2 * i + 3), params.length, params.positions, donor):
            return
    draw_move(move, word(key, 1), params.length)


@inline
def _make_trials(params: MemeticParams, ctx: Context, key: Word, table: Words) -> None:
    trial = params.trial
    order = params.order
    for place in range(params.size):
        move = as_move(params.moves + place * MOVE_WORDS)
        _propose(params, ctx, move, word(key, place))
        for i in range(params.length):
            trial[i] = order[i]
        make_move(move, trial)
        write_permutation(trial, params.length, table + place, ctx.stride)


@inline
def _kick(params: MemeticParams, key: Word, mate: Words, crosses: bool) -> None:
    """Make a move of a kind that pays: towards the mate if it `crosses` and still differs, or else a random one."""
    move = params.candidate
    move.kind = draw_strategy(params.bandit, word(key, 0)) % KINDS
    for i in range(_TRAIT_DRAWS if crosses else 0):
        if copy_trait(move, word(key, i + 2), params.length, params.positions, mate):
            break
    else:
        draw_move(move, word(key, 1), params.length)
    make_move(move, params.order)
    locate(params.order, params.length, params.positions)


@inline
def _make_starts(params: MemeticParams, ctx: Context, key: Word, table: Words) -> None:
    """Each lies the same number of moves from one elite."""
    from_the_best = params.state.searches <= _FIRST_SEARCHES or happens(word(key, 0), _FROM_THE_BEST)
    parent = elite(params.elites, ctx, 0) if from_the_best else _any_elite(params, ctx, word(key, 1))
    mate = _any_elite(params, ctx, word(key, 2))
    crosses = happens(word(key, 3), _CROSSOVER_RATE)
    moves = log_uniform(word(key, 4), params.longest_kick)
    for place in range(params.size):
        _unpack(params, parent)
        for i in range(moves):
            _kick(params, word(key, 5 + place * moves + i), mate, crosses)
        write_permutation(params.order, params.length, table + place, ctx.stride)


@inline
def _take_in(params: MemeticParams, ctx: Context, deme: DemeState, table: Words) -> None:
    """Learn from what has been scored, and go on from the best of it."""
    state = params.state
    score = scores(ctx, table)
    before = kept_score(ctx, params.current)
    for place in range(params.size):
        if state.phase == _DRAWN:
            admit(params.elites, ctx, table + place, ctx.stride)
        elif state.phase == _TRIALS:
            move = as_move(params.moves + place * MOVE_WORDS)
            learn_gain(params.model, params.order, move, note_trial(params.bandit, move.strategy, before, score[place]))
    update_probabilities(params.bandit, params.size)
    best = top_score(score, params.size)
    state.failures = state.failures + params.size if state.phase == _TRIALS and best <= before else 0
    if state.phase != _TRIALS or best >= before:
        copy_strided(table + first_with(score, best), ctx.stride, params.current, 1, ctx.individual_words)
        _unpack(params, params.current)


@inline
def _show_best(params: MemeticParams, ctx: Context, deme: DemeState, table: Words) -> None:
    """The elites and the current individual, best first, and over again if they are too few."""
    count = params.elites.count[0]
    ahead = 0
    while ahead < count and kept_score(ctx, elite(params.elites, ctx, ahead)) > kept_score(ctx, params.current):
        ahead += 1
    for place in range(params.size):
        rank = place % (count + 1)
        shown = params.current if rank == ahead else elite(params.elites, ctx, rank - (rank > ahead))
        copy_strided(shown, 1, table + place, ctx.stride, ctx.individual_words)


def _start(params: MemeticParams, ctx: Context, deme: DemeState) -> None:
    """A restart gives up the elites, and keeps what has been learned of moves."""
    _attach(params, ctx, deme)
    params.state.phase = _DRAWN
    params.state.searches = 0
    params.elites.count[0] = 0


def _advance(params: MemeticParams, ctx: Context, deme: DemeState) -> None:
    _attach(params, ctx, deme)
    _unpack(params, params.current)
    table = population(ctx, deme)
    state = params.state
    while needs_trials(params, ctx, deme, _take_in, _show_best):
        if state.failures < params.patience:
            state.phase = _TRIALS
            _make_trials(params, ctx, stream(deme, _MOVES), table)
        else:
            state.phase = _STARTS
            state.searches += 1
            admit(params.elites, ctx, params.current, 1)
            _make_starts(params, ctx, stream(deme, _MOVES), table)
        submit_trials(ctx, deme)


def _after_immigration(params: MemeticParams, ctx: Context, deme: DemeState) -> None:
    """Offer the whole table to the elites, apart from the individual at which the search under way stands."""
    _attach(params, ctx, deme)
    table = population(ctx, deme)
    note_best(ctx, deme, table, deme.pool)
    current = hash_words(params.current, 1, ctx.genome_words)
    for column in range(deme.pool):
        if genome_hash(ctx, table + column) != current:
            admit(params.elites, ctx, table + column, ctx.stride)
    deme.pool = params.size


class Memetic(Algorithm):
    """Memetic search, with the settings of one `deme` of a `point`, on its `problem`."""

    def __init__(self, point: Point, deme: Deme, problem: Problem) -> None:
        super().__init__(point, deme, problem)
        individuals = (1 + MOST_ELITES) * individual_words(point.problem)
        learned = BANDIT_WORDS + weight_words(point.problem.length)
        self.state_words = _STATE_WORDS + deme.size * MOVE_WORDS + individuals + learned

    def steps(self, ctx: Context) -> Steps:
        length = self.point.problem.length
        order, positions, trial, other_positions = (zeros(length, np.uint32) for _ in range(4))
        params = MemeticParams(
            size=self.deme.size,
            length=length,
            # About a tenth of the pairs of positions: the moves that are tried are the likelier ones.
            patience=length * (length + 20) // 10,
            longest_kick=min(1 + int(_KICK_SHARE * length), _MOST_KICK_MOVES),
            order=order,
            positions=positions,
            trial=trial,
            candidate=Move(),
            model=make_surrogate(length),
            elites=Elites(length=length, order=trial, positions=other_positions),
        )
        return self.bind_steps(params, _start, _advance, _after_immigration)

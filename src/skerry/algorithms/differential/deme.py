"""A deme of adaptive differential evolution, which starts afresh with a larger population whenever it has converged.

The members lie in the deme's own state. Within an epoch the population table holds trials for `demes.size` of them at a
time. Between epochs it holds members, and the best individual so far.
"""

import numpy as np

from skerry.algorithms.base import Algorithm, Steps
from skerry.algorithms.differential.members import (
    MEMORY,
    DifferentialParams,
    Evolution,
    admit,
    as_evolution,
    evolution_words,
    incumbent,
    member_scores,
    memory,
    restart,
    row_of,
    show_members,
)
from skerry.algorithms.differential.trials import (
    TrialParams,
    draw_leader,
    draw_rate,
    draw_scale,
    make_trial,
    put_in_columns,
)
from skerry.algorithms.incumbent import are_level, forget, keep_best, kept_score
from skerry.algorithms.number_moves import draw_below, resolution
from skerry.algorithms.trial_loop import needs_trials, submit_trials
from skerry.demes.layout import individual_words
from skerry.demes.ordering import note_best
from skerry.demes.state import (
    Context,
    DemeState,
    algorithm_state,
    population,
    scores,
    stream,
)
from skerry.encodings.box import box_of, number_sampler
from skerry.encodings.ranges import REAL, Ranges
from skerry.experiment.point import Deme, Point
from skerry.jit.compiler import inline, routine
from skerry.jit.lanes import LANES, load, store
from skerry.jit.loops import short_range
from skerry.jit.machine import as_reals, call, pick, scale
from skerry.jit.memory import PADDING, zeros
from skerry.jit.streams import word
from skerry.jit.structs import Reals, Word, Words
from skerry.problems.problem import Problem

_TRIALS, _ARCHIVE = 1, 2
"""The purposes of its streams."""
_HOPELESS = 1e-3
"""Members whose scores differ by less than this share of their lag behind an earlier run start afresh."""
_PATIENCE = 10
"""So do those that have gained nothing in so many rounds for each variable and ten more."""
_LEAST_MEMBERS = 4
_MOST_GROWTH = 16
_MOST_MEMBER_WORDS = 1 << 18
"""A population grows only while its genomes fit in this."""


def _start(params: DifferentialParams, ctx: Context, deme: DemeState) -> None:
    state = as_evolution(algorithm_state(ctx, deme))
    restart(state, params.least, -np.inf)
    forget(ctx, incumbent(params, state))


@routine
def _propose(params: DifferentialParams, ctx: Context, state: Evolution, key: Word, table: Words) -> None:
    members = state.members
    for place in range(params.size):
        member = state.cursor + place
        slot, random = scale(word(key, 5 * place), np.uint64(MEMORY))
        plus, random = scale(random, np.uint64(members - 1))
        plus += plus >= member
        minus = draw_below(random, members + state.archived - 2)
        minus += minus >= min(plus, member)
        minus += minus >= max(plus, member)
        leader = draw_leader(member_scores(params, ctx, state), members, word(key, 5 * place + 1))
        drawn = memory(state, MEMORY + place)
        drawn[0] = draw_scale(memory(state, slot)[0], word(key, 5 * place + 2))
        drawn[1] = draw_rate(memory(state, slot)[1], word(key, 5 * place + 3))
        donors = (
            row_of(params, ctx, state, member),
            row_of(params, ctx, state, leader),
            row_of(params, ctx, state, plus),
            row_of(params, ctx, state, minus),
        )
        lane = place & (LANES - 1)
        make_trial(
            params.trials,
            params.rows + lane * params.trials.width,
            donors,
            (drawn[0], drawn[1]),
            word(key, 5 * place + 4),
        )
        if lane == LANES - 1 or place == params.size - 1:
            put_in_columns(params.trials, params.rows, as_reals(table + (place - lane)), ctx.stride)


@inline
def _note_success(params: DifferentialParams, ctx: Context, state: Evolution, place: int, random: Word) -> None:
    """Archive the member that a trial has beaten. All successes count alike, since scores are only to be compared."""
    is_full = state.archived == state.members
    source = row_of(params, ctx, state, state.cursor + place)
    slot = draw_below(random, state.members) if is_full else state.archived
    target = row_of(params, ctx, state, state.members + slot)
    state.archived += not is_full
    for i in short_range(params.trials.width, LANES):
        store(target, i, load(source, i))
    drawn = memory(state, MEMORY + place)
    state.scales += drawn[0]
    state.squared_scales += drawn[0] * drawn[0]
    state.rates += drawn[1]
    state.squared_rates += drawn[1] * drawn[1]


@inline
def _extremes(score: Reals, count: int) -> tuple[int, int]:
    """The best and the worst, which are two members even if all are equal."""
    best = worst = 0
    top = bottom = score[0]
    for member in range(count):
        best = pick(score[member] > top, member, best)
        worst = pick(score[member] <= bottom, member, worst)
        top = max(top, score[member])
        bottom = min(bottom, score[member])
    return best, worst


@inline
def _coincide(params: DifferentialParams, first: Reals, second: Reals) -> bool:
    box = params.trials.box
    for variable in range(box.length):
        if abs(first[variable] - second[variable]) > resolution(box, variable, first[variable]):
            return False
    return True


@routine
def _end_round(params: DifferentialParams, ctx: Context, state: Evolution) -> None:
    """Remember the Lehmer means of what has succeeded, and restart if the population has converged or is stuck."""
    if state.scales > 0:
        remembered = memory(state, state.rounds % MEMORY)
        remembered[0] = state.squared_scales / state.scales
        remembered[1] = state.squared_rates / state.rates if state.rates > 0 else 0.0
    state.scales = state.squared_scales = state.rates = state.squared_rates = 0.0
    state.cursor = 0
    state.rounds += 1
    score = member_scores(params, ctx, state)
    best, worst = _extremes(score, state.members)
    if score[best] > state.best:
        state.best = score[best]
        state.best_at = state.rounds
    if (
        are_level(score[best], score[worst], state.earlier_best, _HOPELESS)
        or _coincide(params, row_of(params, ctx, state, best), row_of(params, ctx, state, worst))
        or state.rounds - state.best_at > _PATIENCE * (10 + ctx.genome_words)
    ):
        # Members that were level from the start say nothing about how many are needed.
        members = min(2 * state.members, params.most) if state.rounds > 1 else state.members
        restart(state, members, kept_score(ctx, incumbent(params, state)))


@routine
def _select(params: DifferentialParams, ctx: Context, deme: DemeState, table: Words) -> None:
    """Each trial replaces its member unless it is worse."""
    state = as_evolution(algorithm_state(ctx, deme))
    key = stream(deme, _ARCHIVE)
    keep_best(ctx, incumbent(params, state), table, params.size)
    for place in range(params.size):
        member = state.cursor + place
        score = scores(ctx, table)[place]
        held = member_scores(params, ctx, state)[member]
        if state.rounds == 0 or score >= held:
            if state.rounds and score > held:
                _note_success(params, ctx, state, place, word(key, place))
            admit(params, ctx, state, table + place, member)
    state.cursor += params.size
    if state.cursor == state.members:
        _end_round(params, ctx, state)


def _advance(params: DifferentialParams, ctx: Context, deme: DemeState) -> None:
    state = as_evolution(algorithm_state(ctx, deme))
    table = population(ctx, deme)
    while needs_trials(params, ctx, deme, _select, show_members):
        if state.rounds:
            _propose(params, ctx, state, stream(deme, _TRIALS), table)
        else:
            call(params.sample, stream(deme, _TRIALS), table, ctx.stride, params.size)
        submit_trials(ctx, deme)


@inline
def _has_score(score: Reals, count: int, wanted: float) -> bool:
    member = 0
    while member < count and score[member] != wanted:
        member += 1
    return member < count


def _after_immigration(params: DifferentialParams, ctx: Context, deme: DemeState) -> None:
    """An immigrant replaces the worst member, if it is better and its score is new.

    It must also beat all that was found before the restart, or it would draw the members back to a known optimum.
    """
    state = as_evolution(algorithm_state(ctx, deme))
    table = population(ctx, deme)
    score = member_scores(params, ctx, state)
    note_best(ctx, deme, table, deme.pool)
    keep_best(ctx, incumbent(params, state), table, deme.pool)
    for place in range(deme.pool if state.rounds else 0):
        arrived = scores(ctx, table)[place]
        is_resident = place < params.size and arrived == score[place]
        if not is_resident and arrived > state.earlier_best and not _has_score(score, state.members, arrived):
            _, worst = _extremes(score, state.members)
            if arrived > score[worst]:
                admit(params, ctx, state, table + place, worst)
    deme.pool = params.size


def _trial_params(ranges: Ranges, width: int) -> TrialParams:
    padding = (0, width - len(ranges.types))
    discrete = np.flatnonzero(ranges.types != REAL)
    special = np.concatenate([discrete, np.flatnonzero((ranges.types == REAL) & ranges.is_log)])
    return TrialParams(
        box=box_of(ranges),
        width=width,
        lows=np.pad(ranges.lows, padding),
        highs=np.pad(ranges.highs, padding),
        special=special,
        special_count=len(special),
        discrete_count=len(discrete),
        draws=zeros(width // 8 + 2 * PADDING, np.uint64),
    )


class Differential(Algorithm):
    """Differential evolution, with the settings of one `deme` of a `point`, on its `problem`."""

    def __init__(self, point: Point, deme: Deme, problem: Problem) -> None:
        super().__init__(point, deme, problem)
        self._width = -(-point.problem.length // PADDING) * PADDING
        self._row_words = self._width + point.problem.value_words
        self._least = -(-_LEAST_MEMBERS // deme.size) * deme.size
        self._most = self._least * max(1, min(_MOST_GROWTH, _MOST_MEMBER_WORDS // (self._least * self._width)))
        self.state_words = evolution_words(deme.size, individual_words(point.problem), self._most, self._row_words)

    def steps(self, ctx: Context) -> Steps:
        ranges = Ranges(self.point.problem.details["ranges"])
        params = DifferentialParams(
            size=self.deme.size,
            least=self._least,
            most=self._most,
            row_words=self._row_words,
            trials=_trial_params(ranges, self._width),
            rows=zeros(LANES * self._width, np.float64),
            sample=number_sampler(ranges),
        )
        return self.bind_steps(params, _start, _advance, _after_immigration)

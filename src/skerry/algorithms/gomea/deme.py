"""A deme of climbers that share a pyramid. In a generation each makes one evaluation.

Within an epoch the population table holds their trials. Between epochs it holds the best individual of each.
"""

import numpy as np

from skerry.algorithms.base import Algorithm, Steps
from skerry.algorithms.gomea.climber import (
    NEXT_START,
    RECORD,
    STARTING,
    STATE_WORDS,
    GomeaParams,
    accept_or_reject,
    as_gomea_state,
    climber_at,
    climber_words,
    individual,
    levels_of,
    propose,
    score_of,
)
from skerry.algorithms.gomea.linkage import clustering_bytes
from skerry.algorithms.gomea.pyramid import add_if_new, make_pyramid, pyramid_words
from skerry.algorithms.incumbent import worst_place
from skerry.algorithms.trial_loop import needs_trials, submit_trials
from skerry.demes.ordering import note_best, top_score
from skerry.demes.state import (
    Context,
    DemeState,
    algorithm_state,
    copy_strided,
    population,
    scores,
    stream,
)
from skerry.encodings.kinds import encoding_of
from skerry.experiment.gomea import GomeaSettings
from skerry.experiment.point import Deme, Point
from skerry.jit.compiler import inline
from skerry.jit.machine import as_reals
from skerry.jit.memory import PADDING, zeros
from skerry.jit.streams import word
from skerry.jit.structs import Words
from skerry.problems.problem import Problem

_CLIMBING = 1
"""The purpose of its stream."""


def _start(params: GomeaParams, ctx: Context, deme: DemeState) -> None:
    """The pyramid and the climbs under way outlive a restart, or a GA on the same graph would keep undoing them."""
    for place in range(params.size):
        climber = climber_at(params, ctx, deme, place)
        climber.is_restarting = climber.phase != STARTING
        as_reals(individual(ctx, climber, RECORD))[ctx.genome_words] = -np.inf


@inline
def _show_records(params: GomeaParams, ctx: Context, deme: DemeState, table: Words) -> None:
    for place in range(params.size):
        record = individual(ctx, climber_at(params, ctx, deme, place), RECORD)
        copy_strided(record, 1, table + place, ctx.stride, ctx.individual_words)


@inline
def _take_in(params: GomeaParams, ctx: Context, deme: DemeState, table: Words) -> None:
    for place in range(params.size):
        accept_or_reject(ctx, climber_at(params, ctx, deme, place), table + place)


def _advance(params: GomeaParams, ctx: Context, deme: DemeState) -> None:
    state = as_gomea_state(algorithm_state(ctx, deme))
    table = population(ctx, deme)
    levels = levels_of(params, ctx, deme)
    while state.waiting or needs_trials(params, ctx, deme, _take_in, _show_records):
        key = stream(deme, _CLIMBING)
        for place in range(params.size - state.waiting if state.waiting else 0, params.size):
            if not propose(params, ctx, levels, climber_at(params, ctx, deme, place), word(key, place), table + place):
                state.waiting = params.size - place
                return
        state.waiting = 0
        submit_trials(ctx, deme)


def _after_immigration(params: GomeaParams, ctx: Context, deme: DemeState) -> None:
    """An immigrant that is new to the pyramid enters its lowest level. If it has won a place, it is climbed next."""
    table = population(ctx, deme)
    arrival = ctx.spare
    length = ctx.individual_words
    note_best(ctx, deme, table, deme.pool)
    top = top_score(scores(ctx, table), params.size)
    for column in range(deme.pool):
        copy_strided(table + column, ctx.stride, arrival, 1, length)
        place = column if column < params.size else worst_place(scores(ctx, table), params.size)
        climber = climber_at(params, ctx, deme, place)
        record = individual(ctx, climber, RECORD)
        w = 0
        while w < length and arrival[w] == record[w]:
            w += 1
        if w == length:  # A resident, or its clone.
            continue
        # Another deme may send back variants of one genome epoch after epoch, which would swamp the linkage.
        if column != place and not scores(ctx, table)[column] > top:
            continue
        is_new = add_if_new(params.pyramid, levels_of(params, ctx, deme), 0, arrival)
        # Under common selection an immigrant must also beat the worst resident.
        if column == place or (is_new and scores(ctx, table)[column] > score_of(ctx, climber, RECORD)):
            copy_strided(arrival, 1, record, 1, length)
            copy_strided(arrival, 1, table + place, ctx.stride, length)
            if is_new:
                copy_strided(arrival, 1, individual(ctx, climber, NEXT_START), 1, length)
                climber.has_next_start = True
    deme.pool = params.size


class Gomea(Algorithm):
    """Optimal mixing, with the settings of one `deme` of a `point`, on its `problem`."""

    def __init__(self, point: Point, deme: Deme, problem: Problem) -> None:
        super().__init__(point, deme, problem)
        assert isinstance(deme.algorithm, GomeaSettings)
        bits = point.problem.bits
        self._capacity = deme.algorithm.level_size
        climbers = deme.size * climber_words(point.problem)
        self.state_words = STATE_WORDS + climbers + pyramid_words(bits, self._capacity)

    def scratch_bytes(self) -> int:
        return clustering_bytes(self.point.problem.bits, self._capacity)

    def steps(self, ctx: Context) -> Steps:
        params = GomeaParams(
            size=self.deme.size,
            climber_words=climber_words(self.point.problem),
            sample=encoding_of(self.point.problem).sampler(self.deme.initial),
            pyramid=make_pyramid(ctx.bits, self._capacity),
            draws=zeros(ctx.bits + PADDING, np.uint32),
        )
        return self.bind_steps(params, _start, _advance, _after_immigration)

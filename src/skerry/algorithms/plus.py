"""The GA in which the best of parents and children survive: (1+1), (mu+lambda) and steady state.

The children wait in the population table, after their parents, and count in the deme's `pool` until they are scored.
"""

import numpy as np

from skerry.algorithms.base import Steps
from skerry.algorithms.breeding import SURVIVAL, GAParams, is_over, mate, mutate
from skerry.demes.ordering import note_best
from skerry.demes.ranking import BY_PLACE, WORST
from skerry.demes.state import (
    DONE,
    UNSCORED,
    Context,
    DemeState,
    copy_individual,
    out_of_time,
    population,
    scores,
    stream,
)
from skerry.demes.tracing import BRED, CROSSED, EVALUATED, MATED, SELECTED, trace
from skerry.evaluation.scoring import begin_generation, evaluate, mark_unscored
from skerry.jit.compiler import bind, inline
from skerry.jit.loops import short_range
from skerry.jit.machine import call, scale
from skerry.jit.streams import word
from skerry.jit.structs import Reals, Words

SURVIVED = EVALUATED + 1
"""The stage that a tracer is shown last."""


@inline
def _breed(params: GAParams, ctx: Context, deme: DemeState, table: Words) -> None:
    children = table + deme.pool
    if deme.pool == 1:  # There is nobody else to select, or to cross with.
        trace(ctx, deme, SELECTED, table, 0)
        trace(ctx, deme, MATED, table, 0)
        for i in short_range(params.children):
            copy_individual(ctx, table, children + i)
        trace(ctx, deme, CROSSED, children, params.children)
    else:
        mate(params, ctx, deme, table, children)
    mutate(params, ctx, deme, children)
    trace(ctx, deme, BRED, children, params.children)
    mark_unscored(ctx, deme, children, params.children)
    deme.generation += 1
    deme.pool += params.children


@inline
def _redraw_tied_parents(ctx: Context, deme: DemeState, score: Reals, parents: int, count: int) -> None:
    """Where parents tie at the cutoff, let chance decide which are among the `count` losers in `ctx.chosen`."""
    losers = ctx.chosen
    cutoff = score[losers[count - 1]]
    tied = ctx.order
    candidates = 0
    for i in range(parents):
        tied[candidates] = i
        candidates += score[i] == cutoff
    key = stream(deme, SURVIVAL)
    for i in range(count):
        if losers[i] < parents and score[losers[i]] == cutoff:
            drawn, _ = scale(word(key, i), candidates)
            losers[i] = tied[drawn]
            candidates -= 1
            tied[drawn] = tied[candidates]


@inline
def fill_vacancies(ctx: Context, table: Words, size: int, pool: int) -> None:
    """Move the survivors of a `pool` into the first `size` columns of a `table`, whose shape `ctx` has.

    The losers are those whose score is NaN. Survivors who are there already keep their places.
    """
    score = scores(ctx, table)
    vacancy = 0
    for survivor in range(size, pool):
        if not np.isnan(score[survivor]):
            while not np.isnan(score[vacancy]):
                vacancy += 1
            copy_individual(ctx, table + survivor, table + vacancy)


@inline
def _keep_best(params: GAParams, ctx: Context, deme: DemeState, table: Words) -> None:
    """Cut the pool down to the deme's size. Parents who survive keep their places."""
    score = scores(ctx, table)
    count = deme.pool - params.size
    # Of equal scores the earlier loses, so a child wins a tie with a parent.
    call(ctx.choose, table, deme.pool, count, WORST, BY_PLACE)
    _redraw_tied_parents(ctx, deme, score, deme.pool - params.children, count)
    for i in range(count):
        score[ctx.chosen[i]] = np.nan
    fill_vacancies(ctx, table, params.size, deme.pool)


@inline
def _keep_best_of_one_parent(params: GAParams, ctx: Context, table: Words) -> None:
    """What `_keep_best` would do, in a fraction of its time."""
    score = scores(ctx, table)
    for child in range(1, 1 + params.children):
        if score[child] >= score[0]:
            copy_individual(ctx, table + child, table)


def _advance(params: GAParams, ctx: Context, deme: DemeState) -> None:
    table = population(ctx, deme)
    while True:
        if deme.stage == UNSCORED:
            # In generation 0 the whole population is new.
            new = params.children if deme.generation else params.size
            parents = deme.pool - new
            if not evaluate(ctx, deme, table + parents, new, new):
                return
            trace(ctx, deme, EVALUATED, table + parents, new)
            if parents == 1:
                _keep_best_of_one_parent(params, ctx, table)
            elif parents:
                _keep_best(params, ctx, deme, table)
            deme.pool = params.size
            trace(ctx, deme, SURVIVED, table, params.size)
        if is_over(params, ctx, deme, table):
            deme.stage = DONE
            return
        if out_of_time(ctx, params.size + params.children * ctx.genome_words):
            return
        begin_generation(ctx, deme, table)
        _breed(params, ctx, deme, table)


def _after_immigration(params: GAParams, ctx: Context, deme: DemeState) -> None:
    """Only children are evaluated, so an immigrant would otherwise never count as the deme's best."""
    note_best(ctx, deme, population(ctx, deme), deme.pool)


def plus_steps(params: GAParams) -> Steps:
    """The kernels of a deme with these `params`."""
    return Steps(advance=bind(_advance, params), after_immigration=bind(_after_immigration, params))

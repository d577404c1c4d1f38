"""The elite of an annealing deme, which partition crossover improves with the best parts of each new member."""

from skerry.algorithms.anneal.state import AnnealParams, child_of, crossed_hashes, elite_of, state_of
from skerry.demes.ordering import first_with, top_score
from skerry.demes.ranking import BY_PLACE, WORST
from skerry.demes.state import (
    Context,
    DemeState,
    copy_individual,
    copy_strided,
    genome_hash,
    out_of_time,
    population,
    scores,
)
from skerry.evaluation.built_in import evaluate_built_in
from skerry.jit.compiler import inline
from skerry.jit.machine import call
from skerry.operators.partition_crossover import take_better_components


@inline
def score_first_population(params: AnnealParams, ctx: Context, deme: DemeState) -> None:
    """Score a `deme` with these `params` and `ctx`. Its best is the first elite, so a user's genome is not lost."""
    table = population(ctx, deme)
    evaluate_built_in(ctx, deme, table, params.size, params.size)
    best = state_of(ctx, deme).elite_score = top_score(scores(ctx, table), params.size)
    copy_strided(table + first_with(scores(ctx, table), best), ctx.stride, elite_of(ctx, deme), 1, ctx.genome_words)


@inline
def _is_new(ctx: Context, deme: DemeState, member: int) -> bool:
    return bool(genome_hash(ctx, population(ctx, deme) + member) != crossed_hashes(ctx, deme)[member])


@inline
def _begin_child(params: AnnealParams, ctx: Context, deme: DemeState) -> None:
    """It starts from the best new member and meets the elite last, so that it can grow in another basin."""
    table = population(ctx, deme)
    score = scores(ctx, table)
    best = -1
    for member in range(params.size):
        if _is_new(ctx, deme, member) and (best < 0 or score[member] > score[best]):
            best = member
    copy_strided(table + max(best, 0), ctx.stride, child_of(ctx, deme), 1, ctx.genome_words)


@inline
def _finish_child(params: AnnealParams, ctx: Context, deme: DemeState) -> None:
    """Cross it with the elite and score it. The better of the two is the elite, and replaces the worst member."""
    state = state_of(ctx, deme)
    table = population(ctx, deme)
    child = child_of(ctx, deme)
    elite = elite_of(ctx, deme)
    take_better_components(params.crossover, child, elite, 1)
    copy_strided(child, 1, ctx.spare, ctx.stride, ctx.genome_words)
    evaluate_built_in(ctx, deme, ctx.spare, 1, params.size)
    score = scores(ctx, ctx.spare)
    # The crossover compares in single precision, so with very fine weights its child can be a little worse.
    if score[0] >= state.elite_score:
        state.elite_score = score[0]
        copy_strided(child, 1, elite, 1, ctx.genome_words)
    score[0] = state.elite_score
    copy_strided(elite, 1, ctx.spare, ctx.stride, ctx.genome_words)
    call(ctx.choose, table, params.size, 1, WORST, BY_PLACE)
    copy_individual(ctx, ctx.spare, table + ctx.chosen[0])
    for member in range(params.size):
        crossed_hashes(ctx, deme)[member] = genome_hash(ctx, table + member)


@inline
def cross_newcomers(params: AnnealParams, ctx: Context, deme: DemeState) -> bool:
    """Go on crossing in a `deme` with these `params`. Gives whether that ended before the deadline in `ctx`."""
    state = state_of(ctx, deme)
    if state.next_member == 0:
        _begin_child(params, ctx, deme)
    while state.next_member < params.size:
        mate = state.next_member
        state.next_member += 1
        if _is_new(ctx, deme, mate):
            take_better_components(params.crossover, child_of(ctx, deme), population(ctx, deme) + mate, ctx.stride)
            if out_of_time(ctx, ctx.bits):
                return False
    _finish_child(params, ctx, deme)
    state.next_member = 0
    state.has_newcomers = False
    return True

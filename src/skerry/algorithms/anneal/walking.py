"""On a QUBO with penalties a `Walker` has a turn after each sweep. Its result takes the place of the first chain's."""

from skerry.algorithms.anneal.schedule import COLD, HOT, QUENCH, WARM
from skerry.algorithms.anneal.state import WALKING, AnnealParams, Turn, elite_of, state_of, walker_of
from skerry.demes.state import Context, DemeState, copy_strided, population, stream
from skerry.jit.compiler import bind, inline
from skerry.jit.machine import call
from skerry.operators.compound_moves import compound_moves
from skerry.operators.metropolis import metropolis
from skerry.operators.walker import best_of, genome_of, has_penalties, take_turn, walking
from skerry.problems.flips_kernel import FlipModel
from skerry.problems.sum_of_terms import SumOfTerms


def turn_if_penalised(problem: SumOfTerms, sign: float, model: FlipModel) -> Turn | None:
    """The kernel of a walker's turn, if a `problem` with this `sign` and `model` needs a walker."""
    if problem.info.kind != "qubo" or not model.pairs:
        return None
    work = walking(compound_moves(problem, sign, model), metropolis(model))
    return bind(take_turn, work) if has_penalties(work) else None


@inline
def walk(params: AnnealParams, ctx: Context, deme: DemeState) -> None:
    """Give the walker of a `deme` with these `params` and `ctx` its turn.

    A fresh walk starts from the last member, which single flips have brought near to keeping the constraints.
    """
    state = state_of(ctx, deme)
    walker = walker_of(params, ctx, deme)
    if state.swept == 0 and state.is_reheating:
        copy_strided(elite_of(ctx, deme), 1, genome_of(walker), 1, ctx.genome_words)
    elif state.swept == 0:
        copy_strided(population(ctx, deme) + (params.size - 1), ctx.stride, genome_of(walker), 1, ctx.genome_words)
    hot = WARM if state.is_reheating else HOT
    call(params.take_turn, walker, stream(deme, WALKING), state.swept, state.sweeps - QUENCH, hot, COLD)


@inline
def show_walker(params: AnnealParams, ctx: Context, deme: DemeState) -> None:
    """Make the walker's best genome the first member of a `deme` with these `params` and `ctx`."""
    best = best_of(walker_of(params, ctx, deme), ctx.genome_words)
    copy_strided(best, 1, population(ctx, deme), ctx.stride, ctx.genome_words)

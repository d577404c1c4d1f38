"""The length, the temperatures and the penalty of each anneal."""

from skerry.algorithms.anneal.state import AnnealParams, AnnealState, chains_of, state_of
from skerry.demes.state import Context, DemeState, population, scores
from skerry.jit.compiler import inline
from skerry.jit.machine import bit_pattern, from_bit_pattern, present
from skerry.jit.wide_lanes import WIDTH
from skerry.operators.metropolis import tally_costs, temperature_for

QUENCH = 4
"""The last sweeps of an anneal are at a temperature of 0. The first anneal has only these."""
_SHORT = 64
_SWEEPS_PER_SHORT = 8 * _SHORT
"""So a round's short anneals have an eighth as many sweeps as its long one."""
# The shares of the uphill flips at a local optimum that are taken: as an anneal from random genomes begins, as one from
# the elite begins, and as either ends. They were tuned on 14 generated instances of MaxCut, MAX-SAT, QUBO and NK.
HOT = 0.12
WARM = 0.03
COLD = 0.0003
_MOLTEN = 0.7
"""A fresh anneal starts at no less than a sixth of the temperature for this share.

Otherwise, with weights of very different sizes, the light flips would fill the share and the heavy ones be frozen.
"""
_HEAVIEST_PENALTY = 2.0**56
"""More than all soft weights together."""


@inline
def _adapt_penalty(params: AnnealParams, ctx: Context, deme: DemeState) -> None:
    """Chains move between feasible genomes most freely if hard clauses weigh only just enough to hold."""
    state = state_of(ctx, deme)
    feasible = 0
    for member in range(params.size):
        feasible += scores(ctx, population(ctx, deme))[member] >= 0
    if 4 * feasible < params.size:
        state.penalty = min(2 * state.penalty, _HEAVIEST_PENALTY)
    elif feasible == params.size:
        state.penalty = max(0.75 * state.penalty, 1.0)


@inline
def _choose_next_anneal(state: AnnealState, most_sweeps: int) -> None:
    """A round is a long anneal, one from the elite, which mends its flaws, and some short ones.

    Those find an optimum whose basin is narrow, and which slow cooling therefore passes by.
    """
    state.swept = 0
    state.is_reheating = state.turn == 1
    if state.turn == 0:
        state.sweeps = state.long_sweeps = min(max(_SHORT, 2 * state.long_sweeps), most_sweeps)
    elif state.turn == 1:
        state.sweeps = max(state.long_sweeps // 2, 2 * QUENCH)
    else:
        state.sweeps = _SHORT
    state.turn = (state.turn + 1) % (2 + state.long_sweeps // _SWEEPS_PER_SHORT)


@inline
def _set_temperatures(params: AnnealParams, ctx: Context, deme: DemeState) -> None:
    """They follow from the local optima that the chains have just reached."""
    state = state_of(ctx, deme)
    moves = params.moves
    tally_costs(moves, chains_of(params, ctx, deme, 0), min(params.size, WIDTH), state.penalty)
    state.cold = temperature_for(moves, COLD)
    if state.is_reheating:
        state.hot = temperature_for(moves, WARM)
    else:
        molten = from_bit_pattern(temperature_for(moves, _MOLTEN))
        state.hot = max(temperature_for(moves, HOT), bit_pattern(molten / 6))


@inline
def begin_next_anneal(params: AnnealParams, ctx: Context, deme: DemeState) -> None:
    """Plan the next anneal of a `deme` with these `params` and `ctx`, whose chains have just been scored."""
    if present(params.moves.model.hard):
        _adapt_penalty(params, ctx, deme)
    _choose_next_anneal(state_of(ctx, deme), params.most_sweeps)
    _set_temperatures(params, ctx, deme)

"""Where a deme of differential evolution keeps its members, its archive and what has succeeded."""

import numpy as np

from skerry.algorithms.differential.trials import TrialParams
from skerry.algorithms.incumbent import show_kept
from skerry.demes.state import Context, DemeState, algorithm_state, copy_strided, scores
from skerry.encodings.sampling import Sampler
from skerry.jit.compiler import inline, routine
from skerry.jit.machine import as_reals, as_words, viewed_as
from skerry.jit.structs import Reals, Struct, Words, field_names

# The memory's length is L-SHADE's, and its first CR is jSO's.
MEMORY = 6
_FIRST_SCALE = 0.5
_FIRST_RATE = 0.8


class Evolution(Struct):
    """The head of a deme's state. The functions below say what follows it."""

    members: int
    cursor: int
    """The first member that has had no trial in this round."""
    rounds: int
    """Since the restart. Round 0 draws the members."""
    archived: int
    best: float
    best_at: int
    """The round of the last gain."""
    earlier_best: float
    """The best score before the restart."""
    # Sums over this round's successes.
    scales: float
    squared_scales: float
    rates: float
    squared_rates: float


_HEADER_WORDS = len(field_names(Evolution))
as_evolution = viewed_as(Evolution)


class DifferentialParams(Struct):
    size: int
    least: int
    most: int
    """The members of the first run, and of the largest."""
    row_words: int
    """A padded genome, and then the values of a problem that has any."""
    trials: TrialParams
    rows: Reals
    """Room for four trials."""
    sample: Sampler


@inline
def memory(state: Evolution, slot: int) -> Reals:
    """A pair of F and CR in a `state`. A `slot` under MEMORY has some that succeeded, and a later one a trial's."""
    return as_reals(state) + (_HEADER_WORDS + 2 * slot)


@inline
def incumbent(params: DifferentialParams, state: Evolution) -> Words:
    """A pointer to the best individual of any run, in a `state` with these `params`."""
    return as_words(memory(state, MEMORY + params.size))


@inline
def member_scores(params: DifferentialParams, ctx: Context, state: Evolution) -> Reals:
    """A pointer to the scores of the members in a `state`, whose shape `params` and `ctx` have."""
    return as_reals(incumbent(params, state) + ctx.individual_words)


@inline
def row_of(params: DifferentialParams, ctx: Context, state: Evolution, index: int) -> Reals:
    """The member with this `index` in a `state` of the shape in `params` and `ctx`. The archive follows the last."""
    return member_scores(params, ctx, state) + (params.most + index * params.row_words)


@inline
def admit(params: DifferentialParams, ctx: Context, state: Evolution, column: Words, member: int) -> None:
    """Copy a `column` of a table to a `member` in a `state`, whose shape `params` and `ctx` have."""
    row = as_words(row_of(params, ctx, state, member))
    length = ctx.genome_words
    copy_strided(column, ctx.stride, row, 1, length)
    member_scores(params, ctx, state)[member] = scores(ctx, column)[0]
    values = column + (length + 1) * ctx.stride
    copy_strided(values, ctx.stride, row + params.trials.width, 1, params.row_words - params.trials.width)


@routine
def show_members(params: DifferentialParams, ctx: Context, deme: DemeState, table: Words) -> None:
    """Fill a `table` with the first members of a `deme` and its best. `params` and `ctx` have their shapes."""
    state = as_evolution(algorithm_state(ctx, deme))
    length = ctx.genome_words
    for place in range(params.size):
        row = as_words(row_of(params, ctx, state, place))
        copy_strided(row, 1, table + place, ctx.stride, length)
        scores(ctx, table)[place] = member_scores(params, ctx, state)[place]
        values = table + (place + (length + 1) * ctx.stride)
        copy_strided(row + params.trials.width, 1, values, ctx.stride, params.row_words - params.trials.width)
    show_kept(ctx, incumbent(params, state), table, params.size)


@inline
def restart(state: Evolution, members: int, earlier_best: float) -> None:
    """Have a `state` draw so many `members` anew. `earlier_best` is the best score so far."""
    state.members = members
    state.cursor = state.rounds = state.archived = state.best_at = 0
    state.best = -np.inf
    state.earlier_best = earlier_best
    state.scales = state.squared_scales = state.rates = state.squared_rates = 0.0
    for slot in range(MEMORY):
        memory(state, slot)[0] = _FIRST_SCALE
        memory(state, slot)[1] = _FIRST_RATE


def evolution_words(size: int, individual_words: int, most: int, row_words: int) -> int:
    """The state of a deme of this `size` and `individual_words`, with at `most` so many members of `row_words`."""
    return _HEADER_WORDS + 2 * (MEMORY + size) + individual_words + most * (1 + 2 * row_words)

"""The settings of an annealing deme, and where it keeps its chains, its elite and its walker."""

from skerry.demes.state import Context, DemeState, algorithm_state
from skerry.jit.compiler import inline
from skerry.jit.machine import as_indices, viewed_as
from skerry.jit.memory import words_for
from skerry.jit.structs import Indices, Kernel, Struct, Word, Words, field_names
from skerry.jit.wide_lanes import WIDTH
from skerry.operators.metropolis import Metropolis
from skerry.operators.partition_crossover import Partition
from skerry.operators.walker import Walker, as_walker, walker_words

SCATTERING, MOVES, WALKING = 1, 2, 3
"""The purposes of its streams."""
Turn = Kernel[[Walker, Word, int, int, float, float]]
"""`walker.take_turn`."""


class AnnealParams(Struct):
    size: int
    most_sweeps: int
    moves: Metropolis
    crossover: Partition
    take_turn: Turn
    """Absent unless there is a walker."""


class AnnealState(Struct):
    """It is followed by the elite, the child, a hash of each crossed member, the chains and a walker."""

    sweeps: int
    """The length of the anneal under way."""
    swept: int
    is_reheating: bool
    """Whether its chains began as copies of the elite, rather than at random."""
    long_sweeps: int
    """The length of this round's long anneal."""
    turn: int
    """The place of the next anneal in its round."""
    hot: int
    cold: int
    """Temperatures, as bit patterns."""
    penalty: float
    """What a hard clause weighs."""
    elite_score: float
    has_newcomers: bool
    """Whether the population has members that have not been crossed."""
    has_just_crossed: bool
    next_member: int
    """How far the sweep or the crossing under way has got."""


_HEADER_WORDS = len(field_names(AnnealState))
_as_state = viewed_as(AnnealState)


def anneal_words(bits: int, size: int, may_walk: bool) -> int:
    """The state of a deme of this `size`, for genomes of so many `bits`, with room for a walker if it `may_walk`."""
    words = words_for(bits)
    chains = -(-size // WIDTH) * bits
    return _HEADER_WORDS + 2 * words + size + chains + (walker_words(words) if may_walk else 0)


@inline
def state_of(ctx: Context, deme: DemeState) -> AnnealState:
    """The head of the private state of a `deme`. `ctx` has its offset."""
    state: AnnealState = _as_state(algorithm_state(ctx, deme))
    return state


@inline
def elite_of(ctx: Context, deme: DemeState) -> Words:
    """The best genome of a `deme` since its last restart. `ctx` has the layout."""
    return algorithm_state(ctx, deme) + _HEADER_WORDS


@inline
def child_of(ctx: Context, deme: DemeState) -> Words:
    """The genome that a `deme` crosses with one member after another. `ctx` has the layout."""
    return elite_of(ctx, deme) + ctx.genome_words


@inline
def crossed_hashes(ctx: Context, deme: DemeState) -> Words:
    """The hash that each member of a `deme` had after the last crossing. `ctx` has the layout."""
    return child_of(ctx, deme) + ctx.genome_words


@inline
def chains_of(params: AnnealParams, ctx: Context, deme: DemeState, member: int) -> Indices:
    """The truths of the 32 chains of a `deme` among which is that of a `member`. `params` and `ctx` have the layout."""
    return as_indices(crossed_hashes(ctx, deme) + (params.size + member // WIDTH * ctx.bits))


@inline
def walker_of(params: AnnealParams, ctx: Context, deme: DemeState) -> Walker:
    """The walker of a `deme`, which follows its last chains. `params` and `ctx` have the layout."""
    walker: Walker = as_walker(chains_of(params, ctx, deme, params.size + WIDTH - 1))
    return walker

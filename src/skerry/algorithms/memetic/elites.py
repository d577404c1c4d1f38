"""The best results of a deme's local searches, best first, and kept apart from each other."""

import numpy as np

from skerry.algorithms.incumbent import kept_score
from skerry.demes.state import Context, copy_strided
from skerry.encodings.permutation_columns import item_at, read_permutation
from skerry.jit.compiler import inline, routine
from skerry.jit.machine import as_reals
from skerry.jit.structs import Counts, Indices, Struct, Words
from skerry.operators.moves import locate

# These were chosen on the instances that `strategies` names.
MOST_ELITES = 12
_NICHE = 0.3
"""Permutations compete for one place if they differ in no more than this share of their positions."""
_EDGE_WEIGHT = 3
"""A differing adjacency counts as so many positions, since even unrelated good tours share most adjacencies."""


class Elites(Struct):
    length: int
    count: Counts
    """It points into a deme's state, as does `individuals`."""
    individuals: Words
    order: Indices
    """Scratch space, as is `positions`."""
    positions: Indices


@inline
def elite(elites: Elites, ctx: Context, rank: int) -> Words:
    """A pointer to the one of the `elites` with this `rank`. `ctx` has its length."""
    return elites.individuals + rank * ctx.individual_words


@inline
def _distance(elites: Elites, genome: Words) -> int:
    """The distance of a genome from the permutation whose `positions` are in the scratch space."""
    displaced = parted = 0
    previous = np.int64(elites.positions[item_at(genome, 1, 0)]) - 1
    for i in range(elites.length):
        position = np.int64(elites.positions[item_at(genome, 1, i)])
        displaced += position != i
        parted += abs(position - previous) != 1
        previous = position
    return min(displaced, _EDGE_WEIGHT * parted)


@routine
def admit(elites: Elites, ctx: Context, column: Words, stride: int) -> None:
    """Offer an individual. Unless it is worse, it displaces its nearest rival, or else the worst if there is no room.

    Args:
        elites: Those that it may join.
        ctx: It has the layout.
        column: The individual's first word.
        stride: The distance between its words.
    """
    score = as_reals(column)[ctx.genome_words * stride]
    count = elites.count[0]
    read_permutation(column, stride, elites.length, elites.order)
    locate(elites.order, elites.length, elites.positions)
    place = min(count, MOST_ELITES - 1)
    nearest = int(_NICHE * elites.length) + 1
    for rank in range(count):
        distance = _distance(elites, elite(elites, ctx, rank))
        if distance < nearest:
            nearest = distance
            place = rank
    if place < count and score < kept_score(ctx, elite(elites, ctx, place)):
        return
    elites.count[0] = max(count, place + 1)
    while place > 0 and score >= kept_score(ctx, elite(elites, ctx, place - 1)):
        copy_strided(elite(elites, ctx, place - 1), 1, elite(elites, ctx, place), 1, ctx.individual_words)
        place -= 1
    copy_strided(column, stride, elite(elites, ctx, place), 1, ctx.individual_words)

"""The kernel of the quadratic assignment problem."""

from skerry.encodings.permutation_columns import read_permutation
from skerry.jit.lanes import LANES, gather, load, splat, total
from skerry.jit.structs import Indices, Reals, Struct, Words


class QapParams(Struct):
    facilities: int
    flows: Reals
    distances: Reals
    scale: float
    locations: Indices
    """Scratch space."""


def assignment_costs(params: QapParams, genomes: Words, stride: int, count: int, fitness: Reals) -> None:
    """A `FitnessKernel`.

    Args:
        params: The instance.
        genomes: A table of genomes.
        stride: The length of its rows.
        count: How many of its columns to evaluate.
        fitness: Where to put their fitness.
    """
    n = params.facilities
    locations = params.locations
    in_full_lanes = n & -LANES
    for column in range(count):
        read_permutation(genomes + column, stride, n, locations)
        sums = splat(0.0)
        rest = 0.0
        for i in range(n):
            flows = params.flows + i * n
            distances = params.distances + locations[i] * n
            for j in range(0, in_full_lanes, LANES):
                sums += load(flows, j) * gather(distances, locations + j)
            for j in range(in_full_lanes, n):
                rest += flows[j] * distances[locations[j]]
        fitness[column] = (total(sums) + rest) / params.scale

"""The kernel of a table of values."""

from skerry.jit.structs import Reals, Words


def table(values: Reals, genomes: Words, stride: int, count: int, fitness: Reals) -> None:
    """A `FitnessKernel` that looks each genome up.

    Args:
        values: The fitness of every genotype.
        genomes: A table of genomes.
        stride: The length of its rows.
        count: How many of its columns to evaluate.
        fitness: Where to put their fitness.
    """
    for i in range(count):
        fitness[i] = values[genomes[i]]

"""The kernel of a table of values."""

from skerry.jit.structs import Reals, Words


def table(values: Reals, genomes: Words, stride: int, count: int, fitness: Reals) -> None:
    """A `FitnessKernel` that looks each genome up in `values`."""
    for i in range(count):
        fitness[i] = values[genomes[i]]

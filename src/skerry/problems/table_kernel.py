"""The kernel of a table of values."""

from skerry.jit.machine import as_reals
from skerry.jit.structs import Reals, Words


def table(data: Words, genomes: Words, stride: int, count: int, fitness: Reals) -> None:
    values = as_reals(data)
    for i in range(count):
        fitness[i] = values[genomes[i]]

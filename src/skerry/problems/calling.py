"""Calling a problem's kernel from Python."""

import numpy as np
from numpy.typing import NDArray

from skerry.jit.machine import call
from skerry.jit.structs import Reals, Struct, Words


class Evaluation(Struct):
    kernel: int
    data: Words
    genomes: Words
    stride: int
    count: int
    fitness: Reals


def evaluate(job: Evaluation) -> None:
    call(job.kernel, job.data, job.genomes, job.stride, job.count, job.fitness)


def as_data(struct: Struct) -> NDArray[np.uint64]:
    """A struct as a kernel's data, for a kernel that is annotated to take it. The caller must keep the struct."""
    return np.asarray(vars(struct)["_memory"])

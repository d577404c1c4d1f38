"""Calling a problem's kernel from Python."""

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

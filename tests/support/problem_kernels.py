"""Building a problem, and calling its kernel as the engine does."""

import numpy as np

import skerry
from skerry.jit.compiler import kernel
from skerry.jit.packing import pack, stride_for, unpack
from skerry.problems.calling import Evaluation, evaluate


def problem_of(**keys):
    return skerry.load({"problem": keys}).problems[0]


def from_file(folder, kind, text, name="instance"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return problem_of(kind=kind, file=folder / name)


def random_genomes(count, bits, seed=0):
    return np.random.default_rng(seed).integers(2, size=(count, bits), dtype=np.uint8)


def through_kernel(problem, genomes):
    """The fitness, which starts as NaN, and the genomes as the kernel leaves them."""
    (address, data), (count, bits) = problem.kernel(), genomes.shape
    stride = stride_for(count)
    table, fitness = pack(genomes, stride), np.full(stride, np.nan)
    kernel(evaluate)(Evaluation(kernel=address, data=data, genomes=table, stride=stride, count=count, fitness=fitness))
    return fitness[:count], unpack(table[:, :count], bits)

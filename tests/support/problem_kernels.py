"""Building a problem, and calling its kernel as the engine does."""

import numpy as np

import skerry
from skerry.encodings.kinds import encoding_of
from skerry.jit.compiler import kernel
from skerry.jit.memory import stride_for, zeros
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
    count, encoding = len(genomes), encoding_of(problem.info)
    stride = stride_for(count)
    table, fitness = encoding.pack(genomes, stride), zeros(stride, float)
    fitness[:] = np.nan
    kernel(evaluate)(Evaluation(kernel=problem.kernel(), genomes=table, stride=stride, count=count, fitness=fitness))
    return fitness[:count], encoding.unpack(table[:, :count])

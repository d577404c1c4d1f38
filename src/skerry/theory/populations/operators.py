"""Vose's operators on the simplex: selection F, mixing M and the heuristic G (section 2 of the paper).

Each takes frequencies of genotypes along the last axis, so any number of populations go through at once.
"""

import math
from collections import Counter
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from skerry.errors import NoModelError
from skerry.experiment.genetic import genetic_settings
from skerry.experiment.point import Deme, ProblemInfo
from skerry.theory.populations.spaces import Floats, normalised


def merits(problem: ProblemInfo) -> Floats:
    """The fitness of every genotype, signed so that more is better.

    Args:
        problem: A point's `problem`, small enough to have a table of values.
    """
    values = np.array(problem.values, float)
    return values if problem.goal == "max" else -values


def selection(frequencies: ArrayLike, merit: Floats, deme: Deme, size: float = math.inf) -> Floats:
    """F: the probability that a parent has each genotype.

    Args:
        frequencies: The share of each genotype in the population, along the last axis.
        merit: The signed fitness of each genotype, from `merits`.
        deme: The deme whose kind of selection is used.
        size: The size of the population. Only rank selection depends on it.
    """
    ga = genetic_settings(deme)
    return _selection(np.asarray(frequencies, float), merit, ga.selection, ga.tournament_size, size)


def emigrant_probabilities(frequencies: Floats, merit: Floats, deme: Deme) -> Floats:
    """D of section 4.1: the probability that an emigrant has each genotype, where emigrants are drawn at random.

    Args:
        frequencies: The share of each genotype in the population, along the last axis.
        merit: The signed fitness of each genotype, from `merits`.
        deme: The deme that sends them.
    """
    if (law := deme.emigrant_selection) is None:
        return frequencies
    return _selection(frequencies, merit, law, deme.emigrant_tournament_size, deme.size)


def _selection(x: Floats, merit: Floats, kind: str, tournament_size: int, size: float) -> Floats:
    if kind == "proportional":
        if merit.min() < 0:
            raise NoModelError("proportional selection needs a fitness that is maximised and never negative")
        weights = x * merit
        return normalised(np.where(weights.any(axis=-1, keepdims=True), weights, x))
    worse = x @ (merit[:, None] < merit)
    tied = x @ (merit[:, None] == merit)
    if kind == "rank":
        return normalised(x * (worse + tied / 2 + 0.5 / size))
    if kind == "tournament":
        raise NoModelError("tournaments without replacement do not draw parents independently")
    level_wins = (worse + tied) ** tournament_size - worse**tournament_size
    return normalised(level_wins * np.divide(x, tied, out=np.zeros_like(x), where=x > 0))


def crossover_masks(deme: Deme, bits: int) -> dict[int, float]:
    """The probability of each mask under the crossover of `deme`, on genomes of `bits` bits.

    A mask is the set of bits that a child takes from one parent. Both parents are drawn from one distribution, so a
    mask and its complement are equivalent, and the smaller stands for both.
    """
    ga = genetic_settings(deme)
    every = 2**bits - 1
    match ga.crossover:
        case "one-point" if bits > 1:
            masks = [2**cut - 1 for cut in range(1, bits)]
        case "two-point":
            masks = [abs(2**one - 2**other) for one in range(bits) for other in range(bits)]
        case "uniform":
            masks = list(range(every + 1))
        case _:
            masks = [0]
    histogram = Counter(min(mask, every ^ mask) for mask in masks)
    probabilities = {mask: ga.crossover_rate * times / len(masks) for mask, times in histogram.items()}
    return probabilities | {0: probabilities.get(0, 0.0) + (1 - ga.crossover_rate)}


def mixing(frequencies: ArrayLike, deme: Deme) -> Floats:
    """M: the distribution of a child of two independent parents, after crossover and mutation.

    Args:
        frequencies: The probability that a parent has each genotype, along the last axis.
        deme: The deme whose crossover and mutation are used.
    """
    x = np.asarray(frequencies, float)
    bits = x.shape[-1].bit_length() - 1
    # One axis per bit, and the populations innermost, so that every sum runs over long rows.
    cube = np.ascontiguousarray(x.reshape(-1, 2**bits).T).reshape(*[2] * bits, -1)
    crossed = np.zeros_like(cube)
    for mask, probability in crossover_masks(deme, bits).items():
        inside = tuple(bits - 1 - bit for bit in range(bits) if mask >> bit & 1)
        outside = tuple(axis for axis in range(bits) if axis not in inside)
        crossed += probability * cube.sum(inside, keepdims=True) * cube.sum(outside, keepdims=True)
    rate = genetic_settings(deme).mutation_rate
    mutation = reduce(np.kron, [np.array([[1 - rate, rate], [rate, 1 - rate]])] * bits)
    return normalised(crossed.reshape(2**bits, -1).T @ mutation).reshape(x.shape)


def heuristic(frequencies: ArrayLike, merit: Floats, deme: Deme, size: float = math.inf) -> Floats:
    """G = M after F: the expected next generation under Vose's succession, which an infinite population attains.

    Args:
        frequencies: The share of each genotype in the population, along the last axis.
        merit: The signed fitness of each genotype, from `merits`.
        deme: The deme whose operators are used.
        size: The size of the population. Only rank selection depends on it.
    """
    return mixing(selection(frequencies, merit, deme, size), deme)


def initial_probabilities(deme: Deme, bits: int) -> Floats:
    """The paper's sigma: the distribution of a random genome of `bits` bits in the first population of `deme`."""
    initial = deme.initial
    if initial.distribution is not None:
        return normalised(np.array(initial.distribution, float))
    return np.asarray(reduce(np.kron, [np.array([1 - initial.ones, initial.ones])] * bits))

"""The same island GAs in DEAP and pygmo, each written as its manual suggests.

Both give a generator that breeds an epoch at each step, and yields the individuals bred and the best fitness so far.
"""

import json
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pygmo
from deap import base, tools

from skerry.experiment.point import Point
from skerry.jit.compiler import kernel
from skerry.jit.memory import stride_for, words_for
from skerry.problems.calling import Evaluation, evaluate
from skerry.problems.problem import BuiltIn

Fitness = Callable[[np.ndarray], float]
Epochs = Iterator[tuple[int, float]]


def lend_fitness(problem: BuiltIn) -> Fitness:
    """skerry's own kernel for one genome, to be maximised, so that no rival is held back by a slow fitness."""
    stride, bits = stride_for(1), problem.info.bits
    table, packed = np.zeros((words_for(bits), stride), np.uint64), np.zeros(8 * words_for(bits), np.uint8)
    job = Evaluation(kernel=problem.kernel(), genomes=table, stride=stride, count=1, fitness=np.zeros(stride))
    call, answer, sign = kernel(evaluate), job.fitness, -1 if problem.info.goal == "min" else 1
    column, words, used = table[:, 0], packed.view(np.uint64), packed[: -(-bits // 8)]

    def fitness(genome: np.ndarray) -> float:
        used[:] = np.packbits(genome, bitorder="little")
        column[:] = words
        call(job)
        return sign * answer.item(0)

    return fitness


def deap_epochs(point: Point, fitness: Fitness, seed: int) -> Epochs:
    class Score(base.Fitness):
        weights = (1.0,)

    class Individual(bytearray):
        def __init__(self, bits: object) -> None:
            super().__init__(bits)
            self.fitness = Score()

    def scored(population: list) -> list:
        for individual in population:
            individual.fitness.values = (fitness(np.frombuffer(individual, np.uint8)),)
        return population

    def breed(parents: list) -> list:
        children = [
            Individual(x)
            for x in tools.selTournament(parents, deme.size - deme.algorithm.elites, deme.algorithm.tournament_size)
        ]
        for pair in zip(children[::2], children[1::2], strict=False):
            if random.random() < deme.algorithm.crossover_rate:
                tools.cxUniform(*pair, 0.5) if deme.algorithm.crossover == "uniform" else tools.cxTwoPoint(*pair)
        for child in children if deme.algorithm.mutation_rate else ():
            tools.mutFlipBit(child, deme.algorithm.mutation_rate)
        return scored(children) + (tools.selBest(parents, deme.algorithm.elites) if deme.algorithm.elites else [])

    random.seed(seed)
    deme, bits = point.demes[0], point.problem.bits
    demes = [scored([Individual(random.choices((0, 1), k=bits)) for _ in range(deme.size)]) for _ in point.demes]
    while True:
        for _ in range(deme.generations):
            demes = [breed(population) for population in demes]
        yield len(demes) * deme.size * deme.generations, max(x.fitness.values[0] for each in demes for x in each)
        if len(demes) > 1:
            tools.migRing(demes, point.migration.migrants, tools.selBest, tools.selWorst)


def pygmo_epochs(point: Point, fitness: Fitness, seed: int) -> Epochs:
    """pygmo's `sga` is elitist and has no two-point crossover. Its archipelago is for several cores."""
    deme, bits, migrants = point.demes[0], point.problem.bits, point.migration.migrants

    class Problem:
        def fitness(self, x: np.ndarray) -> tuple[float]:
            return (-fitness(x.astype(np.uint8)),)

        def get_bounds(self) -> tuple[list[int], list[int]]:
            return [0] * bits, [1] * bits

        def get_nix(self) -> int:
            return bits

    # Its mutation draws the bit anew, which flips it half the time.
    operators = {"crossover": "binomial" if deme.algorithm.crossover == "uniform" else "single", "mutation": "uniform"}
    rates = {
        "cr": 0.5 if deme.algorithm.crossover == "uniform" else deme.algorithm.crossover_rate,
        "m": min(1, 2 * deme.algorithm.mutation_rate),
    }
    ga = pygmo.algorithm(
        pygmo.sga(deme.generations, param_s=deme.algorithm.tournament_size, seed=seed, **operators, **rates)
    )
    demes = [pygmo.population(Problem(), deme.size, seed=1000 * seed + i) for i in range(len(point.demes))]
    while True:
        demes = [ga.evolve(population) for population in demes]
        yield len(demes) * deme.size * deme.generations, -min(population.champion_f[0] for population in demes)
        ranked = [(each.get_x(), each.get_f(), each.get_f()[:, 0].argsort()) for each in demes]
        for i, population in enumerate(demes if len(demes) > 1 else ()):
            genomes, scores, order = ranked[i - 1]
            for best, worst in zip(order[:migrants], ranked[i][2][::-1], strict=False):
                population.set_xf(int(worst), genomes[best], scores[best])


RIVALS = {"DEAP": deap_epochs, "pygmo": pygmo_epochs}


def rival_rate(name: str, point: Point, fitness: Fitness) -> float:
    """Individuals a second, over whole replicates."""
    start, work, seed = time.perf_counter(), 0, 0
    while (elapsed := time.perf_counter() - start) < 1:
        seed += 1
        work += sum(
            count for _, (count, _) in zip(range(point.epochs), RIVALS[name](point, fitness, seed), strict=False)
        )
    return work / elapsed


def jax_rate(script: Path, workload: str) -> float:
    done = subprocess.run([sys.executable, script, workload], capture_output=True, text=True, check=True)
    return json.loads(done.stdout)["individuals_per_s"]

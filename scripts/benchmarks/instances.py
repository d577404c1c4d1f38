"""Random instances of the built-in problems, each with a plain numba loop over one byte per bit to time skerry against.

`Instance.problem` is a `[problem]` table, and `Instance.plain(genomes)` gives the fitness of each row of 0 and 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numba
import numpy as np

import skerry


@dataclass(frozen=True)
class Instance:
    name: str
    bits: int
    problem: dict[str, Any]
    plain: Callable[[np.ndarray], np.ndarray]


@numba.njit
def plain_maxsat(genomes, variables, signs, weights):
    fitness = np.empty(len(genomes))
    for i, genome in enumerate(genomes):
        total = 0
        for clause in range(len(variables)):
            satisfied = False
            for place in range(variables.shape[1]):
                satisfied |= genome[variables[clause, place]] == signs[clause, place]
            total += weights[clause] * satisfied
        fitness[i] = total
    return fitness


@numba.njit
def plain_knapsack(genomes, values, weights, capacity):
    """It repairs nothing, so it agrees with skerry on feasible genomes only."""
    fitness = np.empty(len(genomes))
    for i, genome in enumerate(genomes):
        value = weight = 0.0
        for item in range(len(values)):
            value += genome[item] * values[item]
            weight += genome[item] * weights[item]
        fitness[i] = value if weight <= capacity else capacity - weight
    return fitness


@numba.njit
def plain_edges(genomes, ends, weights, offset):
    fitness = np.empty(len(genomes))
    for i, genome in enumerate(genomes):
        total = offset
        for edge in range(len(weights)):
            total += weights[edge] * (genome[ends[edge, 0]] ^ genome[ends[edge, 1]])
        fitness[i] = total
    return fitness


@numba.njit
def plain_nk(genomes, inputs, tables):
    fitness = np.empty(len(genomes))
    for i, genome in enumerate(genomes):
        total = 0.0
        for bit in range(len(inputs)):
            index = 0
            for place in range(inputs.shape[1]):
                index |= genome[inputs[bit, place]] << place
            total += tables[bit, index]
        fitness[i] = total
    return fitness


def _written(folder: Path, name: str, kind: str, header: str, rows: np.ndarray) -> dict[str, Any]:
    np.savetxt(folder / name, rows, fmt="%.15g", header=header, comments="")
    return {"kind": kind, "file": str(folder / name)}


def maxsat(folder: Path, bits: int, *, weighted: bool = False, seed: int = 0) -> Instance:
    """Random 3-SAT at the ratio of clauses to variables where it is hardest."""
    rng, count = np.random.default_rng(seed), round(4.26 * bits)
    steps = rng.integers(1, bits // 2, (count, 3)) * [0, 1, 1]
    variables, signs = (
        (rng.integers(bits, size=(count, 1)) + steps.cumsum(axis=1)) % bits,
        rng.integers(2, size=(count, 3)),
    )
    weights = rng.integers(1, 1000, count) if weighted else np.ones(count, np.int64)
    rows = np.column_stack([weights, (variables + 1) * (2 * signs - 1), 0 * weights])[:, 0 if weighted else 1 :]
    form = "wcnf" if weighted else "cnf"
    name = f"maxsat-{bits}-{seed}.{form}"
    problem = _written(folder, name, "maxsat", f"p {form} {bits} {count}", rows)
    arrays = variables.astype(np.uint32), signs.astype(np.uint8), weights
    return Instance(name, bits, problem, lambda genomes: plain_maxsat(genomes, *arrays))


def knapsack(folder: Path, bits: int, *, correlated: bool = False, fill: float = 0.5, seed: int = 0) -> Instance:
    """Pisinger's uncorrelated or strongly correlated items. The capacity is `fill` of their total weight."""
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 1001, bits).astype(float)
    values = weights + 100 if correlated else rng.integers(1, 1001, bits).astype(float)
    capacity = float(int(fill * weights.sum()))
    name = f"knapsack-{bits}-{'correlated' if correlated else 'uncorrelated'}-{fill}-{seed}"
    problem = _written(folder, name, "knapsack", f"{bits} {capacity:.0f}", np.column_stack([values, weights]))
    return Instance(name, bits, problem, lambda genomes: plain_knapsack(genomes, values, weights, capacity))


def ising(folder: Path, side: int, *, gaussian: bool = False, seed: int = 0) -> Instance:
    """A spin glass on a square torus."""
    rng, grid = np.random.default_rng(seed), np.arange(side * side, dtype=np.uint32).reshape(side, side)
    ends = np.concatenate([np.column_stack([grid.ravel(), np.roll(grid, -1, axis).ravel()]) for axis in (0, 1)])
    couplings = rng.normal(size=len(ends)).round(6) if gaussian else rng.choice([-1.0, 1.0], len(ends))
    name = f"ising-{grid.size}-{'gaussian' if gaussian else 'pm'}-{seed}"
    problem = _written(folder, name, "ising", str(len(ends)), np.column_stack([ends, couplings]))
    arguments = ends, 2 * couplings, -couplings.sum()
    return Instance(name, grid.size, problem, lambda genomes: plain_edges(genomes, *arguments))


def maxcut(folder: Path, bits: int, edges: int, *, seed: int = 0) -> Instance:
    """A random graph with edges of weight 1."""
    rng = np.random.default_rng(seed)
    ends = (rng.integers([0, 1], bits, (edges, 2)).cumsum(axis=1) % bits).astype(np.uint32)
    name, weights = f"maxcut-{bits}-{edges}-{seed}", np.ones(edges)
    problem = _written(folder, name, "maxcut", f"{bits} {edges}", np.column_stack([ends + 1, weights]))
    return Instance(name, bits, problem, lambda genomes: plain_edges(genomes, ends, weights, 0.0))


def nk(bits: int, k: int, *, neighbours: str = "random", seed: int = 0) -> Instance:
    problem = {"kind": "nk", "bits": bits, "k": k, "neighbours": neighbours, "seed": seed}
    terms = skerry.load({"problem": problem}).problems[0].terms
    inputs, tables = (terms.literals // 2).reshape(bits, k + 1).astype(np.uint32), terms.tables / terms.scale
    return Instance(f"nk-{bits}-{k}-{neighbours}-{seed}", bits, problem, lambda g: plain_nk(g, inputs, tables))


def timing_suite(folder: Path) -> list[Instance]:
    """A small and a large instance of each form of each problem."""
    return [
        *(maxsat(folder, bits, weighted=weighted) for bits in (100, 5000) for weighted in (False, True)),
        *(knapsack(folder, bits, fill=fill) for bits in (100, 5000) for fill in (0.5, 0.02)),
        *(ising(folder, side, gaussian=gaussian) for side in (10, 70) for gaussian in (False, True)),
        maxcut(folder, 100, 500),
        maxcut(folder, 2000, 20_000),
        *(nk(bits, k) for bits in (100, 2000) for k in (2, 4, 8)),
    ]

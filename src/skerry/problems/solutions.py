"""A genome in its problem's own terms. It needs only what a results file keeps: no instance file and no function."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skerry.decimals import standard_decimals
from skerry.encodings.bits import from_text
from skerry.encodings.kinds import encoding_of
from skerry.experiment.point import Point
from skerry.problems.variables import Variables

Genome = NDArray[Any]
Description = dict[str, Any]


def _maxsat(point: Point, genome: Genome, fitness: float | None) -> Description:
    details = point.problem.details
    described = dict[str, Any]()
    if fitness is not None:
        # The fitness is the soft weight satisfied, less one more than all soft weight for each broken hard clause.
        minus_broken, soft = divmod(round(fitness), details["soft_weight"] + 1)
        if not details["weighted"]:
            described["clauses_satisfied"] = soft + details["hard_clauses"] + minus_broken
        if details["hard_clauses"]:
            described["hard_clauses_broken"] = -minus_broken
        if details["weighted"] or details["hard_clauses"]:
            described |= {"soft_weight_satisfied": soft, "cost": details["soft_weight"] - soft}
    variables = np.arange(1, len(genome) + 1)
    return described | {"clauses": details["clauses"], "assignment": np.where(genome, variables, -variables).tolist()}


def _knapsack(point: Point, genome: Genome, fitness: float | None) -> Description:
    details = point.problem.details
    items = np.flatnonzero(genome).tolist()
    with standard_decimals():
        value, weight = (float(sum(Decimal(repr(details[key][i])) for i in items)) for key in ("values", "weights"))
    return {"value": value, "weight": weight, "capacity": details["capacity"], "items": items}


def _ising(point: Point, genome: Genome, fitness: float | None) -> Description:
    return {"energy": fitness, "spins": np.where(genome, 1, -1).tolist()}


def _maxcut(point: Point, genome: Genome, fitness: float | None) -> Description:
    return {"cut": fitness, "one_side": (np.flatnonzero(genome) + 1).tolist()}


def _qubo(point: Point, genome: Genome, fitness: float | None) -> Description:
    return {"value": fitness, "ones": (np.flatnonzero(genome) + 1).tolist()}


def _tsp(point: Point, genome: Genome, fitness: float | None) -> Description:
    numbers = point.problem.details.get("cities") or range(1, len(genome) + 1)
    return {"length": fitness, "tour": [numbers[city] for city in genome.tolist()]}


def _qap(point: Point, genome: Genome, fitness: float | None) -> Description:
    return {"cost": fitness, "assignment": [location + 1 for location in genome.tolist()]}


def _python(point: Point, genome: Genome, fitness: float | None) -> Description:
    described: Description = {"ones_at": np.flatnonzero(genome).tolist()}
    if "problem.permutation" in point.settings:
        described = {"permutation": genome.tolist()}
    if "problem.variables" in point.settings:
        described = {"variables": Variables(point.settings["problem.variables"]).values(genome)}
    if not point.settings["problem.deterministic"]:
        described["note"] = (
            "If the function is noisy, this fitness is one observation, the luckiest. Evaluate it again."
        )
    return described


_DESCRIBERS: dict[str, Callable[[Point, Genome, float | None], Description]] = {
    "maxsat": _maxsat,
    "knapsack": _knapsack,
    "ising": _ising,
    "maxcut": _maxcut,
    "qubo": _qubo,
    "tsp": _tsp,
    "qap": _qap,
    "python": _python,
}


def describe(point: Point, genome: ArrayLike, fitness: float | None = None) -> Description:
    """Describe a solution in its problem's own terms, as JSON values.

    Args:
        point: It has the problem.
        genome: As text or as an array.
        fitness: The genome's fitness. Without it, scores such as the cut are left out.
    """
    bits = encoding_of(point.problem).from_text([genome])[0] if isinstance(genome, str) else np.asarray(genome)
    kind = point.problem.kind
    blocks = point.problem.blocks
    described: Description = {}
    if blocks:
        optimum = from_text([blocks.optimum], len(bits))[0] if blocks.optimum else 1
        correct = (bits == optimum).reshape(blocks.count, blocks.order).all(axis=1)
        described = {"correct_blocks": int(correct.sum()), "blocks": blocks.count}
    if kind == "table":
        described = {"genotype": int(bits @ (1 << np.arange(len(bits))))}
    elif kind in _DESCRIBERS:
        described |= _DESCRIBERS[kind](point, bits, fitness)
    return {name: value for name, value in described.items() if value is not None}

"""The short way from a fitness function to its best genome."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.display import Result
from skerry.errors import InputError, SkerryError
from skerry.experiment.point import Goal
from skerry.experiment.source import Overrides, parse_overrides
from skerry.experiment.values import plain
from skerry.islands.world import world
from skerry.jit.packing import from_text, to_text
from skerry.problems.variables import Variables
from skerry.records.summary import PointSummary, show
from skerry.runner.run import run


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Result):
    """The best genome that `optimize` ever evaluated."""

    best_fitness: float
    """For a noisy function, one observation."""
    best_genome: NDArray[np.uint8]
    variables: dict[str, Any] | list[float] | None
    """The genome decoded, if the function takes variables."""
    evaluations: int
    """The calls made; for a vectorized function, the rows that it was given."""
    seed: int
    summary: PointSummary
    """The settings, why the run stopped, and its progress epoch by epoch."""

    def sections(self) -> Iterable[str]:
        return [section for section in self.summary.sections() if isinstance(section, str)]

    def to_json(self) -> dict[str, Any]:
        return self.summary.to_json()

    __repr__ = Result.__str__


def _starting_genomes(initial: Any, variables: Any) -> Any:
    """Values of the variables become genomes. Any other form is for `demes.initial` to judge."""
    starts = plain(initial)
    if initial is None or variables is None:
        # One genome as a list of bits would be taken for each deme's chance of ones.
        return [starts] if isinstance(starts, list) and starts and all(bit in (0, 1) for bit in starts) else starts
    coding = Variables(variables)
    if not (isinstance(starts, list) and all(isinstance(start, list | Mapping | str) for start in starts)):
        starts = [starts]
    return [start if isinstance(start, str) else to_text(coding.encode(start)) for start in starts]


def optimize(
    function: Callable[..., Any] | str,
    bits: int | None = None,
    *,
    variables: Any = None,
    goal: Goal = "max",
    target: float | None = None,
    budget: int | None = None,
    seed: int | None = None,
    deterministic: bool = False,
    vectorized: bool = False,
    data: Any = None,
    initial: Any = None,
    settings: Overrides = None,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    resume: bool = False,
    progress: bool = False,
) -> Solution:
    """Search for the genome of `bits` bits, or the `variables`, at which the function is best.

    It stops at the `target` fitness or after a `budget` of evaluations; with neither, once it stagnates. `initial` is a
    list of starting genomes, or of the variables' values. `settings` takes any other keys of an experiment, such as
    `{"demes.count": 8}`. Under mpirun every rank calls this, and every rank gets the answer.
    """
    if any(key.startswith("sweep.") for key in parse_overrides(settings)):
        raise InputError("optimize solves one problem. Use skerry.run for a sweep.")
    experiment = {
        "seed": seed,
        "problem.function": function,
        "problem.bits": bits,
        "problem.variables": variables,
        "problem.goal": goal,
        "problem.target": target,
        "problem.deterministic": deterministic,
        "problem.vectorized": vectorized,
        "problem.data": data,
        "demes.initial": _starting_genomes(initial, variables),
        "stop.evaluations": budget,
    }
    results = run(experiment, output, overrides=settings, overwrite=overwrite, resume=resume, progress=progress)

    def summarise() -> PointSummary:
        assert results is not None
        with results:
            return show(results).points[0]

    summary = world().on_root(summarise)
    if summary.best_genome is None or summary.best_fitness is None:
        raise SkerryError("the run was stopped before its first evaluation was saved.")
    return Solution(
        best_fitness=summary.best_fitness,
        best_genome=from_text([summary.best_genome], len(summary.best_genome))[0],
        variables=(summary.solution or {}).get("variables"),
        evaluations=summary.evaluations + summary.point.problem.details.get("calls_before_run", 0),
        seed=summary.point.seed,
        summary=summary,
    )

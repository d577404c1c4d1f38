"""The short way from a fitness function to its best genome."""

import logging
import os
import re
import signal
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from skerry.display import Result
from skerry.encodings.kinds import encoding_of
from skerry.errors import FitnessError, InputError, SettingError, SkerryError
from skerry.experiment.callbacks import Callbacks, IslandStatistics
from skerry.experiment.point import Goal
from skerry.experiment.source import Overrides, parse_overrides
from skerry.experiment.values import plain
from skerry.parallel.world import Comm, joined
from skerry.problems.user import PythonFunction
from skerry.problems.variable_tables import variable_tables
from skerry.problems.variables import Variables
from skerry.records.history import distinct_rows, history_frame
from skerry.records.point_summary import PointSummary, abridged
from skerry.runner.executors import Workers
from skerry.runner.run import Job
from skerry.runner.stopping import Duration, StopRequest

if TYPE_CHECKING:
    import pandas

_log = logging.getLogger(__name__)
_KEYWORDS = {
    r"--(resume|overwrite)\b": r"\1=True",
    r"--time-limit\b": "time_limit =",
    r"--set (\S+=[^\s,]*?)(?=[,.]?(\s|$))": r'settings=["\1"]',
    r"--set\b": "entry in settings",
}
"""What `optimize` has in place of the command's flags."""


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Result):
    """The best genome that `optimize` ever evaluated. With several objectives, by the first, and also the front."""

    best_fitness: float
    """For a noisy function, one observation."""
    best_genome: NDArray[Any]
    """Its bits, its permutation, or its numbers, among which a choice stands as its index."""
    variables: dict[str, Any] | list[Any] | None
    """The genome decoded, if the function takes variables."""
    feasible: bool
    """False if nothing was found that meets the constraints and has a finite fitness."""
    evaluations: int
    """The calls made; for a vectorized function, the rows that it was given."""
    stop_reason: str
    """One of the results file's, such as "target"; or "stopped" (time limit, signal), "interrupted" or "error"."""
    seed: int
    summary: PointSummary
    """The settings, why the run stopped, and its progress epoch by epoch."""
    front: NDArray[np.float64] | None = None
    """With several objectives: a row of them for each feasible solution that no other dominates."""
    solutions: list[dict[str, Any] | list[Any]] | NDArray[Any] | None = None
    """For each row of `front` its `variables`, or else a row with its genome."""
    _calls: Sequence[bytes] = ()

    @cached_property
    def history(self) -> "pandas.DataFrame":
        """A row for each call of the function, as far as `record.history` keeps them. See `PointRecord.history`."""
        return history_frame(self.summary.point, distinct_rows(self.summary.point, self._calls))

    def sections(self) -> Iterable[str]:
        return [section for section in self.summary.sections() if isinstance(section, str)]

    def to_json(self) -> dict[str, Any]:
        return self.summary.to_json()

    __repr__ = Result.__str__


def _by_name(start: Any, is_named: bool) -> Any:
    """Whatever labels its entries, as a mapping or as a list of them."""
    if hasattr(start, "iloc"):
        labels = start.columns if start.ndim == 2 else start.index
        if not (is_named and any(isinstance(label, str) for label in labels)):
            return start.to_numpy().tolist()
        return start.to_dict("records") if start.ndim == 2 else start.to_dict()
    if is_named and hasattr(start, "_asdict"):
        return start._asdict()
    if is_named and isinstance(start, np.void | np.ndarray) and start.dtype.names:
        named = [{name: record[name] for name in start.dtype.names} for record in np.atleast_1d(start)]
        return named if start.ndim else named[0]
    return [_by_name(each, is_named) for each in start] if isinstance(start, list | tuple) else plain(start)


def _starting_genomes(initial: Any, variables: Any) -> Any:
    """One or several starting points, as `demes.initial` takes them. Any other form is for that to judge."""
    if initial is None:
        return None
    starts = _by_name(initial, variables is not None and bool(Variables(variables).names))
    if variables is None:
        # One genome as a list of bits would be taken for each deme's probability of ones.
        return [starts] if isinstance(starts, list) and starts and all(bit in (0, 1) for bit in starts) else starts
    has_choices = any("choices" in table for table in variable_tables(variables))
    are_digits = isinstance(starts, list) and all(isinstance(start, str) and start.isdigit() for start in starts)
    are_genomes = are_digits and not has_choices
    are_points = isinstance(starts, list) and all(isinstance(start, list | Mapping) for start in starts)
    return {"genomes": starts if are_genomes or are_points else [starts]}


def _widened(genomes: NDArray[Any]) -> NDArray[Any]:
    return genomes.astype(np.result_type(genomes, np.int64))


def _solution(job: Job, unfinished: str) -> Solution | None:
    """The best that the job's file has. `unfinished` is the stop reason if the search had not ended."""
    written, calls = job.summary_and_calls()
    summary = written.points[0]
    summary = replace(summary, evaluations=summary.evaluations + job.evaluations_under_way)
    if summary.best_genome is None or summary.best_fitness is None:
        return None
    function = job.experiment.problems[0]
    assert isinstance(function, PythonFunction)
    genome = encoding_of(function.info).from_text([summary.best_genome])[0]
    variables = function.domain.variables
    front = summary.front
    return Solution(
        best_fitness=summary.best_fitness,
        best_genome=_widened(genome),
        variables=variables.values(genome) if variables else None,
        feasible=bool(summary.feasible),
        evaluations=summary.evaluations + summary.calls_before_run,
        stop_reason=next(iter(summary.stop_reasons)) if summary.finished == summary.replicates else unfinished,
        seed=summary.point.seed,
        summary=summary,
        front=front.objectives if front else None,
        solutions=(front.solutions if variables else _widened(front.genomes)) if front else None,
        _calls=calls,
    )


def _in_brief(best: Solution) -> str:
    found = best.summary.best_genome if best.variables is None else best.variables
    return (
        f"The best of {best.evaluations:,} evaluations so far has fitness {best.best_fitness}: {abridged(found, 1000)}"
    )


def _name_keywords(error: SkerryError) -> None:
    """Reword an error's advice, which is written for the command line."""

    def reworded(text: str) -> str:
        for flag, keyword in _KEYWORDS.items():
            text = re.sub(rf"(?<![^\s(]){flag}", keyword, text)
        return text

    if isinstance(error, SettingError):
        error.complaint = reworded(error.complaint)
    if not isinstance(error, FitnessError):
        error.args = tuple(reworded(each) if isinstance(each, str) else each for each in error.args)


def optimize(
    function: Callable[..., Any] | str,
    bits: int | None = None,
    *,
    variables: Any = None,
    permutation: int | None = None,
    constraints: Callable[..., Any] | str | None = None,
    mutation: Callable[..., Any] | str | None = None,
    crossover: Callable[..., Any] | str | None = None,
    repair: Callable[..., Any] | str | None = None,
    local_search: Callable[..., Any] | str | None = None,
    goal: Goal | Sequence[Goal] = "max",
    target: float | None = None,
    budget: int | None = None,
    time_limit: Duration | None = None,
    stop: Callable[[IslandStatistics], bool] | None = None,
    parallel: int | None = None,
    workers: Workers = None,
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
    comm: Comm = None,
) -> Solution:
    """Search for the genome of `bits` bits, the `variables` or the `permutation` at which the function is best.

    It stops at the target or after the budget; with neither, once it stagnates. Under mpirun every rank calls this,
    and every rank gets the answer. A Ctrl-C or an error that ends the search has the best so far as its `best`.

    Args:
        function: The fitness function, or its name as "file.py:name" or "module:name".
        bits: The genome's length. The function is given an array of so many 0 and 1.
        variables: In place of `bits`: reals, integers and choices, as a list or by name.
        permutation: In place of `bits`: n, if the function takes a permutation of 0 to n - 1.
        constraints: A function of the same argument that returns numbers. All must be at most 0.
        mutation: `mutation(genome, rng)`, which returns a genome; or the name of a built-in one.
        crossover: `crossover(a, b, rng)`, which returns one or two genomes; or the name of a built-in one.
        repair: `repair(genome, rng)`, which returns the genome to evaluate in place of each new one.
        local_search: `local_search(genome, evaluate, rng)`, which returns a better genome for each new one.
        goal: "max" or "min"; or a list of those, if the function returns several objectives.
        target: A fitness at which to stop.
        budget: The most calls of the function.
        time_limit: Seconds, or a time such as "90m", after which to stop. With an output, a resume can go on.
        stop: Called between epochs with the islands' statistics. It returns whether to stop.
        parallel: How many ranks or workers the search is to keep busy. Unlike their number, it changes the result.
        workers: Without mpirun: a number of processes to call the function, or a `concurrent.futures` executor.
        seed: Makes the search repeatable. Without it one is drawn.
        deterministic: Whether a genome always has the same value, and so need be evaluated only once.
        vectorized: Whether the function takes many genomes at once, a row for each.
        data: What the function is given as its `data` argument.
        initial: Starting genomes, or starting values of the variables.
        settings: Any other keys of an experiment, such as `{"demes.count": 8}`.
        output: A results file to keep.
        overwrite: Whether to replace an output that exists.
        resume: Whether to go on with an output that exists, perhaps with a larger budget or a better target.
        progress: Whether to show progress on standard error.
        comm: The ranks to run on, as for `run`.
    """

    def experiment() -> dict[str, Any]:
        if any(key.startswith("sweep.") for key in parse_overrides(settings)):
            raise InputError("optimize solves one problem. Use skerry.run for a sweep.")
        if budget == 0:  # As a setting that means no budget, which `budget=total - spent` does not.
            raise InputError("budget = 0 allows no call. Give at least 1, or None for no budget.")
        return {
            "seed": seed,
            "problem.function": function,
            "problem.bits": bits,
            "problem.variables": variables,
            "problem.permutation": permutation,
            "problem.constraints": constraints,
            "problem.goal": goal,
            "problem.target": target,
            "problem.deterministic": deterministic,
            "problem.vectorized": vectorized,
            "problem.data": data,
            "problem.parallel": parallel,
            "demes.initial": _starting_genomes(initial, variables),
            "ga.mutation": mutation,
            "ga.crossover": crossover,
            "ga.repair": repair,
            "ga.local_search": local_search,
            "stop.evaluations": budget,
        }

    best = None
    try:
        with joined(comm) as world, world.everywhere(partial(StopRequest, time_limit)) as request, ExitStack() as stack:
            source = world.everywhere(experiment)
            job = Job(
                world,
                source,
                output,
                stack,
                overrides=settings,
                overwrite=overwrite,
                resume=resume,
                callbacks=Callbacks(stop=stop),
                workers=workers,
            )
            try:
                job.run(request, progress)
            except (SkerryError, KeyboardInterrupt) as error:
                reason = "interrupted" if isinstance(error, KeyboardInterrupt) else "error"
                with suppress(SkerryError):
                    best = world.on_root(partial(_solution, job, reason)) if job.has_begun else None
                raise
            best = world.on_root(partial(_solution, job, "interrupted" if world.interrupted else "stopped"))
            if best and world.is_root and signal.SIGTERM in request.received:
                _log.warning("%s", _in_brief(best))  # The program is about to end, with nothing to catch.
    except (SkerryError, KeyboardInterrupt) as error:
        if isinstance(error, SkerryError):
            _name_keywords(error)
        vars(error)["best"] = best
        if best:
            error.add_note(f"{_in_brief(best)}. This exception has it as `best`.")
        raise
    if best is None:
        raise SkerryError("the run was stopped before its first evaluation was saved.")
    if not best.feasible and world.is_root:
        _log.warning("no feasible solution was found in %s evaluations.", f"{best.evaluations:,}")
    return best

"""A dry run: all the checks of a real one, and an estimate of what it will cost."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.display import Result, Table
from skerry.errors import InputError
from skerry.experiment.coverage import is_modelled
from skerry.experiment.point import Point
from skerry.experiment.source import Overrides
from skerry.outputs import PathLike
from skerry.problems.loading import Experiment, ExperimentSource, load
from skerry.records.allocation import file_bytes, first_allocation
from skerry.records.skeleton import Allocation
from skerry.records.storage import check_output, output_path
from skerry.runner.opening import Output, input_files, inspect_output
from skerry.runner.schedule import Part, Schedule, parse_part, shares
from skerry.runner.sizing import batch_size, check_memory
from skerry.runner.timing import ReplicateCost, epoch_evaluations, measure

_MOST_TIMED = 24
_MOST_LISTED = 12
_USUAL_GENERATIONS = 30
_PATIENCE = 3


@dataclass(frozen=True)
class PointEstimate:
    settings: Mapping[str, Any]
    replicates: int
    """Those that are still to run."""
    core_hours: float | None
    memory_bytes: int
    file_bytes: int
    timed: bool
    """Otherwise its cost is scaled from that of the nearest point that was."""
    upper_bound: bool
    file_upper_bound: bool
    """Whether its file size assumes that all its epochs are run, although they may not be."""


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"


@dataclass(frozen=True, repr=False)
class Estimate(Result):
    """What a run will cost, leaving out start-up, compiling and the time that ranks wait for each other."""

    points: Sequence[PointEstimate]
    ranks: int
    reason: str | None
    """Why the time is not known, if it is not."""

    @property
    def core_hours(self) -> float | None:
        return None if self.reason else sum(point.core_hours or 0 for point in self.points)

    @property
    def memory_bytes(self) -> int:
        """The most that one rank takes."""
        return max(point.memory_bytes for point in self.points)

    @property
    def file_bytes(self) -> int:
        return sum(point.file_bytes for point in self.points)

    @property
    def upper_bound(self) -> bool:
        """Whether time and file size assume that replicates run for longer than they may."""
        return any(point.upper_bound for point in self.points)

    def sections(self) -> Iterable[str | Table]:
        count = len(self.points)
        timed = sum(point.timed for point in self.points)
        yield f"Valid: {count:,} point(s), with {sum(p.replicates for p in self.points):,} replicate(s) to run."
        most = "at most" if self.upper_bound else "about"
        hours = self.core_hours
        time = f"unknown: {self.reason}" if hours is None else f"{most} {hours:,.3g} ({3600 * hours:,.1f} core-seconds)"
        file_most = "at most" if any(point.file_upper_bound for point in self.points) else "about"
        yield "\n".join(
            [
                f"Core-hours:       {time}",
                f"Memory per rank:  about {_size(self.memory_bytes)}, on {self.ranks:,} rank(s)",
                f"File size:        {file_most} {_size(self.file_bytes)}",
            ]
        )
        if self.upper_bound:
            yield "This is an upper bound: the pilot saw no replicate of some point end, and they may end early."
        if 0 < timed < count:
            yield f"The pilot timed {timed} of the points. The others are scaled from those."
        if 1 < count <= _MOST_LISTED:
            rows = [[i, p.replicates, p.core_hours, _size(p.file_bytes)] for i, p in enumerate(self.points)]
            yield Table("By point", ["point", "replicates", "core-hours", "file"], rows)

    def to_json(self) -> dict[str, Any]:
        totals = ("core_hours", "memory_bytes", "file_bytes", "upper_bound")
        return {name: getattr(self, name) for name in totals} | asdict(self)


def _work(point: Point) -> float:
    """The work of a replicate, roughly, in units that need only be the same for like points."""
    epoch = sum(deme.size * (deme.generations or _USUAL_GENERATIONS) for deme in point.demes)
    return float(min(point.epochs * epoch, max(point.budget or np.inf, epoch)) * (64 + point.problem.bits))


def _sample(weights: NDArray[np.float64]) -> list[int]:
    """The points to time, in proportion to their share of the work. The heaviest come first, in case time runs out."""
    order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    if len(order) > _MOST_TIMED:
        marks = (np.arange(_MOST_TIMED) + 0.5) / _MOST_TIMED * weights.sum()
        order = order[np.unique(np.searchsorted(weights[order].cumsum(), marks))]
    return order.tolist()  # type: ignore[no-any-return]


def _scaled(
    index: int, timed: Mapping[int, ReplicateCost], points: Sequence[Point], works: NDArray[np.float64]
) -> ReplicateCost:
    nearest = min(timed, key=lambda other: (other != index, abs(np.log(works[other] / works[index]))))
    cost = timed[nearest]
    cap = points[index].epochs
    epochs = cap if cost.epochs == points[nearest].epochs else min(cap, cost.epochs)
    return replace(cost, seconds=cost.seconds * float(works[index] / works[nearest]), epochs=epochs)


def _longest(point: Point, scaled: int) -> int:
    """The epochs of a point that no pilot ran: all of them, or as many as its budget pays for."""
    return (
        min(point.epochs, max(scaled, -(-point.budget // epoch_evaluations(point)))) if point.budget else point.epochs
    )


def _left_to_run(
    experiment: Experiment, output: Output | None, part: tuple[int, int]
) -> tuple[list[Allocation], list[int]]:
    with ExitStack() as stack:
        if output:
            check_output(output.path, output.inputs)
            allocations, results = inspect_output(experiment, output, stack)
        else:
            allocations = list(map(first_allocation, experiment.points, shares(experiment.points, part)))
            results = None
        done = [int(record.finished.sum()) for record in results.points] if results else [0] * len(allocations)
    return allocations, [
        len(allocation.replicates) - count for allocation, count in zip(allocations, done, strict=True)
    ]


def estimate(
    source: ExperimentSource,
    output: PathLike | None = None,
    *,
    overrides: Overrides = None,
    overwrite: bool = False,
    resume: bool = False,
    part: Part | None = None,
    ranks: int = 1,
    seconds: float = 4,
) -> Estimate:
    """Check all that `run` would, write nothing, and estimate the cost from a pilot run of so many `seconds`."""
    if ranks < 1 or not seconds > 0:
        raise InputError(f"ranks = {ranks} and seconds = {seconds}: both must be above 0.")
    experiment, share = load(source, overrides, study=False), parse_part(part)  # A study's calls have no time limit.
    inputs = input_files(source, experiment)
    target = None if output is None else Output(output_path(output), overwrite, resume, share, False, 0, inputs)
    allocations, left = _left_to_run(experiment, target, share)
    points = [allocation.point for allocation in allocations]
    problems = experiment.problems
    sizes = Schedule.build(points, problems, [[range(count)] for count in left], [], ranks).sizes
    for point, size in zip(points, sizes, strict=True):
        check_memory(point, size, 1)

    works = np.array([_work(point) for point in points])
    trials = {index: (points[index], problems[index]) for index in _sample(works * left)}
    reason = f"a first round of evaluations takes over {_PATIENCE * seconds:g} s, which is too long for a pilot"
    try:
        for index, (point, problem) in trials.items():
            whole = batch_size(point, problem, 1, most=point.replicates)
            check_memory(point, replace(whole, problems=sizes[index].problems), 1)
    except InputError:
        timed = {}
        reason = "a whole replicate does not fit in this machine's memory, so there was no pilot"
    else:
        timed = dict(measure(trials, seconds, _PATIENCE * seconds))
    # Only its own pilot can tell how long a point runs, so the others that may grow get a brief one while time lasts.
    growing = [
        i
        for i, allocation in enumerate(allocations)
        if left[i] and allocation.epochs < allocation.point.epochs and i not in timed
    ]
    others = {index: (points[index], problems[index]) for index in growing}
    tried = timed | dict(measure(others, seconds / 2, _PATIENCE * seconds)) if timed and others else timed

    estimates = []
    for index, (allocation, count, size) in enumerate(zip(allocations, left, sizes, strict=True)):
        point = allocation.point
        hours = None if count else 0.0
        bound = count > 0
        epochs = allocation.epochs
        if count and timed:
            cost = _scaled(index, timed, points, works)
            hours = count * cost.seconds / 3600
            bound = cost.upper_bound
            epochs = cost.epochs
        elif count:
            epochs = point.epochs
        file_bound = bound
        if index in others:
            epochs = tried[index].epochs if index in tried else _longest(point, epochs)
            file_bound = index not in tried or tried[index].upper_bound
        length = file_bytes([replace(allocation, epochs=point.epochs if is_modelled(point) else epochs)])
        memory = size.peak_bytes()
        estimates.append(PointEstimate(point.settings, count, hours, memory, length, index in timed, bound, file_bound))
    return Estimate(estimates, ranks, reason if trials and not timed else None)

"""A dry run: all the checks of a real one, and an estimate of what it will cost."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.display import Result, Table, counted
from skerry.errors import InputError
from skerry.experiment.coverage import is_modelled
from skerry.experiment.point import Point
from skerry.experiment.source import Overrides
from skerry.outputs import PathLike
from skerry.problems.loading import Experiment, ExperimentSource, gray_coded, load
from skerry.problems.problem import Footprint, Problem
from skerry.records.allocation import file_bytes
from skerry.records.skeleton import Allocation
from skerry.records.storage import check_output, output_path
from skerry.runner.opening import Output, OutputPlan, input_files, inspect_output
from skerry.runner.resuming import resumes_in_bits
from skerry.runner.schedule import Part, Schedule, parse_part
from skerry.runner.sizing import BatchSize, batch_size, check_memory
from skerry.runner.timing import ReplicateCost, epoch_evaluations, measure

_MOST_TIMED = 24
_MOST_LISTED = 12
_USUAL_GENERATIONS = 30
"""Assumed for a deme that runs until it converges. It only weighs points against each other."""
_PATIENCE = 3
"""A pilot is ended once it has taken this many times its allowance."""


@dataclass(frozen=True)
class PointEstimate:
    settings: Mapping[str, Any]
    replicates: int
    """How many are still to run."""
    core_hours: float | None
    memory_bytes: int
    file_bytes: int
    timed: bool
    """Whether the pilot timed it. If not, its cost is scaled from the timed point with the most similar work."""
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
        replicates = sum(point.replicates for point in self.points)
        yield f"Valid: {counted(count, 'point')}, with {counted(replicates, 'replicate')} to run."
        most = "at most" if self.upper_bound else "about"
        hours = self.core_hours
        time = f"unknown: {self.reason}" if hours is None else f"{most} {hours:,.3g} ({3600 * hours:,.1f} core-seconds)"
        file_most = "at most" if any(point.file_upper_bound for point in self.points) else "about"
        yield "\n".join(
            [
                f"Core-hours:       {time}",
                f"Memory per rank:  about {_size(self.memory_bytes)}, on {counted(self.ranks, 'rank')}",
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
    epoch = sum(max(deme.size, deme.children) * (deme.generations or _USUAL_GENERATIONS) for deme in point.demes)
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
    """Each point's allocation in the results file, and the number of its replicates that are still to run."""
    with ExitStack() as stack:
        if output:
            check_output(output.path, output.inputs)
            plan = inspect_output(experiment, output, stack)
        else:
            plan = OutputPlan.new(experiment)
        allocations = plan.allocations(part)
        done = [int(each.finished().sum()) for each in plan.continuations]
    left = [len(allocation.replicates) - count for allocation, count in zip(allocations, done, strict=True)]
    return allocations, left


def _fits_on_one_rank(point: Point, problem: Problem, footprint: Footprint) -> bool:
    """Whether this process has the memory for all the demes of a replicate, as a pilot needs."""
    try:
        check_memory(
            point, problem, replace(batch_size(point, problem, 1, most=point.replicates), problems=footprint), 1
        )
    except InputError:
        return False
    return True


class _PilotRuns:
    """Short runs of some points, from which the cost of every point is estimated."""

    def __init__(
        self,
        allocations: Sequence[Allocation],
        problems: Sequence[Problem],
        left: Sequence[int],
        sizes: Sequence[BatchSize],
    ) -> None:
        self._allocations = allocations
        self._points = [allocation.point for allocation in allocations]
        self._problems = problems
        self._left = left
        self._sizes = sizes
        self._works = np.array([_work(point) for point in self._points])
        self._timed: dict[int, ReplicateCost] = {}
        self._growing: dict[int, ReplicateCost | None] = {}
        """The untimed points that may outgrow their allocation, each with the cost that a brief run found, if any."""

    def _measure(self, indices: Iterable[int], seconds: float, patience: float) -> dict[int, ReplicateCost]:
        return dict(measure({i: (self._points[i], self._problems[i]) for i in indices}, seconds, patience))

    def run(self, seconds: float) -> str | None:
        """Time a sample of the points for about so many `seconds`. Gives the reason if none could be timed."""
        patience = _PATIENCE * seconds
        sample = _sample(self._works * self._left)
        fits = all(_fits_on_one_rank(self._points[i], self._problems[i], self._sizes[i].problems) for i in sample)
        if fits:
            self._timed = self._measure(sample, seconds, patience)
        self._growing = {
            index: None
            for index, allocation in enumerate(self._allocations)
            if self._left[index] and allocation.epochs < allocation.point.epochs and index not in self._timed
        }
        # A point's number of epochs cannot be scaled from another's, so these get a brief run while time lasts.
        if self._timed and self._growing:
            self._growing.update(self._measure(self._growing, seconds / 2, patience))
        if not fits:
            return "a whole replicate does not fit in this machine's memory, so there was no pilot"
        if sample and not self._timed:
            return f"a first round of evaluations takes over {patience:g} s, which is too long for a pilot"
        return None

    def estimate_for(self, index: int) -> PointEstimate:
        """The estimate for the point with this `index`."""
        allocation = self._allocations[index]
        point = allocation.point
        count = self._left[index]
        hours = None if count else 0.0
        is_bound = count > 0
        epochs = point.epochs if count else allocation.epochs
        if count and self._timed:
            cost = _scaled(index, self._timed, self._points, self._works)
            hours = count * cost.seconds / 3600
            is_bound = cost.upper_bound
            epochs = cost.epochs
        is_file_bound = is_bound
        if index in self._growing:
            brief = self._growing[index]
            epochs = brief.epochs if brief else _longest(point, epochs)
            is_file_bound = brief is None or brief.upper_bound
        return PointEstimate(
            settings=point.settings,
            replicates=count,
            core_hours=hours,
            memory_bytes=self._sizes[index].peak_bytes(),
            file_bytes=file_bytes([replace(allocation, epochs=point.epochs if is_modelled(point) else epochs)]),
            timed=index in self._timed,
            upper_bound=is_bound,
            file_upper_bound=is_file_bound,
        )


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
    """Check all that `run` would, write nothing, and estimate the cost from a short pilot run.

    Args:
        source: An experiment file, a mapping with the same keys, or what `load` gave.
        output: The results file that the run would write, if that is to be checked too.
        overrides: Settings to change, as a mapping or as a list of "key=value".
        overwrite: Whether the run may replace an output that exists.
        resume: Whether the run would go on with the output, so that only the work that is left counts.
        part: Estimate only part I of N, given as (I, N) or "I/N".
        ranks: The number of ranks that the job will have.
        seconds: About how long the pilot may take.
    """
    if ranks < 1 or not seconds > 0:
        raise InputError(f"ranks = {ranks} and seconds = {seconds}: both must be above 0.")
    in_bits = resume and output is not None and resumes_in_bits(output_path(output))
    # Studying a function could take any amount of time.
    experiment = gray_coded(source, overrides) if in_bits else load(source, overrides, study=False)
    share = parse_part(part)
    inputs = input_files(source, experiment)
    target = None if output is None else Output(output_path(output), overwrite, resume, share, False, 0, inputs)
    allocations, left = _left_to_run(experiment, target, share)
    points = [allocation.point for allocation in allocations]
    sizes = Schedule.build(points, experiment.problems, [[range(count)] for count in left], [], ranks).sizes
    for point, problem, size in zip(points, experiment.problems, sizes, strict=True):
        check_memory(point, problem, size, 1)
    pilot = _PilotRuns(allocations, experiment.problems, left, sizes)
    reason = pilot.run(seconds)
    return Estimate([pilot.estimate_for(index) for index in range(len(points))], ranks, reason)

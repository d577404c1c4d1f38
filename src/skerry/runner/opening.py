"""The root's start of a run: making a new results file, or opening one to resume."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from skerry.errors import InputError, SettingError
from skerry.experiment.point import Point
from skerry.experiment.source import storable
from skerry.islands.archipelago import STATE_VERSION
from skerry.problems.loading import Experiment, ExperimentSource
from skerry.records.allocation import check_space, first_allocation
from skerry.records.appendix import Appendix
from skerry.records.checkpoints import Checkpoints
from skerry.records.history import CallJournal
from skerry.records.layout import DIGESTS
from skerry.records.reader import Results
from skerry.records.skeleton import Allocation, Header, new_identity, new_provenance
from skerry.records.storage import check_output, claimed
from skerry.records.writer import Writer
from skerry.runner.extending import extend
from skerry.runner.limits import changed_limits
from skerry.runner.matching import Continuation
from skerry.runner.resuming import Saved, continuations_of, is_extension, is_gray_coded, remaining_work
from skerry.runner.schedule import shares
from skerry.runner.studying import resumable_study


@dataclass(frozen=True)
class Output:
    """Where and how a run is to write its results."""

    path: Path
    overwrite: bool
    resume: bool
    part: tuple[int, int]
    durable: bool
    """False for temporary results."""
    checkpoint_interval: float
    inputs: Sequence[Path]
    """Files that the output must not replace."""

    def __post_init__(self) -> None:
        if self.overwrite and self.resume:
            raise InputError("--overwrite starts again and --resume goes on. Give one of them.")

    @property
    def part_name(self) -> str:
        return "/".join(map(str, self.part))


@dataclass(frozen=True)
class OpenOutput:
    """A results file that is ready to be written, and the work that is left."""

    points: tuple[Point, ...]
    writer: Writer
    checkpoints: Checkpoints | None
    """Nothing can go on from temporary results, so they have none."""
    fresh: list[list[range]]
    """For each point, the runs of replicates that start from the beginning."""
    saved: Saved
    finished: int
    total: int
    """Like `finished`, it counts the replicates of all points."""

    @property
    def journal(self) -> CallJournal:
        return self.writer.appendix.calls


def input_files(source: ExperimentSource, experiment: Experiment) -> list[Path]:
    """The file that is the `source`, if it is one, and the instances, functions and graphs of its `experiment`."""
    named = {
        str(point.settings.get("problem.file") or point.settings.get(key, "").rpartition(":")[0])
        for point in experiment.points
        for key in ("problem.function", "problem.constraints")
    }
    named |= {operator.found.place or "" for operator in experiment.operators}
    files = [*(experiment.raw.folder / name for name in named if name), *experiment.raw.edge_files]
    return [*files, Path(source)] if isinstance(source, str | os.PathLike) else files


def first_allocations(points: Sequence[Point], part: tuple[int, int]) -> list[Allocation]:
    """What a new file allots to each of the `points`, for this `part` of a job array."""
    return [first_allocation(point, share) for point, share in zip(points, shares(points, part), strict=True)]


class OutputPlan(NamedTuple):
    """What a run is to do with its output."""

    continuations: list[Continuation]
    results: Results | None
    """The file, if the run goes on with it."""

    @classmethod
    def new(cls, experiment: Experiment) -> "OutputPlan":
        """That of a new run of an `experiment`."""
        return cls(list(map(Continuation, experiment.points)), None)

    @property
    def points(self) -> tuple[Point, ...]:
        return tuple(each.point for each in self.continuations)

    def allocations(self, part: tuple[int, int]) -> list[Allocation]:
        """What the file is to allot to each point, for this `part` of a job array."""
        allocations = first_allocations(self.points, part)
        for index, each in enumerate(self.continuations):
            if each.record and each.keeps_data:
                is_wider = changed_limits(each.record.point, each.point)
                epochs = max(each.record.epochs, allocations[index].epochs if is_wider else 0)
                allocations[index] = replace(allocations[index], epochs=min(epochs, each.point.epochs))
        return allocations


def inspect_output(experiment: Experiment, output: Output, stack: ExitStack) -> OutputPlan:
    """Check the output without writing.

    Args:
        experiment: What is to be run.
        output: Where and how it is to be written.
        stack: It closes the file.
    """
    path = output.path
    if output.part != (1, 1) and any("seed" not in case for case in experiment.raw.cases()):
        raise SettingError("seed", None, "is missing, so each part would draw its own. Set one, as in --set seed=1.")
    if output.resume and path.exists():
        results = stack.enter_context(Results(path))
        return OutputPlan(continuations_of(experiment, results, output.part), results)
    if path.exists() and not output.overwrite:
        raise InputError(f"{path} exists. Go on with it (--resume), replace it (--overwrite), or choose another name.")
    check_space(path, first_allocations(experiment.points, output.part))
    return OutputPlan.new(experiment)


def _header(experiment: Experiment, provenance: Mapping[str, Any]) -> Header:
    overrides = dict.fromkeys(experiment.raw.overrides) | storable(experiment.raw.overrides)  # None is a removal.
    return Header(experiment.text, overrides, experiment.swept, provenance)


def _digests(experiment: Experiment) -> dict[str, str]:
    return {DIGESTS: json.dumps(digests)} if (digests := experiment.digests()) else {}


def _extended(plan: OutputPlan, experiment: Experiment, part: tuple[int, int], stack: ExitStack) -> OutputPlan:
    """Rewrite the file if the plan needs that, and give the plan that merely resumes it."""
    old = plan.results
    if old is None or not is_extension(plan.continuations):
        return plan
    provenance = {**old.provenance, **new_identity(plan.points)}
    if not is_gray_coded(old):
        provenance |= _digests(experiment)
    extend(old, plan.continuations, experiment.problems, plan.allocations(part), _header(experiment, provenance))
    old.close()
    results = stack.enter_context(Results(old.path))
    return OutputPlan([Continuation(record.point, record) for record in results.points], results)


def _studied(
    plan: OutputPlan, experiment: Experiment, output: Output, header: Header, should_stop: Callable[[], bool]
) -> OutputPlan | None:
    """The plan with what the models need of users' functions, for the points that have not begun. None if stopped."""

    @cache
    def lay_out() -> None:
        if not output.durable:
            output.path.parent.mkdir(0o700)
        if plan.results is None:
            appendix = Appendix(output.path, plan.points)
            Writer(output.path, header, appendix).create(plan.allocations(output.part)).close()

    records = plan.results.points if plan.results and experiment.functions else ()
    begun = {record.index for record in records if record.begun(slice(None)).any()}
    experiment = replace(experiment, points=plan.points)
    with closing(Checkpoints(output.path, header.provenance["run_id"], STATE_VERSION)) as checkpoints:
        points = resumable_study(experiment, begun, checkpoints, output.checkpoint_interval, should_stop, lay_out)
    if points is None:
        return None
    pairs = zip(plan.continuations, points, strict=True)
    return OutputPlan([each if point is each.point else each.afresh(point) for each, point in pairs], plan.results)


def open_output(
    experiment: Experiment, output: Output, ranks: int, mpi: str, should_stop: Callable[[], bool], stack: ExitStack
) -> OpenOutput | None:
    """Lock the results file and make it ready to be written.

    Gives None if there is nothing to run: the file is complete, or the study of a function was stopped.

    Args:
        experiment: What is to be run.
        output: Where and how it is to be written.
        ranks: The number of ranks, for the provenance.
        mpi: The MPI library, for the provenance.
        should_stop: Asked between the calls that study a function.
        stack: It releases the lock.
    """
    path = output.path
    if output.durable:
        check_output(path, output.inputs)
        stack.enter_context(claimed(path))
    plan = _extended(inspect_output(experiment, output, stack), experiment, output.part, stack)
    if plan.results:
        header = _header(experiment, plan.results.provenance)
    else:
        provenance = new_provenance(experiment.points, output.part_name, ranks, mpi)
        header = _header(experiment, provenance | (_digests(experiment) if output.durable else {}))
    if (studied := _studied(plan, experiment, output, header, should_stop)) is None:
        return None
    plan = _extended(studied, experiment, output.part, stack)
    return _opened(plan, output, _header(experiment, plan.results.provenance) if plan.results else header, stack)


def _opened(plan: OutputPlan, output: Output, header: Header, stack: ExitStack) -> OpenOutput | None:
    path = output.path
    results = plan.results
    allocations = plan.allocations(output.part)
    total = sum(len(allocation.replicates) for allocation in allocations)
    run_id = header.provenance["run_id"]
    appendix = Appendix(path, plan.points, run_id if output.durable else None, results.points if results else ())
    writer = Writer(path, header, appendix, durable=output.durable, interval=output.checkpoint_interval)
    checkpoints = None
    if output.durable:
        checkpoints = stack.enter_context(closing(Checkpoints(path, run_id, STATE_VERSION)))
    if results is None:
        check_space(path, allocations)
        writer.create(allocations)
        if checkpoints:
            checkpoints.scan()
        fresh = [[allocation.replicates] for allocation in allocations]
        return OpenOutput(plan.points, writer, checkpoints, fresh, {}, 0, total)
    assert checkpoints
    fresh, saved = remaining_work(results, allocations, checkpoints)
    finished = sum(int(record.finished.sum()) for record in results.points)
    if results.complete and finished == total:
        return None
    writer.reopen(allocations, results)
    results.close()
    return OpenOutput(plan.points, writer, checkpoints, fresh, saved, finished, total)

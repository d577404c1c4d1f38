"""The root's start of a run: a new results file, or the checks and the stock-taking of a resume."""

import json
import logging
import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.encodings.kinds import encoding_of
from skerry.errors import FitnessError, InputError, SettingError
from skerry.experiment.point import Point
from skerry.experiment.source import storable
from skerry.islands.archipelago import STATE_VERSION
from skerry.problems.loading import Experiment, ExperimentSource, studied
from skerry.problems.sameness import PROBES, change_since
from skerry.problems.user import PythonFunction
from skerry.records.allocation import check_space, first_allocation
from skerry.records.checkpoints import BatchName, Checkpoints
from skerry.records.identity import check_layout, check_provenance, check_same_experiment, recorded_digests
from skerry.records.layout import DIGESTS
from skerry.records.reader import PointRecord, Results
from skerry.records.skeleton import Allocation, Header, new_provenance
from skerry.records.storage import check_output, claimed
from skerry.records.tiles import spread
from skerry.records.writer import Writer, runs_of
from skerry.runner.schedule import shares

Saved = dict[BatchName, NDArray[np.bool_]]
"""The batches that go on from a checkpoint, each with a flag for the replicates that have yet to finish."""
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Output:
    path: Path
    overwrite: bool
    resume: bool
    part: tuple[int, int]
    durable: bool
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
    points: tuple[Point, ...]
    writer: Writer
    checkpoints: Checkpoints
    fresh: list[list[range]]
    saved: Saved
    finished: int
    total: int


def input_files(source: ExperimentSource, experiment: Experiment) -> list[Path]:
    """The experiment file, and the instances and fitness functions that it names."""
    named = {
        str(point.settings.get("problem.file") or point.settings.get("problem.function", "").rpartition(":")[0])
        for point in experiment.points
    }
    files = [experiment.raw.folder / name for name in named if name]
    return [*files, Path(source)] if isinstance(source, str | os.PathLike) else files


def _with_recorded_seed(experiment: Experiment, results: Results) -> Experiment:
    for case, record in zip(experiment.raw.cases(), results.points, strict=False):
        if "seed" not in case:
            return experiment.with_seed(record.point.seed)
    return experiment


def _first_points(experiment: Experiment) -> dict[PythonFunction, int]:
    """Each user's function, with the first point that has it."""
    functions: dict[PythonFunction, int] = {}
    for index, problem in enumerate(experiment.problems):
        if isinstance(problem, PythonFunction):
            functions.setdefault(problem, index)
    return functions


def _known_genomes(record: PointRecord) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """A few distinct genomes that the run has evaluated, from the worst to the best, and their fitness."""
    rows = np.flatnonzero(record.begun(slice(None)))[:PROBES].tolist()
    known = [(record.read("best_ever_genome", row), record.read("best_ever_fitness", row)) for row in rows]
    known += [
        (record.read("best_genome", (row, 0)), record.read("best_fitness", (row, 0)))
        for row in rows
        if record.read("epochs_run", row)
    ]
    scored = [(genome, value) for each in known for genome, value in zip(*each, strict=True) if not np.isnan(value)]
    ranked = sorted({pair[0].tobytes(): pair for pair in scored}.values(), key=lambda pair: pair[1])
    chosen = [ranked[place] for place in spread(len(ranked), PROBES)]
    encoding = encoding_of(record.point.problem)
    entries = np.array([genome for genome, _ in chosen], encoding.dtype).reshape(len(chosen), encoding.entries)
    return encoding.decode(entries), np.array([value for _, value in chosen])


def _resumed_points(experiment: Experiment, results: Results, part: str) -> tuple[Point, ...]:
    """The points, with what the file knows of their problems. Any other experiment than the file's is refused."""
    remedy = "Restore it, or start again with --overwrite or in another file."
    check_provenance(results)
    if (recorded := results.provenance["part"]) != part:
        raise InputError(f"{results.path} holds --part {recorded}, not {part}. {remedy}")
    points = _with_recorded_seed(experiment, results).points
    digests = recorded_digests(results)
    # The digests can tell a function's data from a log that it keeps there.
    apart_from = ["replicates"] * (part == "1/1") + ["problem.data"] * bool(digests)
    check_same_experiment(points, results, remedy, apart_from)
    for point, record in zip(points, results.points, strict=True):
        if point.replicates < record.point.replicates:
            complaint = f"{results.path} has {record.point.replicates}, and a resume can only add to them. {remedy}"
            raise SettingError("replicates", point.replicates, complaint)
    resumed = tuple(
        replace(
            record.point,
            replicates=point.replicates,
            settings={**record.point.settings, "replicates": point.replicates},
        )
        for point, record in zip(points, results.points, strict=True)
    )
    check_layout(results, resumed)
    for function, index in _first_points(experiment).items():
        if change := change_since(function, digests.get(index, {}), *_known_genomes(results.points[index])):
            complaint = f"since {results.path} was begun, {change}. {remedy}"
            raise SettingError("problem.function", function.settings["problem.function"], complaint)
    return resumed


def _first_allocations(points: Sequence[Point], output: Output) -> list[Allocation]:
    return [first_allocation(point, share) for point, share in zip(points, shares(points, output.part), strict=True)]


def inspect_output(experiment: Experiment, output: Output, stack: ExitStack) -> tuple[list[Allocation], Results | None]:
    """What the file must have room for, and the file itself if the run goes on with it. Nothing is written."""
    path = output.path
    if output.part != (1, 1) and any("seed" not in case for case in experiment.raw.cases()):
        raise SettingError("seed", None, "is missing, so each part would draw its own. Set one, as in --set seed=1.")
    if not (output.resume and path.exists()):
        if path.exists() and not output.overwrite:
            remedy = "Go on with it (--resume), replace it (--overwrite), or choose another name."
            raise InputError(f"{path} exists. {remedy}")
        allocations = _first_allocations(experiment.points, output)
        check_space(path, allocations)
        return allocations, None
    results = stack.enter_context(Results(path))
    allocations = _first_allocations(_resumed_points(experiment, results, output.part_name), output)
    return [
        replace(allocation, epochs=record.epochs)
        for allocation, record in zip(allocations, results.points, strict=True)
    ], results


def _remaining_work(
    results: Results, allocations: list[Allocation], checkpoints: Checkpoints
) -> tuple[list[list[range]], Saved]:
    """The replicates that start from the beginning, and the batches that go on from a checkpoint."""
    left = [~record.finished for record in results.points]
    saved = {}
    for batch, epochs in checkpoints.scan().items():
        index, replicates = batch
        first = allocations[index].replicates.start
        rows = slice(replicates.start - first, replicates.stop - first)
        unfinished = left[index][rows].copy()
        # A results file that was restored from a backup may be older than the checkpoint.
        if len(unfinished) == len(replicates) and unfinished.any() and _reached(results.points[index], rows) >= epochs:
            saved[batch] = unfinished
            left[index][rows] = False
        else:
            if unfinished.any():
                _log.warning(
                    "%s is older than a checkpoint of point %d, whose replicates start again.", results.path, index
                )
            checkpoints.discard(batch)
    fresh = [
        [*(allocation.replicates[start:stop] for start, stop in runs_of(flags)), allocation.replicates[len(flags) :]]
        for allocation, flags in zip(allocations, left, strict=True)
    ]
    return fresh, saved


def _reached(record: PointRecord, rows: slice) -> int:
    return int(record.read("epochs_run", rows)[~record.finished[rows]].max())


class _StudyStoppedError(Exception):
    pass


def _study(
    experiment: Experiment,
    checkpoints: Checkpoints,
    interval: float,
    should_stop: Callable[[], bool],
    lay_out: Callable[[], None],
) -> tuple[Point, ...] | None:
    """The points with what their models need of users' functions, or None if the run was stopped first.

    `lay_out` makes sure that there is a results file, to which the checkpoint of the study belongs.
    """
    values = checkpoints.read_study()
    next_save = time.monotonic() + interval

    def save() -> None:
        nonlocal next_save
        lay_out()
        checkpoints.save_study(values)
        next_save = time.monotonic() + interval

    def pause() -> None:
        if should_stop():
            raise _StudyStoppedError
        if time.monotonic() > next_save:
            save()

    try:
        return studied(experiment, values, pause).points
    except (_StudyStoppedError, FitnessError) as error:
        # A signal also reaches the programs that a fitness function runs, and then the failure is no fault.
        if isinstance(error, FitnessError) and not should_stop():
            raise
    save()
    return None


def _provenance(experiment: Experiment, output: Output, ranks: int, mpi: str) -> dict[str, Any]:
    provenance = new_provenance(experiment.points, output.part_name, ranks, mpi)
    if output.durable and (functions := _first_points(experiment)):
        provenance[DIGESTS] = json.dumps({index: function.digests() for function, index in functions.items()})
    return provenance


def open_output(
    experiment: Experiment, output: Output, ranks: int, mpi: str, should_stop: Callable[[], bool], stack: ExitStack
) -> OpenOutput | None:
    """Claim the file and make it ready. The stack releases the claim.

    Gives None if there is nothing to run: the file is complete, or the study of a function was stopped.
    """
    path = output.path
    check_output(path, output.inputs)
    stack.enter_context(claimed(path))
    allocations, results = inspect_output(experiment, output, stack)
    points = tuple(allocation.point for allocation in allocations)
    total = sum(len(allocation.replicates) for allocation in allocations)
    provenance = results.provenance if results else _provenance(experiment, output, ranks, mpi)
    header = Header(experiment.text, storable(experiment.raw.overrides), experiment.swept, provenance)
    new_writer = partial(Writer, path, header, durable=output.durable, interval=output.checkpoint_interval)
    checkpoints = Checkpoints(path, provenance["run_id"], STATE_VERSION)
    stack.callback(checkpoints.close)

    @cache
    def lay_out() -> None:
        if results is None:
            new_writer().create(allocations).close()

    if results is None or not any(record.begun(slice(None)).any() for record in results.points):
        known = _study(
            replace(experiment, points=points), checkpoints, output.checkpoint_interval, should_stop, lay_out
        )
        if known is None:
            return None
        if results is None or known != points:
            known = tuple(replace(point, optional_columns=None) for point in known)
            allocations = _first_allocations(known, output)
            check_space(path, allocations)
            writer = new_writer().create(allocations)
            checkpoints.scan()
            return OpenOutput(
                known, writer, checkpoints, [[allocation.replicates] for allocation in allocations], {}, 0, total
            )
    fresh, saved = _remaining_work(results, allocations, checkpoints)
    finished = sum(int(record.finished.sum()) for record in results.points)
    if results.complete and finished == total:
        return None
    writer = new_writer().reopen(allocations, results)
    results.close()
    return OpenOutput(points, writer, checkpoints, fresh, saved, finished, total)

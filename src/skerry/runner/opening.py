"""The root's start of a run: a new results file, or the checks and the stock-taking of a resume."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skerry.errors import InputError, SettingError
from skerry.experiment.point import Point
from skerry.experiment.source import storable
from skerry.problems.loading import Experiment, ExperimentSource
from skerry.records.checkpoints import BatchName, Checkpoints
from skerry.records.identity import check_layout, check_provenance, check_same_experiment
from skerry.records.reader import PointRecord, Results
from skerry.records.rooms import check_space, first_room
from skerry.records.skeleton import Header, Room, new_provenance
from skerry.records.storage import check_output, claimed
from skerry.records.writer import Writer, runs_of
from skerry.runner.agenda import shares

Saved = dict[BatchName, NDArray[np.bool_]]
"""The batches that go on from a checkpoint, each with a flag for the replicates that have yet to finish."""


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
class Opened:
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
    files = [experiment.draft.folder / name for name in named if name]
    return [*files, Path(source)] if isinstance(source, str | os.PathLike) else files


def _with_recorded_seed(experiment: Experiment, results: Results) -> Experiment:
    for case, record in zip(experiment.draft.cases(), results.points, strict=False):
        if "seed" not in case:
            return experiment.with_seed(record.point.seed)
    return experiment


def _check_resumable(points: Sequence[Point], results: Results, part: str) -> None:
    remedy = "Restore it, or start again with --overwrite or in another file."
    check_provenance(results)
    if (recorded := results.provenance["part"]) != part:
        raise InputError(f"{results.path} holds --part {recorded}, not {part}. {remedy}")
    check_same_experiment(points, results, remedy, apart_from={"replicates"} if part == "1/1" else set())
    for point, record in zip(points, results.points, strict=True):
        if point.replicates < record.point.replicates:
            complaint = f"{results.path} has {record.point.replicates}, and a resume can only add to them. {remedy}"
            raise SettingError("replicates", point.replicates, complaint)
    check_layout(results, points)


def inspect_output(experiment: Experiment, output: Output, stack: ExitStack) -> tuple[list[Room], Results | None]:
    """What the file must have room for, and the file itself if the run goes on with it. Nothing is written."""
    path = output.path
    if output.part != (1, 1) and any("seed" not in case for case in experiment.draft.cases()):
        raise SettingError("seed", None, "is missing, so each part would draw its own. Set one, as in --set seed=1.")
    results = stack.enter_context(Results(path)) if output.resume and path.exists() else None
    if results is None and path.exists() and not output.overwrite:
        raise InputError(f"{path} exists. Go on with it (--resume), replace it (--overwrite), or choose another name.")
    points = (_with_recorded_seed(experiment, results) if results else experiment).points
    rooms = [first_room(point, share) for point, share in zip(points, shares(points, output.part), strict=True)]
    if results is None:
        check_space(path, rooms)
        return rooms, None
    _check_resumable(points, results, output.part_name)
    return [replace(room, epochs=record.epochs) for room, record in zip(rooms, results.points, strict=True)], results


def _take_stock(results: Results, rooms: list[Room], checkpoints: Checkpoints) -> tuple[list[list[range]], Saved]:
    """The replicates that start from the beginning, and the batches that go on from a checkpoint."""
    left, saved = [~record.finished for record in results.points], {}
    for batch, epochs in checkpoints.take_stock().items():
        index, replicates = batch
        first = rooms[index].replicates.start
        rows = slice(replicates.start - first, replicates.stop - first)
        unfinished = left[index][rows].copy()
        # A results file that was restored from a backup may be older than the checkpoint.
        if len(unfinished) == len(replicates) and unfinished.any() and _reached(results.points[index], rows) >= epochs:
            saved[batch], left[index][rows] = unfinished, False
        else:
            checkpoints.discard(batch)
    fresh = [
        [*(room.replicates[start:stop] for start, stop in runs_of(flags)), room.replicates[len(flags) :]]
        for room, flags in zip(rooms, left, strict=True)
    ]
    return fresh, saved


def _reached(record: PointRecord, rows: slice) -> int:
    return int(record.read("epochs_run", rows)[~record.finished[rows]].max())


def open_output(experiment: Experiment, output: Output, ranks: int, mpi: str, stack: ExitStack) -> Opened | None:
    """Claim the file and make it ready. Gives None if it is complete already. The stack releases the claim."""
    path = output.path
    check_output(path, output.inputs)
    stack.enter_context(claimed(path))
    rooms, results = inspect_output(experiment, output, stack)
    points, total = tuple(room.point for room in rooms), sum(len(room.replicates) for room in rooms)
    provenance = results.provenance if results else new_provenance(points, output.part_name, ranks, mpi)
    header = Header(experiment.text, storable(experiment.draft.overrides), experiment.swept, provenance)
    writer = Writer(path, header, durable=output.durable, interval=output.checkpoint_interval)
    checkpoints = Checkpoints(path, provenance["run_id"])
    stack.callback(checkpoints.close)
    if results is None:
        writer.create(rooms)
        checkpoints.take_stock()
        return Opened(points, writer, checkpoints, [[room.replicates] for room in rooms], {}, 0, total)
    fresh, saved = _take_stock(results, rooms, checkpoints)
    finished = sum(int(record.finished.sum()) for record in results.points)
    if results.complete and finished == total:
        return None
    writer.reopen(rooms, results)
    results.close()
    return Opened(points, writer, checkpoints, fresh, saved, finished, total)

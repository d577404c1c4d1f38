"""The root's start of a run: a new results file, or the checks and the stock-taking of a resume."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from skerry.errors import InputError, SettingError
from skerry.experiment.point import Point
from skerry.experiment.source import storable
from skerry.jit.streams import STREAM_VERSION
from skerry.problems.loading import Experiment
from skerry.records.checkpoints import BatchName, Checkpoints
from skerry.records.identity import check_same_experiment, check_stream_version
from skerry.records.reader import Results
from skerry.records.skeleton import Header, new_provenance
from skerry.records.storage import check_output, claimed
from skerry.records.writer import Writer, check_space, first_room, runs_of
from skerry.runner.agenda import shares


@dataclass(frozen=True)
class Output:
    path: Path
    overwrite: bool
    resume: bool
    part: tuple[int, int]
    durable: bool
    checkpoint_interval: float


@dataclass(frozen=True)
class Opened:
    points: tuple[Point, ...]
    writer: Writer
    checkpoints: Checkpoints
    fresh: list[list[range]]
    saved: list[BatchName]
    finished: int
    total: int


def _with_recorded_seed(experiment: Experiment, results: Results) -> Experiment:
    for case, record in zip(experiment.draft.cases(), results.points, strict=False):
        if "seed" not in case:
            return experiment.with_seed(record.point.seed)
    return experiment


def _check_resumable(points: Sequence[Point], results: Results, part: str) -> None:
    remedy = "Restore it, or start again with --overwrite or in another file."
    check_stream_version(results, STREAM_VERSION)
    if (recorded := results.provenance["part"]) != part:
        raise InputError(f"{results.path} holds --part {recorded}, not {part}. {remedy}")
    check_same_experiment(points, results, remedy, apart_from={"replicates"} if part == "1/1" else set())
    for point, record in zip(points, results.points, strict=True):
        if point.replicates < record.point.replicates:
            complaint = f"{results.path} has {record.point.replicates}, and a resume can only add to them. {remedy}"
            raise SettingError("replicates", point.replicates, complaint)


def _take_stock(
    results: Results, ranges: list[range], checkpoints: Checkpoints
) -> tuple[list[list[range]], list[BatchName]]:
    """The replicates that start from the beginning, and the batches that go on from a checkpoint."""
    left = [~record.finished for record in results.points]
    saved = []
    for index, replicates in checkpoints.take_stock():
        rows = left[index][replicates.start - ranges[index].start : replicates.stop - ranges[index].start]
        if rows.any():
            saved.append((index, replicates))
        else:
            checkpoints.discard((index, replicates))
        rows[:] = False
    fresh = [
        [*(share[start:stop] for start, stop in runs_of(flags)), share[len(flags) :]]
        for share, flags in zip(ranges, left, strict=True)
    ]
    return fresh, saved


def open_output(experiment: Experiment, output: Output, ranks: int, mpi: str, stack: ExitStack) -> Opened | None:
    """Claim the file and make it ready. Gives None if it is complete already. The stack releases the claim."""
    path, part = output.path, "/".join(map(str, output.part))
    check_output(path)
    if part != "1/1" and any("seed" not in case for case in experiment.draft.cases()):
        raise SettingError("seed", None, "is missing, so each part would draw its own. Set one, as in --set seed=1.")
    stack.enter_context(claimed(path))
    results = stack.enter_context(Results(path)) if output.resume and path.exists() else None
    if results is None and path.exists() and not output.overwrite:
        raise InputError(f"{path} exists. Go on with it (--resume), replace it (--overwrite), or choose another name.")
    points = (_with_recorded_seed(experiment, results) if results else experiment).points
    ranges = shares(points, output.part)
    rooms = [first_room(point, share) for point, share in zip(points, ranges, strict=True)]
    if results is None:
        check_space(path, rooms)
        provenance = new_provenance(points, stream_version=STREAM_VERSION, part=part, ranks=ranks, mpi_library=mpi)
    else:
        _check_resumable(points, results, part)
        provenance = dict(results.provenance)
    header = Header(experiment.text, storable(experiment.draft.overrides), experiment.swept, provenance)
    writer = Writer(path, header, durable=output.durable, interval=output.checkpoint_interval)
    checkpoints = Checkpoints(path, provenance["run_id"])
    stack.callback(checkpoints.close)
    total = sum(map(len, ranges))
    if results is None:
        writer.create(rooms)
        checkpoints.take_stock()
        return Opened(points, writer, checkpoints, [[share] for share in ranges], [], 0, total)
    fresh, saved = _take_stock(results, ranges, checkpoints)
    finished = sum(int(record.finished.sum()) for record in results.points)
    if results.complete and finished == total:
        return None
    writer.reopen(
        [replace(room, epochs=record.epochs) for room, record in zip(rooms, results.points, strict=True)], results
    )
    results.close()
    return Opened(points, writer, checkpoints, fresh, saved, finished, total)

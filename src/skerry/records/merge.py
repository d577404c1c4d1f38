"""Joining the parts that a job array wrote into the file that one run would have written."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from skerry.errors import InputError, SettingError
from skerry.experiment.point import Point
from skerry.outputs import PathLike, check_outputs
from skerry.problems.function_digests import DigestKind, differing
from skerry.records.allocation import check_space
from skerry.records.appendix import Appendix, scratch_appendix
from skerry.records.endings import filed_endings
from skerry.records.history import recorded_calls
from skerry.records.identity import check_layout, check_provenance, check_same_experiment, recorded_digests
from skerry.records.journal import Journal
from skerry.records.reader import Results
from skerry.records.skeleton import Allocation, Header, new_run_id
from skerry.records.storage import check_output, claimed, output_path
from skerry.records.writer import Writer, runs_of

_MOST_NAMED = 20


class _PartFile:
    """What is remembered of a part's `results`, since there may be more parts than a process can keep open."""

    def __init__(self, results: Results) -> None:
        self.path = results.path
        self.name: str = results.provenance["part"]
        self.seconds: float = results.provenance["seconds"]
        self.complete = results.complete
        self.has_appendix = False
        self.replicates: list[range] = []
        self.epochs: list[int] = []
        self.optional_columns: list[frozenset[str]] = []
        for record in results.points:  # In one pass, since only the latest points stay open.
            self.complete &= bool(record.finished.all())
            self.has_appendix |= record.has_endings or record.has_history
            self.replicates.append(record.replicates)
            self.epochs.append(record.epochs)
            self.optional_columns.append(record.point.optional_columns or frozenset())


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _opened(paths: Iterable[Path]) -> Iterator[Results]:
    for path in paths:
        with Results(path) as results:
            yield results


def _check_same_functions(results: Results, first: Results) -> None:
    """Compare the functions' code and data. Other parts may be mere logs, and merging makes no calls to find out."""
    theirs = recorded_digests(first)
    for index, ours in recorded_digests(results).items():
        for name in differing(ours, theirs.get(index, {})):
            if ours[name][0] in (DigestKind.CODE, DigestKind.DATA):
                raise InputError(f"{first.path} and {results.path} were run with functions that differ in {name}.")


def _examine(results: Results, points: Sequence[Point], first_part: Results) -> _PartFile:
    first = first_part.path
    check_provenance(results)
    part = _PartFile(results)
    try:
        check_same_experiment(points, results)
    except InputError as error:
        difference = error.key if isinstance(error, SettingError) else "the sweep or the callbacks"
        raise InputError(
            f"{first} and {results.path} belong to different experiments: they differ in {difference}. "
            f"In {first}, {str(error).strip()}"
        ) from None
    check_layout(results)
    _check_same_functions(results, first_part)
    return part


def _gather(results: Results, appendix: Appendix) -> None:
    """A complete part has all its calls and endings in its file."""
    for record in results.points:
        if record.has_history:
            appendix.calls.append(record.index, recorded_calls(record, Journal(None)))
        for ending in filed_endings(record):
            appendix.endings.add(record.index, ending)


def _allocation(parts: Sequence[_PartFile], index: int, point: Point) -> Allocation:
    """A part of an older format lacks some columns, and then so does the merged file."""
    shared = frozenset.intersection(*(part.optional_columns[index] for part in parts))
    epochs = max(part.epochs[index] for part in parts)
    return Allocation(replace(point, optional_columns=shared), range(point.replicates), epochs)


def _check_apart(parts: Sequence[_PartFile], index: int) -> None:
    held = sorted((part for part in parts if part.replicates[index]), key=lambda part: part.replicates[index].start)
    for one, other in pairwise(held):
        if (replicate := other.replicates[index].start) in one.replicates[index]:
            raise InputError(
                f"{one.path} (part {one.name}) and {other.path} (part {other.name}) overlap: "
                f"both have replicate {replicate} of point {index}. Leave one out."
            )


def _absences(parts: Sequence[_PartFile], index: int, point: Point) -> str:
    """The missing parts by their numbers, or else, if the parts come from several arrays, the missing replicates."""
    counts = {part.name.partition("/")[2] for part in parts}
    names = {part.name for part in parts}
    if len(counts) == 1 and (count := counts.pop()).isdigit():
        missing = [name for i in range(1, int(count) + 1) if (name := f"{i}/{count}") not in names]
        if missing:
            return f"part {_listed(missing)} is" if len(missing) == 1 else f"parts {_listed(missing)} are"
    absent = np.ones(point.replicates, bool)
    for part in parts:
        absent[part.replicates[index].start : part.replicates[index].stop] = False
    return f"replicates {_listed([f'{start} to {stop - 1}' for start, stop in runs_of(absent)])} of point {index} are"


def _check_coverage(parts: Sequence[_PartFile], points: Sequence[Point]) -> None:
    for index in range(len(points)):
        _check_apart(parts, index)
    faults = []
    for index, point in enumerate(points):
        if sum(len(part.replicates[index]) for part in parts) < point.replicates:
            faults.append(f"{_absences(parts, index, point)} missing")
            break
    if unfinished := [f"{part.path} (part {part.name})" for part in parts if not part.complete]:
        faults.append(f"{_listed(unfinished)} {'is' if len(unfinished) == 1 else 'are'} incomplete")
    if faults:
        raise InputError(f"cannot merge: {', and '.join(faults)}. Finish each with `skerry run --part I/N --resume`.")


def merge(parts: PathLike | Iterable[PathLike], output: PathLike, *, overwrite: bool = False) -> Results:
    """Join the parts of a job array into the file that one run would have written, and open it.

    Args:
        parts: The files that `run` wrote with `part`, in any order. They are left as they are.
        output: The merged file.
        overwrite: Whether to replace an output that exists.
    """
    paths = [Path(part) for part in ([parts] if isinstance(parts, str | os.PathLike) else parts)]
    if not paths:
        raise InputError("there are no parts to merge.")
    path = output_path(output)
    check_output(path, paths)
    with claimed(path):
        check_outputs([path], overwrite)
        with Results(paths[0]) as first:
            points = [record.point for record in first.points]
            examined = [_examine(results, points, first) for results in _opened(paths)]
            whole = {"part": "1/1", "run_id": new_run_id(), "seconds": sum(part.seconds for part in examined)}
            header = Header(first.experiment, first.overrides, first.swept, {**first.provenance, **whole})
        _check_coverage(examined, points)
        allocations = [_allocation(examined, index, point) for index, point in enumerate(points)]
        check_space(path, allocations)
        with scratch_appendix(points) as appendix:
            for results in _opened(part.path for part in examined if part.has_appendix):
                _gather(results, appendix)
            records = (record for results in _opened(paths) for record in results.points)
            Writer(path, header, appendix).create(allocations, records).close()
    return Results(path)

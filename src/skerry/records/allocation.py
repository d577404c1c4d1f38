"""How many epochs a file allocates, at first and as its points outgrow them, and what that takes on disk."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skerry.errors import InputError
from skerry.experiment.coverage import is_modelled
from skerry.experiment.point import Point
from skerry.records.layout import recorded_bytes
from skerry.records.skeleton import Allocation
from skerry.records.stored import StoredPoint

_FIRST_EPOCHS = 64
_CERTAIN_BYTES = 256 << 20
_METADATA_BYTES = 20_000


@dataclass(frozen=True)
class Usage:
    """How much of its allocation a point has used."""

    epochs: int
    """The most that any replicate has run."""
    finished: bool

    @classmethod
    def of(cls, record: StoredPoint) -> "Usage":
        """What a point's `record` shows."""
        longest = max((int(record.read("epochs_run", rows).max()) for rows in record.spans("epochs_run")), default=0)
        return cls(longest, bool(record.finished.all()))


def first_allocation(point: Point, replicates: range) -> Allocation:
    """The first allocation for these `replicates` of a `point`: all its epochs if a model covers it, or else a few."""
    # Growing means copying, so a run that will need all its epochs gets them at once, unless that is huge.
    certain = not point.may_end_early and recorded_bytes(point, len(replicates), point.epochs) <= _CERTAIN_BYTES
    return Allocation(
        point, replicates, point.epochs if certain or is_modelled(point) else min(point.epochs, _FIRST_EPOCHS)
    )


def trimmed(allocation: Allocation, usage: Usage) -> Allocation:
    """An `allocation` without the epochs beyond its `usage`. A point that a model covers keeps them all."""
    return allocation if is_modelled(allocation.point) else replace(allocation, epochs=usage.epochs)


def _kept(allocation: Allocation, usage: Usage) -> Allocation:
    if usage.finished:
        return trimmed(allocation, usage)
    return allocation if usage.epochs else first_allocation(allocation.point, allocation.replicates)


def grown(
    allocations: Sequence[Allocation], usages: Sequence[Usage], index: int, epochs: int, previous: int | None
) -> list[Allocation]:
    """The allocations of the new file, when one point has outgrown its own.

    That point's allocation doubles. Growing copies the whole file, so doing it for each point of a sweep in turn would
    be quadratic. The points that run next therefore grow in advance, but together by no more than the other points are
    known to need. So one long point grows nearly alone, and where many are long, each copy serves twice as many.

    Args:
        allocations: Each point's allocation so far.
        usages: How much of it each has used.
        index: The point that has to grow.
        epochs: How many it needs.
        previous: The last other point that had to grow, if any.
    """
    new = list(map(_kept, allocations, usages))
    wanted = max(epochs, 2 * allocations[index].epochs)
    # The first epochs to arrive are often all that there will be, and then an exact fit needs no trimming.
    length = wanted if usages[index].epochs else epochs
    new[index] = replace(allocations[index], epochs=min(length, allocations[index].point.epochs))
    if previous is not None:
        # Neighbours in a sweep tend to run for a similar time. The margin is for those that run a little longer.
        wanted = max(wanted, usages[previous].epochs * 3 // 2)
    allowance = file_bytes(
        [trimmed(allocation, usages[other]) for other, allocation in enumerate(allocations) if other != index]
    )
    for other in [*range(index, len(allocations)), *range(index)]:
        longer = replace(new[other], epochs=min(wanted, new[other].point.epochs))
        if usages[other].finished or longer.epochs <= new[other].epochs:
            continue
        if (cost := file_bytes([longer]) - file_bytes([new[other]])) <= allowance:
            allowance -= cost
            new[other] = longer
    return new


def file_bytes(allocations: Sequence[Allocation]) -> int:
    """About how large a file with these `allocations` is."""
    total = 0
    for allocation in allocations:
        point = allocation.point
        count = len(allocation.replicates)
        coordinates = count + allocation.epochs + len(point.demes) + 3 * len(point.migration.edges)
        total += _METADATA_BYTES + 4 * coordinates + recorded_bytes(point, count, allocation.epochs)
    return total


def check_space(path: Path, allocations: Sequence[Allocation]) -> None:
    """Refuse `allocations` that the disk under `path` cannot hold."""
    folder = next(filter(Path.exists, path.absolute().parents))
    if (needed := file_bytes(allocations)) > (free := shutil.disk_usage(folder).free):
        largest = max(allocations, key=lambda allocation: file_bytes([allocation])).point
        raise InputError(
            f"replicates = {largest.replicates} and epochs = {largest.epochs} need {needed / 1e6:,.1f} MB of disk "
            f"space, but {folder} has {free / 1e6:,.1f} MB free. Lower them, make room, or write elsewhere."
        )

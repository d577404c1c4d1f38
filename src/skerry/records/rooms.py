"""How many epochs a file makes room for, at first and as its points outgrow them, and what that takes on disk."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skerry.errors import InputError
from skerry.experiment.coverage import is_modelled
from skerry.experiment.point import Point
from skerry.records.layout import recorded_bytes
from skerry.records.skeleton import Room
from skerry.records.stored import StoredPoint

_FIRST_EPOCHS = 64
_CERTAIN_BYTES = 256 << 20
_METADATA_BYTES = 20_000


@dataclass(frozen=True)
class Usage:
    """How much of its room a point has used."""

    epochs: int
    """The most that any replicate has run."""
    finished: bool

    @classmethod
    def of(cls, record: StoredPoint) -> "Usage":
        """What a point's `record` shows."""
        longest = max((int(record.read("epochs_run", rows).max()) for rows in record.spans("epochs_run")), default=0)
        return cls(longest, bool(record.finished.all()))


def first_room(point: Point, replicates: range) -> Room:
    """Room for these `replicates` of a `point`: all its epochs if a model covers it, and otherwise a start."""
    # Growing means copying, so a run that will need all its room gets it at once, unless that is huge.
    certain = not point.may_end_early and recorded_bytes(point, len(replicates), point.epochs) <= _CERTAIN_BYTES
    return Room(point, replicates, point.epochs if certain or is_modelled(point) else min(point.epochs, _FIRST_EPOCHS))


def trimmed(room: Room, usage: Usage) -> Room:
    """A `room` without the epochs beyond its `usage`. A point that a model covers keeps them all."""
    return room if is_modelled(room.point) else replace(room, epochs=usage.epochs)


def _kept(room: Room, usage: Usage) -> Room:
    if usage.finished:
        return trimmed(room, usage)
    return room if usage.epochs else first_room(room.point, room.replicates)


def grown(rooms: Sequence[Room], usages: Sequence[Usage], index: int, epochs: int, previous: int | None) -> list[Room]:
    """The `rooms` of the new file, when point `index` needs room for so many `epochs`.

    `usages` has an entry for each room, and `previous` is the last other point that had to grow, if any.

    The point's room doubles. Growing copies the whole file, so doing it for each point of a sweep in turn would be
    quadratic. The points that run next therefore get room in advance, but together no more than the other points are
    known to need. So one long point grows nearly alone, and where many are long, each copy serves twice as many.
    """
    new = list(map(_kept, rooms, usages))
    wanted = max(epochs, 2 * rooms[index].epochs)
    new[index] = replace(rooms[index], epochs=min(wanted, rooms[index].point.epochs))
    if previous is not None:
        # Neighbours in a sweep tend to run for a like time. The margin is for those that run a little longer.
        wanted = max(wanted, usages[previous].epochs * 3 // 2)
    allowance = file_bytes([trimmed(room, usages[other]) for other, room in enumerate(rooms) if other != index])
    for other in [*range(index, len(rooms)), *range(index)]:
        longer = replace(new[other], epochs=min(wanted, new[other].point.epochs))
        if usages[other].finished or longer.epochs <= new[other].epochs:
            continue
        if (cost := file_bytes([longer]) - file_bytes([new[other]])) <= allowance:
            allowance -= cost
            new[other] = longer
    return new


def file_bytes(rooms: Sequence[Room]) -> int:
    """About how large a file with these `rooms` is."""
    total = 0
    for room in rooms:
        point, count = room.point, len(room.replicates)
        coordinates = count + room.epochs + len(point.demes) + 3 * len(point.migration.edges)
        total += _METADATA_BYTES + 4 * coordinates + recorded_bytes(point, count, room.epochs)
    return total


def check_space(path: Path, rooms: Sequence[Room]) -> None:
    """Refuse `rooms` that the disk under `path` cannot hold."""
    if (needed := file_bytes(rooms)) > (free := shutil.disk_usage(path.parent).free):
        largest = max(rooms, key=lambda room: file_bytes([room])).point
        raise InputError(
            f"replicates = {largest.replicates} and epochs = {largest.epochs} need {needed / 1e6:,.1f} MB of disk "
            f"space, but {path.parent} has {free / 1e6:,.1f} MB free. Lower them, make room, or write elsewhere."
        )

"""Reading the epochs that a point has run, in tiles that are small even when one replicate is huge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.errors import InputError
from skerry.experiment.coverage import is_modelled
from skerry.records.layout import column_bytes
from skerry.records.stored import Record, StoredPoint, StoredResults

TILE_BYTES = 4 << 20


def selected(results: StoredResults[Record], points: Sequence[int] | None) -> Sequence[Record]:
    """The records in `results` of these `points`, or of all."""
    for index in points or ():
        if not 0 <= index < len(results.points):
            raise InputError(f"{results.path} has no point {index}: its points are 0 to {len(results.points) - 1}.")
    return [results.points[index] for index in points] if points else results.points


def spread(count: int, most: int) -> list[int]:
    """At `most` so many evenly spaced indices under `count`, the first and the last among them."""
    return [round(place) for place in np.linspace(0, count - 1, min(count, most)).tolist()]


@dataclass(frozen=True, eq=False)
class Tile:
    """Some epochs of some replicates."""

    rows: slice
    epochs: slice
    valid: NDArray[np.bool_]
    """By replicate and epoch. The rest has not been run yet, and is zero in `data`."""
    data: dict[str, NDArray[Any]]


class Snapshot:
    """How far each replicate in a `record` had got at one moment. A running job only adds to what this calls valid."""

    def __init__(self, record: StoredPoint) -> None:
        self.record = record
        self.finished = record.finished
        self.epochs_run = record["epochs_run"]
        # A file in progress has allocated epochs that no replicate may ever reach.
        keeps_all = self.finished.any() and is_modelled(record.point)
        self.epochs = record.epochs if keeps_all else min(record.epochs, int(self.epochs_run.max(initial=0)))

    def valid(self, rows: slice, epochs: slice) -> NDArray[np.bool_]:
        """Which of these `epochs` the replicates in these `rows` have.

        After an early end the last state repeats, so a finished replicate has them all.
        """
        return self.finished[rows, None] | (np.arange(*epochs.indices(self.epochs)) < self.epochs_run[rows, None])

    def tiles(self, *names: str) -> Iterator[Tile]:
        """Those of the per-epoch datasets `names` that the point has, in the order of replicate and then epoch."""
        if not self.epochs:
            return
        record = self.record
        count = len(self.finished)
        one_epoch = column_bytes(record.point, 1, 1)
        names = tuple(name for name in names if name in one_epoch)
        epoch_bytes = sum(one_epoch[name] for name in names)
        capacity = max(1, TILE_BYTES // epoch_bytes)
        width = min(capacity, self.epochs)
        height = max(1, capacity // self.epochs)
        for row in range(0, count, height):
            for epoch in range(0, self.epochs, width):
                rows = slice(row, min(row + height, count))
                epochs = slice(epoch, min(epoch + width, self.epochs))
                if not (valid := self.valid(rows, epochs)).any():
                    break
                data = {name: record.read(name, (rows, epochs)) for name in names}
                for values in data.values():
                    values[~valid] = 0
                yield Tile(rows, epochs, valid, data)

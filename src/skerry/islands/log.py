"""A rank's records of a window of epochs, with the names and shapes of the results file."""

from collections.abc import Callable
from functools import partial

import numpy as np

from skerry.experiment.point import Point
from skerry.islands.batch import Batch
from skerry.islands.recorders import RECORDERS
from skerry.jit.compiler import kernel
from skerry.jit.memory import zeros
from skerry.jit.structs import field_names
from skerry.records.layout import Arrays, columns, extents


class Log:
    """The per-epoch columns of a `point`, for the replicates and demes of a `batch`, over `window` epochs."""

    def __init__(self, point: Point, batch: Batch, window: int) -> None:
        lengths = extents(point, batch.replicates, window) | {"deme": batch.demes}
        per_epoch = {name: column for name, column in columns(point).items() if column.per_epoch}
        self.arrays: Arrays = {name: zeros(column.shape(lengths), column.dtype) for name, column in per_epoch.items()}
        self.window = window
        self.first_epoch = 1
        """The epoch in row 0."""
        self.start_columns: list[str] = []
        """Those that are written at the start of an epoch, and so belong in a checkpoint."""
        self._at_start: list[Callable[[int, int], None]] = []
        self._at_end: list[Callable[[int, int], None]] = []
        for recorder in RECORDERS:
            names = [name for name in field_names(recorder.struct) if name in per_epoch]
            if not names:
                continue
            # Kernels write a genome as bytes, whatever its encoding.
            fields = {name: self.arrays[name] for name in names}
            fields |= {name: self.arrays[name].view(np.uint8) for name in names if per_epoch[name].holds_genomes}
            record = partial(kernel(recorder.kernel), recorder.struct(**fields, **recorder.other_fields(point)), batch)
            (self._at_start if recorder.at_start else self._at_end).append(record)
            self.start_columns += names if recorder.at_start else []

    def row(self, epoch: int) -> int:
        """Where an `epoch` is. Epoch 0, which only callbacks see, shares a row with epoch 1."""
        return max(0, epoch - self.first_epoch)

    def record_start(self, epoch: int) -> None:
        """Record the emigrants of an `epoch`."""
        for record in self._at_start:
            record(epoch - self.first_epoch, self.window)

    def record_end(self, epoch: int) -> None:
        """Record how an `epoch` left the demes."""
        row = self.row(epoch)
        for record in self._at_end:
            record(row, self.window)

    def take(self, replicates: int, epochs: range) -> Arrays:
        """Views of the first `replicates` in some `epochs`, which are counted from 1 and still in the window."""
        rows = slice(epochs.start - self.first_epoch, epochs.stop - self.first_epoch)
        return {name: array[:replicates, rows] for name, array in self.arrays.items()}

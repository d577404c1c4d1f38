"""The root's desk: it joins the crew members' shipments and writes them."""

from collections import Counter
from functools import partial

import numpy as np

from skerry.records.checkpoints import BatchName
from skerry.records.layout import COLUMNS
from skerry.records.writer import runs_of
from skerry.runner.opening import Opened
from skerry.runner.parcels import Arrays, Shipment
from skerry.runner.progress import Progress


class Clerk:
    def __init__(self, opened: Opened, progress: Progress) -> None:
        self._points, self.writer, self._checkpoints = opened.points, opened.writer, opened.checkpoints
        self._resumed, self._progress = opened.saved, progress
        self._partial: dict[tuple[BatchName, int], Arrays] = {}
        self._arrived: Counter[tuple[BatchName, int]] = Counter()
        self._saved = set(opened.saved)

    def _join(self, key: tuple[BatchName, int], shipment: Shipment) -> Arrays:
        whole, demes = self._partial.setdefault(key, {}), len(self._points[shipment.task.point].demes)
        for name, part in shipment.arrays.items():
            dimensions = COLUMNS[name].dimensions
            if "deme" not in dimensions:
                whole[name] = part.copy()
                continue
            axis = 1 + dimensions.index("deme")
            if name not in whole:
                whole[name] = np.empty((*part.shape[:axis], demes, *part.shape[axis + 1 :]), part.dtype)
            whole[name][(slice(None),) * axis + (slice(shipment.demes.start, shipment.demes.stop),)] = part
        return whole

    def awaits(self, shipment: Shipment) -> bool:
        """Whether other members' parts of this shipment are still to come."""
        return ((shipment.task.point, shipment.task.replicates), shipment.serial) in self._partial

    def receive(self, shipment: Shipment) -> None:
        task = shipment.task
        batch, arrays = (task.point, task.replicates), shipment.arrays
        key = (batch, shipment.serial)
        if shipment.snapshot:
            self._checkpoints.add(batch, shipment.serial, shipment.demes.start, *shipment.snapshot)
        if len(task.ranks) > 1:
            arrays = self._join(key, shipment)
            self._arrived[key] += 1
            if self._arrived[key] < len(task.ranks):
                return
            del self._partial[key], self._arrived[key]
        finished = 0
        # A replicate that finished after its batch's checkpoint runs again, but its record must not go back in time.
        for start, stop in runs_of(self._resumed[batch]) if task.saved else [(0, len(task.replicates))]:
            rows, marks = {name: array[start:stop] for name, array in arrays.items()}, shipment.finished[start:stop]
            self.writer.write(task.point, task.replicates[start:stop], shipment.epochs, rows, marks)
            finished += int(marks.sum())
        if shipment.snapshot:
            if self._checkpoints.is_pending(batch):  # The disk is slower than the checkpoints come.
                self.writer.commit()
            self.writer.when_safe(self._checkpoints.seal(batch, shipment.serial, shipment.epochs.stop))
            self._saved.add(batch)
        elif shipment.last and batch in self._saved:
            self.writer.when_safe(partial(self._checkpoints.discard, batch))
            self._saved.remove(batch)
        self._progress.advance(finished, None if shipment.last else shipment.epochs.stop)

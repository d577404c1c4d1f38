"""The root's desk: it joins the crew members' shipments and writes them."""

from collections import Counter
from functools import partial

import numpy as np

from skerry.experiment.point import Point
from skerry.records.checkpoints import BatchName, Checkpoints
from skerry.records.layout import COLUMNS
from skerry.records.writer import Writer
from skerry.runner.parcels import Arrays, Shipment
from skerry.runner.progress import Progress


class Clerk:
    def __init__(self, points: tuple[Point, ...], writer: Writer, checkpoints: Checkpoints, progress: Progress) -> None:
        self._points, self.writer, self._checkpoints, self._progress = points, writer, checkpoints, progress
        self._partial: dict[tuple[BatchName, int], Arrays] = {}
        self._arrived: Counter[tuple[BatchName, int]] = Counter()
        self._saved: set[BatchName] = set()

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
        outdated = shipment.last and (task.saved or batch in self._saved)
        when_safe = partial(self._checkpoints.discard, batch) if outdated else None
        self.writer.write(task.point, task.replicates, shipment.epochs, arrays, shipment.finished, when_safe)
        if shipment.snapshot:
            # A resume takes the epochs before a checkpoint on trust, so they reach the disk first.
            self.writer.commit()
            self._checkpoints.seal(batch, shipment.serial)
            self._saved.add(batch)
        self._progress.advance(int(shipment.finished.sum()), None if shipment.last else shipment.epochs.stop)

"""One batch from start to end on one rank: slices of work, meetings of the crew, shipments and checkpoints."""

import time
from dataclasses import dataclass

import numpy as np

from skerry.errors import FitnessError
from skerry.islands.archipelago import Archipelago
from skerry.runner.agenda import Task
from skerry.runner.dispatch import Dispatch
from skerry.runner.parcels import Arrays, Shipment

SLICE_SECONDS = 0.05
_REPORT_SECONDS = 2.0


@dataclass
class Voyage:
    task: Task
    islands: Archipelago
    log: Arrays
    dispatch: Dispatch
    finish_together: bool
    """Where a model is held against a partial file, the quick replicates must not be the only finished ones."""

    def __post_init__(self) -> None:
        self._first_logged = self._shipped = max(0, self.islands.epoch - 1)
        self._serial, self._shipped_at = 0, time.monotonic()

    def _ship(self, until: int, *, last: bool = False, save: bool = False) -> None:
        """Send the root the epochs up to this one that it has not had yet."""
        count, epochs, outcome = len(self.task.replicates), range(self._shipped, until), self.islands.outcome()
        rows = slice(epochs.start - self._first_logged, epochs.stop - self._first_logged)
        arrays = {name: array[:count, rows] for name, array in self.log.items()} | outcome
        if self.finish_together:
            finished = np.full(count, last)
        else:
            finished = (outcome["stop_reason"] != b"") & (outcome["epochs_run"] > epochs.start)
        snapshot = self.islands.snapshot() if save else None
        hosted = self.islands.hosted
        self.dispatch.ship(Shipment(self.task, self._serial, hosted, epochs, arrays, finished, last, snapshot))
        self._shipped, self._serial, self._shipped_at = until, self._serial + 1, time.monotonic()

    def _work(self) -> bool:
        try:
            return self.islands.work(time.monotonic() + SLICE_SECONDS)
        except FitnessError as failure:
            self.dispatch.fail(failure)
            return False

    def sail(self, checkpoint_interval: float) -> None:
        """Return once the batch has ended, or has been saved because the job is stopping.

        The crew meets at the end of each epoch, and in the middle of one only to save. So all its members are always
        in the same epoch, and any moments of theirs make one consistent checkpoint.
        """
        islands, dispatch, window = self.islands, self.dispatch, self.log["migrated"].shape[1]
        next_save = time.monotonic() + checkpoint_interval
        while True:
            done = self._work()
            dispatch.poll()
            now = time.monotonic()
            if not (done or now >= next_save or dispatch.stopping):
                continue
            stale = now > self._shipped_at + _REPORT_SECONDS
            unfinished, save, stop, report = islands.meet(not done, now >= next_save, dispatch.stopping, stale)
            if not unfinished:
                if not islands.judge():
                    self._ship(islands.epoch, last=True)
                    return
                if report or islands.epoch - self._first_logged == window:
                    self._ship(islands.epoch)
                    self._first_logged = islands.epoch
                islands.next_epoch(islands.epoch - self._first_logged)
            if save or stop:
                self._ship(max(0, islands.epoch - 1), save=True)
                next_save = time.monotonic() + checkpoint_interval
            if stop:
                return

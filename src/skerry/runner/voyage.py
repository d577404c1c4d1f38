"""One batch from start to end on one rank: slices of work, meetings of the crew, shipments and checkpoints."""

import math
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
_STRETCH_SECONDS = 0.005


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
        # The first epoch counts as slow, since it may be only the seeding or what a checkpoint left.
        self._stretch, self._next_meeting, self._met_at = 0, 0, -math.inf

    def _ship(self, until: int, *, last: bool = False, save: bool = False) -> None:
        """Send the root the epochs up to this one that it has not had yet."""
        count, epochs, outcome = len(self.task.replicates), range(self._shipped, until), self.islands.outcome()
        rows = slice(epochs.start - self._first_logged, epochs.stop - self._first_logged)
        arrays = {name: array[:count, rows] for name, array in self.log.items()} | outcome
        if self.finish_together:
            finished = np.full(count, last)
        else:
            finished = (outcome["stop_reason"] != b"running") & (outcome["epochs_run"] > epochs.start)
        snapshot = self.islands.snapshot() if save else None
        hosted = self.islands.hosted
        under_way = self.islands.evaluations_under_way() if save else 0
        self.dispatch.ship(
            Shipment(self.task, self._serial, hosted, epochs, arrays, finished, last, snapshot, under_way)
        )
        self._shipped, self._serial, self._shipped_at = until, self._serial + 1, time.monotonic()

    def _work(self) -> bool:
        start = time.monotonic()
        try:
            return self.islands.work(start + SLICE_SECONDS)
        except (FitnessError, KeyboardInterrupt) as failure:
            self.dispatch.fail(failure)
            return False
        finally:
            self.dispatch.longest_slice = max(self.dispatch.longest_slice, time.monotonic() - start)

    def _meet(self, done: bool, save_due: bool) -> tuple[bool, bool, bool, bool]:
        """Whether any member is still in the epoch, wants to save, has been told to stop, or has news for the root.

        Routine epochs may be shorter than a meeting, so the crew agrees to go through a stretch of them without one.
        """
        now = time.monotonic()
        stale, slow = now > self._shipped_at + _REPORT_SECONDS, now > self._met_at + _STRETCH_SECONDS
        unfinished, save, stop, report, slow = self.islands.meet(
            not done, save_due, self.dispatch.stopping, stale, slow
        )
        if self.islands.is_routine and not unfinished:
            self._stretch = self._stretch // 2 if slow else 2 * self._stretch + 1
            self._met_at, self._next_meeting = time.monotonic(), self.islands.epoch + 1 + self._stretch
        return unfinished, save, stop, report

    def sail(self, checkpoint_interval: float) -> None:
        """Return once the batch has ended, or has been saved because the job is stopping.

        The crew meets at the end of an epoch, and in the middle of one only to save. So at a meeting all its members
        are in the same epoch, and any moments of theirs make one consistent checkpoint.
        """
        islands, dispatch, window = self.islands, self.dispatch, self.log["migrated"].shape[1]
        next_save = time.monotonic() + checkpoint_interval
        while True:
            done = self._work()
            unfinished, save, stop, report = not done, False, False, False
            if islands.epoch >= self._next_meeting:
                dispatch.poll()
                if (save_due := time.monotonic() >= next_save) or done or dispatch.stopping:
                    unfinished, save, stop, report = self._meet(done, save_due)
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

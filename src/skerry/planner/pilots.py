"""Pilot runs: the real engine, in this process and with no file, one epoch at a time so that they can be cut short."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.errors import FitnessError
from skerry.experiment.point import Point
from skerry.islands.archipelago import Archipelago
from skerry.islands.crew import Crew
from skerry.islands.steering import Steering
from skerry.problems.problem import Problem, UserFunction
from skerry.runner.sizing import BatchSize, new_log
from skerry.runner.voyage import SLICE_SECONDS

UNRECORDED = {"record.populations": False, "record.emigrants": False}


def pilot_seeds(seed: int) -> Iterator[int]:
    """A fresh seed for every pilot, so that none shares its luck with another or with the planned run."""
    stream = np.random.PCG64(seed)
    while True:
        yield int(stream.random_raw()) >> 1


@dataclass(frozen=True)
class Epoch:
    """An epoch of the replicates that ran it, a row for each and a column for each deme."""

    evaluations: NDArray[np.int64]
    lots: NDArray[np.int64]
    """Generations, and first populations."""


class OutOfCallsError(FitnessError):
    """A pilot has ended part of the way through, since its next evaluations would have been too many."""


class Ration:
    """Stands in for a function's `evaluate`, for so many calls."""

    def __init__(self, function: UserFunction, calls: float) -> None:
        self.function, self.calls, self.spent = function, calls, 0

    def __call__(
        self, genomes: NDArray[np.uint8], keys: NDArray[np.uint64], fitness: NDArray[np.float64], deadline: float
    ) -> None:
        if self.spent + len(genomes) > self.calls:
            raise OutOfCallsError
        self.function.evaluate(genomes, keys, fitness, math.inf)
        self.spent += len(genomes)


class Pilot:
    """The replicates of a point, in step with each other."""

    def __init__(self, point: Point, problem: Problem, replicates: int = 1, ration: Ration | None = None) -> None:
        self.point, self.replicates = point, replicates
        self.log = new_log(point, BatchSize(replicates, 1, 0), len(point.demes))
        self._islands = Archipelago(point, problem, Crew(), self.log, Steering(), ration)
        self._islands.start(range(replicates))
        # A user's function may wait for another process, whereas a built-in waits only if the machine is busy.
        self._clock = time.monotonic if isinstance(problem, UserFunction) else time.thread_time
        self.seconds, self.evaluations, self.lots = 0.0, 0, 0

    def _finish_epoch(self) -> bool:
        start = self._clock()
        while not self._islands.work(time.monotonic() + SLICE_SECONDS):
            pass
        self.seconds += self._clock() - start
        return self._islands.judge()

    def __iter__(self) -> Iterator[Epoch]:
        """Nothing is evaluated until the next epoch is asked for."""
        islands, going_on = self._islands, self._finish_epoch()
        while going_on:
            islands.next_epoch(0)
            going_on = self._finish_epoch()
            ran = islands.outcome()["epochs_run"] == islands.epoch
            epoch = Epoch(self.log["evaluations"][ran, 0], self.log["generations"][ran, 0] + (islands.epoch == 1))
            self.evaluations += int(epoch.evaluations.sum())
            self.lots += int(epoch.lots.sum())
            yield epoch

    def outcome(self) -> dict[str, NDArray[Any]]:
        return self._islands.outcome()

"""Pilot runs: the real engine, in this process and with no file, one epoch at a time so that they can be cut short."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.errors import FitnessError
from skerry.evaluation.evaluator import Request
from skerry.experiment.point import Point
from skerry.islands.archipelago import Archipelago, Event
from skerry.problems.problem import Problem, UserFunction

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

    def __call__(self, request: Request) -> None:
        if self.spent + len(request.genomes) > self.calls:
            raise OutOfCallsError
        self.function.evaluate(*request._replace(deadline=math.inf))
        self.spent += len(request.genomes)


class Pilot:
    """The replicates of a point, in step with each other."""

    def __init__(self, point: Point, problem: Problem, replicates: int = 1, ration: Ration | None = None) -> None:
        self.point, self.replicates, self._ration = point, replicates, ration
        self._islands = Archipelago(point, problem, replicates, in_python=ration is not None)
        self.log = self._islands.log.arrays
        # A user's function may wait for another process, whereas a built-in waits only if the machine is busy.
        self._clock = time.monotonic if problem.is_expensive else time.thread_time
        self.seconds, self.evaluations, self.lots = 0.0, 0, 0

    def __iter__(self) -> Iterator[Epoch]:
        """Nothing is evaluated until the next epoch is asked for."""
        islands, start = self._islands, self._clock()
        for event in (islands.run if self._ration else islands.run_alone)(range(self.replicates)):
            if event is Event.EVALUATE and self._ration:
                self._ration(islands.request)
            elif event is Event.FAILURE:
                raise islands.failure
            elif event is Event.EPOCH:
                self.seconds += self._clock() - start
                ran = islands.outcome()["epochs_run"] == islands.epoch
                epoch = Epoch(self.log["evaluations"][ran, 0], self.log["generations"][ran, 0] + (islands.epoch == 1))
                self.evaluations += int(epoch.evaluations.sum())
                self.lots += int(epoch.lots.sum())
                yield epoch
                start = self._clock()

    def outcome(self) -> dict[str, NDArray[Any]]:
        return self._islands.outcome()

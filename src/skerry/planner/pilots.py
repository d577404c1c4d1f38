"""Pilot runs: the real engine, in this process and with no file, one epoch at a time so that they can be cut short."""

import math
import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from skerry.experiment.point import Point
from skerry.islands.archipelago import Archipelago
from skerry.islands.events import Event
from skerry.problems.problem import Problem
from skerry.problems.user import PythonFunction


def pilot_seeds(seed: int) -> Iterator[int]:
    """A fresh seed for every pilot, from the experiment's `seed`, so that none shares its luck with another run."""
    stream = np.random.PCG64(seed)
    while True:
        yield int(stream.random_raw()) >> 1


class PilotRun:
    """Some `replicates` of a `point`, in step with each other, on a `problem`.

    With a `call_budget` a user's function is called at most so often, even if that ends the run within an epoch.
    """

    def __init__(self, point: Point, problem: Problem, replicates: int = 1, call_budget: float = math.inf) -> None:
        self.point = point
        self.replicates = replicates
        is_users = isinstance(problem, PythonFunction)
        # Under `problem.parallel` even a numba function is called from Python, so that its calls can be shared.
        is_shared = is_users and point.settings.get("problem.parallel", 1) > 1
        self.islands = Archipelago(point, problem, replicates, in_python=is_shared or call_budget < math.inf)
        self.seconds = 0.0
        self.evaluations = 0
        """The evaluations in the epochs that have ended."""
        self.batches = 0
        self.calls = 0
        """The function's calls from Python, including any in an epoch that was cut short."""
        self._problem = problem
        self._call_budget = call_budget
        # A user's function may wait for another process, whereas any other waits only if the machine is busy.
        self._clock = time.monotonic if is_users else time.thread_time

    @property
    def evaluation_time(self) -> float:
        """The seconds that an evaluation has taken, with its share of all other work."""
        return self.seconds / max(1, self.evaluations)

    def __iter__(self) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
        """Each epoch's evaluations and batches, as `Machine.load` takes them. An epoch runs when it is asked for."""
        clock = self._clock
        islands = self.islands
        start = clock()
        for event in islands.run(range(self.replicates)):
            if event is Event.EVALUATE:
                if self.calls + len(islands.request.genomes) > self._call_budget:
                    return
                self._problem.evaluate(*islands.request._replace(deadline=math.inf))
                self.calls += len(islands.request.genomes)
            elif event is Event.FAILURE:
                raise islands.failure
            elif event is Event.EPOCH:
                self.seconds += clock() - start
                ran = islands.outcome()["epochs_run"] == islands.epoch
                evaluations = islands.log.arrays["evaluations"][ran, 0]
                batches = islands.log.arrays["generations"][ran, 0] + (islands.epoch == 1)
                self.evaluations += int(evaluations.sum())
                self.batches += int(batches.sum())
                yield evaluations, batches
                start = clock()

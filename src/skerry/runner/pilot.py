"""Timing a short run of some points, to tell what a replicate of each will cost."""

import math
import multiprocessing
import os
import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection

import numpy as np
from numpy.typing import NDArray

from skerry.errors import SkerryError
from skerry.experiment.coverage import cut_short
from skerry.experiment.point import Point
from skerry.islands.archipelago import Archipelago
from skerry.islands.crew import Crew
from skerry.islands.steering import Steering
from skerry.problems.problem import Problem, UserFunction
from skerry.runner.sizing import batch_size, new_log
from skerry.runner.voyage import SLICE_SECONDS


@dataclass(frozen=True)
class Cost:
    """Of one replicate, on one core."""

    seconds: float
    epochs: int
    upper_bound: bool
    """The pilot did not see a replicate end, and it may end sooner than is assumed here."""


def epoch_evaluations(point: Point) -> int:
    """The most that one epoch of a replicate can spend."""
    return sum(deme.size * (deme.generations or deme.max_generations) for deme in point.demes)


class _Pilot:
    def __init__(self, point: Point, problem: Problem) -> None:
        self._point, self._problem, self._calls = point, problem, 0
        self._size = batch_size(point, problem, 1, most=point.replicates)
        self._log = new_log(point, self._size, len(point.demes))
        in_python = isinstance(problem, UserFunction) and problem.kernel() is None
        self._islands = Archipelago(point, problem, Crew(), self._log, Steering(), self._answer if in_python else None)

    def _answer(
        self, genomes: NDArray[np.uint8], keys: NDArray[np.uint64], fitness: NDArray[np.float64], deadline: float
    ) -> None:
        assert isinstance(self._problem, UserFunction)
        self._problem.evaluate(genomes, keys, fitness, deadline)
        self._calls += int(np.count_nonzero(~np.isnan(fitness)))

    def _run(self, count: int, deadline: float, overtime: float = 0) -> tuple[Cost, bool]:
        """Run a batch until the deadline, or its first epoch for some overtime, and tell also whether it ended."""
        point, islands, self._calls = self._point, self._islands, 0
        start, start_cpu, closed, evaluations = time.monotonic(), time.process_time(), 0.0, 0

        def spent() -> float:
            # A user's function may wait for another program. Otherwise a busy login node must not inflate the time.
            waits = isinstance(self._problem, UserFunction)
            return (time.monotonic() - start if waits else time.process_time() - start_cpu) / count

        islands.start(range(count))
        while True:
            if islands.work(time.monotonic() + SLICE_SECONDS):
                if not islands.judge():
                    return Cost(spent(), islands.epoch, False), True
                if islands.epoch:
                    closed, evaluations = spent(), evaluations + int(self._log["evaluations"][:count, 0].sum())
                islands.next_epoch(0)
            if time.monotonic() > deadline + (0 if closed else overtime) and (closed or self._begun()):
                break
        settles = any(deme.generations is None or not deme.mutation_rate for deme in point.designs)
        cached = isinstance(self._problem, UserFunction) and self._problem.deterministic
        each = evaluations / count / (islands.epoch - 1) if closed else epoch_evaluations(point)
        epochs = min(point.epochs, math.ceil(point.budget / each)) if point.budget and each else point.epochs
        if closed:
            seconds = closed / (islands.epoch - 1) * epochs
        else:
            seconds = spent() * count / self._begun() * (int(point.sizes.sum()) + each * epochs)
        return Cost(seconds, epochs, settles or cached or cut_short(point) is not None), False

    def _begun(self) -> int:
        """The evaluations so far, in a batch that has not closed its first epoch."""
        return self._calls or self._islands.evaluations_under_way()

    def measure(self, seconds: float, overtime: float) -> Cost:
        """Batches grow towards their real size, since a lone replicate of tiny demes is mostly overhead."""
        deadline, count = time.monotonic() + seconds, 1
        # Until a deme has been seen to converge, all that is known is the cap on its generations.
        converges = any(deme.generations is None for deme in self._point.designs)
        cost, ended = self._run(1, deadline - seconds / 3, overtime * converges)
        if not ended and (many := min(self._size.replicates, self._islands.epoch // 8)) > 1:
            return self._run(many, deadline, overtime)[0]
        while ended:
            affordable = int((deadline - time.monotonic()) / max(2 * cost.seconds, 1e-9))
            if count >= (count := min(8 * count, affordable, self._size.replicates)):
                break
            larger, ended = self._run(count, deadline)
            cost = larger if ended else cost
        return cost


def _fly(trials: Mapping[int, tuple[Point, Problem]], seconds: float, pipe: Connection) -> None:
    """Send None as each point's clock starts, and then its cost. Compiling comes before that, and is not counted."""
    os.setpgid(0, 0)
    os.dup2(2, 1)  # What the function prints is no part of the estimate.
    try:
        for done, (point, problem) in enumerate(trials.values()):
            pilot, start = _Pilot(point, problem), time.monotonic()
            pipe.send(None)
            pipe.send(pilot.measure(seconds / (len(trials) - done), overtime=seconds / 2))
            if (seconds := seconds - (time.monotonic() - start)) < 0:
                break
    except SkerryError as error:
        pipe.send(error)


def measure(trials: Mapping[int, tuple[Point, Problem]], seconds: float, patience: float) -> Iterator[tuple[int, Cost]]:
    """The costs of as many of the points as can be timed in about so many seconds.

    The pilot is a process of its own, so that an evaluation that outlasts our patience can be ended.
    """
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_fly, args=(trials, seconds, theirs))
    process.start()
    theirs.close()
    try:
        for index in trials:
            if (message := ours.recv()) is None:
                if not ours.poll(patience):
                    return
                message = ours.recv()
            if isinstance(message, SkerryError):
                raise message
            yield index, message
    except EOFError:
        process.join()
        if process.exitcode:
            raise SkerryError(f"the pilot run crashed, with exit code {process.exitcode}.") from None
    finally:
        assert process.pid is not None
        if process.is_alive():
            with suppress(ProcessLookupError):  # The group has the programs that the function started, too.
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
        process.join()
        ours.close()

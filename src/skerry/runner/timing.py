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

from skerry.errors import SkerryError
from skerry.experiment.coverage import cut_short
from skerry.experiment.point import Point
from skerry.islands.archipelago import Archipelago
from skerry.islands.events import Event
from skerry.problems.problem import Problem
from skerry.runner.sizing import batch_size

_GROWTH = 8
"""Each timed batch is up to so many times as large as the last."""


@dataclass(frozen=True)
class ReplicateCost:
    """What one replicate costs on one core."""

    seconds: float
    epochs: int
    upper_bound: bool
    """The pilot did not see a replicate end, and it may end sooner than is assumed here."""


def epoch_evaluations(point: Point) -> int:
    """The most that one epoch of a replicate of a `point` can spend."""
    return sum(max(deme.size, deme.children) * (deme.generations or deme.max_generations) for deme in point.demes)


class _Timer:
    def __init__(self, point: Point, problem: Problem) -> None:
        self._point = point
        self._problem = problem
        self._largest = batch_size(point, problem, 1, most=point.replicates).replicates
        self._archipelago = Archipelago(point, problem, self._largest)
        # A user's function may wait for another program. Otherwise a busy login node must not inflate the time.
        self._clock = time.monotonic if problem.is_expensive else time.process_time

    def _run(self, count: int, deadline: float, overtime: float = 0) -> tuple[ReplicateCost, bool]:
        """Run a batch until the deadline, or its first epoch for some overtime, and tell also whether it ended."""
        archipelago = self._archipelago
        start = self._clock()
        seconds = 0.0
        epochs = evaluations = 0
        for event in archipelago.run_alone(range(count)):
            if event is Event.EPOCH:
                seconds = (self._clock() - start) / count
                epochs = archipelago.epoch
                if not archipelago.is_running:
                    return ReplicateCost(seconds, epochs, False), True
                evaluations += int(archipelago.log.arrays["evaluations"][:count].sum())
            if epochs and time.monotonic() > deadline:
                return self._extrapolated(evaluations / count / epochs, seconds / epochs), False
            if time.monotonic() > deadline + overtime and (begun := archipelago.evaluations_under_way()):
                pace = (self._clock() - start) / begun
                each = epoch_evaluations(self._point)
                return self._extrapolated(each, pace * each, pace * int(self._point.sizes.sum())), False
        raise AssertionError("a batch ends with an epoch")

    def _extrapolated(self, epoch_evaluations: float, epoch_seconds: float, first_seconds: float = 0) -> ReplicateCost:
        point = self._point
        epochs = point.epochs
        if point.budget and epoch_evaluations:
            epochs = min(epochs, math.ceil(point.budget / epoch_evaluations) + point.migration.delay)
        settles = any(deme.generations is None or deme.algorithm.can_settle for deme in point.designs)
        may_take_less = settles or self._problem.is_cached or cut_short(point) is not None
        return ReplicateCost(first_seconds + epoch_seconds * epochs, epochs, may_take_less)

    def measure(self, seconds: float, overtime: float) -> ReplicateCost:
        """Batches grow towards their real size, since a lone replicate of tiny demes is mostly overhead."""
        deadline = time.monotonic() + seconds
        # Until a deme has been seen to converge, all that is known is the cap on its generations.
        converges = any(deme.generations is None for deme in self._point.designs)
        cost, ended = self._run(1, deadline - seconds / 3, overtime * converges)
        if not ended and (many := min(self._largest, self._archipelago.epoch // _GROWTH)) > 1:
            return self._run(many, deadline, overtime)[0]
        count = 1
        while ended:
            affordable = int((deadline - time.monotonic()) / max(2 * cost.seconds, 1e-9))
            if count >= (count := min(_GROWTH * count, affordable, self._largest)):
                break
            larger, ended = self._run(count, deadline)
            cost = larger if ended else cost
        return cost


def _time_in_child(trials: Mapping[int, tuple[Point, Problem]], seconds: float, pipe: Connection) -> None:
    """Send None as each point's clock starts, and then its cost. Compiling comes before that, and is not counted."""
    os.setpgid(0, 0)
    os.dup2(2, 1)  # What the function prints is no part of the estimate.
    try:
        for done, (point, problem) in enumerate(trials.values()):
            timer = _Timer(point, problem)
            start = time.monotonic()
            pipe.send(None)
            pipe.send(timer.measure(seconds / (len(trials) - done), overtime=seconds / 2))
            if (seconds := seconds - (time.monotonic() - start)) < 0:
                break
    except SkerryError as error:
        pipe.send(error)


def measure(
    trials: Mapping[int, tuple[Point, Problem]], seconds: float, patience: float
) -> Iterator[tuple[int, ReplicateCost]]:
    """Time as many points as possible, and give each one's index with the cost of a replicate.

    The pilot is a process of its own, so that an evaluation that takes too long can be ended.

    Args:
        trials: Each point with its problem, by index, in the order in which to time them.
        seconds: About how long they may take together.
        patience: The seconds to wait for one point before giving up.
    """
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_time_in_child, args=(trials, seconds, theirs))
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

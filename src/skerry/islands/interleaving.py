"""Advancing the demes of a batch side by side, so that none waits for the evaluations of another."""

import math
import time
from collections import deque
from collections.abc import Iterator
from functools import partial

from skerry.evaluation.evaluator import Deferred, Evaluator
from skerry.islands import steps
from skerry.islands.batch import Batch
from skerry.islands.events import Event
from skerry.jit.compiler import kernel


class Interleaver:
    """Takes the place of `steps.advance` for a `batch`, where the requests of its `evaluator` may be deferred.

    Demes are counted over all replicates. They share nothing within an epoch, so their order changes no result.
    """

    def __init__(self, batch: Batch, evaluator: Evaluator) -> None:
        self._batch = batch
        self._evaluator = evaluator
        self._advance_one = kernel(steps.advance_one)
        self._ready: deque[int] = deque()
        self._deferred: dict[int, Deferred] = {}

    @property
    def is_waiting(self) -> bool:
        """Whether every deme that has work left waits for evaluations."""
        return bool(self._deferred) and not self._ready

    def advance(self, batch: Batch, deadline: float) -> bool:
        """Gives whether all demes of the `batch` are done, before one pauses, all wait, or the `deadline` passes."""
        ready = self._ready
        if not (ready or self._deferred):
            ready.extend(range(batch.replicates * batch.demes))
        while ready:
            if deferred := self._deferred.pop(ready[0], None):
                self._evaluator.restore(deferred)
            if not self._advance_one(batch, ready[0], deadline):
                return False
            ready.popleft()
            if ready and time.monotonic() > deadline:
                return False
        return not self._deferred

    def defer(self) -> Deferred:
        """Set aside the deme that has just paused for evaluations, until they are answered."""
        deme = self._ready.popleft()
        deferred = self._deferred[deme] = self._evaluator.defer(partial(self._ready.append, deme))
        return deferred

    def take_in(self, *, recall: bool) -> Iterator[Event]:
        """Put the answers in the demes, so that a snapshot has them: those so far, or all that a `recall` brings."""
        if recall:
            yield Event.RECALL
        for deme, deferred in self._deferred.items():
            self._evaluator.restore(deferred)
            self._advance_one(self._batch, deme, -math.inf)
            self._evaluator.reset()  # A value that cannot be used is met again when the deme goes on.
            deferred.fitness[...] = math.nan
        if recall:  # The demes ask again for whatever they lack.
            self._ready.clear()
            self._deferred.clear()

"""One batch from start to end on one rank: it answers the archipelago's events, and sends the root its results."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.errors import FitnessError
from skerry.experiment.history import Rows
from skerry.islands.archipelago import SLICE_SECONDS, Archipelago
from skerry.islands.events import Event, Votes
from skerry.problems.problem import Problem
from skerry.runner.coordinator import Coordinator
from skerry.runner.messages import Calls, ResultChunk
from skerry.runner.schedule import Task

_FLUSH_SECONDS = 2.0
"""How far the results file may lag behind a long batch."""
_REPORT_SECONDS = 0.01
"""How far the history on the disk may lag behind the pauses."""
_BRIEF_SECONDS = 1e-3
"""An evaluation that takes less keeps no other rank waiting."""


class BatchLoop:
    """Runs batch after batch of one point.

    Args:
        archipelago: It has the point's demes.
        coordinator: This rank's link with the rest of the job.
        problem: The point's problem.
        checkpoint_interval: The seconds between two checkpoints.
        finish_together: Whether a batch's replicates are marked as finished only once all are. Where a model is held
            against a partial file, the quick replicates must not be the only ones in it.
    """

    def __init__(
        self,
        archipelago: Archipelago,
        coordinator: Coordinator,
        problem: Problem,
        checkpoint_interval: float,
        finish_together: bool,
    ) -> None:
        self._archipelago = archipelago
        self._coordinator = coordinator
        self._problem = problem
        self._checkpoint_interval = checkpoint_interval
        self._finish_together = finish_together

    def run(self, task: Task, saved: Mapping[str, NDArray[Any]] | None, known: Rows | None) -> None:
        """Return once a `task` has ended, or has been saved because the job is stopping.

        It may go on from what was `saved`, and with the calls that are `known` already.
        """
        archipelago = self._archipelago
        coordinator = self._coordinator
        self._task = task
        self._serial = 0
        self._epochs_sent = max(0, int(saved["epoch"]) - 1) if saved else 0
        self._sent_at = self._reported_at = time.monotonic()
        next_save = self._sent_at + self._checkpoint_interval
        evaluate = Event.EVALUATE  # It comes with every generation, and looking it up is slow.
        answer = self._share if archipelago.interleaver else self._evaluate
        for event in archipelago.run(task.replicates, saved, known):
            if event is evaluate:
                answer()
            elif event is Event.PAUSE:
                coordinator.poll()
                now = time.monotonic()
                if now > self._reported_at + _REPORT_SECONDS:
                    self._report_calls()
                archipelago.votes = Votes(now >= next_save, coordinator.stopping, now > self._sent_at + _FLUSH_SECONDS)
            elif event is Event.EPOCH:
                if archipelago.is_log_due or not archipelago.is_running:
                    self._send(archipelago.epoch, last=not archipelago.is_running)
            elif event is Event.WAIT:
                coordinator.wait(archipelago.exchange.has_arrived)
            elif event is Event.COLLECT or event is Event.RECALL:
                self._await_answers(recall=event is Event.RECALL)
            elif event is Event.FAILURE:
                coordinator.fail(archipelago.failure)
            elif event is Event.SAVE:
                self._send(max(0, archipelago.epoch - 1), save=True)
                next_save = time.monotonic() + self._checkpoint_interval

    def _evaluate(self) -> None:
        start = time.monotonic()
        try:
            self._problem.evaluate(*self._archipelago.request)
        except (FitnessError, KeyboardInterrupt) as failure:
            self._coordinator.fail(failure)
            self._archipelago.end_slice()
        else:
            if (seconds := time.monotonic() - start) > _BRIEF_SECONDS:
                self._coordinator.note_evaluation(seconds)

    def _share(self) -> None:
        queue = self._coordinator.queue
        interleaver = self._archipelago.interleaver
        assert queue
        assert interleaver
        count = len(self._archipelago.request.keys)
        if queue.wants(count):
            queue.submit(interleaver.defer())
            return
        start = time.monotonic()
        self._evaluate()
        queue.note_pace(time.monotonic() - start, count)

    def _await_answers(self, *, recall: bool) -> None:
        coordinator = self._coordinator
        queue = coordinator.queue
        interleaver = self._archipelago.interleaver
        assert queue
        assert interleaver
        end = time.monotonic() + SLICE_SECONDS
        try:
            if recall:
                coordinator.recall()
            elif not queue.work():  # Even the shortest time limit allows some work.
                coordinator.wait(lambda: not interleaver.is_waiting or time.monotonic() > end)
        except KeyboardInterrupt as failure:
            coordinator.fail(failure)
            queue.abandon()

    def _report_calls(self) -> None:
        self._reported_at = time.monotonic()
        if (calls := self._archipelago.calls) and (rows := calls.take()) is not None:
            self._coordinator.report(Calls(self._task.point, rows))

    def _send(self, epochs: int, *, last: bool = False, save: bool = False) -> None:
        """Send the root what it has not had yet of the first so many epochs."""
        archipelago = self._archipelago
        self._report_calls()  # A checkpoint is whole only with the calls before it.
        count = len(self._task.replicates)
        outcome = archipelago.outcome()
        if self._finish_together:
            finished = np.full(count, last)
        else:
            finished = (outcome["stop_reason"] != b"running") & (outcome["epochs_run"] > self._epochs_sent)
        chunk = ResultChunk(
            task=self._task,
            serial=self._serial,
            demes=archipelago.hosted,
            epochs=range(self._epochs_sent, epochs),
            arrays=archipelago.log.take(count, range(self._epochs_sent + 1, epochs + 1)) | outcome,
            finished=finished,
            last=last,
            snapshot=archipelago.snapshot() if save else None,
            evaluations_under_way=archipelago.evaluations_under_way() if save else 0,
            endings=tuple(archipelago.endings),
        )
        archipelago.endings.clear()
        self._coordinator.submit(chunk)
        self._serial += 1
        self._epochs_sent = epochs
        self._sent_at = time.monotonic()

"""Running some replicates of a results file again, alone and with tracing on, and holding them to their records."""

import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skerry.experiment.callbacks import Callbacks
from skerry.experiment.point import Point
from skerry.islands.archipelago import Archipelago
from skerry.islands.epoch_tracer import EpochTracer
from skerry.islands.events import Event
from skerry.islands.setup import layout_of
from skerry.islands.tracer import Tracer, slot_bytes
from skerry.problems.problem import Problem
from skerry.records.layout import Arrays
from skerry.records.reader import PointRecord
from skerry.records.tiles import spread
from skerry.records.trace import Trace
from skerry.runner.sizing import batch_size, check_memory

# The limits on an audit that is allowed the usual time.
# With them the paper's experiment takes about a second, and shows faults of 1%.
_MOST_REPLICATES = 100
_MOST_WORDS = 10_000_000
"""The words of all the individuals that are bred."""
_MOST_GENERATIONS = 8000
_MOST_BITS = 25_000_000
"""The bits of all the individuals in the traced generations."""
_MOST_BYTES = 512 << 20
_MOST_DEME_EPOCHS = 2000
_LEAST_EPOCHS = 2
"""Each replicate is replayed for so many, time allowing: without a delay, the second can begin with a migration."""
_EPOCH_GENERATIONS = 5
"""An epoch's own work is about that of so many generations."""


def _plan(record: PointRecord, words: int, share: float) -> tuple[dict[int, int], int]:
    """The rows to replay, each with its number of epochs; and the generations in all those epochs."""
    point = record.point
    finished = np.flatnonzero(record.finished)
    left = share * _MOST_WORDS
    rows = finished[spread(len(finished), math.ceil(share * _MOST_REPLICATES))].tolist()
    work = np.array([max(deme.size, deme.children) for deme in point.demes]) * float(words)
    least = _LEAST_EPOCHS + point.migration.delay
    # skerry 0.1.0 let the last epoch overrun a budget or a target, where the calls are now cut off.
    may_overrun = point.problem.kind == "python" and "record.history" not in point.settings
    plan = {}
    total = 0
    # From both ends inwards, so that however few are replayed, they come from all over the file.
    for row in dict.fromkeys(row for pair in zip(rows, reversed(rows), strict=True) for row in pair):
        has_overrun = may_overrun and record.read("stop_reason", row) in (b"target", b"evaluations")
        if not (most := min(int(record.read("epochs_run", row)) - has_overrun, least + int(left // work.sum()))):
            continue
        generations = record.read("generations", (row, slice(most)))
        costs = np.cumsum((generations + _EPOCH_GENERATIONS) @ work)
        plan[row] = epochs = min(most, max(least, 1 + int(np.searchsorted(costs, left))))
        total += int(generations[:epochs].sum())
        if (left := left - costs[epochs - 1]) <= 0:
            break
    return plan, total


def _first_difference(record: PointRecord, row: int, epochs: slice | None, replayed: Arrays) -> str | None:
    for name, values in replayed.items():
        ours = np.ascontiguousarray(values[0])
        theirs = record.read(name, row if epochs is None else (row, epochs))
        if ours.astype(theirs.dtype).tobytes() != theirs.tobytes():
            place = f"`{name}` of replicate {record.replicates[row]:,}"
            if epochs is None or ours.shape != theirs.shape:
                return place
            differs = (ours.view(np.uint8) != theirs.view(np.uint8)).reshape(len(ours), -1).any(axis=1)
            return f"{place} in epoch {epochs.start + 1 + int(differs.argmax()):,}"
    return None


class _Replay:
    def __init__(
        self, record: PointRecord, problem: Problem, stated: Point, callbacks: Callbacks, share: float
    ) -> None:
        self._record = record
        point = record.point
        size = batch_size(point, problem, 1, most=1)
        check_memory(point, problem, replace(size, problems=problem.footprint()), 1)
        layout = layout_of(point, problem)
        self.plan, generations = _plan(record, layout.genome_words, share)
        self._archipelago = Archipelago(point, problem, 1, size.window, callbacks=callbacks)
        self._archipelago.is_traced = True
        wanted = max(1.0, share * min(_MOST_GENERATIONS, _MOST_BITS / (layout.individuals * point.problem.bits)))
        slots = min(math.ceil(wanted), _MOST_BYTES // slot_bytes(layout))
        # A few more are drawn than there are slots for, so that by chance there are never none.
        probability = min(1.0, (wanted + 40) / max(1, generations))
        archipelago = self._archipelago
        self.tracer = Tracer(archipelago.batch.ctx, layout, archipelago.states.words, slots, probability)
        deme_epochs = share * min(_MOST_DEME_EPOCHS, _MOST_WORDS / 4 / layout.table_words)
        epochs = sum(self.plan.values()) + len(self.plan)
        self.epoch_tracer = EpochTracer(point, archipelago, deme_epochs, epochs, stated.migration.delay)
        self.trace = Trace()
        # A user's function may wait for another program. Otherwise a busy machine must not weaken the audit.
        self.clock = time.monotonic if problem.is_expensive else time.thread_time

    def run(self, row: int, deadline: float, first_deadline: float) -> None:
        """Replay one replicate, until its planned epochs are done or the time is up."""
        archipelago = self._archipelago
        record = self._record
        checked = ended = 0
        for event in archipelago.run_alone(record.replicates[row : row + 1]):
            if event is Event.OPENED:
                self.epoch_tracer.note_opened()
            elif event is Event.CLOSED:
                self.epoch_tracer.note_closed()
            elif event is Event.EPOCH:
                ended = archipelago.epoch
            is_late = self.clock() > (deadline if self.trace.epochs or ended else first_deadline)
            is_last = is_late or ended == self.plan[row] or not archipelago.is_running
            if ended > checked and (is_last or (event is Event.EPOCH and archipelago.is_log_due)):
                replayed = archipelago.log.take(1, range(checked + 1, ended + 1))
                self.trace.mismatch = _first_difference(record, row, slice(checked, ended), replayed)
                self.trace.replicates += checked == 0
                self.trace.epochs += ended - checked
                checked = ended
            if is_last or self.trace.mismatch:
                break
        if self.trace.mismatch or not ended:
            return
        if not archipelago.is_running or ended == record.read("epochs_run", row):
            self.trace.mismatch = _first_difference(record, row, None, archipelago.outcome())


class Allowance(NamedTuple):
    """What one replay may take. Compiling does not count."""

    share: float
    """The factor on the limits of the default audit."""
    seconds: float
    first_epoch_seconds: float
    """Without one whole epoch nothing ties the replay to the file, so that may take longer."""


def replay(record: PointRecord, problem: Problem, stated: Point, callbacks: Callbacks, allowance: Allowance) -> Trace:
    """Replay some finished replicates, as they were run.

    Args:
        record: What the file has of a point.
        problem: The point's problem.
        stated: The settings that the trace will be held against. They decide only what it keeps, and in which groups.
        callbacks: Those that the run had.
        allowance: When to give up on the rest.
    """
    work = _Replay(record, problem, stated, callbacks, allowance.share)
    start = work.clock()
    for row in work.plan:
        work.run(row, start + allowance.seconds, start + allowance.first_epoch_seconds)
        work.trace.seconds = work.clock() - start
        if work.trace.mismatch or work.trace.seconds > allowance.seconds:
            break
    work.trace.generations = work.tracer.generations([record.point, stated])
    work.trace.traced_epochs = work.epoch_tracer.epochs
    return work.trace

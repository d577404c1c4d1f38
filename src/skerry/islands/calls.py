"""The history of a batch as its group sees it: calls are passed on to the root and, if they can be reused, to all."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from skerry.evaluation.history import EPOCH, GENOME, REPLICATE, CallHistory
from skerry.experiment.history import Rows
from skerry.experiment.point import Point
from skerry.experiment.space import space_size
from skerry.islands.batch import REPLICATE_WORDS, RUNNING, Batch, replicate_field
from skerry.islands.events import Event
from skerry.islands.exchange import Exchange
from skerry.parallel.group import RankGroup

_AFTER_THE_LAST = 1 << 62
"""In place of an epoch: this member will send no more."""


class SharedCalls:
    """One member's side of its group's history.

    Args:
        point: What is run.
        history: What the kernels fill and read.
        batch: The demes that this member hosts.
        group: The ranks that share the others.
        exchange: It does the waiting.
    """

    def __init__(self, point: Point, history: CallHistory, batch: Batch, group: RankGroup, exchange: Exchange) -> None:
        self._history = history
        self._batch = batch
        self._group = group
        self._exchange = exchange
        self._limit = point.history_calls
        self._delay = point.migration.delay
        struct = history.struct
        for name in ("deme_states", "state_words", "demes", "first_deme"):
            setattr(struct, name, getattr(batch, name))
        self._spent = replicate_field(batch, "evaluations")
        struct.spent = self._spent[:1]
        struct.spent_step = REPLICATE_WORDS
        self._is_shared = bool(struct.is_deterministic) and group.size > 1
        self._space = space_size(point.problem) if struct.is_deterministic and point.is_search else math.inf
        self._may_exhaust = self._space <= self._limit

    def start(self, replicates: range, epoch: int, known: Rows | None) -> None:
        """Begin a batch of some `replicates` in this `epoch`. Every member has the rows that are `known` of them."""
        self._history.start(replicates.start, known)
        self._replicates = replicates
        self._unreported: list[Rows] = []
        self._unsent = defaultdict[int, list[Rows]](list)
        self._uncounted = defaultdict[int, list[Rows]](list)
        self._seen: list[set[bytes]] = [set() for _ in replicates]
        self._exhausted_in = np.full(len(replicates), _AFTER_THE_LAST)
        self._sent = epoch - 1
        others = [member for member in range(self._group.size) if member != self._group.member]
        self._heard = dict.fromkeys(others if self._is_shared else [], epoch - 1)
        if known is not None and self._may_exhaust:
            _sort_by_epoch(known, self._uncounted)

    def turn_to(self, epoch: int) -> None:
        """Date the next calls by this `epoch`."""
        self._history.struct.call[EPOCH] = epoch

    def _gather(self) -> None:
        if len(rows := self._history.take()):
            self._unreported.append(rows)
            if self._is_shared:
                _sort_by_epoch(rows, self._unsent)
            if self._may_exhaust:
                _sort_by_epoch(rows, self._uncounted)

    def take(self) -> Rows | None:
        """For the root: the calls that this member has made since it was last asked, if any."""
        self._gather()
        pieces, self._unreported = self._unreported, []
        return np.concatenate(pieces) if len(pieces) > 1 else pieces[0] if pieces else None

    def _is_kept(self) -> NDArray[np.bool_]:
        count = len(self._replicates)
        is_running = replicate_field(self._batch, "stop_reason")[:count] == RUNNING
        return np.asarray(is_running & (self._spent[:count] < self._limit))

    def post(self, epoch: int) -> None:
        """Send the others the calls of an `epoch` that this member has finished, unless it has already."""
        if self._is_shared and epoch > self._sent and self._is_kept().any():
            self._gather()
            self._send(epoch)

    def _send(self, epoch: int) -> None:
        self._sent = epoch
        rows = [part.reshape(-1) for part in self._unsent.pop(epoch, [])]
        self._group.send_to_all(np.concatenate([np.array([epoch], np.uint64), *rows]))

    def _hear_of(self, epoch: int) -> Iterator[Event]:
        for member in self._heard:
            while self._heard[member] < epoch:
                arrival = self._group.receive_from(member)
                yield from self._exchange.wait(arrival)
                self._heard[member] = int(arrival.words[0])
                rows = arrival.words[1:].reshape(-1, self._history.struct.row_words)
                self._gather()
                self._history.add(rows)
                if self._may_exhaust:
                    _sort_by_epoch(rows, self._uncounted)

    def collect(self, epoch: int) -> Iterator[Event]:
        """Take in the calls that are due at the end of an `epoch`, and note the replicates that have tried all."""
        if not (self._is_shared or self._may_exhaust) or not (is_kept := self._is_kept()).any():
            return
        due = epoch - self._delay
        yield from self._hear_of(due)
        if self._may_exhaust:
            self._count_genomes(due)
            replicate_field(self._batch, "is_exhausted")[: len(is_kept)] = is_kept & (self._exhausted_in <= due)

    def _count_genomes(self, due: int) -> None:
        self._gather()
        genome = slice(GENOME, GENOME + self._history.struct.genome_words)
        for epoch in sorted(epoch for epoch in self._uncounted if epoch <= due):
            for row in np.concatenate(self._uncounted.pop(epoch)):
                replicate = int(row[REPLICATE]) - self._replicates.start
                seen = self._seen[replicate]
                seen.add(row[genome].tobytes())
                if len(seen) == self._space:
                    self._exhausted_in[replicate] = min(epoch, self._exhausted_in[replicate])

    def finish(self) -> Iterator[Event]:
        """Wait for all the messages that are on their way."""
        if self._is_shared:
            self._send(_AFTER_THE_LAST)
            yield from self._hear_of(_AFTER_THE_LAST)
            yield from self._exchange.wait(self._group.sent_to_all())


def _sort_by_epoch(rows: Rows, by_epoch: defaultdict[int, list[Rows]]) -> None:
    rows = rows[np.argsort(rows[:, EPOCH], kind="stable")]
    epochs, starts = np.unique(rows[:, EPOCH], return_index=True)
    for epoch, part in zip(epochs.tolist(), np.split(rows, starts[1:]), strict=False):
        by_epoch[epoch].append(part)

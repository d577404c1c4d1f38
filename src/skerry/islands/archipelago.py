"""The epoch loop: a batch of replicates, on one rank of a group.

It is an iterator, so it never waits and calls nothing above it. Whatever it needs, it yields as an `Event`.
"""

import math
import time
from collections.abc import Generator, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.algorithms.kinds import algorithm_of
from skerry.demes.layout import DemeStates
from skerry.errors import Failure
from skerry.evaluation.evaluator import Request, attach_evaluator
from skerry.evaluation.history import CallHistory
from skerry.evaluation.user_operators import OperatorEvaluator
from skerry.experiment.callbacks import Callbacks
from skerry.experiment.history import Rows
from skerry.experiment.operators import users_operators
from skerry.experiment.point import Point
from skerry.islands import steps
from skerry.islands.allowances import Allowances, Flags
from skerry.islands.batch import EVALUATIONS, RUNNING, TARGET, replicate_field
from skerry.islands.calls import SharedCalls
from skerry.islands.decisions import check_termination, would_end
from skerry.islands.endings import endings_of
from skerry.islands.events import EpochProgress, Event, Votes
from skerry.islands.exchange import Exchange
from skerry.islands.interleaving import Interleaver
from skerry.islands.lead import Lead
from skerry.islands.log import Log
from skerry.islands.outcome import outcome_of
from skerry.islands.pacing import Pacer
from skerry.islands.placement import Placement
from skerry.islands.reductions import BLANK_BALLOT, Ballot
from skerry.islands.setup import layout_of, make_batch, make_context
from skerry.islands.steering import Steering, set_probabilities
from skerry.jit.compiler import kernel
from skerry.jit.memory import CHECKED
from skerry.parallel.group import RankGroup
from skerry.problems.problem import Problem, UserFunction
from skerry.records.endings import SavedState
from skerry.records.layout import Arrays

STATE_VERSION = "9" + "-checked" * CHECKED
"""Raised by any change to what `snapshot` gives, since a checkpoint of another version cannot be used."""
SLICE_SECONDS = 0.05
"""How long the kernels work before the caller has a turn."""
_FLUSH_LEADS = 16
"""Taking the log makes the members wait for each other, so votes for that count only once in so many longest leads."""
_NO_VOTES = Votes()


class Archipelago:
    """The demes of one point that this rank hosts. It is made once, and used for batch after batch.

    Args:
        point: What is run.
        problem: Its problem.
        replicates: The most in a batch.
        window: The epochs that the log holds.
        group: The ranks that share the demes, if there are several.
        callbacks: Functions that take the master agent's decisions.
        in_python: Whether even a jitted user's function is left to the caller, who may share the work out.
        may_defer: Whether the caller may leave requests for later, so that the demes go on side by side.
        keeps_endings: Whether to collect `endings`.
    """

    def __init__(
        self,
        point: Point,
        problem: Problem,
        replicates: int,
        window: int = 1,
        *,
        group: RankGroup | None = None,
        callbacks: Callbacks | None = None,
        in_python: bool = False,
        may_defer: bool = False,
        keeps_endings: bool = False,
    ) -> None:
        self._point = point
        self._problem = problem
        self._group = group or RankGroup()
        self.hosted = Placement(len(point.demes), self._group.size).hosted(self._group.member)
        layout = layout_of(point, problem)
        ctx = make_context(point, layout)
        positive = any(algorithm_of(point, deme, problem).needs_positive_fitness for deme in point.designs)
        positive |= any(deme.emigrants == "proportional" for deme in point.designs)
        self._history = history = CallHistory(point, layout.genome_words) if point.history_calls else None
        self._evaluator = attach_evaluator(
            ctx, problem, layout, in_python=in_python, positive=positive, block_rows=point.block_rows, history=history
        )
        if users_operators(point.settings):
            self._evaluator = OperatorEvaluator(self._evaluator, ctx, point, problem, positive)
        self.states = DemeStates(layout, replicates, len(self.hosted))
        self.exchange = Exchange(point, self._group, layout.individual_words, replicates)
        self.batch = make_batch(point, problem, self.hosted, ctx, self.states, self.exchange)
        self._delay = self.batch.delay = point.migration.delay
        self._lead = Lead(self._delay)
        self._pacer = Pacer(point, problem, self._group, self.exchange, self._lead)
        self.log = Log(point, self.batch, window)
        set_probabilities(self.batch, point.migration.probability, point.migration.edge_probability)
        self.steering = None
        if callbacks and callbacks.names:
            self.steering = Steering(point, callbacks, self.batch, self.log, self._group)
        self.calls = SharedCalls(point, history, self.batch, self._group, self.exchange) if history else None
        self._allowances = None
        if isinstance(problem, UserFunction):
            self._allowances = Allowances(point, self.batch, self.states, self._group, self.exchange)
        self._keeps_endings = keeps_endings
        self.endings: list[SavedState] = []
        """Those that the caller has yet to take."""

        self._select_emigrants = kernel(steps.select_emigrants)
        self._open_epoch = kernel(steps.open_epoch)
        self.interleaver = Interleaver(self.batch, self._evaluator) if may_defer else None
        self._advance = self.interleaver.advance if self.interleaver else kernel(steps.advance)
        self._close_epoch = kernel(steps.close_epoch)
        self._check_termination = kernel(check_termination)

        self.epoch = 0
        """The one under way, or just ended. Epoch 0 draws and scores the first populations."""
        self.is_running = True
        """Whether any replicate goes on."""
        self.is_log_due = False
        self.is_traced = False
        self.votes = _NO_VOTES
        self.request: Request
        self.failure: Failure

    def run(
        self, replicates: range, saved: Mapping[str, NDArray[Any]] | None = None, known: Rows | None = None
    ) -> Iterator[Event]:
        """Take some `replicates` to their end, or to a stop, from their start or from what `snapshot` has `saved`.

        The calls that are `known` from an earlier run are not made again.

        The group reduces at the end of an epoch, and in the middle of one only to save or for a round of allowances.
        Whenever it saves, hands over its log or ends, all its members are in the same epoch, and any moments of theirs
        make one checkpoint.
        """
        self._start(replicates, saved, known)
        if self.is_traced and not saved:
            yield Event.OPENED
        while True:
            progress = yield from self._work()
            is_done = progress is EpochProgress.DONE
            agreed = BLANK_BALLOT
            may_reduce = self.epoch >= self._pacer.next_reduction
            if may_reduce or not is_done:
                yield Event.PAUSE
            if may_reduce and (progress is not EpochProgress.BUSY or self.votes.save or self.votes.stop):
                agreed = yield from self._reduce(progress)
                is_done = not agreed.is_unfinished
            if is_done:
                yield from self._end_epoch(agreed)
                if not self.is_running:
                    break
                yield from self._begin_epoch()
            if agreed.save or agreed.stop:
                if self.interleaver:
                    yield from self.interleaver.take_in(recall=agreed.stop)
                yield Event.SAVE
            if agreed.stop:
                break
        yield from self._pacer.finish()
        if self.calls:
            yield from self.calls.finish()

    def _reduce(self, progress: EpochProgress) -> Generator[Event, None, Ballot]:
        """Give the group's ballot. If all its demes wait for allowances, they get them, or else the epoch ends."""
        if self.interleaver and self._delay and progress is EpochProgress.BUSY:  # The group may go back some epochs.
            yield from self.interleaver.take_in(recall=True)
        agreed = yield from self._pacer.reduce(self.epoch, progress, self.votes, self._may_run_ahead)
        if self._pacer.epoch < self.epoch:
            self._go_back(self._pacer.epoch)
        if agreed.is_busy or not agreed.is_unfinished:
            return agreed
        assert self._allowances
        self.batch.cursor = 0
        if (is_cut := (yield from self._allowances.next_round())) is None:
            return agreed
        self._cut_off(self._allowances, is_cut)
        # No checkpoint comes between, since a larger budget could not go on from a generation that has been cut off.
        yield from self._pacer.reduce(self.epoch, EpochProgress.DONE, _NO_VOTES, self._may_run_ahead)
        return agreed._replace(is_unfinished=False)

    def _cut_off(self, allowances: Allowances, is_cut: Flags) -> None:
        self._keep_endings(is_cut)
        self._is_cut |= is_cut
        with allowances.cut_off():
            while not self._advance(self.batch, math.inf):
                assert self._history
                self._history.grow()
        self._close()

    def _keep_endings(self, has_ended: Flags) -> None:
        if self._keeps_endings and (has_ended := has_ended & ~self._is_cut).any():
            self.endings += endings_of(self._replicates, has_ended, *self.snapshot())

    def _end_epoch(self, agreed: Ballot) -> Iterator[Event]:
        if self.epoch:
            if self._keeps_endings:
                self._keep_endings(would_end(self.batch))
            self.is_running = self._check_termination(self.batch) > 0
            if self._allowances and self._allowances.is_in_rounds:  # Under a delay the totals do not show it yet.
                self._reasons[self._is_cut & (self._reasons == RUNNING)] = EVALUATIONS
                self.is_running = bool((self._reasons == RUNNING).any())
        if self.is_running and self.calls:
            yield from self.calls.collect(self.epoch)
        if self.is_running and self.steering:
            self.is_running = yield from self.steering.decide(self.epoch, self.exchange)
        if self.epoch:
            self.is_log_due = self._is_log_due(agreed)
            yield Event.EPOCH

    def run_alone(self, replicates: range) -> Iterator[Event]:
        """As `run`, for some `replicates` in a group of one: it evaluates and raises by itself."""
        for event in self.run(replicates):
            if event is Event.EVALUATE:
                self._problem.evaluate(*self.request)
            elif event is Event.FAILURE:
                raise self.failure
            else:
                yield event

    def end_slice(self) -> None:
        """Take in the part of `request` that has been filled in, and ask for no more before the next PAUSE."""
        self._deadline = -math.inf

    def _start(self, replicates: range, saved: Mapping[str, NDArray[Any]] | None, known: Rows | None) -> None:
        batch = self.batch
        self._replicates = replicates
        self._count = batch.replicates = len(replicates)
        self.epoch = batch.epoch = int(saved["epoch"]) if saved else 0
        batch.first_replicate = replicates.start
        batch.cursor = 0
        self._reasons = replicate_field(batch, "stop_reason")[: self._count]
        self._is_cut = np.zeros(self._count, bool)
        self.log.first_epoch = max(1, self.epoch)
        self.is_running = True
        self.is_log_due = False
        self.votes = _NO_VOTES
        self._evaluator.reset()
        self._pacer.start()
        self.exchange.start(self._count, self.epoch, saved or {})
        self._lead.start(self.states.words[: self._count], self._state()[1], self.epoch, saved or {})
        if saved:
            for arrays in self._state():
                for name, array in arrays.items():
                    array[...] = saved[name]
        else:
            batch.replicate_states[...] = 0
            self.states.clear()
            self._open_epoch(batch)
        if self.calls:
            self.calls.start(replicates, self.epoch, known)
        if self._allowances and saved:
            self._allowances.is_in_rounds = True  # The limits may have been narrower when it was saved.
        elif self._allowances:
            self._allowances.open_epoch(0)

    def _begin_epoch(self) -> Iterator[Event]:
        self.epoch += 1
        if self.is_log_due:
            self.log.first_epoch = self.epoch
        individuals = self._select_emigrants(self.batch)
        if self._delay or (individuals != steps.NO_MIGRATION and self._group.size > 1):
            self.exchange.post_migrants(self.epoch, max(0, individuals))
            if self.epoch > self._delay:
                yield from self.exchange.wait(self.exchange.arrival(self.epoch))
                self.exchange.collect_migrants(self.epoch)
        self.log.record_start(self.epoch)
        self._open_epoch(self.batch)
        if self._delay:
            self._lead.catch_up(self.epoch)
            self._pacer.forget_settled(self.epoch)
        if self._allowances:
            self._allowances.open_epoch(self.epoch)
        if self.is_traced and not self._is_cut.any():
            yield Event.OPENED

    def _work(self) -> Generator[Event, None, EpochProgress]:
        """Advance the demes for one slice. Once all have finished the epoch, log it."""
        self._deadline = time.monotonic() + SLICE_SECONDS
        if self.calls:
            self.calls.turn_to(self.epoch)
        is_done = False
        try:
            while not self._advance(self.batch, self._deadline):
                if (request := self._evaluator.request(self._deadline)) is not None:
                    self.request = request
                    yield Event.EVALUATE
                elif not (self._history and self._history.grow()):
                    self._evaluator.check()
                    break
            else:
                is_done = True
        except (Exception, KeyboardInterrupt) as error:
            self.failure = self._evaluator.failure(error)
            if self._evaluator.request(0):
                self._advance(self.batch, -math.inf)  # It takes in the values that came before the failure.
            yield Event.FAILURE
            return EpochProgress.BUSY
        if not is_done:
            if self.interleaver and self.interleaver.is_waiting:
                yield Event.COLLECT
            return EpochProgress.BUSY
        if self._allowances and self._allowances.is_waiting:
            return EpochProgress.STARVED
        self._close()
        if self.is_traced and not self._is_cut.any():
            yield Event.CLOSED
        return EpochProgress.DONE

    def _close(self) -> None:
        if self.epoch or self.steering:
            self._close_epoch(self.batch)
            self.log.record_end(self.epoch)
        if self.calls:
            self.calls.post(self.epoch)

    def _is_log_due(self, agreed: Ballot) -> bool:
        row = self.log.row(self.epoch)
        return row + 1 == self.log.window or (agreed.flush and row >= _FLUSH_LEADS * self._lead.longest)

    def _may_run_ahead(self, due: Ballot) -> bool:
        """Whether the batch goes on with no need of the other members, given the totals and ballot that are `due`."""
        if self.steering or (self._allowances and self._allowances.is_in_rounds):
            return False
        if self.epoch == 0:
            return True
        ends = would_end(self.batch)
        goes_on = not ends.any() if self._keeps_endings else (~ends & (self._reasons == RUNNING)).any()
        return bool(goes_on) and not self._is_log_due(due)

    def _go_back(self, epoch: int) -> None:
        self._lead.go_back(epoch)
        self.epoch = self.batch.epoch = epoch
        self.batch.cursor = 0
        self._evaluator.reset()

    def _state(self) -> tuple[Arrays, Arrays]:
        count = self._count
        by_deme = {name: self.log.arrays[name][:count, self.log.row(self.epoch)] for name in self.log.start_columns}
        shared = {"replicates": self.batch.replicate_states, "live_edges": self.batch.live_edges}
        return (
            by_deme | {"demes": self.states.words[:count]},
            {name: array[:count] for name, array in shared.items() if array is not None},
        )

    def snapshot(self) -> tuple[Arrays, Arrays]:
        """All that `run` needs to go on: arrays that have the hosted demes on axis 1, and member 0's shared ones."""
        by_deme, shared = self._state()
        if self._delay:
            by_deme |= self.exchange.in_flight(self.epoch) | self._lead.after(self.epoch)
            shared |= self.exchange.reductions.in_flight(self.epoch)
        return by_deme, shared | {"epoch": np.array(self.epoch)} if self._group.member == 0 else {}

    def evaluations_under_way(self) -> int:
        """Those that the hosted demes have spent in the epoch under way."""
        return int(self.states.field("evaluations")[: self._count][self._reasons == RUNNING].sum())

    def outcome(self) -> Arrays:
        """The columns that have no epoch axis, as they stand, and the demes' logs, from which the root makes the rest.

        A replay is held against the file array by array, so it is not given the logs.
        """
        reasons = self._reasons
        if self._delay:
            reasons = np.where((reasons != RUNNING) & self.exchange.reductions.at_target(), TARGET, reasons)
        logs = {} if self.is_traced else self.states.logs(self._count)
        return outcome_of(self._point.problem, self.batch, self.states, reasons) | logs

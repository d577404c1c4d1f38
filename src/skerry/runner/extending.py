"""Rewriting a results file for wider limits or more points, after which an ordinary resume goes on with it.

The endings of the replicates that go on become their checkpoints. The new file has a new `run_id`, and its checkpoints
are written first, so a kill at any moment leaves either the old run or the new one, each with all that it had.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.demes.conversion import await_allowances, converted, has_reached, is_convertible, reopen_epoch
from skerry.demes.ordering import Ordering
from skerry.experiment.coverage import is_modelled
from skerry.experiment.point import Point
from skerry.islands.archipelago import STATE_VERSION
from skerry.islands.endings import cut
from skerry.islands.generations import take_back_epoch
from skerry.islands.setup import layout_of
from skerry.problems.problem import Problem, UserFunction
from skerry.records.allocation import check_space
from skerry.records.appendix import Appendix, scratch_appendix
from skerry.records.capacity import generation_slots
from skerry.records.checkpoints import Checkpoints
from skerry.records.endings import SavedState, packed, unpacked
from skerry.records.layout import GENERATION_COLUMNS
from skerry.records.reader import PointRecord, Results
from skerry.records.skeleton import Allocation, Header
from skerry.records.stored import StoredPoint
from skerry.records.writer import Writer, runs_of
from skerry.runner.limits import changed_limits
from skerry.runner.matching import Continuation

_PAUSE_AT_TARGET = ("genetic", "gomea", "hill-climb", "anneal", "cma-es", "de", "memetic")
"""The algorithms that end an epoch at the target without any step that they would not otherwise take there."""


class _Reopened(StoredPoint):
    """A record as the new file is to have it: under its new index, and with the replicates that go on unfinished."""

    def __init__(self, record: PointRecord, index: int, continuation: Continuation) -> None:
        self.index = index
        self.path = record.path
        self.replicates = record.replicates
        self.epochs = record.epochs
        self.finished = continuation.finished()
        self._record = record
        self._samples = generation_slots(continuation.point)

    def nbytes(self, name: str) -> int:
        return self._record.nbytes(name)

    def read(self, name: str, selection: Any) -> NDArray[Any]:
        values = self._record.read(name, selection)
        if name == "finished":
            return np.asarray(self.finished[selection])
        if name == "stop_reason":
            return np.where((values == b"") | self.finished[selection], values, b"running")
        if name in GENERATION_COLUMNS:
            longer = np.full((len(values), self._samples), np.nan if values.dtype.kind == "f" else -1)
            longer[:, : values.shape[1]] = values[:, : self._samples]
            return longer
        return values


def _counts_stagnation(point: Point) -> bool:
    """Whether a run of this point counts its epochs without gain correctly, so that a limit on them can be added."""
    return bool(point.stagnation or (not point.problem.objectives and (point.restart or len(point.demes) == 1)))


def _stops_as_if_paused(point: Point) -> bool:
    """Whether a deme that has met its target can go on in the same epoch, just as if it had had a better one."""
    return not point.migration.delay and all(deme.algorithm.name in _PAUSE_AT_TARGET for deme in point.designs)


class _Mover:
    """Takes the saved states of one point from the old run to the new."""

    def __init__(self, record: PointRecord, point: Point, problem: Problem) -> None:
        old = record.point
        self._first = record.replicates.start
        self._old = layout_of(old, problem)
        self._new = layout_of(point, problem)
        self._is_possible = is_convertible(self._old, self._new) and (not point.stagnation or _counts_stagnation(old))
        self._gains_a_cap = isinstance(problem, UserFunction) and bool(point.budget) and not old.budget
        self._old_goal = Ordering.of(old).goal if point.target != old.target else math.nan
        self._can_pass_goal = _stops_as_if_paused(point)

    def _moved(self, demes: NDArray[np.uint64]) -> NDArray[np.uint64]:
        demes = converted(demes, self._old, self._new)
        if self._gains_a_cap:
            await_allowances(demes)
        generations = reopen_epoch(demes, self._old_goal)
        if self._new.generation_words:
            take_back_epoch(demes[..., self._new.generation_offset :], generations)
        return demes

    def parts(self, state: SavedState, wanted: NDArray[np.bool_]) -> Iterator[SavedState]:
        """The runs of a state's replicates that are `wanted` and can be used. Those are then no longer wanted."""
        flags = wanted[state.replicates.start - self._first : state.replicates.stop - self._first]
        if not self._is_possible or len(flags) < len(state.replicates):
            return
        is_usable = self._can_pass_goal | ~has_reached(state.by_deme["demes"], self._old_goal).any(axis=1)
        for start, stop in runs_of(flags & is_usable):
            rows = slice(start, stop)
            by_deme = cut(state.by_deme, rows)
            by_deme["demes"] = self._moved(by_deme["demes"])
            flags[rows] = False
            yield SavedState(state.replicates[rows], by_deme, cut(state.shared, rows))


class _Extension:
    def __init__(self, results: Results, appendix: Appendix, checkpoints: Checkpoints) -> None:
        run_id = results.provenance["run_id"]
        self._old_appendix = Appendix(results.path, [each.point for each in results.points], run_id, results.points)
        self._old_checkpoints = Checkpoints(results.path, run_id, STATE_VERSION)
        self._old_study = self._old_checkpoints.read_study()
        self._batches: dict[int, list[range]] = {}
        for index, replicates in self._old_checkpoints.scan():
            self._batches.setdefault(index, []).append(replicates)
        self._appendix = appendix
        self._checkpoints = checkpoints

    def _save(self, index: int, state: SavedState) -> None:
        batch = (index, state.replicates)
        self._checkpoints.add(batch, 0, 0, state.by_deme, state.shared)
        self._checkpoints.seal(batch, 0, max(0, int(state.shared["epoch"]) - 1))()

    def take_over_study(self, continuations: Sequence[Continuation], problems: Sequence[Problem]) -> None:
        """A study that was stopped has its values under the first point of each function."""
        study = {
            problems.index(problem): self._old_study[record.index]
            for (_, record), problem in zip(continuations, problems, strict=True)
            if record and record.index in self._old_study
        }
        if study:
            self._checkpoints.save_study(study)

    def take_over(self, index: int, continuation: Continuation, problem: Problem) -> None:
        """Give a point of the new run its history, its endings and its checkpoints."""
        point, record = continuation
        if record is None:
            return
        self._appendix.calls.append(index, self._old_appendix.calls.all_rows(record.index))
        if not continuation.keeps_data:
            return
        endings = self._old_appendix.endings.all_records(record.index)
        checkpoints = (
            SavedState(replicates, *self._old_checkpoints.read((record.index, replicates)))
            for replicates in self._batches.get(record.index, ())
        )
        if not changed_limits(record.point, point):
            for ending in endings:
                self._appendix.endings.add(index, ending)
            for state in checkpoints:
                self._save(index, state)
            return
        mover = _Mover(record, point, problem)
        ended = continuation.finished().copy()
        reopened = record.finished & ~ended
        for state in unpacked(endings, STATE_VERSION):
            for part in mover.parts(state, ended):
                self._appendix.endings.add(index, packed(part, STATE_VERSION))
            for part in mover.parts(state, reopened):
                self._save(index, part)
        # Under a model, a checkpoint may hold replicates that have ended but are marked only when their batch ends.
        # A run without a model would never mark them, so it cannot use such a checkpoint.
        unfinished = ~record.finished & (is_modelled(point) or not is_modelled(record.point))
        for state in checkpoints:
            for part in mover.parts(state, unfinished):
                self._save(index, part)


def extend(
    results: Results,
    continuations: Sequence[Continuation],
    problems: Sequence[Problem],
    allocations: Sequence[Allocation],
    header: Header,
) -> None:
    """Replace a results file with that of a run which goes further. The file must be `claimed`.

    Args:
        results: The file as it is.
        continuations: The points of the new run.
        problems: The problem of each.
        allocations: The part of each that the new file is to hold.
        header: What its root is to say, with a new `run_id`.
    """
    path = results.path
    check_space(path, allocations)
    checkpoints = Checkpoints(path, header.provenance["run_id"], STATE_VERSION)
    with scratch_appendix([each.point for each in continuations]) as appendix:
        extension = _Extension(results, appendix, checkpoints)
        extension.take_over_study(continuations, problems)
        for index, (continuation, problem) in enumerate(zip(continuations, problems, strict=True)):
            extension.take_over(index, continuation, problem)
        records = (
            _Reopened(each.record, index, each)
            for index, each in enumerate(continuations)
            if each.record and each.keeps_data
        )
        Writer(path, header, appendix).rewrite(allocations, records)

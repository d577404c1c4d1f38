"""On the root: joining the result chunks of a group's members, and writing them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.demes.conversion import is_worth_saving
from skerry.demes.layout import GENERATION_LOGS, IMPROVEMENT_LOGS, POPULATIONS
from skerry.display import counted
from skerry.islands.archipelago import STATE_VERSION
from skerry.islands.best_so_far import ImprovementJoiner
from skerry.islands.fronts import join_fronts
from skerry.islands.generations import join_generations
from skerry.records.capacity import calls_users_code
from skerry.records.checkpoints import BatchName, Checkpoints
from skerry.records.endings import SavedState, packed
from skerry.records.layout import COLUMNS, Arrays
from skerry.records.replicates import feasible_scores
from skerry.records.writer import runs_of
from skerry.runner.messages import ResultChunk
from skerry.runner.opening import OpenOutput
from skerry.runner.progress import Progress

_LOGS = (IMPROVEMENT_LOGS, GENERATION_LOGS, POPULATIONS)


def _place(part: NDArray[Any], whole: NDArray[Any], axis: int, first: int) -> None:
    """Copy a run of demes into its place. NumPy does it several times faster if each run is one element."""
    if part.size:
        rows = math.prod(part.shape[:axis])
        run = np.dtype((np.void, part.nbytes // rows))
        offset = first * whole.strides[axis]
        target = np.ndarray(rows, run, whole.data, offset, (whole.nbytes // rows,))
        target[...] = np.ascontiguousarray(part).reshape(-1).view(run)


def _with_logs(whole: NDArray[Any] | None, part: NDArray[Any], hosted: range, demes: int) -> NDArray[Any]:
    """Add one member's logs to those of the others. Each has cut its own to the length that they need."""
    if whole is None:
        whole = np.zeros((len(part), demes, part.shape[2]), part.dtype)
    if (missing := part.shape[2] - whole.shape[2]) > 0:
        whole = np.pad(whole, [(0, 0), (0, 0), (0, missing)])
    whole[:, hosted.start : hosted.stop, : part.shape[2]] = part
    return whole


def _joined(parts: Sequence[SavedState]) -> SavedState:
    """One ending, from the parts of a group's members in their order."""
    if len(parts) == 1:
        return parts[0]
    by_deme = {name: np.concatenate([part.by_deme[name] for part in parts], 1) for name in parts[0].by_deme}
    return SavedState(parts[0].replicates, by_deme, parts[0].shared)


class ResultCollector:
    """Writes results and checkpoints to the output that has been `opened`, and reports them to `progress`."""

    def __init__(self, opened: OpenOutput, progress: Progress) -> None:
        self._points = opened.points
        self.writer = opened.writer
        self._checkpoints = opened.checkpoints
        self._resumed = opened.saved
        self._progress = progress
        self._partial: dict[tuple[BatchName, int], Arrays] = {}
        self._arrived: Counter[tuple[BatchName, int]] = Counter()
        self._endings: dict[tuple[BatchName, int], dict[int, tuple[SavedState, ...]]] = {}
        """Those of the members that have been heard from, by their first deme."""
        self._spare: Arrays = {}
        """The last arrays that were joined and written. They are reused, since allocating costs more than filling."""
        self._joiner: ImprovementJoiner | None = None
        self._saved = set(opened.saved)
        self._evaluations: int | None = None
        self._under_way: dict[tuple[BatchName, range], int] = {}

    @property
    def evaluations_under_way(self) -> int:
        """Those that saved batches have spent in their unfinished epochs."""
        return sum(self._under_way.values())

    def _join(self, key: tuple[BatchName, int], chunk: ResultChunk) -> Arrays:
        whole = self._partial.setdefault(key, {})
        demes = len(self._points[chunk.task.point].demes)
        for name, part in chunk.arrays.items():
            if name in _LOGS:
                whole[name] = _with_logs(whole.get(name), part, chunk.demes, demes)
                continue
            dimensions = COLUMNS[name].dimensions
            if "deme" not in dimensions:
                whole[name] = part.copy()
                continue
            axis = 1 + dimensions.index("deme")
            if name not in whole:
                shape = (*part.shape[:axis], demes, *part.shape[axis + 1 :])
                spare = self._spare.pop(name, None)
                whole[name] = spare if spare is not None and spare.shape == shape else np.empty(shape, part.dtype)
            _place(part, whole[name], axis, chunk.demes.start)
        return whole

    def _write_logs(self, chunk: ResultChunk, arrays: Arrays, rows: slice) -> None:
        """Join the demes' logs in some rows of a chunk, and write the columns that come of them."""
        index = chunk.task.point
        point = self._points[index]
        replicates = chunk.task.replicates[rows]
        earlier = self.writer.written_evaluations(index, replicates, chunk.epochs.start)
        if not (self._joiner and self._joiner.point is point and self._joiner.replicates >= len(replicates)):
            self._joiner = ImprovementJoiner(point, len(replicates))
        joined = self._joiner.join(arrays[IMPROVEMENT_LOGS][rows], chain(earlier, [arrays["evaluations"][rows]]))
        if GENERATION_LOGS in arrays:
            joined |= join_generations(point, arrays[GENERATION_LOGS][rows])
        # Naming the epochs makes the file grow now, if it has to: a later copy would skip rows that have not begun.
        self.writer.write(index, replicates, chunk.epochs, joined, np.zeros(len(replicates), bool))

    def _keep_endings(self, key: tuple[BatchName, int], chunk: ResultChunk) -> None:
        members = self._endings.setdefault(key, {})
        if len(members) + 1 < len(chunk.task.ranks):
            members[chunk.demes.start] = deepcopy(chunk.endings)  # The message's memory is used again.
            return
        members = self._endings.pop(key) | {chunk.demes.start: chunk.endings}
        point = self._points[chunk.task.point]
        for ending in map(_joined, zip(*(members[first] for first in sorted(members)), strict=True)):
            if calls_users_code(point) or is_worth_saving(ending.by_deme["demes"], point):
                self.writer.appendix.endings.add(chunk.task.point, packed(ending, STATE_VERSION))

    def awaits(self, chunk: ResultChunk) -> bool:
        """Whether other members' parts of this `chunk` are still to come."""
        return ((chunk.task.point, chunk.task.replicates), chunk.serial) in self._partial

    def receive(self, chunk: ResultChunk) -> None:
        """Take in one member's `chunk`, and write it once the parts of all members are in."""
        task = chunk.task
        batch = (task.point, task.replicates)
        arrays = chunk.arrays
        key = (batch, chunk.serial)
        self._under_way.pop((batch, chunk.demes), None)
        if chunk.snapshot:
            self._under_way[batch, chunk.demes] = chunk.evaluations_under_way
            if self._checkpoints:
                self._checkpoints.add(batch, chunk.serial, chunk.demes.start, *chunk.snapshot)
        if chunk.endings:
            self._keep_endings(key, chunk)
        if len(task.ranks) > 1:
            arrays = self._join(key, chunk)
            self._arrived[key] += 1
            if self._arrived[key] < len(task.ranks):
                return
            self._spare = dict(self._partial.pop(key))
            del self._arrived[key]
        if POPULATIONS in arrays:
            arrays = arrays | join_fronts(self._points[task.point], arrays[POPULATIONS])
        finished = 0
        # A replicate that finished after its batch's checkpoint runs again, but its record must not go back in time.
        is_open = self._resumed[batch] if task.saved else np.ones(len(task.replicates), bool)
        # Joining goes through all epochs, so it waits until a replicate ends or is saved.
        is_due = is_open if chunk.snapshot else is_open & chunk.finished
        for start, stop in runs_of(is_due) if IMPROVEMENT_LOGS in arrays else ():
            self._write_logs(chunk, arrays, slice(start, stop))
        for start, stop in runs_of(is_open) if task.saved else [(0, len(task.replicates))]:
            rows = {name: array[start:stop] for name, array in arrays.items() if name not in _LOGS}
            marks = chunk.finished[start:stop]
            self.writer.write(task.point, task.replicates[start:stop], chunk.epochs, rows, marks)
            finished += int(marks.sum())
        if self._checkpoints:
            self._update_checkpoint(self._checkpoints, batch, chunk)
        self._progress.advance(finished, () if chunk.last else self._details(chunk, arrays))

    def _details(self, chunk: ResultChunk, arrays: Arrays) -> Iterator[str]:
        """How far a batch has got. For a lone replicate that includes its evaluations and its best."""
        yield f"epoch {chunk.epochs.stop:,}"
        if self._progress.total > 1:
            return
        task = chunk.task
        if self._evaluations is None:
            earlier = self.writer.written_evaluations(task.point, task.replicates, chunk.epochs.start)
            self._evaluations = sum(int(piece.sum()) for piece in earlier)
        self._evaluations += int(arrays["evaluations"].sum())
        yield counted(self._evaluations + self.evaluations_under_way, "evaluation")
        point = self._points[task.point]
        best = feasible_scores(point, arrays["best_ever_fitness"], arrays.get("best_ever_violation")).max()
        if not point.problem.objectives:
            yield f"best {point.problem.sign * best:.12g}" if best > -np.inf else "nothing feasible yet"

    def _update_checkpoint(self, checkpoints: Checkpoints, batch: BatchName, chunk: ResultChunk) -> None:
        if chunk.snapshot:
            if checkpoints.is_pending(batch):  # The disk is slower than the checkpoints come.
                self.writer.commit()
            self.writer.on_commit(checkpoints.seal(batch, chunk.serial, chunk.epochs.stop))
            self._saved.add(batch)
        elif chunk.last and batch in self._saved:
            self.writer.on_commit(partial(checkpoints.discard, batch))
            self._saved.remove(batch)

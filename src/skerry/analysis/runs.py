"""The finished replicates of a point, each as its best-so-far curve."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skerry.records.replicates import best_scores, feasible_scores
from skerry.records.stored import StoredPoint
from skerry.records.tiles import Snapshot


@dataclass(frozen=True, eq=False)
class Runs:
    """The improvements of all runs lie end to end. A score is a fitness with its sign chosen so that more is better."""

    replicates: NDArray[np.int64]
    """The number of each run."""
    spent: NDArray[np.int64]
    """The evaluations that each run made."""
    best: NDArray[np.float64]
    """Each run's best score, or -inf if it found nothing feasible."""
    owners: NDArray[np.intp]
    """For each improvement, the index of its run."""
    evaluations: NDArray[np.int64]
    scores: NDArray[np.float64]
    is_exact: bool
    """Whether improvements are dated by their own evaluation, and not by the end of their epoch."""
    thinned: int
    """How many runs may lack some improvements."""

    def __len__(self) -> int:
        return len(self.replicates)

    def _counts(self, places: NDArray[np.intp], count: int) -> NDArray[np.intp]:
        """By run and by place from 0 to `count`: how many improvements have their entry of `places` at or before it."""
        cells = np.bincount(self.owners * (count + 1) + places, minlength=len(self) * (count + 1))
        return cells.reshape(len(self), count + 1).cumsum(axis=1)

    def best_within(self, budgets: NDArray[np.float64]) -> NDArray[np.float64]:
        """By run, the best score within each of some ascending `budgets`. A run that has ended keeps its last."""
        counts = self._counts(np.searchsorted(budgets, self.evaluations), len(budgets))
        firsts = counts[:, -1:].cumsum(axis=0) - counts[:, -1:]
        return np.where(counts > 0, np.append(self.scores, -np.inf)[firsts + counts - 1], -np.inf)[:, :-1]

    def hitting_times(self, goals: NDArray[np.float64], budget: float) -> NDArray[np.float64]:
        """By run, the evaluations to reach each of some ascending `goals`, or inf if not within the `budget`."""
        counts = self._counts(np.searchsorted(goals, self.scores, side="right"), len(goals))
        firsts = counts[:, -1:].cumsum(axis=0) - counts[:, -1:]
        times = np.where(counts < counts[:, -1:], np.append(self.evaluations, np.inf)[firsts + counts], np.inf)[:, :-1]
        return np.where(times <= budget, times, np.inf)


_Improvements = tuple[NDArray[np.intp], NDArray[np.int64], NDArray[np.float64]]
"""The row, the evaluations and the score of each."""


def _recorded(record: StoredPoint) -> list[_Improvements]:
    found = []
    for rows in record.spans("improvement_evaluations", "improvement_fitness"):
        fitness = record.read("improvement_fitness", rows)
        row, slot = np.nonzero(~np.isnan(fitness) & record.finished[rows, None])
        evaluations = record.read("improvement_evaluations", rows)[row, slot]
        found.append((row + rows.start, evaluations, record.point.problem.sign * fitness[row, slot]))
    return found


def _from_epochs(record: StoredPoint, best: NDArray[np.float64]) -> tuple[list[_Improvements], NDArray[np.int64]]:
    """The improvements that the ends of epochs show, and each row's evaluations. The best ever counts at the last."""
    spent = np.zeros(len(best), np.int64)
    so_far = np.full(len(best), -np.inf)
    found = []
    for tile in Snapshot(record).tiles("best_fitness", "violation", "evaluations"):
        scores = feasible_scores(record.point, tile.data["best_fitness"], tile.data.get("violation")).max(axis=2)
        scores = np.maximum.accumulate(np.column_stack([so_far[tile.rows], scores]), axis=1)
        evaluations = spent[tile.rows, None] + tile.data["evaluations"].sum(axis=2).cumsum(axis=1)
        row, epoch = np.nonzero((scores[:, 1:] > scores[:, :-1]) & record.finished[tile.rows, None])
        found.append((row + tile.rows.start, evaluations[row, epoch], scores[row, epoch + 1]))
        so_far[tile.rows] = scores[:, -1]
        spent[tile.rows] = evaluations[:, -1]
    rows = np.flatnonzero((best > so_far) & record.finished)
    return [*found, (rows, spent[rows], best[rows])], spent


def runs_of_point(record: StoredPoint) -> Runs:
    """Read the finished replicates in a `record`."""
    finished = record.finished
    is_exact = "improvement_fitness" in record
    if is_exact:
        found = _recorded(record)
        spent = record["total_evaluations"]
    else:
        found, spent = _from_epochs(record, best_scores(record))
    nothing = (np.zeros(0, np.intp), np.zeros(0, np.int64), np.zeros(0))
    rows, evaluations, scores = map(np.concatenate, zip(nothing, *found, strict=True))
    order = np.argsort(rows, kind="stable")
    best = np.full(len(finished), -np.inf)
    np.maximum.at(best, rows, scores)
    return Runs(
        replicates=np.flatnonzero(finished) + record.replicates.start,
        spent=spent[finished],
        best=best[finished],
        owners=(finished.cumsum() - 1)[rows[order]],
        evaluations=evaluations[order],
        scores=scores[order],
        is_exact=is_exact,
        thinned=int(record["improvements_thinned"][finished].sum()) if is_exact else 0,
    )

"""The analysis of one point."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.analysis.intervals import Estimates, expected_running_time, mean_of, rate_of
from skerry.analysis.runs import Runs, runs_of_point
from skerry.experiment.point import Point
from skerry.experiment.target import least_score
from skerry.records.capacity import wants_generations
from skerry.records.layout import GENERATION_COLUMNS
from skerry.records.replicates import Moments, as_fitness, count_reasons, epoch_sums, unmigrated_share
from skerry.records.stored import StoredPoint
from skerry.records.tiles import Snapshot

ESTIMATES = ("success_rate", "ert", "mean_best_fitness")
_FINAL_STOPS = ("target", "converged")
"""More evaluations would not have changed what such a run is judged by."""


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


@dataclass(frozen=True, kw_only=True, eq=False)
class PointAnalysis:
    """The finished replicates of one point. A value that does not exist is None, and `notes` says why."""

    number: int
    """Its place among the points of all the files."""
    file: Path
    index: int
    """Its place in its file."""
    point: Point
    runs: Runs
    target: float | None
    budget: float
    """The evaluations of a run that count. It is infinite if all do."""
    stop_reasons: Mapping[str, int]
    cut_off: NDArray[np.int64]
    """The evaluations of those runs that a limit ended."""
    migrations: Moments
    restarts: Moments
    unmigrated: float
    """The share of the runs that could have migrated, but ended first."""
    generations: Mapping[str, NDArray[Any]] | None
    """If they were recorded: `generation_number`, and the `Estimates` of each other column at those."""

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.point.settings

    @property
    def problem_key(self) -> tuple[str, ...]:
        """Equal for points with the same problem. The fingerprint of a user's function has only its length."""
        problem = self.point.problem
        keys = ("function", "constraints", "data") if problem.kind == "python" else ()
        return problem.fingerprint, problem.goal, *(repr(self.settings.get(f"problem.{key}")) for key in keys)

    @cached_property
    def spent(self) -> NDArray[np.float64]:
        """By run, its evaluations within the budget."""
        return np.minimum(self.runs.spent, self.budget, dtype=np.float64)

    @cached_property
    def scores(self) -> NDArray[np.float64]:
        """By run, its best score within the budget."""
        return self.runs.best_within(np.array([self.budget]))[:, 0]

    @cached_property
    def hitting_times(self) -> NDArray[np.float64] | None:
        """By run, its evaluations to the target, or inf."""
        if self.target is None:
            return None
        return self.runs.hitting_times(np.array([least_score(self.point.problem.sign, self.target)]), self.budget)[:, 0]

    @cached_property
    def _estimates(self) -> dict[str, Estimates]:
        found = dict.fromkeys(ESTIMATES, np.full(3, np.nan))
        if len(self.runs):
            found["mean_best_fitness"] = mean_of(as_fitness(self.point, self.scores))
        if len(self.runs) and self.hitting_times is not None:
            found["success_rate"] = rate_of(np.isfinite(self.hitting_times))
            if self.spent.any():
                found["ert"] = expected_running_time(self.hitting_times[:, None], self.spent)[:, 0]
        return found

    def estimate(self, name: str) -> tuple[float | None, float | None, float | None]:
        """The value of one of the `ESTIMATES` by its `name`, and the two ends of its interval."""
        value, low, high = map(_finite, self._estimates[name])
        return value, low, high

    @property
    def success_rate(self) -> float | None:
        return self.estimate("success_rate")[0]

    @property
    def ert(self) -> float | None:
        """The expected running time: the evaluations to the target, if a run that fails is started again."""
        return self.estimate("ert")[0]

    @property
    def mean_best_fitness(self) -> float | None:
        """The mean best-so-far, over the runs that have a feasible one."""
        return self.estimate("mean_best_fitness")[0]

    @property
    def feasible_runs(self) -> int:
        return int(np.count_nonzero(self.scores > -np.inf))

    def _notes(self) -> Iterator[str]:
        point = self.point
        runs = self.runs
        if not len(runs):
            yield "No replicate has finished."
            return
        if self.target is None:
            yield "There is no target, so no success rate or expected running time. Give one with --target."
        elif not self.success_rate:
            yield "No run reached the target, so the expected running time is infinite."
        if not runs.spent.any():
            yield "The algorithm makes no evaluations, so there is no running time."
        elif not runs.is_exact:
            yield (
                "The best so far was recorded only at the ends of epochs, so running times come out too long, and the "
                "best within a budget too poor. For exact values, run it again with record.improvements = true."
            )
        if runs.thinned:
            yield "Some runs had too many improvements to keep, so their curves lag a little, except at problem.target."
        if self.feasible_runs < len(runs):
            yield "Some runs have no feasible solution by then. The mean leaves them out, and the tests rank them last."
        if math.isfinite(self.budget) and np.any(self.cut_off < self.budget):
            yield "Some runs were stopped short of the budget, and count with what they had reached."
        is_beyond = self.target is not None and point.problem.sign * (self.target - (point.target or 0)) > 0
        if is_beyond and "target" in self.stop_reasons:
            yield "Some runs stopped at their own target, which is easier than this one, and so may count as failures."

    @property
    def notes(self) -> list[str]:
        return list(self._notes())

    def to_json(self) -> dict[str, Any]:
        found = {"point": self.number, "file": str(self.file), "index": self.index, "settings": self.settings}
        found |= {"replicates": len(self.runs), "feasible_runs": self.feasible_runs, "target": self.target}
        for name in ESTIMATES:
            value, low, high = self.estimate(name)
            found |= {name: value, f"{name}_interval": None if low is None else [low, high]}
        return found | {
            "mean_evaluations": Moments.of(self.spent).mean,
            "mean_migrations": self.migrations.mean,
            "mean_restarts": self.restarts.mean,
            "stop_reasons": self.stop_reasons,
            "exact": self.runs.is_exact,
            "notes": self.notes,
        }


def _by_generation(record: StoredPoint) -> dict[str, NDArray[Any]]:
    """Means over the runs, at the generations that all have sampled. A run that has ended counts with its last."""
    numbers = record["generation_number"][record.finished]
    last = numbers.argmax(axis=1)[:, None]
    steps = np.maximum(numbers[:, 1:2], 1)
    common = np.arange(0, numbers.max() + steps.max(), steps.max()).clip(max=numbers.max())
    slots = np.minimum(-(-common // steps), last)
    return {
        name: mean_of(np.take_along_axis(record[name][record.finished], slots, 1)) if column.dtype == "<f8" else common
        for name, column in GENERATION_COLUMNS.items()
    }


def analyze_point(record: StoredPoint, file: Path, number: int, target: float | None, budget: float) -> PointAnalysis:
    """Read all that an analysis needs of a point.

    Args:
        record: What the file has of it.
        file: Its file.
        number: Its place among the points of all the files.
        target: In place of the point's own.
        budget: The evaluations that count.
    """
    point = record.point
    snapshot = Snapshot(record)
    runs = runs_of_point(record)
    reasons = record["stop_reason"][record.finished]
    migrations = epoch_sums(snapshot, "migrated")[record.finished]
    has_generations = len(runs) and wants_generations(point) and "generation_number" in record
    return PointAnalysis(
        number=number,
        file=file,
        index=record.index,
        point=point,
        runs=runs,
        target=point.target if target is None else target,
        budget=budget,
        stop_reasons=count_reasons(reasons),
        cut_off=runs.spent[~np.isin(reasons, np.array(_FINAL_STOPS, "S"))],
        migrations=Moments.of(migrations),
        restarts=Moments.of(epoch_sums(snapshot, "restarted")[record.finished]),
        unmigrated=unmigrated_share(point, migrations),
        generations=_by_generation(record) if has_generations else None,
    )

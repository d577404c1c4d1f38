"""One point of a results file, in brief: progress, quality and the best solution."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.display import Result, Table, counted, epoch_table, without_nan
from skerry.encodings.kinds import encoding_of
from skerry.experiment.operators import users_operators
from skerry.experiment.point import Point
from skerry.problems.solutions import describe
from skerry.records.front_summary import FrontSummary, References, reference_points, summarise_front
from skerry.records.replicates import (
    Moments,
    as_fitness,
    best_scores,
    count_reasons,
    epoch_sums,
    feasible_scores,
    unmigrated_share,
)
from skerry.records.stored import StoredPoint
from skerry.records.tiles import Snapshot

_SUMMED = {"evaluations": "evaluations", "migrations": "migrated", "restarts": "restarted"}
AVERAGED = ("best_fitness", *_SUMMED)
_LONGEST_SOLUTION = 1000
_LARGEST_IN_FULL = 1e20  # Past any sum in 64-bit integers.
_NO_MIGRATION = "No migration took place: every finished replicate ended before its first."
STOPS = {
    "epochs": "ran all epochs",
    "converged": "ended when nothing could change any more",
    "target": "reached the target",
    "evaluations": "spent the budget of evaluations",
    "stagnation": "stagnated",
    "function": "stopped by the stop function",
    "exhausted": "tried every solution",
}


def _number(value: float) -> str:
    """Twelve digits hide rounding errors, but no digit before the point is dropped."""
    if not 1e11 <= abs(value) < _LARGEST_IN_FULL:
        return f"{value:.12g}"
    return f"{value:.0f}" if value.is_integer() else str(value)


def abridged(value: object, longest: int = 80) -> str:
    """A `value` as text, cut after `longest` characters: a genome, a list or a user's text may be of any length."""
    text = "-" if value is None else _number(value) if isinstance(value, float) else str(value)
    return text if len(text) <= longest else f"{text[:longest]}... ({len(text):,} characters)"


def setup_sentence(point: Point) -> str:
    """The problem and the islands of a `point`, in a line."""
    info = point.problem
    migration = point.migration
    count = len(point.demes)
    blocks = f" in {info.blocks.count:,} blocks" if info.blocks else ""
    sizes = " to ".join(f"{size:,}" for size in sorted({point.sizes.min(), point.sizes.max()}))
    titles = ", ".join(dict.fromkeys(deme.algorithm.title for deme in point.designs))
    goals = ", ".join(f"{goal}imised" for goal in info.objectives or [info.goal])
    graph = migration.topology or f"{len(migration.edges):,} given edges"
    moves = f"{graph}, {counted(migration.migrants, 'migrant')} per edge"
    return (
        f"Problem: {info.kind}, {encoding_of(info).describe_length()}{blocks}, {goals}. "
        f"{titles}: {counted(count, 'deme')} of {sizes}, "
        f"{moves if len(migration.usable_edges) else 'no migration'}; seed {point.seed}."
    )


def _search_sentence(point: Point) -> str:
    """What `search` has the demes run."""
    demes = [
        f"{design.algorithm.title} in {counted(point.demes.count(design), 'deme')} of {design.size:,}, "
        + (f"{counted(design.generations, 'generation')} per epoch" if design.generations else "to convergence")
        for design in point.designs[:4]
    ]
    restarts = ""
    if point.restart:
        restarts = f"; all demes restart after {counted(point.restart, 'epoch')} without improvement"
    return f"The search runs {'; '.join(demes)}{'; and more' * (len(point.designs) > 4)}{restarts}."


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PointSummary(Result):
    """One point. Arrays run over epochs, and average the replicates that have got that far."""

    index: int
    point: Point
    replicates: int
    """How many the file has allocated."""
    finished: int
    in_progress: int
    """Unfinished replicates that have completed an epoch."""
    stop_reasons: Mapping[str, int]
    """How many finished replicates stopped for each reason."""
    replicates_by_epoch: NDArray[np.int64]
    quality: NDArray[np.float64] | None
    """The fraction of correct blocks in the demes' best genomes. None if the problem has no blocks."""
    epoch_best_fitness: NDArray[np.float64]
    """The best of all demes at the end of the epoch. With constraints, over the replicates whose best is feasible."""
    feasible_share: NDArray[np.float64] | None
    """With constraints: the share of the replicates whose best is feasible."""
    least_violation: NDArray[np.float64] | None
    """With constraints: the least of all demes."""
    mean_fitness: NDArray[np.float64]
    generations: NDArray[np.float64]
    """Of one deme. A replicate that has ended counts as 0."""
    evaluations: int
    """In all replicates' completed epochs, as are the next two."""
    migrations: int
    """The epochs that began with one."""
    restarts: int
    per_replicate: Mapping[str, Moments]
    """Over the finished replicates: their feasible `best_fitness`, `evaluations`, `migrations` and `restarts`."""
    unmigrated: float
    """The share of the finished replicates that could have migrated, but ended first."""
    unconverged: int
    """How many times a deme that was to converge in an epoch stopped at `ga.max_generations` instead."""
    best_fitness: float | None
    """The best ever evaluated, in any replicate. Like the next two, None until something has been."""
    best_genome: str | None
    """Zeros and ones, bit 0 first; or numbers with spaces between them."""
    best_replicate: int | None
    violation: float | None
    """By how much the best genome breaks the constraints. None if there are none."""
    front: FrontSummary | None = None
    """With several objectives. Every fitness above is then the first of them."""

    @property
    def feasible(self) -> bool | None:
        """Whether the best genome meets the constraints and is not ruled out by an infinite fitness."""
        if self.front and self.best_fitness is not None:
            return len(self.front.objectives) > 0
        return None if self.best_fitness is None else not self.violation and math.isfinite(self.best_fitness)

    @cached_property
    def solution(self) -> Mapping[str, Any] | None:
        """The best genome in the problem's own terms."""
        if self.best_genome is None:
            return None
        return describe(self.point, encoding_of(self.point.problem).from_text([self.best_genome])[0], self.best_fitness)

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.point.settings

    @property
    def calls_before_run(self) -> int:
        """The calls of a user's function that were spent on estimating p or on tabulating it."""
        return int(self.point.problem.details.get("calls_before_run", 0))

    @property
    def notes(self) -> list[str]:
        """The reason for each value that is None, and any warning."""
        reasons = {
            "There is no quality, because the problem is not a sum over known blocks.": self.quality is None,
            "There is no best solution, because no evaluation has been saved yet.": self.best_fitness is None,
            _NO_MIGRATION: self.unmigrated == 1,
        }
        return [reason for reason, applies in reasons.items() if applies]

    def sections(self) -> Iterable[str | Table]:
        chosen = [_search_sentence(self.point)] if self.settings["preset"] == "search" else []
        if operators := dict.fromkeys(users_operators(self.settings)):
            chosen.append(f"Your operators: {', '.join(f'{key} = {name}' for key, name in operators)}.")
        yield "\n".join([setup_sentence(self.point), *chosen, self._progress()])
        if self.unmigrated == 1:
            yield _NO_MIGRATION
        if self.unconverged:
            yield (
                f"In {counted(self.unconverged, 'case')} a deme's epoch ended unconverged, at ga.max_generations = "
                f"{abridged(self.settings['ga.max_generations'])}. Raise it to let them converge."
            )
        if len(self.generations):
            yield self._epochs()
        if self.solution is None:
            yield "No epoch has been completed yet. Work within an epoch is in the checkpoints, for --resume."
        elif self.front and self.feasible:
            yield from self.front.sections()
        else:
            if not self.feasible:
                yield self._infeasibility()
            found = {"fitness": self.best_fitness, **self.solution}
            if self.point.problem.encoding == "bits":
                found["genome"] = self.best_genome
            lines = [
                f"  {name.replace('_', ' ')}: {abridged(value, _LONGEST_SOLUTION)}" for name, value in found.items()
            ]
            yield "\n".join([f"Best solution{f' (replicate {self.best_replicate})' * (self.replicates > 1)}", *lines])

    def describe_mean(self, name: str) -> str:
        """The entry `name` of `per_replicate`, as text."""
        moments = self.per_replicate[name]
        return f"{moments}" + f" in the {moments.count:,} feasible" * (0 < moments.count < self.finished)

    def _infeasibility(self) -> str:
        if self.violation:
            return f"No feasible solution was found. The one below breaks the constraints least, by {self.violation:g}."
        if self.front:
            return "No feasible solution was found: every genome that was kept has an infinite objective."
        return f"No feasible solution was found: every genome that was tried has the fitness {self.best_fitness}."

    def _epochs(self) -> Table:
        columns: dict[str, NDArray[Any] | None] = {
            "replicates": self.replicates_by_epoch if self.in_progress else None,
            "quality": self.quality,
            f"best{' feasible' * self.point.problem.is_constrained} fitness": without_nan(self.epoch_best_fitness),
            "share feasible": self.feasible_share,
            "least violation": self.least_violation,
            "mean fitness": self.mean_fitness,
            "generations": self.generations,
        }
        title = "At the end of each epoch" + ", averaged over replicates" * (self.finished + self.in_progress > 1)
        title += "; the fitness is the first objective" * bool(self.front)
        return epoch_table(title, columns)

    def _progress(self) -> str:
        stops = ", ".join(f"{count:,} {STOPS.get(reason, reason)}" for reason, count in self.stop_reasons.items())
        before = self.calls_before_run
        means = "; ".join(f"{name.replace('_', ' ')} {self.describe_mean(name)}" for name in self.per_replicate)
        return (
            f"Replicates: {self.finished:,} of {self.replicates:,} finished"
            + f" ({stops})" * bool(stops)
            + f", {self.in_progress:,} in progress" * bool(self.in_progress)
            + f".\nEvaluations: {self.evaluations:,}"
            + " in all replicates" * (self.replicates > 1)
            + f", and {before:,} calls before the run to study the function" * bool(before)
            + f". Migrations: {self.migrations:,}. Restarts: {self.restarts:,}."
            + f"\nA finished replicate, as mean ± standard deviation: {means}." * (self.finished > 1)
        )

    def to_json(self) -> dict[str, Any]:
        stored = [field.name for field in fields(self) if field.name not in ("point", "front")]
        return (
            {"front": self.front and self.front.to_json()}
            | {
                name: getattr(self, name)
                for name in ["settings", *stored, "feasible", "solution", "notes", "calls_before_run"]
            }
            | {"per_replicate": {name: asdict(moments) for name, moments in self.per_replicate.items()}}
        )

    __repr__ = Result.__str__


def _best(record: StoredPoint) -> dict[str, Any]:
    """The fields of a summary that concern the best solution. Of equals, the first is taken."""
    point = record.point
    leaders = []
    sign = point.problem.sign
    for rows in record.spans("best_ever_fitness"):
        merit = np.where(record.begun(rows)[:, None], sign * record.read("best_ever_fitness", rows), np.nan)
        violation = record.read("best_ever_violation", rows) if point.problem.is_constrained else np.zeros_like(merit)
        if len(evaluated := np.flatnonzero(~np.isnan(merit))):
            least = evaluated[violation.ravel()[evaluated] == violation.ravel()[evaluated].min()]
            row, deme = np.unravel_index(least[merit.ravel()[least].argmax()], merit.shape)
            leaders.append((-float(violation[row, deme]), float(merit[row, deme]), rows.start + int(row), int(deme)))
    if not leaders:
        return dict.fromkeys(["best_fitness", "best_genome", "best_replicate", "violation"])
    slack, score, *place = max(leaders, key=lambda leader: leader[:2])
    encoding = encoding_of(point.problem)
    genome = encoding.decode(record.read("best_ever_genome", tuple(place)))
    return {
        "best_fitness": sign * score,
        "best_genome": encoding.to_text(genome),
        "best_replicate": record.replicates[place[0]],
        "violation": abs(slack) if point.problem.is_constrained else None,
    }


def summarise_point(record: StoredPoint, references: References | None = None) -> PointSummary:
    """The summary of the point in a `record`. Its front, if any, is measured from these `references` or its own."""
    point = record.point
    goals = point.problem.objectives
    snapshot = Snapshot(record)
    caps = np.array([deme.max_generations if deme.generations is None else np.inf for deme in point.demes])
    reached = np.zeros(snapshot.epochs, np.int64)
    quality, best, feasible, violation, mean, generations = np.zeros((6, snapshot.epochs))
    unconverged = 0
    for tile in snapshot.tiles("correct", "best_fitness", "violation", "mean_fitness", "generations", "converged"):
        data = tile.data
        epochs = tile.epochs
        reached[epochs] += tile.valid.sum(axis=0)
        if "correct" in data:
            quality[epochs] += data["correct"].sum(axis=0, dtype=np.uint32).mean(axis=(1, 2))
        counts = tile.valid
        if "violation" in data:
            violation[epochs] += data["violation"].min(axis=2).sum(axis=0)
            counts = counts & (data["violation"] == 0).any(axis=2)
        feasible[epochs] += counts.sum(axis=0)
        scores = feasible_scores(point, data["best_fitness"], data.get("violation")).max(axis=2)
        best[epochs] += point.problem.sign * scores.sum(axis=0, where=counts)
        mean[epochs] += data["mean_fitness"].sum(axis=0).mean(axis=1)
        generations[epochs] += data["generations"].sum(axis=0).mean(axis=1)
        unconverged += int(np.count_nonzero((data["generations"] >= caps) & (data["converged"] == 0)))
    sums = {name: epoch_sums(snapshot, column) for name, column in _SUMMED.items()}
    by_replicate = {"best_fitness": as_fitness(point, best_scores(record)), **sums}
    is_constrained = point.problem.is_constrained
    return PointSummary(
        index=record.index,
        point=point,
        replicates=len(snapshot.finished),
        finished=int(snapshot.finished.sum()),
        in_progress=int(np.count_nonzero(record.begun(slice(None)) & ~snapshot.finished)),
        stop_reasons=count_reasons(record["stop_reason"][snapshot.finished]),
        replicates_by_epoch=reached,
        quality=quality / reached if "correct" in record else None,
        epoch_best_fitness=best / np.where(feasible > 0, feasible, np.nan),
        feasible_share=feasible / reached if is_constrained else None,
        least_violation=violation / reached if is_constrained else None,
        mean_fitness=mean / reached,
        generations=generations / reached,
        evaluations=int(sums["evaluations"].sum()),
        migrations=int(sums["migrations"].sum()),
        restarts=int(sums["restarts"].sum()),
        per_replicate={name: Moments.of(values[snapshot.finished]) for name, values in by_replicate.items()},
        unmigrated=unmigrated_share(point, sums["migrations"][snapshot.finished]),
        unconverged=unconverged,
        front=summarise_front(record, (references or reference_points([record]))[goals]) if goals else None,
        **_best(record),
    )

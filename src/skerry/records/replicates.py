"""What each replicate of a point has reached and spent, as summaries and analyses report it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.display import listed_briefly
from skerry.experiment.point import Point
from skerry.records.stored import StoredPoint
from skerry.records.tiles import Snapshot


@dataclass(frozen=True)
class Moments:
    """The mean and the sample standard deviation of some values. Each is None if there are too few for it."""

    mean: float | None
    sd: float | None
    count: int

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Moments":
        """The moments of those `values` that are not NaN."""
        known = values[~np.isnan(values)]
        mean = float(known.mean()) if len(known) else None
        return cls(mean, float(known.std(ddof=1)) if len(known) > 1 else None, len(known))

    def __str__(self) -> str:
        if self.mean is None:
            return "-"
        return rounded(self.mean, 5) + (f" ± {rounded(self.sd, 2)}" if self.sd else "")


def rounded(value: float, digits: int) -> str:
    """A `value` with so many significant `digits`, or with all those before its point."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:,.{digits}g}"


def feasible_scores(point: Point, fitness: NDArray[np.float64], violation: NDArray[Any] | None) -> NDArray[np.float64]:
    """Turn a `fitness` of a `point` so that more is better. It is -inf where unknown, or where it has a `violation`."""
    is_feasible = ~np.isnan(fitness) if violation is None else violation == 0
    return np.where(is_feasible, point.problem.sign * fitness, -np.inf)


def best_scores(record: StoredPoint) -> NDArray[np.float64]:
    """For each replicate in a `record`, the best of its demes' `feasible_scores`."""
    best = np.empty(len(record.finished))
    for rows in record.spans("best_ever_fitness"):
        violation = record.read("best_ever_violation", rows) if record.point.problem.is_constrained else None
        best[rows] = feasible_scores(record.point, record.read("best_ever_fitness", rows), violation).max(axis=1)
    return best


def as_fitness(point: Point, scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """The fitness that has these `scores` at a `point`, and NaN where nothing feasible was found."""
    return np.where(scores > -np.inf, point.problem.sign * scores, np.nan)


def epoch_sums(snapshot: Snapshot, name: str) -> NDArray[np.int64]:
    """For each replicate in a `snapshot`, the sum of the dataset `name` over its epochs. It is 0 if there is none."""
    sums = np.zeros(len(snapshot.finished), np.int64)
    for tile in snapshot.tiles(name) if name in snapshot.record else ():
        sums[tile.rows] += tile.data[name].reshape(len(tile.valid), -1).sum(axis=1, dtype=np.int64)
    return sums


def count_reasons(reasons: NDArray[np.bytes_]) -> dict[str, int]:
    """How often each of some stop `reasons` occurs, the commonest first."""
    return {reason.decode(): count for reason, count in Counter(reasons.tolist()).most_common()}


def describe_reasons(counts: Mapping[str, int]) -> str:
    """The `counts` of stop reasons, as a table's cell."""
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.items()) or "-"


def unmigrated_share(point: Point, migrations: NDArray[np.int64]) -> float:
    """The share of the replicates with these `migrations` that had none, although their `point` has edges for them."""
    return float(np.mean(migrations == 0)) if len(migrations) and len(point.migration.usable_edges) else 0.0


def migration_warnings(swept: Sequence[str], shares: Mapping[int, float]) -> list[str]:
    """Say where the `swept` keys of migration had little or no effect, from each point's unmigrated `shares`."""
    keys = ", ".join(key for key in swept if key.startswith("migration.") or key == "ga.generations")
    remedy = "To migrate sooner, lower ga.generations."
    warnings = []
    if keys and (never := [index for index, share in shares.items() if share == 1]):
        warnings.append(
            f"{keys} never came into play at {listed_briefly('point', never)}: every replicate ended before its first "
            f"migration, so migration explains no difference there. {remedy}"
        )
    if keys and (seldom := [index for index, share in shares.items() if 0.5 <= share < 1]):
        warnings.append(
            f"{keys} seldom came into play at {listed_briefly('point', seldom)}: at least half the replicates ended "
            f"before their first migration. {remedy}"
        )
    return warnings

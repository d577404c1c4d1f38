"""Verdicts, and what every comparison of one point has in common."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal

from skerry.display import Result, Table
from skerry.experiment.point import Point

Basis = Literal["exact", "approximate"]


class Verdict(StrEnum):
    """In rising order of precedence: a file's verdict is the last of these that any point has."""

    NO_MODEL = "no-model"
    AGREES = "agrees"
    INCONCLUSIVE = "inconclusive"
    DISAGREES = "disagrees"

    @property
    def exit_code(self) -> int:
        return {"agrees": 0, "disagrees": 1, "no-model": 2, "inconclusive": 3}[self]


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """Of `verdicts`, the one that takes precedence."""
    return max(verdicts, key=list(Verdict).index)


@dataclass(frozen=True, kw_only=True, eq=False)
class PointComparison(Result):
    """One point's records against its model. Each check subclasses it; an unchecked point uses the class itself."""

    point: Point
    """What the records were compared with, after any overrides."""
    verdict: Verdict
    replicates: int
    """How many finished replicates were used."""
    basis: Basis | None = None
    p_value: float | None = None
    """For this point alone, with all its tests combined. It is compared with the point's share of alpha."""
    largest_gap: float | None = None
    """The largest absolute difference between an observed and a predicted value."""
    notes: tuple[str, ...] = ()
    """Whole sentences that explain the verdict, and the reason for each value that is None."""

    def sections(self) -> Iterable[str | Table]:
        facts = [
            *([f"{self.basis} basis"] if self.basis else []),
            f"{self.replicates:,} replicate{'s' * (self.replicates != 1)}",
            *([] if self.largest_gap is None else [f"largest gap {self.largest_gap:.4f}"]),
            *([] if self.p_value is None else [f"p-value {self.p_value:.3g}"]),
        ]
        yield f"{self.verdict.capitalize()} ({', '.join(facts)})."
        yield from self.notes
        yield from self.details()

    def details(self) -> Iterable[str | Table]:
        """The check's own paragraphs and tables."""
        return ()

    def to_json(self) -> dict[str, Any]:
        shared = ("verdict", "basis", "p_value", "largest_gap", "replicates", "notes")
        return {"settings": self.point.settings, **{name: getattr(self, name) for name in shared}}

"""What every model's prediction has in common."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from skerry.display import Result, Table
from skerry.experiment.point import Point


@dataclass(frozen=True, kw_only=True, eq=False)
class PointPrediction(Result):
    """The prediction for one point. Each model subclasses it; a point with no model uses the class itself."""

    point: Point
    model: str | None = None
    """The model's name. None if no model covers the point, and then `notes` says why."""
    method: str | None = None
    """How the numbers were computed."""
    notes: tuple[str, ...] = ()
    """Whole sentences, among them the reason for each value that is None."""

    def sections(self) -> Iterable[str | Table]:
        if self.model is not None:
            yield f"Model: {self.model}. Method: {self.method}."
        yield from self.details()
        yield from self.notes

    def details(self) -> Iterable[str | Table]:
        """The model's own paragraphs and tables."""
        return ()

    def headline(self) -> dict[str, float | None]:
        """A few named values, for this point's row in the table of a sweep."""
        return {}

    def to_json(self) -> dict[str, Any]:
        return {"settings": self.point.settings, "model": self.model, "method": self.method, "notes": self.notes}

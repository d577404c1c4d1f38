"""Comparing a results file with theory. Each point goes to its model's check, and the points share alpha."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import ArrayLike

from skerry.checker.defaults import ALPHA, TOLERANCE
from skerry.checker.overrides import modelled_point
from skerry.checker.verdict import PointComparison, Verdict, worst
from skerry.display import Result, Table, point_title
from skerry.errors import InputError, NoModelError
from skerry.experiment.callbacks import Callbacks, IslandStatistics
from skerry.experiment.coverage import cut_short
from skerry.experiment.point import Point
from skerry.experiment.source import Overrides, parse_overrides
from skerry.records.reader import PointRecord, Results, ResultsSource, open_results
from skerry.theory.prediction import MOST_DETAILED, covering_model, no_model_note


@dataclass(frozen=True)
class Comparison(Result):
    """A verdict on each point of the sweep."""

    points: tuple[PointComparison, ...]
    swept: tuple[str, ...]
    alpha: float
    """The probability of a false alarm anywhere in the file. The points that a model covers share it equally."""
    tolerance: float
    complete: bool
    """Whether the run had finished."""

    @property
    def verdict(self) -> Verdict:
        """The worst verdict of any point that a model covers."""
        return worst(compared.verdict for compared in self.points)

    def sections(self) -> Iterable[str | Table]:
        if len(self.points) == 1:
            yield from self.points[0].sections()
            return
        verdicts = Counter(compared.verdict for compared in self.points)
        counts = ", ".join(f"{verdict}: {count:,}" for verdict, count in verdicts.items())
        yield f"{self.verdict.capitalize()} ({counts})."
        yield self._summary()
        detailed = list(range(len(self.points)))
        if len(self.points) > MOST_DETAILED:
            firsts = {self.points[index].verdict: index for index in reversed(detailed)}
            detailed = sorted(firsts.values())
            yield "The first point with each verdict follows; --json has them all."
        for index in detailed:
            yield point_title(index, self.points[index].point.settings, self.swept)
            yield from self.points[index].sections()

    def _summary(self) -> Table:
        rows = [
            [index, *map(one.point.settings.get, self.swept), one.verdict, one.basis, one.largest_gap, one.p_value]
            for index, one in enumerate(self.points)
        ]
        return Table("Points", ["point", *self.swept, "verdict", "basis", "largest gap", "p-value"], rows)

    def to_json(self) -> dict[str, Any]:
        top = {name: getattr(self, name) for name in ("verdict", "alpha", "tolerance", "complete")}
        return {**top, "points": [compared.to_json() for compared in self.points]}


def _objection(record: PointRecord, point: Point) -> NoModelError | None:
    try:
        covering_model(point)
    except NoModelError as error:
        return error
    # A stopping rule that cut the run short biases its records, even if an override removes it from the model.
    return NoModelError(reason) if (reason := cut_short(record.point)) else None


def _unchecked(record: PointRecord, point: Point, verdict: Verdict, note: str) -> PointComparison:
    return PointComparison(point=point, verdict=verdict, replicates=int(record.finished.sum()), notes=(note,))


def _check(record: PointRecord, point: Point, alpha: float, tolerance: float) -> PointComparison:
    if not record.finished.any():
        return _unchecked(record, point, Verdict.INCONCLUSIVE, "No replicate has finished, so nothing can be compared.")
    compared: PointComparison
    try:
        if covering_model(point) == "ruin":
            from skerry.checker import ruin

            compared = ruin.check_point(record, point, alpha, tolerance)
        else:
            from skerry.checker import populations

            compared = populations.check_point(record, point, alpha)
    except NoModelError as error:
        return _unchecked(record, point, Verdict.NO_MODEL, no_model_note(error))
    if compared.replicates < point.replicates:
        note = (
            f"The file is partial: this uses the {compared.replicates:,} finished replicates of {point.replicates:,}."
        )
        return replace(compared, notes=(note, *compared.notes))
    return compared


def compare(
    results: ResultsSource,
    *,
    overrides: Overrides = None,
    alpha: float = ALPHA,
    tolerance: float = TOLERANCE,
    migration_probability: Callable[[IslandStatistics], float] | None = None,
    edge_probability: Callable[[IslandStatistics], ArrayLike] | None = None,
) -> Comparison:
    """Compare results, or the finished part of them, with the theory that covers each point.

    Args:
        results: A results file's path, or open `Results`.
        overrides: Settings to change in the model, as a mapping or a list of "key=value". The records are not changed.
        alpha: The probability of a false alarm anywhere in the file.
        tolerance: The gap in quality that is allowed where the model is only approximate.
        migration_probability: The function that `run` was given. The exact chain needs it to depend on the state alone.
        edge_probability: Likewise.
    """
    if not 0 < alpha < 1:
        raise InputError(f"alpha = {alpha}: give a probability above 0 and below 1, such as 0.001.")
    if not 0 <= tolerance <= 1:
        raise InputError(f"tolerance = {tolerance}: give a gap in quality from 0 to 1, such as 0.15.")
    changes = parse_overrides(overrides)
    callbacks = Callbacks(migration_probability, edge_probability)
    with nullcontext(results) if isinstance(results, Results) else open_results(results) as file:
        modelled = [(record, callbacks.given_to_model(modelled_point(record, changes))) for record in file.points]
        objections = [_objection(record, point) for record, point in modelled]
        share = alpha / max(1, objections.count(None))
        points = tuple(
            _check(record, point, share, tolerance)
            if objection is None
            else _unchecked(record, point, Verdict.NO_MODEL, no_model_note(objection))
            for (record, point), objection in zip(modelled, objections, strict=True)
        )
        return Comparison(points, file.swept, alpha, tolerance, file.complete)

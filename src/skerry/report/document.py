"""The report on a comparison, and the figures of a prediction: which figures and tables they have, in what order."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from skerry.checker.comparison import Comparison
from skerry.checker.outcome import Verdict
from skerry.checker.overrides import changed_settings
from skerry.checker.populations.result import ExactComparison
from skerry.checker.ruin.result import RuinComparison
from skerry.checker.verdict import PointComparison
from skerry.display import Table, point_title
from skerry.errors import InputError
from skerry.outputs import PathLike, check_outputs, write_outputs
from skerry.records.point_summary import abridged, setup_sentence
from skerry.records.reader import ResultsSource, open_results
from skerry.records.summary import show
from skerry.records.tiles import selected, spread
from skerry.report import exact, ruin
from skerry.report.chart import Chart, Charts
from skerry.report.files import report_files
from skerry.report.front import front_chart
from skerry.report.page import LONGEST_VALUE, MOST_ROWS, Block, Folded, Section, Verbatim, listing, render_page
from skerry.report.progress import progress_chart
from skerry.report.sweep import sweep_charts
from skerry.report.tables import comparison_tables
from skerry.report.topology import topology_chart
from skerry.report.tour import tour_chart
from skerry.theory.populations import ExactPrediction
from skerry.theory.prediction import Prediction
from skerry.theory.ruin import RuinPrediction
from skerry.verification.comparing import compare

_FACTS = ("audit", "model", "comparison", "replicates", "largest gap")
_MOST_DETAILED = 4
_MOST_PREDICTED = 12
_MOST_REASONS = 5
_LONGEST_TEXT = 100_000


def _facts(one: PointComparison) -> list[Any]:
    gap = None if one.largest_gap is None else f"{one.largest_gap:.3g}"
    return [one.audit and one.audit.verdict, one.model_verdict, one.basis, f"{one.replicates:,}", gap]


def _numbered(charts: Iterable[Chart], index: int, count: int) -> list[Chart]:
    return [replace(chart, name=f"point-{index}-{chart.name}") if count > 1 else chart for chart in charts]


class Report:
    """Results against theory, as a page, as figures and as tables.

    Args:
        results: A results file's path, or open `Results`.
        comparison: What `compare` gave for these results. By default it is made with the default options.
        points: The numbers of the points to show in full. By default, all of a sweep of up to four, and otherwise the
            one with the largest gap for each verdict.
    """

    def __init__(
        self, results: ResultsSource, comparison: Comparison | None = None, points: Sequence[int] | None = None
    ) -> None:
        self._results = open_results(results)
        self.comparison = comparison or compare(self._results)
        if len(self.comparison.points) != len(self._results.points):
            raise InputError(f"the comparison is not one of {self._results.path}: their numbers of points differ.")
        self._detailed = [record.index for record in selected(self._results, points or self._default_points())]

    def _default_points(self) -> list[int]:
        points = self.comparison.points
        order = self.comparison.worst_first()
        if len(points) <= _MOST_DETAILED:
            return sorted(order)
        return sorted({points[index].verdict: index for index in reversed(order)}.values(), key=order.index)

    def _draw_point(self, index: int) -> Iterator[Chart]:
        compared = self.comparison.points[index]
        if isinstance(compared, RuinComparison):
            yield from ruin.comparison_charts(compared)
        elif isinstance(compared, ExactComparison):
            yield from exact.comparison_charts(compared)
        elif chart := progress_chart([self._results.points[index]], ()):
            yield chart
        if compared.point.problem.kind == "tsp" and (chart := tour_chart(show(self._results, [index]).points[0])):
            yield chart
        if chart := front_chart([self._results.points[index]], ()):
            yield chart
        yield topology_chart(compared.point)

    @cached_property
    def _point_charts(self) -> dict[int, list[Chart]]:
        return {i: _numbered(self._draw_point(i), i, len(self.comparison.points)) for i in self._detailed}

    @cached_property
    def _sweep_charts(self) -> list[Chart]:
        return list(sweep_charts(self.comparison)) if len(self.comparison.points) > 1 else []

    @property
    def charts(self) -> Charts:
        """The page's figures, by name."""
        groups = [self._sweep_charts, *self._point_charts.values()]
        return Charts((chart.name, chart) for group in groups for chart in group)

    @cached_property
    def tables(self) -> dict[str, Table]:
        """Every number of every point, by name. The page's own tables are abridged."""
        return comparison_tables(self.comparison)

    def _findings(self, index: int) -> Iterator[str]:
        compared = self.comparison.points[index]
        ran = self._results.points[index].point
        yield from compared.answers()
        # The notes of a disagreement already list the changed settings.
        if compared.model_verdict is not Verdict.DISAGREES and (changes := changed_settings(ran, compared.point)):
            yield f"Here {changes}."

    def _banner(self) -> Section:
        comparison = self.comparison
        if len(comparison.points) == 1:
            lines = list(self._findings(0))
        else:
            lines = [] if comparison.complete else ["The file is partial: only finished replicates are used."]
        return Section(comparison.headline(), lines, comparison.verdict)

    def _sweep(self) -> Section:
        comparison = self.comparison
        listed = comparison.worst_first()[:MOST_ROWS]
        rows = [
            [i, one.verdict, *(abridged(one.point.settings.get(key)) for key in comparison.swept), *_facts(one)]
            for i, one in ((i, comparison.points[i]) for i in listed)
        ]
        title = "Points, the worst first" + f" (the first {len(listed):,})" * (len(listed) < len(comparison.points))
        headers = ["point", "verdict", *comparison.swept, *_FACTS]
        blocks: list[Block] = [*self._sweep_charts, Table(title, headers, rows)]
        reasons = Counter(" ".join(one.notes) for one in comparison.points if one.basis is None)
        blocks += [f"At {count:,} of the points: {reason}" for reason, count in reasons.most_common(_MOST_REASONS)]
        if len(self._detailed) < len(comparison.points):
            blocks.append("Only some points follow in full. --detail N chooses them, and --tables writes every number.")
        return Section("The sweep", blocks)

    def _point(self, index: int) -> Section:
        compared = self.comparison.points[index]
        ran = self._results.points[index].point
        blocks: list[Block] = [setup_sentence(ran), *self._point_charts[index]]
        if compared.audit:
            blocks.append(Folded("The audit", [compared.audit.table()]))
        if details := list(compared.details()):
            blocks.append(Folded("The numbers", details))
        blocks.append(Folded("The settings", [listing("As they were run", ran.settings)]))
        if len(self.comparison.points) == 1:
            return Section("The runs" + " beside theory" * bool(compared.basis), blocks)
        title = abridged(point_title(index, ran.settings, self.comparison.swept), LONGEST_VALUE)
        return Section(title, [compared.headline(), *self._findings(index), *blocks], compared.verdict)

    def _provenance(self) -> Section:
        results = self._results
        options = {"alpha": self.comparison.alpha, "tolerance": self.comparison.tolerance}
        blocks: list[Block] = [listing("The file and the comparison", {**results.provenance, **options})]
        blocks += ["The experiment, as it was typed:", Verbatim(abridged(results.experiment, _LONGEST_TEXT))]
        if results.overrides:
            blocks.append(listing("Settings that the run overrode", results.overrides))
        return Section("Provenance", blocks)

    def html(self) -> str:
        sweep = [self._sweep()] if len(self.comparison.points) > 1 else []
        sections = [*sweep, *map(self._point, self._detailed), self._provenance()]
        return render_page(f"{self._results.path.name} against theory", self._banner(), sections)

    def save(
        self,
        page: PathLike | None = None,
        *,
        figures: PathLike | None = None,
        tables: PathLike | None = None,
        format: str = "png",
        overwrite: bool = False,
    ) -> None:
        """Write the parts of the report that are given a path.

        Args:
            page: The file for the HTML page.
            figures: The folder for the figures.
            tables: The folder for the tables, as CSV.
            format: That of the figures: png, svg or pdf.
            overwrite: Whether existing files may be replaced.
        """
        files = report_files(self, page, figures, tables, format)
        check_outputs(files, overwrite, [self._results.path])
        write_outputs(files, overwrite)


def prediction_charts(prediction: Prediction) -> Charts:
    """The figures of a prediction, by name.

    Args:
        prediction: What `predict` returned. Of a long sweep, 12 evenly spaced points are drawn.
    """
    charts = []
    count = len(prediction.points)
    for index in spread(count, _MOST_PREDICTED):
        predicted = prediction.points[index]
        drawn = [topology_chart(predicted.point)]
        if isinstance(predicted, RuinPrediction):
            drawn += ruin.prediction_charts(predicted)
        elif isinstance(predicted, ExactPrediction):
            drawn += exact.prediction_charts(predicted)
        charts += _numbered(drawn, index, count)
    return Charts((chart.name, chart) for chart in charts)

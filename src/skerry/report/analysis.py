"""The report on an analysis: its page, figures, tables and export."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from skerry.analysis.curves import Curves, curves_of
from skerry.analysis.ioh import ioh_files
from skerry.analysis.result import Analysis
from skerry.analysis.tables import analysis_tables
from skerry.display import Table
from skerry.errors import InputError
from skerry.outputs import PathLike, check_outputs, write_outputs
from skerry.records.point_summary import abridged, setup_sentence
from skerry.report.chart import Chart, Charts
from skerry.report.files import report_files
from skerry.report.page import LONGEST_VALUE, MOST_ROWS, Block, Folded, Section, listing, render_page
from skerry.report.performance import PerformanceCharts

_MOST_PROBLEMS_DRAWN = 4
_METHODS = (
    "Evaluations are those of all demes together. Within an epoch the demes take turns, one evaluation each.",
    "The expected running time is the evaluations of all runs, each up to its success, over the number of successes.",
    "Intervals are Clopper and Pearson's for a rate, Student's for a mean, and Student's on the logarithm, by the "
    "delta method, for the expected running time.",
    "Points that share first populations get Wilcoxon's signed-rank test, and others the Mann-Whitney test. Both are "
    "two-sided, with the normal approximation and a continuity correction. A run that fails ranks last.",
)


class AnalysisReport:
    """An `analysis`, as `analyze` gave it: as a page, as figures, as tables and for IOHanalyzer."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis

    @cached_property
    def _curves(self) -> list[Curves]:
        return curves_of(self.analysis.groups)

    @cached_property
    def _charts_by_problem(self) -> list[list[Chart]]:
        groups = [list(PerformanceCharts(self.analysis, curves)) for curves in self._curves[:_MOST_PROBLEMS_DRAWN]]
        if len(groups) < 2:
            return groups
        return [[replace(one, name=f"problem-{i}-{one.name}") for one in group] for i, group in enumerate(groups, 1)]

    @property
    def charts(self) -> Charts:
        """The page's figures, by name."""
        return Charts((chart.name, chart) for group in self._charts_by_problem for chart in group)

    @cached_property
    def tables(self) -> dict[str, Table]:
        """Every number of every point, by name."""
        return analysis_tables(self.analysis, self._curves)

    def _curve_sections(self) -> list[Section]:
        sections = []
        for number, (curves, charts) in enumerate(zip(self._curves, self._charts_by_problem, strict=False), 1):
            title = "Curves" + f" of problem {number} of {len(self._curves):,}" * (len(self._curves) > 1)
            best = curves.group[0]
            sections.append(Section(title, [f"Point {best.number} leads. {setup_sentence(best.point)}", *charts]))
        return sections

    def html(self) -> str:
        analysis = self.analysis
        first = analysis.points[0]
        methods: list[Block] = [
            *_METHODS,
            Folded(f"The settings of point {first.number}", [listing("As it was run", first.settings)]),
        ]
        sections = [
            Section("Points", [analysis.points_table(MOST_ROWS), analysis.costs_table(MOST_ROWS)]),
            *self._curve_sections(),
            Section("Tests", list(analysis.test_sections(MOST_ROWS))),
            Section("Methods", methods),
        ]
        subject = abridged(", ".join(path.name for path in analysis.files), LONGEST_VALUE)
        banner = Section(analysis.headline(), analysis.notes)
        return render_page(subject, banner, [section for section in sections if section.blocks])

    def _ioh_files(self, folder: Path) -> dict[Path, bytes]:
        files = ioh_files(self.analysis, folder)
        if others := set(folder.glob("point-*/IOHprofiler_*.json")) - files.keys():
            raise InputError(f"{min(others)} is of another export, and would be read with this one. Use a new folder.")
        return files

    def save(
        self,
        page: PathLike | None = None,
        *,
        figures: PathLike | None = None,
        tables: PathLike | None = None,
        ioh: PathLike | None = None,
        format: str = "png",
        overwrite: bool = False,
    ) -> None:
        """Write the parts of the report that are given a path.

        Args:
            page: The file for the HTML page.
            figures: The folder for the figures.
            tables: The folder for the tables, as CSV.
            ioh: The folder for the runs in IOHprofiler's format.
            format: That of the figures: png, svg or pdf.
            overwrite: Whether existing files may be replaced.
        """
        files = report_files(self, page, figures, tables, format)
        if ioh is not None:
            files |= self._ioh_files(Path(ioh))
        check_outputs(files, overwrite, self.analysis.files)
        write_outputs(files, overwrite)

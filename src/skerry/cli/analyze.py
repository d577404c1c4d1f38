"""skerry analyze"""

from pathlib import Path
from typing import Annotated

import typer

from skerry.cli.common import AsJson, Overwrite, Points, emit
from skerry.cli.pictures import FigureFolder, FigureFormat, Format, ReportPage, TableFolder


def command(
    results: Annotated[list[Path], typer.Argument(metavar="R.h5...", help="Results files.", show_default=False)],
    target: Annotated[
        float | None,
        typer.Option(metavar="FITNESS", help="The fitness that counts as a success.  [default: problem.target]"),
    ] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="N", help="Count only the first N evaluations of each run.")
    ] = None,
    alpha: Annotated[float, typer.Option(help="The significance level, for all the tests together.")] = 0.05,
    points: Points = None,
    report: ReportPage = None,
    figures: FigureFolder = None,
    format: FigureFormat = Format.PNG,
    tables: TableFolder = None,
    ioh: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Write the runs here for IOHanalyzer.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Rank a sweep's settings by success, speed and fitness.

    For each point, which is one combination of settings, this gives the success rate, the expected running time and
    best-so-far curves, and it tests the differences. The points may come from several files.
    """
    from skerry.analysis.result import analyze
    from skerry.outputs import check_outputs

    check_outputs(filter(None, [report]), overwrite, results)
    analysis = analyze(results, target=target, budget=budget, alpha=alpha, points=points)
    if report or figures or tables or ioh:
        from skerry.report.analysis import AnalysisReport

        drawn = AnalysisReport(analysis)
        drawn.save(report, figures=figures, tables=tables, ioh=ioh, format=format, overwrite=overwrite)
    emit(analysis, as_json)

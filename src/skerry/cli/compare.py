"""skerry compare"""

from pathlib import Path
from typing import Annotated

import typer

from skerry.checker.defaults import ALPHA, AUDIT_SECONDS, TOLERANCE
from skerry.cli.common import AsJson, Overrides, Overwrite, ResultsFile, emit
from skerry.cli.pictures import FigureFolder, FigureFormat, Format, ReportPage, TableFolder


def command(
    results: ResultsFile,
    alpha: Annotated[float, typer.Option(help="The significance level, for all the tests together.")] = ALPHA,
    tolerance: Annotated[
        float, typer.Option(help="The gap in quality (the fraction of correct blocks) that the ruin chain is allowed.")
    ] = TOLERANCE,
    overrides: Overrides = None,
    replay: Annotated[
        Path | None,
        typer.Option(
            metavar="X.toml", help="The experiment, if the audit needs your function or a moved instance file."
        ),
    ] = None,
    audit_time: Annotated[
        float, typer.Option(metavar="SECONDS", help="The time for the audit. More finds smaller faults; 0 skips it.")
    ] = AUDIT_SECONDS,
    report: ReportPage = None,
    figures: FigureFolder = None,
    format: FigureFormat = Format.PNG,
    tables: TableFolder = None,
    detail: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Draw this point of a sweep in full. May be repeated.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Check a run against its own settings and against theory.

    The audit replays part of the run and tests each operator. Then the results are compared with the Markov chain that
    covers them, if one does. Cantú-Paz's ruin chain is approximate, so a correct GA can disagree with it. --set changes
    the settings that the run is checked against.

    Exit codes: 0 agrees, 1 the audit or the model disagrees, 2 bad input or nothing to check, 3 inconclusive.
    """
    from skerry.outputs import check_outputs
    from skerry.records.reader import open_results
    from skerry.verification.comparing import compare

    check_outputs(filter(None, [report]), overwrite, [results, *filter(None, [replay])])
    with open_results(results) as file:
        comparison = compare(
            file, overrides=overrides, alpha=alpha, tolerance=tolerance, replay=replay, audit_time=audit_time
        )
        if report or figures or tables:
            from skerry.report.document import Report

            drawn = Report(file, comparison, detail)
            drawn.save(report, figures=figures, tables=tables, format=format, overwrite=overwrite)
    emit(comparison, as_json)
    raise typer.Exit(comparison.verdict.exit_code)

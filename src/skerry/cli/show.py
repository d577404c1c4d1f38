"""skerry show"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from skerry.cli.common import AsJson, Overwrite, Points, ResultsFile, emit
from skerry.errors import InputError


def command(
    results: ResultsFile,
    points: Points = None,
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print CSV, with a row for each point, replicate, epoch and deme.")
    ] = False,
    by_point: Annotated[
        bool, typer.Option("--by-point", help="With --csv: a row for each point, with means and standard deviations.")
    ] = False,
    picture: Annotated[
        Path | None,
        typer.Option("--plot", metavar="FILE", help="Draw fitness by epoch, the front or the tour: .png, .svg, .pdf."),
    ] = None,
    tour: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the best tour in TSPLIB's format.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Show a run's progress and best solution. The run need not have ended."""
    from skerry.outputs import check_outputs, write_outputs
    from skerry.records.frames import write_tidy_csv
    from skerry.records.reader import open_results
    from skerry.records.summary import show
    from skerry.records.tiles import selected

    if as_csv and as_json:
        raise InputError("--csv and --json both write to standard output. Give one of them.")
    if by_point and not as_csv:
        raise InputError("--by-point chooses the rows of --csv. Give both.")
    check_outputs(filter(None, [picture, tour]), overwrite, [results])
    with open_results(results) as file:
        if tour:
            from skerry.report.tour import tour_text

            write_outputs({tour: tour_text(selected(file, points), tour.name).encode(errors="replace")}, overwrite)
        if picture:
            from skerry.report.progress import plot

            plot(file, points).save(picture, overwrite=overwrite)
        if by_point:
            print(show(file, points).table().to_csv(), end="")
        elif as_csv:
            write_tidy_csv(file, sys.stdout, points)
        else:
            emit(show(file, points), as_json)

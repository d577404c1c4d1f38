"""skerry show"""

import sys
from typing import Annotated

import typer

from skerry.cli.common import AsJson, ResultsFile, emit
from skerry.errors import InputError


def command(
    results: ResultsFile,
    points: Annotated[
        list[int] | None,
        typer.Option("--point", metavar="N", help="Only this point of the sweep, counted from 0. May be repeated."),
    ] = None,
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print a row for each point, replicate, epoch and deme instead.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show progress, quality, the best solution and provenance. The run may still be going on."""
    from skerry.records.frames import write_tidy_csv
    from skerry.records.reader import open_results
    from skerry.records.summary import show

    if as_csv and as_json:
        raise InputError("--csv and --json both write to standard output. Give one of them.")
    with open_results(results) as file:
        if as_csv:
            write_tidy_csv(file, sys.stdout, points)
        else:
            emit(show(file, points), as_json)

"""skerry compare"""

from typing import Annotated

import typer

from skerry.cli.common import AsJson, Overrides, ResultsFile, emit


def command(
    results: ResultsFile,
    alpha: Annotated[float, typer.Option(help="The chance of a false alarm, over all epochs and points.")] = 0.001,
    tolerance: Annotated[float, typer.Option(help="The gap in quality allowed to an approximate model.")] = 0.15,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Hold results against theory. --set changes the model that they are held against.

    Exit codes: 0 agrees, 1 disagrees, 2 no model applies, 3 inconclusive.
    """
    from skerry.checker.comparison import compare

    comparison = compare(results, overrides=overrides, alpha=alpha, tolerance=tolerance)
    emit(comparison, as_json)
    raise typer.Exit(comparison.verdict.exit_code)

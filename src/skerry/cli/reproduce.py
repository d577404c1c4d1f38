"""skerry reproduce"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from skerry.cli.common import AsJson, Overwrite, emit
from skerry.cli.pictures import FigureFormat, Format


def command(
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FOLDER", help="Write the figures, index.html and quality.csv here."),
    ] = Path("reproduction"),
    replicates: Annotated[int, typer.Option(help="Runs of each setting.")] = 100,
    seed: Annotated[int, typer.Option(help="Another seed gives independent runs.")] = 1,
    format: FigureFormat = Format.PNG,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Redraw the figures of Cantú-Paz's paper and test its claims.

    The paper is "Markov chain models of parallel genetic algorithms" (2000). This repeats its experiments, alone or
    under mpirun.
    """
    from skerry.report.paper.reproduction import reproduce

    found = reproduce(output, replicates=replicates, seed=seed, format=format, overwrite=overwrite, progress=True)
    if found is not None:
        emit(found, as_json)
        print(f"The figures are in {output}; open {output / 'index.html'} to see them all.", file=sys.stderr)

"""skerry requeue"""

from typing import Annotated

import typer

from skerry.cli.common import ResultsFile


def command(
    results: ResultsFile,
    status: Annotated[int, typer.Argument(metavar="STATUS", help="The exit code of `srun skerry run`.")],
) -> None:
    """Requeue a Slurm job whose run is unfinished. The sbatch scripts call this."""
    from skerry.runner.slurm import requeue

    raise typer.Exit(requeue(results, status))

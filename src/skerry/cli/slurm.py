"""skerry slurm"""

from pathlib import Path
from typing import Annotated

import typer

from skerry.cli.common import Overwrite


def command(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]", help="Where to write them.")] = Path(),
    overwrite: Overwrite = False,
    mpi: Annotated[bool, typer.Option("--mpi", help="Only print the MPI library's value for `srun --mpi`.")] = False,
) -> None:
    """Write sbatch scripts for one MPI job and for a job array.

    Submit one as `sbatch run.sbatch X.toml` or `sbatch --array=1-10 array.sbatch X.toml`.
    """
    from skerry.parallel.world import srun_plugin
    from skerry.runner.slurm import slurm

    if mpi:
        print(srun_plugin())
    else:
        typer.echo(f"Wrote {' and '.join(map(str, slurm(folder, overwrite=overwrite)))}.", err=True)

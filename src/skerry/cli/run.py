"""skerry run"""

import gc
from pathlib import Path
from typing import Annotated, Any

import typer

from skerry.cli.common import AsJson, ExperimentFile, Overrides, Overwrite, emit
from skerry.errors import InputError
from skerry.runner.stopping import STOPPED, StopRequest, seconds

_SUMMARY_UP_TO = 4 << 20
"""The size of the largest file that is summarised unasked, since a summary reads all of it."""


def command(
    experiment: ExperimentFile,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="R.h5", help="The results file.  [default: X.h5, here]")
    ] = None,
    overrides: Overrides = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue or extend the run in the results file, if there is one.")
    ] = False,
    overwrite: Overwrite = False,
    time_limit: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Stop after this time (300, 90m or 01:30:00), save and exit with 75."),
    ] = None,
    checkpoint_interval: Annotated[
        str, typer.Option(metavar="TIME", help="The time between checkpoints, and so the most that a kill can lose.")
    ] = "60",
    part: Annotated[
        str | None,
        typer.Option(metavar="I/N", help="Run one of N parts of the replicates, from 1/N, for `skerry merge`."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the experiment, and estimate core-hours, memory and file size.")
    ] = False,
    ranks: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="With --dry-run: the ranks that the job will have.")
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run an experiment, alone or under mpirun or srun.

    `skerry init` writes an experiment to start from. A .tsp or .atsp file needs none: give it in place of X.toml.
    """
    output = output or Path(f"{experiment.stem}.h5")
    options: dict[str, Any] = {"overrides": overrides, "overwrite": overwrite, "resume": resume, "part": part}
    if dry_run:
        seconds(time_limit or 0, "--time-limit")
        seconds(checkpoint_interval, "--checkpoint-interval")
        from skerry.parallel.world import joined
        from skerry.runner.estimate import estimate

        with joined() as world:
            world.on_root(lambda: emit(estimate(experiment, output, ranks=ranks or world.size, **options), as_json))
        return
    if ranks:
        raise InputError(f"--ranks is for --dry-run. To run on {ranks} ranks: mpirun -n {ranks} skerry run ...")

    # Armed before the slow imports, since an early USR1 would otherwise kill the rank.
    with StopRequest(time_limit, pass_on=False) as request:
        from skerry.parallel.world import joined
        from skerry.records.summary import show
        from skerry.runner.run import run

        gc.freeze()  # Python would otherwise search all these libraries for garbage on its way out.

        def conclude() -> bool:
            assert results is not None
            is_small = results.path.stat().st_size < _SUMMARY_UP_TO
            if as_json or (is_small and not part):
                emit(show(results), as_json)
            ending = "is complete." if results.complete else "is saved so far. Go on with --resume."
            if not (as_json or is_small or part):
                ending += " `skerry show` summarises it."
            typer.echo(f"{output} {ending}", err=True)
            return results.complete

        with joined() as world:
            results = run(
                experiment,
                output,
                time_limit=request,
                checkpoint_interval=checkpoint_interval,
                progress=not quiet,
                comm=world,
                **options,
            )
            is_complete = world.on_root(conclude)
        if not is_complete:
            raise typer.Exit(STOPPED)

from pathlib import Path
from typing import Annotated

import typer

from skerry.cli.common import AsJson, ExperimentFile, Overrides, Overwrite, emit

STOPPED = 75
_SUMMARY_UP_TO = 4 << 20


def command(
    experiment: ExperimentFile,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="R.h5", help="The results file.  [default: X.h5, here]")
    ] = None,
    overrides: Overrides = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the output, or start it if there is none.")
    ] = False,
    overwrite: Overwrite = False,
    time_limit: Annotated[
        str | None, typer.Option(metavar="TIME", help="Save and exit 75 after so many seconds, or 90m, or 01:30:00.")
    ] = None,
    checkpoint_interval: Annotated[
        str, typer.Option(metavar="TIME", help="The most work that a kill can lose.")
    ] = "60",
    part: Annotated[
        str | None, typer.Option(metavar="I/N", help="Run part I of N, from 1, for `skerry merge`.")
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run an experiment, alone or under mpirun or srun."""
    from skerry.runner.stopping import StopRequest

    # Armed before the slow imports, since an early USR1 would otherwise kill the rank.
    with StopRequest(time_limit, pass_on=False) as request:
        from skerry.islands.world import world
        from skerry.records.summary import show
        from skerry.runner.run import run

        output = output or Path(f"{experiment.stem}.h5")
        results = run(
            experiment,
            output,
            overrides=overrides,
            overwrite=overwrite,
            resume=resume,
            part=part,
            time_limit=request,
            checkpoint_interval=checkpoint_interval,
            progress=not quiet,
        )
        if results:
            if as_json or (results.complete and output.stat().st_size < _SUMMARY_UP_TO):
                emit(show(results), as_json)
            ending = "is complete." if results.complete else "is saved so far. Go on with --resume."
            typer.echo(f"{output} {ending}", err=True)
        if not world().on_root(lambda: results is not None and results.complete):
            raise typer.Exit(STOPPED)

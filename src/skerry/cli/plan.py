"""skerry plan"""

from pathlib import Path
from typing import Annotated

import typer

from skerry.cli.common import AsJson, ExperimentFile, Overrides, Overwrite, emit


def command(
    experiment: ExperimentFile,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="P.toml", help="Write the planned experiment here.")
    ] = None,
    quality: Annotated[
        float | None,
        typer.Option(metavar="Q", help="For a trap or other sum over blocks: the fraction of correct blocks, as 0.95."),
    ] = None,
    target: Annotated[
        float | None,
        typer.Option(metavar="FITNESS", help="For any other problem: the fitness to reach.  [default: problem.target]"),
    ] = None,
    budget: Annotated[float | None, typer.Option(metavar="N", help="The evaluations that planning may spend.")] = None,
    cores: Annotated[int, typer.Option(metavar="N", help="The cores that a run will have.")] = 1,
    evaluation_time: Annotated[
        str | None, typer.Option(metavar="TIME", help="Seconds per evaluation, or a time like 5m.  [default: measured]")
    ] = None,
    message_time: Annotated[str, typer.Option(metavar="TIME", help="Seconds per message between cores.")] = "1e-5",
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Recommend the number of demes, their size and the topology.

    It looks for the design that reaches a --quality or a --target soonest on your --cores.
    """
    from skerry.parallel.world import joined
    from skerry.planner.planning import plan

    with joined() as world:
        found = plan(
            experiment,
            output,
            quality=quality,
            target=target,
            budget=budget,
            cores=cores,
            evaluation_time=evaluation_time,
            message_time=message_time,
            overrides=overrides,
            overwrite=overwrite,
            comm=world,
        )
    if world.is_root:
        emit(found, as_json)
        if output:
            typer.echo(f"Wrote {output}.", err=True)

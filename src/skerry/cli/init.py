"""skerry init"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from skerry.cli.common import Overwrite
from skerry.examples import EXAMPLES, catalogue, example_files, init


def command(
    example: Annotated[str, typer.Argument(metavar="[EXAMPLE]", help=f"One of {', '.join(EXAMPLES)}.")] = "paper",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="X.toml", help="Write it here instead of printing it.")
    ] = None,
    overwrite: Overwrite = False,
    listing: Annotated[bool, typer.Option("--list", help="Say what each example is.")] = False,
) -> None:
    """Print or write a commented experiment file to start from."""
    if listing:
        print(catalogue())
    elif output is None:
        print(init(example), end="")
    else:
        init(example, output, overwrite=overwrite)
        print(f"Wrote {' and '.join(map(str, example_files(example, output)))}.", file=sys.stderr)

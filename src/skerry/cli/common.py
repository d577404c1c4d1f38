"""Arguments and output that several commands share."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from skerry.display import Result

ExperimentFile = Annotated[Path, typer.Argument(metavar="X.toml", help="The experiment file.", show_default=False)]
ResultsFile = Annotated[Path, typer.Argument(metavar="R.h5", help="A results file.", show_default=False)]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a setting, as in --set demes.size=64. May be repeated."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of tables.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]


def emit(result: Result, as_json: bool) -> None:
    from skerry.display import json_values

    print(json.dumps(json_values(result.to_json()), allow_nan=False) if as_json else result, flush=True)

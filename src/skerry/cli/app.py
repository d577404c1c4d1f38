"""The `skerry` command. Each subcommand is the function `command` of its own module, which imports lazily."""

import sys
import time
import traceback
from importlib import import_module
from typing import Annotated

import typer

from skerry.errors import SkerryError
from skerry.launcher import launcher_rank
from skerry.version import __version__

COMMANDS = [
    "init",
    "run",
    "show",
    "predict",
    "compare",
    "plan",
    "reproduce",
    "verify",
    "merge",
    "slurm",
    "requeue",
]

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name in COMMANDS:
    app.command(_name)(import_module(f"skerry.cli.{_name}").command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"skerry {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """An island-model genetic algorithm over MPI that checks itself against theory.

    Exit codes: 0 done or agrees, 1 disagrees, 2 bad input or no model applies, 3 inconclusive,
    75 stopped and resumable, 70 any other failure.
    """


def main(arguments: list[str] | None = None) -> None:
    # Every rank meets bad input alike, so rank 0 speaks for all.
    speaks = launcher_rank() == 0
    try:
        sys.exit(app(arguments, prog_name="skerry", standalone_mode=speaks))
    except (SkerryError, typer.TyperException) as error:
        if speaks:
            print(f"skerry: {error}", file=sys.stderr, flush=True)
        elif not ((mpi := sys.modules.get("mpi4py.MPI")) and mpi.Is_initialized() and mpi.COMM_WORLD.size > 1):
            time.sleep(3)  # Nothing makes this rank wait for the speaker, and the first to exit ends the job.
        sys.exit(error.exit_code)
    except MemoryError:
        print("skerry: out of memory. Ask for less, or give the job more.", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    sys.exit(SkerryError.exit_code)

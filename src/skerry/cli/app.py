"""The `skerry` command. Each subcommand is the function `command` of its own module, which imports lazily."""

import functools
import io
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from skerry.cli.common import output_reserved
from skerry.errors import SkerryError
from skerry.parallel.launcher import has_peers, launch
from skerry.version import __version__

COMMANDS = [
    "init",
    "run",
    "show",
    "analyze",
    "predict",
    "compare",
    "plan",
    "reproduce",
    "verify",
    "merge",
    "slurm",
    "requeue",
]


def _with_guarded_output(command: Callable[..., None]) -> Callable[..., None]:
    """Keep JSON output clean, and stop Typer exiting with 1, which means "disagrees", on a broken pipe or EOFError."""

    @functools.wraps(command)
    def guarded(**options: Any) -> None:
        try:
            with output_reserved() if options.get("as_json") else nullcontext():
                command(**options)
            sys.stdout.flush()
        except BrokenPipeError:
            _discard_output()
            raise typer.Exit(128 + signal.SIGPIPE) from None
        except EOFError as error:
            raise RuntimeError("a file ended too soon") from error

    return guarded


def _discard_output() -> None:
    """Python flushes on its way out, and would complain again about what could not be written."""
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())


app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name in COMMANDS:
    app.command(_name)(_with_guarded_output(import_module(f"skerry.cli.{_name}").command))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"skerry {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """An island-model genetic algorithm over MPI that checks itself against theory.

    To begin: `skerry init -o paper.toml`, then `skerry run paper.toml` and `skerry compare paper.h5`.

    Exit codes: 0 done or agrees, 1 disagrees, 2 bad input or no model applies, 3 inconclusive,
    75 stopped and resumable, 70 any other failure.
    """


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every locale can encode a table's lines.
    # Every rank meets bad input alike, so only rank 0 reports it.
    reports = True
    try:
        reports = launch().rank == 0
        sys.exit(app(arguments, prog_name="skerry", standalone_mode=reports))
    except (SkerryError, typer.TyperException) as error:
        if reports:
            print(f"skerry: {error}", file=sys.stderr, flush=True)
        elif not has_peers():
            time.sleep(3)  # The first rank to exit ends the job, so give rank 0 time to print.
        sys.exit(error.exit_code)
    except MemoryError:
        print("skerry: out of memory. Ask for less, or give the job more.", file=sys.stderr)
    except OSError as error:
        print(f"skerry: {error}", file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
    except Exception:
        traceback.print_exc()
    sys.exit(SkerryError.exit_code)

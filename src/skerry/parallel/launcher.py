"""What mpirun or srun says about this process, read from the environment with no MPI library."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from skerry.errors import InputError

# Each launcher's rank and size, and whether that size counts every node. The first that is set is used.
# SLURM_NTASKS is left out: Slurm sets it for plain commands in a batch script too.
_LAUNCHERS = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", True),
    ("PMI_RANK", "PMI_SIZE", True),
    ("PMI_ID", "MPI_LOCALNRANKS", False),
    ("PALS_RANKID", "PALS_LOCAL_SIZE", False),
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS", True),
)
_PREFIXES = ("OMPI_COMM_", "PMI_", "PMIX_", "PALS_", "MPI_LOCAL")


@dataclass(frozen=True)
class Launch:
    """How this process was started."""

    uses_mpi: bool = False
    """Whether it may be one of several."""
    rank: int = 0
    least_size: int = 1
    """The launcher started at least this many."""


def _launcher_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name.startswith(_PREFIXES)}


def _slurm_shell_environment() -> Mapping[str, str] | None:
    """If this process was started from `srun --pty bash` or by a batch script, what that shell itself was given.

    The variables of an srun step are inherited by every command in such a shell, and by jobs submitted from it.
    """
    if not os.environ.get("SLURM_TASK_PID", "").isdigit():
        return None
    import psutil

    with suppress(psutil.Error):
        task = psutil.Process(int(os.environ["SLURM_TASK_PID"]))
        is_interactive = task.pid != os.getpid() and task.terminal() is not None
        if is_interactive or ".batch]" in " ".join(psutil.Process(task.ppid()).cmdline()):
            return task.environ()
    return None


def _detected() -> Launch:
    variables = {name: int(value) for name, value in os.environ.items() if value.isdecimal()}
    if (shell := _slurm_shell_environment()) is not None:
        if _launcher_variables(shell) == _launcher_variables(os.environ):
            return Launch()
        variables.pop("SLURM_STEP_NUM_TASKS", None)
    for rank_name, size_name, counts_all_nodes in _LAUNCHERS:
        if rank_name in variables or (counts_all_nodes and size_name in variables):
            rank = variables.get(rank_name, variables.get("SLURM_PROCID", 0))
            is_alone = counts_all_nodes and variables.get(size_name) == 1
            return Launch() if is_alone else Launch(True, rank, max(rank + 1, variables.get(size_name, 1)))
    return Launch()


def launch() -> Launch:
    """How this process was started. SKERRY_MPI=0 or 1 overrides the detection of a launcher."""
    setting = os.environ.get("SKERRY_MPI", "").strip()
    if setting not in ("", "0", "1"):
        raise InputError(f"SKERRY_MPI={setting}: expected 0, to run alone, or 1, to use MPI.")
    detected = Launch() if setting == "0" else _detected()
    return Launch(True) if setting == "1" and not detected.uses_mpi else detected


def has_peers() -> bool:
    """Whether this process has started MPI along with others, so that it cannot exit before they do."""
    mpi = sys.modules.get("mpi4py.MPI")
    return bool(mpi and mpi.Is_initialized() and mpi.COMM_WORLD.size > 1)

"""What mpirun or srun says about this process, read from the environment with no MPI library."""

import os

# SLURM_NTASKS is left out: Slurm sets it for plain commands in a batch script too.
_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
_RANKS = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID")


def _first_set(names: tuple[str, ...], default: int) -> int:
    return next((int(os.environ[name]) for name in names if os.environ.get(name, "").isdigit()), default)


def launcher_size() -> int:
    """How many processes the launcher started: 1 if there is none."""
    return _first_set(_SIZES, 1)


def is_launched() -> bool:
    """Whether this process may be one of several. A bare PMIx launcher gives a rank but no size."""
    return launcher_size() > 1 or ("PMIX_RANK" in os.environ and _first_set(_SIZES, 0) == 0)


def launcher_rank() -> int:
    return _first_set(_RANKS, 0) if is_launched() else 0

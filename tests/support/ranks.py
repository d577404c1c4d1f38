"""Starting skerry as users do: alone, or on real ranks with the mpirun beside this Python."""

import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np

BIN = Path(sys.executable).parent
REFERENCE = Path(__file__).parent.parent / "reference"
PATIENCE = 900
"""The seconds after which a process is taken to hang. It may have to compile every kernel, on a busy machine."""
ENVIRONMENT = {
    **os.environ,
    "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
    "PYTHONPATH": str(Path(__file__).with_name("startup")),
    "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1",  # MPICH's waits then leave the cores to the ranks that have work.
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def on_ranks(ranks, *command):
    """The command line for so many ranks; None means no launcher."""
    return [*(["mpirun", "-n", str(ranks)] if ranks else []), *map(str, command)]


def launch(ranks, *command, cwd=None, env=None, timeout=PATIENCE):
    environment = {**ENVIRONMENT, **(env or {})}
    return subprocess.run(
        on_ranks(ranks, *command),
        cwd=cwd,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )


def datasets(path):
    """Everything under /points, read with h5py alone."""
    found = {}

    def take(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = np.asarray(item[()])

    with h5py.File(path, "r") as file:
        file["points"].visititems(take)
    return found


def assert_identical(path, other):
    ours, theirs = datasets(path), datasets(other)
    assert ours.keys() == theirs.keys()
    for name, values in ours.items():
        assert (values.shape, values.tobytes()) == (theirs[name].shape, theirs[name].tobytes()), (path, name)

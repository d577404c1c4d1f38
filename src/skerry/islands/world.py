"""The ranks of a job. With no launcher there is one, and no MPI library is loaded."""

from __future__ import annotations

import os
import socket
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from skerry.errors import InputError, SkerryError
from skerry.launcher import is_launched, launcher_size

if TYPE_CHECKING:
    from mpi4py import MPI

T = TypeVar("T")
_SPIN_SECONDS, _YIELD_SECONDS = 20e-6, 3e-3
_SHORTEST_NAP, _LONGEST_NAP = 0.2e-3, 2e-3


def wait_until(ready: Callable[[], Any], meanwhile: Callable[[], None] | None = None) -> None:
    """Poll, giving way to other processes. MPI's own waits spin, which starves ranks that share a core."""
    start = time.monotonic()
    while not ready():
        if (waited := time.monotonic() - start) < _SPIN_SECONDS:
            continue
        if meanwhile:
            meanwhile()
        # Where ranks share cores, even yielding takes time from those that work.
        if waited < (_SHORTEST_NAP if world().crowded else _YIELD_SECONDS):
            os.sched_yield()
        else:
            time.sleep(min(max(waited / 20, _SHORTEST_NAP), _LONGEST_NAP))


def _usable_cores() -> set[int]:
    return os.sched_getaffinity(0) if sys.platform == "linux" else set(range(os.cpu_count() or 1))


class World:
    """All the ranks. Its methods are collective, except for `abort`."""

    def __init__(self, communicator: MPI.Intracomm | None = None) -> None:
        self.communicator = communicator
        self.rank, self.size = (communicator.rank, communicator.size) if communicator else (0, 1)
        self.is_root = self.rank == 0
        own = (socket.gethostname(), _usable_cores())
        neighbours = [
            cores for host, cores in (communicator.allgather(own) if communicator else [own]) if host == own[0]
        ]
        self.ranks_on_node = len(neighbours)
        self.crowded = len(neighbours) > len(set().union(*neighbours))
        """Whether this node has more ranks than cores."""

    @property
    def library(self) -> str:
        if self.communicator is None:
            return "none"
        from mpi4py import MPI

        return " ".join(MPI.Get_library_version().strip("\0").splitlines()[0].split())

    def everywhere(self, function: Callable[[], T]) -> T:
        """Call the function on every rank. If any raises a SkerryError, all raise that of the lowest."""
        if self.communicator is None:
            return function()
        failure = None
        try:
            result = function()
        except SkerryError as error:
            failure = error
        except BaseException as error:
            self.abort(error)
        wait_until(self.communicator.Ibarrier().Test)
        culprit = self.communicator.allreduce(self.rank if failure else self.size, min)
        if culprit < self.size:
            raise self.communicator.bcast(failure, culprit)
        return result

    def on_root(self, function: Callable[[], T]) -> T:
        """Call the function on the root alone, and give every rank its result or its SkerryError."""
        result: Any = self.everywhere(function if self.is_root else lambda: None)
        return self.communicator.bcast(result) if self.communicator else result  # type: ignore[no-any-return]

    def deal(self, items: Sequence[T] | None) -> T:
        """Give each rank its item of the root's sequence."""
        if self.communicator is None:
            assert items is not None
            return items[0]
        return self.communicator.scatter(items)  # type: ignore[no-any-return]

    def abort(self, error: BaseException | str) -> NoReturn:
        """End the whole job with one message. A rank that merely raised would leave the others waiting for ever."""
        from mpi4py import MPI

        print(f"skerry: {explain(error, self.rank)}", file=sys.stderr, flush=True)
        # The launcher may drop output that is still in the pipe, and the library adds a message of its own.
        time.sleep(0.2)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        MPI.COMM_WORLD.Abort(SkerryError.exit_code)  # On any other communicator MPICH may lose the exit code.


def explain(error: BaseException | str, rank: int) -> str:
    if isinstance(error, SkerryError | str):
        return str(error)
    return f"rank {rank} failed:\n{''.join(traceback.format_exception(error)).rstrip()}"


def mpi_library() -> Any:
    """mpi4py's MPI module, loaded but not started. Raises ImportError or RuntimeError if there is no library."""
    import mpi4py

    mpi4py.rc(initialize=False, finalize=True)
    from mpi4py import MPI

    return MPI


def _mismatch(symptom: str) -> InputError:
    return InputError(
        f"{symptom}: launcher and MPI library do not match. Use the mpirun that came with the library, or point "
        "MPI4PY_LIBMPI at the launcher's own. With srun, MPICH needs --mpi=pmi2 and Open MPI needs --mpi=pmix."
    )


@cache
def world() -> World:
    """The job that this process belongs to."""
    if not is_launched():
        return World()
    try:
        mpi = mpi_library()
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"started by an MPI launcher, but no MPI library can be loaded ({str(error).splitlines()[0]}). Install "
            "skerry with its `mpich` extra and use that mpirun, or point MPI4PY_LIBMPI at the launcher's own library."
        ) from None
    if not mpi.Is_initialized():
        # Such an MPICH would abort as it starts, on every rank.
        build = mpi.Get_library_version().lower()
        if "PMIX_RANK" in os.environ and "mpich configure" in build and "pmix" not in build:
            raise _mismatch("the launcher speaks PMIx, and this MPICH was built without it")
        mpi.Init_thread()
    if mpi.COMM_WORLD.size > 1:
        return World(mpi.COMM_WORLD.Dup())
    if launcher_size() > 1:
        raise _mismatch(f"the launcher started {launcher_size()} processes, but to {mpi.get_vendor()[0]} each is alone")
    return World()

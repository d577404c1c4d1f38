"""The ranks of a job. With no launcher there is one, and no MPI library is loaded."""

from __future__ import annotations

import logging
import math
import os
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeAlias, TypeVar

import numpy as np

from skerry.errors import InputError, SkerryError
from skerry.parallel.launcher import launch

if TYPE_CHECKING:
    from mpi4py import MPI

T = TypeVar("T")
Comm: TypeAlias = "MPI.Intracomm | World | Literal[False] | None"
"""The ranks to run on: a communicator, False for this process alone, or None for all that a launcher started."""
INDEPENDENTLY = "To run the ranks independently, pass comm=False or set SKERRY_MPI=0."
_SPIN_SECONDS = 20e-6
_YIELD_SECONDS = 3e-3
_SHORTEST_NAP = 0.2e-3
_LONGEST_NAP = 2e-3
_NOTICE_SECONDS = 5.0
_VOTE_SECONDS = 0.1
_log = logging.getLogger(__name__)


def _usable_cores() -> set[int]:
    return os.sched_getaffinity(0) if sys.platform == "linux" else set(range(os.cpu_count() or 1))


class World:
    """The ranks of a `communicator`, or this process alone. Methods are collective, except `waiting` and `abort`."""

    def __init__(self, communicator: MPI.Intracomm | None = None) -> None:
        self.communicator = communicator
        self.rank = communicator.rank if communicator else 0
        self.size = communicator.size if communicator else 1
        self.is_root = self.rank == 0
        host = socket.gethostname()
        neighbours = [cores for name, cores in self.allgather((host, _usable_cores())) if name == host]
        self.ranks_on_node = len(neighbours)
        self.crowded = len(neighbours) > len(set().union(*neighbours))
        """Whether this node has more ranks than cores."""
        self.interrupted = False
        """Whether all ranks know of a Ctrl-C, so that each may raise KeyboardInterrupt."""

    @property
    def library(self) -> str:
        if self.communicator is None:
            return "none"
        from mpi4py import MPI

        return " ".join(MPI.Get_library_version().strip("\0").splitlines()[0].split())

    @property
    def allows_threads(self) -> bool:
        """Whether several threads may call MPI at once. A program that started MPI itself may have asked for less."""
        mpi = sys.modules["mpi4py.MPI"]
        return bool(mpi.Query_thread() == mpi.THREAD_MULTIPLE)

    def waiting(self, ready: Callable[[], Any], lateness: float = 0.05) -> Iterator[None]:
        """Poll until `ready` gives true. Between polls, yield to the caller and give up the core.

        MPI's own waits spin, which starves ranks that share a core. A nap is about `lateness` times the wait so far.
        """
        start = time.monotonic()
        while not ready():
            if (waited := time.monotonic() - start) < _SPIN_SECONDS:
                continue
            yield
            # Where ranks share cores, even yielding takes time from those that work.
            if waited < (_SHORTEST_NAP if self.crowded else _YIELD_SECONDS):
                os.sched_yield()
            else:
                time.sleep(min(max(waited * lateness, _SHORTEST_NAP), _LONGEST_NAP))

    def allgather(self, item: T) -> list[T]:
        """Every rank's `item`, in order."""
        return self.communicator.allgather(item) if self.communicator else [item]

    def any(self, *flags: bool) -> list[bool]:
        """For each of the `flags`, whether any rank has it set."""
        counts = np.array(flags, np.int64)
        if self.communicator:
            for _ in self.waiting(self.communicator.Iallreduce(counts.copy(), counts).Test):
                pass
        return [count > 0 for count in counts.tolist()]

    def everywhere(self, function: Callable[[], T]) -> T:
        """Call a `function` on every rank, and give its result.

        If any rank raises a SkerryError or is interrupted, every rank raises the error of the lowest such rank.
        """
        if self.communicator is None:
            return function()
        failure: BaseException | None = None
        try:
            result = function()
        except (SkerryError, KeyboardInterrupt) as error:
            failure = error
        except BaseException as error:
            self.abort(error)
        if self.any(failure is not None)[0]:
            culprit = self.communicator.allreduce(self.size if failure is None else self.rank, min)
            shared = self.communicator.bcast(failure, culprit)
            self.interrupted = isinstance(shared, KeyboardInterrupt)
            raise shared
        return result

    def on_root(self, function: Callable[[], T]) -> T:
        """Call a `function` on the root alone, and give every rank its result or its SkerryError."""
        result: Any = self.everywhere(function if self.is_root else lambda: None)
        return self.communicator.bcast(result) if self.communicator else result  # type: ignore[no-any-return]

    def on_root_until(self, stop: Callable[[], bool], function: Callable[[Callable[[], bool]], T]) -> T:
        """As `on_root`, for long work that any rank may ask to stop.

        Args:
            stop: Tells whether this rank has been asked to stop.
            function: The work. It is given a function to call now and then, which tells whether any rank has been
                asked.
        """
        next_vote = 0.0

        def should_stop() -> bool:
            nonlocal next_vote
            if time.monotonic() < next_vote:
                return stop()
            next_vote = time.monotonic() + _VOTE_SECONDS
            return self.any(stop(), False)[0]

        def work() -> T:
            try:
                return function(should_stop)
            finally:
                self.any(False, True)

        while not self.is_root and not self.any(stop(), False)[1]:
            pass
        return self.on_root(work)

    def scatter(self, items: Sequence[T] | None) -> T:
        """Give each rank its own entry of the root's `items`, however large. Other ranks pass None."""
        if self.communicator is None:
            assert items is not None
            return items[0]
        from mpi4py.util import pkl5

        return pkl5.Intracomm(self.communicator).scatter(items)  # type: ignore[no-any-return]

    def abort(self, error: BaseException | str) -> NoReturn:
        """Print an `error` and end the whole job. A rank that merely raised would leave the others waiting for ever."""
        from mpi4py import MPI

        print(f"skerry: {explain(error, self.rank)}", file=sys.stderr, flush=True)
        # The launcher may drop output that is still in the pipe, and the library adds a message of its own.
        time.sleep(0.2)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        MPI.COMM_WORLD.Abort(SkerryError.exit_code)  # On any other communicator MPICH may lose the exit code.


def explain(error: BaseException | str, rank: int) -> str:
    """The message with which an `error` on this `rank` ends the job."""
    if isinstance(error, SkerryError | str):
        return str(error)
    if isinstance(error, sys.modules["mpi4py.MPI"].Exception):
        cause = str(error).strip().splitlines()[-1]
        return f"MPI failed, as it does when a rank has died ({cause}). Go on with --resume."
    return f"rank {rank} failed:\n{''.join(traceback.format_exception(error)).rstrip()}"


def _mpi_library() -> Any:
    """mpi4py's MPI module, loaded but not started. Raises ImportError or RuntimeError if there is no library."""
    import mpi4py

    mpi4py.rc(initialize=False, finalize=True)
    from mpi4py import MPI

    return MPI


def srun_plugin() -> str:
    """The value of `srun --mpi` with which the MPI library finds the other ranks."""
    try:
        vendor = _mpi_library().get_vendor()[0]
    except (ImportError, RuntimeError):
        return "none"  # One task needs no library, and more are refused with advice when they start.
    return "pmix" if vendor == "Open MPI" else "pmi2"


def _mismatch(symptom: str) -> InputError:
    return InputError(
        f"{symptom}: launcher and MPI library do not match. Use the mpirun that came with the library, or point "
        "MPI4PY_LIBMPI at the launcher's own. With srun, MPICH needs --mpi=pmi2 and Open MPI needs --mpi=pmix. "
        + INDEPENDENTLY
    )


def _start_mpi(least_size: int) -> MPI.Intracomm:
    try:
        mpi = _mpi_library()
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"started by an MPI launcher, but no MPI library can be loaded ({str(error).splitlines()[0]}). Install "
            "skerry with its `mpich` extra and use that mpirun, or point MPI4PY_LIBMPI at the launcher's own library. "
            + INDEPENDENTLY
        ) from None
    if not mpi.Is_initialized():
        # Such an MPICH would abort as it starts, on every rank.
        build = mpi.Get_library_version().lower()
        if "PMIX_RANK" in os.environ and "mpich configure" in build and "pmix" not in build:
            raise _mismatch("the launcher speaks PMIx, and this MPICH was built without it")
        # With UCX, MPICH 5.0 sends stray memory after its address, which can overflow Slurm's PMI buffer.
        if "SLURM_STEP_ID" in os.environ and "ch4:ucx,ofi" in build:
            os.environ.setdefault("MPIR_CVAR_CH4_NETMOD", "ofi")
        mpi.Init_thread()
    if mpi.COMM_WORLD.size == 1 < least_size:
        raise _mismatch(f"the launcher started several processes, but to {mpi.get_vendor()[0]} each is alone")
    return mpi.COMM_WORLD  # type: ignore[no-any-return]


@contextmanager
def _notice_if_slow(rank: int) -> Iterator[None]:
    """Starting MPI and joining a communicator block, for ever if some rank never calls skerry."""
    message = (
        "skerry: rank %d is waiting for the other ranks, since every rank must make the same call. "
        "To run on some ranks only, pass their communicator as comm. %s"
    )
    # High ranks wait longer, so that a large job that is slow to start does not print a line for each.
    timer = threading.Timer(_NOTICE_SECONDS * (1 + math.log2(1 + rank)), _log.warning, [message, rank, INDEPENDENTLY])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _private_communicator(comm: Any) -> MPI.Intracomm | None:
    """A copy, so that skerry's messages cannot meet the program's own. None for a single rank."""
    if comm is False or (comm is None and not (started := launch()).uses_mpi):
        return None
    mpi = sys.modules.get("mpi4py.MPI")
    if comm is not None and not (mpi and isinstance(comm, mpi.Intracomm) and comm != mpi.COMM_NULL):
        raise InputError(f"comm = {comm!r}: expected an mpi4py communicator that has this rank, or False to run alone.")
    with _notice_if_slow(started.rank if comm is None else comm.rank):
        comm = _start_mpi(started.least_size) if comm is None else comm
        # The program's communicator may be a Cartesian one, or one of pkl5's.
        return sys.modules["mpi4py.MPI"].Intracomm(comm.Dup()) if comm.size > 1 else None


@contextmanager
def joined(comm: Comm = None) -> Iterator[World]:
    """The ranks that `comm` stands for. A fault that only one of them knows of ends the job."""
    if isinstance(comm, World):
        yield comm
        return
    world = World(_private_communicator(comm))
    try:
        yield world
    except BaseException as error:
        if world.size > 1 and not isinstance(error, SkerryError) and not world.interrupted:
            world.abort(error)
        raise
    finally:
        if world.communicator:
            world.communicator.Free()

"""Sharing the evaluations of one process among the workers of an executor."""

import os
import queue
import signal
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from multiprocessing import resource_tracker
from numbers import Integral
from typing import Any

from skerry.errors import FitnessError, InputError
from skerry.islands.archipelago import SLICE_SECONDS
from skerry.problems.user import PythonFunction
from skerry.problems.user_code import own_traceback
from skerry.runner.evaluation_queue import EvaluationQueue, Journal
from skerry.runner.pieces import Answer, Piece, answer_in_worker, own_functions, start_worker, unanswered
from skerry.runner.stopping import STOP_SIGNALS

Workers = int | Executor | None
_ASSUMED_WORKERS = 1024
"""For an executor that does not say. If it has fewer, pieces merely wait in its own queue."""


def worker_count(workers: Any, ranks: int) -> int | None:
    """How many `workers` there are, if that is known. They are refused if they cannot be used with so many `ranks`."""
    is_count = isinstance(workers, Integral) and not isinstance(workers, bool) and int(workers) > 0
    if not is_count and (isinstance(workers, type) or not hasattr(workers, "submit")):
        raise InputError(f"workers = {workers!r}: expected a number of processes from 1 up, or an executor.")
    if ranks > 1:
        raise InputError(
            f"workers is for a run without MPI, and these {ranks} ranks share the evaluations already. "
            "Remove it, or pass comm=False for each rank to run a search of its own."
        )
    return int(workers) if is_count else getattr(workers, "_max_workers", None)


def _failure(error: BaseException) -> FitnessError:
    if isinstance(error, BrokenExecutor):
        return FitnessError(f"a worker has died, as it does if the function crashes or runs out of memory: {error}")
    return FitnessError(
        "the workers could not call the function. It must be possible to pickle it, with all that it uses; "
        f"a ThreadPoolExecutor needs no pickling.\n{own_traceback(error)}"
    )


class ExecutorQueue(EvaluationQueue):
    """The queue of a process that makes no calls itself.

    Args:
        function: What is called.
        executor: What calls it.
        workers: How many that has.
        journal: What keeps the history.
    """

    def __init__(self, function: PythonFunction, executor: Executor, workers: int, journal: Journal) -> None:
        super().__init__({0: function}, workers, journal)
        self._function = function
        self._executor = executor
        self._token = uuid.uuid4().hex
        own_functions[self._token] = function
        self.running: dict[Future[Answer | None], Piece] = {}
        self._finished: queue.SimpleQueue[Future[Answer | None]] = queue.SimpleQueue()
        self.may_cancel = True

    @cached_property
    def _pickled(self) -> bytes:
        import cloudpickle

        return bytes(cloudpickle.dumps(self._function.arguments))

    def _send(self, piece: Piece, *, with_function: bool = False) -> None:
        """The function may have much data, so it goes only where a worker has said that it lacks it."""
        try:
            future = self._executor.submit(
                answer_in_worker, self._token, piece, self._pickled if with_function else None
            )
        except Exception as error:
            self._answers.append(unanswered(self._function, piece, _failure(error)))
            return
        self.running[future] = piece
        future.add_done_callback(self._finished.put)

    def _receive(self, future: Future[Answer | None]) -> None:
        piece = self.running.pop(future)
        if future.cancelled():
            self._answers.append(unanswered(self._function, piece))
        elif error := future.exception():
            self._answers.append(unanswered(self._function, piece, _failure(error)))
        elif answer := future.result():
            self._note(answer)
        else:
            self._send(piece, with_function=True)

    def work(self) -> bool:
        # One piece more than there are workers, so that the next to finish need not wait for this process.
        while self._waiting and len(self.running) <= self._workers:
            self._send(self._take())
        if not self.running:
            return False
        with suppress(queue.Empty):
            self._receive(self._finished.get(timeout=SLICE_SECONDS))
        return True

    def poll(self, is_stopping: bool) -> None:
        while not self._finished.empty():
            self._receive(self._finished.get())

    def withdraw(self) -> None:
        super().withdraw()
        for future in self.running if self.may_cancel else ():
            future.cancel()

    def close(self) -> bool:
        self.withdraw()
        own_functions.pop(self._token, None)
        return True


def _start_workers(pool: Executor) -> None:
    """They start while the kernels load. A signal would kill one that has no handlers yet, so it is held back."""
    resource_tracker.ensure_running()  # loky would start it too, which unblocks the signals.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        pool.submit(int)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _await_feeders() -> None:
    """A pool that is killed leaves this thread to end alone. If Python exits first, loky warns of a leak."""
    for thread in threading.enumerate():
        if thread.name == "QueueFeederThread":
            thread.join(timeout=1)


@contextmanager
def executor_queue(
    function: PythonFunction, workers: int | Executor, count: int | None, journal: Journal
) -> Iterator[ExecutorQueue]:
    """A queue for some workers. Only our own are shut down afterwards.

    Args:
        function: What they call.
        workers: An executor, or a number of processes.
        count: How many there are, if that is known.
        journal: What keeps the history.
    """
    pool = None
    if not hasattr(workers, "submit"):
        import loky

        pool = loky.ProcessPoolExecutor(count, initializer=start_worker, initargs=(os.getpid(),))
    calls = ExecutorQueue(function, pool or workers, count or _ASSUMED_WORKERS, journal)  # type: ignore[arg-type]
    # Dask cancels a call that is under way. Our own pool trips over a cancelled future when it is killed.
    calls.may_cancel = isinstance(workers, ThreadPoolExecutor | ProcessPoolExecutor)
    try:
        if pool:
            _start_workers(pool)
        yield calls
    finally:
        calls.close()
        if pool:
            pool.shutdown(kill_workers=bool(calls.running))
            if calls.running:
                _await_feeders()

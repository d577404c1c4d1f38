"""Some genomes to evaluate, and the answer. Worker processes import this, so it imports nothing heavy."""

import math
import os
import pickle
import signal
import threading
import time
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry.errors import Failure, FitnessError
from skerry.problems.problem import UserFunction
from skerry.problems.user import PythonFunction
from skerry.runner.stopping import STOP_SIGNALS

_MOST_KEPT = 8
"""The functions that a worker keeps. An executor may outlive many searches."""
own_functions: dict[str, UserFunction] = {}
"""Those of this process's searches, by token. Workers that are threads find them here, and need no copy."""
_received: dict[str, UserFunction] = {}


class Piece(NamedTuple):
    """The rows from `start` on, of the request with this `serial` number."""

    point: int
    serial: int
    start: int
    genomes: NDArray[Any]
    keys: NDArray[np.uint64]

    def rows(self, start: int, stop: int | None = None) -> "Piece":
        """Its own rows from `start` to `stop`."""
        return Piece(self.point, self.serial, self.start + start, self.genomes[start:stop], self.keys[start:stop])


class Answer(NamedTuple):
    """The fitness of some rows of a request. It is NaN for those that were not evaluated."""

    serial: int
    start: int
    fitness: NDArray[np.float64]
    seconds: float = 0.0
    failure: Failure | None = None


def unanswered(function: UserFunction, piece: Piece, failure: Failure | None = None) -> Answer:
    """The answer for a `piece` at which the `function` is not called, perhaps owing to a `failure`."""
    return Answer(piece.serial, piece.start, function.blank(len(piece.keys)), failure=failure)


def answer_for(function: UserFunction, piece: Piece, seconds: float = math.inf) -> Answer:
    """Call a `function` for a `piece`. After so many `seconds`, the answer is for its first rows only."""
    fitness = function.blank(len(piece.keys))
    start = time.monotonic()
    try:
        function.evaluate(piece.genomes, piece.keys, fitness, start + seconds)
    except (FitnessError, KeyboardInterrupt) as failure:
        return Answer(piece.serial, piece.start, fitness, failure=failure)
    done = np.count_nonzero(~np.isnan(fitness.reshape(len(fitness), -1)[:, -1]))
    return Answer(piece.serial, piece.start, fitness[:done], time.monotonic() - start)


def answer_in_worker(token: str, piece: Piece, pickled: bytes | None) -> Answer | None:
    """Evaluate a `piece` by the function with this `token`. Gives None if that must first be sent, `pickled`."""
    function = own_functions.get(token) or _received.get(token)
    if function is None:
        if pickled is None:
            return None
        function = _received[token] = PythonFunction(*pickle.loads(pickled))
        for old in list(_received)[:-_MOST_KEPT]:
            _received.pop(old, None)
    return answer_for(function, piece)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def start_worker(parent: int) -> None:
    """Leave it to the process `parent` to act on a signal to stop, and do not outlive it if it is killed."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)  # Unlike SIG_IGN, this does not pass to the programs that it starts.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()

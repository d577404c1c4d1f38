"""Being asked to stop: by a signal, or by the clock. It imports nothing heavy, so that it can be armed first."""

import math
import os
import re
import signal
import threading
import time
import traceback
from collections.abc import Iterable
from types import FrameType
from typing import Any

from skerry.errors import InputError

Duration = float | str
STOPPED = 75
"""The exit code of a run that has saved and can be resumed."""
_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT)
STOP_SIGNALS = (*_ENDING_SIGNALS, signal.SIGUSR1)
_UNITS = {"s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_TERM = rf"({_NUMBER})\s*(sec|s|min|m|h|d)\s*"
# Launchers pass a Ctrl-C on to ranks that may have had it from the terminal already.
_ECHO_SECONDS = 1.0
_CHILDREN_SECONDS = 3.0
"""How long a fitness function may still wait for its child processes, which the same signal may have killed."""


def seconds(duration: Duration, option: str) -> float:
    """A `duration` in seconds. An error names the `option` that it was given for.

    It may be a number of seconds, numbers with units (90m, 1h30m), or any of Slurm's times that has a colon or a dash.
    """
    text = str(duration).strip().lower()
    if re.fullmatch(f"{_NUMBER}|inf", text):
        return float(text)
    if re.fullmatch(f"(?:{_TERM})+", text):
        return sum(float(count) * _UNITS[unit] for count, unit in re.findall(_TERM, text))
    # After days come hours, whereas a time without days ends in seconds.
    if match := re.fullmatch(r"(\d+)-(\d+)(?::(\d+))?(?::(\d+))?", text) or re.fullmatch(
        r"()(?:(\d+):)?(\d+):(\d+)", text
    ):
        return sum(int(count or 0) * unit for count, unit in zip(match.groups(), (86400, 3600, 60, 1), strict=True))
    raise InputError(f"{option} {duration}: expected seconds, or a time such as 90m, 1h30m, 01:30:00 or 1-12.")


def _is_in_fitness_function(frame: FrameType | None) -> bool:
    return any(each.f_globals.get("__name__") == "skerry.problems.user" for each, _ in traceback.walk_stack(frame))


class StopRequest:
    """While it is entered, USR1, TERM and Ctrl-C only ask for a stop. A second Ctrl-C interrupts at once.

    Args:
        time_limit: The time from now after which it asks for a stop by itself.
        pass_on: Whether a TERM or Ctrl-C takes its usual effect on leaving, so that the calling program ends too.
    """

    def __init__(self, time_limit: Duration | None = None, *, pass_on: bool = True) -> None:
        self._deadline = math.inf if time_limit is None else time.monotonic() + seconds(time_limit, "--time-limit")
        self._pass_on = pass_on
        self.received: dict[int, float] = {}
        """The signals, each with the time at which it first came."""
        self._handlers: dict[signal.Signals, Any] = {}
        self._has_forked = False
        self._is_ending_call = False
        self._timer: threading.Timer | None = None

    def _note(self, number: int, frame: FrameType | None) -> None:
        if self._is_ending_call and _is_in_fitness_function(frame):
            raise TimeoutError("the run is stopping")
        first = self.received.setdefault(number, time.monotonic())
        if number == signal.SIGINT and time.monotonic() > first + _ECHO_SECONDS:
            raise KeyboardInterrupt
        if number in _ENDING_SIGNALS and self._has_forked and self._timer is None:
            # A multiprocessing.Pool waits for ever for a worker that was killed, so the call is ended by a signal.
            self._timer = threading.Timer(_CHILDREN_SECONDS, self._end_call, [threading.get_ident()])
            self._timer.start()

    def _end_call(self, thread: int) -> None:
        self._is_ending_call = True
        signal.pthread_kill(thread, signal.SIGUSR1)

    def share(self, numbers: Iterable[int]) -> None:
        """Treat the signals with these `numbers`, which other ranks have had, as if they had come here too."""
        for number in numbers:
            self.received.setdefault(number, time.monotonic())

    def __bool__(self) -> bool:
        return bool(self.received) or time.monotonic() > self._deadline

    def __enter__(self) -> "StopRequest":
        if threading.current_thread() is threading.main_thread():
            self._handlers = {each: signal.signal(each, self._note) for each in STOP_SIGNALS}
            _entered.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()
        if self in _entered:
            _entered.remove(self)
        for number, handler in self._handlers.items():
            # A program that stops on request must not be killed by a late signal on its way out.
            signal.signal(number, (handler or signal.SIG_DFL) if self._pass_on else signal.SIG_IGN)
        for number in _ENDING_SIGNALS if self._pass_on and exception[0] is None else ():
            if number in self.received:
                signal.raise_signal(number)


_entered: list[StopRequest] = []
_forking = threading.local()


def _before_fork() -> None:
    """A signal that reached a new child before it had its own handlers would be lost, so it is held back."""
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING_SIGNALS if _entered else ())
    for request in _entered:
        request._has_forked = True


def _after_fork() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)


def _in_child() -> None:
    """A fitness function's children can be ended as usual. They outlive a USR1, so that its call can finish."""
    while _entered:
        handlers = _entered.pop()._handlers
        for number in _ENDING_SIGNALS:
            signal.signal(number, handlers[number] or signal.SIG_DFL)
    _after_fork()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)

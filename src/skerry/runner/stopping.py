"""Being asked to stop: by a signal, or by the clock. It imports nothing heavy, so that it can be armed first."""

import math
import re
import signal
import threading
import time
from types import FrameType
from typing import Any

from skerry.errors import InputError

Duration = float | str
STOPPED = 75
"""The exit code of a run that has saved and can be resumed."""
_SIGNALS = (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT)
_UNITS = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
# Launchers pass a Ctrl-C on to ranks that may have had it from the terminal already.
_ECHO_SECONDS = 1.0


def seconds(duration: Duration, option: str) -> float:
    """Seconds, a number with a unit (90m, 1.5h), or Slurm's [days-]hours:minutes:seconds or minutes:seconds."""
    text = str(duration).strip().lower()
    if match := re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf)\s*(s|sec|m|min|h|d|)", text):
        return float(match[1]) * _UNITS[match[2]]
    if match := re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+)", text):
        return sum(int(count or 0) * unit for count, unit in zip(match.groups(), (86400, 3600, 60, 1), strict=True))
    raise InputError(f"{option} {duration}: expected seconds, or a time such as 90m, 1.5h or 01:30:00.")


class StopRequest:
    """While it is entered, USR1, TERM and Ctrl-C only ask for a stop. A second Ctrl-C interrupts at once.

    With `pass_on`, a TERM or Ctrl-C takes its usual effect on leaving, so that the calling program ends too.
    """

    def __init__(self, time_limit: Duration | None = None, *, pass_on: bool = True) -> None:
        self._deadline = math.inf if time_limit is None else time.monotonic() + seconds(time_limit, "--time-limit")
        self._pass_on = pass_on
        self._received: dict[int, float] = {}
        self._handlers: dict[signal.Signals, Any] = {}

    def _note(self, number: int, frame: FrameType | None) -> None:
        first = self._received.setdefault(number, time.monotonic())
        if number == signal.SIGINT and time.monotonic() > first + _ECHO_SECONDS:
            raise KeyboardInterrupt

    @property
    def signalled(self) -> bool:
        return bool(self._received)

    def __bool__(self) -> bool:
        return self.signalled or time.monotonic() > self._deadline

    def __enter__(self) -> "StopRequest":
        if threading.current_thread() is threading.main_thread():
            self._handlers = {number: signal.signal(number, self._note) for number in _SIGNALS}
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._handlers.items():
            # A program that stops on request must not be killed by a late signal on its way out.
            signal.signal(number, (handler or signal.SIG_DFL) if self._pass_on else signal.SIG_IGN)
        for received in self._received if self._pass_on and exception[0] is None else ():
            if received != signal.SIGUSR1:
                signal.raise_signal(received)

"""Progress: a bar on a terminal, and otherwise plain lines through the standard logging module."""

import logging
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack
from datetime import timedelta

_log = logging.getLogger(__name__)
_FIRST_LINE = 2.0
_LONGEST_SILENCE = 60.0


class Progress:
    """Reports how many replicates have finished.

    Args:
        done: Those that had finished before this run.
        total: Those that there are in all.
        show: Whether to write to standard error. Otherwise only the program's own logging handlers get the lines.
        stack: It takes the bar or the handler down again.
    """

    def __init__(self, done: int, total: int, show: bool, stack: ExitStack) -> None:
        self.done = done
        self.total = total
        self._at_start = done
        self._bar = None
        self._started = time.monotonic()
        self._due = self._started + _FIRST_LINE
        if show and sys.stderr.isatty():
            from rich import console, progress

            parts = [progress.BarColumn(), progress.MofNCompleteColumn(), "replicates{task.description}"]
            times = [progress.TimeElapsedColumn(), progress.TimeRemainingColumn()]
            bar = progress.Progress(*parts, *times, console=console.Console(stderr=True), redirect_stdout=False)  # type: ignore[arg-type]
            self._bar = stack.enter_context(bar)
            self._task = bar.add_task("", total=total, completed=done)
        elif show:
            handler = logging.StreamHandler()
            package = logging.getLogger("skerry")
            package.addHandler(handler)
            stack.callback(package.removeHandler, handler)
            stack.callback(package.setLevel, package.level)
            package.setLevel(logging.INFO)
        self._line("")

    def _line(self, detail: str) -> None:
        elapsed = time.monotonic() - self._started
        if self._at_start < self.done < self.total:
            left = elapsed * (self.total - self.done) / (self.done - self._at_start)
            detail += f", about {timedelta(seconds=round(left))} to go"
        _log.info(
            "%s  %s of %s replicates%s", timedelta(seconds=round(elapsed)), f"{self.done:,}", f"{self.total:,}", detail
        )
        self._due = time.monotonic() + min(max(elapsed / 2, _FIRST_LINE), _LONGEST_SILENCE)

    def advance(self, replicates: int, details: Iterable[str]) -> None:
        """Count so many more `replicates` as finished, and show some `details` of the unfinished ones."""
        self.done += replicates
        detail = "".join(f", {each}" for each in details)
        if self._bar:
            self._bar.update(self._task, completed=self.done, description=detail)
        if time.monotonic() > self._due or self.done == self.total:
            self._line(detail)

"""The errors that skerry raises on purpose, each with the exit code that the command line gives it."""

from typing import Any


class SkerryError(Exception):
    """A failure whose message says all that a user needs, so that it is shown without a traceback."""

    exit_code = 70
    best: Any = None
    """If it ended a search by `optimize`: the best solution so far."""


class InputError(SkerryError, ValueError):
    """Bad input: a setting, an instance file, an option or a path."""

    exit_code = 2


class SettingError(InputError):
    """A setting that cannot be used. The message has its `key`, its `value`, and a `complaint` with the remedy."""

    def __init__(self, key: str, value: object, complaint: str) -> None:
        super().__init__(key, value, complaint)
        self.key = key
        self.value = value
        self.complaint = complaint

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.key} {self.complaint}"
        shown = f'"{self.value}"' if isinstance(self.value, str) else repr(self.value)
        if isinstance(self.value, bool):
            shown = shown.lower()
        return f"{self.key} = {shown if len(shown) <= 200 else shown[:197] + '...'}: {self.complaint}"


class NoModelError(InputError):
    """No model covers the experiment. The message names the assumption that it breaks."""


class ResultsFileError(InputError):
    """A results file that is missing, damaged or not skerry's."""


class NewerFormatError(ResultsFileError):
    """A results file written by a later version of skerry."""


class FitnessError(SkerryError):
    """A user's fitness function raised or returned something unusable. The message has the traceback and genome."""


Failure = FitnessError | KeyboardInterrupt
"""What ends a call of a fitness function, and then the run, once that has been saved."""


class StorageError(SkerryError):
    """The results could not be written. What was saved before is unharmed."""

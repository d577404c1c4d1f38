"""What ranks tell each other, apart from migrants and totals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skerry.errors import Failure
from skerry.experiment.history import Rows
from skerry.records.endings import SavedState
from skerry.records.layout import Arrays
from skerry.runner.pieces import Answer
from skerry.runner.schedule import Task


@dataclass(frozen=True)
class ResultChunk:
    """To the root: some epochs of one rank's demes. Every member of a group sends the same series of these."""

    task: Task
    serial: int
    demes: range
    epochs: range
    """Counted from 0."""
    arrays: Arrays
    """Columns of the file, and the demes' logs."""
    finished: NDArray[np.bool_]
    """The replicates that this chunk completes."""
    last: bool
    snapshot: tuple[Arrays, Arrays] | None
    evaluations_under_way: int = 0
    """With a snapshot: those of the epoch that it is in."""
    endings: tuple[SavedState, ...] = ()
    """Of the replicates that have ended since the last chunk, where those are kept."""


@dataclass(frozen=True)
class Calls:
    """To the root: some rows of the history of a point."""

    point: int
    rows: Rows


@dataclass(frozen=True)
class Stop:
    """To the root, a request to save and stop; from the root, the order to."""

    failure: Failure | None = None


@dataclass(frozen=True)
class Crash:
    """To the root: end the job, with this message."""

    message: str


@dataclass(frozen=True)
class Done:
    """To the root: this rank has no more work. From the root: no rank has."""


@dataclass(frozen=True)
class HelperReport:
    """To a rank with demes: the answer to a piece that it gave out, or the wish for one, or both."""

    answer: Answer | None
    is_free: bool


@dataclass(frozen=True)
class Refusal:
    """To a rank that is free: there is no piece for it here."""

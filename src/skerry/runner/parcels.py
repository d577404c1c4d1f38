"""What ranks tell each other, apart from migrants."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.errors import FitnessError
from skerry.runner.agenda import Task

Arrays = dict[str, NDArray[Any]]
Failure = FitnessError | KeyboardInterrupt
"""What ends a call of a fitness function, and then the run, once that has been saved."""


@dataclass(frozen=True)
class Shipment:
    """To the root: some epochs of one rank's demes. Every member of a crew sends the same series of these."""

    task: Task
    serial: int
    demes: range
    epochs: range
    arrays: Arrays
    finished: NDArray[np.bool_]
    """The replicates that this shipment completes."""
    last: bool
    snapshot: tuple[Arrays, Arrays] | None
    evaluations_under_way: int = 0
    """With a snapshot: those of the epoch that it is in."""


@dataclass(frozen=True)
class Stop:
    """To the root, a plea to save and stop; from the root, the order to."""

    failure: Failure | None = None


@dataclass(frozen=True)
class Crash:
    """To the root: end the job, with this message."""

    message: str


@dataclass(frozen=True)
class Farewell:
    """The last parcel of work from a rank to the root, and the root's reply once all have sent theirs."""


@dataclass(frozen=True)
class Questions:
    """From a host to a spare rank: genomes to evaluate."""

    point: int
    genomes: NDArray[np.uint8]
    keys: NDArray[np.uint64]
    seconds: float


@dataclass(frozen=True)
class Answers:
    fitness: NDArray[np.float64]
    failure: Failure | None

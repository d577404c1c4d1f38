"""How long one replicate takes on so many cores, placed as the runner places it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry.display import counted
from skerry.experiment.point import Point
from skerry.islands.placement import Placement
from skerry.runner.sharing import WORTH_A_MESSAGE

MESSAGE_TIME = 10e-6
"""The default: the order of a small MPI message from Python."""
SLOW_CALL = 50e-6
"""From so many seconds per call, the engine's own work is a small part of an evaluation, whatever the design."""


class Load(NamedTuple):
    """What the busiest core does."""

    evaluations: float = 0.0
    messages: float = 0.0
    shared_seconds: float = 0.0
    """The time if cores that have no deme took their share of the evaluations."""

    def plus(self, other: "Load", weight: float = 1.0) -> "Load":
        """This and an `other`, times its `weight`."""
        return Load(*(own + weight * more for own, more in zip(self, other, strict=True)))


@dataclass(frozen=True)
class Machine:
    cores: int
    evaluation_time: float
    """0 until it has been measured."""
    message_time: float
    can_share: bool = False
    """Whether ranks that have no deme may evaluate for those that have, as they do for an unvectorized function."""
    could_share: bool = False
    """Whether they may not, but could if the problem were written as such a function."""
    most_calls: int | None = None
    """Into how many calls `problem.parallel` cuts a generation of a vectorized function."""

    def timed(self, measured: float) -> "Machine":
        """This machine with the `measured` time of an evaluation, unless it has one already."""
        return self if self.evaluation_time else replace(self, evaluation_time=measured)

    def seconds(self, load: Load) -> float:
        """The time that a `load` takes."""
        return load.evaluations * self.evaluation_time + load.messages * self.message_time

    def ranks(self, count: int, size: int) -> int:
        """The cores that a `count` of demes of this `size` can use."""
        shared = self.can_share and size * self.evaluation_time > WORTH_A_MESSAGE
        calls = min(count * size, self.most_calls or self.cores) if shared else count
        return min(self.cores, max(count, calls))

    def describe_use(self, used: int) -> str:
        """The cores that are `used`, as in "4 of 8 cores"."""
        return f"{used:,} of " * (used < self.cores) + counted(self.cores, "core")

    def load(self, point: Point, evaluations: NDArray[np.int64], batches: NDArray[np.int64]) -> Load:
        """The sum over epochs of the busiest core's work, since all cores meet at the end of each.

        For a run of a `point`, `evaluations` and `batches` have a row for each epoch and a column for each deme. A
        batch is a generation or a first population: the genomes that are evaluated together.
        """
        count = len(point.demes)
        ranks = self.ranks(count, int(point.sizes.max()))
        placement = Placement(count, min(ranks, count))
        senders = [sender for sender, _ in placement.links(point.migration.usable_edges)]
        meeting = math.ceil(math.log2(placement.members))
        messages = len(evaluations) * (meeting + np.bincount(senders, minlength=1).max())
        if ranks > count:
            workers = ranks // count + (np.arange(count) < ranks % count)
            loads = batches * np.ceil(evaluations / np.maximum(batches, 1) / workers)
            messages += (2 * (workers - 1) * batches).max(axis=1).sum()
        else:
            firsts = [placement.hosted(member).start for member in range(placement.members)]
            loads = np.add.reduceat(evaluations, firsts, axis=1)
        load = Load(float(loads.max(axis=1).sum()), float(messages))
        if self.could_share and self.cores > count:
            shared = replace(self, can_share=True, could_share=False, most_calls=None).load(point, evaluations, batches)
            return load._replace(shared_seconds=shared.shared_seconds)
        return load._replace(shared_seconds=self.seconds(load))

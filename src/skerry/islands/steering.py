"""A master agent whose decisions are Python functions of the islands' statistics."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skerry.errors import InputError, SkerryError
from skerry.experiment.point import Point


@dataclass(frozen=True)
class IslandStatistics:
    """What the master agent knows after an epoch. Epoch 0 is the first populations. Arrays have an entry per deme."""

    replicate: int
    epoch: int
    best_fitness: NDArray[np.float64]
    mean_fitness: NDArray[np.float64]
    generations: NDArray[np.int64]
    evaluations: NDArray[np.int64]
    """Spent in this epoch."""
    converged: NDArray[np.int64]
    edges: NDArray[np.int64]
    """Rows of (from, to), in the order that a list of edge probabilities follows."""


REPORTED = ("best_fitness", "mean_fitness", "generations", "evaluations", "converged")


@dataclass(frozen=True)
class Orders:
    stop: bool
    migration_probability: float
    edge_probability: NDArray[np.float64]


@dataclass(frozen=True)
class Steering:
    migration_probability: Callable[[IslandStatistics], float] | None = None
    edge_probability: Callable[[IslandStatistics], ArrayLike] | None = None
    stop: Callable[[IslandStatistics], bool] | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(field.name for field in fields(self) if getattr(self, field.name) is not None)

    def check(self, point: Point) -> None:
        for name in self.names:
            if not callable(getattr(self, name)):
                raise InputError(
                    f"{name} takes a function of the island statistics; a constant belongs in the settings."
                )
        if self.migration_probability and point.migration.schedule != "random":
            raise InputError('a migration_probability function needs migration.schedule = "random".')

    def orders(self, point: Point, statistics: IslandStatistics) -> Orders:
        migration = point.migration
        stop = bool(self.stop and statistics.epoch > 0 and self.stop(statistics))

        def chances(name: str, constant: Any, shape: tuple[int, ...]) -> NDArray[np.float64]:
            function = getattr(self, name)
            value = function(statistics) if function and not stop else constant
            try:
                array = np.broadcast_to(np.asarray(value, np.float64), shape)
                if np.all((array >= 0) & (array <= 1)):
                    return array
            except (TypeError, ValueError):
                pass
            each = f", or one for each of the {shape[0]} edges" if shape else ""
            raise SkerryError(f"the {name} function returned {value!r}; expected a number from 0 to 1{each}.")

        probability = float(chances("migration_probability", migration.probability, ()))
        return Orders(
            stop, probability, chances("edge_probability", migration.edge_probability, (len(migration.edges),))
        )

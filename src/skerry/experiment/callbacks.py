"""A master agent whose decisions are Python functions of the islands' statistics."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skerry.errors import InputError, SkerryError
from skerry.experiment.point import Point

REPORTED = ("best_fitness", "mean_fitness", "generations", "evaluations", "converged")
"""The columns that the statistics are made of."""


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

    @classmethod
    def joined(
        cls, replicate: int, epoch: int, edges: NDArray[np.int64], reports: Sequence[Mapping[str, NDArray[Any]]]
    ) -> Self:
        """Join the statistics of a group's ranks.

        Args:
            replicate: The replicate that they describe.
            epoch: The epoch that has just ended.
            edges: The migration graph.
            reports: Each rank's `REPORTED` columns, in the order of the ranks.
        """
        arrays = {name: np.concatenate([report[name] for report in reports]) for name in REPORTED}
        # Arithmetic on narrower integers would wrap round.
        arrays |= {name: arrays[name].astype(np.int64) for name in ("generations", "converged")}
        return cls(replicate, epoch, edges=edges, **arrays)


@dataclass(frozen=True)
class Decision:
    stop: bool
    migration_probability: float
    edge_probability: NDArray[np.float64]


@dataclass(frozen=True)
class Callbacks:
    migration_probability: Callable[[IslandStatistics], float] | None = None
    edge_probability: Callable[[IslandStatistics], ArrayLike] | None = None
    stop: Callable[[IslandStatistics], bool] | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(field.name for field in fields(self) if getattr(self, field.name) is not None)

    def check(self, point: Point) -> None:
        """Refuse functions that a `point` cannot use."""
        for name in self.names:
            if not callable(getattr(self, name)):
                raise InputError(
                    f"{name} takes a function of the island statistics; a constant belongs in the settings."
                )
        if self.migration_probability and point.migration.schedule != "random":
            raise InputError('a migration_probability function needs migration.schedule = "random".')

    def given_to_model(self, point: Point) -> Point:
        """The `point` with these functions for its model to call."""
        if not self.names:
            return point
        self.check(point)
        functions = {name: getattr(self, name) for name in self.names}
        return replace(point, steered=tuple(dict.fromkeys(point.steered + self.names)), functions=functions)

    def decide(self, point: Point, statistics: IslandStatistics) -> Decision:
        """Call the functions with the `statistics`. Where there is none, the constant of the `point` holds."""
        migration = point.migration
        stop = bool(self.stop and statistics.epoch > 0 and self.stop(statistics))

        def probabilities(name: str, constant: Any, shape: tuple[int, ...]) -> NDArray[np.float64]:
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

        probability = float(probabilities("migration_probability", migration.probability, ()))
        return Decision(
            stop, probability, probabilities("edge_probability", migration.edge_probability, (len(migration.edges),))
        )

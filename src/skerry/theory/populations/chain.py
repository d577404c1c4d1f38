"""The Markov chain over all islands' populations (section 6 of the paper)."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from skerry.experiment.genetic import genetic_settings
from skerry.experiment.point import Point
from skerry.theory.populations.island import Island
from skerry.theory.populations.migration import inflows
from skerry.theory.populations.operators import merits
from skerry.theory.populations.product import ProductStep
from skerry.theory.populations.spaces import Floats, Integers


class PopulationChain:
    """The chain of `point`. Nothing is built until it is needed; `exact_chain` checks first that it will fit.

    A distribution is an array of `shape`, with one axis per island, along which its populations are numbered.
    """

    def __init__(self, point: Point) -> None:
        designs = {deme: Island(point, deme) for deme in point.designs}
        self.point = point
        self.islands = tuple(designs[deme] for deme in point.demes)
        self.inflows = inflows(point)
        self.shape = tuple(len(island.space) for island in self.islands)
        self.migration_probability = point.migration.probability if point.migration.schedule == "random" else 1.0
        """The probability that an epoch is a migration, in the long run."""

    @property
    def states(self) -> int:
        return math.prod(self.shape)

    @property
    def is_positive(self) -> bool:
        """Theorem 1's condition: mutation can turn any genotype into any other, on every island."""
        return all(0 < genetic_settings(deme).mutation_rate < 1 for deme in self.point.designs)

    @cached_property
    def migration_matrices(self) -> list[Floats]:
        """Each island's `Island.migration`. Identical islands with identical senders share one array."""
        kinds = [
            (island, tuple((self.islands[source].emigration, used) for source, used in inflow.items()))
            for island, inflow in zip(self.islands, self.inflows, strict=True)
        ]
        matrices = {(island, edges): island.migration(edges) for island, edges in set(kinds)}
        return [matrices[kind] for kind in kinds]

    @cached_property
    def _local_step(self) -> ProductStep:
        return ProductStep([() for _ in self.islands], [island.local for island in self.islands], {})

    @cached_property
    def _migration_step(self) -> ProductStep:
        signals = {source: self.islands[source].emigration.signals for inflow in self.inflows for source in inflow}
        return ProductStep(self.inflows, self.migration_matrices, signals)

    def initial(self) -> Floats:
        """The distribution before epoch 1."""
        return reduce(np.multiply.outer, (island.initial for island in self.islands))

    def step(self, distribution: Floats, *, first: bool = False) -> Floats:
        """Equation 30: `distribution` one epoch later.

        Under the every-epoch schedule the `first` epoch has no migration.
        """
        probability = 0.0 if first and self.point.migration.schedule == "every-epoch" else self.migration_probability
        if probability in (0, 1):
            return self._migration_step(distribution) if probability else self._local_step(distribution)
        return probability * self._migration_step(distribution) + (1 - probability) * self._local_step(distribution)

    def distributions(self, epochs: int) -> Iterator[Floats]:
        """The distribution at the end of each of the first `epochs` epochs."""
        distribution = self.initial()
        for epoch in range(epochs):
            distribution = self.step(distribution, first=epoch == 0)
            yield distribution

    def matrix(self) -> Floats:
        """The whole transition matrix, for chains small enough to hold it. States are numbered in C order."""
        matrix = np.eye(self.states)
        for row in matrix:
            row[:] = self.step(row.reshape(self.shape)).ravel()
        return matrix

    def marginals(self, distribution: Floats) -> list[Floats]:
        """Each island's own distribution, from the joint `distribution`."""
        axes = range(len(self.shape))
        return [distribution.sum(tuple(other for other in axes if other != axis)) for axis in axes]

    def frequencies(self, marginals: Sequence[Floats]) -> Floats:
        """The expected share of each genotype, by island and genotype, from the islands' `marginals`."""
        pairs = zip(marginals, self.islands, strict=True)
        return np.array([marginal @ island.space.counts / island.deme.size for marginal, island in pairs])

    @cached_property
    def island_fitness(self) -> list[Floats]:
        """The mean fitness of each population of each island."""
        return [island.space.counts @ np.array(self.point.problem.values) / island.deme.size for island in self.islands]

    @cached_property
    def island_has_optimum(self) -> list[NDArray[np.bool_]]:
        scores = merits(self.point.problem)
        return [island.space.counts @ (scores == scores.max()) > 0 for island in self.islands]

    @cached_property
    def mean_fitness(self) -> Floats:
        """Each state's mean over islands of the island's mean fitness."""
        return reduce(np.add.outer, self.island_fitness) / len(self.islands)

    @cached_property
    def fitness_levels(self) -> tuple[Floats, Integers]:
        """The distinct values of `mean_fitness`, ascending, and which of them each state has, in C order."""
        fitness = self.mean_fitness.ravel()
        # Sums that differ by rounding alone are one level.
        rounded = np.round(fitness / (np.abs(fitness).max() or 1), 12)
        _, first, level = np.unique(rounded, return_index=True, return_inverse=True)
        return fitness[first], level

    @cached_property
    def has_optimum(self) -> NDArray[np.bool_]:
        """Whether some island holds an optimum, in each state."""
        return reduce(np.logical_or.outer, self.island_has_optimum)

    def uniform_states(self) -> Integers:
        """The states in which each island holds one genotype, as rows of population numbers."""
        each = [np.flatnonzero(island.space.counts.max(axis=1) == island.deme.size) for island in self.islands]
        return np.stack(np.meshgrid(*each, indexing="ij"), axis=-1).reshape(-1, len(each))

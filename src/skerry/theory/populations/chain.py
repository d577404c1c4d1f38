"""The Markov chain over all islands' populations (section 6 of the paper)."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from itertools import product

import numpy as np
from numpy.typing import NDArray

from skerry.experiment.genetic import genetic_settings
from skerry.experiment.point import Point
from skerry.theory.populations.island import Island
from skerry.theory.populations.master import MasterAgent, edge_cases
from skerry.theory.populations.migration import inflows, steered_edges
from skerry.theory.populations.operators import merits
from skerry.theory.populations.product import ProductStep
from skerry.theory.populations.spaces import Floats, Integers


class PopulationChain:
    """The chain of `point`. Nothing is built until it is needed; `exact_chain` checks first that it will fit.

    A distribution is an array of `shape`, with one axis per island, along which its populations are numbered. Chains
    with the same populations and functions may share a `master`, which saves calling those again.
    """

    def __init__(self, point: Point, master: MasterAgent | None = None) -> None:
        designs = {deme: Island(point, deme) for deme in point.designs}
        self.point = point
        self.islands = tuple(designs[deme] for deme in point.demes)
        self.inflows = inflows(point)
        self.shape = tuple(len(island.space) for island in self.islands)
        self.master = master or MasterAgent(point, self.islands)

    @property
    def states(self) -> int:
        return math.prod(self.shape)

    @property
    def is_positive(self) -> bool:
        """Theorem 1's condition: mutation can turn any genotype into any other, on every island."""
        return all(0 < genetic_settings(deme).mutation_rate < 1 for deme in self.point.designs)

    def edge_columns(self, island: int) -> list[int]:
        """Where the master's decisions have the edges into an `island`, if a function gives their probabilities."""
        return [self.master.columns[source, island] for source in self.inflows[island]] if self.master.columns else []

    @cached_property
    def migration_matrices(self) -> list[list[Floats]]:
        """Each island's `Island.migration`, for each subset of its steered edges, in the order of `edge_cases`.

        Identical islands with identical senders share their arrays.
        """
        kinds = []
        for island, inflow in zip(self.islands, self.inflows, strict=True):
            senders = [self.islands[source].emigration for source in inflow]
            steered = steered_edges(self.point, inflow)
            cases = product((0.0, 1.0), repeat=steered) if steered else [tuple(inflow.values())]
            kinds.append([(island, tuple(zip(senders, case, strict=True))) for case in cases])
        distinct = {kind for cases in kinds for kind in cases}
        matrices = {(island, edges): island.migration(edges) for island, edges in distinct}
        return [[matrices[kind] for kind in cases] for cases in kinds]

    @cached_property
    def _local_step(self) -> ProductStep:
        return ProductStep([() for _ in self.islands], [island.local for island in self.islands], {})

    @cached_property
    def _mixture(self) -> list[tuple[Floats, ProductStep]]:
        """Each kind of epoch that can occur, with its probability in each state, or in all if no function decides."""
        shape = self.shape if self.point.functions else (1,) * len(self.shape)
        decisions = self.master.decide(np.indices(shape).reshape(len(shape), -1).T)
        migrating = decisions[:, 0]
        mixture = [((1 - migrating).reshape(shape), self._local_step)] if np.any(migrating < 1) else []
        if not migrating.any():
            return mixture
        signals = {source: self.islands[source].emigration.signals for inflow in self.inflows for source in inflow}
        columns = [column for island in range(len(shape)) for column in self.edge_columns(island)]
        subsets = edge_cases(decisions[:, columns]).T
        for probability, matrices in zip(subsets, product(*self.migration_matrices), strict=True):
            if (weight := migrating * probability).any():
                mixture.append((weight.reshape(shape), ProductStep(self.inflows, matrices, signals)))
        return mixture

    def initial(self) -> Floats:
        """The distribution before epoch 1."""
        return reduce(np.multiply.outer, (island.initial for island in self.islands))

    def step(self, distribution: Floats, *, first: bool = False) -> Floats:
        """Equation 30: `distribution` one epoch later.

        Under the every-epoch schedule the `first` epoch has no migration.
        """
        if first and self.point.migration.schedule == "every-epoch":
            return self._local_step(distribution)
        return reduce(np.add, (step(weight * distribution) for weight, step in self._mixture))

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
    def island_has_optimum(self) -> list[NDArray[np.bool_]]:
        scores = merits(self.point.problem)
        return [island.space.counts @ (scores == scores.max()) > 0 for island in self.islands]

    @cached_property
    def mean_fitness(self) -> Floats:
        """Each state's mean over islands of the island's mean fitness."""
        return reduce(np.add.outer, [island.mean_fitness for island in self.islands]) / len(self.islands)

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

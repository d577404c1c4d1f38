"""One island's transition matrices, alone and in a migration (sections 2.2 and 6.2 of the paper)."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from skerry.experiment.genetic import genetic_settings
from skerry.experiment.point import Deme, Point
from skerry.theory.populations.migration import Emigration, arrivals, emigration, survivors
from skerry.theory.populations.operators import initial_probabilities, merits, mixing, selection
from skerry.theory.populations.spaces import Floats, Integers, Populations, normalised


class Island:
    """The transition matrices of one `deme` of `point`. They are indexed by the population numbers of `space`."""

    def __init__(self, point: Point, deme: Deme) -> None:
        assert deme.generations is not None
        self.deme = deme
        self._generations = deme.generations
        self._bits = point.problem.bits
        self._migration = point.migration
        self._printed = point.model == "printed"
        self._values = np.array(point.problem.values, float)
        self._scores = merits(point.problem)
        self.space = Populations(deme.size, 2**self._bits)

    @cached_property
    def initial(self) -> Floats:
        """The first population's distribution: the given genomes, and independent draws for the rest (section 6.1)."""
        given = np.array([int(genome[::-1], 2) for genome in self.deme.initial.genomes], np.intp)
        rest = Populations(self.deme.size - len(given), self.space.genotypes)
        numbers = self.space.number_of_counts(rest.counts + np.bincount(given, minlength=rest.genotypes))
        distribution = np.zeros(len(self.space))
        distribution[numbers] = rest.multinomial(initial_probabilities(self.deme, self._bits))
        return distribution

    @cached_property
    def mean_fitness(self) -> Floats:
        """The mean fitness of each population."""
        return np.asarray(self.space.counts @ self._values / self.deme.size)

    @cached_property
    def best_fitness(self) -> Floats:
        """The best fitness of each population."""
        return np.asarray(self._values[np.where(self.space.counts > 0, self._scores, -np.inf).argmax(axis=1)])

    @cached_property
    def generation(self) -> Floats:
        """Q of equation 9: one generation."""
        return self._breed(self._select(self.space.counts))

    @cached_property
    def local(self) -> Floats:
        """Equation 26: an epoch without migration."""
        return self._after(self._generations)

    @cached_property
    def emigration(self) -> Emigration:
        return emigration(self.space, self._scores, self.deme, self._migration.migrants, self._printed)

    def migration(self, edges: Sequence[tuple[Emigration, float]]) -> Floats:
        """The matrices of an epoch with a migration: by each sender's signal, then population before and after.

        `edges` has each sender's emigration, and the probability that its edge is used. The algorithm breeds from the
        migrants that arrived, so the result is averaged over arrivals. The printed equations 22 to 27 instead average
        the parents' distribution, and breed from that.
        """
        states = len(self.space)
        arrived, probabilities = arrivals(edges, self.space.genotypes)
        outcomes = np.empty((len(arrived), states, self.space.genotypes if self._printed else states))
        numbers = arrived.sum(axis=1)
        for number in np.unique(numbers).tolist():
            staying, stay_probabilities = survivors(self.space, self._scores, self._migration.immigration, number)
            for group in np.flatnonzero(numbers == number):
                parents = self._select(staying + arrived[group])
                outcome = parents if self._printed else self._breed(parents)
                outcomes[group] = outcome if stay_probabilities is None else stay_probabilities @ outcome
        matrices = (probabilities @ outcomes.reshape(len(arrived), -1)).reshape(-1, *outcomes.shape[1:])
        if self._printed:
            matrices = self._breed(matrices.reshape(-1, self.space.genotypes)).reshape(-1, states, states)
        if self._migration.schedule == "every-epoch" and self._generations > 1:
            matrices = matrices @ self._after(self._generations - 1)
        return np.asarray(matrices.reshape(*(sender.signals.shape[1] for sender, _ in edges), states, states))

    def _after(self, generations: int) -> Floats:
        return normalised(np.linalg.matrix_power(self.generation, generations))

    def _select(self, pools: Integers) -> Floats:
        size = int(pools[0].sum())
        return selection(pools / size, self._scores, self.deme, size)

    def _breed(self, parents: Floats) -> Floats:
        """The distribution of the next population, for each row of parents' probabilities: equation 4 or 6."""
        if genetic_settings(self.deme).succession == "standard":
            return self.space.multinomial(parents) @ self._pool_to_children
        return self.space.multinomial(mixing(parents, self.deme))

    @cached_property
    def _pool_to_children(self) -> Floats:
        """Gamma of equation 5."""
        return self.space.multinomial(mixing(self.space.counts / self.deme.size, self.deme))

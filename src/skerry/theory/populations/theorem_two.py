"""Theorem 2: the invariant measure as the islands grow, beside the path of infinite populations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skerry.errors import InputError, NoModelError
from skerry.experiment.point import Initial, Point
from skerry.theory.populations.chain import PopulationChain
from skerry.theory.populations.cost import build_cost, require_fit, size_objection, step_cost
from skerry.theory.populations.limits import stationary_distribution
from skerry.theory.populations.migration import least_sizes
from skerry.theory.populations.operators import heuristic, initial_probabilities, merits
from skerry.theory.populations.spaces import Floats, Integers
from skerry.theory.populations.variants import with_demes

_SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
_QUICK_STEP_WORK = 3 * 10**8
_QUICK_BUILD_WORK = 3 * 10**10


@dataclass(frozen=True, eq=False)
class InvariantMeasure:
    """The stationary distribution when every island has one size."""

    size: int
    states: int
    fitness_levels: Floats
    """Every value that the mean fitness over islands can take, ascending."""
    fitness_probabilities: Floats
    """The probability of each level."""
    populations: Floats
    """The points of Vose's simplex that an island can occupy, by population and genotype."""
    population_probabilities: Floats
    """By island and population."""

    @property
    def mean_fitness(self) -> float:
        return float(self.fitness_probabilities @ self.fitness_levels)

    @property
    def fitness_deviation(self) -> float:
        return float(np.sqrt(self.fitness_probabilities @ (self.fitness_levels - self.mean_fitness) ** 2))


@dataclass(frozen=True, eq=False)
class Growth:
    """What a figure for Theorem 2 needs."""

    measures: tuple[InvariantMeasure, ...]
    """By ascending size."""
    trajectory: Floats
    """See `infinite_trajectory`."""
    trajectory_fitness: Floats
    """Its mean fitness over islands, by generation."""

    @property
    def sizes(self) -> Integers:
        return np.array([measure.size for measure in self.measures], np.intp)

    @property
    def distances(self) -> Floats:
        """By size, an island's expected total variation from the end of its infinite trajectory."""
        ends = self.trajectory[-1][:, None]
        return np.array(
            [
                (measure.population_probabilities * np.abs(measure.populations - ends).sum(axis=2)).sum(axis=1).mean()
                / 2
                for measure in self.measures
            ]
        )


def infinite_trajectory(point: Point, generations: int) -> Floats:
    """The iterates of each island's heuristic G, by generation from 0, island and genotype.

    A fixed number of migrants has no effect on an infinite island, so the islands evolve independently.

    Args:
        point: One of the `points` of a loaded experiment.
        generations: How many times G is applied.
    """
    scores = merits(point.problem)
    paths = {deme: [initial_probabilities(deme, point.problem.bits)] for deme in point.designs}
    for deme, path in paths.items():
        path.extend(heuristic(path[-1], scores, deme) for _ in range(generations))
    return np.stack([paths[deme] for deme in point.demes], axis=1)


def _resized(point: Point, size: int) -> Point:
    return with_demes(point, lambda _: {"size": size, "initial": Initial()})


def _is_quick(point: Point) -> bool:
    fits = size_objection(point) is None
    return fits and step_cost(point).work <= _QUICK_STEP_WORK and build_cost(point).work <= _QUICK_BUILD_WORK


def _measure(chain: PopulationChain) -> InvariantMeasure | None:
    if (stationary := stationary_distribution(chain)) is None:
        return None
    space = chain.islands[0].space
    levels, level = chain.fitness_levels
    probabilities = np.bincount(level, stationary.ravel()).astype(float)
    return InvariantMeasure(
        space.size,
        chain.states,
        levels,
        probabilities,
        space.counts / space.size,
        np.array(chain.marginals(stationary)),
    )


def growth(point: Point, sizes: Sequence[int] | None = None, generations: int = 200) -> Growth:
    """Theorem 2: the invariant measure at several island sizes, and the trajectory of infinite islands.

    A size at which the chain mixes too slowly to be solved accurately is left out.

    Args:
        point: One of the `points` of a loaded experiment.
        sizes: The island sizes. By default, those that are quick to solve.
        generations: The length of the infinite islands' trajectory.
    """
    least = max(least_sizes(point))
    if sizes is None:
        sizes = [size for size in _SIZES if size >= least and _is_quick(_resized(point, size))] or [least]
    if min(sizes, default=least) < least:
        raise InputError(f"islands of {min(sizes)} are too small for this migration; the least size is {least}")
    points = [_resized(point, size) for size in sorted(sizes)]
    for resized in points:
        require_fit(resized)
        if not PopulationChain(resized).is_positive:
            raise NoModelError("Theorem 2 needs a mutation rate above 0 and below 1 on every island")
    measures = tuple(measure for resized in points if (measure := _measure(PopulationChain(resized))) is not None)
    trajectory = infinite_trajectory(point, generations)
    return Growth(measures, trajectory, trajectory.mean(axis=1) @ np.array(point.problem.values))

"""What the chain would cost, counted from its shapes before anything is built, and what would fit instead.

Work is in multiply-adds of a matrix product, of which a core does some 10^10 per second. Memory is in numbers held.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from skerry.display import counted
from skerry.errors import NoModelError
from skerry.experiment.coverage import MOST_STATES, exact_objection
from skerry.experiment.genetic import genetic_settings
from skerry.experiment.point import Deme, Point
from skerry.theory.populations.migration import Inflow, draws_emigrants, inflows, steered_edges
from skerry.theory.populations.operators import crossover_masks
from skerry.theory.populations.product import plan
from skerry.theory.populations.spaces import count_populations
from skerry.theory.populations.variants import with_demes, with_edges

MOST_NUMBERS = 125_000_000
MOST_BUILD_WORK = 10**12
MOST_STEP_WORK = 3 * 10**10
MOST_EPOCHS_WORK = 3 * 10**12

_ELEMENT_WORK = 20
"""The work of one element of an array operation that is not a matrix product."""
_CALL_WORK = 100_000
"""The work of handling one array in Python, however small."""


@dataclass(frozen=True)
class ChainCost:
    work: int = 0
    numbers: int = 0

    def __add__(self, other: "ChainCost") -> "ChainCost":
        return ChainCost(self.work + other.work, self.numbers + other.numbers)

    def times(self, count: int) -> "ChainCost":
        """The cost of doing it `count` times, and keeping every result."""
        return ChainCost(count * self.work, count * self.numbers)

    def is_within(self, limit: "ChainCost") -> bool:
        """Whether neither the work nor the memory exceeds that of `limit`."""
        return self.work <= limit.work and self.numbers <= limit.numbers


@dataclass(frozen=True)
class _IslandShape:
    """The lengths of one island's arrays: see `Emigration`."""

    populations: int
    groups: int
    signals: int
    emitters: int
    """Pairs of a population and a signal that it can give."""
    groups_per_signal: int


def _shape(point: Point, deme: Deme) -> _IslandShape:
    genotypes = 2**point.problem.bits
    migrants = point.migration.migrants
    populations = count_populations(deme.size, genotypes)
    groups = genotypes if deme.emigrants == "champion" else count_populations(migrants, genotypes)
    if not draws_emigrants(deme):
        return _IslandShape(populations, groups, groups, populations, 1)
    if point.model == "printed":
        return _IslandShape(populations, groups, populations, populations, groups)
    emitters = sum(
        math.comb(genotypes, kinds) * math.comb(deme.size - 1, kinds - 1) * count_populations(migrants, kinds)
        for kinds in range(1, min(genotypes, deme.size) + 1)
    )
    return _IslandShape(populations, groups, groups, emitters, 1)


def _island_cost(point: Point, deme: Deme, edges: list[tuple[_IslandShape, float]]) -> ChainCost:
    genotypes = 2**point.problem.bits
    migration = point.migration
    own = _shape(point, deme)
    n = own.populations
    generations = deme.generations or 1
    combinations = math.prod(sender.signals for sender, _ in edges)
    sure = sum(used == 1 for _, used in edges)
    arrivals = min(
        math.prod(sender.groups + (used < 1) for sender, used in edges),
        sum(count_populations(live * migration.migrants, genotypes) for live in range(sure, len(edges) + 1)),
    )
    options = [sender.groups_per_signal + (used < 1) for sender, used in edges]
    terms = combinations * min(math.prod(options), arrivals * max(options, default=1))
    masks = len(crossover_masks(deme, point.problem.bits))
    products = (genetic_settings(deme).succession == "standard") + (migration.immigration == "replace-random")
    breeding = n * n * (genotypes + 10 * _ELEMENT_WORK + products * n) + masks * (
        3 * _ELEMENT_WORK * n * genotypes + _CALL_WORK
    )
    printed = point.model == "printed"
    work = (3 + arrivals + printed * combinations) * (breeding + 20 * _CALL_WORK)
    work += terms * n * (genotypes if printed else n) * _ELEMENT_WORK // 4
    if generations > 1:
        work += (4 * generations.bit_length() + combinations) * n**3
    copies = 3 if printed else 1 + (generations > 1)
    matrices = 5 + copies * combinations + (0 if printed else arrivals)
    signals = sum(sender.populations * (sender.signals + sender.groups) for sender, _ in edges)
    return ChainCost(work, matrices * n * n + arrivals * n * genotypes + 3 * terms + signals)


def build_cost(point: Point) -> ChainCost:
    """The cost of building the matrices of all islands of `point`."""
    shapes = {deme: _shape(point, deme) for deme in point.designs}
    kinds = {
        (deme, tuple((point.demes[source], used) for source, used in inflow.items()), steered_edges(point, inflow))
        for deme, inflow in zip(point.demes, inflows(point), strict=True)
    }
    costs = (
        _island_cost(point, deme, [(shapes[sender], used) for sender, used in edges]).times(2**steered)
        for deme, edges, steered in kinds
    )
    return sum(costs, ChainCost())


def _product_cost(shapes: list[_IslandShape], sources: list[Inflow]) -> ChainCost:
    lengths = [shape.populations for shape in shapes]
    blocks = 1
    work = 0
    peak = 0
    for stage in plan(sources):
        for sender in stage.opens:
            lengths[sender] = shapes[sender].emitters
            blocks *= shapes[sender].signals
        own = shapes[stage.island]
        work += math.prod(lengths) * (own.populations + _ELEMENT_WORK) + blocks * _CALL_WORK
        is_open = any(stage.island in senders for senders in sources)
        lengths[stage.island] = own.populations * (own.signals if is_open else 1)
        work += math.prod(lengths) * _ELEMENT_WORK
        for sender in stage.closes:
            lengths[sender] = shapes[sender].populations
            blocks //= shapes[sender].signals
        if stage.closes:
            peak = max(peak, math.prod(lengths) + 100 * blocks)
    return ChainCost(work, 2 * peak + len(shapes) * math.prod(lengths))


def step_cost(point: Point) -> ChainCost:
    """The cost of advancing a distribution over all states of `point` by one epoch."""
    shapes = [_shape(point, deme) for deme in point.demes]
    sources = inflows(point)
    migration = _product_cost(shapes, sources)
    if point.functions:
        # Each subset of the steered edges takes a product step of its own, and has a weight in every state.
        subsets = 2 ** sum(steered_edges(point, inflow) for inflow in sources)
        states = math.prod(shape.populations for shape in shapes)
        migration = ChainCost(subsets * migration.work, migration.numbers + 3 * subsets * states)
    return migration + _product_cost(shapes, [{} for _ in shapes])


def _excess(cost: ChainCost, most_work: int, task: str) -> str | None:
    if cost.numbers > MOST_NUMBERS:
        needed = math.log10(8 * cost.numbers)
        return f"{task} would take about 10^{needed:.1f} bytes, and the limit is {8 * MOST_NUMBERS / 1e9:g} GB"
    if cost.work > most_work:
        needed = math.log10(cost.work)
        limit = math.log10(most_work)
        return f"{task} would take about 10^{needed:.1f} operations, and the limit is 10^{limit:.1f}"
    return None


def size_objection(point: Point) -> str | None:
    """Why the distribution over all states of `point` is too expensive to compute, or None if it is not."""
    return (
        exact_objection(point)
        or matrices_objection(point)
        or _excess(step_cost(point), MOST_STEP_WORK, "one step of the population chain")
    )


def matrices_objection(point: Point) -> str | None:
    """Why even the islands' own matrices are too expensive for `point`, or None if they are not.

    Those matrices are enough to test single transitions.
    """
    return _excess(build_cost(point), MOST_BUILD_WORK, "the islands' transition matrices")


def most_epochs(point: Point) -> int:
    """For how many epochs the distribution of `point` can be computed within the limit on work."""
    return MOST_EPOCHS_WORK // (step_cost(point).work + 20 * _CALL_WORK)


def _largest_fitting(variant: Callable[[int], Point], below: int) -> int:
    return bisect_left(range(1, below), True, key=lambda value: size_objection(variant(value)) is not None)


def _remedies(point: Point) -> Iterator[str]:
    def capped(size: int) -> Point:
        return with_demes(point, lambda deme: {"size": min(size, deme.size)})

    def fewer(count: int) -> Point:
        # The complete graph costs most, so the advice holds for any topology.
        probability = 0.5 if np.any(point.migration.edge_probability < 1) else 1.0
        edges = dict.fromkeys(permutations(range(count), 2), probability)
        return with_edges(replace(point, demes=point.demes[:count]), edges)

    def shorter(bits: int) -> Point:
        return replace(point, problem=replace(point.problem, bits=bits))

    if size := _largest_fitting(capped, int(point.sizes.max())):
        yield f"demes.size = {size}"
    if count := _largest_fitting(fewer, min(len(point.demes), MOST_STATES.bit_length())):
        yield f"demes.count = {count}"
    if bits := _largest_fitting(shorter, point.problem.bits):
        yield f"a problem of {counted(bits, 'bit')}"
    if size_objection(with_demes(point, lambda _: {"emigrants": "champion"})) is None:
        yield 'migration.emigrants = "champion"'


def too_large_error(point: Point, objection: str) -> NoModelError:
    """The error that gives the `objection` to the size of `point`, and the single changes that would make it fit."""
    if remedies := list(_remedies(point)):
        return NoModelError(f"{objection}; it would fit with {', or with '.join(remedies)}")
    return NoModelError(f"{objection}; a ring of three demes of 7 on 2 bits, with champions, would fit")


def require_covered(point: Point) -> None:
    """Raise NoModelError if the chain does not describe `point`, whatever its size."""
    if objection := exact_objection(point, any_size=True):
        raise NoModelError(objection)
    if missing := " and ".join(name for name in point.steered if name not in point.functions):
        raise NoModelError(f"Python decided {missing} in this run; give skerry.compare the same function")
    if point.model == "section-iv":
        raise NoModelError('theory.model = "section-iv" belongs to the ruin chain; the population chain has "printed"')


def require_fit(point: Point, epochs: int = 1) -> None:
    """Raise NoModelError if the chain does not describe `point`, or is too large to follow for `epochs` epochs."""
    require_covered(point)
    if objection := size_objection(point):
        raise too_large_error(point, objection)
    if epochs > (most := most_epochs(point)):
        raise NoModelError(f"{epochs:,} epochs of this population chain would take too long; epochs = {most} would fit")

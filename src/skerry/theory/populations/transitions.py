"""The chances of single transitions. They need the islands' matrices alone, however many states the chain has.

States come as rows of population numbers, one column per island. The first epoch is not among these transitions.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from skerry.theory.populations.chain import Chain
from skerry.theory.populations.spaces import Floats, Integers

_NUMBERS_AT_ONCE = 1 << 21

_Factor = tuple[tuple[int, ...], Floats]
"""Some senders whose signals are random, and an array with one axis for the transitions and one for each sender."""


def _random_sources(chain: Chain, island: int) -> tuple[int, ...]:
    return tuple(source for source in chain.inflows[island] if chain.islands[source].emigration.certain is None)


def _arriving(chain: Chain, island: int, before: Integers, after: Integers | slice) -> Floats:
    """An island's chances in a migration, by transition, next population if `after` is a slice, and random signals."""
    sources = list(chain.inflows[island])
    known = {
        axis: certain[before[:, source]]
        for axis, source in enumerate(sources)
        if (certain := chain.islands[source].emigration.certain) is not None
    }
    matrices = chain.migration_matrices[island]
    arranged = np.moveaxis(matrices, [*known, -2, -1], range(len(known) + 2))
    index: tuple[Integers | slice, ...] = (*known.values(), before[:, island], after)
    return arranged[index]


def _batches(count: int, width: int) -> Iterator[slice]:
    length = max(1, _NUMBERS_AT_ONCE // width)
    return (slice(start, start + length) for start in range(0, count, length))


def _signal_count(chain: Chain, senders: Iterable[int]) -> int:
    return math.prod(chain.islands[sender].emigration.signals.shape[1] for sender in senders)


def next_populations(chain: Chain, island: int, before: Integers) -> Iterator[Floats]:
    """For each state in turn, the law of one island's next population."""
    senders, chance = _random_sources(chain, island), chain.migration_chance
    for rows in _batches(len(before), chain.shape[island] * _signal_count(chain, senders)):
        laws = _arriving(chain, island, before[rows], slice(None))
        for sender in reversed(senders):
            laws = np.einsum("t...s,ts->t...", laws, chain.islands[sender].emigration.signals[before[rows, sender]])
        yield from chance * laws + (1 - chance) * chain.islands[island].local[before[rows, island]]


def _elimination(scopes: Iterable[Collection[int]]) -> Iterator[tuple[int, set[int]]]:
    """The random senders in the order in which they are summed out, each with all that are open at that moment."""
    remaining = [set(scope) for scope in scopes if scope]
    for sender in sorted(set[int]().union(*remaining)):
        joined = set[int]().union(*(scope for scope in remaining if sender in scope))
        remaining = [*(scope for scope in remaining if sender not in scope), joined - {sender}]
        yield sender, joined


def signal_width(chain: Chain, islands: Sequence[int] | None = None) -> int:
    """The most combinations of random emigrants that the chance of one transition has to hold at once."""
    scopes = [_random_sources(chain, island) for island in islands or range(len(chain.islands))]
    return max((_signal_count(chain, joined) for _, joined in _elimination(scopes)), default=1)


def transition_work(chain: Chain) -> int:
    """The work of `log_chances` for one transition, in the units of `cost`."""
    return len(chain.islands) * (1_000 + 50 * signal_width(chain))


def _log_migration(chain: Chain, islands: Sequence[int], before: Integers, after: Integers) -> Floats:
    """The product over islands, averaged over the emigrants that they share, by variable elimination."""
    factors: list[_Factor] = [(_random_sources(chain, i), _arriving(chain, i, before, after[:, i])) for i in islands]
    logs = np.zeros(len(before))
    for sender, joined in _elimination([senders for senders, _ in factors]):
        labels = {each: label for label, each in enumerate(joined, start=1)}
        product = ((sender,), chain.islands[sender].emigration.signals[before[:, sender]])
        operands: list[Any] = [
            operand
            for senders, array in [product, *(factor for factor in factors if sender in factor[0])]
            for operand in (array, [0, *(labels[each] for each in senders)])
        ]
        others = tuple(joined - {sender})
        summed = np.einsum(*operands, [0, *(labels[each] for each in others)])
        if others:
            # The scale goes into the logarithm, so that a long chain of islands cannot underflow.
            scale = np.maximum(summed.reshape(len(before), -1).sum(axis=1), np.finfo(float).tiny)
            logs += np.log(scale)
            summed /= scale.reshape(-1, *[1] * len(others))
        factors = [*(factor for factor in factors if sender not in factor[0]), (others, summed)]
    return logs + sum(np.log(array) for _, array in factors)


def log_chances(chain: Chain, before: Integers, after: Integers, islands: Sequence[int] | None = None) -> Floats:
    """The logarithm of each transition's chance, or of the chance that some `islands` move as they did."""
    islands = islands or range(len(chain.islands))
    logs, chance = np.full(len(before), -np.inf), chain.migration_chance
    with np.errstate(divide="ignore"):
        if chance > 0:
            for rows in _batches(len(before), signal_width(chain, islands) * len(islands)):
                logs[rows] = math.log(chance) + _log_migration(chain, islands, before[rows], after[rows])
        if chance < 1:
            local = sum(np.log(chain.islands[i].local[before[:, i], after[:, i]]) for i in islands)
            logs = np.logaddexp(logs, math.log1p(-chance) + local)
    return logs

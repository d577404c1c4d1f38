"""The probabilities of single transitions. They need the islands' matrices alone, however many states the chain has.

States come as rows of population numbers, one column per island. The first epoch is not among these transitions.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from skerry.theory.populations.chain import PopulationChain
from skerry.theory.populations.master import edge_cases
from skerry.theory.populations.spaces import Floats, Integers

_NUMBERS_AT_ONCE = 1 << 21

_Factor = tuple[tuple[int, ...], Floats]
"""Some senders whose signals are random, and an array with one axis for the transitions and one for each sender."""


def _random_sources(chain: PopulationChain, island: int) -> tuple[int, ...]:
    return tuple(source for source in chain.inflows[island] if chain.islands[source].emigration.certain is None)


def _arriving(chain: PopulationChain, island: int, before: Integers, after: Integers | slice, edges: Floats) -> Floats:
    """An island's probabilities in a migration, given those of its steered `edges` in each transition.

    The axes are the transition, the next population if `after` is a slice, and then each random signal.
    """
    sources = list(chain.inflows[island])
    known = {
        axis: certain[before[:, source]]
        for axis, source in enumerate(sources)
        if (certain := chain.islands[source].emigration.certain) is not None
    }
    index: tuple[Integers | slice, ...] = (*known.values(), before[:, island], after)
    cases = (
        np.moveaxis(matrices, [*known, -2, -1], range(len(known) + 2))[index]
        for matrices in chain.migration_matrices[island]
    )
    if not edges.size:
        return next(cases)
    return np.asarray(sum((case.T * weight).T for case, weight in zip(cases, edge_cases(edges).T, strict=True)))


def _batches(count: int, width: int) -> Iterator[slice]:
    length = max(1, _NUMBERS_AT_ONCE // width)
    return (slice(start, start + length) for start in range(0, count, length))


def _signal_count(chain: PopulationChain, senders: Iterable[int]) -> int:
    return math.prod(chain.islands[sender].emigration.signals.shape[1] for sender in senders)


def next_populations(chain: PopulationChain, island: int, before: Integers, decisions: Floats) -> Iterator[Floats]:
    """The distribution of the next population of one island, from each of some states.

    Args:
        chain: The model.
        island: The island that moves.
        before: The states. Only the populations of the island and its senders are read.
        decisions: What the chain's master decides in each.
    """
    senders = _random_sources(chain, island)
    edges = decisions[:, chain.edge_columns(island)]
    for rows in _batches(len(before), chain.shape[island] * _signal_count(chain, senders)):
        distributions = _arriving(chain, island, before[rows], slice(None), edges[rows])
        for sender in reversed(senders):
            distributions = np.einsum(
                "t...s,ts->t...", distributions, chain.islands[sender].emigration.signals[before[rows, sender]]
            )
        probability = decisions[rows, :1]
        yield from probability * distributions + (1 - probability) * chain.islands[island].local[before[rows, island]]


def _elimination(scopes: Iterable[Collection[int]]) -> Iterator[tuple[int, set[int]]]:
    """The random senders in the order in which they are summed out, each with all that are open at that moment."""
    remaining = [set(scope) for scope in scopes if scope]
    for sender in sorted(set[int]().union(*remaining)):
        joined = set[int]().union(*(scope for scope in remaining if sender in scope))
        remaining = [*(scope for scope in remaining if sender not in scope), joined - {sender}]
        yield sender, joined


def signal_width(chain: PopulationChain, islands: Sequence[int] | None = None) -> int:
    """The most combinations of random emigrants that are held at once to compute a transition of `chain`.

    Only the moves of `islands` are counted, which by default are all.
    """
    scopes = [_random_sources(chain, island) for island in islands or range(len(chain.islands))]
    return max((_signal_count(chain, joined) for _, joined in _elimination(scopes)), default=1)


def transition_work(chain: PopulationChain) -> int:
    """The work of `log_probabilities` for one transition of `chain`, in the units of `cost`."""
    cases = sum(1 << len(chain.edge_columns(island)) for island in range(len(chain.islands)))
    return cases * (1_000 + 50 * signal_width(chain))


def _log_migration(
    chain: PopulationChain, islands: Sequence[int], before: Integers, after: Integers, decisions: Floats
) -> Floats:
    """The product over islands, averaged over the emigrants that they share, by variable elimination."""
    factors: list[_Factor] = [
        (_random_sources(chain, i), _arriving(chain, i, before, after[:, i], decisions[:, chain.edge_columns(i)]))
        for i in islands
    ]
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


def log_probabilities(
    chain: PopulationChain, before: Integers, after: Integers, islands: Sequence[int] | None = None
) -> Floats:
    """The logarithm of each transition's probability.

    Args:
        chain: The model.
        before: The state from which each transition starts.
        after: The state in which each ends.
        islands: If given, only the moves of these islands count.
    """
    islands = islands or range(len(chain.islands))
    logs = np.full(len(before), -np.inf)
    decisions = chain.master.decide(before)
    probability = decisions[:, 0]
    with np.errstate(divide="ignore"):
        if probability.any():
            for rows in _batches(len(before), signal_width(chain, islands) * len(islands)):
                logs[rows] = _log_migration(chain, islands, before[rows], after[rows], decisions[rows])
            logs += np.log(probability)
        if np.any(probability < 1):
            local = sum(np.log(chain.islands[i].local[before[:, i], after[:, i]]) for i in islands)
            logs = np.logaddexp(logs, np.log1p(-probability) + local)
    return logs

"""Section V's chain on any graph, stepped and solved without its 2^r by 2^r matrix."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from skerry.errors import InputError
from skerry.theory.ruin.chain import LONGEST_WAIT, Absorption, RuinChain
from skerry.theory.ruin.islands import Islands

MOST_DEMES = 16
MOST_DEMES_FOR_MATRIX = 13
_MOST_DEMES_FOR_ELIMINATION = 8
_MOST_ITERATIONS = 750
"""Each iteration of GMRES keeps a vector, so this bounds the memory. Most chains need under 100."""
_NEGLIGIBLE = 1e-100
"""Smaller factors are dropped, because subnormal products slow some processors a hundredfold."""


def outcomes(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    """Equations 17 and 19: the joint distribution of independent demes, for each column of `probabilities`.

    Bit j of a row's number says whether deme j is correct.
    """
    joint = np.empty((1 << len(probabilities), *probabilities.shape[1:]))
    joint[0] = 1
    for deme, probability in enumerate(probabilities):
        lower = joint[: 1 << deme]
        np.multiply(lower, probability, out=joint[1 << deme : 2 << deme])
        lower *= 1 - probability
    joint[joint < _NEGLIGIBLE] = 0
    return joint


def _probabilities(islands: Islands, known: Sequence[int], demes: Sequence[int]) -> NDArray[np.float64]:
    """The success of each of `demes` (rows) in each state of the `known` ones (columns), their senders among them."""
    bit = {deme: j for j, deme in enumerate(known)}
    states = np.arange(1 << len(known))
    probabilities = np.empty((len(demes), len(states)))
    for row, deme in enumerate(demes):
        senders = np.bitwise_count(states & sum(1 << bit[sender] for sender in islands.senders(deme)))
        probabilities[row] = islands.probabilities[islands.situation(deme, states >> bit[deme] & 1, senders)]
    return probabilities


def _self_contained_half(islands: Islands, known: Sequence[int], demes: Sequence[int]) -> list[int]:
    """The half of `demes` that depends on the fewest demes."""
    bit = {deme: j for j, deme in enumerate(known)}
    needs = np.zeros(1, np.int64)
    for deme in demes:
        needs = np.concatenate([needs, needs | sum(1 << bit[other] for other in islands.upstream([deme]))])
    halves = np.flatnonzero(np.bitwise_count(np.arange(len(needs))) == len(demes) // 2)
    best = halves[np.argmin(np.bitwise_count(needs[halves]))]
    return [deme for j, deme in enumerate(demes) if best >> j & 1]


def _reordering(old: Sequence[int], new: Sequence[int]) -> NDArray[np.intp]:
    """The indices that turn a distribution over the demes `old` into one over the same demes in the order `new`."""
    axes = [len(old) - 1 - old.index(deme) for deme in reversed(new)]
    return np.arange(1 << len(old)).reshape((2,) * len(old)).transpose(axes).ravel()


class FactoredStep:
    """One epoch of `islands`: from the joint distribution of `demes` and their senders to that of `demes` alone.

    Given a state the demes move independently, so the matrix factors into a table for each half of them, and a step is
    a product of the two. A half's table needs a column only for each state of the demes it depends on. Summing first
    over the demes that only the second half needs makes a step on a sparse graph up to a hundred times cheaper.
    """

    def __init__(self, islands: Islands, demes: Sequence[int]) -> None:
        known = islands.upstream(demes)
        first = _self_contained_half(islands, known, demes)
        second = [deme for deme in demes if deme not in first]
        for_first, for_second = set(islands.upstream(first)), set(islands.upstream(second))
        shared, only_first, only_second = map(
            sorted, (for_first & for_second, for_first - for_second, for_second - for_first)
        )
        self._shape = (1 << len(shared), 1 << len(only_first), 1 << len(only_second))
        self._gather = _reordering(known, only_second + only_first + shared)
        self._scatter = _reordering(first + second, demes)
        self._first = outcomes(_probabilities(islands, only_first + shared, first))
        table = outcomes(_probabilities(islands, only_second + shared, second))
        self._second = table.reshape(-1, self._shape[0], self._shape[2])

    def __call__(self, distribution: NDArray[np.float64]) -> NDArray[np.float64]:
        weights = np.where(np.abs(distribution) < _NEGLIGIBLE, 0, distribution)[self._gather].reshape(self._shape)
        summed = np.einsum("jsb,sab->jsa", self._second, weights).reshape(len(self._second), -1)
        return np.asarray(summed @ self._first.T).ravel()[self._scatter]


class GraphChain(RuinChain):
    """Equations 15 to 19. Bit a of a state's number says whether deme a is correct.

    Args:
        islands: Up to 16 demes of any sizes, on any graph.
    """

    def __init__(self, islands: Islands) -> None:
        if islands.count > MOST_DEMES:
            raise InputError(
                f"the chain of section V is limited to {MOST_DEMES} demes, and there are {islands.count:,}"
            )
        self._islands = islands
        self._demes = list(range(islands.count))
        self.initial = outcomes(islands.first)
        self.correct = np.bitwise_count(np.arange(len(self.initial))).astype(np.intp)
        self.method = f"the chain of section V, with {len(self.initial):,} states"

    @cached_property
    def _probabilities(self) -> NDArray[np.float64]:
        return _probabilities(self._islands, self._demes, self._demes)

    @cached_property
    def matrix(self) -> NDArray[np.float64]:
        if len(self._demes) > MOST_DEMES_FOR_MATRIX:
            raise InputError(
                f"the matrix of {len(self._demes)} demes would take {8 * len(self.initial) ** 2 >> 30} GiB, and is "
                f"limited to {MOST_DEMES_FOR_MATRIX} demes; `step` multiplies by it without forming it"
            )
        return outcomes(self._probabilities).T

    @cached_property
    def _step(self) -> FactoredStep:
        return FactoredStep(self._islands, self._demes)

    def step(self, distribution: NDArray[np.float64]) -> NDArray[np.float64]:
        return self._step(distribution)

    def absorption(self) -> Absorption | None:
        """One GMRES solve of x (I - Q) = V_1 gives the expected visits x to each state, and both answers from them."""
        if len(self._demes) <= _MOST_DEMES_FOR_ELIMINATION:
            return super().absorption()
        from scipy.sparse.linalg import LinearOperator, gmres

        def leave(visits: NDArray[np.float64]) -> NDArray[np.float64]:
            return visits - self.step(np.pad(visits, 1))[1:-1]

        # Solving for the arrivals at each state, not the epochs spent in it, preconditions slow chains.
        is_correct = np.arange(len(self.initial)) >> np.array(self._demes)[:, None] & 1
        staying = np.where(is_correct, self._probabilities, 1 - self._probabilities).prod(axis=0)[1:-1]
        dwell = 1 / np.maximum(1 - staying, np.finfo(float).eps)
        start = self.initial[1:-1]
        if start @ dwell > LONGEST_WAIT:
            return None
        operator = LinearOperator((len(start),) * 2, lambda arrivals: leave(arrivals * dwell), dtype=float)
        visits = dwell * gmres(operator, start, rtol=1e-12, restart=_MOST_ITERATIONS, maxiter=1)[0]
        if not (abs(visits.sum()) < LONGEST_WAIT and np.abs(leave(visits) - start).sum() < 1e-7):
            return None
        long_run = self.initial[-1] + visits @ self._probabilities.prod(axis=0)[1:-1]
        return Absorption(float(np.clip(long_run, 0, 1)), float(1 + visits.sum()))

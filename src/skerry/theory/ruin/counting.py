"""Chains that only count the correct demes, for graphs on which it does not matter which they are."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from skerry.errors import NoModelError
from skerry.theory.ruin.chain import RuinChain
from skerry.theory.ruin.islands import Islands
from skerry.theory.ruin.walk import success


def binomial(trials: int, probability: ArrayLike) -> NDArray[np.float64]:
    """The distribution of successes in `trials` trials, for each `probability`, along a new last axis.

    scipy.stats is avoided because importing it takes longer than solving most chains.
    """
    wins = np.arange(trials + 1)
    p = np.asarray(probability, float)[..., None]
    ways = -special.gammaln(wins + 1) - special.gammaln(trials - wins + 1)
    logs = ways + special.xlogy(wins, p) + special.xlog1py(trials - wins, -p)
    return np.asarray(special.softmax(logs, axis=-1))


@dataclass(eq=False)
class DenseChain(RuinChain):
    method: str
    initial: NDArray[np.float64]
    correct: NDArray[np.integer]
    transitions: NDArray[np.float64]

    @property
    def matrix(self) -> NDArray[np.float64]:
        return self.transitions


class IsolatedChain(RuinChain):
    """The chain of `islands` without migration, in which every deme keeps what it found in the first epoch."""

    method = "independent demes, in closed form"

    def __init__(self, islands: Islands) -> None:
        probabilities, demes = np.unique(islands.first, return_counts=True)
        self.initial = reduce(np.convolve, map(binomial, demes, probabilities))
        self.correct = np.arange(islands.count + 1)

    @property
    def matrix(self) -> NDArray[np.float64]:
        return np.eye(len(self.correct))

    def step(self, distribution: NDArray[np.float64]) -> NDArray[np.float64]:
        return distribution


def _require_complete(islands: Islands) -> None:
    if not (islands.is_complete and islands.is_symmetric):
        raise NoModelError("the chains of sections III and IV assume a complete graph of equal demes, with migrants")


def maximal_rate_chain(islands: Islands) -> DenseChain:
    """Section III (equations 3 and 6): the chain at the rate 1/r, at which all demes start an epoch with equal copies.

    Args:
        islands: Equal demes on a complete graph. Their own migration rate is ignored.
    """
    _require_complete(islands)
    demes = islands.count
    size = islands.sizes[0]
    correct = np.arange(islands.count + 1)
    matrix = binomial(demes, success(correct * size / demes, size, islands.p))
    method = f"the chain of section III, with {demes + 1:,} states"
    return DenseChain(method, binomial(demes, islands.first[0]), correct, matrix)


def _probabilities_by_others(islands: Islands) -> NDArray[np.float64]:
    """A deme's probability of success, by whether it is correct (rows) and how many of the others are (columns)."""
    _require_complete(islands)
    size = islands.sizes[0]
    others = np.arange(islands.count)
    copies = [others * islands.migrants, size - others[::-1] * islands.migrants]
    return success(np.clip(copies, 0, size), size, islands.p)


def complete_chain(islands: Islands) -> DenseChain:
    """The chain of a complete graph, which is exact at any rate.

    The next number of correct demes is the sum of two binomials: one for the correct demes, and one for the rest.

    Args:
        islands: Equal demes on a complete graph.
    """
    demes = islands.count
    gain, keep = _probabilities_by_others(islands)
    matrix = np.eye(demes + 1)
    for correct in range(1, demes):
        matrix[correct] = np.convolve(binomial(correct, keep[correct - 1]), binomial(demes - correct, gain[correct]))
    method = f"the ruin chain of a complete graph, with {demes + 1:,} states"
    return DenseChain(method, binomial(demes, islands.first[0]), np.arange(demes + 1), matrix)


def section_iv_chain(islands: Islands) -> DenseChain:
    """Equations 12 to 14 as printed.

    They give every deme the local deme's probability of success, so they are exact for only two epochs.

    Args:
        islands: Equal demes on a complete graph.
    """
    demes = islands.count
    probabilities = _probabilities_by_others(islands).ravel()

    def outcomes(probability: NDArray[np.float64]) -> NDArray[np.float64]:
        others = binomial(demes - 1, probability)
        local = probability[:, None]
        return np.hstack([others * (1 - local), others * local])

    correct = np.concatenate([np.arange(demes), np.arange(demes) + 1])
    method = f"the chain of section IV as printed, with {2 * demes:,} states"
    return DenseChain(method, outcomes(islands.first[:1])[0], correct, outcomes(probabilities))

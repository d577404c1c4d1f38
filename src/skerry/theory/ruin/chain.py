"""What all the chains share: stepping a distribution, and the fundamental-matrix method (equations 7 to 11)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LONGEST_WAIT = 1e8
"""The largest expected wait that is reported. The equations' condition number grows with it, and costs digits."""
_SETTLED = 1e-15


@dataclass(frozen=True)
class Absorption:
    long_run: float
    """Equation 11: the probability that all demes end up correct."""
    expected_epochs: float
    """Until all demes agree on one block, counting the first epoch: one more than equation 10."""


class RuinChain(ABC):
    """A Markov chain whose first state has no deme correct, and whose last has all of them."""

    method: str
    initial: NDArray[np.float64]
    """V_1: the distribution of states after the first epoch."""
    correct: NDArray[np.integer]
    """The number of correct demes in each state."""

    @property
    @abstractmethod
    def matrix(self) -> NDArray[np.float64]:
        """M: entry (i, j) is the probability of going from state i to state j."""

    @property
    def fundamental_matrix(self) -> NDArray[np.float64]:
        """N = (I - Q)^-1: the expected visits to each transient state, from each."""
        return np.asarray(np.linalg.inv(self._leaving()), float)

    def step(self, distribution: NDArray[np.float64]) -> NDArray[np.float64]:
        """The `distribution` over states, one epoch later."""
        return distribution @ self.matrix

    def correct_demes(self, epochs: int) -> NDArray[np.float64]:
        """For each of the first `epochs` epochs, the probability that 0, 1, ... r demes are correct."""
        rows = np.empty((epochs, self.correct[-1] + 1))
        distribution = self.initial
        rows[:1] = np.bincount(self.correct, distribution)
        for epoch in range(1, epochs):
            previous, distribution = distribution, self.step(distribution)
            rows[epoch] = np.bincount(self.correct, distribution)
            if np.abs(distribution - previous).sum() < _SETTLED:  # No later step can be larger.
                rows[epoch:] = rows[epoch]
                break
        return np.minimum(rows, 1, out=rows)

    def absorption(self) -> Absorption | None:
        """Where and when the chain ends. None if it never does, or too slowly for double precision."""
        leaving = self._leaving()
        try:
            waits, wins = np.linalg.solve(leaving, np.column_stack([np.ones(len(leaving)), self.matrix[1:-1, -1]])).T
        except np.linalg.LinAlgError:
            return None
        if not np.all((waits > 0) & (waits < LONGEST_WAIT)):
            return None
        start = self.initial[1:-1]
        return Absorption(min(1.0, float(self.initial[-1] + start @ wins)), float(1 + start @ waits))

    def _leaving(self) -> NDArray[np.float64]:
        transient = self.matrix[1:-1, 1:-1]
        return np.eye(len(transient)) - transient


def mean_quality(correct_demes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Equation 5, averaged over demes: the expected fraction of demes that are correct.

    Args:
        correct_demes: The probability that 0, 1, ... r demes are correct, along the last axis.
    """
    return np.minimum(1, correct_demes @ np.linspace(0, 1, correct_demes.shape[-1]))

"""Measuring the model's two assumptions: that a deme's success follows equation 2, and that demes are independent."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skerry.checker.ruin.totals import Outcomes, by_deme
from skerry.checker.ruin.transitions import group_cells
from skerry.checker.statistics import IntervalEstimate, standard_error
from skerry.theory.ruin import Islands

_FEWEST_EXPECTED = 20
"""An epoch's correlation is given only if the products of the standard deviations at each edge's ends sum to this."""


@dataclass(frozen=True, eq=False)
class Response:
    """The probability of success after a migration, for each deme size and number of correct copies that occurred."""

    size: NDArray[np.int64]
    copies: NDArray[np.int64]
    trials: NDArray[np.int64]
    measured: IntervalEstimate
    predicted: NDArray[np.float64]
    """Equation 2."""


@dataclass(frozen=True, eq=False)
class Dependence:
    """The correlation between the outcomes at the two ends of an edge, given the starting copies. The model's is 0."""

    epochs: NDArray[np.int64]
    """Counted from 1."""
    correlation: IntervalEstimate


def _grouped(islands: Islands, before: Outcomes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """One situation for each size and number of copies that occurred, and the group of every deme and column."""
    situations = islands.situations(by_deme(before))
    seen = np.flatnonzero(np.bincount(situations.ravel()))
    example, group = group_cells(islands.sizes[islands.owner[seen]], islands.copies[seen])
    lookup = np.zeros(seen[-1] + 1, np.intp)
    lookup[seen] = group
    return seen[example], lookup[situations]


def measure_response(islands: Islands, outcomes: Outcomes, alpha: float) -> Response | None:
    """How often the demes of `islands` succeeded in `outcomes`, by their size and starting copies.

    Each interval misses with probability `alpha`. None if there was no migration.
    """
    if outcomes.shape[1] < 2 or not len(islands.edges):
        return None
    replicates = len(outcomes)
    example, group = _grouped(islands, outcomes[:, :-1])
    won = by_deme(outcomes[:, 1:]).ravel()
    trials = np.bincount(group.ravel())
    measured = np.bincount(group.ravel(), won) / trials
    replicate = np.tile(np.arange(replicates).repeat(group.shape[1] // replicates), islands.count)
    deviations = sparse.csr_array((won - measured[group.ravel()], (replicate, group.ravel())))
    # As for quality, the floor of 4 keeps identical outcomes from giving an error of 0.
    error = standard_error(np.maximum(deviations.power(2).sum(axis=0), 4), trials, replicates)
    return Response(
        size=islands.sizes[islands.owner[example]],
        copies=islands.copies[example].astype(np.int64),
        trials=trials,
        measured=IntervalEstimate.of(measured, error, replicates, alpha, (0, 1)),
        predicted=islands.probabilities[example],
    )


def measure_dependence(islands: Islands, outcomes: Outcomes, alpha: float) -> Dependence | None:
    """The correlation of `outcomes` along the edges of `islands`, with intervals at level `alpha`.

    None if too few pairs of neighbours both had uncertain outcomes. Outcomes are centred on the response measured in
    their own epoch, because the error of equation 2 would otherwise look like dependence.
    """
    replicates = len(outcomes)
    found = []

    def over_edges(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray((islands.over_senders(values) * values).sum(axis=0).reshape(replicates, -1).sum(axis=1))

    for epoch in range(1, outcomes.shape[1]):
        _, group = _grouped(islands, outcomes[:, epoch - 1])
        won = by_deme(outcomes[:, epoch])
        probabilities = np.bincount(group.ravel(), won.ravel()) / np.bincount(group.ravel())
        covariances = over_edges(won - probabilities[group])
        spreads = over_edges(np.sqrt(probabilities * (1 - probabilities))[group])
        if (weight := spreads.sum()) >= _FEWEST_EXPECTED:
            correlation = covariances.sum() / weight
            error = standard_error(np.square(covariances - correlation * spreads).sum(), weight, replicates)
            found.append((epoch + 1, np.clip(correlation, -1, 1), error))
    if not found:
        return None
    epochs, correlations, errors = map(np.array, zip(*found, strict=True))
    return Dependence(epochs, IntervalEstimate.of(correlations, errors, replicates, alpha, (-1, 1)))

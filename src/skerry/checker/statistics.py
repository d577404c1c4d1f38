"""The statistical tools that the checks share."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

LEAST_P_VALUE = 1e-300
"""It stands for any smaller p-value, and for an impossible event."""
LEAST_EXPECTED = 20.0
"""Cells are pooled until each expects this many. The usual 5 is too few for p-values as small as 10^-6."""


def pool(expected: NDArray[np.float64], least: float = LEAST_EXPECTED) -> NDArray[np.intp]:
    """Label runs of adjacent cells so that the `expected` counts of each run add up to at least `least`.

    If the total is smaller than that, all cells form one run.
    """
    cumulative = np.cumsum(expected)
    starts = np.zeros(len(expected), np.intp)
    spent = 0.0
    while (last := int(np.searchsorted(cumulative, spent + least))) < len(expected) - 1:
        spent = cumulative[last]
        if cumulative[-1] - spent < least:
            break
        starts[last + 1] = 1
    return np.cumsum(starts)


def binomial_p_values(successes: ArrayLike, trials: ArrayLike, probability: ArrayLike) -> NDArray[np.float64]:
    """Exact two-sided p-values of `successes` in `trials` that each succeed with `probability`.

    Each is twice the smaller tail, and 0 for an impossible count.
    """
    won = np.asarray(successes, float)
    lost = np.subtract(trials, successes, dtype=float)
    p = np.asarray(probability, float)
    at_least = np.where(won > 0, special.betainc(np.maximum(won, 1), lost + 1, p), 1.0)
    at_most = np.where(lost > 0, special.betaincc(won + 1, np.maximum(lost, 1), p), 1.0)
    return np.asarray(np.minimum(1.0, 2 * np.minimum(at_least, at_most)))


@dataclass(frozen=True)
class Fit:
    """The outcome of a test of fit."""

    p_value: float
    degrees_of_freedom: int
    """Zero if the data are too few, or the model too certain, for a G-test. Only an impossible count then fails."""


def _g_test(seen: NDArray[Any], expected: NDArray[np.float64], freedom: int, *margins: NDArray[np.float64]) -> Fit:
    """The G-test, with Williams's correction for the shares along each of the table's `margins`."""
    statistic = 2 * special.kl_div(seen, expected).sum()
    correction = 1 + math.prod(np.sum(1 / shares) - 1 for shares in margins) / (6 * seen.sum() * freedom)
    return Fit(float(special.chdtrc(freedom, max(0.0, statistic / correction))), freedom)


def goodness_of_fit(observed: NDArray[np.integer], probabilities: NDArray[np.float64]) -> Fit:
    """Test the `observed` counts of independent draws against their `probabilities`.

    Adjacent sparse cells are pooled, so put like cells side by side. A count in a cell of probability 0 gives p = 0.
    """
    if np.any(observed[probabilities <= 0]):
        return Fit(0.0, 0)
    total = int(observed.sum())
    labels = pool(total * probabilities)
    if (freedom := int(labels[-1])) == 0:
        return Fit(1.0, 0)
    seen = np.bincount(labels, observed)
    shares = np.bincount(labels, probabilities) / probabilities.sum()
    return _g_test(seen, total * shares, freedom, shares)


def homogeneity(first: NDArray[np.integer], second: NDArray[np.integer]) -> Fit:
    """Test whether the counts `first` and `second` come from one distribution.

    It takes the place of `goodness_of_fit` where the model was sampled.
    """
    totals = np.array([first.sum(), second.sum()])
    both = first + second
    labels = pool(both * totals.min() / totals.sum())
    if (freedom := int(labels[-1])) == 0:
        return Fit(1.0, 0)
    seen = np.array([np.bincount(labels, first), np.bincount(labels, second)])
    rows, columns = totals / totals.sum(), seen.sum(axis=0) / totals.sum()
    return _g_test(seen, np.outer(totals, columns), freedom, rows, columns)


def combine(p_values: ArrayLike) -> float:
    """One p-value from several `p_values`, however the tests depend on each other (Bonferroni). With none it is 1."""
    values = np.asarray(p_values, float)
    return float(np.clip(values.min() * values.size, LEAST_P_VALUE, 1)) if values.size else 1.0


@dataclass(frozen=True, eq=False)
class IntervalEstimate:
    """Measured values with Student intervals over replicates."""

    value: NDArray[np.float64]
    error: NDArray[np.float64]
    """The standard error. It is infinite for a single replicate."""
    low: NDArray[np.float64]
    high: NDArray[np.float64]

    @classmethod
    def of(
        cls, value: ArrayLike, error: ArrayLike, replicates: int, alpha: float, bounds: tuple[float, float]
    ) -> "IntervalEstimate":
        """Put Student intervals around measured values.

        Args:
            value: The means over replicates.
            error: Their standard errors.
            replicates: How many replicates they are from.
            alpha: The probability that each interval misses.
            bounds: The least and greatest possible values, to which the intervals are clipped.
        """
        value, error = np.asarray(value, float), np.asarray(error, float)
        half_width = -special.stdtrit(max(1, replicates - 1), alpha / 2) * error
        return cls(value, error, np.clip(value - half_width, *bounds), np.clip(value + half_width, *bounds))

    @property
    def rows(self) -> NDArray[np.float64]:
        """The values, the lows and the highs, as figures and tables take them."""
        return np.array([self.value, self.low, self.high])

    def to_json(self) -> dict[str, NDArray[np.float64]]:
        return {"value": self.value, "low": self.low, "high": self.high}


def standard_error(squares: ArrayLike, weight: ArrayLike, replicates: int) -> NDArray[np.float64]:
    """The standard error of a total over `replicates` replicates, divided by `weight`.

    `squares` is the sum of the replicates' squared deviations.
    """
    if replicates < 2:
        return np.full(np.shape(squares), np.inf)
    return np.asarray(np.sqrt(np.multiply(squares, replicates / (replicates - 1))) / weight)

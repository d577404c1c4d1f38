"""What it means for runs to be close to the gambler's ruin. `compare` and `reproduce` both ask here."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from skerry.checker.statistics import IntervalEstimate

Closeness = Literal["close", "far", "undecided"]
FEWEST_REPLICATES = 10


def gap_intervals(
    gap: NDArray[np.float64], error: NDArray[np.float64], replicates: int, alpha: float
) -> IntervalEstimate:
    """Intervals for the observed quality minus the predicted one.

    Args:
        gap: The measured difference, by epoch.
        error: Its standard error.
        replicates: How many replicates it is from.
        alpha: The probability that any epoch's interval misses.
    """
    return IntervalEstimate.of(gap, error, replicates, alpha / len(gap), (-1, 1))


def closeness(gap: IntervalEstimate, replicates: int, tolerance: float) -> Closeness:
    """Close if every interval of the `gap` lies within the `tolerance`, and far if one lies wholly beyond it.

    Too few `replicates` are never called close.
    """
    if np.any((gap.low > tolerance) | (gap.high < -tolerance)):
        return "far"
    is_within = np.all((gap.low >= -tolerance) & (gap.high <= tolerance))
    return "close" if is_within and replicates >= FEWEST_REPLICATES else "undecided"

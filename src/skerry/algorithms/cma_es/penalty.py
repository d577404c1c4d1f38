"""How CMA-ES ranks its samples under constraints: by their fitness less a multiple of their violation.

Ranking the feasible first would keep the distribution off the boundary, where the optimum usually is, and takes about
half as long again. Everything else, such as which individual is the best, still puts feasibility first.

Where the feasible region is thin, as for an equality, hardly any sample lies in it. The violation then decides the
ranking, and the steps shrink onto an arbitrary feasible point. So a run may forgive a part of each violation, and less
as its samples come closer: an epsilon level, after Takahama and Sakai (2006).
"""

import math

from skerry.jit.compiler import inline, routine
from skerry.jit.elementary import exp
from skerry.jit.loops import short_range
from skerry.jit.structs import Reals

# These were tuned on problems of 2 to 20 variables, with up to 9 active constraints.
_FEASIBLE_SHARE = 0.15
"""The multiple rises while fewer of the samples are feasible, and falls while more are."""
_RATE = 0.3
_LATITUDE = 1e12
"""The greatest multiple over the least. The least gives both terms equal spread: below it the mean drifts infeasible.

The constraint with the largest units decides that spread, but the multiple must suffice for the one with the smallest.
"""
_TIGHTENING = 0.5
"""The fall in the logarithm of the epsilon level when all samples are within it. Tuned on 1 to 3 equalities."""


@inline
def _spread(numbers: Reals, count: int) -> float:
    """The mean absolute deviation of those that are finite, or NaN if none is."""
    finite = 0
    total = 0.0
    for i in short_range(count):
        if math.isfinite(numbers[i]):
            finite += 1
            total += numbers[i]
    deviations = 0.0
    for i in short_range(count):
        if math.isfinite(numbers[i]):
            deviations += abs(numbers[i] - total / finite)
    return deviations / finite


@routine
def relax(violation: Reals, count: int, epsilon: float) -> float:
    """Take the epsilon level off each violation. Gives the next level.

    Args:
        violation: Of each sample.
        count: The samples.
        epsilon: What the last call gave, or infinity at first, which stands for the least violation.
    """
    if epsilon == math.inf:
        for i in short_range(count):
            epsilon = min(epsilon, violation[i])
    within = 0
    for i in short_range(count if epsilon < math.inf else 0):
        within += violation[i] <= epsilon
        violation[i] = max(0.0, violation[i] - epsilon)
    return epsilon * exp(-_TIGHTENING * within / count)


@routine
def penalize(score: Reals, fitness: Reals, violation: Reals, count: int, multiple: float) -> float:
    """Replace the scores of a generation, unless its fitness or its violation is all the same. Gives the next multiple.

    Args:
        score: Of each sample.
        fitness: Of each, with its sign chosen so that more is better.
        violation: Of each.
        count: The samples.
        multiple: What the last call gave, or 0 at first.
    """
    even = _spread(fitness, count) / _spread(violation, count)
    if not 0 < even * _LATITUDE < math.inf:
        return multiple
    feasible = 0
    for i in short_range(count):
        feasible += violation[i] == 0
    multiple = (multiple if multiple else even) * exp(_RATE * (_FEASIBLE_SHARE - feasible / count))
    multiple = min(max(multiple, even), even * _LATITUDE)
    for i in short_range(count):
        score[i] = fitness[i] - multiple * violation[i] if violation[i] < math.inf else -math.inf
    return multiple

"""Whether a deme's front has improved since it last did.

A front can change for ever without getting better. So both fronts are scaled alike and given one number: how far each
is from dominating some fixed points, on average. This is the R2 indicator, with an additive utility.
"""

import hashlib

import numpy as np

from skerry.demes.pareto import Pareto
from skerry.demes.spacing import scaled_cost
from skerry.jit.compiler import inline, routine
from skerry.jit.lanes import LANES, larger, load, smaller, smallest, splat
from skerry.jit.machine import as_reals, as_words, viewed_as
from skerry.jit.structs import Reals, Struct, Words, field_names

_ANCHORS = 256
_RANGE_OVER_MEAN = 3.0
"""A range is taken from the mean, which one stray member moves little. The ratio is 2 on a straight front."""


class GainTest(Struct):
    anchors: Reals
    """The fixed points, one after another. The scaled costs of each add up to 1."""
    tolerance: float
    """The least gain that counts, as a share of the range."""


class _LastFront(Struct):
    """In a deme's state. It is followed by a row for each cost."""

    count: int
    violation: float
    """The least, while nothing is feasible. It is 0 at first."""


_HEADER_WORDS = len(field_names(_LastFront))
_as_last_front = viewed_as(_LastFront)


def gain_words(objectives: int, size: int) -> int:
    """What a deme of this `size` keeps for the test, with so many `objectives`."""
    return _HEADER_WORDS + objectives * size


def make_gain_test(objectives: int, tolerance: float) -> GainTest:
    """The test for so many `objectives`, with this `tolerance`."""
    stream = hashlib.shake_128(b"anchors").digest(2 * _ANCHORS * (objectives - 1))
    cuts = np.sort(np.frombuffer(stream, "<u2").reshape(_ANCHORS, -1) / 2**16)
    return GainTest(anchors=np.diff(cuts, prepend=0.0, append=1.0), tolerance=tolerance)


@inline
def _shortfall(test: GainTest, pareto: Pareto, scaled: Reals, count: int) -> float:
    for i in range(count, count + LANES):
        scaled[i] = np.inf
    total = 0.0
    for index in range(_ANCHORS):
        anchor = test.anchors + index * pareto.objectives
        least = splat(np.inf)
        for i in range(0, count, LANES):
            behind = splat(-np.inf)
            for k in range(pareto.objectives):
                behind = larger(behind, load(scaled, k * pareto.stride + i) - anchor[k])
            least = smaller(least, behind)
        total += smallest(least)
    return total / _ANCHORS


@inline
def _scale_alike(old: Reals, old_count: int, new: Reals, new_count: int) -> None:
    low = np.inf
    mean = 0.0
    for costs, count in ((old, old_count), (new, new_count)):
        for i in range(count):
            low = min(low, costs[i])
            mean += costs[i] / (old_count + new_count)
    for costs, count in ((old, old_count), (new, new_count)):
        for i in range(count):
            costs[i] = scaled_cost(costs[i], low, _RANGE_OVER_MEAN * (0.5 * mean - 0.5 * low))


@inline
def _copy_front(values: Reals, sign: float, standing: Reals, size: int, costs: Reals) -> int:
    count = 0
    for i in range(size):
        if standing[i] >= 0:
            costs[count] = sign * values[i]
            count += 1
    return count


@routine
def has_gained(test: GainTest, pareto: Pareto, state: Words, values: Reals, standing: Reals, size: int) -> bool:
    """Whether a population's front is better than the one in a deme's state, which it then replaces.

    Args:
        test: What counts as better.
        pareto: It has just ranked the population. Its scratch space is overwritten.
        state: The deme's `gain_words`.
        values: The population's objectives.
        standing: Its scores.
        size: The number of individuals.
    """
    last = _as_last_front(state)
    kept = as_reals(as_words(last) + _HEADER_WORDS)
    stride = pareto.stride
    violation = pareto.keys[pareto.order[0]]
    if violation > 0:
        if last.violation > 0 and violation >= last.violation * (1 - test.tolerance):
            return False
        last.violation = violation
        return bool(last.count == 0)
    old = pareto.costs
    new = pareto.spacing.scaled
    count = 0
    for k in range(pareto.objectives):
        count = _copy_front(values + k * stride, pareto.signs[k], standing, size, new + k * stride)
        for i in range(last.count):
            old[k * stride + i] = kept[k * size + i]
        _scale_alike(old + k * stride, last.count, new + k * stride, count)
    if _shortfall(test, pareto, old, last.count) <= _shortfall(test, pareto, new, count) + test.tolerance:
        return False
    for k in range(pareto.objectives):
        last.count = _copy_front(values + k * stride, pareto.signs[k], standing, size, kept + k * size)
    return True

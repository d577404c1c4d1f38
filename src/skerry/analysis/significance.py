"""Tests between points: rank tests, corrected by Holm's method, with Vargha and Delaney's effect size."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from skerry.analysis.point import PointAnalysis

MOST_IN_ALL_PAIRS = 20
"""With more points than this, each is tested only against the best."""
MEASURES = {"evaluations_to_target": "evaluations to target", "best_fitness": "best so far"}
_LEAST_P = 1e-300
_VALUES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class PairTest:
    """Two points on one measure. The first is the one whose runs tend to be better."""

    measure: str
    better: int
    worse: int
    test: str
    """wilcoxon for paired points, and otherwise mann-whitney."""
    effect_size: float
    """A12: the probability that a run of the first beats one of the second. A tie counts a half."""
    p_value: float
    corrected_p_value: float
    significant: bool


def holm(p_values: NDArray[np.float64], family: int) -> NDArray[np.float64]:
    """Correct some `p_values` of a `family` of so many tests. Those that were not made count as 1."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * (family - np.arange(len(order))))
    return np.minimum(corrected, 1)


def _merits(one: PointAnalysis, measure: str) -> NDArray[np.float64]:
    """Each run's value of the measure, signed so that more is better. A failure is -inf."""
    return one.scores if measure == "best_fitness" or one.hitting_times is None else -one.hitting_times


def _pairs(merits: Mapping[int, NDArray[np.float64]]) -> list[tuple[int, int]]:
    if len(merits) <= MOST_IN_ALL_PAIRS:
        return list(combinations(merits, 2))
    from scipy import stats

    ranks = stats.rankdata(np.concatenate(list(merits.values())))
    by_point = np.split(ranks, np.cumsum([len(each) for each in merits.values()])[:-1])
    best = list(merits)[int(np.argmax([each.mean() for each in by_point]))]
    return [(best, other) for other in merits if other != best]


def _shared_rows(first: PointAnalysis, second: PointAnalysis) -> list[NDArray[np.intp]]:
    """For each point, its rows of the replicates that began with the same populations. Empty if they are too few."""
    points = (first.point, second.point)
    if not all(point.settings["demes.paired"] for point in points) or points[0].seed != points[1].seed:
        return []
    shared, *rows = np.intersect1d(first.runs.replicates, second.runs.replicates, True, return_indices=True)
    return rows if len(shared) > 1 else []


@np.errstate(all="ignore")
def _rank_tests(
    first: NDArray[np.float64], second: NDArray[np.float64], is_paired: bool
) -> Iterator[tuple[float, float]]:
    """The effect size and the p-value for each row of two arrays."""
    from scipy import stats  # It takes longer to import than one point takes to analyze.

    unpaired = stats.mannwhitneyu(first, second, axis=1, method="asymptotic")
    p_values = unpaired.pvalue
    if is_paired:
        # To fail where the other succeeds is a larger difference than any between two successes.
        differences = np.where(first == second, 0, first - second)
        differs = differences.any(axis=1)
        p_values = np.ones(len(first))
        if differs.any():
            p_values[differs] = stats.wilcoxon(differences[differs], axis=1, correction=True, method="approx").pvalue
    effects = unpaired.statistic / (first.shape[1] * second.shape[1])
    return zip(effects.tolist(), np.nan_to_num(p_values, nan=1).clip(_LEAST_P, 1).tolist(), strict=True)


def _tests(points: Mapping[int, PointAnalysis], measure: str) -> Iterator[tuple[int, int, str, float, float]]:
    """SciPy is given all the pairs of one shape at once, since a call costs more than a test."""
    merits = {number: _merits(one, measure) for number, one in points.items()}
    batches = defaultdict(list)
    for pair in _pairs(merits):
        rows = _shared_rows(*map(points.__getitem__, pair))
        first, second = (merits[number][rows[side] if rows else slice(None)] for side, number in enumerate(pair))
        batches[len(first), len(second), bool(rows)].append((pair, first, second))
    for (*lengths, is_paired), batch in batches.items():
        step = max(1, _VALUES_AT_ONCE // sum(lengths))
        for start in range(0, len(batch), step):
            pairs, firsts, seconds = zip(*batch[start : start + step], strict=True)
            found = _rank_tests(np.array(firsts), np.array(seconds), is_paired)
            for pair, (effect, p_value) in zip(pairs, found, strict=True):
                better, worse = pair if effect >= 0.5 else reversed(pair)
                yield better, worse, "wilcoxon" if is_paired else "mann-whitney", max(effect, 1 - effect), p_value


def pair_tests(groups: Sequence[Sequence[PointAnalysis]], alpha: float) -> list[PairTest]:
    """Test the points within each of some `groups`, with a probability of at most `alpha` of any false alarm.

    The correction is for all pairs and both measures, even where only the pairs with the best point are tested: the
    data chose that one.
    """
    found = []
    family = 0
    for group in groups:
        for measure in MEASURES:
            usable = [one for one in group if len(one.runs) > 1]
            if measure != "best_fitness":
                usable = [one for one in usable if one.hitting_times is not None]
            family += len(usable) * (len(usable) - 1) // 2
            found += [(measure, *test) for test in _tests({one.number: one for one in usable}, measure)]
    corrected = holm(np.array([test[-1] for test in found]), family).tolist()
    tests = [PairTest(*test, p_value, p_value <= alpha) for test, p_value in zip(found, corrected, strict=True)]
    return sorted(tests, key=lambda test: (test.p_value, test.better, test.worse))

"""Crossover, as it shows at the loci where two parents differ.

A child takes each such locus from one parent, and a *switch* is a change of parent between two that are neighbours.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.checker.audit.bits import BINS, MOST_UNPACKED, bin_of, unpacked
from skerry.checker.audit.findings import AuditEvidence
from skerry.experiment.genetic import GeneticSettings

Words = NDArray[np.uint64]
Numbers = NDArray[Any]
_MOST_SWITCHES = {"two-point": 2, "one-point": 1}
_LARGEST_WEIGHT = 10
"""A pair that is nearly sure to show a switch tells most about the rate, and is weighted up to so much."""


def _switch_probabilities(
    name: str, gaps: NDArray[np.intp], pair: NDArray[np.intp], pairs: int, bits: int
) -> tuple[Numbers, Numbers]:
    """If a pair is crossed: the probability of a switch in each gap between differing loci, and of any in each pair."""
    if name == "uniform":
        return np.full(len(gaps), 0.5), 1 - 0.5 ** np.bincount(pair, minlength=pairs)
    if name == "one-point":
        return gaps / max(1, bits - 1), np.bincount(pair, gaps, pairs) / max(1, bits - 1)
    # Two cuts switch nothing if they fall in the same gap, or both outside all gaps.
    shares = gaps / bits
    outside = 1 - np.bincount(pair, shares, pairs)
    return 2 * shares * (1 - shares), 1 - np.bincount(pair, shares**2, pairs) - outside**2


def check_crossover(evidence: AuditEvidence, ga: GeneticSettings, parents: Words, children: Words, bits: int) -> None:
    """Test the children of some generations.

    Args:
        evidence: Where the outcome goes.
        ga: The stated settings.
        parents: Their genomes, by step and place. Neighbours are mates.
        children: Theirs before mutation: one for each pair, or two.
        bits: The length of a genome.
    """
    first, second = parents[:, 0::2], parents[:, 1::2]
    differences = first ^ second
    if children.shape[1] > first.shape[1]:
        siblings = children[:, 1::2]
        children = children[:, 0::2]
        whole = np.s_[:, : siblings.shape[1]]
        complementary = (siblings == (children ^ differences)[whole]).all(axis=2)
        evidence.rule(
            "crossover",
            "children are complementary",
            complementary,
            "two children do not share out their parents' bits",
        )
    swapped = children ^ first
    inherited = ~(swapped & ~differences).any(axis=2)
    evidence.rule(
        "crossover", "children have their parents' bits", inherited, "a child has a bit that neither parent has"
    )

    # Of a vast deme only some pairs are looked at locus by locus.
    step = math.ceil(first.shape[1] * bits / MOST_UNPACKED)
    differences, swapped = (each.reshape(-1, each.shape[2])[::step] for each in (differences, swapped))
    places = np.flatnonzero(unpacked(differences, bits))
    pair, loci = np.divmod(places, bits)
    are_neighbours = pair[1:] == pair[:-1]
    switches = np.diff(unpacked(swapped, bits).ravel()[places].view(bool))[are_neighbours]
    gaps = np.diff(loci)[are_neighbours]
    pair = pair[1:][are_neighbours]
    counts = np.bincount(pair, switches, len(differences))
    rate = 0.0 if ga.crossover == "none" else ga.crossover_rate
    name = "two-point" if ga.crossover == "none" else ga.crossover
    in_gap, in_pair = _switch_probabilities(name, gaps, pair, len(differences), bits)
    can_show = in_pair > 1e-12
    if rate == 0:
        share = np.count_nonzero(counts) / max(in_pair.sum(), 1)
        evidence.rule(
            "crossover",
            "never happens",
            counts[can_show] == 0,
            f"crossover happens about {share:.2g} of the time, not 0",
        )
        return
    if most := _MOST_SWITCHES.get(name):
        complaint = f"a child changes parent {counts.max():.0f} times, and {name} crossover allows {most}"
        evidence.rule("crossover", "no more switches than cuts", counts[can_show] <= most, complaint)

    # These two look only at pairs that are known to be crossed, so they do not depend on the rate.
    crossed = (counts > 0) & can_show
    in_crossed = crossed[pair]
    given_crossed = np.minimum(in_gap[in_crossed] / in_pair[pair[in_crossed]], 1)
    _check_kind(evidence, name, counts[crossed], np.bincount(pair[in_crossed], given_crossed, len(counts))[crossed])
    bins = bin_of(loci[:-1][are_neighbours][in_crossed], bits)
    expected = np.bincount(bins, given_crossed, BINS)
    evidence.total(
        "crossover",
        "places of cuts",
        f"cuts fall in stretch {{bin}} of {BINS} along the genome {{measured}} times as often as they should",
        trials=int(crossed.sum()),
        observed=np.bincount(bins, switches[in_crossed], BINS),
        expected=expected,
        variance=np.bincount(bins, given_crossed * (1 - given_crossed), BINS).round(9),
        scale=expected,
    )

    shows = rate * in_pair[can_show]
    weights = 1 / np.maximum(1 - shows, 1 / _LARGEST_WEIGHT)
    evidence.total(
        "crossover",
        "rate",
        "crossover happens {measured} of the time, not {stated}",
        trials=len(shows),
        observed=weights @ crossed[can_show],
        expected=weights @ shows,
        variance=weights**2 @ (shows * (1 - shows)),
        scale=weights @ in_pair[can_show],
        largest_term=_LARGEST_WEIGHT,
    )


def _check_kind(evidence: AuditEvidence, name: str, counts: Numbers, means: Numbers) -> None:
    """The number of switches in a pair that has any."""
    # Two cuts give 1 or 2. Under uniform crossover the number is binomial, and leaving out 0 only narrows it.
    variances = means / 2 if name == "uniform" else (means - 1) * (2 - means)
    evidence.total(
        "crossover",
        "switches in a child",
        f"the mean number of cuts that show in a crossed child is {{measured}}, not {{stated}} as in {name} crossover",
        trials=len(counts),
        observed=counts.sum(),
        expected=means.sum(),
        variance=max(0.0, variances.sum().round(6)),
        scale=len(counts),
    )

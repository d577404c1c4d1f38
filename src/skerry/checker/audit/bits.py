"""Bits that are each set independently with one probability: mutations, and first populations."""

import numpy as np
from numpy.typing import NDArray

from skerry.checker.audit.findings import AuditEvidence

MOST_UNPACKED = 12_500_000
"""The bits that are spread out, a byte or more for each, at one time."""
BINS = 16
"""A genome is cut into so many stretches, to see whether something avoids a part of it."""


def unpacked(genomes: NDArray[np.uint64], bits: int) -> NDArray[np.uint8]:
    """The first `bits` of some `genomes`, as 0 and 1 along the last axis."""
    return np.unpackbits(np.ascontiguousarray(genomes).view(np.uint8), axis=-1, count=bits, bitorder="little")


def bin_of(loci: NDArray[np.intp], bits: int) -> NDArray[np.intp]:
    """The stretch in which each of the `loci` lies, in a genome of so many `bits`."""
    return loci * BINS // bits


def ones_by_locus(masks: NDArray[np.uint64], bits: int) -> NDArray[np.int64]:
    """How many of some `masks`, whose words lie along the last axis, have each of their first `bits` set."""
    rows = masks.reshape(-1, masks.shape[-1])
    by_locus = np.zeros(bits, np.int64)
    for piece in np.array_split(rows, 1 + len(rows) * bits // MOST_UNPACKED):
        by_locus += unpacked(piece, bits).sum(axis=0, dtype=np.int64)
    return by_locus


def check_independent_bits(
    evidence: AuditEvidence, operator: str, event: str, masks: NDArray[np.uint64], bits: int, probability: float
) -> None:
    """Test that the bits of some genomes are independent, and are 1 with the same probability.

    Args:
        evidence: Where the outcome goes.
        operator: What set them.
        event: What a 1 stands for, as in "a bit flips".
        masks: Their words, by step and individual.
        bits: Their length.
        probability: That of a 1, as the settings state it.
    """
    if masks.size == 0:
        return
    steps, individuals, _ = masks.shape
    each = np.bitwise_count(masks).sum(axis=2, dtype=np.int64)
    often = f"{event} with probability {{measured}}, not {{stated}}"
    evidence.count(operator, "rate", often, each.sum(), each.size * bits, probability)
    if probability in (0, 1):
        return
    bins = bin_of(np.arange(bits), bits)
    by_locus = ones_by_locus(masks, bits)
    evidence.rule(operator, "stays within the genome", by_locus.sum() == each.sum(), f"{event} past the genome's end")
    where = f"in stretch {{bin}} of {BINS} along the genome, {often}"
    trials = np.bincount(bins, minlength=BINS) * each.size
    evidence.count(operator, "rate along the genome", where, np.bincount(bins, by_locus, BINS), trials, probability)
    bins = bin_of(np.arange(individuals), individuals)
    where = f"in stretch {{bin}} of {BINS} of the deme, {often}"
    trials = np.bincount(bins, minlength=BINS) * steps * bits
    evidence.count(
        operator, "rate across the deme", where, np.bincount(bins, each.sum(axis=0), BINS), trials, probability
    )

    # The variance of a binomial count's squared deviation, from its fourth central moment.
    variance = bits * probability * (1 - probability)
    deviations = each - bits * probability
    skew = 1 - 2 * probability
    evidence.total(
        operator,
        "independence of bits",
        f"the times that {event} in a genome have {{measured}} of the variance that independent bits would give",
        trials=each.size,
        # The last term takes out what the rate alone explains, which has its own test.
        observed=(deviations**2 - skew * deviations).sum(),
        expected=each.size * variance,
        variance=each.size * 2 * variance**2 * (1 - 1 / bits),
        scale=each.size * variance,
        largest_term=4 + 8 * variance,
    )

"""The populations of one size, numbered, and the probability of drawing each."""

import math
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]


def count_populations(size: int, genotypes: int) -> int:
    """The number of multisets of `size` individuals, each of which has one of `genotypes` genotypes."""
    return math.comb(size + genotypes - 1, size)


class Populations:
    """Every multiset of `size` individuals out of `genotypes` genotypes: the paper's X_mu.

    They are numbered in colexicographic order.
    """

    def __init__(self, size: int, genotypes: int) -> None:
        self.size = size
        self.genotypes = genotypes

    def __len__(self) -> int:
        return count_populations(self.size, self.genotypes)

    @cached_property
    def counts(self) -> Integers:
        """The copies of each genotype, by population and genotype, enumerated by the method of stars and bars."""
        places = self.size + self.genotypes - 1
        bars = np.array(list(combinations(range(places), self.genotypes - 1)), np.intp)
        return np.diff(bars, axis=1, prepend=-1, append=places)[:, ::-1] - 1

    @cached_property
    def _place_values(self) -> Integers:
        return np.array([[math.comb(g + i, i + 1) for g in range(self.genotypes)] for i in range(self.size)], np.intp)

    def number(self, members: NDArray[np.integer]) -> Integers:
        """The numbers of populations, given the genotypes of their `members` along the last axis, in any order."""
        return np.asarray(self._place_values[np.arange(self.size), np.sort(members, axis=-1)].sum(axis=-1))

    def number_of_counts(self, counts: Integers) -> Integers:
        """The numbers of populations, given their `counts`: rows of copies per genotype."""
        members = np.repeat(np.tile(np.arange(self.genotypes), len(counts)), counts.ravel())
        return self.number(members.reshape(len(counts), self.size))

    def multinomial(self, probabilities: Floats) -> Floats:
        """Equation 3: the distribution of `size` independent draws, for each row of `probabilities` by genotype."""
        # A finite stand-in for log 0 makes 0 log 0 = 0, and anything impossible exactly 0, in one matrix product.
        logs = np.log(
            probabilities, out=np.full(probabilities.shape, -1e30), where=probabilities > 0
        ) @ self.counts.T.astype(float)
        logs += math.lgamma(self.size + 1) - special.gammaln(self.counts + 1).sum(axis=1)
        return normalised(np.exp(logs, out=logs))

    def subsamples(self, smaller: "Populations") -> Floats:
        """The probability that removing individuals at random leaves each of the `smaller` populations, from each."""
        logs = np.zeros((len(self), len(smaller)))
        for had, kept in zip(self.counts.T[:, :, None], smaller.counts.T, strict=True):
            logs += special.gammaln(had + 1) - special.gammaln(kept + 1) - special.gammaln(had - kept + 1)
        return normalised(np.exp(logs - logs.max(axis=1, keepdims=True)))


def normalised(weights: Floats) -> Floats:
    """`weights` scaled to add up to 1 along the last axis."""
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))

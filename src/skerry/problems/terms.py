"""Problems whose fitness is a sum over many small Boolean terms. They share one bit-sliced kernel."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from skerry.experiment.point import Facts
from skerry.problems.facts import digest, tabulated
from skerry.problems.problem import BuiltIn

if TYPE_CHECKING:
    from skerry.problems.terms_kernel import Program


@dataclass(frozen=True)
class Terms:
    """A term is true if all of its literals are or, with `parity`, if just one of its two is.

    The terms are taken `width` at a time, as the bits of an index into the next of `tables`. The fitness is `offset`
    plus the entries, over `scale`. The entries are whole numbers, so the sum has no rounding.
    """

    literals: NDArray[np.int64]
    """2j for bit j, and 2j + 1 for its negation."""
    lengths: NDArray[np.int64]
    """The number of literals in each term: at least one."""
    tables: NDArray[np.float64]
    offset: float = 0.0
    scale: float = 1.0
    parity: bool = False

    @property
    def width(self) -> int:
        return int(self.tables.shape[1]).bit_length() - 1

    @property
    def starts(self) -> NDArray[np.int64]:
        return np.cumsum(self.lengths) - self.lengths

    def fitness(self, genome: NDArray[np.uint8]) -> float:
        """One genome's fitness by the definition, with nothing to compile."""
        combine = np.bitwise_xor if self.parity else np.bitwise_and
        truths = combine.reduceat(genome[self.literals >> 1] ^ (self.literals & 1), self.starts)
        indices = truths.reshape(-1, self.width) @ (1 << np.arange(self.width))
        return float(self.offset + self.tables[np.arange(len(indices)), indices].sum()) / self.scale


def weight_tables(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """The tables of terms that each add their weight when they are true."""
    return np.stack([np.zeros_like(weights), weights], axis=1)


class SumOfTerms(BuiltIn):
    def __init__(
        self,
        settings: Mapping[str, Any],
        bits: int,
        terms: Terms,
        *,
        negative: bool,
        source_hash: str | None = None,
        details: Mapping[str, Any] | None = None,
    ) -> None:
        self.settings, self.terms = settings, terms
        kind = settings["problem.kind"]
        instance = digest(terms.literals, terms.lengths, terms.tables, [terms.offset, terms.scale])
        self.facts = Facts(
            kind=kind,
            bits=bits,
            goal=settings["problem.goal"],
            fingerprint=f"{kind} {bits} {instance}",
            source_hash=source_hash,
            values=tabulated(bits, lambda genomes: [terms.fitness(genome) for genome in genomes]),
            negative=negative,
            details=details or {},
        )

    @cached_property
    def _program(self) -> "Program":
        from skerry.problems.terms_kernel import program_of

        return program_of(self.terms, self.facts.bits)

    def kernel(self) -> tuple[int, NDArray[np.uint64]]:
        from skerry.jit.compiler import address
        from skerry.problems.calling import as_data
        from skerry.problems.terms_kernel import sum_of_terms

        return address(sum_of_terms), as_data(self._program)

"""Problems whose fitness is a sum over many small Boolean terms. They share one bit-sliced kernel."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from skerry.experiment.point import Facts
from skerry.problems.arrays import stored_bytes
from skerry.problems.facts import Rows, digest, tabulated
from skerry.problems.problem import BuiltIn, Footprint

if TYPE_CHECKING:
    from skerry.problems.terms_kernel import Program
    from skerry.problems.terms_layout import Layout


@dataclass(frozen=True)
class Terms:
    """A term is true if all of its literals are or, with `parity`, if just one of its two is.

    The terms are taken `width` at a time, as the bits of an index into the next of `tables`. The fitness is `offset`
    plus the entries, over `scale`. The entries are whole numbers, so the sum has no rounding.
    """

    literals: NDArray[np.int32]
    """2j for bit j, and 2j + 1 for its negation."""
    lengths: NDArray[np.int32]
    """The number of literals in each term: at least one."""
    tables: NDArray[np.float64]
    """A row for each table. Or else a weight for each term, which stands for the table [0, weight]."""
    offset: float = 0.0
    scale: float = 1.0
    parity: bool = False

    @property
    def weighted(self) -> bool:
        """Whether `tables` holds weights."""
        return self.tables.ndim == 1

    @property
    def width(self) -> int:
        return 1 if self.weighted else int(self.tables.shape[1]).bit_length() - 1

    @property
    def starts(self) -> NDArray[np.int32]:
        starts = np.cumsum(self.lengths, dtype=np.int32)
        starts -= self.lengths
        return starts

    def tables_at(self, rows: slice | NDArray[np.int32]) -> NDArray[np.float64]:
        """These `rows` of the tables, in full even if only weights are kept."""
        kept = self.tables[rows]
        return np.stack([np.zeros(len(kept)), kept], axis=1) if self.weighted else kept

    def fitness(self, genome: NDArray[np.uint8]) -> float:
        """One genome's fitness by the definition, with nothing to compile."""
        combine = np.bitwise_xor if self.parity else np.bitwise_and
        truths = combine.reduceat(genome[self.literals >> 1] ^ (self.literals & 1), self.starts)
        indices = truths.reshape(-1, self.width) @ (1 << np.arange(self.width))
        entries = self.tables * indices if self.weighted else self.tables[np.arange(len(indices)), indices]
        return float(self.offset + entries.sum()) / self.scale


class SumOfTerms(BuiltIn):
    """The sum of `terms` over a genome of so many `bits`, with these `problem.*` `settings`.

    `loading_bytes` is the memory that making the terms took besides their own. The other arguments go into its Facts.
    """

    def __init__(
        self,
        settings: Mapping[str, Any],
        bits: int,
        terms: Terms,
        *,
        negative: bool,
        loading_bytes: int,
        source_hash: str | None = None,
        details: Mapping[str, Any] | None = None,
    ) -> None:
        self.settings = settings
        self.terms = terms
        self._loading_bytes = loading_bytes
        kind = settings["problem.kind"]
        tables = Rows((len(terms.tables), 1 << terms.width), terms.tables_at)
        instance = digest(terms.literals, terms.lengths, tables, [terms.offset, terms.scale])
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
    def _layout(self) -> "Layout":
        from skerry.problems.terms_layout import layout_of

        return layout_of(self.terms)

    @cached_property
    def _shared_fields(self) -> Mapping[str, Any]:
        from skerry.problems.terms_kernel import shared_fields

        return shared_fields(self._layout, self.facts.bits)

    def footprint(self) -> Footprint:
        from skerry.problems.terms_kernel import scratch_bytes
        from skerry.problems.terms_layout import FILLING_BYTES_A_TERM, SORTING_BYTES_A_TERM

        terms = self.terms
        return Footprint(
            loaded=stored_bytes(terms.literals, terms.lengths, terms.tables) + self._layout.own_bytes,
            loading=max(self._loading_bytes, SORTING_BYTES_A_TERM * len(terms.lengths)),
            tables=self._layout.kernel_bytes,
            temporary=max(FILLING_BYTES_A_TERM * len(terms.lengths), scratch_bytes(self.facts.bits)),
        )

    def kernel(self) -> tuple[int, "Program"]:
        from skerry.jit.compiler import address
        from skerry.problems.terms_kernel import new_program, sum_of_terms

        return address(sum_of_terms), new_program(self._shared_fields)

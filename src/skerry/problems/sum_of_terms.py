"""Problems whose fitness is a sum over many small Boolean terms. They share one bit-sliced kernel."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from skerry.experiment.point import ProblemInfo
from skerry.problems.arrays import stored_bytes
from skerry.problems.info import Rows, digest, tabulated
from skerry.problems.problem import BuiltIn, Definition, Footprint
from skerry.problems.terms import Terms

if TYPE_CHECKING:
    from skerry.problems.calling import FitnessKernel
    from skerry.problems.terms_layout import TermGroups


class SumOfTerms(BuiltIn):
    """A problem whose fitness is a sum of terms.

    Args:
        settings: The `problem.*` ones.
        bits: The genome's length.
        terms: What is summed.
        negative: Whether a fitness can be below zero.
        loading_bytes: The memory that making the terms took, besides their own.
        source_hash: The hash of the instance file, if there is one.
        details: What is needed to describe a solution, as JSON values.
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
        self.info = ProblemInfo(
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
    def _layout(self) -> "TermGroups":
        from skerry.problems.terms_layout import group_terms

        return group_terms(self.terms)

    @cached_property
    def _shared_fields(self) -> Mapping[str, Any]:
        from skerry.problems.terms_kernel import shared_fields

        return shared_fields(self._layout, self.info.bits)

    def definition(self) -> Definition:
        terms = self.terms
        return Definition(lambda genomes: list(map(terms.fitness, genomes)), 10_000_000 // (len(terms.literals) + 2000))

    def footprint(self) -> Footprint:
        from skerry.problems.terms_kernel import scratch_bytes
        from skerry.problems.terms_layout import FILLING_BYTES_PER_TERM, SORTING_BYTES_PER_TERM

        terms = self.terms
        return Footprint(
            loaded=stored_bytes(terms.literals, terms.lengths, terms.tables) + self._layout.own_bytes,
            loading=max(self._loading_bytes, SORTING_BYTES_PER_TERM * len(terms.lengths)),
            tables=self._layout.kernel_bytes,
            temporary=max(FILLING_BYTES_PER_TERM * len(terms.lengths), scratch_bytes(self.info.bits)),
        )

    def kernel(self) -> "FitnessKernel":
        from skerry.jit.compiler import bind
        from skerry.problems.terms_kernel import new_program, sum_of_terms

        return bind(sum_of_terms, new_program(self._shared_fields))

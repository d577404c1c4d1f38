"""What the engine and the results file need of a genome type. Only `sampler` needs numba."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from skerry.experiment.point import Initial, ProblemInfo
from skerry.jit.memory import words_for, zeros

if TYPE_CHECKING:
    from skerry.encodings.sampling import Sampler


class Encoding(ABC):
    """The genomes of a `problem`. In Python a genome is a row of genes, and in the file a row of entries.

    Kernels hold the bytes of those entries, followed by zeros up to a whole word.
    """

    dimension: ClassVar[str]
    """The file's name for the axis along a genome."""
    dtype: ClassVar[str]
    """The type of an entry."""

    def __init__(self, problem: ProblemInfo) -> None:
        self.bits = problem.bits
        self.words = words_for(problem.bits)
        self.bytes = -(-problem.bits // 8)
        self.entries = self.bytes // np.dtype(self.dtype).itemsize

    def encode(self, genomes: NDArray[Any]) -> NDArray[Any]:
        """The entries of some `genomes`. Unless a subclass says otherwise, they are the genes."""
        return np.ascontiguousarray(genomes, self.dtype)

    def decode(self, entries: NDArray[Any]) -> NDArray[Any]:
        """The genomes that have these `entries`, along the last axis."""
        return entries

    @abstractmethod
    def check(self, genomes: NDArray[Any]) -> None:
        """Raise an InputError unless each row of `genomes` is one. Kernels trust what they are given."""

    @abstractmethod
    def arbitrary(self, uniforms: NDArray[np.float64]) -> NDArray[Any]:
        """Valid genomes of no particular distribution, from a row of `uniforms` in [0, 1) for each, one per gene."""

    @abstractmethod
    def to_text(self, genome: NDArray[Any]) -> str:
        """A `genome` as users read and type it."""

    @abstractmethod
    def from_text(self, texts: Sequence[str]) -> NDArray[Any]:
        """A row for each of the `texts`."""

    @abstractmethod
    def sampler(self, initial: Initial) -> "Sampler":
        """The kernel that draws the random individuals of an `initial` population."""

    @abstractmethod
    def describe_length(self) -> str:
        """Such as "80 bits"."""

    def pack(self, genomes: NDArray[Any], stride: int | None = None) -> NDArray[np.uint64]:
        """A table with a column for each of the `genomes`, and rows of `stride` words if that is given."""
        packed = np.zeros((len(genomes), 8 * self.words), np.uint8)
        packed[:, : self.bytes] = self.encode(genomes).view(np.uint8)
        table = zeros((self.words, stride or len(genomes)), np.uint64)
        table[:, : len(genomes)] = packed.view(np.uint64).T
        return table

    def entries_of(self, words: NDArray[np.uint64]) -> NDArray[Any]:
        """The entries of the genomes whose `words` lie along the last axis."""
        return words.view(self.dtype)[..., : self.entries]

    def unpack(self, table: NDArray[np.uint64]) -> NDArray[Any]:
        """A genome for each column of a `table`."""
        return self.decode(self.entries_of(table.T.copy()))

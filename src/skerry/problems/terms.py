"""A fitness that is a sum over many small Boolean terms, as plain arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Terms:
    """A term is true if all of its literals are or, with `parity`, if just one of its two is.

    The terms are taken `width` at a time, as the bits of an index into the next of `tables`. The fitness is `offset`
    plus the entries, over `scale`. The entries are integers, so the sum has no rounding.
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
        """The fitness of one `genome` by the definition, with nothing to compile."""
        combine = np.bitwise_xor if self.parity else np.bitwise_and
        truths = combine.reduceat(genome[self.literals >> 1] ^ (self.literals & 1), self.starts)
        indices = truths.reshape(-1, self.width) @ (1 << np.arange(self.width))
        entries = self.tables * indices if self.weighted else self.tables[np.arange(len(indices)), indices]
        return float(self.offset + entries.sum()) / self.scale

"""Arranging a sum's terms as its kernel reads them. The large arrays are filled a block at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.jit.lanes import LANES
from skerry.problems.arrays import blocks, stored_bytes
from skerry.problems.terms import Terms

_CACHED_ENTRIES = 1 << 15
"""Tables are joined into ones of a byte if they then still fit in a fast cache, and otherwise of half a byte."""
SORTING_BYTES_PER_TERM = 12
"""What `group_terms` takes for a while: a sort's result and its workspace."""
FILLING_BYTES_PER_TERM = 6
"""What `TermGroups.literals` takes for a while: where each term starts, and where each row of four ends."""


def _padded(array: NDArray[Any], multiple: int, mode: Any = "edge") -> NDArray[Any]:
    return np.pad(array, [(0, -len(array) % multiple)] + [(0, 0)] * (array.ndim - 1), mode)


@dataclass(frozen=True)
class TermGroups:
    """The order and the groups of some terms. It is small beside the kernel's arrays, and tells their size."""

    terms: Terms
    together: int
    """The tables that are joined into one."""
    sizes: NDArray[np.int64]
    """The terms in each group."""
    weights: NDArray[np.float64]
    """The one weight of each group's terms, or NaN for a group that has tables."""
    lanes: NDArray[np.int32]
    """A row for each four terms that are decided together. A group's last term is repeated to fill its rows."""
    longest: NDArray[np.uint32]
    """The most literals that a term has, in each of those rows."""

    @property
    def width(self) -> int:
        """The bits that index a joined table."""
        return self.together * self.terms.width

    @property
    def _table_count(self) -> int:
        return -(-int(self.sizes[np.isnan(self.weights)].sum()) // self.width)

    @property
    def _joins_tables(self) -> bool:
        return self.together > 1

    @property
    def own_bytes(self) -> int:
        """The memory of the layout itself."""
        return stored_bytes(self.sizes, self.weights, self.lanes, self.longest)

    @property
    def kernel_bytes(self) -> int:
        """The memory that `literals` and `tables` will take."""
        tables = 8 * self._table_count << self.width if self._joins_tables else 0
        return 4 * LANES * int(self.longest.sum()) + tables

    def literals(self) -> NDArray[np.uint32]:
        """`Program.literals`. A term that is shorter than its fellows repeats its last literal."""
        terms = self.terms
        starts = terms.starts
        row_ends = np.cumsum(self.longest, dtype=np.int64)
        places = np.empty((int(self.longest.sum()), LANES), np.uint32)
        for block in blocks(len(places), LANES):
            first, last = np.searchsorted(row_ends, [block.start, block.stop - 1], side="right")
            ends = np.minimum(row_ends[first : last + 1], block.stop)
            rows = np.repeat(np.arange(first, last + 1), np.diff(ends, prepend=block.start))
            steps = np.arange(block.start, block.stop) - (row_ends[rows] - self.longest[rows])
            owners = self.lanes.take(rows, axis=0).astype(np.intp)
            literals = terms.literals[starts[owners] + np.minimum(steps[:, None], terms.lengths[owners] - 1)]
            places[block] = (literals >> 7 << 7) + ((literals & 1) << 6) + (literals >> 1 & 63)
        return places

    def tables(self) -> NDArray[np.float64]:
        """`Program.tables`: each `together` tables as one, which is indexed by all their bits."""
        terms = self.terms
        if not self._joins_tables:
            return terms.tables
        if terms.weighted:
            # Groups of weighted terms are 64 long, so their rows of lanes have no padding but at the very end.
            order = self.lanes.reshape(-1)[: len(terms.lengths)]
            chosen = order[np.repeat(np.isnan(self.weights), self.sizes)]
        else:
            chosen = np.arange(len(terms.tables), dtype=np.int32)
        tables = np.empty((self._table_count, 1 << self.width))
        for block in blocks(*tables.shape):
            separate = terms.tables_at(chosen[block.start * self.together : block.stop * self.together])
            parts = _padded(separate, self.together, "constant").reshape(-1, self.together, 1 << terms.width)
            joined = parts[:, 0]
            for part in range(1, self.together):
                joined = (parts[:, part, :, None] + joined[:, None, :]).reshape(len(parts), -1)
            tables[block] = joined
        return tables


def _order(terms: Terms) -> NDArray[np.int32]:
    """Weighted terms go by weight and then by length, so that a group has one weight and a row one length."""
    keys = [key for key in (terms.lengths, terms.tables) if terms.weighted and stored_bytes(key)]
    return np.lexsort(keys).astype(np.int32) if keys else np.arange(len(terms.lengths), dtype=np.int32)


def group_terms(terms: Terms) -> TermGroups:
    """Cut the `terms` into groups of up to 64."""
    count = len(terms.lengths)
    together = max(1, (8 if count * 32 <= _CACHED_ENTRIES else 4) // terms.width)
    width = together * terms.width
    size = 64 // width * width
    firsts = np.arange(0, count, size)
    sizes = np.minimum(size, count - firsts)
    order = _order(terms)
    weights = np.full(len(firsts), np.nan)
    if terms.weighted:
        lightest = terms.tables[order[firsts]]
        heaviest = terms.tables[order[firsts + sizes - 1]]
        weights = np.where(lightest == heaviest, lightest, np.nan)
    if count:
        order = np.pad(_padded(order, size).reshape(-1, size), [(0, 0), (0, -size % LANES)], "edge")
    lanes = order.reshape(-1, LANES)
    longest = np.empty(len(lanes), np.uint32)
    for block in blocks(len(lanes), LANES):
        longest[block] = np.maximum.reduce([terms.lengths[lane] for lane in lanes[block].T])
    return TermGroups(terms, together, sizes, weights, lanes, longest)

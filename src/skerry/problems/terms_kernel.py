"""The kernel of a sum over Boolean terms.

Up to 64 genomes are transposed, so that one word holds the same bit of them all and one operation decides a term for
them all. Each group of up to 64 terms is then transposed back, giving a word of truths for each genome. If the group's
terms have one weight, its ones are counted; otherwise the word is cut into indices of tables.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.jit.compiler import inline, routine
from skerry.jit.lanes import LANES, gather, interleave, load, popcount, splat, store, to_reals
from skerry.jit.packing import words_for
from skerry.jit.structs import Counts, Indices, Reals, Struct, Words
from skerry.problems.terms import Terms

_ONES = np.uint64(2**64 - 1)
_CACHED_ENTRIES = 1 << 15
"""Tables are joined into ones of a byte if they then still fit in a fast cache, and otherwise of half a byte."""


class Program(Struct):
    words: int
    parity: bool
    groups: int
    sizes: Counts
    """The terms in each group."""
    weights: Reals
    """The one weight of each group's terms, or NaN for a group that has tables."""
    lengths: Indices
    """The literals in each of four terms, which are decided together."""
    literals: Indices
    """Places in `slices`: the first literal of each of four terms, then their second, and so on."""
    width: int
    tables: Reals
    offset: float
    scale: float
    slices: Words
    """Scratch: for each word of the genome, its 64 bits and then their negations."""
    truths: Words


def _padded(array: NDArray[Any], multiple: int, mode: Any = "edge") -> NDArray[Any]:
    return np.pad(array, [(0, -len(array) % multiple)] + [(0, 0)] * (array.ndim - 1), mode)


def _joined(tables: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """Each `count` tables as one, which is indexed by all their bits."""
    parts = _padded(tables, count, "constant").reshape(-1, count, tables.shape[1])
    joined = parts[:, 0]
    for part in range(1, count):
        joined = (parts[:, part, :, None] + joined[:, None, :]).reshape(len(parts), tables.shape[1] ** (part + 1))
    return joined


def _interleaved(terms: Terms, order: NDArray[np.int64]) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """`lengths` and `literals` of these terms. One that is shorter than its fellows repeats its last literal."""
    starts, lengths = terms.starts[order].reshape(-1, LANES), terms.lengths[order].reshape(-1, LANES)
    longest = lengths.max(axis=1)
    owner = np.repeat(np.arange(len(longest)), longest)
    step = np.arange(len(owner)) - (np.cumsum(longest) - longest)[owner]
    literals = terms.literals[starts[owner] + np.minimum(step[:, None], lengths[owner] - 1)]
    places = (literals >> 7 << 7) + ((literals & 1) << 6) + (literals >> 1 & 63)
    return longest.astype(np.uint32), places.astype(np.uint32)


def program_of(terms: Terms, bits: int) -> Program:
    count, weighted = len(terms.lengths), terms.width == 1 and not terms.tables[:, 0].any()
    together = max(1, (8 if count * 32 <= _CACHED_ENTRIES else 4) // terms.width)
    width = together * terms.width
    size = 64 // width * width
    firsts = np.arange(0, count, size)
    order, tables, weights = np.arange(count), terms.tables, np.full(len(firsts), np.nan)
    if weighted:
        order = np.lexsort((terms.lengths, tables[:, 1]))
        lightest, heaviest = tables[order[firsts], 1], tables[order[np.minimum(firsts + size, count) - 1], 1]
        weights = np.where(lightest == heaviest, lightest, np.nan)
        tables = tables[order[np.repeat(np.isnan(weights), size)[:count]]]
    whole_lanes = _padded(_padded(order, size).reshape(-1, size).T, LANES).T.ravel() if count else order
    lengths, literals = _interleaved(terms, whole_lanes)
    return Program(
        words=words_for(bits),
        parity=terms.parity,
        groups=len(firsts),
        sizes=np.minimum(size, count - firsts),
        weights=weights,
        lengths=lengths,
        literals=np.ascontiguousarray(literals),
        width=width,
        tables=np.ascontiguousarray(_joined(tables, together)),
        offset=terms.offset,
        scale=terms.scale,
        slices=np.zeros(128 * words_for(bits), np.uint64),
        truths=np.zeros(64, np.uint64),
    )


@inline
def _exchanged(upper: Any, lower: Any, distance: int) -> tuple[Any, Any]:
    """Swap the two off-diagonal blocks of each square whose side is twice the distance."""
    mask = _ONES // ((np.uint64(1) << np.uint64(distance)) + np.uint64(1))
    change = ((upper >> distance) ^ lower) & mask
    return upper ^ (change << distance), lower ^ change


@routine
def _transpose(rows: Words) -> None:
    """Transpose 64 by 64 bits in place, by halving (Warren, Hacker's Delight, section 7-3)."""
    for i in range(0, 16, LANES):
        a, c = _exchanged(load(rows, i), load(rows, i + 32), 32)
        b, d = _exchanged(load(rows, i + 16), load(rows, i + 48), 32)
        (a, b), (c, d) = _exchanged(a, b, 16), _exchanged(c, d, 16)
        _store_four(rows + i, 16, a, b, c, d)
    for i in range(0, 64, 16):
        a, c = _exchanged(load(rows, i), load(rows, i + 8), 8)
        b, d = _exchanged(load(rows, i + 4), load(rows, i + 12), 8)
        (a, b), (c, d) = _within_eight(a, b), _within_eight(c, d)
        _store_four(rows + i, 4, a, b, c, d)


@inline
def _within_eight(a: Any, b: Any) -> tuple[Any, Any]:
    """Each interleaving puts rows half as far apart into the two vectors, and the third restores their order."""
    a, b = _exchanged(a, b, 4)
    a, b = interleave(a, b)
    a, b = _exchanged(a, b, 2)
    a, b = interleave(a, b)
    a, b = _exchanged(a, b, 1)
    a, b = interleave(a, b)
    return a, b


@inline
def _store_four(rows: Words, step: int, a: Any, b: Any, c: Any, d: Any) -> None:
    store(rows, 0, a)
    store(rows, step, b)
    store(rows, 2 * step, c)
    store(rows, 3 * step, d)


@inline
def _slice(program: Program, genomes: Words, stride: int, count: int) -> None:
    for w in range(program.words):
        rows = program.slices + 128 * w
        for i in range(0, count, LANES):
            store(rows, i, load(genomes, w * stride + i))
        _transpose(rows)
        for j in range(0, 64, LANES):
            store(rows, 64 + j, load(rows, j) ^ _ONES)


@inline
def _decide(program: Program, size: int, lengths: Indices, literals: Indices) -> tuple[Indices, Indices]:
    slices, truths, parity = program.slices, program.truths, program.parity
    for t in range(0, size, LANES):
        true = gather(slices, literals, 1)
        if parity:
            true ^= gather(slices, literals + LANES, 1)
        else:
            for step in range(1, np.int64(lengths[0])):
                true &= gather(slices, literals + LANES * step, 1)
        store(truths, t, true)
        lengths, literals = lengths + 1, literals + LANES * lengths[0]
    _transpose(truths)
    return lengths, literals


@inline
def _look_up(truths: Words, tables: Reals, width: int, fields: int, count: int, sums: Reals) -> None:
    shift, mask = np.uint64(width), np.uint64((1 << width) - 1)
    for i in range(0, count, LANES):
        a, b, c, d = truths[i], truths[i + 1], truths[i + 2], truths[i + 3]
        sum_a, sum_b, sum_c, sum_d = sums[i], sums[i + 1], sums[i + 2], sums[i + 3]
        for field in range(fields):
            table = tables + (field << width)
            sum_a, sum_b = sum_a + table[a & mask], sum_b + table[b & mask]
            sum_c, sum_d = sum_c + table[c & mask], sum_d + table[d & mask]
            a, b, c, d = a >> shift, b >> shift, c >> shift, d >> shift
        sums[i], sums[i + 1], sums[i + 2], sums[i + 3] = sum_a, sum_b, sum_c, sum_d


def sum_of_terms(program: Program, genomes: Words, stride: int, count: int, fitness: Reals) -> None:
    truths, width = program.truths, program.width
    for first in range(0, count, 64):
        here, sums = min(64, count - first), fitness + first
        _slice(program, genomes + first, stride, here)
        for i in range(0, here, LANES):
            store(sums, i, splat(program.offset))
        lengths, literals, tables = program.lengths, program.literals, program.tables
        for group in range(program.groups):
            size, weight = program.sizes[group], program.weights[group]
            lengths, literals = _decide(program, size, lengths, literals)
            if np.isnan(weight):
                fields = (size + width - 1) // width
                _look_up(truths, tables, width, fields, here, sums)
                tables = tables + (fields << width)
            else:
                used = _ONES >> np.uint64(64 - size)
                for i in range(0, here, LANES):
                    store(sums, i, load(sums, i) + to_reals(popcount(load(truths, i) & used)) * weight)
        if program.scale != 1:
            for i in range(here):
                sums[i] /= program.scale

"""The kernel of a sum over Boolean terms.

Up to 64 genomes are transposed, so that one word holds the same bit of them all and one operation decides a term for
them all. Each group of up to 64 terms is then transposed back, giving a word of truths for each genome. If the group's
terms have one weight, its ones are counted; otherwise the word is cut into indices of tables.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skerry.jit.compiler import inline, routine
from skerry.jit.lanes import LANES, gather, interleave, load, popcount, splat, store, to_reals
from skerry.jit.memory import words_for, zeros
from skerry.jit.structs import Counts, Indices, Reals, Struct, Words
from skerry.problems.terms_layout import TermGroups

_ONES = np.uint64(2**64 - 1)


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


def shared_fields(layout: TermGroups, bits: int) -> dict[str, Any]:
    """The fields of a Program that the kernel only reads, for terms in this `layout` over so many `bits`."""
    return {
        "words": words_for(bits),
        "parity": layout.terms.parity,
        "groups": len(layout.sizes),
        "sizes": layout.sizes,
        "weights": layout.weights,
        "lengths": layout.longest,
        "literals": layout.literals(),
        "width": layout.width,
        "tables": layout.tables(),
        "offset": layout.terms.offset,
        "scale": layout.terms.scale,
    }


def scratch_bytes(bits: int) -> int:
    """The memory of a Program's scratch space, for a genome of so many `bits`."""
    return 8 * (128 * words_for(bits) + 64)


def new_program(shared: Mapping[str, Any]) -> Program:
    """A Program with these `shared` fields, and scratch space of its own."""
    return Program(**shared, slices=zeros(128 * shared["words"], np.uint64), truths=zeros(64, np.uint64))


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
    slices = program.slices
    truths = program.truths
    parity = program.parity
    for t in range(0, size, LANES):
        true = gather(slices, literals)
        if parity:
            true ^= gather(slices, literals + LANES)
        else:
            for step in range(1, np.int64(lengths[0])):
                true &= gather(slices, literals + LANES * step)
        store(truths, t, true)
        literals = literals + LANES * lengths[0]
        lengths = lengths + 1
    _transpose(truths)
    return lengths, literals


@inline
def _look_up(truths: Words, tables: Reals, width: int, fields: int, count: int, sums: Reals) -> None:
    shift = np.uint64(width)
    mask = np.uint64((1 << width) - 1)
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
    """A `FitnessKernel` that sums the terms, for 64 genomes at a time.

    Args:
        program: The terms, and scratch space.
        genomes: A table of genomes.
        stride: The length of its rows.
        count: How many of its columns to evaluate.
        fitness: Where to put their fitness.
    """
    truths = program.truths
    width = program.width
    for first in range(0, count, 64):
        in_block = min(64, count - first)
        sums = fitness + first
        _slice(program, genomes + first, stride, in_block)
        for i in range(0, in_block, LANES):
            store(sums, i, splat(program.offset))
        lengths = program.lengths
        literals = program.literals
        tables = program.tables
        for group in range(program.groups):
            size = program.sizes[group]
            weight = program.weights[group]
            lengths, literals = _decide(program, size, lengths, literals)
            if np.isnan(weight):
                fields = (size + width - 1) // width
                _look_up(truths, tables, width, fields, in_block, sums)
                tables = tables + (fields << width)
            else:
                used = _ONES >> np.uint64(64 - size)
                for i in range(0, in_block, LANES):
                    store(sums, i, load(sums, i) + to_reals(popcount(load(truths, i) & used)) * weight)
        if program.scale != 1:
            for i in range(in_block):
                sums[i] /= program.scale

"""Genomes as bits and as words. It needs no numba.

Kernels hold a population as a table with a column for each individual and a row for each word of the genome, so that
one vector holds the same word of four individuals. Bit j of a genome is bit j % 64 of its word j // 64.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

PADDING = 8
"""Kernels may read and write this many columns past the last individual."""


def words_for(bits: int) -> int:
    return -(-bits // 64)


def stride_for(individuals: int) -> int:
    """The length of a row: an odd number of cache lines, so that the rows do not compete for the same few."""
    return 8 * (-(-(individuals + PADDING) // 8) | 1)


def pack(genomes: NDArray[np.uint8], stride: int | None = None) -> NDArray[np.uint64]:
    """Rows of 0 and 1 as the columns of a table."""
    count, bits = genomes.shape
    packed = np.zeros((stride or count, 8 * words_for(bits)), np.uint8)
    packed[:count, : -(-bits // 8)] = np.packbits(genomes, axis=1, bitorder="little")
    return np.ascontiguousarray(packed.view(np.uint64).T)


def unpack(table: NDArray[np.uint64], bits: int) -> NDArray[np.uint8]:
    """The columns of a table as rows of 0 and 1."""
    return np.unpackbits(table.T.copy().view(np.uint8), axis=1, count=bits, bitorder="little")


def from_text(genomes: Sequence[str], bits: int) -> NDArray[np.uint8]:
    return np.frombuffer("".join(genomes).encode(), np.uint8).reshape(len(genomes), bits) & np.uint8(1)


def to_text(genome: NDArray[np.integer]) -> str:
    return (genome.astype(np.uint8) | np.uint8(ord("0"))).tobytes().decode()


def aligned_zeros(length: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = length * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype)

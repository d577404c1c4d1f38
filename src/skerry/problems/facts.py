"""What the kinds of problem share in stating their Facts."""

import hashlib
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skerry.errors import SettingError
from skerry.experiment.coverage import TABULATED_BITS
from skerry.experiment.problem_keys import MOST_BITS


def digest(*arrays: ArrayLike) -> str:
    """A fingerprint of these numbers that is the same on every machine."""
    hashed = hashlib.sha256()
    for array in map(np.asarray, arrays):
        hashed.update(repr(array.shape).encode())
        hashed.update(np.ascontiguousarray(array, "<f8" if array.dtype.kind == "f" else "<i8").data)
    return hashed.hexdigest()[:32]


def all_genomes(bits: int) -> NDArray[np.uint8]:
    """Row g is the genome of genotype g."""
    return (np.arange(2**bits)[:, None] >> np.arange(bits) & 1).astype(np.uint8)


def tabulated(bits: int, fitness: Callable[[NDArray[np.uint8]], ArrayLike]) -> tuple[float, ...] | None:
    """`Facts.values`, if the problem is small enough."""
    return tuple(np.asarray(fitness(all_genomes(bits)), float).tolist()) if bits <= TABULATED_BITS else None


def bits_of_blocks(blocks: int, order: int) -> int:
    if blocks * order > MOST_BITS:
        complaint = f"blocks of {order:,} make {blocks * order:,} bits, and the limit is {MOST_BITS:,}. Use fewer."
        raise SettingError("problem.blocks", blocks, complaint)
    return blocks * order

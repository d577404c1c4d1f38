"""What the kinds of problem share in stating their ProblemInfo."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skerry.encodings.bits import all_genomes
from skerry.errors import SettingError
from skerry.experiment.coverage import TABULATED_BITS
from skerry.experiment.problem_keys import MOST_BITS
from skerry.problems.arrays import blocks as blocks_of_rows


@dataclass(frozen=True)
class Rows:
    """An array that is never made whole: `read` gives any slice of its rows."""

    shape: tuple[int, ...]
    read: Callable[[slice], NDArray[Any]]


def digest(*arrays: ArrayLike | Rows) -> str:
    """A fingerprint of the numbers in these `arrays` that is the same on every machine, however they are stored."""
    hashed = hashlib.sha256()
    for array in arrays:
        rows = array if isinstance(array, Rows) else Rows(np.shape(array), np.atleast_1d(array).__getitem__)
        hashed.update(repr(rows.shape).encode())
        for block in blocks_of_rows(math.prod(rows.shape[:1]), math.prod(rows.shape[1:])):
            part = rows.read(block)
            hashed.update(np.ascontiguousarray(part, "<f8" if part.dtype.kind == "f" else "<i8").data)
    return hashed.hexdigest()[:32]


def tabulated(bits: int, fitness: Callable[[NDArray[np.uint8]], ArrayLike]) -> tuple[float, ...] | None:
    """The `fitness` of every genome of so many `bits`, for `ProblemInfo.values`, or None if there are too many."""
    return tuple(np.asarray(fitness(all_genomes(bits)), float).tolist()) if bits <= TABULATED_BITS else None


def bits_of_blocks(blocks: int, order: int) -> int:
    """The length of a genome of so many `blocks` of this `order`. One that is too long is refused."""
    if blocks * order > MOST_BITS:
        complaint = f"blocks of {order:,} make {blocks * order:,} bits, and the limit is {MOST_BITS:,}. Use fewer."
        raise SettingError("problem.blocks", blocks, complaint)
    return blocks * order

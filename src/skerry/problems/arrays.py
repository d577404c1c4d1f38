"""Building and going through an instance's large arrays without making copies of them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

BLOCK = 1 << 16
"""The numbers that are worked on at once: enough to hide the cost of a call to NumPy, in temporaries of 0.5 MB."""


def blocks(rows: int, width: int = 1) -> Iterator[slice]:
    """Slices that cover so many `rows` of `width` numbers each, about a block at a time."""
    step = max(1, BLOCK // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


class GrowingArray:
    """An array of this `dtype` that grows in place, where joining its parts at the end would need them all twice."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = np.dtype(dtype)
        self._bytes = bytearray()

    def extend(self, values: ArrayLike) -> None:
        """Add these `values` at the end."""
        self._bytes += np.asarray(values, self._dtype).tobytes()

    def finish(self) -> NDArray[Any]:
        """Hand over all that was added, and keep none of it."""
        array = np.frombuffer(self._bytes, self._dtype)
        self._bytes = bytearray()
        return array


def compacted(array: NDArray[Any]) -> NDArray[Any]:
    """The flat `array`, as a read-only view of one number if all of its numbers are the same."""
    if len(array) and array.min() == array.max():
        return np.broadcast_to(array[:1].copy(), array.shape)
    return array


def stored_bytes(*arrays: NDArray[Any]) -> int:
    """The memory of these `arrays`, of which a compacted one takes none."""
    return sum(array.nbytes for array in arrays if array.strides[0])

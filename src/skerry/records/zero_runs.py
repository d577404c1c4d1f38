"""Keeping states that are mostly zeros, at a cost that follows the rest.

An algorithm has room for the most that it could ever need: a short GOMEA run on 100 bits uses some kilobytes of a
state of megabytes.
"""

import io
import os
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK_BYTES = 16 << 10
"""Zeros are skipped in whole blocks of this size."""


def _runs(array: NDArray[Any]) -> Iterator[tuple[memoryview, bool]]:
    """An array's bytes in C order, cut into runs, each with whether it is made of whole blocks of zeros."""
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    blocks = data[: len(data) - len(data) % BLOCK_BYTES].reshape(-1, BLOCK_BYTES)
    start = 0
    for is_zero, run in groupby([*(blocks.max(axis=1) == 0).tolist(), False]):
        stop = start + BLOCK_BYTES * len(list(run))
        yield data[start:stop].data, is_zero
        start = stop


def read_sparse(form: Sequence[Any], stream: io.BytesIO) -> NDArray[Any]:
    """The array of a `SparseCopy` with this `form`, whose data come next in a `stream`."""
    dtype, shape, *gaps = form
    array = np.zeros(shape, dtype)
    data = array.reshape(-1).view(np.uint8).data
    position = 0
    for start, stop in gaps:
        stream.readinto(data[position:start])
        position = stop
    stream.readinto(data[position:])
    return array


class SparseCopy:
    """A copy of an `array` that takes no memory for its runs of zeros."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.form: list[Any] = [array.dtype.str, array.shape]
        """The type, the shape, and then the start and the stop of each run of zeros, in bytes."""
        others = []
        position = 0
        for run, is_zero in _runs(array):
            if is_zero:
                self.form.append((position, position + len(run)))
            else:
                others.append(run)
            position += len(run)
        self.data = b"".join(others)

    def dense(self) -> NDArray[Any]:
        return read_sparse(self.form, io.BytesIO(self.data))


class SparseWriter(io.BufferedWriter):
    """Leaves holes for runs of zeros, which take no disk space. The file must be new, and must not end with one."""

    def write(self, data: Any) -> int:
        """Write `data` as usual."""
        view = np.frombuffer(data, np.uint8)
        if len(view) < BLOCK_BYTES:
            return super().write(data)
        for run, is_zero in _runs(view):
            if is_zero:
                self.seek(len(run), os.SEEK_CUR)
            else:
                super().write(run)
        return len(view)

"""Keeping states that are mostly zeros, at a cost that follows the rest.

An algorithm has room for the most that it could ever need: a short GOMEA run on 100 bits uses some kilobytes of a
state of megabytes. What is written here is an ordinary file, or an ordinary zlib stream.
"""

import io
import os
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK_BYTES = 16 << 10
"""Zeros are skipped in whole blocks. Smaller ones compress less well, and larger ones are found less often."""
_ZLIB_HEADER = b"\x78\x01"
_ADLER_MODULUS = 65521


def _runs(array: NDArray[Any]) -> Iterator[tuple[memoryview, bool]]:
    """An array's bytes in C order, cut into runs, each with whether it is made of whole blocks of zeros."""
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    blocks = data[: len(data) - len(data) % BLOCK_BYTES].reshape(-1, BLOCK_BYTES)
    start = 0
    for is_zero, run in groupby([*(blocks.max(axis=1) == 0).tolist(), False]):
        stop = start + BLOCK_BYTES * len(list(run))
        yield data[start:stop].data, is_zero
        start = stop


def _deflated_zero_block() -> bytes:
    compressor = zlib.compressobj(zlib.Z_BEST_COMPRESSION, wbits=-zlib.MAX_WBITS)
    return compressor.compress(bytes(BLOCK_BYTES)) + compressor.flush(zlib.Z_FULL_FLUSH)


_DEFLATED_ZERO_BLOCK = _deflated_zero_block()


def _adler32_of_zeros(count: int, checksum: int) -> int:
    """A zero leaves the first of the two sums as it is, and adds it to the second (RFC 1950)."""
    second, first = divmod(checksum, 1 << 16)
    return (second + count * first) % _ADLER_MODULUS << 16 | first


def compressed(arrays: Iterable[NDArray[Any]]) -> bytes:
    """One zlib stream of the bytes of some `arrays`."""
    compressor = zlib.compressobj(zlib.Z_BEST_SPEED, wbits=-zlib.MAX_WBITS)
    pieces = [_ZLIB_HEADER]
    checksum = zlib.adler32(b"")
    for array in arrays:
        for run, is_zero in _runs(array):
            if is_zero:
                # Nothing after a full flush refers to what came before it, so other blocks can be put in between.
                pieces += [compressor.flush(zlib.Z_FULL_FLUSH), _DEFLATED_ZERO_BLOCK * (len(run) // BLOCK_BYTES)]
                checksum = _adler32_of_zeros(len(run), checksum)
            else:
                pieces.append(compressor.compress(run))
                checksum = zlib.adler32(run, checksum)
    return b"".join([*pieces, compressor.flush(), checksum.to_bytes(4, "big")])


class SparseCopy:
    """A copy of an `array` that takes no memory for its runs of zeros."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._shape = array.shape
        self._dtype = array.dtype
        self._runs: dict[int, bytes] = {}
        """The other runs, by their offsets."""
        offset = 0
        for run, is_zero in _runs(array):
            if not is_zero:
                self._runs[offset] = bytes(run)
            offset += len(run)

    def dense(self) -> NDArray[Any]:
        array = np.zeros(self._shape, self._dtype)
        data = array.reshape(-1).view(np.uint8).data
        for offset, run in self._runs.items():
            data[offset : offset + len(run)] = run
        return array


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

"""Memory for kernels to write in. It needs no numba.

Kernels hold a population as a table with a column for each individual and a row for each of its words, so that one
vector holds the same word of several individuals.

With SKERRY_CHECKED=1, which the tests set, each array lies between guards that are inspected after every kernel.
"""

import math
import os
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

CHECKED = os.environ.get("SKERRY_CHECKED") == "1"
PADDING = 8
"""Kernels may read and write this many columns past the last individual. It is the longest vector on any CPU."""
LINE_WORDS = 8
"""The words in a cache line."""
_LINE_BYTES = 8 * LINE_WORDS
_LONGEST_GUARD = 4096
_PATTERN = 0xA5


class _GuardedBuffer(bytearray):
    """Memory that knows the shape, offset and strides of its guards. Views of them would make a reference cycle."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.guards: list[tuple[tuple[int, ...], int, tuple[int, ...]]] = []


def words_for(bits: int) -> int:
    """The 64-bit words that hold so many `bits`."""
    return -(-bits // 64)


def stride_for(individuals: int) -> int:
    """The length of a row of so many `individuals`: an odd number of cache lines, so that rows do not evict others."""
    return LINE_WORDS * (-(-(individuals + PADDING) // LINE_WORDS) | 1)


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array of this `shape` and `dtype` that starts on a cache line, so that no vector straddles two."""
    size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    margin = min(_LINE_BYTES * (1 + size // _LINE_BYTES), _LONGEST_GUARD) if CHECKED else 0
    length = size + 2 * margin + _LINE_BYTES
    memory = np.frombuffer(_GuardedBuffer(length), np.uint8) if CHECKED else np.zeros(length, np.uint8)
    start = margin + -memory.ctypes.data % _LINE_BYTES
    guard(memory[:start])
    guard(memory[start + size :])
    return memory[start : start + size].view(dtype).reshape(shape)


def _buffer_of(array: NDArray[Any]) -> Any:
    owner: Any = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return getattr(owner, "obj", owner)


def guard(part: NDArray[Any]) -> None:
    """In checked mode, forbid kernels to write in this `part` of an array from `zeros`."""
    if CHECKED:
        buffer = _buffer_of(part)
        part = part.view(np.uint8)
        part[...] = _PATTERN
        buffer.guards.append((part.shape, part.ctypes.data - np.frombuffer(buffer, np.uint8).ctypes.data, part.strides))


def guards_of(array: NDArray[Any]) -> list[NDArray[np.uint8]]:
    """The guards round and within the memory that an `array` is a view of."""
    buffer = _buffer_of(array)
    places = buffer.guards if isinstance(buffer, _GuardedBuffer) else []
    return [np.ndarray(shape, np.uint8, buffer, offset, strides) for shape, offset, strides in places]


def is_intact(part: NDArray[np.uint8]) -> bool:
    """Whether nothing has written in this guarded `part`."""
    return part.tobytes() == bytes([_PATTERN]) * part.size

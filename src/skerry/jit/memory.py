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
PATTERN = 0xA5
"""What every byte of a guard holds."""
Guard = tuple[int, int, int, int]
"""Its address, its number of rows, the bytes from one row to the next, and the bytes in a row."""


class _GuardedBuffer(np.ndarray[Any, Any]):
    """Memory that knows its guards. Views of them would make a reference cycle."""

    guards: list[Guard]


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
    memory = np.zeros(length, np.uint8)
    if CHECKED:
        buffer = memory.view(_GuardedBuffer)
        buffer.guards = []
        memory = np.frombuffer(buffer.data, np.uint8)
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
    """In checked mode, forbid kernels to write in this `part` of an array from `zeros`: some evenly spaced rows."""
    if CHECKED and part.size:
        part = part.view(np.uint8)
        part[...] = PATTERN
        length = part.shape[-1]
        step = part.strides[-2] if part.ndim > 1 else 0
        _buffer_of(part).guards.append((part.ctypes.data, part.size // length, step, length))


def guards_of(array: NDArray[Any]) -> list[Guard]:
    """The guards round and within the memory that an `array` is a view of."""
    buffer = _buffer_of(array)
    return buffer.guards if isinstance(buffer, _GuardedBuffer) else []

"""Finding the blocks of a packed genome that are all ones, in a few operations a word, whatever their order.

Adding 1 at a block's first bit carries into its last bit only if all the bits between are ones. The last bit is masked
out of the sum, so no carry leaves its block; one that leaves a word enters the next.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.jit.compiler import inline
from skerry.jit.packing import pack

_63 = np.uint64(63)


def block_masks(count: int, order: int) -> NDArray[np.uint64]:
    """A row for each word: the masks of the blocks' first bits and of their last bits."""
    marks = np.zeros((2, count, order), np.uint8)
    marks[0, :, 0] = marks[1, :, -1] = 1
    return pack(marks.reshape(2, -1))


@inline
def full_blocks(words: Any, firsts: Any, lasts: Any, carry: Any) -> tuple[Any, Any]:
    """The last bits of the blocks that are all ones, in a word or in lanes, and the carry into the next word."""
    inner = words & (lasts ^ np.uint64(2**64 - 1))
    total = inner + firsts + carry
    return total & words & lasts, (inner & (inner ^ total)) >> _63

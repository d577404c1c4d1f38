"""Finding the blocks of a bit string that are all ones, in a few operations a word, whatever their order.

Adding 1 at a block's first bit carries into its last bit only if all the bits between are ones. The last bit is masked
out of the sum, so no carry leaves its block; one that leaves a word enters the next.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.jit.compiler import inline
from skerry.jit.memory import words_for

_63 = np.uint64(63)


def block_masks(count: int, order: int) -> NDArray[np.uint64]:
    """For `count` blocks of this `order`, a row for each word: the masks of their first bits and of their last bits."""
    marks = np.zeros((2, 64 * words_for(count * order)), np.uint8)
    marks[0, : count * order : order] = marks[1, order - 1 : count * order : order] = 1
    return np.ascontiguousarray(np.packbits(marks, axis=1, bitorder="little").view(np.uint64).T)


@inline
def full_blocks(words: Any, firsts: Any, lasts: Any, carry: Any) -> tuple[Any, Any]:
    """The last bits of the blocks that are all ones, and the carry into the next word.

    Args:
        words: A word of one genome, or lanes of four.
        firsts: That word's mask of first bits.
        lasts: Its mask of last bits.
        carry: From the word before, or 0.
    """
    inner = words & (lasts ^ np.uint64(2**64 - 1))
    total = inner + firsts + carry
    return total & words & lasts, (inner & (inner ^ total)) >> _63

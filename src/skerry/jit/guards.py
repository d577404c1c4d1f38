"""Checked mode's inspection of the guards that `memory` lays. It follows every kernel, so it is a kernel too."""

import numpy as np

from skerry.jit.machine import bytes_at
from skerry.jit.memory import PATTERN, guards_of
from skerry.jit.structs import Counts, Struct, reachable_arrays

NONE_BROKEN = -1


class Guards(Struct):
    count: int
    table: Counts
    """A `memory.Guard` in each row."""


def guards_around(struct: Struct) -> tuple[Guards, list[str]]:
    """The guards of all the arrays that a `struct` leads to, and for each the name of its array."""
    if "_guards" not in vars(struct):
        arrays = list(reachable_arrays(type(struct).__name__, struct, set()))
        names = {guard: name for name, array in reversed(arrays) for guard in guards_of(array)}
        guards = Guards(count=len(names), table=np.array(list(names), np.int64))
        # The arrays are kept, since an inner struct may let go of one whose addresses are in the table.
        vars(struct)["_guards"] = guards, list(names.values()), arrays
    guards, names_in_order, _ = vars(struct)["_guards"]
    return guards, names_in_order


def first_broken(guards: Guards) -> int:
    """The first of the `guards` in which something has written, or NONE_BROKEN."""
    for i in range(guards.count):
        guard = guards.table + 4 * i
        changes = np.uint8(0)
        for row in range(guard[1]):
            held = bytes_at(guard[0] + row * guard[2])
            for j in range(guard[3]):
                changes = np.uint8(changes | (held[j] ^ np.uint8(PATTERN)))
        if changes:
            return i
    return NONE_BROKEN

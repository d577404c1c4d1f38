"""Vectors of words or reals that fill this CPU's registers: eight lanes with AVX-512, and otherwise four.

No result and no layout may depend on LANES. It follows from the CPU's features, by which numba also keys its cache.
The functions of `lanes` take these vectors too.
"""

from typing import Any

from numba import types

from skerry.jit.internals import cpu_features
from skerry.jit.machine import Builder, instruction, llvm
from skerry.jit.vectors import Vector, vector_makers

HAS_AVX512 = cpu_features() >= {"+avx512f", "+avx512bw", "+avx512dq"}
HAS_ONLY_AVX2 = "+avx2" in cpu_features() and not HAS_AVX512
LANES = 8 if HAS_AVX512 else 4
splat, lane_numbers, inside, load, gather = vector_makers(LANES)


@instruction
def sum_by_nibbles(words: Any, table: Any) -> Any:
    """In each lane of `words`, the sum of the entries of a `table` that its 16 nibbles pick. It needs HAS_ONLY_AVX2.

    The table is a vector that has 16 bytes under 128, twice over.
    """
    octets = Vector(types.int8, 32).llvm_type

    def emit(builder: Builder, x: Any, entries: Any) -> Any:
        nibbles = (builder.and_(builder.bitcast(y, octets), octets(15)) for y in (x, builder.lshr(x, x.type(4))))
        found = (llvm(builder, "llvm.x86.avx2.pshuf.b", octets, builder.bitcast(entries, octets), n) for n in nibbles)
        return llvm(builder, "llvm.x86.avx2.psad.bw", x.type, builder.add(*found), octets(None))

    return words, emit

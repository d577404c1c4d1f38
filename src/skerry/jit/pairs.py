"""Looking up pairs of individuals in a row of a table, as tournaments and crossover do, a vector of pairs at a time.

With AVX-512 a short row is held in registers and permuted, which takes under half the time of loading lane by lane.
"""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types

from skerry.jit.compiler import inline
from skerry.jit.internals import cgutils
from skerry.jit.machine import I32, I64, Builder, advanced, instruction, llvm, opaque
from skerry.jit.memory import PADDING
from skerry.jit.native_lanes import HAS_AVX512, LANES
from skerry.jit.structs import Words
from skerry.jit.vectors import Vector, assembled, shuffled, spread

_HALVES = Vector(types.int32, 16)
_MOST_HELD = 64
"""The entries that eight registers hold."""
_PARENT_ORDER = list(range(LANES)) if HAS_AVX512 else [0, 2, 1, 3]
"""In AVX2 it is slow to move a lane across the middle of a register. In this order, children need no such move."""


def _two_vectors(row: Any) -> Any:
    return types.UniTuple(Vector(types.float64 if row.dtype == types.float64 else types.int64, LANES), 2)


def _halves_at(builder: Builder, pointer: Any, index: int = 0) -> Any:
    vectors = builder.bitcast(pointer, _HALVES.llvm_type.as_pointer())
    return builder.load(advanced(builder, vectors, I64(index)), align=1)


@instruction
def _split(row: Any, stride: Any) -> Any:
    """For each 16 of the first 64 entries, their low and their high halves. Those are quicker to permute than words."""
    kind = types.UniTuple(_HALVES, 8)

    def emit(builder: Builder, entries: Any, length: Any) -> Any:
        last = builder.sub(length, I64(PADDING + 16))  # A shorter row's last 16 entries are read again.
        halves = []
        for start in range(0, _MOST_HELD, 16):
            sixteen = advanced(builder, entries, llvm(builder, "llvm.smin.i64", I64, I64(start), last))
            first, second = _halves_at(builder, sixteen), _halves_at(builder, sixteen, 1)
            halves += [shuffled(builder, first, second, range(half, 32, 2)) for half in (0, 1)]
        return builder.context.make_tuple(builder, kind, halves)

    return kind, emit


@instruction
def _permuted(row: Any, halves: Any, pairs: Any) -> Any:
    kind = _two_vectors(row)

    def emit(builder: Builder, _: Any, held: Any, words: Any) -> Any:
        places = _halves_at(builder, words)
        is_early = builder.icmp_unsigned("==", builder.and_(places, places.type(32)), places.type(0))
        registers = cgutils.unpack_tuple(builder, held)

        def among_32(first: int) -> Any:
            operands = registers[first], places, registers[first + 2]
            return llvm(builder, "llvm.x86.avx512.vpermi2var.d.512", places.type, *operands)

        low, high = (builder.select(is_early, among_32(half), among_32(4 + half)) for half in (0, 1))
        orders = ([place for i in range(member, 16, 2) for place in (i, 16 + i)] for member in (0, 1))
        found = [builder.bitcast(shuffled(builder, low, high, order), kind.dtype.llvm_type) for order in orders]
        return builder.context.make_tuple(builder, kind, found)

    return kind, emit


@instruction
def _broadcast(row: Any, pairs: Any) -> Any:
    """As `_loaded`, but a little quicker: a masked broadcast takes one instruction per lane."""
    kind = _two_vectors(row)

    def emit(builder: Builder, entries: Any, words: Any) -> Any:
        found: list[Any] = [None, None]
        for lane in range(LANES):
            pair = builder.load(advanced(builder, words, I64(lane)))
            # LLVM would turn it into shuffles if it knew the mask.
            mask = builder.bitcast(opaque(builder, ir.IntType(LANES)(1 << lane)), ir.VectorType(ir.IntType(1), LANES))
            for member, place in enumerate((builder.trunc(pair, I32), builder.lshr(pair, I64(32)))):
                copies = spread(builder, builder.load(advanced(builder, entries, place)), row.dtype, kind.dtype)
                found[member] = builder.select(mask, copies, found[member]) if lane else copies
        return builder.context.make_tuple(builder, kind, found)

    return kind, emit


def _lane_by_lane(order: Sequence[int]) -> Any:
    def load_pairs(row: Any, pairs: Any) -> Any:
        kind = _two_vectors(row)

        def emit(builder: Builder, entries: Any, words: Any) -> Any:
            places = builder.bitcast(words, I32.as_pointer())
            # Taken as reals, half of the entries are loaded straight into their lanes.
            reals = builder.bitcast(entries, ir.DoubleType().as_pointer())

            def entry(index: int) -> Any:
                return builder.load(advanced(builder, reals, builder.load(advanced(builder, places, I64(index)))))

            found = (assembled(builder, [entry(2 * pair + member) for pair in order]) for member in (0, 1))
            return builder.context.make_tuple(builder, kind, [builder.bitcast(x, kind.dtype.llvm_type) for x in found])

        return kind, emit

    return instruction(load_pairs)


_loaded, _loaded_as_parents = _lane_by_lane(range(LANES)), _lane_by_lane(_PARENT_ORDER)


@inline
def hold(row: Any, stride: int) -> Any:
    """What `look_up_pairs` takes for a `row` of a table. Its `stride` must be from `memory.stride_for`."""
    return row, stride <= _MOST_HELD + PADDING, _split(row, stride)


@inline
def look_up_pairs(held: Any, pairs: Words) -> Any:
    """Two vectors of entries of a row that is `held`: of the first and of the second in `pairs` of 32-bit places."""
    row, is_short, halves = held
    if HAS_AVX512:
        return _permuted(row, halves, pairs) if is_short else _broadcast(row, pairs)
    return _loaded(row, pairs)


@instruction
def parent_lanes() -> Any:
    """For each lane, which of the pairs `look_up_parents` puts there."""
    words = Vector(types.int64, LANES)
    return words, lambda b: words.llvm_type(_PARENT_ORDER)


@inline
def look_up_parents(held: Any, pairs: Words) -> Any:
    """As `look_up_pairs`, for a row that is `held` and its `pairs`, but in the order of `parent_lanes`."""
    return look_up_pairs(held, pairs) if HAS_AVX512 else _loaded_as_parents(held[0], pairs)

"""Vectors of four words or reals on every CPU, and the functions that take a vector of any length.

Four lanes are for code whose results or tables depend on their number, as a sum of reals does. Other code is quicker
with `native_lanes`. A loop over lanes runs past its end, into padding that callers provide.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from skerry.jit.machine import I32, I64, Builder, advanced, instruction, llvm
from skerry.jit.vectors import Vector, compared, shuffled, spread, vector_at, vector_makers

LANES = 4
splat, lane_numbers, inside, load, gather = vector_makers(LANES)


def _is_set(builder: Builder, mask: Any) -> Any:
    return builder.icmp_signed("<", mask, mask.type(None))


@instruction
def lane_count(lanes: Any) -> Any:
    """The number of `lanes` in a vector."""
    return types.uint64, lambda b, x: I64(lanes.count)


@instruction
def store(pointer: Any, index: Any, lanes: Any) -> Any:
    """Write `lanes` to the entries at a `pointer` from `index` on. Integers are cut to fit."""

    def emit(builder: Builder, p: Any, i: Any, value: Any) -> None:
        target = vector_at(builder, advanced(builder, p, i), lanes.count)
        builder.store(value if lanes.is_real else builder.trunc(value, target.type.pointee), target, align=1)

    return (types.void, emit) if lanes.is_real == isinstance(pointer.dtype, types.Float) else None


@instruction
def where(mask: Any, first: Any, second: Any) -> Any:
    """In each lane `first` if the top bit of the `mask` is set, otherwise `second`."""
    of_scalars = Vector(types.float64, mask.count) if types.float64 in (first, second) else mask
    kind = next((each for each in (first, second) if isinstance(each, Vector)), of_scalars)
    return kind, lambda b, m, x, y: b.select(_is_set(b, m), spread(b, x, first, kind), spread(b, y, second, kind))


@instruction
def exceeds(lanes: Any, bound: Any) -> Any:
    """The mask of the `lanes` that are above a `bound`. Unlike `>`, it takes words as unsigned."""

    def emit(builder: Builder, x: Any, y: Any) -> Any:
        compare = builder.fcmp_ordered if lanes.is_real else builder.icmp_unsigned
        return builder.sext(compare(">", x, spread(builder, y, bound, lanes)), lanes.mask.llvm_type)

    return lanes.mask, emit


@instruction
def top_bits(mask: Any) -> Any:
    """A word whose bit j is the top bit of lane j of the `mask`."""
    return types.uint64, lambda b, m: b.zext(b.bitcast(_is_set(b, m), ir.IntType(mask.count)), I64)


@instruction
def swap_middle(lanes: Any) -> Any:
    """Four `lanes` in the order 0, 2, 1, 3."""
    return lanes, lambda b, x: shuffled(b, x, x, [0, 2, 1, 3])


def _shuffle_of_two(order: Callable[[int], list[int]]) -> Any:
    def shuffle(first: Any, second: Any) -> Any:
        kind = types.UniTuple(first, 2)
        count = first.count

        def emit(builder: Builder, x: Any, y: Any) -> Any:
            places = [place for lane in order(count) for place in (lane, count + lane)]
            halves = [shuffled(builder, x, y, half) for half in (places[:count], places[count:])]
            return builder.context.make_tuple(builder, kind, halves)

        return kind, emit

    return instruction(shuffle)


interleave = _shuffle_of_two(lambda count: list(range(count)))
"""Of two vectors, (a0, b0, a1, b1) and (a2, b2, a3, b3)."""
evens_and_odds = _shuffle_of_two(lambda count: [*range(0, count, 2), *range(1, count, 2)])
"""(a0, b0, a2, b2) and (a1, b1, a3, b3), which is cheaper since no lane crosses the middle of a register."""


@instruction
def halves_less(words: Any, amount: Any) -> Any:
    """The low and the high 32 bits of each of the `words`, less an `amount` but not under zero, as two vectors."""
    halves = Vector(types.int32, 2 * words.count)
    kind = types.UniTuple(words, 2)

    def emit(builder: Builder, x: Any, n: Any) -> Any:
        operands = builder.bitcast(x, halves.llvm_type), spread(builder, n, amount, halves)
        less = llvm(builder, f"llvm.usub.sat.v{halves.count}i32", halves.llvm_type, *operands)
        orders = ([place for i in range(half, halves.count, 2) for place in (i, halves.count)] for half in (0, 1))
        widened = (shuffled(builder, less, less.type(None), order) for order in orders)
        return builder.context.make_tuple(builder, kind, [builder.bitcast(half, x.type) for half in widened])

    return kind, emit


@instruction
def ones_from(places: Any) -> Any:
    """For each of the `places`, the mask of the bits from there up. It is empty for a place of 64 or more."""

    def emit(builder: Builder, n: Any) -> Any:
        fits = builder.icmp_unsigned("<", n, n.type(64))
        return builder.select(fits, builder.shl(n.type(-1), n), n.type(None))

    return places, emit


@instruction
def popcount(words: Any) -> Any:
    """The number of ones in `words`: in a single word, or in each lane."""
    if isinstance(words, Vector):
        return words, lambda b, x: llvm(b, f"llvm.ctpop.v{words.count}i64", x.type, x)
    return types.int64, lambda b, x: b.ctpop(x)


@instruction
def to_reals(words: Any) -> Any:
    """Convert `words` between -2^51 and 2^51 to reals, by bit pattern, since few CPUs convert 64-bit lanes."""
    reals = Vector(types.float64, words.count)

    def emit(builder: Builder, x: Any) -> Any:
        offset = reals.llvm_type(1.5 * 2.0**52)
        shifted = builder.add(x, builder.bitcast(offset, x.type))
        return builder.fsub(builder.bitcast(shifted, offset.type), offset)

    return reals, emit


def _extreme(symbol: str, reduction: str) -> tuple[Any, Any]:
    def choose(builder: Builder, kind: Vector, x: Any, y: Any) -> Any:
        return builder.select(compared(builder, kind, symbol, x, y), x, y)

    def of_two(first: Any, second: Any) -> Any:
        return first, lambda b, x, y: choose(b, first, x, spread(b, y, second, first))

    def of_lanes(lanes: Any) -> Any:
        def of_integers(builder: Builder, x: Any) -> Any:
            name = f"llvm.vector.reduce.{reduction}.v{lanes.count}i{lanes.element.bitwidth}"
            return builder.sext(llvm(builder, name, x.type.element, x), I64)

        def of_reals(builder: Builder, x: Any) -> Any:
            while (half := x.type.count // 2) > 0:
                x = choose(builder, lanes, *(shuffled(builder, x, x, range(i, i + half)) for i in (0, half)))
            return builder.extract_element(x, I32(0))

        return (lanes.element, of_reals) if lanes.is_real else (types.int64, of_integers)

    return instruction(of_two), instruction(of_lanes)


# Lane by lane, where a NaN in the first operand gives the second; and over all lanes.
larger, largest = _extreme(">", "smax")
smaller, smallest = _extreme("<", "smin")


@instruction
def total(lanes: Any) -> Any:
    """The sum of the `lanes`. Rounding depends on the order, so reals must be four: (0 + 1) + (2 + 3)."""
    if not lanes.is_real:
        return types.int64, lambda b, x: llvm(b, f"llvm.vector.reduce.add.v{lanes.count}i64", I64, x)

    def emit(builder: Builder, x: Any) -> Any:
        a, b, c, d = (builder.extract_element(x, I32(lane)) for lane in range(LANES))
        return builder.fadd(builder.fadd(a, b), builder.fadd(c, d))

    return (types.float64, emit) if lanes.count == LANES else None

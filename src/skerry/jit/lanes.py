"""Vectors of four words or four reals, with Python's operators. A scalar operand stands for four copies of itself.

Demes are too small for LLVM's own vectoriser, whose guards and remainder loops cost more than the work. These compile
to whatever the CPU has, with the same results. A loop over lanes runs past its end, into padding that callers provide.
A comparison gives a word of all ones or all zeros in each lane, and takes words as signed.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from skerry.jit.machine import I32, I64, Builder, advanced, define_operator, instruction, llvm, widened

LANES = 4


def _vector(element: Any) -> Any:
    return ir.VectorType(element, LANES)


class _Lanes(types.Type):
    def __init__(self, real: bool) -> None:
        self.real = real
        super().__init__("real_lanes" if real else "word_lanes")


_WORDS, _REALS = _Lanes(False), _Lanes(True)
_WORD_VECTOR, _REAL_VECTOR = _vector(I64), _vector(ir.DoubleType())


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, _REAL_VECTOR if kind.real else _WORD_VECTOR)


def _lanes_of(*kinds: Any) -> _Lanes:
    return _REALS if any(kind in (_REALS, types.float64) for kind in kinds) else _WORDS


def _assembled(builder: Builder, values: list[Any]) -> Any:
    values = [value if value.type == ir.DoubleType() else widened(builder, value) for value in values]
    vector = _vector(values[0].type)(ir.Undefined)
    for lane, value in enumerate(values):
        vector = builder.insert_element(vector, value, I32(lane))
    return vector


def _spread(builder: Builder, value: Any) -> Any:
    return value if isinstance(value.type, ir.VectorType) else _assembled(builder, [value] * LANES)


def _vector_at(builder: Builder, pointer: Any, index: Any) -> Any:
    return builder.bitcast(advanced(builder, pointer, index), _vector(pointer.type.pointee).as_pointer())


@instruction
def splat(value: Any) -> Any:
    """Four copies of a `value`, which is a word or a real."""
    return _lanes_of(value), _spread


@instruction
def lane_numbers() -> Any:
    """0, 1, 2, 3."""
    return _WORDS, lambda b: _WORD_VECTOR(list(range(LANES)))


@instruction
def load(pointer: Any, index: Any) -> Any:
    """The four entries at a `pointer` from `index` on. Narrow integers are widened with zeros."""

    def emit(builder: Builder, p: Any, i: Any) -> Any:
        vector = builder.load(_vector_at(builder, p, i), align=1)
        return builder.zext(vector, _WORD_VECTOR) if pointer.dtype.bitwidth < 64 else vector

    return _lanes_of(pointer.dtype), emit


@instruction
def store(pointer: Any, index: Any, lanes: Any) -> Any:
    """Write `lanes` to the four entries at a `pointer` from `index` on."""

    def emit(builder: Builder, p: Any, i: Any, value: Any) -> None:
        narrow = pointer.dtype.bitwidth < 64
        value = builder.trunc(value, _vector(p.type.pointee)) if narrow else value
        builder.store(value, _vector_at(builder, p, i), align=1)

    return (types.void, emit) if lanes == _lanes_of(pointer.dtype) else None


@instruction
def gather(pointer: Any, indices: Any, step: Any) -> Any:
    """Four entries at a `pointer`, picked by every `step`-th of the `indices`.

    It uses plain loads, since gather instructions are often slower.
    """

    def emit(builder: Builder, p: Any, table: Any, stride: Any) -> Any:
        places = [builder.load(advanced(builder, table, builder.mul(stride, I64(lane)))) for lane in range(LANES)]
        return _assembled(builder, [builder.load(advanced(builder, p, place)) for place in places])

    return _lanes_of(pointer.dtype), emit


@instruction
def where(mask: Any, first: Any, second: Any) -> Any:
    """In each lane `first` if the top bit of the `mask` is set, otherwise `second`."""

    def emit(builder: Builder, m: Any, x: Any, y: Any) -> Any:
        return builder.select(builder.icmp_signed("<", m, _WORD_VECTOR(None)), _spread(builder, x), _spread(builder, y))

    return _lanes_of(first, second), emit


@instruction
def top_bits(mask: Any) -> Any:
    """A word whose bit j is the top bit of lane j of the `mask`."""

    def emit(builder: Builder, m: Any) -> Any:
        return builder.zext(builder.bitcast(builder.icmp_signed("<", m, _WORD_VECTOR(None)), ir.IntType(LANES)), I64)

    return types.uint64, emit


@instruction
def swap_middle(lanes: Any) -> Any:
    """The `lanes` in the order 0, 2, 1, 3. It costs nothing on lanes that were just gathered."""
    return lanes, lambda b, x: b.shuffle_vector(x, x, _vector(I32)([0, 2, 1, 3]))


def _shuffle_of_two(*orders: list[int]) -> Any:
    def shuffle(first: Any, second: Any) -> Any:
        kind = types.UniTuple(first, 2)

        def emit(builder: Builder, x: Any, y: Any) -> Any:
            halves = [builder.shuffle_vector(x, y, _vector(I32)(order)) for order in orders]
            return builder.context.make_tuple(builder, kind, halves)

        return kind, emit

    return instruction(shuffle)


interleave = _shuffle_of_two([0, 4, 1, 5], [2, 6, 3, 7])
"""(a0, b0, a1, b1) and (a2, b2, a3, b3)."""
evens_and_odds = _shuffle_of_two([0, 4, 2, 6], [1, 5, 3, 7])
"""(a0, b0, a2, b2) and (a1, b1, a3, b3), which is cheaper since no lane crosses the middle of a register."""


@instruction
def halves_less(words: Any, amount: Any) -> Any:
    """Subtract an `amount` from both 32-bit halves of each of the `words`, stopping at zero."""

    def emit(builder: Builder, x: Any, n: Any) -> Any:
        narrow = ir.VectorType(I32, 2 * LANES)
        amounts = _spread(builder, builder.or_(n, builder.shl(n, I64(32))))
        less = llvm(
            builder, "llvm.usub.sat.v8i32", narrow, builder.bitcast(x, narrow), builder.bitcast(amounts, narrow)
        )
        return builder.bitcast(less, _WORD_VECTOR)

    return _WORDS, emit


@instruction
def ones_from(places: Any) -> Any:
    """For each of the `places`, the mask of the bits from there up. It is empty for a place of 64 or more."""

    def emit(builder: Builder, n: Any) -> Any:
        fits = builder.icmp_unsigned("<", n, _WORD_VECTOR([64] * LANES))
        return builder.select(fits, builder.shl(_WORD_VECTOR([-1] * LANES), n), _WORD_VECTOR(None))

    return _WORDS, emit


@instruction
def popcount(words: Any) -> Any:
    """The number of ones in `words`: in a single word, or in each lane."""
    if isinstance(words, _Lanes):
        return _WORDS, lambda b, x: llvm(b, "llvm.ctpop.v4i64", _WORD_VECTOR, x)
    return types.int64, lambda b, x: b.ctpop(x)


@instruction
def to_reals(words: Any) -> Any:
    """Convert `words` between -2^51 and 2^51 to reals, by bit pattern, since few CPUs convert 64-bit lanes."""

    def emit(builder: Builder, x: Any) -> Any:
        offset = _REAL_VECTOR([1.5 * 2.0**52] * LANES)
        shifted = builder.add(x, builder.bitcast(offset, _WORD_VECTOR))
        return builder.fsub(builder.bitcast(shifted, _REAL_VECTOR), offset)

    return _REALS, emit


def _extreme(symbol: str) -> tuple[Any, Any]:
    def choose(builder: Builder, real: bool, x: Any, y: Any) -> Any:
        return builder.select((builder.fcmp_ordered if real else builder.icmp_signed)(symbol, x, y), x, y)

    def of_two(first: Any, second: Any) -> Any:
        return first, lambda b, x, y: choose(b, first.real, x, _spread(b, y))

    def of_lanes(lanes: Any) -> Any:
        def emit(builder: Builder, x: Any) -> Any:
            for order in ([2, 3, 0, 1], [1, 0, 3, 2]):
                x = choose(builder, lanes.real, x, builder.shuffle_vector(x, x, _vector(I32)(order)))
            return builder.extract_element(x, I32(0))

        return types.float64 if lanes.real else types.int64, emit

    return instruction(of_two), instruction(of_lanes)


# Lane by lane, where a NaN in the first operand gives the second; and over the four lanes.
larger, largest = _extreme(">")
smaller, smallest = _extreme("<")


@instruction
def total(lanes: Any) -> Any:
    """The sum of the `lanes`, always in the order (0 + 1) + (2 + 3)."""

    def emit(builder: Builder, x: Any) -> Any:
        add = builder.fadd if lanes.real else builder.add
        a, b, c, d = (builder.extract_element(x, I32(lane)) for lane in range(LANES))
        return add(add(a, b), add(c, d))

    return types.float64 if lanes.real else types.int64, emit


@instruction
def inside(index: Any, count: Any) -> Any:
    """The mask of the lanes at `index` that come before `count`."""

    def emit(builder: Builder, i: Any, n: Any) -> Any:
        remaining = _spread(builder, builder.sub(n, i))
        return builder.sext(builder.icmp_signed("<", _WORD_VECTOR(list(range(LANES))), remaining), _WORD_VECTOR)

    return _WORDS, emit


def _define(operators: list[Callable[..., Any]], emit: Callable[..., Any], gives_mask: bool = False) -> None:
    def binary(left: Any, right: Any) -> Any:
        kind = _lanes_of(left, right)
        return _WORDS if gives_mask else kind, lambda b, x, y: emit(b, kind.real, _spread(b, x), _spread(b, y))

    for each in operators:
        define_operator(each, binary, (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes))


def _arithmetic(name: str, on_words: str, on_reals: str = "") -> None:
    operators = [getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")]
    _define(operators, lambda b, real, x, y: getattr(b, on_reals if real else on_words)(x, y))


def _comparison(name: str, symbol: str) -> None:
    def emit(builder: Builder, real: bool, x: Any, y: Any) -> Any:
        return builder.sext((builder.fcmp_ordered if real else builder.icmp_signed)(symbol, x, y), _WORD_VECTOR)

    _define([getattr(operator, name)], emit, gives_mask=True)


_arithmetic("add", "add", "fadd")
_arithmetic("sub", "sub", "fsub")
_arithmetic("mul", "mul", "fmul")
_arithmetic("and", "and_")
_arithmetic("or", "or_")
_arithmetic("xor", "xor")
# A shift must be by less than 64.
_arithmetic("lshift", "shl")
_arithmetic("rshift", "lshr")
for _name, _symbol in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    _comparison(_name, _symbol)

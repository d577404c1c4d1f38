"""The type of a vector in a kernel, and Python's operators on it. A scalar operand stands for copies of itself.

Demes are too small for LLVM's own vectoriser, whose guards and remainder loops cost more than the work. These compile
to whatever the CPU has, with the same results. Integers wrap round. A comparison takes them as signed, and gives a
mask: an integer of all ones or all zeros in each lane.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from skerry.jit.machine import I32, I64, Builder, advanced, define_operator, instruction


class Vector(types.Type):
    """The numba type of a `count` of lanes, each of the numba type `element`."""

    def __init__(self, element: Any, count: int) -> None:
        self.element = element
        self.count = count
        self.is_real = isinstance(element, types.Float)
        super().__init__(f"{element}x{count}")

    @property
    def mask(self) -> "Vector":
        """The type of a comparison."""
        return Vector(types.Integer.from_bitwidth(self.element.bitwidth), self.count)

    @property
    def llvm_type(self) -> Any:
        bits = self.element.bitwidth
        real = ir.FloatType() if bits == 32 else ir.DoubleType()
        return ir.VectorType(real if self.is_real else ir.IntType(bits), self.count)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.llvm_type)


def shuffled(builder: Builder, first: Any, second: Any, order: Iterable[int]) -> Any:
    """Have the `builder` take lanes in an `order`, which counts those of `first` and then those of `second`."""
    order = list(order)
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(order))(order))


def assembled(builder: Builder, values: list[Any]) -> Any:
    """Have the `builder` make a vector of some scalar `values`."""
    vector = ir.VectorType(values[0].type, len(values))(ir.Undefined)
    for lane, value in enumerate(values):
        vector = builder.insert_element(vector, value, I32(lane))
    return vector


def spread(builder: Builder, value: Any, given: Any, kind: Vector) -> Any:
    """Have the `builder` make a vector of this `kind` from a `value` of the type `given`, unless it is one."""
    if isinstance(given, Vector):
        return value
    single = assembled(builder, [builder.context.cast(builder, value, given, kind.element)])
    return shuffled(builder, single, single, [0] * kind.count)


def vector_at(builder: Builder, pointer: Any, count: int) -> Any:
    """Have the `builder` cast a `pointer` to one to a vector of a `count` of its entries."""
    return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, count).as_pointer())


def compared(builder: Builder, kind: Vector, symbol: str, *operands: Any) -> Any:
    """Have the `builder` compare two `operands` of this `kind` by a `symbol` such as "<", to a bit in each lane."""
    return (builder.fcmp_ordered if kind.is_real else builder.icmp_signed)(symbol, *operands)


def vector_makers(lanes: int) -> tuple[Any, ...]:
    """`splat`, `lane_numbers`, `inside`, `load` and `gather`, for vectors of so many `lanes` of words or reals."""
    words = Vector(types.int64, lanes)
    numbers = words.llvm_type(list(range(lanes)))

    def holding(element: Any) -> Vector:
        return Vector(types.float64, lanes) if element == types.float64 else words

    def widened(builder: Builder, vector: Any, element: Any) -> Any:
        return builder.zext(vector, words.llvm_type) if element.bitwidth < 64 else vector

    def splat(value: Any) -> Any:
        """Copies of a `value`."""
        return holding(value), lambda b, x: spread(b, x, value, holding(value))

    def lane_numbers() -> Any:
        """0, 1, 2 and so on."""
        return words, lambda b: numbers

    def inside(index: Any, count: Any) -> Any:
        """The mask of the lanes at `index` that come before `count`."""

        def emit(builder: Builder, i: Any, n: Any) -> Any:
            remaining = spread(builder, builder.sub(n, i), types.int64, words)
            return builder.sext(builder.icmp_signed("<", numbers, remaining), words.llvm_type)

        return words, emit

    def load(pointer: Any, index: Any) -> Any:
        """The entries at a `pointer` from `index` on. Narrow integers are widened with zeros."""

        def emit(builder: Builder, p: Any, i: Any) -> Any:
            vector = builder.load(vector_at(builder, advanced(builder, p, i), lanes), align=1)
            return widened(builder, vector, pointer.dtype)

        return holding(pointer.dtype), emit

    def gather(pointer: Any, indices: Any) -> Any:
        """Entries at a `pointer`, picked by a vector of `indices` in memory. Gather instructions would be slower."""

        def emit(builder: Builder, p: Any, table: Any) -> Any:
            places = [builder.load(advanced(builder, table, I64(lane))) for lane in range(lanes)]
            entries = [builder.load(advanced(builder, p, place)) for place in places]
            return widened(builder, assembled(builder, entries), pointer.dtype)

        return holding(pointer.dtype), emit

    return instruction(splat), instruction(lane_numbers), instruction(inside), instruction(load), instruction(gather)


def _define(names: list[str], emit: Callable[..., Any], gives_mask: bool = False) -> None:
    def binary(left: Any, right: Any) -> Any:
        kind = left if isinstance(left, Vector) else right
        if isinstance(right, Vector) and right != kind:
            raise TypeError(f"vectors of {left} and {right} do not mix")
        return (
            kind.mask if gives_mask else kind,
            lambda b, x, y: emit(b, kind, spread(b, x, left, kind), spread(b, y, right, kind)),
        )

    for name in names:
        patterns = (Vector, Vector), (Vector, types.Number), (types.Number, Vector)
        define_operator(getattr(operator, f"__{name}__"), binary, *patterns)


def _arithmetic(name: str, on_integers: str, on_reals: str = "") -> None:
    _define([name, f"i{name}"], lambda b, kind, x, y: getattr(b, on_reals if kind.is_real else on_integers)(x, y))


def _comparison(name: str, symbol: str) -> None:
    _define([name], lambda b, kind, x, y: b.sext(compared(b, kind, symbol, x, y), kind.mask.llvm_type), gives_mask=True)


_arithmetic("add", "add", "fadd")
_arithmetic("sub", "sub", "fsub")
_arithmetic("mul", "mul", "fmul")
_arithmetic("and", "and_")
_arithmetic("or", "or_")
_arithmetic("xor", "xor")
# A shift must be by less than the bits of a lane.
_arithmetic("lshift", "shl")
_arithmetic("rshift", "lshr")
for _name, _symbol in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    _comparison(_name, _symbol)

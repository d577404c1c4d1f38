"""Vectors of 32 single-precision reals, which a 32-bit mask steers: bit j of a mask belongs to lane j.

Each lane is plain IEEE arithmetic, so every CPU gives the same results, whatever the width of its registers.
"""

import operator
from typing import Annotated, Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from skerry.jit.machine import I32, I64, Builder, advanced, define_operator, instruction

WIDTH = 32
ALL_LANES = (1 << WIDTH) - 1
Singles: TypeAlias = Annotated[Any, types.CPointer(types.float32)]

_SINGLE = ir.FloatType()
_VECTOR = ir.VectorType(_SINGLE, WIDTH)
_INTEGERS = ir.VectorType(I32, WIDTH)


class _WideLanes(types.Type):
    pass


_WIDE = _WideLanes("wide_lanes")


@register_model(_WideLanes)
class _WideModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _WideLanes) -> None:
        super().__init__(manager, kind, _VECTOR)


def _broadcast(builder: Builder, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    single = value if value.type == _SINGLE else builder.fptrunc(value, _SINGLE)
    return builder.shuffle_vector(builder.insert_element(_VECTOR(None), single, I32(0)), _VECTOR(None), _INTEGERS(None))


@instruction
def broadcast(real: Any) -> Any:
    """A `real` in every lane."""
    return _WIDE, _broadcast


@instruction
def load_wide(pointer: Any) -> Any:
    """The 32 entries at a `pointer`."""
    return _WIDE, lambda b, p: b.load(b.bitcast(p, _VECTOR.as_pointer()), align=4)


@instruction
def look_up(pointer: Any, indices: Any) -> Any:
    """In each lane, the entry at a `pointer` that the `indices` name. They are whole numbers under 2^24."""

    def emit(builder: Builder, p: Any, reals: Any) -> Any:
        places = builder.fptosi(reals, _INTEGERS)
        found = _VECTOR(None)
        for j in map(I32, range(WIDTH)):
            entry = builder.load(advanced(builder, p, builder.extract_element(places, j)))
            found = builder.insert_element(found, entry, j)
        return found

    return _WIDE, emit


@instruction
def blend(mask: Any, first: Any, second: Any) -> Any:
    """`first` in the lanes whose bit of the `mask` is set, and `second` in the others."""

    def emit(builder: Builder, m: Any, x: Any, y: Any) -> Any:
        return builder.select(builder.bitcast(builder.trunc(m, I32), ir.VectorType(ir.IntType(1), WIDTH)), x, y)

    return _WIDE, emit


@instruction
def at_most(first: Any, second: Any) -> Any:
    """The mask of the lanes in which `first` is at most `second`."""
    return types.int64, lambda b, x, y: b.zext(b.bitcast(b.fcmp_ordered("<=", x, y), I32), I64)


@instruction
def lane(lanes: Any, index: Any) -> Any:
    """The real that the `lanes` have at an `index`."""
    return types.float64, lambda b, x, j: b.fpext(b.extract_element(x, j), ir.DoubleType())


def _define_wide(operation: Any, name: str) -> None:
    def typing(left: Any, right: Any) -> Any:
        return _WIDE, lambda b, x, y: getattr(b, name)(x, _broadcast(b, y))

    define_operator(operation, typing, (_WideLanes, _WideLanes), (_WideLanes, types.Float))


_define_wide(operator.add, "fadd")
_define_wide(operator.sub, "fsub")
_define_wide(operator.mul, "fmul")

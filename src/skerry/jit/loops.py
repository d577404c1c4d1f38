"""A range for short loops, which LLVM leaves as they are written.

It would otherwise unroll or vectorise them behind guards and remainder loops. Those take long to compile, and cost more
than they save in a loop over the few vectors of a deme or the few words of an individual.
"""

from typing import Any

from numba import types
from numba.extending import lower_builtin, models, register_model

from skerry.jit.internals import RefType, cgutils, iternext_impl
from skerry.jit.machine import I64, Builder, instruction, opaque


class _ShortRange(types.SimpleIteratorType):
    pass


_SHORT_RANGE = _ShortRange("short_range", types.int64)


@register_model(_ShortRange)
class _ShortRangeModel(models.StructModel):
    def __init__(self, manager: Any, kind: _ShortRange) -> None:
        members = [("index", types.EphemeralPointer(types.int64)), ("stop", types.int64), ("step", types.int64)]
        super().__init__(manager, kind, members)


@instruction
def short_range(stop: Any, step: Any = None) -> Any:
    """As `range(0, stop, step)`, for a `stop` and a positive `step` that is 1 unless given."""

    def emit(builder: Builder, end: Any, increment: Any = None) -> Any:
        index = cgutils.alloca_once_value(builder, I64(0))
        return cgutils.make_anonymous_struct(builder, [index, end, increment or I64(1)])

    return _SHORT_RANGE, emit


@lower_builtin("iternext", _ShortRange)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Builder, signature: Any, arguments: Any, result: Any) -> None:
    pointer, stop, step = cgutils.unpack_tuple(builder, arguments[0], 3)
    index = opaque(builder, builder.load(pointer))  # This hides the number of iterations from LLVM.
    result.set_valid(builder.icmp_signed("<", index, stop))
    result.yield_(index)
    builder.store(builder.add(index, step), pointer)

"""Pointers and structs that Python and the kernels share.

A kernel is handed one address instead of dozens of arrays, so a call costs well under a microsecond, and indexing has
no reference counts or wrap-around to pay for.
"""

from functools import cache
from typing import Annotated, Any, TypeAlias, get_args, get_origin, get_type_hints

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate
from numba.extending import NativeValue, infer_getattr, models, register_model, unbox

Word: TypeAlias = Annotated[Any, types.uint64]
# In a kernel these are pointers; a struct's fields are given NumPy arrays of the same type.
Words: TypeAlias = Annotated[Any, types.CPointer(types.uint64)]
Counts: TypeAlias = Annotated[Any, types.CPointer(types.int64)]
Reals: TypeAlias = Annotated[Any, types.CPointer(types.float64)]
Indices: TypeAlias = Annotated[Any, types.CPointer(types.uint32)]
Ints: TypeAlias = Annotated[Any, types.CPointer(types.int32)]
Bytes: TypeAlias = Annotated[Any, types.CPointer(types.uint8)]


class Struct:
    """Annotated fields of eight bytes each. A field that is not given is zero, which for a pointer means absent.

    It keeps alive the arrays and structs that its fields point to, and Python reads those fields as the same objects.
    """

    def __init__(self, **values: Any) -> None:
        layout: type = type(self)
        memory = np.zeros(len(_fields(layout)), np.uint64)
        # Python's own views of the numbers are several times quicker to index than NumPy's.
        views = {kind: memory.view(kind.name).data for kind in (types.int64, types.uint64, types.float64)}
        cells = {name: (views.get(kind), index, kind) for name, (index, kind) in _fields(layout).items()}
        vars(self).update(_cells=cells, _memory=memory, _address=memory.ctypes.data)
        for name, value in values.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        numbers, index, kind = self._cells[name]
        if numbers:
            numbers[index] = value
            return
        vars(self)[name] = value
        if isinstance(value, list):
            value = vars(self)[f"_{name}_addresses"] = np.array([int(struct) for struct in value], np.uint64)
        elif isinstance(value, np.ndarray) and not (value.flags.c_contiguous and value.dtype == kind.dtype.name):
            raise TypeError(f"{name} takes a contiguous array of {kind.dtype}")
        self._memory[index] = value.ctypes.data if isinstance(value, np.ndarray) else int(value or 0)

    def __index__(self) -> int:
        return int(self._address)

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dict__.get("_cells", ()):
            raise AttributeError(name)
        numbers, index, _ = self._cells[name]
        return numbers[index] if numbers else None


def field_names(layout: type) -> list[str]:
    """The fields in order, for structs that lie inside an array of words."""
    return list(_fields(layout))


class _StructPointer(types.Type):
    def __init__(self, layout: type) -> None:
        self.layout = layout
        super().__init__(f"{layout.__module__}.{layout.__name__}")


def numba_type(annotation: Any) -> Any:
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[1]
    if get_origin(annotation) is list:
        return types.CPointer(numba_type(get_args(annotation)[0]))
    plain = {int: types.int64, bool: types.int64, float: types.float64, type(None): types.void}
    return plain.get(annotation) or _StructPointer(annotation)


@cache
def _fields(layout: type) -> dict[str, tuple[int, Any]]:
    hints = get_type_hints(layout, include_extras=True)
    return {name: (index, numba_type(hint)) for index, (name, hint) in enumerate(hints.items())}


@register_model(_StructPointer)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.IntType(64).as_pointer())


@unbox(_StructPointer)
def _unbox(kind: _StructPointer, struct: Any, c: Any) -> Any:
    address = c.unbox(types.uint64, struct)
    return NativeValue(c.builder.inttoptr(address.value, c.context.get_value_type(kind)), address.is_error)


@infer_getattr
class _StructAttributes(AttributeTemplate):
    key = _StructPointer

    def generic_resolve(self, kind: _StructPointer, name: str) -> Any:
        return _fields(kind.layout).get(name, (0, None))[1]


def _field_pointer(context: Any, builder: Any, kind: _StructPointer, struct: Any, name: str) -> Any:
    index, field = _fields(kind.layout)[name]
    return builder.bitcast(cgutils.gep_inbounds(builder, struct, index), context.get_value_type(field).as_pointer())


@lower_getattr_generic(_StructPointer)
def _get_field(context: Any, builder: Any, kind: _StructPointer, struct: Any, name: str) -> Any:
    return builder.load(_field_pointer(context, builder, kind, struct, name))


@lower_setattr_generic(_StructPointer)
def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (kind, given), (struct, value) = signature.args, arguments
    value = context.cast(builder, value, given, _fields(kind.layout)[name][1])
    builder.store(value, _field_pointer(context, builder, kind, struct, name))

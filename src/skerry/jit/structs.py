"""Pointers and structs that Python and the kernels share.

A kernel is handed one address instead of dozens of arrays, so a call costs well under a microsecond, and indexing has
no reference counts or wrap-around to pay for.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Annotated, Any, Generic, ParamSpec, TypeAlias, get_args, get_origin, get_type_hints

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import NativeValue, infer_getattr, models, register_model, unbox

from skerry.jit.internals import AttributeTemplate, cgutils, lower_getattr_generic, lower_setattr_generic

Word: TypeAlias = Annotated[Any, types.uint64]
# In a kernel these are pointers; a struct's fields are given NumPy arrays of the same type.
Words: TypeAlias = Annotated[Any, types.CPointer(types.uint64)]
Counts: TypeAlias = Annotated[Any, types.CPointer(types.int64)]
Reals: TypeAlias = Annotated[Any, types.CPointer(types.float64)]
Indices: TypeAlias = Annotated[Any, types.CPointer(types.uint32)]
Ints: TypeAlias = Annotated[Any, types.CPointer(types.int32)]
UnsignedShorts: TypeAlias = Annotated[Any, types.CPointer(types.uint16)]
Bytes: TypeAlias = Annotated[Any, types.CPointer(types.uint8)]


Parameters = ParamSpec("Parameters")


class Kernel(Generic[Parameters]):
    """A compiled function with the data that it takes first, for other kernels to `call`. `compiler.bind` makes one.

    As a field's annotation, `Kernel[[int, Reals]]` stands for any whose other parameters are just those.

    Args:
        code: What keeps its machine code alive.
        address: Where that begins.
        parameters: The numba types of all its parameters.
        data: A struct or an array, for the first.
    """

    def __init__(self, code: object, address: int, parameters: Sequence[Any], data: Any) -> None:
        check_type("the kernel's data", parameters[0], data)
        self._code = code
        self.data = data
        self.parameters = tuple(parameters[1:])
        self._memory = np.array([address, _address_of(data)], np.uint64)

    def __index__(self) -> int:
        return int(self._memory.ctypes.data)


class Struct:
    """Annotated fields of eight bytes each. A field that is not in `values` is zero, which for a pointer means absent.

    It keeps alive what its fields point to, and Python reads those fields as the same objects.
    """

    def __init__(self, **values: Any) -> None:
        layout: type = type(self)
        memory = np.zeros(len(_fields(layout)), np.uint64)
        # Memoryviews are several times quicker to index than NumPy's.
        views = {name: memory.view(name).data for name in ("int64", "uint64", "float64")}
        cells = {name: (views.get(kind.name), index, kind) for name, (index, kind) in _fields(layout).items()}
        vars(self).update(_cells=cells, _memory=memory, _address=memory.ctypes.data)
        for name, value in values.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        numbers, index, kind = self._cells[name]
        if numbers:
            numbers[index] = value
            return
        if value is not None:
            check_type(f"{type(self).__name__}.{name}", kind, value)
        vars(self)[name] = value
        if isinstance(value, list):
            value = vars(self)[f"_{name}_addresses"] = np.array(list(map(int, value)), np.uint64)
        self._memory[index] = _address_of(value)

    def __index__(self) -> int:
        return int(self._address)

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dict__.get("_cells", ()):
            raise AttributeError(name)
        numbers, index, _ = self._cells[name]
        return numbers[index] if numbers else None


class _StructPointer(types.Type):
    def __init__(self, layout: type) -> None:
        self.layout = layout
        super().__init__(f"{layout.__module__}.{layout.__name__}")


class KernelPointer(types.Type):
    """The numba type of a `Kernel` with these `parameters`."""

    def __init__(self, parameters: tuple[Any, ...]) -> None:
        self.parameters = parameters
        super().__init__(f"Kernel[{', '.join(map(str, parameters))}]")


def _address_of(value: Any) -> int:
    return int(value.ctypes.data if isinstance(value, np.ndarray) else value or 0)


def _fits(kind: Any, value: Any) -> bool:
    if isinstance(kind, KernelPointer):
        return isinstance(value, Kernel) and value.parameters == kind.parameters
    if isinstance(kind, _StructPointer):
        return isinstance(value, kind.layout)
    if not isinstance(kind, types.CPointer):
        return isinstance(value, int | float | np.number)
    if isinstance(value, list):
        return all(_fits(kind.dtype, item) for item in set(value))
    return isinstance(value, np.ndarray) and value.flags.c_contiguous and value.dtype == kind.dtype.name


def check_type(name: str, kind: Any, value: Any) -> None:
    """Refuse a `value` that a kernel would misread as the numba type `kind`. `name` says what it is for."""
    if not _fits(kind, value):
        given = KernelPointer(value.parameters) if isinstance(value, Kernel) else getattr(value, "dtype", type(value))
        raise TypeError(f"{name} takes {kind}{', contiguous' * isinstance(kind, types.CPointer)}, not {given}")


def reachable_arrays(name: str, value: Any, seen: set[int]) -> Iterator[tuple[str, np.ndarray]]:
    """The arrays that a `value` of this `name` points to, each with its path, apart from those whose id is `seen`."""
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        yield name, value
    elif isinstance(value, Kernel):
        yield from reachable_arrays(name, value.data, seen)
    elif isinstance(value, list):
        for item in value:
            yield from reachable_arrays(name, item, seen)
    elif isinstance(value, Struct):
        for field in field_names(type(value)):
            yield from reachable_arrays(f"{name}.{field}", vars(value).get(field), seen)


def field_names(layout: type) -> list[str]:
    """The fields of a struct's class, `layout`, in order: for structs that lie inside an array of words."""
    return list(_fields(layout))


def numba_type(annotation: Any) -> Any:
    """The numba type that the `annotation` of a field or a kernel's parameter stands for."""
    origin = get_origin(annotation)
    if origin is Annotated:
        return get_args(annotation)[1]
    if origin is list:
        return types.CPointer(numba_type(get_args(annotation)[0]))
    if origin is Kernel:
        return KernelPointer(tuple(map(numba_type, get_args(annotation)[0])))
    plain = {int: types.int64, bool: types.int64, float: types.float64, type(None): types.void}
    return plain.get(annotation) or _StructPointer(annotation)


@cache
def _fields(layout: type) -> dict[str, tuple[int, Any]]:
    hints = get_type_hints(layout, include_extras=True)
    return {name: (index, numba_type(hint)) for index, (name, hint) in enumerate(hints.items())}


@register_model(_StructPointer)
@register_model(KernelPointer)
class _PointerModel(models.PrimitiveModel):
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
    kind, given = signature.args
    struct, value = arguments
    value = context.cast(builder, value, given, _fields(kind.layout)[name][1])
    builder.store(value, _field_pointer(context, builder, kind, struct, name))

"""Running a user's numba function inside the engine, through a small wrapper that is reached by its address.

Unlike skerry's own kernels, the wrapper is compiled with numba's runtime, so the function may allocate.
"""

import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.errors import NumbaError
from numba.np.numpy_support import as_dtype
from numpy.typing import NDArray

from skerry.errors import SettingError
from skerry.experiment.source import storable
from skerry.jit.compiler import address, declared_signatures, inline, signature
from skerry.jit.lanes import LANES, load, store
from skerry.jit.machine import as_counts, as_reals, call, instruction
from skerry.jit.packing import words_for
from skerry.jit.structs import Bytes, Counts, Reals, Struct, Words
from skerry.problems.facts import all_genomes
from skerry.problems.variables import Variables, from_gray, integer_at, real_at

_from_gray, _integer_at, _real_at = inline(from_gray), inline(integer_at), inline(real_at)


class Call(Struct):
    """How to turn a packed genome into the function's first argument."""

    prepare: int
    argument: Words
    length: int
    """The words of the packed genome, or the number of variables."""
    spread: Words
    """Each byte as eight entries of 0 and 1."""
    entry_bytes: int
    starts: Counts
    widths: Counts
    lows: Reals
    highs: Reals
    integer: Bytes
    kept_whole: Bytes
    held: Words
    """The function's arguments, as numba represents them."""
    too_good: float


def spread_bits(job: Call, genome: Words, stride: int) -> None:
    argument, spread, width = job.argument, job.spread, job.entry_bytes
    for w in range(job.length):
        word = genome[w * stride]
        for byte in range(8):
            entries = spread + width * np.int64((word >> np.uint64(8 * byte)) & np.uint64(255))
            if width == 8:
                store(argument, 0, load(entries, 0))
                store(argument, LANES, load(entries, LANES))
            else:
                for i in range(width):
                    argument[i] = entries[i]
            argument += width


def decode_variables(job: Call, genome: Words, stride: int) -> None:
    for v in range(job.length):
        w, shift, bits = job.starts[v] >> 6, job.starts[v] & 63, job.widths[v]
        field = genome[w * stride] >> np.uint64(shift)
        if shift + bits > 64:
            field |= genome[(w + 1) * stride] << np.uint64(64 - shift)
        code = _from_gray(np.int64(field) & ((1 << bits) - 1))
        if job.kept_whole[v]:
            as_counts(job.argument)[v] = _integer_at(code, bits, job.lows[v], job.highs[v])
        elif job.integer[v]:
            as_reals(job.argument)[v] = _integer_at(code, bits, job.lows[v], job.highs[v])
        else:
            as_reals(job.argument)[v] = _real_at(code, bits, job.lows[v], job.highs[v])


@instruction
def _hold(slot: Any, value: Any, keep: Any) -> Any:
    """Keep a value of any type in memory, or let go of the one that is there.

    As constants of the wrapper, arrays would be read-only copies.
    """

    def emit(builder: Any, pointer: Any, given: Any, keeping: Any) -> None:
        place, runtime = builder.inttoptr(pointer, given.type.as_pointer()), builder.context.nrt
        with builder.if_else(keeping) as (then, otherwise):
            with then:
                runtime.incref(builder, value, given)
                builder.store(given, place)
            with otherwise:
                runtime.decref(builder, value, builder.load(place))

    return types.void, emit


@instruction
def _held(slot: Any, kind: Any) -> Any:
    def emit(builder: Any, pointer: Any, _: Any) -> Any:
        context = builder.context
        value = builder.load(builder.bitcast(pointer, context.get_value_type(kind.instance_type).as_pointer()))
        context.nrt.incref(builder, kind.instance_type, value)
        return value

    return kind.instance_type, emit


@numba.njit(no_cfunc_wrapper=True)  # type: ignore[untyped-decorator]
def _hold_arguments(slot: Any, arguments: Any, keep: bool) -> None:
    _hold(slot.ctypes.data, arguments, keep)


def for_numba(data: Any) -> Any:
    """Data as numba can take it: a list becomes an array, and a table a record, so `data["name"]` still works."""
    try:
        if isinstance(data, list):
            data = np.array(data)
        elif type(data) is dict:
            fields = {name: np.asarray(value) for name, value in data.items()}
            layout = np.dtype([(name, field.dtype, field.shape) for name, field in fields.items()], align=True)
            data = np.array([tuple(fields.values())], layout)[0]
        numba.typeof(data)
    except (TypeError, ValueError, NumbaError):
        remedy = "a numba function takes numbers, arrays, lists of numbers, and tuples or flat tables of those."
        raise SettingError("problem.data", storable(type(data)), remedy) from None
    return data


def _wrapper(function: Any, kind: Any) -> Callable[..., None]:
    with_data = len(kind) == 2

    def evaluate(job: Call, genomes: Words, stride: int, count: int, fitness: Reals) -> None:
        arguments = _held(job.held, kind)
        argument = arguments[0][0]
        for i in range(count):
            call(job.prepare, job, genomes + i, stride)
            fitness[i] = function(argument, data=arguments[-1]) if with_data else function(argument)
            if fitness[i] != fitness[i] or fitness[i] == job.too_good:
                return

    return evaluate


def declared_dtype(function: Any, usual: np.dtype[Any]) -> np.dtype[Any]:
    """The type of the entries that a function's declared signatures ask for, if they do not allow the usual one."""
    firsts = [each.args[0] for each in declared_signatures(function) if each.args]
    declared = [as_dtype(first.dtype) for first in firsts if isinstance(first, types.Array)]
    # Reals are not cut down to integers: the function then fails with numba's own message.
    fitting = [dtype for dtype in declared if usual.kind == "i" or dtype.kind == usual.kind == "f"]
    return usual if usual in declared or not fitting else fitting[0]


class CompiledFunction:
    """The wrapper's code, which any number of runs may share."""

    def __init__(
        self, function: Any, new_call: Callable[[], tuple[Call, NDArray[Any]]], data: Mapping[str, Any]
    ) -> None:
        self._new_call = new_call
        self._data = data
        kind = numba.typeof((new_call()[1], *data.values()))
        wrapper = _wrapper(function, kind)
        wanted = signature(wrapper)
        self._dispatcher = numba.njit(wanted, no_cpython_wrapper=True, no_cfunc_wrapper=True)(wrapper)
        result = self._dispatcher.overloads[wanted.args]
        self._held_bytes = result.target_context.get_abi_sizeof(result.target_context.get_value_type(kind))
        self._address = int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))

    def kernel(self) -> tuple[int, Call]:
        """The wrapper's address, and data for it with an argument of their own."""
        job, argument = self._new_call()
        arguments = (argument, *self._data.values())
        job.held = np.zeros(self._held_bytes // 8 + 1, np.uint64)
        _hold_arguments(job.held, arguments, True)
        weakref.finalize(job, _hold_arguments, job.held, arguments, False).atexit = False
        return self._address, job


def _call_with_variables(variables: Variables, too_good: float) -> tuple[Call, NDArray[Any]]:
    argument = variables.decode(np.zeros((1, variables.bits), np.uint8))
    job = Call(
        prepare=address(decode_variables),
        argument=argument.view(np.uint64),
        length=len(variables.widths),
        starts=variables.starts,
        widths=variables.widths,
        lows=variables.lows,
        highs=variables.highs,
        integer=variables.integer.view(np.uint8),
        kept_whole=variables.kept_whole.view(np.uint8),
        too_good=too_good,
    )
    return job, argument


def _call_with_bits(bits: int, dtype: np.dtype[Any], too_good: float) -> tuple[Call, NDArray[Any]]:
    entries = np.zeros(64 * words_for(bits), dtype)
    job = Call(
        prepare=address(spread_bits),
        argument=entries.view(np.uint64),
        length=words_for(bits),
        spread=all_genomes(8).astype(dtype).view(np.uint64),
        entry_bytes=dtype.itemsize,
        too_good=too_good,
    )
    return job, entries[:bits].reshape(1, bits)


def compile_function(
    function: Any,
    bits: int,
    dtype: np.dtype[Any],
    variables: Variables | None,
    data: Mapping[str, Any],
    too_good: float,
) -> CompiledFunction | None:
    """None if numba cannot compile it to give a number. Called from Python, it then works or fails like any other."""
    if variables:
        new_call = partial(_call_with_variables, variables, too_good)
    else:
        new_call = partial(_call_with_bits, bits, dtype, too_good)
    with suppress(NumbaError):
        return CompiledFunction(function, new_call, data)
    return None

"""Running a user's numba function inside the engine, through a small wrapper that is reached by its address.

Unlike skerry's own kernels, the wrapper is compiled with numba's runtime, so the function may allocate.
"""

import weakref
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numba
import numpy as np
from numba import NumbaError, types
from numpy.typing import NDArray

from skerry.encodings.bits import all_genomes
from skerry.errors import SettingError
from skerry.experiment.source import storable
from skerry.jit.compiler import bind, bind_compiled, inline, signature
from skerry.jit.internals import declared_signatures, emit_reference, size_in_memory
from skerry.jit.lanes import LANES, load, store
from skerry.jit.machine import as_bytes, as_counts, as_reals, call, instruction
from skerry.jit.memory import words_for, zeros
from skerry.jit.structs import Bytes, Counts, Kernel, Reals, Struct, Words
from skerry.problems.calling import FitnessKernel
from skerry.problems.variables import Variables, from_gray, integer_at, real_at

_from_gray, _integer_at, _real_at = inline(from_gray), inline(integer_at), inline(real_at)


class BitArgument(Struct):
    """How to turn a packed genome into an array of 0 and 1."""

    argument: Words
    bytes: int
    spread: Words
    """Each byte as eight entries."""
    entry_bytes: int


class VariablesArgument(Struct):
    """How to turn a packed genome into the values of its variables. The arrays are those of `Variables`."""

    argument: Words
    count: int
    starts: Counts
    widths: Counts
    lows: Reals
    highs: Reals
    integer: Bytes
    passed_as_integer: Bytes


Decoder = Kernel[[Words, int]]
"""It takes a column of a table and its stride, and fills in the function's first argument."""


class Call(Struct):
    decode: Decoder
    held: Words
    """The function's arguments, as numba represents them."""
    too_good: float


def _spread_bits(job: BitArgument, genome: Words, stride: int) -> None:
    argument = job.argument
    spread = job.spread
    width = job.entry_bytes
    for byte in range(job.bytes):
        entries = spread + width * np.int64(as_bytes(genome + (byte >> 3) * stride)[byte & 7])
        if width == 8:
            store(argument, 0, load(entries, 0))
            store(argument, LANES, load(entries, LANES))
        else:
            for i in range(width):
                argument[i] = entries[i]
        argument += width


def _decode_variables(job: VariablesArgument, genome: Words, stride: int) -> None:
    for v in range(job.count):
        w, shift = job.starts[v] >> 6, job.starts[v] & 63
        bits = job.widths[v]
        field = genome[w * stride] >> np.uint64(shift)
        if shift + bits > 64:
            field |= genome[(w + 1) * stride] << np.uint64(64 - shift)
        code = _from_gray(np.int64(field) & ((1 << bits) - 1))
        if job.passed_as_integer[v]:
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
        place = builder.inttoptr(pointer, given.type.as_pointer())
        with builder.if_else(keeping) as (then, otherwise):
            with then:
                emit_reference(builder, value, given, keep=True)
                builder.store(given, place)
            with otherwise:
                emit_reference(builder, value, builder.load(place), keep=False)

    return types.void, emit


@instruction
def _held(slot: Any, kind: Any) -> Any:
    def emit(builder: Any, pointer: Any, _: Any) -> Any:
        context = builder.context
        value = builder.load(builder.bitcast(pointer, context.get_value_type(kind.instance_type).as_pointer()))
        emit_reference(builder, kind.instance_type, value, keep=True)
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
            call(job.decode, genomes + i, stride)
            fitness[i] = function(argument, data=arguments[-1]) if with_data else function(argument)
            if fitness[i] != fitness[i] or fitness[i] == job.too_good:
                return

    return evaluate


def declared_dtype(function: Any, usual: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype in which a numba `function` gets its argument: the `usual` one, unless it declares another."""
    firsts = [each.args[0] for each in declared_signatures(function) if each.args]
    declared = [
        np.dtype(first.dtype.name)
        for first in firsts
        if isinstance(getattr(first, "dtype", None), types.Number | types.Boolean)
    ]
    # Reals are not cut down to integers: the function then fails with numba's own message.
    fitting = [dtype for dtype in declared if usual.kind == "i" or dtype.kind == usual.kind == "f"]
    return usual if usual in declared or not fitting else fitting[0]


def _variables_decoder(variables: Variables) -> tuple[Decoder, NDArray[Any]]:
    argument = variables.decode(np.zeros((1, variables.bits), np.uint8))
    params = VariablesArgument(
        argument=argument.view(np.uint64),
        count=len(variables.widths),
        starts=variables.starts,
        widths=variables.widths,
        lows=variables.lows,
        highs=variables.highs,
        integer=variables.integer.view(np.uint8),
        passed_as_integer=variables.passed_as_integer.view(np.uint8),
    )
    return bind(_decode_variables, params), argument


def _bits_decoder(bits: int, dtype: np.dtype[Any]) -> tuple[Decoder, NDArray[Any]]:
    entries = zeros(64 * words_for(bits), dtype)
    params = BitArgument(
        argument=entries.view(np.uint64),
        bytes=-(-bits // 8),
        spread=all_genomes(8).astype(dtype).view(np.uint64),
        entry_bytes=dtype.itemsize,
    )
    return bind(_spread_bits, params), entries[:bits].reshape(1, bits)


class CompiledFunction:
    """The wrapper's code, which any number of runs may share. Making one may raise a NumbaError.

    Args:
        function: The user's.
        bits: The length of a genome.
        dtype: Of the entries of the function's first argument.
        variables: What that argument holds, if not bits.
        data: The function's other argument, if it has one, by its name.
        too_good: The infinity that it must not return.
    """

    def __init__(
        self,
        function: Any,
        bits: int,
        dtype: np.dtype[Any],
        variables: Variables | None,
        data: Mapping[str, Any],
        too_good: float,
    ) -> None:
        self._new_decoder = partial(_variables_decoder, variables) if variables else partial(_bits_decoder, bits, dtype)
        self._data = data
        self._too_good = too_good
        self._kind = numba.typeof((self._new_decoder()[1], *data.values()))
        wrapper = _wrapper(function, self._kind)
        wanted = signature(wrapper)
        self._dispatcher = numba.njit(wanted, no_cpython_wrapper=True, no_cfunc_wrapper=True)(wrapper)
        self._compiled = self._dispatcher.overloads[wanted.args]

    def kernel(self) -> FitnessKernel:
        """The wrapper, with an argument of its own."""
        decode, argument = self._new_decoder()
        arguments = (argument, *self._data.values())
        held = np.zeros(size_in_memory(self._compiled, self._kind) // 8 + 1, np.uint64)
        job = Call(decode=decode, held=held, too_good=self._too_good)
        _hold_arguments(held, arguments, True)
        weakref.finalize(job, _hold_arguments, held, arguments, False).atexit = False
        return bind_compiled(self._compiled, job)

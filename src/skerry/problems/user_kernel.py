"""Running a user's numba function inside the engine, through a small wrapper that is reached by its address.

Unlike skerry's own kernels, the wrapper is compiled with numba's runtime, so the function may allocate.
"""

import weakref
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import literal_unroll, types
from numba.extending import overload

from skerry.jit.compiler import bind_compiled, signature
from skerry.jit.internals import declared_signatures, emit_reference, size_in_memory
from skerry.jit.machine import call, instruction
from skerry.jit.structs import Reals, Struct, Words
from skerry.problems.calling import FitnessKernel
from skerry.problems.user_call import UserCall
from skerry.problems.user_decoders import Decoder, NewDecoder

MakeWrapper = Callable[..., Callable[..., None]]


class _Callee(NamedTuple):
    """All that a wrapper's code depends on."""

    function: Any
    data: bool


class Call(Struct):
    decode: Decoder
    held: Words
    """The functions' arguments, as numba represents them."""
    objectives: int
    too_good: Reals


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
def held_value(slot: Any, kind: Any) -> Any:
    """The value of this `kind` that `hold` has put in a `slot`."""

    def emit(builder: Any, pointer: Any, _: Any) -> Any:
        context = builder.context
        value = builder.load(builder.bitcast(pointer, context.get_value_type(kind.instance_type).as_pointer()))
        emit_reference(builder, kind.instance_type, value, keep=True)
        return value

    return kind.instance_type, emit


@numba.njit(no_cfunc_wrapper=True)  # type: ignore[untyped-decorator]
def _hold_arguments(slot: Any, arguments: Any, keep: bool) -> None:
    _hold(slot.ctypes.data, arguments, keep)


def hold(owner: Struct, compiled: Any, arguments: tuple[Any, ...]) -> Words:
    """A slot from which `compiled` code can take these `arguments`, for as long as their `owner` lives."""
    slot = np.zeros(size_in_memory(compiled, numba.typeof(arguments)) // 8 + 1, np.uint64)
    _hold_arguments(slot, arguments, True)
    weakref.finalize(owner, _hold_arguments, slot, arguments, False).atexit = False
    return slot


def _numbers(value: Any) -> Any:
    """What a function returned, as something that a loop can go through."""


# numba wants the signatures of these and of `_compiled_numbers` to be the same, annotations included.
def _one_number(value: Any) -> Any:
    return (value,)


def _like_numbers(value: Any) -> Any:
    return value


def _unlike_numbers(value: Any) -> Any:
    numbers = [0.0][:0]
    for each in literal_unroll(value):
        numbers.append(float(each))
    return numbers


@overload(_numbers)  # type: ignore[untyped-decorator]
def _compiled_numbers(value: Any) -> Any:
    if isinstance(value, types.Integer | types.Float):
        return _one_number
    if isinstance(getattr(value, "dtype", None), types.Integer | types.Float):
        return _like_numbers
    if isinstance(value, types.BaseTuple) and all(isinstance(each, types.Integer | types.Float) for each in value):
        return _unlike_numbers
    return None


def _wrapper(fitness: _Callee, kind: Any) -> Callable[..., None]:
    function = fitness.function
    with_data = bool(fitness.data)

    def evaluate(job: Call, genomes: Words, stride: int, count: int, fitness: Reals) -> None:
        arguments = held_value(job.held, kind)
        argument = arguments[0][0]
        too_good = job.too_good[0]
        for i in range(count):
            call(job.decode, genomes + i, stride)
            fitness[i] = function(argument, data=arguments[-1]) if with_data else function(argument)
            if fitness[i] != fitness[i] or fitness[i] == too_good:
                return

    return evaluate


def _values_wrapper(fitness: _Callee, constraints: _Callee | None, kind: Any) -> Callable[..., None]:
    """It does what `PythonFunction` does for several objectives or constraints, and leaves NaN after a fault."""
    function = fitness.function
    with_data = bool(fitness.data)
    is_constrained = constraints is not None
    excesses = (constraints or fitness).function
    excesses_with_data = bool(constraints and constraints.data)

    def evaluate(job: Call, genomes: Words, stride: int, count: int, values: Reals) -> None:
        arguments = held_value(job.held, kind)
        argument = arguments[0][0]
        for i in range(count):
            row = values + i * (job.objectives + 1)
            call(job.decode, genomes + i, stride)
            objectives = _numbers(function(argument, data=arguments[-1]) if with_data else function(argument))
            if len(objectives) != job.objectives:
                return
            for k in range(job.objectives):
                row[k] = objectives[k]
            violation = 0.0
            if is_constrained:
                call(job.decode, genomes + i, stride)  # The function may have changed its argument.
                found = excesses(argument, data=arguments[-1]) if excesses_with_data else excesses(argument)
                for excess in _numbers(found):
                    if not excess <= 0:
                        violation += excess
            for k in range(job.objectives):
                if row[k] != row[k] or row[k] == job.too_good[k]:
                    if violation == 0:
                        return
                    row[k] = -job.too_good[k]
            row[job.objectives] = violation
            if violation != violation:
                return

    return evaluate


def _code_of(functions: Sequence[Any]) -> list[Any]:
    return [each.library for function in functions for each in function.overloads.values()]


@lru_cache(16)
def _compile(make: MakeWrapper, arguments: tuple[Any, ...], functions: tuple[Any, ...], for_python: bool) -> Any:
    wrapper = make(*arguments)
    wanted = signature(wrapper)
    dispatcher = numba.njit(wanted, no_cpython_wrapper=not for_python, no_cfunc_wrapper=True)(wrapper)
    return dispatcher.overloads[wanted.args], _code_of(functions)


def compiled_wrapper(
    make: MakeWrapper, arguments: tuple[Any, ...], functions: tuple[Any, ...], *, for_python: bool = False
) -> Any:
    """A compiled wrapper. The latest are kept, since one takes a tenth of a second: longer than many a search.

    Args:
        make: It gives the wrapper as a Python function.
        arguments: Those of `make`. They are all that the code depends on.
        functions: The user's, which the wrapper calls.
        for_python: Whether Python calls it too.
    """
    _, linked = _compile(make, arguments, functions, for_python)
    if not set(linked) <= set(_code_of(functions)):  # The user has called `recompile`.
        _compile.cache_clear()
    return _compile(make, arguments, functions, for_python)[0]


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


class CompiledFunction:
    """The wrapper's code, which any number of runs may share. Making one may raise a NumbaError.

    Args:
        fitness: The user's function.
        constraints: Their other one, if any.
        new_decoder: It makes the first argument of both.
        too_good: For each objective, the infinity that it must not be.
    """

    def __init__(
        self, fitness: UserCall, constraints: UserCall | None, new_decoder: NewDecoder, too_good: Sequence[float]
    ) -> None:
        self._new_decoder = new_decoder
        self._data = fitness.data
        self._too_good = np.array(too_good)
        kind = numba.typeof((new_decoder()[1], *self._data.values()))
        callee = _Callee(fitness.function, bool(fitness.data))
        limits = _Callee(constraints.function, bool(constraints.data)) if constraints else None
        functions = tuple(each.function for each in (callee, limits) if each)
        if limits or len(too_good) > 1:
            self._compiled = compiled_wrapper(_values_wrapper, (callee, limits, kind), functions)
        else:
            self._compiled = compiled_wrapper(_wrapper, (callee, kind), functions)

    def kernel(self) -> FitnessKernel:
        """The wrapper, with an argument of its own."""
        decode, argument = self._new_decoder()
        job = Call(decode=decode, objectives=len(self._too_good), too_good=self._too_good)
        job.held = hold(job, self._compiled, (argument, *self._data.values()))
        return bind_compiled(self._compiled, job)

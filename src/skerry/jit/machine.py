"""Single machine operations that numba does not offer: pointer arithmetic, calls by address, bit counts, the clock."""

import operator
import time
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import TypingError, types
from numba.extending import intrinsic, lower_builtin, type_callable

from skerry.jit.internals import cgutils, emit_call
from skerry.jit.structs import Bytes, Counts, Indices, KernelPointer, Reals, Words, numba_type

I32, I64 = ir.IntType(32), ir.IntType(64)
Builder = Any


def instruction(typing: Callable[..., Any]) -> Any:
    """Make a numba intrinsic of `typing`, which takes numba types and gives (result type, emit), or None to refuse.

    `emit` is called with the IR builder, whose `context` is numba's, and with the arguments' values.
    """

    def definition(typing_context: Any, *given: Any) -> Any:
        typed = typing(*map(types.unliteral, given))
        if typed is None:
            return None

        def generate(context: Any, builder: Builder, signature: Any, arguments: Any) -> Any:
            builder.context = context
            value = typed[1](builder, *cgutils.unpack_tuple(builder, arguments[0]))
            return context.get_dummy_value() if typed[0] == types.void else value

        return typed[0](types.StarArgTuple.from_types([types.unliteral(kind) for kind in given])), generate

    definition.__name__ = typing.__name__
    return intrinsic(definition)


def llvm(builder: Builder, name: str, result: Any, *arguments: Any) -> Any:
    """Emit a call of one of LLVM's intrinsics, or of a function of the C library.

    Args:
        builder: The IR builder.
        name: The function's name.
        result: The LLVM type that it returns.
        arguments: The values to pass.
    """
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def opaque(builder: Builder, value: Any) -> Any:
    """Have the `builder` pass an integer `value` through empty assembly, so that LLVM knows nothing about it."""
    same = builder.asm(ir.FunctionType(value.type, [value.type]), "", "=r,0", [value], side_effect=False)
    same.attributes.update({"readnone", "nounwind"})
    return same


def define_operator(operation: Callable[..., Any], typing: Callable[..., Any], *patterns: tuple[Any, Any]) -> None:
    """Give a binary operator a meaning in kernels.

    Args:
        operation: The operator, such as `operator.add`.
        typing: As for `instruction`.
        patterns: The pairs of numba type classes to which it applies.
    """

    def result(left: Any, right: Any) -> Any:
        fits = any(isinstance(left, first) and isinstance(right, second) for first, second in patterns)
        return typing(types.unliteral(left), types.unliteral(right))[0] if fits else None

    def generate(context: Any, builder: Builder, signature: Any, arguments: Any) -> Any:
        builder.context = context
        return typing(*map(types.unliteral, signature.args))[1](builder, *arguments)

    type_callable(operation)(lambda context: result)
    for pattern in patterns:
        lower_builtin(operation, *pattern)(generate)


def advanced(builder: Builder, pointer: Any, count: Any) -> Any:
    """Have the `builder` move a `pointer` on by `count` entries."""
    return builder.gep(pointer, [builder.zext(count, I64)], inbounds=True)


for _plus in (operator.add, operator.iadd):
    define_operator(_plus, lambda pointer, count: (pointer, advanced), (types.CPointer, types.Integer))


def viewed_as(annotation: Any) -> Any:
    """An intrinsic that casts any pointer to the pointer type or struct that an `annotation` names."""
    kind = numba_type(annotation)

    def view(pointer: Any) -> Any:
        return kind, lambda b, p: b.bitcast(p, b.context.get_value_type(kind))

    return instruction(view)


as_words, as_counts, as_reals, as_indices, as_bytes = map(viewed_as, (Words, Counts, Reals, Indices, Bytes))


@instruction
def signed(word: Any) -> Any:
    """A `word` as an int64. Mixed with a signed number, it would otherwise change type, or even turn into a real."""
    return types.int64, lambda b, x: x


@instruction
def bit_pattern(real: Any) -> Any:
    """The bits of a `real`, as an int64."""
    return types.int64, lambda b, x: b.bitcast(x, I64)


@instruction
def from_bit_pattern(pattern: Any) -> Any:
    """The real whose bits are this `pattern`."""
    return types.float64, lambda b, x: b.bitcast(x, ir.DoubleType())


@instruction
def address_of(pointer: Any) -> Any:
    """Where a `pointer` points, as a word."""
    return types.uint64, lambda b, p: b.ptrtoint(p, I64)


@instruction
def bytes_at(address: Any) -> Any:
    """A pointer to the bytes at an `address`."""
    return numba_type(Bytes), lambda b, x: b.inttoptr(x, cgutils.voidptr_t)


@instruction
def present(pointer: Any) -> Any:
    """Whether a `pointer` is not null: that is, whether a struct's field was given."""
    return types.boolean, cgutils.is_not_null


@instruction
def call(kernel: Any, *given: Any) -> Any:
    """Call a struct's `kernel` with its data and the `given` arguments, whose types must be just those it takes.

    An exception that it raises passes on to Python, which a C callback would swallow.
    """
    if not isinstance(kernel, KernelPointer) or kernel.parameters != given:
        raise TypingError(f"{kernel} cannot be called with ({', '.join(map(str, given))})")

    def emit(builder: Builder, pointer: Any, *arguments: Any) -> None:
        address = builder.load(pointer)
        data = builder.inttoptr(builder.load(builder.gep(pointer, [I64(1)])), cgutils.voidptr_t)
        emit_call(builder, address, (types.voidptr, *given), (data, *arguments))

    return types.void, emit


@instruction
def pick(condition: Any, first: Any, second: Any) -> Any:
    """`first` if the `condition` holds and otherwise `second`, with no branch: for unpredictable conditions."""

    def emit(builder: Builder, *arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return (first, emit) if first == second else None


@instruction
def unlikely(condition: Any) -> Any:
    """The same `condition`, for a branch that is to lie outside the usual path."""
    return types.boolean, lambda b, x: llvm(b, "llvm.expect.i1", x.type, x, cgutils.false_bit)


@instruction
def lowest_bit(word: Any) -> Any:
    """The position of the lowest 1 of a `word` that is not zero."""
    return types.int64, lambda b, x: b.cttz(x, cgutils.true_bit)


@instruction
def scale(random: Any, bound: Any) -> Any:
    """Turn a `random` word into a number under `bound`, and a remainder that can be scaled again.

    They are the two halves of the 128-bit product.
    """
    kind = types.Tuple([types.int64, types.uint64])

    def emit(builder: Builder, *factors: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(factor, wide) for factor in factors))
        halves = [builder.trunc(half, I64) for half in (builder.lshr(product, wide(64)), product)]
        return builder.context.make_tuple(builder, kind, halves)

    return kind, emit


@instruction
def prefetch(pointer: Any) -> Any:
    """Fetch the cache line at a `pointer` ahead of its use. Any address will do, even one past an array's end."""

    def emit(builder: Builder, p: Any) -> None:
        llvm(builder, "llvm.prefetch.p0", ir.VoidType(), builder.bitcast(p, cgutils.voidptr_t), I32(0), I32(3), I32(1))

    return types.void, emit


@instruction
def clock() -> Any:
    """`time.clock_gettime(time.CLOCK_MONOTONIC)`, in a kernel."""

    def emit(builder: Builder) -> Any:
        moment = cgutils.alloca_once(builder, I64, size=2)
        llvm(builder, "clock_gettime", I32, I32(time.CLOCK_MONOTONIC), moment)
        real = ir.DoubleType()
        seconds, nanoseconds = (builder.sitofp(builder.load(builder.gep(moment, [I32(i)])), real) for i in (0, 1))
        return builder.fadd(seconds, builder.fmul(nanoseconds, real(1e-9)))

    return types.float64, emit

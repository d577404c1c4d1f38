"""All that skerry uses of numba beyond its public interface. pyproject.toml bounds numba's version for this file."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from numba import config, njit, types
from numba.core import cgutils, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary, get_host_cpu_features
from numba.core.compiler import CompilerBase
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import PassManager
from numba.core.imputils import RefType, iternext_impl, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate

__all__ = [
    "AttributeTemplate",
    "RefType",
    "cgutils",
    "global_compiler_lock",
    "iternext_impl",
    "lower_getattr_generic",
    "lower_setattr_generic",
]

WITHOUT_RUNTIME = {"_nrt": False}
"""Options for a function that allocates nothing and counts no references."""
_KERNEL_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


def cpu_features() -> set[str]:
    """The features that numba compiles for, such as "+avx2": this CPU's, or those in NUMBA_CPU_FEATURES."""
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return set(features.split(","))


class KernelCompiler(CompilerBase):  # type: ignore[misc]
    """numba's pipeline less its passes for closures, `with`, arrays and reference counts, none of which kernels use."""

    def define_pipelines(self) -> list[Any]:
        pipeline = PassManager("kernel")
        for step in _KERNEL_PASSES:
            pipeline.add_pass(step)
        pipeline.finalize()
        return [pipeline]


class _LinkedOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Code that is optimised and turned into machine code only as part of the kernels that it is linked into."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)
    """numba would store a pointer in the machine code, of which there is none."""

    def finalize(self) -> None:
        for callee in dict.fromkeys(self._linking_libraries):
            self._final_module.link_in(callee._get_module_for_linking(), preserve=True)
        self._finalized = True


class _HelperCompiler(KernelCompiler):
    def __init__(self, typing_context: Any, target_context: Any, library: Any, *others: Any) -> None:
        library = _LinkedOnlyLibrary(target_context.codegen(), "helper")
        super().__init__(typing_context, target_context, library, *others)


def helper(function: Callable[..., Any], **options: Any) -> Any:
    """A dispatcher with these `options` for a `function` that only compiled code calls.

    Left to itself, numba compiles a function again for each constant argument, and optimises and assembles it again
    in every function above it. That makes a first run take more than half as long again.
    """
    dispatcher = njit(function, no_cpython_wrapper=True, pipeline_class=_HelperCompiler, **options)
    template_for = dispatcher.get_call_template

    def without_literals(arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        keywords = {name: types.unliteral(kind) for name, kind in keywords.items()}
        return template_for(tuple(map(types.unliteral, arguments)), keywords)

    dispatcher.get_call_template = without_literals
    return dispatcher


def load_cached(dispatcher: Any, signature: Any) -> Any:
    """What the cache of a `dispatcher` has for a `signature`, or None.

    `dispatcher.compile` would load it too, and is what callers fall back on. But it first imports all of numba's
    compiler and SciPy, which takes half a second.
    """
    load = getattr(getattr(dispatcher, "_cache", None), "_load_overload", None)
    return load(signature, dispatcher.targetctx) if load else None


def forget_cached(dispatcher: Any) -> None:
    """Empty the cache of a `dispatcher`."""
    dispatcher._cache.flush()


def declared_signatures(dispatcher: Any) -> list[Any]:
    """The signatures that a user gave a `dispatcher`, as opposed to those that it compiled on demand."""
    return [] if getattr(dispatcher, "_can_compile", True) else list(dispatcher.nopython_signatures)


def entry_point(compiled: Any) -> Any:
    """A `compiled` overload as a Python function that skips numba's dispatch."""
    return compiled.entry_point


def native_address(compiled: Any) -> int:
    """Where the machine code of a `compiled` overload begins."""
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def size_in_memory(compiled: Any, kind: Any) -> int:
    """The bytes that a value of the numba type `kind` takes within a `compiled` overload."""
    return int(compiled.target_context.get_abi_sizeof(compiled.target_context.get_value_type(kind)))


def emit_call(builder: Any, address: Any, kinds: Sequence[Any], arguments: Sequence[Any]) -> None:
    """Emit a call of compiled code by its address, which passes on any exception.

    Args:
        builder: The IR builder.
        address: Where the code begins.
        kinds: The numba types of its parameters.
        arguments: Their values.
    """
    convention = builder.context.call_conv
    function = builder.inttoptr(address, convention.get_function_type(types.void, kinds).as_pointer())
    status, _ = convention.call_function(builder, function, types.void, kinds, arguments)
    with (
        cgutils.if_unlikely(builder, cgutils.is_not_null(builder, status.code)),
        cgutils.if_unlikely(builder, status.is_error),
    ):
        convention.return_status_propagate(builder, status)


def emit_reference(builder: Any, kind: Any, value: Any, *, keep: bool) -> None:
    """Have the `builder` take a reference to a `value` of this `kind` if `keep`, and otherwise give one up."""
    runtime = builder.context.nrt
    (runtime.incref if keep else runtime.decref)(builder, kind, value)

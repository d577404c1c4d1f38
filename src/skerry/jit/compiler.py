"""The one place for numba's settings and its cache.

There is no fastmath anywhere: results must not depend on the CPU.
"""

import gc
import hashlib
import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, get_type_hints

import numba
import platformdirs
from filelock import FileLock

from skerry.jit import internals
from skerry.jit.guards import NONE_BROKEN, first_broken, guards_around
from skerry.jit.memory import CHECKED
from skerry.jit.structs import Kernel, Struct, check_type, numba_type

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels work on pointers to memory that Python owns, so they need no runtime and can allocate nothing.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, **internals.WITHOUT_RUNTIME}
_PACKAGE = Path(__file__).parent.parent
_log = logging.getLogger(__name__)


@cache
def _cache_root() -> Path:
    """The first folder that can be written: the user's choice, their cache, or a private temporary one."""
    preferred = Path(os.environ.get("SKERRY_CACHE_DIR") or numba.config.CACHE_DIR or platformdirs.user_cache_dir())
    for folder in (preferred / "skerry", Path(tempfile.gettempdir()) / f"skerry-{os.getuid()}"):
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The cache holds code, so someone else's folder will not do.
            if folder.stat().st_uid == os.getuid():
                tempfile.TemporaryFile(dir=folder).close()
                return folder
    return Path(tempfile.mkdtemp(prefix="skerry-"))


def _digests(*packages: str) -> dict[str, str]:
    """For each package, a digest of its sources and of those of the packages before it."""
    digest = hashlib.sha256(numba.__version__.encode())
    digests = {}
    for name in packages:
        for source in sorted((_PACKAGE / name).rglob("*.py")):
            digest.update(source.read_bytes())
        digests[name] = digest.hexdigest()[:16]
    return digests


# numba misses edits to a callee or a constant in another file, so a package's cache is named after all the packages
# that it may import. They are read now: after an upgrade, old code would otherwise be saved under the new name.
_DIGESTS = _digests(
    "jit",
    "experiment",
    "encodings",
    "problems",
    "demes",
    "evaluation",
    "operators",
    "algorithms",
    "records",
    "islands",
    "planner",
)


@contextmanager
def _one_compiler() -> Iterator[None]:
    """The first rank to need a kernel compiles it, while the others wait and then load it."""
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):  # Some cluster file systems have no locks.
            stack.enter_context(FileLock(_cache_root() / "compiling.lock", poll_interval=0.01))
        yield


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """The compiler makes so many objects that searching them for cycles would take a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def _announce_compiling() -> None:
    _log.info("compiling for the first use, which takes some seconds")


def inline(function: Function) -> Function:
    """Compile a helper `function` into each kernel that calls it."""
    return cast(Function, internals.helper(function, forceinline=True, **_OPTIONS))


def routine(function: Function) -> Function:
    """Compile a helper `function` once, because it is too large to be worth a copy at each call."""
    # Unless it is told, numba gives a function the `forceinline` of its first caller.
    return cast(Function, internals.helper(function, forceinline=False, **_OPTIONS))


def signature(function: Callable[..., Any]) -> Any:
    """The numba signature that the annotations of a `function` stand for."""
    *arguments, result = map(numba_type, get_type_hints(function, include_extras=True).values())
    return result(*arguments)


@cache
def _compiled(function: Callable[..., Any], for_python: bool) -> Any:
    package = function.__module__.removeprefix("skerry.").partition(".")[0]
    ours = function.__module__.startswith("skerry.") and package in _DIGESTS and function.__closure__ is None
    options = _OPTIONS | {"no_cpython_wrapper": not for_python, "nogil": for_python}
    dispatcher = numba.njit(function, pipeline_class=internals.KernelCompiler, **options)
    wanted = signature(function)
    if ours:
        with internals.global_compiler_lock:
            users_choice = numba.config.CACHE_DIR
            numba.config.CACHE_DIR = str(_cache_root() / f"{package}-{_DIGESTS[package]}")
            try:
                dispatcher.enable_caching()
            finally:
                numba.config.CACHE_DIR = users_choice
            # Ranks take turns only to compile: a thousand of them must be able to load at once.
            try:
                if cached := internals.load_cached(dispatcher, wanted):
                    return cached
            except Exception:  # Unpickling an empty or damaged file can raise nearly anything.
                _log.warning("the cached kernel %s is damaged, so it is compiled again.", function.__name__)
                with suppress(OSError):
                    internals.forget_cached(dispatcher)
    # A full disk only means that the kernel is not saved.
    with _one_compiler() if ours else nullcontext(), _no_garbage_collection(), suppress(OSError):
        if _log.isEnabledFor(logging.INFO):
            _announce_compiling()
        dispatcher.compile(wanted)
    return dispatcher.overloads[wanted.args]


def _check_guards(struct: Struct) -> None:
    guards, names = guards_around(struct)
    if (broken := internals.entry_point(_compiled(first_broken, True))(guards)) != NONE_BROKEN:
        raise IndexError(f"a kernel wrote out of bounds, in or beside {names[broken]}")


def _checked(function: Callable[..., Any], compiled: Any) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        for kind, argument in zip(compiled.signature.args, arguments, strict=True):
            check_type(function.__name__, kind, argument)
        result = internals.entry_point(compiled)(*arguments)
        for argument in arguments:
            if isinstance(argument, Struct):
                _check_guards(argument)
        return result

    return call


def kernel(function: Function) -> Function:
    """Compile a `function` that Python calls, or load it from the cache. It takes numbers and structs."""
    compiled = _compiled(function, True)
    return cast(Function, _checked(function, compiled) if CHECKED else internals.entry_point(compiled))


def bind(function: Callable[..., None], data: Any) -> Kernel[...]:
    """Compile a `function` that other kernels `call`, or load it from the cache, with the `data` that it takes first.

    Algorithms, operators and problems plug in this way, so only those in use are compiled.
    """
    return bind_compiled(_compiled(function, False), data)


def bind_compiled(compiled: Any, data: Any) -> Kernel[...]:
    """As `bind`, for an overload that is `compiled` already, and its `data`."""
    return Kernel(compiled, internals.native_address(compiled), compiled.signature.args, data)

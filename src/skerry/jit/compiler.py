"""The one place for numba's settings and its cache.

There is no fastmath anywhere: results must not depend on the CPU.
"""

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
from numba.core.compiler_lock import global_compiler_lock

from skerry.jit.structs import numba_type

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels work on pointers to memory that Python owns, so they need no runtime and can allocate nothing.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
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
_DIGESTS = _digests("jit", "experiment", "problems", "ga", "islands", "planner")


@contextmanager
def _one_compiler() -> Iterator[None]:
    """The first rank to need a kernel compiles it, while the others wait and then load it."""
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):  # Some cluster file systems have no locks.
            stack.enter_context(FileLock(_cache_root() / "compiling.lock", poll_interval=0.01))
        yield


def inline(function: Function) -> Function:
    """A piece of a kernel, compiled into each kernel that calls it."""
    return cast(Function, numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS))


def routine(function: Function) -> Function:
    """A piece of a kernel that is too large to be worth a copy at each call."""
    return cast(Function, numba.njit(function, no_cpython_wrapper=True, **_OPTIONS))


def signature(function: Callable[..., Any]) -> Any:
    """The numba signature that a function's annotations stand for."""
    *arguments, result = map(numba_type, get_type_hints(function, include_extras=True).values())
    return result(*arguments)


@cache
def _compiled(function: Callable[..., Any], for_python: bool) -> Any:
    package = function.__module__.removeprefix("skerry.").partition(".")[0]
    ours = function.__module__.startswith("skerry.") and package in _DIGESTS and function.__closure__ is None
    dispatcher = numba.njit(function, no_cpython_wrapper=not for_python, nogil=for_python, **_OPTIONS)
    wanted = signature(function)
    if ours:
        with global_compiler_lock:
            users_choice = numba.config.CACHE_DIR
            numba.config.CACHE_DIR = str(_cache_root() / f"{package}-{_DIGESTS[package]}")
            try:
                dispatcher.enable_caching()
            finally:
                numba.config.CACHE_DIR = users_choice
            # Ranks take turns only to compile: a thousand of them must be able to load at once.
            # numba's public way in would first import all of its compiler and SciPy, which takes half a second.
            try:
                if cached := dispatcher._cache._load_overload(wanted, dispatcher.targetctx):
                    return cached
            except Exception:  # Unpickling an empty or damaged file can raise nearly anything.
                _log.warning("the cached kernel %s is damaged, so it is compiled again.", function.__name__)
                with suppress(OSError):
                    dispatcher._cache.flush()
    # A full disk only means that the kernel is not saved.
    with _one_compiler() if ours else nullcontext(), suppress(OSError):
        _log.info("compiling the kernel %s", function.__name__)
        dispatcher.compile(wanted)
    return dispatcher.overloads[wanted.args]


def declared_signatures(dispatcher: Any) -> list[Any]:
    """The signatures that a user gave `numba.njit`, apart from any that it compiled on demand."""
    return [] if dispatcher._can_compile else list(dispatcher.nopython_signatures)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, or load it from the cache. It takes numbers and structs."""
    return cast(Function, _compiled(function, True).entry_point)


def address(function: Callable[..., None]) -> int:
    """Compile a function that kernels reach through `call`, or load it from the cache, and give its address.

    Operators and problems plug in this way, so only those in use are compiled and the engine never is again.
    """
    result = _compiled(function, False)
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))

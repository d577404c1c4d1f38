"""Finding a user's function, and quoting its failures."""

import functools
import hashlib
import importlib
import importlib.util
import inspect
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from skerry.errors import SettingError
from skerry.experiment.values import suggestion
from skerry.problems.user_modules import FreshLoader, UserModules

_OURS = (str(Path(__file__).parent.parent), str(Path(importlib.__file__).parent), "<frozen importlib")


@dataclass(frozen=True)
class FoundFunction:
    function: Callable[..., Any]
    source_hash: str | None
    """Of its file or, for an object, of its source."""
    modules: UserModules | None
    """To be entered while it is called, if it was loaded by name."""
    place: str | None = None
    """The file or module that it was named by."""
    module: ModuleType | None = None


def own_traceback(error: BaseException, function: Any = None) -> str:
    """The traceback of an `error`, from the user's first frame on.

    Compiled code may leave no frame, and then the line at which the `function` starts is given.
    """
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OURS):
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames)
    if frames is None and (code := getattr(function, "__code__", None)):
        lines.insert(0, f'  File "{code.co_filename}", in {code.co_name}, which starts at line {code.co_firstlineno}\n')
    return "".join(lines).rstrip()


def _run_file(path: Path, modules: UserModules) -> ModuleType:
    """Run the file afresh, so that an edit is seen. It keeps its own name unless a library has it."""
    name = path.stem.replace(".", "_")
    found = name != "__main__" and modules.find_spec(name, None)
    if not (found and found.origin == str(path)):
        name += "_" + hashlib.sha256(path.name.encode()).hexdigest()[:8]
    spec = importlib.util.spec_from_file_location(name, path, loader=FreshLoader(name, str(path)))
    assert spec is not None
    module = modules.modules[name] = importlib.util.module_from_spec(spec)
    with modules:
        FreshLoader(name, str(path)).exec_module(module)
    return module


def _module(key: str, reference: str, place: str, folder: Path) -> tuple[ModuleType, UserModules]:
    path = (folder / Path(place).expanduser()).resolve()
    is_file = place.endswith(".py")
    if is_file and not path.is_file():
        raise SettingError(key, reference, f"there is no file {path}.")
    modules = UserModules(path.parent if is_file else folder.resolve())
    try:
        if is_file:
            return _run_file(path, modules), modules
        with modules:
            return importlib.import_module(place), modules
    except (Exception, SystemExit) as error:
        raise SettingError(key, reference, f"loading {place} failed:\n{own_traceback(error)}") from None


def _named(key: str, reference: str, folder: Path, beside: FoundFunction | None) -> FoundFunction:
    place, _, name = (part.strip() for part in reference.rpartition(":"))
    if not (place and name):
        raise SettingError(key, reference, 'expected "file.py:name" or "module:name".')
    if beside and beside.module and beside.modules and beside.place == place:
        module, modules = beside.module, beside.modules
    else:
        module, modules = _module(key, reference, place, folder)
    try:
        function: Any = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        raise SettingError(key, reference, f"{place} has no {name}.{suggestion(name, dir(module))}") from None
    with modules:
        return FoundFunction(function, _source_hash(module), modules, place, module)


def _digest_of_source(code: Any) -> str | None:
    try:
        return hashlib.sha256(inspect.getsource(code).encode()).hexdigest()
    except (OSError, TypeError):  # It was typed at a prompt, or is not Python.
        return None


@functools.lru_cache(16)
def _known_digest(code: CodeType | type, identity: int) -> str | None:
    """Finding the end of a function's source can take longer than a short search. Equal code may differ in source."""
    return _digest_of_source(code)


def _source_hash(code: Any) -> str | None:
    while isinstance(code, functools.partial):
        code = code.func
    code = getattr(code, "py_func", code)
    if not inspect.ismodule(code):
        code = inspect.unwrap(code if inspect.isroutine(code) else type(code))
    code = code.__code__ if inspect.isfunction(code) else code
    return _known_digest(code, id(code)) if isinstance(code, CodeType | type) else _digest_of_source(code)


def find_function(key: str, given: Any, folder: Path, beside: FoundFunction | None = None) -> FoundFunction:
    """The function that is `given` as the setting `key`, itself or by name. A name is relative to `folder`.

    If it is in the same file as the function `beside`, that file is not run again, so that the two share its globals.
    """
    is_named = isinstance(given, str)
    found = _named(key, given, folder, beside) if is_named else FoundFunction(given, _source_hash(given), None)
    if not callable(found.function):
        raise SettingError(key, given, f"expected a function, not a {type(found.function).__name__}.")
    return found

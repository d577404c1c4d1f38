"""Finding a user's function, and quoting its failures."""

import functools
import hashlib
import importlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from skerry.errors import SettingError
from skerry.experiment.values import suggestion

_OURS = (str(Path(__file__).parent.parent), str(Path(importlib.__file__).parent), "<frozen importlib")


def own_traceback(error: BaseException, function: Any = None) -> str:
    """The traceback from the user's first frame on. Compiled code may leave none, and then its start is given."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OURS):
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames)
    if frames is None and (code := getattr(function, "__code__", None)):
        lines.insert(0, f'  File "{code.co_filename}", in {code.co_name}, which starts at line {code.co_firstlineno}\n')
    return "".join(lines).rstrip()


def _make_importable(folder: Path) -> None:
    """At the end of the path, so that a user's file never hides a library."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def _run_file(path: Path) -> ModuleType:
    """Run the file afresh, so that an edit is seen. It keeps its own name if that is free, which pickle needs."""
    _make_importable(path.parent)
    name = path.stem.replace(".", "_")
    found = name != "__main__" and importlib.util.find_spec(name)
    if not (found and found.origin == str(path)):
        name += "_" + hashlib.sha256(bytes(path)).hexdigest()[:8]
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def _module(reference: str, place: str, folder: Path) -> ModuleType:
    path = (folder / Path(place).expanduser()).resolve()
    if place.endswith(".py") and not path.is_file():
        raise SettingError("problem.function", reference, f"there is no file {path}.")
    try:
        if place.endswith(".py"):
            return _run_file(path)
        _make_importable(folder.resolve())
        return importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise SettingError("problem.function", reference, f"loading {place} failed:\n{own_traceback(error)}") from None


def _named(reference: str, folder: Path) -> tuple[Any, ModuleType]:
    place, _, name = (part.strip() for part in reference.rpartition(":"))
    if not (place and name):
        raise SettingError("problem.function", reference, 'expected "file.py:name" or "module:name".')
    module = _module(reference, place, folder)
    try:
        return functools.reduce(getattr, name.split("."), module), module
    except AttributeError:
        raise SettingError(
            "problem.function", reference, f"{place} has no {name}.{suggestion(name, dir(module))}"
        ) from None


def _source_hash(code: Any) -> str | None:
    while isinstance(code, functools.partial):
        code = code.func
    code = getattr(code, "py_func", code)
    try:
        source = inspect.getsource(code if inspect.ismodule(code) or inspect.isroutine(code) else type(code))
    except (OSError, TypeError):  # It was typed at a prompt, or is not Python.
        return None
    return hashlib.sha256(source.encode()).hexdigest()


def find_function(given: Any, folder: Path) -> tuple[Callable[..., Any], str | None]:
    """The function that `problem.function` names or is, and the hash of its file or, for an object, of its source."""
    function, code = _named(given, folder) if isinstance(given, str) else (given, given)
    if not callable(function):
        raise SettingError("problem.function", given, f"expected a function, not a {type(function).__name__}.")
    return function, _source_hash(code)

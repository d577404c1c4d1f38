"""The modules beside a user's fitness file, kept apart from those of any other file and from the program's own."""

import gc
import itertools
import os
import site
import sys
import sysconfig
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.machinery import BuiltinImporter, ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

_LIBRARY_FOLDERS = (
    *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
    *site.getsitepackages(),
    site.getusersitepackages(),
    str(Path(__file__).parent.parent),
)


@cache
def is_library(file: str) -> bool:
    """Whether a `file` or folder belongs to Python, to an installed package or to skerry."""
    return file.startswith("<frozen") or any(Path(file).is_relative_to(folder) for folder in _LIBRARY_FOLDERS)


class FreshLoader(SourceFileLoader):
    """Reads the source itself. Python's cached bytecode misses an edit that keeps the size within one second."""

    def get_code(self, fullname: str) -> CodeType:
        """Compile the module `fullname` from its source."""
        return self.source_to_code(self.get_data(self.path), self.path)


def _location(module: ModuleType | None) -> Path | None:
    """The folder in which a top-level module or package was found."""
    spec = getattr(module, "__spec__", None)
    places = spec and [*(spec.submodule_search_locations or ()), *filter(None, [spec.has_location and spec.origin])]
    return Path(places[0]).resolve().parent if places else None


class _FolderTurns:
    """Threads share `sys.modules` and `sys.path`, so those that use different folders must take turns."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget all threads, as a forked child must."""
        self._changed = threading.Condition()
        self._holders: list[tuple[int, Path]] = []

    def take(self, folder: Path) -> None:
        """Wait until no other folder is in use. A thread that has a turn already may nest another `folder` in it."""
        thread = threading.get_ident()
        with self._changed:
            if all(holder != thread for holder, _ in self._holders):
                self._changed.wait_for(lambda: all(used == folder for _, used in self._holders))
            self._holders.append((thread, folder))

    def release(self, folder: Path) -> None:
        """End this thread's turn with a `folder`."""
        with self._changed, suppress(ValueError):  # A forked child has forgotten it.
            self._holders.remove((threading.get_ident(), folder))
            self._changed.notify_all()


_turns = _FolderTurns()
os.register_at_fork(after_in_child=_turns.reset)


def _let_go(modules: dict[str, ModuleType]) -> None:
    """Collect garbage while the `modules` are still held, as Python does before it drops its own at exit.

    Otherwise a file that they opened lately would be finalised before its buffer, and lose what was written last.
    """
    gc.collect(1)


class UserModules:
    """While it is entered, the modules in `folder` can be imported, unless a library has the same name.

    On leaving they are taken out of `sys.modules` again, and entering once more brings the same ones back.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.modules: dict[str, ModuleType] = {}
        self._path = [str(folder)]
        """With the entries that the user's code has added to `sys.path`."""
        PathFinder.invalidate_caches()
        beside = {path.stem for path in folder.glob("*") if path.suffix == ".py" or path.is_dir()} & sys.modules.keys()
        self._shadowed = {name for name in beside if self._spec(name) and _location(sys.modules.get(name)) != folder}
        """The program's own modules that have a namesake in the folder."""
        self._lock = threading.Lock()
        self._depth = 0
        weakref.finalize(self, _let_go, self.modules)

    def _spec(self, name: str) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, [str(self._folder)])
        if spec is None or spec.loader is None or name in ("skerry", "__main__") or BuiltinImporter.find_spec(name):
            return None
        return None if PathFinder.find_spec(name, list(filter(is_library, sys.path))) else spec

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        """Find one of the user's modules, as a finder on `sys.meta_path` does.

        Args:
            name: The module's full name.
            path: Its package's `__path__`, or None for a top-level module.
            target: Not used.
        """
        if path is not None and not self._owns(name):
            return None
        spec = self._spec(name) if path is None else PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = FreshLoader(name, spec.loader.path)
        return spec

    def _owns(self, name: str) -> bool:
        location = _location(sys.modules.get(name.partition(".")[0]))
        is_ours = location in [Path(entry).resolve() for entry in self._path]
        return is_ours and not is_library(str(location)) and name.partition(".")[0] != "skerry"

    def __enter__(self) -> None:
        _turns.take(self._folder)
        try:
            self._install()
        except BaseException:
            _turns.release(self._folder)
            raise

    def __exit__(self, *exception: object) -> None:
        try:
            self._uninstall()
        finally:
            _turns.release(self._folder)

    def _install(self) -> None:
        with self._lock:
            self._depth += 1
            if self._depth > 1:
                return
            hidden = (
                [name for name in sys.modules if name.partition(".")[0] in self._shadowed] if self._shadowed else []
            )
            self._hidden = {name: sys.modules.pop(name) for name in (*hidden, *self.modules) if name in sys.modules}
            sys.modules.update(self.modules)
            self._module_count = len(sys.modules)
            self._outer_path = list(sys.path)
            sys.path.extend(self._path)
            sys.meta_path.insert(0, self)

    def _uninstall(self) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth:
                return
            sys.meta_path.remove(self)
            self._path += [entry for entry in sys.path if entry not in self._outer_path and entry not in self._path]
            sys.path[:] = self._outer_path
            if (added := len(sys.modules) - self._module_count) > 0:
                newest = itertools.islice(reversed(list(sys.modules)), added)
                self.modules |= {name: sys.modules[name] for name in newest if self._owns(name)}
            for name in self.modules:
                sys.modules.pop(name, None)
            sys.modules.update(self._hidden)

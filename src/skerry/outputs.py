"""Writing the small files that a user asks for: never over an existing one unasked, and never half of one."""

import os
import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from skerry.errors import InputError, StorageError

PathLike = str | os.PathLike[str]


def check_outputs(paths: Iterable[Path], overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse whatever would stop some files being written, so that it is known before the work is done.

    Args:
        paths: The files to be written.
        overwrite: Whether they may exist already.
        inputs: Files that must never be replaced.
    """
    sources = {os.path.realpath(path) for path in inputs}
    for path in paths:
        try:
            # From Python 3.14 `exists` hides every error, such as a name that is too long.
            with suppress(FileNotFoundError, NotADirectoryError):
                path.stat()
            folder = next(parent for parent in path.absolute().parents if parent.exists()) if path.name else path
            is_folder = path.is_dir()
            exists = path.exists()
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error
        if is_folder:
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if os.path.realpath(path) in sources:
            raise InputError(f"{path} is the input. Give the output another name.")
        if exists and not path.is_file():
            raise InputError(f"{path} is not an ordinary file. Give the output another name.")
        if exists and not overwrite:
            raise InputError(f"{path} exists. Give another name, or --overwrite to replace it.")
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"cannot write {path}: {folder} is {'read-only' if folder.is_dir() else 'not a folder'}.")


def write_outputs(contents: Mapping[Path, bytes], overwrite: bool) -> None:
    """Write the `contents` of each path, making any folders. If one is refused, none is written.

    A file that exists is refused unless `overwrite` is set.
    """
    check_outputs(contents, overwrite)
    for path, content in contents.items():
        target = path.resolve()
        draft = target.with_name(f".skerry-{secrets.token_hex(8)}")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(content)
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(f"cannot write {path}: {error.strerror}") from error

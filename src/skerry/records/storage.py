"""Files on disk: one writer at a time, replacement that is all or nothing, and failures in plain words."""

import fcntl
import io
import os
import struct
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import h5py

from skerry.errors import InputError, StorageError
from skerry.outputs import PathLike, check_outputs

_LOCK_PATIENCE = 3.0
_HEAP = b"GCOL\1\0\0\0"
_CACHE_BYTES = 256 << 10
_CACHE_BYTES_PER_POINT = 32  # The points' names are one entry of the cache, which every look-up needs.
_claims: dict[Path, object] = {}


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report an OSError within as a failure to write `path`."""
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"cannot write {path}: {error.strerror or error}. What was saved before is unharmed: "
            "remove the cause, then try again (a run goes on with --resume)."
        ) from error


def beside(path: Path, ending: str) -> Path:
    """The path of a companion file: `path`, a dot and this `ending`."""
    return path.with_name(f"{path.name}.{ending}")


def draft_of(path: Path) -> Path:
    """Where a new version of `path` is built before it takes that name."""
    return beside(path, "skerry-draft")


def output_path(output: PathLike) -> Path:
    """The absolute path of an `output`. A link is followed, so that its target is what is locked and replaced."""
    return Path(os.path.realpath(output)) if os.path.islink(output) else Path(output).absolute()  # noqa: PTH114


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse a `path` that cannot be a results file, or is one of the `inputs`. It may exist already."""
    check_outputs([path], True, inputs)
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {path.parent} does not exist. Create it, or choose another.")


def _taken(path: Path) -> InputError:
    return InputError(f"another run is writing {path}. Wait for it, or choose another file.")


def _lock(path: Path, marker: Path) -> int:
    give_up = time.monotonic() + _LOCK_PATIENCE
    while True:
        try:
            descriptor = os.open(marker, os.O_CREAT | os.O_RDWR, 0o666)
        except OSError as error:
            raise InputError(f"cannot write in {path.parent}: {error.strerror}. Choose another folder.") from error
        try:
            # Unlike flock, this kind is not passed on to the processes that a fitness function forks.
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            if time.monotonic() > give_up:
                os.close(descriptor)
                raise _taken(path) from None
        except OSError as error:
            os.close(descriptor)
            raise InputError(f"cannot lock {path}: {error.strerror}. Write to a file system that has locks.") from error
        else:
            if os.fstat(descriptor).st_nlink:  # Otherwise its last holder removed it while we waited.
                return descriptor
        os.close(descriptor)
        time.sleep(0.05)


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Be the only writer of `path`. The system drops the lock when its process ends, so a kill leaves none behind."""
    marker = beside(path.resolve(), "skerry-lock")
    with ExitStack() as stack:
        if _claims.setdefault(marker, stack) is not stack:  # The system's lock does not tell threads apart.
            raise _taken(path)
        stack.callback(_claims.pop, marker)
        stack.callback(os.close, _lock(path, marker))
        stack.callback(marker.unlink, missing_ok=True)
        draft_of(path).unlink(missing_ok=True)  # A kill may have left one.
        yield


def write_at(descriptor: int, data: memoryview, offset: int) -> None:
    """Write all of `data` at an `offset` in the file with this `descriptor`."""
    while data:
        written = os.pwrite(descriptor, data, offset)
        data = data[written:]
        offset += written


def synchronise(path: Path) -> None:
    """Flush the file or folder at `path` to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def put_in_place(draft: Path, path: Path) -> None:
    """Replace `path` with a finished `draft`, so that even a power cut leaves one or the other."""
    synchronise(draft)
    draft.replace(path)


def limit_cache(file: h5py.File, points: int) -> None:
    """Keep HDF5's cache for a `file` of so many `points` small: it counts bytes on disk, and takes many times that."""
    config = file.id.get_mdc_config()
    config.set_initial_size = True
    config.min_size = config.initial_size = config.max_size = _CACHE_BYTES + _CACHE_BYTES_PER_POINT * points
    file.id.set_mdc_config(config)


def _check_type(name: str, identifier: h5py.h5a.AttrID | h5py.h5d.DatasetID) -> None:
    """One flipped bit turns a string's type into a kind of sequence that crashes HDF5 when it is read."""
    if identifier.get_type().get_class() == h5py.h5t.VLEN:
        raise OSError(f"the type of {name} is garbled")


def attribute_of(group: h5py.Group, name: str) -> Any:
    """The value of the attribute `name` of a `group` that may be damaged."""
    _check_type(name, group.attrs.get_id(name))
    return group.attrs[name]


def member_id(group: h5py.Group, name: str) -> Any:
    """The low-level object of the member `name` of a `group` that may be damaged.

    A sweep has many small datasets, and making h5py's high-level object costs more than reading one.
    """
    identifier = h5py.h5o.open(group.id, name.encode())
    if isinstance(identifier, h5py.h5d.DatasetID):
        _check_type(name, identifier)
    return identifier


def high_level(identifier: Any) -> Any:
    """The dataset or the group that has this low-level `identifier`, for reading."""
    if isinstance(identifier, h5py.h5d.DatasetID):
        return h5py.Dataset(identifier, readonly=True)
    return h5py.Group(identifier)


def member_of(group: h5py.Group, name: str) -> Any:
    """The member `name` of a `group` that may be damaged."""
    return high_level(member_id(group, name))


def member_names(group: h5py.Group) -> list[str]:
    """The names in a `group`, in one pass. Iterating over it in h5py looks each name up anew."""
    names: list[bytes] = []
    group.id.links.iterate(names.append)
    return [name.decode(errors="surrogateescape") for name in names]


class HeapCheckingReader(io.BufferedReader):
    """HDF5 loops for ever over a heap of strings in which an entry has no length, as where a block was zeroed."""

    def readinto(self, buffer: Any) -> int:
        """Fill a `buffer` as usual, but raise an OSError if what is read begins a damaged heap."""
        start = self.tell()
        count = super().readinto(buffer)
        if (head := bytes(memoryview(buffer)[:16])).startswith(_HEAP):
            place = start + 16
            end = start + int.from_bytes(head[8:], "little")
            while place + 16 <= end and len(entry := os.pread(self.fileno(), 16, place)) == 16:
                number, length = struct.unpack("<H6xQ", entry)
                # Entry 0 is the free space, and counts its own header.
                if not 0 < (step := 16 + length + -length % 8 if number else length) <= end - place:
                    raise OSError("its text is garbled")
                place += step
        return count


class _DeferredErrorFile(io.FileIO):
    """HDF5 cannot close a file after a failed write, and crashes at exit. So the failure waits until it has closed."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        view = memoryview(data).cast("B")
        try:
            write_at(self.fileno(), view, self.tell())
        except OSError as error:
            self.failure = error
        self.seek(len(view), os.SEEK_CUR)
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            super().truncate(size)
        except OSError as error:
            self.failure = error
        return size or 0


@contextmanager
def hdf5_file(path: Path, *, new: bool) -> Iterator[h5py.File]:
    """Open the HDF5 file at `path` for writing, empty if `new`. A failed write is raised once it has closed."""
    with _DeferredErrorFile(path, "w+" if new else "r+") as stream:
        try:
            with h5py.File(stream, "w" if new else "r+") as file:
                yield file
        finally:
            if stream.failure:
                raise stream.failure

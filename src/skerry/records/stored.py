"""Reading a results file, finished or not, in pieces of bounded size, and refusing what is damaged."""

import io
import json
import os
import sys
import weakref
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import h5py
import numpy as np
from numpy.typing import NDArray

from skerry.display import counted
from skerry.errors import InputError, NewerFormatError, ResultsFileError
from skerry.experiment.point import Point, ProblemInfo
from skerry.experiment.resolution import assemble
from skerry.records.checksums import CHECKSUMS, PENDING, Checksums
from skerry.records.layout import ENDINGS, FORMAT, FORMAT_VERSION, OPTIONAL_COLUMNS
from skerry.records.storage import HeapCheckingReader, attribute_of, limit_cache, member_id, member_names, member_of

PIECE_BYTES = 16 << 20
_OPEN_POINTS = 2


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report whatever goes wrong within as damage to the file at `path`."""
    try:
        yield
    except InputError:
        raise
    except (OSError, KeyError, ValueError, RuntimeError, TypeError, OverflowError) as error:
        raise ResultsFileError(f"{path} is damaged or is not a skerry results file: {error}") from error


class _OpenPoint:
    """A point's HDF5 objects. They take far more memory than its summary, so only the latest few are kept."""

    def __init__(self, file: h5py.File, has_checksums: bool, index: int) -> None:
        self.group = member_of(file, f"points/{index}")
        self.datasets: dict[str, h5py.Dataset | NDArray[Any]] = {}
        self._has_checksums = has_checksums

    @cached_property
    def checksums(self) -> Checksums | None:
        return Checksums(self.group) if self._has_checksums else None

    @cached_property
    def names(self) -> frozenset[str]:
        """A member that has been lost is refused by the checksums, and not taken to be absent."""
        return self.checksums.names if self.checksums else frozenset(member_names(self.group))


class _Handle:
    """Holds the file open for as long as anything reads from it, even if a run replaces or removes it.

    HDF5 reads through a Python file, so it takes no lock that could disturb a run.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            stream = HeapCheckingReader(io.FileIO(path))
        except OSError as error:
            raise ResultsFileError(f"cannot read {path}: {error.strerror}") from error
        opened: list[Any] = [stream]
        self.close = weakref.finalize(self, lambda: [each.close() for each in reversed(opened)])
        if path.suffix.lower() in (".toml", ".tsp", ".atsp") and not h5py.is_hdf5(path):
            raise ResultsFileError(f"{path} is not a results file. `skerry run {path}` writes one.")
        with reading(path):
            self.file = h5py.File(stream, "r")
            opened.append(self.file)
            self._check_format()
            # `complete` is a bool only in files from before checksums, so a newer file cannot lose them unnoticed.
            expects_checksums = CHECKSUMS in self.file or not isinstance(attribute_of(self.file, "complete"), np.bool_)
            self.pending = expects_checksums and bytes(member_of(self.file, CHECKSUMS)[()]).startswith(PENDING)
        self.has_checksums = expects_checksums and not self.pending
        self.open_point = lru_cache(_OPEN_POINTS)(partial(_OpenPoint, self.file, self.has_checksums))

    def _check_format(self) -> None:
        if "format" not in self.file.attrs or str(attribute_of(self.file, "format")) != FORMAT:
            raise ResultsFileError(f"{self.path} is an HDF5 file, but not a skerry results file")
        if (version := attribute_of(self.file, "format_version")) > FORMAT_VERSION:
            raise NewerFormatError(
                f"{self.path} has format {version}, and this skerry reads up to {FORMAT_VERSION}: upgrade skerry"
            )


class StoredPoint:
    """What was recorded of point `index` in the file that `handle` holds open.

    Index it by a dataset's name to get the whole array.
    """

    def __init__(self, handle: _Handle, index: int) -> None:
        self.index = index
        self.path = handle.path
        self._handle = handle
        self._checked: tuple[str, ...] = ()

    @property
    def group(self) -> h5py.Group:
        """The point's HDF5 group. What is read straight from it is not held against the checksums."""
        with reading(self.path):
            return self._handle.open_point(self.index).group

    def _dataset(self, name: str) -> h5py.Dataset | NDArray[Any]:
        """In a complete file, the first use of a dataset checks all of it."""
        with reading(self.path):
            opened = self._handle.open_point(self.index)
            if name not in opened.datasets:
                if opened.checksums and name not in self._checked:
                    opened.datasets[name] = opened.checksums.checked(name)
                    self._checked += (name,)
                else:
                    opened.datasets[name] = member_of(opened.group, name)
            return opened.datasets[name]

    def _resolved(self) -> str | bytes:
        return bytes(self._dataset("resolved")[()])

    @cached_property
    def point(self) -> Point:
        with reading(self.path):
            stored = json.loads(self._resolved())
            # All points have the same keys, which would otherwise be much of a large sweep's memory.
            settings = {sys.intern(key): value for key, value in stored["settings"].items()}
            point = assemble(settings, ProblemInfo.from_json(stored["problem"]), tuple(stored["steered"]))
            return replace(point, optional_columns=frozenset(filter(self.__contains__, OPTIONAL_COLUMNS)))

    @cached_property
    def finished(self) -> NDArray[np.bool_]:
        """Which replicates are whole. It is read once, so that a running job cannot change it between two passes."""
        return self["finished"].astype(bool)

    @cached_property
    def replicates(self) -> range:
        """The numbers of the replicates that the file has allocated: all of them, except in a job array's part."""
        with reading(self.path):
            first = int(attribute_of(self.group, "first_replicate"))
            return range(first, first + len(self._dataset("finished")))

    @cached_property
    def epochs(self) -> int:
        """The length of the epoch axis."""
        with reading(self.path):
            return len(self._dataset("epoch"))

    def __contains__(self, name: str) -> bool:
        with reading(self.path):
            return name in self._handle.open_point(self.index).names

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self:
            raise KeyError(f"point {self.index} has no dataset {name!r}; it has {', '.join(self.group)}")
        return self.read(name, ...)

    def read(self, name: str, selection: Any) -> NDArray[Any]:
        """The part of the dataset `name` that `selection`, an index as h5py takes it, picks out."""
        with reading(self.path):
            dataset = self._dataset(name)
            values = np.asarray(dataset[selection])
            return values.copy() if isinstance(dataset, np.ndarray) else values  # The caller may write in it.

    def form(self, name: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
        """The shape and the type of the dataset `name`, without reading it."""
        with reading(self.path):
            identifier = member_id(self.group, name)
            return identifier.shape, identifier.dtype

    def nbytes(self, name: str) -> int:
        """The size of the dataset `name`."""
        with reading(self.path):
            return int(self._dataset(name).nbytes)

    def spans(self, *names: str) -> Iterator[slice]:
        """Runs of rows that together cover the replicates, each small enough to read the datasets `names` at once."""
        count = len(self.replicates)
        total = sum(map(self.nbytes, names))
        step = max(1, PIECE_BYTES * count // max(1, total))
        return (slice(start, min(start + step, count)) for start in range(0, count, step))

    def begun(self, rows: slice) -> NDArray[np.bool_]:
        """Which replicates in these `rows` have any data. All the datasets of the others are still zeros."""
        return np.asarray(self.read("stop_reason", rows) != b"")

    def pieces(self, *names: str) -> Iterator[dict[str, NDArray[Any]]]:
        """The datasets `names`, a run of finished replicates at a time."""
        for rows in self.spans(*names):
            wanted = self.finished[rows]
            if wanted.any():
                keep = slice(None) if wanted.all() else wanted
                yield {name: self.read(name, rows)[keep] for name in names}

    @property
    def run_id(self) -> str:
        """The identifier of its file."""
        with reading(self.path):
            return str(attribute_of(self._handle.file, "run_id"))

    @property
    def has_history(self) -> bool:
        return "history_order" in self

    @property
    def has_endings(self) -> bool:
        with reading(self.path):
            return f"{ENDINGS}/{self.index}" in self._handle.file

    def endings(self) -> bytes:
        """The file's private bytes for the point. They have checksums of their own, and a run can do without them."""
        with suppress(ResultsFileError, MemoryError), reading(self.path):
            return bytes(member_of(self._handle.file, f"{ENDINGS}/{self.index}")[()].data)
        return b""

    def __repr__(self) -> str:
        return f"<point {self.index}: {self.finished.sum():,} of {len(self.replicates):,} replicates finished>"


@contextmanager
def stored_points(path: Path) -> Iterator[list[StoredPoint]]:
    """The points of the file at `path`, for its own writer, which has no need to read the root again."""
    handle = _Handle(path)
    try:
        with reading(path):
            count = len(handle.file["points"])
            limit_cache(handle.file, count)
        yield [StoredPoint(handle, index) for index in range(count)]
    finally:
        handle.close()


@contextmanager
def stored_point(path: Path, index: int) -> Iterator[StoredPoint]:
    """The point with this `index` in the file at `path`, without reading the root."""
    with closing(_Handle(path)) as handle:
        yield StoredPoint(handle, index)


Record = TypeVar("Record", bound=StoredPoint)


class StoredResults(Generic[Record]):
    """The results file at `path`: its provenance, and a `record_type` for each point of the sweep."""

    def __init__(self, path: str | os.PathLike[str], record_type: type[Record]) -> None:
        self.path = Path(path)
        self._handle = _Handle(self.path)
        if self._handle.has_checksums:
            # HDF5 read the attributes before the checksums, and a run may have completed the file in between.
            self._handle.close()
            self._handle = _Handle(self.path)
        file = self._handle.file
        with reading(self.path):
            limit_cache(file, 0)
            checked = {}
            if self._handle.has_checksums:
                checksums = Checksums(file)
                checked = checksums.attributes
                for name in checksums.members:
                    checksums.checked(name)
            stored = {name: checked[name] if name in checked else attribute_of(file, name) for name in file.attrs}
            attributes = {name: one.item() if isinstance(one, np.generic) else one for name, one in stored.items()}
            self.complete = bool(attributes["complete"]) and not self._handle.pending
            self.provenance: Mapping[str, Any] = attributes | {"complete": self.complete}
            """The root's attributes: format, seed, stream version, library versions and so on."""
            self.experiment: str = member_of(file, "experiment")[()].decode()
            """The experiment as it was typed."""
            self.overrides: Mapping[str, Any] = json.loads(member_of(file, "overrides")[()])
            self.swept: tuple[str, ...] = tuple(json.loads(member_of(file, "swept")[()]))
            """The keys that differ from point to point."""
            self.points = tuple(record_type(self._handle, index) for index in range(len(file["points"])))
            limit_cache(file, len(self.points))

    def close(self) -> None:
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "complete" if self.complete else "incomplete"
        return f"<Results {self.path}: {counted(len(self.points), 'point')}, {state}>"

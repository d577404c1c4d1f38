"""Reading a results file, finished or not, in pieces of bounded size."""

from __future__ import annotations

import io
import json
import os
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np
from numpy.typing import NDArray

from skerry.errors import InputError, NewerFormatError, ResultsFileError
from skerry.experiment.point import Facts, Point
from skerry.experiment.resolution import assemble
from skerry.records.layout import FORMAT, FORMAT_VERSION
from skerry.records.storage import WaryReader

if TYPE_CHECKING:
    import pandas
    import xarray

PIECE_BYTES = 16 << 20


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, KeyError, ValueError, RuntimeError, TypeError, OverflowError) as error:
        raise ResultsFileError(f"{path} is damaged or is not a skerry results file: {error}") from error


class PointRecord:
    """What was recorded of one point of the sweep. Index it by a dataset's name to get the whole array."""

    def __init__(self, path: Path, file: h5py.File, index: int, keep_open: object) -> None:
        self.index, self._path, self._file, self._keep_open = index, path, file, keep_open

    @cached_property
    def group(self) -> h5py.Group:
        with reading(self._path):
            return self._file[f"points/{self.index}"]

    @cached_property
    def point(self) -> Point:
        with reading(self._path):
            stored = json.loads(self.group["resolved"][()])
            return assemble(stored["settings"], Facts.from_json(stored["problem"]), tuple(stored["steered"]))

    @cached_property
    def finished(self) -> NDArray[np.bool_]:
        """Which replicates are whole. It is read once, so that a running job cannot change it between two passes."""
        return self["finished"].astype(bool)

    @cached_property
    def replicates(self) -> range:
        """The numbers of the replicates that the file has room for: all of them, except in a job array's part."""
        with reading(self._path):
            first = int(self.group.attrs["first_replicate"])
            return range(first, first + len(self.group["finished"]))

    @cached_property
    def epochs(self) -> int:
        """The length of the epoch axis."""
        with reading(self._path):
            return len(self.group["epoch"])

    def __contains__(self, name: str) -> bool:
        return name in self.group

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self:
            raise KeyError(f"point {self.index} has no dataset {name!r}; it has {', '.join(self.group)}")
        return self.read(name, ...)

    def read(self, name: str, selection: Any) -> NDArray[Any]:
        with reading(self._path):
            return np.asarray(self.group[name][selection])

    def spans(self, *names: str) -> Iterator[slice]:
        """Runs of rows that together cover the replicates, each small enough to read the named datasets at once."""
        count = len(self.replicates)
        with reading(self._path):
            total = sum(self.group[name].nbytes for name in names)
        step = max(1, PIECE_BYTES * count // max(1, total))
        return (slice(start, min(start + step, count)) for start in range(0, count, step))

    def begun(self, rows: slice) -> NDArray[np.bool_]:
        """Which of these replicates have been heard of. All the datasets of the others are still zeros."""
        return np.asarray(self.read("stop_reason", rows) != b"")

    def pieces(self, *names: str) -> Iterator[dict[str, NDArray[Any]]]:
        """The named datasets, a run of finished replicates at a time."""
        for rows in self.spans(*names):
            wanted = self.finished[rows]
            if wanted.any():
                keep = slice(None) if wanted.all() else wanted
                yield {name: self.read(name, rows)[keep] for name in names}

    def to_xarray(self) -> xarray.Dataset:
        """Every dataset, in memory, with named dimensions. Epochs that have not been run yet are NaN."""
        from skerry.records.frames import to_xarray

        return to_xarray(self)

    def __repr__(self) -> str:
        return f"<point {self.index}: {self.finished.sum():,} of {len(self.replicates):,} replicates finished>"


class _Handle:
    """Holds the file open for as long as anything reads from it, even if a run replaces or removes it.

    HDF5 reads through a Python file, so it takes no lock that could disturb a run.
    """

    def __init__(self, path: Path) -> None:
        try:
            stream = WaryReader(io.FileIO(path))
        except OSError as error:
            raise ResultsFileError(f"cannot read {path}: {error.strerror}") from error
        opened: list[Any] = [stream]
        self.close = weakref.finalize(self, lambda: [each.close() for each in reversed(opened)])
        with reading(path):
            self.file = h5py.File(stream, "r")
        opened.append(self.file)


class Results:
    """A results file: its provenance, and a record for each point of the sweep."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._handle = _Handle(self.path)
        file = self._handle.file
        with reading(self.path):
            if str(file.attrs.get("format")) != FORMAT:
                raise ResultsFileError(f"{self.path} is an HDF5 file, but not a skerry results file")
            if (version := file.attrs["format_version"]) > FORMAT_VERSION:
                raise NewerFormatError(
                    f"{self.path} has format {version}, and this skerry reads up to {FORMAT_VERSION}: upgrade skerry"
                )
            self.complete = bool(file.attrs["complete"])
            self.provenance: Mapping[str, Any] = {
                name: value.item() if isinstance(value, np.generic) else value for name, value in file.attrs.items()
            }
            """The root's attributes: format, seed, stream version, library versions and so on."""
            self.experiment: str = file["experiment"][()].decode()
            """The experiment as it was typed."""
            self.overrides: Mapping[str, Any] = json.loads(file["overrides"][()])
            self.swept: tuple[str, ...] = tuple(json.loads(file["swept"][()]))
            """The keys that differ from point to point."""
            self.points = tuple(PointRecord(self.path, file, i, self._handle) for i in range(len(file["points"])))

    def to_pandas(self, points: Sequence[int] | None = None) -> pandas.DataFrame:
        """A tidy table: a row for each point, replicate, epoch and deme, with the swept settings as columns.

        `repeated` marks the rows after a replicate's early end. A replicate in progress has the epochs it has run.
        """
        from skerry.records.frames import to_pandas

        return to_pandas(self, points)

    def _repr_html_(self) -> str:
        from skerry.records.summary import show

        return show(self)._repr_html_()

    def close(self) -> None:
        self._handle.close()

    def __enter__(self) -> Results:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Results {self.path}: {len(self.points)} point(s), {'complete' if self.complete else 'incomplete'}>"


ResultsSource = Results | str | os.PathLike[str]


def open_results(source: ResultsSource) -> Results:
    """Open a results file for reading. It may be incomplete, or still being written."""
    return source if isinstance(source, Results) else Results(source)

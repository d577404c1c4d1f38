"""Laying out a results file: all its metadata, and space for all its data.

Datasets are contiguous and allocated at once, so writing data never touches HDF5's own structures, and no kill can
leave them half changed. What has not been written yet takes no disk space.
"""

import json
import platform
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from skerry.experiment.point import Point
from skerry.jit.streams import STREAM_VERSION
from skerry.records.checksums import CHECKSUMS, PENDING, checksum_bytes
from skerry.records.layout import ENDINGS, FORMAT, FORMAT_VERSION, Arrays, columns, extents, history_columns
from skerry.records.storage import hdf5_file, limit_cache
from skerry.version import __version__

Offsets = dict[str, int]
"""Where each dataset of a point begins in the file."""
_COORDINATES_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Header:
    """What the root of a file says."""

    experiment: str
    overrides: Mapping[str, Any]
    swept: Sequence[str]
    provenance: Mapping[str, Any]


@dataclass(frozen=True)
class Allocation:
    """The part of a point that a file holds."""

    point: Point
    replicates: range
    epochs: int


def new_run_id() -> str:
    """A random identifier, which ties checkpoints to their results file."""
    return secrets.token_hex(8)


def new_identity(points: Sequence[Point]) -> dict[str, Any]:
    """The root attributes that are new whenever a file's `points` are."""
    hashes = dict.fromkeys(point.problem.source_hash for point in points if point.problem.source_hash)
    return {"seed": points[0].seed, "source_sha256": " ".join(hashes), "run_id": new_run_id()}


@cache
def _library_versions() -> dict[str, str]:
    return {f"{library}_version": version(library) for library in ("numpy", "numba", "h5py", "mpi4py")}


def new_provenance(points: Sequence[Point], part: str, ranks: int, mpi: str) -> dict[str, Any]:
    """The root attributes of a new results file.

    Args:
        points: The experiment's points.
        part: Which part of a job array it is, as "I/N".
        ranks: The number of ranks.
        mpi: The MPI library's name and version.
    """
    return {
        **new_identity(points),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "host": platform.node(),
        "seconds": 0.0,
        "skerry_version": __version__,
        "python_version": platform.python_version(),
        "hdf5_version": h5py.version.hdf5_version,
        **_library_versions(),
        "stream_version": STREAM_VERSION,
        "part": part,
        "ranks": ranks,
        "mpi_library": mpi,
    }


def root_attributes(header: Header) -> dict[str, Any]:
    """The root attributes of a file with this `header`, apart from `complete`."""
    return {**header.provenance, "format": FORMAT, "format_version": FORMAT_VERSION}


def resolved_text(point: Point) -> str:
    """A `point` as a file stores it."""
    return json.dumps({"settings": point.settings, "problem": point.problem.to_json(), "steered": point.steered})


def _allocate(group: h5py.Group, name: str, shape: tuple[int, ...], dtype: str) -> h5py.Dataset:
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    properties.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    kind = h5py.h5t.py_create(np.dtype(dtype))
    space = h5py.h5s.create_simple(shape)
    return h5py.Dataset(h5py.h5d.create(group.id, name.encode(), kind, space, properties))


def _lay_out_point(group: h5py.Group, allocation: Allocation, history: Arrays) -> Offsets:
    point = allocation.point
    lengths = extents(allocation.point, len(allocation.replicates), allocation.epochs)
    lengths["call"] = len(history.get("history_order", ()))
    scales = {}

    def scale(dimension: str) -> Any:
        if dimension not in scales:
            length = lengths[dimension]
            first = {"replicate": allocation.replicates.start, "epoch": 1}.get(dimension, 0)
            numbers = scales[dimension] = _allocate(group, dimension, (length,), "<i4")
            for start in range(0, length, _COORDINATES_AT_ONCE):
                stop = min(start + _COORDINATES_AT_ONCE, length)
                numbers[start:stop] = np.arange(first + start, first + stop, dtype=np.int32)
            h5py.h5ds.set_scale(numbers.id, dimension.encode())
        return scales[dimension].id

    def add(name: str, dimensions: tuple[str, ...], dtype: str) -> h5py.Dataset:
        dataset = _allocate(group, name, tuple(lengths[dimension] for dimension in dimensions), dtype)
        for axis, dimension in enumerate(dimensions):
            h5py.h5ds.attach_scale(dataset.id, scale(dimension), axis)
            h5py.h5ds.set_label(dataset.id, axis, dimension.encode())
        return dataset

    group.attrs["first_replicate"] = allocation.replicates.start
    group["resolved"] = resolved_text(point)
    if len(point.migration.edges):
        for name, demes in zip(("edge_from", "edge_to"), point.migration.edges.T, strict=True):
            add(name, ("edge",), "<i4")[...] = demes
    offsets = {}
    for name, column in columns(point).items():
        dataset = add(name, ("replicate", *column.dimensions), column.dtype)
        dataset.attrs["long_name"] = np.bytes_(column.description)
        offsets[name] = dataset.id.get_offset()
    for name, column in history_columns(point).items() if history else ():
        dataset = add(name, ("call", *column.dimensions), column.dtype)
        dataset.attrs["long_name"] = np.bytes_(column.description)
        dataset[...] = history[name].astype(column.dtype)
    offsets[CHECKSUMS] = _allocate(group, CHECKSUMS, (), f"S{checksum_bytes(group)}").id.get_offset()
    return offsets


def lay_out(
    path: Path, header: Header, allocations: Sequence[Allocation], appendix: Callable[[int], tuple[Arrays, bytes]]
) -> list[Offsets]:
    """Make a file, and give the offsets of its datasets.

    Args:
        path: Where to make it.
        header: What its root says.
        allocations: The part of each point that it holds.
        appendix: Gives a point's history and endings, which are written at once.
    """
    with hdf5_file(path, new=True) as file:
        limit_cache(file, len(allocations))
        file.attrs.update(root_attributes(header))
        file.attrs["complete"] = np.int8(0)  # A bool would be stored as an enum, which netCDF readers skip.
        file["experiment"] = header.experiment
        file["overrides"] = json.dumps(header.overrides)
        file["swept"] = json.dumps(header.swept)
        points = file.create_group("points")
        offsets = []
        for index, allocation in enumerate(allocations):
            history, endings = appendix(index)
            offsets.append(_lay_out_point(points.create_group(str(index)), allocation, history))
            if endings:
                file[f"{ENDINGS}/{index}"] = np.frombuffer(endings, np.uint8)
        file[CHECKSUMS] = np.array(PENDING, f"S{checksum_bytes(file)}")
        return offsets

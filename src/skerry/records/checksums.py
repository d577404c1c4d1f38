"""The checksums of a complete file. The root and each point have a `checksums` member for their own contents.

They are taken of values as HDF5 gives them, not of the file's bytes, so they hold for a compressed copy too.
"""

import json
import math
import zlib
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from skerry.records.storage import attribute_of, high_level, member_id, member_names, member_of

CHECKSUMS = "checksums"
PENDING = b"pending"
"""How the root's checksums begin until the file is complete. Damage can leave zeros, but not this."""
_BLOCK_BYTES = 4 << 20
_SMALL_BYTES = 256 << 10
"""A dataset up to this size is kept in memory once it has been checked. An open point has about twenty."""
_ENTRY_BYTES = len('"@":"01234567 01234567",')


def _crc(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='surrogateescape')):08x}"


def _blocks(shape: tuple[int, ...], itemsize: int) -> Iterator[tuple[int | slice, ...]]:
    """Selections of bounded size that cover an array in C order, even if one row of it is huge."""
    if math.prod(shape) * itemsize <= _BLOCK_BYTES:
        yield ()
    elif step := _BLOCK_BYTES // (math.prod(shape[1:]) * itemsize):
        yield from ((slice(start, start + step),) for start in range(0, shape[0], step))
    else:
        yield from ((row, *rest) for row in range(shape[0]) for rest in _blocks(shape[1:], itemsize))


class _Dataset:
    """The dataset with this low-level `identifier`, at this `path` in its file."""

    def __init__(self, identifier: h5py.h5d.DatasetID, path: str) -> None:
        self._identifier = identifier
        self._shape = identifier.shape
        self._dtype = identifier.dtype
        self.form_checksum = _crc(f"{path} {self._dtype.str} {list(self._shape)}")

    def contents(self) -> NDArray[Any] | h5py.Dataset:
        """The values if they are few, and otherwise the object that reads them."""
        if not self._shape or math.prod(self._shape) * self._dtype.itemsize > _SMALL_BYTES:
            return high_level(self._identifier)
        values = np.empty(self._shape, self._dtype)
        self._identifier.read(h5py.h5s.ALL, h5py.h5s.ALL, values)
        return values


def _of_values(contents: Any) -> str:
    crc = 0
    for block in _blocks(contents.shape, contents.dtype.itemsize):
        crc = zlib.crc32(contents[block], crc)
    return f"{crc:08x}"


def _of_attribute(value: Any) -> str:
    return _crc(str(np.asarray(value).tolist()))


def checksum_bytes(group: h5py.Group) -> int:
    """The most bytes that `checksums_of` can give for a `group` that has all its other members."""
    names = [*member_names(group), *group.attrs]
    return 2 + sum(len(json.dumps(name)) + _ENTRY_BYTES for name in names if name != CHECKSUMS)


def can_hold_checksums(group: h5py.Group) -> bool:
    """False for a `group` from before checksums, or one to which a user has added since it was laid out."""
    return CHECKSUMS in group and group[CHECKSUMS].dtype.itemsize >= checksum_bytes(group)


def checksums_of(group: h5py.Group) -> bytes:
    """The text of a `group`'s `checksums`. Of a group within it, only the number of members is taken."""
    entries = {f"@{name}": _of_attribute(value) for name, value in group.attrs.items()}
    folder = group.name.rstrip("/")
    for name in member_names(group):
        if isinstance(member := h5py.h5o.open(group.id, name.encode()), h5py.h5g.GroupID):
            entries[name] = _of_attribute(len(member))
        elif name != CHECKSUMS:
            dataset = _Dataset(member, f"{folder}/{name}")
            entries[name] = f"{dataset.form_checksum} {_of_values(dataset.contents())}"
    return json.dumps(entries, separators=(",", ":")).encode()


class ChecksumError(ValueError):
    """The member or attribute at `path` is not as it was when the file was completed."""

    def __init__(self, path: str) -> None:
        super().__init__(f"{path} does not match its checksum")


class Checksums:
    """The stored checksums of a `group`. Its attributes are checked at once, and its members by `checked`."""

    def __init__(self, group: h5py.Group) -> None:
        self._group = group
        self._folder = group.name.rstrip("/")
        entries = dict(json.loads(member_of(group, CHECKSUMS)[()]))
        self.members: dict[str, str] = {name: str(crc) for name, crc in entries.items() if not name.startswith("@")}
        self.attributes = {name[1:]: attribute_of(group, name[1:]) for name in entries if name not in self.members}
        for name, value in self.attributes.items():
            if _of_attribute(value) != entries[f"@{name}"]:
                raise ChecksumError(f"{self._folder}/@{name}")
        self.names = frozenset(member_names(group))
        """The names of all its members, with or without a checksum."""
        if missing := self.members.keys() - self.names:
            raise ValueError(f"{group.name} has lost {', '.join(sorted(missing))}")

    def checked(self, name: str) -> Any:
        """The member `name`, which is refused unless it is intact. One that a user added has no checksum.

        A small dataset comes as an array, since checking it has read it.
        """
        member = member_id(self._group, name)
        if name not in self.members:
            return high_level(member)
        path = f"{self._folder}/{name}"
        if isinstance(member, h5py.h5d.DatasetID):
            form, _, values = self.members[name].partition(" ")
            dataset = _Dataset(member, path)
            # The form comes first, because a damaged shape may be too large ever to read.
            if dataset.form_checksum == form and _of_values(contents := dataset.contents()) == values:
                return contents
        elif _of_attribute(len(member)) == self.members[name]:
            return high_level(member)
        raise ChecksumError(path)

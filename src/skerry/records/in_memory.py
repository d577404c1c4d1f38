"""Results that lie in arrays, and are read just as a file is. They make a file only for what arrays cannot give."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py

from skerry.experiment.history import Rows
from skerry.records.appendix import Appendix
from skerry.records.layout import COLUMNS, Arrays
from skerry.records.reader import PointRecord, Results
from skerry.records.skeleton import Allocation, Header, resolved_text, root_attributes


class Contents:
    """All that a file would hold.

    Args:
        header: What its root would say.
        allocations: The part of each point that it has.
        arrays: Each point's columns.
        appendix: It has the history of calls.
        save: Writes such contents to a temporary file, and opens that.
    """

    def __init__(
        self,
        header: Header,
        allocations: Sequence[Allocation],
        arrays: Sequence[Arrays],
        appendix: Appendix,
        save: Callable[["Contents"], Results],
    ) -> None:
        self.header = header
        self.allocations = allocations
        self.arrays = arrays
        self.appendix = appendix
        self._save = save
        self.name = Path(f"temporary-{header.provenance['run_id'][:8]}")
        """What messages and labels call them. No file has this name."""

    @cached_property
    def file(self) -> Results:
        return self._save(self)

    def records(self) -> tuple[PointRecord, ...]:
        """A record of each point."""
        return tuple(_PointInMemory(self, index) for index in range(len(self.arrays)))


class _PointInMemory(PointRecord):
    def __init__(self, contents: Contents, index: int) -> None:
        self.index = index
        self.path = contents.name
        self._contents = contents
        self._arrays = contents.arrays[index]
        self.replicates = contents.allocations[index].replicates
        self.epochs = contents.allocations[index].epochs

    @property
    def _in_file(self) -> PointRecord:
        return self._contents.file.points[self.index]

    @property
    def group(self) -> h5py.Group:
        return self._in_file.group

    def _dataset(self, name: str) -> Any:
        return self._arrays[name] if name in COLUMNS else self._in_file._dataset(name)

    def _resolved(self) -> str:
        return resolved_text(self._contents.allocations[self.index].point)

    @property
    def has_history(self) -> bool:
        return self.index in self._contents.appendix.calls.points

    def _calls(self) -> Rows:
        return self._contents.appendix.calls.all_rows(self.index)

    def __contains__(self, name: str) -> bool:
        return name in (self._arrays if name in COLUMNS else self._in_file)


class ResultsInMemory(Results):
    """The results that have these `contents`."""

    def __init__(self, contents: Contents) -> None:
        header = contents.header
        self.path = contents.name
        self.complete = all(arrays["finished"].all() for arrays in contents.arrays)
        self.provenance = dict(sorted({**root_attributes(header), "complete": self.complete}.items()))
        self.experiment = header.experiment
        self.overrides = json.loads(json.dumps(header.overrides))
        self.swept = tuple(header.swept)
        self.points = contents.records()
        self._contents = contents

    def close(self) -> None:
        if "file" in vars(self._contents):
            self._contents.file.close()

"""The states in which replicates ended, from which a run with wider limits goes on.

Like a checkpoint, an ending only saves time. Its form is private, and its scratch words may depend on the ranks.
"""

import json
import zlib
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from skerry.records.journal import Journal, framed, side_folder, unframed
from skerry.records.layout import Arrays
from skerry.records.stored import StoredPoint, stored_point
from skerry.records.zero_runs import SparseCopy, read_sparse


class SavedState(NamedTuple):
    """A checkpoint or an ending of some `replicates`, as `Archipelago.snapshot` gives it."""

    replicates: range
    by_deme: Arrays
    shared: Arrays


def endings_path(results: Path, run_id: str) -> Path:
    """The journal of the endings of the run that has these `results` and this `run_id`."""
    return side_folder(results) / f"{run_id}.endings"


def packed(ending: SavedState, state_version: str) -> bytes:
    """An `ending` from an engine of this `state_version`: a line of JSON, and then its arrays, compressed."""
    replicates, *groups = ending
    copies = [{name: SparseCopy(array) for name, array in arrays.items()} for arrays in groups]
    forms = [{name: copy.form for name, copy in group.items()} for group in copies]
    line = json.dumps([state_version, replicates.start, replicates.stop, forms])
    data = b"".join(copy.data for group in copies for copy in group.values())
    return line.encode() + b"\n" + zlib.compress(data, 1)


def unpacked(records: Iterable[bytes], state_version: str) -> Iterator[SavedState]:
    """The endings in those of some `packed` `records` that an engine of this `state_version` can use."""
    for record in records:
        line, _, compressed = record.partition(b"\n")
        version, start, stop, forms = json.loads(line)
        if version == state_version:
            data = BytesIO(zlib.decompress(compressed))
            by_deme, shared = ({name: read_sparse(form, data) for name, form in group.items()} for group in forms)
            yield SavedState(range(start, stop), by_deme, shared)


def filed_endings(record: StoredPoint) -> list[bytes]:
    """The `packed` endings that a file has with a point's `record`, as far as they are undamaged."""
    return [ending for _, ending in unframed(BytesIO(record.endings()))]


class EndingJournal(Journal):
    """The `packed` endings of a run: those in its journal, and those in the results file.

    Args:
        path: The journal's file, or None to keep it in memory.
        results: The results file.
        filed: The points that had endings in the results file when it was opened.
    """

    def __init__(self, path: Path | None, results: Path, filed: Iterable[int] = ()) -> None:
        super().__init__(path)
        self._results = results
        self._filed = set(filed)

    def all_records(self, point: int) -> list[bytes]:
        """The distinct endings of a `point`."""
        endings = self.read(point)
        if point in self._filed:
            with stored_point(self._results, point) as record:
                endings = filed_endings(record) + endings
        # A replicate that ran again after a kill has ended twice, with the same first line.
        return list({ending[: ending.index(b"\n")]: ending for ending in endings}.values())

    def blob(self, point: int) -> bytes:
        """The endings of a `point`, as a results file stores them."""
        return b"".join(framed(0, ending) for ending in self.all_records(point))

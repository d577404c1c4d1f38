"""Writing results so that a kill at any moment leaves a file that opens, and whose `finished` marks are true.

Data go straight to their places in the skeleton. A thread then flushes them to the disk and only afterwards sets the
marks. Any change of shape is made in a new file, which then takes the old one's name.

Results that need not outlast the process stay in memory while they are small.
"""

import os
import shutil
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skerry.errors import StorageError
from skerry.records.allocation import Usage, check_space, file_bytes, grown, trimmed
from skerry.records.appendix import Appendix
from skerry.records.checksums import CHECKSUMS, PENDING, can_hold_checksums, checksums_of
from skerry.records.in_memory import Contents, ResultsInMemory
from skerry.records.layout import COLUMNS, Arrays, columns
from skerry.records.raw import FileWriter, MemoryWriter, RawWriter
from skerry.records.reader import PointRecord, Results
from skerry.records.skeleton import Allocation, Header, Offsets, lay_out
from skerry.records.storage import draft_of, hdf5_file, put_in_place, synchronise, write_at, writing
from skerry.records.stored import PIECE_BYTES, StoredPoint, stored_points

_COMMIT_BYTES = 8 << 20
_COMMIT_SECONDS = 1.0
MOST_IN_MEMORY = PIECE_BYTES
"""In bytes. Copying a file takes as much at once."""


class Writer:
    """The one writer of a results file. Make it with `create` or `reopen`, while the path is `claimed`."""

    def __init__(
        self, path: Path, header: Header, appendix: Appendix, *, durable: bool = True, interval: float = _COMMIT_SECONDS
    ) -> None:
        """Prepare to write, without touching the file yet.

        Args:
            path: The results file.
            header: What its root is to say.
            appendix: The history and the endings that it is to have. Closing the writer closes this too.
            durable: False for temporary results, which nothing reads before `close`. Only large ones go to the file.
            interval: The most seconds between two commits.
        """
        self.path = path
        self.header = header
        self.appendix = appendix
        self._durable = durable
        self._started = time.monotonic()
        self._raw: RawWriter
        self._marks: deque[tuple[int, int, NDArray[np.bool_]]] = deque()
        self._actions: deque[Callable[[], None]] = deque()
        self._lock = threading.RLock()
        self._closing = False
        self._wake = threading.Event()
        self._unflushed = 0
        self._failure: StorageError | None = None
        self._grown: deque[int] = deque(maxlen=2)
        """The last two points that outgrew their allocation."""
        self._thread = threading.Thread(
            target=self._keep_committing, args=(min(interval, _COMMIT_SECONDS),), daemon=True
        )

    def create(self, allocations: Sequence[Allocation], records: Iterable[StoredPoint] = ()) -> "Writer":
        """Make a file with these `allocations`, and copy the `records` into it. An old file goes once it is whole."""
        self._rebuild(allocations, records, is_copy=False)
        if self._durable:
            self._thread.start()
        return self

    def rewrite(self, allocations: Sequence[Allocation], records: Iterable[StoredPoint]) -> None:
        """Replace the file with an incomplete one that has these `allocations` and `records`, and write no more."""
        self._new_file(allocations, records, is_copy=True).close()

    def reopen(self, allocations: Sequence[Allocation], results: Results) -> "Writer":
        """Go on with unfinished `results`: in place if they have these `allocations`, and otherwise in a copy."""
        offsets = [_offsets(allocation, record) for allocation, record in zip(allocations, results.points, strict=True)]
        fits = all(
            allocation.replicates == record.replicates and places
            for allocation, record, places in zip(allocations, results.points, offsets, strict=True)
        )
        if fits and can_hold_checksums(results.points[0].group.file):
            with writing(self.path):
                self._raw = FileWriter(self.path, allocations, offsets)
        else:
            check_space(self.path, allocations)
            self._rebuild(allocations, results.points, is_copy=True)
        self._thread.start()
        return self

    def _rebuild(self, allocations: Sequence[Allocation], records: Iterable[StoredPoint], *, is_copy: bool) -> None:
        if self._durable or file_bytes(allocations) > MOST_IN_MEMORY:
            self._raw = self._new_file(allocations, records, is_copy)
            return
        raw = MemoryWriter(allocations)
        for record in records:
            raw.copy(record)
        self._raw = raw

    def _new_file(self, allocations: Sequence[Allocation], records: Iterable[StoredPoint], is_copy: bool) -> FileWriter:
        draft = draft_of(self.path)
        raw = None
        try:
            with writing(self.path), self.appendix.filing():
                if not self._durable:
                    self.path.parent.mkdir(0o700, exist_ok=True)
                raw = FileWriter(draft, allocations, lay_out(draft, self.header, allocations, self.appendix.of))
                if is_copy and self._durable:
                    shutil.copymode(self.path, draft)
                for record in records:
                    raw.copy(record)
                if self._durable:
                    put_in_place(draft, self.path)
                    synchronise(self.path.parent)
                else:
                    draft.replace(self.path)
        except BaseException:
            if raw:
                raw.close()
            draft.unlink(missing_ok=True)
            raise
        return raw

    def _contents(self) -> Contents:
        with writing(self.path):
            return Contents(self.header, self._raw.allocations, self._raw.arrays(), self.appendix, _saved)

    @contextmanager
    def _written(self) -> Iterator[Sequence[StoredPoint]]:
        """What has been written. A small file is read back without HDF5, which is several times quicker."""
        if file_bytes(self._raw.allocations) <= MOST_IN_MEMORY:
            yield self._contents().records()
        else:
            with stored_points(self.path) as records:
                yield records

    def _resize(self, allocations: Sequence[Allocation], records: Iterable[StoredPoint]) -> None:
        old = self._raw
        self._rebuild(allocations, records, is_copy=True)
        old.close()

    def _grow(self, index: int, epochs: int) -> None:
        with self._lock:
            self.commit()
            if not self._grown or self._grown[-1] != index:
                self._grown.append(index)
            previous = self._grown[0] if len(self._grown) == 2 else None
            with self._written() as records:
                usages = list(map(Usage.of, records))
                self._resize(grown(self._raw.allocations, usages, index, epochs, previous), records)

    def write(self, index: int, replicates: range, epochs: range, arrays: Arrays, finished: NDArray[np.bool_]) -> None:
        """Record some epochs of a run of replicates.

        Args:
            index: The point.
            replicates: The replicates that the arrays have.
            epochs: The epochs that they have, counted from 0.
            arrays: The values of each dataset.
            finished: Which of the replicates are now whole. They are marked at the next commit.
        """
        if self._failure:
            raise self._failure
        if epochs.stop > self._raw.allocations[index].epochs:
            self._grow(index, epochs.stop)
        with writing(self.path):
            # These two tell a reader what else it can trust, so they come last.
            for name in sorted(arrays, key=lambda name: name in ("epochs_run", "stop_reason")):
                if COLUMNS[name].per_epoch:
                    self._raw.put_epochs(index, name, replicates.start, epochs.start, arrays[name], finished)
                else:
                    self._raw.put(index, name, replicates.start, 0, arrays[name])
        if finished.any():
            self._marks.append((index, replicates.start, finished))
        # Flushing little and often leaves little to wait for at the end.
        self._unflushed += sum(array.nbytes for array in arrays.values())
        if self._unflushed > _COMMIT_BYTES:
            self._wake.set()

    def written_evaluations(self, index: int, replicates: range, epochs: int) -> Iterator[NDArray[np.int64]]:
        """The evaluations of point `index` in the first so many `epochs` of some `replicates`, in pieces."""
        step = max(1, PIECE_BYTES // (8 * len(replicates) * len(self._raw.allocations[index].point.demes)))
        for start in range(0, epochs, step):
            with writing(self.path):
                piece = self._raw.get_epochs(index, "evaluations", replicates, range(start, min(start + step, epochs)))
            yield piece

    def on_commit(self, action: Callable[[], None]) -> None:
        """Call an `action`, from another thread, once all that has been written is on the disk and marked."""
        self._actions.append(action)
        self._wake.set()

    def _flush(self) -> None:
        if self._durable and isinstance(self._raw, FileWriter):
            os.fsync(self._raw.descriptor)

    def commit(self) -> None:
        """Put all that was written on the disk, and then mark the finished replicates."""
        with self._lock:
            if self._failure is None:
                try:
                    self._commit()
                except StorageError as error:
                    # A later flush may report success although these data are lost, so nothing more may rest on them.
                    self._failure = error
            if self._failure:
                raise self._failure

    def _commit(self) -> None:
        with writing(self.path):
            actions = [self._actions.popleft() for _ in range(len(self._actions))]
            marks = [self._marks.popleft() for _ in range(len(self._marks))]
            self._unflushed = 0
            self._flush()
            self.appendix.flush()
            for index, first, finished in marks:
                for start, stop in runs_of(finished):
                    self._raw.put(index, "finished", first + start, 0, finished[start:stop])
            if actions:
                self._flush()
            for action in actions:
                action()

    def _keep_committing(self, interval: float) -> None:
        with suppress(StorageError):  # The next write raises it.
            while not self._closing:
                self._wake.wait(max(interval, 0.01))
                self._wake.clear()
                if self._marks or self._actions or self._unflushed:
                    self.commit()

    def close(self) -> bool:
        """Commit and take in the appendix. If all replicates have finished, trim the file, mark it, and give True."""
        self._closing = True
        self._wake.set()
        if self._durable:
            self._thread.join()
        try:
            self.commit()
            with self._written() as records:
                usages = list(map(Usage.of, records))
                complete = all(usage.finished for usage in usages)
                allocated = list(self._raw.allocations)
                allocations = list(map(trimmed, allocated, usages)) if complete else allocated
                lacks_appendix = isinstance(self._raw, FileWriter) and self.appendix.needs_filing(complete)
                if allocations != allocated or lacks_appendix:
                    self._resize(allocations, records)
            self.appendix.close()
            if isinstance(self._raw, FileWriter):
                self._end_file(self._raw, complete)
            else:
                self.header = replace(self.header, provenance={**self.header.provenance, "seconds": self._seconds()})
        finally:
            self._raw.close()
            self.appendix.close()
        return complete

    def results_in_memory(self) -> Results | None:
        """What has been written, unless it is in the file."""
        return ResultsInMemory(self._contents()) if isinstance(self._raw, MemoryWriter) else None

    def _seconds(self) -> float:
        return float(self.header.provenance["seconds"]) + time.monotonic() - self._started

    def _end_file(self, raw: FileWriter, complete: bool) -> None:
        with writing(self.path):
            if complete:
                self._mark_complete(raw)
            else:
                with hdf5_file(self.path, new=False) as file:
                    file.attrs.modify("seconds", self._seconds())
            self._flush()

    def _mark_complete(self, raw: FileWriter) -> None:
        with stored_points(self.path) as records:
            for record in records:
                raw.put_checksums(record)
        with hdf5_file(self.path, new=False) as file:
            file.attrs.modify("seconds", self._seconds())
            file.attrs.modify("complete", 1)
            text = memoryview(checksums_of(file))
            offset = file[CHECKSUMS].id.get_offset()
        # Readers use no checksum while the root's begin with PENDING, so those few bytes are replaced last.
        write_at(raw.descriptor, text[len(PENDING) :], offset + len(PENDING))
        self._flush()
        write_at(raw.descriptor, text[: len(PENDING)], offset)


def open_temporary(path: Path) -> Results:
    """Open the results at `path` and remove that name, so that they last just as long as the object."""
    # On NFS a folder cannot be removed while a file in it is open, so the file leaves it first.
    with tempfile.NamedTemporaryFile(suffix=".h5") as outside:
        return Results(path.replace(outside.name))


def _saved(contents: Contents) -> Results:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.h5")
        Writer(path, contents.header, contents.appendix).create(contents.allocations, contents.records()).close()
        return open_temporary(path)


def _offsets(allocation: Allocation, record: PointRecord) -> Offsets:
    """Empty if the point cannot be written in place: it is compressed, or has no space for checksums."""
    if not can_hold_checksums(record.group):
        return {}
    names = [CHECKSUMS, *(columns(allocation.point) if allocation.replicates else ())]
    offsets = {name: record.group[name].id.get_offset() for name in names}
    return {} if None in offsets.values() else offsets


def runs_of(flags: NDArray[np.bool_]) -> list[list[int]]:
    """The start and stop of each run of True in `flags`."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()

"""The state of batches in progress, in a folder beside the results file.

A checkpoint only saves time: without it, its replicates run again and give the same results.
"""

import io
import logging
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.records.journal import side_folder
from skerry.records.layout import Arrays
from skerry.records.storage import beside, put_in_place, writing
from skerry.records.zero_runs import SparseWriter

BatchName = tuple[int, range]
"""A point's index, and a run of its replicates."""
_NAME = re.compile(r"(?P<owner>.+)_(?P<point>\d+)_(?P<start>\d+)_(?P<stop>\d+)\.npz(?P<draft>\.\d+)?")
_log = logging.getLogger(__name__)


class _Draft:
    """A checkpoint that is being written at `path`, as an .npz file."""

    def __init__(self, path: Path) -> None:
        self._stack = ExitStack()
        stream = self._stack.enter_context(SparseWriter(io.FileIO(path, "w")))
        self.archive = self._stack.enter_context(zipfile.ZipFile(stream, "w"))

    def close(self) -> None:
        self._stack.close()


def _epochs_needed(path: Path) -> int | None:
    """What `seal` noted in the checkpoint at `path`, or None if that is damaged."""
    with suppress(Exception), zipfile.ZipFile(path) as archive:  # Damage takes many forms in a zip.
        if archive.testzip() is None:
            return int(archive.comment)
    return None


class Checkpoints:
    """The checkpoints of one run.

    Args:
        results: The results file, beside which they are kept.
        run_id: The identifier in that file. Checkpoints and journals of another run are deleted.
        state_version: The version of the engine's state. Checkpoints of another cannot be used.
    """

    def __init__(self, results: Path, run_id: str, state_version: str) -> None:
        self._folder = side_folder(results)
        self._run_id = run_id
        self._owner = f"{run_id}-state{state_version}"
        self._study = self._folder / f"{self._owner}.study.npz"
        self._drafts: dict[Path, _Draft] = {}
        self._pending: set[BatchName] = set()

    def _path(self, batch: BatchName) -> Path:
        return self._folder / f"{self._owner}_{batch[0]}_{batch[1].start}_{batch[1].stop}.npz"

    def add(self, batch: BatchName, serial: int, first_deme: int, by_deme: Arrays, shared: Arrays) -> None:
        """Write one rank's part of a checkpoint.

        Args:
            batch: The batch that is saved.
            serial: Tells this checkpoint from others of the same batch.
            first_deme: The first deme that the rank hosts.
            by_deme: Arrays that have the rank's demes on axis 1.
            shared: Arrays that belong to no deme, from one rank only.
        """
        draft = beside(self._path(batch), str(serial))
        with writing(self._folder):
            if draft not in self._drafts:
                self._folder.mkdir(exist_ok=True)
                self._drafts[draft] = _Draft(draft)
            for name, array in {**shared, **{f"{key}@{first_deme}": value for key, value in by_deme.items()}}.items():
                with self._drafts[draft].archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array)

    def seal(self, batch: BatchName, serial: int, epochs: int) -> Callable[[], None]:
        """Close a checkpoint whose parts are all in, and give the function that lets it replace the last.

        Args:
            batch: The batch that is saved.
            serial: As for `add`.
            epochs: How many a resume will take from the results file. Call the function only once they are on the disk.
        """
        draft = beside(self._path(batch), str(serial))
        with writing(self._folder):
            self._drafts[draft].archive.comment = b"%d" % epochs
            self._drafts[draft].close()
            del self._drafts[draft]
        self._pending.add(batch)

        def install() -> None:
            put_in_place(draft, self._path(batch))
            self._pending.discard(batch)

        return install

    def is_pending(self, batch: BatchName) -> bool:
        """Whether a sealed checkpoint of this `batch` has yet to replace the last."""
        return batch in self._pending

    def read(self, batch: BatchName) -> tuple[Arrays, Arrays]:
        """The saved arrays of a `batch`: those by deme, joined over all ranks, and the shared ones."""
        parts: dict[str, dict[int, NDArray[Any]]] = defaultdict(dict)
        shared = {}
        with np.load(self._path(batch)) as archive:
            for member in archive:
                name, _, first_deme = member.partition("@")
                if first_deme:
                    parts[name][int(first_deme)] = archive[member]
                else:
                    shared[name] = archive[member]
        return {name: np.concatenate([each[deme] for deme in sorted(each)], 1) for name, each in parts.items()}, shared

    def scan(self) -> dict[BatchName, int]:
        """The usable checkpoints, each with the epochs that it needs in the results file. The others are deleted."""
        batches = {}
        for path in sorted(self._folder.glob("*")):
            name = _NAME.fullmatch(path.name)
            is_old_journal = path.suffix in (".calls", ".endings") and path.stem != self._run_id
            if not (name or is_old_journal or ".study.npz" in path.name):
                continue
            if name and name["owner"].startswith(self._run_id) and not name["draft"]:
                is_same_state = name["owner"] == self._owner
                if is_same_state and (epochs := _epochs_needed(path)) is not None:
                    batches[int(name["point"]), range(int(name["start"]), int(name["stop"]))] = epochs
                    continue
                fault = "is damaged" if is_same_state else "is from a version of skerry with another state"
                _log.warning("the checkpoint %s %s, so its replicates start again.", path, fault)
            with writing(self._folder):
                path.unlink()
        return batches

    def save_study(self, values: Mapping[int, list[float]]) -> None:
        """Save the `values` that studying users' functions has given so far, by each function's first point."""
        draft = beside(self._study, "draft")
        with writing(self._folder):
            self._folder.mkdir(exist_ok=True)
            with draft.open("wb") as stream:
                np.savez(stream, allow_pickle=False, **{str(index): each for index, each in values.items()})
            put_in_place(draft, self._study)

    def read_study(self) -> dict[int, list[float]]:
        """What `save_study` was last given, if anything."""
        if not self._study.exists():
            return {}
        with suppress(Exception), np.load(self._study) as archive:
            return {int(index): archive[index].tolist() for index in archive}
        _log.warning("the checkpoint %s is damaged, so the study of the function starts again.", self._study)
        return {}

    def discard(self, batch: BatchName) -> None:
        """Delete the checkpoint of a `batch`, if it has one."""
        self._path(batch).unlink(missing_ok=True)

    def close(self) -> None:
        for unsealed in self._drafts.values():
            with suppress(OSError):
                unsealed.close()
        for draft in self._folder.glob("*.npz.*"):  # A pattern with the owner would be compiled for every run.
            if draft.name.startswith(self._owner):
                draft.unlink()
        with suppress(OSError):  # It stays while it holds anything.
            self._folder.rmdir()

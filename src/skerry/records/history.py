"""Every call of a user's function, and its value.

The engine has them as rows of words: the `CALL_FIELDS`, which identify a call and give its order, then the genome,
and then the fitness, or else each objective and the violation. The file has them as the `HISTORY_COLUMNS`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from skerry.encodings.kinds import encoding_of
from skerry.experiment.history import CALL_FIELDS, Rows, row_words
from skerry.experiment.point import Point
from skerry.problems.variables import Variables
from skerry.records.journal import Journal, side_folder
from skerry.records.layout import Arrays, history_columns
from skerry.records.storage import output_path
from skerry.records.stored import StoredPoint, reading, stored_point

if TYPE_CHECKING:
    import pandas as pd

_GENOME = len(CALL_FIELDS)


def calls_path(results: Path, run_id: str) -> Path:
    """The journal of the calls of the run that has these `results` and this `run_id`."""
    return side_folder(results) / f"{run_id}.calls"


def distinct_rows(point: Point, pieces: Iterable[bytes]) -> Rows:
    """The rows in some `pieces` of the history of a `point`, in order.

    If a function gave two answers to one call, the run went on with the later.
    """
    rows = np.frombuffer(b"".join(pieces), np.uint64).reshape(-1, row_words(point.problem))
    order = np.lexsort(rows[:, :_GENOME].T[::-1])
    places = rows[order, :_GENOME]
    is_last = np.ones(len(rows), bool)
    is_last[:-1] = (places[1:] != places[:-1]).any(axis=1)
    return np.asarray(rows[order[is_last]])


def _columns_in(point: Point, rows: Rows) -> Arrays:
    """Views of the part of the rows that each dataset has."""
    encoding = encoding_of(point.problem)
    genomes, values = np.split(rows[:, _GENOME:], [encoding.words], axis=1)
    reals = values.view(np.float64)
    views: Arrays = {f"history_{name}": rows[:, place] for place, name in enumerate(CALL_FIELDS)}
    views |= {"history_genome": encoding.entries_of(genomes), "history_fitness": reals[:, 0]}
    views |= {"history_objectives": reals[:, :-1], "history_violation": reals[:, -1]}
    return {name: views[name] for name in history_columns(point)}


def _filed(record: StoredPoint) -> bytes:
    if not record.has_history:
        return b""
    rows = np.zeros((record.nbytes("history_order") // 8, row_words(record.point.problem)), np.uint64)
    for name, view in _columns_in(record.point, rows).items():
        with reading(record.path):
            view[...] = record[name]
    return rows.tobytes()


def journal_beside(results: Path, run_id: str) -> Journal:
    """The calls that the run with this `run_id` has yet to put in its `results`, because it goes on or was killed."""
    return Journal(calls_path(output_path(results), run_id))


def recorded_calls(record: StoredPoint, journal: Journal) -> Rows:
    """The calls that a point's `record` has, with those in its run's `journal`."""
    later = []
    with suppress(FileNotFoundError):  # The run has just ended.
        later = journal.read(record.index)
    return distinct_rows(record.point, [_filed(record), *later])


class CallJournal(Journal):
    """The calls of a run: those of this process, of one that was killed, and in the results file.

    Args:
        path: The journal's file, or None to keep it in memory.
        points: What is run.
        results: The results file.
        filed: The points of which that had calls when it was opened.
    """

    def __init__(self, path: Path | None, points: Sequence[Point], results: Path, filed: Iterable[int] = ()) -> None:
        super().__init__(path)
        self._points = points
        self._results = results
        self._filed = set(filed)
        self._earlier = {*self._filed, *self.points}
        self._last_read: tuple[int, Rows] | None = None

    def append(self, point: int, rows: Rows) -> None:
        """Keep some `rows` of a `point`. They may come in any order, and more than once."""
        if len(rows):
            self.add(point, rows.tobytes())

    def all_rows(self, point: int) -> Rows:
        """The distinct rows of a `point`, in order."""
        pieces = self.read(point)
        if point in self._filed:
            with stored_point(self._results, point) as record:
                pieces.insert(0, _filed(record))
        return distinct_rows(self._points[point], pieces)

    def rows(self, point: int, replicates: range) -> Rows:
        """The distinct rows that an earlier run left of these `replicates` of a `point`, in order."""
        if point not in self._earlier:
            return np.zeros((0, row_words(self._points[point].problem)), np.uint64)
        if (last := self._last_read) is None or last[0] != point:
            last = self._last_read = point, self.all_rows(point)
        start, stop = np.searchsorted(last[1][:, 0], np.array([replicates.start, replicates.stop], np.uint64))
        return last[1][start:stop]

    def datasets(self, point: int) -> Arrays:
        """What a file has of the calls of a `point`: nothing, if there are none."""
        if point not in self._filed and point not in self.points:
            return {}
        return _columns_in(self._points[point], self.all_rows(point))


def _variable_columns(variables: Variables, genomes: NDArray[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    values = variables.decode(genomes)
    for name, part in {name: values[name] for name in variables.names}.items() or [("x", values)]:
        if part.ndim == 1:
            yield name, part
        else:
            yield from ((f"{name}{place}", column) for place, column in enumerate(part.T))


def history_frame(point: Point, rows: Rows) -> pd.DataFrame:
    """Some `rows` of a `point` in the user's own terms. See `PointRecord.history`."""
    import pandas as pd

    arrays = {name.removeprefix("history_"): values for name, values in _columns_in(point, rows).items()}
    encoding = encoding_of(point.problem)
    genomes = encoding.decode(arrays["genome"])
    columns = {name: arrays[name].astype(np.int64) for name in ("replicate", "deme", "epoch")}
    values = {f"objective{place}": arrays["objectives"][:, place] for place in range(len(point.problem.objectives))}
    values |= {name: arrays[name] for name in ("fitness", "violation") if name in arrays}
    if "problem.variables" in point.settings:
        for name, column in _variable_columns(Variables(point.settings["problem.variables"]), genomes):
            while name in columns or name in values:
                name += "_"
            columns[name] = column
    else:
        columns["genome"] = np.array([encoding.to_text(genome) for genome in genomes], object)
    return pd.DataFrame(columns | values).infer_objects()

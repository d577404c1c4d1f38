"""A results file as users get it: the stored data, with conversions to pandas, xarray and a notebook's display."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from skerry.experiment.history import Rows
from skerry.records.frames import to_pandas, to_xarray
from skerry.records.history import history_frame, journal_beside, recorded_calls
from skerry.records.stored import StoredPoint, StoredResults
from skerry.records.summary import show

if TYPE_CHECKING:
    import pandas
    import xarray


class PointRecord(StoredPoint):
    """What was recorded of one point of the sweep. Index it by a dataset's name to get the whole array."""

    def to_xarray(self) -> xarray.Dataset:
        """Every dataset, in memory, with named dimensions. Epochs that have not been run yet are NaN."""
        return to_xarray(self)

    def _calls(self) -> Rows:
        return recorded_calls(self, journal_beside(self.path, self.run_id))

    def history(self) -> pandas.DataFrame:
        """A row for each call of the user's function that `record.history` kept, by replicate, deme and then in turn.

        After `replicate`, `deme` and `epoch` (0 for the first population) comes the `genome` as text, or a column for
        each variable. Then comes the `fitness`, or `objective0` and so on, and with constraints the `violation`.
        Variables without names are `x0`, `x1` and so on, and one with a count is numbered likewise. A variable whose
        name is taken gains an underscore.
        """
        return history_frame(self.point, self._calls())


class Results(StoredResults[PointRecord]):
    """The results file at `path`: its provenance, and a record for each point of the sweep."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(path, PointRecord)

    def to_pandas(self, points: Sequence[int] | None = None) -> pandas.DataFrame:
        """A tidy table: a row for each point, replicate, epoch and deme, with the swept settings as columns.

        `points` are the numbers of the points to take, by default all. The column `repeated` marks the rows after a
        replicate's early end. A replicate in progress has the epochs it has run.
        """
        return to_pandas(self, points)

    def _repr_html_(self) -> str:
        return show(self)._repr_html_()


ResultsSource = Results | str | os.PathLike[str]


def open_results(source: ResultsSource) -> Results:
    """Open a results file, which may be incomplete or still being written.

    Args:
        source: Its path, or results that are open already.
    """
    return source if isinstance(source, Results) else Results(source)


def using_results(source: ResultsSource) -> AbstractContextManager[Results]:
    """The results of a `source`, for a `with` block. They are closed after it, unless they were open before."""
    return nullcontext(source) if isinstance(source, Results) else Results(source)

"""Results in other tools' shapes: a tidy table for CSV and pandas, and labelled arrays for xarray."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np
from numpy.typing import NDArray

from skerry.display import cell_of, write_csv
from skerry.errors import InputError
from skerry.records.layout import columns as columns_of
from skerry.records.layout import history_columns
from skerry.records.stored import Record, StoredPoint, StoredResults
from skerry.records.tiles import Snapshot, selected

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_MEASURES = ("best_fitness", "mean_fitness", "generations", "evaluations", "converged")
_EVENTS = ("migrated", "restarted")


def _headers(results: StoredResults[Record], records: Sequence[StoredPoint]) -> list[str]:
    quality = ["quality"] * any("correct" in record for record in records)
    violation = ["violation"] * any("violation" in record for record in records)
    place = ["point", *results.swept, "replicate", "epoch", "deme"]
    return [*place, *quality, *_MEASURES, "repeated", "finished", *violation, *_EVENTS, "stop_reason"]


def _tidy(results: StoredResults[Record], record: StoredPoint) -> Iterator[dict[str, Any]]:
    """Runs of rows, as columns. What is the same in every row is a single value."""
    snapshot = Snapshot(record)
    demes = len(record.point.demes)
    swept = {key: cell_of(record.point.settings.get(key)) for key in results.swept}
    reasons = record["stop_reason"].astype(str)
    for tile in snapshot.tiles("correct", "violation", *_MEASURES, *_EVENTS):
        row, epoch = np.add(np.argwhere(tile.valid), [tile.rows.start, tile.epochs.start]).repeat(demes, axis=0).T
        measures: dict[str, NDArray[Any]] = {name: tile.data[name] for name in _MEASURES}
        measures["converged"] = measures["converged"].astype(bool)
        if "correct" in tile.data:
            measures["quality"] = tile.data["correct"].mean(axis=3)
        if "violation" in tile.data:
            measures["violation"] = tile.data["violation"]
        events = {name: tile.data[name][tile.valid].repeat(demes) > 0 for name in _EVENTS if name in tile.data}
        yield {
            "point": record.index,
            **swept,
            "replicate": row + record.replicates.start,
            "epoch": epoch + 1,
            "deme": np.arange(len(row)) % demes,
            **{name: values[tile.valid].ravel() for name, values in measures.items()},
            "repeated": epoch >= snapshot.epochs_run[row],
            "finished": snapshot.finished[row],
            **dict.fromkeys(_EVENTS, False) | events,
            "stop_reason": reasons[row],
        }


def write_tidy_csv(results: StoredResults[Record], stream: TextIO, points: Sequence[int] | None = None) -> None:
    """Write the table of `to_pandas` as CSV, without ever holding it all.

    Args:
        results: The open file.
        stream: Where to write.
        points: The numbers of the points to take, by default all.
    """
    records = selected(results, points)
    headers = _headers(results, records)
    write_csv(stream, [headers])
    for record in records:
        for columns in _tidy(results, record):
            cells = [one.tolist() if isinstance(one, np.ndarray) else repeat(one) for one in map(columns.get, headers)]
            write_csv(stream, zip(*cells, strict=False))


def to_pandas(results: StoredResults[Record], points: Sequence[int] | None = None) -> pd.DataFrame:
    """The tidy table of `results`, for these `points` or for all. See `Results.to_pandas`."""
    import pandas as pd

    records = selected(results, points)
    frames = [pd.DataFrame(columns) for record in records for columns in _tidy(results, record)]
    return pd.concat(frames or [pd.DataFrame()], ignore_index=True).reindex(columns=_headers(results, records))


def to_xarray(record: StoredPoint) -> xr.Dataset:
    """All the datasets of one point's `record`, with named dimensions."""
    try:
        import xarray as xr
    except ImportError as error:
        raise InputError("to_xarray needs xarray, which is not installed: pip install xarray") from error

    snapshot = Snapshot(record)
    everything = slice(None)
    valid = xr.DataArray(snapshot.valid(everything, everything), dims=("replicate", "epoch"))
    variables = {}
    for name, column in columns_of(record.point).items():
        if name in record:
            values = record.read(name, np.s_[:, : snapshot.epochs] if column.per_epoch else ...)
            array = xr.DataArray(
                values.astype(str) if values.dtype.kind == "S" else values,
                dims=("replicate", *column.dimensions),
                attrs={"long_name": column.description},
            )
            variables[name] = array.where(valid) if column.per_epoch and not valid.all() else array
    for name, column in history_columns(record.point).items() if record.has_history else ():
        dimensions = ("call", *column.dimensions)
        variables[name] = xr.DataArray(record[name], dims=dimensions, attrs={"long_name": column.description})
    coordinates = {
        "replicate": np.array(record.replicates),
        "epoch": np.arange(snapshot.epochs) + 1,
        "deme": np.arange(len(record.point.demes)),
    }
    return xr.Dataset(variables, coordinates, {"settings": json.dumps(record.point.settings)})

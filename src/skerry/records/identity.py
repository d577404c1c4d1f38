"""Whether a results file belongs to an experiment, as a resume and a merge must know."""

import json
from collections.abc import Collection, Sequence

import numpy as np

from skerry.errors import InputError, ResultsFileError, SettingError
from skerry.experiment.point import Point
from skerry.jit.streams import STREAM_VERSION
from skerry.records.layout import DIGESTS, columns, extents
from skerry.records.reader import Results
from skerry.records.stored import StoredPoint, reading


def check_provenance(results: Results) -> None:
    """Refuse `results` to which this skerry could not add."""
    for name in ("stream_version", "skerry_version", "part", "run_id", "seconds"):
        if name not in results.provenance:
            raise ResultsFileError(f"{results.path} is damaged: it has no attribute {name}.")
    if (recorded := results.provenance["stream_version"]) != STREAM_VERSION:
        raise InputError(
            f"{results.path} has stream version {recorded}, not {STREAM_VERSION}, so its random numbers differ. "
            f"Go on with skerry {results.provenance['skerry_version']}, which wrote it, or start again."
        )


def recorded_digests(results: Results) -> dict[int, dict[str, str]]:
    """The digests that `results` has of each fitness function, if any, by the first point that has the function."""
    with reading(results.path):
        return {int(index): each for index, each in json.loads(results.provenance.get(DIGESTS, "{}")).items()}


def check_layout(results: Results) -> None:
    """Refuse `results` unless each dataset has just the shape and type that its point's settings give it.

    Data are copied and written as bare bytes, so nothing else would notice.
    """
    for record in results.points:
        lengths = extents(record.point, len(record.replicates), record.epochs)
        for name, column in columns(record.point).items():
            if record.form(name) != (column.shape(lengths), np.dtype(column.dtype)):
                place = f"/points/{record.index}/{name}"
                raise ResultsFileError(f"{results.path} is damaged: {place} has the wrong shape or type.")


def check_same_point(point: Point, record: StoredPoint, remedy: str, apart_from: Collection[str] = ()) -> None:
    """Refuse the record of another point, naming the first thing that differs.

    An instance file may have moved, so long as it is the same file.

    Args:
        point: What the experiment has.
        record: What the file has.
        remedy: The advice that ends the message.
        apart_from: Settings that may differ.
    """
    old = record.point
    # A changed budget also changes defaults that the user never set, so it is named first.
    for key in {"stop.evaluations": None, **point.settings, **old.settings}:
        now, then = point.settings.get(key), old.settings.get(key)
        if now != then and key not in {*apart_from, "problem.file"}:
            was = "without it" if then is None else f"with {then!r:.200}"
            raise SettingError(
                key, now, f"{'is not set, but ' if now is None else ''}{record.path} was run {was}. {remedy}"
            )
    if (point.problem.source_hash, point.problem.fingerprint) != (old.problem.source_hash, old.problem.fingerprint):
        key = "problem.file" if "problem.file" in point.settings else "problem.function"
        raise SettingError(key, point.settings.get(key), f"it has changed since {record.path} was begun. {remedy}")
    if point.steered != old.steered:
        then = " and ".join(old.steered) or "nothing"
        raise InputError(f"{record.path} was run with Python functions for {then}. Give the same ones again.")


def check_same_experiment(points: Sequence[Point], results: Results) -> None:
    """Refuse `results` unless they have just these `points`."""
    if len(points) != len(results.points):
        raise InputError(f"[sweep] has {len(points)} point(s), but {results.path} has {len(results.points)}.")
    for point, record in zip(points, results.points, strict=True):
        check_same_point(point, record, "")

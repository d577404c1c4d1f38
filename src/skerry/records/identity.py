"""Whether a results file belongs to an experiment, as a resume and a merge must know."""

from collections.abc import Collection, Sequence

from skerry.errors import InputError, SettingError
from skerry.experiment.point import Point
from skerry.records.reader import Results


def check_stream_version(results: Results, expected: int) -> None:
    if (recorded := results.provenance["stream_version"]) != expected:
        raise InputError(
            f"{results.path} has stream version {recorded}, not {expected}, so its random numbers would not match. "
            f"Go on with skerry {results.provenance['skerry_version']}, which wrote it, or start again."
        )


def check_same_experiment(
    points: Sequence[Point], results: Results, remedy: str, apart_from: Collection[str] = ()
) -> None:
    """Name the first thing that differs. An instance file may have moved, so long as it is the same file."""
    if len(points) != len(results.points):
        raise InputError(f"[sweep] has {len(points)} point(s), but {results.path} has {len(results.points)}. {remedy}")
    for point, record in zip(points, results.points, strict=True):
        old = record.point
        for key in {**point.settings, **old.settings}:
            now, then = point.settings.get(key), old.settings.get(key)
            if now != then and key not in {*apart_from, "problem.file"}:
                was = "without it" if then is None else f"with {then!r:.200}"
                raise SettingError(
                    key, now, f"{'is not set, but ' if now is None else ''}{results.path} was run {was}. {remedy}"
                )
        if (point.problem.source_hash, point.problem.fingerprint) != (old.problem.source_hash, old.problem.fingerprint):
            key = "problem.file" if "problem.file" in point.settings else "problem.function"
            raise SettingError(key, point.settings.get(key), f"it has changed since {results.path} was begun. {remedy}")
        if point.steered != old.steered:
            then = " and ".join(old.steered) or "nothing"
            raise InputError(f"{results.path} was run with Python functions for {then}. Give the same ones again.")

"""Which recorded point each point of a resumed experiment goes on from. A sweep may have gained points anywhere."""

import json
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry.errors import InputError, SettingError
from skerry.experiment.point import Point
from skerry.experiment.problem_keys import PROBLEM_KEYS
from skerry.experiment.source import parse_overrides
from skerry.problems.loading import Experiment
from skerry.records.identity import check_same_point, recorded_digests
from skerry.records.point_summary import abridged
from skerry.records.reader import PointRecord, Results
from skerry.records.stored import reading
from skerry.runner.limits import LIMITS, REMEDY, still_finished, with_limits

_UNMATCHED = 1e12
"""The cost of leaving out a recorded point. That of a pair is about the number of settings in which it differs."""


class Continuation(NamedTuple):
    """A `point` that is to be run, and the `record` that it goes on from, unless it is new."""

    point: Point
    record: PointRecord | None = None

    @property
    def keeps_data(self) -> bool:
        """Whether the record's datasets are kept. If not, the point starts afresh and keeps only its history."""
        return self.record is not None and self.point.optional_columns is not None

    def afresh(self, point: Point) -> "Continuation":
        """A continuation that runs this `point` from its start."""
        return Continuation(replace(point, optional_columns=None), self.record)

    def finished(self) -> NDArray[np.bool_]:
        """Which of the recorded replicates need no more work."""
        return still_finished(self.record, self.point) if self.record and self.keeps_data else np.zeros(0, bool)


def _with_recorded_seed(experiment: Experiment, results: Results) -> Experiment:
    given = {case.get("seed") for case in experiment.raw.cases()}
    if None not in given:
        return experiment
    seeds = [record.point.seed for record in results.points]
    return experiment.with_seed(next((seed for seed in seeds if seed not in given), seeds[0]))


def _differences(point: Point, record: PointRecord) -> int:
    return sum(record.point.settings.get(key) != value for key, value in point.settings.items())


class _Matcher:
    def __init__(self, experiment: Experiment, results: Results) -> None:
        self._results = results
        self._points = _with_recorded_seed(experiment, results).points
        self._cases = list(experiment.raw.cases())
        self._swept = {*experiment.swept, *results.swept}
        with reading(results.path):
            typed = parse_overrides(tomllib.loads(results.experiment)) | dict(results.overrides)
        self._typed = {key for key, value in typed.items() if value is not None}
        self._typed |= set(results.swept) - set(experiment.swept)
        # The digests can tell a function's data from a log that it keeps there.
        self._apart_from = {*LIMITS, "replicates", *["problem.data"] * bool(recorded_digests(results))}

    def _continuation(self, index: int, record: PointRecord) -> Continuation:
        """Go on from a record, or refuse to. Keys that were set neither then nor now keep their old defaults."""
        point = self._points[index]
        case = self._cases[index]
        given = {*self._typed, *case, *PROBLEM_KEYS}
        settings = {key: value for key, value in record.point.settings.items() if key not in given}
        settings |= {key: value for key, value in point.settings.items() if key in given}
        check_same_point(replace(point, settings=settings), record, REMEDY, self._apart_from)
        typed = self._typed | (set(self._results.swept) & (case.keys() | {"stop.evaluations", "problem.target"}))
        return Continuation(with_limits(point, case, record, typed), record)

    def _candidates(self) -> Iterator[tuple[int, PointRecord]]:
        """The pairs that agree in their problem and in the swept keys. Trying all pairs would take too long."""

        def signature(point: Point, keys: Sequence[str]) -> str:
            return json.dumps([point.problem.fingerprint, *map(point.settings.get, keys)], sort_keys=True)

        telling = sorted(self._swept - self._apart_from - {"problem.file"})
        indices = defaultdict[tuple[str, ...], defaultdict[str, list[int]]](lambda: defaultdict(list))
        for index, (point, case) in enumerate(zip(self._points, self._cases, strict=True)):
            keys = tuple(key for key in telling if key in case)
            indices[keys][signature(point, keys)].append(index)
        for record in self._results.points:
            for keys, by_signature in indices.items():
                yield from ((index, record) for index in by_signature.get(signature(record.point, keys), ()))

    def _refuse(self, record: PointRecord, free: Sequence[int]) -> InputError:
        """Why none of the points that are still free goes on from a record."""
        try:
            if free:
                self._continuation(min(free, key=lambda index: _differences(self._points[index], record)), record)
        except InputError as error:
            if not (isinstance(error, SettingError) and error.key in self._swept):
                return error
        settings = record.point.settings
        place = ", ".join(f"{key} = {abridged(settings[key])}" for key in sorted(self._swept) if key in settings)
        return InputError(
            f"{self._results.path} has a point that the experiment lacks (point {record.index}: {place}), "
            f"and a resume can only add to a sweep. {REMEDY}"
        )

    def in_order(self) -> list[Continuation] | None:
        if len(self._points) == len(self._results.points):
            with suppress(InputError):
                return [self._continuation(record.index, record) for record in self._results.points]
        return None

    def in_any_order(self) -> list[Continuation]:
        """A record may suit several points, as where a limit is swept, so the best pairing of all is sought."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import min_weight_full_bipartite_matching

        records = self._results.points
        count = len(self._points)
        costs = {(record.index, count + record.index): _UNMATCHED for record in records}
        pairs = {}
        for index, record in self._candidates():
            with suppress(InputError):
                pairs[record.index, index] = self._continuation(index, record)
                costs[record.index, index] = 1 + _differences(self._points[index], record)
        places = np.array(list(costs), np.int32).T
        _, chosen = min_weight_full_bipartite_matching(csr_array((list(costs.values()), tuple(places))))
        continuations = [Continuation(point) for point in self._points]
        for record, index in zip(records, chosen.tolist(), strict=True):
            if index >= count:
                raise self._refuse(record, sorted(set(range(count)) - set(chosen.tolist())))
            continuations[index] = pairs[record.index, index]
        return continuations


def match_points(experiment: Experiment, results: Results) -> list[Continuation]:
    """What each point of an `experiment` goes on from. It is refused unless it has every point of the `results`."""
    matcher = _Matcher(experiment, results)
    return matcher.in_order() or matcher.in_any_order()

"""The analysis of one results file or several."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from skerry.analysis.intervals import CONFIDENCE
from skerry.analysis.point import PointAnalysis, analyze_point
from skerry.analysis.significance import MEASURES, MOST_IN_ALL_PAIRS, PairTest, pair_tests
from skerry.display import Result, Table, column_table, counted, listed_briefly
from skerry.errors import InputError
from skerry.records.point_summary import abridged
from skerry.records.reader import Results, ResultsSource, using_results
from skerry.records.replicates import Moments, describe_reasons, migration_warnings, rounded
from skerry.records.tiles import selected

_MOST_POINTS_PRINTED = 40
_MOST_TESTS_PRINTED = 20
_MOST_KEYS_NAMED = 5
_UNEQUAL = 1.1
"""Points whose limits on evaluations differ by more than this factor get a warning."""
_UNNAMED = ("replicates", "record.", "theory.")
"""Settings that do not tell the points of different files apart."""
_TOO_FEW_RUNS = (
    "Every run of some point beats every run of another, but the runs are too few for that to be significant. "
    "Run more replicates, or choose fewer points with --point."
)
_INCOMPLETE = "The results are incomplete. Only finished runs count, and those may be the quicker ones."


def _with_interval(one: PointAnalysis, name: str, digits: int) -> str | None:
    value, low, high = one.estimate(name)
    if value is None or low is None or high is None:
        return None if value is None else rounded(value, digits)
    return f"{rounded(value, digits)} [{rounded(low, digits)}; {rounded(high, digits)}]"


def _merit(one: PointAnalysis) -> tuple[float, ...]:
    fitness = one.mean_best_fitness
    return (one.ert or math.inf, -one.feasible_runs / max(1, len(one.runs)), -one.point.problem.sign * (fitness or 0))


@dataclass(frozen=True, repr=False, eq=False)
class Analysis(Result):
    """How well and how quickly each point searched, and which differences are more than chance."""

    files: tuple[Path, ...]
    complete: bool
    points: tuple[PointAnalysis, ...]
    swept: tuple[str, ...]
    """The keys that tell the points apart."""
    budget: int | None
    alpha: float

    @cached_property
    def groups(self) -> list[list[PointAnalysis]]:
        """The points that can be compared, since they have the same problem and target. Each has its best first."""
        groups = defaultdict(list)
        for one in self.points:
            groups[one.problem_key, one.target].append(one)
        return [sorted(group, key=_merit) for group in groups.values()]

    @cached_property
    def tests(self) -> list[PairTest]:
        """The tests between points, the clearest difference first."""
        return pair_tests(self.groups, self.alpha)

    def _unequal_limits(self) -> Iterator[str]:
        for group in self.groups if self.budget is None else ():
            limits = [one.cut_off.mean() for one in group if one.cut_off.any()]
            if limits and max(limits) > _UNEQUAL * min(limits):
                least = min(int(one.cut_off.min()) for one in group if one.cut_off.any())
                yield (
                    f"The points were stopped after different numbers of evaluations, from {min(limits):,.0f} to "
                    f"{max(limits):,.0f} on average, which favours the longer. --budget {least} evens that out."
                )
                return

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the numbers."""
        notes = [] if self.complete else [_INCOMPLETE]
        notes += migration_warnings(self.swept, {one.number: one.unmigrated for one in self.points})
        notes += self._unequal_limits()
        if len(self.groups) > 1:
            notes.append(
                f"There are {len(self.groups):,} problems or targets. Only points that share both are compared."
            )
        if unnamed := self.swept[len(self.named_keys) :]:
            notes.append(f"The points also differ in {', '.join(unnamed)}. --tables and --json have the values.")
        places = defaultdict(list)
        for one in self.points:
            for note in one.notes:
                places[note].append(one.number)
        for note, numbers in places.items():
            notes.append(note if len(numbers) == len(self.points) else f"At {listed_briefly('point', numbers)}: {note}")
        return notes

    @property
    def named_keys(self) -> tuple[str, ...]:
        """The keys that labels and printed tables show. Files that differ in many go by their names."""
        if len(self.swept) > _MOST_KEYS_NAMED and len(self.files) > 1:
            return ()
        return self.swept[:_MOST_KEYS_NAMED]

    def label(self, one: PointAnalysis) -> str:
        """The number of `one` point, and the values that tell it apart."""
        values = [abridged(one.settings.get(key), 30) for key in self.named_keys] or [one.file.name]
        return f"{one.number}: {', '.join(values)}"

    def headline(self) -> str:
        runs = counted(sum(len(one.runs) for one in self.points), "run")
        limit = "" if self.budget is None else f", within {counted(self.budget, 'evaluation')} each"
        first, *others = {one.target for one in self.points}
        target = "" if first is None or others else f", to the target {abridged(first)}"
        return f"{counted(len(self.points), 'point')}, {runs}{target}{limit}"

    def points_table(self, most: int) -> Table:
        """A row for each of at `most` so many points."""
        listed = [one for group in self.groups for one in group][:most]
        columns: dict[str, list[Any]] = {
            "point": [one.number for one in listed],
            "file": [abridged(one.file.name, 40) if len(self.files) > 1 else None for one in listed],
            **{key: [abridged(one.settings.get(key), 40) for one in listed] for key in self.named_keys},
            "runs": [len(one.runs) for one in listed],
            "success rate": [_with_interval(one, "success_rate", 3) for one in listed],
            "expected running time (evaluations)": [_with_interval(one, "ert", 3) for one in listed],
            "mean best so far": [_with_interval(one, "mean_best_fitness", 5) for one in listed],
        }
        title = f"Points, the best first, with {CONFIDENCE:.0%} intervals" + _first_of(len(listed), len(self.points))
        return column_table(title, {name: cells for name, cells in columns.items() if set(cells) != {None}})

    def costs_table(self, most: int) -> Table:
        """How the runs went, for each of at `most` so many points."""
        listed = [one for group in self.groups for one in group][:most]
        columns = {
            "point": [self.label(one) for one in listed],
            "evaluations": [str(Moments.of(one.spent)) for one in listed],
            "migrations": [str(one.migrations) for one in listed],
            "restarts": [str(one.restarts) for one in listed],
            "stop reasons": [describe_reasons(one.stop_reasons) for one in listed],
        }
        return column_table("Per run, as mean ± standard deviation" + _first_of(len(listed), len(self.points)), columns)

    def test_sections(self, most: int) -> Iterator[str | Table]:
        """What the tests found, with at `most` so many of them in a table."""
        if not self.tests:
            return
        is_large = any(len(group) > MOST_IN_ALL_PAIRS for group in self.groups)
        yield (
            f"{sum(test.significant for test in self.tests):,} of {counted(len(self.tests), 'test')} show a difference "
            f"at alpha = {self.alpha:g}, after Holm's correction. A12 is the probability that a run of the better "
            "point beats one of the worse." + " Each point is tested against the best only." * is_large
        )
        if not any(test.significant for test in self.tests) and any(test.effect_size == 1 for test in self.tests):
            yield _TOO_FEW_RUNS
        labels = {one.number: self.label(one) for one in self.points}
        listed = self.tests[:most]
        columns = {
            "measure": [MEASURES[test.measure] for test in listed],
            "better": [labels[test.better] for test in listed],
            "worse": [labels[test.worse] for test in listed],
            "test": [test.test for test in listed],
            "A12": [f"{test.effect_size:.2f}" for test in listed],
            "corrected p": [f"{test.corrected_p_value:.2g}" for test in listed],
            "significant": ["yes" if test.significant else "no" for test in listed],
        }
        yield column_table("Tests, the clearest first" + _first_of(len(listed), len(self.tests)), columns)

    def sections(self) -> Iterable[str | Table]:
        yield f"{self.headline()}."
        yield from self.notes
        yield self.points_table(_MOST_POINTS_PRINTED)
        yield from self.test_sections(_MOST_TESTS_PRINTED)

    def to_json(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("complete", "swept", "budget", "alpha", "notes")},
            "files": list(map(str, self.files)),
            "confidence": CONFIDENCE,
            "points": [one.to_json() for one in self.points],
            "tests": list(map(asdict, self.tests)),
        }

    __repr__ = Result.__str__


def _first_of(count: int, total: int) -> str:
    return f" (the first {count:,} of {total:,})" * (count < total)


def _differing_keys(points: Sequence[PointAnalysis]) -> list[str]:
    """The keys that all the points have, but not with the same value."""
    return [
        key
        for key, value in points[0].settings.items()
        if not key.startswith(_UNNAMED)
        and all(key in one.settings for one in points)
        and any(one.settings[key] != value for one in points)
    ]


def _check_options(target: float | None, budget: float | None, alpha: float) -> None:
    if target is not None and not math.isfinite(target):
        raise InputError(f"--target {target}: expected a finite fitness.")
    if budget is not None and not (1 <= budget <= np.iinfo(np.int64).max and budget == int(budget)):
        raise InputError(f"--budget {budget}: expected an integer number of evaluations, from 1 up.")
    if not 0 < alpha < 1:
        raise InputError(f"--alpha {alpha}: expected a probability between 0 and 1.")


def analyze(
    results: ResultsSource | Iterable[ResultsSource],
    *,
    target: float | None = None,
    budget: float | None = None,
    alpha: float = 0.05,
    points: Sequence[int] | None = None,
) -> Analysis:
    """Give each point's success rate, expected running time and mean best-so-far, and test their differences.

    Args:
        results: A results file's path or open `Results`, or several. Points are numbered on from file to file.
        target: The fitness that counts as a success. By default it is each point's `problem.target`.
        budget: The evaluations of a run that count. By default all do.
        alpha: The probability of any false alarm, over all the tests.
        points: The numbers of the points to take from each file, by default all.
    """
    _check_options(target, budget, alpha)
    sources = [results] if isinstance(results, Results | str | os.PathLike) else list(results)
    if not sources:
        raise InputError("there are no results to analyze.")
    files = []
    swept: list[str] = []
    found = []
    complete = True
    first_number = 0
    for source in sources:
        with using_results(source) as file:
            for record in selected(file, points and list(dict.fromkeys(points))):
                if record.point.problem.objectives:
                    raise InputError(
                        f"{file.path} has several objectives, and so no best so far to analyze. "
                        "`skerry show` gives each replicate's hypervolume."
                    )
                found.append(analyze_point(record, file.path, first_number + record.index, target, budget or math.inf))
            files.append(file.path)
            swept += file.swept
            complete &= file.complete
            first_number += len(file.points)
    if not any(len(one.runs) for one in found):
        raise InputError(f"no replicate has finished in {abridged(', '.join(map(str, files)), 200)}. Wait, or resume.")
    keys = tuple(dict.fromkeys([*swept, *(_differing_keys(found) if len(files) > 1 else ())]))
    return Analysis(tuple(files), complete, tuple(found), keys, None if budget is None else int(budget), alpha)

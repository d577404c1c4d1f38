"""Loading an experiment: its problems built, and every point of its sweep resolved and checked."""

import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from skerry.errors import InputError, SettingError
from skerry.experiment.point import Facts, Point
from skerry.experiment.resolution import assemble, resolved
from skerry.experiment.rules import check_point
from skerry.experiment.source import Draft, Overrides, Settings, read_draft, storable
from skerry.problems.kinds import build_problem
from skerry.problems.problem import Problem


@dataclass(frozen=True, repr=False)
class Experiment:
    """The points of a sweep, each with its problem. An experiment with no sweep has one."""

    draft: Draft
    points: tuple[Point, ...]
    problems: tuple[Problem, ...]

    @property
    def text(self) -> str:
        """The experiment as it was typed."""
        return self.draft.text

    @property
    def swept(self) -> tuple[str, ...]:
        return self.draft.swept

    def with_seed(self, seed: int) -> "Experiment":
        """The same experiment, with this seed at each point for which none was given."""
        points = tuple(
            point if "seed" in case else replace(point, seed=seed, settings={**point.settings, "seed": seed})
            for point, case in zip(self.points, self.draft.cases(), strict=True)
        )
        return replace(self, points=points)

    def __repr__(self) -> str:
        return f"<Experiment: {len(self.points)} point(s), {self.points[0].problem.kind}>"


ExperimentSource = Experiment | str | os.PathLike[str] | Mapping[str, Any]


def _problem_settings(settings: Mapping[str, Any]) -> Settings:
    """The target is a stopping rule: it changes nothing about the problem itself."""
    return {key: value for key, value in settings.items() if key.startswith("problem.") and key != "problem.target"}


def _point(given: Settings, facts: Facts, problem_settings: Mapping[str, Any], steered: tuple[str, ...] = ()) -> Point:
    point = assemble(resolved(given | storable(problem_settings), facts), facts, steered)
    check_point(point)
    return point


def _studied(given: Settings, problem: Problem, steered: tuple[str, ...] = ()) -> Point:
    point = _point(given, problem.facts, problem.settings, steered)
    facts = problem.facts_for(point)
    return point if facts is problem.facts else _point(given, facts, problem.settings, steered)


def draw_seed() -> int:
    return secrets.randbits(48)


def load(source: ExperimentSource, overrides: Overrides = None, *, study: bool = True) -> Experiment:
    """Read and check an experiment: a TOML file, or a mapping with the same keys, nested or dotted.

    `overrides` is a mapping too, or a list of "key=value" as `--set` takes them. A user's function is called only if a
    model covers a point and needs its table or its p, and never without `study`.
    """
    if isinstance(source, Experiment) and not overrides:
        return source
    draft = (source.draft if isinstance(source, Experiment) else read_draft(source)).overridden(overrides)
    seed, built = draw_seed(), dict[tuple[tuple[str, int], ...], Problem]()
    points, problems = [], []
    for index, case in enumerate(draft.cases()):
        wanted = _problem_settings(case)
        # Points share the draft's values, so identity finds the same problem even where its data cannot be compared.
        identity = tuple((key, id(value)) for key, value in wanted.items())
        try:
            if identity not in built:
                built[identity] = build_problem(wanted, draft.folder)
            problem, given = built[identity], {"seed": seed} | case
            points.append(_studied(given, problem) if study else _point(given, problem.facts, problem.settings))
        except SettingError as error:
            if not draft.sweep:
                raise
            place = ", ".join(f"{key} = {storable(case[key])}" for key in draft.swept if key in case)
            raise SettingError(error.key, error.value, f"{error.complaint} (Sweep point {index}: {place}.)") from None
        problems.append(problem)
    return Experiment(draft, tuple(points), tuple(problems))


def revise(point: Point, overrides: Overrides) -> Point:
    """A recorded point with some settings changed. Its problem is loaded again only if one of them concerns it."""
    # The number of migrants is what was run, however a rate would work out under the new settings.
    recorded = {key: value for key, value in point.settings.items() if key != "migration.rate"}
    draft = Draft("", Path.cwd(), recorded, (), {}).overridden(overrides)
    if draft.sweep:
        raise InputError("the sweep of a results file cannot be changed; set single values instead.")
    if _problem_settings(draft.overrides):
        return _studied(draft.base, build_problem(_problem_settings(draft.base), draft.folder), point.steered)
    return _point(draft.base, point.problem, {}, point.steered)

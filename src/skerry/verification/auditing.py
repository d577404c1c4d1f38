"""Auditing a results file: choosing points, having the engine replay them, and handing the traces to the checker."""

import math
from collections.abc import Sequence
from pathlib import Path

from skerry.checker.audit.check import audit
from skerry.checker.audit.result import Audit
from skerry.checker.defaults import AUDIT_SECONDS
from skerry.errors import InputError
from skerry.experiment.callbacks import Callbacks
from skerry.experiment.operators import users_operators
from skerry.experiment.point import Point
from skerry.jit.streams import STREAM_VERSION
from skerry.problems.kinds import build_problem
from skerry.problems.loading import ExperimentSource, problem_settings
from skerry.problems.problem import Problem
from skerry.records.reader import PointRecord, Results
from skerry.records.tiles import spread
from skerry.runner.replay import Allowance, replay
from skerry.verification.replayable import ReplayableProblems, is_repeatable

_USUAL_POINTS = 32
"""The points of a sweep that are audited in the default time. Each has a fixed cost of some hundredths of a second."""
_PATIENCE = 10
"""The points' first epochs may together take so many times the time allowed."""
_LARGEST_SHARE = 8
"""The most that one point replays, as a multiple of the default audit. Its trace is held in memory."""


def _obstacle(results: Results, record: PointRecord, callbacks: Callbacks) -> str | None:
    if (version := results.provenance.get("stream_version")) != STREAM_VERSION:
        return f"The file has stream version {version}, and this skerry can replay only version {STREAM_VERSION}."
    if operators := dict(users_operators(record.point.settings)):
        return f"The audit does not cover a user's own {' or '.join(operators)}."
    if not record.finished.any():
        return "No replicate has finished."
    if not set(record.point.steered) <= set(callbacks.names):
        return f"The run had Python functions for {' and '.join(record.point.steered)}: give them to compare() too."
    return None


def _stated_problem(ran: Point, stated: Point, problem: Problem) -> Problem:
    if stated.problem.fingerprint == ran.problem.fingerprint:
        return problem
    return build_problem(problem_settings(stated.settings), Path.cwd())


def audit_points(
    results: Results,
    stated: Sequence[Point],
    source: ExperimentSource | None,
    callbacks: Callbacks,
    alpha: float,
    seconds: float,
) -> list[Audit | str]:
    """For each point its audit, or a sentence that says why it has none.

    Args:
        results: What is audited.
        stated: The settings that each point is held against.
        source: The experiment that has the problems, if the user has named it.
        callbacks: Those that the run had.
        alpha: The probability of a false alarm at any point.
        seconds: The most time for all the replays. The amount that is replayed grows with it.
    """
    outcomes: list[Audit | str | None] = [_obstacle(results, record, callbacks) for record in results.points]
    effort = seconds / AUDIT_SECONDS
    possible = [record for record, obstacle in zip(results.points, outcomes, strict=True) if obstacle is None]
    chosen = [possible[place] for place in spread(len(possible), math.ceil(effort * _USUAL_POINTS))]
    problems = ReplayableProblems(results, source)
    patience = _PATIENCE * seconds
    for record in chosen:
        if patience <= 0:
            break
        ran = record.point
        law = stated[record.index]
        if isinstance(problem := problems.of(record), str):
            outcomes[record.index] = problem
            continue
        share = min(_LARGEST_SHARE, effort / len(chosen))
        own = Callbacks(**{name: getattr(callbacks, name) for name in ran.steered})
        try:
            trace = replay(record, problem, law, own, Allowance(share, seconds / len(chosen), patience))
        except InputError as error:  # Such as a lack of memory, where the run had a cluster's.
            outcomes[record.index] = f"It cannot be replayed here: {error}"
            continue
        patience -= trace.seconds
        if not trace.epochs and any(isinstance(outcome, Audit) for outcome in outcomes):
            break  # The others have used up its time.
        if trace.mismatch and problem.is_expensive and not is_repeatable(problem, record):
            outcomes[record.index] = "The function's noise cannot be replayed. Have it draw from its `rng` argument."
        else:
            outcomes[record.index] = audit(
                trace, ran, law, _stated_problem(ran, law, problem), alpha / len(chosen), share
            )
    passed_over = "The audit had time for only some of the sweep's points. Raise --audit-time for more."
    return [outcome or passed_over for outcome in outcomes]

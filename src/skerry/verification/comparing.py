"""`compare`: a results file against its algorithm, by the audit, and against the models."""

import math
from collections.abc import Callable
from dataclasses import replace

from numpy.typing import ArrayLike

from skerry.checker.comparison import Comparison, compare_with_models, has_exact_model
from skerry.checker.defaults import ALPHA, AUDIT_SECONDS, TOLERANCE
from skerry.checker.overrides import changed_settings, modelled_point
from skerry.errors import InputError
from skerry.experiment.callbacks import Callbacks, IslandStatistics
from skerry.experiment.source import Overrides, parse_overrides
from skerry.problems.loading import ExperimentSource
from skerry.records.reader import ResultsSource, using_results


def compare(
    results: ResultsSource,
    *,
    overrides: Overrides = None,
    alpha: float = ALPHA,
    tolerance: float = TOLERANCE,
    replay: ExperimentSource | None = None,
    audit_time: float = AUDIT_SECONDS,
    migration_probability: Callable[[IslandStatistics], float] | None = None,
    edge_probability: Callable[[IslandStatistics], ArrayLike] | None = None,
    stop: Callable[[IslandStatistics], bool] | None = None,
) -> Comparison:
    """Audit results, or the finished part of them, and compare them with the theory that covers each point.

    Args:
        results: A results file's path, or open `Results`.
        overrides: Settings to hold the run against in place of its own, as a mapping or a list of "key=value".
        alpha: The probability of a false alarm anywhere in the file.
        tolerance: The gap in quality that is allowed where the model is only approximate.
        replay: The experiment, as `run` takes it, if the audit needs its fitness function or an instance file that has
            moved. Only its `[problem]` is used. No user's code is run without it.
        audit_time: The most seconds for replaying, besides compiling. More gives a sharper audit, and 0 gives none.
        migration_probability: The function that the run had. The population chain takes one of the state alone.
        edge_probability: Likewise.
        stop: Likewise, but only the audit takes it.
    """
    if not 0 < alpha < 1:
        raise InputError(f"alpha = {alpha}: give a probability above 0 and below 1, such as 0.001.")
    if not 0 <= tolerance <= 1:
        raise InputError(f"tolerance = {tolerance}: give a gap in quality from 0 to 1, such as 0.15.")
    if not 0 <= audit_time < math.inf:
        raise InputError(f"audit_time = {audit_time}: give a number of seconds, such as 3, or 0 for no audit.")
    changes = parse_overrides(overrides)
    callbacks = Callbacks(migration_probability, edge_probability, stop)
    with using_results(results) as file:
        stated = [replace(callbacks, stop=None).given_to_model(modelled_point(each, changes)) for each in file.points]
        # An approximate model is judged by its tolerance, and raises no false alarms to speak of.
        share = alpha / 2 if audit_time and any(map(has_exact_model, file.points, stated)) else alpha
        points = compare_with_models(file.points, stated, share, tolerance)
        if audit_time:
            from skerry.verification.auditing import audit_points

            audits = audit_points(file, stated, replay, callbacks, share, audit_time)
            points = [
                replace(point, audit_reason=audit)
                if isinstance(audit, str)
                else replace(point, audit=audit, audit_reason=None)
                for point, audit in zip(points, audits, strict=True)
            ]
        is_changed = any(map(changed_settings, (record.point for record in file.points), stated))
        return Comparison(tuple(points), file.swept, alpha, tolerance, file.complete, tuple(changes) * is_changed)

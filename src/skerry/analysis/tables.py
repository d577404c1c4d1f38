"""Every number of an analysis, as tidy tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, fields
from typing import Any

import numpy as np

from skerry.analysis.curves import Curves
from skerry.analysis.point import ESTIMATES, PointAnalysis
from skerry.analysis.result import Analysis
from skerry.analysis.significance import PairTest
from skerry.display import Table, cell_of, without_nan
from skerry.records.replicates import Moments, as_fitness, describe_reasons

Columns = dict[str, Any]
"""Values by header."""


def interval_columns(name: str, estimates: Iterable[Any]) -> Columns:
    """The three columns of the measure with this `name`, from the values, lows and highs in its `estimates`."""
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimates, strict=True))


def _summary(one: PointAnalysis) -> Columns:
    row: Columns = {"runs": len(one.runs), "feasible_runs": one.feasible_runs, "target": one.target}
    for name in ESTIMATES:
        row |= interval_columns(name, one.estimate(name))
    row["sd_best_fitness"] = Moments.of(as_fitness(one.point, one.scores)).sd
    events = {"evaluations": Moments.of(one.spent), "migrations": one.migrations, "restarts": one.restarts}
    for name, moments in events.items():
        row |= {f"mean_{name}": moments.mean, f"sd_{name}": moments.sd}
    return row | {"stop_reasons": describe_reasons(one.stop_reasons), "notes": " ".join(one.notes)}


def _parts(one: PointAnalysis, curves: Curves | None) -> Iterator[tuple[str, Columns]]:
    times = np.full(len(one.runs), np.inf) if one.hitting_times is None else one.hitting_times
    runs = {"replicate": one.runs.replicates, "evaluations": one.spent.astype(np.int64)}
    runs |= {"evaluations_to_target": np.where(np.isfinite(times), times, -1).astype(np.int64)}
    yield "runs", runs | {"best_fitness": as_fitness(one.point, one.scores)}
    if curves:
        budgets = {"evaluations": curves.budgets.astype(np.int64)}
        yield "fixed-budget", budgets | interval_columns("mean_best_fitness", curves.fixed_budget(one))
        ert, rate = curves.fixed_target(one)
        by_target = interval_columns("ert", ert) | interval_columns("success_rate", rate)
        yield "fixed-target", {"target": curves.targets} | by_target
        of_all, of_last = curves.ecdf(one)
        yield "ecdf", budgets | interval_columns("all_targets", of_all) | interval_columns("last_target", of_last)
    if one.generations:
        columns = {"generation": one.generations["generation_number"]}
        for name, estimates in one.generations.items():
            columns |= interval_columns(name.removeprefix("generation_"), estimates) if estimates.ndim > 1 else {}
        yield "generations", columns


def analysis_tables(analysis: Analysis, curves: Sequence[Curves]) -> dict[str, Table]:
    """The tables of an `analysis` with these `curves`, by name. A row starts with its point's number and settings."""
    curves_by_number = {one.number: each for each in curves for one in each.group}
    has_several_files = len(analysis.files) > 1
    first_headers = ["point", *["file"] * has_several_files, *analysis.swept]
    headers = {}
    rows = defaultdict[str, list[Sequence[Any]]](list)
    for one in analysis.points:
        place = [one.number, *[str(one.file)] * has_several_files]
        place += (cell_of(one.settings.get(key)) for key in analysis.swept)
        summary = _summary(one)
        headers["points"] = [*first_headers, *summary]
        rows["points"].append([*place, *summary.values()])
        for name, columns in _parts(one, curves_by_number.get(one.number)):
            headers[name] = [*first_headers, *columns]
            cells = [without_nan(column).tolist() for column in columns.values()]
            rows[name] += ((*place, *row) for row in zip(*cells, strict=True))
    tests = Table("tests", [field.name for field in fields(PairTest)], list(map(astuple, analysis.tests)))
    return {name: Table(name, headers[name], rows[name]) for name in headers} | {"tests": tests}

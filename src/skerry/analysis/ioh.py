"""The files of IOHprofiler, which IOHanalyzer and `iohinspector` read. Each point is an algorithm there."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from skerry.analysis.point import PointAnalysis
from skerry.analysis.result import Analysis
from skerry.errors import InputError

_FORMAT_VERSION = "0.3.18"
"""The version of IOHexperimenter whose files these follow."""
_LARGEST_DIMENSION = 65_535


def _rows(one: PointAnalysis) -> Iterator[list[tuple[int, float]]]:
    """For each run, its evaluations and fitness at each improvement and at its end.

    Readers find a run by its row for evaluation 1. If that has no feasible fitness, it gets the worst possible.
    """
    runs = one.runs
    sign = one.point.problem.sign
    ends = np.searchsorted(runs.owners, np.arange(len(runs) + 1))
    for run, spent in enumerate(one.spent.astype(np.int64).tolist()):
        own = slice(ends[run], ends[run + 1])
        found = zip(runs.evaluations[own].tolist(), (sign * runs.scores[own]).tolist(), strict=True)
        rows = {1: -sign * math.inf} | {max(1, count): fitness for count, fitness in found if count <= spent}
        yield list((rows | {spent: rows[max(rows)]}).items())


def _attribute(value: Any) -> str:
    """`iohinspector` runs an attribute as Python code, so each is written as a literal."""
    return repr(value if isinstance(value, int | float | str) else json.dumps(value))


def _point_files(analysis: Analysis, one: PointAnalysis, function: int) -> dict[Path, str]:
    problem = one.point.problem
    if problem.length > _LARGEST_DIMENSION:
        raise InputError(f"--ioh: its readers take at most {_LARGEST_DIMENSION:,} genes, not {problem.length:,}.")
    data = f"data_f{function}_{problem.kind}/IOHprofiler_f{function}_DIM{problem.length}.dat"
    lines = []
    runs = []
    for rows in _rows(one):
        lines += ["evaluations raw_y", *(f"{count} {fitness!r}" for count, fitness in rows)]
        spent, best = rows[-1]
        first = next(count for count, fitness in rows if fitness == best)
        found: dict[str, Any] = {"evals": first, "y": best if math.isfinite(best) else None, "x": []}
        runs.append({"instance": 1, "evals": spent, "best": found})
    description = {
        "version": _FORMAT_VERSION,
        "suite": "skerry",
        "function_id": function,
        "function_name": problem.kind,
        "maximization": problem.goal == "max",
        "algorithm": {"name": analysis.label(one), "info": f"{one.file.name}, point {one.index}"},
        "experiment_attributes": [{key: _attribute(one.settings.get(key))} for key in analysis.swept],
        "attributes": ["evaluations", "raw_y"],
        "scenarios": [{"dimension": problem.length, "path": data, "runs": runs}],
    }
    return {
        Path(f"IOHprofiler_f{function}_{problem.kind}.json"): json.dumps(description, allow_nan=False),
        Path(data): "\n".join([*lines, ""]),
    }


def ioh_files(analysis: Analysis, folder: Path) -> dict[Path, bytes]:
    """The contents of the files for an `analysis`, by their paths in a `folder`. Nothing is written."""
    functions: dict[tuple[str, ...], int] = {}
    files = {}
    for one in (one for one in analysis.points if one.spent.any()):
        function = functions.setdefault(one.problem_key, len(functions) + 1)
        for path, text in _point_files(analysis, one, function).items():
            files[folder / f"point-{one.number}" / path] = text.encode()
    if not files:
        raise InputError("--ioh: these runs make no evaluations, so there is nothing to export.")
    return files

"""A comparison's numbers in full, as tidy tables that cover every point of the sweep."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from skerry.analysis.tables import Columns, interval_columns
from skerry.checker.comparison import Comparison
from skerry.checker.populations.result import ExactComparison
from skerry.checker.ruin.result import RuinComparison
from skerry.checker.verdict import PointComparison
from skerry.display import Table, cell_of, json_values


def _ruin(one: RuinComparison) -> Iterator[tuple[str, Columns]]:
    epochs = np.arange(len(one.predicted_quality)) + 1
    quality = interval_columns("observed", one.quality.rows) | {"predicted": one.predicted_quality}
    quality |= interval_columns("gap", one.gap.rows)
    yield "quality", {"epoch": epochs, **quality, "total_variation": one.total_variation}
    shares = {"observed": one.correct_demes, "predicted": one.predicted_correct_demes}
    yield "correct-demes", {"epoch": epochs[:, None], "correct_demes": np.arange(len(one.point.demes) + 1), **shares}
    if response := one.response:
        starts = {"deme_size": response.size, "copies": response.copies, "trials": response.trials}
        observed = interval_columns("observed", response.measured.rows)
        yield "response", starts | observed | {"predicted": response.predicted}
    if one.dependence:
        correlation = interval_columns("correlation", one.dependence.correlation.rows)
        yield "dependence", {"epoch": one.dependence.epochs, **correlation}


def _exact(one: ExactComparison) -> Iterator[tuple[str, Columns]]:
    if found := one.by_epoch:
        epochs = np.arange(len(found.predicted_mean_fitness)) + 1
        for name in ("mean_fitness", "optimum_present"):
            values = {side: getattr(found, f"{side}_{name}") for side in ("observed", "predicted")}
            yield name.replace("_", "-"), {"epoch": epochs, **values, "standard_error": getattr(found, f"{name}_error")}
        cells = {"epoch": found.tested_epochs[:, None], "mean_fitness": found.fitness_bins}
        yield "fitness-distribution", cells | {"observed": found.observed_fitness, "predicted": found.predicted_fitness}
    if one.rivals:
        yield "rivals", {"rival": one.rivals, "log_likelihood_ratio": one.rival_evidence}


def _parts(one: PointComparison) -> Iterator[tuple[str, Columns]]:
    summary = {name: getattr(one, name) for name in ("basis", "replicates", "largest_gap", "p_value")}
    audit = {"audit_verdict": one.audit and one.audit.verdict.value, "audit_p_value": one.audit and one.audit.p_value}
    later = {"model_verdict": one.model_verdict.value, **audit, "likely_cause": one.likely_cause}
    yield "points", {"verdict": one.verdict.value, **summary, "notes": " ".join(one.notes), **later}
    if one.audit:
        checks = [finding.to_json() for finding in one.audit.findings]
        yield "audit", {name: np.array([check[name] for check in checks], object) for name in checks[0]}
    if isinstance(one, RuinComparison | ExactComparison):
        yield from _ruin(one) if isinstance(one, RuinComparison) else _exact(one)
        if one.tests:
            yield "tests", {"test": list(one.tests), "p_value": list(one.tests.values())}


def comparison_tables(comparison: Comparison) -> dict[str, Table]:
    """The tables of `comparison` by name. Each row starts with its point's number and swept settings."""
    headers = {}
    rows = defaultdict[str, list[list[Any]]](list)
    for index, one in enumerate(comparison.points):
        place = [index, *(cell_of(one.point.settings.get(key)) for key in comparison.swept)]
        for name, columns in _parts(one):
            headers[name] = ["point", *comparison.swept, *columns]
            cells = [json_values(column.ravel()) for column in np.broadcast_arrays(*columns.values())]
            rows[name] += ([*place, *row] for row in zip(*cells, strict=True))
    return {name: Table(name, headers[name], rows[name]) for name in headers}

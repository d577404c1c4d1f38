"""What the planner recommends, and on what evidence."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from skerry.display import Result, Table
from skerry.planner.designs import Design
from skerry.planner.machine import Machine

_UNITS = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns"))
NOTABLE = 0.95
"""A time is notably shorter than another below this share of it."""


def duration(seconds: float) -> str:
    """So many `seconds` to three digits, in a unit that suits them."""
    if not 0 < seconds < math.inf:
        return "never" if seconds else "0 s"
    scale, unit = next((pair for pair in _UNITS if seconds >= pair[0]), _UNITS[-1])
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


@dataclass(frozen=True, kw_only=True)
class Option:
    """A row of the trade-off table. Costs are those of one replicate or, for a black box, of one success."""

    design: Design
    cores_used: int
    runs: int
    busiest_evaluations: float
    evaluations: float
    seconds: float
    shared_seconds: float
    """If cores that have no deme shared the evaluations, as they do those of a function that is not vectorized."""
    evaluation_time: float

    def findings(self) -> dict[str, Any]:
        """The columns that tell how well it does."""
        raise NotImplementedError

    def row(self) -> dict[str, Any]:
        design = self.design
        counts = {"evaluations": self.evaluations, "on busiest core": self.busiest_evaluations}
        return {
            "demes": design.count,
            "size": design.size,
            "topology": design.topology,
            **({"epochs": design.epochs} if design.epochs else {}),
            "cores": self.cores_used,
            **self.findings(),
            **{name: round(count) if math.isfinite(count) else None for name, count in counts.items()},
            "time": duration(self.seconds) if math.isfinite(self.seconds) else None,
        }

    def to_json(self) -> dict[str, Any]:
        fields = dict(vars(self))
        return {"design": fields.pop("design").settings, **fields}


@dataclass(frozen=True, kw_only=True)
class ConfirmedOption(Option):
    quality: float
    quality_error: float
    """The standard error."""
    chain_quality: float = math.nan
    """What the theory predicts. It is worked out only for the designs in a plan."""
    messages: float

    def findings(self) -> dict[str, Any]:
        observed = {"observed": self.quality, "standard error": self.quality_error, "runs": self.runs}
        return {"predicted": self.chain_quality, **observed}


@dataclass(frozen=True, kw_only=True)
class PilotedOption(Option):
    successes: int
    best_fitness: float
    """The mean over the runs that found a feasible solution."""
    infeasible: int
    """The runs that found none."""
    seconds_interval: tuple[float, float]
    """95% limits."""

    def findings(self) -> dict[str, Any]:
        best = f"{self.best_fitness:.6g}" if self.infeasible < self.runs else "-"
        infeasible = f" ({self.infeasible} infeasible)" if self.infeasible else ""
        return {"successes": f"{self.successes} of {self.runs}", "mean best": best + infeasible}

    def row(self) -> dict[str, Any]:
        low, high = map(duration, self.seconds_interval)
        return super().row() | {"95% interval": f"{low} to {high}" if self.successes else f"over {low}"}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Plan(Result):
    basis: Literal["theory", "pilots"]
    verdict: str
    recommended: Option | None
    """None if no pilot of a black box reached the target. The experiment's own design then stays."""
    options: Sequence[Option]
    overrides: Mapping[str, Any]
    """What to change in the experiment, for `skerry.run(source, overrides=...)`."""
    settings: Mapping[str, Any]
    """The resolved settings of the planned experiment."""
    machine: Machine
    """A measured evaluation time is that of the recommended design."""
    seed: int
    pilot_evaluations: int
    function_calls: int
    """How often planning called a user's own function."""
    notes: Sequence[str]

    def sections(self) -> Iterable[str | Table]:
        machine = self.machine
        rows = [option.row() for option in self.options]
        title = "Designs that reach the quality, with the evaluations and time per replicate"
        if self.basis == "pilots":
            title = "Pilot runs, with the evaluations and time per success"
        if any(option.shared_seconds < NOTABLE * option.seconds for option in self.options):
            for row, option in zip(rows, self.options, strict=True):
                row["if shared"] = duration(option.shared_seconds) if math.isfinite(option.seconds) else None
        times = sorted(option.evaluation_time for option in self.options)
        each = " to ".join(dict.fromkeys(map(duration, (times[0], times[-1]))))
        yield self.verdict
        yield Table(title, list(rows[0]), [list(row.values()) for row in rows])
        yield (
            f"Times are those of the busiest core, at {each} per evaluation and {duration(machine.message_time)} per "
            f"message. The pilot runs made {self.pilot_evaluations:,} evaluations, with seed {self.seed}."
        )
        yield from self.notes

    def to_json(self) -> dict[str, Any]:
        point = {
            "settings": self.settings,
            "overrides": self.overrides,
            "recommended": self.recommended and self.recommended.to_json(),
            "options": [option.to_json() for option in self.options],
        }
        return {
            "basis": self.basis,
            "theory_applies": self.basis == "theory",
            "verdict": self.verdict,
            "cores": self.machine.cores,
            "evaluation_time": self.machine.evaluation_time,
            "message_time": self.machine.message_time,
            "seed": self.seed,
            "pilot_evaluations": self.pilot_evaluations,
            "function_calls": self.function_calls,
            "notes": self.notes,
            "points": [point],
        }

    __repr__ = Result.__str__

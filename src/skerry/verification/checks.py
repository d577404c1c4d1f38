"""Running the cases, and testing each against its exact model or by its audit."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from skerry.checker.outcome import Verdict, p_value_figure, worst
from skerry.checker.verdict import PointComparison
from skerry.display import Result, Table, counted
from skerry.parallel.world import Comm, joined
from skerry.records.reader import Results
from skerry.runner.run import run
from skerry.verification.cases import VerificationCase, cases
from skerry.verification.comparing import compare

_ALPHA = 0.001
_CONCLUSIONS = {
    Verdict.AGREES: "every run follows its exact model or passes its audit, and each planted fault was caught",
    Verdict.DISAGREES: "some runs do not follow their algorithm. Do not trust results from this installation",
    Verdict.INCONCLUSIVE: "nothing wrong was seen, but some check was too weak to show it",
}


@dataclass(frozen=True, eq=False)
class CaseResult:
    """One case's records, compared with its own model and with a wrong one."""

    case: VerificationCase
    comparison: PointComparison
    fault_caught: bool

    @property
    def verdict(self) -> Verdict:
        has_shown = self.fault_caught and self.comparison.verdict != Verdict.NO_MODEL
        return worst([self.comparison.verdict, Verdict.AGREES if has_shown else Verdict.INCONCLUSIVE])

    @property
    def p_value(self) -> float | None:
        return (self.comparison.audit or self.comparison).p_value

    def to_json(self) -> dict[str, Any]:
        own = {"name": self.case.name, "verdict": self.verdict, "p_value": self.p_value, "fault": self.case.fault}
        return {**self.comparison.to_json(), **own, "fault_caught": self.fault_caught}


@dataclass(frozen=True, eq=False)
class Verification(Result):
    """The verdict on an installation."""

    points: tuple[CaseResult, ...]
    ranks: int

    @property
    def verdict(self) -> Verdict:
        return worst(result.verdict for result in self.points)

    def sections(self) -> Iterable[str | Table]:
        ranks = counted(self.ranks, "rank")
        yield f"{self.verdict.heading} on {ranks}: {_CONCLUSIONS[self.verdict]}."
        rows = [
            [
                result.case.name,
                len(result.comparison.point.demes),
                result.comparison.replicates,
                result.p_value and p_value_figure(result.p_value),
                result.verdict,
                result.case.fault,
                "yes" if result.fault_caught else "no",
            ]
            for result in self.points
        ]
        yield Table("Cases", ["case", "demes", "replicates", "p-value", "verdict", "planted fault", "caught"], rows)
        for result in self.points:
            if result.comparison.verdict != Verdict.AGREES:
                yield f"The {result.case.name}:"
                yield from result.comparison.sections()

    def to_json(self) -> dict[str, Any]:
        points = [result.to_json() for result in self.points]
        return {"verdict": self.verdict, "ranks": self.ranks, "alpha": _ALPHA, "points": points}


def check_case(case: VerificationCase, results: Results | None, alpha: float) -> CaseResult:
    """Test the `results` of `case` at level `alpha`, against its own model and its wrong one, and close them."""
    assert results is not None, "only the root has results, and only the root checks them"
    with results:
        (comparison,) = compare(results, alpha=alpha, audit_time=case.audit_time).points
        control = compare(results, overrides=case.wrong_model, alpha=alpha, audit_time=case.audit_time)
    return CaseResult(case, comparison, control.verdict == Verdict.DISAGREES)


def verify(seed: int = 1, *, comm: Comm = None) -> Verification:
    """On all ranks, run the walk and small GAs against their exact models, and a full-size GA against its audit.

    Under a launcher every rank must call this, and every rank gets the result. A sound installation fails for at most
    one seed in a thousand.

    Args:
        seed: The seed of the runs.
        comm: The ranks to run on: an mpi4py communicator, False for this process alone, or by default all that a
            launcher started.
    """
    with joined(comm) as world:
        chosen = cases(world.size)
        checked = []
        for case in chosen:
            results = run({**case.experiment, "seed": seed}, comm=world)
            checked.append(world.on_root(partial(check_case, case, results, _ALPHA / len(chosen))))
        return Verification(tuple(checked), world.size)

"""Running the cases, and testing each against its exact chain."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from skerry.checker.comparison import compare
from skerry.checker.verdict import PointComparison, Verdict, worst
from skerry.display import Result, Table
from skerry.parallel.world import Comm, joined
from skerry.records.reader import Results
from skerry.runner.run import run
from skerry.verification.cases import VerificationCase, cases

_ALPHA = 0.001
_CONCLUSIONS = {
    Verdict.AGREES: "every run follows its exact chain, and each planted fault was caught",
    Verdict.DISAGREES: "some runs do not follow their exact chain. Do not trust results from this installation",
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
        return worst([self.comparison.verdict, Verdict.AGREES if self.fault_caught else Verdict.INCONCLUSIVE])

    def to_json(self) -> dict[str, Any]:
        own = {"name": self.case.name, "verdict": self.verdict, "fault": self.case.fault}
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
        ranks = f"{self.ranks:,} rank{'s' * (self.ranks > 1)}"
        yield f"{self.verdict.capitalize()} on {ranks}: {_CONCLUSIONS[self.verdict]}."
        rows = [
            [
                *(result.case.name, len(result.comparison.point.demes), result.comparison.replicates),
                *(result.comparison.p_value, result.verdict, result.case.fault, "yes" if result.fault_caught else "no"),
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
        (comparison,) = compare(results, alpha=alpha).points
        control = compare(results, overrides=case.wrong_model, alpha=alpha)
    return CaseResult(case, comparison, control.verdict == Verdict.DISAGREES)


def verify(seed: int = 1, *, comm: Comm = None) -> Verification:
    """Run the walk and some small GAs on all ranks, and test them against their exact chains.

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

"""Running the cases and judging them."""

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
from skerry.verification.cases import Case, cases

_ALPHA = 0.001
_CONCLUSIONS = {
    Verdict.AGREES: "every run follows its exact chain, and each planted fault was caught",
    Verdict.DISAGREES: "some runs do not follow their exact chain. Do not trust results from this installation",
    Verdict.INCONCLUSIVE: "nothing wrong was seen, but some check was too weak to show it",
}


@dataclass(frozen=True, eq=False)
class Trial:
    """One case's records, held against its own model and against a wrong one."""

    case: Case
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

    points: tuple[Trial, ...]
    ranks: int

    @property
    def verdict(self) -> Verdict:
        return worst(trial.verdict for trial in self.points)

    def sections(self) -> Iterable[str | Table]:
        ranks = f"{self.ranks:,} rank{'s' * (self.ranks > 1)}"
        yield f"{self.verdict.capitalize()} on {ranks}: {_CONCLUSIONS[self.verdict]}."
        rows = [
            [
                *(trial.case.name, len(trial.comparison.point.demes), trial.comparison.replicates),
                *(trial.comparison.p_value, trial.verdict, trial.case.fault, "yes" if trial.fault_caught else "no"),
            ]
            for trial in self.points
        ]
        yield Table("Cases", ["case", "demes", "replicates", "p-value", "verdict", "planted fault", "caught"], rows)
        for trial in self.points:
            if trial.comparison.verdict != Verdict.AGREES:
                yield f"The {trial.case.name}:"
                yield from trial.comparison.sections()

    def to_json(self) -> dict[str, Any]:
        points = [trial.to_json() for trial in self.points]
        return {"verdict": self.verdict, "ranks": self.ranks, "alpha": _ALPHA, "points": points}


def judge(case: Case, results: Results | None, alpha: float) -> Trial:
    assert results is not None, "only the root has results, and only the root judges"
    with results:
        (comparison,) = compare(results, alpha=alpha).points
        control = compare(results, overrides=case.wrong_model, alpha=alpha)
    return Trial(case, comparison, control.verdict == Verdict.DISAGREES)


def verify(seed: int = 1, *, comm: Comm = None) -> Verification:
    """Run the walk and some small GAs on all ranks, and test them against their exact chains.

    Under a launcher every rank must call this, and every rank gets the result. A sound installation fails for at
    most one seed in a thousand.
    """
    with joined(comm) as world:
        chosen = cases(world.size)
        trials = []
        for case in chosen:
            results = run({**case.experiment, "seed": seed}, comm=world)
            trials.append(world.on_root(partial(judge, case, results, _ALPHA / len(chosen))))
        return Verification(tuple(trials), world.size)

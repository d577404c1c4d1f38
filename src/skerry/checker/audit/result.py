"""What an audit found, and how it reads."""

from dataclasses import dataclass
from typing import Any

from skerry.checker.audit.findings import Finding
from skerry.checker.outcome import Verdict, p_value_text
from skerry.display import Table, counted


@dataclass(frozen=True, kw_only=True)
class Audit:
    """Whether one point's run followed the algorithm that its settings describe."""

    p_value: float
    """That of all the tests together. It is 1e-300 if something happened that the settings rule out."""
    alpha: float
    cause: Finding | None
    """The check that best names the fault, if there is one."""
    findings: tuple[Finding, ...]
    generations: int
    """How many generations were traced."""
    migrations: int
    """How many migrations were traced, counting one for each deme that took part."""
    replicates: int
    """How many replicates were replayed, in whole or in part."""
    epochs: int
    """How many epochs were replayed and compared with the records, summed over the replicates."""
    left_out: tuple[str, ...]

    @property
    def verdict(self) -> Verdict:
        if self.cause:
            return Verdict.DISAGREES
        return Verdict.AGREES if self.epochs else Verdict.INCONCLUSIVE

    @property
    def steps(self) -> int:
        return self.generations + self.migrations

    @property
    def likely_cause(self) -> str | None:
        """The operator at fault, with what was measured beside what is stated."""
        return f"{self.cause.operator}: {self.cause.complaint}" if self.cause else None

    def answer(self) -> str:
        """The answer to the question whether the run followed its algorithm."""
        if self.cause:
            how = f"in {self.cause.violations:,} of {self.cause.trials:,} cases" if self.cause.violations else None
            return f"No. The fault is in {self.likely_cause} ({how or p_value_text(self.p_value)})."
        if not self.epochs:
            return "Too little was replayed to tell: not one epoch ended in the time allowed. Raise --audit-time."
        limit = "as far as the audit goes, " * bool(self.left_out)
        return f"Yes, {limit}by an exact test ({p_value_text(self.p_value)})."

    def coverage(self) -> str:
        """How much of the run was looked at."""
        return (
            f"The audit replayed {counted(self.epochs, 'epoch')} of {counted(self.replicates, 'replicate')}, and "
            f"tested {counted(self.generations, 'generation')} and {counted(self.migrations, 'migration')} of single "
            "demes." + f" It left out {'; and '.join(self.left_out)}." * bool(self.left_out)
        )

    def table(self) -> Table:
        """Every check."""

        def outcome(finding: Finding) -> str:
            if finding.violations:
                return f"{finding.violations:,} impossible"
            return "holds" if finding.p_value is None else p_value_text(finding.p_value)

        rows = [[one.operator, one.check, one.trials, one.measured, one.stated, outcome(one)] for one in self.findings]
        return Table("The audit's checks", ["operator", "check", "cases", "measured", "stated", "outcome"], rows)

    def to_json(self) -> dict[str, Any]:
        shown = (
            "verdict",
            "p_value",
            "steps",
            "likely_cause",
            "alpha",
            "generations",
            "migrations",
            "replicates",
            "epochs",
        )
        checks = [one.to_json() for one in self.findings]
        own = {"operator": self.cause and self.cause.operator}
        return {name: getattr(self, name) for name in shown} | own | {"left_out": self.left_out, "checks": checks}

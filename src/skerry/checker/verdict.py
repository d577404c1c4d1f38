"""What every comparison of one point has: the audit's answer, the model's, and the verdict that follows from both."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from skerry.checker.audit.result import Audit
from skerry.checker.outcome import Verdict, p_value_text, worst
from skerry.display import Result, Table, counted
from skerry.experiment.point import Point

Basis = Literal["exact", "approximate"]

_AUDIT_QUESTION = "Did this run follow the algorithm that its settings describe?"
_MODEL_QUESTION = "How far is the run from the theory?"
_AUDIT_CLAUSES = {
    Verdict.NO_MODEL: "the run was not audited",
    Verdict.AGREES: "the run follows its algorithm",
    Verdict.INCONCLUSIVE: "too little of the run was audited",
    Verdict.DISAGREES: "the run does not follow the stated algorithm",
}
_MODEL_CLAUSES = {
    Verdict.NO_MODEL: "no model covers it",
    Verdict.AGREES: "it fits the exact model",
    Verdict.INCONCLUSIVE: "the data are too few to judge the model",
    Verdict.DISAGREES: "it does not fit the model",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class PointComparison(Result):
    """One point's run against its algorithm and its model. Each model's check subclasses it."""

    point: Point
    """What the records were compared with, after any overrides."""
    model_verdict: Verdict
    replicates: int
    """How many finished replicates were used."""
    basis: Basis | None = None
    p_value: float | None = None
    """The model's, with all its tests combined. It is compared with the point's share of alpha."""
    largest_gap: float | None = None
    """The largest absolute difference between an observed and a predicted value."""
    notes: tuple[str, ...] = ()
    """Whole sentences that explain the model's verdict, and the reason for each value that is None."""
    model_cause: str | None = None
    """If the model disagrees, what is likely to be behind that."""
    audit: Audit | None = None
    audit_reason: str | None = "It was not asked for."
    """Why there is no audit, if there is none."""

    @property
    def audit_verdict(self) -> Verdict:
        return self.audit.verdict if self.audit else Verdict.NO_MODEL

    @property
    def verdict(self) -> Verdict:
        """The worse of the audit's and the model's."""
        return worst([self.audit_verdict, self.model_verdict])

    @property
    def likely_cause(self) -> str | None:
        """The likely cause of a disagreement. The audit's comes before that of a model that is only approximate."""
        audited = self.audit.likely_cause if self.audit else None
        return (self.model_cause or audited) if self.basis == "exact" else (audited or self.model_cause)

    def model_clause(self) -> str:
        """The model's part of the headline."""
        return _MODEL_CLAUSES[self.model_verdict]

    def model_answer(self) -> str:
        """The answer to the question how far the run is from the model. The notes follow it."""
        if self.basis is None:
            return "Not measured."
        facts = [counted(self.replicates, "replicate")]
        if self.largest_gap is not None:
            facts.append(f"largest gap {self.largest_gap:.4f}")
        if self.p_value is not None:
            facts.append(p_value_text(self.p_value))
        return f"{self.model_clause().capitalize()} ({', '.join(facts)})."

    def headline(self) -> str:
        """The verdict, with both its grounds."""
        audited = _AUDIT_CLAUSES[self.audit_verdict]
        if self.audit and self.audit.left_out and self.audit_verdict is Verdict.AGREES:
            audited = "the audited parts of the run follow its algorithm"
        return f"{self.verdict.heading}: {audited}, and {self.model_clause()}."

    def answers(self) -> Iterable[str]:
        """A paragraph for each of the two questions, and then the notes on the second."""
        audited = (
            f"{self.audit.answer()} {self.audit.coverage()}" if self.audit else f"Not audited. {self.audit_reason}"
        )
        yield f"{_AUDIT_QUESTION} {audited}"
        yield f"{_MODEL_QUESTION} {self.model_answer()}"
        yield from self.notes

    def sections(self) -> Iterable[str | Table]:
        yield self.headline()
        yield from self.findings()

    def findings(self) -> Iterable[str | Table]:
        """All that follows the headline."""
        yield from self.answers()
        if self.audit and self.audit.cause:
            yield self.audit.table()
        yield from self.details()

    def details(self) -> Iterable[str | Table]:
        """The model's own paragraphs and tables."""
        return ()

    def to_json(self) -> dict[str, Any]:
        shared = ("verdict", "model_verdict", "basis", "p_value", "largest_gap", "replicates", "notes", "likely_cause")
        audit = {"audit": self.audit and self.audit.to_json(), "audit_reason": self.audit_reason}
        return {"settings": self.point.settings, **{name: getattr(self, name) for name in shared}, **audit}

"""From a trace to a verdict."""

from skerry.checker.audit.findings import AuditEvidence, Finding
from skerry.checker.audit.generations import check_generations, unknown_operators
from skerry.checker.audit.migration import MigrationAudit
from skerry.checker.audit.populations import check_epoch_lengths, check_evaluation, check_first_populations
from skerry.checker.audit.result import Audit
from skerry.checker.statistics import combine
from skerry.display import counted
from skerry.experiment.genetic import GeneticSettings, genetic_settings
from skerry.experiment.point import Deme, Point
from skerry.problems.problem import Problem
from skerry.records.point_summary import abridged
from skerry.records.trace import Trace

_MOST_GROUPS = 64
"""The most groups of generations with like settings and shapes that are tested. Each costs some milliseconds."""


def _likely_cause(findings: list[Finding], alpha: float) -> Finding:
    """The first broken rule, since later steps rest on it; or else the worst test of the first operator to fail."""
    if broken := [finding for finding in findings if finding.violations]:
        return broken[0]
    tested = [(finding.p_value, finding) for finding in findings if finding.p_value is not None]
    least = min(p_value for p_value, _ in tested)
    # A fault in one operator may upset the tests of those that follow it.
    operator = next(one.operator for p_value, one in tested if p_value <= max(least, (alpha / len(tested)) ** 2))
    return min((each for each in tested if each[1].operator == operator), key=lambda each: each[0])[1]


def _runs_ga(deme: Deme) -> bool:
    return deme.algorithm.name == GeneticSettings.name


def _unknown_laws(point: Point) -> list[str]:
    """The parts of a point for which no distribution is stated."""
    encoding = point.problem.encoding
    unknown = [] if encoding == "bits" else ["how the first populations are drawn"]
    for deme in point.designs:
        if _runs_ga(deme):
            operators = unknown_operators(genetic_settings(deme), encoding)
            unknown += [f'what ga.{step} = "{name}" does' for step, name in operators.items()]
        else:
            unknown.append(f'what ga.kind = "{deme.algorithm.name}" does within an epoch')
    return list(dict.fromkeys(unknown))


def audit(trace: Trace, ran: Point, stated: Point, problem: Problem, alpha: float, share: float) -> Audit:
    """Hold a trace against the settings.

    Args:
        trace: Of a replay.
        ran: The point as it was run.
        stated: The settings that it should have followed, which are the same unless they were overridden.
        problem: The stated problem.
        alpha: The probability of a false alarm.
        share: Of the work that a whole audit may take.
    """
    evidence = AuditEvidence()
    left_out = []
    epochs = trace.traced_epochs
    demes = list(epochs[0].opened) if epochs else []
    complaint = (
        f"the replay does not give the file's {trace.mismatch}, so this engine and these settings did not write it"
    )
    evidence.rule("replay", "the records, bit for bit", [trace.mismatch is None] * (trace.epochs > 0), complaint)
    kinds = [point.settings["ga.kind"] for point in (ran, stated)]
    complaint = f"the demes run ga.kind = {abridged(kinds[0])}, not {abridged(kinds[1])}"
    evidence.rule("algorithm", "kind", kinds[0] == kinds[1], complaint)
    check_first_populations(evidence, stated, epochs)
    goals = f'the demes have problem.goal = "{ran.problem.goal}", not "{stated.problem.goal}"'
    evidence.rule("selection", "goal", ran.problem.goal == stated.problem.goal, goals)
    definition = problem.definition()
    check_evaluation(evidence, stated, definition, trace, share)
    if definition is None:
        reason = "has constraints" if stated.problem.is_constrained else "may give one genome several values"
        left_out.append(f"the fitness, since the function {reason}")

    generations = 0
    for steps in trace.generations[:_MOST_GROUPS]:
        if _runs_ga(stated.demes[steps.deme]):
            check_generations(evidence, stated, steps)
            generations += len(steps.selected)
    genetic = {deme for deme in demes if _runs_ga(stated.demes[deme])}
    if genetic and not generations:
        left_out.append("the GA's operators, since no generation was traced")
    elif len(trace.generations) > _MOST_GROUPS:
        left_out.append("the operators of some demes, since too many differ in their settings")
    if 0 < len(demes) < len(stated.demes):
        untraced = f"{len(stated.demes) - len(demes):,} of the {counted(len(stated.demes), 'deme')}"
        left_out.append(f"migration into, and the first populations of, {untraced}")
    check_epoch_lengths(evidence, stated, epochs, genetic)
    left_out += [f"{part}, for which it has no test" for part in _unknown_laws(stated)]
    MigrationAudit(evidence, stated, demes).check(epochs)
    if stated.migration.migrants and len(stated.migration.edges) and not any(epoch.migrated for epoch in epochs):
        left_out.append("migration, since no traced epoch had any")

    findings = evidence.findings()
    is_broken = any(finding.violations for finding in findings)
    p_value = combine([0.0] if is_broken else [each.p_value for each in findings if each.p_value is not None])
    return Audit(
        p_value=p_value,
        alpha=alpha,
        cause=_likely_cause(findings, alpha) if p_value <= alpha else None,
        findings=tuple(findings),
        generations=generations,
        migrations=sum(len(epoch.opened) for epoch in epochs if epoch.migrated and epoch.emigrants),
        replicates=trace.replicates,
        epochs=trace.epochs,
        left_out=tuple(left_out),
    )

"""The exact check of a real GA: the families of tests, their shares of alpha, and the verdict."""

from collections.abc import Sequence

from skerry.checker.populations.evidence import LEAST_OBSERVED, Evidence, gather
from skerry.checker.populations.result import ExactComparison
from skerry.checker.populations.tallies import EpochComparison
from skerry.checker.revision import changed_settings
from skerry.checker.statistics import Fit, combine
from skerry.checker.verdict import Verdict
from skerry.errors import NoModelError
from skerry.experiment.point import Point
from skerry.records.reader import PointRecord
from skerry.theory.populations.chain import Chain
from skerry.theory.populations.cost import matrices_objection, most_epochs, refusal, require_covered, size_objection
from skerry.theory.populations.prediction import PRINTED_CAVEAT, model_name

_SHARES = {
    "transitions of each deme": 0.4,
    "joint populations": 0.2,
    "mean fitness": 0.2,
    "rival settings": 0.15,
    "least likely transition": 0.05,
}
"""How the families of tests share alpha."""


def _checkable_chain(record: PointRecord, point: Point) -> Chain:
    require_covered(point)
    if "population" not in record:
        if objection := size_objection(point):
            raise refusal(point, objection)
        raise NoModelError(
            "the exact chain is held against whole populations; run again with record.populations = true"
        )
    if objection := matrices_objection(point):
        raise refusal(point, objection)
    return Chain(point)


def _tests_of_fit(transition_fits: Sequence[Fit], by_epoch: EpochComparison | None) -> dict[str, float]:
    """The p-value of each family of G-tests that the data suffice for."""
    families = {"transitions of each deme": transition_fits}
    if by_epoch is not None:
        families |= {"joint populations": by_epoch.state_fits, "mean fitness": by_epoch.fitness_fits}
    return {
        name: combine(p_values)
        for name, fits in families.items()
        if (p_values := [fit.p_value for fit in fits if fit.degrees_of_freedom or fit.p_value == 0])
    }


def _cause(ran: Point, evidence: Evidence, alpha: float) -> str | None:
    # Every rival has the same fitness function, so none can explain a wrong fitness.
    rival = None if evidence.wrong_fitness else evidence.rivals.best(alpha)
    nearby = rival and f"of the nearby settings tried, the runs are best explained by {rival}"
    return "; ".join(filter(None, [changed_settings(ran, evidence.chain.point), nearby])) or None


def check_point(record: PointRecord, point: Point, alpha: float) -> ExactComparison:
    """Test a record's finished replicates against `point`'s chain, with a false-alarm rate of at most `alpha`.

    If the chain has too many states to follow, the transitions are still tested.
    """
    chain, too_large = _checkable_chain(record, point), size_objection(point)
    followed = 0 if too_large else min(point.epochs, most_epochs(point) // 10)
    evidence = gather(record, chain, followed)
    by_epoch = evidence.epochs.compare() if evidence.epochs else None
    transition_fits, rivals = tuple(table.fit() for table in evidence.tables), evidence.rivals

    replicates, tests = int(record.finished.sum()), _tests_of_fit(transition_fits, by_epoch)
    is_enough = replicates * point.epochs >= LEAST_OBSERVED and (bool(tests) or evidence.speaks_without_cells)
    tests |= {"rival settings": rivals.p_value, "least likely transition": evidence.surprise_p_value}
    spent = sum(_SHARES[name] for name in tests)
    p_value = 0.0 if evidence.impossible else min(1.0, *(p * spent / _SHARES[name] for name, p in tests.items()))

    cause = needed = None
    if p_value <= alpha:
        verdict, cause = Verdict.DISAGREES, _cause(record.point, evidence, alpha)
        notes = [f"Something impossible was recorded. {evidence.impossible}"] if evidence.impossible else []
        notes.append(f"These runs do not follow {model_name(point)}.")
        notes += [f"Likely cause: {cause}."] if cause else []
    elif is_enough:
        verdict, notes = Verdict.AGREES, [f"These runs follow {model_name(point)}. That tests the engine itself."]
    else:
        verdict, needed = Verdict.INCONCLUSIVE, max(4 * replicates, -(-LEAST_OBSERVED // point.epochs))
        notes = [f"Nothing wrong was seen, but there are too few data to tell: run {needed:,} replicates or more."]
    if point.model == "printed":
        notes.append(PRINTED_CAVEAT)
    if too_large:
        notes.append(f"Only transitions were tested, and no gap measured: {too_large}.")
    elif followed < point.epochs:
        notes.append(f"After epoch {followed:,} only transitions were tested, to save time.")
    return ExactComparison(
        point=point,
        verdict=verdict,
        replicates=replicates,
        basis="exact",
        p_value=p_value,
        largest_gap=by_epoch.largest_gap if by_epoch else None,
        notes=tuple(notes),
        model=model_name(point),
        tests=tests,
        by_epoch=by_epoch,
        transition_fits=transition_fits,
        rivals=rivals.names,
        rival_evidence=rivals.evidence,
        likely_cause=cause,
        replicates_needed=needed,
        impossible=evidence.impossible,
    )

"""One point's records against the gambler's ruin: the measurements, and then an exact or approximate verdict."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from skerry.checker.outcome import Verdict
from skerry.checker.ruin.causes import genetic_cause, walk_cause
from skerry.checker.ruin.closeness import FEWEST_REPLICATES, closeness, gap_intervals
from skerry.checker.ruin.response import measure_dependence, measure_response
from skerry.checker.ruin.result import DISTRIBUTION_TEST, RuinComparison
from skerry.checker.ruin.totals import Outcomes, OutcomeTotals, read_excerpt, read_outcomes
from skerry.checker.ruin.transitions import Transitions, count_outcomes
from skerry.checker.statistics import IntervalEstimate, combine, goodness_of_fit, homogeneity
from skerry.experiment.point import Point
from skerry.experiment.stream_key import stream_key
from skerry.records.reader import PointRecord
from skerry.theory.ruin import Islands
from skerry.theory.ruin.methods import EpochPrediction, chain_for, predict_epochs

FEWEST_WALKS = 2000
"""Walks per epoch, over all replicates, demes and blocks. With fewer, a probability 0.05 off can go unseen."""


def check_point(record: PointRecord, point: Point, alpha: float, tolerance: float) -> RuinComparison:
    """Compare one point's records with the gambler's ruin.

    Args:
        record: What was recorded. Only finished replicates are used.
        point: The settings of the model.
        alpha: The probability of a false alarm at this point.
        tolerance: The gap in quality that a real GA is allowed.
    """
    assert point.problem.blocks is not None
    islands = Islands.of(point)
    model = predict_epochs(islands, point.epochs, chain_for(point, islands), seed=stream_key(point))
    totals = OutcomeTotals(point.epochs, islands.count, point.problem.blocks.count)
    walked = point.kind == "walk"
    counts = np.zeros((), np.int64)
    for piece in read_outcomes(record, point.epochs):
        totals.add(piece)
        if walked:
            counts = counts + count_outcomes(islands, piece)
    excerpt = read_excerpt(record, point.epochs)
    measured = _measure(point, islands, model, totals, excerpt, alpha)
    if walked:
        return _walk_verdict(record.point, measured, Transitions.of(islands, counts), totals, model, excerpt)
    measured = replace(measured, tolerance=tolerance, dependence=measure_dependence(islands, excerpt, alpha))
    return _ga_verdict(record, measured, tolerance)


def _measure(
    point: Point, islands: Islands, model: EpochPrediction, totals: OutcomeTotals, excerpt: Outcomes, alpha: float
) -> RuinComparison:
    replicates = totals.replicates
    quality = totals.quality
    epoch_alpha = alpha / point.epochs
    gap = gap_intervals(quality.value - model.quality, np.hypot(quality.error, model.quality_error), replicates, alpha)
    waited = IntervalEstimate.of(1 + totals.waiting.value, totals.waiting.error, replicates, alpha, (1, point.epochs))
    return RuinComparison(
        point=point,
        model_verdict=Verdict.INCONCLUSIVE,
        replicates=replicates,
        largest_gap=float(np.abs(gap.value).max()),
        alpha=alpha,
        method=model.method,
        quality=IntervalEstimate.of(quality.value, quality.error, replicates, epoch_alpha, (0, 1)),
        predicted_quality=model.quality,
        gap=replace(gap, low=np.maximum(gap.low, -model.quality), high=np.minimum(gap.high, 1 - model.quality)),
        correct_demes=totals.counts / totals.counts[0].sum(),
        predicted_correct_demes=model.correct_demes,
        epochs_to_agreement=waited,
        predicted_epochs_to_agreement=float(1 + model.correct_demes[:-1, 1:-1].sum()),
        response=measure_response(islands, excerpt, alpha),
    )


def _too_few(measured: RuinComparison, needed: int) -> RuinComparison:
    note = f"The data are too few to tell: about {needed:,} replicates in all would decide it."
    return replace(measured, replicates_needed=needed, notes=(note, *measured.notes))


def _distribution_p_values(totals: OutcomeTotals, model: EpochPrediction) -> list[float]:
    # Once the chain has settled, later epochs repeat one test, and would only dilute the others' share of alpha.
    moved = np.abs(np.diff(model.correct_demes, axis=0, prepend=0)).sum(axis=1).cumsum() * totals.counts[0].sum() / 2
    _, epochs = np.unique(moved.round(), return_index=True)
    fits = [
        homogeneity(totals.counts[epoch], model.sample.counts[epoch])
        if model.sample
        else goodness_of_fit(totals.counts[epoch], model.correct_demes[epoch])
        for epoch in epochs
    ]
    return [fit.p_value for fit in fits if fit.degrees_of_freedom]


def _walk_verdict(
    ran: Point,
    measured: RuinComparison,
    found: Transitions,
    totals: OutcomeTotals,
    model: EpochPrediction,
    excerpt: Outcomes,
) -> RuinComparison:
    tests = dict(found.tests)
    if p_values := _distribution_p_values(totals, model):
        tests[DISTRIBUTION_TEST] = combine(p_values)
    p_value = combine(list(tests.values()))
    measured = replace(measured, basis="exact", p_value=p_value, tests=tests, fitted_p=found.fitted_p)
    if p_value <= measured.alpha:
        if impossible := int(found.impossible.sum()):
            worst = found.describe(int(np.argmax(found.impossible)))
            finding = f"Transitions that the model rules out were recorded, {impossible:,} in all: {worst}."
        elif found.outliers.any():
            finding = f"The worst fit: {found.describe(int(np.argmin(found.p_values)))}."
        else:
            finding = f"The test of {min(tests, key=tests.__getitem__)} fails, though no one transition stands out."
        cause = walk_cause(ran, measured, found, excerpt)
        notes = (finding, f"Likely cause: {cause}.")
        return replace(measured, model_verdict=Verdict.DISAGREES, model_cause=cause, notes=notes)
    walks = excerpt[0, 0].size
    if measured.replicates < (needed := max(FEWEST_REPLICATES, math.ceil(FEWEST_WALKS / walks))):
        return _too_few(measured, needed)
    note = (
        f"The chain is exact for the walk, and no test rejects it at alpha = {measured.alpha:.3g}. That checks "
        "migration, transport and recording; the walk uses no genetic operators."
    )
    return replace(measured, model_verdict=Verdict.AGREES, notes=(note,))


def _unconverged(record: PointRecord, epochs: int) -> float:
    """The share of the demes' epochs that ended at the cap on generations."""
    converged = sum(np.count_nonzero(piece["converged"][:, :epochs]) for piece in record.pieces("converged"))
    return float(1 - converged / (record.finished.sum() * epochs * len(record.point.demes)))


def _replicates_to_decide(measured: RuinComparison, tolerance: float) -> int | None:
    """How many would move the intervals clear of the tolerance, if the gaps stayed as measured. None if none would."""
    gap = measured.gap
    noise = measured.quality.error**2
    z = -special.ndtri(measured.alpha / len(noise) / 2)
    margin = (tolerance - np.abs(gap.value)) / z
    room = margin**2 - (gap.error**2 - noise)  # More replicates do not reduce the error of a sampled prediction.
    with np.errstate(divide="ignore"):
        needed = measured.replicates * noise / np.maximum(room, 0)
    outside = np.abs(gap.value) > tolerance
    enough = needed[outside].min() if outside.any() else needed.max()
    if not np.isfinite(enough):
        return None
    # Student's intervals need about z^2 / 2 replicates more than normal ones.
    return max(FEWEST_REPLICATES, measured.replicates + 1, math.ceil(enough + z**2 / 2))


def _ga_verdict(record: PointRecord, measured: RuinComparison, tolerance: float) -> RuinComparison:
    gap = measured.gap
    epoch = int(np.argmax(np.abs(gap.value)))
    p_value = combine(2 * special.stdtr(max(1, measured.replicates - 1), -np.abs(gap.value) / gap.error))
    notes = [
        "The model only approximates a real GA, so its gap is no proof that the engine is right or wrong. "
        "That is what the audit is for."
    ]
    if unconverged := _unconverged(record, measured.point.epochs):
        notes.append(
            f"The model assumes that demes converge, but {100 * unconverged:.3g}% of their epochs ended at "
            "ga.max_generations first."
        )
    measured = replace(measured, basis="approximate", p_value=p_value, notes=tuple(notes))
    largest = f"quality is {abs(gap.value[epoch]):.3f} {'above' if gap.value[epoch] > 0 else 'below'} the model's"
    largest += f" in epoch {epoch + 1}"
    distance = closeness(gap, measured.replicates, tolerance)
    if distance == "far":
        cause = genetic_cause(record.point, measured, unconverged)
        found = [f"The gap is beyond the tolerance of {tolerance:g}: {largest}.", f"Likely cause: {cause}."]
        return replace(measured, model_verdict=Verdict.DISAGREES, model_cause=cause, notes=(*found, *notes))
    if measured.replicates == 1:
        note = f"One replicate gives no interval. Run at least {FEWEST_REPLICATES}: they will show how many it takes."
        return replace(measured, replicates_needed=FEWEST_REPLICATES, notes=(note, *notes))
    is_significant = p_value <= measured.alpha
    if distance == "close":
        kind = "significant but tolerated" if is_significant else "not distinguishable from zero"
        finding = f"The gap is {kind}: {largest}, and every interval lies within the tolerance of {tolerance:g}."
        return replace(measured, model_verdict=Verdict.AGREES, notes=(finding, *notes))
    if is_significant:
        notes.insert(0, f"The gap is significant ({largest}), and may be beyond the tolerance of {tolerance:g}.")
    if (needed := _replicates_to_decide(measured, tolerance)) is None:
        return replace(measured, notes=("The gap is too near the tolerance for more replicates to decide it.", *notes))
    return _too_few(replace(measured, notes=tuple(notes)), needed)

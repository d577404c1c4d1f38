"""Planning where the gambler's ruin applies: the chains propose, and real runs correct and confirm."""

import math
import statistics
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from skerry.errors import NoModelError
from skerry.experiment.coverage import ruin_objection
from skerry.jit.memory import words_for
from skerry.planner.designs import Design, Template
from skerry.planner.machine import Machine, rounded_time
from skerry.planner.pilots import UNRECORDED, OutOfCallsError, Pilot, Ration, pilot_seeds
from skerry.planner.racing import Race, Trial, trials
from skerry.planner.result import ConfirmedOption, Plan, duration
from skerry.planner.shortlist import chain_quality, shortlist
from skerry.planner.surrogate import Sampled, sample_function
from skerry.problems.problem import Problem, UserFunction

_WORK = 3.3e9
"""What the pilots may take, in passes over one word of one individual."""
_CHECK_SECONDS, _CHECK_CALLS = 3.0, 500_000
"""What a check with a user's own function may take unasked."""
_FEWEST_CHECKS, _MOST_CHECKS = 3, 200


def _check_covered(template: Template) -> None:
    """Before anything is spent on measuring p."""
    blocks, instead = template.info.blocks, "To plan without the theory, give --target and --budget."
    info = replace(template.info, blocks=blocks and replace(blocks, signal=1.0, variance=1.0))
    if objection := ruin_objection(replace(template, info=info).point(Design(2, 10**6, "ring"), {"seed": 0})):
        if blocks is None and info.kind == "python":
            objection += " (if it is one, give problem.blocks, problem.order and problem.optimum)"
        raise NoModelError(f"--quality needs the gambler's-ruin theory, but {objection}. {instead}")


def _timed(template: Template, problem: Problem) -> float:
    """A built-in's evaluation, with its share of the breeding."""
    design = Design(1, max(256, template.least_size(Design(1, 2, "none"))), "none", 1)
    point, paces = template.point(design, {"seed": 0, "ga.max_generations": 10, **UNRECORDED}), []
    for _ in range(3):
        pilot = Pilot(point, problem, max(1, 4096 // template.info.bits))
        next(iter(pilot))
        paces.append(pilot.seconds / pilot.evaluations)
    return min(paces)


def _allowance(template: Template, sampled: Sampled | None) -> float:
    passes = words_for(template.info.bits) + 4.0  # Selection takes about four, however long the genome.
    if sampled:
        passes = passes * (4 if isinstance(sampled.surrogate, UserFunction) else 1) + template.blocks.count / 2
    return _WORK / passes


def _sampling_note(sampled: Sampled, count: int) -> str:
    which = "each block's table" if sampled.blocks == count else f"the tables of {sampled.blocks} of its {count} blocks"
    noise = f", plus normal noise of standard deviation {sampled.noise:.3g}" if sampled.noise else ""
    return f"The pilots ran on a surrogate of the function: {which}, sampled with {sampled.calls:,} calls{noise}."


def _check_with_function(
    template: Template, ration: Ration, machine: Machine, best: Trial, seeds: Iterator[int]
) -> str:
    """Run the function itself, as often as its ration allows, and say how that went."""
    if ration.calls < (needed := math.ceil(best.evaluations * _FEWEST_CHECKS)):
        cost = f"about {needed:,} more calls ({duration(needed * machine.evaluation_time)})"
        return f"The function itself was not run: a check takes {cost}, which --budget can allow."
    reached = list[float]()
    with suppress(OutOfCallsError):
        while len(reached) < _MOST_CHECKS and ration.calls - ration.spent >= best.evaluations:
            point = template.point(best.design, {"seed": next(seeds), **UNRECORDED})
            *_, run = trials(Pilot(point, ration.function, ration=ration), best.design, machine)
            reached.append(run.quality)
    if not reached:
        return f"Do not rely on this plan: a run of the function itself did not end in {ration.spent:,} calls."
    mean, error = statistics.fmean(reached), best.error * math.sqrt(best.replicates / len(reached))
    # A few runs near a quality of 1 are far from normal, so one wrong block more is allowed for.
    least = best.quality - 3 * math.hypot(error, best.error) - 1 / (len(reached) * template.blocks.count)
    outcome = "which agrees" if mean >= least else "which is lower, so do not rely on this plan"
    return f"{len(reached)} run(s) of the function itself reached {mean:.3f} (standard error {error:.3f}), {outcome}."


def plan_by_theory(
    template: Template, problem: Problem, machine: Machine, quality: float, budget: int | None, seed: int
) -> Plan:
    """`budget` limits the calls of a user's function. For a built-in it replaces the pilots' usual allowance."""
    fixed = {"preset": template.given.get("preset", "converge"), "migration.rate": "max"}
    template = template.with_settings(fixed)
    _check_covered(template)
    seeds, notes, calls = pilot_seeds(seed), [], 0
    sampled = sample_function(problem, budget, next(seeds)) if isinstance(problem, UserFunction) else None
    piloted = sampled.surrogate if sampled else problem
    template = replace(template, info=piloted.info)
    measured = rounded_time(sampled.evaluation_time if sampled else _timed(template, problem), template.info.bits)
    machine = replace(machine, evaluation_time=machine.evaluation_time or measured)

    allowance = budget if budget and not sampled else _allowance(template, sampled)
    race = Race(template, piloted, machine, quality, allowance, seeds)
    confirmed = race.run(shortlist(template, quality, machine))
    options = [
        ConfirmedOption(
            design=trial.design,
            cores_used=machine.ranks(trial.design.count, trial.design.size),
            runs=trial.replicates,
            busiest_evaluations=trial.load.evaluations,
            evaluations=trial.evaluations,
            seconds=trial.seconds,
            quality=trial.quality,
            quality_error=trial.error,
            chain_quality=float(chain_quality(template, trial.design)[-1]),
            messages=trial.load.messages,
        )
        for trial in confirmed
    ]
    place = next(i for i, trial in enumerate(confirmed) if template.may_recommend(trial.design))
    best = options[place]
    if all(trial.design.count > 1 for trial in confirmed):
        notes.append("No single population was found to reach this quality, so the table has none to compare with.")
    if sampled:
        unasked = min(_CHECK_CALLS, _CHECK_SECONDS / max(measured, machine.evaluation_time))
        ration = Ration(sampled.function, budget - sampled.calls if budget else unasked)
        finding = _check_with_function(template, ration, machine, confirmed[place], seeds)
        notes.append(f"{_sampling_note(sampled, template.blocks.count)} {finding}")
        calls = sampled.calls + ration.spent
    verdict = (
        f"For a mean quality of {quality:g}, run {best.design}, on {best.cores_used:,} of {machine.cores:,} core(s). "
        f"In {best.runs:,} fresh run(s) it reached {best.quality:.3f}, in about {duration(best.seconds)} each."
    )
    return Plan(
        basis="theory",
        verdict=verdict,
        recommended=best,
        options=options,
        overrides=fixed | best.design.settings,
        settings=template.point(best.design, {"seed": seed}).settings,
        machine=machine,
        seed=seed,
        pilot_evaluations=race.evaluations,
        function_calls=calls,
        notes=notes,
    )

"""Planning where the gambler's ruin applies: the chains propose, and real runs correct and confirm."""

import math
from collections.abc import Iterator
from dataclasses import replace

from skerry.errors import InputError, NoModelError
from skerry.experiment.coverage import ruin_objection
from skerry.jit.packing import words_for
from skerry.planner.designs import Design, Template
from skerry.planner.machine import Machine, rounded_time
from skerry.planner.pilots import UNRECORDED, Pilot, pilot_seeds
from skerry.planner.racing import Race, Trial, trials
from skerry.planner.result import ConfirmedOption, Plan, duration
from skerry.planner.shortlist import chain_quality, shortlist
from skerry.planner.surrogate import Sampled, sample_function
from skerry.problems.problem import Problem, UserFunction

_WORK = 1.0e9
"""What the pilots may take, in passes over one word of one individual."""
_CHECK_SECONDS, _CHECK_CALLS, _CHECK_RUNS = 3.0, 500_000, (3, 200)
"""What a check with a user's own function may take unasked, and the fewest and most runs of one."""
_ANY_DESIGN = Design(1, 512, "none", 1)


def _check_covered(template: Template) -> None:
    """Before anything is spent on measuring p."""
    blocks, instead = template.facts.blocks, "To plan without the theory, give --target and --budget."
    if template.given.get("ga.kind") == "walk":
        raise InputError('ga.kind = "walk" makes no evaluations, so there is no time to plan. Use "genetic".')
    facts = replace(template.facts, blocks=blocks and replace(blocks, signal=1.0, variance=1.0))
    if objection := ruin_objection(replace(template, facts=facts).point(Design(2, 10**6, "ring"), {"seed": 0})):
        if blocks is None and facts.kind == "python":
            objection += " (if it is one, give problem.blocks, problem.order and problem.optimum)"
        raise NoModelError(f"--quality needs the gambler's-ruin theory, but {objection}. {instead}")


def _timed(template: Template, problem: Problem) -> float:
    """A built-in's evaluation, with its share of the breeding."""
    design = replace(_ANY_DESIGN, size=_ANY_DESIGN.size + template.given.get("ga.elites", 0))
    point, paces = template.point(design, {"seed": 0, "ga.max_generations": 10, **UNRECORDED}), []
    for _ in range(5):
        pilot = Pilot(point, problem, 4)
        evaluations = sum(int(epoch.evaluations.sum()) for epoch in pilot)
        paces.append(pilot.seconds / evaluations)
    return min(paces)


def _allowance(template: Template, sampled: Sampled | None) -> float:
    assert template.facts.blocks is not None
    passes = words_for(template.facts.bits) + 1.0
    if sampled:
        passes = passes * (3 if isinstance(sampled.surrogate, UserFunction) else 1) + template.facts.blocks.count / 3
    return _WORK / passes


def _sampling_note(sampled: Sampled, count: int) -> str:
    which = "each block's table" if sampled.blocks == count else f"the tables of {sampled.blocks} of its {count} blocks"
    noise = f", plus normal noise of standard deviation {sampled.noise:.3g}" if sampled.noise else ""
    return f"The pilots ran on a surrogate of the function: {which}, sampled with {sampled.calls:,} calls{noise}."


def _check_with_function(
    template: Template, function: Problem, machine: Machine, best: Trial, calls: float, seeds: Iterator[int]
) -> tuple[int, str]:
    """Run the function itself, for as long as `calls` covers a run twice as dear as the surrogate's. Gives those made."""
    runs, spent = list[Trial](), 0
    while len(runs) < _CHECK_RUNS[1] and calls - spent >= best.evaluations * max(2, _CHECK_RUNS[0] + 1 - len(runs)):
        # Even a deme that never converges then stays within the calls that are left.
        assert best.design.epochs is not None
        longest = int((calls - spent) / best.design.individuals - 1) // best.design.epochs
        limit = min(longest, template.point(best.design, {"seed": 0}).demes[0].max_generations)
        capped = template.with_settings({"ga.max_generations": max(1, limit)})
        *_, (run, _) = trials(capped, function, machine, best.design, 1, next(seeds))
        runs, spent = [*runs, run], spent + round(run.evaluations)
    if not runs:
        needed = math.ceil(best.evaluations * (_CHECK_RUNS[0] + 1))
        cost = duration(needed * machine.evaluation_time)
        return (
            0,
            f"The function itself was not run: a check takes about {needed:,} more calls ({cost}). --budget allows it.",
        )
    mean, error = sum(run.quality for run in runs) / len(runs), best.error * math.sqrt(best.replicates / len(runs))
    outcome = (
        "which agrees"
        if mean >= best.quality - 3 * math.hypot(error, best.error)
        else "WHICH IS LOWER: do not rely on this plan"
    )
    return (
        spent,
        f"{len(runs)} runs of the function itself reached {mean:.3f} with a standard error of {error:.3f}, {outcome}.",
    )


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
    template = replace(template, facts=piloted.facts)
    measured = rounded_time(sampled.evaluation_time if sampled else _timed(template, problem), template.facts.bits)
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
    if sampled:
        assert template.facts.blocks is not None
        unasked = min(_CHECK_CALLS, _CHECK_SECONDS / max(measured, machine.evaluation_time))
        left = budget - sampled.calls if budget else unasked
        calls, finding = _check_with_function(template, problem, machine, confirmed[place], left, seeds)
        calls += sampled.calls
        notes.append(f"{_sampling_note(sampled, template.facts.blocks.count)} {finding}")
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

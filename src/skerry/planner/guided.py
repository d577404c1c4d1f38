"""A plan for a quality, where the gambler's ruin applies: the chains propose, and real runs correct and confirm."""

import math
import statistics
from dataclasses import replace

from skerry.display import counted
from skerry.errors import InputError, NoModelError
from skerry.experiment.algorithms import kinds_in
from skerry.experiment.coverage import ruin_objection
from skerry.jit.memory import words_for
from skerry.planner.designs import Design, Template
from skerry.planner.machine import SLOW_CALL, Load, Machine
from skerry.planner.pilots import PilotRun, pilot_seeds
from skerry.planner.quality_search import QualitySearch, outcomes
from skerry.planner.result import ConfirmedOption, Plan, duration
from skerry.planner.shortlist import chain_quality, least_size
from skerry.planner.surrogate import Surrogate
from skerry.problems.problem import Problem

_WORK = 3.3e9
"""The pilots' default budget, in passes over one word of one individual: some seconds of one core."""
_CHECK_SECONDS = 3.0
_CHECK_CALLS = 500_000
"""The manual's limits on a check with a user's own function, if no budget is given."""
_CHECK_RUNS = range(3, 200)
"""Fewer runs than these would show nothing, and more would add little."""
_TIMED_BITS = 1 << 20
"""In each generation of a timed run of a built-in: enough to outweigh the calls from Python."""
_TIMING_BUDGET = 100_000
"""The least budget that can spare the 8,000 calls of `_evaluation_time`."""


def _check_covered(template: Template) -> None:
    """Refuse what the theory does not cover, before anything is spent on measuring p."""
    blocks = template.info.blocks
    objection: str | None = "the problem is not known to be a sum over blocks"
    if blocks:
        info = replace(template.info, blocks=replace(blocks, signal=1.0, variance=1.0))
        objection = ruin_objection(replace(template, info=info).point(Design(2, 10**6, "ring")))
    elif template.info.kind == "python":
        objection = f"{objection} (if it is one, give problem.blocks, problem.order and problem.optimum)"
    if objection:
        instead = "To plan without the theory, give --target and --budget."
        raise NoModelError(f"--quality needs the ruin chain, but {objection}. {instead}")


def _evaluation_time(template: Template, problem: Problem) -> tuple[float, int]:
    """The time per evaluation, breeding included, in the quickest of three short runs; and their evaluations."""
    design = Design(1, max(256, least_size(template, Design(1, 2, "none"))), "none", epochs=1)
    point = template.with_settings({"ga.max_generations": 10}).point(design)
    replicates = 1 if problem.is_expensive else max(1, _TIMED_BITS // (template.info.bits * design.individuals))
    runs = [PilotRun(point, problem, replicates) for _ in range(3)]
    return min(run.evaluation_time for run in runs for _ in run), sum(run.evaluations for run in runs)


def _completed(option: ConfirmedOption, template: Template, machine: Machine) -> ConfirmedOption:
    """An option with the chain's quality added, and with its times on this machine."""
    seconds = machine.seconds(Load(option.busiest_evaluations, option.messages))
    return replace(
        option,
        chain_quality=float(chain_quality(template, option.design)[-1]),
        seconds=seconds,
        shared_seconds=option.shared_seconds / option.seconds * seconds,
        evaluation_time=machine.evaluation_time,
    )


def _check(search: QualitySearch, function: Problem, best: ConfirmedOption, budget: float) -> tuple[str, int]:
    """Run the best design on the function itself, within a budget of calls. Gives the finding and the calls made."""
    if budget < (needed := math.ceil(best.evaluations * _CHECK_RUNS.start)):
        cost = f"about {needed:,} more calls ({duration(needed * best.evaluation_time)})"
        return f"The function itself was not run: a check takes {cost}, which --budget can allow.", 0
    reached: list[float] = []
    calls = 0
    while len(reached) < _CHECK_RUNS.stop and budget - calls >= best.evaluations:
        run = PilotRun(search.template.point(best.design, next(search.seeds)), function, 1, budget - calls)
        qualities = [each.quality for each in outcomes(run, best.design, search.machine)]
        calls += run.calls
        if run.islands.is_running:
            break
        reached.append(qualities[-1])
    if not reached:
        return f"Do not rely on this plan: a run of the function itself did not end in {calls:,} calls.", calls
    mean = statistics.fmean(reached)
    error = best.quality_error * math.sqrt(best.runs / len(reached))
    # A few runs near a quality of 1 are far from normal, so one wrong block more is allowed for.
    least = best.quality - 3 * math.hypot(error, best.quality_error) - 1 / (len(reached) * search.template.blocks.count)
    outcome = "which agrees" if mean >= least else "which is lower, so do not rely on this plan"
    finding = f"{counted(len(reached), 'run')} of the function itself reached {mean:.3f} (standard error {error:.3f})"
    return f"{finding}, {outcome}.", calls


def plan_by_theory(
    template: Template, problem: Problem, machine: Machine, quality: float, budget: int | None, seed: int
) -> Plan:
    """Find the design for a `template` that reaches a `quality` on a `problem` soonest on a `machine`.

    The `budget` limits the calls of a user's function, or else replaces the pilots' default. All follows from `seed`.
    """
    fixed = {"preset": template.given.get("preset", "converge"), "migration.rate": "max"}
    fixed |= {"ga.kind": kinds_in(template.given)[0], **template.coding}
    template = template.with_settings(fixed)
    _check_covered(template)
    seeds = pilot_seeds(seed)
    passes = words_for(template.info.bits) + 4.0  # Selection takes about four, however long the genome.
    calls = 0
    if surrogate := Surrogate(problem, budget, next(seeds)) if problem.is_expensive else None:
        template = replace(template, info=surrogate.info)
        measured = surrogate.evaluation_time
        calls = surrogate.calls
        # The samples were called from Python, which takes longer than a compiled function does.
        if measured < SLOW_CALL and not machine.evaluation_time and (budget or math.inf) - calls >= _TIMING_BUDGET:
            measured, timing_calls = _evaluation_time(template, problem)
            calls += timing_calls
        breeding = _WORK / (4 * passes + template.blocks.count / 2)  # A user's function is called genome by genome.
    else:
        measured, _ = _evaluation_time(template, problem)
        breeding = budget or _WORK / passes

    # The search has the time to one digit, so that jitter seldom alters the designs that it tries.
    coarse = machine.timed(float(f"{measured:.0e}"))
    search = QualitySearch(template, surrogate or problem, coarse, quality, breeding, seeds)
    options = search.run()
    if not (leader := next((each for each in options if template.may_recommend(each.design)), None)):
        raise InputError(
            f"no design could be shown to reach a quality of {quality:g} with pilots of about "
            f"{breeding:,.0f} evaluations. Ask for less, or allow more with --budget."
        )
    # Small demes and hits in the cache make the engine's share of an evaluation larger, as the leader's pilot shows.
    if surrogate:
        measured += max(0, leader.evaluation_time - _evaluation_time(template, surrogate)[0])
    else:
        measured = leader.evaluation_time
    machine = machine.timed(measured)
    options = sorted((_completed(each, template, machine) for each in options), key=lambda each: each.seconds)
    best = next(each for each in options if template.may_recommend(each.design))
    notes = []
    if all(each.design.count > 1 for each in options):
        notes.append("No single population was found to reach this quality, so the table has none to compare with.")
    if surrogate:
        default = min(_CHECK_CALLS, _CHECK_SECONDS / max(measured, machine.evaluation_time))
        finding, checking_calls = _check(search, problem, best, budget - calls if budget else default)
        calls += checking_calls
        notes.append(f"The pilots ran on a surrogate of the function: {surrogate}. {finding}")
    verdict = (
        f"For a mean quality of {quality:g}, run {best.design}, on {machine.describe_use(best.cores_used)}. "
        f"In {counted(best.runs, 'fresh run')} it reached {best.quality:.3f}, in about {duration(best.seconds)} each."
    )
    return Plan(
        basis="theory",
        verdict=verdict,
        recommended=best,
        options=options,
        overrides=fixed | best.design.settings,
        settings=template.planned(best.design, seed).settings,
        machine=machine,
        seed=seed,
        pilot_evaluations=search.evaluations,
        function_calls=calls,
        notes=notes,
    )

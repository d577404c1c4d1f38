"""A plan from the pilots of a problem that no theory covers."""

import statistics

from skerry.experiment.point import Point
from skerry.planner.designs import Design, Template
from skerry.planner.machine import Machine
from skerry.planner.pilots import pilot_seeds
from skerry.planner.result import PilotedOption, Plan, duration
from skerry.planner.trawling import Tally, Trawl
from skerry.problems.problem import Problem, UserFunction


def _option(tally: Tally, machine: Machine) -> PilotedOption:
    seconds = machine.seconds(tally.load)
    return PilotedOption(
        design=tally.design,
        cores_used=machine.ranks(tally.design.count, tally.design.size),
        runs=tally.runs,
        busiest_evaluations=tally.per_success(tally.load.evaluations),
        evaluations=tally.per_success(tally.evaluations),
        seconds=tally.per_success(seconds),
        successes=tally.successes,
        best_fitness=statistics.fmean(tally.best_fitness),
        seconds_interval=tally.interval(seconds),
    )


def _evidence(best: PilotedOption, fresh: PilotedOption | None, options: list[PilotedOption]) -> list[str]:
    if fresh is None:
        notes = ["The budget left no room for fresh runs. Its pilots were picked as the best, so they flatter it."]
    else:
        low, high = map(duration, fresh.seconds_interval)
        time = f"{duration(fresh.seconds)} a success (95% interval: {low} to {high})"
        notes = [
            f"In fresh runs, which played no part in choosing it, it reached the target in {fresh.successes} of "
            f"{fresh.runs}: {time if fresh.successes else 'so its pilots were lucky, and this plan is a guess'}."
        ]
    if close := sum(each is not best and each.seconds_interval[0] < best.seconds_interval[1] for each in options):
        notes.append(f"The intervals of {close} of the {len(options) - 1} other design(s) overlap with its own.")
    return notes


def plan_by_pilots(
    template: Template, own: Point, problem: Problem, machine: Machine, target: float, budget: int
) -> Plan:
    """`own` is the experiment as the user wrote it."""
    fixed = {"problem.target": target}
    template, count = template.with_settings(fixed), len(own.demes)
    start = Design(count, own.demes[0].size, (own.migration.topology or "ring") if count > 1 else "none")
    trawl = Trawl(template, problem, machine, budget, pilot_seeds(own.seed))
    tallies, fresh = trawl.run(start)
    machine, spent = trawl.machine, budget - trawl.left
    options = [_option(tally, machine) for tally in tallies]
    best = next((each for each in options if each.successes and template.may_recommend(each.design)), None)
    notes = ["The theory does not apply to a black box: this plan rests on the pilots alone."]
    if best:
        verdict = (
            f"To reach a fitness of {target:g}, run {best.design}, on {best.cores_used:,} of {machine.cores:,} core(s)."
        )
        confirming = _option(fresh, machine) if fresh and fresh.runs else None
        notes[:0] = _evidence(best, confirming, options)
    else:
        verdict = (
            f"No pilot reached a fitness of {target:g}, so the experiment's own design stays: {start}. "
            "To compare designs, give a larger --budget or an easier --target."
        )
    return Plan(
        basis="pilots",
        verdict=verdict,
        recommended=best,
        options=options,
        overrides=fixed | (best.design.settings if best else {}),
        settings=template.point(best.design if best else None, {"seed": own.seed}).settings,
        machine=machine,
        seed=own.seed,
        pilot_evaluations=spent,
        function_calls=spent if isinstance(problem, UserFunction) else 0,
        notes=notes,
    )

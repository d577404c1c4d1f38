"""A plan from the pilots of a problem that no theory covers."""

from skerry.experiment.point import Point
from skerry.planner.designs import Design, Template
from skerry.planner.machine import Machine
from skerry.planner.pilots import pilot_seeds
from skerry.planner.result import PilotedOption, Plan, duration
from skerry.planner.target_search import TargetSearch
from skerry.problems.problem import Problem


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
    """Find the design for a `template` that reaches a `target` on a `problem` soonest on a `machine`.

    The pilots start from `own`, the experiment as the user wrote it, and make at most `budget` evaluations.
    """
    fixed = {"problem.target": target}
    template = template.with_settings(fixed)
    count = len(own.demes)
    start = Design(count, own.demes[0].size, (own.migration.topology or "ring") if count > 1 else "none")
    search = TargetSearch(template, problem, machine, budget, pilot_seeds(own.seed))
    options, fresh = search.run(start)
    best = next((each for each in options if each.successes and template.may_recommend(each.design)), None)
    notes = ["The theory does not apply to a black box: this plan rests on the pilots alone."]
    if best:
        verdict = (
            f"To reach a fitness of {target:g}, run {best.design}, on {best.cores_used:,} of {machine.cores:,} core(s)."
        )
        notes[:0] = _evidence(best, fresh, options)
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
        settings=template.planned(best.design if best else None, own.seed).settings,
        machine=search.machine,
        seed=own.seed,
        pilot_evaluations=search.evaluations,
        function_calls=search.evaluations if problem.is_expensive else 0,
        notes=notes,
    )

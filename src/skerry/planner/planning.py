"""`plan`: from a request to a recommendation, and to the planned file."""

import math
import os
from dataclasses import replace
from numbers import Real
from pathlib import Path

from skerry.errors import InputError, SettingError
from skerry.experiment.algorithms import settings_type
from skerry.experiment.keys import KEYS, layered
from skerry.experiment.source import Overrides, RawSettings, storable
from skerry.outputs import PathLike, check_outputs, write_outputs
from skerry.parallel.world import Comm, joined
from skerry.planner.blackbox import plan_by_pilots
from skerry.planner.designs import MOST_DEMES, Template
from skerry.planner.machine import MESSAGE_TIME, Machine
from skerry.planner.result import Plan
from skerry.planner.saving import planned_file, portable_settings
from skerry.problems.loading import Experiment, ExperimentSource, load
from skerry.runner.agreement import check_same_experiment, check_same_values
from skerry.runner.stopping import Duration, seconds

HIGHEST_QUALITY = 0.9999
_MOST_CORES = 1_000_000
_PINNABLE = ("demes.count", "migration.topology")
_CHOSEN = ("demes.size", "migration.edges")
_CHOSEN_BY_THEORY = ("epochs", "migration.migrants", "migration.rate")


def _whole(value: float, option: str, most: float) -> int:
    if not (isinstance(value, Real) and 1 <= value <= most and value == int(value)):
        raise InputError(f"{option} {str(value).removesuffix('.0')}: expected a whole number from 1 to {most:,.0f}.")
    return int(value)


def _time(value: Duration, option: str) -> float:
    if (time := seconds(value, option)) == math.inf:
        raise InputError(f"{option} {value}: expected a finite time.")
    return time


def _check_aim(quality: float | None, target: float | None, budget: float | None) -> None:
    if quality is not None and target is not None:
        raise InputError("--quality plans with the theory, and --target plans a black box. Give one of them.")
    if quality is None and (target is None or budget is None):
        raise InputError(
            "give --quality, the share of blocks to get right; or, for a black box, both --target, a fitness to reach, "
            "and --budget, the evaluations that the pilots may spend."
        )
    if target is not None and not (isinstance(target, Real) and math.isfinite(target)):
        raise InputError(f"--target {target}: expected a finite fitness.")
    if quality is not None and not (isinstance(quality, Real) and 0 < quality <= HIGHEST_QUALITY):
        hint = ""
        if isinstance(quality, Real) and quality > 0:
            percentage = 1 < quality < 100
            hint = f" For {quality:g}%, give {quality / 100:g}." if percentage else " No design is sure of every block."
        raise InputError(f"--quality {quality}: expected a share of blocks above 0 and up to {HIGHEST_QUALITY}.{hint}")


def _check_plannable(raw: RawSettings, by_theory: bool) -> None:
    if raw.sweep:
        swept = ", ".join(raw.swept)
        raise InputError(
            f"a plan is for one experiment, and this one sweeps {swept}. Remove [sweep], or --set each key."
        )
    if not settings_type(kind := raw.base.get("ga.kind", "genetic")).makes_evaluations:
        raise SettingError("ga.kind", kind, 'it makes no evaluations, so there is no time to plan. Use "genetic".')
    for key in _CHOSEN + _CHOSEN_BY_THEORY * by_theory:
        if key in raw.overrides:
            remedy = f"the planner chooses this. Of its choices, --set can fix {' and '.join(_PINNABLE)}."
            raise SettingError(key, raw.overrides[key], remedy)
    if "demes.count" in raw.overrides and raw.base.get("demes.count", 1) > MOST_DEMES:
        raise SettingError("demes.count", raw.base["demes.count"], f"a plan has at most {MOST_DEMES:,} demes.")
    for key, value in raw.base.items():
        if isinstance(value, list) and key not in _CHOSEN and (KEYS[key].per_deme or key.endswith("edge_probability")):
            raise SettingError(key, value, "the planner chooses the demes and edges. Give one value for all.")


def _plan(
    experiment: Experiment, machine: Machine, quality: float | None, target: float | None, budget: int | None
) -> Plan:
    raw, [point], [problem] = experiment.raw, experiment.points, experiment.problems
    pinned = {key: raw.base[key] for key in _PINNABLE if key in raw.overrides.keys() & raw.base.keys()}
    template = Template(raw.base | storable(problem.settings), problem.info, pinned)
    machine = replace(machine, can_share=problem.is_shareable)
    if quality is not None:
        from skerry.planner.guided import plan_by_theory

        found = plan_by_theory(template, problem, machine, float(quality), budget, point.seed)
    else:
        assert target is not None
        assert budget is not None
        found = plan_by_pilots(template, point, problem, machine, float(target), budget)
    notes = list(found.notes)
    if (best := found.recommended) and best.cores_used > best.design.count:
        notes.append("Cores that have no deme share the evaluations, as long as one replicate runs at a time.")
    if point.replicates > 1:
        notes.append(
            f"The plan is for one replicate at a time on these cores; the experiment has {point.replicates:,}."
        )
    return replace(found, notes=notes)


def plan(
    source: ExperimentSource,
    output: PathLike | None = None,
    *,
    quality: float | None = None,
    target: float | None = None,
    budget: float | None = None,
    cores: int = 1,
    evaluation_time: Duration | None = None,
    message_time: Duration = MESSAGE_TIME,
    overrides: Overrides = None,
    overwrite: bool = False,
    comm: Comm = None,
) -> Plan:
    """Recommend the demes that reach a goal soonest on so many cores, and write the planned experiment to `output`.

    For a sum over blocks the goal is a `quality`. For a black box it is a `target` fitness, and the pilots stay within
    a `budget` of evaluations. `evaluation_time` is measured unless it is given. Under an MPI launcher the root plans,
    and every rank gets the plan.
    """

    def on_root(experiment: Experiment) -> Plan:
        pace = 0.0 if evaluation_time is None else _time(evaluation_time, "--evaluation-time")
        if evaluation_time is not None and pace == 0:
            raise InputError("--evaluation-time 0: expected a time above 0. Leave it out to have it measured.")
        machine = Machine(_whole(cores, "--cores", _MOST_CORES), pace, _time(message_time, "--message-time"), False)
        limit = None if budget is None else _whole(budget, "--budget", 1e18)
        if output is not None:
            check_outputs([Path(output)], overwrite, [Path(source)] if isinstance(source, str | os.PathLike) else [])
        fitness = experiment.points[0].target if quality is None and target is None else target
        _check_aim(quality, fitness, limit)
        _check_plannable(experiment.raw, quality is not None)
        kept = {} if output is None else portable_settings(experiment.raw, Path(output))
        found = _plan(experiment, machine, quality, fitness, limit)
        if output is not None:
            write_outputs({Path(output): planned_file(layered(kept, found.overrides), found.verdict)}, overwrite)
        return found

    with joined(comm) as world:
        experiment = world.everywhere(lambda: load(source, overrides, study=False))
        check_same_values(world, {"the output": output, "the aim": str([quality, target, budget, cores])})
        check_same_experiment(world, experiment)
        return world.on_root(lambda: on_root(experiment))

"""The search for the design that reaches a target fitness soonest, within a budget that is never overrun."""

import math
import operator
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from skerry.errors import InputError
from skerry.experiment.algorithms import kinds_in, settings_type
from skerry.planner.designs import MOST_DEMES, Design, Template
from skerry.planner.halving import successive_halving
from skerry.planner.machine import SLOW_CALL, Load, Machine
from skerry.planner.pilots import PilotRun
from skerry.planner.result import PilotedOption
from skerry.problems.problem import Problem

# These divide the effort, and are round numbers, not tuned ones. The intervals in a plan hold whatever they are.
_OWN_SHARE = 0.2
_SEARCH_SHARE = 0.45
_FRESH_SHARE = 0.15
"""Shares of the budget: for the user's design, the rounds, and fresh runs of the winner. Neighbours get the rest."""
_CANDIDATES = 16
_ENOUGH_RUNS = 60
"""So many successes give a design's time to 25%, at 95% confidence. The rounds have five times as many between them."""


@dataclass
class DesignRuns:
    """The runs of one design. Costs are summed over them, failed ones too."""

    design: Design
    successes: int = 0
    bests: list[tuple[float, float]] = field(default_factory=list)
    """The violation and the fitness of each run's best solution."""
    evaluations: int = 0
    measured_seconds: float = 0.0
    load: Load = field(default_factory=Load)

    def per_success(self, total: float) -> float:
        """A `total` of some cost, divided among the successes."""
        return total / self.successes if self.successes else math.inf

    def interval(self, total: float) -> tuple[float, float]:
        """95% limits of a `total` per success, which are exact if successes come at a constant rate."""
        low = total / special.gammaincinv(self.successes + 1, 0.975)
        return float(low), float(total / special.gammaincinv(self.successes, 0.025)) if self.successes else math.inf

    def option(self, machine: Machine) -> PilotedOption:
        """As a row of the plan, with times on this `machine`. If that has no evaluation time, the runs have."""
        machine = machine.timed(self.measured_seconds / self.evaluations)
        feasible = [fitness for violation, fitness in self.bests if violation <= 0]
        return PilotedOption(
            design=self.design,
            cores_used=machine.ranks(self.design.count, self.design.size),
            runs=len(self.bests),
            busiest_evaluations=self.per_success(self.load.evaluations),
            evaluations=self.per_success(self.evaluations),
            seconds=self.per_success(machine.seconds(self.load)),
            shared_seconds=self.per_success(
                self.load.shared_seconds if machine.could_share else machine.seconds(self.load)
            ),
            evaluation_time=machine.evaluation_time,
            successes=self.successes,
            best_fitness=statistics.fmean(feasible) if feasible else math.nan,
            infeasible=len(self.bests) - len(feasible),
            seconds_interval=self.interval(machine.seconds(self.load)),
        )


@dataclass
class TargetSearch:
    template: Template
    problem: Problem
    machine: Machine
    """If it has no evaluation time, each design is timed by its own runs, or all by the first if calls are slow."""
    budget: int
    seeds: Iterator[int]
    evaluations: int = 0

    def run(self, own: Design) -> tuple[list[PilotedOption], PilotedOption | None]:
        """Pilot the user's `own` design and others. Gives them, the best first, and any fresh runs of the winner."""
        if not (designs := self._designs(own)):
            raise InputError("no design goes with the other settings. Check demes.count and migration.topology.")
        smallest = min(designs, key=lambda each: each.individuals)
        if self.budget < (least := 2 * smallest.individuals):
            raise InputError(
                f"--budget {self.budget}: one generation of the smallest pilot takes {least:,} evaluations."
            )
        first = [self._pilot(DesignRuns(own), _OWN_SHARE * self.budget, 4)] if own in designs else []
        # As many others as can each have four successes if they do as well, and ten generations.
        effort = _SEARCH_SHARE * self.budget
        success = min((each.per_success(each.evaluations) for each in first), default=math.inf)
        count = int(min(_CANDIDATES, max(2, effort / (4 * success))))
        others = [each for each in designs if each != own and 10 * each.individuals <= effort / count][:count]
        candidates = first + [DesignRuns(each) for each in others or {smallest} - {own}]

        def standing(runs: DesignRuns) -> tuple[bool, tuple[float, ...]]:
            return not self.template.may_recommend(runs.design), self._rank(runs)

        successive_halving(
            candidates, lambda each, share: self._pilot(each, share * effort, 5 * share * _ENOUGH_RUNS), standing, 3
        )
        # The leader may lie at the edge of what was tried, so the search goes on from it while that pays.
        while (leader := min(candidates, key=standing)).successes:
            spare = ((1 - _FRESH_SHARE) * self.budget - self.evaluations) / 2
            untried = self.neighbours(leader.design, candidates)
            if not untried or spare < leader.per_success(leader.evaluations):
                break
            candidates.append(self._pilot(DesignRuns(untried[0]), min(spare, leader.evaluations), len(leader.bests)))
        if not self.evaluations:  # The budget is too small to share.
            leader = min(candidates, key=lambda each: each.design.individuals)
        # If nothing has succeeded, the rest of the budget is the leader's last try.
        last = self._pilot(DesignRuns(leader.design) if leader.successes else leader, self.budget, _ENOUGH_RUNS)
        if not (options := [each.option(self.machine) for each in sorted(candidates, key=self._rank) if each.bests]):
            raise InputError(f"--budget {self.budget}: no pilot could finish an epoch with it. Give more.")
        return options, last.option(self.machine) if last is not leader and last.bests else None

    def neighbours(self, design: Design, tried: Iterable[DesignRuns | PilotedOption]) -> list[Design]:
        """The designs next to a `design` that are not among those `tried`: other sizes, and more demes than any had."""
        known = [each.design for each in tried]
        sizes = [each.size for each in known if replace(each, size=design.size) == design]
        near = [self._resized(design, factor) for factor in (0.5, 2, 0.7, 1.4)]
        near = [each for each in near if not any(math.isclose(each.size, size, rel_tol=0.1) for size in sizes)]
        if 1 < design.count == max(each.count for each in known) <= MOST_DEMES // 2:
            near.append(replace(design, count=2 * design.count))
        return [each for each in near if self.template.may_recommend(each) and self.template.allows(each)]

    def _resized(self, design: Design, factor: float, least: int = 1) -> Design:
        # A time for each evaluation holds only for sizes that fill the algorithm's vectors.
        unit = max(settings_type(kind).size_step for kind in kinds_in(self.template.given))
        return replace(design, size=unit * math.ceil(max(least, round(design.size * factor)) / unit))

    def _designs(self, own: Design) -> list[Design]:
        """The user's design, then others by their distance from it. One deme per core, and one in all, are near."""
        cores = min(self.machine.cores, MOST_DEMES // 2)
        topologies = [own.topology if own.count > 1 else "ring", "torus", "complete"]
        distances = {own: -1.0}
        # A mix of algorithms is repeated whole.
        unit = own.count if own.mix else 1
        cores = max(unit, cores // unit * unit)
        for count, topology in self.template.graphs([cores, max(2, cores // 4), own.count, 2 * cores], topologies):
            if count % unit:
                continue
            # In doublings of the size: another count is a step and a half away, and another topology a step further.
            distance = 1.5 * (count not in (1, cores)) + 2.5 * (count > 1 and topology != topologies[0])
            for step in range(-3, 6):
                design = self._resized(replace(own, count=count, topology=topology), 2.0**step, least=4)
                # A single population stands in for all the demes, so it starts larger.
                distances[design] = min(distances.get(design, math.inf), distance + abs(step - (count == 1)))
        return list(filter(self.template.allows, sorted(distances, key=distances.__getitem__)))

    def _rank(self, runs: DesignRuns) -> tuple[float, ...]:
        """Designs rank by time per success, then violation, then fitness. Few successes may be luck, and add time."""
        if not runs.bests:
            return math.inf, math.inf
        machine = self.machine.timed(runs.measured_seconds / runs.evaluations)
        seconds = runs.per_success(machine.seconds(runs.load)) * (1 + 1 / max(1, runs.successes))
        violation, fitness = map(statistics.fmean, zip(*runs.bests, strict=True))
        return seconds, violation, -self.template.info.sign * fitness

    def _pilot(self, runs: DesignRuns, evaluations: float, most_runs: float) -> DesignRuns:
        """Add runs of a design until they have had about so many evaluations."""
        until = min(self.budget, self.evaluations + int(evaluations))
        for _ in range(min(math.ceil(most_runs), _ENOUGH_RUNS)):
            # A run that is begun with less than half of what one takes would only count against the design.
            half = runs.evaluations / len(runs.bests) / 2 if runs.successes else 0
            if until - self.evaluations < max(2 * runs.design.individuals, half):
                break
            self._run_once(runs, until)
        return runs

    def _run_once(self, runs: DesignRuns, until: int) -> None:
        """End the run once the evaluations reach `until`, or before an epoch that could overrun the budget."""
        design = runs.design
        demes = self.template.point(design).demes
        costs = [max(deme.size, getattr(deme.algorithm, "offspring", 0)) for deme in demes]
        if (affordable := (until - self.evaluations - design.individuals) // sum(costs)) < 1:
            return
        lengths = [deme.generations or deme.max_generations for deme in demes]
        settings = design.settings
        if (whole := sum(map(operator.mul, costs, lengths))) > affordable * sum(costs):
            # Every deme's epoch is shortened by the same factor.
            lengths = [1 + length * (affordable - 1) * sum(costs) // whole for length in lengths]
            fixed = [length if deme.generations else "converge" for deme, length in zip(demes, lengths, strict=True)]
            settings |= {"ga.generations": fixed, "ga.max_generations": lengths}
            if any(deme.generations for deme in demes):
                settings["epochs"] = 1
        point = self.template.with_settings(settings).point(None, next(self.seeds))
        # Calls from Python can be refused one by one, even if an algorithm makes more in a generation than its size.
        is_python = self.problem.is_expensive and self.problem.kernel() is None
        run = PilotRun(point, self.problem, 1, self.budget - self.evaluations if is_python else math.inf)
        epoch_cost = design.individuals + sum(map(operator.mul, costs, lengths))
        epochs = []
        for counts in run:
            epochs.append(counts)
            epoch_cost = max(epoch_cost, counts[0].sum())
            spent = self.evaluations + run.evaluations
            if spent >= until or spent + epoch_cost > self.budget:
                break
        self.evaluations += max(run.evaluations, run.calls)
        if not epochs:
            return
        machine = self.machine.timed(run.evaluation_time)
        if machine.can_share and run.evaluation_time > SLOW_CALL:
            self.machine = machine
        outcome = run.islands.outcome()
        fitness = outcome["best_ever_fitness"][0]
        violations = outcome.get("best_ever_violation", np.zeros((1, design.count)))[0]
        best = np.lexsort((-self.template.info.sign * fitness, violations))[0]
        runs.successes += int(outcome["stop_reason"][0] == b"target")
        runs.bests.append((float(violations[best]), float(fitness[best])))
        runs.evaluations += run.evaluations
        runs.measured_seconds += run.seconds
        runs.load = runs.load.plus(machine.load(run.point, *map(np.concatenate, zip(*epochs, strict=True))))

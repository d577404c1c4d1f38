"""The search for the design that reaches a target fitness soonest, within a budget that is never overrun."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from skerry.errors import InputError
from skerry.experiment.algorithms import kinds_in, settings_type
from skerry.planner.designs import MOST_DEMES, Design, Template
from skerry.planner.halving import successive_halving
from skerry.planner.machine import Load, Machine, rounded_time
from skerry.planner.pilots import PilotRun
from skerry.planner.result import PilotedOption
from skerry.problems.problem import Problem

# These divide the effort, and are round numbers, not tuned ones. The intervals in a plan hold whatever they are.
_OWN_SHARE = 0.2
_SEARCH_SHARE = 0.6
"""Of the budget: for the user's own design and for the rounds. Fresh runs of the winner have the rest."""
_CANDIDATES = 16
_ENOUGH_RUNS = 60
"""So many successes give a design's time to 25%, at 95% confidence. The rounds have five times as many between them."""


@dataclass
class DesignRuns:
    """The runs of one design. Costs are summed over them, failed ones too."""

    design: Design
    successes: int = 0
    best_fitness: list[float] = field(default_factory=list)
    evaluations: int = 0
    load: Load = field(default_factory=Load)

    def per_success(self, total: float) -> float:
        """A `total` of some cost, divided among the successes."""
        return total / self.successes if self.successes else math.inf

    def interval(self, total: float) -> tuple[float, float]:
        """95% limits of a `total` per success, which are exact if successes come at a constant rate."""
        low = total / special.gammaincinv(self.successes + 1, 0.975)
        return float(low), float(total / special.gammaincinv(self.successes, 0.025)) if self.successes else math.inf

    def option(self, machine: Machine) -> PilotedOption:
        """As a row of the plan, with times on this `machine`."""
        return PilotedOption(
            design=self.design,
            cores_used=machine.ranks(self.design.count, self.design.size),
            runs=len(self.best_fitness),
            busiest_evaluations=self.per_success(self.load.evaluations),
            evaluations=self.per_success(self.evaluations),
            seconds=self.per_success(machine.seconds(self.load)),
            successes=self.successes,
            best_fitness=statistics.fmean(self.best_fitness),
            seconds_interval=self.interval(machine.seconds(self.load)),
        )


@dataclass
class TargetSearch:
    template: Template
    problem: Problem
    machine: Machine
    """If it has no evaluation time, the first pilot measures one."""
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

        def standing(runs: DesignRuns) -> tuple[bool, tuple[float, float]]:
            return not self.template.may_recommend(runs.design), self._rank(runs)

        successive_halving(
            candidates, lambda each, share: self._pilot(each, share * effort, 5 * share * _ENOUGH_RUNS), standing, 3
        )
        leader = min(candidates, key=standing)
        if not self.evaluations:  # The budget is too small to share.
            leader = min(candidates, key=lambda each: each.design.individuals)
        # If nothing has succeeded, the rest of the budget is the leader's last try.
        last = self._pilot(DesignRuns(leader.design) if leader.successes else leader, self.budget, _ENOUGH_RUNS)
        options = [each.option(self.machine) for each in sorted(candidates, key=self._rank) if each.best_fitness]
        return options, last.option(self.machine) if last is not leader and last.best_fitness else None

    def _designs(self, own: Design) -> list[Design]:
        """The user's own, then others by their distance from it. One deme a core and a single population are near."""
        cores = min(self.machine.cores, MOST_DEMES // 2)
        topologies = [own.topology if own.count > 1 else "ring", "torus", "complete"]
        distances = {own: -1.0}
        # Times are reckoned from evaluations, which holds only for sizes that fill the algorithm's vectors.
        unit = max(settings_type(kind).size_step for kind in kinds_in(self.template.given))
        for count, topology in self.template.graphs([cores, max(2, cores // 4), own.count, 2 * cores], topologies):
            # In doublings of the size: another count is a step and a half away, and another topology a step further.
            distance = 1.5 * (count not in (1, cores)) + 2.5 * (count > 1 and topology != topologies[0])
            for step in range(-3, 6):
                design = Design(count, unit * math.ceil(max(4, round(own.size * 2.0**step)) / unit), topology)
                # A single population stands in for all the demes, so it starts larger.
                distances[design] = min(distances.get(design, math.inf), distance + abs(step - (count == 1)))
        return list(filter(self.template.allows, sorted(distances, key=distances.__getitem__)))

    def _rank(self, runs: DesignRuns) -> tuple[float, float]:
        """By the time of a success, which is raised if they are few so that luck does not lead. Then by fitness."""
        seconds = runs.per_success(self.machine.seconds(runs.load)) * (1 + 1 / max(1, runs.successes))
        sign = -self.template.info.sign
        return seconds, sign * statistics.fmean(runs.best_fitness) if runs.best_fitness else math.inf

    def _pilot(self, runs: DesignRuns, evaluations: float, most_runs: float) -> DesignRuns:
        """Add runs of a design until they have had about so many evaluations."""
        until = min(self.budget, self.evaluations + int(evaluations))
        for _ in range(min(math.ceil(most_runs), _ENOUGH_RUNS)):
            # A run that is begun with less than half of what one takes would only count against the design.
            half = runs.evaluations / len(runs.best_fitness) / 2 if runs.successes else 0
            if until - self.evaluations < max(2 * runs.design.individuals, half):
                break
            self._run_once(runs, until)
        return runs

    def _run_once(self, runs: DesignRuns, until: int) -> None:
        """End the run once the evaluations reach `until`, or before an epoch that could overrun the budget."""
        design = runs.design
        deme = self.template.point(design).demes[0]
        affordable = (until - self.evaluations) // design.individuals - 1
        generations = min(deme.generations or deme.max_generations, affordable)
        limits = {}
        if deme.generations is None:
            limits = {"ga.max_generations": generations}
        elif generations < deme.generations:
            limits = {"ga.generations": generations, "epochs": 1}
        run = PilotRun(self.template.with_settings(limits).point(design, next(self.seeds)), self.problem)
        epochs = []
        for counts in run:
            epochs.append(counts)
            spent = self.evaluations + run.evaluations
            if spent >= until or spent + design.individuals * (generations + 1) > self.budget:
                break
        self.evaluations += run.evaluations
        if not self.machine.evaluation_time:
            measured = rounded_time(run.seconds / run.evaluations, self.template.info.bits)
            self.machine = replace(self.machine, evaluation_time=measured)
        outcome = run.islands.outcome()
        best = outcome["best_ever_fitness"]
        runs.successes += int(outcome["stop_reason"][0] == b"target")
        runs.best_fitness.append(float(best.max() if self.template.info.goal == "max" else best.min()))
        runs.evaluations += run.evaluations
        runs.load = runs.load.plus(self.machine.load(run.point, *map(np.concatenate, zip(*epochs, strict=True))))

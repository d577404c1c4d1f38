"""Planning with no theory: pilots of several designs, within a budget of evaluations that is never overrun."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from skerry.errors import InputError
from skerry.planner.designs import MOST_DEMES, Design, Template
from skerry.planner.machine import Load, Machine, rounded_time
from skerry.planner.pilots import UNRECORDED, Pilot
from skerry.problems.problem import Problem

_PROBE_SHARE, _PROBE_RUNS = 0.2, 4
_ROUNDS = ((14, 0.5, 12), (4, 0.55, 24))
"""The most designs in each round, its share of what is left of the budget, and the most runs of each design."""
_FINAL_RUNS = 60
_SMALLEST = 4


@dataclass
class Tally:
    """The runs of one design."""

    design: Design
    runs: int = 0
    successes: int = 0
    best_fitness: list[float] = field(default_factory=list)
    evaluations: int = 0
    """On all cores. Like the load, it is summed over the runs, failed ones too."""
    load: Load = field(default_factory=Load)

    def per_success(self, total: float) -> float:
        return total / self.successes if self.successes else math.inf

    def interval(self, total: float) -> tuple[float, float]:
        """95% limits of `per_success`: exact if successes come at a constant rate, and wide if runs are more alike."""
        low = total / special.gammaincinv(self.successes + 1, 0.975)
        return float(low), float(total / special.gammaincinv(self.successes, 0.025)) if self.successes else math.inf


class Trawl:
    """The experiment's own design shows how dear a success is, and so how many others the budget can compare."""

    def __init__(
        self, template: Template, problem: Problem, machine: Machine, budget: int, seeds: Iterator[int]
    ) -> None:
        self._template, self._problem, self._seeds, self.machine = template, problem, seeds, machine
        self.left, self._seconds = budget, 0.0

    def _run(self, tally: Tally, cap: int) -> None:
        """One run, ended once it has spent `cap`, or sooner if the longest possible epoch would overrun the budget."""
        design, changes = tally.design, {"seed": next(self._seeds), **UNRECORDED}
        deme = self._template.point(design, changes).demes[0]
        generations = min(deme.generations or deme.max_generations, max(1, cap // design.individuals - 1))
        if deme.generations is None:
            changes |= {"ga.max_generations": generations}
        elif generations < deme.generations:
            changes |= {"ga.generations": generations, "epochs": 1}
        point = self._template.point(design, changes)
        pilot, until, epochs = Pilot(point, self._problem), self.left - cap, []
        for epoch in pilot:
            epochs.append(epoch)
            self.left -= int(epoch.evaluations.sum())
            if self.left <= until or self.left < design.individuals * (generations + 1):
                break
        evaluations, outcome = np.concatenate([epoch.evaluations for epoch in epochs]), pilot.outcome()
        self._seconds += pilot.seconds
        if not self.machine.evaluation_time:
            measured = rounded_time(self._seconds / evaluations.sum(), point.problem.bits)
            self.machine = replace(self.machine, evaluation_time=measured)
        load = self.machine.load(point, evaluations, np.concatenate([epoch.lots for epoch in epochs]))
        best = outcome["best_ever_fitness"]
        tally.runs += 1
        tally.successes += int(outcome["stop_reason"][0] == b"target")
        tally.best_fitness.append(float(best.max() if point.problem.goal == "max" else best.min()))
        tally.evaluations += int(evaluations.sum())
        tally.load = tally.load.plus(load)

    def _spend(self, tally: Tally, share: float, most_runs: int) -> None:
        until = self.left - min(int(share), self.left)
        for _ in range(most_runs):
            # A run that is begun with much less than a success takes would only count against the design.
            needed = max(2 * tally.design.individuals, tally.evaluations / 2 / tally.runs if tally.successes else 0)
            if self.left - until < needed:
                return
            self._run(tally, self.left - until)

    def _rivals(self, own: Design) -> list[Design]:
        """Designs around the experiment's own, with one deme for each core and a single population first."""
        cores = min(self.machine.cores, MOST_DEMES // 2)
        topologies = [own.topology if own.count > 1 else "ring", "torus", "complete"]
        graphs = self._template.graphs([cores, max(2, cores // 4), own.count, 2 * cores], topologies)
        counts = list(dict.fromkeys(count for count, _ in graphs))
        ranked = []
        for count, topology in graphs:
            novelty = 0 if count in (1, cores) else 1 + counts.index(count) / 4
            novelty += 2.5 * (count > 1 and topology != topologies[0])
            for step in range(-3, 6):
                design = Design(count, max(_SMALLEST, round(own.size * 2.0**step)), topology)
                # A single population stands in for all the demes, so it starts larger.
                ranked.append((novelty + abs(step - (count == 1) + 0.1), design))
        designs = dict.fromkeys(design for _, design in sorted(ranked, key=lambda pair: pair[0]))
        return [design for design in designs if design != own and self._template.allows(design)]

    def cost(self, tally: Tally) -> float:
        return tally.per_success(self.machine.seconds(tally.load))

    def _ranked(self, tallies: list[Tally]) -> list[Tally]:
        """By the time of a success. One success fewer is counted, so that a single lucky run does not lead."""
        sign = -1 if self._template.info.goal == "max" else 1

        def standing(tally: Tally) -> tuple[float, float]:
            doubted = self.cost(tally) * (1 + 1 / max(1, tally.successes))
            return doubted, sign * float(np.mean(tally.best_fitness))

        return sorted((tally for tally in tallies if tally.runs), key=standing)

    def run(self, own: Design) -> tuple[list[Tally], Tally | None]:
        """The tallies, the best first, and fresh runs of the best that may be recommended, if any succeeded."""
        budget, rivals = self.left, self._rivals(own)
        tallies = [Tally(own)] if self._template.allows(own) else []
        if not (designs := [own] * len(tallies) + rivals):
            raise InputError("no design goes with the other settings. Check demes.count and migration.topology.")
        if budget < (least := 2 * min(design.individuals for design in designs)):
            raise InputError(f"--budget {budget}: one generation of the smallest pilot takes {least:,} evaluations.")
        for tally in tallies:
            self._spend(tally, _PROBE_SHARE * budget, _PROBE_RUNS)
        success = min((tally.per_success(tally.evaluations) for tally in tallies), default=math.inf)

        for number, (places, part, most_runs) in enumerate(_ROUNDS):
            purse = part * self.left
            places = int(min(places, max(2, purse / (3 * success))))
            if number == 0:
                purse = max(purse, least)
                affordable = [design for design in rivals if 10 * design.individuals <= purse / places]
                entrants = list(map(Tally, affordable[:places] or [min(designs, key=lambda each: each.individuals)]))
                tallies += entrants
            else:
                entrants = [tally for tally in self._ranked(tallies) if self._template.may_recommend(tally.design)]
                entrants = entrants[:places]
            for tally in entrants:
                self._spend(tally, purse / len(entrants), most_runs)

        tallies = self._ranked(tallies)
        leader = next((tally for tally in tallies if self._template.may_recommend(tally.design)), None)
        if leader is None:
            return tallies, None
        fresh = Tally(leader.design)
        self._spend(fresh if leader.successes else leader, self.left, _FINAL_RUNS)
        return self._ranked(tallies), fresh if leader.successes else None

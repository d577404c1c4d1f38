"""The search for the quickest design that reaches a quality: pilots resize the chains' designs, and confirm them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from skerry.islands.setup import layout_of
from skerry.planner.designs import Design, Template
from skerry.planner.halving import successive_halving
from skerry.planner.machine import Load, Machine
from skerry.planner.pilots import PilotRun
from skerry.planner.result import NOTABLE, ConfirmedOption
from skerry.planner.shortlist import MOST_EPOCHS, least_size, shortlist, typical_generations
from skerry.problems.problem import Problem

_Z = 1.645
_SLACK = 0.004
"""The manual's promise: a confirmed quality's one-sided 95% limit, `_Z` standard errors down, is within the slack."""
_CONFIRMED_BLOCKS = 25_000
"""So many blocks give a quality of 0.9 a standard error of 0.002, so that the slack covers `_Z` standard errors."""
_MOST_BYTES = 256 << 20
"""For one pilot's demes: little enough for a laptop or a login node."""
# The rest are round numbers, held against brute force by scripts/studies/planner.py.
_CANDIDATES = 64
_FINALISTS = 4
_SEARCH_EFFORT = 6
"""What the rounds take together, in confirmations. Those are made smaller if it exceeds half the budget."""
_ATTEMPTS = 8
"""The most confirmations of one finalist."""
_REACH = 1.5
"""The factor on a size up to which an extrapolation is believed."""


def outcomes(run: PilotRun, design: Design, machine: Machine) -> Iterator[ConfirmedOption]:
    """After each epoch of a `run` of a `design`, what stopping there would reach, and cost on a `machine`.

    The `evaluation_time` is not the machine's, but what the run itself took.
    """
    load = Load()
    for epoch, counts in enumerate(run, 1):
        load = load.plus(machine.load(run.point, *counts), 1 / run.replicates)
        correct = run.islands.log.arrays["correct"][:, 0]
        qualities = correct.mean(axis=(1, 2))
        blocks = run.replicates * correct.shape[2]
        # A few replicates, or ones that are all alike, understate their spread, so the binomial error is a floor.
        share = (qualities.mean() * blocks + 1) / (blocks + 2)
        yield ConfirmedOption(
            design=replace(design, epochs=epoch),
            cores_used=machine.ranks(design.count, design.size),
            runs=run.replicates,
            busiest_evaluations=load.evaluations,
            evaluations=run.evaluations / run.replicates,
            seconds=machine.seconds(load),
            shared_seconds=load.shared_seconds,
            evaluation_time=run.evaluation_time,
            quality=float(qualities.mean()),
            quality_error=math.sqrt(max(qualities.var() / max(1, run.replicates - 1), share * (1 - share) / blocks)),
            messages=load.messages,
        )


@dataclass(frozen=True)
class _Proposal:
    """A design that is expected to just reach the quality, in so many seconds, and the pilot that suggested it."""

    design: Design
    work: float
    """The individuals that one replicate is expected to breed."""
    seconds: float = math.inf
    evidence: ConfirmedOption | None = None


@dataclass
class QualitySearch:
    template: Template
    problem: Problem
    machine: Machine
    target: float
    budget: float
    """About how many individuals the pilots may breed in all."""
    seeds: Iterator[int]
    evaluations: int = 0
    _bred: int = 0

    def run(self) -> list[ConfirmedOption]:
        """The confirmed designs, the quickest first, with a single population among them if it can be confirmed."""
        designs = shortlist(self.template, self.target, self.machine)
        starts = [_Proposal(each, each.count * self._work(each.size) * (each.epochs or 1)) for each in designs]
        starts = [each for each in starts if each.work <= self.budget]
        eligible = [each for each in starts if self.template.may_recommend(each.design)][:_CANDIDATES]
        ranking = successive_halving(
            eligible,
            lambda each, share: self._pilot(each, share * _SEARCH_EFFORT),
            lambda each: each.seconds,
            _FINALISTS,
        )
        single = [each for each in ranking + starts if each.design.count == 1][:1]
        confirmed: dict[Design, ConfirmedOption] = {}
        for design, proposal in {each.design: each for each in ranking[:1] + single + ranking[1:_FINALISTS]}.items():
            # One design to recommend and one to compare with are wanted at any price, and others within the budget.
            is_needed = design.count == 1 or not any(map(self.template.may_recommend, confirmed))
            if (is_needed or self._bred < self.budget) and (option := self._confirm(proposal)):
                confirmed[option.design] = option
        return sorted(confirmed.values(), key=lambda each: each.seconds)

    def _work(self, size: float) -> float:
        """The individuals that a deme of this size breeds in an epoch."""
        return size * typical_generations(self.template.info.bits, size)

    def _replicates(self, proposal: _Proposal, effort: float) -> int:
        """The replicates of a pilot. Its effort is a share of that of a confirmation."""
        design = proposal.design
        blocks = self.template.blocks.count
        # Near a quality of 1, enough blocks for 300 to be wrong, which counts them to 6%.
        wanted = max(_CONFIRMED_BLOCKS, 300 / (1 - self.target)) / blocks
        affordable = self.budget / (2 * _SEARCH_EFFORT) / proposal.work
        size = design.count * (8 * layout_of(self.template.point(design), self.problem).length + blocks)
        return max(1, int(min(min(1, effort) * min(wanted, affordable), _MOST_BYTES / size)))

    def _pass_mark(self, error: float) -> float:
        """The mean quality that confirms a design, if it has this standard error."""
        return self.target + max(0, _Z * error - min(_SLACK, (1 - self.target) / 4))

    def _pilot(self, proposal: _Proposal, effort: float) -> _Proposal:
        """Run a design while more epochs could pay, and propose the size and epochs that would pass soonest."""
        design = proposal.design
        best = _Proposal(design, proposal.work)
        if proposal.work > self.budget:
            return best
        error = math.sqrt(
            self.target * (1 - self.target) / (self._replicates(proposal, 1) * self.template.blocks.count)
        )
        # Half a standard error above the pass mark, so that two confirmations in three pass.
        allowed = max(1 - self._pass_mark(error) - error / 2, (1 - self.target) / 4)
        smallest = max(least_size(self.template, design), 2 * math.ceil(design.size / _REACH / 2))
        epochs = design.epochs or 1
        longer = replace(design, epochs=min(MOST_EPOCHS, 2 * epochs) if design.count > 1 else 1)
        run = PilotRun(self.template.point(longer, next(self.seeds)), self.problem, self._replicates(proposal, effort))
        seen = []
        for outcome in outcomes(run, design, self.machine):
            seen.append(outcome)
            # By Cantú-Paz's equation 2, the log of the share of wrong blocks is about proportional to the size.
            wrong = min(max(1 - outcome.quality, outcome.quality_error / 2), 0.999)
            growth = math.log(allowed) / math.log(wrong)
            if outcome.quality == 1:  # Too few blocks to show a wrong one are no reason to grow.
                growth = min(growth, 1)
            needed = design.size * min(growth, _REACH**2)
            # Parents mate in pairs, so an odd size does little better than the even one below it.
            size = smallest if needed <= smallest else 2 * math.ceil(needed / 2)
            pace = outcome.seconds / self._work(design.size)
            # Beyond `_REACH` the extrapolation is too hopeful, so the time is raised.
            seconds = pace * self._work(size) * max(1, growth / _REACH) ** 2
            if seconds < best.seconds:
                best = _Proposal(replace(outcome.design, size=size), proposal.work, seconds)
            if len(seen) >= epochs and pace * self._work(smallest) >= best.seconds:
                break
        self.evaluations += run.evaluations
        self._bred += run.batches * design.size
        work = run.batches * design.size / run.replicates * self._work(best.design.size) / self._work(design.size)
        return replace(best, work=work, evidence=seen[:epochs][-1])

    def _confirm(self, proposal: _Proposal) -> ConfirmedOption | None:
        """Run a design afresh, and follow the proposals until one has passed and the next promises little."""
        passed: list[ConfirmedOption] = []
        first = None
        for _ in range(_ATTEMPTS):
            proposal = self._pilot(proposal, 1)
            if not (found := proposal.evidence):
                break
            first = first or found
            if found.quality >= self._pass_mark(found.quality_error):
                passed.append(found)
            elif found.design.size >= 2 * first.design.size and 1 - found.quality >= (1 - first.quality) ** 1.25:
                # Twice the size should square the share of wrong blocks. It has not gone a quarter of the way, as
                # happens with very few blocks, which crossover breaks faster than selection spreads them.
                break
            if any(proposal.seconds > NOTABLE * each.seconds or self._bred > self.budget for each in passed):
                break
        return min(passed, key=lambda each: each.seconds, default=None)

"""Correcting the chains' short list with real runs, and confirming the best of it on fresh ones.

Each graph is a contender. A round runs every contender once, moves its size and epochs towards the quickest that would
just reach the target, and drops the slower ones. Whatever leads after that is partly lucky, so a design counts only
once runs that played no part in choosing it have reached the target.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from skerry.errors import InputError
from skerry.ga.setup import Shape
from skerry.planner.designs import Design, Template
from skerry.planner.machine import Load, Machine
from skerry.planner.pilots import UNRECORDED, Pilot
from skerry.planner.shortlist import MOST_EPOCHS, typical_generations
from skerry.problems.problem import Problem

Z = 1.645
"""A design is confirmed if its mean quality is this many standard errors above the target: one-sided 95%."""
_ROUNDS = ((32, 0.02), (16, 0.05), (8, 0.12), (5, 0.3))
"""The contenders in each round, and their replicates as a share of a confirmation's."""
_ROUND_SHARE, _CONFIRMATION_SHARE = 0.15, 0.08
"""Of the allowance."""
_FINALISTS, _ATTEMPTS = 4, 12
_REACH = 1.5
"""The factor by which a size may be extrapolated."""
_OVERHEAD = 8
"""What a deme's generation takes besides its individuals, in individuals."""
_MOST_BYTES = 256 << 20


@dataclass(frozen=True)
class Trial:
    """What the replicates of a design had reached and cost after its last epoch."""

    design: Design
    replicates: int
    quality: float
    error: float
    """The standard error of the quality."""
    load: Load
    seconds: float
    evaluations: float
    """On all cores, in one replicate."""


@dataclass(frozen=True)
class _Contender:
    design: Design
    seconds: float
    """Extrapolated."""
    work: float
    """The individuals that a replicate is expected to breed."""


def trials(
    template: Template, problem: Problem, machine: Machine, design: Design, replicates: int, seed: int
) -> Iterator[tuple[Trial, int]]:
    """Run a design, and after each epoch give the outcome of stopping there, with the individuals bred in it."""
    point = template.point(design, {"seed": seed, **UNRECORDED})
    pilot, total, evaluations = Pilot(point, problem, replicates), Load(0, 0), 0.0
    for number, epoch in enumerate(pilot, 1):
        load = machine.load(point, epoch.evaluations, epoch.lots)
        total = Load(*(so_far + more / replicates for so_far, more in zip(total, load, strict=True)))
        evaluations += epoch.evaluations.sum() / replicates
        correct = pilot.log["correct"][:, 0]
        each, blocks = correct.mean(axis=(1, 2)), replicates * correct.shape[2]
        # A few replicates, or ones that are all alike, understate their spread.
        eased = (each.mean() * blocks + 1) / (blocks + 2)
        error = math.sqrt(max(each.var() / max(1, replicates - 1), eased * (1 - eased) / blocks))
        reached = replace(design, epochs=number)
        trial = Trial(reached, replicates, float(each.mean()), error, total, machine.seconds(total), evaluations)
        yield trial, int(epoch.lots.sum()) * (design.size + _OVERHEAD)


class Race:
    """`allowance` is about how many individuals the pilots may breed in all."""

    def __init__(
        self,
        template: Template,
        problem: Problem,
        machine: Machine,
        target: float,
        allowance: float,
        seeds: Iterator[int],
    ) -> None:
        assert template.facts.blocks is not None
        self._template, self._problem, self._machine, self._seeds = template, problem, machine, seeds
        self._target, self._allowance, self._blocks = target, allowance, template.facts.blocks.count
        self._enough = max(8_000, 200 / (1 - target)) / self._blocks
        """The replicates of a confirmation, if they can be afforded."""
        self._bred = self.evaluations = self.pilots = 0

    def _replicates(self, contender: _Contender, wanted: float, work: float) -> int:
        point = self._template.point(contender.design, {"seed": 0})
        room = _MOST_BYTES / (contender.design.count * (8 * Shape.of(point, self._problem).length + self._blocks))
        return max(1, int(min(math.ceil(wanted), work / contender.work, room)))

    def _confirming(self, contender: _Contender) -> int:
        return self._replicates(contender, self._enough, _CONFIRMATION_SHARE * self._allowance)

    def _run(self, design: Design, replicates: int) -> Iterator[Trial]:
        self.pilots, counted = self.pilots + 1, 0
        for trial, bred in trials(self._template, self._problem, self._machine, design, replicates, next(self._seeds)):
            so_far = round(trial.evaluations * replicates)
            self._bred, self.evaluations, counted = self._bred + bred, self.evaluations + so_far - counted, so_far
            yield trial

    def _growth(self, trial: Trial, confirming: int) -> float:
        """The factor on the size at which a confirmation would probably pass.

        By equation 2, -log(1 - quality) is about proportional to the size. Migration makes it a little steeper.
        """
        target, floor = self._target, 0.5 / (trial.replicates * self._blocks)
        margin = (Z + 0.5) * math.sqrt(target * (1 - target) / (confirming * self._blocks))
        aim = math.log(max(1 - target - margin, (1 - target) / 4))
        reached = math.log(min(max(1 - trial.quality, floor), 0.99))
        return float((aim / reached) ** (1.1 if trial.design.epochs == 1 else 0.7))

    def _resized(self, design: Design, growth: float) -> Design:
        size = math.ceil(design.size * min(max(growth, 1 / _REACH), _REACH**2) - 0.25)
        # The migrants an edge are a whole number, and go up by one at each multiple of this.
        step = design.degree + 1
        size = max(size, step, 2)
        larger = replace(design, size=size + -size % step if -size % step <= 0.06 * size else size)
        return larger if self._template.allows(larger) else design

    def _advanced(self, contender: _Contender, replicates: int, ceiling: float) -> _Contender:
        """Run it until more epochs could not pay, and move it to the best place that its run points to."""
        design, before, confirming = contender.design, self._bred, self._confirming(contender)
        options = []
        for trial in self._run(replace(design, epochs=MOST_EPOCHS), replicates):
            growth = self._growth(trial, confirming)
            least = max(1 / _REACH, (design.degree + 1) / design.size)
            # Far from the target the extrapolation is too hopeful.
            options.append((trial.seconds * max(growth, least) * max(1, growth / _REACH), growth, trial.design))
            if growth <= least or trial.seconds * least > min(ceiling, *(option[0] for option in options)):
                break
        seconds, growth, best = min(options, key=lambda option: option[0])
        moved = self._resized(best, growth)
        return _Contender(moved, seconds, (self._bred - before) / replicates * moved.size / design.size)

    def _round(self, field: list[_Contender], places: int, share: float) -> list[_Contender]:
        work, ran = _ROUND_SHARE * self._allowance, list[_Contender]()
        until = self._bred + work
        for place, contender in enumerate(field):
            runs = place < places and (self._bred < until or place < 2)
            if (runs or contender.design.count == 1) and contender.work <= self._allowance:
                replicates = self._replicates(contender, share * self._enough, work / min(places, len(field)))
                ceiling = min((1.5 * each.seconds for each in ran if self._counts(each)), default=math.inf)
                ran.append(self._advanced(contender, replicates, ceiling))
        return sorted(ran, key=lambda each: (not self._counts(each), each.seconds))

    def _counts(self, contender: _Contender) -> bool:
        return self._template.may_recommend(contender.design)

    def _confirmed(self, contender: _Contender) -> Trial | None:
        """Run it afresh, and larger each time that it falls short. If it is far above the target, try it smaller."""
        design, replicates, passed, failed = contender.design, self._confirming(contender), None, 0
        for _ in range(_ATTEMPTS):
            if contender.work * design.size / contender.design.size > self._allowance:
                break
            *_, trial = self._run(design, replicates)
            growth = self._growth(trial, replicates)
            if trial.quality - Z * trial.error >= self._target:
                passed, resized = replace(trial, design=design), self._resized(design, growth)
                if growth > 0.93 or not failed < resized.size < design.size or self._bred > self._allowance:
                    break
            elif passed:
                break
            else:
                failed, resized = design.size, self._resized(design, max(growth, 1.02 + 1 / design.size))
            design = resized
        return passed

    def run(self, designs: list[Design]) -> list[Trial]:
        """The confirmed designs, the quickest first, with a single population among them if it can be confirmed."""
        bits = self._template.facts.bits
        field = [
            _Contender(each, 0, each.individuals * typical_generations(bits, each.size) * (each.epochs or 1))
            for each in designs
        ]
        for places, share in _ROUNDS:
            field = self._round(field, places, share)
        confirmed: list[Trial] = []
        for contender in field:
            wanted = not confirmed or (len(confirmed) < _FINALISTS and self._bred < 0.9 * self._allowance)
            if (wanted or contender.design.count == 1) and (trial := self._confirmed(contender)):
                confirmed.append(trial)
        if not any(self._template.may_recommend(trial.design) for trial in confirmed):
            raise InputError(
                f"no design could be shown to reach a quality of {self._target:g} with pilots of about "
                f"{self._allowance:,.0f} evaluations. Ask for less, or allow more with --budget."
            )
        return sorted(confirmed, key=lambda trial: trial.seconds)

"""Correcting the chains' short list with real runs, and confirming the best of it on fresh ones.

Each design is a contender. A round runs every contender once, moves its size and epochs towards the quickest that would
just reach the target, and drops the slower ones. Whatever leads after that is partly lucky, so a design counts only
once runs that played no part in choosing it have reached the target.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from skerry.errors import InputError
from skerry.islands.setup import layout_of
from skerry.planner.designs import Design, Template
from skerry.planner.machine import Load, Machine
from skerry.planner.pilots import UNRECORDED, Pilot
from skerry.planner.shortlist import MOST_EPOCHS, TINY, typical_generations
from skerry.problems.problem import Problem

_Z, _SLACK = 1.645, 0.004
"""A design is confirmed if its mean quality reaches the target, and its one-sided 95% limit is within the slack."""
_ROUNDS = ((64, 0.012), (32, 0.03), (20, 0.06), (10, 0.2))
"""The contenders in each round, and their replicates as a share of a confirmation's."""
_ROUND_SHARE, _CONFIRMATION_SHARE = 0.14, 0.09
"""Of the allowance."""
_FINALISTS = 4
_ATTEMPTS, _LATER_ATTEMPTS = 12, 5
"""Confirmations of one contender, before and after another has passed."""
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

    @property
    def epochs(self) -> int:
        return self.design.epochs or 1


def _distinct(contenders: list[_Contender]) -> list[_Contender]:
    """The quickest first, and only one of those that differ in their epochs alone."""
    found = dict[Design, _Contender]()
    for each in sorted(contenders, key=lambda each: each.seconds):
        found.setdefault(replace(each.design, epochs=None), each)
    return list(found.values())


def trials(pilot: Pilot, design: Design, machine: Machine) -> Iterator[Trial]:
    """Run a design, and after each epoch give the outcome of stopping there."""
    replicates, total = pilot.replicates, Load()
    for number, epoch in enumerate(pilot, 1):
        total = total.plus(machine.load(pilot.point, epoch.evaluations, epoch.lots), 1 / replicates)
        correct = pilot.log["correct"][:, 0]
        each, blocks = correct.mean(axis=(1, 2)), replicates * correct.shape[2]
        # A few replicates, or ones that are all alike, understate their spread.
        eased = (each.mean() * blocks + 1) / (blocks + 2)
        error = math.sqrt(max(each.var() / max(1, replicates - 1), eased * (1 - eased) / blocks))
        reached, evaluations = replace(design, epochs=number), pilot.evaluations / replicates
        yield Trial(reached, replicates, float(each.mean()), error, total, machine.seconds(total), evaluations)


def _is_stalled(earlier: Trial, later: Trial) -> bool:
    """With very few blocks, crossover breaks them faster than selection spreads them, at any size."""
    return later.design.size >= 2 * earlier.design.size and later.quality < earlier.quality + later.error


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
        self._template, self._problem, self._machine, self._seeds = template, problem, machine, seeds
        self._target, self._allowance, self._blocks = target, allowance, template.blocks.count
        self._enough = max(25_000, 300 / (1 - target)) / self._blocks
        """The replicates of a confirmation, if they can be afforded."""
        self._bred = self.evaluations = 0

    def _most_replicates(self, contender: _Contender, work: float) -> int:
        """As many as fit in this work, and in memory."""
        if contender.work > work:
            return 0
        words = layout_of(self._template.point(contender.design, {"seed": 0}), self._problem).length
        return int(min(work / contender.work, _MOST_BYTES / (contender.design.count * (8 * words + self._blocks))))

    def _replicates(self, contender: _Contender, wanted: float, work: float) -> int:
        return max(1, min(math.ceil(wanted), self._most_replicates(contender, work)))

    def _margin(self, error: float) -> float:
        return max(0, _Z * error - min(_SLACK, (1 - self._target) / 4))

    def _confirming(self, contender: _Contender) -> int:
        return self._replicates(contender, self._enough, _CONFIRMATION_SHARE * self._allowance)

    def _run(self, design: Design, replicates: int) -> Iterator[Trial]:
        point = self._template.point(design, {"seed": next(self._seeds), **UNRECORDED})
        pilot, bred, evaluations = Pilot(point, self._problem, replicates), self._bred, self.evaluations
        for trial in trials(pilot, design, self._machine):
            self._bred = bred + pilot.lots * (design.size + _OVERHEAD)
            self.evaluations = evaluations + pilot.evaluations
            yield trial

    def _growth(self, trial: Trial, confirming: int) -> float:
        """The factor on the size at which a confirmation of so many replicates would probably pass.

        By equation 2, -log(1 - quality) is about proportional to the size. Migration makes it a little steeper.
        """
        target = self._target
        error = math.sqrt(target * (1 - target) / (confirming * self._blocks))
        aim = max(1 - target - self._margin(error) - error / 2, (1 - target) / 4)
        wrong = max(1 - trial.quality, 0.5 / (trial.replicates * self._blocks))
        if trial.replicates < confirming:
            # A miss that chance explains is no reason to move, or sizes would wander off with the noise.
            doubt = 0.7 * math.sqrt(wrong * (1 - wrong) / (trial.replicates * self._blocks))
            wrong = min(max(aim, wrong - doubt), wrong + doubt / 2)
        return float((math.log(aim) / math.log(min(wrong, 0.999))) ** (1.1 if trial.design.epochs == 1 else 0.7))

    def _resized(self, design: Design, growth: float) -> Design:
        # Tournaments and matings are in pairs, so an odd one out is worth about half.
        worth = (design.size - design.size % 2 / 2) * min(max(growth, 1 / _REACH), _REACH**2)
        size = math.ceil(worth)
        size += size - size % 2 / 2 < worth
        # The migrants an edge are a whole number, and go up by one at each multiple of this.
        step = design.degree + 1
        size = max(size, self._template.least_size(design))
        return replace(design, size=size + -size % step if -size % step <= 0.06 * size else size)

    def _effort(self, size: float) -> float:
        return size * typical_generations(self._template.info.bits, size)

    def _explore(self, contender: _Contender, replicates: int, ceiling: float) -> tuple[Trial, list[_Contender]]:
        """Run it for its own epochs, and on until more could not pay.

        Gives the outcome of its own epochs, and the quickest designs that the run points to.
        """
        design, before, confirming = contender.design, self._bred, self._confirming(contender)
        smallest, effort = self._resized(design, 0).size, self._effort(design.size)
        moves, outcomes = list[tuple[float, Design]](), []
        for trial in self._run(replace(design, epochs=MOST_EPOCHS), replicates):
            growth = self._growth(trial, confirming)
            moved = self._resized(trial.design, growth)
            # Far from the target the extrapolation is too hopeful.
            doubt = max(1, growth / _REACH) ** 2
            moves.append((trial.seconds * self._effort(moved.size) / effort * doubt, moved))
            outcomes.append(trial)
            least = trial.seconds * self._effort(smallest) / effort
            exhausted = moved.size == smallest <= design.size * min(1, 1 / growth) or least > min(s for s, _ in moves)
            if least > ceiling or (exhausted and len(outcomes) >= contender.epochs):
                break
        work = (self._bred - before) / replicates / effort
        found = [_Contender(moved, seconds, work * self._effort(moved.size)) for seconds, moved in moves]
        coarse = design.size <= TINY and design.count > 1
        return outcomes[: contender.epochs][-1], _distinct(found)[: 3 if coarse else 1]

    def _round(self, field: list[_Contender], places: int, share: float) -> list[_Contender]:
        work, found = _ROUND_SHARE * self._allowance, list[_Contender]()
        until = self._bred + work
        for place, contender in enumerate(field):
            runs = place < places and (self._bred < until or place < 2)
            if (runs or contender.design.count == 1) and self._most_replicates(contender, self._allowance):
                replicates = self._replicates(contender, share * self._enough, work / min(places, len(field)))
                ceiling = min((1.5 * each.seconds for each in found if self._counts(each)), default=math.inf)
                found += self._explore(contender, replicates, ceiling)[1]
        return sorted(_distinct(found), key=lambda each: not self._counts(each))

    def _counts(self, contender: _Contender) -> bool:
        return self._template.may_recommend(contender.design)

    def _confirmed(self, contender: _Contender, attempts: int) -> Trial | None:
        """Run it afresh, and go where the run points if it fell short, or if that looks much quicker."""
        passed, short = None, None
        for _ in range(attempts):
            if not self._most_replicates(contender, self._allowance):
                break
            trial, moves = self._explore(contender, self._confirming(contender), math.inf)
            if trial.quality >= self._target + self._margin(trial.error):
                passed = min(passed or trial, trial, key=lambda each: each.seconds)
            elif passed or (short and _is_stalled(short, trial)):
                break
            else:
                short = short or trial
            if passed and (moves[0].seconds > 0.93 * passed.seconds or self._bred > self._allowance):
                break
            contender = moves[0]
        return passed

    def run(self, designs: list[Design]) -> list[Trial]:
        """The confirmed designs, the quickest first, with a single population among them if it can be confirmed."""
        field = [
            _Contender(each, math.inf, each.count * self._effort(each.size) * (each.epochs or 1)) for each in designs
        ]
        for places, share in _ROUNDS:
            field = self._round(field, places, share)
        confirmed: list[Trial] = []
        for place, contender in enumerate(field):
            # One design is wanted at any price, and the others only while the allowance lasts.
            wanted = place < _FINALISTS and (not confirmed or self._bred < 0.9 * self._allowance)
            attempts = _LATER_ATTEMPTS if confirmed else _ATTEMPTS
            if (wanted or contender.design.count == 1) and (trial := self._confirmed(contender, attempts)):
                confirmed.append(trial)
        confirmed = list({trial.design: trial for trial in confirmed}.values())
        if not any(self._template.may_recommend(trial.design) for trial in confirmed):
            raise InputError(
                f"no design could be shown to reach a quality of {self._target:g} with pilots of about "
                f"{self._allowance:,.0f} evaluations. Ask for less, or allow more with --budget."
            )
        return sorted(confirmed, key=lambda trial: trial.seconds)

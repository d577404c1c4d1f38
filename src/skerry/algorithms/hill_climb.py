"""A (1+lambda) hill climber on bits, which remembers the score that each flip gave, to escape local optima.

Up to half its trials probe one bit, and a quarter exchange ones for zeros. The others jump: they flip a few of the bits
that did least harm, and many of those that did none. It only compares scores. Within an epoch the population table
holds the trials, and between epochs their parent.
"""

import numpy as np

from skerry.algorithms.base import Algorithm, Steps
from skerry.algorithms.incumbent import kept_score
from skerry.algorithms.trial_loop import needs_trials, submit_trials
from skerry.demes.layout import individual_words
from skerry.demes.ordering import first_with, note_best, top_score
from skerry.demes.state import (
    Context,
    DemeState,
    algorithm_state,
    copy_strided,
    population,
    scores,
    stream,
)
from skerry.encodings.bit_columns import bit_of, flip_bit
from skerry.experiment.point import Deme, Point
from skerry.jit.compiler import inline, routine
from skerry.jit.machine import as_counts, as_indices, as_reals, as_words, lowest_bit, scale, signed, viewed_as
from skerry.jit.memory import PADDING, zeros
from skerry.jit.streams import log_uniform, shuffle, uniform, word
from skerry.jit.structs import Counts, Indices, Reals, Struct, Word, Words, field_names
from skerry.problems.problem import Problem

_ORDER, _TRIALS = range(1, 3)
"""The purposes of its streams."""
_MOST_CHOSEN = 64
"""A longer jump takes its bits at random, since choosing them takes a pass for each."""
_BITS_PER_CANDIDATE = 16
"""An exchange takes the least harmful of a sample. Samples this small did best on generated knapsacks."""
_JUMP, _EXCHANGE = -1, -2
"""In place of the bit that a trial probes."""


class HillClimbParams(Struct):
    size: int
    draws: Indices


class HillClimber(Struct):
    """It is followed by the parent, the score that each flip gave, the bit that each trial probes, and `_by_harm`."""

    has_parent: bool
    steps: int
    """The trials so far. Its last two bits say of which kind the next is."""
    free: int
    """How many bits did no harm when they were last flipped, or have not been. They come first in `_by_harm`."""
    next_bit: int
    next_free: int
    """Where the probing has got to, among all the bits and among the free ones."""
    unprobed: int
    """The bits that are still to be probed since the parent last changed."""


_HEADER_WORDS = len(field_names(HillClimber))
_as_climber = viewed_as(HillClimber)


@inline
def _parent(climber: HillClimber) -> Words:
    return as_words(climber) + _HEADER_WORDS


@inline
def _parent_score(ctx: Context, climber: HillClimber) -> float:
    return kept_score(ctx, _parent(climber))


@inline
def _outcomes(ctx: Context, climber: HillClimber) -> Reals:
    return as_reals(_parent(climber) + ctx.individual_words)


@inline
def _probed(ctx: Context, climber: HillClimber) -> Counts:
    return as_counts(_outcomes(ctx, climber) + ctx.bits)


@inline
def _by_harm(params: HillClimbParams, ctx: Context, climber: HillClimber) -> Indices:
    """All the bits, with the free ones first. The place of each bit in it follows, and then the order of probing."""
    return as_indices(_probed(ctx, climber) + params.size)


def _start(params: HillClimbParams, ctx: Context, deme: DemeState) -> None:
    climber = _as_climber(algorithm_state(ctx, deme))
    climber.has_parent = False
    climber.free = ctx.bits
    bits = _by_harm(params, ctx, climber)
    shuffle(stream(deme, _ORDER), 0, params.draws, bits, ctx.bits)
    for place in range(ctx.bits):
        bits[ctx.bits + bits[place]] = place
        bits[2 * ctx.bits + place] = bits[place]
    for i in range(params.size):
        _probed(ctx, climber)[i] = _JUMP


@inline
def _swap(ctx: Context, bits: Indices, place: int, other: int) -> None:
    """Exchange two places of `_by_harm`."""
    bits[place], bits[other] = bits[other], bits[place]
    bits[ctx.bits + bits[place]] = place
    bits[ctx.bits + bits[other]] = other


@routine
def _jump(params: HillClimbParams, ctx: Context, climber: HillClimber, key: Word, trial: Words) -> None:
    bits = _by_harm(params, ctx, climber)
    outcomes = _outcomes(ctx, climber)
    free = climber.free
    harmful = ctx.bits - free
    # The probability of k flips or more is 1 / k, as in heavy-tailed mutation. One flip alone would be a probe.
    flips = min(harmful, int(1 / uniform(word(key, 0))) + (free == 0))
    # They are the least harmful in a sample of any size, so they range from random to greedy.
    sampled = min(harmful, flips * log_uniform(word(key, 1), ctx.bits)) if flips <= _MOST_CHOSEN else flips
    for i in range(sampled):
        _swap(ctx, bits, free + i, free + i + scale(word(key, 3 + i), harmful - i)[0])
    for place in range(free, free + flips):
        best = place
        for other in range(place + 1, free + sampled if sampled > flips else 0):
            if outcomes[bits[other]] > outcomes[bits[best]]:
                best = other
        flip_bit(trial, ctx.stride, bits[best])
        _swap(ctx, bits, place, best)
    for i in range(log_uniform(word(key, 2), free) if free else 0):
        flip_bit(trial, ctx.stride, bits[scale(word(key, 3 + sampled + i), free)[0]])


@routine
def _exchange(ctx: Context, climber: HillClimber, key: Word, trial: Words) -> None:
    """Flip two or three bits, ones and zeros by turns, which moves along a limit on their number or weight."""
    outcomes = _outcomes(ctx, climber)
    flips = 2 + (word(key, 0) & 3 == 0)
    value = signed(word(key, 1)) & 1
    for j in range(flips):
        own = word(key, 2 + j)
        left = log_uniform(word(own, 0), max(1, ctx.bits // _BITS_PER_CANDIDATE))
        best = -1
        for i in range(ctx.bits):
            bit = scale(word(own, 1 + i), ctx.bits)[0]
            if bit_of(trial, ctx.stride, bit) == value == bit_of(_parent(climber), 1, bit):
                if best < 0 or outcomes[bit] > outcomes[best]:
                    best = bit
                left -= 1
                if left == 0:
                    break
        if best >= 0:
            flip_bit(trial, ctx.stride, best)
        value ^= 1


@inline
def _next_probe(params: HillClimbParams, ctx: Context, climber: HillClimber) -> int:
    bits = _by_harm(params, ctx, climber)
    climber.steps += 1
    if climber.steps & 3 == 0 and climber.unprobed:
        climber.unprobed -= 1
        climber.next_bit = (climber.next_bit + 1) % ctx.bits
        return int(bits[2 * ctx.bits + climber.next_bit])
    if climber.steps & 3 == 1 and climber.free:
        climber.next_free = (climber.next_free + 1) % climber.free
        return int(bits[climber.next_free])
    return _EXCHANGE if climber.steps & 3 == 2 else _JUMP


@inline
def _note(params: HillClimbParams, ctx: Context, climber: HillClimber, bit: int, outcome: float) -> None:
    """Remember the score that flipping a bit of the parent gives."""
    bits = _by_harm(params, ctx, climber)
    place = bits[ctx.bits + bit]
    _outcomes(ctx, climber)[bit] = outcome
    if outcome >= _parent_score(ctx, climber) and place >= climber.free:
        _swap(ctx, bits, place, climber.free)
        climber.free += 1
    elif outcome < _parent_score(ctx, climber) and place < climber.free:
        climber.free -= 1
        _swap(ctx, bits, place, climber.free)


@inline
def _adopt(params: HillClimbParams, ctx: Context, climber: HillClimber, column: Words) -> None:
    """Make an individual the parent. Nothing is known of flipping back the bits in which it differs."""
    for w in range(ctx.genome_words if climber.has_parent else 0):
        differences = column[w * ctx.stride] ^ _parent(climber)[w]
        while differences:
            _note(params, ctx, climber, 64 * w + lowest_bit(differences), np.inf)
            differences &= differences - np.uint64(1)
    copy_strided(column, ctx.stride, _parent(climber), 1, ctx.individual_words)
    climber.has_parent = True
    climber.unprobed = ctx.bits


@inline
def _show_parent(params: HillClimbParams, ctx: Context, deme: DemeState, table: Words) -> None:
    parent = _parent(_as_climber(algorithm_state(ctx, deme)))
    for i in range(params.size):
        copy_strided(parent, 1, table + i, ctx.stride, ctx.individual_words)


@inline
def _take_in(params: HillClimbParams, ctx: Context, deme: DemeState, table: Words) -> None:
    """Learn from the scored trials, and leave copies of the parent in the table, from which to make the next."""
    climber = _as_climber(algorithm_state(ctx, deme))
    score = scores(ctx, table)
    probed = _probed(ctx, climber)
    before = _parent_score(ctx, climber)
    for i in range(params.size):
        if probed[i] >= 0:
            _note(params, ctx, climber, probed[i], score[i])
        elif probed[i] == _EXCHANGE and score[i] == before:
            # Where only the number of ones counts, taking every such tie would wipe out what the probes have found.
            score[i] = -np.inf
    best = first_with(score, top_score(score, params.size))
    if score[best] >= before or not climber.has_parent:
        _adopt(params, ctx, climber, table + best)
        if probed[best] >= 0:
            _note(params, ctx, climber, probed[best], before)
    _show_parent(params, ctx, deme, table)


def _advance(params: HillClimbParams, ctx: Context, deme: DemeState) -> None:
    climber = _as_climber(algorithm_state(ctx, deme))
    table = population(ctx, deme)
    while needs_trials(params, ctx, deme, _take_in, _show_parent):
        for i in range(params.size):
            bit = _probed(ctx, climber)[i] = _next_probe(params, ctx, climber)
            if bit == _EXCHANGE:
                _exchange(ctx, climber, word(stream(deme, _TRIALS), i), table + i)
            elif bit == _JUMP:
                _jump(params, ctx, climber, word(stream(deme, _TRIALS), i), table + i)
            else:
                flip_bit(table + i, ctx.stride, bit)
        submit_trials(ctx, deme)


def _after_immigration(params: HillClimbParams, ctx: Context, deme: DemeState) -> None:
    """The best immigrant becomes the parent if it is better."""
    climber = _as_climber(algorithm_state(ctx, deme))
    table = population(ctx, deme)
    score = scores(ctx, table)
    note_best(ctx, deme, table, deme.pool)
    top = top_score(score, deme.pool)
    if top > _parent_score(ctx, climber):
        _adopt(params, ctx, climber, table + first_with(score, top))
    deme.pool = params.size
    _show_parent(params, ctx, deme, table)


class HillClimb(Algorithm):
    """Hill climbing, with the settings of one `deme` of a `point`, on its `problem`."""

    def __init__(self, point: Point, deme: Deme, problem: Problem) -> None:
        super().__init__(point, deme, problem)
        bits = point.problem.bits
        self.state_words = _HEADER_WORDS + individual_words(point.problem) + bits + deme.size + (3 * bits + 1) // 2

    def steps(self, ctx: Context) -> Steps:
        params = HillClimbParams(size=self.deme.size, draws=zeros(ctx.bits + PADDING, np.uint32))
        return self.bind_steps(params, _start, _advance, _after_immigration)

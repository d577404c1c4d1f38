"""The trials of differential evolution: current-to-pbest/1 with an archive, and binomial crossover.

F and the crossover rate CR are drawn round values that have succeeded, as in SHADE (Tanabe and Fukunaga 2013).
A genome here is a row of adjacent numbers, padded with zeros to a whole number of lanes.
"""

import numpy as np

from skerry.algorithms.number_moves import avoid_repeat, draw_below, other_value
from skerry.encodings.box import Box, from_scale, to_scale
from skerry.encodings.ranges import CHOICE, INTEGER
from skerry.jit import native_lanes as native
from skerry.jit.compiler import inline, routine
from skerry.jit.lanes import LANES, interleave, larger, load, smaller, store, top_bits, where
from skerry.jit.loops import short_range
from skerry.jit.machine import as_bytes, pick, scale
from skerry.jit.streams import counters, next_words, uniform, word
from skerry.jit.structs import Counts, Reals, Struct, Word, Words

_CONTESTANTS = 7
"""The best of so many ranks on average as a draw from the best quarter does."""
_NUDGE = 0.1
"""The share of trials in which an integer or a choice gets another value, which the population may have lost."""


class TrialParams(Struct):
    box: Box
    width: int
    lows: Reals
    highs: Reals
    """The bounds, padded as a genome is."""
    special: Counts
    """The variables that are not plain reals, with the integers and choices first."""
    special_count: int
    discrete_count: int
    draws: Words
    """Room for a random byte for each variable."""


@inline
def draw_scale(centre: float, key: Word) -> float:
    """F from the stream with this `key`: positive, at most 1, and otherwise Cauchy round a `centre`."""
    index = 0
    while True:
        u = 2 * uniform(word(key, index)) - 1
        # The fraction is within 1% of tan(u pi / 2).
        drawn = centre + 0.1 * u * (1.571 - 0.298 * u * u) / (1 - u * u)
        if drawn > 0:
            return float(min(drawn, 1.0))
        index += 1


@inline
def draw_rate(centre: float, random: Word) -> float:
    """CR from a `random` word: between 0 and 1, and otherwise triangular round a `centre` with deviation 0.1."""
    return float(min(max(centre + 0.245 * (uniform(random) - uniform(random << np.uint64(32))), 0.0), 1.0))


@inline
def draw_leader(score: Reals, count: int, random: Word) -> int:
    """The winner by `score` of a tournament among so many members as `count`, from a `random` word.

    It stands in for a draw from the best quarter, which would need a sort.
    """
    leader, random = scale(random, np.uint64(count))
    top = score[leader]
    for i in range(_CONTESTANTS - 1):
        # Each draw uses up bits of the word, so it is mixed again after four.
        other, random = scale(word(random, 0) if i == 2 else random, np.uint64(count))
        leader = pick(score[other] > top, other, leader)
        top = max(top, score[other])
    return int(leader)


@routine
def _special_value(box: Box, variable: int, donors: tuple[float, ...], factor: float, random: Word) -> float:
    """A mutant's integer, choice or logarithmic real. An integer is rounded up or down at random."""
    own, leader, plus, minus = donors
    if box.types[variable] == CHOICE:
        if uniform(random) < factor and plus != minus:
            return plus
        return leader if uniform(word(random, 0)) < factor else own
    start = to_scale(box, variable, own)
    difference = to_scale(box, variable, plus) - to_scale(box, variable, minus)
    position = start + factor * (to_scale(box, variable, leader) - start) + factor * difference
    origin = box.origins[variable]
    bound = min(max(position, origin), origin + box.spans[variable])
    if bound != position:
        position = 0.5 * start + 0.5 * bound
    if box.types[variable] == INTEGER and not box.is_log[variable]:
        position += uniform(random) - 0.5
    return from_scale(box, variable, position)


@inline
def _cross_reals(params: TrialParams, trial: Reals, donors: tuple[Reals, ...], factor: float, limit: int) -> bool:
    """Treat all variables as plain reals. Those whose draw is at most the limit mutate. Gives whether any changed."""
    own, leader, plus, minus = donors
    lows = params.lows
    highs = params.highs
    draws = as_bytes(params.draws)
    are_same = native.splat(-1)
    for i in short_range(params.width, native.LANES):
        start = native.load(own, i)
        steps = (native.load(leader, i) - start) + (native.load(plus, i) - native.load(minus, i))
        mutant = start + steps * factor
        bounded = smaller(larger(mutant, native.load(lows, i)), native.load(highs, i))
        mutant = where(bounded == mutant, mutant, start + (bounded - start) * 0.5)
        crossed = where(native.load(draws, i) <= limit, mutant, start)
        are_same &= crossed == start
        store(trial, i, crossed)
    return bool(top_bits(are_same) != (1 << native.LANES) - 1)


@inline
def make_trial(
    params: TrialParams, trial: Reals, donors: tuple[Reals, ...], drawn: tuple[float, float], key: Word
) -> None:
    """Make a trial. A number that would pass a bound goes halfway to it.

    Args:
        params: The ranges.
        trial: Where it goes.
        donors: The member that it may replace, a leader, and two genomes whose difference is added.
        drawn: F and CR.
        key: Of a random stream.
    """
    own, leader, plus, minus = donors
    factor, rate = drawn
    box = params.box
    state = counters(word(key, 0), 0, native.lane_numbers())
    for i in short_range((params.width + 7) >> 3, native.LANES):
        randoms, state = next_words(state)
        store(params.draws, i, randoms)
    draws = as_bytes(params.draws)
    draws[draw_below(word(key, 1), box.length)] = 0  # One variable mutates whatever the rate.
    limit = int(rate * 255)
    has_changed = _cross_reals(params, trial, donors, factor, limit)
    for i in short_range(params.special_count):
        variable = params.special[i]
        if draws[variable] <= limit:
            values = (own[variable], leader[variable], plus[variable], minus[variable])
            trial[variable] = _special_value(box, variable, values, factor, word(word(key, 2), variable))
    if params.discrete_count and uniform(word(key, 3)) < _NUDGE:
        variable = params.special[draw_below(word(key, 4), params.discrete_count)]
        trial[variable] = other_value(box, variable, trial[variable], word(key, 5))
    if params.special_count or not has_changed:
        avoid_repeat(box, trial, own, word(key, 6))


@inline
def put_in_columns(params: TrialParams, trials: Reals, table: Reals, stride: int) -> None:
    """Transpose four trials into a table, which is several times quicker than copying each.

    Args:
        params: The length of a trial.
        trials: One after another.
        table: The first of four columns.
        stride: The table's.
    """
    width = params.width
    length = params.box.length
    for i in short_range(length, LANES):
        evens = interleave(load(trials, i), load(trials, 2 * width + i))
        odds = interleave(load(trials, width + i), load(trials, 3 * width + i))
        rows = interleave(evens[0], odds[0]) + interleave(evens[1], odds[1])
        for lane in range(LANES):
            if i + lane < length:
                store(table, (i + lane) * stride, rows[lane])

"""Which way of proposing a move pays. A strategy is a kind of move, with a way of choosing its positions.

The constants were chosen on ten generated tours, flow shops, assignments and schedules of 20 to 100 items.
"""

import math

from skerry.algorithms.memetic.trials import KINDS
from skerry.demes.ordering import INFEASIBLE
from skerry.jit.compiler import inline
from skerry.jit.machine import as_reals, as_words, bit_pattern, from_bit_pattern, viewed_as
from skerry.jit.streams import position, uniform
from skerry.jit.structs import Reals, Struct, Word, field_names

AT_RANDOM, BY_SURROGATE, FROM_AN_ELITE = range(3)
"""A strategy is KINDS times one of these, plus its kind."""
_STRATEGIES = 3 * KINDS
_EXPLORATION = 0.15
"""The share of the trials that all strategies have in equal parts."""
_SHORTEST_MEMORY = 100
_LONGEST_MEMORY = 3000
"""The trials that the bandit remembers: the shortest memory plus half of all so far, up to the longest."""
_LEAST_REWARD = 1e-9
"""Each strategy gets this in every generation, so that they become equally likely when none gains."""
_UNIT_MEMORY = 256
_LARGEST_GAIN = 8.0
"""In multiples of `Bandit.unit`. So a penalty, or an infinite score, counts for no more than a very bad move."""


class Bandit(Struct):
    """It is followed by each strategy's recent rewards, its recent trials and its cumulative probability."""

    trials: int
    unit: int
    """The geometric mean of what a random move changes the score by, as a bit pattern."""
    unit_samples: int


_HEADER_WORDS = len(field_names(Bandit))
BANDIT_WORDS = _HEADER_WORDS + 3 * _STRATEGIES
as_bandit = viewed_as(Bandit)


@inline
def _rows(bandit: Bandit) -> tuple[Reals, Reals, Reals]:
    rewards = as_reals(as_words(bandit) + _HEADER_WORDS)
    return rewards, rewards + _STRATEGIES, rewards + 2 * _STRATEGIES


@inline
def note_trial(bandit: Bandit, strategy: int, before: float, after: float) -> float:
    """Tell the `bandit` that a `strategy` took a score from `before` to `after`. Gives that gain, free of scale."""
    rewards, trials, _ = _rows(bandit)
    bandit.trials += 1
    trials[strategy] += 1
    if after == before:
        return 0.0
    gain = after - before
    if min(before, after) <= INFEASIBLE:  # Such scores can only be compared.
        gain = 1.0 if gain > 0 else -1.0
        gain *= _LARGEST_GAIN if max(before, after) > INFEASIBLE else 1.0
    else:
        if strategy // KINDS == AT_RANDOM or bandit.unit_samples == 0:
            bandit.unit_samples = min(bandit.unit_samples + 1, _UNIT_MEMORY)
            bandit.unit += (min(bit_pattern(abs(gain)), bit_pattern(-INFEASIBLE)) - bandit.unit) // bandit.unit_samples
        gain = min(max(gain / from_bit_pattern(bandit.unit), -_LARGEST_GAIN), _LARGEST_GAIN)
    rewards[strategy] += math.sqrt(max(gain, 0.0))
    return gain


@inline
def update_probabilities(bandit: Bandit, new_trials: int) -> None:
    """Have the `bandit` forget for so many `new_trials`, and favour a strategy by the square of its mean reward."""
    rewards, trials, cumulative = _rows(bandit)
    memory = min(_SHORTEST_MEMORY + bandit.trials // 2, _LONGEST_MEMORY)
    kept = memory / (memory + new_trials)
    total = 0.0
    for strategy in range(_STRATEGIES):
        rewards[strategy] = rewards[strategy] * kept + _LEAST_REWARD
        trials[strategy] *= kept
        mean = rewards[strategy] / (trials[strategy] + 1)
        total += mean * mean
        cumulative[strategy] = total
    for strategy in range(_STRATEGIES):
        cumulative[strategy] *= (1 - _EXPLORATION) / total
        cumulative[strategy] += _EXPLORATION / _STRATEGIES * (strategy + 1)


@inline
def draw_strategy(bandit: Bandit, random: Word) -> int:
    """The strategy that the `bandit` picks with a `random` word."""
    return int(position(_rows(bandit)[2], _STRATEGIES, uniform(random)))

"""How individuals compare: by one score, of which more is better.

Feasible individuals rank first, and the others by their violation. The scores of those lie below INFEASIBLE, so that
whatever only compares scores needs to know nothing of constraints.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from skerry.demes.improvements import add_improvement, as_improvement_log
from skerry.demes.state import Context, DemeState, best_individual, copy_strided, scores
from skerry.experiment.point import Point
from skerry.experiment.target import least_score
from skerry.jit.compiler import inline, routine
from skerry.jit.lanes import exceeds, larger, largest, top_bits, where
from skerry.jit.loops import short_range
from skerry.jit.machine import as_bytes, as_words, bit_pattern, from_bit_pattern, lowest_bit
from skerry.jit.native_lanes import LANES, inside, load, splat
from skerry.jit.structs import Reals, Word, Words

INFEASIBLE = -(2.0**1000)


@dataclass(frozen=True)
class Ordering:
    sign: float
    """A score is the fitness times this, and so a fitness is the score times this."""
    goal: float
    """The least score that reaches the target, or NaN."""

    @classmethod
    def of(cls, point: Point) -> "Ordering":
        """The ordering that the goal and the target of a `point` ask for."""
        sign = float(point.problem.sign)
        return cls(sign, math.nan if point.target is None else least_score(sign, point.target))


@inline
def constrained_score(score: float, violation: float) -> float:
    """The score of an individual with this `violation`, whose fitness alone would give it this `score`."""
    if violation > 0:  # Without their last 7 bits, all violations fit in the 16 powers of two below INFEASIBLE.
        return float(from_bit_pattern(bit_pattern(INFEASIBLE) + 1 + (bit_pattern(violation) >> 7)))
    return max(score, INFEASIBLE)


@inline
def first_with(score: Reals, value: float) -> int:
    """The first index at which `score` has this `value`, which must be present."""
    i = 0
    while top_bits(load(score, i) == value) == 0:
        i += LANES
    return int(i + lowest_bit(top_bits(load(score, i) == value)))


@inline
def _lane_tops(score: Reals, count: int) -> Any:
    """The highest score in each lane."""
    top = splat(-np.inf)
    in_full_lanes = count & -LANES
    for i in short_range(in_full_lanes, LANES):
        top = larger(load(score, i), top)
    return larger(where(inside(in_full_lanes, count), load(score, in_full_lanes), -np.inf), top)


@inline
def top_score(score: Reals, count: int) -> float:
    """The highest of the first `count` entries of `score`. Between 0.0 and -0.0, the CPU's lanes decide."""
    return float(largest(_lane_tops(score, count)))


@inline
def above_and_at(row: Any, count: int, value: Any) -> tuple[Word, Word]:
    """The places at which a `row` of reals or unsigned words is above a `value`, and equal to it, as the bits of words.

    The `count` is at most 64. The bits from there on mean nothing.
    """
    above = equal = np.uint64(0)
    for i in short_range(count, LANES):
        lanes = load(row, i)
        above |= top_bits(exceeds(lanes, value)) << np.uint64(i)
        equal |= top_bits(lanes == value) << np.uint64(i)
    return above, equal


@inline
def _first_among(score: Reals, count: int, value: float) -> int:
    """As `first_with`, which among a few costs most in the branch that ends it."""
    return first_with(score, value) if count > 64 else lowest_bit(above_and_at(score, count, value)[1])


@inline
def _evaluated_after(ctx: Context, deme: DemeState, place: int, new: int) -> int:
    """The evaluations that have been counted for the columns after this place."""
    if not ctx.called_offset:
        return max(0, new - 1 - place)
    called = as_bytes(as_words(deme) + ctx.called_offset)
    later = 0
    for i in range(place + 1, new):
        later += called[i]
    return later


@routine
def _log_improvements(ctx: Context, deme: DemeState, score: Reals, top: float, new: int) -> int:
    """Log each feasible score that beats all before it. Gives the first place of the top one, which must be such."""
    log = as_improvement_log(as_words(deme) + ctx.improvement_offset)
    best = deme.best_ever if deme.best_ever > INFEASIBLE else INFEASIBLE
    place = -1
    while best < top:
        place += 1
        while top_bits(load(score, place) > best) == 0:
            place += LANES
        place += lowest_bit(top_bits(load(score, place) > best))
        best = score[place]
        evaluations = deme.earlier_evaluations + deme.evaluations - _evaluated_after(ctx, deme, place, new)
        add_improvement(log, ctx.improvement_slots, ctx.goal, evaluations, best, ctx.epoch)
    return place


@inline
def note_evaluated(ctx: Context, deme: DemeState, table: Words, count: int, new: int) -> None:
    """Update a deme's best score and individual so far, and its log of improvements.

    Args:
        ctx: It has the table's shape.
        deme: The deme to update.
        table: Individuals that have been scored.
        count: How many there are.
        new: The deme's latest evaluations were of so many of the first, in their order. With a user's function, they
            were only of those among them that it was called for.
    """
    if ctx.objectives:  # No one score measures progress, so the algorithm keeps track of it.
        return
    score = scores(ctx, table)
    tops = splat(score[0]) if count == 1 else _lane_tops(score, count)  # A vector would wait for a lone store.
    if top_bits(tops > deme.best_since_restart) == 0 and not np.isnan(deme.best_ever):
        return  # Most generations gain nothing, and this finds that out sooner than joining the lanes would.
    top = largest(tops)
    deme.best_since_restart = max(deme.best_since_restart, top)
    if not top <= deme.best_ever:  # It starts as NaN.
        is_logged = ctx.improvement_slots > 0 and top > INFEASIBLE
        place = _log_improvements(ctx, deme, score, top, new) if is_logged else _first_among(score, count, top)
        deme.best_ever = top
        copy_strided(table + place, ctx.stride, best_individual(deme), 1, ctx.individual_words)


@inline
def note_best(ctx: Context, deme: DemeState, table: Words, count: int) -> None:
    """As `note_evaluated`, where an improvement is dated by all the evaluations that the deme has counted so far.

    Args:
        ctx: It has the table's shape.
        deme: The deme to update.
        table: Individuals that have been scored.
        count: How many there are.
    """
    note_evaluated(ctx, deme, table, count, 0)


@inline
def reached_target(ctx: Context, deme: DemeState) -> bool:
    """Whether the best score of a `deme` has reached `ctx.goal`."""
    return deme.best_ever >= ctx.goal

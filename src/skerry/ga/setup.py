"""From a point's settings to the structs that the kernels read. Only the operators in use are compiled."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from skerry.experiment.point import Deme, Emigrants, Point
from skerry.ga.crossover import CROSSOVERS
from skerry.ga.inquiry import inquire
from skerry.ga.memo import memo_shape, remember_parents
from skerry.ga.mutation import mutation_fields
from skerry.ga.ranking import choose, lane_lists
from skerry.ga.selection import SELECTIONS
from skerry.ga.state import HEADER, UNTIL_CONVERGED, Breeder, Workshop
from skerry.ga.walk import walk
from skerry.jit.blocks import block_masks
from skerry.jit.compiler import address
from skerry.jit.packing import PADDING, aligned_zeros, from_text, pack, stride_for, words_for
from skerry.jit.streams import cumulative_thresholds, threshold
from skerry.problems.problem import BuiltIn, Problem, UserFunction

_RELATIVE_TOLERANCE = 1e-9
_LARGEST_TOLERANCE = 1e-4
"""A target allows for rounding, but never for a whole unit, however large it is."""


def _goal_score(target: float | None, sign: float) -> float:
    if target is None:
        return np.nan
    return sign * target - min(_RELATIVE_TOLERANCE * abs(target), _LARGEST_TOLERANCE)


@dataclass(frozen=True)
class Shape:
    """The layout of a deme's state, in words. It is the same for all the demes of a point."""

    words: int
    stride: int
    table_offset: int
    memo_offset: int
    memo_slots: int
    length: int

    @classmethod
    def of(cls, point: Point, problem: Problem) -> "Shape":
        migration, pools = point.migration, point.sizes
        if migration.immigration == "common-selection":
            pools = pools + migration.migrants * np.bincount(migration.edges[:, 1], minlength=len(pools))
        words, pool = words_for(point.problem.bits), int(pools.max())
        stride, table_offset = stride_for(pool), -(-(HEADER + words) // 8) * 8
        memo_offset = table_offset + (words + 1) * stride
        cached = isinstance(problem, UserFunction) and problem.deterministic
        slots, memo_length = memo_shape(words, pool) if cached else (0, 0)
        return cls(words, stride, table_offset, memo_offset, slots, memo_offset + memo_length)


def make_breeder(point: Point, deme: Deme) -> Breeder:
    bits, initial, (cross, cuts) = point.problem.bits, deme.initial, CROSSOVERS[deme.crossover]
    breeds = point.kind == "genetic"
    return Breeder(
        size=deme.size,
        quota=deme.generations or UNTIL_CONVERGED,
        max_generations=deme.max_generations,
        elites=deme.elites,
        select=address(SELECTIONS[deme.selection]) if breeds else 0,
        tournament_size=deme.tournament_size,
        both_children=deme.succession == "pairs",
        mates_in_pool=deme.succession == "standard",
        cross=address(cross) if breeds else 0,
        cuts=cuts,
        crossover_chance=0 if deme.crossover == "none" else threshold(deme.crossover_rate),
        one_chance=threshold(initial.ones),
        genotype_chances=initial.distribution and cumulative_thresholds(initial.distribution),
        starters=pack(from_text(initial.genomes, bits)),
        starter_count=len(initial.genomes),
        emigrants=get_args(Emigrants).index(deme.emigrants),
        **mutation_fields(deme.mutation_rate, bits * (deme.size - deme.elites)),
    )


def _block_fields(point: Point) -> dict[str, Any]:
    if (blocks := point.problem.blocks) is None:
        return {}
    bits = point.problem.bits
    return {
        "blocks": blocks.count,
        "order": blocks.order,
        "block_masks": block_masks(blocks.count, blocks.order),
        "optimum": pack(from_text([blocks.optimum or "1" * bits], bits)),
        "walk": address(walk) if point.kind == "walk" else 0,
        "walk_chance": threshold(point.p or 0) if point.kind == "walk" else 0,
    }


def _user_fields(point: Point, function: UserFunction, shape: Shape, in_kernel: bool) -> dict[str, Any]:
    evaluate, data = (function.kernel() if in_kernel else None) or (0, None)
    return {
        "evaluate": evaluate,
        "data": data,
        "score": address(inquire),
        "noisy": not function.deterministic,
        "remember": address(remember_parents) if shape.memo_slots else 0,
        "claimed": np.zeros(shape.memo_slots, np.uint8),
        "needs_positive": any(deme.selection == "proportional" for deme in point.designs),
        # A jitted function cannot be interrupted, so its lots start small and grow while they are quick.
        "limit": 1 if evaluate else shape.stride,
        "askers": np.zeros(shape.stride, np.uint32),
        "asked_slots": np.zeros(shape.stride, np.uint32),
        "questions": np.zeros((shape.words, shape.stride), np.uint64),
        "noise_keys": np.zeros(shape.stride, np.uint64),
        "answers": np.zeros(shape.stride),
    }


def make_workshop(point: Point, problem: Problem, shape: Shape, in_kernel: bool = True) -> Workshop:
    """With `in_kernel` false, even a jitted user's function is left for Python to call."""
    if isinstance(problem, UserFunction):
        fields = _user_fields(point, problem, shape, in_kernel)
    else:
        assert isinstance(problem, BuiltIn)
        fields = dict(zip(("evaluate", "data"), problem.kernel(), strict=True))
    sign, target, stride = -1.0 if point.problem.goal == "min" else 1.0, point.target, shape.stride
    draw_room = max(4 * stride, 2 * max(deme.tournament_size for deme in point.designs))
    return Workshop(
        bits=point.problem.bits,
        words=shape.words,
        stride=stride,
        table_offset=shape.table_offset,
        memo_offset=shape.memo_offset,
        memo_slots=shape.memo_slots,
        sign=sign,
        goal=_goal_score(target, sign),
        choose=address(choose),
        lane_lists=lane_lists(),
        spare=aligned_zeros((shape.words + 1) * stride, np.uint64),
        parents=aligned_zeros(2 * stride, np.uint32),
        draws=aligned_zeros(draw_room + PADDING, np.uint32),
        draw_room=draw_room,
        chosen=aligned_zeros(stride, np.uint32),
        tied=aligned_zeros(stride, np.uint32),
        scratch=aligned_zeros(2 * stride, np.uint64),
        fault=-1,
        **fields,
        **_block_fields(point),
    )

"""One run of CMA-ES, from its first distribution until it has nothing more to gain."""

import math

import numpy as np

from skerry.algorithms.cma_es.bounds import position_of, value_at
from skerry.algorithms.cma_es.distribution import (
    MEAN,
    STEPS,
    Distribution,
    Shape,
    as_distribution,
    distribution_words,
    draw,
    reset,
    sample_scores,
    update,
    vector,
)
from skerry.algorithms.cma_es.penalty import penalize, relax
from skerry.algorithms.incumbent import are_level, keep_best, kept_score
from skerry.algorithms.number_moves import avoid_repeat, other_value, resolution
from skerry.demes.ordering import INFEASIBLE
from skerry.demes.state import Context, copy_strided, has_values, scores, values
from skerry.encodings.box import Box
from skerry.encodings.ranges import CHOICE, INTEGER, REAL
from skerry.jit.compiler import inline, routine
from skerry.jit.loops import short_range
from skerry.jit.machine import as_reals, as_words, viewed_as
from skerry.jit.streams import uniform, word
from skerry.jit.structs import Reals, Struct, Word, Words, field_names

# The limits on a run have the form of Hansen's (2009). Their values were tuned on functions of 5 to 20 variables.
_LEVEL_GENERATIONS = 7
_STAGNANT_GENERATIONS = 20
_HOPELESS = 0.5
"""A run is level if its gains are under this share, divided by the variables, of its lag behind the record."""
_FIRST_STEP = 0.2
_LONGEST_STEP = 1 / 3
"""As shares of the range. With longer ones, samples would be spread over its mirror images."""
_COLLAPSED = 0.02
"""The least width of a distribution, as a share of its first. From 0.015 to 0.03 did alike on 1 to 3 equalities."""
_BY_LUCK = 2
"""So many samples may hit a thin feasible region by luck. With more, the run has arrived in it."""
_CHANGED_CHOICES = 0.3
"""The mean number of choices changed in a sample, late in a run. More would drown the ranking of the numbers."""


class Run(Struct):
    """The head of a run's state. Its best individual follows, each sample's two values, and the distribution."""

    scored: int
    """The samples of this generation that have their score."""
    reach: float
    """The first steps, as a share of the usual ones."""
    level: float
    level_since: int
    """The generation since which the best score of each has been about `level`."""
    best_median: float
    gained_at: int
    """The last generation in which the median or the best individual was the best so far."""
    penalty: float
    epsilon: float
    """How much of a violation is forgiven."""
    feasible: int
    """How many of its samples have been feasible."""


_HEADER_WORDS = len(field_names(Run))
as_run = viewed_as(Run)


class RunParams(Struct):
    size: int
    """The samples that are evaluated at a time. A population is a multiple of it."""
    box: Box
    shape: Shape
    choices: int
    """How many variables are choices."""
    trial: Reals


def run_words(length: int, individual_words: int, most: int) -> int:
    """The state of a run, for genomes of this `length`, `individual_words`, and at `most` so large a population."""
    return _HEADER_WORDS + individual_words + 2 * most + distribution_words(length, most)


@inline
def best_of(run: Run) -> Words:
    """A pointer to the best individual of a `run`."""
    return as_words(run) + _HEADER_WORDS


@inline
def _fitness(ctx: Context, run: Run) -> Reals:
    return as_reals(best_of(run) + ctx.individual_words)


@inline
def _violations(params: RunParams, ctx: Context, run: Run) -> Reals:
    return _fitness(ctx, run) + params.shape.most


@inline
def _distribution(params: RunParams, ctx: Context, run: Run) -> Distribution:
    normal: Distribution = as_distribution(_violations(params, ctx, run) + params.shape.most)
    return normal


@inline
def _usual_step(shape: Shape, normal: Distribution) -> float:
    # In many variables the second is less. It is the best step on a sphere, at the usual distance from its centre.
    return min(_FIRST_STEP, 0.3 * normal.parents / math.sqrt(shape.length))


@routine
def begin_run(params: RunParams, ctx: Context, run: Run, population: int, reach: float, record: float) -> None:
    """Centre a new run on the genome in `params.trial`.

    Args:
        params: The settings.
        ctx: It has an individual's shape.
        run: Its state.
        population: The samples in a generation.
        reach: The first steps, as a share of the usual ones.
        record: The best score so far. Constraints are relaxed only if it is feasible, since relaxing delays that.
    """
    box = params.box
    shape = params.shape
    normal = _distribution(params, ctx, run)
    reset(shape, normal, population)
    step = reach * _usual_step(shape, normal)
    for variable in short_range(box.length):
        vector(shape, normal, MEAN)[variable] = position_of(box, variable, params.trial[variable])
        vector(shape, normal, STEPS)[variable] = step * box.spans[variable]
        as_reals(best_of(run))[variable] = params.trial[variable]
    as_reals(best_of(run))[box.length] = np.nan
    run.scored = run.feasible = 0
    run.reach = reach
    run.penalty = 0.0
    run.epsilon = np.inf if record > INFEASIBLE else 0.0
    run.level = run.best_median = -np.inf
    run.level_since = run.gained_at = 0


@routine
def propose_samples(params: RunParams, ctx: Context, run: Run, key: Word, table: Words) -> None:
    """Draw the next samples. Choices have no order, so they are those of the run's best, with a few changed.

    Args:
        params: The settings.
        ctx: It has the table's shape.
        run: Its state.
        key: Of a random stream.
        table: Where the samples go.
    """
    box = params.box
    shape = params.shape
    trial = params.trial
    normal = _distribution(params, ctx, run)
    mean = vector(shape, normal, MEAN)
    steps = vector(shape, normal, STEPS)
    best = as_reals(best_of(run))
    change = max(_CHANGED_CHOICES / max(1, params.choices), run.reach / (2 + normal.generation))
    for place in short_range(params.size):
        sample = draw(shape, normal, run.scored + place, word(key, 3 * place))
        for variable in short_range(box.length):
            trial[variable] = value_at(box, variable, mean[variable] + steps[variable] * sample[variable])
        for variable in short_range(box.length if params.choices else 0):
            if box.types[variable] == CHOICE:
                random = word(word(key, 3 * place + 1), variable)
                is_changed = uniform(random) < change
                trial[variable] = other_value(box, variable, best[variable], random) if is_changed else best[variable]
        avoid_repeat(box, trial, best, word(key, 3 * place + 2))
        copy_strided(as_words(trial), 1, table + place, ctx.stride, box.length)


@inline
def _limit_steps(params: RunParams, normal: Distribution) -> bool:
    """Keep integers moving, by the least step of Marty and others (2024). Gives whether all reals have stopped."""
    box = params.box
    mean = vector(params.shape, normal, MEAN)
    steps = vector(params.shape, normal, STEPS)
    least = min(0.2, normal.parents / box.length)
    reals = 0
    moving = 0
    for variable in short_range(box.length):
        steps[variable] = min(steps[variable], _LONGEST_STEP * box.spans[variable])
        if box.types[variable] == INTEGER:
            unit = 1 / value_at(box, variable, mean[variable]) if box.is_log[variable] else 1.0
            steps[variable] = max(steps[variable], least * unit)
        elif box.types[variable] == REAL and box.spans[variable] > 0:
            reals += 1
            moving += steps[variable] > resolution(box, variable, mean[variable])
    return reals > 0 and moving == 0


@routine
def has_collapsed(params: RunParams, ctx: Context, run: Run) -> bool:
    """Whether a run without an epsilon level has grown thin before it arrived in the feasible region.

    Args:
        params: The settings.
        ctx: It has an individual's shape.
        run: Its state.
    """
    if not (has_values(ctx) and run.epsilon == 0 and run.feasible <= _BY_LUCK):
        return False
    box = params.box
    normal = _distribution(params, ctx, run)
    least = math.inf
    for variable in short_range(box.length):
        if box.types[variable] == REAL and box.spans[variable] > 0:
            least = min(least, vector(params.shape, normal, STEPS)[variable] / box.spans[variable])
    # The pivot allows for a thin direction that is not along an axis.
    return least * math.sqrt(normal.least_pivot) < _COLLAPSED * run.reach * _usual_step(params.shape, normal)


@routine
def take_samples(params: RunParams, ctx: Context, run: Run, table: Words, record: float) -> bool:
    """Learn from the samples that have been scored. Gives whether the run is over.

    Args:
        params: The settings.
        ctx: It has the table's shape.
        run: Its state.
        table: It has the samples.
        record: The score that the run is meant to beat.
    """
    shape = params.shape
    normal = _distribution(params, ctx, run)
    score = sample_scores(shape, normal)
    if keep_best(ctx, best_of(run), table, params.size):
        run.gained_at = normal.generation
    copy_strided(as_words(scores(ctx, table)), 1, as_words(score + run.scored), 1, params.size)
    for place in short_range(params.size if has_values(ctx) else 0):
        _fitness(ctx, run)[run.scored + place] = ctx.sign * values(ctx, table)[place]
        _violations(params, ctx, run)[run.scored + place] = values(ctx, table)[ctx.stride + place]
        run.feasible += values(ctx, table)[ctx.stride + place] == 0
    run.scored += params.size
    if run.scored < normal.population:
        return False
    run.scored = 0
    if has_values(ctx) and (run.epsilon > 0 or kept_score(ctx, best_of(run)) > INFEASIBLE):
        violations = _violations(params, ctx, run)
        run.epsilon = relax(violations, normal.population, run.epsilon) if run.feasible <= _BY_LUCK else 0.0
        run.penalty = penalize(score, _fitness(ctx, run), violations, normal.population, run.penalty)
    update(shape, normal)
    top = score[shape.order[0]]
    if not are_level(top, run.level, record, _HOPELESS / shape.length):
        run.level = top
        run.level_since = normal.generation
    median = score[shape.order[normal.population >> 1]]
    if median > run.best_median:
        run.best_median = median
        run.gained_at = normal.generation
    pace = shape.length / normal.population
    is_level = normal.generation - run.level_since > _LEVEL_GENERATIONS * (1 + pace)
    is_stagnant = normal.generation - run.gained_at > _STAGNANT_GENERATIONS * (1 + pace * math.sqrt(shape.length))
    return _limit_steps(params, normal) or is_level or is_stagnant or normal.least_pivot == 0

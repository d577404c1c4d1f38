"""NSGA-II (Deb, Pratap, Agarwal and Meyarivan 2002): the GA's breeding, and the best of parents and children survive.

A resident's score is its standing in the deme, so selection and migration follow the front without knowing of it.
The children wait in the population table, after their parents.
"""

import numpy as np

from skerry.algorithms.base import Algorithm, Steps
from skerry.algorithms.breeding import GAParams, ga_params, is_over, mate, mutate
from skerry.algorithms.nsga2.gains import GainTest, gain_words, has_gained, make_gain_test
from skerry.algorithms.plus import fill_vacancies
from skerry.demes.ordering import constrained_score
from skerry.demes.pareto import Pareto, make_pareto, rank_individuals
from skerry.demes.state import (
    DONE,
    UNSCORED,
    Context,
    DemeState,
    algorithm_state,
    best_individual,
    copy_strided,
    out_of_time,
    population,
    scores,
    values,
)
from skerry.evaluation.scoring import begin_generation, evaluate, mark_unscored
from skerry.experiment.point import Deme, Point
from skerry.jit.compiler import inline, routine
from skerry.jit.machine import as_reals, present
from skerry.jit.structs import Struct, Words
from skerry.problems.problem import Problem

_REAL_TOLERANCE = 1e-4
"""The least gain of a front that counts, as a share of its range. Numbers can go on improving by ever less."""
_DISCRETE_TOLERANCE = 1e-6
"""The same for other encodings. One more member in a front of a hundred gains more."""


class Nsga2Params(Struct):
    ga: GAParams
    pareto: Pareto
    gain_test: GainTest
    """Absent if nothing stops on stagnation."""


@inline
def _note_leader(ctx: Context, deme: DemeState, column: Words) -> None:
    """Keep the individual with the best first objective so far, with the score that this alone would give it."""
    found = values(ctx, column)
    score = constrained_score(ctx.sign * found[0], found[ctx.objectives * ctx.stride])
    best_score = as_reals(best_individual(deme) + ctx.genome_words)
    if np.isnan(deme.best_ever) or score > best_score[0]:
        copy_strided(column, ctx.stride, best_individual(deme), 1, ctx.individual_words)
        best_score[0] = score
    if np.isnan(deme.best_ever):
        deme.best_ever = 0


@routine
def _survive(params: Nsga2Params, ctx: Context, deme: DemeState) -> None:
    """Rank the pool and cut it down to the deme's size. Parents who survive keep their places."""
    table = population(ctx, deme)
    size = params.ga.size
    rank_individuals(params.pareto, values(ctx, table), deme.pool, size, scores(ctx, table))
    _note_leader(ctx, deme, table + params.pareto.order[0])
    fill_vacancies(ctx, table, size, deme.pool)
    deme.pool = size


def _advance(params: Nsga2Params, ctx: Context, deme: DemeState) -> None:
    ga = params.ga
    table = population(ctx, deme)
    while True:
        if deme.stage == UNSCORED:
            new = ga.children if deme.generation else ga.size
            if not evaluate(ctx, deme, table + (deme.pool - new), new, new):
                return
            _survive(params, ctx, deme)
        if is_over(ga, ctx, deme, table):
            break
        if out_of_time(ctx, (ga.size + ga.children) * ctx.individual_words):
            return
        begin_generation(ctx, deme, table)
        children = table + ga.size
        mate(ga, ctx, deme, table, children)
        mutate(ga, ctx, deme, children)
        mark_unscored(ctx, deme, children, ga.children)
        deme.generation += 1
        deme.pool += ga.children
    deme.stage = DONE
    state = algorithm_state(ctx, deme)
    test = params.gain_test
    if present(test) and has_gained(test, params.pareto, state, values(ctx, table), scores(ctx, table), ga.size):
        deme.best_ever = ctx.epoch


def _after_immigration(params: Nsga2Params, ctx: Context, deme: DemeState) -> None:
    _survive(params, ctx, deme)


class Nsga2(Algorithm):
    """NSGA-II, with the settings of one `deme` of a `point`, on its `problem`."""

    def __init__(self, point: Point, deme: Deme, problem: Problem) -> None:
        super().__init__(point, deme, problem)
        self.state_words = gain_words(len(point.problem.objectives), deme.size)

    def scratch_bytes(self) -> int:
        return 8 * (3 * len(self.point.problem.objectives) + 7) * self.point.most_individuals

    def steps(self, ctx: Context) -> Steps:
        problem = self.point.problem
        ga = ga_params(self.point, self.deme, ctx)
        tolerance = _REAL_TOLERANCE if problem.encoding == "numbers" else _DISCRETE_TOLERANCE
        test = make_gain_test(ctx.objectives, tolerance) if self.point.stagnation else None
        params = Nsga2Params(ga=ga, pareto=make_pareto(problem, ctx.stride), gain_test=test)
        return self.bind_steps(params, None, _advance, _after_immigration)

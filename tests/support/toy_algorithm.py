"""An algorithm in one file: in each generation the worst few individuals give way to random ones.

How many depends on its private state, which all three of its kernels change.
"""

from dataclasses import dataclass

from skerry.algorithms.base import Algorithm, Steps
from skerry.algorithms.kinds import ALGORITHMS
from skerry.demes.ordering import reached_target
from skerry.demes.ranking import BY_PLACE, WORST
from skerry.demes.state import (
    DONE,
    UNSCORED,
    Context,
    DemeState,
    algorithm_state,
    copy_individual,
    out_of_time,
    population,
    stream,
)
from skerry.encodings.kinds import encoding_of
from skerry.encodings.sampling import Sampler
from skerry.evaluation.scoring import evaluate, mark_unscored
from skerry.experiment.algorithms import ALGORITHM_SETTINGS
from skerry.experiment.keys import KEYS
from skerry.experiment.point import AlgorithmSettings
from skerry.experiment.values import Key, integer
from skerry.jit.compiler import bind
from skerry.jit.machine import as_counts, call
from skerry.jit.structs import Struct


@dataclass(frozen=True)
class CullSettings(AlgorithmSettings):
    name = "cull"
    title = "Culling"
    encodings = ("bits", "digits")

    most_culled: int = 2


class CullParams(Struct):
    most_culled: int
    sample: Sampler


def start(params: CullParams, ctx: Context, deme: DemeState) -> None:
    as_counts(algorithm_state(ctx, deme))[0] += 5


def after_immigration(params: CullParams, ctx: Context, deme: DemeState) -> None:
    as_counts(algorithm_state(ctx, deme))[0] += 7


def advance(params: CullParams, ctx: Context, deme: DemeState) -> None:
    table, counter = population(ctx, deme), as_counts(algorithm_state(ctx, deme))
    while True:
        new = 1 + counter[0] % params.most_culled if deme.generation else deme.pool
        if deme.stage == UNSCORED and not evaluate(ctx, deme, table, deme.pool, new):
            return
        if deme.generation == deme.quota or reached_target(ctx, deme):
            deme.stage = DONE
            return
        if out_of_time(ctx, deme.pool):
            return
        counter[0] += 1
        deme.generation += 1
        new = 1 + counter[0] % params.most_culled
        call(params.sample, stream(deme, 1), ctx.spare, ctx.stride, new)
        mark_unscored(ctx, deme, ctx.spare, new)
        call(ctx.choose, table, deme.pool, new, WORST, BY_PLACE)
        for i in range(new):
            copy_individual(ctx, ctx.spare + i, table + ctx.chosen[i])


class Cull(Algorithm):
    state_words = 1

    def steps(self, ctx):
        sample = encoding_of(self.point.problem).sampler(self.deme.initial)
        params = CullParams(most_culled=self.deme.algorithm.most_culled, sample=sample)
        return Steps(
            start=bind(start, params), advance=bind(advance, params), after_immigration=bind(after_immigration, params)
        )


ALGORITHM_SETTINGS["cull"] = CullSettings
ALGORITHMS["cull"] = Cull
KEYS["ga.most_culled"] = Key(integer(1, 4), "The most individuals that a generation replaces.", per_deme=True)

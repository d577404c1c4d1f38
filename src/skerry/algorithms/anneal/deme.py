"""A deme that makes one anneal after another, and crosses the results of each into its elite.

A generation is one of three things: a sweep of the chains; at the end of an anneal, scoring them as the new population;
or crossing the new members, or immigrants, with each other and with the elite. None takes more than about one pass over
the terms for each member, so each counts as `size` evaluations. An anneal goes on across epochs.
"""

from weakref import WeakKeyDictionary

from skerry.algorithms.anneal.chains import score_chains, sweep_chains
from skerry.algorithms.anneal.elite import cross_newcomers, score_first_population
from skerry.algorithms.anneal.schedule import QUENCH, begin_next_anneal
from skerry.algorithms.anneal.state import AnnealParams, Turn, anneal_words, state_of
from skerry.algorithms.anneal.walking import turn_if_penalised
from skerry.algorithms.base import Algorithm, Steps
from skerry.demes.ordering import reached_target
from skerry.demes.state import DONE, UNSCORED, Context, DemeState, out_of_time
from skerry.experiment.anneal import AnnealSettings
from skerry.experiment.point import Deme, Point
from skerry.operators.compound_moves import compound_moves_bytes
from skerry.operators.metropolis import metropolis
from skerry.operators.partition_crossover import SCRATCH_BYTES_PER_BIT, partition
from skerry.problems.flips import flip_model, flip_model_bytes
from skerry.problems.flips_kernel import FlipModel
from skerry.problems.problem import Problem
from skerry.problems.sum_of_terms import SumOfTerms


def _start(params: AnnealParams, ctx: Context, deme: DemeState) -> None:
    state = state_of(ctx, deme)
    state.sweeps = QUENCH
    state.swept = state.long_sweeps = state.turn = 0
    state.is_reheating = state.has_newcomers = False
    state.penalty = 2 * params.moves.model.soft_weight


def _after_immigration(params: AnnealParams, ctx: Context, deme: DemeState) -> None:
    state_of(ctx, deme).has_newcomers = True


def _advance(params: AnnealParams, ctx: Context, deme: DemeState) -> None:
    state = state_of(ctx, deme)
    if deme.stage == UNSCORED:
        score_first_population(params, ctx, deme)
    while deme.generation < deme.quota and not reached_target(ctx, deme):
        # Never twice in a row: with epochs of one generation, immigrants would leave no turn for the chains.
        crosses = state.has_newcomers and not state.has_just_crossed
        if crosses:
            if not cross_newcomers(params, ctx, deme):
                return
        elif state.swept < state.sweeps:
            if not sweep_chains(params, ctx, deme):
                return
        else:
            score_chains(params, ctx, deme)
            begin_next_anneal(params, ctx, deme)
        state.has_just_crossed = crosses
        deme.generation += 1
        if deme.generation < deme.quota and out_of_time(ctx, ctx.bits + params.size * ctx.genome_words):
            return
    deme.stage = DONE


_MODELS: WeakKeyDictionary[Context, tuple[FlipModel, Turn | None]] = WeakKeyDictionary()
"""Demes with different settings share one model, for as long as they share a context."""


class Anneal(Algorithm):
    """Annealing with partition crossover, with the settings of one `deme` of a `point`, on its `problem`."""

    def __init__(self, point: Point, deme: Deme, problem: Problem) -> None:
        super().__init__(point, deme, problem)
        self.state_words = anneal_words(point.problem.bits, deme.size, may_walk=point.problem.kind == "qubo")

    def scratch_bytes(self) -> int:
        assert isinstance(self.problem, SumOfTerms)
        compound = compound_moves_bytes(self.problem) if self.problem.info.kind == "qubo" else 0
        return flip_model_bytes(self.problem) + SCRATCH_BYTES_PER_BIT * self.problem.info.bits + compound

    def steps(self, ctx: Context) -> Steps:
        settings = self.deme.algorithm
        assert isinstance(settings, AnnealSettings)
        assert isinstance(self.problem, SumOfTerms)
        if ctx not in _MODELS:
            model = flip_model(self.problem, ctx.sign)
            _MODELS[ctx] = model, turn_if_penalised(self.problem, ctx.sign, model)
        model, turn = _MODELS[ctx]
        params = AnnealParams(
            size=self.deme.size,
            most_sweeps=settings.sweeps,
            moves=metropolis(model),
            crossover=partition(model),
            take_turn=turn,
        )
        return self.bind_steps(params, _start, _advance, _after_immigration)

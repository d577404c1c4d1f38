"""From a point's settings to the structs that the kernels read. Only the kernels in use are compiled."""

import hashlib
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from skerry.algorithms.kinds import algorithm_of
from skerry.demes.layout import DemeStates, Layout, individual_words
from skerry.demes.ordering import Ordering
from skerry.demes.ranking import chooser
from skerry.demes.state import UNTIL_CONVERGED, Context
from skerry.encodings.kinds import encoding_of
from skerry.evaluation.cache import cache_words
from skerry.experiment.point import Deme, Emigrants, Immigration, Point
from skerry.experiment.stream_key import paired_key, stream_key
from skerry.islands.batch import REPLICATE_WORDS, Batch, DemeParams
from skerry.islands.exchange import Exchange
from skerry.islands.generations import generation_words, observer
from skerry.jit.memory import PADDING, zeros
from skerry.operators.selection import selection
from skerry.problems.problem import Problem, UserFunction
from skerry.records.capacity import deme_improvement_slots
from skerry.records.layout import columns


def layout_of(point: Point, problem: Problem) -> Layout:
    """The layout of the demes of a `point`, which has this `problem`."""
    individuals = point.most_individuals
    words = encoding_of(point.problem).words
    recorded = columns(point)
    return Layout(
        genome_words=words,
        individual_words=individual_words(point.problem),
        individuals=individuals,
        algorithm_words=max(algorithm_of(point, deme, problem).state_words for deme in point.designs),
        cache_words=cache_words(point.problem, individuals) if problem.is_cached else 0,
        has_function=isinstance(problem, UserFunction),
        improvement_slots=deme_improvement_slots(point) if "improvement_fitness" in recorded else 0,
        generation_words=generation_words(point) if "generation_number" in recorded else 0,
        has_front=bool(point.problem.objectives),
    )


def make_context(point: Point, layout: Layout) -> Context:
    """Build the context that the demes of a `point` share, for this `layout`. The evaluator is attached later."""
    ordering = Ordering.of(point)
    stride = layout.stride
    ctx = Context(
        bits=point.problem.bits,
        genome_words=layout.genome_words,
        individual_words=layout.individual_words,
        stride=stride,
        algorithm_offset=layout.algorithm_offset,
        table_offset=layout.table_offset,
        improvement_offset=layout.improvement_offset,
        improvement_slots=layout.improvement_slots,
        called_offset=layout.called_offset * layout.has_function,
        sign=ordering.sign,
        objectives=len(point.problem.objectives),
        goal=ordering.goal,
        chosen=zeros(stride, np.uint32),
        spare=zeros(layout.table_words, np.uint64),
        parents=zeros(2 * stride, np.uint32),
        draws=zeros(4 * stride + PADDING, np.uint32),
        order=zeros(stride, np.uint32),
        scratch=zeros(2 * stride, np.uint64),
    )
    ctx.choose = chooser(ctx)
    return ctx


def _deme_params(point: Point, problem: Problem, deme: Deme, ctx: Context) -> DemeParams:
    encoding = encoding_of(point.problem)
    genomes = deme.initial.genomes
    law = deme.emigrant_selection
    return DemeParams(
        size=deme.size,
        quota=deme.generations or UNTIL_CONVERGED,
        emigrants=get_args(Emigrants).index(deme.emigrants),
        draw_emigrants=selection(law, deme.emigrant_tournament_size, ctx) if law else None,
        sample=encoding.sampler(deme.initial),
        starting_genomes=encoding.pack(encoding.from_text(genomes)) if genomes else None,
        starting_count=len(genomes),
        algorithm=algorithm_of(point, deme, problem).steps(ctx),
    )


def _consensus_weights(point: Point) -> NDArray[np.uint64]:
    """Weights that sum to zero, modulo 2^64, over each connected part of the graph and are otherwise arbitrary."""
    edges = point.migration.edges if point.steered else point.migration.usable_edges
    arbitrary = np.frombuffer(hashlib.shake_128().digest(8 * len(edges)), np.uint64)
    weights = np.zeros(len(point.demes), np.uint64)
    np.add.at(weights, edges[:, 0], arbitrary)
    np.subtract.at(weights, edges[:, 1], arbitrary)
    return weights


def make_batch(
    point: Point, problem: Problem, hosted: range, ctx: Context, states: DemeStates, exchange: Exchange
) -> Batch:
    """Build the struct through which the kernels see this rank's demes.

    Args:
        point: What is run.
        problem: Its problem.
        hosted: The demes that this rank hosts.
        ctx: What those demes share.
        states: Their memory.
        exchange: It owns the buffers for migrants and totals.
    """
    migration = point.migration
    replicates, _, state_words = states.words.shape
    params = {deme: _deme_params(point, problem, deme, ctx) for deme in point.designs}
    demes = point.demes[hosted.start : hosted.stop]
    key = stream_key(point)
    return Batch(
        ctx=ctx,
        # Looking up each of a million equal demes would take seconds.
        params=[params[deme] for deme in demes] if len(params) > 1 else [*params.values()] * len(demes),
        buffers=exchange.buffers,
        advance_observed=observer(point, states.layout.generation_offset) if states.layout.generation_words else None,
        root_key=key,
        first_population_key=paired_key(point) if point.settings["demes.paired"] else key,
        replicates=replicates,
        first_deme=hosted.start,
        demes=len(hosted),
        deme_states=states.words,
        state_words=state_words,
        replicate_states=zeros((replicates, REPLICATE_WORDS), np.uint64),
        totals=exchange.totals,
        best_scores=exchange.best_scores,
        consensus_weights=_consensus_weights(point)[hosted.start : hosted.stop],
        last_epoch=point.epochs,
        budget=point.budget or 0,
        stagnation=point.stagnation or 0,
        restart=point.restart or 0,
        can_settle=point.can_settle,
        migrants=migration.migrants,
        immigration=get_args(Immigration).index(migration.immigration),
        random_schedule=migration.schedule == "random",
        edges=len(migration.edges),
        live_edges=zeros((replicates, len(migration.edges)), np.uint8) if "edge_used" in columns(point) else None,
    )

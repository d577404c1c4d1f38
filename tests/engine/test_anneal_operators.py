"""The kernels of annealing, each against its definition."""

import itertools
import tracemalloc

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support.term_instances import FORMS, instance

import skerry
from skerry.encodings.bits import all_genomes
from skerry.encodings.kinds import encoding_of
from skerry.jit.compiler import kernel
from skerry.jit.memory import zeros
from skerry.jit.streams import word
from skerry.jit.structs import Indices, Reals, Struct, Words
from skerry.jit.wide_lanes import WIDTH, lane
from skerry.operators.metropolis import Metropolis, metropolis, sweep, tally_costs, temperature_for
from skerry.operators.partition_crossover import Partition, partition, take_better_components
from skerry.problems.flips import flip_model, flip_model_bytes
from skerry.problems.flips_kernel import penalised_costs


class Job(Struct):
    moves: Metropolis
    crossover: Partition
    truths: Indices
    costs: Reals
    child: Words
    mate: Words


def list_costs(job: Job, penalty: float) -> None:
    for bit in range(job.moves.model.bits):
        costs = penalised_costs(job.moves.model, job.truths, bit, penalty)
        for j in range(WIDTH):
            job.costs[bit * WIDTH + j] = lane(costs, j)


def run_sweeps(job: Job, first: int, count: int, temperature: float) -> None:
    for i in range(first, first + count):
        sweep(job.moves, job.truths, word(np.uint64(1), i), temperature, 1.0)


def calibrate(job: Job, share: float) -> int:
    tally_costs(job.moves, job.truths, WIDTH, 1.0)
    return temperature_for(job.moves, share)


def cross(job: Job) -> None:
    take_better_components(job.crossover, job.child, job.mate, 1)


def problem_with(section):
    return skerry.load({"problem": section}).problems[0]


def job_for(problem, sign, genomes):
    model = flip_model(problem, sign)
    truths = zeros(2 * model.bits, np.uint32)
    truths[0::2] = genomes.T.astype(np.int64) @ (1 << np.arange(len(genomes)))
    truths[1::2] = ~truths[0::2]
    costs = zeros((model.bits, WIDTH), np.float64)
    return Job(moves=metropolis(model), crossover=partition(model), truths=truths, costs=costs)


def scores_of(problem, sign, genomes):
    return sign * np.array([problem.terms.fitness(genome) for genome in genomes])


CASES = given(st.integers(2, 70), st.integers(0, 10**6), st.sampled_from([-1.0, 1.0]))


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=15)
@CASES
def test_the_cost_of_a_flip_is_the_fall_in_score(tmp_path_factory, form, bits, seed, sign):
    problem = problem_with(instance(tmp_path_factory.mktemp("i"), form, bits, seed))
    genomes = np.random.default_rng(seed).integers(0, 2, (WIDTH, bits), np.uint8)
    job = job_for(problem, sign, genomes)
    kernel(list_costs)(job, problem.info.details.get("soft_weight", 0) + 1.0)
    before = problem.fitness(genomes)
    after = problem.fitness((genomes ^ np.eye(bits, dtype=np.uint8)[:, None]).reshape(-1, bits)).reshape(bits, WIDTH)
    assert job.costs / problem.terms.scale == pytest.approx(sign * (before - after), abs=1e-6)


def components(problem, differs):
    terms = problem.terms
    graph = nx.empty_graph(np.flatnonzero(differs).tolist())
    for term in np.split(terms.literals >> 1, terms.starts[terms.width :: terms.width]):
        nx.add_path(graph, [bit for bit in term.tolist() if differs[bit]])
    return [np.isin(np.arange(len(differs)), list(each)) for each in nx.connected_components(graph)]


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=15)
@CASES
def test_partition_crossover_gives_the_best_of_all_combinations(tmp_path_factory, form, bits, seed, sign):
    problem = problem_with(instance(tmp_path_factory.mktemp("i"), form, bits, seed))
    rng = np.random.default_rng(seed)
    first = rng.integers(0, 2, bits, np.uint8)
    differs = np.isin(np.arange(bits), rng.integers(0, bits, 8))
    parts = components(problem, differs)
    choices = itertools.product([0, 1], repeat=len(parts))
    best = scores_of(problem, sign, [first ^ (np.array(choice) @ parts).astype(np.uint8) for choice in choices]).max()

    encoding = encoding_of(problem.info)
    job = job_for(problem, sign, first[None])
    job.child, job.mate = (encoding.pack(genome[None])[:, 0].copy() for genome in (first, first ^ differs))
    kernel(cross)(job)
    [score] = scores_of(problem, sign, encoding.unpack(job.child[:, None]))
    # The mate's complement may give more.
    assert score >= best if problem.terms.parity else score == pytest.approx(best, abs=1e-7)


def test_the_complement_of_a_cut_is_a_mate_too(tmp_path):
    (tmp_path / "path.txt").write_text("6 5\n1 2 1\n2 3 1\n3 4 1\n4 5 1\n5 6 1\n")
    problem = problem_with({"kind": "maxcut", "file": str(tmp_path / "path.txt")})
    job = job_for(problem, 1.0, np.zeros((1, 6), np.uint8))
    # They differ in the four inner vertices, which are one component, and whose flip gains as much as it loses.
    job.child, job.mate = np.array([[0b010100], [0b001010]], np.uint64)
    kernel(cross)(job)
    assert job.child[0] == 0b010101


@pytest.mark.parametrize(("temperature", "fits"), [(60.0, True), (70.0, False)])
def test_sweeps_sample_the_boltzmann_distribution(tmp_path, temperature, fits):
    problem = problem_with(instance(tmp_path, "qubo", 4, 3, density=4))
    job = job_for(problem, 1.0, np.zeros((WIDTH, 4), np.uint8))
    counts = np.zeros(16)
    for sample in range(500):
        kernel(run_sweeps)(job, 20 * sample, 20, 60.0)
        counts += np.bincount((1 << np.arange(4)) @ (job.truths[0::2, None] >> np.arange(WIDTH) & 1), minlength=16)
    weights = np.exp(scores_of(problem, problem.terms.scale, all_genomes(4)) / temperature)
    assert (stats.chisquare(counts, weights / weights.sum() * counts.sum()).pvalue > 1e-4) == fits


@pytest.mark.parametrize("weight", [1, 1024, 2**40])
@pytest.mark.parametrize("share", [0.15, 0.002])
def test_a_temperature_accepts_its_share_of_flips_for_any_weight(tmp_path, weight, share):
    (tmp_path / "units.wcnf").write_text(f"{weight} 1 0\n{weight} 2 0\n")
    problem = problem_with({"kind": "maxsat", "file": str(tmp_path / "units.wcnf")})
    pattern = kernel(calibrate)(job_for(problem, 1.0, np.ones((WIDTH, 2), np.uint8)), share)
    assert np.int64(pattern).view(np.float64) == pytest.approx(-weight / np.log(share), rel=0.03)


@pytest.mark.parametrize("form", FORMS)
def test_the_memory_of_a_model_is_foreseen(tmp_path, form):
    problem = problem_with(instance(tmp_path, form, 2000, 1, density=5))
    tracemalloc.start()
    flip_model(problem, 1.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < flip_model_bytes(problem) < 2.5 * peak

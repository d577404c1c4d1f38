"""Users' functions and the search preset, through whole runs."""

import itertools
import math
import sys

import numba
import numpy as np
import pytest
from support.problem_kernels import problem_of
from support.ranks import REFERENCE, assert_identical, launch

import skerry
from skerry.encodings.bits import from_text, to_text
from skerry.errors import FitnessError, InputError


def changes(genome):
    return (genome[1:] != genome[:-1]).sum()


def all_changes(genomes):
    return (genomes[:, 1:] != genomes[:, :-1]).sum(axis=1)


class Counted:
    def __init__(self, function):
        self.function, self.values = function, []

    def __call__(self, genome):
        self.values.append(self.function(genome))
        return self.values[-1]


@pytest.mark.parametrize("deterministic", [False, True])
def test_plain_vectorized_and_compiled_runs_are_identical(deterministic):
    forms = [(changes, False), (all_changes, True), (numba.njit(changes), False)]
    keys = {"bits": 70, "budget": 3000, "seed": 1, "deterministic": deterministic}
    summaries = [skerry.optimize(function, vectorized=flag, **keys).summary for function, flag in forms]
    histories = {(one.best_genome, one.evaluations, one.mean_fitness.tobytes()) for one in summaries}
    assert len(histories) == 1


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("budget", [100, 1000, 20_000])
def test_the_count_is_the_calls_made_and_keeps_to_the_budget(budget, deterministic):
    function = Counted(changes)
    best = skerry.optimize(function, bits=50, budget=budget, seed=2, deterministic=deterministic, goal="min")
    assert best.evaluations == len(function.values) == budget
    assert best.best_fitness == min(function.values) == changes(best.best_genome)


def test_caching_spares_most_calls_on_the_papers_experiment():
    def trap(genomes):
        ones = genomes.reshape(len(genomes), -1, 4).sum(axis=2, dtype=int)
        rows[-1] += len(genomes)
        return np.where(ones == 4, 4, 3 - ones).sum(axis=1)

    rows, genomes = [], []
    for deterministic in (False, True):
        rows.append(0)
        keys = {"kind": "python", "function": trap, "vectorized": True, "deterministic": deterministic}
        overrides = {"problem": keys, "preset": "converge", "replicates": 3}
        with skerry.run(REFERENCE / "hypercube.toml", overrides=overrides) as results:
            for record in results.points:
                rows[-1] -= record.point.problem.details["calls_before_run"]
            assert sum(record["evaluations"].sum() for record in results.points) == rows[-1]
            genomes.append([record["best_genome"].tolist() for record in results.points])
    assert genomes[0] == genomes[1]
    assert rows[1] <= 0.4 * rows[0]


@pytest.mark.parametrize(
    ("compiled", "fault"),
    [(False, "ZeroDivisionError"), (False, "returned nan"), (True, "ZeroDivisionError"), (True, "returned inf")],
)
def test_a_fault_names_its_genome_and_keeps_what_was_finished(tmp_path, compiled, fault):
    value = {"returned nan": math.nan, "returned inf": math.inf}.get(fault, 0.0)

    def function(genome, data):
        data[0] += 1
        if data[0] == 500:
            data[1:] = genome
            return value if value else 1 // int(value)
        return genome.sum()

    seen = np.zeros(31, np.int64)
    with pytest.raises(FitnessError, match=fault) as caught:
        skerry.optimize(
            numba.njit(function) if compiled else function, 30, data=seen, budget=1000, output=tmp_path / "r.h5"
        )
    assert to_text(seen[1:].astype(np.uint8)) in str(caught.value)
    kept = skerry.show(tmp_path / "r.h5")
    assert not kept.complete
    assert 400 < kept.points[0].evaluations < 500


def test_variables_starting_values_and_a_penalty():
    def cost(v):
        return math.inf if v["x"] > 1 else (v["x"] - 2) ** 2 + abs(v["n"] - 77)

    keys = {"variables": {"x": (-5, 5), "n": {"type": "int", "low": 0, "high": 999}}, "goal": "min", "seed": 1}
    found = skerry.optimize(cost, target=1.001, **keys)
    assert found.variables == {"x": pytest.approx(1, abs=1e-3), "n": 77}
    assert "reached the target" in str(found)
    assert skerry.optimize(cost, budget=1, initial={"x": 0.999, "n": 77}, **keys).best_fitness < 1.01
    with pytest.raises(InputError, match="outside its variable's bounds"):
        skerry.optimize(cost, initial=[[0, 5], [9, 5]], **keys)


def test_a_search_ends_without_a_target_and_with_one_that_is_out_of_reach():
    problem = {"kind": "onemax", "bits": 8}
    assert skerry.show(skerry.run({"problem": problem})).points[0].stop_reasons == {"stagnation": 1}
    point = skerry.load({"problem": problem | {"target": 9}}).points[0]
    assert point.epochs <= 10_000
    vast = skerry.load({"problem": problem, "stop.evaluations": 10**10}).points[0]
    assert vast.epochs * vast.demes[0].generations * (vast.sizes - 1).sum() >= 10**10


def test_a_small_budget_leaves_room_for_what_the_user_asked():
    alternating = np.arange(40) % 2
    assert skerry.optimize(changes, 40, budget=50, initial=[alternating] * 20).best_fitness == 39
    assert skerry.optimize(changes, 40, budget=50, initial=alternating, settings={"ga.elites": 9}).best_fitness == 39


@pytest.mark.parametrize("limits", [{"epochs": 1, "ga.generations": 1}, {}])
def test_a_knapsack_of_tiny_capacity(tmp_path, limits):
    values, weights = np.random.default_rng(0).integers(1, 1000, (2, 500))
    (tmp_path / "items").write_text("500 1500\n" + "".join(f"{v} {w}\n" for v, w in zip(values, weights, strict=True)))
    optimum = np.zeros(1501, int)
    for value, weight in zip(values, weights, strict=True):
        optimum[weight:] = np.maximum(optimum[weight:], optimum[:-weight] + value)
    problem = {"kind": "knapsack", "file": tmp_path / "items", "target": optimum[-1]}
    (best,) = skerry.show(skerry.run({"problem": problem, "seed": 1} | limits)).points
    (chosen,) = from_text([best.best_genome], 500)
    assert chosen @ weights <= 1500
    assert chosen @ values == best.best_fitness
    assert limits or best.best_fitness == optimum[-1]


def test_the_search_preset_finds_the_optimum_of_a_rugged_landscape():
    problem = {"kind": "nk", "bits": 16, "k": 8}
    optimum = problem_of(**problem).fitness(np.array(list(itertools.product((0, 1), repeat=16)), np.uint8)).max()
    results = skerry.run({"problem": problem | {"target": optimum}, "seed": 1, "replicates": 20})
    assert skerry.show(results).points[0].stop_reasons == {"target": 20}


@pytest.mark.mpi
def test_every_rank_gets_the_same_answer_as_one_process_even_with_noise(tmp_path):
    (tmp_path / "script.py").write_text("""
import os, sys, skerry
noisy = lambda genome, rng: genome.sum() + rng.normal()
best = skerry.optimize(noisy, 30, budget=500, seed=1, settings={"demes.count": 1}, output=sys.argv[1])
os.write(1, f"{best.best_fitness} {best.evaluations}\\n".encode())
""")
    alone, together = (launch(ranks, sys.executable, "script.py", f"{ranks}.h5", cwd=tmp_path) for ranks in (None, 2))
    assert together.returncode == 0, together.stderr
    assert together.stdout == 2 * alone.stdout != ""
    assert_identical(tmp_path / "None.h5", tmp_path / "2.h5")

"""Annealing on QUBOs whose constraints are penalties."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from support.stopped_runs import stops_survived

import skerry
from skerry.algorithms.anneal.walking import turn_if_penalised
from skerry.encodings.bits import all_genomes
from skerry.problems.flips import flip_model


def qubo(folder, matrix):
    np.savetxt(folder / "q.txt", matrix, "%d", header=str(len(matrix)), comments="")
    return {"kind": "qubo", "file": str(folder / "q.txt")}


def penalised(costs, rows, totals, penalty):
    """The matrix of costs x + penalty |rows x - totals|^2, and the constant that it leaves out."""
    return np.diag(costs - 2 * penalty * totals @ rows) + penalty * rows.T @ rows, penalty * totals @ totals


def choice(rng):
    costs = rng.integers(1, 100, 40)
    return costs, np.ones((1, 40), int), np.array([10]), np.sort(costs)[:10].sum()


def assignment(rng):
    costs = -rng.integers(1, 100, (12, 12))
    rows = np.vstack([np.repeat(np.eye(12, dtype=int), 12, axis=1), np.tile(np.eye(12, dtype=int), 12)])
    return costs.ravel(), rows, np.ones(24, int), costs[linear_sum_assignment(costs)].sum()


def knapsack(rng):
    weights, values = rng.integers(1, 30, (2, 16))
    packings = all_genomes(16)
    best = (packings @ values)[packings @ weights <= 100].max()
    return np.r_[-values, [0] * 7], np.r_[weights, 2 ** np.arange(7)][None], np.array([100]), -best


@pytest.mark.parametrize(("penalty", "goal"), [(100, "min"), (10**5, "max"), (10**9, "min")])
@pytest.mark.parametrize("family", [choice, assignment, knapsack])
def test_the_default_reaches_the_optimum_whatever_the_penalty(tmp_path, family, penalty, goal):
    *model, optimum = family(np.random.default_rng(5))
    matrix, constant = penalised(*model, penalty)
    sign = 1 if goal == "min" else -1
    section = qubo(tmp_path, sign * matrix) | {"goal": goal, "target": float(sign * (optimum - constant))}
    record = skerry.run({"problem": section, "seed": 1, "replicates": 3, "epochs": 60}).points[0]
    assert set(record["stop_reason"]) == {b"target"}


@pytest.mark.parametrize("density", [0, 0.1, 1])
def test_a_random_qubo_gets_no_walker(tmp_path, density):
    rng = np.random.default_rng(1)
    upper = np.triu(rng.integers(-100, 101, (150, 150)) * (rng.random((150, 150)) < density))
    problem = skerry.load({"problem": qubo(tmp_path, upper + upper.T)}).problems[0]
    assert turn_if_penalised(problem, -1.0, flip_model(problem, -1.0)) is None


def test_a_walker_can_be_saved_at_any_pause_and_go_on_elsewhere(tmp_path, monkeypatch):
    matrix, _ = penalised(*assignment(np.random.default_rng(1))[:3], 10**6)
    source = {"problem": qubo(tmp_path, matrix), "seed": 1, "replicates": 2, "epochs": 4, "ga.kind": "anneal"}
    source |= {"demes.size": [40, 1, 7], "ga.generations": [9, 1, 200], "record.populations": True}
    assert stops_survived(skerry.load(source), monkeypatch) > 0

"""The memetic search: its moves and models, what it finds, and that nothing but the seed decides that."""

import math
from itertools import pairwise

import numba
import numpy as np
import pytest
from support.memetic_runs import EXPERIMENTS, table, tour
from support.pinned import digest

import skerry
from skerry.algorithms.memetic.surrogate import MoveSurrogate, learn_gain, make_surrogate, predicted_gain, weight_words
from skerry.algorithms.memetic.trials import INSERT, INSERT_BLOCK, INVERT, SWAP, Move, copy_trait, draw_move, make_move
from skerry.islands import archipelago
from skerry.jit.compiler import kernel
from skerry.jit.memory import zeros
from skerry.jit.streams import word
from skerry.jit.structs import Indices, Struct, Words
from skerry.operators.moves import locate

MEMETIC = {"ga.kind": "memetic"}


class Trial(Struct):
    model: MoveSurrogate
    move: Move
    order: Indices
    changed: Indices
    donor: Words


def try_move(trial: Trial, seed: int, copies: int) -> float:
    """Gives the predicted gain, or NaN if there was nothing to copy."""
    key = word(np.uint64(1), seed)
    draw_move(trial.move, key, trial.model.length)
    locate(trial.order, trial.model.length, trial.changed)
    if copies and not copy_trait(trial.move, key, trial.model.length, trial.changed, trial.donor):
        return np.nan
    for i in range(trial.model.length):
        trial.changed[i] = trial.order[i]
    make_move(trial.move, trial.changed)
    return predicted_gain(trial.model, trial.order, trial.move)


def learn(trial: Trial, gain: float) -> None:
    learn_gain(trial.model, trial.order, trial.move, gain)


def trial_of(kind):
    model = make_surrogate(8)
    model.weights = zeros(weight_words(8), np.float64)
    order, changed = zeros(8, np.uint32), zeros(8, np.uint32)
    order[:] = [3, 0, 6, 1, 7, 5, 2, 4]
    donor = np.arange(8, dtype=np.uint16).view(np.uint64)
    return Trial(model=model, move=Move(kind=kind), order=order, changed=changed, donor=donor)


@pytest.mark.parametrize("kind", [SWAP, INSERT, INVERT, INSERT_BLOCK])
def test_a_move_towards_a_donor_gains_one_of_its_traits(kind):
    def traits(order):
        if kind == SWAP:
            return {item for place, item in enumerate(order) if item == place}
        return {min(a, b) for a, b in pairwise(order) if b == a + 1 or (kind == INVERT and a == b + 1)}

    trial, attempt, gained = trial_of(kind), kernel(try_move), set()
    for seed in range(300):
        if not math.isnan(attempt(trial, seed, 1)):
            assert sorted(trial.changed) == list(range(8))
            new = traits(trial.changed.tolist()) - traits(trial.order.tolist())
            assert new
            gained |= new
    assert gained == traits(range(8)) - traits(trial.order.tolist())


def by_position(order):
    return table(8)[order, range(8)].sum()


def by_order(order):
    return np.triu(table(8)[np.ix_(order, order)]).sum()


def by_neighbours(order):
    return tour(order, table(8) + table(8).T)


@pytest.mark.parametrize(
    ("kind", "fitting", "other"),
    [
        (SWAP, by_position, by_order),
        (INSERT, by_order, by_neighbours),
        (INVERT, by_neighbours, by_position),
        (INSERT_BLOCK, by_neighbours, by_order),
    ],
)
def test_the_surrogate_learns_exactly_the_functions_of_its_form(kind, fitting, other):
    def last_error(function):
        trial, attempt, update, errors = trial_of(kind), kernel(try_move), kernel(learn), []
        for seed in range(1000):
            predicted = attempt(trial, seed, 0)
            gain = float(function(trial.changed) - function(trial.order))
            update(trial, gain)
            errors.append(abs(gain - predicted))
            trial.order[:] = trial.changed
        return np.mean(errors[-100:])

    assert last_error(fitting) < 0.1
    assert last_error(other) > 10


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_pauses_change_no_bit(name, monkeypatch):
    unpaused = digest(EXPERIMENTS[name])
    monkeypatch.setattr(archipelago, "SLICE_SECONDS", 0)
    assert digest(EXPERIMENTS[name]) == unpaused


@numba.njit
def compiled(order, data):
    """The three layers of `data` are costs of positions, of order and of neighbours."""
    total = 0
    for i in range(len(order)):
        total += data[0, order[i], i] + data[2, order[i - 1], order[i]]
        for j in range(i):
            total += data[1, order[j], order[i]]
    return total


def test_plain_vectorized_and_compiled_functions_give_the_same_run():
    source = EXPERIMENTS["cached"] | {"problem.data": np.stack([table(9, seed) for seed in range(3)])}
    forms = [
        {"problem.function": compiled},
        {"problem.function": compiled.py_func},
        {"problem.function": lambda rows, data: [compiled(row, data) for row in rows], "problem.vectorized": True},
    ]
    assert len({digest(source | form) for form in forms}) == 1


@pytest.mark.parametrize("layer", range(3))
def test_it_solves_problems_of_position_of_order_and_of_neighbours(layer):
    """Every cost is positive but those of one permutation, which are 0."""
    free = [np.eye(30), np.triu(np.ones((30, 30))), np.roll(np.eye(30), 1, axis=1) + np.roll(np.eye(30), -1, axis=1)]
    data = np.zeros((3, 30, 30), np.int64)
    data[layer] = (table(30) + table(30).T + 1) * (free[layer] == 0)
    problem = {"function": compiled, "data": data, "permutation": 30, "goal": "min", "target": 0}
    record = skerry.run(MEMETIC | {"seed": 1, "replicates": 9, "problem": problem, "stop.evaluations": 20_000}).points[
        0
    ]
    assert (record["stop_reason"].astype(str) == "target").sum() >= 8


def displacement(order):
    return float(abs(order - np.arange(len(order))).sum())


def search(function, length, settings=None, **options):
    return skerry.optimize(
        function, permutation=length, goal="min", seed=1, settings=MEMETIC | (settings or {}), **options
    )


def test_the_scale_of_the_function_changes_nothing():
    def tried(factor):
        calls = []
        search(lambda order: calls.append(order.tolist()) or factor * displacement(order), 12, budget=1000)
        return calls

    assert tried(2.0**-900) == tried(1.0) == tried(2.0**900)


@pytest.mark.parametrize(
    "distorted",
    [
        lambda cost, order: 10.0 ** (4 * cost - 300) - 1e-300,
        lambda cost, order: cost // 3,
        lambda cost, order: math.inf if order[0] > 2 else cost,
        lambda cost, order: cost + 1e305 * (order[0] > 2),
    ],
    ids=["huge and tiny", "tied", "infinite", "penalised"],
)
def test_awkward_scores_do_not_stop_it(distorted):
    found = search(lambda order: distorted(displacement(order), order), 16, budget=10_000, target=1e-299)
    assert found.stop_reason == "target"


def test_it_finds_its_way_to_a_small_feasible_region():
    found = search(displacement, 16, budget=10_000, target=8, constraints=lambda order: abs(order[:4] - [3, 2, 1, 0]))
    assert found.best_genome.tolist() == [3, 2, 1, 0, *range(4, 16)]


@pytest.mark.parametrize("length", [2, 3, 5])
@pytest.mark.parametrize("function", [displacement, lambda order: 0, lambda order: math.inf])
def test_a_run_with_no_end_stops_when_it_stagnates(function, length):
    found = search(function, length)
    assert found.stop_reason == "stagnation"
    assert found.best_fitness == function(np.arange(length))


@pytest.mark.parametrize(("length", "budget"), [(20, 50), (20, 3000), (65_535, 40)])
def test_a_budget_is_spent_exactly(length, budget):
    calls = []
    found = search(lambda order: calls.append(1) or displacement(order), length, budget=budget)
    assert len(calls) == found.evaluations == budget
    assert displacement(found.best_genome) == found.best_fitness
    assert len(set(found.best_genome)) == length


@pytest.mark.parametrize("immigration", ["replace-worst", "common-selection"])
def test_immigrants_are_recombined(immigration):
    """Two GAs that never change each hold half of a permutation, and only whole swapped pairs of it count."""
    goal = np.arange(40) ^ 1
    halves = [[*goal[:20], *range(20, 40)], [*range(20), *goal[20:]]]

    def flaws(order):
        return 40 if ((order != goal) & (order != np.arange(40))).any() else (order != goal).sum() // 2

    source = {"problem": {"function": flaws, "permutation": 40, "goal": "min", "target": 0}, "seed": 1, "epochs": 40}
    source |= {"ga.kind": ["genetic", "genetic", "memetic"], "ga.mutation_rate": 0, "ga.restart": 0, "demes.size": 4}
    source |= {"ga.generations": [1, 1, 25], "migration.immigration": immigration}
    source |= {"demes.initial": [{"genomes": [halves[0]] * 4}, {"genomes": [halves[1]] * 4}, "random"]}
    one, both = (
        skerry.run(source | {"migration.edges": edges}).points[0]["best_ever_fitness"][0, 2]
        for edges in ([[0, 2]], [[0, 2], [1, 2]])
    )
    assert both == 0 < one <= 10

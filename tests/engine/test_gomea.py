"""GOMEA, alone and beside the GA: what it finds, what it spends, and that nothing but the seed decides that."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import pinned
from support.gomea_runs import EXPERIMENTS, shuffled_traps, traps
from support.pinned import digest
from support.stopped_runs import stops_survived

import skerry
from skerry.islands import archipelago
from skerry.islands.setup import layout_of
from skerry.runner.sizing import batch_size

GOMEA = {"seed": 1, "ga.kind": "gomea"}
DIGESTS = {
    "nk": "f6d8cfba5c1b",
    "cached": "9a73eab40478",
    "noisy": "7cf2857d94c3",
    "mixed": "19e1c58c70a9",
    "climbers": "705a9178dfbb",
}
PROBLEMS = [
    {"problem.kind": "onemax", "problem.bits": 1},
    {"problem.kind": "onemax", "problem.bits": 129},
    {"problem.kind": "trap", "problem.blocks": 16, "problem.order": 4},
    {"problem.kind": "table", "problem.values": [3, 1, 4, 1, 5, 9, 2, 6]},
    {"problem.kind": "nk", "problem.bits": 20, "problem.k": 2, "problem.goal": "min"},
    *(
        {"problem.kind": kind, "problem.file": str(pinned.FOLDER / file)}
        for kind, file in [
            ("maxsat", "random.wcnf"),
            *((each, f"{each}.txt") for each in ("knapsack", "ising", "maxcut")),
        ]
    ),
]


def record_of(source):
    return skerry.run(GOMEA | source).points[0]


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_results_are_pinned_however_often_the_demes_pause(name, monkeypatch):
    assert digest(EXPERIMENTS[name]) == DIGESTS[name]
    monkeypatch.setattr(archipelago, "SLICE_SECONDS", 0)
    assert digest(EXPERIMENTS[name]) == DIGESTS[name]


def test_it_can_be_saved_while_it_learns_a_large_tree(monkeypatch):
    source = GOMEA | {"problem": {"kind": "nk", "bits": 1200, "k": 2}, "demes.size": 14, "ga.level_size": 16}
    experiment = skerry.load(source | {"epochs": 1, "ga.generations": 11_000})
    snapshot = archipelago.Archipelago.snapshot
    waiting = []

    def noting_the_climbers_that_wait(islands):
        saved = snapshot(islands)
        waiting.append(saved[0]["demes"].ravel()[layout.algorithm_offset])
        return saved

    layout = layout_of(experiment.points[0], experiment.problems[0])
    monkeypatch.setattr(archipelago.Archipelago, "snapshot", noting_the_climbers_that_wait)
    stops_survived(experiment, monkeypatch)
    assert any(waiting)


def test_plain_vectorized_and_compiled_functions_give_the_same_run():
    source = EXPERIMENTS["cached"]
    forms = [{}, {"problem.function": traps}, {"problem.function": traps, "problem.vectorized": True}]
    assert len({digest(source | form) for form in forms}) == 1


def test_shuffled_traps_are_solved_with_the_defaults():
    record = record_of(shuffled_traps(20, 5) | {"problem.target": 100, "replicates": 9, "epochs": 50})
    assert set(record["stop_reason"].astype(str)) == {"target"}
    assert np.median(record["evaluations"].sum(axis=(1, 2))) < 30_000


def test_frequent_restarts_do_not_keep_it_from_its_goal():
    source = shuffled_traps(20, 5) | {"problem.target": 100, "ga.generations": 20, "ga.restart": 1, "epochs": 1000}
    record = record_of(source)
    assert record["restarted"].sum() > 20
    assert record["stop_reason"].astype(str)[0] == "target"


@settings(max_examples=25)
@given(
    problem=st.sampled_from(PROBLEMS),
    size=st.integers(2, 9),
    level_size=st.sampled_from([2, 65]),
    immigration=st.sampled_from(["replace-worst", "replace-random", "common-selection"]),
    seed=st.integers(0, 99),
)
def test_a_deme_shows_true_scores_and_counts_each_evaluation(problem, size, level_size, immigration, seed):
    source = problem | {"seed": seed, "epochs": 4, "demes.count": 3, "demes.size": size, "ga.generations": 200}
    source |= {"ga.level_size": level_size, "migration.immigration": immigration}
    record = record_of(source)
    assert (size * np.array([201, 200, 200, 200]) == record["evaluations"][0].T).all()
    sign = record.point.problem.goal == "max" or -1
    best = sign * record["best_fitness"][0]
    if immigration != "replace-random":
        assert (best[1:] >= np.maximum(best, np.roll(best, 1, axis=1))[:-1]).all()
        assert np.array_equal(best[-1], sign * record["best_ever_fitness"][0])
    genomes = np.unpackbits(record["best_genome"][0, -1], axis=1, count=record.point.problem.bits, bitorder="little")
    for genome, fitness in zip(genomes, record["best_fitness"][0, -1], strict=True):
        start = {"demes.initial": ["".join(map(str, genome))], "demes.size": 1, "ga.generations": 1, "epochs": 1}
        start |= {"ga.kind": "genetic", "ga.elites": 0, "ga.mutation_rate": 0, "demes.count": 1}
        scored = record_of(problem | start)
        assert scored["best_fitness"][0, 0, 0] == fitness


@pytest.mark.parametrize("immigration", ["replace-worst", "common-selection"])
def test_immigrants_are_recombined(immigration):
    """Two GAs that never change each hold half of a needle, which no search would find."""
    halves = ["1" * 30 + "0" * 30, "0" * 30 + "1" * 30]
    source = {"problem": {"kind": "trap", "blocks": 2, "order": 30, "target": 60}, "epochs": 5, "demes.size": 4}
    source |= {"ga.kind": ["genetic", "genetic", "gomea"], "ga.mutation_rate": 0, "ga.restart": 0}
    source |= {"demes.initial": [[halves[0]] * 4, [halves[1]] * 4, "random"], "migration.immigration": immigration}
    for edges, best in [([[0, 2]], 59), ([[0, 2], [1, 2]], 60)]:
        assert record_of(source | {"migration.edges": edges})["best_ever_fitness"][0, 2] == best


@pytest.mark.parametrize("budget", [50, 3000])
def test_a_budget_is_spent_exactly(budget):
    calls = []
    found = skerry.optimize(lambda x: calls.append(1) or x.sum(), 40, budget=budget, settings=GOMEA)
    assert len(calls) == found.evaluations == budget


def test_a_run_with_no_end_stops_when_it_stagnates():
    assert record_of(PROBLEMS[1])["stop_reason"].astype(str)[0] == "stagnation"


def test_the_memory_estimate_has_the_pyramid_and_the_distances():
    def estimate(changes):
        experiment = skerry.load(GOMEA | {"problem.kind": "onemax", "problem.bits": 10_000} | changes)
        return batch_size(experiment.points[0], experiment.problems[0], 1, 1).rank_bytes

    assert 230e6 < estimate({"epochs": 1}) - estimate({"epochs": 1, "ga.kind": "genetic"}) < 250e6
    with pytest.raises(skerry.InputError, match="gomea"):
        record_of({"problem.kind": "onemax", "problem.bits": 5_000_000})


def test_a_plan_reaches_the_target_within_its_budget():
    plan = skerry.plan(GOMEA | shuffled_traps(8, 4), target=32, budget=200_000, cores=2, evaluation_time=0.01)
    assert plan.recommended.successes
    assert plan.pilot_evaluations <= 200_000
    assert plan.settings["ga.kind"] == "gomea"


def test_it_cannot_be_run_until_it_converges():
    with pytest.raises(skerry.InputError, match="never converges"):
        skerry.load(GOMEA | PROBLEMS[1] | {"ga.generations": "converge"})

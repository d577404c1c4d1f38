"""The history of calls: nothing is evaluated twice, a small space runs out, and a kill loses only the calls in hand."""

import json
import sys
from collections import Counter

import numba
import pytest
from support.budgeted_runs import GA, climb, weighted
from support.jobs import FITNESS, calls, calls_kept, under_way
from support.ranks import assert_identical

import skerry
from skerry.errors import SettingError

OPTIMIZE = "import json, sys, skerry; skerry.optimize(**json.loads(sys.argv[1]))"


def twice(history, delay=0):
    """The calls for a genome that the deme had seen, or that any deme had by the last exchange."""
    first = history.groupby("genome").epoch.transform("min")
    return int((history.duplicated(["genome", "deme"]) | (history.epoch > first + delay)).sum())


@pytest.mark.parametrize(
    "keywords",
    [
        {"bits": 10, "budget": 300},
        {"permutation": 6, "budget": 400},
        {"bits": 14, "budget": 3000, "settings": {"preset": "classic", "ga.generations": 40}},
        {"bits": 10, "budget": 500, "settings": GA | {"migration.delay": 3}},
        {"bits": 12, "budget": 500, "local_search": climb, "settings": {"demes.count": 3}},
    ],
)
def test_a_deterministic_function_is_not_called_twice(keywords):
    delay = keywords.get("settings", {}).get("migration.delay", 0)
    history = skerry.optimize(weighted, deterministic=True, seed=1, **keywords).history
    assert len(history) == keywords["budget"]
    assert twice(history, delay) == 0
    assert twice(skerry.optimize(weighted, seed=1, **keywords).history, delay) > 0


def test_spared_calls_change_nothing_but_their_count():
    source = GA | {"problem": {"function": weighted, "bits": 12, "deterministic": True}, "epochs": 60, "seed": 1}
    kept, forgotten = (skerry.run(source | {"record.history": keeps}).points[0] for keeps in (True, False))
    assert (kept["best_genome"] == forgotten["best_genome"]).all()
    assert (kept["mean_fitness"] == forgotten["mean_fitness"]).all()
    assert kept["evaluations"].sum() < 0.8 * forgotten["evaluations"].sum()


@pytest.mark.parametrize(
    ("domain", "size"),
    [
        ({"bits": 1}, 2),
        ({"bits": 6}, 64),
        ({"permutation": 4}, 24),
        ({"variables": [{"type": "integer", "low": 1, "high": 5}, {"choices": [1, 2, 4]}]}, 15),
    ],
)
@pytest.mark.parametrize("end", [{"budget": 10_000}, {"target": 1e9}])
def test_a_space_that_is_exhausted_ends_the_run(domain, size, end):
    seen = []
    best = skerry.optimize(lambda x: seen.append(tuple(x)) or sum(x), deterministic=True, seed=1, **domain, **end)
    assert best.stop_reason == "exhausted"
    assert len(set(seen)) == size
    assert best.best_fitness == max(map(sum, seen))


def test_a_study_of_a_fixed_length_goes_on_though_it_has_seen_everything():
    source = GA | {"problem": {"function": weighted, "bits": 2, "deterministic": True}, "epochs": 9}
    assert skerry.run(source).points[0]["stop_reason"][0] == b"epochs"


def test_a_local_search_that_only_the_budget_would_end_ends_in_a_small_space():
    @numba.njit
    def endless(genome, evaluate, rng):
        while rng.random() < 2:
            evaluate(genome)
        return genome

    best = skerry.optimize(weighted, bits=2, budget=50, deterministic=True, local_search=endless, seed=1)
    assert (best.stop_reason, best.evaluations) == ("exhausted", 4)


def test_the_history_has_each_call_in_the_users_terms():
    made = []

    def function(v):
        made.append((v["rate"], v["kind"], v["rate"] ** 2, max(0.0, v["rate"] - 0.5)))
        return v["rate"] ** 2

    variables = {"rate": (0.0, 1.0), "kind": {"choices": ["a", "b"]}}
    history = skerry.optimize(function, variables=variables, constraints=lambda v: v["rate"] - 0.5, budget=70).history
    assert Counter(history[["rate", "kind", "fitness", "violation"]].itertuples(index=False)) == Counter(made)


def test_the_history_ends_with_the_epoch_that_fills_it():
    settings = GA | {"record.history": 100, "epochs": 9}
    history = skerry.optimize(weighted, bits=30, settings=settings).history
    assert len(history) == 24 + 2 * 60


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, 100_000),
        ({"stop.evaluations": 10**6}, 0),
        ({"stop.evaluations": 10**6, "problem.parallel": 64}, 10**6),
        ({"stop.evaluations": 2000, "replicates": 30}, 3333),
        ({"stop.evaluations": 20_000, "replicates": 30}, 0),
        ({"problem.deterministic": True, "replicates": 30}, 100_000),
        ({"problem.deterministic": True, "replicates": 1000}, 0),
        ({"record.history": 1}, 1),
        ({"record.history": "true"}, 10**6),
    ],
)
def test_the_settings_decide_how_many_calls_are_kept(given, expected):
    assert skerry.load({"problem": {"function": weighted, "bits": 30}} | given).points[0].history_calls == expected


def test_a_history_that_could_not_be_sorted_is_refused_at_once():
    with pytest.raises(SettingError, match=r"record\.history.*Keep fewer"):
        skerry.run({"problem": {"function": weighted, "bits": 30}, "replicates": 10**5, "record.history": True})


def test_a_built_in_problem_has_no_history():
    with pytest.raises(SettingError, match="your own function"):
        skerry.load({"problem": {"kind": "onemax", "bits": 9}, "record.history": True})


@pytest.mark.parametrize(("ranks", "workers"), [(None, None), (None, 3), pytest.param(3, None, marks=pytest.mark.mpi)])
def test_a_kill_loses_only_the_calls_in_hand(tmp_path, ranks, workers):
    path = tmp_path / "r.h5"
    search = {"function": f"{tmp_path}/fitness.py:plain", "variables": [(-1.0, 1.0)] * 4, "budget": 48, "seed": 1}
    search |= {"settings": {"demes.count": 2, "demes.size": 12}, "output": str(path)}
    (tmp_path / "fitness.py").write_text(FITNESS)
    (tmp_path / "slow").write_text("0.06")
    command = sys.executable, "-c", OPTIMIZE, json.dumps(search | {"workers": workers})
    with under_way(tmp_path, 20, ranks, *command) as job:
        # The later calls never return, so these must reach the disk by themselves.
        job.wait_for(lambda: calls_kept(path) >= 20)
    lost = calls(tmp_path) - calls_kept(path)
    (tmp_path / "slow").unlink()

    skerry.optimize(**search, resume=True)
    assert calls(tmp_path) - 48 == lost <= 2
    skerry.optimize(**search | {"output": tmp_path / "whole.h5"})
    assert_identical(path, tmp_path / "whole.h5")

"""A budget caps the calls of a user's function, and a target ends them soon."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import budgeted_runs
from support.budgeted_runs import GA, SEARCHES, calls, climb, search, weighted
from support.ranks import assert_identical, launch

import skerry

DOMAINS = {
    "bits": {"bits": 20},
    "reals": {"variables": [(-1.0, 1.0)] * 4},
    "integers": {"variables": [{"type": "integer", "low": 0, "high": 9}] * 6},
    "permutation": {"permutation": 10},
}


class Counted:
    def __init__(self, function=weighted):
        self.function = function
        self.seen = {}
        self.values = []

    def __call__(self, x):
        self.seen[tuple(x.tolist())] = value = self.function(x)
        self.values.append(value)
        return value


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    return folder, {name: search(folder, name) for name in SEARCHES}


@given(
    domain=st.sampled_from(list(DOMAINS)),
    budget=st.integers(1, 600),
    settings=st.fixed_dictionaries(
        {},
        optional={
            "preset": st.just("classic"),
            "demes.count": st.integers(1, 5),
            "migration.delay": st.integers(1, 3),
            "problem.parallel": st.integers(1, 8),
            "problem.deterministic": st.just(True),
            "record.populations": st.just(True),
        },
    ),
)
def test_a_budget_is_spent_exactly_and_the_records_show_only_what_was_evaluated(domain, budget, settings):
    function = Counted()
    problem = {f"problem.{key}": value for key, value in DOMAINS[domain].items()}
    record = skerry.run(problem | settings | {"problem.function": function, "stop.evaluations": budget}).points[0]
    assert len(function.values) == record["evaluations"].sum() == budget
    assert record["stop_reason"][0] == b"evaluations"
    assert record["best_ever_fitness"].max() == max(function.values)
    last = record["epochs_run"][0] - 1
    has_called = record["evaluations"][0].sum(axis=0) > 0
    assert set(record["best_fitness"][0, last, has_called]) <= set(function.values)
    assert np.isfinite(record["mean_fitness"][0, last, has_called]).all()


@pytest.mark.parametrize("budget", [1, 7, 50, 333])
def test_a_front_holds_only_what_was_evaluated(budget):
    function = Counted(lambda x: (x[0], 1 - x[0] + x[1] ** 2))
    best = skerry.optimize(function, variables=[(0.0, 1.0)] * 2, goal=["min", "min"], budget=budget, seed=1)
    assert len(function.values) == best.evaluations == budget
    assert len(best.front) > 0
    assert all(function.seen[tuple(x)] == tuple(found) for x, found in zip(best.solutions, best.front, strict=True))


@numba.njit
def jitted(x):
    return (x * np.arange(1, len(x) + 1)).sum()


@pytest.mark.parametrize("deterministic", [False, True])
def test_every_form_of_a_function_is_cut_off_alike(deterministic):
    common = {"bits": 10, "budget": 211, "seed": 5, "deterministic": deterministic, "settings": GA}
    plain = skerry.optimize(weighted, **common).history
    assert len(plain) == 211
    assert plain.equals(skerry.optimize(jitted, **common).history)
    assert plain.equals(skerry.optimize(lambda x: x @ np.arange(1, 11), vectorized=True, **common).history)


def test_a_budget_decides_only_where_a_run_ends():
    short, long = (skerry.optimize(weighted, bits=40, budget=n, seed=1, settings=GA).history for n in (170, 400))
    for deme, made in short.groupby("deme"):
        assert made.genome.tolist() == long[long.deme == deme].genome.tolist()[: len(made)]


def test_the_replicates_of_a_batch_have_a_budget_each():
    source = GA | {"problem": {"function": weighted, "bits": 9, "deterministic": True}, "stop.evaluations": 100}
    source |= {"record.history": True}
    few, many = (skerry.run(source | {"replicates": n, "seed": 1}).points[0] for n in (3, 130))
    assert len(set(many["epochs_run"])) > 1
    assert (many["evaluations"].sum(axis=(1, 2)) == 100).all()
    assert few.history().equals(many.history()[:300])


def test_a_local_search_is_held_to_the_budget():
    for budget in (1, 10, 137):
        function = Counted()
        skerry.optimize(function, bits=40, budget=budget, local_search=climb, settings={"demes.count": 3})
        assert len(function.values) == budget


@pytest.mark.parametrize("settings", [{}, {"ga.kind": "genetic"}, GA | {"ga.generations": 1000}])
@pytest.mark.parametrize("seed", range(5))
def test_a_run_ends_within_a_generation_or_a_tenth_of_its_calls_after_the_target(settings, seed):
    function = Counted()
    best = skerry.optimize(function, bits=40, target=820, seed=seed, settings=settings)
    assert (best.stop_reason, best.best_fitness, best.evaluations) == ("target", 820, len(function.values))
    hit = function.values.index(820) + 1
    assert len(function.values) - hit <= max(best.summary.point.sizes.sum(), hit // 10)


def test_demes_with_a_local_search_hear_of_the_target_after_each_generation():
    best = skerry.optimize(weighted, bits=20, target=210, local_search=climb, parallel=4, seed=1)
    assert best.summary.point.settings["ga.generations"] == 1


def test_a_budget_of_nothing_is_not_taken_for_none():
    with pytest.raises(skerry.SkerryError, match="allows no call"):
        skerry.optimize(weighted, bits=20, budget=0)


def test_a_run_that_a_function_stopped_goes_on_with_a_larger_budget(tmp_path):
    common = {"bits": 40, "seed": 1, "output": tmp_path / "r.h5", "resume": True}
    first = skerry.optimize(weighted, budget=400, stop=lambda statistics: statistics.epoch >= 3, **common)
    assert first.stop_reason == "function"
    assert skerry.optimize(weighted, budget=800, stop=lambda _: False, **common).evaluations == 800


LOGGING = """
import os, threading
import skerry

NAME = f"./logged.{os.getpid()}.calls"
LOG, LOCK = open(NAME, "a", buffering=1), threading.Lock()

def logged(x):
    with LOCK:
        print(NAME, file=LOG)
    return x.sum()

skerry.optimize(logged, bits=30, budget=10, seed=1)
"""


@pytest.mark.mpi
def test_ranks_that_keep_logs_of_their_own_make_no_further_calls(tmp_path):
    (tmp_path / "logging_ranks.py").write_text(LOGGING)
    done = launch(3, sys.executable, "logging_ranks.py", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert len(calls(tmp_path, "logged")) == 10


def test_the_searches_end_as_they_should(alone):
    folder, found = alone
    for name, keywords in SEARCHES.items():
        assert found[name].evaluations == len(calls(folder, name)) == len(found[name].history), name
        assert found[name].stop_reason == (name if name in ("target", "exhausted") else "evaluations")
        if found[name].stop_reason == "evaluations":
            assert found[name].evaluations == keywords["budget"]


@pytest.mark.mpi
@pytest.mark.parametrize(("ranks", "stops"), [(2, 0), (3, 4), (6, 0)])
def test_ranks_and_stops_change_neither_the_calls_nor_the_records(alone, tmp_path, ranks, stops):
    done = launch(ranks, sys.executable, budgeted_runs.__file__, tmp_path, stops)
    assert done.returncode == 0, done.stderr
    for name in SEARCHES:
        assert_identical(alone[0] / f"{name}.h5", tmp_path / f"{name}.h5")
        if not stops:  # A resume may call the function a few times, to see that it is the same.
            assert sorted(calls(tmp_path, name)) == sorted(calls(alone[0], name))


@pytest.mark.parametrize("name", SEARCHES)
def test_workers_and_stops_change_nothing_either(alone, tmp_path, name):
    with ThreadPoolExecutor(3) as threads:
        for limit in (0, 0, 0, None):
            search(tmp_path, name, workers=threads, time_limit=limit, resume=True)
    assert_identical(alone[0] / f"{name}.h5", tmp_path / f"{name}.h5")


@pytest.mark.parametrize("limit", [{"stop.evaluations": 900}, {"problem.target": 210}])
def test_a_run_that_was_cut_off_passes_its_audit(tmp_path, limit):
    source = GA | limit | {"problem": {"function": weighted, "bits": 20}, "ga.generations": 30, "replicates": 5}
    skerry.run(source | {"seed": 1}, tmp_path / "r.h5").close()
    audit = skerry.compare(tmp_path / "r.h5", replay=source | {"seed": 1}).to_json()["points"][0]["audit"]
    assert audit["verdict"] == "agrees"

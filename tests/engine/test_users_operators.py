"""Users' own operators: what they see, what becomes of their results, what they cost, and how they fail."""

from functools import partial
from pathlib import Path

import numba
import numpy as np
import pytest
from support import pinned
from support.operator_runs import EXPERIMENTS, ascending, at_most_ten, flip_one, jitted, swaps, weighted
from support.ranks import assert_identical

import skerry
from skerry.errors import FitnessError
from skerry.islands import archipelago

ONEMAX = {"seed": 1, "problem.kind": "onemax", "problem.bits": 12, "epochs": 2, "demes.count": 1, "demes.size": 6}
ONEMAX |= {"ga.generations": 2}
NAMED = {"rate": {"low": 1e-3, "high": 1, "log": True}, "n": {"low": 1, "high": 8, "type": "int"}}


def outcome(source):
    record = skerry.run(source).points[0]
    return [record[name].tobytes() for name in ("population", "evaluations", "best_ever_genome", "improvement_fitness")]


def recording(calls, function=weighted):
    return lambda x: calls.append(x) or function(x)


def unchanged(genome, rng):
    return genome


@pytest.mark.parametrize("name", ["bits", "numbers", "order"])
def test_plain_and_jitted_operators_give_the_same_run_however_often_it_pauses(name, monkeypatch, caplog):
    expected = outcome(EXPERIMENTS[name])
    assert outcome(EXPERIMENTS[name] | {"seed": 4}) != expected
    monkeypatch.setattr(archipelago, "SLICE_SECONDS", 0)
    assert outcome(jitted(EXPERIMENTS[name])) == expected
    assert "plain Python" not in caplog.text


@pytest.mark.parametrize(("rate", "least", "most"), [(None, 200, 200), (0.25, 30, 70)])
def test_the_rate_is_the_share_of_children_that_a_mutation_is_given(rate, least, most):
    draws = []
    source = {"ga.mutation": lambda x, rng: draws.append(rng.random()) or x, "ga.mutation_rate": rate}
    skerry.run(ONEMAX | source | {"ga.generations": 20})
    assert least <= len(set(draws)) == len(draws) <= most


def test_demes_may_have_different_mutations_and_no_parent_is_harmed():
    def zeroing(a, b, rng):
        a[:] = b[:] = 0
        return a

    source = {"ga.mutation": [lambda x, rng: x, lambda x, rng: x | 1, "flip"], "ga.crossover": zeroing}
    source |= {"demes.count": 3, "migration.migrants": 0, "demes.initial": {"genomes": ["1" * 6 + "0" * 6] * 6}}
    record = skerry.run(ONEMAX | source | {"ga.crossover_rate": 1}).points[0]
    assert record.point.settings["ga.mutation_rate"] == [1, 1, 1.5 / 12]
    assert record["mean_fitness"][0, -1, :2].tolist() == [1, 12]  # The first still has its elite.


@pytest.mark.parametrize(
    ("space", "repair", "holds"),
    [
        ({"bits": 30, "budget": 1600}, at_most_ten, lambda x: x.sum() <= 10),
        ({"variables": [[0.0, 1.0]] * 4, "budget": 300}, ascending, lambda x: (np.diff(x) >= 0).all()),
        ({"permutation": 7, "budget": 300}, lambda x, rng: np.roll(x, -x.argmin()), lambda x: x[0] == 0),
    ],
)
def test_the_search_evaluates_and_reports_only_repaired_genomes(space, repair, holds):
    calls = []
    found = skerry.optimize(recording(calls), **space, repair=repair, seed=1)
    assert found.summary.point.kind != "genetic"
    assert all(map(holds, [*calls, found.best_genome]))
    assert weighted(found.best_genome) == found.best_fitness == max(map(weighted, calls))


def test_named_variables_and_choices_are_seen_as_the_function_sees_them():
    def repair(v, rng):
        assert [type(v[name]) for name in v] == [float, int, str]
        return v | {"n": 3, "unit": "tanh"} if v["n"] > 3 else v

    def mutation(v, rng):
        v["unit"] = rng.choice(["relu", "tanh"])
        return v

    calls = []
    variables = NAMED | {"unit": {"choices": ["relu", "tanh"]}}
    function = recording(calls, lambda v: v["n"] + (v["unit"] == "relu"))
    found = skerry.optimize(function, variables=variables, repair=repair, mutation=mutation, budget=200, seed=1)
    assert max(v["n"] for v in calls) == 3
    assert (found.variables["n"], found.variables["unit"]) == (3, "relu")


def test_a_jitted_operator_is_given_a_record_and_the_data():
    @numba.njit
    def repair(v, rng, data):
        v["n"] = data
        return v

    found = skerry.optimize(lambda v, data: v["n"], variables=NAMED, repair=repair, data=2, budget=20)
    assert found.best_fitness == 2


def test_a_jitted_operator_draws_integers_as_numpy_does(caplog):
    def pick(rng):
        return rng.integers(2, 5)

    def mutation_with(pick):
        def mutation(x, rng):
            x[rng.integers(len(x), size=2)] = rng.integers(1, endpoint=True)
            x[pick(rng) + rng.integers(low=1, high=3, dtype=np.int32)] = rng.random() < 0.5
            return x

        return mutation

    declared = numba.njit(numba.int64(numba.types.npy_rng))(pick)
    forms = mutation_with(pick), numba.njit(mutation_with(declared))
    plain, jitted = (skerry.run(ONEMAX | {"ga.mutation": each}).points[0]["best_genome"] for each in forms)
    assert np.array_equal(plain, jitted)
    assert "plain Python" not in caplog.text


def test_what_numba_cannot_compile_runs_as_plain_python(caplog):
    skerry.run(ONEMAX | {"ga.mutation": numba.njit(lambda x, rng: rng.choice(x, len(x)))})
    assert "(ga.mutation), so it runs as plain Python" in caplog.text


@pytest.mark.parametrize("settings", [{}, {"demes.count": 4, "demes.size": 32, "ga.generations": 10}])
def test_even_an_endless_local_search_keeps_to_the_budget_and_its_best_is_kept(settings):
    def endless(x, evaluate, rng):
        while True:
            evaluate(rng.permutation(x))

    calls = []
    found = skerry.optimize(recording(calls), permutation=20, local_search=endless, budget=500, settings=settings)
    assert len(calls) == found.evaluations == 500
    assert found.best_fitness == max(map(weighted, calls))


def test_a_trial_that_is_not_returned_can_reach_the_target():
    def forgetful(x, evaluate, rng):
        evaluate(x * 0)
        evaluate(x | 1)
        return x

    record = skerry.run(ONEMAX | {"ga.local_search": forgetful, "problem.target": 12}).points[0]
    assert (record["best_ever_fitness"][0, 0], record["evaluations_to_target"][0]) == (12, 2)


def test_evaluate_ranks_infeasible_genomes_last_and_gives_each_objective():
    seen = []

    def search(x, evaluate, rng):
        seen.append([evaluate([value]) for value in (0.25, 0.6, 0.9)])
        return x

    run = partial(skerry.optimize, variables=[[0.0, 1.0]], constraints=lambda x: x - 0.5, local_search=search, budget=9)
    run(lambda x: -x[0], goal="min")
    assert seen[0][0] == -0.25
    assert 1e300 < seen[0][1] < seen[0][2]
    seen.clear()
    run(lambda x: (x[0], 2 * x[0]), goal=["min", "max"])
    assert seen[0][0].tolist() == [0.25, 0.5]
    assert seen[0][1][0] > 1e300 > -1e300 > seen[0][1][1]


def test_a_front_is_made_of_what_the_operators_give():
    operators = {"mutation": flip_one, "repair": at_most_ten}
    found = skerry.optimize(lambda x: (x[:15].sum(), x[15:].sum()), 30, goal=["max"] * 2, budget=600, **operators)
    assert found.front.sum(axis=1).max() == 10


def test_a_local_search_works_on_an_instance_file(tmp_path):
    cities = "".join(f"{i + 1} {i * 37 % 101} {i * i % 89}\n" for i in range(9))
    (file := tmp_path / "a.tsp").write_text(f"DIMENSION: 9\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n{cities}")
    source = {"problem.kind": "tsp", "problem.file": file, "ga.local_search": swaps, "stop.evaluations": 300}
    record = skerry.run(source).points[0]
    assert 300 <= record["evaluations"].sum() <= 312
    tours = record["best_ever_genome"][0]
    assert skerry.load(source).problems[0].fitness(tours) == record["best_ever_fitness"][0]


def failing(genome, rng):
    raise ValueError("no luck")


@pytest.mark.parametrize(
    ("space", "key", "operator", "cause"),
    [
        ({"bits": 4}, "mutation", failing, "in failing.*ValueError: no luck"),
        ({"bits": 4}, "repair", numba.njit(failing), "ValueError: no luck"),
        ({"bits": 4}, "mutation", lambda x, rng: None, "None. It must return the genome"),
        ({"bits": 4}, "mutation", lambda x, rng: x[1:], "its length is 3, and not 4"),
        ({"bits": 4}, "mutation", numba.njit(lambda x, rng: x[1:]), "its length is 3, and not 4"),
        ({"bits": 4}, "crossover", lambda a, b, rng: (a, b * 0 + 2), "entry 0 is 2, which is not 0 or 1"),
        ({"bits": 4}, "crossover", lambda a, b, rng: (a, b, a), "3 children"),
        ({"bits": 4}, "local_search", lambda x, evaluate, rng: evaluate(x - 2), "which is not 0 or 1"),
        ({"bits": 4}, "local_search", lambda x, evaluate, rng: evaluate(x), "not of the form"),
        ({"permutation": 3}, "mutation", lambda x, rng: [0, 2, 2], "2 is repeated and 1 is missing"),
        ({"variables": [[0.0, 1.0]]}, "mutation", lambda x, rng: [1.5], "1.5, which is outside its bounds, 0 to 1"),
        ({"variables": [[0.0, 1.0]]}, "mutation", lambda x, rng: x * np.nan, "entry 0 is NaN"),
        ({"variables": NAMED}, "mutation", lambda v, rng: v | {"n": 2.5}, "n is 2.5, which is not an integer"),
        ({"variables": NAMED}, "mutation", lambda v, rng: {"n": 2}, "its keys are"),
        ({"variables": [{"choices": ["a", "b"]}]}, "mutation", lambda x, rng: ["c"], "not among the choices"),
    ],
)
def test_a_faulty_operator_is_named_with_the_cause(space, key, operator, cause):
    with pytest.raises(FitnessError, match=rf"(?s)> \(ga\.{key}\) .*{cause}"):
        skerry.optimize(lambda x: 0, **space, **{key: operator}, budget=500, seed=1)


@pytest.mark.parametrize("wrap", [lambda function: function, numba.njit])
def test_a_fault_within_a_local_search_is_blamed_on_its_source(wrap):
    with pytest.raises(FitnessError, match=r"^the fitness function .* returned nan"):
        skerry.optimize(wrap(lambda x: np.nan), permutation=5, local_search=swaps, repair=unchanged)


OPERATORS = """
import os
import numpy as np
CALLS = []
STEP = 1
def mutation(genome, rng):
    CALLS.append(1)
    if len(CALLS) == 14 and "FAIL" in os.environ:
        raise OSError("the disk is away")
    genome[rng.integers(len(genome))] = STEP
    return genome
"""


def test_a_file_names_its_operators_and_resumes_only_with_the_same(cli, monkeypatch):
    Path("ops.py").write_text(OPERATORS)
    source = ONEMAX | {"ga.mutation": "ops.py:mutation"}
    Path("x.toml").write_text("".join(f"{key} = {value!r}\n" for key, value in source.items()))
    with monkeypatch.context() as patch:
        patch.setenv("FAIL", "1")
        code, _, complaint = cli("run", "x.toml", "-o", "r.h5")
    assert code
    assert "ops.py:mutation (ga.mutation) failed" in complaint
    Path("ops.py").write_text(OPERATORS.replace("STEP = 1", "STEP = 0"))
    assert "has changed" in cli("run", "x.toml", "-o", "r.h5", "--resume")[2]
    Path("ops.py").write_text(OPERATORS)
    assert cli("run", "x.toml", "-o", "r.h5", "--resume")[0] == 0
    assert cli("run", "x.toml", "-o", "whole.h5")[0] == 0
    assert_identical("r.h5", "whole.h5")
    assert "ga.mutation = ops.py:mutation" in cli("show", "r.h5")[1]
    said = " ".join("".join(cli("compare", "r.h5")[1:]).split())
    assert "the theory does not cover ga.mutation" in said
    assert "The audit does not cover a user's own ga.mutation" in said


def test_a_resume_tells_a_log_from_a_parameter_and_probes_only_repaired_genomes(tmp_path):
    calls = []
    repairs = []

    def limited(most):
        return lambda x, rng: repairs.append(1) or x * (x.cumsum() <= most)

    run = partial(skerry.optimize, bits=30, budget=40, seed=1, output=tmp_path / "r.h5", resume=True)

    def function(x, rng):
        calls.append(x.sum())
        return x.sum()

    for _ in range(2):
        run(function, repair=limited(3))
    with pytest.raises(skerry.InputError, match=r"variable most .* has changed"):
        run(function, repair=limited(2))
    assert max(calls) == 3


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"ga.mutation": lambda x: x}, r"must take \(genome, rng\)"),
        ({"ga.repair": "mend"}, 'a function, as "file.py:name"'),
        ({"ga.repair": "none.py:mend"}, "there is no file"),
        ({"ga.mutation": unchanged, "ga.kind": "gomea"}, 'does nothing for "gomea"'),
        (
            {"problem.kind": "maxcut", "problem.bits": None, "problem.file": pinned.FOLDER / "maxcut.txt"}
            | {"ga.repair": unchanged, "ga.kind": "anneal"},
            "makes its own moves",
        ),
        (
            {"problem.kind": None, "problem.bits": None, "problem.function": weighted, "problem.variables": [[0.0, 1]]}
            | {"ga.repair": unchanged, "ga.crossover": "uniform"},
            "rounded after their repair",
        ),
    ],
)
def test_what_cannot_work_is_refused(changes, complaint):
    with pytest.raises(skerry.InputError, match=complaint):
        skerry.load(ONEMAX | changes)

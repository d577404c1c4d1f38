"""CMA-ES and differential evolution: what they find, what they spend, and that nothing but the seed decides that."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import number_runs
from support.number_runs import EXPERIMENTS, MIXED, MIXED_OPTIMUM, mixed
from support.pinned import digest

import skerry
from skerry.algorithms.cma_es import arithmetic
from skerry.experiment.search_numbers import search_for_numbers
from skerry.islands import archipelago
from skerry.jit.compiler import kernel
from skerry.jit.structs import Reals, Struct, Word

KINDS = ["cma-es", "de"]
DIGESTS = {
    "cma-es": "865c07c13ac4",
    "de": "bfaef3b479ff",
    "constrained": "c71907a7eb66",
    "noisy": "d9bde8d42bce",
    "shared": "e2e192bb45f7",
}


def minimize(function, variables, kind, settings=(), **keywords):
    keywords = {"seed": 1, "goal": "min"} | keywords
    return skerry.optimize(function, variables=variables, settings={"ga.kind": kind, **dict(settings)}, **keywords)


def logged(function, calls):
    return lambda x: calls.append(x.copy()) or function(x)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_results_are_pinned_however_often_the_demes_pause(name, monkeypatch):
    monkeypatch.setattr(archipelago, "SLICE_SECONDS", 0 if name in ("noisy", "shared") else 1e-4)
    assert digest(EXPERIMENTS[name]) == DIGESTS[name]


def test_plain_vectorized_and_compiled_functions_give_the_same_run():
    source = EXPERIMENTS["constrained"]
    compiled = {"problem.function": number_runs.compiled_mixed, "problem.constraints": number_runs.compiled_limits}
    vectorized = {"problem.function": lambda rows: mixed(rows.T), "problem.vectorized": True}
    vectorized["problem.constraints"] = lambda rows: np.column_stack(number_runs.limits(rows.T))
    experiment = skerry.load(source | compiled)
    assert experiment.problems[0].kernel()
    assert digest(experiment) == digest(source | vectorized) == DIGESTS["constrained"]


class Work(Struct):
    key: Word
    length: int
    width: int
    matrix: Reals
    factor: Reals
    product: Reals
    solved: Reals


def linear_algebra(work: Work) -> float:
    arithmetic.fill_normal(work.key, work.product, work.length)
    if not work.width:
        return 0.0
    pivot = arithmetic.cholesky(work.matrix, work.factor, work.length, work.width)
    arithmetic.multiply(work.factor, work.product, work.length, work.width)
    arithmetic.solve(work.factor, work.solved, work.length, work.width)
    return pivot


def normals(count):
    work = Work(key=5, length=count, product=np.zeros(count))
    kernel(linear_algebra)(work)
    return work.product


def test_the_variates_are_normal():
    drawn = normals(100_001)
    assert stats.kstest(drawn, "norm").pvalue > 0.01 > stats.kstest(1.03 * drawn, "norm").pvalue
    assert abs(np.corrcoef(drawn[:-1] ** 2, drawn[1:] ** 2)[0, 1]) < 0.01


@pytest.mark.parametrize("length", [2, 4, 11])
def test_the_factor_is_numpys(length):
    width = -(-length // 4) * 4
    matrix = np.corrcoef(np.random.default_rng(length).normal(size=(length, 2 * length)))
    padded = np.pad(matrix, (0, width - length))
    work = Work(key=5, length=length, width=width, matrix=padded, factor=0 * padded, product=np.zeros(width))
    work.solved = padded[0].copy()
    factor = np.linalg.cholesky(matrix)
    assert kernel(linear_algebra)(work) == pytest.approx(factor.diagonal().min() ** 2)
    assert work.product[:length] == pytest.approx(factor @ normals(length))
    assert work.solved[:length] == pytest.approx(np.linalg.solve(factor, matrix[0]))
    padded[:2, :2] = 1
    assert kernel(linear_algebra)(work) == 0


def test_cma_es_learns_a_rotated_ellipsoid_as_fast_as_it_should():
    """Published active CMA-ES takes about 4,500 evaluations."""
    shape = np.linalg.qr(np.random.default_rng(0).normal(size=(10, 10)))[0] * np.logspace(0, 3, 10)
    found = minimize(
        lambda rows: (((rows - 1) @ shape) ** 2).sum(axis=1), [(-5, 5)] * 10, "cma-es", target=1e-8, vectorized=True
    )
    assert found.evaluations < 6000


@pytest.mark.parametrize("kind", KINDS)
def test_mixed_variables_are_solved_with_an_optimum_on_a_bound(kind):
    found = minimize(mixed, MIXED, kind, target=1 + 1e-12, budget=30_000)
    assert found.variables == pytest.approx(MIXED_OPTIMUM, abs=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_independent_local_optima_are_overcome(kind):
    def rastrigin(rows):
        return ((rows - 1.3) ** 2 + 10 - 10 * np.cos(2 * np.pi * (rows - 1.3))).sum(axis=1)

    assert minimize(rastrigin, [(-5, 5)] * 6, kind, target=1e-8, budget=12_000, vectorized=True).best_fitness < 1e-8


@pytest.mark.parametrize("kind", KINDS)
def test_an_optimum_between_two_constraints_is_found(kind):
    def outside(x):
        return [x[0] ** 2 - x[1], x[0] + x[1] - 2]

    function = lambda x: (x[0] - 2) ** 2 + (x[1] - 1) ** 2  # noqa: E731
    found = minimize(function, [(-50, 50)] * 2, kind, constraints=outside, target=1 + 1e-7, budget=5000)
    assert found.feasible
    assert found.variables == pytest.approx([1, 1], abs=1e-6)


@numba.njit
def sphere(x):
    return ((x - 1) ** 2).sum()


def test_many_variables_make_steady_progress():
    found = minimize(sphere, {"low": -5, "high": 5, "count": 1000}, "cma-es", budget=30_000)
    assert found.best_fitness < 30  # The centre has 1,000.


RANGES = [(0, 1), (-1e307, 1e307), (3, 3), (1e-320, 1e-310), (1, 1 + 2**-51), {"choices": [4]}, {"choices": [1, 5]}]
RANGES += [{"low": 1e-300, "high": 1e300, "log": True}, {"low": 2**53 - 3, "high": 2**53, "type": "int"}]
RANGES += [{"low": 1, "high": 3, "type": "int", "log": True}, {"low": 0, "high": 0, "type": "int"}]


@settings(max_examples=25)
@given(
    variables=st.lists(st.sampled_from(RANGES), min_size=1, max_size=6),
    size=st.integers(1, 7),
    goal=st.sampled_from(["min", "max"]),
    immigration=st.sampled_from(["replace-worst", "replace-random", "common-selection"]),
)
def test_every_trial_is_valid_and_counted_and_the_records_are_true(variables, size, goal, immigration):
    calls = []
    function = lambda x: float(np.arctan(x.astype(float)).sum())  # noqa: E731
    problem = {"function": logged(function, calls), "variables": variables, "goal": goal}
    source = {
        "seed": size,
        "problem": problem,
        "ga.kind": KINDS,
        "demes.size": size,
        "migration.immigration": immigration,
    }
    record = skerry.run(source | {"epochs": 3, "ga.generations": 40}).points[0]
    assert len(calls) == record["evaluations"].sum() == 2 * size * 121
    for values, variable in zip(np.transpose(calls), variables, strict=True):
        table = variable if isinstance(variable, dict) else dict(zip(("low", "high"), variable, strict=True))
        if "choices" in table:
            assert set(values) <= set(table["choices"])
        else:
            assert table["low"] <= values.min() <= values.max() <= table["high"]
            assert "type" not in table or (values == np.rint(values)).all()
    best = {"min": np.min, "max": np.max}[goal]
    assert best(record["best_fitness"][0, -1]) == best(list(map(function, calls)))


@pytest.mark.parametrize("kind", KINDS)
def test_a_needle_among_few_integers_is_found_with_no_budget(kind):
    needle = lambda x: float(x.tolist() != [2, 7, 0])  # noqa: E731
    found = minimize(needle, {"low": 0, "high": 7, "type": "int", "count": 3}, kind)
    assert (found.variables, found.stop_reason) == ([2, 7, 0], "stagnation")
    assert found.evaluations < 10_000


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("variable", [{"low": -9, "high": 9, "type": "int"}, {"low": -9, "high": 9}])
def test_no_point_is_evaluated_over_and_over(kind, variable):
    calls = []
    minimize(logged(lambda x: x @ x, calls), variable | {"count": 4}, kind, budget=5000)
    assert np.unique(calls, axis=0, return_counts=True)[1].max() < 0.1 * len(calls)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("budget", [50, 333, 7000])
def test_a_budget_is_spent_exactly(kind, budget):
    assert minimize(sum, [(0, 1)] * 7, kind, budget=budget).evaluations == budget


def test_a_starting_point_centres_the_first_search():
    calls = []
    minimize(logged(sum, calls), [(-100, 100)] * 8, "cma-es", initial=[60.0] * 8, budget=1000, parallel=1)
    assert calls[0].tolist() == [60] * 8
    assert np.mean(calls[10:20]) == pytest.approx(60, abs=8)


@pytest.mark.parametrize("kind", KINDS)
def test_an_immigrant_is_improved_on(kind):
    """Only the sender knows of the narrow well."""

    def well(x):
        return min(1 + abs(x[0]), 100 * abs(x[1] - 0.7) + abs(x[0] - 0.5))

    source = {"seed": 1, "problem": {"function": well, "variables": [(-100, 100)] * 2, "goal": "min"}, "epochs": 6}
    source |= {"ga.kind": ["de", kind], "ga.generations": [1, 150], "demes.size": [1, 8], "migration.edges": [[0, 1]]}
    source |= {"demes.initial": [{"genomes": [[0.9, 0.7]]}, "random"]}
    best = [skerry.run(source | {"migration.migrants": n}).points[0]["best_ever_fitness"][0] for n in (0, 1)]
    assert best[0][1] >= 1
    assert best[1][1] < 0.5 * best[1][0]


INTEGERS = {"low": 0, "high": 9, "type": "int"}


@pytest.mark.parametrize(
    ("problem", "given", "kinds"),
    [
        ({"variables": [(0, 1)] * 5}, {}, ["cma-es"]),
        ({"variables": [(0, 1)] * 5}, {"demes.count": 3}, ["cma-es", "de", "cma-es"]),
        ({"variables": [(0, 1)] * 5}, {"demes.size": [5, 9]}, ["cma-es", "de"]),
        ({"variables": [(0, 1)] * 5}, {"migration.edges": [[0, 1]]}, ["cma-es", "de"]),
        ({"variables": MIXED}, {"demes.size": 7}, ["de"]),
        ({"variables": MIXED}, {"stop.evaluations": 50}, ["cma-es"]),
        ({"variables": MIXED, "function": number_runs.noisy}, {"demes.count": 2}, ["cma-es"] * 2),
        ({"variables": MIXED, "constraints": number_runs.limits}, {}, ["cma-es", "de"]),
        ({"variables": INTEGERS | {"count": 50}}, {"demes.count": 1}, ["cma-es"]),
        ({"variables": INTEGERS | {"count": 100_000}}, {}, ["cma-es"]),
    ],
)
def test_the_search_suits_the_problem_and_respects_what_is_given(problem, given, kinds):
    source = {"problem": {"function": mixed} | problem}
    chosen = search_for_numbers(given, skerry.load(source | {"ga.kind": "de"}).problems[0].info)
    assert not chosen.keys() & given.keys()
    assert [deme.algorithm.name for deme in skerry.load(source | chosen | given).points[0].demes] == kinds


@pytest.mark.parametrize("seed", range(4))
def test_an_equality_does_not_hold_the_search_at_its_first_feasible_point(seed):
    def on_sphere(x):
        return abs(x @ x - 4) - 1e-6

    best = minimize(sum, [(-5, 5)] * 4, "cma-es", constraints=on_sphere, budget=8000, seed=seed)
    assert best.feasible
    assert best.best_fitness == pytest.approx(-4, abs=1e-4)


def test_a_lucky_hit_on_an_equality_does_not_hold_it_either():
    best = skerry.optimize(
        lambda x: x @ x,
        variables=[(-5, 5)] * 5,
        constraints=lambda x: abs(x.sum() - 1) - 1e-4,
        goal="min",
        budget=5000,
        seed=1,
    )
    assert best.best_fitness == pytest.approx(0.2, abs=1e-4)


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e9])
def test_the_units_of_constraints_do_not_matter(unit):
    def limits(x):
        return [unit * (2 - x[0] * x[1]), 1 - x[2], x[0] - x[3]]

    best = skerry.optimize(sum, variables=[(0, 10)] * 4, constraints=limits, goal="min", budget=10_000, seed=1)
    assert best.best_fitness == pytest.approx(5, rel=1e-5)

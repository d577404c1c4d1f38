"""Nothing of one run reaches another, and a function's arguments and values are what its writer expects."""

import collections
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pandas as pd
import pytest
from support.problem_kernels import problem_of, random_genomes
from support.ranks import launch

import skerry

IMPORTS = {
    "at the top": "import model\ndef f(genome): return model.VALUE",
    "in the call": "def f(genome):\n    from model import VALUE\n    return VALUE",
    "from a package": "from parts.model import VALUE\ndef f(genome): return VALUE",
    "by its own path": "import os, sys\nsys.path.insert(0, os.path.dirname(__file__) + '/parts')\nimport extra\n"
    "def f(genome): return extra.VALUE",
}


@pytest.mark.parametrize("way", IMPORTS)
def test_each_fitness_file_gets_its_own_modules(tmp_path, monkeypatch, way):
    own = types.ModuleType("model")
    monkeypatch.setitem(sys.modules, "model", own)
    for value, folder in enumerate([tmp_path / "a", tmp_path / "b"], 1):
        (folder / "parts").mkdir(parents=True)
        (folder / "fit.py").write_text(IMPORTS[way])
        for name in ("model.py", "parts/model.py", "parts/extra.py", "parts/__init__.py"):
            (folder / name).write_text(f"VALUE = {value}")
    path = list(sys.path)
    functions = [f"{tmp_path}/{folder}/fit.py:f" for folder in "aba"]
    results = skerry.run({"problem.bits": 4, "epochs": 1, "ga.generations": 1, "sweep.problem.function": functions})
    assert [point.best_fitness for point in skerry.show(results).points] == [1, 2, 1]
    assert (sys.modules["model"], sys.path) == (own, path)


def test_threads_may_share_a_loaded_numba_function():
    function = numba.njit(lambda genome: float((genome * np.arange(300)).sum() % 1009))
    experiment = skerry.load({"seed": 1, "epochs": 5, "problem": {"function": function, "bits": 300}})
    alone = skerry.run(experiment).points[0]["mean_fitness"]
    with ThreadPoolExecutor(4) as pool:
        for results in pool.map(skerry.run, [experiment] * 8):
            assert np.array_equal(results.points[0]["mean_fitness"], alone)


def value(genome):
    return 60 * genome[0] + 100 * genome[1] + 120 * genome[2] + 80 * genome[3] + 90 * genome[4] + 70 * genome[5]


@pytest.mark.parametrize(
    ("function", "vectorized", "best"),
    [
        (value, False, 520),
        (lambda genome: -genome.sum(), False, 0),
        (lambda genomes: value(genomes.T), True, 520),
        (numba.njit(lambda genome: -genome.sum()), False, 0),
        (numba.njit(lambda genome: genome.itemsize), False, 8),
    ],
)
def test_arithmetic_on_a_genome_does_not_wrap_round(function, vectorized, best):
    found = skerry.optimize(function, 6, vectorized=vectorized, budget=1000, seed=1)
    assert (found.best_fitness, found.best_genome.dtype) == (best, np.int64)


@pytest.mark.parametrize("entry", ["uint8", "boolean", "int32", "float32", "float64"])
def test_a_declared_signature_gets_what_it_declares(entry):
    genomes, weights = random_genomes(9, 70), np.arange(70.0)
    one = problem_of(function=numba.njit(f"float64({entry}[::1])")(lambda genome: (genome * weights).sum()), bits=70)
    many = numba.njit(f"float64[:]({entry}[:, :])")(lambda genomes: (genomes * weights).sum(axis=1))
    assert one.kernel() is not None
    for problem in (one, problem_of(function=many, bits=70, vectorized=True)):
        assert problem.fitness(genomes).tolist() == (genomes @ weights).tolist()
    best = skerry.optimize(one._fitness.function, 70, budget=100)
    assert best.best_fitness == best.best_genome @ weights


def test_callbacks_get_signed_wide_integers():
    seen = []
    skerry.run({"problem": {"kind": "trap", "blocks": 20, "order": 3}}, stop=lambda s: seen.append(-s.converged.sum()))
    assert seen[0] == -8


class Tensor:
    """Like PyTorch's, it cannot become an array while it has a gradient."""

    def __init__(self, values):
        self.tolist = lambda: values

    def __array__(self, *arguments, **keywords):
        raise RuntimeError("Can't call numpy() on Tensor that requires grad.")


@pytest.mark.parametrize(
    "three", [(3,), [3.0], np.array([3]), np.array([[3.0]]), Tensor(3.0), pd.Series([3])], ids=type
)
def test_one_number_in_a_container_will_do(three):
    genomes = random_genomes(2, 5)
    assert problem_of(function=lambda x: three, bits=5).fitness(genomes).tolist() == [3, 3]
    assert problem_of(function=lambda x: [three] * 2, bits=5, vectorized=True).fitness(genomes).tolist() == [3, 3]
    assert problem_of(function=lambda x: Tensor([3, 3]), bits=5, vectorized=True).fitness(genomes).tolist() == [3, 3]


@pytest.mark.parametrize(
    "start",
    [
        pd.Series({"b": 0.7, "a": 0.2}),
        [pd.Series({"b": 0.7, "a": 0.2})],
        pd.DataFrame({"b": [0.7], "a": [0.2]}),
        pd.Series([0.2, 0.7]),
        collections.namedtuple("Start", "b a")(0.7, 0.2),
        np.array([(0.7, 0.2)], [("b", float), ("a", float)]),
    ],
    ids=type,
)
def test_a_labelled_starting_point_is_read_by_its_labels(start):
    variables = {"a": (0, 1), "b": (0, 1)}
    best = skerry.optimize(
        lambda v: -abs(v["a"] - 0.2) - abs(v["b"] - 0.7), variables=variables, initial=start, budget=1
    )
    assert best.variables == pytest.approx({"a": 0.2, "b": 0.7}, abs=1e-5)


def test_a_starting_point_with_a_stray_label_is_refused():
    with pytest.raises(skerry.InputError, match="there is no variable c"):
        skerry.optimize(sum, variables={"a": (0, 1)}, initial=pd.Series({"a": 0.2, "c": 0.1}))


@pytest.mark.parametrize("start", [np.ones(40), np.ones((2, 40)), np.ones(40, bool), pd.Series(np.ones(40))], ids=type)
def test_a_starting_genome_may_be_of_any_type_of_number(start):
    assert skerry.optimize(np.sum, 40, initial=start, budget=1).best_fitness == 40


@pytest.mark.parametrize("keys", [{"kind": "onemax", "bits": 200}, {"function": np.sum, "bits": 200}])
@pytest.mark.parametrize(
    "genomes", [np.ones((3, 4), "u1"), np.ones((3, 201), "u1"), np.full((1, 200), 2)], ids=np.shape
)
def test_genomes_of_the_wrong_shape_are_refused(keys, genomes):
    with pytest.raises(skerry.InputError, match="200 zeros and ones"):
        problem_of(**keys).fitness(genomes)


def test_comparing_never_runs_the_function_that_the_results_name(tmp_path):
    (tmp_path / "fit.py").write_text(
        f"open({str(tmp_path / 'ran')!r}, 'w').close()\ndef f(genome): return genome.sum()"
    )
    problem = {"function": f"{tmp_path}/fit.py:f", "bits": 2, "deterministic": True}
    results = skerry.run({"preset": "agents", "seed": 1, "replicates": 300, "ga.selection": "rank", "problem": problem})
    (tmp_path / "ran").unlink()
    assert skerry.compare(results, overrides={"problem.goal": "max"}).verdict == "agrees"
    assert skerry.compare(results, overrides={"problem.goal": "min"}).verdict == "disagrees"
    with pytest.raises(skerry.InputError, match="never runs code"):
        skerry.compare(results, overrides={"problem.deterministic": False})
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("function", "command"),
    [
        ("fit.py:f", ["skerry", "run", "x.toml"]),
        ("fit:f", [sys.executable, "-c", "import skerry; skerry.run('x.toml', 'x.h5')"]),
    ],
)
def test_a_log_that_a_fitness_file_keeps_open_is_whole_at_exit(function, command, tmp_path):
    (tmp_path / "fit.py").write_text(
        "import functools\nlog = functools.cache(lambda: open('log', 'w'))\ndef f(genome): return log().write('x')"
    )
    (tmp_path / "x.toml").write_text(f'problem = {{function = "{function}", bits = 9}}\nstop.evaluations = 10')
    assert launch(None, *command, cwd=tmp_path).returncode == 0
    assert (tmp_path / "log").stat().st_size == skerry.show(tmp_path / "x.h5").points[0].evaluations


def test_threads_with_functions_from_two_folders_keep_their_modules_apart(tmp_path):
    for name, value in (("a", 1), ("b", 2)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "site_model.py").write_text(f"VALUE = {value}\n")
        (tmp_path / name / "fit.py").write_text(
            "import time\ntime.sleep(0.2)\nimport site_model\ntime.sleep(0.2)\ndef f(genome): return site_model.VALUE\n"
        )

    def best(name):
        return skerry.optimize(f"{tmp_path / name / 'fit.py'}:f", 8, budget=50).best_fitness

    path = list(sys.path)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(best, "ab")) == [1, 2]
    assert sys.path == path


WEIGHT = 1


def test_a_recompiled_function_is_not_called_through_its_old_wrapper(monkeypatch):
    weighted = numba.njit(lambda genome: WEIGHT * genome.sum())
    assert skerry.optimize(weighted, 4, budget=200, seed=1).best_fitness == 4
    monkeypatch.setitem(globals(), "WEIGHT", 3)
    weighted.recompile()
    assert skerry.optimize(weighted, 4, budget=200, seed=1).best_fitness == 12

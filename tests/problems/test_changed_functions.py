"""A resume refuses another function, by name, and takes the same one whatever it logs."""

import functools
import itertools
import random
import sys
import time

import numba
import numpy as np
import pandas as pd
import pytest
from support.ranks import assert_identical, launch

import skerry
from skerry.errors import SettingError

WEIGHTS = np.arange(12.0)
SMALL = {"epochs": 6, "ga.generations": 2, "demes.size": 6}


def tilted(genome, c):
    return float(genome @ (1 + c * WEIGHTS))


def closure(c):
    return lambda genome: tilted(genome, c)


def keyed(c):
    return lambda genome, rng: tilted(genome, c) + rng.normal()


def unkeyed(c):
    return lambda genome: tilted(genome, c) + random.random()


def compiled(c):
    return numba.njit(lambda genome: genome.sum() * c)


def defaulted(c):
    return lambda genome, slope=c: tilted(genome, slope)


class Model:
    def __init__(self, c):
        self.c, self.log = c, []

    def __call__(self, genome):
        self.log.append(genome)
        return tilted(genome, self.c)

    def noisy(self, genome):
        return self(genome) + random.gauss()


def of_frame(genome, data):
    return float(genome @ data["w"].to_numpy())


def run(path, problem, **options):
    source = {"seed": 1, "problem": {"bits": 12, **problem}, **SMALL}
    return skerry.run(source, path, resume=True, **options)


CHANGES = {
    "the argument c": lambda c: {"function": functools.partial(tilted, c=c)},
    "the variable c": lambda c: {"function": closure(c)},
    "variable c of <lambda> has": lambda c: {"function": keyed(c)},
    "variable c of": lambda c: {"function": unkeyed(c)},
    "variable c": lambda c: {"function": compiled(c)},
    "the defaults": lambda c: {"function": defaulted(c)},
    r"the function\.c ": lambda c: {"function": Model(c)},
    r"self\.c ": lambda c: {"function": Model(c).noisy},
    "problem.data has": lambda c: {"function": of_frame, "data": pd.DataFrame({"w": WEIGHTS, "unused": c})},
}


@pytest.mark.parametrize("time_limit", [0, None])
@pytest.mark.parametrize("name", CHANGES)
def test_another_function_is_refused_by_name_and_the_same_one_is_not(tmp_path, name, time_limit):
    run(path := tmp_path / "r.h5", CHANGES[name](0.5), time_limit=time_limit).close()
    before = path.read_bytes()
    with pytest.raises(SettingError, match=f"problem.function = .*{name}"):
        run(path, CHANGES[name](-0.5))
    assert path.read_bytes() == before
    assert run(path, CHANGES[name](0.5)).complete


def test_optimize_does_not_give_another_functions_answer(tmp_path):
    keys = {"bits": 12, "budget": 100, "output": tmp_path / "r.h5", "resume": True}
    skerry.optimize(functools.partial(tilted, c=0.5), **keys)
    with pytest.raises(SettingError, match="the argument c has changed") as caught:
        skerry.optimize(functools.partial(tilted, c=-0.5), **keys)
    assert caught.value.best is None


@pytest.mark.parametrize("noise", [0, 1])
def test_a_function_that_logs_and_counts_goes_on(tmp_path, noise):
    count, ticks, generator = 0, itertools.count(), np.random.default_rng()
    with (tmp_path / "log").open("w") as stream:

        def function(genome, data):
            nonlocal count
            count += 1
            data["calls"][0] = next(ticks)
            data["seen"].append(genome)
            print(genome, file=stream)
            return tilted(genome, data["c"]) + noise * generator.normal()

        problem = {"function": function, "data": {"c": 0.5, "calls": np.zeros(1), "seen": []}}
        assert sum(not run(tmp_path / "r.h5", problem, time_limit=0).complete for _ in range(4)) == 4
        assert run(tmp_path / "r.h5", problem).complete
        problem["data"]["c"] = 0.6
        with pytest.raises(SettingError, match=r"problem.data\['c'\] has changed"):
            run(tmp_path / "r.h5", problem)


def test_a_difference_that_changes_no_value_is_no_reason_to_refuse(tmp_path):
    def timed(started):
        return lambda genome: tilted(genome, 0.5) + 0 * (time.time() - started)

    run(tmp_path / "r.h5", {"function": timed(1.0)}, time_limit=0)
    run(tmp_path / "r.h5", {"function": timed(2.0)})
    run(tmp_path / "whole.h5", {"function": timed(3.0)})
    assert_identical(tmp_path / "r.h5", tmp_path / "whole.h5")


@pytest.mark.parametrize(
    "fitness",
    [
        "import model\ndef f(genome): return model.cost(genome)",
        "from model import SLOPE\ndef f(genome): return SLOPE * genome.sum()",
        "def f(genome):\n    import model\n    return model.cost(genome)",
    ],
)
def test_an_edit_to_an_imported_module_is_refused_and_a_comment_is_not(tmp_path, fitness):
    def resume(slope, comment=""):
        (tmp_path / "model.py").write_text(f"SLOPE = {slope}\ndef cost(genome): return SLOPE * genome.sum()\n{comment}")
        return run(tmp_path / "r.h5", {"function": f"{tmp_path}/fit.py:f"}, time_limit=0)

    (tmp_path / "fit.py").write_text(fitness)
    resume(0.5)
    with pytest.raises(SettingError, match="the module model"):
        resume(0.7)
    resume(0.5, "# A comment.")


def test_a_new_process_resumes_with_no_extra_call(tmp_path):
    script = """
import skerry
names, calls = {"a", "b", "c", "d"}, []
def f(genome):
    calls.append(1)
    return genome.sum() * len(names)
skerry.optimize(f, 12, budget=60, output="r.h5", resume=True)
print(len(calls))
"""
    (tmp_path / "s.py").write_text(script)
    first, second = (launch(None, sys.executable, "s.py", cwd=tmp_path) for _ in range(2))
    assert (int(first.stdout) >= 60, second.stdout) == (True, "0\n"), second.stderr


def test_parts_that_were_run_on_different_data_are_not_merged(tmp_path):
    for part, c in enumerate((0.5, -0.5), 1):
        problem = {"function": of_frame, "bits": 12, "data": pd.DataFrame({"w": c * WEIGHTS})}
        skerry.run({"seed": 1, "replicates": 2, "problem": problem, **SMALL}, tmp_path / f"{part}.h5", part=(part, 2))
    with pytest.raises(skerry.InputError, match=r"differ in problem\.data"):
        skerry.merge([tmp_path / "1.h5", tmp_path / "2.h5"], tmp_path / "r.h5")


class Scaled:
    def __init__(self, c):
        self.c = c

    def __call__(self, genome, data):
        return tilted(genome, self.c) + random.random()


def test_data_too_large_to_digest_hide_no_other_change(tmp_path):
    edges = [(i, i + 1) for i in range(100_000)]
    run(tmp_path / "a.h5", {"function": Scaled(0.5), "data": edges})
    run(tmp_path / "a.h5", {"function": Scaled(0.5), "data": edges})
    with pytest.raises(SettingError, match=r"the function\.c has changed"):
        run(tmp_path / "a.h5", {"function": Scaled(-0.5), "data": edges})


def test_a_change_to_a_long_tuple_of_data_is_refused_although_no_call_shows_it(tmp_path):
    def first_only(genome, data):
        return tilted(genome, data[0])

    run(tmp_path / "a.h5", {"function": first_only, "data": (1,) * 40})
    with pytest.raises(SettingError, match=r"problem\.data has changed"):
        run(tmp_path / "a.h5", {"function": first_only, "data": (1,) * 39 + (2,)})

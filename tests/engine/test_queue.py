"""Sharing a function's calls among ranks, processes and executors, and the width of the search."""

import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from support import shared_runs
from support.jobs import has_ended, started, until
from support.ranks import PATIENCE, assert_identical, launch
from support.shared_runs import calls, search, searches

import skerry
from skerry.errors import FitnessError


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    return folder, {name: search(folder, name, slow=False).evaluations for name in searches(None)}


def workers_left():
    return [child for child in psutil.Process().children() if "LokyProcess" in " ".join(child.cmdline())]


@pytest.mark.mpi
def test_every_rank_evaluates_for_any_deme_and_stops_lose_nothing(alone, tmp_path):
    folder, evaluations = alone
    done = launch(4, sys.executable, shared_runs.__file__, tmp_path, 4)
    assert done.returncode == 0, done.stderr
    for name in evaluations:
        assert_identical(folder / f"{name}.h5", tmp_path / f"{name}.h5")
        assert len(calls(tmp_path, name)) > 2
    # A resume may call the function a few times on each rank, to see that it is the same.
    assert 0 <= sum(calls(tmp_path, "uneven")) - evaluations["uneven"] <= 18
    assert max(calls(tmp_path, "uneven")) < 0.6 * evaluations["uneven"]
    shares = calls(tmp_path, "noisy")
    assert (len(shares), sum(shares)) == (4, evaluations["noisy"])
    assert min(shares) > sum(shares) / 8


@pytest.mark.parametrize("name", searches(None))
def test_an_executor_gives_the_same_results_across_stops(alone, tmp_path, name):
    with ThreadPoolExecutor(3) as threads:
        for limit in (0, 0, None):
            search(tmp_path, name, workers=threads, time_limit=limit, resume=True)
        assert threads.submit(int).result() == 0
    assert_identical(alone[0] / f"{name}.h5", tmp_path / f"{name}.h5")


def test_demes_on_one_rank_do_not_wait_for_each_other():
    """No call returns until each of the four demes has one under way."""
    barrier = threading.Barrier(4, timeout=PATIENCE)
    settings = {"ga.kind": "hill-climb", "demes.count": 4, "demes.size": 1, "ga.generations": 3, "epochs": 2}
    with ThreadPoolExecutor(4) as threads:
        assert skerry.optimize(lambda genome: barrier.wait(), 12, workers=threads, settings=settings).evaluations == 28


def test_processes_take_lambdas_from_a_script_with_no_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, skerry\n"
        "for workers in (None, 2):\n"
        "    is_wrong = lambda parent=os.getpid(): (os.getpid() == parent) == bool(workers)\n"
        "    best = skerry.optimize(lambda g: g @ range(20) % 31 - is_wrong(), 20, budget=99,seed=1,workers=workers)\n"
        "    print(best.best_fitness, best.best_genome, best.evaluations)\n"
    )
    done = launch(None, sys.executable, "script.py", cwd=tmp_path)
    first, second = done.stdout.splitlines()
    assert (first, done.stderr) == (second, "")


@pytest.mark.parametrize(
    ("fault", "message"), [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: os._exit(3), "has died")]
)
def test_a_failure_in_a_worker_keeps_the_best_so_far(fault, message):
    with pytest.raises(FitnessError, match=message) as caught:
        skerry.optimize(lambda genome: fault() if genome.sum() > 33 else genome.sum(), 40, seed=1, workers=2)
    assert 20 < caught.value.best.best_fitness <= 33
    assert not workers_left()


def test_a_function_that_cannot_be_sent_is_named():
    lock = threading.Lock()
    with pytest.raises(FitnessError, match="pickle"):
        skerry.optimize(lambda genome: lock.locked(), 8, workers=1)
    assert not workers_left()


INTERRUPTED = """
import pathlib, sys, threading, time, skerry
from skerry.runner import stopping
def tell_when_heard():
    while not any(stopping._entered):
        time.sleep(0.01)
    pathlib.Path("heard").touch()
threading.Thread(target=tell_when_heard, daemon=True).start()
def f(genome):
    if genome.sum() > 30:
        pathlib.Path("stuck").touch()
        time.sleep(3600)
    return genome.sum()
try:
    skerry.optimize(f, 40, seed=1, workers=2)
except KeyboardInterrupt as error:
    sys.exit(f"{error.best.stop_reason} {error.best.best_fitness > 20}")
"""


def test_a_second_ctrl_c_ends_the_workers_calls(tmp_path):
    with started(None, sys.executable, "-c", INTERRUPTED, cwd=tmp_path) as job:
        job.wait_for((tmp_path / "stuck").exists)
        children = psutil.Process(job.process.pid).children()
        os.killpg(job.process.pid, signal.SIGINT)
        job.wait_for((tmp_path / "heard").exists)
        time.sleep(1.05)  # Any sooner, it would be taken for a launcher's echo of the first.
        os.killpg(job.process.pid, signal.SIGINT)
        assert job.end() == (1, "interrupted True\n")
    until(lambda: all(map(has_ended, children)))


def width(problem, budget, **settings):
    point = skerry.load({"problem": {"function": sum, **problem}, "stop.evaluations": budget, **settings}).points[0]
    return sum(deme.children for deme in point.demes)


@pytest.mark.parametrize("budget", [0, 2000, 100_000])
@pytest.mark.parametrize(
    "problem",
    [
        {"bits": 30},
        {"bits": 300},
        {"bits": 30, "function": lambda genome, rng: 0},
        {"variables": [(0, 1)] * 5},
        {"variables": [{"low": 0, "high": 5, "type": "int", "count": 4}]},
        {"permutation": 20},
        {"bits": 30, "goal": ["min", "max"]},
    ],
)
def test_parallel_widens_every_search(problem, budget):
    assert width(problem | {"parallel": 8}, budget) >= 90
    assert width(problem | {"parallel": 8}, budget, **{"demes.count": 2}) >= 90
    assert width(problem | {"parallel": 8}, budget, **{"demes.count": 1, "demes.size": 5}) <= 5
    if budget == 2000:
        assert width(problem, budget) >= 20
    else:
        assert width(problem, budget) == width(problem | {"parallel": 1}, budget)


def test_idle_workers_are_pointed_out(caplog):
    with ThreadPoolExecutor(8) as threads:
        skerry.optimize(sum, 20, budget=100, parallel=8, workers=threads)
        assert not caplog.text
        skerry.optimize(sum, 20, budget=100, workers=threads)
    assert "Set parallel = 8" in caplog.text


def test_optimize_stops_on_time_or_on_request():
    assert skerry.optimize(sum, 20, budget=10**9, time_limit=0).stop_reason == "stopped"
    assert skerry.optimize(sum, 20, stop=lambda statistics: statistics.epoch == 2).stop_reason == "function"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"time_limit": "soon"}, "^time_limit = soon"),
        (
            {"output": __file__ + ".h5", "resume": True, "overwrite": True},
            "^overwrite=True starts again and resume=True",
        ),
        ({"settings": {"epochs": "none"}}, r'settings=\["epochs="\]'),
        ({"workers": 0}, "^workers = 0"),
        ({"workers": ThreadPoolExecutor}, "^workers = "),
    ],
)
def test_errors_name_keywords(keywords, message):
    with pytest.raises(skerry.InputError, match=message):
        skerry.optimize(sum, 20, **keywords)

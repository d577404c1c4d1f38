"""A search that is cut short keeps its best, and nothing that a function does keeps a run from stopping."""

import os
import signal
import sys
import tempfile
import time
from pathlib import Path

import pytest
from support.jobs import calls, function_experiment, release, started, under_way
from support.ranks import assert_identical, launch

import skerry
from skerry.errors import FitnessError
from skerry.records import writer

RING = {"seed": 1, "problem": {"kind": "trap", "blocks": 6, "order": 4}}


def cut_short(at, action):
    values = []

    def function(genome):
        if len(values) >= at:
            action()
        values.append(float(genome @ range(30) % 101))
        return values[-1]

    return function, values


def signalling(number):
    def action():
        os.kill(os.getpid(), number)
        time.sleep(0.06)

    return action


def raising(error):
    def action():
        raise error

    return action


@pytest.mark.parametrize("at", [3, 150, 13_000])
@pytest.mark.parametrize(
    ("action", "error", "reason"),
    [
        (raising(ValueError), FitnessError, "error"),
        (raising(KeyboardInterrupt), KeyboardInterrupt, "interrupted"),
        (signalling(signal.SIGINT), KeyboardInterrupt, "interrupted"),
    ],
)
def test_what_is_raised_has_the_best_so_far(at, action, error, reason):
    function, values = cut_short(at, action)
    with pytest.raises(error) as caught:
        skerry.optimize(function, 30, seed=1)
    best = caught.value.best
    assert (best.best_fitness, best.evaluations, best.stop_reason) == (max(values), len(values), reason)
    assert best.best_genome @ range(30) % 101 == best.best_fitness


def test_after_a_usr1_the_result_says_that_it_was_stopped():
    function, values = cut_short(200, signalling(signal.SIGUSR1))
    best = skerry.optimize(function, 30, seed=1)
    assert (best.best_fitness, best.evaluations, best.stop_reason) == (max(values), len(values), "stopped")
    assert skerry.optimize(sum, 30, budget=50).stop_reason == "evaluations"


FAULTS_ON_ONE_RANK = """
import os, time, skerry
from mpi4py import MPI
for fault in ["raise ValueError", "raise KeyboardInterrupt", "os.kill(os.getpid(), 2)"]:
    calls = []
    def f(genome):
        calls.append(time.sleep(0.002))
        if len(calls) == 40 and MPI.COMM_WORLD.rank == 1:
            exec(fault)
        return genome.sum()
    try:
        skerry.optimize(f, 30, seed=1)
    except (KeyboardInterrupt, skerry.SkerryError) as error:
        os.write(1, b"%d %d\\n" % (MPI.COMM_WORLD.rank, error.best.evaluations))
"""


@pytest.mark.mpi
def test_all_ranks_raise_when_one_is_interrupted(tmp_path):
    done = launch(2, sys.executable, "-c", FAULTS_ON_ONE_RANK, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    lines = [line.split() for line in done.stdout.splitlines()]
    first, second = ([int(count) for rank, count in lines if rank == wanted] for wanted in "01")
    assert first == second
    assert [30 < count < 5000 for count in first] == [True] * 3


def test_no_folder_is_removed_while_a_file_in_it_is_open(tmp_path, monkeypatch):
    """NFS would refuse."""
    remove, still_open = os.rmdir, []

    def watched(path, **options):
        files = (descriptor.resolve() for descriptor in Path("/proc/self/fd").iterdir())
        still_open.append([file for file in files if file.is_relative_to(path)])
        remove(path, **options)

    monkeypatch.setattr(writer, "MOST_IN_MEMORY", 0)  # Small results would never reach the folder.
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(os, "rmdir", watched)
    skerry.optimize(sum, 9, budget=50)
    assert skerry.show(skerry.run(RING)).complete
    assert len(still_open) >= 2
    assert not any(still_open)
    assert not list(tmp_path.iterdir())


POOL = """
import multiprocessing, pathlib, time

def part(bit):
    if pathlib.Path("slow").exists() and pathlib.Path("calls").stat().st_size > 1:
        pathlib.Path(f"{multiprocessing.current_process().pid}.waits").touch()
        time.sleep(3600)
    return int(bit)

def f(genome):
    child = multiprocessing.Process(target=time.sleep, args=(600,))
    child.start()
    child.terminate()
    child.join()
    with multiprocessing.Pool(2) as pool:
        with open("calls", "a") as log:
            log.write("x")
        return sum(pool.map(part, genome))
"""


@pytest.fixture
def pooled(tmp_path):
    settings = {"problem__function": "pool.py:f", "problem__bits": 6, "demes__size": 4}
    (tmp_path / "pool.py").write_text(POOL)
    return function_experiment(tmp_path, epochs=1, ga__generations=1, **settings)


def test_a_function_may_end_its_own_children(tmp_path, pooled):
    done = launch(None, "skerry", "run", pooled, cwd=tmp_path)
    assert done.returncode == 0, done.stderr


def test_a_term_that_also_kills_a_functions_pool_still_saves(tmp_path, pooled):
    (tmp_path / "slow").touch()
    with started(None, "skerry", "run", pooled, cwd=tmp_path) as job:
        # A worker that was killed while it waited for a task would keep its pool from ever closing.
        job.wait_for(lambda: len(list(tmp_path.glob("*.waits"))) == 2)
        os.killpg(job.process.pid, signal.SIGTERM)
        assert job.end()[0] == 75


def measured(folder):
    """An experiment whose p takes 73 calls to measure."""
    with_blocks = "\ndef blocks(genome): return 0 * plain(genome) + genome.sum()\n"
    keys = {"problem__blocks": 8, "problem__order": 3, "problem__deterministic": True, "ga__generations": "converge"}
    experiment = function_experiment(folder, preset="converge", problem__function="fitness.py:blocks", **keys)
    with (folder / "fitness.py").open("a") as source:
        source.write(with_blocks)
    return experiment


def test_measuring_p_stops_on_time_and_is_never_repeated(tmp_path):
    experiment = measured(tmp_path)
    skerry.run(experiment, tmp_path / "whole.h5")
    needed = calls(tmp_path)
    (tmp_path / "slow").write_text("0.02")
    for step in range(1, 4):
        assert not skerry.run(experiment, tmp_path / "r.h5", resume=True, time_limit=0).complete
        assert step <= calls(tmp_path) - needed <= 3 * step
    (tmp_path / "slow").unlink()
    assert any(skerry.run(experiment, tmp_path / "r.h5", resume=True, time_limit=0).complete for _ in range(500))
    assert calls(tmp_path) == 2 * needed
    assert_identical(tmp_path / "r.h5", tmp_path / "whole.h5")
    assert not list(tmp_path.glob("r.h5.*"))


@pytest.mark.mpi
@pytest.mark.parametrize(("ranks", "number"), [(None, signal.SIGTERM), (2, signal.SIGUSR1)])
def test_a_signal_to_any_rank_stops_the_measuring_of_p(tmp_path, ranks, number):
    experiment = measured(tmp_path)
    (tmp_path / "slow").write_text("0.2")
    with under_way(tmp_path, 1, ranks, "skerry", "run", experiment) as job:
        job.rank(1).send_signal(number)
        release(tmp_path)
        assert job.end()[0] == 75
    assert calls(tmp_path) < 40


UPGRADED = """
import skerry.version
skerry.version.__version__ = "9.9"
skerry.run("X.toml", "r.h5", resume=True)
"""


def test_a_checkpoint_outlives_an_upgrade_that_keeps_the_state(tmp_path):
    experiment = function_experiment(tmp_path)
    for _ in range(2):
        skerry.run(experiment, tmp_path / "r.h5", resume=True, time_limit=0)
    assert launch(None, sys.executable, "-c", UPGRADED, cwd=tmp_path).returncode == 0
    assert calls(tmp_path) == skerry.show(tmp_path / "r.h5").points[0].evaluations


def test_a_checkpoint_of_another_state_is_not_dropped_in_silence(tmp_path, caplog):
    run_id = skerry.run(RING, tmp_path / "r.h5", time_limit=0).provenance["run_id"]
    (checkpoint,) = tmp_path.glob("r.h5.checkpoints/*")
    checkpoint.rename(checkpoint.with_name(f"{run_id}-0.0.1_0_0_1.npz"))
    assert skerry.run(RING, tmp_path / "r.h5", resume=True).complete
    assert "from a version of skerry with another state" in caplog.text

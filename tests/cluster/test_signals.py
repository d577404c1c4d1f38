"""Runs from the command line, with real signals and real kills."""

import random
import signal
import sys
import time

import pytest
from support.jobs import calls, finished, function_experiment, release, started, under_way
from support.ranks import REFERENCE, assert_identical, launch

import skerry
from skerry.runner.stopping import seconds


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (5, 5),
        ("1e3", 1000),
        ("90m", 5400),
        ("1.5 h", 5400),
        ("2:03", 123),
        ("1-01:00:01", 90001),
        ("1-12", 129_600),
        ("1-12:30", 131_400),
        ("1h30m", 5400),
        ("1d 2h 5s", 93_605),
        ("1:00:00", 3600),
    ],
)
def test_durations(text, expected):
    assert seconds(text, "--time-limit") == expected


@pytest.mark.parametrize("text", ["", "-1", "nan", "soon", "1:2:3:4"])
def test_bad_durations(text):
    with pytest.raises(skerry.InputError, match="--time-limit"):
        seconds(text, "--time-limit")


def expensive(folder, **settings):
    """An experiment of one long epoch, its undisturbed results in whole.h5, and the calls that those took."""
    experiment = function_experiment(folder, epochs=1, ga__generations=400, **settings)
    skerry.run(experiment, folder / "whole.h5")
    needed = calls(folder)
    (folder / "calls").unlink()
    (folder / "slow").write_text("0.02")
    return experiment, needed


def finish(folder):
    (folder / "slow").unlink()
    assert skerry.run(folder / "X.toml", folder / "X.h5", resume=True).complete
    assert_identical(folder / "X.h5", folder / "whole.h5")


@pytest.mark.mpi
def test_each_way_to_stop_saves_and_exits_75(tmp_path):
    experiment, needed = expensive(tmp_path)
    # On 3 ranks the last has no deme, and evaluates for another.
    for ranks, victim, number in [(None, 0, signal.SIGTERM), (None, 0, signal.SIGINT), (3, 2, signal.SIGUSR1)]:
        with under_way(tmp_path, 10, ranks, "skerry", "run", experiment, "--resume", slack=100) as job:
            job.rank(victim).send_signal(number)
            release(tmp_path)
            code, errors = job.end()
        assert (code, errors.count("Go on with --resume")) == (75, 1), errors
    assert launch(2, "skerry", "run", experiment, "--resume", "--time-limit", 0.5, cwd=tmp_path).returncode == 75
    finish(tmp_path)
    assert calls(tmp_path) == needed


@pytest.mark.mpi
def test_a_kill_within_an_expensive_epoch_loses_one_interval_and_no_second_writer_gets_in(tmp_path):
    experiment, needed = expensive(tmp_path, record__history=False)  # A history would make up for lost checkpoints.
    with under_way(tmp_path, 200, 2, "skerry", "run", experiment, "--checkpoint-interval", 0.2) as job:
        with pytest.raises(skerry.InputError, match="another run is writing"):
            skerry.run(experiment, tmp_path / "X.h5", overwrite=True)
        job.rank(0).kill()
        assert job.end()[0] not in (0, 75)
    finish(tmp_path)
    # Two ranks make 20 calls in an interval, and the kill may come while they save the next.
    assert calls(tmp_path) - needed <= 3 * 20


# The command, except that it never begins a batch past some replicate. So it cannot end before it is killed.
UNENDING = """
import sys, time
from skerry.cli.app import main
from skerry.runner.batch_loop import BatchLoop

def run_or_wait(loop, task, *others, run=BatchLoop.run):
    if task.replicates.stop > int(sys.argv[1]):
        time.sleep(3600)
    run(loop, task, *others)

BatchLoop.run = run_or_wait
main(sys.argv[2:])
"""


@pytest.mark.mpi
def test_kills_at_random_moments_while_the_file_is_read(tmp_path):
    draws, path, experiment = random.Random(6), tmp_path / "r.h5", REFERENCE / "ring.toml"
    command = ["run", experiment, "-o", path, "--resume", "--checkpoint-interval", 0.01, "--set", "replicates=6100"]
    for ranks, victim, last in [(2, 1, 2000), (None, 0, 4000), (2, 0, 6000)]:
        before = finished(path)
        with started(ranks, sys.executable, "-c", UNENDING, last, *command) as job:
            process = job.rank(victim)
            job.wait_for(lambda before=before: finished(path) > before)
            time.sleep(draws.uniform(0, 0.03))
            process.suspend()
            assert not skerry.show(path).complete
            assert victim == 0 or "partial" in str(skerry.compare(path))
            process.kill()
            assert job.end()[0] != 0
    skerry.run(experiment, path, resume=True, overrides={"replicates": 6100})
    skerry.run(experiment, tmp_path / "whole.h5", overrides={"replicates": 6100})
    assert_identical(path, tmp_path / "whole.h5")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["r.h5", "whole.h5"]

"""Runs from the command line, with real signals and real kills."""

import random
import signal
import time

import pytest
from support.jobs import calls, finished, function_experiment, started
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


@pytest.fixture
def expensive(tmp_path):
    """An experiment of one long epoch, its undisturbed results in whole.h5, and the calls that those took."""
    experiment = function_experiment(tmp_path, epochs=1, ga__generations=400)
    skerry.run(experiment, tmp_path / "whole.h5")
    needed = calls(tmp_path)
    (tmp_path / "calls").unlink()
    (tmp_path / "slow").write_text("0.02")
    return experiment, needed


def finish(folder):
    (folder / "slow").unlink()
    assert skerry.run(folder / "X.toml", folder / "X.h5", resume=True).complete
    assert_identical(folder / "X.h5", folder / "whole.h5")


@pytest.mark.mpi
def test_each_way_to_stop_saves_and_exits_75(tmp_path, expensive):
    experiment, needed = expensive
    # On 3 ranks the last has no deme, and evaluates for another.
    for ranks, victim, number in [(None, 0, signal.SIGTERM), (None, 0, signal.SIGINT), (3, 2, signal.SIGUSR1)]:
        with started(ranks, "skerry", "run", experiment, "--resume", cwd=tmp_path) as job:
            job.wait_for_rise(lambda: calls(tmp_path), 10)
            job.rank(victim).send_signal(number)
            code, errors = job.end()
        assert (code, errors.count("Go on with --resume")) == (75, 1), errors
    assert launch(2, "skerry", "run", experiment, "--resume", "--time-limit", 0.5, cwd=tmp_path).returncode == 75
    finish(tmp_path)
    assert calls(tmp_path) == needed


@pytest.mark.mpi
def test_a_kill_within_an_expensive_epoch_loses_one_interval_and_no_second_writer_gets_in(tmp_path, expensive):
    experiment, needed = expensive
    with started(2, "skerry", "run", experiment, "--checkpoint-interval", 0.2, cwd=tmp_path) as job:
        job.wait_for(lambda: calls(tmp_path))
        with pytest.raises(skerry.InputError, match="another run is writing"):
            skerry.run(experiment, tmp_path / "X.h5", overwrite=True)
        job.wait_for(lambda: calls(tmp_path) > 200)
        (checkpoint,) = job.wait_for(lambda: list(tmp_path.glob("X.h5.checkpoints/*.npz")))
        job.wait_for_rise(lambda: checkpoint.stat().st_mtime_ns)
        job.rank(0).kill()
        assert job.end()[0] not in (0, 75)
    finish(tmp_path)
    # Two ranks make 20 calls in an interval, and a slow disk may be two checkpoints behind.
    assert calls(tmp_path) - needed <= 3 * 20


@pytest.mark.mpi
def test_kills_at_random_moments_while_the_file_is_read(tmp_path):
    probability, path, experiment = random.Random(6), tmp_path / "r.h5", REFERENCE / "ring.toml"
    options = ["-o", path, "--resume", "--checkpoint-interval", 0.01, "--set", "replicates=16000"]
    for ranks, victim in [(2, 1), (None, 0), (2, 0)]:
        with started(ranks, "skerry", "run", experiment, *options) as job:
            process = job.rank(victim)
            job.wait_for_rise(lambda: finished(path))
            time.sleep(probability.uniform(0, 0.03))
            process.suspend()
            assert not skerry.show(path).complete
            assert victim == 0 or "partial" in str(skerry.compare(path))
            process.kill()
            assert job.end()[0] != 0
    assert 0 < finished(path) < 16000
    skerry.run(experiment, path, resume=True, overrides={"replicates": 16000})
    skerry.run(experiment, tmp_path / "whole.h5", overrides={"replicates": 16000})
    assert_identical(path, tmp_path / "whole.h5")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["r.h5", "whole.h5"]

import json
import time

import psutil
import pytest
from support.jobs import calls, function_experiment
from support.ranks import REFERENCE

import skerry
from skerry.cli.app import main
from skerry.errors import FitnessError


@pytest.fixture
def patient(monkeypatch):
    """No pilot is ended because a busy machine has held it up."""
    monkeypatch.setattr("skerry.runner.estimate._PATIENCE", 1000)


def test_a_dry_run_writes_nothing_and_knows_the_files_size(tmp_path, monkeypatch, capsys, patient):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["run", str(REFERENCE / "ring.toml"), "--dry-run", "--json", "--part", "2/10", "--ranks", "4"])
    printed = json.loads(capsys.readouterr().out)
    assert not list(tmp_path.iterdir())
    skerry.run(REFERENCE / "ring.toml", "r.h5", part="2/10")
    assert printed["file_bytes"] == pytest.approx((tmp_path / "r.h5").stat().st_size, rel=0.05)
    assert (printed["points"][0]["replicates"], printed["upper_bound"], printed["ranks"]) == (200, False, 4)
    assert printed["core_hours"] > 0
    assert skerry.estimate(REFERENCE / "ring.toml", "r.h5", part="2/10", resume=True).core_hours == 0


@pytest.mark.parametrize(("stop", "evaluations"), [({}, 16 * 2001), ({"stop__evaluations": 1600}, 16 * 101)])
def test_an_expensive_function_is_timed_from_a_few_calls(tmp_path, patient, stop, evaluations):
    experiment = function_experiment(tmp_path, epochs=200, replicates=3, **stop)
    (tmp_path / "slow").write_text("0.1")
    start = time.monotonic()
    estimate = skerry.estimate(experiment, seconds=0.6)
    longest = (time.monotonic() - start) / calls(tmp_path)
    assert calls(tmp_path) <= 7
    # A sleep may overrun, but is never short. A busy machine may get through only one call.
    assert 0.1 <= 3600 * estimate.core_hours / (3 * evaluations) <= longest
    assert estimate.upper_bound
    assert "at most" in str(estimate)


def test_an_endless_evaluation_is_ended(tmp_path):
    experiment, before = function_experiment(tmp_path), psutil.Process().children()
    (tmp_path / "slow").write_text("3600")
    estimate = skerry.estimate(experiment, seconds=0.1)
    assert estimate.core_hours is None
    assert set(psutil.Process().children()) <= set(before)
    assert "too long for a pilot" in estimate.to_json()["reason"]


def test_a_faulty_function_is_found(tmp_path, patient):
    experiment = function_experiment(tmp_path)
    (tmp_path / "slow").write_text("not a number")
    with pytest.raises(FitnessError, match="ValueError"):
        skerry.estimate(experiment)


def test_a_large_sweep_is_sampled(patient):
    sweep = {"sweep.demes.size": list(range(20, 220, 2)), "replicates": 2}
    points = skerry.estimate(REFERENCE / "ring.toml", overrides=sweep, seconds=0.5).points
    assert 0 < sum(point.timed for point in points) <= 24
    assert all(point.core_hours > 0 for point in points)

"""A run that is stopped at any moment, and resumed on any ranks, ends as an undisturbed one does."""

import json
import shutil
import sys

import pytest
from support.jobs import calls, finished, function_experiment
from support.ranks import assert_identical, datasets, launch

import skerry

TRAP = {"seed": 3, "replicates": 6, "epochs": 5, "problem": {"kind": "trap", "blocks": 6, "order": 4}, "demes.count": 4}
SEARCH = {**TRAP, "preset": "search", "ga.kind": "genetic", "demes.size": 6, "ga.generations": 1, "epochs": 1000}
CASES = {
    "trap": TRAP,
    "walk": {**TRAP, "ga.kind": "walk"},
    "random edges": {**TRAP, "preset": "agents", "migration.edge_probability": 0.5, "record.emigrants": True},
    "early ends": {**SEARCH, "stop.stagnation": 2},
    "sweep": {**TRAP, "epochs": 2, "sweep": {"demes.count": [1, 2, 5]}},
}
STEPS = """
import json, sys, skerry
for name, source in json.loads(sys.argv[1]).items():
    for _ in range(int(sys.argv[2])):
        skerry.run(source, name + ".h5", resume=True, time_limit=0)
"""


def step(source, path, **options):
    """With no time at all, a run does one slice of work and saves."""
    with skerry.run(source, path, resume=True, time_limit=0, **options) as results:
        return results.complete


def steps_to_end(source, path, **options):
    return next(count for count in range(1, 500) if step(source, path, **options))


def assert_as_undisturbed(source, path, **options):
    skerry.run(source, whole := path.with_name("whole.h5"), overwrite=True, **options)
    assert_identical(path, whole)
    assert not list(path.parent.glob(f"{path.name}.*"))


@pytest.mark.parametrize("case", CASES)
def test_a_stop_after_every_epoch_changes_nothing(tmp_path, whole_epochs, case):
    assert steps_to_end(CASES[case], tmp_path / "r.h5") > 3
    assert_as_undisturbed(CASES[case], tmp_path / "r.h5")


@pytest.mark.mpi
def test_the_ranks_may_change_at_every_resume(tmp_path):
    cases = {**CASES, "noisy": str(function_experiment(tmp_path, epochs=8, problem__function="fitness.py:noisy"))}
    for name, source in cases.items():
        step(source, tmp_path / f"{name}.h5")
    for ranks, count in [(3, 2), (2, 1)]:
        done = launch(ranks, sys.executable, "-c", STEPS, json.dumps(cases), count, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    for name, source in cases.items():
        assert list(tmp_path.glob(f"{name}.h5.checkpoints/*"))
        skerry.run(source, tmp_path / f"{name}.h5", resume=True)
        assert_as_undisturbed(source, tmp_path / f"{name}.h5")


@pytest.mark.parametrize(
    "settings", [{}, {"problem__deterministic": True}, {"problem__function": "fitness.py:noisy"}], ids=str
)
def test_a_stop_in_the_middle_of_an_epoch_repeats_no_call(tmp_path, settings):
    experiment = function_experiment(tmp_path, epochs=1, ga__generations=4, **settings)
    skerry.run(experiment, tmp_path / "whole.h5")
    needed = calls(tmp_path)
    (tmp_path / "slow").write_text("0.02")
    for _ in range(200):  # A step makes up to three calls, and fewer on a busy machine.
        assert not step(experiment, tmp_path / "r.h5")
        if calls(tmp_path) - needed >= 30:
            break
    assert 30 <= calls(tmp_path) - needed < needed  # Past the first populations, and so within the one epoch.
    (tmp_path / "slow").unlink()
    skerry.run(experiment, tmp_path / "r.h5", resume=True)
    assert calls(tmp_path) == 2 * needed
    assert_identical(tmp_path / "r.h5", tmp_path / "whole.h5")


def test_the_epoch_axis_grows_across_stops_and_keeps_the_files_mode(tmp_path, whole_epochs):
    source, path = {**SEARCH, "replicates": 3, "stop.stagnation": 64, "ga.restart": 0}, tmp_path / "r.h5"
    step(source, path)
    path.chmod(0o600)
    assert not any(step(source, path) for _ in range(66))
    assert skerry.open_results(path).points[0]["epochs_run"].max() > 64
    skerry.run(source, path, resume=True)
    assert_as_undisturbed(source, path)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("case", ["trap", "early ends"])
@pytest.mark.parametrize("stops", [3, 100])
def test_replicates_can_be_added_to_a_partial_or_a_complete_file(tmp_path, case, stops):
    any(step(CASES[case], tmp_path / "r.h5") for _ in range(stops))
    assert skerry.run(CASES[case], tmp_path / "r.h5", resume=True, overrides={"replicates": 40}).complete
    assert_as_undisturbed(CASES[case], tmp_path / "r.h5", overrides={"replicates": 40})


def test_a_drawn_seed_is_kept(tmp_path):
    unseeded = {key: value for key, value in TRAP.items() if key != "seed"}
    steps_to_end(unseeded, tmp_path / "r.h5")
    seed = skerry.open_results(tmp_path / "r.h5").provenance["seed"]
    assert_as_undisturbed({**TRAP, "seed": seed}, tmp_path / "r.h5")


def test_a_complete_file_is_not_touched(tmp_path):
    skerry.run(TRAP, path := tmp_path / "r.h5", resume=True)
    before = path.read_bytes(), path.stat().st_mtime_ns
    assert skerry.run(TRAP, path, resume=True).complete
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before


@pytest.mark.parametrize("mishap", ["damaged checkpoint", "lost checkpoint", "older results", "another run's"])
def test_a_checkpoint_that_cannot_be_trusted_only_costs_time(tmp_path, mishap):
    step(TRAP, path := tmp_path / "r.h5")
    backup = path.read_bytes()
    for _ in range(3):
        step(TRAP, path)
    (checkpoint,) = tmp_path.glob("r.h5.checkpoints/*")
    source = {**TRAP, "seed": 4} if mishap == "another run's" else TRAP
    if mishap == "damaged checkpoint":
        checkpoint.write_bytes(checkpoint.read_bytes().replace(bytes(8), b"\1" * 8, 20))
    elif mishap == "older results":
        path.write_bytes(backup)
    else:
        (checkpoint if mishap == "lost checkpoint" else path).unlink()
    skerry.run(source, path, resume=True)
    assert_as_undisturbed(source, path)


def test_a_replicate_that_finished_after_the_checkpoint_stays_whole(tmp_path):
    """As after a kill: the file is ahead of the checkpoint, from which its batch runs again."""
    source, path, folder = CASES["early ends"], tmp_path / "r.h5", tmp_path / "r.h5.checkpoints"
    step(source, path)
    shutil.copytree(folder, tmp_path / "early")
    while not finished(path):
        assert not step(source, path)
    shutil.rmtree(folder)
    shutil.copytree(tmp_path / "early", folder)
    before = datasets(path)
    step(source, path)
    done = before["0/finished"] == 1
    for name in ("0/epochs_run", "0/stop_reason", "0/best_ever_fitness"):
        assert (datasets(path)[name][done] == before[name][done]).all()
    skerry.run(source, path, resume=True)
    assert_as_undisturbed(source, path)

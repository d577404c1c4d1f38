"""A run that is given wider limits or more points ends as one that had them from the start, and repeats no work."""

import shutil
import sys
import tomllib
from pathlib import Path

import h5py
import numpy as np
import pytest
from support.jobs import calls, calls_kept, function_experiment, under_way
from support.ranks import assert_identical, datasets, launch

import skerry
from skerry.demes import conversion
from skerry.errors import InputError
from skerry.records import capacity
from skerry.records.writer import Writer
from skerry.runner import extending

GA = {"seed": 3, "replicates": 6, "epochs": 4, "preset": "classic", "demes.count": 3, "demes.size": 6}
GA |= {"ga.generations": 2}
TRAP = GA | {"problem.kind": "trap", "problem.blocks": 6, "problem.order": 4}
ONES = GA | {"problem.kind": "onemax", "problem.bits": 30, "epochs": 100}
CONVERGING = {key: value for key, value in TRAP.items() if not key.startswith(("ga.", "preset"))}
EXTENSIONS = {
    "epochs": (TRAP, {"epochs": 9}),
    "past the first allocation": (TRAP | {"stop.stagnation": 60}, {"epochs": 90}),
    "generations": (TRAP | {"record.generations": True, "stop.stagnation": 2}, {"epochs": 9}),
    "sampled generations": (TRAP | {"record.generations": True, "ga.generations": 200}, {"epochs": 11}),
    "modelled": (CONVERGING | {"epochs": 3}, {"epochs": 9, "replicates": 9}),
    "random edges": (TRAP | {"preset": "agents", "migration.edge_probability": 0.5}, {"epochs": 9}),
    "delay": (TRAP | {"migration.delay": 2, "record.emigrants": True, "ga.restart": 2}, {"epochs": 9}),
    "target on its way": (ONES | {"migration.delay": 3, "problem.target": 24, "epochs": 4}, {"epochs": 9}),
    "budget": (ONES | {"stop.evaluations": 200, "problem.target": 27}, {"stop.evaluations": 500}),
    "no budget": (ONES | {"stop.evaluations": 200, "epochs": 12}, {"stop.evaluations": None}),
    "target": (ONES | {"problem.target": 24, "stop.evaluations": 500}, {"problem.target": 28}),
    "target by generation": (ONES | {"problem.target": 22, "record.generations": True}, {"problem.target": 28}),
    "target under a delay": (ONES | {"problem.target": 22, "migration.delay": 2}, {"problem.target": 28}),
    "no target": (ONES | {"problem.target": 24, "epochs": 12}, {"problem.target": None}),
    "first target": (ONES | {"epochs": 2}, {"problem.target": 29, "epochs": 50}),
    "stagnation": (ONES | {"stop.stagnation": 1}, {"stop.stagnation": 3}),
    "first stagnation": (ONES | {"epochs": 2}, {"stop.stagnation": 3, "epochs": 50}),
    "points": (TRAP | {"sweep.demes.size": [6, 10]}, {"sweep.demes.size": [4, 10, 8, 6], "epochs": 5}),
    "a swept key": (TRAP, {"sweep.ga.elites": [0, 1, 2], "sweep.problem.order": [3, 4]}),
    "a swept limit": (TRAP | {"sweep.epochs": [6, 2]}, {"sweep.epochs": [3, 1, 7]}),
}


@pytest.fixture
def endings_of_brief_runs(monkeypatch):
    monkeypatch.setattr(capacity, "GENERATIONS_FOR_AN_ENDING", 0)
    monkeypatch.setattr(conversion, "_LEAST_WORK", {"other": 0})


def assert_as_from_the_start(source, path, **options):
    skerry.run(source, whole := path.with_name("whole.h5"), overwrite=True, **options).close()
    assert_identical(path, whole)
    with skerry.open_results(path) as ours, skerry.open_results(whole) as theirs:
        assert ours.complete
        assert (ours.experiment, ours.overrides, ours.swept) == (theirs.experiment, theirs.overrides, theirs.swept)
    assert not list(path.parent.glob(f"{path.name}.*"))


@pytest.mark.parametrize("stops", [3, None])
@pytest.mark.parametrize("case", EXTENSIONS)
def test_an_extended_run_is_as_from_the_start(tmp_path, endings_of_brief_runs, case, stops):
    (source, more), path = EXTENSIONS[case], tmp_path / "r.h5"
    for _ in range(min(stops, source["epochs"] - 1) if stops else 1):
        skerry.run(source, path, resume=True, time_limit=stops and 0).close()
    skerry.run(source, path, overrides=more, resume=True, time_limit=0).close()
    skerry.run(source, path, overrides=more, resume=True).close()
    assert_as_from_the_start(source, path, overrides=more)


@pytest.mark.parametrize("case", ["generations", "modelled", "target on its way", "target"])
def test_replicates_without_endings_run_again(tmp_path, case):
    (source, more), path = EXTENSIONS[case], tmp_path / "r.h5"
    assert not skerry.run(source, path).points[0].has_endings
    skerry.run(source, path, overrides=more, resume=True).close()
    assert_as_from_the_start(source, path, overrides=more)


def distance(x):
    return float(np.abs(x - np.arange(len(x))).sum())


NK = {"problem.kind": "nk", "problem.bits": 40, "problem.k": 3}
REALS = {"problem.function": distance, "problem.variables": [(-9.0, 9.0)] * 4, "problem.goal": "min"}
ALGORITHMS = {
    "gomea": NK,
    "hill-climb": NK,
    "anneal": {"problem.kind": "maxcut", "problem.file": str(Path(__file__).parents[1] / "pinned" / "maxcut.txt")},
    "cma-es": REALS,
    "de": REALS,
    "memetic": {"problem.function": distance, "problem.permutation": 14, "problem.goal": "min"},
}


@pytest.mark.parametrize("kind", ALGORITHMS)
def test_a_deme_that_stopped_at_its_target_goes_on_in_the_same_epoch(tmp_path, endings_of_brief_runs, kind):
    assert {*ALGORITHMS, "genetic"} == set(extending._PAUSE_AT_TARGET)
    source = {"seed": 1, "replicates": 3, "epochs": 3, "demes.count": 2, "ga.kind": kind, "ga.generations": 20}
    source |= ALGORITHMS[kind] | {"record.generations": True}
    best = skerry.run(source).points[0]["generation_best"][0]
    with skerry.run(source | {"problem.target": best[6]}, path := tmp_path / "r.h5") as results:
        assert (results.points[0]["generations"][0] % 20).any()
    skerry.run(source, path, resume=True).close()
    assert_as_from_the_start(source, path)


def test_a_long_run_of_a_built_in_problem_goes_on_from_its_end(tmp_path, whole_epochs):
    source, path = TRAP | {"epochs": 30, "ga.generations": 500, "replicates": 2}, tmp_path / "r.h5"
    skerry.run(source, path).close()
    with skerry.run(source | {"epochs": 90}, path, resume=True, time_limit=0) as results:
        assert 30 <= results.points[0]["epochs_run"].min() < 90


def test_a_sample_that_is_no_longer_brief_gains_its_improvements(tmp_path, monkeypatch):
    monkeypatch.setattr(capacity, "_MANY_REPLICATES", 2)
    monkeypatch.setattr(capacity, "_BRIEF_EVALUATIONS", 100)
    path = tmp_path / "r.h5"
    assert "total_evaluations" not in skerry.run(TRAP, path).points[0]
    assert "total_evaluations" in skerry.run(TRAP | {"epochs": 9}, path, resume=True).points[0]
    assert_as_from_the_start(TRAP | {"epochs": 9}, path)


def counted(folder, **keywords):
    """A search, and the calls that it made."""
    has_front = "goal" in keywords

    def function(x):
        with (folder / "calls").open("a") as log:
            log.write("x")
        value = float(x @ np.arange(len(x)))
        return (value, float(x.sum())) if has_front else value

    before = calls(folder)
    found = skerry.optimize(function, **{"seed": 1, "output": folder / "r.h5", "resume": True} | keywords)
    return found, calls(folder) - before


DICE = [{"type": "int", "low": 0, "high": 5}] * 2
SPACES = {
    "bits": {"bits": 60},
    "reals": {"variables": [(-1.0, 1.0)] * 4},
    "front": {"bits": 20, "goal": ["max", "min"]},
    "cached": {"bits": 60, "deterministic": True, "settings": {"ga.kind": "genetic", "migration.delay": 1}},
}


@pytest.mark.parametrize("space", SPACES)
def test_a_larger_budget_makes_only_the_further_calls(tmp_path, space):
    keywords = SPACES[space] | {"settings": SPACES[space].get("settings", {}) | {"record.history": space == "cached"}}
    spent = 0
    for budget in (3, 400, 800, 800):
        found, made = counted(tmp_path, budget=budget, **keywords)
        assert (found.evaluations, found.stop_reason, made) == (budget, "evaluations", budget - spent)
        spent = budget
    pinned = {key: value for key, value in found.summary.settings.items() if not key.startswith("problem.")}
    whole, _ = counted(tmp_path, **keywords | {"output": tmp_path / "whole.h5", "settings": pinned})
    assert whole.summary.settings == found.summary.settings
    ours, theirs = datasets(tmp_path / "r.h5"), datasets(tmp_path / "whole.h5")
    assert [name for name, values in theirs.items() if values.ndim and values.tobytes() != ours[name].tobytes()] == []


def test_two_budgets_that_end_in_one_epoch_cut_it_as_the_larger_would(tmp_path):
    experiment = function_experiment(tmp_path, demes__count=3, demes__size=[3, 9, 5], ga__generations=30)
    for budget in (4, 5, 70, 71, 74, 130):
        skerry.run(experiment, tmp_path / "r.h5", overrides={"stop.evaluations": budget}, resume=True).close()
        assert_as_from_the_start(experiment, tmp_path / "r.h5", overrides={"stop.evaluations": budget})


def test_the_run_keeps_its_sizes_but_no_default_limit_stops_it_short(tmp_path):
    first, _ = counted(tmp_path, variables=DICE)
    assert first.stop_reason == "stagnation"
    budget = first.evaluations + 1000
    second, made = counted(tmp_path, variables=DICE, budget=budget)
    assert (second.evaluations, made, second.summary.point.stagnation) == (budget, 1000, None)

    path = tmp_path / "reals.h5"
    small, _ = counted(tmp_path, variables=[(-1.0, 1.0)] * 4, budget=20, output=path)
    large, made = counted(tmp_path, variables=[(-1.0, 1.0)] * 4, budget=3000, output=path)
    assert (large.stop_reason, made) == ("evaluations", 2980)
    assert large.summary.settings["demes.size"] == small.summary.settings["demes.size"]


def test_without_its_budget_a_search_ends_when_it_stagnates(tmp_path):
    counted(tmp_path, variables=DICE, budget=30)
    found, made = counted(tmp_path, variables=DICE)
    assert (found.stop_reason, made) == ("stagnation", found.evaluations - 30)


def test_a_first_budget_caps_the_epoch_under_way(tmp_path):
    experiment = function_experiment(tmp_path, ga__generations=100)
    (tmp_path / "slow").write_text("0.005")
    while calls(tmp_path) < 30:
        skerry.run(experiment, tmp_path / "r.h5", resume=True, time_limit=0).close()
    (tmp_path / "slow").unlink()
    skerry.run(experiment, tmp_path / "r.h5", resume=True, overrides={"stop.evaluations": 200}).close()
    assert calls(tmp_path) == 200


@pytest.mark.parametrize("mishap", ["another version", "damage"])
def test_without_a_usable_ending_the_history_answers(tmp_path, monkeypatch, mishap):
    experiment, path = function_experiment(tmp_path), tmp_path / "r.h5"
    skerry.run(experiment, path).close()
    if mishap == "damage":
        with h5py.File(path, "r+") as file:
            file["_endings/0"][-5] ^= 1
    else:
        monkeypatch.setattr(extending, "STATE_VERSION", "0")
    with skerry.run(experiment, path, overrides={"epochs": 3}, resume=True) as results:
        assert calls(tmp_path) == results.points[0]["evaluations"].sum()
    assert_as_from_the_start(experiment, path, overrides={"epochs": 3})


def test_a_new_point_does_not_study_its_function_again(tmp_path):
    settings = {"preset": "agents", "problem__bits": 3, "problem__deterministic": True, "ga__generations": 1}
    experiment, path = function_experiment(tmp_path, demes__size=2, **settings), tmp_path / "r.h5"
    assert skerry.show(skerry.run(experiment, path)).points[0].calls_before_run == 8
    more = {"sweep.demes.size": [2, 3], "sweep.problem.bits": [3, 2]}
    with skerry.run(experiment, path, overrides=more, resume=True) as results:
        points = skerry.show(results).points
        assert [point.calls_before_run for point in points] == [8, 4, 0, 0]
        assert calls(tmp_path) == sum(point.calls_before_run + point.evaluations for point in points)
    assert_as_from_the_start(experiment, path, overrides=more)


@pytest.mark.parametrize("attempt", [skerry.run, skerry.estimate])
@pytest.mark.parametrize(
    ("less", "message"),
    [
        ({"epochs": 50}, "epochs = 50: .* was run with 100, and a resume can only go further"),
        ({"stop.evaluations": 499}, "stop.evaluations = 499: .* was run with 500"),
        ({"problem.target": 27}, "problem.target = 27.*: .* was run with 28"),
        ({"stop.stagnation": 2}, "stop.stagnation = 2: .* too far"),
        ({"sweep.demes.size": [6, 8]}, r"lacks \(point 1: demes.size = 7\)"),
        ({"demes.size": 7}, r"lacks \(point 0: demes.size = 6\)"),
        ({"sweep.demes.size": [5, 6, 7], "demes.count": 2}, "demes.count = 2: .* was run with 3"),
    ],
)
def test_less_is_refused_and_nothing_is_lost(tmp_path, attempt, less, message):
    source = ONES | {"problem.target": 28, "stop.evaluations": 500, "sweep.demes.size": [6, 7]}
    skerry.run(source, path := tmp_path / "r.h5").close()
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        attempt(source, path, overrides=less, resume=True)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_a_dry_run_counts_the_replicates_that_go_on(tmp_path):
    source, more = EXTENSIONS["target"]
    reached = (skerry.run(source, path := tmp_path / "r.h5").points[0]["stop_reason"] == b"target").sum()
    estimate = skerry.estimate(source, path, overrides=more | {"sweep.ga.elites": [0, 1]}, resume=True, seconds=0.01)
    assert [point.replicates for point in estimate.points] == [6, reached]


def test_parts_are_extended_and_a_merged_file_goes_on_from_their_endings(tmp_path):
    experiment = function_experiment(tmp_path, replicates=3, record__history=False)
    parts = [tmp_path / "1.h5", tmp_path / "2.h5"]
    for more in ({}, {"epochs": 3, "sweep.demes.size": [8, 6]}):
        for number, part in enumerate(parts, 1):
            skerry.run(experiment, part, part=(number, 2), overrides=more, resume=True).close()
    with pytest.raises(InputError, match="would change which replicates"):
        skerry.run(experiment, parts[0], part="1/2", overrides=more | {"sweep.demes.size": [4, 8, 6]}, resume=True)
    skerry.merge(parts, path := tmp_path / "r.h5").close()
    with skerry.run(experiment, path, overrides=more | {"epochs": 4}, resume=True) as results:
        assert calls(tmp_path) == sum(record["evaluations"].sum() for record in results.points)
    assert_as_from_the_start(experiment, path, overrides=more | {"epochs": 4})


def test_a_file_of_the_first_release_is_extended(tmp_path):
    fixture = Path(__file__).parents[1] / "fixtures" / "format-1.h5"
    source = tomllib.loads(fixture.with_suffix(".toml").read_text())
    source["epochs"] = 5
    source["sweep"]["cases"][2]["stop.stagnation"] = 9
    source["sweep"]["cases"].insert(0, {"demes.size": 10})
    with skerry.run(source, shutil.copy(fixture, tmp_path), resume=True) as results:
        assert ["total_evaluations" in record for record in results.points] == [True, False, False, False]
        for record, old in zip(results.points[1:], skerry.open_results(fixture).points, strict=True):
            assert (record["best_genome"][:, :3] == old["best_genome"][:, :3]).all()
            goes_on = np.isin(old["stop_reason"], [b"epochs", b"stagnation"])
            assert ((record["epochs_run"] > old["epochs_run"]) == goes_on).all()
        assert all(point["audit"]["verdict"] == "agrees" for point in skerry.compare(results).to_json()["points"])


def test_a_failure_just_before_the_new_file_leaves_the_old_run_whole(tmp_path, monkeypatch):
    experiment, path = function_experiment(tmp_path, record__history=False), tmp_path / "r.h5"
    skerry.run(experiment, path).close()
    before = datasets(path)
    with monkeypatch.context() as patch:
        patch.setattr(Writer, "rewrite", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            skerry.run(experiment, path, overrides={"epochs": 3}, resume=True)
    assert all(values.tobytes() == before[name].tobytes() for name, values in datasets(path).items())
    with skerry.run(experiment, path, overrides={"epochs": 4}, resume=True) as results:
        assert calls(tmp_path) == results.points[0]["evaluations"].sum()
    assert not list(tmp_path.glob("r.h5.*"))


@pytest.mark.mpi
def test_an_extension_on_other_ranks_survives_kills(tmp_path):
    experiment = function_experiment(tmp_path, demes__count=3, replicates=2, epochs=9, stop__evaluations=100)
    path = tmp_path / "r.h5"
    command = ["skerry", "run", experiment, "-o", path, "--resume"]
    assert launch(3, *command).returncode == 0
    more = {"stop.evaluations": 300, "sweep.demes.size": [6, 8]}
    command += [f"--set={key}={value}" for key, value in more.items()]
    (tmp_path / "slow").write_text("0.005")
    for ranks in (None, 3):
        enough = calls_kept(path) + 100
        with under_way(tmp_path, 150, ranks, *command, slack=250) as job:
            job.wait_for(lambda enough=enough: calls_kept(path) >= enough)
    lost = calls(tmp_path) - calls_kept(path)
    (tmp_path / "slow").unlink()
    with skerry.run(experiment, path, overrides=more, resume=True) as results:
        assert [len(record.history()) for record in results.points] == [600, 600]
    assert calls(tmp_path) == 1200 + lost
    compared = skerry.compare(path, replay=experiment, audit_time=1).to_json()
    assert [point["audit"]["verdict"] for point in compared["points"]] == ["agrees"] * 2
    assert_as_from_the_start(experiment, path, overrides=more)

"""NSGA-II on islands: the front that it finds, where that is shown, and that nothing but the seed decides it."""

import json

import moocore
import numba
import numpy as np
import pytest
from support import pinned
from support.front_runs import BOWL, EXPERIMENTS, bowl, ends
from support.ranks import assert_identical

import skerry
from skerry.islands import archipelago

DIGESTS = {"numbers": "fa26e4de26c2", "bits": "366b77d0ccce", "orders": "0f97e56563d2"}
_BRIEF = {"stop.stagnation": 8, "ga.generations": 2, "demes.size": 20}
UNIT = [(0.0, 1.0)] * 3


def digest(source):
    return pinned.digest(source, ("front_objectives", "front_genome", "best_fitness", "evaluations"))


def solve(function=bowl, goal=("min", "max"), **options):
    return skerry.optimize(function, variables=UNIT, goal=list(goal), seed=1, **options)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_results_are_pinned_however_often_the_demes_pause(name, monkeypatch):
    assert digest(EXPERIMENTS[name]) == DIGESTS[name]
    monkeypatch.setattr(archipelago, "SLICE_SECONDS", 0)
    assert digest(EXPERIMENTS[name]) == DIGESTS[name]


def test_merged_parts_are_the_whole(tmp_path):
    parts = [skerry.run(EXPERIMENTS["orders"], tmp_path / f"{i}.h5", part=f"{i}/3").path for i in (1, 2, 3)]
    assert sorted(len(skerry.show(part).points[0].front.hypervolumes) for part in parts) == [0, 1, 1]
    skerry.merge(parts, tmp_path / "merged.h5")
    skerry.run(EXPERIMENTS["orders"], tmp_path / "whole.h5")
    assert_identical(tmp_path / "merged.h5", tmp_path / "whole.h5")


def test_plain_vectorized_and_compiled_functions_give_the_same_run():
    @numba.njit
    def compiled(x):
        height = (x[1] - 0.5) * (x[1] - 0.5) + (x[2] - 0.5) * (x[2] - 0.5)
        return x[0] + height, x[0] - height

    forms = [{}, {"problem.vectorized": True}, {"problem.function": compiled}]
    assert len({digest(EXPERIMENTS["numbers"] | form) for form in forms}) == 1


def test_a_run_with_no_budget_ends_on_the_front():
    found = solve(vectorized=True)
    assert found.stop_reason == "stagnation"
    assert np.array_equal(bowl(np.array(found.solutions)), found.front)
    assert (found.front[:, 0] - found.front[:, 1]).mean() < 1e-3
    assert np.diff([0, *found.front[:, 0], 1]).max() < 0.02
    assert found.best_fitness == found.front[0, 0]


def test_a_front_that_gains_in_its_last_objective_alone_has_not_stagnated():
    found = skerry.optimize(lambda x: (0, x.sum()), 60, goal=["max", "max"], seed=1, settings=_BRIEF)
    assert found.stop_reason == "stagnation"
    assert found.front.tolist() == [[0, 60]]
    assert found.solutions.tolist() == [[1] * 60]


def test_the_front_is_what_nothing_dominates_in_the_last_populations():
    record = skerry.run(EXPERIMENTS["numbers"] | {"record.populations": True}).points[0]
    for row, size in enumerate(record["front_size"]):
        demes = zip(record["population"][row, -1], record.point.sizes, strict=True)
        objectives = bowl(np.concatenate([population[:count] for population, count in demes]))
        expected = np.unique(moocore.filter_dominated(objectives, maximise=[False, True]), axis=0)
        assert size > record.point.sizes.max()
        assert np.array_equal(record["front_objectives"][row, :size], expected)


def test_a_small_front_is_found_whole():
    found = skerry.optimize(ends, 10, goal=["max", "max"], budget=4000, seed=1)
    assert found.front.tolist() == [[10 - i, i] for i in range(11)]


def test_a_front_is_bounded():
    found = solve(lambda x: x[:, [0, 0]], vectorized=True, settings={"demes.count": 25, "epochs": 1})
    assert len(found.front) == 1000
    assert np.diff([0, *found.front[:, 0], 1]).max() < 0.01


@pytest.mark.parametrize("immigration", ["common-selection", "replace-worst", "replace-random"])
def test_immigrants_join_the_front_of_their_new_deme(immigration):
    source = EXPERIMENTS["bits"] | {"ga.mutation_rate": 0, "ga.crossover": "none", "migration.topology": None}
    source |= {"demes.initial": [["1" * 12] * 9] + [["0" * 12] * 9] * 2, "migration.edges": [[0, 1]]}
    record = skerry.run(source | {"migration.immigration": immigration}).points[0]
    assert record["best_fitness"][0, -1].tolist() == [12, 12, 0]


def test_constraints_and_infinite_objectives_keep_solutions_off_the_front():
    found = solve(lambda x: (x[0], x[0] if x[0] < 0.8 else -np.inf), constraints=lambda x: 0.3 - x[0], budget=1500)
    assert 0.3 <= found.front.min() < 0.31
    assert 0.79 < found.front.max() < 0.8


@pytest.mark.parametrize("options", [{"constraints": lambda x: 1 + x[0]}, {"function": lambda x: (x[0], -np.inf)}])
def test_a_run_that_finds_nothing_feasible_says_so(options, tmp_path):
    found = solve(**options, settings=_BRIEF, output=tmp_path / "r.h5")
    assert (found.feasible, found.front.shape, found.solutions, found.stop_reason) == (False, (0, 2), [], "stagnation")
    assert "No feasible solution was found" in str(found)
    assert skerry.plot(tmp_path / "r.h5").name == "fitness-by-deme"


@pytest.mark.parametrize(("budget", "demes"), [(50, 1), (777, 1), (3001, 3), (20_001, 1)])
def test_a_budget_is_spent_exactly(budget, demes):
    found = solve(budget=budget, vectorized=True, settings={"demes.count": demes})
    assert found.evaluations == budget


@pytest.mark.parametrize("preset", ["search", "classic", "converge", "agents"])
def test_it_is_the_default_under_every_preset(preset):
    assert skerry.load(BOWL | {"preset": preset}).points[0].kind == "nsga2"


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("problem.target", 1),
        ("ga.kind", "genetic"),
        ("ga.restart", 5),
        ("ga.elites", 1),
        ("ga.survivors", "generational"),
        ("ga.generations", "converge"),
        ("ga.selection", "proportional"),
        ("migration.immigration", "replace-if-better"),
        ("demes.size", 20_000),
    ],
)
def test_what_makes_no_sense_for_a_front_is_refused(key, value):
    with pytest.raises(skerry.InputError, match=key):
        skerry.load(BOWL | {key: value})


@pytest.mark.parametrize("name", ["bits", "orders"])
def test_every_reader_works_or_refuses(name, cli):
    results = skerry.run(EXPERIMENTS[name], "r.h5")
    goals = results.points[0].point.problem.objectives
    front = json.loads(cli("show", "r.h5", "--json")[1])["points"][0]["front"]
    volume = moocore.hypervolume(front["objectives"], ref=front["reference"], maximise=[g == "max" for g in goals])
    assert front["hypervolume"] == max(front["hypervolumes"]) == pytest.approx(volume)
    assert f"Hypervolume: {volume:.6g}" in cli("show", "r.h5")[1]
    assert "mean_hypervolume" in cli("show", "r.h5", "--csv", "--by-point")[1]
    assert cli("show", "r.h5", "--csv")[0] == 0
    assert results.points[0].to_xarray().front_objectives.dims == ("replicate", "member", "objective")
    assert "several objectives" in cli("analyze", "r.h5")[2]
    comparison = skerry.compare(results, replay=EXPERIMENTS[name])
    assert comparison.points[0].audit.verdict != skerry.Verdict.DISAGREES
    assert len(skerry.Report(results, comparison).charts["front"].figure.axes) == (1 if len(goals) == 2 else 3)


def test_many_objectives_have_an_estimated_hypervolume_and_a_line_each(tmp_path):
    found = solve(lambda x: [*x, 100 - 100 * x[0], 1 - x[1]], ["min"] * 5, budget=400, output=tmp_path / "r.h5")
    front = found.summary.front
    assert front.hypervolume == pytest.approx(moocore.hypervolume(found.front, ref=front.reference), rel=0.02)
    assert len(skerry.plot(tmp_path / "r.h5").figure.axes[0].lines) == len(found.front)


class Model:
    """Its digests cannot tell a change from a count of calls, so a resume has to call it."""

    def __init__(self, weight):
        self.weight = weight

    def __call__(self, x):
        return x[0], self.weight * x[0] - x[1]


def test_a_resume_notices_a_change_in_the_second_objective(tmp_path):
    options = {"budget": 100, "output": tmp_path / "r.h5", "resume": True}
    first = solve(Model(1), **options)
    assert np.array_equal(solve(Model(1), **options).front, first.front)
    with pytest.raises(skerry.InputError, match="has changed"):
        solve(Model(2), **options)

"""Whole runs of `ga.kind = "anneal"`."""

import numpy as np
import pytest
from support import pinned
from support.algorithm_runs import AWKWARD_ANNEAL
from support.stopped_runs import stops_survived
from support.term_instances import FORMS, instance

import skerry
from skerry.encodings.bits import all_genomes
from skerry.errors import SettingError
from skerry.jit.wide_lanes import WIDTH

ANNEAL = {"ga.kind": "anneal", "seed": 3}


def run(source):
    with skerry.run(source) as results:
        record = results.points[0]
        names = ("best_ever_fitness", "best_ever_genome", "stop_reason", "epochs_run", "evaluations", "best_fitness")
        return {name: record[name] for name in names}


@pytest.mark.parametrize("goal", ["max", "min"])
@pytest.mark.parametrize("form", FORMS)
def test_it_reaches_the_optimum_that_enumeration_finds(tmp_path, form, goal):
    section = instance(tmp_path, form, 17, 1, density=4) | {"goal": goal}
    problem = skerry.load({"problem": section}).problems[0]
    optimum = getattr(problem.fitness(all_genomes(17)), goal)()
    found = run(ANNEAL | {"problem": section | {"target": optimum}, "replicates": 5, "epochs": 3, "demes.size": 8})
    assert (getattr(found["best_ever_fitness"], goal)(axis=1) == optimum).all()
    assert set(found["stop_reason"].astype(str)) == {"target"}


@pytest.mark.parametrize("form", FORMS)
def test_each_recorded_fitness_is_what_the_problem_gives_the_genome(tmp_path, form):
    source = AWKWARD_ANNEAL | {"problem": instance(tmp_path, form, 70, 2)}
    problem = skerry.load(source).problems[0]
    with skerry.run(source) as results:
        for name in ("best", "best_ever"):
            genomes = np.unpackbits(
                results.points[0][f"{name}_genome"].reshape(-1, 9), axis=1, count=70, bitorder="little"
            )
            assert np.array_equal(problem.fitness(genomes), results.points[0][f"{name}_fitness"].ravel())


def torus(path, side, weights):
    """A bipartite graph, so the best cut has every edge."""
    grid = np.arange(side * side).reshape(side, side) + 1
    ends = [np.stack([grid.ravel(), np.roll(grid, 1, axis).ravel()], axis=1) for axis in (0, 1)]
    np.savetxt(path, np.c_[np.vstack(ends), weights], "%.17g", header=f"{side * side} {len(weights)}", comments="")
    return {"kind": "maxcut", "file": str(path), "target": float(weights.sum())}


@pytest.mark.parametrize("spread", [[1], [1e-6, 2e-6], [3e11, 1e11], [1, 30, 1000]])
def test_its_temperatures_suit_any_weights(tmp_path, spread):
    section = torus(tmp_path / "torus.txt", 20, np.random.default_rng(1).choice(spread, 800))
    assert run(ANNEAL | {"problem": section, "epochs": 200})["stop_reason"].astype(str) == "target"


def test_hard_clauses_come_to_outweigh_a_heavy_soft_one(tmp_path):
    # In each chain of implications the last is forbidden, so the first must give up its weight, which is far above the
    # mean. Light clauses elsewhere keep that mean low.
    lines = [f"1 {301 + i % 50} 0" for i in range(3000)]
    for first in range(1, 300, 3):
        lines += [f"500 {first} 0", f"h -{first} {first + 1} 0", f"h -{first + 1} {first + 2} 0", f"h -{first + 2} 0"]
    (tmp_path / "x.wcnf").write_text("\n".join(lines))
    section = {"kind": "maxsat", "file": str(tmp_path / "x.wcnf"), "target": 3000}
    assert run(ANNEAL | {"problem": section, "epochs": 60})["stop_reason"].astype(str) == "target"


def test_a_deme_crosses_its_immigrants_with_its_elite(tmp_path):
    section = torus(tmp_path / "torus.txt", 10, np.ones(200))
    best = np.add.outer(np.arange(10), np.arange(10)).ravel() % 2
    starts = [{"genomes": ["".join(map(str, best ^ (np.arange(100) == flaw)))]} for flaw in (11, 55)]
    source = ANNEAL | {"problem": section, "demes.initial": starts, "ga.generations": 1, "epochs": 2}
    assert run(source)["best_fitness"].tolist() == [[[196, 196], [200, 200]]]
    assert run(source | {"migration.migrants": 0})["best_fitness"].max() == 196


def test_a_generation_counts_an_evaluation_for_each_member_and_the_budget_ends_the_run():
    source = ANNEAL | {"problem": {"kind": "nk", "bits": 50, "k": 3}, "demes.count": 2, "demes.size": 5}
    found = run(source | {"ga.generations": 30, "stop.evaluations": 1000})
    assert found["stop_reason"].astype(str) == "evaluations"
    assert found["evaluations"].tolist() == [[[155, 155], [150, 150], [150, 150], [150, 150]]]


def test_its_evaluations_are_counted_beside_a_deme_with_a_users_operator(tmp_path):
    source = {"problem": instance(tmp_path, "maxcut", 20, 4), "seed": 1, "epochs": 2, "ga.generations": 50}
    source |= {"ga.kind": ["genetic", "anneal"], "demes.size": 32, "ga.mutation": lambda genome, rng: genome}
    assert skerry.run(source).points[0]["evaluations"][0, :, 1].tolist() == [51 * 32, 50 * 32]


@pytest.mark.parametrize("form", ["maxcut", "wcnf"])
def test_it_can_be_saved_at_any_pause_and_go_on_elsewhere(tmp_path, monkeypatch, form):
    experiment = skerry.load(AWKWARD_ANNEAL | {"problem": instance(tmp_path, form, 2100, 4), "epochs": 4})
    assert stops_survived(experiment, monkeypatch) > 100


PINNED = {
    "nk": ({"kind": "nk", "bits": 70, "k": 3}, "4e09824bd1a5"),
    "wcnf": ({"kind": "maxsat", "file": str(pinned.FOLDER / "random.wcnf")}, "2cb79bc5b363"),
    "ising": ({"kind": "ising", "file": str(pinned.FOLDER / "ising.txt")}, "eb073f377e9d"),
}


@pytest.mark.parametrize("name", PINNED)
def test_results_never_change(name):
    section, digest = PINNED[name]
    assert pinned.digest(AWKWARD_ANNEAL | {"problem": section}, ["population"]) == digest


def test_the_dry_run_counts_the_chains_and_the_model():
    source = {"problem": {"kind": "nk", "bits": 100_000, "k": 3}, "epochs": 1, "ga.generations": 1}
    plain, annealed = (skerry.estimate(source | more, seconds=0.01).memory_bytes for more in ({}, ANNEAL))
    assert annealed - plain > 400_000 * 60


def test_plan_pilots_it_within_the_budget(tmp_path):
    source = ANNEAL | {"problem": torus(tmp_path / "torus.txt", 10, np.ones(200))}
    plan = skerry.plan(source, target=200, budget=100_000)
    assert plan.recommended.successes > 0
    assert plan.pilot_evaluations <= 100_000
    assert len(plan.options) > 2
    assert all(option.design.size % WIDTH == 0 for option in plan.options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"problem": {"kind": "onemax", "bits": 9}}, 'whose terms skerry knows .* "onemax" is not'),
        ({"problem": {"function": pinned.plain, "bits": 9}}, '"python" is not'),
        ({"ga.generations": "converge"}, "never converges"),
        ({"migration.immigration": "common-selection"}, "has no selection"),
    ],
)
def test_what_it_cannot_do_is_refused(change, message):
    with pytest.raises(SettingError, match=message):
        skerry.load(ANNEAL | {"problem": {"kind": "nk", "bits": 9, "k": 2}} | change)

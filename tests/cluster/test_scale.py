"""What must hold for large jobs. scripts/studies/scale.py runs the sizes that take too long here."""

import sys
from collections import Counter

import pytest
from support.ranks import REFERENCE, assert_identical, launch

import skerry
from skerry.runner.schedule import Schedule

RING = REFERENCE / "ring.toml"
CUBE = {"demes.count": 4096, "migration.topology": "hypercube", "migration.rate": "max", "replicates": 2}
LONE = {"demes.count": 1}
LARGE_RUNS = f"""
import resource, sys, skerry
for replicates in (4_000, 30_000):
    brief = {{"replicates": replicates, "epochs": 8, "ga.max_generations": 2}}  # The records are as large as ever.
    if skerry.run(sys.argv[1], "r.h5", overwrite=True, overrides=brief):
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
skerry.run(sys.argv[1], "cube.h5", overrides={CUBE})

import skerry.runner.schedule
skerry.runner.schedule._MANY = 2  # As in a job of many ranks, the root then only writes.
for limit in (0, None):
    skerry.run(sys.argv[1], "spared.h5", overrides={LONE}, resume=True, time_limit=limit)
"""
COLD_START = """
import numpy, skerry
from skerry.parallel.world import joined
problem = skerry.load({"problem": {"kind": "onemax", "bits": 5}}).problems[0]
import skerry.problems.calling
with joined():
    pass
assert problem.fitness(numpy.ones((1, 5), "u1")) == 5
"""


@pytest.mark.mpi
def test_many_replicates_in_flat_memory_4096_demes_and_a_root_that_only_writes(tmp_path):
    done = launch(2, sys.executable, "-c", LARGE_RUNS, RING, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    few, many = map(int, done.stdout.split())
    assert many - few < (tmp_path / "r.h5").stat().st_size / 4
    for name, overrides in {"cube.h5": CUBE, "spared.h5": LONE}.items():
        skerry.run(RING, tmp_path / "alone.h5", overrides=overrides, overwrite=True)
        assert_identical(tmp_path / name, tmp_path / "alone.h5")


@pytest.mark.mpi
def test_ranks_with_an_empty_cache_compile_each_kernel_once(tmp_path):
    cold = {"SKERRY_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
    done = launch(2, sys.executable, "-c", COLD_START, env=cold)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("data saved") == done.stdout.count("data loaded") == len(list(tmp_path.rglob("*.nbc"))) > 0


@pytest.mark.parametrize(("replicates", "root_works"), [(125, True), (1_000_000, False)])
def test_1000_ranks_get_like_shares_and_spare_the_root_where_that_costs_nothing(replicates, root_works):
    experiment = skerry.load(RING, {"replicates": replicates})
    tasks = list(Schedule.build(experiment.points, experiment.problems, [[range(replicates)]], [], 1000).tasks())
    assert [number for task in tasks for number in task.replicates] == list(range(replicates))
    load = Counter(rank for task in tasks for rank in task.ranks)
    assert (0 in load, len(load) >= 999) == (root_works, True)
    assert max(load.values()) - min(load.values()) <= 1


@pytest.mark.parametrize(("replicates", "group"), [(1000, 2), (1_000_000, 1)])
def test_ranks_share_the_demes_unless_each_has_many_batches_of_whole_replicates(replicates, group):
    experiment = skerry.load(RING, {"replicates": replicates})
    tasks = list(Schedule.build(experiment.points, experiment.problems, [[range(replicates)]], [], 2).tasks())
    assert {len(task.ranks) for task in tasks} == {group}
    load = Counter(rank for task in tasks for rank in task.ranks)
    assert load[0] / load[1] == pytest.approx(0.9 if group == 1 else 1, abs=0.02)

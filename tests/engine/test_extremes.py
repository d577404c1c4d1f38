"""Large targets, infinite fitness, a damaged cache, and operators that the theory has not been taught."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.ranks import launch
from support.tiny import tiny_point

import skerry
from skerry.experiment.coverage import exact_objection, ruin_objection
from skerry.experiment.point import AlgorithmSettings
from skerry.theory.populations.variants import with_settings

TRAP = {"problem": {"kind": "trap", "blocks": 4, "order": 3}}


class Novel(AlgorithmSettings):
    name = "novel"


def test_a_large_whole_target_is_not_reached_from_below(tmp_path):
    (tmp_path / "x.wcnf").write_text(f"{10**12} 61 0\n" + "".join(f"1 {i} 0\n" for i in range(1, 61)))
    problem = {"kind": "maxsat", "file": tmp_path / "x.wcnf", "target": 10**12 + 60}
    assert skerry.show(skerry.run({"seed": 1, "problem": problem})).points[0].solution["cost"] == 0
    least = skerry.optimize(lambda genome: 2**50 + genome.sum(), 40, goal="min", target=2**50, seed=1)
    assert least.best_genome.sum() == 0


def test_a_target_still_allows_for_rounding():
    assert skerry.optimize(lambda genome: 0.7 + 0.2 + 0.1, 3, target=1).stop_reason == "target"


def test_one_vast_penalty_does_not_make_replacement_quadratic():
    """Each takes a second, where a pass over the deme for each immigrant would take an hour."""
    script = """
import numpy, skerry
def f(genomes, data):
    values = genomes @ 2.0 ** numpy.arange(40)
    values[0] = data
    return values
sizes = {"demes.count": 2, "demes.size": 300_000, "migration.migrants": 150_000, "ga.generations": 1, "epochs": 8}
for penalty in (-numpy.inf, -1e300):
    skerry.optimize(f, 40, data=penalty, vectorized=True, seed=1, settings=sizes)
"""
    done = launch(None, sys.executable, "-c", script, timeout=600)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("seed", range(4))
def test_the_best_emigrate_whatever_the_range_of_fitness(seed):
    probability = np.random.default_rng(seed)
    table = probability.choice([-1, 1], 1024) * 2.0 ** probability.integers(-900, 900, 1024)
    table[probability.integers(1024, size=60)] = [0.0, -0.0, -np.inf] * 20
    genotype = 1 << np.arange(10)
    settings = {
        "epochs": 2,
        "demes": {"count": 2, "size": 200},
        "migration.migrants": int(probability.integers(2, 199)),
    }
    settings |= {"ga": {"generations": 1, "tournament_size": 1}, "record": {"populations": True, "emigrants": True}}
    record = skerry.run(
        {"seed": seed, "problem": {"function": lambda g: table[g @ genotype], "bits": 10}, **settings}
    ).points[0]
    residents, sent = (
        table[record[name][0, i, 0].copy().view("<u2")[:, 0]] for i, name in enumerate(["population", "emigrants"])
    )
    assert sorted(sent) == sorted(residents)[-len(sent) :]


@pytest.mark.parametrize(
    "field", ["selection", "crossover", "succession", "emigrants", "immigration", "schedule", "kind"]
)
def test_no_model_claims_an_operator_that_it_does_not_know(field):
    for point, objection in [(tiny_point(), exact_objection), (skerry.load(TRAP).points[0], ruin_objection)]:
        assert objection(point) is None
        if field == "kind":
            point = replace(point, demes=tuple(replace(deme, algorithm=Novel()) for deme in point.demes))
        elif hasattr(point.migration, field):
            point = replace(point, migration=replace(point.migration, **{field: "novel"}))
        else:
            point = replace(point, demes=tuple(with_settings(deme, **{field: "novel"}) for deme in point.demes))
        assert "novel" in objection(point)


ONE_KERNEL = """
import logging, numpy, skerry
logging.basicConfig(level="INFO")
print(skerry.load({"problem": {"kind": "onemax", "bits": 5}}).problems[0].fitness(numpy.ones((1, 5), "u1")))
"""


def test_the_cache_survives_damage_and_follows_every_source(tmp_path):
    shutil.copytree(Path(skerry.__file__).parent, tmp_path / "skerry")

    def compiles():
        done = launch(
            None, sys.executable, "-c", ONE_KERNEL, cwd=tmp_path, env={"SKERRY_CACHE_DIR": str(tmp_path / "c")}
        )
        assert done.stdout == "[5.]\n", done.stderr
        return "compiling" in done.stderr

    assert compiles()
    for pattern in ("*.nbc", "*.nbi"):
        for file in (tmp_path / "c").rglob(pattern):
            file.write_bytes(b"")
        assert compiles()
    assert not compiles()
    with (tmp_path / "skerry/experiment/point.py").open("a") as source:
        source.write("# An upgrade.\n")
    assert compiles()

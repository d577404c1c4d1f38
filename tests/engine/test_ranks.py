"""Real MPI ranks. Starting one is expensive, so each job runs several experiments."""

import json
import textwrap

import numpy as np
import pytest
from support.ranks import REFERENCE, assert_identical, launch

import skerry

pytestmark = pytest.mark.mpi

TRAP = {"kind": "trap", "blocks": 20, "order": 4}
EDGES = [[0, 1], [0, 5], [1, 2], [3, 2], [4, 0], [5, 6], [6, 5], [7, 3]]
MARKS = ["0" * deme + "1" + "0" * (7 - deme) for deme in range(8)]
EXPERIMENTS = {
    "paper": {"problem": TRAP, "replicates": 300, "epochs": 4, "migration.topology": "hypercube"},
    "walk": {"problem": TRAP, "replicates": 40, "ga.kind": "walk", "demes.size": [20, 30, 40, 24, 31]},
    "agents": {
        "preset": "agents",
        "replicates": 500,
        "problem": {"kind": "table", "values": [3, 2, 1, 4]},
        "demes.size": [2, 3, 2],
        "migration": {"topology": "complete", "edge_probability": 0.5, "emigrants": "random"},
    },
    "search": {
        "preset": "search",
        "ga.kind": "genetic",
        "replicates": 3,
        "epochs": 150,
        "problem": TRAP | {"target": 76},
        "ga": {"generations": 3, "restart": 20},
        "stop": {"stagnation": 90, "evaluations": 50_000},
    },
    "routine": {"problem": TRAP, "epochs": 1500, "demes.size": 6, "ga": {"generations": 1, "mutation_rate": 0.01}},
    "sweep": {"problem": TRAP, "replicates": 5, "sweep": {"demes.count": [1, 2, 3, 11], "demes.size": [2, 3, 31]}},
    "drawn emigrants": {"problem": TRAP, "replicates": 5, "ga.generations": 2}
    | {"migration.emigrants": ["proportional", "rank", "tournament"]},
    "little work": {"problem": TRAP, "demes.count": 1},
    # Each deme starts as clones of its own mark, and its fitness is flat, so only migration can bring it another.
    "marked": {
        "preset": "converge",
        "epochs": 2,
        "problem": {"kind": "table", "values": [1] * 256},
        "demes": {"size": 12, "initial": [[mark] * 12 for mark in MARKS]},
        "ga": {"generations": 1, "crossover": "none", "tournament_size": 1},
        "migration": {"edges": EDGES, "migrants": 3, "immigration": "replace-random"},
        "record": {"populations": True, "emigrants": True},
    },
    "megabyte": {
        "epochs": 2,
        "problem": {"kind": "trap", "blocks": 25_000, "order": 4},
        "demes": {"count": 8, "size": 90},
        "ga.generations": 1,
        "migration": {"topology": "ring", "migrants": 85},
    },
}
SCRIPT = """
import json, sys, skerry

for name, source in json.load(open(sys.argv[1])).items():
    skerry.run(source, f"{name}.h5", overrides={"seed": 7})

def edge_probability(statistics):
    return statistics.best_fitness[statistics.edges[:, 0]] / 160

skerry.run(
    {"seed": 7, "replicates": 2, "epochs": 30, "problem": {"kind": "trap", "blocks": 20, "order": 4},
     "ga.generations": 2, "migration.schedule": "random"},
    "steered.h5",
    migration_probability=lambda statistics: statistics.mean_fitness.mean() / 100,
    edge_probability=edge_probability,
    stop=lambda statistics: statistics.mean_fitness.min() > 50,
)
"""


def run_all(folder, ranks):
    (folder / "experiments.json").write_text(json.dumps(EXPERIMENTS))
    done = launch(ranks, "python", "-c", SCRIPT, "experiments.json", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return run_all(tmp_path_factory.mktemp("alone"), None)


@pytest.mark.parametrize("ranks", [1, 2, 3, 8, 16])
def test_any_number_of_ranks(ranks, alone, tmp_path):
    run_all(tmp_path, ranks)
    for name in [*EXPERIMENTS, "steered"]:
        assert_identical(alone / f"{name}.h5", tmp_path / f"{name}.h5")
    assert skerry.open_results(tmp_path / "paper.h5").provenance["ranks"] == ranks

    # Tournaments of one without replacement pass every individual on exactly once.
    for deme, population in enumerate(skerry.open_results(tmp_path / "marked.h5").points[0]["population"][0, 1]):
        senders = [sender for sender, receiver in EDGES if receiver == deme]
        expected = [1 << sender for sender in senders] * 3 + [1 << deme] * (12 - 3 * len(senders))
        assert sorted(population[:, 0]) == sorted(expected)

    megabyte = skerry.open_results(tmp_path / "megabyte.h5").points[0]
    assert megabyte.point.migration.migrants * megabyte.point.problem.bits / 8 > 1e6
    assert megabyte["migrated"].tolist() == [[0, 1]]
    assert not megabyte["converged"].any()


def test_the_main_job(tmp_path):
    command = ["skerry", "run", REFERENCE / "hypercube.toml", "-o", "r.h5", "--json"]
    done = launch(8, *command, cwd=tmp_path, env={"MPIR_CVAR_ENABLE_HEAVY_YIELD": "0"})  # As users have it.
    assert done.returncode == 0, done.stderr
    observed = json.loads((REFERENCE / "hypercube.json").read_text())["observed"]
    np.testing.assert_allclose(json.loads(done.stdout)["points"][0]["quality"], observed["quality"], atol=0.01)
    (compared,) = skerry.compare(tmp_path / "r.h5").points
    assert (compared.model_verdict, compared.audit.verdict) == ("agrees", "agrees")


@pytest.mark.parametrize(
    ("arguments", "message"), [(["--set", "demes.count=6"], "power of two"), (["--no-such-option"], "No such option")]
)
def test_bad_input_is_told_once(tmp_path, arguments, message):
    done = launch(3, "skerry", "run", REFERENCE / "hypercube.toml", "-o", "r.h5", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stderr.count(message), list(tmp_path.iterdir())) == (2, 1, [])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raise ValueError('the simulator fell over')", "ValueError: the simulator fell over"),
        # By a signal: MPICH 5.0's mpirun overlooks a plain exit if it reaps the rank before it sees its socket close.
        ("os.kill(os.getpid(), 9)", None),
    ],
)
def test_a_failure_on_one_rank_ends_the_job(tmp_path, fault, message):
    """The other ranks are in an evaluation that would outlast the test."""
    function = f"""
        import os, time
        from mpi4py import MPI
        def fitness(genome):
            if MPI.COMM_WORLD.rank == 1:
                {fault}
            time.sleep(3600)
    """
    (tmp_path / "f.py").write_text(textwrap.dedent(function))
    (tmp_path / "x.toml").write_text('[problem]\nfunction = "f.py:fitness"\nbits = 20\n')
    done = launch(3, "skerry", "run", "x.toml", cwd=tmp_path)
    assert done.returncode != 0
    if message:
        assert (done.returncode, done.stderr.count(message)) == (70, 1)

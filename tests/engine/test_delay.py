"""Delayed migration: what it means, and that neither ranks nor stops change its results."""

import json
import signal

import numpy as np
import pytest
from support.jobs import calls, function_experiment, release, under_way
from support.ranks import assert_identical, launch

import skerry
from skerry.experiment.coverage import exact_objection, ruin_objection

TRAP = {"seed": 7, "problem.kind": "trap", "problem.blocks": 10, "problem.order": 4, "ga.kind": "genetic"}
MUTATING = TRAP | {"demes.count": 8, "demes.size": 8, "ga.generations": 2, "ga.mutation_rate": 0.02, "epochs": 30}
# Tournaments of one pass every individual on, and immigrants replace a whole deme, so two demes swap their marks.
SWAPPING = {
    "seed": 1,
    "epochs": 12,
    "problem": {"kind": "table", "values": [1] * 4},
    "demes": {"size": 2, "initial": [["10"] * 2, ["01"] * 2]},
    "ga": {"kind": "genetic", "generations": 1, "crossover": "none", "tournament_size": 1, "mutation_rate": 0},
    "migration": {"topology": "ring", "migrants": 2, "delay": 2},
    "record.emigrants": True,
}


def record_of(source, **callbacks):
    return skerry.run(source, **callbacks).points[0]


def test_migrants_arrive_late_and_are_recorded_on_arrival():
    record = record_of(SWAPPING)
    assert record["migrated"][0].tolist() == [0] * 3 + [1] * 9
    assert record["best_genome"][0, :, 0, 0].tolist() == [1, 1, 1, 2, 2, 2] * 2
    assert record["emigrants"][0, :, 0, 0, 0].tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2, 1, 1, 1]


def test_demes_that_agree_have_not_converged_while_other_genomes_are_on_their_way():
    source = SWAPPING | {"epochs": 30, "replicates": 200, "demes": {"size": 2, "initial": [["10", "01"]] * 2}}
    source["ga"] = source["ga"] | {"selection": "tournament-with-replacement"}
    record = record_of(source)
    genomes = record["best_genome"][..., 0]
    agree = record["converged"].all(axis=2) & (genomes[..., 0] == genomes[..., 1])
    has_converged = record["stop_reason"] == b"converged"
    assert (agree[:, -6:].all(axis=1) & ~has_converged).any(), "some must agree on one genome after another"
    assert has_converged.any()
    for row in np.flatnonzero(has_converged):
        end = record["epochs_run"][row]
        assert len(np.unique(genomes[row, end - 5 : end])) == 1


def test_a_budget_is_noticed_after_the_delay():
    record = record_of(MUTATING | {"migration.delay": 3, "stop.evaluations": 1000})
    spent = record["evaluations"][0].sum(axis=1).cumsum()
    assert record["stop_reason"][0] == b"evaluations"
    assert record["epochs_run"][0] == 1 + np.searchsorted(spent, 1000) + 3


@pytest.mark.parametrize("kind", ["genetic", "gomea"])
@pytest.mark.parametrize("delay", [2, 1000])
def test_a_target_counts_even_if_its_news_comes_after_the_end(kind, delay):
    source = {"seed": 1, "problem": {"kind": "onemax", "bits": 12, "target": 12}, "ga.kind": kind, "epochs": 20}
    source |= {"demes.count": 3, "ga.generations": 20, "ga.restart": 0, "stop.stagnation": 0, "migration.delay": delay}
    record = record_of(source)
    found = 1 + (record["best_fitness"][0] == 12).any(axis=1).argmax()
    assert (record["stop_reason"][0], record["epochs_run"][0]) == (b"target", min(20, found + delay))


def test_migrants_from_before_a_restart_are_dropped():
    record = record_of(MUTATING | {"migration.delay": 2, "ga.restart": 1, "epochs": 60})
    restarted = record["restarted"][0]
    assert restarted.sum() > 2
    is_recent = np.convolve(restarted, [1, 1, 1])[:60] > 0
    assert record["migrated"][0, 3:].tolist() == (~is_recent[3:]).tolist()


@pytest.mark.parametrize(
    ("source", "objection"),
    [(TRAP, ruin_objection), ({"preset": "agents", "problem": {"kind": "table", "values": [3, 1]}}, exact_objection)],
)
def test_the_models_refuse_it(source, objection):
    assert objection(skerry.load(source).points[0]) is None
    assert "migration.delay" in objection(skerry.load(source | {"migration.delay": 1}).points[0])


EXPERIMENTS = {
    "restarts": MUTATING
    | {"replicates": 5, "epochs": 300, "migration.delay": 3, "ga.restart": 4, "problem.target": 38}
    | {"migration.schedule": "random", "migration.edge_probability": 0.6, "record.emigrants": True},
    "converging": TRAP | {"replicates": 1000, "epochs": 12, "demes.count": 8, "demes.size": 8, "migration.delay": 1},
    "longer than a lead and a window": MUTATING | {"epochs": 1030, "migration.delay": 40, "migration.topology": "star"},
    "no edges": MUTATING | {"migration.delay": 2, "migration.topology": "none", "stop.stagnation": 5},
    "large messages": MUTATING
    | {"problem.blocks": 5000, "epochs": 6, "demes.size": 40, "migration.migrants": 35, "migration.delay": 2}
    | {"ga.generations": 1, "ga.mutation_rate": 1e-5, "migration.topology": "ring"},
}
SCRIPT = """
import json, sys, skerry

experiments = json.loads(sys.argv[1])
for name, source in experiments.items():
    skerry.run(source, f"{name}.h5", checkpoint_interval=float(sys.argv[2]))
skerry.run(
    experiments["restarts"] | {"replicates": 1},
    "steered.h5",
    migration_probability=lambda statistics: statistics.mean_fitness.mean() / 40,
    stop=lambda statistics: statistics.epoch == 20,
)
"""


@pytest.mark.mpi
def test_any_number_of_ranks_and_of_checkpoints(tmp_path):
    for ranks, interval in ((None, 60), (3, 0.02), (8, 0.3)):
        folder = tmp_path / str(ranks)
        folder.mkdir()
        done = launch(ranks, "python", "-c", SCRIPT, json.dumps(EXPERIMENTS), interval, cwd=folder)
        assert done.returncode == 0, done.stderr
        for name in [*EXPERIMENTS, "steered"]:
            assert_identical(tmp_path / "None" / f"{name}.h5", folder / f"{name}.h5")


# Only the last rank is slow, so the others get as far ahead as they may.
LAGGING = """
def lagging(genome, rng):
    if lag := number_in("lag", 0):
        from mpi4py import MPI
        if MPI.COMM_WORLD.rank == MPI.COMM_WORLD.size - 1:
            time.sleep(lag)
        if MPI.COMM_WORLD.rank == 1 and (HERE / "fail").exists():
            raise OSError("it fell over")
    return noisy(genome, rng)
"""


@pytest.fixture
def lagging(tmp_path):
    """An experiment, its undisturbed results in whole.h5, and the calls that those took."""
    settings = {"epochs": 30, "demes__count": 4, "ga__generations": 2, "migration__delay": 3, "ga__restart": 5}
    experiment = function_experiment(tmp_path, problem__function="fitness.py:lagging", **settings)
    with (tmp_path / "fitness.py").open("a") as file:
        file.write(LAGGING)
    skerry.run(experiment, tmp_path / "whole.h5").close()
    whole = calls(tmp_path)
    (tmp_path / "calls").unlink()
    return experiment, whole


def finish(folder):
    (folder / "lag").unlink()
    assert skerry.run(folder / "X.toml", folder / "r.h5", resume=True).complete
    assert_identical(folder / "whole.h5", folder / "r.h5")


@pytest.mark.mpi
def test_a_stop_keeps_the_work_of_ranks_that_are_ahead(tmp_path, lagging):
    experiment, whole = lagging
    command = ["skerry", "run", experiment, "-o", tmp_path / "r.h5", "--resume"]
    (tmp_path / "lag").write_text("0.05")
    for ranks in (4, 3):
        with under_way(tmp_path, 150, ranks, *command, slack=300) as job:
            job.rank(0).send_signal(signal.SIGUSR1)
            release(tmp_path)
            assert job.end()[0] == 75
        [checkpoint] = tmp_path.rglob("*.npz")
        with np.load(checkpoint) as archive:
            ahead = [archive[name].any() for name in sorted(archive) if name.startswith("has_later_deme")]
        assert any(ahead)
        assert not all(ahead)
    finish(tmp_path)
    assert calls(tmp_path) == whole


@pytest.mark.mpi
def test_a_failure_on_a_rank_that_is_ahead_is_saved_and_told_once(tmp_path, lagging):
    experiment, _ = lagging
    command = ["skerry", "run", experiment, "-o", tmp_path / "r.h5", "--resume"]
    (tmp_path / "lag").write_text("0.05")
    with under_way(tmp_path, 200, 3, *command, slack=300) as job:
        (tmp_path / "fail").touch()
        release(tmp_path)
        code, errors = job.end()
    assert (code, errors.count("OSError: it fell over")) == (70, 1)
    assert list(tmp_path.rglob("*.npz"))
    finish(tmp_path)


@pytest.mark.mpi
def test_kills(tmp_path, lagging):
    experiment, _ = lagging
    command = ["skerry", "run", experiment, "-o", tmp_path / "r.h5", "--resume", "--checkpoint-interval", 0.05]
    (tmp_path / "lag").write_text("0.01")
    for ranks, victim in ((3, 0), (2, 1), (4, 1)):
        with under_way(tmp_path, 400, ranks, *command, slack=100) as job:
            job.wait_for(lambda: list(tmp_path.rglob("*.npz")))
            job.rank(victim).kill()
            assert job.end()[0] != 0
    finish(tmp_path)


@pytest.mark.mpi
def test_the_shortest_time_limit_makes_progress(tmp_path):
    script = """
import json, math, sys, skerry
from skerry.islands import archipelago
archipelago.SLICE_SECONDS = math.inf  # A busy machine could otherwise cut an epoch short.
for _ in range(12):
    skerry.run(json.loads(sys.argv[1]), "r.h5", resume=True, time_limit=0)
"""
    source = MUTATING | {"epochs": 8, "migration.delay": 2}
    done = launch(3, "python", "-c", script, json.dumps(source), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    skerry.run(source, tmp_path / "whole.h5")
    assert_identical(tmp_path / "whole.h5", tmp_path / "r.h5")

"""Ranks that disagree, ranks that work apart, and launchers."""

import os
import select
import sys
import textwrap

import pytest
from support.jobs import started
from support.ranks import PATIENCE, REFERENCE, assert_identical, launch

import skerry

PRELUDE = """
import os, random, numpy, skerry
from mpi4py import MPI
rank = MPI.COMM_WORLD.rank
random.seed(rank)
def f(genome, data):
    return genome.sum() * data
def say(*words):
    os.write(1, " ".join(map(str, (*words, "\\n"))).encode())
"""


def script(ranks, text, folder, **options):
    (folder / "s.py").write_text(PRELUDE + textwrap.dedent(text))
    done = launch(ranks, sys.executable, "s.py", cwd=folder, **options)
    assert done.returncode == 0, done.stderr
    return sorted(line.strip() for line in done.stdout.splitlines())


@pytest.mark.mpi
def test_ranks_that_hold_different_problems_are_refused(tmp_path):
    text = """
        weights = numpy.random.default_rng(rank).random(9)
        open(f"{rank}.cnf", "w").write(f"p cnf 3 1\\n{rank + 1} 0\\n")
        attempts = {
            "problem.data": lambda: skerry.optimize(f, 9, data=[-0.5, 0.5][rank]),
            "the global weights": lambda: skerry.optimize(lambda genome: genome @ weights, 9),
            "the global weights,": lambda: skerry.optimize(lambda genome: genome @ weights + random.random(), 9),
            "global weights": lambda: skerry.optimize(lambda genome: weights[0] * genome.all(), 9),
            "problem.bits (9 and 900)": lambda: skerry.optimize(f, [9, 900][rank], data=1),
            "seed (0 and 1)": lambda: skerry.optimize(f, 9, data=1, seed=rank),
            "the output": lambda: skerry.optimize(f, 9, data=1, output=f"{rank}.h5"),
            "instance": lambda: skerry.run({"problem": {"kind": "maxsat", "file": f"{rank}.cnf"}}),
            "data": lambda: skerry.plan({"problem": {"function": f, "bits": 9, "data": rank}}, target=1, budget=900),
        }
        for name, attempt in attempts.items():
            try:
                attempt()
            except skerry.InputError as error:
                say(name in str(error) and "comm=False" in str(error) or error)
    """
    assert script(2, text, tmp_path) == ["True"] * 18
    assert not list(tmp_path.glob("*.h5"))


@pytest.mark.mpi
def test_ranks_may_differ_in_what_they_log(tmp_path):
    text = """
        log, name = open(f"log{rank}", "w"), f"calls-{rank}.txt"
        def logging(genome):
            print(rank, genome, file=log)
            return genome.sum()
        def noisy(genome):
            open(name, "w").close()
            return genome.sum() + random.random()
        say(*(int(skerry.optimize(each, 9, target=9, seed=1).best_fitness) for each in (logging, noisy)))
    """
    assert script(2, text, tmp_path) == ["9 9"] * 2


@pytest.mark.mpi
def test_ranks_work_apart_on_sub_communicators_or_alone(tmp_path):
    text = """
        half = MPI.COMM_WORLD.Split(rank // 2)
        best = skerry.optimize(f, 9, data=1 + rank // 2, seed=1, budget=900, output=f"{rank // 2}.h5", comm=half)
        alone = [skerry.optimize(f, 3 + rank, data=1, budget=300, seed=1, comm=comm) for comm in (False, MPI.COMM_SELF)]
        say(rank, best.best_fitness, *(each.best_fitness for each in alone))
        MPI.COMM_WORLD.Barrier()
    """
    assert script(3, text, tmp_path) == ["0 9.0 3.0 3.0", "1 9.0 4.0 4.0", "2 18.0 5.0 5.0"]
    assert [skerry.show(tmp_path / f"{i}.h5").provenance["ranks"] for i in (0, 1)] == [2, 1]
    text = "say(skerry.optimize(f, 3 + rank, data=1, budget=300, seed=1).best_fitness)"
    assert script(2, text, tmp_path, env={"SKERRY_MPI": "0"}) == ["3.0", "4.0"]


@pytest.mark.mpi
def test_a_rank_that_calls_alone_says_what_it_waits_for(tmp_path):
    text = """
        import skerry.parallel.world
        skerry.parallel.world._NOTICE_SECONDS = 0.1
        if rank == 0:
            skerry.optimize(f, 9, data=1)
        MPI.COMM_WORLD.Barrier()
    """
    (tmp_path / "s.py").write_text(PRELUDE + textwrap.dedent(text))
    with started(2, sys.executable, "s.py", cwd=tmp_path) as job:
        assert select.select([job.process.stderr], [], [], PATIENCE)[0]
        assert "rank 0 is waiting for the other ranks" in job.process.stderr.readline()


def test_a_bad_communicator_or_setting_is_refused(monkeypatch):
    with pytest.raises(skerry.InputError, match="comm = 4: expected an mpi4py communicator"):
        skerry.optimize(sum, 3, comm=4)
    monkeypatch.setenv("SKERRY_MPI", "maybe")
    with pytest.raises(skerry.InputError, match="SKERRY_MPI=maybe"):
        skerry.optimize(sum, 3)


@pytest.mark.mpi
@pytest.mark.skipif(os.environ.get("MPI") == "openmpi", reason="-pmi-port is MPICH's")
def test_a_launcher_that_gives_only_a_port(tmp_path):
    options = ["run", REFERENCE / "ring.toml", "--set", "replicates=5"]
    done = launch(None, "mpiexec", "-pmi-port", "-n", 2, "skerry", *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert skerry.show(tmp_path / "ring.h5").provenance["ranks"] == 2
    skerry.run(REFERENCE / "ring.toml", tmp_path / "alone.h5", overrides={"replicates": 5})
    assert_identical(tmp_path / "ring.h5", tmp_path / "alone.h5")


@pytest.mark.mpi
def test_a_rank_of_cray_pals_does_not_run_alone(tmp_path):
    done = launch(None, "skerry", "run", REFERENCE / "ring.toml", cwd=tmp_path, env={"PALS_RANKID": "1"})
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])


@pytest.mark.mpi
def test_more_than_2_gib_can_be_dealt_out(tmp_path):
    text = """
        from skerry.parallel.world import joined
        with joined() as world:
            say(world.scatter([numpy.zeros(1), numpy.zeros(2**28 + 5)] if rank == 0 else None).size)
    """
    assert script(2, text, tmp_path) == ["1", str(2**28 + 5)]

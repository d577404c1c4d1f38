"""The sbatch scripts that `skerry slurm` writes, on the two nodes that scripts/test-slurm starts."""

import os
import re
import signal
from pathlib import Path

import pytest
from support.jobs import calls, function_experiment, until
from support.ranks import BIN, REFERENCE, assert_identical, launch

import skerry
from skerry.runner.slurm import MOST_RETRIES

pytestmark = [
    pytest.mark.slurm,
    pytest.mark.skipif("SKERRY_OPENMPI_ENVIRONMENT" not in os.environ, reason="scripts/test-slurm runs these"),
]
BINS = {"mpich": BIN, "openmpi": Path(os.environ.get("SKERRY_OPENMPI_ENVIRONMENT", ""), "bin")}


@pytest.fixture
def folder(tmp_path):
    skerry.slurm(folder := tmp_path / "my 'own' work")
    return folder


def slurm(*command, cwd=None, mpi="mpich", **variables):
    done = launch(None, *command, cwd=cwd, env={"PATH": f"{BINS[mpi]}:{os.environ['PATH']}", **variables})
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def submit(folder, *arguments, mpi="mpich", **variables):
    return slurm("sbatch", "--parsable", *arguments, cwd=folder, mpi=mpi, **variables)


def merger_of(job):
    return until(lambda: slurm("squeue", "-h", "-t", "all", "-o", "%A", "-n", f"skerry-merge-{job}"), pause=0.5)


def edit(script, directive="", setup=""):
    """Add a directive, and a line that sets up the environment, where a user would."""
    text = script.read_text().replace("#SBATCH --requeue\n", f"#SBATCH --requeue\n{directive}\n")
    script.write_text(text.replace("set -euo pipefail\n", f"set -euo pipefail\n{setup}\n"))


def field(job, name):
    return re.search(rf"\b{name}=(\S+)", slurm("scontrol", "show", "job", job))[1]


def ending(job, folder):
    """The final state and the number of restarts."""
    until(lambda: field(job, "JobState") in ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT"), pause=0.5)
    for log in folder.glob("*.out"):
        print(log.name, log.read_text())
    return field(job, "JobState"), int(field(job, "Restarts"))


@pytest.mark.parametrize("mpi", BINS)
def test_a_job_is_warned_of_its_time_limit_requeued_and_completed(folder, mpi):
    experiment = function_experiment(folder, demes__count=8, epochs=10).rename(folder / "an experiment.toml")
    skerry.run(experiment, folder / "local.h5")
    needed = calls(folder)
    (folder / "slow").write_text("0.5")
    job = submit(folder, "run.sbatch", experiment, mpi=mpi)
    until(lambda: calls(folder) > needed + 20)
    assert field(job, "NodeList") == "node[1-2]"
    slurm("scontrol", "update", f"JobId={job}", "TimeLimit=2")  # Slurm itself then sends the warning.
    until(lambda: field(job, "Restarts") == "1", pause=0.5)
    slurm("scontrol", "update", f"JobId={job}", "TimeLimit=60")
    (folder / "slow").unlink()

    assert ending(job, folder) == ("COMPLETED", 1)
    assert_identical(folder / "an experiment.h5", folder / "local.h5")
    assert calls(folder) == 2 * needed
    assert skerry.open_results(folder / "an experiment.h5").provenance["ranks"] == 8


def test_an_array_is_merged_and_compared(folder):
    settings = ["replicates=200", "sweep.demes.size=[30,40]"]
    options = [word for setting in settings for word in ("--set", setting)]
    job = submit(folder, "--array=0-2", "array.sbatch", REFERENCE / "ring.toml", "the results.h5", *options)

    assert ending(merger_of(job), folder) == ("COMPLETED", 0)
    skerry.run(REFERENCE / "ring.toml", folder / "local.h5", overrides=settings)
    assert_identical(folder / "the results.h5", folder / "local.h5")
    assert "agrees" in (folder / "the results.html").read_text()
    assert (folder / "the results.analysis.html").exists()


def test_the_parts_of_an_earlier_experiment_are_not_merged(folder):
    experiment = function_experiment(folder)
    (folder / "R.parts").mkdir()
    skerry.run(experiment, folder / "R.parts/1-of-1.h5", part="1/1")
    job = submit(folder, "--array=1", "array.sbatch", experiment, "--set", "demes.size=10", "-o", "R.h5")

    assert ending(merger_of(job), folder) == ("FAILED", 0)
    assert (folder / "R.parts/1-of-1.unfinished").exists()
    assert not list(folder.glob("*.h5"))


def test_a_model_that_is_far_off_does_not_fail_the_merge(folder):
    skerry.init("paper", folder / "X.toml")
    options = ["--set", "replicates=400", "--set", "migration.migrants=1"]
    job = submit(folder, "--array=1", "array.sbatch", "X.toml", *options)

    assert ending(merger_of(job), folder) == ("COMPLETED", 0)
    assert skerry.compare(folder / "X.h5", audit_time=0).verdict == "disagrees"
    assert "Disagrees" in (folder / "X.html").read_text()


def test_the_merge_waits_for_requeued_tasks_and_needs_no_model(folder):
    experiment = function_experiment(folder, replicates=2)
    (folder / "slow").write_text("0.5")
    job = submit(folder, "--array=1-2", "array.sbatch", experiment)
    until(lambda: len(list(folder.glob("X.parts/*.h5"))) == 2)
    slurm("scancel", "--signal=USR1", job)
    until(lambda: field(f"{job}_1", "Restarts") == field(f"{job}_2", "Restarts") == "1", pause=0.5)
    (folder / "slow").unlink()
    merger = slurm("squeue", "-h", "-o", "%A", "-n", f"skerry-merge-{job}")

    assert ending(merger, folder) == ("COMPLETED", 0)
    assert len(slurm("squeue", "-h", "-t", "all", "-n", f"skerry-merge-{job}").splitlines()) == 1
    skerry.run(experiment, folder / "local.h5")
    assert_identical(folder / "X.h5", folder / "local.h5")


@pytest.mark.parametrize("way", ["directive", "option", "variable"])
def test_an_array_that_inherits_no_environment_is_merged_once(folder, way):
    experiment = function_experiment(folder, replicates=2)
    # Two tasks and their merge start. A fourth start would be part of an endless chain, so it is made to fail.
    guard = "echo >>started; (($(wc -l <started) <= 3))"
    edit(folder / "array.sbatch", "#SBATCH --export=NONE" * (way == "directive"), guard)
    options = ["--export=NONE"] * (way == "option")
    variables = {"SBATCH_EXPORT": "NONE"} if way == "variable" else {}
    merger = merger_of(submit(folder, "--array=1-2", *options, "array.sbatch", experiment, **variables))

    state = ending(merger, folder)
    assert slurm("squeue", "-h", "-t", "all", "-n", f"skerry-merge-{merger}") == ""
    assert state == ("COMPLETED", 0)
    skerry.run(experiment, folder / "local.h5")
    assert_identical(folder / "X.h5", folder / "local.h5")


def test_a_job_that_inherits_no_environment_gives_its_own_to_the_ranks(folder):
    experiment = function_experiment(folder)
    skerry.run(experiment, folder / "local.h5")
    with (folder / "fitness.py").open("a") as fitness:
        fitness.write("assert os.environ['MODULE'] == 'loaded'\n")
    edit(folder / "run.sbatch", "#SBATCH --export=NONE", f"export MODULE=loaded UCX_TLS={os.environ['UCX_TLS']}")
    job = submit(folder, "--ntasks-per-node=1", "run.sbatch", experiment)

    assert ending(job, folder) == ("COMPLETED", 0)
    with skerry.open_results(folder / "X.h5") as results:
        assert (results.complete, results.provenance["ranks"]) == (True, 2)


@pytest.mark.parametrize(
    ("memory", "name"), [("--mem=1500M", "MinMemoryNode"), ("--mem-per-cpu=1500M", "MinMemoryCPU")]
)
def test_the_merge_asks_for_what_the_array_did(folder, memory, name):
    reservation = ["StartTime=now", "Duration=UNLIMITED", "Users=root", "Nodes=node1", "CoreCnt=2"]
    slurm("scontrol", "create", "reservation", f"ReservationName={name}", *reservation)
    options = ["--time=1-02:03:00", memory, "--cpus-per-task=2", f"--reservation={name}", "--constraint=fast&wide"]
    options += ["--exclude=node2", "--account=physics"]
    job = submit(folder, "--array=1", *options, "array.sbatch", function_experiment(folder))
    merger = merger_of(job)

    expected = {"TimeLimit": "1-02:03:00", name: "1500M", "CPUs/Task": "2", "Reservation": name}
    expected |= {"Features": "fast&wide", "ExcNodeList": "node2", "Account": "physics"}
    assert {key: field(merger, key) for key in expected} == expected
    assert ending(merger, folder) == ("COMPLETED", 0)
    slurm("scontrol", "delete", f"ReservationName={name}")


def test_the_merge_asks_for_the_arrays_qos(folder):
    # A cluster with no accounting database has no QOS, so the job is given the variable that one with it would set.
    edit(folder / "array.sbatch", setup='export SLURM_JOB_QOS=long; sbatch() { printf "%s\\n" "$@" >asked; }')
    job = submit(folder, "--array=1", "array.sbatch", function_experiment(folder))
    assert ending(job, folder) == ("COMPLETED", 0)
    assert "--qos=long" in (folder / "asked").read_text().splitlines()


def test_failures_are_not_requeued_for_ever(folder):
    experiment = function_experiment(folder)
    faults = f"def raises(genome): 1 / 0\ndef dies(genome): os.kill(os.getpid(), {signal.SIGKILL:d})\n"
    (folder / "fitness.py").write_text("import os\n" + faults)

    def job(name, *layout):
        function = f"problem.function=fitness.py:{name}"
        return submit(folder, *layout, "--ntasks-per-node=1", "run.sbatch", experiment, f"{name}.h5", "--set", function)

    raises, absent, dies = job("raises"), job("absent"), job("dies", "--nodes=1")
    assert ending(raises, folder) == ending(absent, folder) == ("FAILED", 0)
    assert ending(dies, folder) == ("FAILED", MOST_RETRIES)
    assert (folder / f"slurm-{raises}.out").read_text().count("ZeroDivisionError") == 1


def test_a_cancelled_job_stays_cancelled(folder):
    experiment = function_experiment(folder)
    (folder / "slow").write_text("0.5")
    job = submit(folder, "--ntasks-per-node=1", "run.sbatch", experiment)
    until(lambda: calls(folder))
    slurm("scancel", job)
    assert ending(job, folder) == ("CANCELLED", 0)
    assert list(folder.glob("X.h5.checkpoints/*.npz"))


SRUN = ["srun", "--nodes=2", "--ntasks=2"]


@pytest.mark.parametrize(
    ("launcher", "mpi"),
    [
        (SRUN, "mpich"),
        (SRUN, "openmpi"),
        ([*SRUN, "--mpi=pmix"], "mpich"),
        ([*SRUN, "--mpi=pmi2"], "openmpi"),
        ([BINS["openmpi"] / "mpirun", "-n", 2], "mpich"),
        ([BINS["mpich"] / "mpirun", "-n", 2], "openmpi"),
        (["/usr/bin/mpirun.openmpi", "--oversubscribe", "-n", 2], "mpich"),
    ],
)
def test_a_mismatched_launcher_is_refused_once(tmp_path, launcher, mpi):
    done = launch(None, *launcher, BINS[mpi] / "skerry", "run", REFERENCE / "ring.toml", cwd=tmp_path)
    assert done.returncode != 0
    assert done.stderr.count("launcher and MPI library do not match") == 1, done.stderr
    assert "Traceback" not in done.stderr
    assert not list(tmp_path.glob("*.h5"))

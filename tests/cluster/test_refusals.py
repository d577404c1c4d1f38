"""Whatever cannot be done is refused by name, and what was saved is not harmed."""

import os
import resource
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import h5py
import pytest
from support.jobs import finished, function_experiment
from support.ranks import REFERENCE, assert_identical, launch

import skerry
from skerry.errors import InputError, NewerFormatError, ResultsFileError, StorageError
from skerry.records.storage import claimed

RING = skerry.load(REFERENCE / "ring.toml", {"replicates": 10})


@pytest.fixture
def partial(tmp_path):
    assert not skerry.run(RING, tmp_path / "r.h5", time_limit=0).complete
    return tmp_path / "r.h5"


@contextmanager
def refused(path, message, error=InputError):
    def contents():
        return {file: file.read_bytes() for file in path.parent.rglob("*") if file.is_file() and file.suffix != ".pyc"}

    before = contents()
    with pytest.raises(error, match=message):
        yield
    assert contents() == before


@pytest.mark.parametrize("attempt", [skerry.run, skerry.estimate])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"overrides": {"demes.size": 32}}, "demes.size = 32: .* was run with 30"),
        ({"overrides": {"seed": 2}}, "seed = 2"),
        ({"overrides": {"epochs": 2}}, "epochs = 2"),
        ({"overrides": {"problem.target": 5}}, "problem.target = 5.* without it"),
        ({"overrides": {"replicates": 9}}, "replicates = 9: .* can only add"),
        ({"overrides": {"sweep.demes.size": [31, 32]}}, "has a point that the experiment lacks"),
        ({"part": "1/2"}, "holds --part 1/1, not 1/2"),
        ({"part": "0/2"}, "from 1 to N"),
        ({"overwrite": True}, "Give one of them"),
        ({"resume": False}, "exists. Go on with it"),
    ],
)
def test_a_resume_of_something_else(partial, attempt, options, message):
    with refused(partial, message):
        attempt(RING, partial, **{"resume": True, **options})


def test_a_changed_function_or_instance_but_not_a_moved_one(tmp_path):
    experiment = function_experiment(tmp_path)
    skerry.run(experiment, path := tmp_path / "f.h5", time_limit=0)
    with (tmp_path / "fitness.py").open("a") as source:
        source.write("plain = noisy\n")
    with refused(path, "problem.function = .* has changed"):
        skerry.run(experiment, path, resume=True)

    def maxsat(name, clause):
        (tmp_path / name).write_text(f"p cnf 3 2\n1 2 0\n{clause} 0\n")
        return {"seed": 1, "epochs": 2, "problem": {"kind": "maxsat", "file": str(tmp_path / name)}}

    skerry.run(maxsat("a.cnf", "-1 3"), path := tmp_path / "m.h5", time_limit=0)
    changed = maxsat("a.cnf", "-1 -3")
    with refused(path, "problem.file = .* has changed"):
        skerry.run(changed, path, resume=True)
    assert skerry.run(maxsat("moved.cnf", "-1 3"), path, resume=True).complete


def edit(change):
    def spoil(path):
        with h5py.File(path, "r+") as file:
            change(file)

    return spoil


def zero_the_text(path):
    data = path.read_bytes()
    start = data.index(b"GCOL") + 16
    path.write_bytes(data[:start] + bytes(512) + data[start + 512 :])


def shrink(file):
    del file["points/0/best_fitness"]
    file["points/0/best_fitness"] = [1.0]


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (edit(lambda file: file.attrs.modify("stream_version", 99)), InputError, "stream version 99"),
        (edit(lambda file: file.attrs.modify("format_version", 99)), NewerFormatError, "format 99.* upgrade"),
        (edit(lambda file: file.attrs.pop("format")), ResultsFileError, "not a skerry results file"),
        (edit(lambda file: file.attrs.pop("run_id")), ResultsFileError, "damaged"),
        (edit(lambda file: file.pop("points/0/correct")), ResultsFileError, "damaged"),
        (zero_the_text, ResultsFileError, "damaged"),
        (edit(shrink), ResultsFileError, "damaged: /points/0/best_fitness"),
        (lambda path: os.truncate(path, path.stat().st_size // 2), ResultsFileError, "damaged"),
        (lambda path: path.write_text("my thesis"), ResultsFileError, "not a skerry results file"),
        (lambda path: path.write_text(""), ResultsFileError, "not a skerry results file"),
    ],
)
def test_a_damaged_foreign_or_newer_file(partial, spoil, error, message):
    spoil(partial)
    with refused(partial, message, error):
        skerry.run(RING, partial, resume=True)
    with refused(partial, message, error):
        skerry.merge([partial], partial.with_name("merged.h5"))


@pytest.mark.parametrize("attempt", [skerry.run, skerry.estimate])
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent/r.h5", "does not exist"),
        (".", "is a folder"),
        ("X.toml/r.h5", "not a folder"),
        ("X.toml", "is the input"),
        ("fitness.py", "is the input"),
        ("r" * 300, "too long"),
    ],
    ids=lambda text: text[:16],
)
def test_an_output_that_cannot_be(tmp_path, attempt, name, message):
    experiment = function_experiment(tmp_path)
    with refused(experiment, message):
        attempt(experiment, tmp_path / name, overwrite=True)


def test_a_second_writer_in_the_same_process_or_through_a_link(partial):
    (link := partial.with_name("link.h5")).symlink_to(partial)
    with claimed(partial), refused(partial, "another run is writing"):
        skerry.run(RING, link, resume=True)
    assert skerry.run(RING, link, resume=True).complete
    assert link.is_symlink()


def test_a_run_that_could_never_fit_on_the_disk(partial):
    with refused(partial, "of disk space"):
        skerry.run(RING, partial, overwrite=True, overrides={"replicates": 10**9, "epochs": 10**6})


@contextmanager
def files_up_to(size):
    """Writes beyond this offset fail, as on a full disk or at a quota."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def test_a_failed_write_at_any_stage_harms_nothing(tmp_path):
    """It fails in the skeleton, in a checkpoint, in the data, and as the file grows."""
    source = skerry.load(RING, {"preset": "search", "ga.kind": "genetic", "epochs": 300, "ga.generations": 1})
    skerry.run(source, whole := tmp_path / "whole.h5")
    path, reached = tmp_path / "r.h5", 0
    for size in (100, 10_000, None, 1000, 100_000, whole.stat().st_size // 2):
        if size is None:
            skerry.run(source, path, time_limit=0)
            continue
        with files_up_to(size), pytest.raises(StorageError, match=r"File too large.*unharmed"):
            skerry.run(source, path, resume=True, checkpoint_interval=0 if size == 1000 else 60)
        if path.exists():
            assert reached <= (reached := skerry.open_results(path).points[0]["epochs_run"].max())
    skerry.run(source, path, resume=True)
    assert_identical(path, whole)
    assert sorted(tmp_path.iterdir()) == [path, whole]


def with_mounts(script, *arguments, **options):
    """Run a shell script in which mounts are private, or skip where the system does not allow that."""
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.getuid() else [])]
    if not shutil.which("unshare") or launch(None, *unshare, "mount", "-t", "tmpfs", "none", "/tmp").returncode:
        pytest.skip("this system allows no private mounts")
    return launch(None, *unshare, "sh", "-euc", script, "sh", *arguments, **options)


# The command, with another file that takes most of the disk just as the results appear.
CROWDED_OUT = """
import pathlib, sys
from skerry.cli.app import main

def crowd_out(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("r.h5"):
        pathlib.Path("disk/other").write_bytes(bytes(10 << 20))

sys.addaudithook(crowd_out)
main(sys.argv[1:])
"""


@pytest.mark.mpi
def test_a_disk_that_fills_during_a_run_on_two_ranks(tmp_path):
    overrides = {"replicates": 4000}
    script = """
        mkdir disk; mount -t tmpfs -o size=16m none disk
        mpirun -n 2 python -c "$2" run "$1" -o disk/r.h5 --set replicates=4000 || echo "exit $?"
        cp disk/r.h5 .
    """
    done = with_mounts(script, REFERENCE / "ring.toml", CROWDED_OUT, cwd=tmp_path)
    assert (done.stdout.split()[-2:], done.stderr.count("No space left")) == (["exit", "70"], 1), done.stderr
    assert "Traceback" not in done.stderr
    assert 0 < finished(tmp_path / "r.h5") < 4000
    skerry.run(RING, tmp_path / "r.h5", resume=True, overrides=overrides)
    skerry.run(RING, tmp_path / "whole.h5", overrides=overrides)
    assert_identical(tmp_path / "r.h5", tmp_path / "whole.h5")


READ_ONLY = """
import numpy, skerry
experiment = skerry.load({"problem": {"kind": "onemax", "bits": 5}})
print(experiment.problems[0].fitness(numpy.ones((1, 5), "u1")))
try:
    skerry.run(experiment, "home/r.h5")
except skerry.InputError as error:
    print(error)
"""


def test_a_read_only_install_and_home_still_compile_and_a_read_only_output_is_refused(tmp_path):
    script = """
        mkdir home scratch; mount -t tmpfs -o ro none home; mount --bind -o ro "$1" "$1"
        unset XDG_CACHE_HOME SKERRY_CACHE_DIR NUMBA_CACHE_DIR
        HOME=$PWD/home TMPDIR=$PWD/scratch "$2" -c "$3"
    """
    done = with_mounts(script, Path(skerry.__file__).parent, sys.executable, READ_ONLY, cwd=tmp_path)
    assert done.stdout.startswith("[5.]\ncannot write"), done.stderr
    assert "is read-only" in done.stdout
    assert list(tmp_path.glob("scratch/skerry-*/*/*/*.nbc"))

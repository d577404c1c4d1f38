"""The history of calls outlasts a kill, and reads in the user's own terms."""

import h5py
import numpy as np
import pytest
from support.jobs import calls, function_experiment, under_way
from support.ranks import assert_identical

import skerry
from skerry.errors import ResultsFileError
from skerry.records.journal import Journal

VARIABLES = {
    "epoch": {"type": "int", "low": 1, "high": 9},
    "kernel": {"choices": ["linear", "cubic"]},
    "w": {"low": 0, "high": 1, "count": 2},
}
SOURCE = {"seed": 1, "replicates": 2, "stop.evaluations": 40, "problem.variables": VARIABLES}


def score(x):
    return x["epoch"] + len(x["kernel"]) + x["w"][1]


def test_a_torn_record_is_dropped_and_written_over(tmp_path):
    journal = Journal(path := tmp_path / "journal")
    journal.add(0, b"first")
    whole = journal.size
    journal.add(1, b"second")
    journal.close()
    data = path.read_bytes()
    for torn in [data[:length] for length in range(whole, len(data))] + [data[:whole] + bytes(99), data[:-1] + b"?"]:
        path.write_bytes(torn)
        journal = Journal(path)
        journal.add(0, b"third")
        journal.close()
        assert (Journal(path).read(0), Journal(path).read(1)) == ([b"first", b"third"], [])


def test_the_frame_has_the_users_terms_in_memory_in_a_file_and_merged(tmp_path):
    source = SOURCE | {"problem.function": score, "problem.constraints": lambda x: x["w"][0] - 0.5}
    frame = skerry.run(source).points[0].history()
    assert list(frame) == ["replicate", "deme", "epoch", "epoch_", "kernel", "w0", "w1", "fitness", "violation"]
    assert frame.replicate.tolist() == [0] * 40 + [1] * 40
    assert (frame.fitness == frame.epoch_ + frame.kernel.str.len() + frame.w1).all()
    assert (frame.violation == (frame.w0 - 0.5).clip(0)).all()
    assert skerry.run(source, tmp_path / "r.h5").points[0].history().equals(frame)
    parts = [skerry.run(source, tmp_path / f"{number}.h5", part=(number, 2)).path for number in (2, 1)]
    assert skerry.merge(parts, tmp_path / "merged.h5").points[0].to_xarray().sizes["call"] == 80
    assert_identical(tmp_path / "merged.h5", tmp_path / "r.h5")
    without = skerry.run(source | {"record.history": False}).points[0].history()
    assert (list(without), len(without)) == (list(frame), 0)


def test_damage_to_the_history_is_refused(tmp_path):
    skerry.run(function_experiment(tmp_path), path := tmp_path / "r.h5").close()
    with h5py.File(path, "r+") as file:
        file["points/0/history_fitness"][3] += 1
    with pytest.raises(ResultsFileError, match="history_fitness does not match"):
        skerry.open_results(path).points[0].history()


def test_after_a_kill_the_calls_are_shown_and_not_made_again(tmp_path):
    experiment, path = function_experiment(tmp_path), tmp_path / "r.h5"
    (tmp_path / "slow").write_text("0.01")
    with under_way(tmp_path, 60, None, "skerry", "run", experiment, "-o", path):
        made = calls(tmp_path)
    kept = skerry.open_results(path).points[0].history()
    genomes = np.array([list(map(int, genome)) for genome in kept.genome])
    assert len(kept) > 30
    assert (genomes @ range(24) % 17 == kept.fitness).all()
    (tmp_path / "slow").unlink()
    with skerry.run(experiment, path, resume=True) as results:
        assert calls(tmp_path) - made == len(results.points[0].history()) - len(kept)
    assert not list(tmp_path.glob("r.h5.*"))

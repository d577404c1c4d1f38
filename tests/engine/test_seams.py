"""A new algorithm, encoding or setting needs no change to the engine, and changes no result that exists."""

import json
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import pinned
from support.ranks import assert_identical, launch

import skerry
from skerry.experiment.algorithms import LATER_SETTINGS
from skerry.experiment.keys import KEYS
from skerry.experiment.stream_key import stream_key
from skerry.experiment.values import Key, integer
from skerry.records import layout

CULL = {"seed": 1, "replicates": 2, "epochs": 12, "demes.count": 4, "demes.size": 6, "record.populations": True}
CULL |= {"preset": "search", "ga": {"kind": "cull", "generations": 3, "restart": 3, "most_culled": [2, 3, 4, 1]}}
TOYS = {
    "bits": CULL | {"problem": {"kind": "onemax", "bits": 70}},
    "digits": CULL | {"problem.kind": "digit-sum", "record.emigrants": True},
}
# The toys add themselves to skerry's tables, so they stay out of the process that runs the other tests.
SCRIPT = """
import json, pathlib, sys, skerry
from support import toy_algorithm, toy_encoding
folder = pathlib.Path(sys.argv[2])
for name, source in json.loads(sys.argv[1]).items():
    for _ in range(5):
        stopped = skerry.run(source, folder / f"{name}.h5", resume=True, time_limit=0)
    if stopped:
        print(skerry.show(stopped), *folder.glob(f"{name}.h5.checkpoints/*.npz"))
    if skerry.run(source, folder / f"{name}.h5", resume=True):
        skerry.run(source, folder / f"{name}-alone.h5", comm=False)
"""


@pytest.mark.mpi
def test_a_toy_algorithm_and_a_toy_encoding_go_through_a_stop_and_a_resume_on_three_ranks(tmp_path):
    done = launch(3, sys.executable, "-c", SCRIPT, json.dumps(TOYS), tmp_path, cwd=Path(__file__).parents[1])
    assert done.returncode == 0, done.stderr
    assert "digit-sum, 9 digits, maximised. Culling: 4 demes" in done.stdout
    assert done.stdout.count("is incomplete") == 2
    for name in TOYS:
        assert f"{name}.h5.checkpoints/" in done.stdout
        assert_identical(tmp_path / f"{name}-alone.h5", tmp_path / f"{name}.h5")

    with h5py.File(tmp_path / "digits.h5") as file:
        point = file["points/0"]
        population, generations, evaluations = (
            point[name][()] for name in ("population", "generations", "evaluations")
        )
        assert (population.dtype, point["population"].dims[4].label) == ("<i2", "digit")
        assert set(np.unique(population)) == set(range(10))
        assert np.array_equal(population.sum(axis=4).max(axis=3), point["best_fitness"])
        assert np.array_equal(point["best_ever_genome"][()].sum(axis=2), point["best_ever_fitness"])
        assert point["emigrants"][()].any()
        assert (generations == 3).all()
        assert len(np.unique(evaluations[:, 1:, 0])) > 1  # Three generations cull 4 or 5, as the private state has it.
    with pytest.raises(skerry.InputError, match='kind = "cull"'):
        skerry.show(tmp_path / "bits.h5")


def test_a_new_setting_changes_no_result_until_it_is_used_and_old_files_go_on(tmp_path, monkeypatch):
    source = pinned.EXPERIMENTS["paper"]
    skerry.run(source, tmp_path / "r.h5", time_limit=0)
    monkeypatch.setitem(KEYS, "migration.novelty", Key(integer(0, 9), "A setting of a later version."))
    monkeypatch.setitem(LATER_SETTINGS, "migration.novelty", 0)
    assert pinned.digests("paper") == json.loads((pinned.FOLDER / "digests.json").read_text())["paper"]
    unused, neutral, used = (skerry.load(source, {"migration.novelty": value}).points[0] for value in (None, 0, 1))
    assert stream_key(unused) == stream_key(neutral) != stream_key(used)
    with pytest.raises(skerry.InputError, match=r"does not cover migration\.novelty"):
        skerry.predict(source, {"migration.novelty": 1})
    with pytest.raises(skerry.InputError, match=r"migration\.novelty = 1: .* was run with 0"):
        skerry.run(source, tmp_path / "r.h5", resume=True, overrides={"migration.novelty": 1})
    assert skerry.run(source, tmp_path / "r.h5", resume=True).complete


def test_a_file_keeps_its_columns_when_the_theory_comes_to_cover_more(tmp_path, monkeypatch):
    source = {"seed": 1, "problem": {"kind": "trap", "blocks": 5, "order": 3}}
    skerry.run(source, tmp_path / "r.h5", time_limit=0)
    monkeypatch.setattr(layout, "exact_objection", lambda point: None)
    assert "population" in skerry.run(source).points[0]
    assert "population" not in skerry.run(source, tmp_path / "r.h5", resume=True, overrides={"replicates": 3}).points[0]

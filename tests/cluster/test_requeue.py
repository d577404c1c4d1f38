"""What the sbatch scripts rely on, as far as it can be tried without Slurm. tests/slurm/ has the rest."""

import shlex
from pathlib import Path

import pytest
from support.ranks import BIN, REFERENCE

import skerry
from skerry.runner.slurm import requeue


def test_the_scripts_are_written_but_not_over_an_edited_one(tmp_path):
    written = skerry.slurm(tmp_path / "jobs")
    shipped = sorted((Path(__file__).parents[2] / "slurm").iterdir())
    expected = [path.read_text().replace("installed=''", f"installed={shlex.quote(str(BIN))}") for path in shipped]
    assert [path.name for path in written] == [path.name for path in shipped]
    assert [path.read_text() for path in written] == expected
    with pytest.raises(skerry.InputError, match="exists"):
        skerry.slurm(tmp_path / "jobs")


def test_the_file_decides_whether_a_run_is_complete(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    skerry.run(REFERENCE / "ring.toml", path := tmp_path / "r.h5", overrides={"replicates": 1})
    assert [requeue(path, status) for status in (0, 137, 2)] == [0, 0, 2]
    (tmp_path / "lost.h5.skerry-kills-7").write_text("2")
    with pytest.raises(skerry.SkerryError, match="3 times in a row"):
        requeue(tmp_path / "lost.h5", 0)
    assert list(tmp_path.iterdir()) == [path]

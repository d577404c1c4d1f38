import pytest

import skerry
from skerry.cli.app import main

TRAP = {
    "seed": 1,
    "replicates": 40,
    "epochs": 3,
    "problem": {"kind": "trap", "blocks": 6, "order": 3},
    "demes": {"count": 4, "size": 12},
}


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder, and return its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        return ended.value.code or 0, *capsys.readouterr()

    return call


@pytest.fixture
def recorded(tmp_path):
    """Run an experiment, by default a small trap, and return the path of its results."""

    def record(overrides=None, source=TRAP, name="r.h5"):
        skerry.run(source, tmp_path / name, overrides=overrides).close()
        return tmp_path / name

    return record

import pytest

import skerry

TRAP = {
    "seed": 1,
    "replicates": 40,
    "epochs": 3,
    "problem": {"kind": "trap", "blocks": 6, "order": 3},
    "demes": {"count": 4, "size": 12},
}


@pytest.fixture
def recorded(tmp_path):
    """Run an experiment, by default a small trap, and return the path of its results."""

    def record(overrides=None, source=TRAP, name="r.h5"):
        skerry.run(source, tmp_path / name, overrides=overrides).close()
        return tmp_path / name

    return record

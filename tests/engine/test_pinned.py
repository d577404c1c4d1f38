"""A seed's results are those of version 0.1.0, which wrote digests.json. Never write that file again."""

import json
import sys

import pytest
from support import pinned
from support.ranks import launch

EXPECTED = json.loads((pinned.FOLDER / "digests.json").read_text())


@pytest.mark.parametrize("name", pinned.EXPERIMENTS)
def test_results_are_those_of_the_first_release(name):
    assert pinned.digests(name) == EXPECTED[name]


@pytest.mark.mpi
def test_results_on_three_ranks_are_those_of_the_first_release():
    done = launch(3, sys.executable, pinned.__file__, env={"SKERRY_CHECKED": "0"})
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == EXPECTED

"""What a search must not cost: files that nobody asked for, a second compilation, or the lives of its workers."""

import os
import subprocess
import sys

import numba
import pytest
from numba.core import event

import skerry

GENE = 0

# A worker imports this as its interpreter starts, long before it has its handlers.
INTERRUPTING = """
import os, signal, sys

if "loky" in " ".join(sys.orig_argv) and "resource_tracker" not in " ".join(sys.orig_argv):
    os.kill(os.getpid(), signal.SIGINT)
"""


@pytest.mark.parametrize("limit", [{"budget": 200}, {"budget": 10**12, "time_limit": 0}])
def test_a_small_search_makes_no_folder_even_if_it_is_stopped(monkeypatch, limit):
    def search():
        return skerry.optimize(sum, 20, seed=1, **limit)

    search()  # Compiling does make some.
    monkeypatch.setattr(os, "mkdir", lambda path, *_: pytest.fail(f"it made {path}"))
    assert search().evaluations > 0


def test_a_ctrl_c_does_not_kill_a_worker_that_is_starting(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(INTERRUPTING)
    line = [sys.executable, "-c", "import skerry; print(skerry.optimize(sum, 20, budget=50, workers=1).evaluations)"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(line, capture_output=True, text=True, env=environment, timeout=300, check=False)
    assert (done.stdout, done.stderr) == ("50\n", "")


def test_a_second_search_compiles_nothing_but_sees_a_recompiled_operator():
    @numba.njit
    def mutation(genome, rng):
        genome[:] = GENE
        return genome

    def last_genome():
        best = skerry.optimize(function, 8, mutation=mutation, budget=300, seed=1, settings={"ga.mutation_rate": 1})
        return best.history.genome.iloc[-1]

    function = numba.njit(lambda genome: genome.sum())
    assert last_genome() == "00000000"
    with event.install_recorder("numba:compile") as compilations:
        last_genome()
    assert not compilations.buffer
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(globals(), "GENE", 1)
        mutation.recompile()
    assert last_genome() == "11111111"

"""Results do not depend on the width of the CPU's vectors."""

import sys
from pathlib import Path

import pytest
from support.cpu_runs import EXPERIMENTS
from support.ranks import assert_identical, launch

import skerry
from skerry.jit.native_lanes import HAS_AVX512

# On x86-64 that is SSE2 alone. numba then compiles for four lanes, against eight on a CPU with AVX-512.
OLDEST_CPU = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
AVX2_CPU = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": "+avx2"}
NEEDS_AVX512 = pytest.mark.skipif(not HAS_AVX512, reason="AVX2 is not older than this CPU")


@pytest.mark.parametrize(("features", "lanes"), [("", 4), ("+avx2", 4), ("+avx512f,+avx512bw,+avx512dq", 8)])
def test_the_width_follows_the_features_that_numba_compiles_for(features, lanes):
    script = "from skerry.jit.native_lanes import LANES; print(LANES)"
    done = launch(None, sys.executable, "-c", script, env=OLDEST_CPU | {"NUMBA_CPU_FEATURES": features})
    assert done.stdout.split() == [str(lanes)], done.stderr


@pytest.mark.parametrize("cpu", [OLDEST_CPU, pytest.param(AVX2_CPU, marks=NEEDS_AVX512)], ids=["oldest", "avx2"])
def test_an_older_cpu_gives_the_same_results_and_resumes_a_run_of_this_one(tmp_path, cpu):
    with skerry.run(EXPERIMENTS["large"], tmp_path / "large.h5", time_limit=0) as begun:
        assert not begun.complete
    command = sys.executable, "-m", "support.cpu_runs", tmp_path, 0
    done = launch(None, *command, cwd=Path(__file__).parents[1], env=cpu)
    assert done.returncode == 0, done.stderr
    for name, source in EXPERIMENTS.items():
        skerry.run(source, tmp_path / "native.h5", overwrite=True).close()
        assert_identical(tmp_path / f"{name}.h5", tmp_path / "native.h5")

"""Commands typed in a shell that srun started, which all inherit its variables."""

import os

import pytest
from support.jobs import until
from support.ranks import REFERENCE, launch

import skerry

pytestmark = [
    pytest.mark.slurm,
    pytest.mark.skipif("SKERRY_OPENMPI_ENVIRONMENT" not in os.environ, reason="scripts/test-slurm runs these"),
]


@pytest.mark.parametrize("plugin", ["none", "pmi2", "pmix"])
def test_a_plain_command_runs_alone_and_a_launcher_still_counts(tmp_path, plugin):
    run = f"skerry run {REFERENCE / 'ring.toml'} --set replicates=2 -o"
    lines = [f"{run} plain.h5", f"srun --overlap --mpi=pmi2 -n 2 {run} srun.h5", f"sbatch -n 2 --wrap '{run} job.h5'"]
    expected = {"plain": 1, "srun": 2, "job": 1}
    if plugin == "pmix":  # MPICH would take that plugin's variables for its own.
        del lines[1], expected["srun"]
    (tmp_path / "typed").write_text('[ "$SLURM_PROCID" = 0 ] || exit 0\n' + "\n".join(lines))
    done = launch(None, "script", "-qec", f"srun -n 2 --mpi={plugin} --pty bash typed", "/dev/null", cwd=tmp_path)
    for name, ranks in expected.items():
        until((tmp_path / f"{name}.h5").exists)
        assert skerry.show(tmp_path / f"{name}.h5").provenance["ranks"] == ranks, done.stdout

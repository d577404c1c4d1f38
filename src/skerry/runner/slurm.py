"""What the sbatch scripts need: to be written out, and to decide whether to run again."""

import os
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

from skerry.errors import InputError, ResultsFileError, SkerryError
from skerry.outputs import PathLike, write_outputs
from skerry.records.reader import Results
from skerry.records.storage import beside, writing
from skerry.runner.stopping import STOPPED

MOST_RETRIES = 2
_PACKAGE = Path(__file__).parent.parent


def slurm(folder: PathLike = ".", *, overwrite: bool = False) -> list[Path]:
    """Write the sbatch scripts into a folder, and give their paths.

    They name the folder of this environment's `skerry` command, for jobs that do not inherit a PATH that has it.

    Args:
        folder: Where to write them. It is made if it is missing.
        overwrite: Whether to replace scripts that are there already.
    """
    # A wheel has them inside the package, and a checkout at its top.
    home = _PACKAGE / "sbatch" if (_PACKAGE / "sbatch").is_dir() else _PACKAGE.parent.parent / "slurm"
    installed = os.fsencode(f"installed={shlex.quote(sysconfig.get_path('scripts'))}")
    scripts = {
        Path(folder, script.name): script.read_bytes().replace(b"installed=''", installed)
        for script in sorted(home.glob("*.sbatch"))
    }
    write_outputs(scripts, overwrite)
    return list(scripts)


def _is_complete(path: Path) -> bool:
    try:
        with Results(path) as results:
            return results.complete
    except ResultsFileError:
        return False


def requeue(path: Path, status: int) -> int:
    """Requeue this job if its run stopped on request, or was killed but not too often. Gives the script's exit code.

    Only the file can tell that a run is complete: a launcher may report success although its ranks were killed.

    Args:
        path: The results file.
        status: The exit code of the run.
    """
    if not (job := os.environ.get("SLURM_JOB_ID")):
        raise InputError("requeue belongs at the end of a Slurm batch script. `skerry slurm` writes such scripts.")
    counter = beside(path, f"skerry-kills-{job}")
    with writing(counter):
        kills = 1
        if counter.exists():
            kills += int(counter.read_text() or 0)
            counter.unlink()
        # A complete file that the run refused is some other experiment's.
        if status in (InputError.exit_code, SkerryError.exit_code):
            print(f"The run failed with exit code {status}, so job {job} is not requeued.", file=sys.stderr)
            return status
        if _is_complete(path):
            return 0
        if status != STOPPED:
            if kills > MOST_RETRIES:
                raise SkerryError(f"the run was cut short {kills} times in a row, so job {job} is not requeued again.")
            counter.write_text(str(kills))
    print(f"{path} is not complete (exit code {status}), so job {job} is requeued.", file=sys.stderr, flush=True)
    # In an array, the bare number of the last task would stand for all of them.
    task = os.environ.get("SLURM_ARRAY_TASK_ID")
    name = f"{os.environ['SLURM_ARRAY_JOB_ID']}_{task}" if task else job
    if subprocess.run(["scontrol", "requeue", name], check=False).returncode:
        raise SkerryError(f"Slurm would not requeue job {job}. Submit it again: it goes on from where it stopped.")
    return STOPPED

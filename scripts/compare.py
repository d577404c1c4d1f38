#!/usr/bin/env python3
"""Hold a results file against theory, offline and without MPI: `scripts/compare.py R.h5` is `skerry compare R.h5`.

It uses the checkout's own environment if scripts/demo or scripts/test has made one, and otherwise an installed skerry.
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

python = Path(__file__).resolve().parent.parent / ".venv" / "bin" / "python"
if not python.exists():
    if find_spec("skerry") is None:
        print("skerry is not installed: run scripts/demo once, or `pip install .`", file=sys.stderr)
        sys.exit(70)
    python = Path(sys.executable)
os.execv(python, [str(python), "-m", "skerry", "compare", *sys.argv[1:]])

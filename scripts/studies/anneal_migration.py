"""Whether migration helps annealing demes: the cut that they reach on a large spin glass, for equal work."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import stats

import skerry

SIDE = 100


def write_torus(path: Path) -> None:
    """Write a toroidal grid with random weights of 1 and -1 to `path`, as a MaxCut file."""
    grid = np.arange(SIDE * SIDE).reshape(SIDE, SIDE) + 1
    ends = np.vstack([np.stack([grid.ravel(), np.roll(grid, 1, axis).ravel()], axis=1) for axis in (0, 1)])
    weights = np.random.default_rng(1).choice([-1, 1], len(ends))
    np.savetxt(path, np.c_[ends, weights], "%d", header=f"{grid.size} {len(ends)}", comments="")


with tempfile.TemporaryDirectory() as folder:
    file = Path(folder) / "torus.txt"
    write_torus(file)
    source = {"problem": {"kind": "maxcut", "file": file}, "ga.kind": "anneal", "seed": 1, "epochs": 20}
    for demes in (2, 8):
        for migrants in (1, 0):
            with skerry.run(source | {"replicates": 10, "demes.count": demes, "migration.migrants": migrants}) as run:
                cuts = run.points[0]["best_ever_fitness"].max(axis=1)
            print(f"{demes} demes, {migrants} migrant(s): {cuts.mean():.1f} +- {stats.sem(cuts):.1f}")

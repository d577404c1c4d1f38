"""Short searches whose calls are slow enough to be shared. As a script: the folder for their files, and the ranks."""

import os
import sys
import time
from pathlib import Path

import numpy as np

import skerry

RANKS = 1


def pause(name, folder):
    """A rank that has made far more calls than another is slow, so that one that is short of CPU still has its turn."""
    if folder:
        with Path(folder, f"{name}.{os.getpid()}.calls").open("a") as log:
            made = calls(folder, name)
            least = min(made) if len(made) == RANKS else 0
            is_far_ahead = log.tell() > 2 * least + 3
            time.sleep(0.03 if is_far_ahead else 0.002 + 0.001 * (time.monotonic_ns() % 3))
            log.write("x")


def calls(folder, name):
    """The number that each process has made."""
    return [log.stat().st_size for log in Path(folder).glob(f"{name}.*.calls")]


def searches(folder):
    """The keywords of `optimize`, by name. With a `folder` the functions are slow, and log their calls there."""

    def uneven(genome):
        pause("uneven", folder)
        return float(genome @ np.arange(12) % 17)

    def shaped(rows, rng):
        """Its values depend on how the rows are cut into calls."""
        pause("shaped", folder)
        return rows.sum(axis=1) + len(rows) + rng.normal(size=len(rows))

    def limited(genome):
        pause("limited", folder)
        return genome.sum()

    def noisy(genome, rng):
        pause("noisy", folder)
        return genome.sum() + rng.normal()

    ga = {"preset": "classic", "epochs": 3, "ga.generations": 3}
    return {
        # One rank has nearly all the work, and none is spare.
        "uneven": {"function": uneven, "deterministic": True, "settings": ga | {"demes.size": [4, 4, 4, 40]}},
        # On four ranks, two are spare.
        "noisy": {"function": noisy, "settings": ga | {"demes.count": 2, "demes.size": 16}},
        "shaped": {"function": shaped, "vectorized": True, "parallel": 6, "settings": ga | {"demes.count": 1}},
        "limited": {
            "function": limited,
            "constraints": lambda genome: genome[:6].sum() - 2,
            "repair": lambda genome, rng: np.append(genome[:-1], 0),
            "settings": ga | {"demes.count": 2, "demes.size": 10, "migration.delay": 1, "record.generations": True},
        },
    }


def search(folder, name, *, slow=True, **keywords):
    return skerry.optimize(
        bits=12, seed=4, output=Path(folder, f"{name}.h5"), **searches(str(folder) * slow)[name], **keywords
    )


if __name__ == "__main__":
    RANKS = int(sys.argv[2])
    for name in searches(None):
        for _ in range(3 * (name != "noisy")):
            search(sys.argv[1], name, time_limit=0, resume=True)
        search(sys.argv[1], name, resume=True)

"""The short runs of every algorithm. As a script: the folder for their results, and how often to stop them."""

import sys
from pathlib import Path

from support import front_runs, gomea_runs, memetic_runs, number_runs, operator_runs, recorded_runs, textbook_runs
from support.stopped_runs import main

from skerry.runner import sharing

# Anneals span epochs, a deme spans two vectors, another is a single chain, and restarts come in the middle of anneals.
AWKWARD_ANNEAL = {"ga.kind": "anneal", "seed": 3, "replicates": 2, "epochs": 30, "demes.size": [40, 1, 7]}
AWKWARD_ANNEAL |= {"ga.generations": [9, 1, 200], "ga.sweeps": [8, 12, 600], "ga.restart": 9}
AWKWARD_ANNEAL |= {"record.populations": True, "migration.migrants": 1}
# Searches span epochs, a deme has one member, and restarts come in the middle of searches.
AWKWARD_TABU = {"ga.kind": "tabu", "seed": 3, "replicates": 2, "epochs": 20, "demes.size": [5, 1, 2]}
AWKWARD_TABU |= {"ga.generations": [90, 1, 700], "ga.restart": 6, "record.populations": True}

_MODULES = (front_runs, gomea_runs, memetic_runs, number_runs, operator_runs, recorded_runs, textbook_runs)


def experiments(folder):
    """By name. Those that need an instance file are the experiment files in the folder."""
    named = {f"{module.__name__}-{name}": source for module in _MODULES for name, source in module.EXPERIMENTS.items()}
    return named | {path.stem: path for path in sorted(Path(folder).glob("*.toml"))}


if __name__ == "__main__":
    sharing.WORTH_A_MESSAGE = 0  # Ranks with no deme then take evaluations, however quick they are.
    main(experiments(sys.argv[1]))

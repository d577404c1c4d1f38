"""Small experiments whose results must never change, which between them use every operator, policy and problem.

Each spells out its algorithm, so that no change of defaults can touch it. `python tests/support/pinned.py` prints the
digests that the installed skerry gives.
"""

import hashlib
import json
from pathlib import Path

import numba
import numpy as np

import skerry

FOLDER = Path(__file__).parent.parent / "pinned"


def plain(genome):
    return float(np.arange(len(genome)) @ genome % 23)


def vectorized(genomes):
    return (genomes @ np.arange(genomes.shape[1]) % 23).astype(float)


def noisy(genome, rng):
    return plain(genome) + (int(rng.bit_generator.random_raw()) >> 44) / 2**18


def forbidding(genome):
    return -np.inf if genome[0] and genome[5] else plain(genome)


@numba.njit
def compiled(genome, data):
    total = 0.0
    for i in range(len(genome)):
        total += data[i % len(data)] * genome[i]
    return total % 19


def bowl(v):
    return (v["depth"] - 7) ** 2 + (v["rate"] - 0.25) * (v["rate"] - 0.25)


def blocks(genome):
    ones = genome.reshape(-1, 3).sum(axis=1).astype(int)
    return float(np.where(ones == 3, 3, 2 - ones).sum())


_BREEDING = {
    "preset": "converge",
    "seed": 11,
    "replicates": 3,
    "epochs": 5,
    "demes.count": 4,
    "demes.size": 14,
    "ga.kind": "genetic",
    "ga.selection": "tournament",
    "ga.tournament_size": 2,
    "ga.crossover": "two-point",
    "ga.crossover_rate": 1.0,
    "ga.mutation_rate": 0.02,
    "ga.elites": 0,
    "ga.succession": "pairs",
    "ga.generations": 4,
    "ga.max_generations": 10_000,
    "ga.restart": 0,
    "migration.topology": "ring",
    "migration.migrants": 2,
    "migration.emigrants": "best",
    "migration.immigration": "replace-worst",
    "migration.schedule": "every-epoch",
    "stop.evaluations": 0,
    "stop.stagnation": 0,
    "record.populations": True,
    "record.emigrants": True,
}
_TRAP = {"problem.kind": "trap", "problem.blocks": 23, "problem.order": 3}
_CONVERGING = {**_TRAP, "ga.mutation_rate": 0, "ga.generations": "converge"}
_TABLE = {"problem.kind": "table", "problem.values": [3, 2, 2, 1, 2, 0, 1, 4]}
_RANDOM = {"migration.schedule": "random", "migration.probability": 0.6}
_EDGES = {"migration.topology": None, "migration.edges": [[0, 1], [1, 2], [2, 0], [3, 0], [0, 2]]}


def _file(kind, name):
    return {"problem.kind": kind, "problem.file": str(FOLDER / name)}


_CACHED = {"problem.deterministic": True, "record.history": False}
"""The history spares more calls than the first release did, and so changes their count."""


def _function(function, bits=70):
    return {"problem.function": function, "problem.bits": bits}


_CHANGES = {
    "paper": {**_CONVERGING, "demes.count": 8, "demes.size": 32, "migration.topology": "hypercube"}
    | {"migration.migrants": 8},
    "generation-cap": {**_CONVERGING, "ga.max_generations": 3, "migration.topology": "bi-ring"},
    "settles": {**_CONVERGING, "epochs": 40, "migration.topology": "complete", "migration.migrants": 3},
    "walk": {**_CONVERGING, "ga.kind": "walk"},
    "walk-uneven": {**_CONVERGING, **_EDGES, "ga.kind": "walk", "demes.size": [20, 30, 9, 24], "theory.p": 0.6}
    | {"migration.immigration": "replace-random", "migration.emigrants": "random"},
    "walk-to-target": {**_CONVERGING, "ga.kind": "walk", "epochs": 12, "problem.target": 58, "ga.restart": 2},
    "tournaments-of-three": {**_TRAP, "ga.tournament_size": 3, "demes.size": 17, "ga.elites": 1},
    "with-replacement": {**_TRAP, "ga.selection": "tournament-with-replacement", "ga.tournament_size": 5},
    "proportional": {**_TRAP, "ga.selection": "proportional", "ga.succession": "vose", "ga.crossover": "one-point"},
    "rank": {**_TRAP, "ga.selection": "rank", "ga.succession": "standard", "problem.goal": "min"},
    "uniform": {**_TRAP, "ga.crossover": "uniform", "ga.crossover_rate": 0.7, "ga.elites": 3},
    "dense-mutation": {**_TRAP, "ga.crossover": "none", "ga.mutation_rate": 0.2, "migration.topology": "star"},
    "champion": {**_TRAP, "migration.emigrants": "champion", "migration.topology": "torus", "demes.count": 6},
    "random-migrants": {**_TRAP, "migration.emigrants": "random", "migration.immigration": "replace-random"},
    "common-selection": {**_TABLE, **_RANDOM, "migration.immigration": "common-selection", "ga.succession": "vose"}
    | {"ga.selection": "proportional", "demes.size": 3, "migration.edge_probability": 0.5},
    "common-selection-elites": {**_TRAP, "migration.immigration": "common-selection", "ga.elites": 2},
    "mixed-demes": {**_TRAP, **_EDGES, **_RANDOM, "demes.size": [8, 13, 9, 20], "ga.generations": [2, 1, 5, 3]}
    | {"ga.selection": ["rank", "proportional", "tournament", "tournament-with-replacement"]}
    | {"ga.crossover": ["uniform", "none", "one-point", "two-point"], "ga.elites": [0, 1, 2, 0]}
    | {"migration.emigrants": ["best", "random", "champion", "best"]}
    | {"migration.edge_probability": [1, 0.3, 0.8, 0, 0.5]},
    "isolated": {**_TRAP, "migration.topology": "none", "migration.migrants": 0},
    "starting-genomes": {**_TRAP, "demes.initial": {"genomes": ["110" * 23, "1" * 60 + "0" * 9], "ones": 0.3}},
    "starting-distribution": {**_TABLE, "demes.initial": {"distribution": [1, 0, 2, 3, 0, 0, 1, 1]}},
    "restarts": {**_TRAP, "epochs": 70, "ga.restart": 2, "ga.elites": 1, "replicates": 2},
    "target": {"problem.kind": "onemax", "problem.bits": 40, "problem.target": 37, "epochs": 30},
    "budget": {"problem.kind": "onemax", "problem.bits": 130, "stop.evaluations": 900, "epochs": 30},
    "stagnation": {**_TRAP, "stop.stagnation": 2, "epochs": 50},
    "sweep": {**_TRAP, "demes.size": None, "sweep.demes.size": [6, 11], "sweep.problem.target": [40, 48]},
    "nk-random": {"problem.kind": "nk", "problem.bits": 70, "problem.k": 3, "problem.seed": 4},
    "nk-adjacent": {"problem.kind": "nk", "problem.bits": 20, "problem.k": 2, "problem.neighbours": "adjacent"},
    "cnf": _file("maxsat", "random.cnf"),
    "wcnf": _file("maxsat", "random.wcnf"),
    "knapsack": _file("knapsack", "knapsack.txt"),
    "ising": _file("ising", "ising.txt"),
    "maxcut": _file("maxcut", "maxcut.txt"),
    "function": {**_function(plain), "ga.elites": 1},
    "function-cached": {**_function(plain, 12), **_CACHED, "epochs": 60, "replicates": 1},
    "function-vectorized": {**_function(vectorized), "problem.vectorized": True, "problem.goal": "min"},
    "function-noisy": {**_function(noisy, 9), "ga.mutation_rate": 0, "ga.generations": "converge"},
    "function-forbidding": {**_function(forbidding), "demes.size": 40, "migration.migrants": 15, "ga.elites": 5},
    "function-compiled": {**_function(compiled), "problem.data": [3.0, 5.0, 0.5], **_CACHED},
    "function-of-variables": {"problem.function": bowl, "problem.goal": "min"}
    | {"problem.variables": {"depth": {"type": "int", "low": 1, "high": 20}, "rate": {"low": 0, "high": 1, "bits": 9}}},
    "function-of-blocks": {"problem.function": blocks, "problem.blocks": 5, "problem.order": 3}
    | {"ga.mutation_rate": 0, "ga.generations": "converge"},
    "steered": {**_TRAP, **_RANDOM, "epochs": 12},
}
EXPERIMENTS = {name: _BREEDING | changes for name, changes in _CHANGES.items()}
CALLBACKS = {
    "migration_probability": lambda statistics: 0.9 if statistics.epoch % 2 else 0.3,
    "edge_probability": lambda statistics: np.subtract(*statistics.best_fitness[statistics.edges.T]) > 0,
    "stop": lambda statistics: statistics.best_fitness.max() >= 50,
}
# The datasets of format 1, so that a record which is added later changes no digest.
_DATASETS = (
    *("correct", "best_fitness", "mean_fitness", "generations", "evaluations", "converged", "best_genome"),
    *("population", "migrated", "restarted", "edge_used", "emigrants", "best_ever_fitness", "best_ever_genome"),
    *("epochs_run", "stop_reason", "finished"),
)


def digests(name):
    """Run an experiment, and give a digest of each dataset over all its points. Only the root gets them."""
    results = skerry.run(EXPERIMENTS[name], **(CALLBACKS if name == "steered" else {}))
    if results is None:
        return None
    found = {}
    with results:
        for record in results.points:
            for dataset in filter(record.__contains__, _DATASETS):
                values = record[dataset]
                found.setdefault(dataset, hashlib.sha256()).update(repr(values.shape).encode() + values.tobytes())
    return {dataset: digest.hexdigest()[:12] for dataset, digest in found.items()}


def digest(source, names=("population", "best_fitness", "evaluations", "best_ever_genome")):
    """Run any experiment, and give one digest of these datasets."""
    with skerry.run(source) as results:
        return hashlib.sha256(b"".join(results.points[0][name].tobytes() for name in names)).hexdigest()[:12]


if __name__ == "__main__":
    everything = {name: digests(name) for name in EXPERIMENTS}
    if all(everything.values()):
        print(json.dumps(everything, indent=1))

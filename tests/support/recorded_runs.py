"""Short experiments with all records on."""

from support import pinned

_ISLANDS = {"preset": "converge", "seed": 3, "replicates": 3, "demes.count": 3, "demes.size": [6, 9, 7]}
_ISLANDS |= {"ga.kind": "genetic", "ga.mutation_rate": "1/L", "migration.migrants": 1, "record.generations": True}
_CHANGES = {
    "target": {"problem.kind": "onemax", "problem.bits": 90, "problem.target": 86, "ga.elites": 1}
    | {"ga.generations": 1, "epochs": 400},
    "cached": {"problem.function": pinned.plain, "problem.bits": 12, "problem.deterministic": True}
    | {"ga.kind": ["genetic", "gomea", "genetic"], "ga.generations": [2, 9, 3], "epochs": 8, "ga.restart": 2},
}
EXPERIMENTS = {name: _ISLANDS | changes for name, changes in _CHANGES.items()}

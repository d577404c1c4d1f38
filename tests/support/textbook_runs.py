"""Short experiments with plus selection."""

from support import pinned
from support.gomea_runs import shuffled_traps, traps

_ISLANDS = {"seed": 3, "replicates": 2, "epochs": 8, "demes.count": 3, "record.populations": True}
_ISLANDS |= {"ga.kind": "genetic", "ga.survivors": "plus", "ga.generations": 12, "ga.restart": 3}
_ISLANDS |= {"demes.size": [1, 1, 5], "ga.offspring": [1, 30, 2]}
_ISLANDS |= {"migration.topology": "complete", "migration.immigration": "replace-if-better"}
_CHANGES = {
    "built-in": {"problem.kind": "leading-ones", "problem.bits": 70},
    "cached": shuffled_traps(6, 4) | {"problem.deterministic": True, "migration.immigration": "common-selection"},
    "noisy": {"problem.function": pinned.noisy, "problem.bits": 9, "problem.goal": "min"},
    "mixed": shuffled_traps(17, 4, traps) | {"ga.kind": ["genetic", "genetic", "gomea"], "ga.mutation": "heavy-tailed"},
}
EXPERIMENTS = {name: _ISLANDS | changes for name, changes in _CHANGES.items()}

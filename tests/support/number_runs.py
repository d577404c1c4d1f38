"""Short searches of numbers."""

import numba

MIXED = [
    {"low": -5, "high": 5, "count": 3},
    {"low": 1e-4, "high": 10, "log": True},
    {"low": -20, "high": 20, "type": "int"},
    {"low": 1, "high": 1000, "type": "int", "log": True},
    {"choices": [8, 0.5, 2, 30]},
]
MIXED_OPTIMUM = [1, 1, 5, 0.01, -7, 40, 2]


def mixed(x):
    """It takes a genome or, transposed, a population. Its least is 1."""
    misses = (x[0] - 1, 30 * (x[1] - x[0]), x[2] - 6, 100 * x[3] - 1, x[4] + 7, x[5] / 40 - 1, x[6] - 2)
    total = 0.0
    for miss in misses:
        total = total + miss * miss
    return total


def limits(x):
    return x[0] + x[1] - 1, 3 - x[2]


def noisy(x, rng):
    return mixed(x) + rng.normal()


compiled_mixed, compiled_limits = numba.njit(mixed), numba.njit(limits)

_ISLANDS = {"seed": 3, "replicates": 2, "epochs": 8, "demes.size": 6, "ga.generations": 40, "record.populations": True}
_ISLANDS |= {"problem.function": mixed, "problem.variables": MIXED, "problem.goal": "min"}
_CHANGES = {
    "cma-es": {"ga.kind": "cma-es", "demes.count": 3, "demes.initial": [[0, 0, 0, 1, 0, 1, 8]]},
    "de": {"ga.kind": "de", "demes.count": 3, "problem.deterministic": True, "migration.immigration": "replace-worst"},
    "constrained": {"ga.kind": ["de", "cma-es", "de"], "problem.constraints": limits, "ga.restart": 2},
    "noisy": {"ga.kind": ["cma-es", "de", "cma-es"], "problem.function": noisy, "ga.generations": 5},
    # With one deme, the other ranks share its evaluations.
    "shared": {"ga.kind": "cma-es", "replicates": 1, "problem.constraints": limits, "ga.generations": 5},
}
EXPERIMENTS = {name: _ISLANDS | changes for name, changes in _CHANGES.items()}

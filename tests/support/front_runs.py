"""Short runs of NSGA-II."""

import numpy as np


def bowl(x):
    """It takes a genome or a population. The front has x[1] = x[2] = 0.5."""
    height = (x[..., 1] - 0.5) * (x[..., 1] - 0.5) + (x[..., 2] - 0.5) * (x[..., 2] - 0.5)
    return np.stack([x[..., 0] + height, x[..., 0] - height], axis=-1)


def ends(x):
    """The leading ones and the trailing zeros."""
    return np.cumprod(x).sum(), np.cumprod(1 - x[::-1]).sum()


def displacements(x, rng):
    places = np.arange(len(x))
    return np.abs(x - places).sum() + rng.random(), np.abs(x - places[::-1]).sum(), np.abs(np.diff(x)).sum()


def first_is_low(x):
    return x[0] - 3


BOWL = {"problem.function": bowl, "problem.variables": [(0.0, 1.0)] * 3, "problem.goal": ["min", "max"]}
_ISLANDS = {"seed": 3, "replicates": 2, "epochs": 12, "demes.count": 3, "demes.size": 9, "ga.generations": 3}
_CHANGES = {
    "numbers": BOWL | {"demes.size": [9, 1, 14], "ga.offspring": [5, 2, 0], "stop.stagnation": 2},
    "bits": {"problem.function": ends, "problem.bits": 12, "problem.goal": ["max", "max"]}
    | {"problem.deterministic": True, "migration.immigration": "replace-worst", "migration.emigrants": "best"},
    "orders": {"problem.function": displacements, "problem.permutation": 9, "problem.goal": ["min", "min", "max"]}
    | {"problem.constraints": first_is_low, "migration.topology": "complete"},
}
EXPERIMENTS = {name: _ISLANDS | changes for name, changes in _CHANGES.items()}

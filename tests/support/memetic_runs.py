"""Short experiments that run the memetic search."""

import numpy as np


def tour(order, data):
    """It takes a permutation or a population."""
    return data[order, np.roll(order, 1, axis=-1)].sum(axis=-1)


def noisy(order, rng):
    return order[0] + rng.random()


def excess(order):
    return [order[0] - 3, order[1] - order[2]]


def table(length, seed=0):
    return np.random.default_rng(seed).permutation(length * length).reshape(length, length)


_ISLANDS = {"seed": 3, "replicates": 2, "epochs": 10, "demes.count": 3, "ga.kind": "memetic", "ga.generations": 25}
_ISLANDS |= {"record.populations": True, "problem.permutation": 9, "problem.goal": "min"}
_TOUR = {"problem.function": tour, "problem.data": table(9)}
_CHANGES = {
    "cached": _TOUR | {"problem.deterministic": True, "migration.topology": "complete"},
    "constrained": _TOUR | {"problem.constraints": excess, "migration.immigration": "replace-random"},
    "noisy": {"problem.function": noisy, "demes.size": [1, 4, 15]},
    "mixed": _TOUR | {"ga.kind": ["memetic", "genetic", "memetic"], "ga.generations": [30, 3, 9], "ga.restart": 2},
}
EXPERIMENTS = {name: _ISLANDS | changes for name, changes in _CHANGES.items()}

"""Short runs of GOMEA and hill climbing."""

import numba
import numpy as np
from support import pinned


def traps(x, data):
    """Traps whose bits are the rows of `data`. It takes a genome or a population."""
    order = data.shape[1]
    ones = x[..., data].sum(axis=-1)
    return np.where(ones == order, order, order - 1 - ones).sum(axis=-1)


@numba.njit
def compiled_traps(x, data):
    total = 0
    for block in data:
        ones = x[block].sum()
        total += ones if ones == len(block) else len(block) - 1 - ones
    return total


def shuffled_traps(blocks, order, function=compiled_traps):
    bits = blocks * order
    data = np.argsort(np.arange(bits) * 7919 % 1009).reshape(blocks, order)
    return {"problem.function": function, "problem.bits": bits, "problem.data": data}


_ISLANDS = {"seed": 3, "replicates": 2, "epochs": 10, "demes.count": 3, "ga.kind": "gomea", "ga.generations": 150}
_ISLANDS |= {"record.populations": True}
_CHANGES = {
    "nk": {"problem.kind": "nk", "problem.bits": 70, "problem.k": 3, "ga.level_size": [4, 9, 100]},
    "cached": shuffled_traps(6, 4) | {"problem.deterministic": True, "migration.topology": "complete"},
    "noisy": {"problem.function": pinned.noisy, "problem.bits": 9, "ga.generations": 20, "problem.goal": "min"},
    "mixed": shuffled_traps(17, 4, traps)
    | {"ga.kind": ["gomea", "genetic", "gomea"], "ga.generations": [150, 3, 90], "ga.restart": 2},
    "climbers": shuffled_traps(17, 4, traps)
    | {"ga.kind": ["hill-climb", "gomea", "hill-climb"], "ga.generations": 30, "ga.restart": 3},
}
EXPERIMENTS = {name: _ISLANDS | changes for name, changes in _CHANGES.items()}

"""Short runs with users' operators."""

import numba
import numpy as np


def flip_one(genome, rng):
    genome[rng.integers(0, len(genome))] ^= 1
    return genome


def splice(a, b, rng):
    cut = rng.integers(1, len(a))
    return np.concatenate((a[:cut], b[cut:])), np.concatenate((b[:cut], a[cut:]))


def at_most_ten(genome, rng):
    ones = np.flatnonzero(genome)
    rng.shuffle(ones)
    genome[ones[10:]] = 0
    return genome


def jiggle(x, rng):
    return np.minimum(np.maximum(x + rng.normal(0.0, 0.1, len(x)), 0.0), 1.0)


def between(a, b, rng):
    return np.minimum(a + rng.random() * (b - a), 1.0)


def ascending(x, rng):
    return np.sort(x)


def swaps(order, evaluate, rng):
    best = evaluate(order)
    for i in rng.permutation(len(order) - 1)[:5]:
        trial = order.copy()
        trial[i], trial[i + 1] = order[i + 1], order[i]
        value = evaluate(trial)
        if value < best:
            order, best = trial, value
    return order


def weighted(x):
    return (x * np.arange(len(x))).sum()


def noisy(x, rng):
    return weighted(x) + rng.normal()


def sum_under_two(x):
    return x.sum() - 2


_ISLANDS = {"seed": 3, "replicates": 2, "epochs": 5, "demes.count": 2, "demes.size": 7, "ga.generations": 3}
_ISLANDS |= {"record.populations": True}
_ORDER = {"problem.function": weighted, "problem.permutation": 9, "problem.goal": "min", "ga.local_search": swaps}
_CHANGES = {
    "bits": {"problem.kind": "onemax", "problem.bits": 70}
    | {"ga.mutation": flip_one, "ga.crossover": splice, "ga.repair": at_most_ten},
    "numbers": {"problem.function": weighted, "problem.variables": [[0.0, 1.0]] * 5}
    | {"problem.constraints": sum_under_two, "ga.mutation": jiggle, "ga.crossover": between, "ga.repair": ascending},
    "order": _ORDER | {"stop.evaluations": 377, "migration.delay": 1},
    # One deme, so that other ranks share its evaluations.
    "noisy": _ORDER | {"problem.function": noisy, "demes.count": 1, "replicates": 1},
    "cached": {"problem.function": weighted, "problem.bits": 20, "problem.deterministic": True, "demes.count": 1}
    | {"replicates": 1, "ga.survivors": "plus", "ga.mutation": flip_one, "ga.repair": at_most_ten},
}
EXPERIMENTS = {name: _ISLANDS | changes for name, changes in _CHANGES.items()}


def jitted(source):
    return {key: numba.njit(value) if callable(value) else value for key, value in source.items()}

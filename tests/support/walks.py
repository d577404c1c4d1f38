"""The walk's chain simulated in plain NumPy, sharing no code with the theory, for faults that no setting can plant."""

import numpy as np
from support.editing import edited


def _success(copies, size, p):
    if p == 0.5:
        return copies / size
    ratio = (1 - p) / p
    return (1 - ratio**copies) / (1 - ratio**size)


def simulate(point, seed, *, stale=None, shared_draws=False):
    """The `correct` dataset of a walk.

    Deme `stale` sends what it held an epoch earlier. With `shared_draws`, all demes use the same random numbers.
    """
    rng = np.random.default_rng(seed)
    blocks = point.problem.blocks
    sizes = point.sizes[:, None]
    migrants = point.migration.migrants
    correct = np.zeros((point.replicates, point.epochs, len(sizes), blocks.count), np.uint8)
    copies = rng.binomial(sizes, 0.5**blocks.order, correct[:, 0].shape)
    for epoch in range(point.epochs):
        draws = rng.random(copies.shape)
        correct[:, epoch] = (draws[:, :1] if shared_draws else draws) < _success(copies, sizes, point.p)
        held = correct[:, epoch].astype(int)
        copies = held * sizes
        for sender, receiver in point.migration.edges:
            sent = correct[:, max(0, epoch - 1), sender] if sender == stale else held[:, sender]
            copies[:, receiver] += migrants * (sent - held[:, receiver])
    return correct


def plant(path, name, values, where=...):
    """Overwrite a dataset of a results file's first point."""
    with edited(path) as file:
        file[f"points/0/{name}"][where] = values


def faults(point):
    """For each fault, the settings that plant it in a run, and those that restore the model to this point's."""
    edges = point.migration.edges.tolist()
    migrants = point.migration.migrants
    backwards = sorted(edge[::-1] for edge in edges)
    planted = {
        "one migrant too many": ("migration.migrants", migrants + 1, migrants),
        "one edge missing": ("migration.edges", edges[1:], edges),
        "p off by 0.002": ("theory.p", point.p + 0.002, point.p),
        "edges backwards": ("migration.edges", backwards, edges),
    }
    return {fault: ({key: wrong}, {key: right}) for fault, (key, wrong, right) in planted.items() if wrong != right}

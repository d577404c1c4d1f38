"""Exact quality in the first epochs of a graph of any size.

After t epochs a deme depends only on the demes within t - 1 edges upstream of it.
"""

import numpy as np
from numpy.typing import NDArray

from skerry.theory.ruin.graph import MOST_DEMES, FactoredStep, outcomes
from skerry.theory.ruin.islands import Islands

# Without symmetry each deme is computed separately, so both the demes and their neighbourhoods are limited.
_MOST_UNLIKE_DEMES = 1024
_MOST_UPSTREAM_OF_EACH = 11


def _layers(islands: Islands, deme: int, epochs: int, widest: int) -> list[list[int]]:
    """The demes within 0, 1, 2, ... edges upstream, for as long as they are few enough."""
    layers = [[deme]]
    while len(layers) < min(epochs, widest) and len(wider := islands.upstream(layers[-1])) <= widest:
        layers.append(wider)
    return layers


def _deme_quality(islands: Islands, layers: list[list[int]]) -> list[float]:
    [deme] = layers[0]
    quality = []
    distribution = outcomes(islands.first[layers[-1]])
    for depth, layer in enumerate(reversed(layers)):
        if depth:
            distribution = FactoredStep(islands, layer)(distribution)
        quality.append(float(distribution.reshape(-1, 2, 1 << layer.index(deme))[:, 1].sum()))
    return quality


def early_quality(islands: Islands, epochs: int, widest: int = MOST_DEMES) -> NDArray[np.float64]:
    """The quality of as many of the first epochs as can be computed exactly, which is at least one.

    Args:
        islands: The demes and their graph.
        epochs: The most epochs to compute.
        widest: On a symmetric graph, the most demes whose joint distribution may be held.
    """
    if islands.is_symmetric:
        cones = [_layers(islands, 0, epochs, widest)]
    elif islands.count <= _MOST_UNLIKE_DEMES:
        cones = [_layers(islands, deme, epochs, _MOST_UPSTREAM_OF_EACH) for deme in range(islands.count)]
    else:
        return np.array([islands.first.mean()])
    reach = min(map(len, cones))
    return np.asarray(np.mean([_deme_quality(islands, layers[:reach]) for layers in cones], axis=0).clip(0, 1))

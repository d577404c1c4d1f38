"""Ising spin glasses and MaxCut: sums over the edges whose two ends differ."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.experiment.problem_keys import MOST_BITS
from skerry.problems.instance_file import InstanceFile, decimal_scale
from skerry.problems.terms import SumOfTerms, Terms, weight_tables

MOST_EDGES = 20_000_000
_ISING = "An Ising file has an optional line `energy solution`, the number of edges, then `i j J` for each, from 0."
_MAXCUT = "A MaxCut file has a line `vertices edges`, then `i j weight` for each edge, with vertices counted from 1."
_OPTIMUM = re.compile(r"\s*+(\S++ ++([01]++)) *+\n\s*+\S++ *+(\n|\Z)")


def _edges(
    file: InstanceFile, start: int, first: int, last: int, width: int = 3
) -> tuple[NDArray[np.int64], NDArray[np.float64], float]:
    """The ends, counted from 0, the weights as whole numbers, and their scale. Number `start` is the edge count."""
    if len(file.numbers) <= start:
        raise file.error_at(start, "the number of edges is missing.")
    count = int(file.wholes(start, "the number of edges", 1, MOST_EDGES))
    places = file.rows(start + 1, count, width, "edge")
    if len(file.numbers) > places[-1, -1] + 1:
        raise file.surplus(places[-1, -1] + 1, count, "edge")
    ends = file.wholes(places[:, :2], "an end of an edge", first, last) - first
    weights = file.reals(places[:, 2], "a weight", signed=True) if width == 3 else np.ones(count)
    scale = decimal_scale(weights)
    return ends, np.round(weights * scale) + 0.0, scale


def _terms(ends: NDArray[np.int64], weights: NDArray[np.float64], offset: float, scale: float) -> Terms:
    """An edge of negative weight counts when its ends agree instead, so that weights of +1 and -1 are all alike."""
    literals = 2 * ends
    literals[:, 1] += weights < 0
    offset += float(weights[weights < 0].sum())
    return Terms(literals.ravel(), np.full(len(ends), 2), weight_tables(np.abs(weights)), offset, scale, parity=True)


def ising(settings: Mapping[str, Any], folder: Path) -> SumOfTerms:
    """The energy is -sum(J s_i s_j), where a bit of 1 is the spin +1."""
    file = InstanceFile(settings, folder, _ISING)
    file.tidy()
    spins = 0
    if optimum := _OPTIMUM.match(file.text):
        spins, file.text = len(optimum[2]), file.text[: optimum.start(1)] + file.text[optimum.end(1) :]
    file.parse()
    ends, couplings, scale = _edges(file, 0, 0, min(spins or MOST_BITS, MOST_BITS) - 1)
    terms = _terms(ends, 2 * couplings, 0.0 - float(couplings.sum()), scale)
    bits = min(spins, MOST_BITS) or int(ends.max()) + 1
    return SumOfTerms(settings, bits, terms, negative=True, source_hash=file.hash, details={"edges": len(ends)})


def maxcut(settings: Mapping[str, Any], folder: Path) -> SumOfTerms:
    """The weight of the edges between the vertices whose bit is 1 and the rest."""
    file = InstanceFile(settings, folder, _MAXCUT)
    file.parse()
    vertices = int(file.wholes(0, "the number of vertices", 1, MOST_BITS))
    unweighted = np.bincount(file.lines).max() == 2
    ends, weights, scale = _edges(file, 1, 1, vertices, 2 if unweighted else 3)
    terms, negative = _terms(ends, weights, 0.0, scale), bool(weights.min() < 0)
    return SumOfTerms(settings, vertices, terms, negative=negative, source_hash=file.hash, details={"edges": len(ends)})

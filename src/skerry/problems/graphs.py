"""Ising spin glasses and MaxCut: sums over the edges whose two ends differ."""

import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.experiment.problem_keys import MOST_BITS
from skerry.problems.arrays import BLOCK, GrowingArray, compacted
from skerry.problems.instance_file import InstanceFile, not_blank
from skerry.problems.instance_numbers import NumberReader, decimal_scale
from skerry.problems.sum_of_terms import SumOfTerms
from skerry.problems.terms import Terms

MOST_EDGES = 20_000_000
_ISING = "An Ising file has an optional line `energy solution`, the number of edges, then `i j J` for each, from 0."
_MAXCUT = "A MaxCut file has a line `vertices edges`, then `i j weight` for each edge, with vertices counted from 1."
_OPTIMUM = re.compile(r"\s*+(\S++ ++([01]++)) *+\n\s*+\S++ *+(\n|\Z)")
_BYTES_PER_EDGE = 17
"""What loading takes for a while besides the terms: the weights before they are compacted, one copy, and a mask."""


def _edges(
    reader: NumberReader, first: int, last: int, width: int = 3
) -> tuple[NDArray[np.int32], NDArray[np.float64], float]:
    """The ends, counted from 0, the weights as integers, and their scale. The reader is at the edge count."""
    count = reader.integer("the number of edges", 1, MOST_EDGES)
    ends = GrowingArray(np.int32)
    reals = GrowingArray(np.float64)
    for rows in reader.rows(count, width, "edge"):
        ends.extend(rows[:, :2].integers("an end of an edge", first, last) - first)
        reals.extend(rows[:, 2].reals("a weight", signed=True) if width == 3 else np.ones(len(rows)))
    if reader.peek(1):
        raise reader.surplus(count, "edge")
    weights = reals.finish()
    scale = decimal_scale(weights)
    weights *= scale
    np.round(weights, out=weights)
    weights += 0.0  # It turns -0.0 into 0.0.
    return ends.finish().reshape(count, 2), weights, scale


def _into_terms(ends: NDArray[np.int32], weights: NDArray[np.float64], offset: float, scale: float) -> Terms:
    """An edge of negative weight counts when its ends agree instead, so that weights of +1 and -1 are all alike.

    The two arrays are overwritten, to save copying them.
    """
    negative = weights < 0
    offset += float(weights[negative].sum())
    ends *= 2
    ends[:, 1] += negative
    np.abs(weights, out=weights)
    lengths = np.broadcast_to(np.int32(2), len(ends))
    return Terms(ends.ravel(), lengths, compacted(weights), offset, scale, parity=True)


def _problem(settings: Mapping[str, Any], file: InstanceFile, bits: int, terms: Terms, *, negative: bool) -> SumOfTerms:
    edges = len(terms.lengths)
    return SumOfTerms(
        settings,
        bits,
        terms,
        negative=negative,
        loading_bytes=file.reading_bytes + _BYTES_PER_EDGE * edges,
        source_hash=file.sha256(),
        details={"edges": edges},
    )


def ising(settings: Mapping[str, Any], folder: Path) -> SumOfTerms:
    """The energy is -sum(J s_i s_j), where a bit of 1 is the spin +1.

    `settings` are the `problem.*` ones, and their file is relative to `folder`.
    """
    file = InstanceFile(settings, folder, _ISING)
    chunks = not_blank(map(file.tidied, file.chunks()))
    opening = list(itertools.islice(chunks, 2))  # A long solution fills a chunk, and the count is in the next.
    spins = 0
    if optimum := _OPTIMUM.match("".join(chunk.text for chunk in opening)):
        spins = min(len(optimum[2]), MOST_BITS)
        opening[0] = opening[0].without(*optimum.span(1))
    reader = NumberReader(file, itertools.chain(opening, chunks))
    ends, couplings, scale = _edges(reader, 0, (spins or MOST_BITS) - 1)
    bits = spins or int(ends.max()) + 1
    offset = 0.0 - float(couplings.sum())
    couplings *= 2
    return _problem(settings, file, bits, _into_terms(ends, couplings, offset, scale), negative=True)


def maxcut(settings: Mapping[str, Any], folder: Path) -> SumOfTerms:
    """The weight of the edges between the vertices whose bit is 1 and the rest.

    `settings` are the `problem.*` ones, and their file is relative to `folder`.
    """
    file = InstanceFile(settings, folder, _MAXCUT)
    reader = NumberReader(file, map(file.tidied, file.chunks()))
    widest = np.unique(reader.peek(BLOCK).lines, return_counts=True)[1].max()
    vertices = reader.integer("the number of vertices", 1, MOST_BITS)
    ends, weights, scale = _edges(reader, 1, vertices, 2 if widest == 2 else 3)
    negative = bool(weights.min() < 0)
    return _problem(settings, file, vertices, _into_terms(ends, weights, 0.0, scale), negative=negative)

"""Migration graphs, as arrays of (from, to) rows."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.errors import SettingError

Edges = NDArray[np.int64]
MOST_DEMES = 1_000_000
MOST_EDGES = 20_000_000


def _unfit(name: str, count: int, complaint: str) -> SettingError:
    return SettingError("migration.topology", name, f"demes.count = {count}, but {complaint}, or choose another graph.")


def _linking(*targets: Edges) -> Edges:
    """Edges from each deme a to `target[a]`, for every target."""
    return np.concatenate([np.column_stack([np.arange(len(target)), target]) for target in targets])


def _ring(count: int) -> Edges:
    return _linking((np.arange(count) + 1) % count)


def _bi_ring(count: int) -> Edges:
    return _linking((np.arange(count) + 1) % count, (np.arange(count) - 1) % count)


def _hypercube(count: int) -> Edges:
    dimension = count.bit_length() - 1
    if count != 1 << dimension:
        raise _unfit("hypercube", count, f"a hypercube needs a power of two. Use {1 << dimension} or {2 << dimension}")
    return _linking(*(np.arange(count) ^ (1 << axis) for axis in range(dimension)))


def _complete(count: int) -> Edges:
    if count * (count - 1) > MOST_EDGES:
        raise _unfit(
            "complete", count, f"the limit is {MOST_EDGES:,} edges. Use at most {math.isqrt(MOST_EDGES)} demes"
        )
    return np.indices((count, count)).reshape(2, -1).T


def _torus(count: int) -> Edges:
    """The squarest grid that the count allows, wrapped both ways."""
    rows = max(d for d in range(1, math.isqrt(count) + 1) if count % d == 0)
    if rows == 1 and count > 3:
        raise _unfit("torus", count, f"a torus needs rows times columns. Use {count - 1} or {count + 1}")
    grid = np.arange(count).reshape(rows, -1)
    return _linking(*(np.roll(grid, step, axis).ravel() for step in (1, -1) for axis in (0, 1)))


def _star(count: int) -> Edges:
    """Deme 0 is the hub."""
    inward = _linking(np.zeros(count, np.int64))
    return np.concatenate([inward, inward[:, ::-1]])


def _none(count: int) -> Edges:
    return np.empty((0, 2), np.int64)


TOPOLOGIES: dict[str, Callable[[int], Edges]] = {
    "ring": _ring,
    "bi-ring": _bi_ring,
    "hypercube": _hypercube,
    "complete": _complete,
    "torus": _torus,
    "star": _star,
    "none": _none,
}


def most_edges(name: str, count: int) -> int:
    """An upper bound on the edges of the topology `name` with `count` demes, found without building it."""
    degrees = {"none": 0, "ring": 1, "hypercube": count.bit_length() - 1, "complete": count - 1}
    return count * degrees.get(name, 4)


@lru_cache(maxsize=16)
def named_edges(name: str, count: int) -> Edges:
    """The edges of the topology `name` with `count` demes: sorted, with no self-loop and none twice."""
    edges = TOPOLOGIES[name if count > 1 else "none"](count)
    codes = np.sort((edges[:, 0] * count + edges[:, 1])[edges[:, 0] != edges[:, 1]])
    edges = np.column_stack(np.divmod(codes[np.diff(codes, prepend=-1) > 0], count))
    edges.flags.writeable = False
    return edges


def check_edges(edges: list[tuple[int, int]], count: int) -> None:
    """Refuse `edges` that have a self-loop, a repeat, or an end that is not one of the `count` demes."""
    seen = set()
    for edge in map(tuple, edges):
        complaint = None
        if max(edge) >= count:
            complaint = (
                f"names deme {max(edge)}, but demes.count = {count} numbers them 0 to {count - 1}. Correct either"
            )
        elif edge[0] == edge[1]:
            complaint = "leads from a deme to itself. Remove it"
        elif edge in seen:
            complaint = "stands twice. Remove one"
        if complaint:
            raise SettingError("migration.edges", [list(each) for each in edges], f"{list(edge)} {complaint}.")
        seen.add(edge)


def graph_settings(graph: Any) -> dict[str, Any]:
    """The settings that describe a networkx `graph`. An undirected edge goes both ways.

    Nodes 0..n-1 keep their numbers; any others are numbered in the graph's own order.
    """
    nodes = list(graph.nodes)
    if set(nodes) == set(range(len(nodes))):
        nodes.sort()
    number = {node: i for i, node in enumerate(nodes)}
    edges = [[number[start], number[end]] for start, end in graph.to_directed().edges()]
    return {"demes.count": len(nodes), "migration.edges": edges}

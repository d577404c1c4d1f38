"""AB-cycles: the edges that only one of the tours A and B has, split at random into cycles that alternate."""

import numpy as np

from skerry.algorithms.edge_assembly.graph import entry
from skerry.jit.compiler import inline, routine
from skerry.jit.machine import pick
from skerry.jit.memory import zeros
from skerry.jit.streams import index_below
from skerry.jit.structs import Ints, Struct, Word

_NONE = -1


class AbCycles(Struct):
    count: int
    starts: Ints
    """Where each cycle begins in `nodes`, and where the last ends."""
    nodes: Ints
    """The edge from an even entry to the next is A's. B's edges join the others, and the last to the first."""
    unused: Ints
    """For each node, the ends of two edges of A and then two of B that are in no cycle yet, or else _NONE."""
    origins: Ints
    """The nodes that may have such edges."""
    path: Ints
    visits: Ints
    """Half the place in the path of each node's last even visit, and last odd one. It may be out of date."""


def ab_cycles(nodes: int) -> AbCycles:
    """Room for the cycles of tours of so many `nodes`."""
    lengths = {"starts": 1, "nodes": 2, "unused": 4, "origins": 1, "path": 2, "visits": 2}
    return AbCycles(**{name: zeros(length * nodes + 1, np.int32) for name, length in lengths.items()})


@inline
def _list_own_edges(own: Ints, other: Ints, unused: Ints) -> None:
    first = pick((own[0] == other[0]) | (own[0] == other[1]), _NONE, entry(own, 0))
    second = pick((own[1] == other[0]) | (own[1] == other[1]), _NONE, entry(own, 1))
    unused[0] = max(first, second)
    unused[1] = min(first, second)


@inline
def _find_differences(cycles: AbCycles, a: Ints, b: Ints, nodes: int) -> int:
    origins = cycles.origins
    count = 0
    for node in range(nodes):
        i = 2 * node
        origins[count] = node
        # Two pairs are the same if they have the same sum and a member in common.
        count += (a[i] + a[i + 1] != b[i] + b[i + 1]) | ((a[i] != b[i]) & (a[i] != b[i + 1]))
    for i in range(count):
        node = origins[i]
        _list_own_edges(a + 2 * node, b + 2 * node, cycles.unused + 4 * node)
        _list_own_edges(b + 2 * node, a + 2 * node, cycles.unused + (4 * node + 2))
    return count


@inline
def _strike(ends: Ints, end: int) -> None:
    """Remove one of a node's two unused ends, and move the other to the front."""
    ends[0] ^= ends[1] ^ end
    ends[1] = _NONE


@inline
def _take_edge(cycles: AbCycles, node: int, parent: int, coin: int) -> int:
    """Use up an edge of A (0) or B (1) at a node, and give its other end."""
    ends = cycles.unused + (4 * node + 2 * parent)
    end = entry(ends, coin & (ends[1] != _NONE))
    _strike(ends, end)
    _strike(cycles.unused + (4 * end + 2 * parent), node)
    return end


@inline
def _store_cycle(cycles: AbCycles, first: int, stop: int) -> None:
    """A part of the path that begins with an edge of B is stored from its second node on."""
    start = cycles.starts[cycles.count]
    cycles.path[stop] = cycles.path[first]
    for i in range(stop - first):
        cycles.nodes[start + i] = cycles.path[first + (first & 1) + i]
    cycles.count += 1
    cycles.starts[cycles.count] = start + stop - first


@routine
def find_cycles(cycles: AbCycles, a: Ints, b: Ints, nodes: int, most: int, key: Word) -> None:
    """Walk along edges of A and B in turn, and cut off a cycle whenever the path closes one.

    Args:
        cycles: Where they go.
        a: The links of A.
        b: The links of B.
        nodes: How many each tour has.
        most: The walk ends once it has so many cycles.
        key: Of the stream for its choices.
    """
    path = cycles.path
    origins = _find_differences(cycles, a, b, nodes)
    cycles.count = 0
    depth = draws = 0
    while origins and cycles.count < most:
        draws += 1
        if depth == 0:
            i = index_below(key, 2 * draws, origins)
            path[0] = cycles.origins[i]
            if cycles.unused[4 * path[0]] == _NONE:
                origins -= 1
                cycles.origins[i] = cycles.origins[origins]
                continue
            cycles.visits[2 * path[0]] = 0
        node = _take_edge(cycles, path[depth], depth & 1, index_below(key, 2 * draws + 1, 2))
        depth += 1
        visit = cycles.visits + (2 * node + (depth & 1))
        earlier = 2 * visit[0] + (depth & 1)
        if earlier < depth and path[earlier] == node:
            _store_cycle(cycles, earlier, depth)
            depth = earlier
        else:
            path[depth] = node
            visit[0] = depth >> 1

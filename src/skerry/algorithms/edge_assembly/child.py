"""A child of tour A: the edges of A in some AB-cycles (the E-set) give way to those of B, and the subtours are joined.

It is made in A's own links, and then undone. The removed edges cut A into segments, so the subtours are found without
following the whole tour.
"""

import numpy as np

from skerry.algorithms.edge_assembly.cycles import AbCycles
from skerry.algorithms.edge_assembly.graph import TourGraph, cost, entry, follow_links
from skerry.jit.compiler import inline, routine
from skerry.jit.machine import lowest_bit
from skerry.jit.memory import words_for, zeros
from skerry.jit.streams import position
from skerry.jit.structs import Counts, Ints, Struct, Words

_NEIGHBOURS_TRIED = 10
"""In joining subtours, as by Nagata and Kobayashi. The rest of the lists serve only if these lead nowhere."""
_MOST_CUTS = 1000
"""A larger E-set is passed over, since its subtours would take long to join."""
_UNLIMITED = 1 << 53
"""More than any join costs."""
_INSIDE = 1 << 60
"""Subtracted from `longest` within the subtour that is being joined, so that no join inside it seems cheap."""


class Child(Struct):
    graph: TourGraph
    links: Ints
    order: Ints
    """That of A, twice over, so that no segment wraps round."""
    places: Ints
    longest: Counts
    """The cost of the more expensive of each node's two edges."""

    # What has changed.
    changes: int
    changed: Ints
    """Each node that has been touched, and its two links in A."""
    old_longest: Counts
    is_changed: Ints

    # The segments. The cut p is between the places p and p + 1, and its two ends are numbered 2p and 2p + 1.
    is_cut: Words
    segments: int
    cuts: Ints
    """In ascending order. Segment s lies between cuts s and s + 1."""
    segment_after: Ints
    """For each cut."""
    partners: Ints
    """The end to which an edge of B leads from each end."""
    subtour_of: Ints
    sizes: Ints
    """The nodes in each subtour."""
    smallest: Ints
    """The nodes of the subtour that is being joined to another."""

    # The cheapest way found to join it: a-b and c-d give way to a-c and b-d.
    price: int
    a: int
    b: int
    c: int
    d: int


def new_child(graph: TourGraph) -> Child:
    """Room to make children in a `graph`."""
    nodes = graph.nodes
    lengths = {"order": 2, "changed": 3, "partners": 2}
    lengths |= dict.fromkeys(("places", "is_changed", "cuts", "segment_after", "subtour_of", "sizes", "smallest"), 1)
    return Child(
        graph=graph,
        longest=zeros(nodes, np.int64),
        old_longest=zeros(nodes, np.int64),
        is_cut=zeros(words_for(nodes), np.uint64),
        **{name: zeros(length * nodes + 1, np.int32) for name, length in lengths.items()},
    )


@routine
def set_parent(child: Child, links: Ints) -> None:
    """Make the tour with these `links` the parent A of the next children in `child`."""
    graph = child.graph
    nodes = graph.nodes
    order = child.order
    child.links = links
    follow_links(links, nodes, order)
    behind = cost(graph, order[nodes - 1], order[0])
    for place in range(nodes):
        node = order[nodes + place] = order[place]
        ahead = cost(graph, node, order[place + 1])
        child.places[node] = place
        child.longest[node] = max(behind, ahead)
        behind = ahead


@routine
def _relink(child: Child, node: int, old: int, new: int) -> None:
    links = child.links + 2 * node
    if not child.is_changed[node]:
        child.is_changed[node] = True
        record = child.changed + 3 * child.changes
        record[0] = node
        record[1] = links[0]
        record[2] = links[1]
        child.old_longest[child.changes] = child.longest[node]
        child.changes += 1
    other = links[0] ^ links[1] ^ old
    links[0] = other
    links[1] = new
    child.longest[node] = max(cost(child.graph, node, other), cost(child.graph, node, new))


@routine
def undo(child: Child) -> None:
    """Turn a `child` back into its parent A."""
    for i in range(child.changes):
        record = child.changed + 3 * i
        node = record[0]
        child.links[2 * node] = record[1]
        child.links[2 * node + 1] = record[2]
        child.longest[node] = child.old_longest[i]
        child.is_changed[node] = False
    child.changes = 0


@inline
def end_at(child: Child, node: int, other: int) -> int:
    """The number of the end at `node` that a `child` has if it loses A's edge from there to `other`."""
    place = child.places[node]
    return int(2 * place if child.order[place + 1] == other else 2 * child.places[other] + 1)


@inline
def _apply_cycle(child: Child, cycle: Ints, length: int) -> int:
    """Replace a cycle's edges of A by those of B, and give the gain in length."""
    gain = 0
    for i in range(0, length, 2):
        # A has the edges u-v and w-x, and B has v-w.
        j = i + 2 if i + 2 < length else 0
        u, v = entry(cycle, i), entry(cycle, i + 1)
        w, x = entry(cycle, j), entry(cycle, j + 1)
        gain += cost(child.graph, u, v) - cost(child.graph, v, w)
        _relink(child, v, u, w)
        _relink(child, w, x, v)
        first = end_at(child, v, u)
        second = end_at(child, w, x)
        child.partners[first] = second
        child.partners[second] = first
        child.is_cut[first >> 7] |= np.uint64(1) << np.uint64((first >> 1) & 63)
    return gain


@inline
def _list_cuts(child: Child) -> None:
    count = 0
    for w in range((child.graph.nodes + 63) >> 6):
        bits = child.is_cut[w]
        child.is_cut[w] = 0
        while bits:
            cut = 64 * w + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            child.cuts[count] = cut
            child.segment_after[cut] = count
            child.subtour_of[count] = -1
            count += 1
    child.cuts[count] = child.cuts[0] + child.graph.nodes
    child.segments = count


@inline
def _label_subtours(child: Child) -> int:
    """Note the subtour of each segment and the size of each subtour, and give the number of subtours."""
    cuts = child.cuts
    count = 0
    for first in range(child.segments):
        segment = first
        is_forwards = True
        size = 0
        while child.subtour_of[segment] < 0:
            child.subtour_of[segment] = count
            size += cuts[segment + 1] - cuts[segment]
            next_cut = cuts[segment + 1 if segment + 1 < child.segments else 0]
            end = child.partners[2 * next_cut if is_forwards else 2 * cuts[segment] + 1]
            is_forwards = end & 1 == 1
            segment = child.segment_after[end >> 1] - (not is_forwards)
            segment = segment if segment >= 0 else child.segments - 1
        child.sizes[count] = size
        count += size > 0
    return count


@routine
def _try_joins(child: Child, a: int, c: int, cost_ac: int) -> None:
    graph = child.graph
    for i in range(2):
        b = child.links[2 * a + i]
        partial = cost_ac - cost(graph, a, b)
        for j in range(2):
            d = child.links[2 * c + j]
            price = partial - cost(graph, c, d) + cost(graph, b, d)
            if price < child.price:
                child.price = price
                child.a, child.b, child.c, child.d = a, b, c, d


@routine
def _try_neighbours(child: Child, size: int, first: int, stop: int) -> None:
    graph = child.graph
    longest = child.longest
    for i in range(size):
        a = child.smallest[i]
        neighbours = graph.neighbours + a * graph.width
        costs = graph.neighbour_costs + a * graph.width
        at_a = longest[a] + _INSIDE
        for k in range(first, stop):
            # A join is found from its cheaper new edge, so its price is at least this.
            if 2 * costs[k] - at_a - longest[neighbours[k]] < child.price:
                _try_joins(child, a, neighbours[k], costs[k])


@inline
def _try_cut_edges(child: Child, subtour: int) -> None:
    """Some edge of A leads out of any subtour, even if no list of neighbours does."""
    previous = child.subtour_of[child.segments - 1]
    for segment in range(child.segments):
        if (child.subtour_of[segment] == subtour) != (previous == subtour):
            before = child.order[child.cuts[segment]]
            after = child.order[child.cuts[segment] + 1]
            a, c = (before, after) if previous == subtour else (after, before)
            _try_joins(child, a, c, cost(child.graph, a, c))
        previous = child.subtour_of[segment]


@inline
def _find_join(child: Child, subtour: int, limit: int) -> bool:
    """Look for the cheapest 2-opt move that joins a subtour to another. Gives whether one costs under the limit."""
    size = 0
    for segment in range(child.segments):
        if child.subtour_of[segment] == subtour:
            for place in range(child.cuts[segment] + 1, child.cuts[segment + 1] + 1):
                child.smallest[size] = child.order[place]
                child.longest[child.order[place]] -= _INSIDE
                size += 1
    child.price = limit
    near = min(_NEIGHBOURS_TRIED, child.graph.width)
    _try_neighbours(child, size, 0, near)
    if child.price == _UNLIMITED:
        _try_neighbours(child, size, near, child.graph.width)
    if child.price == _UNLIMITED:
        _try_cut_edges(child, subtour)
    for i in range(size):
        child.longest[child.smallest[i]] += _INSIDE
    return child.price < limit


@inline
def _join(child: Child, subtour: int, last: int) -> None:
    """Make the move that was found. The last subtour takes over the number that this one leaves free."""
    _relink(child, child.a, child.b, child.c)
    _relink(child, child.b, child.a, child.d)
    _relink(child, child.c, child.d, child.a)
    _relink(child, child.d, child.c, child.b)
    place = entry(child.places, child.c)
    place += child.graph.nodes * (place <= child.cuts[0])
    other = child.subtour_of[position(child.cuts + 1, child.segments, place - 1)]
    child.sizes[other] += child.sizes[subtour]
    child.sizes[subtour] = child.sizes[last]
    for segment in range(child.segments):
        label = other if child.subtour_of[segment] == subtour else child.subtour_of[segment]
        child.subtour_of[segment] = subtour if label == last else label


@routine
def assemble(child: Child, cycles: AbCycles, chosen: Ints, count: int) -> int:
    """Make a child, and give by how much it is shorter than A. Unless that is positive, it may be left unfinished.

    Args:
        child: It must be as A is.
        cycles: Those of A and B.
        chosen: The numbers of the cycles in the E-set.
        count: How many those are.
    """
    entries = 0
    for i in range(count):
        entries += cycles.starts[chosen[i] + 1] - cycles.starts[chosen[i]]
    if entries > 2 * _MOST_CUTS:
        return 0
    gain = 0
    for i in range(count):
        start = cycles.starts[chosen[i]]
        gain += _apply_cycle(child, cycles.nodes + start, cycles.starts[chosen[i] + 1] - start)
    _list_cuts(child)
    for last in range(_label_subtours(child) - 1, 0, -1):
        smallest = 0
        for subtour in range(1, last + 1):
            if child.sizes[subtour] < child.sizes[smallest]:
                smallest = subtour
        if not _find_join(child, smallest, gain if last == 1 else _UNLIMITED):
            return 0
        gain -= child.price
        _join(child, smallest, last)
    return gain

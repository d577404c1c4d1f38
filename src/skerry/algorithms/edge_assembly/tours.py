"""The tours of a population, as they lie in a deme's state, and how often each edge occurs in them."""

import numpy as np

from skerry.algorithms.edge_assembly.graph import TourGraph, as_ints, length_of
from skerry.jit.compiler import inline, routine
from skerry.jit.machine import as_counts, as_words, viewed_as
from skerry.jit.structs import Counts, Ints, Struct, UnsignedShorts, field_names

_as_unsigned_shorts = viewed_as(UnsignedShorts)


class Tours(Struct):
    """It is followed by the lengths, by the links tour by tour, and by the same links node by node.

    In the links by node, a few vector instructions count an edge, so no table of all edges is needed.
    """

    nodes: int
    capacity: int
    count: int


_TOURS_WORDS = len(field_names(Tours))


def tours_words(nodes: int, capacity: int) -> int:
    """The length of `Tours` with this `capacity` for tours of so many `nodes`, with its arrays."""
    return _TOURS_WORDS + capacity + capacity * nodes + -(-capacity * nodes // 2)


@inline
def lengths(tours: Tours) -> Counts:
    """The length of each of the `tours`."""
    return as_counts(as_words(tours) + _TOURS_WORDS)


@inline
def links_of(tours: Tours, member: int) -> Ints:
    """The links of one `member` of the `tours`. Only `set_links` may change them for good."""
    return as_ints(lengths(tours) + (tours.capacity + member * tours.nodes))


@inline
def _links_at(tours: Tours, node: int) -> UnsignedShorts:
    return _as_unsigned_shorts(links_of(tours, tours.capacity)) + 2 * node * tours.capacity


@inline
def set_links(tours: Tours, member: int, node: int, first: int, second: int) -> None:
    """Say what a node is next to.

    Args:
        tours: The population.
        member: The tour to change.
        node: The node in it.
        first: One node beside that.
        second: The other.
    """
    links_of(tours, member)[2 * node] = _links_at(tours, node)[2 * member] = first
    links_of(tours, member)[2 * node + 1] = _links_at(tours, node)[2 * member + 1] = second


@routine
def set_tour(tours: Tours, member: int, graph: TourGraph, order: Ints) -> None:
    """Make one `member` of the `tours` the tour of a `graph` that has this `order`."""
    nodes = tours.nodes
    for place in range(nodes):
        before = order[place - 1 if place else nodes - 1]
        after = order[place + 1 if place + 1 < nodes else 0]
        set_links(tours, member, order[place], before, after)
    lengths(tours)[member] = length_of(graph, order)


@routine
def edge_count(tours: Tours, a: int, b: int) -> int:
    """How many of the `tours` have an edge between the nodes `a` and `b`."""
    links = _links_at(tours, a)
    wanted = np.uint16(b)
    count = 0
    for i in range(2 * tours.count):
        count += links[i] == wanted
    return count


@inline
def place_for(tours: Tours, length: int) -> int:
    """The member of the `tours` that a newcomer of this `length` replaces: the longest, if that is longer, or -1.

    It is also -1 if a member has just that length, since copies would take over the population.
    """
    longest = 0
    for member in range(tours.count):
        if lengths(tours)[member] == length:
            return -1
        if lengths(tours)[member] > lengths(tours)[longest]:
            longest = member
    return longest if lengths(tours)[longest] > length else -1

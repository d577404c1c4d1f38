"""A mating of tours A and B, after which the best child replaces A.

The best child gains the most length for the entropy that the population's edges lose by it.
"""

import numpy as np

from skerry.algorithms.edge_assembly.blocks import BlockSearch, block_search, choose_block, find_borders
from skerry.algorithms.edge_assembly.child import Child, assemble, new_child, set_parent, undo
from skerry.algorithms.edge_assembly.cycles import AbCycles, ab_cycles, find_cycles
from skerry.algorithms.edge_assembly.graph import TourGraph
from skerry.algorithms.edge_assembly.tours import Tours, edge_count, lengths, links_of, set_links
from skerry.jit.compiler import inline, kernel, routine
from skerry.jit.elementary import log
from skerry.jit.memory import zeros
from skerry.jit.streams import word
from skerry.jit.structs import Ints, Reals, Struct, Word

_CHILDREN = 20
"""The most in a mating. On generated instances 10, and the 30 of Nagata and Kobayashi, were no faster."""
_LEAST_LOSS = 1e-9
"""A child that costs no entropy beats any that does."""


class TourMating(Struct):
    cycles: AbCycles
    blocks: BlockSearch
    child: Child
    losses: Reals
    """Entry f is the entropy that is lost, but for a factor and a constant, as an edge's count rises from f."""
    best_changes: int
    best_changed: Ints
    """Each node that the best child touched, and its two links there."""


def _tabulate_losses(mating: TourMating, capacity: int) -> None:
    for count in range(1, capacity + 1):
        mating.losses[count] = (count + 1) * log(count + 1.0) - count * log(float(count))


def new_mating(graph: TourGraph, capacity: int) -> TourMating:
    """Room for matings in a `graph`, in a population of up to `capacity` tours."""
    cycles = ab_cycles(graph.nodes)
    mating = TourMating(
        cycles=cycles,
        blocks=block_search(cycles, graph.nodes),
        child=new_child(graph),
        losses=zeros(capacity + 1, np.float64),
        best_changed=zeros(3 * graph.nodes, np.int32),
    )
    kernel(_tabulate_losses)(mating, capacity)
    return mating


@inline
def _entropy_loss(mating: TourMating, tours: Tours) -> float:
    """Each edge is counted at its lower node."""
    child = mating.child
    loss = 0.0
    for i in range(child.changes):
        node = child.changed[3 * i]
        old = child.changed + (3 * i + 1)
        new = child.links + 2 * node
        for side in range(2):
            if node < old[side] and old[side] != new[0] and old[side] != new[1]:
                loss -= mating.losses[edge_count(tours, node, old[side]) - 1]
            if node < new[side] and new[side] != old[0] and new[side] != old[1]:
                loss += mating.losses[edge_count(tours, node, new[side])]
    return loss


@inline
def _keep_child(mating: TourMating) -> None:
    child = mating.child
    mating.best_changes = child.changes
    for i in range(child.changes):
        node = mating.best_changed[3 * i] = child.changed[3 * i]
        mating.best_changed[3 * i + 1] = child.links[2 * node]
        mating.best_changed[3 * i + 2] = child.links[2 * node + 1]


@routine
def mate(mating: TourMating, tours: Tours, a: int, b: int, in_blocks: bool, key: Word) -> bool:
    """Replace a tour by the best of its children that are shorter. Gives whether there was one.

    Args:
        mating: Scratch space.
        tours: The population.
        a: The member that is changed.
        b: The member from which it takes edges.
        in_blocks: Whether an E-set is a block of AB-cycles, rather than a single one.
        key: Of the stream for all choices.
    """
    cycles = mating.cycles
    child = mating.child
    blocks = mating.blocks
    most = tours.nodes if in_blocks else _CHILDREN
    find_cycles(cycles, links_of(tours, a), links_of(tours, b), tours.nodes, most, word(key, 0))
    if cycles.count == 0:
        return False
    set_parent(child, links_of(tours, a))
    if in_blocks:
        find_borders(blocks, child)
    best_gain = 0
    best_rating = 0.0
    for trial in range(min(cycles.count, _CHILDREN)):
        blocks.chosen[0] = trial
        count = choose_block(blocks, word(key, 1 + trial)) if in_blocks else 1
        gain = assemble(child, cycles, blocks.chosen, count)
        # A child as long as B is most likely B itself.
        if gain > 0 and lengths(tours)[a] - gain != lengths(tours)[b]:
            rating = gain / max(_entropy_loss(mating, tours), _LEAST_LOSS)
            if rating > best_rating:
                best_rating = rating
                best_gain = gain
                _keep_child(mating)
        undo(child)
    if best_gain == 0:
        return False
    for i in range(mating.best_changes):
        entry = mating.best_changed + 3 * i
        set_links(tours, a, entry[0], entry[1], entry[2])
    lengths(tours)[a] -= best_gain
    return True

"""Who leaves an island, what arrives at it, and who makes room (section 4 of the paper)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from skerry.experiment.point import Emigrants, Immigration, Point
from skerry.theory.populations.spaces import Floats, Integers, Populations

Inflow = dict[int, float]
"""The islands that send to one island, each with the chance that its edge is used."""


def inflows(point: Point) -> list[Inflow]:
    migration = point.migration
    found: list[Inflow] = [{} for _ in point.demes]
    if len(migration.usable_edges):
        for (source, receiver), chance in zip(migration.edges.tolist(), migration.edge_probability, strict=True):
            if chance > 0:
                found[receiver][source] = float(chance)
    return found


def least_sizes(point: Point) -> list[int]:
    """The smallest size at which each island could send and take in its migrants."""
    migrants, replaces = point.migration.migrants, point.migration.immigration != "common-selection"
    return [
        max(1, migrants * (deme.emigrants == "best"), migrants * len(inflow) * replaces)
        for deme, inflow in zip(point.demes, inflows(point), strict=True)
    ]


def _leading(counts: Integers, merit: Floats, number: int) -> Integers:
    """The `number` individuals of greatest merit in each population. A tie goes to the lowest genotype."""
    order = np.argsort(-merit, kind="stable")
    taken = np.empty_like(counts)
    taken[:, order] = np.diff(np.minimum(counts[:, order].cumsum(axis=1), number), axis=1, prepend=0)
    return taken


@dataclass(frozen=True, eq=False)
class Emigration:
    """What an island's neighbours learn of it in a migration, which is called its signal.

    The signal is the group of emigrants, drawn once for all edges. The printed equations average over random
    emigrants instead of drawing them, so there the signal is the island's whole population.
    """

    groups: Integers
    """Every group of emigrants that could be sent, as copies per genotype."""
    signals: Floats
    """The chance of each signal, by population and signal."""
    contents: sparse.csr_array
    """The chance of each group, by signal and group."""
    certain: Integers | None
    """Each population's signal, if it leaves nothing to chance."""


def emigration(space: Populations, merit: Floats, policy: Emigrants, migrants: int, printed: bool) -> Emigration:
    """Equations 10 and 11, and the random policy of section 4.1."""
    groups = Populations(1 if policy == "champion" else migrants, space.genotypes)
    counts = groups.counts * (migrants // groups.size)
    same = sparse.eye_array(len(groups), format="csr")
    if policy != "random":
        chosen = groups.number_of_counts(_leading(space.counts, merit, groups.size))
        return Emigration(counts, same[chosen].toarray(), same, chosen)
    drawn = groups.multinomial(space.counts / space.size)
    if printed:
        return Emigration(counts, np.eye(len(space)), sparse.csr_array(drawn), np.arange(len(space)))
    return Emigration(counts, drawn, same, None)


def arrivals(edges: Iterable[tuple[Emigration, float]], genotypes: int) -> tuple[Integers, sparse.csr_array]:
    """Everything that could arrive along some edges, and its chance for each combination of the senders' signals.

    The edges are used independently, as in equation 17. The last sender's signal varies fastest.
    """
    arrived, chances = np.zeros((1, genotypes), np.intp), sparse.csr_array(np.ones((1, 1)))
    for sender, used in edges:
        groups, carried = sender.groups, sender.contents
        if used < 1:
            groups = np.pad(groups, [(0, 1), (0, 0)])
            carried = sparse.hstack([used * carried, np.full((carried.shape[0], 1), 1 - used)])
        arrived, which = np.unique((arrived[:, None] + groups).reshape(-1, genotypes), axis=0, return_inverse=True)
        merged = sparse.eye_array(len(arrived), format="csr")[which.ravel()]
        chances = sparse.kron(chances, carried, format="csr") @ merged
    return arrived, chances


def survivors(space: Populations, merit: Floats, policy: Immigration, arriving: int) -> tuple[Integers, Floats | None]:
    """The residents that stay when some immigrants arrive, as copies per genotype.

    They are those of each population in turn, unless chances come with them, by population and set of survivors.
    """
    if policy == "common-selection" or arriving == 0:
        return space.counts, None
    if policy == "replace-worst":
        return space.counts - _leading(space.counts, -merit, arriving), None
    smaller = Populations(space.size - arriving, space.genotypes)
    return smaller.counts, space.subsamples(smaller)

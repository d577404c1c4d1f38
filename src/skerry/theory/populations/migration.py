"""Emigration, the groups of migrants that can arrive, and replacement (section 4 of the paper)."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from skerry.experiment.point import Deme, Immigration, Point
from skerry.theory.populations.operators import emigrant_probabilities
from skerry.theory.populations.spaces import Floats, Integers, Populations

Inflow = dict[int, float]
"""The islands that send to one island, each with the probability that its edge is used."""
_VARYING = 0.5
"""Stands for a probability that a function gives. It says only that the event may or may not happen."""


def inflows(point: Point) -> list[Inflow]:
    """The senders of each island of `point`, without the edges that are never used."""
    migration = point.migration
    if "migration_probability" in point.functions:
        migration = replace(migration, probability=_VARYING)
    if "edge_probability" in point.functions:
        migration = replace(migration, edge_probability=np.full(len(migration.edges), _VARYING))
    found: list[Inflow] = [{} for _ in point.demes]
    if len(migration.usable_edges):
        for (source, receiver), probability in zip(migration.edges.tolist(), migration.edge_probability, strict=True):
            if probability > 0:
                found[receiver][source] = float(probability)
    return found


def steered_edges(point: Point, inflow: Inflow) -> int:
    """How many edges of an `inflow` of `point` have their probabilities from a function: all or none."""
    return len(inflow) * ("edge_probability" in point.functions)


def least_sizes(point: Point) -> list[int]:
    """The smallest size at which each island of `point` could send and receive its migrants."""
    migrants = point.migration.migrants
    replaces = point.migration.immigration != "common-selection"
    return [
        max(1, migrants * (deme.emigrants == "best"), migrants * len(inflow) * replaces)
        for deme, inflow in zip(point.demes, inflows(point), strict=True)
    ]


def draws_emigrants(deme: Deme) -> bool:
    """Whether the emigrants of a `deme` are random, given its population."""
    return deme.emigrants not in ("best", "champion")


def _leading(counts: Integers, scores: Floats, number: int) -> Integers:
    """The `number` individuals with the highest scores in each population. A tie goes to the lowest genotype."""
    order = np.argsort(-scores, kind="stable")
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
    """The probability of each signal, by population and signal."""
    contents: sparse.csr_array
    """The probability of each group, by signal and group."""
    certain: Integers | None
    """Each population's signal, or None if the signal is random."""


def emigration(space: Populations, scores: Floats, deme: Deme, migrants: int, printed: bool) -> Emigration:
    """What an island sends: equations 10 and 11, and the random policies of section 4.1.

    Args:
        space: The island's populations.
        scores: The fitness of each genotype, signed so that more is better.
        deme: The island's settings, which say how the emigrants are chosen.
        migrants: How many go along each edge.
        printed: Whether to average over random emigrants, as the printed equations do.
    """
    groups = Populations(1 if deme.emigrants == "champion" else migrants, space.genotypes)
    counts = groups.counts * (migrants // groups.size)
    same = sparse.eye_array(len(groups), format="csr")
    if not draws_emigrants(deme):
        chosen = groups.number_of_counts(_leading(space.counts, scores, groups.size))
        return Emigration(counts, same[chosen].toarray(), same, chosen)
    drawn = groups.multinomial(emigrant_probabilities(space.counts / space.size, scores, deme))
    if printed:
        return Emigration(counts, np.eye(len(space)), sparse.csr_array(drawn), np.arange(len(space)))
    return Emigration(counts, drawn, same, None)


def arrivals(edges: Iterable[tuple[Emigration, float]], genotypes: int) -> tuple[Integers, sparse.csr_array]:
    """Every group of migrants that could arrive, and its probability for each combination of the senders' signals.

    A group is a row of copies of each of the `genotypes`. `edges` has each sender's emigration and the probability that
    its edge is used, independently of the others (equation 17). The last sender's signal varies fastest.
    """
    arrived = np.zeros((1, genotypes), np.intp)
    probabilities = sparse.csr_array(np.ones((1, 1)))
    for sender, used in edges:
        groups = sender.groups
        carried = sender.contents
        if used < 1:
            groups = np.pad(groups, [(0, 1), (0, 0)])
            carried = sparse.hstack([used * carried, np.full((carried.shape[0], 1), 1 - used)])
        arrived, which = np.unique((arrived[:, None] + groups).reshape(-1, genotypes), axis=0, return_inverse=True)
        merged = sparse.eye_array(len(arrived), format="csr")[which.ravel()]
        probabilities = sparse.kron(probabilities, carried, format="csr") @ merged
    return arrived, probabilities


def survivors(space: Populations, scores: Floats, policy: Immigration, arriving: int) -> tuple[Integers, Floats | None]:
    """The residents that stay when immigrants arrive, as rows of copies per genotype, and their probabilities.

    If the policy is deterministic, there is a row for each population and the probabilities are None. Otherwise they
    are by population and row.

    Args:
        space: The island's populations.
        scores: The fitness of each genotype, signed so that more is better.
        policy: Which residents the immigrants replace.
        arriving: The number of immigrants.
    """
    if policy == "common-selection" or arriving == 0:
        return space.counts, None
    if policy == "replace-worst":
        return space.counts - _leading(space.counts, -scores, arriving), None
    smaller = Populations(space.size - arriving, space.genotypes)
    return smaller.counts, space.subsamples(smaller)

"""What follows from the graph alone: whether the demes must come to agree, and their long-run success."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph

from skerry.theory.ruin.islands import Islands
from skerry.theory.ruin.walk import pooled_success


def _sources(islands: Islands) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """Each deme's strongly connected component, and the components that receive from no other."""
    count, labels = csgraph.connected_components(islands.inflow, connection="strong")
    senders, receivers = labels[islands.edges.T]
    return labels, np.flatnonzero(np.bincount(receivers[senders != receivers], minlength=count) == 0)


def why_no_agreement(islands: Islands) -> str | None:
    """Why some demes of `islands` may differ for ever, or None if they must all come to agree.

    A deme may end up with the block of any sender, or with its own if it keeps any residents. So all come to agree
    exactly when one group of demes reaches all the others, and blocks do not merely circulate within that group.
    """
    labels, sources = _sources(islands)
    if len(sources) > 1:
        return "no deme's migrants reach all the others" if len(islands.edges) else "there is no migration"
    in_source = labels == sources[0]
    keeps = islands.residents > 0
    if not keeps[in_source].any():
        import networkx as nx

        if not nx.is_aperiodic(nx.DiGraph(islands.edges[in_source[islands.edges[:, 1]]].tolist())):
            return "migrants replace whole demes, so blocks can circulate without ever meeting"
    can_persist = keeps | (np.bincount(labels)[labels] > 1)
    if islands.p in (0, 1) and can_persist[~in_source].any():
        return f"at p = {islands.p:g} demes downstream never give up a block that those upstream lack"
    return None


def martingale_long_run(islands: Islands) -> float | None:
    """The long-run success of `islands` in closed form, given that the demes come to agree.

    Only the strongly connected component that reaches all other demes matters, since the others end up with its block.
    If each of its demes sends as many migrants as it receives, migration conserves the correct copies and (q/p)^copies
    is a martingale. The demes then end as one pooled population would, as the paper's figure 5 observes. Otherwise the
    result is None.
    """
    labels, [source] = _sources(islands)
    in_source = labels == source
    sent = np.bincount(islands.edges[in_source[islands.edges[:, 1]], 0], minlength=islands.count)
    if np.any(sent[in_source] != islands.degrees[in_source]):
        return None
    return float(pooled_success(islands.first[in_source], islands.sizes[in_source], islands.p))

"""Which rank hosts which demes. A group is a run of ranks that share the demes of the same replicates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


def group_size(demes: int, ranks: int, replicates: int) -> int:
    """With no more ranks than demes all form one group; otherwise the size that gets the replicates done soonest."""
    if ranks <= demes:
        return ranks
    return min(range(demes, 0, -1), key=lambda size: -(-demes // size) * -(-replicates // (ranks // size)))


@dataclass(frozen=True)
class Placement:
    """The demes dealt to a group's members in runs, so that neighbours mostly share a rank."""

    demes: int
    members: int

    def hosted(self, member: int) -> range:
        return range(-(-member * self.demes // self.members), -(-(member + 1) * self.demes // self.members))

    def host(self, demes: NDArray[np.int64]) -> NDArray[np.int64]:
        return demes * self.members // self.demes

    def links(self, edges: NDArray[np.int64]) -> set[tuple[int, int]]:
        """The pairs of members between which migrants travel."""
        senders, receivers = self.host(edges).T
        codes = np.unique((senders * self.members + receivers)[senders != receivers])
        return {divmod(code, self.members) for code in codes.tolist()}

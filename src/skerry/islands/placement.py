"""Which rank hosts which demes. A group is a run of ranks that share the demes of the same replicates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


def group_size(demes: int, ranks: int, replicates: int) -> int:
    """The number of ranks in a group, when so many `ranks` run so many `replicates` of so many `demes`.

    With no more ranks than demes all form one group. Otherwise it is the size that gets the replicates done soonest.
    """
    if ranks <= demes:
        return ranks
    return min(range(demes, 0, -1), key=lambda size: -(-demes // size) * -(-replicates // (ranks // size)))


@dataclass(frozen=True)
class Placement:
    """The demes shared among a group's members in consecutive runs, so that neighbours mostly share a rank."""

    demes: int
    members: int

    def hosted(self, member: int) -> range:
        """The demes that a `member` hosts."""
        return range(-(-member * self.demes // self.members), -(-(member + 1) * self.demes // self.members))

    def host(self, demes: NDArray[np.int64]) -> NDArray[np.int64]:
        """The member that hosts each of these `demes`."""
        return demes * self.members // self.demes

    def links(self, edges: NDArray[np.int64]) -> set[tuple[int, int]]:
        """The pairs of different members that the migration graph's `edges` connect."""
        senders, receivers = self.host(edges).T
        codes = np.unique((senders * self.members + receivers)[senders != receivers])
        return {divmod(code, self.members) for code in codes.tolist()}

"""What the ranks of a group tell each other in an epoch: migrants, in one message for each neighbour, and totals.

Each is posted, and collected once it `has_arrived`. Nothing is in flight at a checkpoint.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skerry.experiment.point import Point
from skerry.islands.batch import TOTALS_WORDS, MigrantBuffers
from skerry.islands.placement import Placement
from skerry.jit.memory import zeros
from skerry.parallel.group import RankGroup, Transfer

_MOST_VOTES = 8


class Exchange:
    """One rank's buffers for migrants and totals, and their transfer within its group.

    Args:
        point: What is run.
        group: The ranks that share its demes.
        individual_words: The length of an individual.
        replicates: The most in a batch.
    """

    def __init__(self, point: Point, group: RankGroup, individual_words: int, replicates: int) -> None:
        self._group = group
        self._individual_words = individual_words
        self._transfer = Transfer()
        # The group's votes lie in front of the totals, so that one reduction serves both.
        self._sums = zeros(_MOST_VOTES + replicates * TOTALS_WORDS, np.uint64)
        self.totals = self._sums[_MOST_VOTES:]
        self.best_scores = zeros((replicates, 2), np.float64)
        self._needs_best_scores = bool(point.stagnation or point.restart)
        self.buffers = self._route(point, replicates)

    def _route(self, point: Point, replicates: int) -> MigrantBuffers:
        """Work out which packets go to which member, and where those that arrive will lie."""
        edges = point.migration.edges if point.migration.migrants else point.migration.edges[:0]
        placement = Placement(len(point.demes), self._group.size)
        hosted = placement.hosted(self._group.member)
        senders, receivers = edges.T
        origins, destinations = placement.host(edges).T
        from_here = origins == self._group.member
        to_here = destinations == self._group.member
        self._hosted = len(hosted)
        self._full_packet = 1 + self._individual_words * (point.migration.migrants if len(edges) else 0)
        self._outgoing = [
            (member, np.array(_distinct(senders[from_here & (destinations == member)])) - hosted.start)
            for member in _distinct(destinations[from_here & ~to_here])
        ]

        arriving = np.flatnonzero(to_here)
        arriving = arriving[np.argsort(receivers[arriving], kind="stable")]
        sources = np.zeros(len(arriving), np.int64)
        places = senders[arriving] - hosted.start
        members = _distinct(origins[to_here & ~from_here])
        self._senders_by_source = [len(hosted)]
        for source, member in enumerate(members, 1):
            from_there = origins[arriving] == member
            demes, places[from_there] = np.unique(senders[arriving][from_there], return_inverse=True)
            sources[from_there] = source
            self._senders_by_source.append(len(demes))
        starts = np.cumsum([0, *self._senders_by_source]) * replicates * self._full_packet
        packets = zeros(int(starts[-1]), np.uint64)
        self._incoming = [(member, packets[starts[i] : starts[i + 1]]) for i, member in enumerate(members, 1)]
        return MigrantBuffers(
            packets=packets,
            starts=starts,
            packet_words=np.full(len(starts), self._full_packet),
            sends=np.bincount(senders[from_here] - hosted.start, minlength=len(hosted)).clip(max=1).astype(np.uint8),
            first_edge=np.searchsorted(receivers[arriving], np.arange(hosted.start, hosted.stop + 1)),
            edge_numbers=arriving,
            sender_sources=sources,
            sender_places=places,
        )

    def has_arrived(self) -> bool:
        """Whether what was last posted can be collected."""
        return self._transfer.is_done()

    def post_migrants(self, replicates: int, individuals: int) -> None:
        """Send the packets of so many `replicates`, each cut to the most `individuals` that any of them has."""
        own = self.buffers.packets[: self._hosted * replicates * self._full_packet].reshape(
            self._hosted, replicates, -1
        )
        length = 1 + individuals * self._individual_words
        outgoing = [(member, own[places, :, :length]) for member, places in self._outgoing]
        self._transfer = self._group.exchange(outgoing, self._incoming)

    def collect_migrants(self, replicates: int) -> None:
        """Make the packets that have come for so many `replicates` ready to be read."""
        for source, words in enumerate(self._transfer.words_received(), 1):
            self.buffers.packet_words[source] = words // (self._senders_by_source[source] * replicates)

    def post_totals(self, replicates: int, votes: Sequence[bool]) -> None:
        """Begin to sum the totals of so many `replicates` over the group, with this member's `votes`."""
        self._sums[: len(votes)] = votes
        best_scores = self.best_scores[:replicates] if self._needs_best_scores else None
        self._transfer = self._group.allreduce(self._sums[: _MOST_VOTES + replicates * TOTALS_WORDS], best_scores)

    def collect_totals(self, votes: int) -> list[bool]:
        """Give, for each of the first so many `votes`, whether any member cast it. `totals` now holds the sums."""
        return [count > 0 for count in self._sums[:votes].tolist()]

    def post_barrier(self) -> None:
        """Enter a barrier. `has_arrived` is true once every member has entered it."""
        self._transfer = self._group.barrier()


def _distinct(values: NDArray[np.int64]) -> list[int]:
    return sorted(set(values.tolist()))

"""Getting the emigrants' letters to the ranks that need them, in one message for each neighbouring rank."""

import numpy as np
from numpy.typing import NDArray

from skerry.experiment.point import Point
from skerry.islands.batch import Mail
from skerry.islands.crew import Crew
from skerry.islands.placement import Placement


def _distinct(values: NDArray[np.int64]) -> list[int]:
    return sorted(set(values.tolist()))


class Transport:
    def __init__(self, point: Point, crew: Crew, words: int, replicates: int) -> None:
        edges = point.migration.edges if point.migration.migrants else point.migration.edges[:0]
        placement = Placement(len(point.demes), crew.size)
        hosted, (senders, receivers), (homes, destinations) = (
            placement.hosted(crew.member),
            edges.T,
            placement.host(edges).T,
        )
        self._crew, self._row, self._hosted = crew, words + 1, len(hosted)
        self._pitch = 1 + self._row * (point.migration.migrants if len(edges) else 0)
        ours, theirs = homes == crew.member, destinations == crew.member
        self._outgoing = [
            (member, np.array(_distinct(senders[ours & (destinations == member)])) - hosted.start)
            for member in _distinct(destinations[ours & ~theirs])
        ]

        arriving = np.flatnonzero(theirs)
        arriving = arriving[np.argsort(receivers[arriving], kind="stable")]
        ranks, places = np.zeros(len(arriving), np.int64), senders[arriving] - hosted.start
        self._incoming, starts = [], [0, len(hosted) * replicates * self._pitch]
        for member in _distinct(homes[theirs & ~ours]):
            from_there = homes[arriving] == member
            demes = _distinct(senders[arriving][from_there])
            ranks[from_there], places[from_there] = (
                len(starts) - 1,
                np.searchsorted(demes, senders[arriving][from_there]),
            )
            self._incoming.append((member, len(demes)))
            starts.append(starts[-1] + len(demes) * replicates * self._pitch)
        letters = np.zeros(starts[-1], np.uint64)
        self._boxes = [(member, letters[starts[i] : starts[i + 1]]) for i, (member, _) in enumerate(self._incoming, 1)]
        self.mail = Mail(
            letters=letters,
            starts=np.array(starts),
            pitches=np.full(len(starts), self._pitch),
            sends=np.bincount(senders[ours] - hosted.start, minlength=len(hosted)).clip(max=1).astype(np.uint8),
            first_edge=np.searchsorted(receivers[arriving], np.arange(hosted.start, hosted.stop + 1)),
            edge_numbers=arriving,
            sender_ranks=ranks,
            sender_places=places,
        )

    def deliver(self, replicates: int, rows: int) -> None:
        """Exchange the letters of so many replicates, each cut to the most rows that any of this rank's has."""
        if not (self._outgoing or self._incoming):
            return
        own = self.mail.letters[: self._hosted * replicates * self._pitch].reshape(self._hosted, replicates, -1)
        outgoing = [(member, own[places, :, : 1 + rows * self._row]) for member, places in self._outgoing]
        lengths = self._crew.exchange(outgoing, self._boxes)
        for i, ((_, demes), length) in enumerate(zip(self._incoming, lengths, strict=True), 1):
            self.mail.pitches[i] = length // (demes * replicates)

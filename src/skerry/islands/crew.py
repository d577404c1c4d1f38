"""The ranks that share the demes of the same replicates, and the messages between them."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from skerry.islands.world import World

if TYPE_CHECKING:
    from mpi4py import MPI

Buffer = NDArray[Any]


class Crew:
    """A crew of one, which has nobody to talk to."""

    size, member = 1, 0

    def exchange(self, outgoing: list[tuple[int, Buffer]], incoming: list[tuple[int, Buffer]]) -> list[int]:
        """Send and receive one buffer for each (member, buffer), and give the number of words that each brought."""
        return []

    def combine(self, sums: Buffer, maxima: Buffer | None) -> None:
        """Replace the buffers with their sums and their maxima over the crew."""

    def ask_leader(self, item: Any, function: Callable[[list[Any]], Any]) -> Any:
        """Gather every member's item, call the function on member 0, and give all its result."""
        return function([item])


class LinkedCrew(Crew):
    """Several ranks, on a graph communicator whose edges are those that migrants cross."""

    def __init__(self, world: World, graph: MPI.Distgraphcomm, meanwhile: Callable[[], None]) -> None:
        from mpi4py import MPI

        self._mpi, self.graph, self._meanwhile = MPI, graph, meanwhile
        self._world = world
        self.size, self.member = graph.size, graph.rank

    def _complete(self, requests: list[MPI.Request], statuses: list[MPI.Status] | None = None) -> None:
        self._world.wait(lambda: self._mpi.Request.Testall(requests, statuses), self._meanwhile)

    def exchange(self, outgoing: list[tuple[int, Buffer]], incoming: list[tuple[int, Buffer]]) -> list[int]:
        # Nothing blocks, so no cycle of edges can deadlock, however large the messages.
        requests = [self.graph.Irecv(buffer, member) for member, buffer in incoming]
        requests += [self.graph.Isend(buffer, member) for member, buffer in outgoing]
        statuses: list[MPI.Status] = []
        self._complete(requests, statuses)
        return [status.Get_count(self._mpi.UINT64_T) for status in statuses[: len(incoming)]]

    def combine(self, sums: Buffer, maxima: Buffer | None) -> None:
        mpi = self._mpi
        requests = [self.graph.Iallreduce(mpi.IN_PLACE, sums, mpi.SUM)]
        if maxima is not None:
            requests.append(self.graph.Iallreduce(mpi.IN_PLACE, maxima, mpi.MAX))
        self._complete(requests)

    def ask_leader(self, item: Any, function: Callable[[list[Any]], Any]) -> Any:
        items = self.graph.gather(item)
        answer = function(items) if items else None
        self._complete([self.graph.Ibarrier()])
        return self.graph.bcast(answer)


def form_crew(world: World, size: int, links: Collection[tuple[int, int]], meanwhile: Callable[[], None]) -> Crew:
    """Split the world into crews of this size, and give this rank's. Ranks left over get a crew of one."""
    if world.communicator is None or size == 1:
        return Crew()
    number, member = divmod(world.rank, size)
    ranks = world.communicator.Split(number, member)
    crew = Crew()
    if ranks.size == size:
        sources = sorted(sender for sender, receiver in links if receiver == member)
        targets = sorted(receiver for sender, receiver in links if sender == member)
        crew = LinkedCrew(world, ranks.Create_dist_graph_adjacent(sources, targets), meanwhile)  # type: ignore[attr-defined]
    ranks.Free()
    return crew


def disband(crew: Crew) -> None:
    """MPI has room for only so many communicators, and a script may make thousands of runs."""
    if isinstance(crew, LinkedCrew):
        crew.graph.Free()

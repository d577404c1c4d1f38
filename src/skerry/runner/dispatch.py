"""A rank's dealings with the rest of the job: shipments to the root, agreeing to stop, and ending on a failure."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from skerry.errors import SkerryError
from skerry.islands.world import World, explain
from skerry.runner.clerk import Clerk
from skerry.runner.parcels import Crash, Failure, Farewell, Shipment, Stop
from skerry.runner.post import Post
from skerry.runner.stopping import StopRequest

_GRACE_SECONDS = 2.0
"""After a failure, how long ranks have to save their work, besides the time that an evaluation takes."""


class Dispatch:
    """Only the root has a clerk. Whoever waits calls `poll`, so nobody waits for a rank that waits for it."""

    def __init__(self, world: World, request: StopRequest, clerk: Clerk | None) -> None:
        self._world, self._request, self._clerk = world, request, clerk
        self._post = Post(world.communicator) if world.communicator else None
        self._inbox: defaultdict[int, deque[Any]] = defaultdict(deque)
        self._farewells, self._leaving, self._give_up = 0, False, math.inf
        self.stopping = False
        self.longest_slice = 0.0
        """The longest that this rank has worked without a look at its messages."""
        self.failure: Failure | None = None

    def send(self, rank: int, parcel: object) -> None:
        assert self._post is not None
        self._post.send(rank, parcel)

    def take(self, rank: int) -> Any:
        """Wait for the next parcel from a host or a helper."""
        self.wait(lambda: self._inbox[rank])
        return self._inbox[rank].popleft()

    def wait(self, ready: Callable[[], Any]) -> None:
        self._world.wait(ready, self.poll)

    def ship(self, shipment: Shipment) -> None:
        # The root's crew saves together, so none of it starts another dear evaluation before the checkpoint is whole.
        together = shipment.snapshot is not None and 0 in shipment.task.ranks
        if clerk := self._clerk:
            clerk.receive(shipment)
            self.wait(lambda: not (together and clerk.awaits(shipment)))
        elif self._post:
            self._post.send(0, shipment)
            self.wait(self._post.all_sent if together else self._post.has_room)

    def stop(self, failure: Failure | None = None) -> None:
        """Bring the whole job to a stop."""
        news = not self.stopping or (failure and not self.failure)
        self.stopping = True
        if failure and not self.failure:
            patience = 0 if isinstance(failure, KeyboardInterrupt) else 2 * self.longest_slice
            self.failure = failure
            self._give_up = time.monotonic() + _GRACE_SECONDS + patience
        if news and not self._leaving:
            for rank in range(1, self._world.size) if self._world.is_root else [0]:
                self.send(rank, Stop(None if self._world.is_root else failure))

    def fail(self, failure: Failure) -> None:
        # A Ctrl-C or a TERM also reaches the programs that a fitness function runs, and then the failure is no fault.
        self.stop(None if self._request.received and isinstance(failure, SkerryError) else failure)

    def poll(self) -> None:
        if not self.stopping and self._request:
            self.stop()
        if self._post is None:
            return
        for sender, parcel in self._post.collect():
            if isinstance(parcel, Shipment) and self._clerk:
                self._clerk.receive(parcel)
            elif isinstance(parcel, Stop) and self._clerk:
                self.stop(parcel.failure)
            elif isinstance(parcel, Stop):
                self.stopping = True
            elif isinstance(parcel, Crash):
                raise SkerryError(parcel.message)
            elif isinstance(parcel, Farewell):
                self._farewells += 1
            else:
                self._inbox[sender].append(parcel)
        if self.failure and time.monotonic() > self._give_up:
            raise self.failure

    def leave(self) -> None:
        """Wait until every rank is done and every parcel has arrived."""
        if self._post is None:
            return
        if self._world.is_root:
            self.wait(lambda: self._farewells == self._world.size - 1)
            self._leaving = True
            for rank in range(1, self._world.size):
                self.send(rank, Farewell())
        else:
            # A rank that has no more work may still be the one that is told to stop, until the root has left.
            self.send(0, Farewell())
            self.wait(lambda: self._farewells)
            self._leaving = True
        self._give_up = math.inf
        self.wait(self._post.all_sent)
        self.wait(self._post.barrier().Test)
        self._post.close()

    def crash(self, error: BaseException) -> NoReturn:
        """End the job with one message: the root's, unless it is too busy to take it."""
        from mpi4py import MPI

        if isinstance(error, MPI.Exception):
            cause = str(error).strip().splitlines()[-1]
            error = SkerryError(f"MPI failed, as it does when a rank has died ({cause}). Go on with --resume.")
        if self._clerk:
            with suppress(SkerryError):
                self._clerk.writer.commit()
        elif self._post:
            # Several ranks may fail alike, and then the lowest should be the one that speaks.
            deadline = time.monotonic() + _GRACE_SECONDS + 0.5 * math.log2(self._world.rank)
            with suppress(MPI.Exception):  # The root may be the one that died.
                self.send(0, Crash(explain(error, self._world.rank)))
                while time.monotonic() < deadline:
                    self._post.all_sent()
                    time.sleep(0.01)
        self._world.abort(error)

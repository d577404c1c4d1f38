"""Parcels between ranks: Python objects, sent without waiting, and delivered in order from each sender."""

from __future__ import annotations

import pickle
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from mpi4py import MPI

# A sender that gets this far ahead waits, so that the root's memory stays bounded.
_BACKLOG_BYTES, _BACKLOG_PARCELS = 48 << 20, 256
_INCOMING_BYTES = 64 << 20


def _wrap(parcel: object) -> NDArray[np.uint64]:
    """The number of pieces, their lengths, and the pieces: the pickle, then its arrays, which need no copy to unpack.

    Counted in words, a message may pass 2 GB.
    """
    arrays: list[pickle.PickleBuffer] = []
    pieces = [memoryview(pickle.dumps(parcel, 5, buffer_callback=arrays.append)), *(array.raw() for array in arrays)]
    lengths = np.array([len(pieces), *map(len, pieces)], np.uint64)
    message = bytearray().join([lengths.data, *(part for piece in pieces for part in (piece, bytes(-len(piece) % 8)))])
    return np.frombuffer(message, np.uint64)


def _unwrap(message: NDArray[np.uint64]) -> Any:
    data, count, pieces = message.data.cast("B"), int(message[0]), []
    start = 8 * (1 + count)
    for length in message[1 : 1 + count].tolist():
        pieces.append(data[start : start + length])
        start += length + -length % 8
    return pickle.loads(pieces[0], buffers=pieces[1:])


class Post:
    def __init__(self, communicator: MPI.Intracomm) -> None:
        from mpi4py import MPI

        self._communicator, self._word, self._status = communicator.Dup(), MPI.UINT64_T, MPI.Status()
        self._outgoing: deque[tuple[MPI.Request, int]] = deque()
        self._incoming: list[tuple[int, MPI.Request, Any]] = []

    def send(self, rank: int, parcel: object) -> None:
        message = _wrap(parcel)
        self._outgoing.append((self._communicator.Issend([message, self._word], rank), message.nbytes))

    def all_sent(self) -> bool:
        while self._outgoing and self._outgoing[0][0].Test():
            self._outgoing.popleft()
        return not self._outgoing

    def has_room(self) -> bool:
        if self.all_sent() or len(self._outgoing) == 1:
            return True
        return len(self._outgoing) < _BACKLOG_PARCELS and sum(size for _, size in self._outgoing) < _BACKLOG_BYTES

    def collect(self) -> Iterator[tuple[int, Any]]:
        """The parcels that have arrived whole, with their senders. A sender that is busy holds up only its own."""
        room = _INCOMING_BYTES - sum(buffer.nbytes for *_, buffer in self._incoming)
        while room > 0 and (message := self._communicator.Improbe(status=self._status)):
            buffer = np.empty(self._status.Get_count(self._word), np.uint64)
            self._incoming.append((self._status.source, message.Irecv([buffer, self._word]), buffer))
            room -= buffer.nbytes
        waiting, held_up = self._incoming, set()
        self._incoming = []
        for sender, request, buffer in waiting:
            if sender not in held_up and request.Test():
                yield sender, _unwrap(buffer)
            else:
                held_up.add(sender)
                self._incoming.append((sender, request, buffer))

    def barrier(self) -> MPI.Request:
        return self._communicator.Ibarrier()

    def close(self) -> None:
        self._communicator.Free()

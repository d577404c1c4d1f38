"""One step of the whole chain, taken island by island, so that its matrix never exists.

Given every sender's signal, the islands move independently. So the distribution is split into blocks, one for each
combination of the signals that matter at the moment, and each island's matrix is applied along its own axis. A signal
is opened just before its sender or first receiver moves, and is summed out once they and all other receivers have.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from skerry.theory.populations.spaces import Floats, Integers

Signals = dict[int, int]
"""The signal of each open sender."""
Blocks = Iterable[tuple[Signals, Floats]]
"""A block's axes are the islands that have yet to move, then those that have moved."""


@dataclass(frozen=True)
class Stage:
    """The move of one island."""

    island: int
    sources: tuple[int, ...]
    opens: tuple[int, ...]
    closes: tuple[int, ...]


def plan(sources: Sequence[Collection[int]]) -> list[Stage]:
    """The stages of a step. `sources` has, for each island, the islands that send to it."""
    needed_by: dict[int, list[int]] = {}
    for receiver, senders in enumerate(sources):
        for sender in senders:
            needed_by.setdefault(sender, [sender]).append(receiver)
    return [
        Stage(
            island,
            tuple(senders),
            opens=tuple(sender for sender, users in needed_by.items() if min(users) == island),
            closes=tuple(sender for sender, users in needed_by.items() if max(users) == island),
        )
        for island, senders in enumerate(sources)
    ]


class ProductStep:
    """Equations 28 and 29, and the mixture of such products over random emigrants.

    Args:
        sources: For each island, the islands that send to it.
        matrices: Each island's transition matrices, by its senders' signals.
        signals: For each sender, the probability of each signal, by population and signal.
    """

    def __init__(
        self, sources: Sequence[Collection[int]], matrices: Sequence[Floats], signals: Mapping[int, Floats]
    ) -> None:
        self._stages = plan(sources)
        self._matrices = matrices
        self._emitters: dict[int, list[tuple[Integers, Floats]]] = {
            sender: [(np.flatnonzero(column), column[column > 0]) for column in probabilities.T]
            for sender, probabilities in signals.items()
        }
        """For each sender and signal, the populations that can give the signal, and their probabilities of doing so."""

    def __call__(self, distribution: Floats) -> Floats:
        blocks: Blocks = [({}, distribution)]
        for stage in self._stages:
            for sender in stage.opens:
                blocks = self._open(blocks, sender, axis=sender - stage.island)
            blocks = self._move(blocks, stage)
            if stage.closes:
                blocks = _close(blocks, stage.closes)
        ((_, result),) = blocks
        return result

    def _open(self, blocks: Blocks, sender: int, axis: int) -> Iterator[tuple[Signals, Floats]]:
        for signals, block in blocks:
            for signal, (populations, probabilities) in enumerate(self._emitters[sender]):
                if len(populations):
                    part = block.take(populations, axis)
                    part *= probabilities.reshape(-1, *[1] * (block.ndim - axis - 1))
                    yield signals | {sender: signal}, part

    def _move(self, blocks: Blocks, stage: Stage) -> Iterator[tuple[Signals, Floats]]:
        for signals, block in blocks:
            matrix = self._matrices[stage.island][tuple(signals[source] for source in stage.sources)]
            if stage.island in signals:
                matrix = matrix[self._emitters[stage.island][signals[stage.island]][0]]
            yield signals, (block.reshape(len(block), -1).T @ matrix).reshape(*block.shape[1:], -1)


def _close(blocks: Blocks, senders: Collection[int]) -> Blocks:
    sums: dict[tuple[tuple[int, int], ...], Floats] = {}
    for signals, block in blocks:
        key = tuple(item for item in signals.items() if item[0] not in senders)
        if key in sums:
            sums[key] += block
        else:
            sums[key] = block
    return [(dict(key), block) for key, block in sums.items()]

"""Running totals of the `correct` dataset, whose size does not depend on the number of replicates."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from skerry.checker.statistics import standard_error
from skerry.errors import ResultsFileError
from skerry.records.reader import PointRecord

Outcomes = NDArray[np.uint8]
"""By replicate, epoch, deme and block: 1 where the deme has the block correct."""

_EXCERPT_VALUES = 1 << 22
_EXCERPT_EPOCHS = 10


def read_outcomes(record: PointRecord, epochs: int) -> Iterator[Outcomes]:
    """The first `epochs` epochs of the finished replicates of `record`, in pieces of bounded size."""
    for piece in record.pieces("correct"):
        if piece["correct"].max() > 1:
            raise ResultsFileError(f"point {record.index} is damaged: `correct` holds values other than 0 and 1")
        yield piece["correct"][:, :epochs]


def read_excerpt(record: PointRecord, epochs: int) -> Outcomes:
    """The start of `record`: its first replicates, for at most `epochs` epochs.

    It is large enough to explain a verdict, and small enough to go over many times.
    """
    parts = []
    room = _EXCERPT_VALUES
    for piece in read_outcomes(record, min(epochs, _EXCERPT_EPOCHS)):
        parts.append(piece[: -(-room // piece[0].size)].copy())
        if (room := room - parts[-1].size) <= 0:
            break
    return np.concatenate(parts)


def by_deme(outcomes: Outcomes) -> Outcomes:
    """`outcomes` with a row for each deme, and a column for each combination of the other axes, replicate slowest."""
    return np.moveaxis(outcomes, -2, 0).reshape(outcomes.shape[-2], -1)


class RunningMean:
    """The mean over replicates of a total over `blocks` blocks, expressed as a fraction of `scale`."""

    def __init__(self, scale: int, blocks: int) -> None:
        self._scale = scale
        self._blocks = blocks
        self._count = 0
        self._sum = self._squares = np.zeros(())

    def add(self, totals: NDArray[np.integer | np.floating]) -> None:
        """Add the `totals` of some more replicates, which run along the first axis."""
        values = totals / self._scale
        self._count += len(values)
        self._sum = self._sum + values.sum(axis=0)
        self._squares = self._squares + np.square(values).sum(axis=0)

    @property
    def value(self) -> NDArray[np.float64]:
        return self._sum / self._count

    @property
    def error(self) -> NDArray[np.float64]:
        # Identical replicates would give an error of 0, so assume at least the spread of four that differ by a block.
        squares = np.maximum(self._squares - self._sum * self.value, 4 / self._blocks**2)
        return standard_error(squares, self._count, self._count)


class OutcomeTotals:
    """Running totals over replicates, each of which has `epochs` epochs, `demes` demes and `blocks` blocks."""

    def __init__(self, epochs: int, demes: int, blocks: int) -> None:
        self.replicates = 0
        self.counts = np.zeros((epochs, demes + 1), np.int64)
        """For each epoch, the blocks that were correct in 0, 1, ... r demes."""
        self.quality = RunningMean(demes * blocks, blocks)
        self.waiting = RunningMean(blocks, blocks)
        """The epochs, not counting the last, after which the demes differed on a block."""

    def add(self, outcomes: Outcomes) -> None:
        """Add the `outcomes` of some more replicates."""
        replicates, epochs, demes, _ = outcomes.shape
        correct = np.einsum("redb->reb", outcomes, dtype=np.min_scalar_type(demes))
        self.replicates += replicates
        self.quality.add(correct.sum(axis=2, dtype=np.int64))
        self.waiting.add(np.count_nonzero((correct[:, :-1] > 0) & (correct[:, :-1] < demes), axis=(1, 2)))
        cells = correct + (demes + 1) * np.arange(epochs)[:, None]
        self.counts += np.bincount(cells.ravel(), minlength=self.counts.size).reshape(self.counts.shape)

"""Sampling section V's chain, for graphs too large to solve."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skerry.theory.ruin.islands import Islands

_MOST_SAMPLES = 100_000
_FEWEST_SAMPLES = 32
_WORK = 1 << 27
"""The budget for the requested epochs, in updates of one deme. Going on until agreement may cost twice as much."""
_MOST_EXTRA_EPOCHS = 20_000
_CHUNK = 1 << 18


@dataclass(frozen=True)
class Sample:
    """Independent runs of the chain."""

    counts: NDArray[np.int64]
    """For each epoch, the runs that had 0, 1, ... r demes correct."""
    waits: NDArray[np.int64] | None
    """Each run's epochs until all demes agreed. None unless all runs got there."""
    wins: int
    """The runs that were seen to end with all demes correct."""

    @property
    def runs(self) -> int:
        return int(self.counts[0].sum())


def _cost(islands: Islands) -> int:
    """The work of one epoch of one run. Adding up a sender is much cheaper than drawing a random number."""
    return islands.count + (0 if islands.is_complete else len(islands.edges) // 16)


def affordable_samples(islands: Islands, epochs: int) -> int:
    """How many runs of `islands`, each of `epochs` epochs, fit in the budget of work."""
    # A run costs nothing once its demes agree, which on most graphs is within 256 epochs.
    busy_epochs = min(max(epochs, 16), 256)
    return int(np.clip(_WORK // (_cost(islands) * busy_epochs), _FEWEST_SAMPLES, _MOST_SAMPLES))


def _draw(islands: Islands, states: NDArray[np.bool_], first: bool, rng: np.random.Generator) -> None:
    """Advance the columns of `states` by an epoch, a few at a time so that the floats stay in cache."""
    width = max(1, _CHUNK // islands.count)
    for start in range(0, states.shape[1], width):
        part = states[:, start : start + width]
        probabilities = islands.first[:, None] if first else islands.probabilities.take(islands.situations(part))
        np.less(rng.random(part.shape), probabilities, out=part)


def sample(islands: Islands, epochs: int, samples: int, seed: int = 0, until_agreement: bool = False) -> Sample:
    """Simulate independent runs of the chain.

    Args:
        islands: The demes and their graph.
        epochs: For how many epochs the correct demes are counted.
        samples: The number of runs.
        seed: The seed of the random numbers.
        until_agreement: Whether to go on after `epochs`, while the budget lasts, until the demes of every run agree.
    """
    rng = np.random.default_rng(seed)
    demes = islands.count
    states = np.empty((demes, samples), bool)
    counts = np.zeros((epochs, demes + 1), np.int64)
    ended = np.zeros(demes + 1, np.int64)
    endings = []
    work_left = 2 * _WORK
    for epoch in range(epochs + until_agreement * _MOST_EXTRA_EPOCHS):
        _draw(islands, states, epoch == 0, rng)
        correct = states.sum(axis=0)
        histogram = np.bincount(correct, minlength=demes + 1)
        if epoch < epochs:
            counts[epoch] = ended + histogram
        else:
            work_left -= _cost(islands) * len(correct)
        ended[[0, -1]] += histogram[[0, -1]]
        endings.append(histogram[0] + histogram[-1])
        if endings[-1]:
            states = states.compress((correct > 0) & (correct < demes), axis=1)
        if not states.size:
            counts[epoch + 1 :] = ended
            return Sample(counts, np.repeat(np.arange(len(endings)) + 1, endings), int(ended[-1]))
        if work_left < 0:
            break
    return Sample(counts, None, int(ended[-1]))

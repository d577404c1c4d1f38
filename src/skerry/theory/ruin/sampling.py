"""Sampling section V's chain, for graphs too large to solve."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skerry.theory.ruin.islands import Islands

_MOST_SAMPLES, _FEWEST_SAMPLES = 100_000, 32
_WORK = 1 << 27
"""Moves of one deme to spend on the epochs that were asked for, and twice as many on the wait for agreement."""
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
    # Few graphs keep their demes apart for longer, and a run that has come to agree costs nothing.
    busy_epochs = min(max(epochs, 16), 256)
    return int(np.clip(_WORK // (_cost(islands) * busy_epochs), _FEWEST_SAMPLES, _MOST_SAMPLES))


def _draw(islands: Islands, states: NDArray[np.bool_], first: bool, rng: np.random.Generator) -> None:
    """Advance the columns of `states` by an epoch, a few at a time so that the floats stay in cache."""
    width = max(1, _CHUNK // islands.count)
    for start in range(0, states.shape[1], width):
        part = states[:, start : start + width]
        chances = islands.first[:, None] if first else islands.chances.take(islands.situations(part))
        np.less(rng.random(part.shape), chances, out=part)


def sample(islands: Islands, epochs: int, samples: int, seed: int = 0, until_agreement: bool = False) -> Sample:
    """Run the chain for `epochs`, and then, if asked and affordable, until the demes of every run agree."""
    rng, demes = np.random.default_rng(seed), islands.count
    states = np.empty((demes, samples), bool)
    counts, ended = np.zeros((epochs, demes + 1), np.int64), np.zeros(demes + 1, np.int64)
    endings, spare = [], 2 * _WORK
    for epoch in range(epochs + until_agreement * _MOST_EXTRA_EPOCHS):
        _draw(islands, states, epoch == 0, rng)
        correct = states.sum(axis=0)
        tally = np.bincount(correct, minlength=demes + 1)
        if epoch < epochs:
            counts[epoch] = ended + tally
        else:
            spare -= _cost(islands) * len(correct)
        ended[[0, -1]] += tally[[0, -1]]
        endings.append(tally[0] + tally[-1])
        if endings[-1]:
            states = states.compress((correct > 0) & (correct < demes), axis=1)
        if not states.size:
            counts[epoch + 1 :] = ended
            return Sample(counts, np.repeat(np.arange(len(endings)) + 1, endings), int(ended[-1]))
        if spare < 0:
            break
    return Sample(counts, None, int(ended[-1]))

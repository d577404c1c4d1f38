"""What a replay shows of a run: sampled steps, as plain arrays. The engine fills it in, and the audit reads it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Individuals:
    """Any array of individuals. An index picks among them."""

    genomes: NDArray[np.uint64]
    """A genome's words lie along the last axis."""
    scores: NDArray[np.float64]
    """The fitness, with its sign chosen so that more is better."""
    values: NDArray[np.float64]
    """Along the last axis: each objective and then the violation, or nothing if a fitness is all that there is."""

    @classmethod
    def of(cls, words: NDArray[np.uint64], genome_words: int) -> "Individuals":
        """A copy of those whose `words` lie along the last axis, with so many `genome_words` first."""
        reals = words[..., genome_words:].copy().view(np.float64)
        return cls(words[..., :genome_words].copy(), reals[..., 0], reals[..., 1:])

    @property
    def words(self) -> NDArray[np.uint64]:
        """All of each individual, along the last axis."""
        reals = np.concatenate([self.scores[..., None], self.values], axis=-1)
        return np.concatenate([self.genomes, reals.view(np.uint64)], axis=-1)

    def __getitem__(self, index: Any) -> "Individuals":
        return Individuals(self.genomes[index], self.scores[index], self.values[index])

    def __len__(self) -> int:
        return len(self.scores)


@dataclass(frozen=True)
class TracedGenerations:
    """Generations of the GA whose arrays have one shape. Each array has a row for each generation."""

    deme: int
    """One of the demes that bred them. The others have the same settings."""
    before: Individuals
    selected: NDArray[np.intp]
    """The places in `before` that selection drew. There are none if a lone parent was copied."""
    parents: NDArray[np.intp]
    """The places in `before` that mated, each with its neighbour."""
    crossed: NDArray[np.uint64]
    """The children's genomes after crossover."""
    bred: NDArray[np.uint64]
    """The children's genomes after mutation, followed by those of the elites."""
    after: Individuals
    """The individuals of `bred`, as evaluation left them."""
    survivors: Individuals | None
    """The next population, if it was chosen from `before` and `after`."""
    continues: NDArray[np.bool_]
    """Whether a row's generation directly follows that of the row before, in the same deme."""


@dataclass(frozen=True)
class TracedEpoch:
    """One epoch of one replicate. Of a large graph only some demes are traced."""

    epoch: int
    """Epoch 0 draws the first populations."""
    migrated: bool
    restarted: bool
    last_restart: int
    """The latest epoch, this one included, that began with new populations."""
    live_edges: dict[tuple[int, int], bool]
    """For the edges into the traced demes, whether each was used."""
    migration_probability: float | None
    edge_probability: dict[tuple[int, int], float] | None
    """Like `migration_probability`, what the user's callback asked for, if there is one."""
    before: dict[int, Individuals]
    """How the last epoch left the traced demes and their senders."""
    at_departure: dict[int, dict[int, Individuals]]
    """For some delays: those demes as they were when, under that delay, the migrants of this epoch left them."""
    emigrants: dict[int, Individuals]
    """By sender, the migrants that are due in this epoch."""
    opened: dict[int, Individuals]
    """The traced demes, after the migration or the drawing of new populations, which have no scores yet."""
    closed: dict[int, Individuals]
    generations: dict[int, int]
    reached_target: dict[int, bool]


@dataclass
class Trace:
    """What the replay of one point showed."""

    replicates: int = 0
    """How many had any epoch replayed and compared with the records."""
    epochs: int = 0
    """The epochs that were compared, summed over the replicates."""
    seconds: float = 0.0
    mismatch: str | None = None
    """Where the replay first differed from the records, if it did."""
    generations: list[TracedGenerations] = field(default_factory=list)
    traced_epochs: list[TracedEpoch] = field(default_factory=list)

"""One pass over the recorded populations, which gathers what every test needs.

Only populations are trusted, not the engine's own account of which migrations took place.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.checker.populations.alternatives import Alternatives
from skerry.checker.populations.counts import EpochCounts, TransitionTable
from skerry.errors import ResultsFileError
from skerry.records.reader import PointRecord
from skerry.theory.populations.chain import PopulationChain
from skerry.theory.populations.cost import too_large_error
from skerry.theory.populations.spaces import Integers
from skerry.theory.populations.transitions import log_probabilities, signal_width

LEAST_OBSERVED = 1_000
"""With fewer replicates times epochs, even a gross fault can pass, so the verdict is never "agrees"."""

_MOST_SIGNAL_WIDTH = 1 << 20
_LARGEST_KEY = np.iinfo(np.intp).max


def _states(chain: PopulationChain, genomes: NDArray[np.uint8]) -> Integers:
    """Population numbers by replicate, epoch and deme."""
    genotypes = np.ascontiguousarray(genomes).view(f"<u{genomes.shape[-1]}")[..., 0]
    if genotypes.max() >> chain.point.problem.bits:
        raise ResultsFileError("the results file is damaged: a recorded genome has more bits than the problem")
    numbers = [island.space.number(genotypes[:, :, i, : island.deme.size]) for i, island in enumerate(chain.islands)]
    return np.stack(numbers, axis=-1)


def _distinct(chain: PopulationChain, before: Integers, after: Integers) -> tuple[Integers, Integers]:
    """The first row of each distinct transition, and how often it occurs."""
    if chain.states**2 > _LARGEST_KEY:
        return np.arange(len(before)), np.ones(len(before), np.intp)
    keys = np.ravel_multi_index((*before.T, *after.T), chain.shape * 2)
    _, first, times = np.unique(keys, return_index=True, return_counts=True)
    return first, times


def _describe_state(chain: PopulationChain, state: Integers, demes: Sequence[int]) -> str:
    def population(deme: int) -> str:
        counts = chain.islands[deme].space.counts[state[deme]]
        bits = chain.point.problem.bits
        return ", ".join(f"{counts[g]} of {f'{g:0{bits}b}'[::-1]}" for g in np.flatnonzero(counts))

    return " and ".join(f"deme {deme} ({population(deme)})" for deme in demes)


class Evidence:
    """The counts and likelihoods that the tests need, accumulated as the records are read.

    Args:
        chain: The model.
        replicates: How many replicates will be added in all.
        followed_epochs: For how many epochs the distribution over all states is tested. With 0, only transitions are.
    """

    def __init__(self, chain: PopulationChain, replicates: int, followed_epochs: int) -> None:
        self.chain = chain
        self.tables = [TransitionTable(chain, deme) for deme in range(len(chain.islands))]
        if signal_width(chain) > _MOST_SIGNAL_WIDTH or any(table.cells > _LARGEST_KEY for table in self.tables):
            raise too_large_error(
                chain.point, "too many demes share random emigrants for their transitions to be tested"
            )
        self.epochs = EpochCounts(chain, followed_epochs) if followed_epochs else None
        self.transitions = replicates * (chain.point.epochs - 1)
        self.alternatives = Alternatives(chain, self.transitions)
        self.wrong_fitness: str | None = None
        self.wrong_transition: str | None = None
        self.least_log_probability = self.log_likelihood = 0.0

    def add(self, piece: dict[str, NDArray[Any]], replicates: Integers) -> None:
        """Add a `piece` of the records. `replicates` has the numbers of its replicates, for messages."""
        paths = _states(self.chain, piece["population"])
        self.wrong_fitness = self.wrong_fitness or next(self._fitness_errors(piece, paths, replicates), None)
        if self.epochs is not None:
            self.epochs.add(paths)
        before, after = (each.reshape(-1, paths.shape[-1]) for each in (paths[:, :-1], paths[:, 1:]))
        decisions = self.chain.master.decide(before)
        for table in self.tables:
            table.add(before, after, decisions)
        rows, times = _distinct(self.chain, before, after)
        logs = log_probabilities(self.chain, before[rows], after[rows])
        self.least_log_probability = float(logs.min(initial=self.least_log_probability))
        possible = np.isfinite(logs)
        if len(ruled_out := rows[~possible]):
            self.alternatives.add_impossible(before[ruled_out], after[ruled_out])
            row = ruled_out.min()
            replicate, epoch = divmod(row, paths.shape[1] - 1)
            when = f"In replicate {replicates[replicate]}, epoch {epoch + 2}"
            self.wrong_transition = (
                self.wrong_transition or f"{when}, {self._describe_impossible(before[row], after[row])}."
            )
        rows = rows[possible]
        weights = times[possible].astype(float)
        logs = logs[possible]
        self.log_likelihood += float(weights @ logs)
        self.alternatives.add(before[rows], after[rows], weights, logs)

    @property
    def impossible(self) -> str | None:
        return self.wrong_fitness or self.wrong_transition

    @property
    def least_likely_p_value(self) -> float:
        """The p-value of the least likely transition seen, by a union bound.

        If its probability is c, one that unlikely occurs with probability at most c times the states times the
        transitions.
        """
        return math.exp(min(0.0, self.least_log_probability + math.log(max(1, self.transitions) * self.chain.states)))

    @property
    def is_informative(self) -> bool:
        """Whether the data can support a verdict even if they are too sparse for a G-test.

        They can if the chain is deterministic, or if the transitions were random enough to give the likelihood-ratio
        tests some power.
        """
        is_certain = self.least_log_probability > -1e-12 and (self.transitions > 0 or self.epochs is not None)
        return is_certain or -self.log_likelihood >= LEAST_OBSERVED

    def _describe_impossible(self, before: Integers, after: Integers) -> str:
        chain = self.chain
        demes = range(len(before))
        alone = next((i for i in demes if np.isinf(log_probabilities(chain, before[None], after[None], [i])[0])), None)
        moved, origins = (demes, demes) if alone is None else ([alone], [alone, *chain.inflows[alone]])
        if chain.point.functions:  # They may read every deme.
            origins = demes
        return f"{_describe_state(chain, after, moved)} cannot come from {_describe_state(chain, before, origins)}"

    def _fitness_errors(self, piece: dict[str, NDArray[Any]], paths: Integers, replicates: Integers) -> Iterator[str]:
        values = np.array(self.chain.point.problem.values)
        for deme, island in enumerate(self.chain.islands):
            for name, by_population in (("mean_fitness", island.mean_fitness), ("best_fitness", island.best_fitness)):
                recorded = piece[name][:, :, deme]
                expected = by_population[paths[:, :, deme]]
                for replicate, epoch in np.argwhere(~(np.abs(recorded - expected) <= 1e-9 * np.abs(values).max()))[:1]:
                    yield (
                        f"In replicate {replicates[replicate]}, epoch {epoch + 1}, the {name} of deme {deme} is "
                        f"{recorded[replicate, epoch]:.10g}, but its population's is {expected[replicate, epoch]:.10g}."
                    )


def gather(record: PointRecord, chain: PopulationChain, followed_epochs: int) -> Evidence:
    """Read the finished replicates of `record`, and collect the `Evidence` on `chain` for `followed_epochs`."""
    numbers = record.replicates.start + np.flatnonzero(record.finished)
    evidence = Evidence(chain, len(numbers), followed_epochs)
    for piece in record.pieces("population", "mean_fitness", "best_fitness"):
        here, numbers = np.split(numbers, [len(piece["population"])])
        evidence.add({name: data[:, : chain.point.epochs] for name, data in piece.items()}, here)
    return evidence

"""One pass over the recorded populations, which gathers what every test needs.

Only populations are trusted, not the engine's own account of which migrations took place.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.checker.populations.rivals import Rivals
from skerry.checker.populations.tallies import EpochTallies, TransitionTable
from skerry.errors import ResultsFileError
from skerry.records.reader import PointRecord
from skerry.theory.populations.chain import Chain
from skerry.theory.populations.cost import refusal
from skerry.theory.populations.operators import merits
from skerry.theory.populations.spaces import Integers
from skerry.theory.populations.transitions import log_chances, signal_width

LEAST_OBSERVED = 1_000
"""With fewer replicates times epochs, even a gross fault can pass, so the verdict is never that they agree."""

_MOST_SIGNAL_WIDTH = 1 << 20
_LARGEST_KEY = np.iinfo(np.intp).max


def _states(chain: Chain, genomes: NDArray[np.uint8]) -> Integers:
    """Population numbers by replicate, epoch and deme."""
    genotypes = np.ascontiguousarray(genomes).view(f"<u{genomes.shape[-1]}")[..., 0]
    if genotypes.max() >> chain.point.problem.bits:
        raise ResultsFileError("the results file is damaged: a recorded genome has more bits than the problem")
    numbers = [island.space.number(genotypes[:, :, i, : island.deme.size]) for i, island in enumerate(chain.islands)]
    return np.stack(numbers, axis=-1)


def _distinct(chain: Chain, before: Integers, after: Integers) -> tuple[Integers, Integers]:
    """The first row of each distinct transition, and how often it occurs."""
    if chain.states**2 > _LARGEST_KEY:
        return np.arange(len(before)), np.ones(len(before), np.intp)
    keys = np.ravel_multi_index((*before.T, *after.T), chain.shape * 2)
    _, first, times = np.unique(keys, return_index=True, return_counts=True)
    return first, times


def _spelled(chain: Chain, state: Integers, demes: Sequence[int]) -> str:
    def population(deme: int) -> str:
        counts, bits = chain.islands[deme].space.counts[state[deme]], chain.point.problem.bits
        return ", ".join(f"{counts[g]} of {f'{g:0{bits}b}'[::-1]}" for g in np.flatnonzero(counts))

    return " and ".join(f"deme {deme} ({population(deme)})" for deme in demes)


class Evidence:
    """All that the check gathers as it reads."""

    def __init__(self, chain: Chain, replicates: int, followed_epochs: int) -> None:
        self.chain = chain
        self.tables = [TransitionTable(chain, deme) for deme in range(len(chain.islands))]
        if signal_width(chain) > _MOST_SIGNAL_WIDTH or any(table.cells > _LARGEST_KEY for table in self.tables):
            raise refusal(chain.point, "too many demes share random emigrants for their transitions to be judged")
        self.epochs = EpochTallies(chain, followed_epochs) if followed_epochs else None
        self.transitions = replicates * (chain.point.epochs - 1)
        self.rivals = Rivals(chain, self.transitions)
        self.wrong_fitness: str | None = None
        self.wrong_move: str | None = None
        self.least_log_chance = self.log_likelihood = 0.0

    def add(self, piece: dict[str, NDArray[Any]], replicates: Integers) -> None:
        paths = _states(self.chain, piece["population"])
        self.wrong_fitness = self.wrong_fitness or next(self._fitness_errors(piece, paths, replicates), None)
        if self.epochs is not None:
            self.epochs.add(paths)
        before, after = (each.reshape(-1, paths.shape[-1]) for each in (paths[:, :-1], paths[:, 1:]))
        for table in self.tables:
            table.add(before, after)
        rows, times = _distinct(self.chain, before, after)
        logs = log_chances(self.chain, before[rows], after[rows])
        self.least_log_chance = float(logs.min(initial=self.least_log_chance))
        possible = np.isfinite(logs)
        if len(ruled_out := rows[~possible]):
            self.rivals.add_impossible(before[ruled_out], after[ruled_out])
            row = ruled_out.min()
            replicate, epoch = divmod(row, paths.shape[1] - 1)
            when = f"In replicate {replicates[replicate]}, epoch {epoch + 2}"
            self.wrong_move = self.wrong_move or f"{when}, {self._impossible_move(before[row], after[row])}."
        rows, weights, logs = rows[possible], times[possible].astype(float), logs[possible]
        self.log_likelihood += float(weights @ logs)
        self.rivals.add(before[rows], after[rows], weights, logs)

    @property
    def impossible(self) -> str | None:
        return self.wrong_fitness or self.wrong_move

    @property
    def surprise_p_value(self) -> float:
        """Outcomes of chance c or less have a total chance of at most c times their number, in each transition."""
        return math.exp(min(0.0, self.least_log_chance + math.log(max(1, self.transitions) * self.chain.states)))

    @property
    def speaks_without_cells(self) -> bool:
        """Whether the transitions left enough to chance for the rivals to judge, or else nothing at all."""
        is_certain = self.least_log_chance > -1e-12 and (self.transitions > 0 or self.epochs is not None)
        return is_certain or -self.log_likelihood >= LEAST_OBSERVED

    def _impossible_move(self, before: Integers, after: Integers) -> str:
        chain, demes = self.chain, range(len(before))
        alone = next((i for i in demes if np.isinf(log_chances(chain, before[None], after[None], [i])[0])), None)
        moved, origins = (demes, demes) if alone is None else ([alone], [alone, *chain.inflows[alone]])
        return f"{_spelled(chain, after, moved)} cannot come from {_spelled(chain, before, origins)}"

    def _fitness_errors(self, piece: dict[str, NDArray[Any]], paths: Integers, replicates: Integers) -> Iterator[str]:
        problem = self.chain.point.problem
        values, merit = np.array(problem.values), merits(problem)
        for deme, (island, mean) in enumerate(zip(self.chain.islands, self.chain.island_fitness, strict=True)):
            best = values[np.where(island.space.counts > 0, merit, -np.inf).argmax(axis=1)]
            for name, right in (("mean_fitness", mean), ("best_fitness", best)):
                recorded, due = piece[name][:, :, deme], right[paths[:, :, deme]]
                for replicate, epoch in np.argwhere(~(np.abs(recorded - due) <= 1e-9 * np.abs(values).max()))[:1]:
                    yield (
                        f"In replicate {replicates[replicate]}, epoch {epoch + 1}, the {name} of deme {deme} is "
                        f"{recorded[replicate, epoch]:.10g}, but its population's is {due[replicate, epoch]:.10g}."
                    )


def gather(record: PointRecord, chain: Chain, followed_epochs: int) -> Evidence:
    numbers = record.replicates.start + np.flatnonzero(record.finished)
    evidence = Evidence(chain, len(numbers), followed_epochs)
    for piece in record.pieces("population", "mean_fitness", "best_fitness"):
        here, numbers = np.split(numbers, [len(piece["population"])])
        evidence.add({name: data[:, : chain.point.epochs] for name, data in piece.items()}, here)
    return evidence

"""Each deme's successes in each situation, and exact tests of them.

Given the epoch before, every deme and block of a walk is an independent trial of known probability. So no test needs
the chain's states, and all hold for any number of demes.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from skerry.checker.ruin.totals import Outcomes, by_deme
from skerry.checker.statistics import binomial_p_values, combine
from skerry.theory.ruin import Islands

GOOD_FIT = 0.001
"""The p-value above which something counts as fitting when a verdict is explained. It decides no verdict."""
_CHUNK = 1 << 18
_MOST_SKEW = 0.03
"""The score test is made only where Lyapunov's ratio is this small, so that its normal tail holds out to 10^-6."""


def count_outcomes(islands: Islands, outcomes: Outcomes) -> NDArray[np.int64]:
    """Count the failures and successes of the demes of `islands` in `outcomes`.

    There is a row of (failures, successes) for each deme's first epoch, and then one for each situation.
    """
    first = by_deme(outcomes[:, 0])
    wins = first.sum(axis=1, dtype=np.int64)
    before, after = by_deme(outcomes[:, :-1]), by_deme(outcomes[:, 1:])
    later = np.zeros(2 * len(islands.owner), np.int64)
    width = max(_CHUNK, len(later)) // islands.count
    for start in range(0, before.shape[1], width):
        part = np.s_[:, start : start + width]
        later += np.bincount((2 * islands.situations(before[part]) + after[part]).ravel(), minlength=len(later))
    return np.vstack([np.column_stack([first.shape[1] - wins, wins]), later.reshape(-1, 2)])


def group_cells(sizes: NDArray[np.integer], copies: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Group the cells that have equal `sizes` and `copies`, to which equation 2 gives the same probability.

    Returns one cell of each group, and each cell's group.
    """
    _, example, group = np.unique(sizes + 1j * copies, return_index=True, return_inverse=True)
    return example, group


@dataclass(frozen=True)
class FittedP:
    """The p that the transitions point to, by one step of Fisher scoring from the model's."""

    value: float
    error: float
    p_value: float


@dataclass(frozen=True, eq=False)
class Transitions:
    """The cells that occurred. A cell is one deme in its first epoch, or in one situation."""

    islands: Islands
    cells: NDArray[np.intp]
    """Rows of `count_outcomes`."""
    trials: NDArray[np.int64]
    wins: NDArray[np.int64]

    @classmethod
    def of(cls, islands: Islands, counts: NDArray[np.int64]) -> Transitions:
        """The cells of `islands` that occurred, from the `counts` that `count_outcomes` gives."""
        cells = np.flatnonzero(counts.any(axis=1))
        return cls(islands, cells, counts[cells].sum(axis=1), counts[cells, 1])

    @cached_property
    def demes(self) -> NDArray[np.intp]:
        return np.concatenate([np.arange(self.islands.count), self.islands.owner])[self.cells]

    @cached_property
    def probabilities(self) -> NDArray[np.float64]:
        return np.concatenate([self.islands.first, self.islands.probabilities])[self.cells]

    @cached_property
    def p_values(self) -> NDArray[np.float64]:
        return binomial_p_values(self.wins, self.trials, self.probabilities)

    @property
    def outliers(self) -> NDArray[np.bool_]:
        """The cells that stand out, allowing for how many there are."""
        return self.p_values * len(self.cells) < GOOD_FIT

    @property
    def impossible(self) -> NDArray[np.int64]:
        """How many of each cell's outcomes the model rules out."""
        return np.where(self.probabilities == 0, self.wins, 0) + np.where(
            self.probabilities == 1, self.trials - self.wins, 0
        )

    @property
    def _uncertain(self) -> NDArray[np.bool_]:
        return (self.probabilities > 0) & (self.probabilities < 1)

    def with_p(self, p: float) -> Transitions:
        """The same counts, under a model whose walks step up with probability `p`."""
        return replace(self, islands=replace(self.islands, p=float(np.clip(p, 0, 1))))

    @cached_property
    def fitted_p(self) -> FittedP | None:
        """The score test: the sharpest there is against a small error in p. None if the data are too few for it."""
        below, above = self.with_p(self.islands.p - 1e-7), self.with_p(self.islands.p + 1e-7)
        used = self._uncertain
        slope = (above.probabilities - below.probabilities)[used] / (above.islands.p - below.islands.p)
        probability = self.probabilities[used]
        trials = self.trials[used]
        variance = probability * (1 - probability)
        weight = slope / variance
        information = float(np.sum(trials * variance * weight**2))
        skew = np.sum(trials * variance * (1 - 2 * variance) * np.abs(weight) ** 3)
        if not skew < _MOST_SKEW * information**1.5:
            return None
        shift = float(weight @ (self.wins[used] - trials * probability)) / information
        error = information**-0.5
        return FittedP(self.islands.p + shift, error, float(2 * special.ndtr(-abs(shift) / error)))

    @cached_property
    def tests(self) -> dict[str, float]:
        """A p-value for each kind of test that could be made. Within a kind, the cells share the error."""
        if self.impossible.any():
            return {"impossible transitions": 0.0}
        if not (used := self._uncertain).any():
            return {}
        tests = {"each deme's transitions": combine(self.p_values[used])}
        copies = np.concatenate([np.full(self.islands.count, -1), self.islands.copies])[self.cells[used]]
        example, group = group_cells(self.islands.sizes[self.demes[used]], copies)
        if len(example) < len(group):
            wins = np.bincount(group, self.wins[used])
            trials = np.bincount(group, self.trials[used])
            tests["transitions of like demes together"] = combine(
                binomial_p_values(wins, trials, self.probabilities[used][example])
            )
        if self.fitted_p:
            tests["the value of p"] = combine([self.fitted_p.p_value])
        return tests

    @property
    def p_value(self) -> float:
        return combine(list(self.tests.values()))

    def describe(self, index: int) -> str:
        """The cell at `index`, in words."""
        deme = self.demes[index]
        situation = self.cells[index] - self.islands.count
        if situation < 0:
            when = "in its first epoch"
        else:
            _, own, senders = self.islands.describe(situation)
            state = "correct" if own else "wrong"
            when = f"when it had been {state} and {senders} of its {self.islands.degrees[deme]} senders correct"
        return (
            f"deme {deme} won {self.wins[index]:,} of {self.trials[index]:,} blocks {when}, "
            f"where the model expects {self.trials[index] * self.probabilities[index]:,.1f}"
        )

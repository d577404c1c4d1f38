"""Who is drawn from a population: parents, a mating pool, or emigrants."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from skerry.checker.audit.findings import AuditEvidence

Reals = NDArray[np.float64]
_MANY_STEPS = 200
"""From so many steps on, their own scatter tells a variance better than a bound does."""


def _before_equals(ordered: Reals) -> Reals:
    """For each entry of some sorted rows, how many come before the first that equals it."""
    is_first = ordered != np.roll(ordered, 1, axis=1)
    return np.maximum.accumulate(is_first * np.arange(ordered.shape[1], dtype=float), axis=1)


@dataclass(frozen=True)
class Standings:
    """Where each individual stands in its population. Arrays have a row for each step."""

    scores: Reals
    worse: Reals
    """How many have a lower score."""
    tied: Reals
    """How many have the same score, counting the individual itself."""
    place_among_equals: Reals
    """From -1/2 for the first to 1/2 for the last."""

    @classmethod
    def of(cls, scores: Reals) -> "Standings":
        """The standings in populations with these `scores`."""
        # Importing scipy.stats for its `rankdata` would take as long as the whole audit.
        order = np.argsort(scores, axis=1, kind="stable")
        ranks = np.argsort(order, axis=1)
        ascending = np.take_along_axis(scores, order, axis=1)
        worse = np.take_along_axis(_before_equals(ascending), ranks, axis=1)
        better = np.take_along_axis(_before_equals(ascending[:, ::-1])[:, ::-1], ranks, axis=1)
        tied = scores.shape[1] - worse - better
        place = ranks - worse
        return cls(scores, worse, tied, (place - (tied - 1) / 2) / np.maximum(tied - 1, 1))

    @property
    def rank(self) -> Reals:
        """Each individual's rank, from near 0 for the worst to near 1 for the best."""
        return np.asarray((self.worse + self.tied / 2) / self.scores.shape[1])

    def probabilities(self, selection: str, tournament_size: int) -> Reals:
        """The probability that one draw of this `selection`, with this `tournament_size`, takes each individual."""
        size = self.scores.shape[1]
        not_better = self.worse + self.tied
        if selection == "tournament":
            wins = _all_among(not_better, tournament_size, size) - _all_among(self.worse, tournament_size, size)
            return wins / self.tied
        if selection == "tournament-with-replacement":
            wins = (not_better / size) ** tournament_size - (self.worse / size) ** tournament_size
            return np.asarray(wins / self.tied)
        weights = {"rank": self.worse + (self.tied + 1) / 2, "proportional": self.scores, "uniform": self.tied * 0}
        chosen = np.where(weights[selection].any(axis=1, keepdims=True), weights[selection], 1.0)
        return np.asarray(chosen / chosen.sum(axis=1, keepdims=True))


def _all_among(count: Reals, drawn: int, size: int) -> Reals:
    """The probability that so many draws without replacement all fall among `count` of `size`."""
    logarithm = special.gammaln(count + 1) - special.gammaln(np.maximum(count - drawn, 0) + 1)
    whole = special.gammaln(size + 1) - special.gammaln(max(size - drawn, 0) + 1)
    return np.asarray(np.where(count >= drawn, np.exp(logarithm - whole), 0.0))


def copies_of(drawn: NDArray[np.intp], size: int) -> Reals:
    """How often each of so many places, `size`, stands in each row of `drawn`."""
    flat = (drawn + size * np.arange(len(drawn))[:, None]).ravel()
    return np.bincount(flat, minlength=len(drawn) * size).reshape(-1, size).astype(float)


def check_mean(
    evidence: AuditEvidence,
    names: tuple[str, str, str],
    values: Reals,
    copies: Reals,
    probabilities: Reals,
    *,
    independent: bool = True,
) -> None:
    """Test the mean of a value among those who were drawn.

    Args:
        evidence: Where the outcome goes.
        names: The operator, the check and its complaint.
        values: Of each individual, within a range of 1.
        copies: How often each was drawn.
        probabilities: The probability that one draw takes each.
        independent: Whether the draws are independent. Otherwise they are without replacement, and vary less.
    """
    draws = copies.sum(axis=1)
    means = (probabilities * values).sum(axis=1)
    observed = (copies * values).sum(axis=1)
    variance = draws @ (probabilities * (values - means[:, None]) ** 2).sum(axis=1)
    residuals = observed - draws * means
    if not independent and np.count_nonzero(np.abs(residuals) > 1e-9) >= _MANY_STEPS:
        variance = min(variance, residuals @ residuals)
    evidence.total(
        *names,
        trials=int(draws.sum()),
        observed=observed.sum(),
        expected=draws @ means,
        variance=variance if variance > 1e-9 else 0.0,
        scale=draws.sum(),
    )


def check_repeats(evidence: AuditEvidence, operator: str, copies: Reals, probabilities: Reals, pairs: float) -> None:
    """Test how often two draws take the same individual, which tells draws with replacement from those without.

    Args:
        evidence: Where the outcome goes.
        operator: What drew them.
        copies: How often each individual was drawn.
        probabilities: The probability that one draw takes each.
        pairs: The ordered pairs of draws in a step that are independent. The others never take the same.
    """
    observed = copies * (copies - 1)
    expected = pairs * probabilities**2
    residuals = observed - expected
    by_step = residuals.sum(axis=1)
    # A step's individuals compete for its draws, so their own squares overstate the variance.
    variance = by_step @ by_step if len(copies) >= _MANY_STEPS else (residuals**2).sum() + 4 * expected.sum()
    evidence.total(
        operator,
        "repeats",
        "an individual is drawn again {measured} times as often as it should be",
        trials=int(copies.sum()),
        observed=observed.sum(),
        expected=expected.sum(),
        variance=variance if variance > 1e-9 else 0.0,
        scale=expected.sum(),
        largest_term=4,
    )


def check_selection(
    evidence: AuditEvidence, standings: Standings, selected: NDArray[np.intp], selection: str, tournament_size: int
) -> None:
    """Test the parents that were drawn in some generations.

    Args:
        evidence: Where the outcome goes.
        standings: Of the populations that they were drawn from.
        selected: Their places, in the order of drawing.
        selection: The kind of selection that the settings state.
        tournament_size: The stated size of a tournament.
    """
    size = standings.scores.shape[1]
    wanted = selected.shape[1]
    copies = copies_of(selected, size)
    probabilities = standings.probabilities(selection, tournament_size)
    independent = selection != "tournament"
    # Without replacement, each shuffle of the deme gives so many parents, all different.
    per_shuffle = 1 if independent else max(1, size // tournament_size)
    shuffles, rest = divmod(wanted, per_shuffle)
    most = shuffles + (rest > 0)
    rank = "the parents' mean rank, from 0 for the worst to 1 for the best, is {measured}, not {stated}"
    ties = "among equals the mean place of a parent, from -0.5 for the first to 0.5 for the last, is {measured}, not 0"
    if not independent:
        too_many = f"an individual won {copies.max():.0f} tournaments, and without replacement can win {most} at most"
        evidence.rule("selection", "no more wins than shuffles", copies.max(axis=1) <= most, too_many)
    # With replacement anyone can win, even where the probability underflows to 0.
    can_win = probabilities > 0 if selection != "tournament-with-replacement" else np.ones_like(copies, bool)
    hopeless = int((copies * ~can_win).sum())
    complaint = f"{hopeless:,} of {selected.size:,} parents could not have been selected, where there should be 0"
    evidence.rule("selection", "only those who can win", (can_win | (copies == 0)).all(axis=1), complaint)
    for check, values in ((("rank", rank), standings.rank), (("ties", ties), standings.place_among_equals)):
        check_mean(evidence, ("selection", *check), values, copies, probabilities, independent=independent)
    if selection != "rank" or np.all((standings.scores >= 0) & np.isfinite(standings.scores)):
        # Two selections may agree on the mean rank. This looks straight at where the likeliest other one differs.
        rival = "proportional" if selection == "rank" else "rank"
        other = standings.probabilities(rival, 0)
        leaning = other / np.maximum(other + probabilities, np.finfo(float).tiny)
        complaint = f"the parents lean towards {rival} selection by {{measured}}, not {{stated}}"
        names = ("selection", f"against {rival} selection", complaint)
        check_mean(evidence, names, leaning, copies, probabilities, independent=independent)
    check_repeats(evidence, "selection", copies, probabilities, wanted**2 - shuffles * per_shuffle**2 - rest**2)
    _check_mates(evidence, np.take_along_axis(standings.rank, selected, axis=1), wanted if independent else per_shuffle)


def _check_mates(evidence: AuditEvidence, ranks: Reals, run: int) -> None:
    """Within each `run` the draws are in random order, so a parent is no more like its mate than like the next one."""
    firsts = np.arange(0, ranks.shape[1] - 2, 4)
    firsts = firsts[firsts // run == (firsts + 2) // run]
    to_mate, to_other = (np.abs(ranks[:, firsts] - ranks[:, firsts + step]) for step in (1, 2))
    evidence.total(
        "selection",
        "random mating",
        "mates differ in rank by {measured}, and other parents by {stated}",
        trials=to_mate.size,
        observed=to_mate.sum(),
        expected=to_other.sum(),
        variance=((to_mate - to_other) ** 2).sum(),
        scale=to_mate.size,
    )

"""The audit's evidence: for each property of each operator, what was observed beside what was expected.

Given the past, observed minus expected has mean zero, so its sum over steps is a martingale. Divided by the root of
its variance, the sum is close to normal.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from skerry.checker.statistics import binomial_p_values, combine


@dataclass(frozen=True)
class Finding:
    """The outcome of one check."""

    operator: str
    """Such as "crossover"."""
    check: str
    trials: int
    p_value: float | None
    """None for a rule, which holds outright or not at all."""
    violations: int
    """How often something happened that the settings rule out."""
    measured: float | None
    stated: float | None
    complaint: str
    """What to say if it fails."""

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "complaint"}


@dataclass
class _Sums:
    complaint: str
    trials: int = 0
    violations: int = 0
    observed: Any = 0.0
    expected: Any = 0.0
    variance: Any = 0.0
    scale: Any = 0.0
    """What `observed` and `expected` are divided by when they are shown."""
    largest_term: float = 1.0
    probabilities: set[float] = field(default_factory=set)
    """For a count of independent trials, their probabilities. If there is just one, the count is binomial."""


def _p_values(sums: _Sums) -> NDArray[np.float64]:
    if len(sums.probabilities) == 1:
        (probability,) = sums.probabilities
        return binomial_p_values(sums.observed, sums.scale, probability)
    excess = np.abs(sums.observed - sums.expected)
    # Bernstein's term keeps a sum of few or rare events, whose tail is heavier than a normal one, from false alarms.
    spread = np.sqrt(sums.variance + sums.largest_term * excess / 3)
    return np.asarray(2 * special.ndtr(-np.divide(excess, spread, out=np.zeros_like(excess), where=spread > 0)))


def _number(value: float, other: float) -> str:
    """A value with enough digits to tell it from the other, and no more."""
    digits = next((digits for digits in range(2, 12) if f"{value:.{digits}g}" != f"{other:.{digits}g}"), 3)
    return np.format_float_positional(value, digits, fractional=False, trim="-")


class AuditEvidence:
    """Collects the checks. Each is known by its `operator` and its `name`, and has a `complaint` for when it fails."""

    def __init__(self) -> None:
        self._checks: dict[tuple[str, str], _Sums] = {}

    def rule(self, operator: str, name: str, holds: ArrayLike, complaint: str) -> bool:
        """Note for each case whether a rule `holds`, and give whether it always does.

        The rule is known by its `operator` and `name`. The `complaint` of its first violation is kept.
        """
        holds = np.asarray(holds)
        sums = self._checks.setdefault((operator, name), _Sums(complaint))
        violations = holds.size - int(np.count_nonzero(holds))
        if violations and not sums.violations:
            sums.complaint = complaint
        sums.trials += holds.size
        sums.violations += violations
        return not violations

    def total(
        self,
        operator: str,
        name: str,
        complaint: str,
        *,
        trials: int,
        observed: Any,
        expected: Any,
        variance: Any,
        scale: Any,
        largest_term: float = 1.0,
    ) -> None:
        """Add to a sum whose mean and variance are known. With arrays, it is a test for each of their bins.

        Args:
            operator: Whose property it is.
            name: The property.
            complaint: With places for {measured} and {stated}, and for the {bin}, counted from 1.
            trials: The terms in the sum.
            observed: Their total.
            expected: Its mean.
            variance: Its variance, or a bound on that.
            scale: What to divide the total by, for a reader.
            largest_term: The most by which one term can differ from its mean.
        """
        sums = self._checks.setdefault((operator, name), _Sums(complaint))
        sums.trials += trials
        sums.observed += np.atleast_1d(observed).astype(float)
        sums.expected += np.atleast_1d(expected)
        sums.variance += np.atleast_1d(variance)
        sums.scale += np.atleast_1d(scale)
        sums.largest_term = max(sums.largest_term, largest_term)

    def count(self, operator: str, name: str, complaint: str, successes: Any, trials: Any, probability: float) -> None:
        """As `total` with an `operator`, `name` and `complaint`, for `successes` in `trials` of one `probability`."""
        trials = np.asarray(trials)
        expected = trials * probability
        variance = expected * (1 - probability)
        self.total(
            operator,
            name,
            complaint,
            trials=int(trials.sum()),
            observed=successes,
            expected=expected,
            variance=variance,
            scale=trials,
        )
        sums = self._checks[operator, name]
        sums.probabilities.add(probability)
        if probability in (0, 1):
            sums.violations += int(np.abs(successes - expected).sum())

    def findings(self) -> list[Finding]:
        """The findings of the checks that saw any case, in the order in which they began."""
        return [self._finding(*key, sums) for key, sums in self._checks.items() if sums.trials]

    def _finding(self, operator: str, name: str, sums: _Sums) -> Finding:
        if np.ndim(sums.observed) == 0:
            return Finding(operator, name, sums.trials, None, sums.violations, None, None, sums.complaint)
        p_values = _p_values(sums)
        is_random = np.broadcast_to(sums.variance > 0, p_values.shape)
        worst = int(np.argmin(p_values - 1e-300 * is_random))
        p_value = combine(p_values[is_random]) if is_random.any() else None
        scale = float(np.broadcast_to(sums.scale, p_values.shape)[worst]) or 1.0
        measured, stated = (float(each[worst]) / scale for each in (sums.observed, sums.expected))
        texts = {"measured": _number(measured, stated), "stated": _number(stated, measured), "bin": worst + 1}
        complaint = sums.complaint.format(**texts)
        return Finding(operator, name, sums.trials, p_value, sums.violations, measured, stated, complaint)

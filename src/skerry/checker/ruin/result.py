"""What a comparison with the gambler's ruin found, and how it reads."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.checker.outcome import Verdict
from skerry.checker.ruin.response import Dependence, Response
from skerry.checker.ruin.transitions import FittedP
from skerry.checker.statistics import IntervalEstimate
from skerry.checker.verdict import PointComparison
from skerry.display import Table, column_table, counted, epoch_table, listed_briefly
from skerry.theory.ruin.prediction import MODEL
from skerry.theory.ruin.tables import distribution_table

DISTRIBUTION_TEST = "the distribution of correct demes"
_MOST_RESPONSE_ROWS = 16
_MOST_EPOCHS_NAMED = 4


@dataclass(frozen=True, kw_only=True, eq=False)
class RuinComparison(PointComparison):
    """Arrays run over epochs. A gap is the observed value minus the predicted one."""

    alpha: float
    """This point's share of the error budget. The intervals of quality hold together with probability 1 - alpha."""
    method: str
    """How the prediction was computed."""
    quality: IntervalEstimate
    predicted_quality: NDArray[np.float64]
    gap: IntervalEstimate
    """Its intervals include the error of a prediction that was sampled."""
    correct_demes: NDArray[np.float64]
    """By epoch, the share of blocks that were correct in 0, 1, ... r demes."""
    predicted_correct_demes: NDArray[np.float64]
    epochs_to_agreement: IntervalEstimate
    """The mean over blocks of the epochs until all demes agreed. One that never did counts as all the epochs run."""
    predicted_epochs_to_agreement: float
    """Counted in the same way, so it is at most the `expected_epochs` of a prediction."""
    response: Response | None
    """Like `dependence`, it is measured on the first epochs of the first few thousand replicates."""
    dependence: Dependence | None = None
    tolerance: float | None = None
    """Only an approximate comparison has one."""
    tests: Mapping[str, float] = field(default_factory=dict)
    """In an exact comparison, the p-value of each kind of test."""
    fitted_p: FittedP | None = None
    replicates_needed: int | None = None
    """If the verdict is inconclusive, about how many replicates in all would decide it."""

    @property
    def total_variation(self) -> NDArray[np.float64]:
        """Between the observed and predicted distributions of correct demes. Sampling noise adds to it."""
        return np.asarray(np.abs(self.correct_demes - self.predicted_correct_demes).sum(axis=1) / 2)

    @property
    def gap_bound(self) -> float:
        """The most that quality can be from the model's in any epoch, with confidence 1 - alpha."""
        return float(np.maximum(-self.gap.low, self.gap.high).max())

    @property
    def biased_epochs(self) -> list[int]:
        """The epochs whose gap cannot be put down to sampling."""
        return (np.flatnonzero((self.gap.low > 0) | (self.gap.high < 0)) + 1).tolist()

    def _bound(self) -> str:
        """The bound on the gap in words. It is rounded up, so that it stays a bound."""
        bias = "no significant bias"
        if epochs := self.biased_epochs:
            is_all = len(epochs) == len(self.gap.value)
            where = "every epoch" if is_all else listed_briefly("epoch", epochs, _MOST_EPOCHS_NAMED)
            bias = f"a significant bias in {where}"
        return f"within {math.ceil(1000 * self.gap_bound) / 1000:.3f} in quality, with {bias}"

    def model_clause(self) -> str:
        if self.basis == "approximate" and self.model_verdict is Verdict.AGREES:
            return f"the model is {self._bound()}"
        if self.basis == "approximate" and self.model_verdict is Verdict.DISAGREES:
            return f"the approximate model is off by {self.largest_gap:.3f} in quality, which is beyond the tolerance"
        return super().model_clause()

    def model_answer(self) -> str:
        if self.basis == "exact":
            return super().model_answer()
        replicates = counted(self.replicates, "replicate")
        if self.model_verdict is Verdict.DISAGREES:
            return f"Up to {self.largest_gap:.4f} in quality ({replicates})."
        return f"It is {self._bound()} ({replicates}, largest gap {self.largest_gap:.4f})."

    def details(self) -> Iterable[str | Table]:
        level = f"{100 * (1 - self.alpha):.10g}% intervals"
        columns = {
            "observed": self.quality.value,
            "from": self.quality.low,
            "to": self.quality.high,
            "predicted": self.predicted_quality,
            "gap": self.gap.value,
            "gap from": self.gap.low,
            "gap to": self.gap.high,
            "total variation": self.total_variation,
        }
        title = f"Quality (the share of correct blocks), with {level}; the gap is observed minus predicted"
        yield epoch_table(title, columns)
        distributions = {"observed": self.correct_demes, "predicted": self.predicted_correct_demes}
        yield distribution_table("Share of blocks, by the number of correct demes", distributions)
        waited = self.epochs_to_agreement
        yield (
            f"Epochs until the demes agree on a block, counting at most {len(self.predicted_quality):,}: "
            f"{waited.value:.3f} observed ({waited.low:.3f} to {waited.high:.3f}), "
            f"{self.predicted_epochs_to_agreement:.3f} predicted."
        )
        if self.response:
            yield _response_table(self.response)
        if self.dependence:
            found = self.dependence.correlation
            yield column_table(
                "Correlation between neighbours' outcomes, which the model takes to be 0",
                {"epoch": self.dependence.epochs, "correlation": found.value, "from": found.low, "to": found.high},
            )
        if self.tests:
            yield Table("Tests", ["test", "p-value"], list(self.tests.items()))
        if self.fitted_p:
            fitted = f"{self.fitted_p.value:.5f} (standard error {self.fitted_p.error:.5f})"
            yield f"The transitions point to p = {fitted}; the model has {self.point.p:.5f}."
        yield f"Model: {MODEL}. Method: {self.method}."

    def to_json(self) -> dict[str, Any]:
        def plain(value: Any) -> Any:
            if isinstance(value, IntervalEstimate):
                return value.to_json()
            if isinstance(value, Response | Dependence | FittedP):
                return {name: plain(item) for name, item in vars(value).items()}
            return value

        # What does not apply to this comparison or verdict is left out.
        own = {
            name: getattr(self, name)
            for name in [*RuinComparison.__annotations__, "total_variation", "gap_bound", "biased_epochs"]
        }
        return super().to_json() | {name: plain(value) for name, value in own.items() if value is not None}


def _response_table(response: Response) -> Table:
    shown = np.sort(np.argsort(-response.trials, kind="stable")[:_MOST_RESPONSE_ROWS])
    columns: dict[str, NDArray[Any]] = {
        "deme size": response.size,
        "copies": response.copies,
        "trials": response.trials,
        "observed": response.measured.value,
        "from": response.measured.low,
        "to": response.measured.high,
        "predicted": response.predicted,
    }
    title = "Probability of success, by the number of correct copies"
    if len(shown) < len(response.trials):
        title += f" (the commonest {len(shown)} of {len(response.trials):,})"
    return column_table(title, {name: column[shown] for name, column in columns.items()})

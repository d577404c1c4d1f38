"""What each of the paper's cases gave, and what the theory says of it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from skerry.experiment.point import Point
from skerry.records.reader import PointRecord, Results
from skerry.report.paper.cases import CASES, Case
from skerry.theory import ruin


@dataclass(frozen=True, eq=False)
class Measured:
    point: Point
    samples: NDArray[np.float64]
    """Quality, by epoch and replicate."""
    predicted: NDArray[np.float64]
    """Quality, by epoch."""

    @property
    def quality(self) -> NDArray[np.float64]:
        return np.asarray(self.samples.mean(axis=1))

    @property
    def error(self) -> NDArray[np.float64]:
        return np.asarray(stats.sem(self.samples, axis=1))

    def long_run(self, printed: bool = False) -> float:
        """Equation 11 on the exact chain or, if `printed`, on the chain of section IV as the paper prints it."""
        islands = ruin.Islands.of(self.point)
        chain = ruin.section_iv_chain(islands) if printed else ruin.exact_chain(islands)
        assert chain is not None
        absorption = chain.absorption()
        assert absorption is not None
        return absorption.long_run


Runs = Mapping[Case, Measured]


def _measured(record: PointRecord) -> Measured:
    samples = np.concatenate([piece["correct"].mean(axis=(2, 3)) for piece in record.pieces("correct")])
    return Measured(record.point, samples.T, ruin.quality(record.point))


def measure(results: Results) -> Runs:
    """The observed and predicted quality of each case, from the `results` of `cases.experiment`."""
    return dict(zip(CASES, map(_measured, results.points), strict=True))

"""The calls of a user's function that a model needs before the run: to measure p, or to tabulate a tiny problem."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from skerry.encodings.bits import all_genomes
from skerry.experiment.coverage import TABULATED_BITS, exact_objection, ruin_objection
from skerry.experiment.point import Blocks, Point, ProblemInfo
from skerry.problems.problem import UserFunction
from skerry.problems.sampling import measure_blocks

_SLICE_SECONDS = 0.05


class Study:
    """The study of one function. Each call depends only on the values before it, so those are enough to resume it.

    Args:
        function: What is studied.
        values: Those that an earlier study of it got. The new ones are added to this list.
        pause: Called between calls. It may raise to end the study.
    """

    def __init__(self, function: UserFunction, values: list[float], pause: Callable[[], None]) -> None:
        self._function = function
        self._values = values
        self._pause = pause
        self._calls = 0

    def _fitness(self, genomes: NDArray[np.uint8]) -> NDArray[np.float64]:
        first, end = self._calls, self._calls + len(genomes)
        while (known := len(self._values)) < end:
            fitness = np.full(end - known, np.nan)
            keys = np.arange(known, end, dtype=np.uint64)
            self._function.evaluate(genomes[known - first :], keys, fitness, time.monotonic() + _SLICE_SECONDS)
            self._values += fitness[~np.isnan(fitness)].tolist()
            self._pause()
        self._calls = end
        return np.array(self._values[first:end])

    @cached_property
    def _blocks(self) -> Blocks:
        info = self._function.info
        assert info.blocks is not None
        sign = info.sign
        return measure_blocks(info.blocks, lambda genomes: sign * self._fitness(genomes), self._function.deterministic)

    @cached_property
    def _table(self) -> NDArray[np.float64]:
        return self._fitness(all_genomes(self._function.info.bits))

    def info_for(self, point: Point) -> ProblemInfo:
        """The problem info of a `point`, with what a model needs. It calls the function only if a model applies."""
        info = point.problem
        calls = self._calls
        if "calls_before_run" in info.details:
            return info
        if info.blocks and "theory.p" not in point.settings:
            guessed = replace(info, blocks=replace(info.blocks, signal=1.0, variance=1.0))
            if ruin_objection(replace(point, problem=guessed)) is None:
                info = replace(info, blocks=self._blocks)
        tiny = self._function.deterministic and info.bits <= TABULATED_BITS
        if tiny and exact_objection(replace(point, problem=replace(info, values=())), any_size=True) is None:
            values = self._table.tolist()
            finite = tuple(values) if all(map(math.isfinite, values)) else None
            info = replace(info, values=finite, negative=min(values) < 0)
        return info if info is point.problem else replace(info, details={"calls_before_run": self._calls - calls})

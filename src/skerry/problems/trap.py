"""Concatenated deceptive traps, and onemax, which is the trap of order 1."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from skerry.experiment.point import Blocks, ProblemInfo
from skerry.problems.info import bits_of_blocks, tabulated
from skerry.problems.problem import BuiltIn, Definition

if TYPE_CHECKING:
    from skerry.problems.calling import FitnessKernel


class Trap(BuiltIn):
    """A block of order k with u ones scores k if u = k, and otherwise k - 1 - u.

    `settings` are the `problem.*` ones. It has no file, so `folder` is not used.
    """

    def __init__(self, settings: Mapping[str, Any], folder: Path) -> None:
        blocks = settings.get("problem.blocks") or settings["problem.bits"]
        order = settings.get("problem.order", 1)
        self.settings = settings
        self._blocks = blocks
        self._order = order
        # A block scores k - 1 - u, plus k + 1 when it is full, which it is with probability 2^-k and with u = k.
        probability = math.ldexp(1, -order)
        variance = order / 4 + (order + 1) ** 2 * probability * (1 - probability) - order * (order + 1) * probability
        self.info = ProblemInfo(
            kind=settings["problem.kind"],
            bits=bits_of_blocks(blocks, order),
            goal=settings["problem.goal"],
            fingerprint=f"trap {blocks} {order}",
            blocks=Blocks(blocks, order, signal=1.0, variance=variance),
            values=tabulated(blocks * order, self._scores),
        )

    def _scores(self, genomes: NDArray[np.uint8]) -> NDArray[np.int64]:
        ones = genomes.reshape(-1, self._blocks, self._order).sum(axis=2, dtype=np.int64)
        return np.asarray(np.where(ones == self._order, ones, self._order - 1 - ones).sum(axis=1))

    def definition(self) -> Definition:
        return Definition(self._scores, 5_000_000 // self.info.bits)

    def kernel(self) -> "FitnessKernel":
        from skerry.jit.compiler import bind
        from skerry.problems.trap_kernel import trap, trap_params

        return bind(trap, trap_params(self._blocks, self._order))

"""The 0/1 knapsack."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from skerry.experiment.point import ProblemInfo
from skerry.problems.info import digest
from skerry.problems.instance_file import InstanceFile
from skerry.problems.instance_numbers import decimal_scale
from skerry.problems.knapsack_file import LAYOUT, read_instance
from skerry.problems.problem import BuiltIn, Definition, Footprint

if TYPE_CHECKING:
    from skerry.problems.calling import FitnessKernel

_ROUNDING = 1e-13
"""Of a sum of reals, relative to the sum of them all."""
_HELD_BYTES_PER_ITEM = 80
"""Its value and its weight, in arrays and as Python numbers in the ProblemInfo."""
_TEMPORARY_BYTES_PER_ITEM = 150
"""Its part of the arrays from which the kernel's tables are made."""


class Knapsack(BuiltIn):
    """The value of the chosen items. An overfull genome is repaired: it drops its least valuable per unit of weight.

    The repair changes the genome itself, so every individual is feasible. No model knows of it, hence no `values`.

    `settings` are the `problem.*` ones, and their file is relative to `folder`.
    """

    def __init__(self, settings: Mapping[str, Any], folder: Path) -> None:
        file = InstanceFile(settings, folder, LAYOUT)
        self.settings = settings
        self._values, self._weights, self._capacity = read_instance(file, settings.get("problem.instance"))
        self._reading_bytes = file.reading_bytes
        self.info = ProblemInfo(
            kind="knapsack",
            bits=len(self._values),
            goal=settings["problem.goal"],
            fingerprint=f"knapsack {digest(self._values, self._weights, [self._capacity])}",
            source_hash=file.sha256(),
            details={"capacity": self._capacity, "values": self._values.tolist(), "weights": self._weights.tolist()},
        )

    @cached_property
    def _shared_fields(self) -> Mapping[str, Any]:
        """Scale decimals to integers, so that 0.1 and 0.2 fit in 0.3.

        Where digits are too fine for that, weights round up and the capacity down.
        """
        from skerry.problems.knapsack_kernel import shared_fields

        sizes = np.append(self._weights, min(self._capacity, 2 * self._weights.sum()))
        weight_scale, value_scale = decimal_scale(sizes), decimal_scale(self._values)
        scaled = np.round(sizes * weight_scale)
        weights = scaled[:-1] + (scaled[:-1] / weight_scale < self._weights)
        capacity = scaled[-1] - (scaled[-1] / weight_scale > self._capacity)
        values = np.round(self._values * value_scale)
        return shared_fields(values.astype(np.uint64), weights.astype(np.uint64), int(capacity), value_scale)

    def definition(self) -> Definition:
        def fitness(genomes: NDArray[np.uint8]) -> NDArray[np.float64]:
            """The repair leaves no genome overfull, so such a one has no fitness."""
            fits = genomes @ self._weights <= self._capacity + _ROUNDING * self._weights.sum()
            return np.where(fits, genomes @ self._values, np.nan)

        # The kernel rounds each value to a multiple of one over the scale.
        scale = decimal_scale(self._values)
        rounding = np.abs(np.round(self._values * scale) / scale - self._values).sum()
        return Definition(fitness, 5_000_000 // self.info.bits, float(rounding + _ROUNDING * self._values.sum()))

    def footprint(self) -> Footprint:
        from skerry.problems.knapsack_kernel import table_bytes

        count = self.info.bits
        return Footprint(
            loaded=_HELD_BYTES_PER_ITEM * count,
            loading=self._reading_bytes,
            tables=table_bytes(count),
            temporary=_TEMPORARY_BYTES_PER_ITEM * count,
        )

    def kernel(self) -> "FitnessKernel":
        from skerry.jit.compiler import bind
        from skerry.problems.knapsack_kernel import knapsack, new_items

        return bind(knapsack, new_items(self._shared_fields))

"""The 0/1 knapsack."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from skerry.experiment.point import Facts
from skerry.problems.facts import digest
from skerry.problems.instance_file import EXACT, InstanceFile, decimal_scale
from skerry.problems.problem import BuiltIn

if TYPE_CHECKING:
    from skerry.problems.knapsack_kernel import Items

MOST_ITEMS = 200_000
_LAYOUT = "A knapsack file has a line `items capacity`, then `value weight` for each, and may end with a 0/1 solution."


def _parse(file: InstanceFile) -> tuple[NDArray[np.float64], NDArray[np.float64], float]:
    file.parse()
    count = int(file.wholes(0, "the number of items", 1, MOST_ITEMS))
    places = file.rows(2, count, 2, "item")
    solution = file.numbers[2 + places.size :]
    if len(solution) not in (0, count) or not np.isin(solution, (0, 1)).all():
        raise file.surplus(2 + places.size, count, "item")
    items = file.reals(places, "a value or weight", signed=False)
    if items.sum(axis=0).max() >= EXACT:
        raise file.error_at(2 + int(items.argmax()), "the values, and the weights, must add up to less than 2^53.")
    return items[:, 0], items[:, 1], float(file.reals(1, "a capacity", signed=False))


class Knapsack(BuiltIn):
    """The value of the chosen items. An overfull genome is repaired: it drops its least valuable per unit of weight.

    The repair changes the genome itself, so every individual is feasible. No model knows of it, hence no `values`.
    """

    def __init__(self, settings: Mapping[str, Any], folder: Path) -> None:
        file = InstanceFile(settings, folder, _LAYOUT)
        self.settings, (self._values, self._weights, self._capacity) = settings, _parse(file)
        self.facts = Facts(
            kind="knapsack",
            bits=len(self._values),
            goal=settings["problem.goal"],
            fingerprint=f"knapsack {digest(self._values, self._weights, [self._capacity])}",
            source_hash=file.hash,
            details={"capacity": self._capacity, "values": self._values.tolist(), "weights": self._weights.tolist()},
        )

    @cached_property
    def _items(self) -> "Items":
        """Decimals become whole numbers, so that 0.1 and 0.2 fit in 0.3. Digits too fine for that round safely."""
        from skerry.problems.knapsack_kernel import items_of

        sizes = np.append(self._weights, min(self._capacity, 2 * self._weights.sum()))
        weight_scale, value_scale = decimal_scale(sizes), decimal_scale(self._values)
        whole = np.round(sizes * weight_scale)
        weights = whole[:-1] + (whole[:-1] / weight_scale < self._weights)
        capacity = whole[-1] - (whole[-1] / weight_scale > self._capacity)
        values = np.round(self._values * value_scale)
        return items_of(values.astype(np.uint64), weights.astype(np.uint64), int(capacity), value_scale)

    def kernel(self) -> tuple[int, NDArray[np.uint64]]:
        from skerry.jit.compiler import address
        from skerry.problems.calling import as_data
        from skerry.problems.knapsack_kernel import knapsack

        return address(knapsack), as_data(self._items)

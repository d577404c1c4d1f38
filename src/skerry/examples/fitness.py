"""An example of a fitness function: share out parcels between two vans, as evenly as possible."""

import numpy as np
from numpy.typing import NDArray

WEIGHTS = np.arange(10, 34) ** 2


def imbalance(genome: NDArray[np.int64]) -> float:
    """The difference between the vans' loads. `genome` is an array of 0 and 1: bit j says which van takes parcel j."""
    first_van = WEIGHTS[genome == 1].sum()
    second_van = WEIGHTS[genome == 0].sum()
    return float(abs(first_van - second_van))

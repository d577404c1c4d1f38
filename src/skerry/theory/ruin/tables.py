"""Tables by epoch that stay readable with thousands of epochs or demes. JSON and the arrays keep everything."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.display import Table

_MOST_ROWS = 20
_MOST_COLUMNS = 13


def _shown(epochs: int) -> NDArray[np.intp]:
    """The first epochs, and then ever sparser ones up to the last."""
    if epochs <= _MOST_ROWS:
        return np.arange(epochs)
    half = _MOST_ROWS // 2
    return np.union1d(np.arange(half), np.geomspace(half, epochs, half + 1).round().astype(np.intp) - 1)


def epoch_table(title: str, columns: Mapping[str, NDArray[Any]]) -> Table:
    shown = _shown(len(next(iter(columns.values()))))
    cells = [shown + 1, *(column[shown] for column in columns.values())]
    return Table(title, ["epoch", *columns], list(zip(*cells, strict=True)))


def distribution_table(title: str, distributions: Mapping[str, NDArray[np.float64]]) -> Table:
    """Distributions of the number of correct demes, one under another for each epoch. Many numbers become ranges."""
    epochs, outcomes = next(iter(distributions.values())).shape
    starts = np.arange(outcomes)
    if outcomes > _MOST_COLUMNS:
        starts = np.append(0, np.linspace(1, outcomes - 1, _MOST_COLUMNS - 2).round().astype(np.intp))
    ends = np.append(starts[1:], outcomes) - 1
    labels = [f"{start}-{end}" if end > start else str(start) for start, end in zip(starts, ends, strict=True)]
    named = len(distributions) > 1
    rows = [
        [epoch + 1, *[name] * named, *np.add.reduceat(shares[epoch], starts).round(4)]
        for epoch in _shown(epochs)
        for name, shares in distributions.items()
    ]
    return Table(title, ["epoch", *[""] * named, *labels], rows)

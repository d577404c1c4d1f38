"""The table of correct demes, which stays readable with thousands of them. JSON and the arrays keep everything."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from skerry.display import MOST_EPOCHS_LISTED, Table, representative_epochs

_MOST_COLUMNS = 13


def distribution_table(title: str, distributions: Mapping[str, NDArray[np.float64]]) -> Table:
    """A table headed `title` of the named `distributions` of correct demes, one under another for each epoch.

    With many demes, a column covers a range of counts.
    """
    epochs, outcomes = next(iter(distributions.values())).shape
    starts = np.arange(outcomes)
    if outcomes > _MOST_COLUMNS:
        starts = np.append(0, np.linspace(1, outcomes - 1, _MOST_COLUMNS - 2).round().astype(np.intp))
    ends = np.append(starts[1:], outcomes) - 1
    labels = [f"{start}-{end}" if end > start else str(start) for start, end in zip(starts, ends, strict=True)]
    named = len(distributions) > 1
    rows = [
        [epoch + 1, *[name] * named, *np.add.reduceat(shares[epoch], starts).round(4)]
        for epoch in representative_epochs(epochs, MOST_EPOCHS_LISTED)
        for name, shares in distributions.items()
    ]
    return Table(title, ["epoch", *[""] * named, *labels], rows)
